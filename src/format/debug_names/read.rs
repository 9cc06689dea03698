//! Reads any producer's `.debug_names`. It checks that everything lies within the section, but not
//! that anything is true.
//!
//! A linker that knows nothing of the section joins its inputs' tables end to end.

#![allow(non_upper_case_globals)]

use std::ops::Range;

use gimli::constants::*;
use gimli::{Format, Reader, RunTimeEndian};
use hashbrown::HashMap;

use super::SECTION;
use super::shape::{
    DW_IDX_GNU_INTERNAL, DW_IDX_GNU_LANGUAGE, DW_IDX_GNU_LINKAGE_NAME, DW_IDX_GNU_MAIN, Has,
};
use crate::dwarf::{Slice, string_at};
use crate::error::{Error, Result, refuse};
use crate::limits::{Budget, MAX_INDEX_ATTRIBUTES};

/// Whose rules a table follows, as its augmentation string tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Producer {
    /// gdb 14 and older: qualified names, and no DIEs.
    Gdb,
    /// gdb 15 and 16: a parent is the number of a name.
    Gdb2,
    /// gdb 17 and later: a parent is an entry.
    Gdb3,
    /// LLVM, and anyone else.
    Standard,
}

pub struct NameIndex<'d> {
    pub offset: usize,
    pub augmentation: &'d [u8],
    pub producer: Producer,
    pub compile_units: Vec<u64>,
    pub type_units: Vec<u64>,
    pub foreign_units: Vec<u64>,
    pub buckets: Vec<u64>,
    pub names: Vec<StoredName<'d>>,
    pub entries: Vec<StoredEntry>,
    /// Whether an abbreviation has a form that LLVM cannot parse, so that lldb scans instead.
    pub repels_lldb: bool,
    /// Each area's name and size.
    pub areas: Vec<(&'static str, usize)>,
}

impl NameIndex<'_> {
    pub fn entries_of(&self, name: &StoredName<'_>) -> &[StoredEntry] {
        &self.entries[name.entries.clone()]
    }
}

pub struct StoredName<'d> {
    pub hash: Option<u32>,
    pub str_offset: u64,
    /// `None` if the strings are not at hand.
    pub text: Option<&'d [u8]>,
    /// Its part of [`NameIndex::entries`].
    entries: Range<usize>,
}

/// A field that `has` lacks is zero. Values saturate.
#[derive(Clone, Copy)]
pub struct StoredEntry {
    /// From the start of the pool.
    pub offset: u64,
    pub tag: DwTag,
    pub has: Has,
    pub compile_unit: u32,
    pub type_unit: u32,
    pub die_offset: u64,
    pub parent: u64,
    pub language: DwLang,
}

struct Abbreviation {
    tag: DwTag,
    /// With the value of an implicit constant.
    attributes: Vec<(DwIdx, DwForm, u64)>,
}

/// Reads every table of the section. `strings` is `.debug_str`.
pub fn read<'d>(
    section: &'d [u8],
    strings: Option<&'d [u8]>,
    endian: RunTimeEndian,
) -> Result<Vec<NameIndex<'d>>> {
    let budget = Budget::new();
    budget.earn(section.len() + strings.map_or(0, <[u8]>::len));
    let whole = Slice::new(section, endian);
    let mut parser = Parser { whole, rest: whole, format: Format::Dwarf32, strings, budget };
    let mut tables = Vec::new();
    while !parser.rest.is_empty() {
        tables.push(parser.table().map_err(|error| error.at(SECTION, parser.offset() as u64))?);
    }
    Ok(tables)
}

struct Parser<'d> {
    whole: Slice<'d>,
    /// After an error, this starts at the fault.
    rest: Slice<'d>,
    format: Format,
    strings: Option<&'d [u8]>,
    budget: Budget,
}

impl<'d> Parser<'d> {
    fn offset(&self) -> usize {
        self.rest.offset_from(self.whole)
    }

    /// Reads `count` numbers of `width` bytes.
    fn numbers(&mut self, count: u32, width: u8) -> Result<Vec<u64>> {
        let mut area = self.rest.split(count as usize * usize::from(width))?;
        (0..count).map(|_| Ok(area.read_uint(width.into())?)).collect()
    }

