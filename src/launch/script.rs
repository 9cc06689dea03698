//! The script that tells gdb of a session. gdb runs it after the user's own early commands.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::installation::Installation;
use super::startup::SettingTexts;
use crate::compat::gdb::HAS_INDEX_CACHE_ENABLED;

/// `debug_dir` goes before the user's, and `index_cache` becomes gdb's.
pub fn write(
    gdb: &Installation<'_>,
    expected: &SettingTexts,
    debug_dir: Option<&Path>,
    index_cache: Option<&[u8]>,
    out: &mut dyn Write,
) -> io::Result<()> {
    if let Some(debug_dir) = debug_dir {
        // Under other settings gdb would find other debug files, or none, so it then gets nothing.
        write_test("sysroot", &expected.sysroot, out)?;
        write_test("debug-file-directory", &expected.debug_file_directory, out)?;
        let list = [debug_dir.as_os_str().as_bytes(), &expected.debug_file_directory];
        let list = if list[1].is_empty() { list[0].to_owned() } else { list.join(&b':') };
        write_setting("debug-file-directory", &list, out)?;
    }
    if let Some(index_cache) = index_cache {
        write_setting("index-cache directory", index_cache, out)?;
        let switch = if gdb.is_among(HAS_INDEX_CACHE_ENABLED) { " enabled" } else { "" };
        writeln!(out, "set index-cache{switch} on")?;
    }
    debug_dir.map_or(Ok(()), |_| writeln!(out, "end\nend"))
}

/// gdb takes the rest of the line as it is. The space keeps a last backslash from joining lines.
fn write_setting(name: &str, value: &[u8], out: &mut dyn Write) -> io::Result<()> {
    if value.contains(&b'\n') {
        return Err(io::Error::other(format!("{name} has a line break")));
    }
    out.write_all(&[b"set ", name.as_bytes(), b" ", value, b" \n"].concat())
}

/// Opens a block that runs if the setting has this text. gdb 13 and older need Python to compare
/// strings, so this compares bytes. Only some releases count a NUL at the end.
fn write_test(name: &str, text: &[u8], out: &mut dyn Write) -> io::Result<()> {
    const V: &str = "$_dwindex";
    let length = text.len();
    write!(out, "with language c -- set {V} = $_gdb_setting_str(\"{name}\"), {V} = ")?;
    write!(out, "(sizeof {V} == {length} || sizeof {V} > {length} && {V}[{length}] == 0)")?;
    for (at, byte) in text.iter().enumerate() {
        write!(out, " && ({V}[{at}] & 255) == {byte}")?;
    }
    writeln!(out, "\nif {V}")
}
