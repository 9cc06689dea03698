//! Any text as a function's name, in C++ and in Ada. No name is an error.
#![no_main]

/// A unit with a language, a function with a name, and two units that have one of each.
const DWARF: &[u8] = b"\x01\x11\x01\x13\x0b\0\0\x02\x2e\0\x03\x0e\0\0\0|NEXT|\
    \x0f\0\0\0\x04\0\0\0\0\0\x08\x01\x04\x02\0\0\0\0\0\
    \x0f\0\0\0\x04\0\0\0\0\0\x08\x01\x0d\x02\0\0\0\0\0|NEXT|";

libfuzzer_sys::fuzz_target!(init: dwindex_fuzz::use_one_thread(), |name: &[u8]| {
    if name.windows(6).any(|bytes| bytes == b"|NEXT|") {
        return;
    }
    let file = dwindex_fuzz::elf_with(&dwindex_fuzz::DWARF[..3], &[DWARF, name, b"\0"].concat());
    dwindex::gdb_index(&file, &dwindex::Options::new()).unwrap();
});
