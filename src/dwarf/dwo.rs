//! A `.dwo` file. Most have one compile unit, but after clang's LTO one has all of a program's.

use gimli::DwoId;

use super::sections::{Loaded, Sections};
use super::split::{SplitTypes, SplitUnit};
use super::unit::{self, Origin, Unit, UnitKind};
use crate::elf::{Bytes, FileId, Input};
use crate::error::{Result, refuse};

pub struct Dwo {
    pub file: FileId,
    loaded: Loaded<'static>,
    /// gcc gives each type unit a section of its own, so there are any number of these.
    unit_sections: Vec<Bytes<'static>>,
    /// Each with the number of its section.
    compile_units: Vec<(Unit, usize)>,
    type_units: Vec<(Unit, usize)>,
    /// Skeletons come in the order of their units, so a search starts where the last one ended.
    last_found: usize,
}

impl Dwo {
    pub fn load(input: &Input) -> Result<Dwo> {
        let (file, loaded) = (&input.elf, Loaded::dwo(&input.elf, &input.path)?);
        let (mut unit_sections, mut units, mut stored) = (Vec::new(), Vec::new(), 0);
        for (name, in_debug_types) in [(".debug_info.dwo", false), (".debug_types.dwo", true)] {
            for at in file.find_all(name) {
                stored += file.raw(&file.sections[at]).len();
                if stored > file.data.len() {
                    refuse!("the sections called {name} overlap");
                }
                let bytes = file.contents(at)?;
                let own = unit::list(&view(&loaded, &bytes, in_debug_types), Origin::Split)?;
                units.extend(own.into_iter().map(|unit| (unit, unit_sections.len())));
                unit_sections.push(bytes);
            }
        }
        let (type_units, compile_units) = units.into_iter().partition(|(unit, _)| unit.is_type());
        Ok(Dwo {
            file: input.id(),
            loaded,
            unit_sections,
            compile_units,
            type_units,
            last_found: 0,
        })
    }

    pub fn size(&self) -> usize {
        self.loaded.size() + self.unit_sections.iter().map(|bytes| bytes.len()).sum::<usize>()
    }

    pub fn type_units(&self) -> Vec<SplitUnit<'_>> {
        self.type_units.iter().map(|unit| self.with_sections(unit)).collect()
    }

    fn with_sections(&self, &(unit, section): &(Unit, usize)) -> SplitUnit<'_> {
        (unit, view(&self.loaded, &self.unit_sections[section], unit.in_debug_types))
    }

    /// Offers `scan` each compile unit that may have `id`, until it returns something.
    pub fn search<T>(
        &mut self,
        id: DwoId,
        mut scan: impl for<'d> FnMut(SplitUnit<'d>, SplitTypes<'d>) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        for at in (self.last_found..self.compile_units.len()).chain(0..self.last_found) {
            let unit = &self.compile_units[at];
            let types = SplitTypes::Beside { dwo: self, is_first: at == 0 };
            if !matches!(unit.0.kind, UnitKind::Compile { dwo_id: Some(own) } if own != id)
                && let Some(found) = scan(self.with_sections(unit), types)?
            {
                self.last_found = at;
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

/// The file's sections as the units of one section see them.
fn view<'d>(loaded: &'d Loaded<'_>, units: &'d [u8], in_debug_types: bool) -> Sections<'d> {
    let shared = loaded.sections();
    if in_debug_types { shared.with_units(&[], units) } else { shared.with_units(units, &[]) }
}
