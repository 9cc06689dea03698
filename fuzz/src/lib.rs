//! What the fuzz targets share.

use object::write::Object;
use object::{Architecture, BinaryFormat, Endianness, SectionKind};

/// Stands between the sections in a target's input. `scripts/fuzz` writes seeds with it.
const SEPARATOR: &[u8] = b"|NEXT|";

/// Keeps all work on the calling thread, where the fuzzer sees it.
pub fn use_one_thread() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
}

/// A shared library whose sections are called `names`, and hold the parts of `input`.
pub fn elf_with(names: &[&str], mut input: &[u8]) -> Vec<u8> {
    let mut file = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    for name in names {
        let end = input.windows(SEPARATOR.len()).position(|bytes| bytes == SEPARATOR);
        let (part, rest) = input.split_at(end.unwrap_or(input.len()));
        input = rest.get(SEPARATOR.len()..).unwrap_or_default();
        let id = file.add_section(Vec::new(), name.as_bytes().into(), SectionKind::Debug);
        file.set_section_data(id, part, 1);
    }
    let mut bytes = file.write().unwrap();
    bytes[16] = 3; // ET_DYN
    bytes
}

/// DWARF's sections, in the order of `scripts/fuzz`.
pub const DWARF: [&str; 11] = [
    ".debug_abbrev",
    ".debug_info",
    ".debug_str",
    ".debug_types",
    ".debug_str_offsets",
    ".debug_addr",
    ".debug_aranges",
    ".debug_ranges",
    ".debug_rnglists",
    ".debug_line_str",
    ".debug_line",
];
