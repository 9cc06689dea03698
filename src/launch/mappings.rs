//! The files that a process has mapped, or had when it dumped core. They include what it loaded
//! with `dlopen`.

use std::fs;
use std::path::{Path, PathBuf};

use hashbrown::HashSet;

use super::startup::Settings;
use crate::elf::{FileId, Input, mapped_files};
use crate::util::paths;

pub fn of_core(core: &Path, settings: &Settings) -> Vec<PathBuf> {
    let core = Input::bytes(core).unwrap_or_default();
    distinct(mapped_files(&core).unwrap_or_default()).filter_map(|p| find(p, settings)).collect()
}

pub fn of_process(pid: u32, settings: &Settings) -> Vec<PathBuf> {
    let process = PathBuf::from(format!("/proc/{pid}"));
    let maps = fs::read(process.join("maps")).unwrap_or_default();
    let code = maps.split(|&byte| byte == b'\n').filter_map(|line| {
        let permissions = line.split(|&byte| byte == b' ').nth(1)?;
        permissions.contains(&b'x').then_some(&line[memchr::memchr(b'/', line)?..])
    });
    // By default gdb sees the files as the process does, which may be in a container.
    let root = process.join("root");
    let mounts = |process: &Path| FileId::at(&process.join("ns/mnt"));
    let is_apart =
        settings.sysroot.is_none() && mounts(&process) != mounts(Path::new("/proc/self"));
    let settings = Settings {
        sysroot: settings.sysroot.clone().or(is_apart.then_some(root)),
        ..settings.clone()
    };
    distinct(code).filter_map(|path| find(path, &settings)).collect()
}

fn distinct<'a>(paths: impl IntoIterator<Item = &'a [u8]>) -> impl Iterator<Item = &'a Path> {
    let mut seen = HashSet::new();
    paths.into_iter().filter(move |path| seen.insert(*path)).map(paths::from_bytes)
}

/// The file that gdb opens for a library with this path. That of a deleted file ends in
/// ` (deleted)`, and rightly leads to none: gdb may read the deleted file, or its successor.
fn find(path: &Path, settings: &Settings) -> Option<PathBuf> {
    let name = path.file_name()?;
    let others = settings.solib_dirs.iter().map(|directory| directory.join(name));
    [settings.in_sysroot(path)].into_iter().chain(others).find(|place| place.is_file())
}
