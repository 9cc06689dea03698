//! Where to look for the files that a program's DWARF names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::supplement::{self, Supplement, SupplementCache};
use crate::elf::{Elf, Input};
use crate::error::{Error, Kind, Printable, Remedy, Result, refuse};
use crate::util::{environment, paths};

#[derive(Clone, Debug, Default)]
pub struct Search {
    /// Absolute paths are tried under this directory first.
    pub root: Option<PathBuf>,
    pub dwo_dirs: Vec<PathBuf>,
    /// Archives that may hold `.dwo` files.
    pub archives: Vec<PathBuf>,
    /// Pairs of an old prefix and its replacement.
    pub prefix_map: Vec<(PathBuf, PathBuf)>,
    /// Where separate debug files are installed, if not in [`Search::DEBUG_DIR`].
    pub debug_dirs: Option<Vec<PathBuf>>,
    pub skips_debuginfod: bool,
    pub supplements: Arc<SupplementCache>,
}

impl Search {
    pub const DEBUG_DIR: &str = "/usr/lib/debug";

    /// The places that `named` may stand for, best first. A relative one is taken from `bases`.
    pub fn places(&self, named: &Path, bases: &[PathBuf]) -> Vec<PathBuf> {
        let maps = self.prefix_map.iter();
        let mapped = maps.filter_map(|(old, new)| Some(new.join(named.strip_prefix(old).ok()?)));
        let mut places: Vec<PathBuf> = mapped.collect();
        match named.strip_prefix("/") {
            Ok(below) => {
                places.extend(self.root.iter().map(|root| root.join(below)));
                places.push(named.to_owned());
            }
            Err(_) => places.extend(bases.iter().map(|base| base.join(named))),
        }
        places
    }

    /// Where the debug file with this build ID may lie, for the file at `path`: in a `.build-id`
    /// tree or in debuginfod's client cache, be it the one that holds that file or the machine's.
    pub fn places_by_build_id(&self, id: &[u8], path: Option<&Path>) -> Vec<PathBuf> {
        let around = directories_of(path).into_iter().map(|directory| directory.join(".."));
        let name = Search::name_in_build_id_tree(&paths::hex(id));
        let mut places = self.places_in_build_id_trees(id);
        places.extend(around.clone().map(|tree| tree.join(&name)));
        places.extend(around.filter_map(|cache| in_debuginfod_cache(&cache, id)));
        places.extend(self.places_in_debuginfod_caches(id));
        places
    }

    /// The places that a relative path may stand for within the debug directories.
    pub fn places_in_debug_dirs(&self, within: &Path) -> Vec<PathBuf> {
        let default = [Search::DEBUG_DIR.into()];
        let directories = self.debug_dirs.as_deref().unwrap_or(&default).iter();
        directories.flat_map(|directory| self.places(&directory.join(within), &[])).collect()
    }

    pub fn places_in_build_id_trees(&self, id: &[u8]) -> Vec<PathBuf> {
        let name = Search::name_in_build_id_tree(&paths::hex(id));
        self.places_in_debug_dirs(&Path::new(".build-id").join(name))
    }

    pub fn places_in_debuginfod_caches(&self, id: &[u8]) -> Vec<PathBuf> {
        let caches = [
            environment::path("DEBUGINFOD_CACHE_PATH"),
            environment::path("XDG_CACHE_HOME").map(|caches| caches.join("debuginfod_client")),
            environment::path("HOME").map(|home| home.join(".cache/debuginfod_client")),
            environment::path("HOME").map(|home| home.join(".debuginfod_client_cache")),
        ];
        let caches = caches.into_iter().flatten().filter(|_| !self.skips_debuginfod);
        caches.filter_map(|cache| in_debuginfod_cache(&cache, id)).collect()
    }

    /// For a build ID in hexadecimal.
    pub fn name_in_build_id_tree(id: &str) -> String {
        let (first, rest) = id.split_at_checked(2).unwrap_or_default();
        format!("{first}/{rest}.debug")
    }
}

fn in_debuginfod_cache(cache: &Path, id: &[u8]) -> Option<PathBuf> {
    let file = cache.join(paths::hex(id)).join("debuginfo");
    // An empty file there records that no server had it.
    file.metadata().is_ok_and(|of| of.len() != 0).then_some(file)
}

/// The path as given and, if that leads through symbolic links, the file's own.
pub fn names_of(path: Option<&Path>) -> Vec<PathBuf> {
    let real = path.and_then(|path| path.canonicalize().ok());
    path.map(Path::to_owned).into_iter().chain(real).collect()
}

/// The directories of [`names_of`].
pub fn directories_of(path: Option<&Path>) -> Vec<PathBuf> {
    names_of(path).iter().filter_map(|name| name.parent()).map(Path::to_owned).collect()
}

/// The common file that `file` names, if it names one.
pub fn find_supplement(
    file: &Elf<'_>,
    path: Option<&Path>,
    search: &Search,
) -> Result<Option<Arc<Supplement>>> {
    let found = locate_supplement(file, path, search)?.zip(supplement::link(file)?);
    found.map(|(input, link)| search.supplements.get(&input, link.id)).transpose()
}

/// The same file, with its DWARF unread.
pub fn locate_supplement(
    file: &Elf<'_>,
    path: Option<&Path>,
    search: &Search,
) -> Result<Option<Input>> {
    let Some(wanted) = supplement::link(file)?.filter(|link| !link.is_target) else {
        return Ok(None);
    };
    let mut places = search.places(&wanted.path, &directories_of(path));
    places.extend(search.places_by_build_id(&wanted.id, path));

    let mut first_fault = None;
    for place in places.iter().filter(|place| place.exists()) {
        let checked = Input::open(place).and_then(|input| {
            let checksum =
                supplement::link(&input.elf)?.filter(|link| link.is_target).map(|link| link.id);
            if checksum.as_ref() != Some(&wanted.id) && input.elf.build_id() != Some(&wanted.id) {
                refuse!("this dwz common file is from another build: its build ID does not match");
            }
            if supplement::names_supplement(&input.elf)? {
                refuse!("this dwz common file names a common file itself");
            }
            Ok(input)
        });
        match checked {
            Ok(input) => return Ok(Some(input)),
            Err(error) => first_fault = first_fault.or(Some(error.into_refusal().in_file(place))),
        }
    }
    Err(first_fault.unwrap_or_else(|| {
        let cause = format!("cannot find the dwz common file {}", Printable::path(&wanted.path));
        Error::new(Kind::MissingFile, cause).with_remedy(Remedy::NameRoot)
    }))
}
