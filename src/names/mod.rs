//! Turns a name as the DWARF has it into the name that gdb looks for.
//!
//! gdb searches an index for a *canonical* spelling, such as `unsigned long` for
//! `long unsigned int`. That spelling depends on the language, and on the release of gdb.
//! `languages.rs` gives each language its [`Rules`], and with them the [`Style`] of its names.

pub mod ada;
pub mod cpp;
mod hash;
mod languages;
pub mod objc;
mod spelling;
mod style;

pub use self::hash::NameHash;
pub use self::languages::{Rules, rules};
pub use self::spelling::{Canonical, Dialect, Older};
pub use self::style::{Style, qualified};
