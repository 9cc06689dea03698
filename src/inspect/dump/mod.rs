//! Prints an index of either format, as text or as JSON, without judging it.

mod json;

use std::io::{self, Write};
use std::path::Path;

use gimli::RunTimeEndian;
use rayon::prelude::*;

use crate::elf::{Elf, Input};
use crate::error::{Kind, Printable, Result, refuse};
use crate::format::debug_names::{self, Has, NameIndex};
use crate::format::gdb_index::{self, GdbIndex, Listing};
use crate::util::bytes::Bytes;
use crate::util::contents::{Chain, Contents};

/// The sections that hold a file's indexes. One that it lacks is empty.
#[derive(Default)]
pub struct Sections {
    gdb_index: Bytes<'static>,
    debug_names: Bytes<'static>,
    strings: Option<Bytes<'static>>,
    endian: RunTimeEndian,
}

impl Sections {
    /// Opens an ELF file, or a section that has been saved from one.
    pub fn open(path: &Path) -> Result<Sections> {
        let sections = match Input::open_to_inspect(path) {
            Ok(input) => Sections::of(&input.elf)?,
            Err(error) if error.kind() == Kind::NotElf => Sections::saved(path)?,
            Err(error) => return Err(error),
        };
        if sections.gdb_index.is_empty() && sections.debug_names.is_empty() {
            refuse!("there is no index");
        }
        Ok(sections)
    }

    pub fn of(file: &Elf<'static>) -> Result<Sections> {
        let debug_names = file.contents_of(debug_names::SECTION)?;
        let strings =
            (!debug_names.is_empty()).then(|| file.contents_of(".debug_str")).transpose()?;
        let gdb_index = file.contents_of(gdb_index::SECTION)?;
        Ok(Sections { gdb_index, debug_names, strings, endian: file.byte_order() })
    }

    pub fn with_gdb_index(gdb_index: Bytes<'static>) -> Sections {
        Sections { gdb_index, ..Sections::default() }
    }

    fn saved(path: &Path) -> Result<Sections> {
        let bytes = Input::bytes(path)?;
        // `.gdb_index` starts with a small version, and `.debug_names` with a length and then a 5.
        let endian = match bytes.get(if bytes.starts_with(&[0xff; 4]) { 12.. } else { 4.. }) {
            _ if matches!(bytes[..], [1..32, 0, 0, 0, ..]) => {
                return Ok(Sections::with_gdb_index(bytes));
            }
            Some([5, 0, ..]) => RunTimeEndian::Little,
            Some([0, 5, ..]) => RunTimeEndian::Big,
            _ => refuse!("not an ELF file, a saved .gdb_index or a saved .debug_names"),
        };
        Ok(Sections {
            debug_names: bytes,
            strings: saved_strings(path),
            endian,
            ..Sections::default()
        })
    }

    pub fn read(&self) -> Result<Indexes<'_>> {
        let present = Some(&*self.gdb_index).filter(|section| !section.is_empty());
        let mut gdb_index = present.map(GdbIndex::read).transpose()?;
        gdb_index.iter_mut().for_each(|index| index.symbols.par_sort_by_key(|symbol| symbol.name));
        let debug_names =
            debug_names::read(&self.debug_names, self.strings.as_deref(), self.endian)?;
        Ok(Indexes { gdb_index, debug_names })
    }
}

/// The names of `FILE.debug_names` are in FILE's `.debug_str`, and then in `FILE.debug_str`. FILE
/// is looked for beside them, and in the current directory.
fn saved_strings(path: &Path) -> Option<Bytes<'static>> {
    let addition = Input::bytes(&path.with_extension("debug_str")).ok()?;
    let file =
        Input::open(&path.with_extension("")).or(Input::open(path.file_stem()?.as_ref())).ok()?;
    Chain::of([file.elf.contents_of(".debug_str").ok()?, addition]).gather().ok()
}

