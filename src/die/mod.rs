//! Decodes DIEs, the debugging information entries that make up a unit.
//!
//! A DIE starts with the code of an abbreviation, which gives its tag and the name and form of each
//! attribute. The attributes' values follow, then the DIE's children, and then a zero. Nothing
//! states a DIE's size, so the work of reading DWARF is mostly finding where each DIE ends.
//!
//! gimli decodes every attribute of every DIE, and an index needs a few attributes of a few DIEs.
//! So this module compiles each abbreviation once, to a table of where the values lie and how to
//! skip them.
//!
//! - [`Units`] opens a unit as a [`Reader`], and follows references between units.
//! - A [`Reader`] yields each [`Die`], or skips those that its caller has not asked for.
//! - A [`Die`] reads an attribute by its standard name, or by [`ORIGIN`] for the three that refer
//!   back.
//!
//! Nothing here knows which DIEs belong in an index. The caller says so by implementing
//! [`Classify`].

mod abbrev;
mod abbrev_table;
mod addresses;
mod cursor;
mod entry;
mod form;
mod locations;
mod reader;
mod skip;
mod strings;
mod units;

pub use self::abbrev::{Abbrev, Classify, ORIGIN};
pub use self::abbrev_table::Arena;
pub use self::entry::{Die, DieRef};
pub use self::form::{Class, Value};
pub use self::reader::{Reader, TypeNames};
pub use self::skip::{Depth, Marks, is_code};
pub use self::strings::Str;
pub use self::units::Units;
