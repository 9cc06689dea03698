//! The first stage: from a file to the bytes of its sections.
//!
//! [`Elf`] hides class and byte order behind plain integers, so that no later stage is generic.

mod compression;
mod core_dump;
mod dynamic;
mod faults;
mod input;
mod relocate;
mod symbols;
pub mod wait;

use object::read::elf::{FileHeader, NoteIterator, ProgramHeader, SectionHeader};
use object::{Endianness, ReadRef, elf};

#[cfg(fuzzing)]
pub use self::compression::inflate_in_three;
pub use self::compression::{InOrder, Stream, Threads};
pub use self::core_dump::mapped_files;
pub use self::faults::Faults;
pub use self::input::{FileId, Input, Lock, changed_by_another, open_now, open_regular};
use crate::error::{Error, Kind, Printable, Result, refuse};
use crate::util::bytes::Bytes;

type Elf32 = elf::FileHeader32<Endianness>;
type Elf64 = elf::FileHeader64<Endianness>;

const RELOCATION_TYPES: [elf::SectionType; 3] = [elf::SHT_REL, elf::SHT_RELA, elf::SHT_CREL];

/// An ELF file's headers.
#[derive(Clone)]
pub struct Elf<'a> {
    pub data: Bytes<'a>,
    pub is_64: bool,
    pub endian: Endianness,
    file_type: elf::FileType,
    /// Whether any section is code, data or relocations.
    links: bool,
    machine: elf::Machine,
    pub table: SectionTable,
    pub sections: Vec<Section>,
    /// The number of the section that holds the sections' names.
    pub names_index: usize,
    /// Where the last thing that a header describes ends.
    pub image_end: u64,
    /// Where the file header and the program headers end.
    pub headers_end: usize,
}

/// The fields of the file header that locate the section header table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SectionTable {
    pub e_shoff: u64,
    pub e_shnum: u16,
    pub e_shstrndx: u16,
}

/// A section header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Section {
    pub sh_name: u32,
    pub sh_type: elf::SectionType,
    pub sh_flags: u64,
    pub sh_addr: u64,
    pub sh_offset: u64,
    pub sh_size: u64,
    pub sh_link: u32,
    pub sh_info: u32,
    pub sh_addralign: u64,
    pub sh_entsize: u64,
}

impl Section {
    pub const NULL: Section = Section {
        sh_name: 0,
        sh_type: elf::SHT_NULL,
        sh_flags: 0,
        sh_addr: 0,
        sh_offset: 0,
        sh_size: 0,
        sh_link: 0,
        sh_info: 0,
        sh_addralign: 0,
        sh_entsize: 0,
    };

    fn read<H: SectionHeader>(header: &H, endian: H::Endian) -> Section {
        Section {
            sh_name: header.sh_name(endian),
            sh_type: header.sh_type(endian),
            sh_flags: header.sh_flags(endian).0,
            sh_addr: header.sh_addr(endian).into(),
            sh_offset: header.sh_offset(endian).into(),
            sh_size: header.sh_size(endian).into(),
            sh_link: header.sh_link(endian),
            sh_info: header.sh_info(endian),
            sh_addralign: header.sh_addralign(endian).into(),
            sh_entsize: header.sh_entsize(endian).into(),
        }
    }

    pub fn has(&self, flag: elf::SectionFlags) -> bool {
        self.sh_flags & flag.0 != 0
    }

    /// Whether any of the file's bytes belong to it.
    pub fn has_contents(&self) -> bool {
        self.sh_size != 0 && self.sh_type != elf::SHT_NOBITS && self.sh_type != elf::SHT_NULL
    }

    /// The number of the section that this one relocates or otherwise only describes.
    pub fn subject(&self) -> Option<usize> {
        let subject = if RELOCATION_TYPES.contains(&self.sh_type) || self.has(elf::SHF_INFO_LINK) {
            self.sh_info
        } else if self.has(elf::SHF_LINK_ORDER) {
            self.sh_link
        } else {
            0
        };
        (subject != 0 && !self.has(elf::SHF_ALLOC)).then_some(subject as usize)
    }

