//! Both index formats, as `dump`, `verify` and `stats` read them, and `lookup`.
#![no_main]

use dwindex_fuzz::{DWARF, elf_with, use_one_thread};

libfuzzer_sys::fuzz_target!(init: use_one_thread(), |input: &[u8]| {
    let names = [&[".gdb_index", ".debug_names"][..], &DWARF].concat();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, elf_with(&names, input)).unwrap();
    dwindex::use_every_reader(file.path());
});
