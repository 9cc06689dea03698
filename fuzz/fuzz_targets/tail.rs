//! Changing a file: a failure changes nothing, and after a success a second run has nothing to do.
#![no_main]

use dwindex::{Options, Outcome};

libfuzzer_sys::fuzz_target!(init: dwindex_fuzz::use_one_thread(), |bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (path, options) = (file.path(), Options::new().relocatable(true).clone());
    std::fs::write(path, bytes).unwrap();
    for change in [dwindex::add_index, dwindex::remove_index] {
        let before = std::fs::read(path).unwrap();
        if change(path, &options).is_ok_and(|report| report.outcome() == Outcome::Written) {
            assert_eq!(change(path, &options).unwrap().outcome(), Outcome::Unchanged);
        } else {
            assert!(std::fs::read(path).unwrap() == before);
        }
    }
});