    fn is_for_linking(&self) -> bool {
        self.has(elf::SHF_EXECINSTR)
            || self.has(elf::SHF_WRITE)
            || RELOCATION_TYPES.contains(&self.sh_type)
    }
}

impl<'a> Elf<'a> {
    /// Reads the headers, and checks that every section lies in the file.
    pub fn parse(data: Bytes<'a>) -> Result<Elf<'a>> {
        Elf::parse_with(data, None)
    }

    /// As [`Elf::parse`], but `table` overrides what the file header says.
    pub fn parse_with(data: Bytes<'a>, table: Option<SectionTable>) -> Result<Elf<'a>> {
        match *data {
            [] => Err(Error::new(Kind::NotElf, "not an ELF file: it is empty")),
            [0x7f, b'E', b'L', b'F', 1, ..] => Elf::parse_class::<Elf32>(data, table),
            [0x7f, b'E', b'L', b'F', ..] => Elf::parse_class::<Elf64>(data, table),
            _ => Err(Error::new(Kind::NotElf, "not an ELF file")),
        }
    }

    fn parse_class<H>(data: Bytes<'a>, table: Option<SectionTable>) -> Result<Elf<'a>>
    where
        H: FileHeader<Endian = Endianness>,
    {
        let header = H::parse(&*data).map_err(damaged)?;
        let endian = header.endian().map_err(damaged)?;
        let table = table.unwrap_or(SectionTable {
            e_shoff: header.e_shoff(endian).into(),
            e_shnum: header.e_shnum(endian),
            e_shstrndx: header.e_shstrndx(endian).0,
        });
        let headers = section_headers(header, endian, &data, table)?;
        let sections: Vec<Section> = headers.iter().map(|h| Section::read(h, endian)).collect();
        let names_index = match sections.first() {
            Some(first) if table.e_shstrndx == elf::SHN_XINDEX.0 => first.sh_link as usize,
            _ => table.e_shstrndx.into(),
        };
        if !sections.is_empty() && names_index >= sections.len() {
            return Err(damaged("the section name table does not exist"));
        }

        let length = data.len() as u64;
        let mut image_end =
            (size_of::<H>() as u64).max(table.e_shoff + size_of_val(headers) as u64);
        for (index, section) in sections.iter().enumerate().filter(|(_, s)| s.has_contents()) {
            image_end = image_end.max(section.sh_offset.saturating_add(section.sh_size));
            if image_end > length {
                return Err(damaged(format_args!("section {index} reaches past the file's end")));
            }
        }
        let segments = header.program_headers(endian, &*data).map_err(damaged)?;
        let mut headers_end = size_of::<H>();
        if !segments.is_empty() {
            let start: u64 = header.e_phoff(endian).into();
            headers_end = headers_end.max(start as usize + size_of_val(segments));
        }
        image_end = image_end.max(headers_end as u64);
        let mut file = Elf {
            is_64: header.is_type_64(),
            endian,
            file_type: header.e_type(endian),
            links: sections.iter().any(Section::is_for_linking),
            machine: header.e_machine(endian),
            table,
            sections,
            names_index,
            image_end,
            headers_end,
            data: data.clone(),
        };
        // A separate debug file keeps the program's segments, which describe none of its bytes.
        if !file.is_debug_only() {
            let ranges = segments.iter().map(|segment| segment.file_range(endian));
            let ends = ranges.filter_map(|(offset, size)| offset.checked_add(size));
            file.image_end = ends.filter(|&end| end <= length).fold(image_end, u64::max);
        }
        Ok(file)
    }

    /// The section's bytes as the file holds them, compressed or not.
    pub fn raw(&self, section: &Section) -> &[u8] {
        &self.data[file_range(section)]
    }

    /// Whether the section's name is `name`.
    pub fn is_named(&self, section: &Section, name: &str) -> bool {
        let rest = self.name_onwards(section).strip_prefix(name.as_bytes());
        section.sh_type != elf::SHT_NULL && rest.is_some_and(|rest| rest.first() == Some(&0))
    }

    fn name_onwards(&self, section: &Section) -> &[u8] {
        let names = self.raw(&self.sections[self.names_index]);
        names.get(section.sh_name as usize..).unwrap_or_default()
    }

    pub fn name(&self, section: &Section) -> &[u8] {
        self.name_onwards(section).split(|&byte| byte == 0).next().unwrap_or_default()
    }

    /// Whether the section is called `name`, or `.zdebug_x` for `.debug_x`.
    pub fn is_variant(&self, section: &Section, name: &str) -> bool {
        self.is_named(section, name)
            || self.name_onwards(section).starts_with(b".zdebug_")
                && self.is_named(section, &name.replace(".debug_", ".zdebug_"))
    }

    /// The numbers of the sections that are [variants](Elf::is_variant) of `name`.
    pub fn find_all(&self, name: &str) -> impl Iterator<Item = usize> {
        (0..self.sections.len()).filter(move |&index| self.is_variant(&self.sections[index], name))
    }

    /// The number of the first section called `name` that has contents, once it is inflated.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.find_all(name).find(|&index| {
            let section = &self.sections[index];
            section.has_contents() && !matches!(self.uncompressed_size(section), Ok(0))
        })
    }

