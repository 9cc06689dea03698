//! The second stage: from sections to a list of units, and to the other files that hold them.
//!
//! Nothing here reads a DIE. gimli reads the headers, and all but the usual file tables.

mod address_space;
mod aranges;
mod dwo;
mod files;
mod package;
mod search;
mod sections;
mod split;
mod streamed;
mod supplement;
mod unit;

use std::hint::black_box;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use gimli::DebugTypeSignature;
use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

pub use self::address_space::AddressSpace;
pub use self::aranges::{Aranges, UnitRanges};
pub use self::files::{file_digests, text_digest};
pub use self::search::Search;
pub use self::sections::{Loaded, Sections, Slice, string_at};
pub use self::split::{OpenDwos, Skeleton, SplitTypes, SplitUnit};
pub use self::streamed::{StreamedInfo, could_be_streamed};
pub use self::supplement::{Supplement, SupplementCache, is_supplement, names_supplement};
pub use self::unit::{Origin, Unit, UnitId, UnitKind};
use crate::elf::{Elf, FileId};
use crate::error::{Result, refuse};
use crate::limits::{Budget, MAX_UNITS};
use crate::util::bytes::Bytes;

/// All of one program's DWARF.
pub struct Program<'a> {
    /// Where the program is, if it came from a file.
    path: Option<PathBuf>,
    search: Search,
    main: Loaded<'a>,
    /// With this, `.debug_info` is empty for good: only [`Program::unpacked`] has its bytes. And
    /// there are no units until [`Program::learn_units`].
    pub packed: Option<StreamedInfo<'a>>,
    /// The file that dwz has moved shared DIEs and strings to.
    pub supplement: Option<Arc<Supplement>>,
    /// Opened when the first skeleton unit is met.
    package: OnceLock<Result<Option<package::Package>>>,
    /// Those that have added to the budget.
    dwo_files: Mutex<HashSet<FileId>>,
    /// In the order in which gdb numbers them: see [`Program::own_units`] and its neighbours.
    pub units: Vec<Unit>,
    own_end: usize,
    supplement_end: usize,
    signatures: HashMap<DebugTypeSignature, UnitId>,
    pub space: AddressSpace,
    pub budget: Budget,
    /// Whether readers may take their fast paths. Only tests turn this off.
    pub fast_paths: bool,
}

/// Whether the file holds any units.
pub fn is_present(file: &Elf<'_>) -> bool {
    file.find(".debug_info").is_some() || file.find(".debug_types").is_some()
}

impl<'a> Program<'a> {
    pub fn load(file: &Elf<'a>, path: Option<&Path>, search: &Search) -> Result<Program<'a>> {
        Program::read(file, path, search, false)
    }

    /// For a single scan, which may be faster with the units left [`StreamedInfo`].
    pub fn load_maybe_packed(
        file: &Elf<'a>,
        path: Option<&Path>,
        search: &Search,
    ) -> Result<Program<'a>> {
        Program::read(file, path, search, true)
    }

