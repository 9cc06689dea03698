//! ELF headers, compressed sections and relocations.
#![no_main]

libfuzzer_sys::fuzz_target!(init: dwindex_fuzz::use_one_thread(), |file: &[u8]| {
    let _ = dwindex::gdb_index(file, dwindex::Options::new().relocatable(true));
});
