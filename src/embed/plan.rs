//! Works out the tail for an edit, and where each of its bytes goes, before anything is written.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use object::{Endian, elf};
use rustix::fs::FallocateFlags;

use super::crc::{self, CrcFix};
use super::image::Image;
use super::tail::{self, HEADER_SIZE};
use super::{Edit, NewSection};
use crate::elf::{Elf, Section, SectionTable};
use crate::error::{Result, refuse};
use crate::util::contents::{Contents, WriteAt};

/// Enough for a section header table and for a compression header.
pub const ALIGNMENT: u64 = 8;

pub struct Plan<'e> {
    /// The original's sections, and then the new ones.
    sections: Vec<Section>,
    /// The number of each section of [`Edit::add`].
    placed: Vec<(usize, &'e NewSection<'e>)>,
    /// False if the edit leaves just the original file.
    pub has_tail: bool,
    /// Set if the file is to keep its CRC.
    crc_fix: Option<CrcFix>,
    /// The original's length.
    pub start: u64,
    /// The tail's header and the section name table.
    head: Vec<u8>,
    /// The section header table.
    foot: Vec<u8>,
    table: SectionTable,
}

impl<'e> Plan<'e> {
    pub fn new(image: &Image<'_>, edit: &'e Edit<'e>) -> Result<Plan<'e>> {
        let original = &image.original;
        let old_names = original.sections.get(original.names_index).filter(|names| {
            names.has_contents() && !names.has(elf::SHF_ALLOC) && !names.has(elf::SHF_COMPRESSED)
        });
        let Some(old_names) = old_names else {
            refuse!("the file has no section name table that can be extended");
        };
        let mut head = [&[0; HEADER_SIZE], original.raw(old_names)].concat();

        let mut sections = original.sections.clone();
        let mut free = edit.remove.clone();
        free.iter().for_each(|&index| sections[index] = Section::NULL);
        // Relocations would spoil a new section, and one that is gone makes tools reject the file.
        for index in 0..sections.len() {
            let subject = sections[index].subject().and_then(|subject| sections.get(subject));
            if subject == Some(&Section::NULL) && index != original.names_index {
                sections[index] = Section::NULL;
            }
        }
        let mut placed = Vec::new();
        for new in &edit.add {
            let same =
                free.iter().position(|&old| original.is_variant(&original.sections[old], new.name));
            let index = same.map_or(sections.len(), |at| free.remove(at));
            sections.resize(sections.len().max(index + 1), Section::NULL);
            sections[index] = header_for(original, new, head.len() - HEADER_SIZE)?;
            head.extend(new.name.bytes().chain([0]));
            placed.push((index, new));
        }
        let has_tail = sections != image.pristine;

        let start = original.data.len() as u64;
        let names = &mut sections[original.names_index];
        (names.sh_offset, names.sh_size) =
            (start + HEADER_SIZE as u64, (head.len() - HEADER_SIZE) as u64);
        let mut end = start + head.len() as u64;
        for &(index, new) in &placed {
            sections[index].sh_offset = end.next_multiple_of(ALIGNMENT);
            end = sections[index].sh_offset + new.data.size();
        }

        let mut table = SectionTable { e_shoff: end.next_multiple_of(ALIGNMENT), ..original.table };
        if sections.len() >= elf::SHN_LORESERVE.into() || original.table.e_shnum == 0 {
            (table.e_shnum, sections[0].sh_size) = (0, sections.len() as u64);
        } else {
            table.e_shnum = sections.len() as u16;
        }
        let foot: Vec<u8> = sections.iter().flat_map(|section| encode(original, section)).collect();
        let end = table.e_shoff + foot.len() as u64;
        if !original.is_64 && end > u32::MAX.into() {
            refuse!("a 32-bit ELF file cannot grow past 4 GiB");
        }
        let header = tail::Header {
            original_length: start,
            tail_length: end - start,
            original_table: original.table,
        };
        head[..HEADER_SIZE].copy_from_slice(&header.encode());
        Ok(Plan { sections, placed, has_tail, crc_fix: None, start, head, foot, table })
    }

    /// Whether the file has just these sections already, wherever they lie and whoever wrote them.
    pub fn is_in_place_already(&self, image: &Image<'_>) -> bool {
        let live = &image.live;
        let is_same = |(index, (planned, present)): (usize, (&Section, &Section))| match self
            .placed
            .iter()
            .find(|&&(placed, _)| placed == index)
        {
            Some((_, new)) => {
                live.is_named(present, new.name) && new.data.equals(live.raw(present))
            }
            None => planned == present || index == live.names_index,
        };
        self.sections.len() == live.sections.len()
            && image.trailer != tail::Trailer::UnfinishedTail
            && self.sections.iter().zip(&live.sections).enumerate().skip(1).all(is_same)
    }

    /// Makes the plan give the new file the CRC-32 of the old one.
    pub fn keep_crc(&mut self, image: &Image<'_>) {
        let Image { live, original, .. } = image;
        let old_header = file_header(live, live.table);
        let body = image.crc_from(old_header.len());
        // What a killed run left behind was never part of the file that the link describes.
        let old_tail = if image.has_tail() { &live.data[original.data.len()..] } else { &[] };
        let wanted = crc::joined([&crc::of(&old_header), &body, &crc::of(old_tail)]).finalize();
        let before_tail =
            |plan: &Plan<'_>| crc::joined([&crc::of(&plan.file_header(original)), &body]);
        // Removing an index leaves an empty tail if the bare original has another CRC.
        if self.has_tail || before_tail(self).finalize() != wanted {
            self.has_tail = true;
            self.crc_fix = Some(CrcFix { wanted, before_tail: before_tail(self) });
        }
    }

    /// Hands `write` each piece of the tail, with its offset in `file`.
    pub fn append(&self, file: &File, write: WriteAt<'_>) -> io::Result<()> {
        // Only a hint: blocks that are reserved at once are filled faster.
        let _ = rustix::fs::fallocate(file, FallocateFlags::KEEP_SIZE, self.start, self.size());
        self.tail().write_to(&|offset, piece| write(self.start + offset, piece))
    }

    /// The tail as the file is to have it.
    pub fn tail(&self) -> impl Contents {
        crc::Fixed { tail: self, fix: self.crc_fix.as_ref() }
    }

    /// Whether the file holds this tail's header.
    pub fn has_started_in(&self, file: &File) -> io::Result<bool> {
        let mut header = [0; HEADER_SIZE];
        let length = file.read_at(&mut header, self.start)?;
        header[tail::SPARE].fill(0);
        Ok(header[..length] == self.head[..HEADER_SIZE])
    }

    pub fn file_header(&self, original: &Elf<'_>) -> Vec<u8> {
        file_header(original, if self.has_tail { self.table } else { original.table })
    }
}

/// The tail. Its header comes first, so that a later run knows one that was never finished.
impl Contents for Plan<'_> {
    fn size(&self) -> u64 {
        if self.has_tail { self.table.e_shoff + self.foot.size() - self.start } else { 0 }
    }

