//! Reads the file names of a line table, which `DW_AT_decl_file` refers to by number.
//!
//! Each unit numbers its files in its own way. All that an index needs is to tell whether two units mean
//! the same file, so a name is kept only as a digest. Only `lookup` needs the text. The rows of the table are never read.

use std::hash::BuildHasher;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use foldhash::quality::FixedState;
use gimli::constants::*;
use gimli::{AttributeValue, DebugLine, DebugLineOffset, Format, LineProgramHeader, Reader};

use super::sections::{Sections, Slice, string_at};
use super::unit::Unit;
use crate::error::Result;
use crate::limits::Budget;
use crate::util::paths;

pub fn text_digest(seed: u64, text: &[u8]) -> u64 {
    FixedState::default().hash_one((seed, text))
}

/// A digest for each value of `DW_AT_decl_file`. Zero stands for no file.
///
/// A relative name is digested with `comp_dir`, the digest of the unit's directory.
pub fn file_digests(
    program: &super::Program<'_>,
    sections: &Sections<'_>,
    offset: u64,
    address_size: u8,
    comp_dir: u64,
) -> Result<Vec<u64>> {
    let budget = &program.budget;
    match program.fast_paths.then(|| usual_digests(sections, offset, comp_dir, budget)).flatten() {
        Some(files) => Ok(files),
        None => any_digests(sections, offset, address_size, comp_dir, budget)
            .map_err(|error| sections.locate(error, ".debug_line", offset)),
    }
}

/// A line table's file names, as text.
pub struct FileTable<'d> {
    header: LineProgramHeader<Slice<'d>>,
    sections: Sections<'d>,
    comp_dir: Vec<u8>,
}

impl<'d> FileTable<'d> {
    /// The one at `offset`, for a unit that is not split.
    pub fn read(
        program: &'d super::Program<'_>,
        unit: &Unit,
        offset: u64,
        comp_dir: &[u8],
    ) -> Result<FileTable<'d>> {
        let sections = program.sections(unit.origin);
        let header = header(&sections, offset, unit.encoding.address_size, &program.budget);
        let header = header.map_err(|error| sections.locate(error, ".debug_line", offset))?;
        Ok(FileTable { header, sections, comp_dir: comp_dir.into() })
    }

    /// The file's name, joined to its directory and the unit's.
    pub fn path(&self, number: u64) -> Option<Vec<u8>> {
        let file = self.header.file(number)?;
        let directory = file.directory(&self.header).and_then(|own| text(&self.sections, own));
        // In DWARF 5, the first directory is the unit's.
        let comp_dir =
            Some(&*self.comp_dir).filter(|_| file.directory_index() != 0 || directory.is_none());
        let parts = [comp_dir, directory, Some(text(&self.sections, file.path_name())?)];
        let path = PathBuf::from_iter(parts.into_iter().flatten().map(paths::from_bytes));
        Some(PathBuf::from_iter(path.components()).into_os_string().into_vec())
    }
}

fn header<'d>(
    sections: &Sections<'d>,
    offset: u64,
    address_size: u8,
    budget: &Budget,
) -> Result<LineProgramHeader<Slice<'d>>> {
    let start = DebugLineOffset(usize::try_from(offset).unwrap_or(usize::MAX));
    let program =
        DebugLine::new(sections.line, sections.endian).program(start, address_size, None, None)?;
    budget.spend(program.header().header_length())?;
    Ok(program.header().clone())
}

fn text<'d>(sections: &Sections<'d>, name: AttributeValue<Slice<'d>>) -> Option<&'d [u8]> {
    match name {
        AttributeValue::String(text) => Some(text.slice()),
        AttributeValue::DebugLineStrRef(at) => string_at(sections.line_str, at.0 as u64),
        AttributeValue::DebugStrRef(at) => string_at(sections.str, at.0 as u64),
        _ => None,
    }
}

fn path_digest(directory: u64, path: &[u8], budget: &Budget) -> Result<u64> {
    budget.spend(path.len())?;
    Ok(text_digest(if path.starts_with(b"/") { 0 } else { directory }, path))
}

fn any_digests(
    sections: &Sections<'_>,
    offset: u64,
    address_size: u8,
    comp_dir: u64,
    budget: &Budget,
) -> Result<Vec<u64>> {
    let header = header(sections, offset, address_size, budget)?;
    let digest = |base: u64, name: AttributeValue<Slice<'_>>| {
        // A name that we cannot read is taken to differ from every other table's.
        text(sections, name).map_or_else(
            || Ok(text_digest(offset, format!("{name:?}").as_bytes())),
            |text| path_digest(base, text, budget),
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

/// The fast path, for a table as compilers write it in DWARF 5. It takes a quarter of the time that
/// gimli does, which saves 5% of indexing a kernel. Any other table, and any fault, is left to
/// gimli.
fn usual_digests(
    sections: &Sections<'_>,
    offset: u64,
    comp_dir: u64,
    budget: &Budget,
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
            digests.push(path_digest(*base.unwrap_or(&comp_dir), path, budget).ok()?);
        }
        Some(digests)
    };
    let directories = list(&[])?;
    list(&directories)
}

#[cfg(test)]
mod tests {
    use gimli::RunTimeEndian;

    use super::*;

    /// Two directories and three files, as gcc writes them or with clang's MD5 sums.
    fn table(endian: RunTimeEndian, has_sums: bool) -> Vec<u8> {
        let is_big = endian == RunTimeEndian::Big;
        let word =
            |n: usize| if is_big { (n as u32).to_be_bytes() } else { (n as u32).to_le_bytes() };
        let mut header = vec![1, 1, 1, 0xfb, 14, 4, 0, 1, 1];
        header.extend([1, 1, 0x1f, 2].into_iter().chain(word(0)).chain(word(5)));
        header.extend(if has_sums {
            &[3, 1, 0x1f, 2, 0xf, 5, 0x1e, 3][..]
        } else {
            &[2, 1, 0x1f, 2, 0xf, 3]
        });
        for (path, directory) in [(9, 0), (9, 1), (0, 1)] {
            header.extend(word(path).into_iter().chain([directory]));
            header.extend(vec![0xab; 16 * usize::from(has_sums)]);
        }
        let version = if is_big { [0, 5, 8, 0] } else { [5, 0, 8, 0] };
        [&word(header.len() + 8)[..], &version, &word(header.len()), &header].concat()
    }

    #[test]
    fn a_usual_table_reads_as_gimli_reads_it_however_damaged() {
        let read = |line: &[u8], endian| {
            let mut sections = Sections::default();
            (sections.line, sections.line_str, sections.endian) =
                (line, b"/src\0lib\0a.c\0", endian);
            let budget = Budget::new();
            (usual_digests(&sections, 0, 7, &budget), any_digests(&sections, 0, 8, 7, &budget).ok())
        };
        for endian in [RunTimeEndian::Little, RunTimeEndian::Big] {
            for whole in [table(endian, false), table(endian, true)] {
                let (usual, any) = read(&whole, endian);
                assert_eq!((usual.as_ref().map(Vec::len), &usual), (Some(3), &any));
                for (at, byte) in (0..whole.len()).flat_map(|at| (0..=255).map(move |b| (at, b))) {
                    let mut damaged = whole.clone();
                    damaged[at] = byte;
                    if let (Some(usual), Some(any)) = read(&damaged, endian) {
                        assert_eq!(usual, any, "{byte:#x} at {at}");
                    }
                }
            }
        }
    }
}
