//! Reads the symbols at address zero. They tell a function that really lies there from a discarded
//! one.

use object::read::elf::{FileHeader, Sym};
use object::{Endianness, elf, pod};

use super::{Elf, Elf32, Elf64};

/// The size of each function that starts at address zero, 1 for each variable there, and 0 for
/// each label. `None` if
/// the file has no symbols to tell that by.
pub fn sizes_at_zero(file: &Elf<'_>) -> Option<Vec<u64>> {
    let table = file.sections.iter().find(|section| section.sh_type == elf::SHT_SYMTAB)?;
    let read = if file.is_64 { sizes::<Elf64> } else { sizes::<Elf32> };
    read(file, file.raw(table))
}

fn sizes<H: FileHeader<Endian = Endianness>>(file: &Elf<'_>, table: &[u8]) -> Option<Vec<u64>> {
    let size = |symbol: &H::Sym| match (symbol.st_type(), symbol.st_value(file.endian).into()) {
        _ if symbol.is_undefined(file.endian) => None,
        // The lowest bit marks Thumb and microMIPS code.
        (elf::STT_FUNC, 0 | 1) => Some(symbol.st_size(file.endian).into()),
        (elf::STT_OBJECT, 0) => Some(1),
        // A label in assembler, which says nothing of its size.
        (elf::STT_NOTYPE, 0) if symbol.st_shndx(file.endian) != elf::SHN_ABS => Some(0),
        _ => None,
    };
    let mut sizes = Vec::from_iter(pod::slice_from_all_bytes(table).ok()?.iter().filter_map(size));
    sizes.sort_unstable();
    Some(sizes)
}
