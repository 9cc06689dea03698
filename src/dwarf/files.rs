//! A line table's file names, as digests: enough to tell whether two units mean the same file.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use gimli::constants::*;
use gimli::{AttributeValue, DebugLine, DebugLineOffset, Format, Reader};

use super::sections::{Sections, Slice, string_at};
use crate::error::{Error, Result};
use crate::limits::Budget;

pub fn text_digest(seed: u64, text: &[u8]) -> u64 {
    FixedState::default().hash_one((seed, text))
}

/// A digest for each value of `DW_AT_decl_file`. Zero stands for no file.
///
/// A relative name is digested with `comp_dir`, the digest of the unit's directory.
pub fn file_digests(
    sections: &Sections<'_>,
    offset: u64,
    address_size: u8,
    comp_dir: u64,
    budget: &Budget,
) -> Result<Vec<u64>> {
    let locate = |error: Error| sections.locate(error, ".debug_line", offset);
    let digest = |base: u64, text: &[u8]| {
        budget.spend(text.len()).map_err(locate)?;
        Ok(text_digest(if text.starts_with(b"/") { 0 } else { base }, text))
    };
    if let Some(files) = usual_digests(sections, offset, comp_dir, budget, digest) {
        return Ok(files);
    }

    let start = DebugLineOffset(usize::try_from(offset).unwrap_or(usize::MAX));
    let program = DebugLine::new(sections.line, sections.endian)
        .program(start, address_size, None, None)
        .map_err(|error| locate(error.into()))?;
    let header = program.header();
    budget.spend(header.header_length()).map_err(locate)?;

    let digest = |base: u64, name: AttributeValue<Slice<'_>>| {
        let text = match name {
            AttributeValue::String(text) => Some(text.slice()),
            AttributeValue::DebugLineStrRef(at) => string_at(sections.line_str, at.0 as u64),
            AttributeValue::DebugStrRef(at) => string_at(sections.str, at.0 as u64),
            _ => None,
        };
        // A name that we cannot read is taken to differ from every other table's.
        text.map_or_else(
            || Ok(text_digest(offset, format!("{name:?}").as_bytes())),
            |text| digest(base, text),
        )
    };

    // Before DWARF 5, directory 0 is the unit's and file 0 is none, and neither is in the table.
    let (mut directories, mut files) =
        if header.version() < 5 { (vec![comp_dir], vec![0]) } else { (Vec::new(), Vec::new()) };
    for directory in header.include_directories() {
        directories.push(digest(comp_dir, *directory)?);
    }
    files.reserve(header.file_names().len());
    for file in header.file_names() {
        let directory =
            usize::try_from(file.directory_index()).ok().and_then(|at| directories.get(at));
        files.push(digest(*directory.unwrap_or(&comp_dir), file.path_name())?);
    }
    Ok(files)
}

/// The same for a table as compilers write DWARF 5, in a quarter of the time. Anything else, and
/// anything wrong, is left to gimli.
fn usual_digests(
    sections: &Sections<'_>,
    offset: u64,
    comp_dir: u64,
    budget: &Budget,
    digest: impl Fn(u64, &[u8]) -> Result<u64>,
) -> Option<Vec<u64>> {
    const PATH: [u8; 2] = [DW_LNCT_path.0 as u8, DW_FORM_line_strp.0 as u8];
    const DIRECTORY: [u8; 2] = [DW_LNCT_directory_index.0 as u8, DW_FORM_udata.0 as u8];
    const MD5: [u8; 2] = [DW_LNCT_MD5.0 as u8, DW_FORM_data16.0 as u8];

    let mut table = Slice::new(sections.line.get(offset.try_into().ok()?..)?, sections.endian);
    let (length, Format::Dwarf32) = table.read_initial_length().ok()? else { return None };
    table.truncate(length).ok()?;
    (table.read_u16() == Ok(5) && table.skip(2).is_ok()).then_some(())?;
    let length = table.read_offset(Format::Dwarf32).ok()?;
    (table.truncate(length).is_ok() && budget.spend(length).is_ok()).then_some(())?;
    // Five bytes describe the program, and then one each of its opcodes from the first.
    let opcodes = table.skip(5).and_then(|()| table.read_u8()).ok()?.checked_sub(1)?;
    table.skip(opcodes.into()).ok()?;

    let mut list = |directories: &[u64]| {
        let fields = usize::from(table.read_u8().ok()?);
        let (has_directory, rest) = match table.split(2 * fields).ok()?.as_chunks().0 {
            [PATH] => (false, 0),
            [PATH, DIRECTORY] => (true, 0),
            [PATH, DIRECTORY, MD5] => (true, 16),
            _ => return None,
        };
        let count = usize::try_from(table.read_uleb128().ok()?).ok()?;
        let mut digests = Vec::with_capacity(count.min(table.len()));
        for _ in 0..count {
            let path = string_at(sections.line_str, table.read_u32().ok()?.into())?;
            let directory = if has_directory { table.read_uleb128().ok()? } else { 0 };
            table.skip(rest).ok()?;
            let base = usize::try_from(directory).ok().and_then(|at| directories.get(at));
            digests.push(digest(*base.unwrap_or(&comp_dir), path).ok()?);
        }
        Some(digests)
    };
    let directories = list(&[])?;
    list(&directories)
}
