//! Where to look for the files that a program's DWARF names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::supplement::{self, Supplement, SupplementCache};
use crate::elf::{Elf, Input};
use crate::error::{Error, Printable, Result, refuse};
use crate::util::environment;

#[derive(Clone, Default)]
pub struct Search {
    /// Absolute paths are tried under this directory first.
    pub root: Option<PathBuf>,
    pub dwo_dirs: Vec<PathBuf>,
    /// Pairs of an old prefix and its replacement.
    pub prefix_map: Vec<(PathBuf, PathBuf)>,
    pub supplements: Arc<SupplementCache>,
}

impl Search {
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
        let id: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
        let Some((first, rest)) = id.split_at_checked(2) else { return Vec::new() };
        let around = directories_of(path).into_iter().map(|directory| directory.join(".."));
        let trees = self.places(Path::new("/usr/lib/debug/.build-id"), &[]).into_iter();
        let caches = [
            environment::path("DEBUGINFOD_CACHE_PATH"),
            environment::path("XDG_CACHE_HOME").map(|caches| caches.join("debuginfod_client")),
            environment::path("HOME").map(|home| home.join(".cache/debuginfod_client")),
            environment::path("HOME").map(|home| home.join(".debuginfod_client_cache")),
        ];
        let in_trees =
            trees.chain(around.clone()).map(|tree| tree.join(format!("{first}/{rest}.debug")));
        let in_caches = around.chain(caches.into_iter().flatten());
        let in_caches = in_caches.map(|cache| cache.join(&id).join("debuginfo"));
        // An empty file there records that no server had it.
        in_trees
            .chain(in_caches.filter(|file| file.metadata().is_ok_and(|of| of.len() != 0)))
            .collect()
    }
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
            Ok(input) => return search.supplements.get(&input, wanted.id).map(Some),
            Err(error) => first_fault = first_fault.or(Some(error.into_refusal().in_file(place))),
        }
    }
    Err(first_fault.unwrap_or_else(|| {
        Error::refused(format_args!(
            "cannot find the dwz common file {}; if it is in a staging tree, name that with --root",
            Printable::path(&wanted.path)
        ))
    }))
}
