//! Abbreviations, DIEs and everything that they refer to.
#![no_main]

libfuzzer_sys::fuzz_target!(init: dwindex_fuzz::use_one_thread(), |sections: &[u8]| {
    let file = dwindex_fuzz::elf_with(&dwindex_fuzz::DWARF, sections);
    let _ = dwindex::gdb_index(&file, &dwindex::Options::new());
});
