//! An open unit: its bytes, its compiled abbreviations, and what its root DIE says.
//!
//! It follows references. `skip.rs` has it step over DIEs, and `strings.rs` find their strings.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use gimli::{DebugTypeSignature, DwLang, DwTag, DwoId, Endianity};

use super::abbrev::Abbrev;
use super::abbrevs::Abbrevs;
use super::attrs::{Attrs, Slot, Value};
use super::cursor::Cursor;
use super::entry::DieRef;
use super::foreign::TypeNames;
use super::form::{Class, unspan};
use super::role::is_root;
use super::strings::StrOffsets;
use crate::dwarf::{Origin, Program, Sections, Skeleton, Unit, UnitId, UnitKind};
use crate::error::{Error, Result, refuse};

pub struct Reader<'d> {
    pub program: &'d Program<'d>,
    /// For a split unit, its skeleton's.
    pub id: UnitId,
    pub unit: Unit,
    pub sections: Sections<'d>,
    pub(super) main_str: &'d [u8],
    pub(super) supplement_str: &'d [u8],
    pub(super) data: &'d [u8],
    /// See [`ScanOptions::checks_names`](super::ScanOptions::checks_names).
    pub(super) checks_names: bool,
    /// A string offset below this is a name of the main pool, and need not be looked at.
    pub(super) unread_names_end: u64,
    pub(super) str_offsets: StrOffsets,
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
            str_offsets: StrOffsets::default(),
            abbrevs,
            tag: DwTag(0),
            root: Attrs::new(),
            children: data.len(),
            skeleton: None,
            type_names: None,
            files: OnceLock::new(),
        };
        reader.read_root().map_err(|error| reader.locate(error, unit.header_size as usize))?;
        reader.str_offsets = reader.find_str_offsets();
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
        if !self.root.has(Slot::DwoName) || self.names_a_module() {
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

    /// With `-gmodules`, clang has a unit name each module or precompiled header as if that were a
    /// `.dwo` file. No debugger indexes those. Unlike a skeleton, the unit has a name and no addresses.
    fn names_a_module(&self) -> bool {
        let has = |slot| self.root.has(slot);
        has(Slot::Name) && ![Slot::AddrBase, Slot::LowPc, Slot::Ranges].into_iter().any(has)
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
