//! What a gdb starts from before it reads any init file.

use std::fs;
use std::path::PathBuf;

use crate::compat::Releases;
use crate::util::paths;

pub struct Installation<'a> {
    pub release: u32,
    pub sysroot: &'a [u8],
    pub debug_file_directory: &'a [u8],
    pub data_directory: &'a [u8],
    /// In the order in which gdb reads them.
    pub init_files: Vec<PathBuf>,
}

impl<'a> Installation<'a> {
    /// The arguments that make gdb print what [`Installation::parse`] reads.
    pub const QUESTION: [&'static str; 6] = [
        "-nx",
        "-batch",
        "-ex=show sysroot",
        "-ex=show debug-file-directory",
        "-ex=show data-directory",
        "-ex=show configuration",
    ];

    pub fn parse(release: u32, answer: &'a [u8]) -> Option<Installation<'a>> {
        let lines = || answer.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        let mut settings = lines().filter_map(|line| {
            let quoted = line.strip_suffix(b"\".")?;
            Some(&quoted[memchr::memchr(b'"', quoted)? + 1..])
        });
        let configured = |option: &str| {
            let value = lines().find_map(|line| line.strip_prefix(option.as_bytes()))?;
            Some(paths::from_bytes(value.strip_suffix(b" (relocatable)").unwrap_or(value)))
        };

        let listing = configured("--with-system-gdbinit-dir=").map(fs::read_dir);
        let entries = listing.into_iter().flatten().flatten().flatten();
        let mut init_files = Vec::from_iter(entries.map(|entry| entry.path()));
        init_files.retain(|path| path.extension().is_some_and(|extension| extension == "gdb"));
        init_files.sort();
        init_files.splice(..0, configured("--with-system-gdbinit=").map(PathBuf::from));
        Some(Installation {
            release,
            sysroot: settings.next()?,
            debug_file_directory: settings.next()?,
            data_directory: settings.next()?,
            init_files,
        })
    }

    /// Whether this gdb is one of these releases.
    pub fn is_among(&self, releases: Releases) -> bool {
        // One that is yet to come is taken to behave as the newest does.
        Releases::only(self.release.min(u64::BITS - 2)).have(releases)
    }
}
