//! From what gdb will load to the files that hold its DWARF.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};

use super::startup::{Settings, Startup, Subject};
use super::{libraries, mappings};
use crate::dwarf::{self, Search};
use crate::elf::{FileId, Input};

/// A shorter build ID was chosen by hand, and other files may well have it too. A longer one would
/// not fit in a file's name.
const BUILD_ID_SIZES: RangeInclusive<usize> = 8..=64;

/// A file with DWARF. It is not kept open, since there may be more than a process can have.
pub struct File {
    pub path: PathBuf,
    pub size: u64,
    pub build_id: Vec<u8>,
    /// Whether gdb will come to it from a stripped file with the same build ID, and so would take
    /// another in its place.
    pub is_found_by_build_id: bool,
    pub search: Search,
    id: FileId,
}

/// Programs come before their libraries.
pub fn files_to_index(startup: &Startup) -> Vec<File> {
    let (mut files, last) = (Vec::new(), &startup.settings);
    let mut programs = Vec::new();
    let mut mapped = Vec::new();
    for (subject, settings) in &startup.loads {
        let mappings = |settings: &Settings| match subject {
            Subject::Core(core) => mappings::of_core(core, settings),
            Subject::Process(pid) => mappings::of_process(*pid, settings),
            Subject::Program(_) => Vec::new(),
        };
        if let Subject::Program(path) = subject
            && let Ok(program) = Input::open(path)
        {
            files.extend(dwarf_of(&program, settings));
            programs.push(program);
        }
        mapped.extend(mappings(settings).into_iter().map(|path| (path, settings)));
        // gdb loads the libraries again when it is told of another place for them.
        if (&settings.sysroot, &settings.solib_dirs) != (&last.sysroot, &last.solib_dirs) {
            mapped.extend(mappings(last).into_iter().map(|path| (path, last)));
        }
    }
    if mapped.is_empty() && startup.may_have_process {
        let needed = programs.iter().flat_map(|program| libraries::needed_by(program, last));
        mapped.extend(needed.map(|path| (path, last)));
    }

    // gdb reads the program that it was given, and not the one that the process ran.
    let is_replaced = |file: &Input| {
        let dynamic = file.elf.dynamic();
        (dynamic.interpreter.is_some() || dynamic.needed.is_empty() && !file.elf.is_shared())
            && programs.iter().any(|program| program.elf.build_id() == file.elf.build_id())
    };
    for (path, settings) in mapped {
        let file = Input::open(&path).ok().filter(|file| !is_replaced(file));
        files.extend(file.and_then(|file| dwarf_of(&file, settings)));
    }
    with_unique_build_ids(files)
}

fn dwarf_of(loaded: &Input, settings: &Settings) -> Option<File> {
    let search = search_for(settings);
    let separate = dwarf::find_debug_file(loaded, &search);
    let Input { path, metadata, elf, .. } = separate.as_ref().unwrap_or(loaded);
    let build_id = elf.build_id().filter(|id| BUILD_ID_SIZES.contains(&id.len()))?;
    (dwarf::is_present(elf) && !elf.is_relocatable()).then(|| File {
        path: path.clone(),
        size: metadata.len(),
        build_id: build_id.to_owned(),
        is_found_by_build_id: separate.is_some() && loaded.elf.build_id() == Some(build_id),
        search,
        id: FileId::of(metadata),
    })
}

fn search_for(settings: &Settings) -> Search {
    // gdb looks for a dwz common file in `.dwz` of each debug directory too.
    let installed = Path::new(Search::DEBUG_DIR).join(".dwz");
    let moved = settings.debug_dirs.iter().map(|dir| (installed.clone(), dir.join(".dwz")));
    Search {
        root: settings.sysroot.clone(),
        prefix_map: moved.collect(),
        debug_dirs: Some(settings.debug_dirs.clone()),
        skips_debuginfod: settings.skips_debuginfod,
        ..Search::default()
    }
}

/// gdb asks for an index by build ID alone. So of two files with one ID, neither can have one.
fn with_unique_build_ids(mut files: Vec<File>) -> Vec<File> {
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(file.id));
    let mut counts = HashMap::<_, usize>::new();
    files.iter().for_each(|file| *counts.entry(file.build_id.clone()).or_default() += 1);
    files.retain(|file| counts[&file.build_id] == 1);
    files
}
