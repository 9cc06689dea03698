//! Helpers that know nothing of ELF or DWARF.

pub mod bytes;
pub mod contents;
pub mod digest_map;
pub mod environment;
pub mod group;
pub mod interrupt;
pub mod paths;
pub mod pieces;
pub mod prefetch;
pub mod recurring;
pub mod sync;
pub mod timer;
pub mod words;