    /// A section's contents: inflated, and in a relocatable file relocated.
    pub fn contents(&self, index: usize) -> Result<Bytes<'a>> {
        self.contents_on(index, Threads::One)
    }

    fn contents_on(&self, index: usize, threads: Threads) -> Result<Bytes<'a>> {
        let section = &self.sections[index];
        let load = || {
            let bytes = compression::inflate(self, section, threads)?;
            if self.is_relocatable() { relocate::relocate(self, index, bytes) } else { Ok(bytes) }
        };
        load().map_err(|error| error.at(&Printable(self.name(section)).to_string(), 0))
    }

    pub fn uncompressed_size(&self, section: &Section) -> Result<u64> {
        compression::declared_size(self, section)
    }

    pub fn is_compressed(&self, section: &Section) -> bool {
        section.has(elf::SHF_COMPRESSED) || self.name_onwards(section).starts_with(b".zdebug_")
    }

    /// `contents`, compressed as the section's are.
    pub fn compressed_like(
        &self,
        section: &Section,
        contents: Bytes<'static>,
    ) -> Result<Bytes<'static>> {
        compression::deflate_like(self, section, contents)
    }

    /// The contents of the section called `name`, or nothing.
    pub fn contents_of(&self, name: &str) -> Result<Bytes<'a>> {
        self.contents_on_threads(name, Threads::One)
    }

    /// The same, but threads may inflate it together. The caller must then hold no lock that another
    /// task may want.
    pub fn contents_on_threads(&self, name: &str, threads: Threads) -> Result<Bytes<'a>> {
        self.find(name).map_or(Ok(Bytes::default()), |index| self.contents_on(index, threads))
    }

    /// The stream of the section called `name`, if inflating is all that its contents need.
    pub fn stream_of(&self, name: &str) -> Option<Stream<'_>> {
        let section = &self.sections[self.find(name).filter(|_| !self.is_relocatable())?];
        compression::stream(self, section).ok()?
    }

    /// The bytes that the file holds for the section called `name`, or nothing.
    pub fn stored(&self, name: &str) -> Bytes<'a> {
        self.data.slice(self.find(name).map_or(0..0, |index| file_range(&self.sections[index])))
    }

    /// Whether this is an object file or a kernel module.
    pub fn is_relocatable(&self) -> bool {
        self.file_type == elf::ET_REL && !self.is_container()
    }

    /// Whether this is a shared library, or a program that is position-independent.
    pub fn is_shared(&self) -> bool {
        self.file_type == elf::ET_DYN
    }

    /// Whether this only holds sections for another file, as dwz's common files and `.dwo` files
    /// do. They have the type of an object file, but nothing to link.
    pub fn is_container(&self) -> bool {
        self.file_type == elf::ET_REL && !self.links
    }

    /// Whether this is a separate debug file: its code has addresses but no bytes.
    pub fn is_debug_only(&self) -> bool {
        let is_code = |s: &&Section| s.has(elf::SHF_EXECINSTR) || s.sh_type == elf::SHT_DYNAMIC;
        let mut program = self.sections.iter().filter(|s| s.has(elf::SHF_ALLOC));
        program.clone().any(|s| s.sh_type == elf::SHT_NOBITS && !s.has(elf::SHF_WRITE))
            && !program.any(|s| is_code(&s) && s.has_contents())
    }

    /// Where a debugger finds code and data. Thread-local sections are only templates.
    pub fn allocated_ranges(&self) -> Vec<std::ops::Range<u64>> {
        self.ranges(|section| !section.has(elf::SHF_TLS))
    }

    pub fn code_ranges(&self) -> Vec<std::ops::Range<u64>> {
        self.ranges(|section| section.has(elf::SHF_EXECINSTR))
    }

    fn ranges(&self, is_wanted: fn(&Section) -> bool) -> Vec<std::ops::Range<u64>> {
        let placed = self.sections.iter().zip(relocate::addresses(self));
        placed
            .filter(|(s, _)| s.has(elf::SHF_ALLOC) && is_wanted(s) && s.sh_size != 0)
            .map(|(s, address)| address..address.saturating_add(s.sh_size))
            .collect()
    }

    pub fn has_signed_addresses(&self) -> bool {
        matches!(self.machine, elf::EM_MIPS | elf::EM_MIPS_RS3_LE)
    }

    /// See [`symbols::sizes_at_zero`].
    pub fn sizes_at_zero(&self) -> Option<Vec<u64>> {
        symbols::sizes_at_zero(self)
    }

    pub fn byte_order(&self) -> gimli::RunTimeEndian {
        match self.endian {
            Endianness::Little => gimli::RunTimeEndian::Little,
            Endianness::Big => gimli::RunTimeEndian::Big,
        }
    }

    pub fn build_id(&self) -> Option<&[u8]> {
        self.sections.iter().filter(|s| s.sh_type == elf::SHT_NOTE).find_map(|section| {
            // Notes have the same layout in both classes.
            let data = self.raw(section);
            let notes = NoteIterator::<Elf64>::new(self.endian, section.sh_addralign, data).ok()?;
            let mut notes = notes.map_while(|note| note.ok());
            let note = notes.find(|note| {
                note.name() == elf::ELF_NOTE_GNU && note.n_type(self.endian) == elf::NT_GNU_BUILD_ID
            })?;
            Some(note.desc()).filter(|id| !id.is_empty())
        })
    }
}

