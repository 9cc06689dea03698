//! Finds the split unit that a skeleton stands for: in a `.dwp` package, or in a `.dwo` file.
//!
//! A `.dwo` file is open only while its unit is scanned, so a program may have any number.

use std::path::{Path, PathBuf};

use gimli::{DebugCuIndex, DebugTuIndex, DwoId, IndexSectionId};

use super::Program;
use super::search::{directories_of, names_of};
use super::sections::{Loaded, Sections};
use super::unit::{self, Origin, Unit};
use crate::elf::{Bytes, Elf, Input};
use crate::error::{Error, Result, Shown, refuse};

/// What a skeleton unit says about its other half.
pub struct Skeleton<'d> {
    pub dwo_name: &'d Path,
    pub comp_dir: &'d Path,
    pub dwo_id: DwoId,
}

pub struct Package {
    path: PathBuf,
    loaded: Loaded<'static>,
    cu_index: Bytes<'static>,
}

const SPLIT_TYPE_UNITS: &str = "split type units cannot go in .gdb_index; use --format debug-names";

impl Program<'_> {
    /// Offers each unit that may be the skeleton's to `scan`, until that returns something.
    /// Before DWARF 5 a unit's id is in its root DIE, so the check is left to `scan`.
    pub fn with_split_unit<T>(
        &self,
        skeleton: &Skeleton<'_>,
        mut scan: impl FnMut(Sections<'_>, Unit) -> Result<Option<T>>,
    ) -> Result<T> {
        let mut offer = |sections: Sections<'_>, path: &Path| {
            let units = unit::list(&sections, Origin::Split)?;
            if units.iter().any(Unit::is_type) {
                return Err(Error::refused(SPLIT_TYPE_UNITS).in_file(path));
            }
            units.into_iter().find_map(|unit| scan(sections, unit).transpose()).transpose()
        };

        let package =
            self.package.get_or_init(|| self.find_package()).as_ref().map_err(Error::clone)?;
        if let Some(package) = package
            && let Some(sections) =
                package.find(skeleton.dwo_id).map_err(|e| e.in_file(&package.path))?
            && let Some(found) = offer(sections, &package.path)?
        {
            return Ok(found);
        }

        let mut first_fault = None;
        for place in self.dwo_places(skeleton).iter().filter(|place| place.exists()) {
            let fault = match Input::open(place).and_then(|input| self.load_split(&input)) {
                Ok(loaded) => match offer(loaded.sections(), place)? {
                    Some(found) => return Ok(found),
                    None => Error::refused(format_args!(
                        "this .dwo file is from another build: it has no unit with id {:#018x}",
                        skeleton.dwo_id.0
                    )),
                },
                Err(error) => error.into_refusal(),
            };
            first_fault.get_or_insert(fault.in_file(place));
        }
        Err(first_fault.unwrap_or_else(|| {
            let nor_in =
                package.as_ref().map(|p| format!(", nor its unit in {}", Shown::path(&p.path)));
            Error::refused(format_args!(
                "cannot find {}{}; say where it is with --dwo-dir or --prefix-map",
                Shown::path(&skeleton.comp_dir.join(skeleton.dwo_name)),
                nor_in.unwrap_or_default(),
            ))
        }))
    }

    fn dwo_places(&self, skeleton: &Skeleton<'_>) -> Vec<PathBuf> {
        let beside = directories_of(self.path);
        // A relative directory is the build's: most likely the program's, or else ours.
        let bases = [&beside[..], &[PathBuf::new()]].concat();
        let mut places = self.search.places(&skeleton.comp_dir.join(skeleton.dwo_name), &bases);
        for directory in self.search.dwo_dirs.iter().chain(&beside) {
            places.push(directory.join(skeleton.dwo_name));
            places.extend(skeleton.dwo_name.file_name().map(|name| directory.join(name)));
        }
        places
    }

    fn load_split(&self, input: &Input) -> Result<Loaded<'static>> {
        // gcc gives each type unit a section of its own.
        if input.elf.find_all(".debug_info.dwo").count() > 1 {
            refuse!("{SPLIT_TYPE_UNITS}");
        }
        let loaded = Loaded::split(&input.elf, &input.path)?;
        self.budget.earn(loaded.size());
        Ok(loaded)
    }

    fn find_package(&self) -> Result<Option<Package>> {
        let mut programs = names_of(self.path);
        let is_debug_file = |path: &&PathBuf| path.extension().is_some_and(|end| end == "debug");
        let stripped: Vec<_> =
            programs.iter().filter(is_debug_file).map(|p| p.with_extension("")).collect();
        programs.extend(stripped);
        let beside: Vec<PathBuf> =
            programs.iter().map(|path| path.with_added_extension("dwp")).collect();
        let elsewhere = self.search.dwo_dirs.iter().flat_map(|directory| {
            beside.iter().filter_map(|path| Some(directory.join(path.file_name()?)))
        });
        let Some(path) = beside.iter().cloned().chain(elsewhere).find(|path| path.exists()) else {
            return Ok(None);
        };
        let open = || {
            let input = Input::open(&path)?;
            let loaded = self.load_split(&input)?;
            let tu_index = index_section(&input.elf, ".debug_tu_index")?;
            let types = DebugTuIndex::new(&tu_index, loaded.sections().endian).index();
            if types.map_err(|error| Error::from(error).at(".debug_tu_index", 0))?.unit_count() != 0
            {
                refuse!("{SPLIT_TYPE_UNITS}");
            }
            let cu_index = index_section(&input.elf, ".debug_cu_index")?;
            Ok(Some(Package { path: path.clone(), loaded, cu_index }))
        };
        open().map_err(|error| error.into_refusal().in_file(&path))
    }
}

fn index_section(file: &Elf<'static>, name: &str) -> Result<Bytes<'static>> {
    file.find(name).map_or(Ok(Bytes::default()), |index| file.contents(index))
}

impl Package {
    /// The parts of the package's sections that belong to one unit.
    fn find(&self, id: DwoId) -> Result<Option<Sections<'_>>> {
        let mut sections = self.loaded.sections();
        let mut narrow = || {
            let index = DebugCuIndex::new(&self.cu_index, sections.endian).index()?;
            let Some(row) = index.find(id.0) else { return Ok(false) };
            for part in index.sections(row)? {
                let section = match part.section {
                    IndexSectionId::DebugInfo => &mut sections.info,
                    IndexSectionId::DebugAbbrev => &mut sections.abbrev,
                    IndexSectionId::DebugStrOffsets => &mut sections.str_offsets,
                    IndexSectionId::DebugRngLists => &mut sections.rnglists,
                    _ => continue,
                };
                let rest = section.get(part.offset as usize..);
                let Some(own) = rest.and_then(|rest| rest.get(..part.size as usize)) else {
                    refuse!("a unit lies outside {}", part.section.dwo_name());
                };
                *section = own;
            }
            Ok(true)
        };
        let found = narrow().map_err(|error| error.at(".debug_cu_index", 0))?;
        Ok(found.then_some(sections))
    }
}
