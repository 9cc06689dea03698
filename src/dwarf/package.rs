//! A `.dwp` package: many `.dwo` files joined section by section, with an index of their parts.

use std::path::{Path, PathBuf};

use gimli::{DebugCuIndex, DebugTuIndex, DwoId, IndexSectionId, UnitIndex};

use super::dwo::SplitUnit;
use super::sections::{Loaded, Slice};
use super::unit::{self, Origin};
use crate::elf::Input;
use crate::error::{Error, Result, refuse};
use crate::util::bytes::Bytes;

const CU_INDEX: &str = ".debug_cu_index";
const TU_INDEX: &str = ".debug_tu_index";

pub struct Package {
    pub path: PathBuf,
    loaded: Loaded<'static>,
    cu_index: Bytes<'static>,
    tu_index: Bytes<'static>,
}

impl Package {
    pub fn open(path: &Path) -> Result<Package> {
        let file = Input::open(path)?.elf;
        Ok(Package {
            path: path.to_owned(),
            loaded: Loaded::package(&file, path)?,
            cu_index: file.contents_of(CU_INDEX)?,
            tu_index: file.contents_of(TU_INDEX)?,
        })
    }

    pub fn size(&self) -> usize {
        self.loaded.size()
    }

    pub fn compile_unit(&self, id: DwoId) -> Result<Option<SplitUnit<'_>>> {
        let find = || {
            let index = DebugCuIndex::new(&self.cu_index, self.loaded.sections().endian).index()?;
            index.find(id.0).map(|row| self.unit(&index, row)).transpose()
        };
        find().map_err(|error| self.locate(error, CU_INDEX))
    }

    /// Those that share their abbreviations lie together.
    pub fn type_units(&self) -> Result<Vec<SplitUnit<'_>>> {
        let list = || -> Result<Vec<_>> {
            let index = DebugTuIndex::new(&self.tu_index, self.loaded.sections().endian).index()?;
            (1..=index.unit_count()).map(|row| self.unit(&index, row)).collect()
        };
        let mut units = list().map_err(|error| self.locate(error, TU_INDEX))?;
        units.sort_by_key(|(_, sections)| sections.abbrev.as_ptr());
        Ok(units)
    }

    /// A row's unit, with the parts of the package's sections that belong to it.
    fn unit(&self, index: &UnitIndex<Slice<'_>>, row: u32) -> Result<SplitUnit<'_>> {
        let whole = self.loaded.sections();
        let mut own = whole.with_units(&[], &[]);
        for part in index.sections(row)? {
            let (section, whole) = match part.section {
                IndexSectionId::DebugInfo => (&mut own.info, whole.info),
                IndexSectionId::DebugTypes => (&mut own.types, whole.types),
                IndexSectionId::DebugAbbrev => (&mut own.abbrev, whole.abbrev),
                IndexSectionId::DebugStrOffsets => (&mut own.str_offsets, whole.str_offsets),
                IndexSectionId::DebugRngLists => (&mut own.rnglists, whole.rnglists),
                _ => continue,
            };
            let rest = whole.get(part.offset as usize..);
            let Some(part) = rest.and_then(|rest| rest.get(..part.size as usize)) else {
                refuse!("a unit lies outside {}", part.section.dwo_name());
            };
            *section = part;
        }
        match unit::list(&own, Origin::Split)?[..] {
            [unit] => Ok((unit, own)),
            _ => refuse!("row {row} does not hold exactly one unit"),
        }
    }

    fn locate(&self, error: Error, section: &str) -> Error {
        error.at(section, 0).in_file(&self.path)
    }
}