fn section_headers<'d, H: FileHeader>(
    header: &H,
    endian: H::Endian,
    data: &'d [u8],
    table: SectionTable,
) -> Result<&'d [H::SectionHeader]> {
    if table.e_shoff == 0 {
        return Ok(&[]);
    }
    if usize::from(header.e_shentsize(endian)) != size_of::<H::SectionHeader>() {
        return Err(damaged("the section headers have the wrong size"));
    }
    let read = |count: u64| {
        let count = usize::try_from(count).ok()?;
        data.read_slice_at::<H::SectionHeader>(table.e_shoff, count).ok()
    };
    let count = match table.e_shnum {
        // Extended numbering: the count is in the first header.
        0 => read(1).map(|first| first[0].sh_size(endian).into()),
        count => Some(count.into()),
    };
    match count.and_then(read) {
        Some(headers) if !headers.is_empty() => Ok(headers),
        _ => refuse!("truncated or damaged ELF file: the section headers lie past its end"),
    }
}

/// Where the section's bytes lie. `Elf::parse` has checked that they are in the file.
pub fn file_range(section: &Section) -> std::ops::Range<usize> {
    if !section.has_contents() {
        return 0..0;
    }
    section.sh_offset as usize..(section.sh_offset + section.sh_size) as usize
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::refused(format_args!("truncated or damaged ELF file: {cause}"))
}
