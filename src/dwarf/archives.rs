//! The `.dwo` files within archives. With `split-debuginfo = "packed"`, rustc keeps those of a
//! library in its `.rlib`, and makes the `.dwp` package only after the linker has ended.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hashbrown::HashMap;
use object::read::archive::ArchiveFile;

use super::dwo::Dwo;
use crate::elf::{Elf, FileId, Input};
use crate::error::{Result, refuse};
use crate::util::bytes::Bytes;
use crate::util::paths;

#[derive(Default)]
pub struct Archives {
    members: Vec<Member>,
    /// Two archives may each have a member of one name.
    by_name: HashMap<Vec<u8>, Vec<usize>>,
}

pub struct Member {
    /// The archive's path, and then the member's name. For messages only.
    pub path: PathBuf,
    archive: FileId,
    bytes: Bytes<'static>,
}

impl Archives {
    /// Passes over what cannot be read. If a unit was there, it is reported as missing.
    pub fn list(paths: &[PathBuf]) -> Archives {
        let mut archives = Archives::default();
        for path in paths {
            archives.add(path);
        }
        archives
    }

    fn add(&mut self, path: &Path) -> Option<()> {
        let (archive, whole) = (FileId::at(path)?, Input::bytes(path).ok()?);
        let members = ArchiveFile::parse(&*whole).ok()?.members().map_while(|member| member.ok());
        for member in members.filter(|member| !member.is_thin()) {
            if member.name().ends_with(b".dwo") {
                let size = member.data(&*whole).ok()?.len();
                let start = member.file_range().0 as usize;
                self.by_name.entry_ref(member.name()).or_default().push(self.members.len());
                let path = path.join(paths::from_bytes(member.name()));
                self.members.push(Member {
                    path,
                    archive,
                    bytes: whole.slice(start..start + size),
                });
            }
        }
        Some(())
    }

    pub fn size(&self) -> usize {
        self.members.iter().map(|member| member.bytes.len()).sum()
    }

    /// The members that a skeleton may mean by `dwo_name`, each with a number of its own.
    pub fn named(&self, dwo_name: &Path) -> impl Iterator<Item = (usize, &Member)> {
        let numbers = dwo_name.file_name().and_then(|name| self.by_name.get(name.as_bytes()));
        numbers.into_iter().flatten().map(|&number| (number, &self.members[number]))
    }
}

impl Member {
    pub fn load(&self) -> Result<Dwo> {
        let dwo = Dwo::new(&Elf::parse(self.bytes.clone())?, &self.path, self.archive)?;
        // The scan knows type units by their file, which all members share. rustc writes none.
        if !dwo.type_units().is_empty() {
            refuse!("this .dwo file has type units, and is read only outside of an archive");
        }
        Ok(dwo)
    }
}
