//! Carries out a plan on the file itself.
//!
//! After each step the file works: it is the old file, the original without an index, or the
//! new file. So a kill at any moment does no harm, and a failure can be undone.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, PermissionsExt};

use rustix::fs::FallocateFlags;

use super::metadata::Privileges;
use super::plan::{Plan, file_header};
use super::{Manner, Target, copy, metadata};
use crate::contents::Contents;
use crate::elf::{Buffer, FileId, Input};
use crate::error::{Error, Result, refuse};

pub fn in_place(target: &Target, plan: &Plan<'_>, manner: Manner) -> Result<()> {
    let Target { input, original, .. } = target;
    let length = original.data.len() as u64;
    check_size_limit(length + plan.size())?;
    let privileges = Privileges::of(input)?;
    let file = match open_for_writing(input) {
        Err(error) if error.kind() == ErrorKind::ExecutableFileBusy => {
            return copy::over_running_program(target, plan, manner);
        }
        opened => opened.map_err(|error| Error::io("open the file for writing", error))?,
    };
    let now = file.metadata().map_err(|error| Error::io("read", error))?;
    let state = |of: &std::fs::Metadata| (FileId::of(of), of.len(), of.modified().ok());
    if state(&now) != state(&input.metadata) {
        refuse!("another program changed the file while it was being indexed");
    }

    let keep_dates = || match manner.preserve_dates {
        true => metadata::copy_dates(&input.metadata, &file)
            .map_err(|error| Error::io("keep the file's dates", error)),
        false => Ok(()),
    };
    // Only the owner may, and anyone else must learn that before the file has changed.
    keep_dates()?;

    // The mapping of the old tail dies with the truncation, so what undoing needs is copied.
    let old_header = file_header(&input.elf, input.elf.table);
    let mut old_tail = Buffer::zeroed(input.metadata.len() - length)?;
    old_tail.copy_from_slice(&input.elf.data[original.data.len()..]);
    let base = Base {
        file: &file,
        header: file_header(original, original.table),
        length,
        sync: manner.sync,
    };

    let written = base.set_tail(|| append(&file, plan), &plan.file_header(original));
    let append_old = || file.write_all_at(&old_tail, length);
    let undone = if written.is_err() { base.set_tail(append_old, &old_header) } else { Ok(()) };
    let restored = privileges.restore(&file);
    if written.is_err() {
        // Only the owner may set the time, and the failure to report is the first one.
        let _ = metadata::copy_dates(&input.metadata, &file);
    }
    match undone {
        Ok(()) => written.map_err(|error| Error::io("write the index", error))?,
        Err(error) => return Err(Error::io("write the index, nor put the old one back", error)),
    }
    restored.map_err(|error| Error::io("restore the file's mode and capabilities", error))?;
    keep_dates()
}

/// The original file, to which any tail can be appended.
struct Base<'f> {
    file: &'f File,
    header: Vec<u8>,
    length: u64,
    sync: bool,
}

impl Base<'_> {
    fn set_tail(&self, append: impl Fn() -> io::Result<()>, header: &[u8]) -> io::Result<()> {
        let flush = || if self.sync { self.file.sync_data() } else { Ok(()) };
        if self.file.metadata()?.len() != self.length {
            self.file.write_all_at(&self.header, 0)?;
            flush()?;
            self.file.set_len(self.length)?;
        }
        if let Err(error) = append().and_then(|()| flush()) {
            return self.file.set_len(self.length).and(Err(error));
        }
        self.file.write_all_at(header, 0)?;
        flush()
    }
}

pub fn append(file: &File, tail: &Plan<'_>) -> io::Result<()> {
    // Only a hint. Blocks that are reserved at once are filled faster, though finding them may have to
    // wait for the disk.
    let _ = rustix::fs::fallocate(file, FallocateFlags::KEEP_SIZE, tail.start, tail.size());
    let write = |offset: u64, piece: &[u8]| file.write_all_at(piece, tail.start + offset);
    tail.balance.as_ref().map_or_else(|| tail.pour(&write), |balance| balance.pour(tail, &write))
}

/// A write past `ulimit -f` would kill us with `SIGXFSZ`, so it is never tried.
pub fn check_size_limit(length: u64) -> Result<()> {
    match rustix::process::getrlimit(rustix::process::Resource::Fsize).current {
        Some(limit) if length > limit => {
            let action = format!("write {length} bytes under a file size limit of {limit}");
            Err(Error::io(&action, rustix::io::Errno::FBIG))
        }
        _ => Ok(()),
    }
}

/// The owner of a read-only file may write to it, by making it writable just while opening it.
fn open_for_writing(input: &Input) -> io::Result<File> {
    let open = || File::options().write(true).open(&input.path);
    let mode = input.metadata.permissions();
    match open() {
        Err(denied) if denied.kind() == ErrorKind::PermissionDenied && mode.mode() & 0o200 == 0 => {
            input
                .file
                .set_permissions(PermissionsExt::from_mode(mode.mode() | 0o200))
                .or(Err(denied))?;
            let opened = open();
            input.file.set_permissions(mode).and(opened)
        }
        opened => opened,
    }
}
