//! The fifth stage: from the name table to a section's bytes. Nothing here touches a file.

pub mod aranges;
pub mod debug_names;
pub mod gdb_index;
mod output;
