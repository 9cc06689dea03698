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
//! | Pool | vectors (a count, then a [`Listing`] for each unit), then names |

mod hash;
mod main_function;
mod qualified;
mod symbols;
mod write;

use gimli::DwTag;

pub use self::write::{Request, serves_as_stub, stub, write};
use crate::dwarf::UnitId;

pub const SECTION: &str = ".gdb_index";

/// The version of `.gdb_index` to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IndexVersion {
    /// Used by every gdb from 10 on, and kept by dwz.
    V8 = 8,
    /// Also names the main function. gdb 14 and older ignore it, and dwz before 0.16 drops it.
    V9 = 9,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Type = 1,
    Variable = 2,
    Function = 3,
    Other = 4,
}

impl SymbolKind {
    pub fn of(tag: DwTag) -> SymbolKind {
        use gimli::constants::*;
        #[allow(non_upper_case_globals)]
        match tag {
            DW_TAG_subprogram | DW_TAG_entry_point => SymbolKind::Function,
            DW_TAG_variable | DW_TAG_constant | DW_TAG_member | DW_TAG_enumerator => {
                SymbolKind::Variable
            }
            DW_TAG_module | DW_TAG_imported_declaration | DW_TAG_generic_subrange => {
                SymbolKind::Other
            }
            _ => SymbolKind::Type,
        }
    }
}

/// One item of a vector: a unit in bits 0 to 23, a kind in 28 to 30, and "static" in 31.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Listing(u32);

impl Listing {
    pub fn new(unit: UnitId, kind: SymbolKind, is_static: bool) -> Listing {
        Listing(unit.0 | (kind as u32) << 28 | u32::from(is_static) << 31)
    }

    /// The kind and the static bit: a number below 16.
    fn class(self) -> u32 {
        self.0 >> 28
    }
}
