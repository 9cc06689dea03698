//! The directory from which one run of gdb takes its indexes and debug files.
//!
//! gdb knows the files of its index cache by build ID alone, and on a miss it adds an index of its
//! own, which has faults. So its cache is a new directory each time, in which it cannot write.
//!
//! | Name | Holds |
//! |---|---|
//! | `indexes/` | gdb's index cache: hard links to ours |
//! | `debug/` | gdb's first debug directory: a link to each debug file, or to its copy |
//! | `sources/` | A symbolic link to each source file, named as its entry in the cache is |
//! | `init.gdb` | The commands that tell gdb of the first two |
//! | `lock` | Locked while the session lasts |

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{self, Path, PathBuf};

use rustix::fs::{Access, access};

use super::cache::Cache;
use super::installation::Installation;
use super::script;
use super::startup::SettingTexts;
use crate::dwarf::Search;
use crate::error::{Error, Result};

const PREFIX: &str = "session-";
const LOCK: &str = "lock";

pub struct Session {
    pub directory: PathBuf,
}

/// How a file gets into the session. Each takes the file and its new name.
pub type Link = fn(&Path, &Path) -> io::Result<()>;
/// For a file of the cache, which may be dropped from there at any time.
pub const HARD_LINK: Link = |file, name| fs::hard_link(file, name);
/// For a file of the user's, whose dates a hard link would change.
pub const SYMBOLIC_LINK: Link = |file, name| symlink(path::absolute(file)?, name);

impl Session {
    /// Makes a new one, which lasts until it is removed or the file that comes with it is closed.
    pub fn create(cache: &Cache) -> Result<(Session, File)> {
        // A colon would split gdb's list of directories, and a line's end its command.
        if cache.directory.as_os_str().as_bytes().iter().any(|byte| b":\r\n".contains(byte)) {
            let cause = "gdb cannot be given a path that has a colon or a line break";
            return Err(Error::refused(cause).in_file(&cache.directory));
        }
        cache.create()?;
        Session::remove_abandoned(cache);
        let create = || {
            let directory = tempfile::Builder::new().prefix(PREFIX).tempdir_in(cache.sessions())?;
            for name in ["indexes", "sources"] {
                fs::create_dir(directory.path().join(name))?;
            }
            // It gets its name once it is locked, or another run could take it for abandoned.
            let lock = tempfile::NamedTempFile::new_in(&directory)?;
            let _ = lock.as_file().try_lock();
            let lock = lock.persist(directory.path().join(LOCK))?;
            Ok((Session { directory: directory.keep() }, lock))
        };
        create().map_err(|error: io::Error| Error::io("write", error).in_file(&cache.sessions()))
    }

    /// Removes those whose processes were killed.
    pub fn remove_abandoned(cache: &Cache) {
        for found in fs::read_dir(cache.sessions()).into_iter().flatten().flatten() {
            let directory = found.path();
            let lock = || File::options().write(true).open(directory.join(LOCK));
            if found.file_name().as_bytes().starts_with(PREFIX.as_bytes())
                && found.file_type().is_ok_and(|kind| kind.is_dir())
                && lock().is_ok_and(|lock| lock.try_lock().is_ok())
            {
                Session { directory }.remove();
            }
        }
    }

    pub fn remove(self) {
        let _ = self.set_writable(true);
        let _ = fs::remove_dir_all(&self.directory);
    }

    pub fn indexes(&self) -> PathBuf {
        self.directory.join("indexes")
    }

    pub fn sources(&self) -> PathBuf {
        self.directory.join("sources")
    }

    pub fn script(&self) -> PathBuf {
        self.directory.join("init.gdb")
    }

    pub fn debug_dir(&self) -> PathBuf {
        self.directory.join("debug")
    }

    /// `id` is a build ID in hexadecimal, here and below.
    pub fn index(&self, id: &str) -> PathBuf {
        self.indexes().join(format!("{id}.gdb-index"))
    }

    pub fn debug_file(&self, id: &str) -> PathBuf {
        self.debug_dir().join(".build-id").join(Search::name_in_build_id_tree(id))
    }

    /// Gives `file` one of the names above. Many files may bring the same dwz common file.
    pub fn add(&self, link: Link, file: &Path, name: &Path) -> Result<()> {
        match name.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| link(file, name)) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                Err(Error::io("link", error).in_file(name))
            }
            _ => Ok(()),
        }
    }

    /// Removes a file from gdb's index cache.
    pub fn remove_index(&self, path: &Path) {
        let _ = self.set_writable(true);
        let _ = fs::remove_file(path);
        let _ = self.set_writable(false);
    }

    fn set_writable(&self, is_writable: bool) -> io::Result<()> {
        let mode = if is_writable { 0o700 } else { 0o500 };
        fs::set_permissions(self.indexes(), Permissions::from_mode(mode))
    }

    /// Writes gdb's script, and returns its path. Nothing can be added afterwards.
    pub fn finish(&self, gdb: &Installation<'_>, expected: &SettingTexts) -> Result<PathBuf> {
        let path = self.script();
        let write = || {
            self.set_writable(false)?;
            let debug_dir = Some(self.debug_dir()).filter(|directory| directory.exists());
            let lengths = fs::read_dir(self.indexes())?.flatten().map(|f| f.file_name().len());
            let indexes = lengths.max().map(|longest| self.unwritable_indexes(longest));
            let mut text = Vec::new();
            script::write(gdb, expected, debug_dir.as_deref(), indexes.as_deref(), &mut text)?;
            fs::write(&path, text)
        };
        write().map_err(|error| Error::io("write", error).in_file(&path))?;
        Ok(path)
    }

    /// A path by which gdb can read names up to this length, and not write them.
    ///
    /// No mode stops root. But gdb writes under a longer, temporary name first, so the path gets as
    /// many slashes as leave no room for that. A much shorter build ID still fits, and is left to
    /// the watcher.
    fn unwritable_indexes(&self, longest_name: usize) -> Vec<u8> {
        let mut path = self.indexes().as_os_str().as_bytes().to_owned();
        if access(self.indexes(), Access::WRITE_OK).is_ok() {
            // A slash precedes the name, and a NUL follows it.
            let room = (libc::PATH_MAX as usize).saturating_sub(longest_name + 2);
            path.resize(room.max(path.len()), b'/');
        }
        path
    }
}
