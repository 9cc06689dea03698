//! Loads the DWARF sections that indexing needs from one file. Compressed ones are inflated side by
//! side.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gimli::{EndianSlice, RunTimeEndian};
use rayon::prelude::*;

use crate::elf::{Elf, Threads};
use crate::error::{Error, Result, refuse};
use crate::util::bytes::Bytes;

pub type Slice<'d> = EndianSlice<'d, RunTimeEndian>;

const NAMES: [&str; 11] = [
    ".debug_info",
    ".debug_types",
    ".debug_abbrev",
    ".debug_str",
    ".debug_str_offsets",
    ".debug_line",
    ".debug_line_str",
    ".debug_addr",
    ".debug_aranges",
    ".debug_ranges",
    ".debug_rnglists",
];
/// The place of `.debug_str` among them.
const STR: usize = 3;

/// Owns one file's sections.
pub struct Loaded<'a> {
    serial: u64,
    /// Set for any file but the one being indexed, so that errors can name it.
    path: Option<PathBuf>,
    is_split: bool,
    endian: RunTimeEndian,
    /// In the order of `NAMES`.
    bytes: Vec<Bytes<'a>>,
    /// `.debug_loc` and `.debug_loclists`, if they have been asked for.
    locations: [Bytes<'a>; 2],
}

/// A view of one file's sections. A missing section is empty.
#[derive(Clone, Copy, Default)]
pub struct Sections<'d> {
    /// Differs for each file that is loaded. Addresses do not, since files come and go.
    pub serial: u64,
    path: Option<&'d Path>,
    is_split: bool,
    pub endian: RunTimeEndian,
    pub info: &'d [u8],
    pub types: &'d [u8],
    pub abbrev: &'d [u8],
    /// Cut after its last NUL, so any offset within it starts a whole string.
    pub str: &'d [u8],
    pub str_offsets: &'d [u8],
    pub line: &'d [u8],
    pub line_str: &'d [u8],
    pub addr: &'d [u8],
    pub aranges: &'d [u8],
    pub ranges: &'d [u8],
    pub rnglists: &'d [u8],
    pub loc: &'d [u8],
    pub loclists: &'d [u8],
}

impl<'a> Loaded<'a> {
    /// Without `with_info`, `.debug_info` is left empty until [`Loaded::set_info`].
    pub fn program(file: &Elf<'a>, with_info: bool, fast_paths: bool) -> Result<Loaded<'a>> {
        for name in &NAMES[..2] {
            if file.find_all(name).filter(|&at| file.sections[at].has_contents()).count() > 1 {
                refuse!(
                    "the file has several {name} sections, which one index cannot describe; index the linked file"
                );
            }
        }
        let load = |(at, name): (usize, &&str)| match at {
            0 if !with_info => Ok(Bytes::default()),
            _ if !fast_paths => file.contents_of(name),
            0 | 1 => file.contents_on_threads(name, Threads::AllOnUnits),
            _ => file.contents_on_threads(name, Threads::All),
        };
        Loaded::new(
            file,
            None,
            false,
            NAMES.par_iter().with_max_len(1).enumerate().map(load).collect(),
        )
    }

    pub fn set_info(&mut self, info: Bytes<'a>) {
        self.bytes[0] = info;
    }

    /// A supplementary file's sections. Its reader holds a lock, and so must not start parallel
    /// work: a waiting thread could pick up a task that needs the same lock.
    pub fn supplement(file: &Elf<'a>, path: &Path) -> Result<Loaded<'a>> {
        Loaded::new(
            file,
            Some(path),
            false,
            NAMES.iter().map(|name| file.contents_of(name)).collect(),
        )
    }

    pub fn package(file: &Elf<'a>, path: &Path) -> Result<Loaded<'a>> {
        let bytes = NAMES.iter().map(|name| file.contents_of(&format!("{name}.dwo"))).collect();
        Loaded::new(file, Some(path), true, bytes)
    }

    /// The sections that a `.dwo` file's units share, without the units.
    pub fn dwo(file: &Elf<'a>, path: &Path) -> Result<Loaded<'a>> {
        let shared = NAMES[2..].iter().map(|name| file.contents_of(&format!("{name}.dwo")));
        let bytes = [Ok(Bytes::default()), Ok(Bytes::default())].into_iter().chain(shared);
        Loaded::new(file, Some(path), true, bytes.collect())
    }

    /// Returns their size.
    pub fn add_locations(&mut self, file: &Elf<'a>) -> Result<usize> {
        self.locations = [file.contents_of(".debug_loc")?, file.contents_of(".debug_loclists")?];
        Ok(self.locations.iter().map(|bytes| bytes.len()).sum())
    }

    fn new(
        file: &Elf<'a>,
        path: Option<&Path>,
        is_split: bool,
        bytes: Vec<Result<Bytes<'a>>>,
    ) -> Result<Loaded<'a>> {
        let mut bytes = bytes.into_iter().collect::<Result<Vec<_>>>()?;
        let strings = &mut bytes[STR];
        *strings = strings.slice(0..memchr::memrchr(0, strings).map_or(0, |last| last + 1));
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        Ok(Loaded {
            serial: SERIAL.fetch_add(1, Relaxed),
            path: path.map(Path::to_owned),
            is_split,
            endian: file.byte_order(),
            bytes,
            locations: Default::default(),
        })
    }

    pub fn strings(&self) -> Bytes<'a> {
        self.bytes[STR].clone()
    }

    /// See [`Bytes::release`].
    pub fn release_units(&self) {
        let pieces = self.bytes[..2].iter().flat_map(|bytes| bytes.pieces());
        Vec::from_iter(pieces).par_iter().for_each(Bytes::release);
    }

    pub fn size(&self) -> usize {
        self.bytes.iter().map(|bytes| bytes.len()).sum()
    }

    pub fn sections(&self) -> Sections<'_> {
        let [
            info,
            types,
            abbrev,
            str,
            str_offsets,
            line,
            line_str,
            addr,
            aranges,
            ranges,
            rnglists,
        ] = std::array::from_fn(|index| &*self.bytes[index]);
        Sections {
            serial: self.serial,
            path: self.path.as_deref(),
            is_split: self.is_split,
            endian: self.endian,
            info,
            types,
            abbrev,
            str,
            str_offsets,
            line,
            line_str,
            addr,
            aranges,
            ranges,
            rnglists,
            loc: &self.locations[0],
            loclists: &self.locations[1],
        }
    }
}

impl<'d> Sections<'d> {
    pub fn with_units(self, info: &'d [u8], types: &'d [u8]) -> Sections<'d> {
        Sections { info, types, ..self }
    }

    /// Adds to `error` the section and offset, and the file as [`Sections::blame`] does.
    #[cold]
    pub fn locate(&self, error: Error, section: &str, offset: u64) -> Error {
        let suffix = if self.is_split { ".dwo" } else { "" };
        self.blame(error.at(&format!("{section}{suffix}"), offset))
    }

    /// Adds to `error` this file's path, if it is not the input.
    #[cold]
    pub fn blame(&self, error: Error) -> Error {
        match self.path {
            Some(path) if error.path().is_none() => error.in_file(path),
            _ => error,
        }
    }
}

/// The string that starts at `offset`, without its NUL.
#[inline]
pub fn string_at(section: &[u8], offset: u64) -> Option<&[u8]> {
    let rest = section.get(usize::try_from(offset).ok()?..)?;
    Some(&rest[..memchr::memchr(0, rest)?])
}
