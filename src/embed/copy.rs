//! Makes new files, which appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags};

use super::commit::{check_size_limit, copy_dates};
use super::plan::Plan;
use super::{Image, Target, WriteOptions};
use crate::elf::Input;
use crate::error::{Error, Kind, Result};
use crate::util::contents::Contents;
use crate::util::interrupt::Deferral;

/// A file that vanishes if we are killed, and the path by which it can be linked.
pub struct Unnamed(File, String);

/// Copies the original file to an [`Unnamed`] one for `output`. Any fault is left for
/// [`to_output`] to meet again.
pub fn start_output(target: &Target, output: &Path) -> Option<Unnamed> {
    let input = &target.input;
    let length = target.original.data.len() as u64;
    check_size_limit(length).ok()?;
    let started = Unnamed::create(directory_of(&real_path(output)), mode_of(input))?;
    copy_up_to(length, input, &started.0).ok().map(|()| started)
}

/// Brings `copy` to this length, from wherever it has got to.
fn copy_up_to(length: u64, input: &Input, mut copy: &File) -> io::Result<()> {
    let rest = length - (&input.file).seek(SeekFrom::Start(copy.stream_position()?))?;
    // This shares the blocks, where the file system can.
    let copied = io::copy(&mut (&input.file).take(rest), &mut copy)?;
    if copied == rest { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

fn mode_of(input: &Input) -> u32 {
    input.metadata.mode() & 0o777
}

/// Writes the edited file, or without a plan the file as it is, to `output`.
pub fn to_output(
    Target { input, image: Image { original, .. }, early_copy, .. }: &Target,
    plan: Option<&Plan<'_>>,
    output: &Path,
    write_options: WriteOptions,
) -> Result<()> {
    let kept = if plan.is_some() { original.data.len() as u64 } else { input.metadata.len() };
    let fill = |copy: &File| {
        copy_up_to(kept, input, copy)?;
        if let Some(plan) = plan {
            plan.append(copy, &|offset, piece| copy.write_all_at(piece, offset))?;
            copy.write_all_at(&plan.file_header(original), 0)?;
        }
        if write_options.preserve_dates {
            copy_dates(&input.metadata, copy)?;
        }
        if write_options.sync { copy.sync_all() } else { Ok(()) }
    };
    let size = kept + plan.map_or(0, Plan::size);
    let started = early_copy.get_or_init(|| None).as_ref();
    create_from(input, output, (mode_of(input), started), size, fill)
}

/// Writes `contents`, which are made from `source`, to a file of their own.
pub fn write_new_file(path: &Path, contents: &dyn Contents, source: &Input) -> Result<()> {
    let fill = |file: &File| contents.write_to(&|offset, piece| file.write_all_at(piece, offset));
    create_from(source, path, (0o666, None), contents.size(), fill)
}

/// As [`create`], but there is no file if `source` has changed by the time that it is filled.
fn create_from(
    source: &Input,
    path: &Path,
    how: (u32, Option<&Unnamed>),
    size: u64,
    fill: impl FnOnce(&File) -> io::Result<()>,
) -> Result<()> {
    let mut unchanged = Ok(());
    let fill = |file: &File| {
        let filled = fill(file);
        unchanged = source.check_unchanged();
        unchanged.clone().map_err(io::Error::other).and(filled)
    };
    let created = check_size_limit(size).and_then(|()| create(path, how, fill));
    unchanged.and(created.map_err(|error| error.in_file(path)))
}

/// Fills a file that has no name yet, and then puts it at `path`, or where a link there leads. It is
/// the one that has been `started`, or else a new one with this `mode`.
fn create(
    path: &Path,
    (mode, started): (u32, Option<&Unnamed>),
    fill: impl FnOnce(&File) -> io::Result<()>,
) -> Result<()> {
    let path = &real_path(path);
    if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
        return Err(Error::new(Kind::Io, "cannot write: it is not a regular file"));
    }
    let directory = directory_of(path);
    let mut temporary = tempfile::Builder::new();
    temporary.prefix(".dwindex-");

    let new = started.is_none().then(|| Unnamed::create(directory, mode)).flatten();
    let write = || match started.or(new.as_ref()) {
        Some(Unnamed(file, handle)) => {
            fill(file)?;
            let link =
                |to: &Path| Ok(rustix::fs::linkat(CWD, handle, CWD, to, AtFlags::SYMLINK_FOLLOW)?);
            let _signals = Deferral::start();
            // A link cannot replace a file; only a rename can.
            link(path)
                .or_else(|_: io::Error| Ok(temporary.make_in(directory, link)?.persist(path)?))
        }
        None => {
            let _signals = Deferral::start();
            let file =
                temporary.permissions(PermissionsExt::from_mode(mode)).tempfile_in(directory)?;
            fill(file.as_file())?;
            Ok(file.into_temp_path().persist(path)?)
        }
    };
    write().map_err(|error: io::Error| Error::io("write", error))
}

fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| *parent != "").unwrap_or(Path::new("."))
}

impl Unnamed {
    /// Not every file system has these, and a build root may lack `/proc`.
    fn create(directory: &Path, mode: u32) -> Option<Unnamed> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = rustix::fs::open(directory, flags, Mode::from_raw_mode(mode)).ok()?;
        let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
        Path::new(&handle).exists().then(|| Unnamed(file.into(), handle))
    }
}
