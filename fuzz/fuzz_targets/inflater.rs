//! Deflate's blocks, inflated in pieces. That may fail, but must not differ from libdeflate.
#![no_main]

libfuzzer_sys::fuzz_target!(|blocks: &[u8]| {
    let mut whole = vec![0; 1 << 18];
    let length = libdeflater::Decompressor::new().deflate_decompress(blocks, &mut whole).ok();
    whole.truncate(length.unwrap_or(whole.len()));
    // The fuzzer would never find the checksum.
    let stream = [&[0x78, 0x9c], blocks, &libdeflater::adler32(&whole).to_be_bytes()].concat();
    let mut pieces = vec![0; whole.len()];
    if dwindex::inflate_in_three(&stream, &mut pieces).is_some() {
        assert!(length.is_some() && pieces == whole);
    }
});
