//! `.debug_names`, DWARF 5's index.

pub const SECTION: &str = ".debug_names";

/// The name of an empty section that hides a `.debug_names` before it from gdb.
///
/// gdb takes both names for one section and keeps the last, while lldb reads only the first.
/// Without it, gdb 14 and older answer wrongly from a table that was written for lldb, and newer
/// ones warn.
pub const MARKER: &str = ".zdebug_names";

/// Whether the table is in one of gdb's dialects, which gdb would prefer to `.gdb_index`.
pub fn is_for_gdb(section: &[u8]) -> bool {
    // The augmentation string follows a length of 4 or 12 bytes and 32 bytes of counts.
    let augmentation = if section.starts_with(&[0xff; 4]) { 44 } else { 36 };
    section.get(augmentation..).is_some_and(|rest| rest.starts_with(b"GDB"))
}
