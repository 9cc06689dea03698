//! Follows a stripped file to its separate debug file, for the commands that only read.

use std::path::{Path, PathBuf};

use super::args::General;
use super::console::say;
use crate::dwarf::{self, Search};
use crate::elf::Input;
use crate::error::Printable;

pub fn debug_file(path: &Path, search: &Search) -> Option<PathBuf> {
    Some(dwarf::find_debug_file(&Input::open(path).ok()?, search)?.path)
}

/// The file to work on. If that is not the one which was named, the user is told.
pub fn to_dwarf(path: &Path, search: &Search, general: General) -> PathBuf {
    let Some(found) = debug_file(path, search) else { return path.to_owned() };
    if !general.quiet {
        say(format_args!(
            "{}: using its debug file {}",
            Printable::path(path),
            Printable::path(&found)
        ));
    }
    found
}
