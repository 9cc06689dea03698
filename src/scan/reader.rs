//! An open unit: its bytes, its compiled abbreviations, and what its root DIE says.
//!
//! It steps over DIEs, and turns raw attribute values into strings and references.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use gimli::{DebugTypeSignature, DwLang, DwTag, DwoId, Endianity};

use super::abbrev::Abbrev;
use super::abbrevs::Abbrevs;
use super::attrs::{Attrs, Slot, Value};
use super::cursor::{Cursor, truncated};
use super::entry::DieRef;
use super::foreign::TypeNames;
use super::form::{Class, unspan};
use super::hop::{Level, Traits};
use super::role::is_root;
use crate::dwarf::{self, Origin, Program, Sections, Skeleton, Unit, UnitId, UnitKind};
use crate::error::{Error, Result, refuse};

pub struct Reader<'d> {
    pub program: &'d Program<'d>,
    /// For a split unit, its skeleton's.
    pub id: UnitId,
    pub unit: Unit,
    pub sections: Sections<'d>,
    main_str: &'d [u8],
    supplement_str: &'d [u8],
    data: &'d [u8],
    /// See [`Facts::checks_names`](super::Facts::checks_names).
    checks_names: bool,
    /// A string offset below this is a name of the main pool, and need not be looked at.
    unread_names_end: u64,
    pub abbrevs: Arc<Abbrevs<'d>>,
    /// A unit with no DIE at all has the tag zero.
    pub tag: DwTag,
    pub root: Attrs,
    /// Where the root's children start. If it has none, the unit's end.
    pub children: usize,
    /// A split unit's other half, which has its addresses and its line table.
    pub skeleton: Option<&'d Reader<'d>>,
    /// For a split unit, the names of the types that it refers to by signature.
    pub type_names: Option<&'d TypeNames>,
    pub files: OnceLock<Result<FileDigests>>,
}

/// For each value of `DW_AT_decl_file`, a digest of the file's name.
pub type FileDigests = Arc<Vec<u64>>;

/// A string attribute, which is not read while its offset will do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Str<'d> {
    Main(u64),
    Supplement(u64),
    Bytes(&'d [u8]),
}

impl<'d> Reader<'d> {
    pub fn open(
        program: &'d Program<'d>,
        id: UnitId,
        (unit, data): (Unit, &'d [u8]),
        sections: Sections<'d>,
        abbrevs: Arc<Abbrevs<'d>>,
        checks_names: bool,
    ) -> Result<Reader<'d>> {
        let is_plain = unit.origin == Origin::Main && !checks_names;
        let mut reader = Reader {
            program,
            id,
            unit,
            sections,
            main_str: program.sections(Origin::Main).str,
            supplement_str: program.sections(Origin::Supplement).str,
            data,
            checks_names,
            unread_names_end: if is_plain { sections.str.len() as u64 } else { 0 },
            abbrevs,
            tag: DwTag(0),
            root: Attrs::new(),
            children: data.len(),
            skeleton: None,
            type_names: None,
            files: OnceLock::new(),
        };
        reader.read_root().map_err(|error| reader.locate(error, unit.header_size as usize))?;
        Ok(reader)
    }

    fn read_root(&mut self) -> Result<()> {
        let mut cursor = self.cursor(self.unit.header_size as usize);
        let code = if cursor.at == self.data.len() { 0 } else { cursor.uleb128()? };
        if code != 0 {
            let abbrev = self.abbrevs.get(code)?;
            if !is_root(abbrev.tag) {
                refuse!("the unit starts with {}, which is not a unit's tag", abbrev.tag);
            }
            abbrev.read(&mut cursor, &mut self.root)?;
            self.tag = abbrev.tag;
            if abbrev.has_children {
                self.children = cursor.at;
            }
        }
        Ok(())
    }

    /// Adds to `error` where it arose: `at` bytes into this unit.
    #[cold]
    pub fn locate(&self, error: Error, at: usize) -> Error {
        self.sections.locate(error, self.unit.section_name(), self.unit.offset + at as u64)
    }

    pub fn language(&self) -> DwLang {
        DwLang(self.root.number(Slot::Language).and_then(|code| code.try_into().ok()).unwrap_or(0))
    }

    /// Whether its DIEs count only for the units that import it.
    pub fn is_partial(&self) -> bool {
        self.tag == gimli::DW_TAG_partial_unit || self.unit.origin == Origin::Supplement
    }