    fn table(&mut self) -> Result<NameIndex<'d>> {
        let offset = self.offset();
        let mut after = self.rest;
        let length;
        (length, self.format) = after.read_initial_length()?;
        if length > after.len() {
            refuse!("the table's length, {length:#x}, runs past the section's end");
        }
        self.rest = after.split(length)?;
        let version = self.rest.clone().read_u16()?;
        if version != 5 {
            refuse!("the table's version is {version}, not 5");
        }
        self.rest.skip(4)?;
        let mut counts = [0; 7];
        for count in &mut counts {
            *count = self.rest.read_u32()?;
        }
        let [units, type_units, foreign, buckets, names, abbreviations, augmentation] = counts;
        let augmentation = self.rest.split((augmentation as usize).next_multiple_of(4))?.slice();
        let augmentation = string_at(augmentation, 0).unwrap_or(augmentation);

        let word = self.format.word_size();
        let mut starts = vec![("header", offset), ("units", self.offset())];
        let mut table = NameIndex {
            offset,
            augmentation,
            producer: match augmentation {
                b"GDB" => Producer::Gdb,
                b"GDB2" => Producer::Gdb2,
                b"GDB3" => Producer::Gdb3,
                _ => Producer::Standard,
            },
            compile_units: self.numbers(units, word)?,
            type_units: self.numbers(type_units, word)?,
            foreign_units: self.numbers(foreign, 8)?,
            buckets: Vec::new(),
            names: Vec::new(),
            entries: Vec::new(),
            repels_lldb: false,
            areas: Vec::new(),
        };
        starts.push(("hash table", self.offset()));
        table.buckets = self.numbers(buckets, 4)?;
        let hashes = self.numbers(if buckets == 0 { 0 } else { names }, 4)?;
        let names_start = self.offset();
        let (str_offsets, entry_offsets) = (self.numbers(names, word)?, self.numbers(names, word)?);
        starts.extend([("names", names_start), ("abbreviations", self.offset())]);
        let abbreviations = self.abbreviations(abbreviations as usize)?;
        let mut forms = abbreviations.values().flat_map(|abbreviation| &abbreviation.attributes);
        table.repels_lldb = forms.any(|&(_, form, _)| form == DW_FORM_implicit_const);
        starts.extend([("pool", self.offset()), ("", self.offset() + self.rest.len())]);
        table.areas = starts.array_windows().map(|[a, b]| (a.0, b.1 - a.1)).collect();

