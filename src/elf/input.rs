//! Opens a file, locks it against other runs of dwindex, and maps it into memory.

use std::fs::{self, File, Metadata, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use rustix::fs::OFlags;

use super::wait::{self, TIMEOUT};
use super::{Elf, Faults};
use crate::error::{Error, Kind, Remedy, Result};
use crate::util::bytes::Bytes;

/// What makes two paths the same file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    pub fn of(metadata: &Metadata) -> FileId {
        FileId { device: metadata.dev(), inode: metadata.ino() }
    }

    pub fn at(path: &Path) -> Option<FileId> {
        fs::metadata(path).ok().map(|metadata| FileId::of(&metadata))
    }
}

/// An ELF file, open and mapped.
pub struct Input {
    pub path: PathBuf,
    pub file: File,
    pub metadata: Metadata,
    /// Those from before it was mapped.
    pub faults: Faults,
    pub elf: Elf<'static>,
}

/// What keeps runs out of each other's way. It lasts until all of the file's bytes are dropped.
#[derive(Clone, Copy)]
pub enum Lock {
    /// Keeps out the runs that change the file.
    Shared,
    Exclusive,
}

impl Lock {
    pub fn take(self, file: &File) -> Result<()> {
        let taken = match self {
            Lock::Shared => file.try_lock_shared(),
            Lock::Exclusive => file.try_lock(),
        };
        // On a file system without locks, a file is still safe from all but a second run.
        if matches!(taken, Err(TryLockError::WouldBlock)) { Err(wait::busy()) } else { Ok(()) }
    }
}

impl Input {
    /// Opens a file without a lock, to read sections that no run changes. Their names may lie in a
    /// tail, though, which a run that replaces or removes the index cuts off.
    pub fn open(path: &Path) -> Result<Input> {
        let map = || wait::while_busy(path, TIMEOUT, || Input::map(path, open_regular(path)?));
        // A run that adds a tail meanwhile points the header past the length that we have seen.
        map().or_else(|_| map())
    }

    /// Opens a file once no other run is changing it.
    pub fn open_to_inspect(path: &Path) -> Result<Input> {
        Input::open_locked(path, open_regular, Lock::Shared)
    }

    pub fn open_locked(path: &Path, open: fn(&Path) -> Result<File>, lock: Lock) -> Result<Input> {
        wait::while_busy(path, TIMEOUT, || {
            let file = open(path)?;
            lock.take(&file)?;
            Input::map(path, file)
        })
    }

    /// Fails if the bytes that were read may not be those of the file at our path.
    pub fn check_unchanged(&self) -> Result<()> {
        check_unchanged(&self.path, &self.metadata).and_then(|()| self.faults.check())
    }

    /// The bytes of a file of any kind.
    pub fn bytes(path: &Path) -> Result<Bytes<'static>> {
        map(&wait::while_busy(path, TIMEOUT, || open_regular(path))?).map(|(_, bytes)| bytes)
    }

    fn map(path: &Path, file: File) -> Result<Input> {
        let faults = Faults::so_far();
        let (metadata, data) = map(&file)?;
        let elf = Elf::parse(data).or_else(|e| check_unchanged(path, &metadata).and(Err(e)))?;
        Ok(Input { path: path.to_owned(), file, metadata, faults, elf })
    }

    pub fn id(&self) -> FileId {
        FileId::of(&self.metadata)
    }
}

fn check_unchanged(path: &Path, before: &Metadata) -> Result<()> {
    let state = |of: &Metadata| (FileId::of(of), of.len(), of.modified().ok());
    let is_same = fs::metadata(path).is_ok_and(|now| state(&now) == state(before));
    if is_same { Ok(()) } else { Err(changed_by_another()) }
}

pub fn changed_by_another() -> Error {
    Error::new(Kind::Changed, "another program changed the file meanwhile")
}

pub fn open_regular(path: &Path) -> Result<File> {
    let file_type = fs::metadata(path).map_err(|error| Error::io("open", error))?.file_type();
    if !file_type.is_file() {
        let what = match file_type {
            t if t.is_dir() => "a directory",
            t if t.is_fifo() => "a FIFO",
            t if t.is_socket() => "a socket",
            _ => "a device",
        };
        let error = Error::new(Kind::NotElf, format_args!("not a regular file: it is {what}"));
        return Err(if file_type.is_dir() { error.with_remedy(Remedy::Walk) } else { error });
    }
    open_now(path, File::options().read(true)).map_err(|error| match error.kind() {
        ErrorKind::WouldBlock => wait::busy(),
        _ => Error::io("open", error),
    })
}

/// Waits neither for a lease, nor for a FIFO that may have taken the file's place.
pub fn open_now(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    options.custom_flags(OFlags::NONBLOCK.bits() as i32).open(path)
}

fn map(file: &File) -> Result<(Metadata, Bytes<'static>)> {
    let metadata = file.metadata().map_err(|error| Error::io("read", error))?;
    if metadata.len() == 0 {
        return Ok((metadata, Bytes::default()));
    }
    // SAFETY: the bytes must not change while they are borrowed. A run changes only the file header
    // and the tail, once it has done reading those, and it waits for anyone who reads an index
    // there. Nothing can stop another program from rewriting the file, so we throw away what we
    // made of it then.
    #[allow(unsafe_code)]
    let map = unsafe { Mmap::map(file) };
    let map = map.map_err(|error| Error::io("map the file into memory", error))?;
    Ok((metadata, Bytes::of_file(map)))
}