    fn read(
        file: &Elf<'a>,
        path: Option<&Path>,
        search: &Search,
        may_pack: bool,
    ) -> Result<Program<'a>> {
        // The supplement comes first, so that a missing one is reported before any inflating.
        let supplement = supplement::find(file, path, search)?;
        let (main, packed) = Loaded::program(file, may_pack && supplement.is_none())?;
        let program = Program::new(main, supplement, path, search, AddressSpace::new(file))?;
        program.budget.earn(packed.as_ref().map_or(0, StreamedInfo::size));
        Ok(Program { packed, ..program })
    }

    /// The program with all of its DIEs, if this one is [`StreamedInfo`].
    pub fn unpacked(&self) -> Result<Option<Program<'a>>> {
        let Some(packed) = &self.packed else { return Ok(None) };
        let main = self.main.with_info(packed.inflate()?);
        Program::new(main, None, self.path.as_deref(), &self.search, self.space.clone()).map(Some)
    }

    fn new(
        main: Loaded<'a>,
        supplement: Option<Arc<Supplement>>,
        path: Option<&Path>,
        search: &Search,
        space: AddressSpace,
    ) -> Result<Program<'a>> {
        let budget = Budget::new();
        budget.earn(main.size() + supplement.as_ref().map_or(0, |s| s.loaded.size()));

        // Each header leads to the next, so one thread would wait for each page in turn. Linux maps
        // 64 KiB at a fault, and all threads can take those faults together.
        main.sections().info.par_chunks(64 << 10).for_each(|bytes| _ = black_box(bytes[0]));
        let own = unit::list(&main.sections(), Origin::Main)?;
        let (types, mut units): (Vec<Unit>, Vec<Unit>) = own.into_iter().partition(Unit::is_type);
        let own_end = units.len();
        units.extend(supplement.iter().flat_map(|supplement| &supplement.units));
        let supplement_end = units.len();
        units.extend(types);
        if units.len() > MAX_UNITS {
            refuse!("{} units are past the limit of {MAX_UNITS}", units.len());
        }

        let mut signatures = HashMap::new();
        for (id, unit) in units.iter().enumerate().skip(supplement_end) {
            if let UnitKind::Type { signature, .. } = unit.kind {
                signatures.entry(signature).or_insert(UnitId(id as u32));
            }
        }
        Ok(Program {
            path: path.map(Path::to_owned),
            search: search.clone(),
            main,
            packed: None,
            supplement,
            package: OnceLock::new(),
            dwo_files: Mutex::default(),
            units,
            own_end,
            supplement_end,
            signatures,
            space,
            budget,
            fast_paths: true,
        })
    }

    /// Takes the units that [`StreamedInfo::for_each_unit`] has found.
    pub fn learn_units(&mut self, units: Vec<Unit>) {
        (self.own_end, self.supplement_end, self.units) = (units.len(), units.len(), units);
    }

    /// Also loads the location lists, which are large and seldom needed.
    pub fn load_locations(&mut self, file: &Elf<'a>) -> Result<()> {
        self.main.add_locations(file).map(|size| self.budget.earn(size))
    }

    /// Says that the DIEs have been read, and that their memory may serve something else.
    pub fn set_units_aside(&self) {
        self.main.set_units_aside();
    }

    pub fn unit(&self, id: UnitId) -> &Unit {
        &self.units[id.index()]
    }

    pub fn unit_ids(&self) -> impl Iterator<Item = UnitId> + use<> {
        (0..self.units.len() as u32).map(UnitId)
    }

    /// The file's own compile, partial and skeleton units. They are numbered first, and the
    /// supplement's after them.
    pub fn own_units(&self) -> &[Unit] {
        &self.units[..self.own_end]
    }

    /// These are numbered last, even where DWARF 5 mixes them with the others.
    pub fn type_units(&self) -> &[Unit] {
        &self.units[self.supplement_end..]
    }

    /// Whether there are type units of DWARF 4.
    pub fn has_debug_types(&self) -> bool {
        self.units.last().is_some_and(|unit| unit.in_debug_types)
    }

    /// The file's own `.debug_str`.
    pub fn strings(&self) -> Bytes<'a> {
        self.main.strings()
    }

    pub fn sections(&self, origin: Origin) -> Sections<'_> {
        match (origin, &self.supplement) {
            (Origin::Supplement, Some(supplement)) => supplement.loaded.sections(),
            (Origin::Supplement, None) => Sections::default(),
            (Origin::Main | Origin::Split, _) => self.main.sections(),
        }
    }

    /// The unit that holds an offset in `.debug_info`.
    pub fn unit_at(&self, origin: Origin, offset: u64) -> Option<UnitId> {
        let search = |ids: Range<usize>| {
            let units = &self.units[ids.clone()];
            let at = units.partition_point(|unit| !unit.in_debug_types && unit.end() <= offset);
            let found = units.get(at).is_some_and(|u| !u.in_debug_types && u.offset <= offset);
            found.then_some(UnitId((ids.start + at) as u32))
        };
        match origin {
            Origin::Main => {
                search(0..self.own_end).or_else(|| search(self.supplement_end..self.units.len()))
            }
            Origin::Supplement => search(self.own_end..self.supplement_end),
            Origin::Split => None,
        }
    }

    pub fn unit_with_signature(&self, signature: DebugTypeSignature) -> Option<UnitId> {
        self.signatures.get(&signature).copied()
    }
}
