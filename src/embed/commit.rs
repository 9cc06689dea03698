//! Changes a file in place: cuts off its old tail, appends the new one, and points the file header
//! at that.
//!
//! After each of these steps the file works: it is the old file, the original without an index, or
//! the new file. So a kill at any moment does no harm, and a failure can be undone.

use std::collections::LinkedList;
use std::fs::{File, FileTimes, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, RwLock};
use std::time::Duration;

use super::lease::Lease;
use super::plan::{Plan, file_header};
use super::privileges::Privileges;
use super::{Target, WriteOptions};
use crate::elf::{self, Input};
use crate::error::{Error, Kind, Result, Retry};
use crate::util::bytes::Buffer;
use crate::util::contents::Contents;
use crate::util::interrupt::Deferral;
use crate::util::sync::lock;

/// The changes that [`undo_all`] must undo. Nothing allocates while it holds this list.
static UNDER_WAY: Mutex<LinkedList<Arc<Change>>> = Mutex::new(LinkedList::new());
/// Each write holds this, so that [`undo_all`] can stop them.
static WRITES: RwLock<()> = RwLock::new(());

pub fn in_place(target: &Target, plan: &Plan<'_>, write_options: WriteOptions) -> Result<()> {
    let (input, original) = (&target.input, &target.original);
    if !target.is_writable {
        return Err(
            Error::new(Kind::Io, "the file is not open for writing").with_retry(Retry::Writable)
        );
    }
    check_size_limit(plan.start + plan.size())?;
    let _signals = Deferral::start();
    let lease = Lease::take(&input.file);
    let change = Arc::new(Change::new(target, write_options)?);
    let guard = change.privileges.guard(&input.file)?;
    input.check_unchanged()?;
    target.is_touched.store(true, SeqCst);

    let keep_dates = || match write_options.preserve_dates {
        true => copy_dates(&input.metadata, &input.file)
            .map_err(|error| Error::io("keep the file's dates", error)),
        false => Ok(()),
    };
    // Only the owner may, and anyone else must learn that before the file has changed.
    keep_dates()?;
    let mut listed = LinkedList::from([change.clone()]);
    lock(&UNDER_WAY).append(&mut listed);

    // The index is made as it is written. Should that panic, the file must still be put back.
    let make = AssertUnwindSafe(|| change.make(plan, &plan.file_header(original), input));
    let made = panic::catch_unwind(make).unwrap_or_else(|_| {
        input.faults.check().and(Err(Error::new(Kind::Io, "cannot make the index: internal error")))
    });
    let ended = match made {
        _ if change.is_overwritten.load(SeqCst) => Err(elf::changed_by_another()),
        Ok(()) => (change.privileges.restore(&input.file))
            .map_err(|error| Error::io("restore the file's mode and capabilities", error))
            .and_then(|()| keep_dates())
            .map(|()| change.keep_dates_if_resized()),
        Err(error) => Err(change.undo().map_or_else(
            |error| Error::io("write the index, nor put the old one back", error),
            |()| error,
        )),
    };
    lock(&UNDER_WAY).extract_if(|other| Arc::ptr_eq(other, &change)).for_each(drop);
    drop(guard);
    ended.and_then(|()| lease.map_or(Ok(()), |lease| give_way(lease, &input.file)))
}

/// Ends the lease, and fails if a program that waited for that then writes over the file. Another
/// run of ours will not, since we still have the lock.
fn give_way(lease: Lease<'_>, file: &File) -> Result<()> {
    if !lease.has_held_up_a_writer() {
        return Ok(());
    }
    let state = || file.metadata().ok().map(|now| (now.len(), now.modified().ok()));
    let before = state();
    drop(lease);
    std::thread::sleep(Duration::from_millis(100));
    if state() == before { Ok(()) } else { Err(elf::changed_by_another()) }
}

/// Puts back every file that is being written, and stops all further writes. It allocates nothing.
pub fn undo_all() {
    std::mem::forget(WRITES.write());
    for change in lock(&UNDER_WAY).iter().filter(|change| !change.is_overwritten.load(SeqCst)) {
        let _ = change.undo();
    }
}

