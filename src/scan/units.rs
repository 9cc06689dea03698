//! Opens units, and keeps what several threads may need of them.
//!
//! Most units are opened, walked and forgotten. Only a table that several units share is kept,
//! and a unit that another refers to.

use std::sync::{Arc, Mutex, OnceLock};

use gimli::Encoding;
use hashbrown::HashMap;

use super::ScanOptions;
use super::abbrevs::Abbrevs;
use super::attrs::{Slot, Slots};
use super::catalog::{Arena, Catalog};
use super::cursor::Cursor;
use super::entry::UnitEntries;
use super::foreign::{self, Register, TypeNames};
use super::reader::{FileDigests, Reader};
use super::walk::{self, Extent};
use crate::dwarf::{self, Origin, Program, Sections, SplitUnit, Unit, UnitId, UnitKind};
use crate::error::{Error, Result};
use crate::names::Rules;
use crate::util::recurring::RecurringCache;
use crate::util::sync::lock;

type AbbrevKey = (Origin, u64, Encoding);
/// A line table's offset, and the digest of the directory that its names are relative to.
type FilesKey = (Origin, u64, u64);
type Lazy<T> = OnceLock<Result<T>>;
type Outlines = Mutex<Vec<(&'static Rules, Arc<UnitEntries>)>>;

pub struct Units<'p> {
    pub program: &'p Program<'p>,
    pub facts: ScanOptions,
    wanted: Slots,
    arena: &'p Arena,
    shared_abbrevs: HashMap<AbbrevKey, Lazy<Arc<Abbrevs<'p>>>>,
    /// Of type units and partial units, which use the line tables of others.
    shared_files: Mutex<HashMap<FilesKey, Arc<Lazy<FileDigests>>>>,
    referenced: Vec<Lazy<Box<Reader<'p>>>>,
    outlines: Vec<Outlines>,
    pub foreign: Register,
    packaged_type_names: Lazy<TypeNames>,
}

/// The table of the last split unit to be opened, and the section that it is from. The units of
/// one `.dwo` file all share one, and there may be thousands.
#[derive(Default)]
pub struct LastAbbrevs<'d>(Option<(&'d [u8], AbbrevKey, Arc<Abbrevs<'d>>)>);

/// The tables that one thread has met among packed units. Which are shared is not known ahead.
pub type MetAbbrevs<'a> = RecurringCache<AbbrevKey, Result<Arc<Abbrevs<'a>>>>;

fn abbrev_key(unit: &Unit) -> AbbrevKey {
    (unit.origin, unit.abbrev_offset, unit.encoding)
}

