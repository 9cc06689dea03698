//! `save` and `cache`: an index in files of its own.

use std::fs;
use std::path::{Path, PathBuf};

use crate::dwarf::Supplement;
use crate::elf::Input;
use crate::embed::{Target, write_new_file};
use crate::error::{Error, Result, refuse};
use crate::format::{aranges, gdb_index};
use crate::pipeline::{self, Index};
use crate::util::contents::Contents;
use crate::util::timer::Timer;
use crate::util::{environment, paths};
use crate::{Format, Options, Outcome, Report};

/// Writes each section as `DIR/FILE.SECTION`, and the same for a dwz common file. As with gdb,
/// `FILE.debug_str` has only what must be appended.
pub fn save(path: &Path, directory: &Path, options: &Options) -> Result<Report> {
    let named_after = |file: &Path, section: &str| {
        let extension = if section == gdb_index::SECTION { "gdb-index" } else { &section[1..] };
        directory.join(file.file_name().unwrap_or_default()).with_added_extension(extension)
    };
    with_index(path, options, |Target { input, .. }, index| {
        let sections = index
            .sections
            .iter()
            .map(|section| (section.name, &*section.data))
            .chain(
                index.strings.iter().map(|(_, addition)| (".debug_str", addition as &dyn Contents)),
            )
            .chain(index.aranges.iter().map(|whole| (aranges::SECTION, whole as &dyn Contents)));
        for (name, data) in sections {
            write_new_file(&named_after(path, name), data, input)?;
        }
        write_stub(index, input, |supplement| Ok(named_after(&supplement.path, gdb_index::SECTION)))
    })
}

/// Writes `DIR/BUILD-ID.gdb-index`, where gdb looks once `set index-cache enabled on` is given.
pub fn cache(path: &Path, directory: Option<&Path>, options: &Options) -> Result<Report> {
    let directory = directory.map_or_else(default_cache, |directory| Ok(directory.to_owned()))?;
    let entry_for = |build_id: Option<&[u8]>| {
        let Some(build_id) = build_id else {
            refuse!(
                "gdb's cache knows files by their build ID, and there is none; link with --build-id"
            );
        };
        Ok(directory.join(paths::hex(build_id)).with_added_extension("gdb-index"))
    };
    let options = &Options { format: Some(Format::GdbIndex), ..options.clone() };
    with_index(path, options, |Target { input, .. }, index| {
        let entry = entry_for(input.elf.build_id())?;
        fs::create_dir_all(&directory)
            .map_err(|e| Error::io("create the cache", e).in_file(&directory))?;
        write_stub(index, input, |supplement| entry_for(supplement.build_id.as_deref()))?;
        index.sections.iter().try_for_each(|section| write_new_file(&entry, &*section.data, input))
    })
}

fn with_index(
    path: &Path,
    options: &Options,
    write: impl Fn(&Target, &Index<'_>) -> Result<()>,
) -> Result<Report> {
    let target = Target::open_to_read(path)?;
    if let Some(outcome) = pipeline::reason_to_skip(&target.original, options) {
        return Ok(Report::new(outcome));
    }
    let work = |options: &Options| {
        pipeline::build(&target.original, Some(path), options, |index| {
            let _timer = Timer::start("save");
            write(&target, &index).map(|()| index.report(Outcome::Written))
        })
    };
    target.watch(|target| pipeline::in_fitting_format(&target.original, options, work))
}

fn write_stub(
    index: &Index<'_>,
    source: &Input,
    place: impl FnOnce(&Supplement) -> Result<PathBuf>,
) -> Result<()> {
    let Some(supplement) = &index.supplement else { return Ok(()) };
    write_new_file(&place(supplement)?, &gdb_index::stub(&supplement.units), source)
}

fn default_cache() -> Result<PathBuf> {
    match environment::user_caches() {
        Some(caches) => Ok(caches.join("gdb")),
        None => refuse!("neither XDG_CACHE_HOME nor HOME is set; name the cache with --dir"),
    }
}
