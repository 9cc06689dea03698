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

mod listing;
mod main_function;
mod pool;
mod qualified;
mod read;
mod symbols;
mod write;

pub use self::listing::Listing;
pub use self::main_function::find_main;
pub use self::pool::next_slot;
pub use self::qualified::{Qualified, Qualifier};
pub use self::read::{GdbIndex, StoredSymbol};
pub use self::write::{Request, lay_out, serves_as_stub, stub};

pub const SECTION: &str = ".gdb_index";
