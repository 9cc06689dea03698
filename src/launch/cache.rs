//! The indexes and inflated copies that are kept from one start of gdb to the next.
//!
//! Each state of each source file has an entry, a directory named `files/BUILD_ID-STAMP`. The
//! [stamp](paths::stamp) tells apart what a build ID does not, such as a file before and after dwz.
//!
//! | Name | Holds |
//! |---|---|
//! | `source` | A symbolic link to the source file |
//! | `debug` | The inflated copy, if there is one |
//! | `VARIANT.gdb-index` | An index. An empty one records that the file can have none |
//!
//! There are no locks. A file appears whole and is never changed, and one that is removed lives on
//! in the sessions that have linked it. Only files with these names are ever removed.

use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{self, Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::process::geteuid;

use crate::error::{Error, Result, refuse};
use crate::util::{environment, paths};

const SOURCE: &str = "source";
const COPY: &str = "debug";
const INDEX_SUFFIX: &str = ".gdb-index";
/// What even an empty entry takes of the disk.
const DIRECTORY_SIZE: u64 = 4096;

pub struct Cache {
    pub directory: PathBuf,
}

pub struct Entry {
    directory: PathBuf,
}

/// An entry, as it was when the cache was listed.
pub struct Listed {
    entry: Entry,
    pub source: PathBuf,
    pub size: u64,
    pub has_copy: bool,
    pub last_use: SystemTime,
}

impl Cache {
    /// The user's. It need not exist.
    pub fn locate() -> Result<Cache> {
        let Some(caches) = environment::user_caches() else {
            refuse!("neither XDG_CACHE_HOME nor HOME is set");
        };
        let directory = path::absolute(caches.join("dwindex"));
        Ok(Cache { directory: directory.map_err(|error| Error::io("find the cache", error))? })
    }

    fn files(&self) -> PathBuf {
        self.directory.join("files")
    }

    pub fn sessions(&self) -> PathBuf {
        self.directory.join("sessions")
    }

    pub fn create(&self) -> Result<()> {
        for directory in [self.files(), self.sessions()] {
            // A copy must not show others a file that only this user may read.
            let made = DirBuilder::new().recursive(true).mode(0o700).create(&directory);
            let made = made.and_then(|()| fs::metadata(&directory));
            let made = made.map_err(|e| Error::io("create the cache", e).in_file(&directory))?;
            if made.uid() != geteuid().as_raw() {
                return Err(Error::refused("the cache is another user's").in_file(&directory));
            }
        }
        Ok(())
    }

    /// The entry for a source file, which counts as used now.
    pub fn entry(&self, build_id: &str, source: &Path, state: &Metadata) -> Result<Entry> {
        let directory = self.files().join(format!("{build_id}-{}", paths::stamp(state)));
        let make = || {
            fs::create_dir_all(&directory)?;
            // It is there already, unless the entry is new.
            let _ = symlink(path::absolute(source)?, directory.join(SOURCE));
            File::open(&directory)?.set_modified(SystemTime::now())
        };
        make().map_err(|error| Error::io("write", error).in_file(&directory))?;
        Ok(Entry { directory })
    }

    /// The entry that was used last comes first.
    pub fn list(&self) -> Vec<Listed> {
        let mut all = Vec::from_iter(self.entries().filter_map(|entry| {
            Some(Listed {
                source: fs::read_link(entry.directory.join(SOURCE)).unwrap_or_default(),
                size: entry.files().map(|(_, file)| file.len()).sum(),
                has_copy: entry.copy().exists(),
                last_use: fs::metadata(&entry.directory).ok()?.modified().ok()?,
                entry,
            })
        }));
        all.sort_by_key(|listed| std::cmp::Reverse(listed.last_use));
        all
    }

    fn entries(&self) -> impl Iterator<Item = Entry> {
        let is_ours = |found: &fs::DirEntry| {
            let name = found.file_name();
            let fields = Vec::from_iter(name.to_str().unwrap_or_default().split('-'));
            fields.len() == 6
                && fields.into_iter().all(is_hex)
                && found.file_type().is_ok_and(|kind| kind.is_dir())
        };
        let found = fs::read_dir(self.files()).into_iter().flatten().flatten();
        found.filter(is_ours).map(|found| Entry { directory: found.path() })
    }

    /// Drops the entries whose source has changed, and then the least recently used until the rest
    /// fit.
    pub fn trim(&self, limit: u64) {
        let mut total = 0;
        for Listed { entry, source, size, .. } in self.list() {
            let is_stale = fs::metadata(source).is_ok_and(|now| !is_named_for(entry.name(), &now));
            // One that can never fit should not push out the others.
            let is_useless = is_stale || size > limit;
            total += if is_useless { 0 } else { size.max(DIRECTORY_SIZE) };
            if is_useless || total > limit {
                let _ = entry.remove();
            }
        }
    }

    pub fn clear(&self) -> Result<()> {
        self.entries().map(|entry| entry.remove()).fold(Ok(()), Result::and)
    }

    /// Flushes new files to the disk, and marks them so by making them read-only. That is too slow
    /// to do while the user waits: see [`whole_size`].
    pub fn flush(&self) {
        for (path, file) in self.entries().flat_map(|entry| entry.files()) {
            if !file.permissions().readonly() {
                let _ = File::open(path).and_then(|file| {
                    file.sync_all()?;
                    file.set_permissions(Permissions::from_mode(0o400))
                });
            }
        }
    }
}

impl Entry {
    pub fn name(&self) -> &str {
        self.directory.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    pub fn copy(&self) -> PathBuf {
        self.directory.join(COPY)
    }

    /// `variant` stands for all else that an index depends on.
    pub fn index(&self, variant: u32) -> PathBuf {
        self.directory.join(format!("{variant:08x}{INDEX_SUFFIX}"))
    }

    /// The copy, the indexes, and what a killed writer has left of one.
    fn files(&self) -> impl Iterator<Item = (PathBuf, Metadata)> + use<> {
        let is_ours = |name: &str| {
            name == COPY
                || name.starts_with(".dwindex-")
                || name.strip_suffix(INDEX_SUFFIX).is_some_and(|v| v.len() == 8 && is_hex(v))
        };
        let found = fs::read_dir(&self.directory).into_iter().flatten().flatten();
        let ours = found.filter(move |found| found.file_name().to_str().is_some_and(is_ours));
        ours.filter_map(|found| {
            Some((found.path(), found.metadata().ok().filter(Metadata::is_file)?))
        })
    }

    fn remove(&self) -> Result<()> {
        for path in self.files().map(|(path, _)| path).chain([self.directory.join(SOURCE)]) {
            match fs::remove_file(&path) {
                Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                    return Err(Error::io("remove", error).in_file(&path));
                }
                _ => {}
            }
        }
        // This fails if someone else has put a file there.
        let _ = fs::remove_dir(&self.directory);
        Ok(())
    }
}

fn is_hex(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether an entry with this name was made from a file in this state.
pub fn is_named_for(name: &str, source: &Metadata) -> bool {
    name.split_once('-').is_some_and(|(_, stamp)| stamp == paths::stamp(source))
}

/// The size of a file of the cache, if no crash of the machine can have left holes in it: it has
/// been [flushed](Cache::flush), or was written since the machine started.
pub fn whole_size(path: &Path) -> Option<u64> {
    let is_since_boot = |file: &Metadata| {
        let uptime = fs::read_to_string("/proc/uptime").ok()?;
        let seconds: u64 = uptime.split('.').next()?.parse().ok()?;
        let age = file.modified().ok()?.elapsed().unwrap_or_default();
        Some(age <= Duration::from_secs(seconds))
    };
    let file = fs::metadata(path).ok()?;
    (file.permissions().readonly() || is_since_boot(&file)?).then_some(file.len())
}
