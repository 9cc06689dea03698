//! Finds the entries that gdb looks for in an index: those that its own scan would make.
//!
//! gdb looks into namespaces, modules, classes and enumerations, and in Ada and Fortran into
//! functions. It skips all other DIEs with their children, and so does `walk.rs`. Then `parents.rs`
//! finds the scope of each definition that stands outside its class or namespace.

mod enumerators;
mod inlining;
mod names;
mod parents;
mod parts;
mod scopes;
mod walk;
mod walked;

pub use self::parents::{ScopeCache, resolve_parents};
pub use self::walk::{Extent, Walk};
pub use self::walked::Walked;
