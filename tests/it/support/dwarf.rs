//! Builds an ELF file from a tree of DIEs, so that rare and broken DWARF is cheap to state.

use std::collections::HashMap;

use gimli::constants::*;
use object::write::Object;
use object::{Architecture, BinaryFormat, Endianness, SectionKind};

#[derive(Clone, Debug)]
pub enum Value {
    Inline(String),
    Pooled(String),
    Flag,
    Number(u64),
    /// To the DIE with this label, in the same unit.
    Ref(&'static str),
    /// To the DIE with this label, in any unit.
    RefAddr(&'static str),
    /// To whatever follows the DIE's children.
    Sibling,
    /// Any form, with its bytes.
    Raw(DwForm, Vec<u8>),
}

#[derive(Clone, Debug)]
pub struct Die {
    tag: DwTag,
    label: &'static str,
    attributes: Vec<(DwAt, Value)>,
    children: Vec<Die>,
}

pub fn die(tag: DwTag) -> Die {
    Die { tag, label: "", attributes: Vec::new(), children: Vec::new() }
}

pub fn named(tag: DwTag, name: &str) -> Die {
    die(tag).with(DW_AT_name, Value::Pooled(name.into()))
}

pub fn unit(language: DwLang, children: impl IntoIterator<Item = Die>) -> Die {
    named(DW_TAG_compile_unit, "unit")
        .with(DW_AT_language, Value::Number(language.0.into()))
        .holding(children)
}

impl Die {
    pub fn with(mut self, attribute: DwAt, value: Value) -> Die {
        self.attributes.push((attribute, value));
        self
    }

    pub fn flag(self, attribute: DwAt) -> Die {
        self.with(attribute, Value::Flag)
    }

    pub fn labelled(self, label: &'static str) -> Die {
        Die { label, ..self }
    }

    pub fn holding(mut self, children: impl IntoIterator<Item = Die>) -> Die {
        self.children.extend(children);
        self
    }
}

/// DWARF 4, with one table of abbreviations for all units.
#[derive(Default)]
pub struct Sections {
    pub info: Vec<u8>,
    pub abbrev: Vec<u8>,
    pub str: Vec<u8>,
    big_endian: bool,
    /// The codes that come before those in use.
    unused_codes: u64,
    codes: HashMap<Vec<u8>, u64>,
    strings: HashMap<String, usize>,
    labels: HashMap<&'static str, usize>,
    /// Where a reference lies, its target, and what it counts from.
    references: Vec<(usize, &'static str, usize)>,
}

pub fn uleb(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub fn elf(units: &[Die]) -> Vec<u8> {
    Sections::new(units, false).elf()
}

impl Sections {
    pub fn new(units: &[Die], big_endian: bool) -> Sections {
        Sections::after_codes(0, units, big_endian)
    }

    /// Its table starts with abbreviations that no DIE has.
    pub fn after_codes(unused_codes: u64, units: &[Die], big_endian: bool) -> Sections {
        let mut sections = Sections { big_endian, unused_codes, ..Sections::default() };
        for code in 1..=unused_codes {
            uleb(&mut sections.abbrev, code);
            sections.abbrev.extend([DW_TAG_pointer_type.0 as u8, 0, 0, 0]);
        }
        for root in units {
            let start = sections.info.len();
            let version = if big_endian { [0, 4] } else { [4, 0] };
            sections.info.extend([0, 0, 0, 0, version[0], version[1], 0, 0, 0, 0, 8]);
            sections.add(root, start);
            sections.set(start, sections.info.len() - start - 4);
        }
        for (at, label, base) in sections.references.clone() {
            sections.set(at, sections.labels[label] - base);
        }
        sections.abbrev.push(0);
        sections
    }

    fn set(&mut self, at: usize, value: usize) {
        let bytes = if self.big_endian {
            (value as u32).to_be_bytes()
        } else {
            (value as u32).to_le_bytes()
        };
        self.info[at..at + 4].copy_from_slice(&bytes);
    }

    fn add(&mut self, die: &Die, unit: usize) {
        self.labels.insert(die.label, self.info.len());
        let code = self.code_for(die);
        uleb(&mut self.info, code);
        let mut sibling = None;
        for (_, value) in &die.attributes {
            let at = self.info.len();
            match value {
                Value::Inline(text) => self.info.extend(text.bytes().chain([0])),
                Value::Flag => {}
                Value::Number(number) => uleb(&mut self.info, *number),
                Value::Raw(_, bytes) => self.info.extend(bytes),
                _ => self.info.extend([0; 4]),
            }
            match value {
                Value::Pooled(text) => {
                    let offset = *self.strings.entry(text.clone()).or_insert(self.str.len());
                    if offset == self.str.len() {
                        self.str.extend(text.bytes().chain([0]));
                    }
                    self.set(at, offset);
                }
                Value::Ref(label) => self.references.push((at, label, unit)),
                Value::RefAddr(label) => self.references.push((at, label, 0)),
                Value::Sibling => sibling = Some(at),
                _ => {}
            }
        }
        die.children.iter().for_each(|child| self.add(child, unit));
        if !die.children.is_empty() {
            self.info.push(0);
        }
        if let Some(at) = sibling {
            self.set(at, self.info.len() - unit);
        }
    }

    fn code_for(&mut self, die: &Die) -> u64 {
        let mut abbreviation = Vec::new();
        uleb(&mut abbreviation, die.tag.0.into());
        abbreviation.push((!die.children.is_empty()).into());
        for (attribute, value) in &die.attributes {
            let form = match value {
                Value::Inline(_) => DW_FORM_string,
                Value::Pooled(_) => DW_FORM_strp,
                Value::Flag => DW_FORM_flag_present,
                Value::Number(_) => DW_FORM_udata,
                Value::Ref(_) | Value::Sibling => DW_FORM_ref4,
                Value::RefAddr(_) => DW_FORM_ref_addr,
                Value::Raw(form, _) => *form,
            };
            uleb(&mut abbreviation, attribute.0.into());
            uleb(&mut abbreviation, form.0.into());
        }
        // Codes count from 1, and then jump, as no compiler's do.
        let count = self.codes.len() as u64;
        *self.codes.entry(abbreviation).or_insert_with_key(|abbreviation| {
            let code =
                if count < 20 { self.unused_codes + count + 1 } else { 1_000_000 - 7 * count };
            uleb(&mut self.abbrev, code);
            self.abbrev.extend(abbreviation.iter().chain(&[0, 0]));
            code
        })
    }

    /// A shared library whose code lies in the first 64 KiB.
    pub fn elf(&self) -> Vec<u8> {
        let (machine, endian) = match self.big_endian {
            true => (Architecture::PowerPc64, Endianness::Big),
            false => (Architecture::X86_64, Endianness::Little),
        };
        let mut file = Object::new(BinaryFormat::Elf, machine, endian);
        let text = file.add_section(Vec::new(), b".text".into(), SectionKind::Text);
        file.set_section_data(text, vec![0; 0x1_0000], 1);
        for (name, data) in [
            (".debug_info", &self.info),
            (".debug_abbrev", &self.abbrev),
            (".debug_str", &self.str),
        ] {
            let id = file.add_section(Vec::new(), name.into(), SectionKind::Debug);
            file.set_section_data(id, data.clone(), 1);
        }
        let mut bytes = file.write().unwrap();
        bytes[16 + usize::from(self.big_endian)] = 3; // ET_DYN
        bytes
    }
}