    pub fn dwo_id(&self) -> Option<DwoId> {
        match self.unit.kind {
            UnitKind::Compile { dwo_id } => dwo_id.or(self.root.number(Slot::DwoId).map(DwoId)),
            UnitKind::Type { .. } => None,
        }
    }

    /// Where to find the unit's DIEs, if it is a skeleton.
    pub fn as_skeleton(&self) -> Result<Option<Skeleton<'d>>> {
        if !self.root.has(Slot::DwoName) {
            return Ok(None);
        }
        let Some(dwo_id) = self.dwo_id() else { refuse!("the skeleton unit has no dwo id") };
        let path = |slot| self.root_text(slot).map(|text| Path::new(OsStr::from_bytes(text)));
        Ok(Some(Skeleton {
            dwo_name: path(Slot::DwoName)?,
            comp_dir: path(Slot::CompDir)?,
            dwo_id,
        }))
    }

    /// What [`Units::file`](super::units::Units::file) has read so far.
    pub fn known_files(&self) -> &[u64] {
        let files = self.skeleton.unwrap_or(self).files.get();
        files.and_then(|files| files.as_deref().ok()).map_or(&[], Vec::as_slice)
    }

    /// One of the root's strings, or nothing.
    pub fn root_text(&self, slot: Slot) -> Result<&'d [u8]> {
        self.name(&self.root, slot)?.map_or(Ok(&[]), |string| self.text(string))
    }

    #[inline(always)]
    pub fn cursor(&self, at: usize) -> Cursor<'d> {
        self.cursor_in(self.data, at)
    }

    #[inline(always)]
    pub fn cursor_in(&self, data: &'d [u8], at: usize) -> Cursor<'d> {
        Cursor { data, at, big_endian: self.sections.endian.is_big_endian() }
    }

    /// Reads the DIE that a reference names.
    pub fn read_at(&self, offset: u32, attrs: &mut Attrs) -> Result<&Abbrev<'d>> {
        let mut cursor = self.cursor(offset as usize);
        let mut read = || {
            let abbrev = self.abbrevs.get(cursor.uleb128()?)?;
            abbrev.read(&mut cursor, attrs)?;
            self.program.budget.spend(cursor.at - offset as usize)?;
            Ok(abbrev)
        };
        read().map_err(|error| self.locate(error, offset as usize))
    }

    /// Gets over a DIE whose code has been read. Returns whether its children come next.
    #[inline(always)]
    pub fn skip_die(&self, abbrev: &Abbrev, cursor: &mut Cursor<'d>) -> Result<bool> {
        abbrev.skip(cursor)?;
        if abbrev.sibling_width == 0 {
            return Ok(abbrev.has_children);
        }
        let sibling = cursor.fixed(abbrev.sibling_width)?;
        cursor.at = self.check_sibling(sibling, cursor.at)?;
        Ok(false)
    }

    /// Gets over the children that start at `at`, and returns where they end.
    pub fn skip_children(&self, at: usize) -> Result<usize> {
        let mut cursor = self.cursor(at);
        let mut level = Level::FIRST;
        loop {
            self.abbrevs.hops.over_all(&mut cursor, &mut level, Traits::LINKED);
            // Some producers leave out the null entries at a unit's end.
            if level.depth == 0 || cursor.at >= self.data.len() {
                return Ok(cursor.at);
            }
            let die = cursor.at;
            let mut step = || {
                match cursor.uleb128()? {
                    0 => level.step(-1, false),
                    code => {
                        let abbrev = self.abbrevs.get(code)?;
                        level.step(self.skip_die(abbrev, &mut cursor)?.into(), false);
                    }
                }
                if cursor.at > self.data.len() { Err(truncated()) } else { Ok(()) }
            };
            step().map_err(|error| self.locate(error, die))?;
        }
    }

    /// As [`Reader::skip_children`], for a DIE that has been read and may have a sibling link.
    #[inline]
    pub fn skip_children_of(&self, sibling: Option<Value>, at: usize) -> Result<usize> {
        match sibling {
            Some(Value { class: Class::UnitReference, raw }) => self.check_sibling(raw, at),
            _ => self.skip_children(at),
        }
    }

    #[inline(always)]
    fn check_sibling(&self, sibling: u64, at: usize) -> Result<usize> {
        if sibling < at as u64 || sibling > self.data.len() as u64 {
            return Err(bad_sibling(sibling < at as u64));
        }
        Ok(sibling as usize)
    }

    /// A string attribute. An empty string is no name, but one in a pool is seen to be empty only
    /// with [`Facts::checks_names`](super::Facts::checks_names).
    #[inline(always)]
    pub fn name(&self, attrs: &Attrs, slot: Slot) -> Result<Option<Str<'d>>> {
        attrs.get(slot).map_or(Ok(None), |value| self.name_in(value))
    }

    #[inline(always)]
    pub fn name_in(&self, value: Value) -> Result<Option<Str<'d>>> {
        if value.class == Class::StrOffset && value.raw < self.unread_names_end {
            return Ok(Some(Str::Main(value.raw)));
        }
        self.string(value)
    }

    #[inline]
    pub fn string(&self, value: Value) -> Result<Option<Str<'d>>> {
        let (pool, offset, origin) = match value.class {
            Class::StrOffset => (self.sections.str, value.raw, self.unit.origin),
            Class::StrIndex => (self.sections.str, self.str_offset(value.raw)?, self.unit.origin),
            Class::SupplementStrOffset => (self.supplement_str, value.raw, Origin::Supplement),
            // As a split unit's strings, these are no part of the table's pools.
            Class::LineStrOffset => (self.sections.line_str, value.raw, Origin::Split),
            Class::InlineString => {
                let text = &self.data[unspan(value.raw)];
                return Ok((!text.is_empty()).then_some(Str::Bytes(text)));
            }
            _ => return Ok(None),
        };
        Ok(match (usize::try_from(offset).ok().and_then(|at| pool.get(at)), origin) {
            (None, _) => return Err(bad_string(offset)),
            (Some(first), _) if (self.checks_names || origin == Origin::Split) && *first == 0 => {
                None
            }
            (_, Origin::Main) => Some(Str::Main(offset)),
            (_, Origin::Supplement) => Some(Str::Supplement(offset)),
            (_, Origin::Split) => Some(Str::Bytes(self.text_in(pool, offset)?)),
        })
    }

    fn str_offset(&self, index: u64) -> Result<u64> {
        let width = self.unit.encoding.format.word_size();
        // Without a stated base, DWARF 5's table starts after its header.
        let header = if self.unit.encoding.version >= 5 { 2 * width } else { 0 };
        let base = self.root.number(Slot::StrOffsetsBase).unwrap_or(header.into());
        let at = index.saturating_mul(width.into()).saturating_add(base);
        if at >= self.sections.str_offsets.len() as u64 {
            refuse!("string index {index} lies outside .debug_str_offsets");
        }
        self.cursor_in(self.sections.str_offsets, at as usize).fixed(width)
    }

    pub fn text(&self, string: Str<'d>) -> Result<&'d [u8]> {
        match string {
            Str::Main(offset) => self.text_in(self.main_str, offset),
            Str::Supplement(offset) => self.text_in(self.supplement_str, offset),
            Str::Bytes(text) => Ok(text),
        }
    }

    /// The string and whatever follows it, for a look at its start.
    #[inline(always)]
    pub fn onwards(&self, string: Str<'d>) -> &'d [u8] {
        let (pool, offset) = match string {
            Str::Main(offset) => (self.main_str, offset),
            Str::Supplement(offset) => (self.supplement_str, offset),
            Str::Bytes(text) => (text, 0),
        };
        pool.get(offset as usize..).unwrap_or_default()
    }

    fn text_in(&self, pool: &'d [u8], offset: u64) -> Result<&'d [u8]> {
        let text = dwarf::string_at(pool, offset).ok_or_else(|| bad_string(offset))?;
        self.program.budget.spend(text.len())?;
        Ok(text)
    }

    /// The bytes of a [`Class::Block`].
    pub fn block(&self, value: Value) -> &'d [u8] {
        &self.data[unspan(value.raw)]
    }

    /// The DIE that a reference names.
    #[inline]
    pub fn target(&self, value: Value) -> Result<DieRef> {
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

#[cold]
fn bad_sibling(backward: bool) -> Error {
    let fault = if backward { "does not point forward" } else { "points past the unit's end" };
    Error::refused(format_args!("a sibling link {fault}"))
}

#[cold]
fn bad_string(offset: u64) -> Error {
    Error::refused(format_args!("string offset {offset:#x} lies outside its section"))
}
