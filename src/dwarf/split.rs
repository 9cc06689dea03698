//! Finds the split unit that a skeleton stands for: in a `.dwp` package, or in a `.dwo` file.
//!
//! As a rule a `.dwo` file is open only until its thread needs another, so a program may have any
//! number.

use std::path::{Path, PathBuf};

use gimli::DwoId;

use super::Program;
use super::archives::Archives;
use super::dwo::{Dwo, SplitTypes, SplitUnit};
use super::package::Package;
use super::search::{directories_of, names_of};
use crate::elf::{FileId, Input};
use crate::error::{Error, Kind, Printable, Remedy, Result};
use crate::util::recurring::RecurringCache;
use crate::util::sync::lock;

/// What a skeleton unit says about its other half.
pub struct Skeleton<'d> {
    pub dwo_name: &'d Path,
    pub comp_dir: &'d Path,
    pub dwo_id: DwoId,
}

/// One thread's `.dwo` files. It comes back to one if, say, each search meets a stale copy first.
#[derive(Default)]
pub struct OpenDwos {
    files: RecurringCache<FileId, Result<Dwo>>,
    members: RecurringCache<usize, Result<Dwo>>,
}

impl Program<'_> {
    /// Offers each unit that may be the skeleton's to `scan`, until one has its id. Before DWARF 5
    /// that is in the root DIE, so `scan` returns the id, and goes no further if it is another.
    pub fn with_split_unit(
        &self,
        skeleton: &Skeleton<'_>,
        open: &mut OpenDwos,
        mut scan: impl for<'d> FnMut(SplitUnit<'d>, SplitTypes<'d>) -> Result<Option<DwoId>>,
    ) -> Result<()> {
        let package = self.package()?;
        if let Some(package) = package
            && let Some(unit) = package.compile_unit(skeleton.dwo_id)?
            && scan(unit, SplitTypes::InPackage)? == Some(skeleton.dwo_id)
        {
            return Ok(());
        }

        let mut first_fault = None;
        let mut is_in = |dwo: &mut Result<Dwo>, place: &Path| -> Result<bool> {
            let fault = match dwo {
                Ok(dwo) => {
                    if dwo.search(skeleton.dwo_id, &mut scan)? {
                        return Ok(true);
                    }
                    Error::refused(format_args!(
                        "this .dwo file is from another build: it has no unit with id {:#018x}",
                        skeleton.dwo_id.0
                    ))
                }
                Err(error) => error.clone().into_refusal(),
            };
            first_fault.get_or_insert(fault.in_file(place));
            Ok(false)
        };
        for place in &self.dwo_places(skeleton) {
            let Some(file) = FileId::at(place) else { continue };
            if is_in(open.files.get(file, || self.load_dwo(place)), place)? {
                return Ok(());
            }
        }
        for (number, member) in self.archives().named(skeleton.dwo_name) {
            if is_in(open.members.get(number, || member.load()), &member.path)? {
                return Ok(());
            }
        }
        Err(first_fault.unwrap_or_else(|| {
            let nor_in = package.map(|p| format!(", nor its unit in {}", Printable::path(&p.path)));
            let path = skeleton.comp_dir.join(skeleton.dwo_name);
            let cause =
                format!("cannot find {}{}", Printable::path(&path), nor_in.unwrap_or_default());
            Error::new(Kind::MissingFile, cause).with_remedy(Remedy::LocateDwo)
        }))
    }

    /// The type units of the package, which all of its compile units share. There are none until
    /// a skeleton has led to it.
    pub fn packaged_type_units(&self) -> Result<Vec<SplitUnit<'_>>> {
        match self.package.get() {
            Some(Ok(Some(package))) => package.type_units(),
            _ => Ok(Vec::new()),
        }
    }

    fn dwo_places(&self, skeleton: &Skeleton<'_>) -> Vec<PathBuf> {
        let beside = directories_of(self.path.as_deref());
        // A relative directory is the build's: most likely the program's, or else ours.
        let bases = [&beside[..], &[PathBuf::new()]].concat();
        let mut places = self.search.places(&skeleton.comp_dir.join(skeleton.dwo_name), &bases);
        for directory in self.search.dwo_dirs.iter().chain(&beside) {
            places.push(directory.join(skeleton.dwo_name));
            places.extend(skeleton.dwo_name.file_name().map(|name| directory.join(name)));
        }
        places
    }

    fn load_dwo(&self, path: &Path) -> Result<Dwo> {
        let dwo = Dwo::load(&Input::open(path)?)?;
        if lock(&self.dwo_files).insert(dwo.file) {
            self.budget.earn(dwo.size());
        }
        Ok(dwo)
    }

    fn archives(&self) -> &Archives {
        self.archives.get_or_init(|| {
            let archives = Archives::list(&self.search.archives);
            self.budget.earn(archives.size());
            archives
        })
    }

    fn package(&self) -> Result<Option<&Package>> {
        let package = self.package.get_or_init(|| {
            let Some(path) = self.package_place() else { return Ok(None) };
            let package = Package::open(&path).map_err(|e| e.into_refusal().in_file(&path))?;
            self.budget.earn(package.size());
            Ok(Some(package))
        });
        package.as_ref().map(Option::as_ref).map_err(Error::clone)
    }

    fn package_place(&self) -> Option<PathBuf> {
        let mut programs = names_of(self.path.as_deref());
        let is_debug_file = |path: &&PathBuf| path.extension().is_some_and(|end| end == "debug");
        let stripped: Vec<_> =
            programs.iter().filter(is_debug_file).map(|p| p.with_extension("")).collect();
        programs.extend(stripped);
        let beside: Vec<PathBuf> =
            programs.iter().map(|path| path.with_added_extension("dwp")).collect();
        let elsewhere = self.search.dwo_dirs.iter().flat_map(|directory| {
            beside.iter().filter_map(|path| Some(directory.join(path.file_name()?)))
        });
        beside.iter().cloned().chain(elsewhere).find(|path| path.exists())
    }
}
