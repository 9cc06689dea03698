//! The fifth stage: from the name table to the bytes of a section, and for the inspecting commands
//! back. Nothing here touches a file.

pub mod aranges;
pub mod debug_names;
pub mod gdb_index;
mod output;

/// Which sections make up the index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// `.gdb_index`, for gdb 10 and later.
    #[default]
    GdbIndex,
    /// `.debug_names` in gdb's dialect, for gdb 17 and later.
    DebugNames,
    /// `.gdb_index` for gdb, and a standard `.debug_names` for lldb.
    Lldb,
}
