//! A `.dwo` file, which holds the DIEs of split units. Most have one compile unit, but after
//! clang's LTO one has all of a program's.

use std::path::Path;

use gimli::DwoId;
use hashbrown::HashMap;

use super::sections::{Loaded, Sections};
use super::unit::{self, Origin, Unit, UnitKind};
use crate::elf::{Elf, FileId, Input};
use crate::error::{Result, refuse};
use crate::util::bytes::Bytes;

/// A unit of a `.dwo` file or a package, and the sections as it sees them.
pub type SplitUnit<'d> = (Unit, Sections<'d>);

/// Where a split unit's type units are.
#[derive(Clone, Copy)]
pub enum SplitTypes<'d> {
    /// All compile units of the file share them, and they count with the first.
    Beside { dwo: &'d Dwo, is_first: bool },
    /// See [`Program::packaged_type_units`](super::Program::packaged_type_units).
    InPackage,
}

pub struct Dwo {
    pub file: FileId,
    loaded: Loaded<'static>,
    /// gcc gives each type unit a section of its own, so there are any number of these.
    unit_sections: Vec<Bytes<'static>>,
    /// Each with the number of its section.
    compile_units: Vec<(Unit, usize)>,
    type_units: Vec<(Unit, usize)>,
    /// How many of `compile_units` the searches have been through.
    searched: usize,
    /// The first of those to have each id.
    by_id: HashMap<DwoId, usize>,
}

impl Dwo {
    pub fn load(input: &Input) -> Result<Dwo> {
        Dwo::new(&input.elf, &input.path, input.id())
    }

    pub fn new(file: &Elf<'static>, path: &Path, id: FileId) -> Result<Dwo> {
        let loaded = Loaded::dwo(file, path)?;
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
            file: id,
            loaded,
            unit_sections,
            compile_units,
            type_units,
            searched: 0,
            by_id: HashMap::new(),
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

    /// Offers `scan` each compile unit that may have `id`, and returns whether one has. None is
    /// offered in vain twice, or a stale file would be read whole for each skeleton.
    pub fn search(
        &mut self,
        id: DwoId,
        mut scan: impl for<'d> FnMut(SplitUnit<'d>, SplitTypes<'d>) -> Result<Option<DwoId>>,
    ) -> Result<bool> {
        let known = self.by_id.get(&id).copied();
        for at in known.into_iter().chain(self.searched..self.compile_units.len()) {
            let unit = &self.compile_units[at];
            let types = SplitTypes::Beside { dwo: self, is_first: at == 0 };
            let own = match unit.0.kind {
                UnitKind::Compile { dwo_id: own @ Some(_) } if own != Some(id) => own,
                _ => scan(self.with_sections(unit), types)?,
            };
            self.searched = self.searched.max(at + 1);
            let Some(own) = own else { continue };
            self.by_id.entry(own).or_insert(at);
            if own == id {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The file's sections as the units of one section see them.
fn view<'d>(loaded: &'d Loaded<'_>, units: &'d [u8], in_debug_types: bool) -> Sections<'d> {
    let shared = loaded.sections();
    if in_debug_types { shared.with_units(&[], units) } else { shared.with_units(units, &[]) }
}

#[cfg(test)]
mod tests {
    use object::{Architecture, BinaryFormat, Endianness, SectionKind};
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Of DWARF 4, whose header has no id.
    const UNIT: [u8; 12] = [8, 0, 0, 0, 4, 0, 0, 0, 0, 0, 8, 0];

    fn with_units(count: usize) -> Dwo {
        let mut elf =
            object::write::Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
        let info = elf.add_section(Vec::new(), ".debug_info.dwo".into(), SectionKind::Debug);
        elf.set_section_data(info, UNIT.repeat(count), 1);
        let file = tempfile::NamedTempFile::new().unwrap();
        elf.write_stream(file.as_file()).unwrap();
        Dwo::load(&Input::open(file.path()).unwrap()).unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_search_finds_the_first_unit_and_none_is_offered_in_vain_twice(
            ids in vec(proptest::option::of((0..12u64).prop_map(DwoId)), 1..12),
            searches in vec((0..12u64).prop_map(DwoId), 0..30),
        ) {
            let (mut dwo, mut in_vain) = (with_units(ids.len()), vec![0; ids.len()]);
            for id in searches {
                let mut last = None;
                let is_found = dwo.search(id, |(unit, _), _| {
                    let at = unit.offset as usize / UNIT.len();
                    in_vain[at] += usize::from(ids[at] != Some(id));
                    last = Some(at);
                    Ok(ids[at])
                });
                let found = is_found.unwrap().then(|| last.unwrap());
                prop_assert_eq!(found, ids.iter().position(|&own| own == Some(id)));
            }
            prop_assert!(in_vain.iter().all(|&count| count <= 1), "{in_vain:?}");
        }
    }
}
