//! Finds out which release the machine's gdb is, since the right version of an index depends on it.

use super::gdb_program;

/// The major release of `$GDB`, or else of `gdb`, if there is one.
pub fn release() -> Option<u32> {
    parse(String::from_utf8_lossy(&gdb_program::find()?.version).lines().next()?)
}

/// Vendors put versions of their own within brackets, and some put words before gdb's.
fn parse(line: &str) -> Option<u32> {
    let after_brackets = line.strip_prefix("GNU gdb")?.rsplit(')').next()?;
    after_brackets.split(' ').find_map(|word| word.split_once('.')?.0.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_release_is_found_among_a_vendors_words() {
        for (line, release) in [
            ("GNU gdb (GDB) 18.1", Some(18)),
            ("GNU gdb (Debian 13.1-3) 13.1", Some(13)),
            ("GNU gdb (GDB) Red Hat Enterprise Linux 10.2-13.el9", Some(10)),
            ("GNU gdb (GDB; SUSE Linux Enterprise 15) 12.1", Some(12)),
            ("GNU gdb (Toolchain 15.2.rel1 (Build 15.7)) 14.2.90.20240526-git", Some(14)),
            ("GNU gdb 6.8", Some(6)),
            ("lldb version 22.1.0", None),
        ] {
            assert_eq!(parse(line), release, "{line}");
        }
    }
}