        let pool = self.rest;
        for (number, (&str_offset, &start)) in str_offsets.iter().zip(&entry_offsets).enumerate() {
            let field = |row: usize| (names_start + row * usize::from(word)) as u64;
            let text = self.text(str_offset).map_err(|error| error.at(SECTION, field(number)))?;
            if start >= pool.len() as u64 {
                let error = Error::refused(format_args!("no entry lies at {start:#x} in the pool"));
                return Err(error.at(SECTION, field(str_offsets.len() + number)));
            }
            self.rest = pool.range_from(start as usize..);
            let first = table.entries.len();
            while let Some(entry) = self.entry(&abbreviations, pool)? {
                table.entries.push(entry);
            }
            self.budget.spend(size_of_val(&table.entries[first..]))?;
            let hash = hashes.get(number).map(|&hash| hash as u32);
            let entries = first..table.entries.len();
            table.names.push(StoredName { hash, str_offset, text, entries });
        }
        self.rest = after;
        Ok(table)
    }

    fn text(&self, offset: u64) -> Result<Option<&'d [u8]>> {
        let Some(strings) = self.strings else { return Ok(None) };
        let Some(text) = string_at(strings, offset) else {
            refuse!("string offset {offset:#x} lies outside .debug_str");
        };
        self.budget.spend(text.len()).map(|()| Some(text))
    }

    fn abbreviations(&mut self, size: usize) -> Result<HashMap<u64, Abbreviation>> {
        let mut after = self.rest;
        self.rest = after.split(size)?;
        let mut all = HashMap::new();
        while let code @ 1.. = self.rest.read_uleb128()? {
            let tag = DwTag(self.rest.read_uleb128_u16()?);
            let mut attributes = Vec::new();
            loop {
                let index = DwIdx(self.rest.read_uleb128_u16()?);
                let form = DwForm(self.rest.read_uleb128_u16()?);
                let value = match (index.0, form) {
                    (0, DW_FORM_null) => break,
                    (_, DW_FORM_implicit_const) => self.rest.read_sleb128()?.cast_unsigned(),
                    _ => 1,
                };
                if attributes.len() == MAX_INDEX_ATTRIBUTES {
                    refuse!(
                        "an entry has more attributes than the limit of {MAX_INDEX_ATTRIBUTES}"
                    );
                }
                attributes.push((index, form, value));
            }
            all.insert(code, Abbreviation { tag, attributes });
        }
        self.rest = after;
        Ok(all)
    }

    fn entry(
        &mut self,
        abbreviations: &HashMap<u64, Abbreviation>,
        pool: Slice<'d>,
    ) -> Result<Option<StoredEntry>> {
        let start = self.rest;
        let code @ 1.. = self.rest.read_uleb128()? else { return Ok(None) };
        let Some(Abbreviation { tag, attributes }) = abbreviations.get(&code) else {
            self.rest = start;
            refuse!("unknown abbreviation code {code}");
        };
        let mut entry = StoredEntry {
            offset: start.offset_from(pool) as u64,
            tag: *tag,
            has: Has::empty(),
            compile_unit: 0,
            type_unit: 0,
            die_offset: 0,
            parent: 0,
            language: DwLang(0),
        };
        for &(index, form, implicit) in attributes {
            entry.set(index, form, self.value(form, implicit)?);
        }
        Ok(Some(entry))
    }

    fn value(&mut self, form: DwForm, implicit: u64) -> Result<u64> {
        let width = match form {
            DW_FORM_flag_present | DW_FORM_implicit_const => return Ok(implicit),
            DW_FORM_udata | DW_FORM_ref_udata => return Ok(self.rest.read_uleb128()?),
            DW_FORM_sdata => return Ok(self.rest.read_sleb128()?.cast_unsigned()),
            DW_FORM_data1 | DW_FORM_ref1 | DW_FORM_flag => 1,
            DW_FORM_data2 | DW_FORM_ref2 => 2,
            DW_FORM_data4 | DW_FORM_ref4 => 4,
            DW_FORM_data8 | DW_FORM_ref8 | DW_FORM_ref_sig8 => 8,
            DW_FORM_ref_addr | DW_FORM_sec_offset => self.format.word_size().into(),
            _ => refuse!("an entry cannot have {form}"),
        };
        Ok(self.rest.read_uint(width)?)
    }
}

impl StoredEntry {
    fn set(&mut self, index: DwIdx, form: DwForm, value: u64) {
        let narrow = value.try_into().unwrap_or(u32::MAX);
        let has;
        match index {
            DW_IDX_compile_unit => (has, self.compile_unit) = (Has::COMPILE_UNIT, narrow),
            DW_IDX_type_unit => (has, self.type_unit) = (Has::TYPE_UNIT, narrow),
            DW_IDX_die_offset => (has, self.die_offset) = (Has::DIE_OFFSET, value),
            DW_IDX_parent if form == DW_FORM_flag_present => has = Has::TOP_LEVEL,
            DW_IDX_parent => (has, self.parent) = (Has::PARENT, value),
            DW_IDX_GNU_LANGUAGE => {
                (has, self.language) = (Has::LANGUAGE, DwLang(value.try_into().unwrap_or(u16::MAX)))
            }
            DW_IDX_GNU_INTERNAL if value != 0 => has = Has::INTERNAL,
            DW_IDX_GNU_MAIN if value != 0 => has = Has::MAIN,
            DW_IDX_GNU_LINKAGE_NAME if value != 0 => has = Has::LINKAGE_NAME,
            _ => return,
        }
        self.has |= has;
    }
}