pub struct Indexes<'d> {
    /// With its symbols sorted by name.
    pub gdb_index: Option<GdbIndex<'d>>,
    pub debug_names: Vec<NameIndex<'d>>,
}

impl Indexes<'_> {
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        self.gdb_index.iter().try_for_each(|index| write_gdb_index(index, out))?;
        self.debug_names.iter().try_for_each(|index| write_debug_names(index, out))
    }
}

fn kind_name(listing: Listing) -> &'static str {
    listing.kind().map_or("unknown", |kind| kind.name())
}

fn write_gdb_index(index: &GdbIndex<'_>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{}, version {}", gdb_index::SECTION, index.version)?;
    if let Some((language, name)) = index.main {
        writeln!(out, "Main function: {} ({language})", Printable(name))?;
    }
    writeln!(out, "Compile units: {}", index.units.len())?;
    for (number, [offset, size]) in index.units.iter().enumerate() {
        writeln!(out, "  {number}: offset {offset:#x}, size {size:#x}")?;
    }
    writeln!(out, "Type units: {}", index.type_units.len())?;
    for (number, [offset, at, signature]) in (index.units.len()..).zip(&index.type_units) {
        writeln!(
            out,
            "  {number}: offset {offset:#x}, type at {at:#x}, signature {signature:#018x}"
        )?;
    }
    writeln!(out, "Address ranges: {}", index.addresses.len())?;
    for (unit, range) in &index.addresses {
        writeln!(out, "  {:#x}..{:#x}: unit {unit}", range.start, range.end)?;
    }
    writeln!(out, "Names: {} in {} slots", index.symbols.len(), index.slot_count)?;
    for symbol in &index.symbols {
        write!(out, "  {}", Printable(symbol.name))?;
        for (at, listing) in symbol.listings().enumerate() {
            let scope = if listing.is_static() { "static" } else { "global" };
            let before = if at == 0 { ':' } else { ',' };
            write!(out, "{before} {scope} {} in {}", kind_name(listing), listing.unit())?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn write_debug_names(index: &NameIndex<'_>, out: &mut dyn Write) -> io::Result<()> {
    let (section, augmentation) = (debug_names::SECTION, Printable(index.augmentation));
    writeln!(out, "{section} at {:#x}, augmentation \"{augmentation}\"", index.offset)?;
    for (title, first, field, list) in [
        ("Compile units", 0, "offset", &index.compile_units),
        ("Type units", 0, "offset", &index.type_units),
        ("Foreign type units", index.type_units.len(), "signature", &index.foreign_units),
    ] {
        writeln!(out, "{title}: {}", list.len())?;
        (first..)
            .zip(list)
            .try_for_each(|(at, value)| writeln!(out, "  {at}: {field} {value:#x}"))?;
    }
    writeln!(out, "Names: {} in {} buckets", index.names.len(), index.buckets.len())?;
    for name in &index.names {
        match name.text {
            Some(text) => writeln!(out, "  {}", Printable(text))?,
            None => writeln!(out, "  (.debug_str at {:#x})", name.str_offset)?,
        }
        for entry in index.entries_of(name) {
            write!(out, "    {:#x}: {}", entry.offset, entry.tag)?;
            for has in entry.has {
                match has {
                    Has::TYPE_UNIT => write!(out, ", type unit {}", entry.type_unit),
                    Has::COMPILE_UNIT => write!(out, ", unit {}", entry.compile_unit),
                    Has::DIE_OFFSET => write!(out, ", DIE {:#x}", entry.die_offset),
                    Has::LANGUAGE => write!(out, ", {}", entry.language),
                    Has::PARENT => write!(out, ", parent {:#x}", entry.parent),
                    Has::TOP_LEVEL => write!(out, ", no parent"),
                    Has::INTERNAL => write!(out, ", internal"),
                    Has::MAIN => write!(out, ", main"),
                    _ => write!(out, ", linkage name"),
                }?;
            }
            writeln!(out)?;
        }
    }
    Ok(())
}