    fn write_to(&self, write_at: WriteAt<'_>) -> io::Result<()> {
        if !self.has_tail {
            return Ok(());
        }
        write_at(0, &self.head)?;
        let mut end = self.head.size();
        let sections =
            self.placed.iter().map(|(at, new)| (self.sections[*at].sh_offset, &*new.data));
        for (offset, contents) in
            sections.chain([(self.table.e_shoff, &self.foot as &dyn Contents)])
        {
            let start = offset - self.start;
            write_at(end, &[0; ALIGNMENT as usize][..(start - end) as usize])?;
            contents.write_to(&|offset, piece| write_at(start + offset, piece))?;
            end = start + contents.size();
        }
        Ok(())
    }
}

/// The file's header, pointing at `table`.
pub fn file_header(file: &Elf<'_>, table: SectionTable) -> Vec<u8> {
    let (e_shoff, e_shnum, size) = if file.is_64 { (0x28, 0x3c, 64) } else { (0x20, 0x30, 52) };
    let mut header = file.data[..size].to_vec();
    let mut put = |at: usize, bytes: &[u8]| header[at..at + bytes.len()].copy_from_slice(bytes);
    put(e_shoff, &word(file, table.e_shoff));
    put(e_shnum, &file.endian.write_u16(table.e_shnum));
    put(e_shnum + 2, &file.endian.write_u16(table.e_shstrndx));
    header
}

fn header_for(file: &Elf<'_>, new: &NewSection<'_>, name_offset: usize) -> Result<Section> {
    let Ok(sh_name) = name_offset.try_into() else { refuse!("the section name table is full") };
    let is_compressed = new.flags & elf::SHF_COMPRESSED.0 != 0;
    Ok(Section {
        sh_name,
        sh_type: elf::SHT_PROGBITS,
        sh_flags: new.flags,
        sh_size: new.data.size(),
        sh_addralign: if is_compressed { word(file, 0).len() as u64 } else { 1 },
        sh_entsize: new.entry_size,
        ..Section::NULL
    })
}

/// Both classes have the same fields in the same order.
pub fn encode(file: &Elf<'_>, s: &Section) -> Vec<u8> {
    let (half, word) = (|value| file.endian.write_u32(value).to_vec(), |value| word(file, value));
    [
        half(s.sh_name),
        half(s.sh_type.0),
        word(s.sh_flags),
        word(s.sh_addr),
        word(s.sh_offset),
        word(s.sh_size),
        half(s.sh_link),
        half(s.sh_info),
        word(s.sh_addralign),
        word(s.sh_entsize),
    ]
    .concat()
}

fn word(file: &Elf<'_>, value: u64) -> Vec<u8> {
    if file.is_64 {
        file.endian.write_u64(value).into()
    } else {
        file.endian.write_u32(value as u32).into()
    }
}
