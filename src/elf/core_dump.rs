//! The files that a process had mapped, from the `NT_FILE` note of its core dump.
//!
//! Only the program headers and the notes are read, so a dump that was cut short will do.

use gimli::{EndianSlice, Reader, RunTimeEndian};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endian, Endianness, elf};

use super::{Elf32, Elf64};

/// The path of each mapping that starts at its file's start, as an ELF file's first one does.
pub fn mapped_files(core: &[u8]) -> Option<Vec<&[u8]>> {
    read::<Elf64>(core).or_else(|| read::<Elf32>(core))
}

fn read<H: FileHeader<Endian = Endianness>>(core: &[u8]) -> Option<Vec<&[u8]>> {
    let header = H::parse(core).ok()?;
    let endian = header.endian().ok()?;
    let segments = header.program_headers(endian, core).ok()?;
    let notes = segments.iter().find_map(|segment| segment.notes(endian, core).ok()?)?;
    let note = notes
        .map_while(Result::ok)
        .find(|note| note.name() == elf::ELF_NOTE_CORE && note.n_type(endian) == elf::NT_FILE)?;

    let order = if endian.is_big_endian() { RunTimeEndian::Big } else { RunTimeEndian::Little };
    let mut rest = EndianSlice::new(note.desc(), order);
    let mut word = || rest.read_address(size_of::<H::Word>() as u8).ok();
    let (count, _page_size) = (word()?, word()?);
    let offset = |_| word().zip(word()).and_then(|(_start, _end)| word());
    let offsets: Vec<u64> = (0..count).map(offset).collect::<Option<_>>()?;
    let paths = rest.slice().split(|&byte| byte == 0).zip(offsets);
    Some(paths.filter_map(|(path, offset)| (offset == 0).then_some(path)).collect())
}