impl<'p> Units<'p> {
    pub fn new(
        program: &'p Program<'p>,
        arena: &'p Arena,
        facts: ScanOptions,
        wants_addresses: bool,
    ) -> Units<'p> {
        let mut wanted = Slots::ALL.without(Slots::of(&[Slot::Type]));
        if !facts.definitions {
            wanted = wanted.without(Slots::of(&[Slot::DeclFile, Slot::DeclLine, Slot::ByteSize]));
        }
        if !wants_addresses && facts.sought.is_none() {
            wanted = wanted.without(Slots::of(&[Slot::LowPc, Slot::HighPc, Slot::Ranges]));
        }
        let mut users: HashMap<AbbrevKey, usize> = HashMap::new();
        for unit in &program.units {
            *users.entry(abbrev_key(unit)).or_default() += 1;
        }
        let shared = users.into_iter().filter(|&(_, users)| users > 1);
        Units {
            program,
            facts,
            wanted,
            arena,
            shared_abbrevs: shared.map(|(key, _)| (key, OnceLock::new())).collect(),
            shared_files: Mutex::default(),
            referenced: program.units.iter().map(|_| OnceLock::new()).collect(),
            outlines: program.units.iter().map(|_| Mutex::default()).collect(),
            foreign: Register::default(),
            packaged_type_names: OnceLock::new(),
        }
    }

    pub fn open<'a: 'p>(&self, id: UnitId, catalog: &mut Catalog<'a>) -> Result<Reader<'p>> {
        let unit = *self.program.unit(id);
        let sections = self.program.sections(unit.origin);
        let abbrevs = match self.shared_abbrevs.get(&abbrev_key(&unit)) {
            Some(shared) => shared.get_or_init(|| self.compile(&unit, &sections, catalog)).clone(),
            None => self.compile(&unit, &sections, catalog),
        };
        let data = unit.bytes(&sections);
        Reader::open(self.program, id, (unit, data), sections, abbrevs?, self.facts.checks_names)
    }

    /// Opens a unit that is not in the program's list.
    pub fn open_split<'d, 'a: 'd>(
        &self,
        id: UnitId,
        (unit, sections): SplitUnit<'d>,
        last: &mut LastAbbrevs<'d>,
        catalog: &mut Catalog<'a>,
    ) -> Result<Reader<'d>>
    where
        'p: 'd,
    {
        let key = abbrev_key(&unit);
        let abbrevs = match &last.0 {
            Some((section, known, abbrevs))
                if std::ptr::eq(*section, sections.abbrev) && *known == key =>
            {
                abbrevs.clone()
            }
            _ => {
                let abbrevs = self.compile(&unit, &sections, catalog)?;
                last.0.insert((sections.abbrev, key, abbrevs)).2.clone()
            }
        };
        let data = unit.bytes(&sections);
        Reader::open(self.program, id, (unit, data), sections, abbrevs, self.facts.checks_names)
    }

    /// Opens one of the program's own units while it is still packed.
    pub fn open_lent<'d, 'a: 'd>(
        &self,
        id: UnitId,
        (unit, data): (Unit, &'d [u8]),
        met: &mut MetAbbrevs<'a>,
        catalog: &mut Catalog<'a>,
    ) -> Result<Reader<'d>>
    where
        'p: 'd,
    {
        let sections = self.program.sections(Origin::Main);
        let compile = || self.compile(&unit, &sections, catalog);
        let abbrevs = met.get(abbrev_key(&unit), compile).clone()?;
        Reader::open(self.program, id, (unit, data), sections, abbrevs, self.facts.checks_names)
    }

    fn compile<'a>(
        &self,
        unit: &Unit,
        sections: &Sections<'_>,
        catalog: &mut Catalog<'a>,
    ) -> Result<Arc<Abbrevs<'a>>> {
        let start = usize::try_from(unit.abbrev_offset).unwrap_or(usize::MAX);
        let mut cursor = Cursor { data: sections.abbrev, at: start, big_endian: false };
        let table = catalog
            .rows(&mut cursor, unit.encoding, self.wanted, &self.program.budget)
            .and_then(|rows| Abbrevs::new(rows, self.program.fast_paths))
            .and_then(|table| self.program.budget.spend(cursor.at - start).map(|()| table));
        table.map(Arc::new).map_err(|e| sections.locate(e, ".debug_abbrev", cursor.at as u64))
    }

    pub fn packaged_type_names(&self) -> Result<&TypeNames> {
        let read = || {
            let types = self.program.packaged_type_units()?;
            let mut catalog = Catalog::new(self.arena);
            foreign::type_names(self, &types, &mut LastAbbrevs::default(), &mut catalog)
        };
        self.packaged_type_names.get_or_init(read).as_ref().map_err(Error::clone)
    }

    /// The unit `id`, as seen from `from`.
    #[inline]
    pub fn follow<'a>(&'a self, from: &'a Reader<'a>, id: UnitId) -> Result<&'a Reader<'a>> {
        if id == from.id { Ok(from) } else { self.referenced(id) }
    }

    fn referenced(&self, id: UnitId) -> Result<&Reader<'p>> {
        let reader = self.referenced[id.index()]
            .get_or_init(|| self.open(id, &mut Catalog::new(self.arena)).map(Box::new));
        reader.as_deref().map_err(Error::clone)
    }

    /// The scopes of a unit that another refers to, and whether it is partial. It then takes the
    /// referrer's `rules`.
    pub fn outline(&self, id: UnitId, rules: &'static Rules) -> Result<(Arc<UnitEntries>, bool)> {
        let reader = self.referenced(id)?;
        let rules =
            if reader.is_partial() { rules } else { crate::names::rules(reader.language()) };
        // A walk takes no other outline's lock, so this cannot deadlock.
        let mut known = lock(&self.outlines[id.index()]);
        let outline = match known.iter().find(|(known, _)| *known == rules) {
            Some((_, outline)) => outline.clone(),
            None => {
                let mut findings = UnitEntries::default();
                walk::walk(self, reader, rules, Extent::Scopes, None, &mut findings)?;
                known.push((rules, Arc::new(findings)));
                known[known.len() - 1].1.clone()
            }
        };
        Ok((outline, reader.is_partial()))
    }

    /// The digest of the file that `DW_AT_decl_file` names in this unit, or zero.
    #[inline]
    pub fn file(&self, reader: &Reader<'_>, number: u64) -> Result<u64> {
        // A split type unit's line table is not loaded. Its signature tells its definitions apart.
        if let (Origin::Split, UnitKind::Type { signature, .. }) =
            (reader.unit.origin, reader.unit.kind)
        {
            return Ok(signature.0);
        }
        let owner = reader.skeleton.unwrap_or(reader);
        let files =
            owner.files.get_or_init(|| self.read_files(owner)).as_ref().map_err(Error::clone)?;
        Ok(usize::try_from(number).ok().and_then(|at| files.get(at)).copied().unwrap_or(0))
    }

    #[cold]
    fn read_files(&self, reader: &Reader<'_>) -> Result<FileDigests> {
        let Some(offset) = reader.root.number(Slot::StmtList) else { return Ok(Arc::default()) };
        if reader.sections.line.is_empty() {
            return Ok(Arc::default());
        }
        let comp_dir = dwarf::text_digest(0, reader.root_text(Slot::CompDir)?);
        let read = || {
            let size = reader.unit.encoding.address_size;
            dwarf::file_digests(self.program, &reader.sections, offset, size, comp_dir)
                .map(Arc::new)
        };
        if !reader.is_partial() && !reader.unit.is_type() {
            return read();
        }
        let cell = {
            let mut cells = lock(&self.shared_files);
            cells.entry((reader.unit.origin, offset, comp_dir)).or_default().clone()
        };
        cell.get_or_init(read).clone()
    }
}
