//! Puts a file's index into a session, with an inflated copy of the file where that pays. What the
//! cache lacks is made first.

use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::cache::{Cache, Entry, whole_size};
use super::files::File;
use super::installation::Installation;
use super::session::{HARD_LINK, SYMBOLIC_LINK, Session};
use crate::compat::gdb::READS_VERSION_9;
use crate::compat::version::{self, GdbRelease};
use crate::dwarf::{self, Search};
use crate::elf::{Elf, Input, changed_by_another};
use crate::embed::{Inflated, write_new_file};
use crate::error::{Kind, Result, refuse};
use crate::format::gdb_index;
use crate::util::contents::Contents;
use crate::util::paths;
use crate::{Format, Options, pipeline};

/// gdb inflates this many compressed bytes in about a hundredth of a second.
const WORTH_A_COPY: u64 = 1 << 20;
/// What a copy calls its dwz common file. No file can have this path, so gdb goes on to look by
/// build ID, and finds the session's.
const NO_PATH: &[u8] = b"/dev/null/dwz";

pub struct Server<'a> {
    cache: &'a Cache,
    session: &'a Session,
    gdb: &'a Installation<'a>,
    gdb_release: GdbRelease,
    /// See [`Entry::index`].
    variant: u32,
    /// What this session may still take of the cache. Past that, its files would push each other
    /// out.
    room: u64,
    pub has_written: bool,
}

/// A file with DWARF, or its dwz common file.
struct Part {
    source: Input,
    entry: Entry,
    copy: Option<Input>,
}

impl Part {
    /// A copy has the same DWARF, and needs no inflating.
    fn to_read(&self) -> &Input {
        self.copy.as_ref().unwrap_or(&self.source)
    }
}

/// What gdb gets for a file.
pub struct Served {
    has_copy: bool,
    index: Result<Origin>,
}

#[derive(Clone, Copy)]
enum Origin {
    File,
    Cache,
    New,
}

