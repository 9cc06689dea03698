//! Finds the separate debug file of a stripped file, in gdb's order: by build ID, by
//! `.gnu_debuglink`, and among the files that debuginfod has fetched already.

use std::path::{self, Path, PathBuf};

use object::Endian;

use super::search::{Search, directories_of};
use crate::elf::{Elf, Input};
use crate::util::paths;

/// The file that holds the DWARF of `stripped`. There is none for a file that has its own.
pub fn find_debug_file(stripped: &Input, search: &Search) -> Option<Input> {
    if super::is_present(&stripped.elf) || super::is_supplement(&stripped.elf) {
        return None;
    }
    let first = |places: Vec<PathBuf>, matches: &dyn Fn(&Elf<'_>) -> bool| {
        let mut files = places.iter().filter_map(|place| Input::open(place).ok());
        files.find(|file| super::is_present(&file.elf) && matches(&file.elf))
    };
    let by_build_id = |places: fn(&Search, &[u8]) -> Vec<PathBuf>| {
        let id = stripped.elf.build_id()?;
        first(places(search, id), &|file| file.build_id() == Some(id))
    };
    let by_link = || {
        let (name, crc) = debug_link(&stripped.elf)?;
        first(linked_places(name, &stripped.path, search), &|file| {
            crc32fast::hash(&file.data) == crc
        })
    };
    by_build_id(Search::places_in_build_id_trees)
        .or_else(by_link)
        .or_else(|| by_build_id(Search::places_in_debuginfod_caches))
}

/// The name and the CRC that `.gnu_debuglink` holds.
fn debug_link<'f>(file: &'f Elf<'_>) -> Option<(&'f Path, u32)> {
    let link = file.raw(&file.sections[file.find(".gnu_debuglink")?]);
    let length = memchr::memchr(0, link)?;
    let crc = link.get((length + 1).next_multiple_of(4)..)?.first_chunk()?;
    Some((paths::from_bytes(&link[..length]), file.endian.read_u32(*crc)))
}

/// Beside the stripped file, in `.debug` there, and at its own path within each debug directory.
fn linked_places(name: &Path, stripped: &Path, search: &Search) -> Vec<PathBuf> {
    let root = search.root.as_ref().and_then(|root| path::absolute(root).ok());
    let mut places = Vec::new();
    for directory in directories_of(path::absolute(stripped).ok().as_deref()) {
        places.extend([directory.join(name), directory.join(".debug").join(name)]);
        let prefixes = [Path::new("/")].into_iter().chain(root.as_deref());
        for within in prefixes.filter_map(|prefix| directory.strip_prefix(prefix).ok()) {
            places.extend(search.places_in_debug_dirs(&within.join(name)));
        }
    }
    places
}
