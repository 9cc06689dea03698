//! An open unit: its bytes, its abbreviations and its root DIE, and the ways to move through its
//! tree.
//!
//! `strings.rs`, `addresses.rs` and `locations.rs` add the methods that look values up in other
//! sections.

#![allow(non_upper_case_globals)]

use std::sync::{Arc, OnceLock};

use gimli::constants::*;
use gimli::{DebugTypeSignature, DwoId, Endianity};
use hashbrown::HashMap;

use super::abbrev_table::AbbrevTable;
use super::cursor::Cursor;
use super::entry::{Die, DieRef};
use super::form::{Class, Value};
use super::skip::{Depth, Marks};
use crate::dwarf::{Origin, Program, Sections, Unit, UnitId, UnitKind};
use crate::error::{Error, Result, refuse};

/// The name of each split type unit's type. A DIE that refers to one may have no name of its own.
pub type TypeNames = HashMap<DebugTypeSignature, Option<Box<[u8]>>>;

pub struct Reader<'d, C> {
    pub program: &'d Program<'d>,
    /// A split unit has the id of its skeleton.
    pub id: UnitId,
    pub unit: Unit,
    pub sections: Sections<'d>,
    pub abbrevs: Arc<AbbrevTable<'d, C>>,
    /// `None` if the unit has no DIE at all.
    pub root: Option<Die<'d, C>>,
    /// A split unit's other half, which has its addresses and its line table.
    pub skeleton: Option<&'d Reader<'d, C>>,
    /// For a split unit, the names of the types that it refers to by signature.
    pub type_names: Option<&'d TypeNames>,
    /// The unit's bytes, from its header on.
    pub(super) data: &'d [u8],
    /// The `.debug_str` of the program, and that of its supplementary file.
    pub(super) string_pools: [&'d [u8]; 2],
    /// A string offset below the pool's end here is taken for a name without a look at it.
    pub(super) unchecked_ends: [u64; 2],
    /// Where the unit's part of `.debug_str_offsets` starts, and the size of its items.
    pub(super) str_offsets: (u64, u8),
    /// See [`Units::file`](super::Units::file).
    pub(super) files: OnceLock<Result<Arc<[u64]>>>,
    /// The fast path to an attribute reads only little-endian values.
    fast_paths: bool,
}

impl<'d, C: Copy> Reader<'d, C> {
    pub(super) fn new(
        program: &'d Program<'d>,
        id: UnitId,
        (unit, data): (Unit, &'d [u8]),
        sections: Sections<'d>,
        abbrevs: Arc<AbbrevTable<'d, C>>,
        check_names: bool,
    ) -> Result<Self> {
        let string_pools =
            [Origin::Main, Origin::Supplement].map(|file| program.sections(file).str);
        let mut reader = Reader {
            program,
            id,
            unit,
            sections,
            abbrevs,
            root: None,
            skeleton: None,
            type_names: None,
            data,
            string_pools,
            unchecked_ends: string_pools
                .map(|pool| if check_names { 0 } else { pool.len() as u64 }),
            str_offsets: (0, 0),
            files: OnceLock::new(),
            fast_paths: program.fast_paths && sections.endian.is_little_endian(),
        };
        reader.root =
            reader.read_root().map_err(|e| reader.locate(e, unit.header_size as usize))?;
        reader.str_offsets = reader.find_str_offsets();
        Ok(reader)
    }

    fn read_root(&self) -> Result<Option<Die<'d, C>>> {
        const TAGS: [DwTag; 4] =
            [DW_TAG_compile_unit, DW_TAG_partial_unit, DW_TAG_skeleton_unit, DW_TAG_type_unit];
        let mut start = self.unit.header_size as usize;
        let root = if start == self.data.len() { None } else { self.next_die(&mut start)? };
        if let Some(root) = root.filter(|root| !TAGS.contains(&root.abbrev.tag)) {
            refuse!("the unit starts with {}, which is not a unit's tag", root.abbrev.tag);
        }
        Ok(root)
    }

