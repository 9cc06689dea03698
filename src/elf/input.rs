//! Opens and maps a file, whatever the path turns out to name.

use std::fs::{self, File, Metadata};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use rustix::fs::OFlags;

use super::{Bytes, Elf};
use crate::error::{Error, Kind, Result};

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

/// An ELF file, open for reading.
pub struct Input {
    pub path: PathBuf,
    pub file: File,
    pub metadata: Metadata,
    pub elf: Elf<'static>,
}

impl Input {
    /// Opens a file without a lock, to read sections that no run changes. Their names may lie in a
    /// tail, though, which a run that replaces or removes the index cuts off.
    pub fn open(path: &Path) -> Result<Input> {
        let map = || Input::map(path, open_regular(path)?);
        // A run that adds a tail meanwhile points the header past the length that we have seen.
        map().or_else(|_| map())
    }

    /// Opens a file once no other run is changing it. None can until all of its bytes are dropped.
    pub fn open_to_inspect(path: &Path) -> Result<Input> {
        Input::open_locked(path, File::lock_shared)
    }

    /// The same, and it keeps out the runs that only inspect, too.
    pub fn open_to_change(path: &Path) -> Result<Input> {
        Input::open_locked(path, File::lock)
    }

    fn open_locked(path: &Path, lock: fn(&File) -> std::io::Result<()>) -> Result<Input> {
        loop {
            let file = open_regular(path)?;
            // Some network file systems lock only what is open for writing. Such a file is
            // still safe from everything but a second run at the same moment.
            let _ = lock(&file);
            let input = Input::map(path, file)?;
            // The run that we waited for may have put a copy in the file's place.
            if FileId::at(path).is_none_or(|id| id == input.id()) {
                return Ok(input);
            }
        }
    }

    /// The bytes of a file of any kind.
    pub fn bytes(path: &Path) -> Result<Bytes<'static>> {
        map(&open_regular(path)?).map(|(_, bytes)| bytes)
    }

    fn map(path: &Path, file: File) -> Result<Input> {
        let (metadata, data) = map(&file)?;
        Ok(Input { path: path.to_owned(), file, metadata, elf: Elf::parse(data)? })
    }

    pub fn id(&self) -> FileId {
        FileId::of(&self.metadata)
    }
}

fn open_regular(path: &Path) -> Result<File> {
    let file_type = fs::metadata(path).map_err(|error| Error::io("open", error))?.file_type();
    if !file_type.is_file() {
        let what = match file_type {
            t if t.is_dir() => "a directory (add-index, remove-index and verify walk one with -r)",
            t if t.is_fifo() => "a FIFO",
            t if t.is_socket() => "a socket",
            _ => "a device",
        };
        return Err(Error::new(Kind::NotElf, format_args!("not a regular file: it is {what}")));
    }
    // Should a FIFO have taken the file's place since, opening it must not wait for a writer.
    let flags = OFlags::NONBLOCK.bits() as i32;
    File::options().read(true).custom_flags(flags).open(path).map_err(|e| Error::io("open", e))
}

fn map(file: &File) -> Result<(Metadata, Bytes<'static>)> {
    let metadata = file.metadata().map_err(|error| Error::io("read", error))?;
    if metadata.len() == 0 {
        return Ok((metadata, Bytes::default()));
    }
    // SAFETY: the bytes must not change while they are borrowed. A run changes only the file header
    // and the tail, once it has done reading those, and it waits for anyone who reads an index there.
    // As with any linker or debugger, nothing protects us from a program that rewrites the file.
    #[allow(unsafe_code)]
    let map = unsafe { Mmap::map(file) };
    let map = map.map_err(|error| Error::io("map the file into memory", error).into_refusal())?;
    Ok((metadata, Bytes::of_file(map)))
}
