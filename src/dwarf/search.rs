//! Where to look for the files that a program's DWARF names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::SupplementCache;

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
