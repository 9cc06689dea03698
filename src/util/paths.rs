//! Paths that come from bytes, and file names that stand for something else.

use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub fn from_bytes(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// A build ID as it is spelled in the names of files.
pub fn hex(id: &[u8]) -> String {
    id.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A name for one state of one file. Any write changes it, even if the writer restores the dates.
pub fn stamp(file: &Metadata) -> String {
    let (device, inode, size) = (file.dev(), file.ino(), file.len());
    format!("{device:x}-{inode:x}-{size:x}-{:x}-{:x}", file.ctime(), file.ctime_nsec())
}
