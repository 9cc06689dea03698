//! The *common file* of dwz, which DWARF 5 calls a supplementary file.
//!
//! dwz moves the DIEs and strings that several programs share to such a file. A program names it in
//! `.gnu_debugaltlink`, with a path and a build ID, or in `.debug_sup`, with a path and a checksum.

use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use gimli::{EndianSlice, LittleEndian, Reader};
use hashbrown::HashMap;

use super::sections::Loaded;
use super::unit::{self, Origin, Unit};
use crate::elf::{Elf, Faults, FileId, Input};
use crate::error::{Error, Result};
use crate::util::sync::lock;

pub struct Supplement {
    pub path: PathBuf,
    pub build_id: Option<Vec<u8>>,
    pub units: Vec<Unit>,
    pub(super) loaded: Loaded<'static>,
}

/// Lets the files of one package share one reading of their common file.
#[derive(Default)]
pub struct SupplementCache(Mutex<HashMap<Build, Arc<Reading>>>);

/// A file and its [`Link::id`]. A caller may keep the cache while a file is written over.
/// A fault may have left zeros in an earlier reading.
type Build = (FileId, Vec<u8>, Faults);

type Reading = OnceLock<Result<Arc<Supplement>>>;

impl fmt::Debug for SupplementCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SupplementCache").finish_non_exhaustive()
    }
}

impl SupplementCache {
    /// Past this many bytes, the cache starts afresh.
    const CAPACITY: usize = 1 << 30;

    pub(super) fn get(&self, input: &Input, id: Vec<u8>) -> Result<Arc<Supplement>> {
        let cell = {
            let (mut cells, build) = (lock(&self.0), (input.id(), id, input.faults));
            if !cells.contains_key(&build) {
                let read = cells.values().filter_map(|cell| cell.get()?.as_ref().ok());
                if read.map(|supplement| supplement.loaded.size()).sum::<usize>() > Self::CAPACITY {
                    cells.clear();
                }
            }
            cells.entry(build).or_default().clone()
        };
        cell.get_or_init(|| Supplement::read(input).map(Arc::new)).clone()
    }
}

impl Supplement {
    pub fn read(Input { elf: file, path, .. }: &Input) -> Result<Supplement> {
        let loaded = Loaded::supplement(file, path).map_err(|error| error.in_file(path))?;
        let units = unit::list(&loaded.sections(), Origin::Supplement)?;
        if units.iter().any(Unit::is_type) {
            return Err(Error::refused("a dwz common file cannot hold type units").in_file(path));
        }
        Ok(Supplement {
            path: path.to_owned(),
            build_id: file.build_id().map(Vec::from),
            units,
            loaded,
        })
    }
}

/// What a file says of its common file.
pub struct Link {
    pub path: PathBuf,
    pub id: Vec<u8>,
    /// `.debug_sup` is in the common file too, where it holds only the checksum.
    pub is_target: bool,
}

pub fn link(file: &Elf<'_>) -> Result<Option<Link>> {
    let is_standard = file.find(".gnu_debugaltlink").is_none();
    let section = if is_standard { ".debug_sup" } else { ".gnu_debugaltlink" };
    let Some(index) = file.find(section) else { return Ok(None) };
    let contents = file.contents(index)?;
    let parse = || {
        let mut rest = EndianSlice::new(&contents, LittleEndian);
        let mut is_target = false;
        if is_standard {
            let _version = rest.read_u16()?;
            is_target = rest.read_u8()? != 0;
        }
        let path = OsStr::from_bytes(rest.read_null_terminated_slice()?.slice()).into();
        if is_standard {
            let length = rest.read_uleb128_u16()?;
            rest.truncate(length.into())?;
        }
        Ok(Some(Link { path, id: rest.to_vec(), is_target }))
    };
    parse().map_err(|error: gimli::Error| Error::from(error).at(section, 0))
}

pub fn names_supplement(file: &Elf<'_>) -> Result<bool> {
    Ok(link(file)?.is_some_and(|link| !link.is_target))
}

/// Whether this is itself a common file. It may hold nothing but strings.
pub fn is_supplement(file: &Elf<'_>) -> bool {
    file.is_container() && (super::is_present(file) || file.find(".debug_str").is_some())
}