    /// Adds to `error` where it arose: `at` bytes into this unit.
    #[cold]
    pub fn locate(&self, error: Error, at: usize) -> Error {
        self.sections.locate(error, self.unit.section_name(), self.unit.offset + at as u64)
    }

    /// An attribute of the root DIE, as a number.
    pub fn root_number(&self, name: DwAt) -> Option<u64> {
        Some(self.root?.get(name)?.raw)
    }

    /// Where the root's children start. If it has none, the unit's end.
    pub fn first_child(&self) -> usize {
        self.root.filter(|root| root.abbrev.has_children).map_or(self.data.len(), |root| root.end)
    }

    /// Zero if the unit names none.
    pub fn language(&self) -> DwLang {
        DwLang(self.root_number(DW_AT_language).and_then(|code| code.try_into().ok()).unwrap_or(0))
    }

    /// Whether its DIEs count only for the units that import it.
    pub fn is_partial(&self) -> bool {
        self.root.is_some_and(|root| root.abbrev.tag == DW_TAG_partial_unit)
            || self.unit.origin == Origin::Supplement
    }

    pub fn dwo_id(&self) -> Option<DwoId> {
        match self.unit.kind {
            UnitKind::Compile { dwo_id } => {
                dwo_id.or(self.root_number(DW_AT_GNU_dwo_id).map(DwoId))
            }
            UnitKind::Type { .. } => None,
        }
    }

    #[inline]
    pub(super) fn cursor(&self, data: &'d [u8], at: usize) -> Cursor<'d> {
        Cursor::new(data, at, self.sections.endian.is_big_endian())
    }

    /// Reads the DIE at `at`, and moves `at` past its attributes. `None` is the null entry, which
    /// ends a list of siblings.
    #[inline(always)]
    pub fn next_die(&self, at: &mut usize) -> Result<Option<Die<'d, C>>> {
        let mut cursor = self.cursor(self.data, *at);
        let code @ 1.. = cursor.uleb128()? else {
            *at = cursor.at;
            return Ok(None);
        };
        let die = Die::new(self.abbrevs.get(code)?, *at as u32, cursor, self.fast_paths)?;
        *at = die.end;
        Ok(Some(die))
    }

