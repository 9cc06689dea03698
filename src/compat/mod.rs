//! What each debugger needs of an index, and what it gets wrong.
//!
//! An index must never change an answer, so where a debugger has a bug, the index works around it.
//! All that depends on a debugger's release is named here, and the other modules ask:
//!
//! ```text
//! if readers.have(gdb::READS_FIRST_UNIT_OF_TYPE) { ... }
//! ```
//!
//! `readers` is the set of [`Releases`] that will read the index. To work around a new fault, add a
//! constant to `gdb.rs`, and test it at the place that writes the affected part of the index. If no
//! contents can be right for a release, `version.rs` gives the file a version or format that it
//! ignores.
//!
//! All of this was learned by running the debuggers. gdb is under the GPL: do not read its source.

mod features;
pub mod gdb;
pub mod lldb;
pub mod misreading;
mod releases;
pub mod version;

pub use self::features::Features;
pub use self::releases::Releases;