/// A change of one file's tail, and all that undoing it needs.
struct Change {
    file: File,
    /// The header and the length of the file without a tail.
    bare_header: Vec<u8>,
    bare_length: u64,
    old_header: Vec<u8>,
    old_tail: Buffer,
    old_metadata: Metadata,
    privileges: Privileges,
    sync: bool,
    /// Whether the file has become another program's, which we must leave as it is.
    is_overwritten: AtomicBool,
}

impl Change {
    fn new(target: &Target, write_options: WriteOptions) -> Result<Change> {
        let (input, original) = (&target.input, &target.original);
        let bare_length = original.data.len();
        // The mapping of the old tail dies with the truncation.
        let mut old_tail = Buffer::zeroed((input.elf.data.len() - bare_length) as u64)?;
        old_tail.copy_from_slice(&input.elf.data[bare_length..]);
        Ok(Change {
            file: input.file.try_clone().map_err(|error| Error::io("open", error))?,
            bare_header: file_header(original, original.table),
            bare_length: bare_length as u64,
            old_header: file_header(&input.elf, input.elf.table),
            old_tail,
            old_metadata: input.metadata.clone(),
            privileges: Privileges::of(&input.file)?,
            sync: write_options.sync,
            is_overwritten: false.into(),
        })
    }

    fn make(&self, plan: &Plan<'_>, header: &[u8], input: &Input) -> Result<()> {
        let has_started = AtomicBool::new(false);
        // Without a lease, all that we can do about another writer is to look before each write.
        let check = || {
            let is_ours = match has_started.load(SeqCst) {
                true => plan.has_started_in(&self.file)?,
                false => self.file.metadata()?.len() == self.bare_length,
            };
            if !is_ours {
                self.is_overwritten.store(true, SeqCst);
                return Err(ErrorKind::Other.into());
            }
            io::Result::Ok(())
        };
        let write = |offset: u64, piece: &[u8]| {
            let _writing = WRITES.read();
            check().and_then(|()| self.file.write_all_at(piece, offset))?;
            has_started.store(plan.has_tail, SeqCst);
            Ok(())
        };
        let cut = || {
            let _writing = WRITES.read();
            self.cut_tail()
        };
        let failed = |error| {
            // What follows is the undoing, which writes too.
            let _ = has_started.load(SeqCst).then(check);
            Error::io("write the index", error)
        };
        cut().and_then(|()| plan.append(&self.file, &write)).map_err(failed)?;
        input.faults.check()?;
        let point_at_tail = || self.flush().and_then(|()| write(0, header));
        point_at_tail().and_then(|()| self.flush()).and_then(|()| check()).map_err(failed)
    }

    fn undo(&self) -> io::Result<()> {
        let put_back = || {
            self.cut_tail()?;
            if let Err(error) = self.file.write_all_at(&self.old_tail, self.bare_length) {
                return self.file.set_len(self.bare_length).and(Err(error));
            }
            self.flush()?;
            self.file.write_all_at(&self.old_header, 0)?;
            self.flush()
        };
        let undone = put_back().and(self.privileges.restore(&self.file));
        // Only the owner may set the time.
        let _ = copy_dates(&self.old_metadata, &self.file);
        undone
    }

    /// A newer time would have a build link again whatever depends on the file, which loses those
    /// indexes. But rsync and the like go by size and time, so one of the two must change.
    fn keep_dates_if_resized(&self) {
        if self.file.metadata().is_ok_and(|now| now.len() != self.old_metadata.len()) {
            // Only the owner may, which is no reason to deny others an index.
            let _ = copy_dates(&self.old_metadata, &self.file);
        }
    }

    fn cut_tail(&self) -> io::Result<()> {
        if self.file.metadata()?.len() != self.bare_length {
            self.file.write_all_at(&self.bare_header, 0)?;
            self.flush()?;
            self.file.set_len(self.bare_length)?;
        }
        Ok(())
    }

    fn flush(&self) -> io::Result<()> {
        if self.sync { self.file.sync_data() } else { Ok(()) }
    }
}

pub fn copy_dates(from: &Metadata, to: &File) -> io::Result<()> {
    to.set_times(FileTimes::new().set_accessed(from.accessed()?).set_modified(from.modified()?))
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
