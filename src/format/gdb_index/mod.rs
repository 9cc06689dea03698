//! `.gdb_index`: a list of units, a table of address ranges, and a hash table that leads from
//! each qualified name to the units that hold it.
//!
//! The header's offsets locate these areas, which follow one another unpadded. Everything is
//! little-endian, whatever the target.
//!
//! | Area | Each item |
//! |---|---|
//! | Compile units | offset and size, 8 bytes each |
//! | Type units | offset, the type's offset in the unit, and signature, 8 bytes each |
//! | Addresses | start and end, 8 bytes each, and a unit's number in 4 |
//! | Slots | the offsets in the pool of a name and of its vector, 4 bytes each |
//! | Shortcut, in version 9 | the language of the main function, and its name in the pool |
//! | Pool | vectors (a count, then a word for each unit), then names |

mod alias;
mod hash;
mod listing;
mod main_function;
mod pool;
mod qualified;
mod read;
mod spelled;
mod symbols;
mod version;
mod write;

pub use self::alias::is_namesake_of_main;
pub use self::hash::{Digest, next_slot};
pub use self::listing::Listing;
pub use self::main_function::{MainFunction, find as find_main, must_hide_namesakes};
pub use self::qualified::{Qualified, Qualifier};
pub use self::read::{GdbIndex, StoredSymbol};
pub use self::spelled::{Arena, spell};
pub use self::version::{GdbRelease, Harm, harms_of_version_8, old_release};
pub use self::write::{Layout, Request, lay_out, serves_as_stub, stub};

pub const SECTION: &str = ".gdb_index";

/// The version of `.gdb_index` to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IndexVersion {
    /// Used by every gdb from 10 on, and kept by dwz. If the file has a `main`, gdb 15 and later
    /// may miss a name at their first lookup.
    V8 = 8,
    /// Also names the main function. gdb 14 and older ignore it, and dwz before 0.16 drops it.
    V9 = 9,
}