impl<'a> Server<'a> {
    pub fn new(
        cache: &'a Cache,
        session: &'a Session,
        gdb: &'a Installation<'a>,
        gdb_release: GdbRelease,
        limit: u64,
    ) -> Server<'a> {
        // Another build of dwindex may have mended a fault.
        let build = env::current_exe().and_then(fs::metadata).map(|own| paths::stamp(&own));
        let is_new = gdb.is_among(READS_VERSION_9);
        let variant = crc32fast::hash(format!("{:?} {is_new}", build.ok()).as_bytes());
        Server { cache, session, gdb, gdb_release, variant, room: limit, has_written: false }
    }

    pub fn serve(&mut self, file: &File) -> Result<Served> {
        let source = Input::open(&file.path)?;
        if source.elf.build_id() != Some(&file.build_id) {
            return Err(changed_by_another());
        }
        let common = dwarf::locate_supplement(&source.elf, Some(&file.path), &file.search)?;
        if common.as_ref().is_some_and(|common| common.elf.build_id().is_none()) {
            refuse!("its dwz common file has no build ID");
        }
        let both = || [&source].into_iter().chain(&common).map(|input| &input.elf);
        let has_index = both().all(|elf| self.has_index(elf));
        let is_movable = file.is_found_by_build_id && !self.has_scripts(&source, &file.search);
        let wants_copy = is_movable
            && both().map(Inflated::compressed_size).fold(0, u64::saturating_add) >= WORTH_A_COPY
            // gdb may look for `.dwo` files beside the file. Split DWARF comes with this section.
            && source.elf.find(".debug_gnu_pubnames").is_none();
        if has_index && !wants_copy {
            is_movable.then(|| self.link_debug_file(&source)).transpose()?;
            return Ok(Served { has_copy: false, index: Ok(Origin::File) });
        }

        let (mut own, mut common) = (self.part(source)?, common.map(|c| self.part(c)).transpose()?);
        self.session.add(
            SYMBOLIC_LINK,
            &file.path,
            &self.session.sources().join(own.entry.name()),
        )?;
        let has_copy = wants_copy && self.serve_copies(&mut own, common.as_mut()).is_ok();
        if is_movable && !has_copy {
            self.link_debug_file(&own.source)?;
        }
        let index = match has_index {
            true => Ok(Origin::File),
            false => self.serve_indexes(&own, common.as_ref(), file.search.clone()),
        };
        Ok(Served { has_copy, index })
    }

    fn part(&self, source: Input) -> Result<Part> {
        let entry = self.cache.entry(&id_of(&source), &source.path, &source.metadata)?;
        Ok(Part { source, entry, copy: None })
    }

    /// Makes gdb take this very file, where it might find another with the same build ID.
    fn link_debug_file(&self, source: &Input) -> Result<()> {
        self.session.add(SYMBOLIC_LINK, &source.path, &self.session.debug_file(&id_of(source)))
    }

    /// Whether the file has an index of its own, which gdb prefers to any in its cache.
    fn has_index(&self, file: &Elf<'_>) -> bool {
        let section = file.stored(gdb_index::SECTION);
        let version = section.first_chunk().map_or(0, |&bytes| u32::from_le_bytes(bytes));
        (7..=9).contains(&version) && self.gdb.is_among(version::readers(version))
    }

    /// Whether gdb may load scripts for a debug file. Which those are, and whether it trusts them,
    /// depends on the file's path.
    fn has_scripts(&self, file: &Input, search: &Search) -> bool {
        let Ok(real) = file.path.canonicalize() else { return true };
        let auto_load = paths::from_bytes(self.gdb.data_directory).join("auto-load");
        let prefixes =
            search.debug_dirs.iter().flatten().cloned().chain([PathBuf::new(), auto_load]);
        let mut scripts = prefixes.flat_map(|prefix| {
            let stem = [prefix.as_os_str().as_bytes(), real.as_os_str().as_bytes()].concat();
            ["-gdb.py", "-gdb.gdb", "-gdb.scm"].map(|suffix| [&stem, suffix.as_bytes()].concat())
        });
        file.elf.find(".debug_gdb_scripts").is_some()
            || scripts.any(|script| paths::from_bytes(&script).exists())
    }

    fn serve_copies(&mut self, own: &mut Part, common: Option<&mut Part>) -> Result<()> {
        let Some(common) = common else { return self.serve_copy(own, None) };
        let Some(section) = own.source.elf.find(".gnu_debugaltlink") else {
            refuse!("gdb cannot find the file of .debug_sup by its build ID");
        };
        let is_compressed = Inflated::compressed_size(&common.source.elf) != 0;
        if !is_compressed || self.serve_copy(common, None).is_err() {
            self.link_debug_file(&common.source)?;
        }
        let link = [NO_PATH, b"\0", common.source.elf.build_id().unwrap_or_default()].concat();
        self.serve_copy(own, Some((section, &link)))
    }

    fn serve_copy(&mut self, part: &mut Part, replacement: Option<(usize, &[u8])>) -> Result<()> {
        let name = self.session.debug_file(&id_of(&part.source));
        // Another file may have brought this common file already.
        if !name.exists() {
            let inflated = Inflated::new(&part.source.elf, replacement)?;
            let (path, size) = (part.entry.copy(), inflated.size());
            if whole_size(&path) != Some(size) {
                // An index is rarely more than a fourth of its file.
                if size + size / 4 > self.room.min(self.free_space() / 2) {
                    refuse!("there is no room for a copy");
                }
                self.has_written = true;
                write_new_file(&path, &inflated, &part.source)?;
            }
            self.session.add(HARD_LINK, &path, &name)?;
            self.room = self.room.saturating_sub(size);
        }
        part.copy = Some(Input::open(&name)?);
        Ok(())
    }

    fn free_space(&self) -> u64 {
        let disk = rustix::fs::statvfs(&self.cache.directory);
        disk.map_or(0, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
    }

    /// gdb uses a file's index only if it finds one for the common file in the same place.
    fn serve_indexes(
        &mut self,
        own: &Part,
        common: Option<&Part>,
        mut search: Search,
    ) -> Result<Origin> {
        common.map(|common| self.serve_index(common, &search)).transpose()?;
        // A copy finds its common file there, for us as for gdb.
        search.debug_dirs.get_or_insert_default().insert(0, self.session.debug_dir());
        self.serve_index(own, &search)
    }

    fn serve_index(&mut self, part: &Part, search: &Search) -> Result<Origin> {
        let path = part.entry.index(self.variant);
        let (size, origin) = match whole_size(&path) {
            Some(0) => refuse!("an earlier attempt failed; dwindex verify may say why"),
            Some(size) => (size, Origin::Cache),
            None => (self.write_index(part, search, &path)?, Origin::New),
        };
        self.session.add(HARD_LINK, &path, &self.session.index(&id_of(&part.source)))?;
        self.room = self.room.saturating_sub(size);
        Ok(origin)
    }

    /// Returns its size.
    fn write_index(&mut self, part: &Part, search: &Search, path: &Path) -> Result<u64> {
        self.has_written = true;
        let options = Options {
            format: Some(Format::GdbIndex),
            gdb_release: Some(self.gdb_release),
            search: search.clone(),
            ..Options::new()
        };
        let file = part.to_read();
        let written = pipeline::build(&file.elf, Some(&part.source.path), &options, |index| {
            let Some(section) = index.sections.first() else { refuse!("it has no units") };
            write_new_file(path, &*section.data, file).map(|()| section.data.size())
        });
        // A fault in the file itself would cost the same time at every start.
        if let Err(error) = &written
            && matches!(error.kind(), Kind::Refused | Kind::UnfitFormat)
            && error.path().is_none()
        {
            write_new_file(path, &Vec::new(), file)?;
        }
        written
    }
}

fn id_of(file: &Input) -> String {
    paths::hex(file.elf.build_id().unwrap_or_default())
}

impl fmt::Display for Served {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.has_copy { "inflated, " } else { "" })?;
        match &self.index {
            Ok(Origin::File) => f.write_str("has its own index"),
            Ok(Origin::Cache) => f.write_str("index from the cache"),
            Ok(Origin::New) => f.write_str("indexed"),
            Err(error) => write!(f, "not indexed: {error}"),
        }
    }
}
