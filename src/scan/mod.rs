//! The third stage: finds the entries, the DIEs that an index must lead to.
//!
//! An [`Entry`] has a DIE's own name and a link to the entry of its scope. No qualified name is
//! built here, and no DIE is kept. The work has three layers:
//!
//! - `crate::die` decodes DIEs, and knows nothing of indexes.
//! - This module is the policy. `classify.rs` says what each DIE is. There are two walks through a
//!   unit that ask it: `gdb/` finds what gdb looks for, and `dwarf5.rs` what the standard demands.
//! - `run/` hands units to threads, and each unit's entries to a [`Sink`].

mod census;
mod classify;
mod describe;
mod details;
mod dwarf5;
mod entry;
mod gdb;
mod imports;
mod inlined;
mod options;
mod run;
mod unit_info;

pub use self::census::{Census, Effort, Tally};
pub use self::classify::Kind;
pub use self::details::{Declared, Details};
pub use self::entry::{Entry, EntryId, Flags, Text, UnitEntries};
pub use self::inlined::InlinedCopies;
pub use self::options::{Consumer, ScanOptions};
pub use self::run::{Sequence, Sink, scan};
pub use self::unit_info::UnitInfo;
