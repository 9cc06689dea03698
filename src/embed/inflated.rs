//! A copy of a debug file whose compressed sections are inflated, so that gdb can just map them.
//!
//! The headers and the allocated sections stay where they are. The other sections follow, with
//! their numbers unchanged, and then a new section header table.

use std::io;

use object::elf;
use rayon::prelude::*;

use super::plan::{ALIGNMENT, encode, file_header};
use crate::elf::{Elf, Section, SectionTable, Threads, file_range};
use crate::error::{Result, refuse};
use crate::limits::MAX_SECTION;
use crate::util::bytes::Bytes;
use crate::util::contents::{Contents, WriteAt};

pub struct Inflated<'a> {
    file: &'a Elf<'a>,
    /// The number of a section that gets other contents, and those.
    replacement: Option<(usize, &'a [u8])>,
    /// How much of the file's start is copied as it is.
    kept: usize,
    /// The copy's.
    sections: Vec<Section>,
    table: SectionTable,
}

impl<'a> Inflated<'a> {
    pub fn new(file: &'a Elf<'a>, replacement: Option<(usize, &'a [u8])>) -> Result<Inflated<'a>> {
        let fixed = file.sections.iter().filter(|section| !is_moved(section));
        let kept = fixed.map(|section| file_range(section).end).fold(file.headers_end, usize::max);
        let mut sections = file.sections.clone();
        let mut end = (kept as u64).next_multiple_of(ALIGNMENT);
        for (index, section) in sections.iter_mut().enumerate().filter(|(_, own)| is_moved(own)) {
            section.sh_size = match replacement {
                Some((replaced, contents)) if replaced == index => contents.len() as u64,
                _ if section.has(elf::SHF_COMPRESSED) => file.uncompressed_size(section)?,
                _ => section.sh_size,
            };
            section.sh_flags &= !elf::SHF_COMPRESSED.0;
            section.sh_offset = end;
            end = end.saturating_add(section.sh_size);
            if end > if file.is_64 { MAX_SECTION } else { i32::MAX as u64 } {
                refuse!("the file is too large to inflate");
            }
            end = end.next_multiple_of(ALIGNMENT);
        }
        let table = SectionTable { e_shoff: end, ..file.table };
        Ok(Inflated { file, replacement, kept, sections, table })
    }

    /// The size of the compressed sections that a copy would inflate.
    pub fn compressed_size(file: &Elf<'_>) -> u64 {
        let compressed = file.sections.iter().filter(|s| is_moved(s) && s.has(elf::SHF_COMPRESSED));
        compressed.map(|section| section.sh_size).fold(0, u64::saturating_add)
    }

    fn contents(&self, index: usize) -> Result<Bytes<'a>> {
        let (file, section) = (self.file, &self.file.sections[index]);
        match self.replacement {
            Some((replaced, contents)) if replaced == index => Ok(Bytes::Borrowed(contents)),
            // A `.zdebug_*` section stays compressed, since its name says that it is.
            _ if !section.has(elf::SHF_COMPRESSED) => Ok(Bytes::Borrowed(file.raw(section))),
            _ if file.find(".debug_info") == Some(index) => {
                file.contents_on_threads(".debug_info", Threads::AllOnUnits)
            }
            _ => file.contents(index),
        }
    }

    fn section_headers(&self) -> Vec<u8> {
        self.sections.iter().flat_map(|section| encode(self.file, section)).collect()
    }
}

fn is_moved(section: &Section) -> bool {
    section.has_contents() && !section.has(elf::SHF_ALLOC)
}

impl Contents for Inflated<'_> {
    fn size(&self) -> u64 {
        self.table.e_shoff + self.section_headers().size()
    }

    fn write_to(&self, write_at: WriteAt<'_>) -> io::Result<()> {
        let write_padded = |start: u64, bytes: &[u8]| {
            let end = start + bytes.size();
            bytes.write_to(&|offset, piece| write_at(start + offset, piece))?;
            write_at(end, &[0; ALIGNMENT as usize][..(end.wrapping_neg() % ALIGNMENT) as usize])
        };
        let header = file_header(self.file, self.table);
        write_at(0, &header)?;
        write_padded(header.size(), &self.file.data[header.len()..self.kept])?;
        let sections = self.file.sections.par_iter().enumerate().with_max_len(1);
        sections.filter(|(_, section)| is_moved(section)).try_for_each(|(index, _)| {
            let contents = self.contents(index).map_err(io::Error::other)?;
            write_padded(self.sections[index].sh_offset, &contents)
        })?;
        write_at(self.table.e_shoff, &self.section_headers())
    }
}
