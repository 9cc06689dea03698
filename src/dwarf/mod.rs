//! The second stage: from a file's sections to the list of its units.
//!
//! A *unit* is the DWARF of one source file, or of one type. Some units lie in other files: in a
//! `.dwo` file or a `.dwp` package after `-gsplit-dwarf`, and in a common file after dwz. This
//! stage finds those too. It reads the headers of units, and no DIE.

mod address_space;
mod aranges;
mod archives;
mod debug_file;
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

pub use self::address_space::AddressSpace;
pub use self::aranges::{Aranges, UnitRanges};
pub use self::debug_file::find_debug_file;
pub use self::dwo::{SplitTypes, SplitUnit};
pub use self::files::{FileTable, file_digests, text_digest};
pub use self::search::{Search, locate_supplement};
pub use self::sections::{Loaded, Sections, Slice, string_at};
pub use self::split::{OpenDwos, Skeleton};
pub use self::streamed::{StreamedInfo, could_be_streamed};
pub use self::supplement::{Supplement, is_supplement, names_supplement};
pub use self::unit::{Origin, Unit, UnitId, UnitKind};
use crate::elf::{Elf, FileId};
use crate::error::{Result, refuse};
use crate::limits::{Budget, MAX_UNITS};
use crate::util::bytes::Bytes;
use crate::util::timer::Timer;

/// All of one program's DWARF.
pub struct Program<'a> {
    /// Where the program is, if it came from a file.
    path: Option<PathBuf>,
    search: Search,
    main: Loaded<'a>,
    /// While this is set, `.debug_info` is empty here. There are no units until a scan has streamed
    /// them.
    pub stream: Option<StreamedInfo<'a>>,
    /// The file that dwz has moved shared DIEs and strings to.
    pub supplement: Option<Arc<Supplement>>,
    /// Opened when the first skeleton unit is met.
    package: OnceLock<Result<Option<package::Package>>>,
    /// Listed when the first `.dwo` file is found nowhere else.
    archives: OnceLock<archives::Archives>,
    /// Those that have added to the budget.
    dwo_files: Mutex<HashSet<FileId>>,
    /// In the order in which gdb numbers them: see [`Program::own_units`] and its neighbours.
    pub units: Vec<Unit>,
    /// Where each of those ends in `.debug_info`, which is quicker to search. For one that lies in
    /// `.debug_types`, that is never.
    ends: Vec<u64>,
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

/// How a program's units are to be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// For a single scan, which may be faster if it inflates the units itself: see
    /// [`StreamedInfo`].
    MayStream,
    Whole,
    /// For tests, which check that the fast paths change no result.
    NoFastPaths,
}

impl<'a> Program<'a> {
    pub fn load(
        file: &Elf<'a>,
        path: Option<&Path>,
        search: &Search,
        mode: Mode,
    ) -> Result<Program<'a>> {
        let _timer = Timer::start("load");
        // The supplement comes first, so that a missing one is reported before any inflating.
        let supplement = search::find_supplement(file, path, search)?;
        let may_stream = mode == Mode::MayStream && supplement.is_none();
        let stream = may_stream.then(|| StreamedInfo::if_worth_it(file)).flatten();
        let fast_paths = mode != Mode::NoFastPaths;
        let mut program = Program {
            path: path.map(Path::to_owned),
            search: search.clone(),
            main: Loaded::program(file, stream.is_none(), fast_paths)?,
            stream,
            supplement,
            package: OnceLock::new(),
            archives: OnceLock::new(),
            dwo_files: Mutex::default(),
            units: Vec::new(),
            ends: Vec::new(),
            own_end: 0,
            supplement_end: 0,
            signatures: HashMap::new(),
            space: AddressSpace::new(file),
            budget: Budget::new(),
            fast_paths,
        };
        program.list_units().map(|()| program)
    }

    /// Brings all units into memory, if they have been left for a scan to stream.
    pub fn inflate_units(&mut self) -> Result<()> {
        let Some(stream) = self.stream.take() else { return Ok(()) };
        self.main.set_info(stream.inflate()?);
        self.list_units()
    }

    fn list_units(&mut self) -> Result<()> {
        self.budget = Budget::new();
        self.budget.earn(self.main.size() + self.stream.as_ref().map_or(0, StreamedInfo::size));
        self.budget.earn(self.supplement.as_ref().map_or(0, |common| common.loaded.size()));
        // Each header leads to the next, and most lie on a page that is yet to be mapped. So
        // another thread maps pages from the end meanwhile. Linux maps 64 KiB at a fault.
        let sections = self.main.sections();
        let map_pages =
            || sections.info.rchunks(64 << 10).for_each(|bytes| _ = black_box(bytes[0]));
        let (own, ()) = rayon::join(|| unit::list(&sections, Origin::Main), map_pages);
        self.set_units(own?);
        if self.units.len() > MAX_UNITS {
            refuse!("{} units are past the limit of {MAX_UNITS}", self.units.len());
        }
        Ok(())
    }

    /// Takes the file's own units, and numbers them and the supplement's as gdb does.
    pub fn set_units(&mut self, own: Vec<Unit>) {
        let types: Vec<Unit>;
        (types, self.units) = own.into_iter().partition(Unit::is_type);
        self.own_end = self.units.len();
        self.units.extend(self.supplement.iter().flat_map(|supplement| &supplement.units));
        self.supplement_end = self.units.len();
        for (id, unit) in (self.supplement_end as u32..).map(UnitId).zip(&types) {
            if let UnitKind::Type { signature, .. } = unit.kind {
                self.signatures.entry(signature).or_insert(id);
            }
        }
        self.units.extend(types);
        let end = |unit: &Unit| if unit.in_debug_types { u64::MAX } else { unit.end() };
        self.ends = self.units.iter().map(end).collect();
    }

    /// Also loads the location lists, which are large and seldom needed.
    pub fn load_locations(&mut self, file: &Elf<'a>) -> Result<()> {
        self.main.add_locations(file).map(|size| self.budget.earn(size))
    }

    /// Says that the DIEs have been read, and that their memory may serve something else.
    pub fn release_units(&self) {
        self.main.release_units();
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
            let at = self.ends[ids.clone()].partition_point(|&end| end <= offset);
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
