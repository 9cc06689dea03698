//! Lists the files that a command is to work on.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use hashbrown::HashSet;

use crate::elf::FileId;
use crate::error::Error;

pub struct Found {
    pub path: PathBuf,
    pub size: u64,
    /// Named on the command line, and not just met in a directory.
    pub is_named: bool,
}

#[derive(Default)]
pub struct Listing {
    /// Each inode once.
    pub files: Vec<Found>,
    pub errors: Vec<Error>,
    seen: HashSet<FileId>,
}

pub fn list(paths: &[PathBuf], recursive: bool) -> Listing {
    let mut listing = Listing::default();
    for path in paths {
        match fs::metadata(path) {
            Ok(metadata) if recursive && metadata.is_dir() => listing.walk(path, &metadata),
            Ok(metadata) => listing.add(path.clone(), &metadata, true),
            Err(error) => listing.errors.push(Error::io("open", error).in_file(path)),
        }
    }
    listing
}

impl Listing {
    fn add(&mut self, path: PathBuf, metadata: &Metadata, is_named: bool) {
        if self.seen.insert(FileId::of(metadata)) {
            self.files.push(Found { path, size: metadata.len(), is_named });
        }
    }

    fn walk(&mut self, root: &Path, metadata: &Metadata) {
        let mut pending = vec![(root.to_owned(), FileId::of(metadata))];
        while let Some((directory, id)) = pending.pop() {
            if !self.seen.insert(id) {
                continue;
            }
            let mut read = || {
                let mut entries = fs::read_dir(&directory)?.collect::<Result<Vec<_>, _>>()?;
                entries.sort_by_key(fs::DirEntry::file_name);
                for entry in entries {
                    // This does not follow a symbolic link.
                    match entry.metadata() {
                        Ok(own) if own.is_dir() => pending.push((entry.path(), FileId::of(&own))),
                        Ok(own) if own.is_file() => self.add(entry.path(), &own, false),
                        // A build may be deleting its temporary files.
                        Err(error) if error.kind() != ErrorKind::NotFound => {
                            self.errors.push(Error::io("open", error).in_file(&entry.path()))
                        }
                        _ => {}
                    }
                }
                Ok(())
            };
            if let Err::<(), std::io::Error>(error) = read() {
                self.errors.push(Error::io("read the directory", error).in_file(&directory));
            }
        }
    }
}
