//! Finds a program's shared libraries as glibc's dynamic linker would, without running anything.

use std::cell::{Cell, OnceCell};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use byteorder::{ByteOrder, NativeEndian};
use hashbrown::HashSet;

use super::startup::{MAX_DIRECTORIES, Settings};
use crate::dwarf::string_at;
use crate::elf::{Elf, FileId, Input};
use crate::util::bytes::Bytes;
use crate::util::paths;

/// Bounds the files that are tried, since each of many names may be sought in many directories.
const MAX_ATTEMPTS: usize = 200_000;
const LINKER_CACHE: &str = "/etc/ld.so.cache";

/// The dynamic linker, and the libraries that it loads before `main`.
pub fn needed_by(program: &Input, settings: &Settings) -> Vec<PathBuf> {
    let Some(interpreter) = program.elf.dynamic().interpreter else { return Vec::new() };
    let caches = [settings.in_sysroot(Path::new(LINKER_CACHE)), LINKER_CACHE.into()];
    let mut linker = Linker {
        program: &program.elf,
        settings,
        cache: caches.iter().find_map(|path| Input::bytes(path).ok()).unwrap_or_default(),
        system_dirs: OnceCell::new(),
        attempts: Cell::new(0),
        names: HashSet::new(),
        files: HashSet::new(),
        found: Vec::new(),
    };
    let preloaded = settings.preload.split(|byte| b": ".contains(byte));
    let first = Vec::from_iter([interpreter].into_iter().chain(preloaded));
    let real = program.path.canonicalize().unwrap_or_default();
    linker.add_needs(&program.elf, &real, &first, &[]);
    let mut next = 0;
    while let Some((path, inherited)) = linker.found.get(next).cloned() {
        if let Ok(library) = Input::open(&path) {
            linker.add_needs(&library.elf, &path, &[], &inherited);
        }
        next += 1;
    }
    linker.found.into_iter().map(|(path, _)| path).collect()
}

struct Linker<'a> {
    program: &'a Elf<'a>,
    settings: &'a Settings,
    cache: Bytes<'a>,
    system_dirs: OnceCell<Vec<PathBuf>>,
    attempts: Cell<usize>,
    /// Those that have been sought.
    names: HashSet<Vec<u8>>,
    files: HashSet<FileId>,
    /// Each with the `DT_RPATH` of the files that led to it.
    found: Vec<(PathBuf, Rc<[PathBuf]>)>,
}

impl Linker<'_> {
    /// Finds the libraries called `first`, and then those that the file at `path` needs.
    fn add_needs(&mut self, file: &Elf<'_>, path: &Path, first: &[&[u8]], inherited: &[PathBuf]) {
        let (dynamic, settings) = (file.dynamic(), self.settings);
        let own = |list| search_path(list, path.parent().unwrap_or(path), settings);
        // `DT_RUNPATH` turns `DT_RPATH` off.
        let uses_rpath = dynamic.runpath.is_none();
        let rpath =
            own(dynamic.rpath.filter(|_| uses_rpath)).into_iter().chain(inherited.to_owned());
        let rpath: Rc<[PathBuf]> = rpath.take(MAX_DIRECTORIES).collect();
        let mut directories = if uses_rpath { rpath.to_vec() } else { Vec::new() };
        directories.extend(settings.library_path.iter().map(|path| settings.in_sysroot(path)));
        directories.extend(own(dynamic.runpath));

        for name in first.iter().chain(&dynamic.needed) {
            if name.len() < libc::PATH_MAX as usize
                && self.attempts.get() < MAX_ATTEMPTS
                && self.names.insert(name.to_vec())
                && let Some(library) = self.find(name, &directories)
                && self.files.insert(library.id())
            {
                self.found.push((library.path, rpath.clone()));
            }
        }
    }

    fn find(&self, name: &[u8], directories: &[PathBuf]) -> Option<Input> {
        let (path, settings) = (paths::from_bytes(name), self.settings);
        let base = path.file_name()?;
        let within =
            |directories: &[PathBuf]| self.first_fit(directories.iter().map(|d| d.join(base)));
        let by_linker = if name.contains(&b'/') {
            self.first_fit([settings.in_sysroot(path)])
        } else {
            let cached = cached_paths(&self.cache, name).map(|path| settings.in_sysroot(path));
            within(directories)
                .or_else(|| self.first_fit(cached))
                .or_else(|| within(self.system_dirs.get_or_init(|| system_directories(settings))))
        };
        by_linker.or_else(|| within(&settings.solib_dirs))
    }

    fn first_fit(&self, places: impl IntoIterator<Item = PathBuf>) -> Option<Input> {
        places.into_iter().find_map(|place| {
            self.attempts.update(|attempts| attempts + 1);
            Input::open(&place).ok().filter(|file| file.elf.is_compatible_with(self.program))
        })
    }
}

/// The directories of a `DT_RPATH` or `DT_RUNPATH`.
fn search_path(list: Option<&[u8]>, origin: &Path, settings: &Settings) -> Vec<PathBuf> {
    let items = list.into_iter().flat_map(|list| list.split(|&byte| byte == b':'));
    let expand = |item: &[u8]| match item
        .strip_prefix(b"$ORIGIN")
        .or(item.strip_prefix(b"${ORIGIN}"))
    {
        Some(rest) => paths::from_bytes(&[origin.as_os_str().as_bytes(), rest].concat()).to_owned(),
        None => settings.in_sysroot(paths::from_bytes(item)),
    };
    items.take(MAX_DIRECTORIES).map(expand).collect()
}

/// The paths that `ld.so.cache` has for a name, except those for particular processors.
fn cached_paths<'c>(cache: &'c [u8], name: &'c [u8]) -> impl Iterator<Item = &'c Path> {
    const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
    const HEADER_SIZE: usize = 48;
    const ENTRY_SIZE: usize = 24;
    // A table in an older format may come first.
    let cache = &cache[memchr::memmem::find(cache, MAGIC).unwrap_or(cache.len())..];
    let (header, entries) = cache.split_at_checked(HEADER_SIZE).unwrap_or((&[0; HEADER_SIZE], &[]));
    let count = NativeEndian::read_u32(&header[MAGIC.len()..]) as usize;
    entries.chunks_exact(ENTRY_SIZE).take(count).filter_map(move |entry| {
        let [key, value] = [4, 8].map(|at| NativeEndian::read_u32(&entry[at..]));
        let is_wanted = cache.get(key as usize..)?.strip_prefix(name)?.first() == Some(&0);
        let hardware = NativeEndian::read_u64(&entry[16..]);
        (is_wanted && hardware == 0)
            .then(|| string_at(cache, value.into()).map(paths::from_bytes))?
    })
}

/// Where libraries lie on a system that has no `ld.so.cache`, as a sysroot often has none.
fn system_directories(settings: &Settings) -> Vec<PathBuf> {
    let plain = ["/lib64", "/usr/lib64", "/lib", "/usr/lib"];
    let plain = plain.map(|directory| settings.in_sysroot(Path::new(directory)));
    let entries = plain.iter().flat_map(fs::read_dir).flatten().flatten();
    let multiarch = entries.filter(|entry| entry.file_name().to_string_lossy().contains("-linux-"));
    multiarch.map(|entry| entry.path()).chain(plain.iter().cloned()).collect()
}