    /// Reads the DIE that a reference names.
    #[inline(always)]
    pub fn die_at(&self, offset: u32) -> Result<Die<'d, C>> {
        let mut at = offset as usize;
        let die = self.next_die(&mut at).and_then(|die| match die {
            Some(die) => self.program.budget.spend(at - offset as usize).map(|()| die),
            None => refuse!("unknown abbreviation code 0"),
        });
        die.map_err(|error| self.locate(error, offset as usize))
    }

    /// Skips DIEs and their children from `at` on, and returns where it stopped. That is at the
    /// latest at a DIE with any of the `wanted` marks, or at a null entry.
    #[inline(always)]
    pub fn skip_siblings(&self, at: usize, wanted: Marks) -> usize {
        let mut cursor = self.cursor(self.data, at);
        self.abbrevs.skips.skip_siblings(&mut cursor, wanted, |die| self.abbrevs.next_sibling(die));
        cursor.at
    }

    /// Where the DIE and its children end.
    #[inline(always)]
    pub fn next_sibling(&self, die: &Die<'d, C>) -> Result<usize> {
        if !die.abbrev.has_children {
            return Ok(die.end);
        }
        let start = self.cursor(self.data, die.offset as usize);
        match self
            .abbrevs
            .skips
            .next_sibling(start, Marks::empty(), |die| self.abbrevs.next_sibling(die))
        {
            Some(next) => Ok(next),
            None => self.skip_children(*die),
        }
    }

    #[inline(never)]
    fn skip_children(&self, die: Die<'d, C>) -> Result<usize> {
        match self.sibling_link(&die)? {
            Some(next) => Ok(next),
            None => {
                self.descendants(die.end, Marks::empty(), Marks::HAS_SIBLING_LINK, |_, _| Ok(()))
            }
        }
    }

    /// Where the DIE's `DW_AT_sibling` says that its children end.
    #[inline]
    fn sibling_link(&self, die: &Die<'d, C>) -> Result<Option<usize>> {
        let link = die.get(DW_AT_sibling).filter(|link| link.class == Class::UnitReference);
        match link.map(|link| link.raw) {
            Some(next) if next < die.end as u64 => refuse!("a sibling link does not point forward"),
            Some(next) if next > self.data.len() as u64 => {
                refuse!("a sibling link points past the unit's end")
            }
            next => Ok(next.map(|next| next as usize)),
        }
    }

    /// Visits each DIE with a `wanted` mark, at any depth, in the list of siblings that starts at
    /// `at`. The children of any other DIE with an `opaque` mark may be skipped. Returns where the
    /// list ends.
    #[inline(always)]
    pub fn descendants(
        &self,
        at: usize,
        wanted: Marks,
        opaque: Marks,
        mut visit: impl FnMut(&Die<'d, C>, &mut Depth) -> Result<()>,
    ) -> Result<usize> {
        let (mut cursor, mut depth) = (self.cursor(self.data, at), Depth::FIRST);
        loop {
            self.abbrevs.skips.skip_descendants(&mut cursor, &mut depth, wanted | opaque);
            let start = cursor.at;
            // Some producers leave out the null entries at a unit's end.
            if depth.current == 0 || start >= self.data.len() {
                return Ok(start);
            }
            let mut step = || {
                let Some(die) = self.next_die(&mut cursor.at)? else {
                    depth.step(-1, Marks::empty());
                    return Ok(());
                };
                let marks = die.abbrev.marks;
                if marks.intersects(wanted) {
                    visit(&die, &mut depth)?;
                } else if marks.intersects(opaque)
                    && let Some(next) = self.sibling_link(&die)?
                {
                    cursor.at = next;
                    return Ok(());
                }
                depth.step(die.abbrev.has_children.into(), marks);
                Ok(())
            };
            step().map_err(|error| self.locate(error, start))?;
        }
    }

    /// The bytes of a [`Class::Block`].
    pub fn block(&self, value: Value) -> &'d [u8] {
        &self.data[value.span()]
    }

    /// Where a reference leads.
    #[inline(always)]
    pub fn target(&self, value: Value) -> Result<DieRef> {
        if value.class == Class::UnitReference
            && (self.unit.header_size.into()..self.unit.size.into()).contains(&value.raw)
        {
            return Ok(DieRef { unit: self.id, offset: value.raw as u32 });
        }
        self.any_target(value)
    }

    fn any_target(&self, value: Value) -> Result<DieRef> {
        let in_section = |origin| match self.program.unit_at(origin, value.raw) {
            Some(id) => Ok((id, self.program.unit(id), value.raw - self.program.unit(id).offset)),
            None => refuse!("a reference to offset {:#x} lies in no unit", value.raw),
        };
        let (id, unit, offset) = match value.class {
            Class::UnitReference => (self.id, &self.unit, value.raw),
            Class::InfoReference if self.unit.origin == Origin::Split => {
                (self.id, &self.unit, value.raw.wrapping_sub(self.unit.offset))
            }
            Class::InfoReference => in_section(self.unit.origin)?,
            Class::SupplementReference => in_section(Origin::Supplement)?,
            Class::Signature => {
                let id = self.program.unit_with_signature(DebugTypeSignature(value.raw));
                match id.map(|id| (id, self.program.unit(id))) {
                    Some((id, unit @ Unit { kind: UnitKind::Type { type_offset, .. }, .. })) => {
                        (id, unit, *type_offset)
                    }
                    _ => refuse!("no type unit has the signature {:#018x}", value.raw),
                }
            }
            _ => refuse!("an attribute that must be a reference has another form"),
        };
        if offset < unit.header_size.into() || offset >= unit.size.into() {
            refuse!("a reference to offset {:#x} lies outside its unit", value.raw);
        }
        Ok(DieRef { unit: id, offset: offset as u32 })
    }
}
