//! A line table's file names, as digests: enough to tell whether two units mean the same file.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use gimli::{AttributeValue, DebugLine, DebugLineOffset};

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
    let start = DebugLineOffset(usize::try_from(offset).unwrap_or(usize::MAX));
    let program = DebugLine::new(sections.line, sections.endian)
        .program(start, address_size, None, None)
        .map_err(|error| locate(error.into()))?;
    let header = program.header();
    budget.spend(header.header_length()).map_err(locate)?;

    let digest = |base: u64, name: AttributeValue<Slice<'_>>| -> Result<u64> {
        let text = match name {
            AttributeValue::String(text) => Some(text.slice()),
            AttributeValue::DebugLineStrRef(at) => string_at(sections.line_str, at.0 as u64),
            AttributeValue::DebugStrRef(at) => string_at(sections.str, at.0 as u64),
            _ => None,
        };
        // A name that we cannot read is taken to differ from every other table's.
        let Some(text) = text else {
            return Ok(text_digest(offset, format!("{name:?}").as_bytes()));
        };
        budget.spend(text.len()).map_err(locate)?;
        Ok(text_digest(if text.starts_with(b"/") { 0 } else { base }, text))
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
