//! Lists the files that a command is to work on: those that are named, and with `-r` those in directories.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use hashbrown::HashSet;
use walkdir::os::unix::MetadataExt;
use walkdir::{Metadata, WalkDir};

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
}

/// Follows a symbolic link only if it is named.
pub fn list(paths: &[PathBuf], recursive: bool) -> Listing {
    let (mut listing, mut seen) = (Listing::default(), HashSet::new());
    let mut add = |path: &Path, metadata: io::Result<Metadata>, is_named| match metadata {
        Ok(own) if (is_named || own.is_file()) && seen.insert((own.dev(), own.ino())) => {
            listing.files.push(Found { path: path.into(), size: own.len(), is_named })
        }
        // A build may be deleting its temporary files.
        Err(error) if is_named || error.kind() != ErrorKind::NotFound => {
            listing.errors.push(Error::io("open", error).in_file(path))
        }
        _ => {}
    };
    for path in paths {
        if !(recursive && path.is_dir()) {
            add(path, walkdir::metadata(path), true);
            continue;
        }
        for entry in WalkDir::new(path).sort_by_file_name() {
            match entry {
                Ok(entry) => add(entry.path(), entry.metadata().map_err(cause), false),
                Err(error) => {
                    let path = error.path().unwrap_or(path).to_owned();
                    add(&path, Err(cause(error)), false)
                }
            }
        }
    }
    listing
}

fn cause(error: walkdir::Error) -> io::Error {
    // Only a loop of links has no cause of the system's, and the walk follows none.
    error.into_io_error().unwrap_or(ErrorKind::Other.into())
}
