//! Opens units, and follows references from one DIE to the next.
//!
//! Most units are opened, read once and forgotten. Only a unit that another refers to stays open,
//! for all threads to share.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, OnceLock};

use gimli::{DW_AT_comp_dir, DW_AT_stmt_list};
use hashbrown::HashMap;
use thread_local::ThreadLocal;

use super::abbrev::Classify;
use super::abbrev_table::{AbbrevCache, Arena};
use super::entry::{Die, DieRef};
use super::form::Value;
use super::reader::Reader;
use crate::dwarf::{self, FileTable, Origin, Program, Sections, Unit, UnitId, UnitKind};
use crate::error::{Error, Result, refuse};
use crate::limits::MAX_REFERENCES;
use crate::util::sync::lock;

type Lazy<T> = OnceLock<Result<T>>;
/// A line table's file and offset, and the digest of the directory that its names are relative to.
type FilesKey = (Origin, u64, u64);
type FileDigests = Arc<[u64]>;

pub struct Units<'p, C: Classify> {
    pub program: &'p Program<'p>,
    /// See [`Reader::string`].
    check_names: bool,
    arena: &'p Arena,
    abbrevs: ThreadLocal<RefCell<AbbrevCache<'p, C>>>,
    shared_files: ByLineTable<FileDigests>,
    shared_tables: ByLineTable<Arc<FileTable<'p>>>,
    referenced: Vec<Lazy<Box<Reader<'p, C>>>>,
}

impl<'p, C: Classify> Units<'p, C> {
    pub fn new(program: &'p Program<'p>, arena: &'p Arena, check_names: bool) -> Self {
        let referenced = program.units.iter().map(|_| OnceLock::new()).collect();
        let (shared_files, shared_tables) =
            (ByLineTable(Mutex::default()), ByLineTable(Mutex::default()));
        let abbrevs = ThreadLocal::new();
        Units { program, check_names, arena, abbrevs, shared_files, shared_tables, referenced }
    }

    /// Opens any unit, given its bytes and the sections that it refers to.
    pub fn open<'d>(
        &self,
        id: UnitId,
        (unit, data): (Unit, &'d [u8]),
        sections: Sections<'d>,
    ) -> Result<Reader<'d, C>>
    where
        'p: 'd,
    {
        let cache = self.abbrevs.get_or(|| AbbrevCache::new(self.arena).into());
        let abbrevs = cache.borrow_mut().table(self.program, &unit, &sections)?;
        Reader::new(self.program, id, (unit, data), sections, abbrevs, self.check_names)
    }

    /// Opens one of [`Program::units`].
    pub fn open_listed(&self, id: UnitId) -> Result<Reader<'p, C>> {
        let unit = *self.program.unit(id);
        let sections = self.program.sections(unit.origin);
        self.open(id, (unit, unit.bytes(&sections)), sections)
    }

    /// A unit that another refers to.
    pub fn referenced(&self, id: UnitId) -> Result<&Reader<'p, C>> {
        let reader = self.referenced[id.index()].get_or_init(|| self.open_listed(id).map(Box::new));
        reader.as_deref().map_err(Error::clone)
    }

    /// Follows a chain that starts with a `reference` in the DIE at `offset`. `visit` gets each DIE
    /// on the way, and returns the next reference to follow. A DIE that refers to itself ends the
    /// chain.
    #[inline(always)]
    pub fn follow<'a>(
        &'a self,
        mut reader: &'a Reader<'a, C>,
        offset: u32,
        mut reference: Value,
        mut visit: impl FnMut(&'a Reader<'a, C>, &Die<'a, C>) -> Result<Option<Value>>,
    ) -> Result<()> {
        let mut place = DieRef { unit: reader.id, offset };
        for _ in 0..MAX_REFERENCES {
            let locate = |reader: &Reader<'_, C>, error, at: DieRef| {
                reader.locate(error, at.offset as usize)
            };
            let target = reader.target(reference).map_err(|error| locate(reader, error, place))?;
            if target == place {
                return Ok(());
            } else if target.unit != reader.id {
                reader = self.referenced(target.unit)?;
            }
            place = target;
            let die = reader.die_at(place.offset)?;
            match visit(reader, &die).map_err(|error| locate(reader, error, place))? {
                Some(next) => reference = next,
                None => return Ok(()),
            }
        }
        refuse!("references form a cycle, or a chain longer than the limit of {MAX_REFERENCES}")
    }

    /// A digest of the name of the file that a `DW_AT_decl_file` in this unit stands for, or zero.
    #[inline(always)]
    pub fn file(&self, reader: &Reader<'_, C>, number: u64) -> Result<u64> {
        match reader.files.get_or_init(|| self.read_files(reader)) {
            Ok(files) => Ok(files.get(number as usize).copied().unwrap_or_else(|| no_file(reader))),
            Err(error) => Err(error.clone()),
        }
    }

    #[cold]
    fn read_files(&self, reader: &Reader<'_, C>) -> Result<FileDigests> {
        let Some((reader, offset)) = reader.line_table() else { return Ok(Arc::default()) };
        let comp_dir = dwarf::text_digest(0, reader.root_text(DW_AT_comp_dir)?);
        self.shared_files.get(reader, (offset, comp_dir), || {
            let size = reader.unit.encoding.address_size;
            dwarf::file_digests(self.program, &reader.sections, offset, size, comp_dir)
                .map(Arc::from)
        })
    }

    /// The names that `DW_AT_decl_file` refers to in this unit.
    pub fn file_table(&self, reader: &Reader<'_, C>) -> Result<Option<Arc<FileTable<'p>>>> {
        let Some((reader, offset)) = reader.line_table() else { return Ok(None) };
        let comp_dir = reader.root_text(DW_AT_comp_dir)?;
        let read = || FileTable::read(self.program, &reader.unit, offset, comp_dir).map(Arc::new);
        self.shared_tables.get(reader, (offset, dwarf::text_digest(0, comp_dir)), read).map(Some)
    }
}

/// What has been read of the line tables of type units and partial units, which use those of others.
struct ByLineTable<T>(Mutex<HashMap<FilesKey, Arc<Lazy<T>>>>);

impl<T: Clone> ByLineTable<T> {
    fn get<C: Copy>(
        &self,
        reader: &Reader<'_, C>,
        (offset, comp_dir): (u64, u64),
        read: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if !reader.is_partial() && !reader.unit.is_type() {
            return read();
        }
        let cell = lock(&self.0).entry((reader.unit.origin, offset, comp_dir)).or_default().clone();
        cell.get_or_init(read).clone()
    }
}

impl<'d, C: Copy> Reader<'d, C> {
    /// The unit that has this one's line table, and the table's offset.
    fn line_table(&self) -> Option<(&Reader<'d, C>, u64)> {
        let reader = self.skeleton.unwrap_or(self);
        let has_table = !reader.sections.line.is_empty() && reader.unit.origin != Origin::Split;
        Some((reader, reader.root_number(DW_AT_stmt_list).filter(|_| has_table)?))
    }
}

/// A split type unit's line table is not loaded. Its signature tells its definitions apart.
fn no_file<C>(reader: &Reader<'_, C>) -> u64 {
    match (reader.unit.origin, reader.unit.kind) {
        (Origin::Split, UnitKind::Type { signature, .. }) => signature.0,
        _ => 0,
    }
}
