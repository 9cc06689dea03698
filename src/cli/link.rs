//! `link`: runs a link command, then indexes what it wrote.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use super::args::General;
use super::batch::Batch;
use super::console::say;
use crate::elf::{Lock, open_regular};
use crate::error::Printable;
use crate::util::words;
use crate::{Options, update};

/// Response files may name others, and so themselves.
const MAX_RESPONSE_FILES: usize = 2000;

pub fn run(command: &[OsString], options: Options, general: General) -> ExitCode {
    let [program, arguments @ ..] = command else { return ExitCode::from(2) };
    let expanded = expand(arguments);
    let candidates = outputs(&expanded);
    let before: Vec<_> = candidates.iter().map(|path| stamp(path)).collect();
    match Command::new(program).args(arguments).status() {
        Ok(status) if status.success() => {}
        Ok(status) => {
            return ExitCode::from(
                status.code().or(status.signal().map(|n| 128 + n)).unwrap_or(1) as u8
            );
        }
        Err(error) => {
            say(format_args!("cannot run {}: {error}", Printable(program.as_bytes())));
            return ExitCode::FAILURE;
        }
    }

    // Only a file that the command wrote: after `cc --version`, a.out is somebody else's.
    let is_new =
        |(path, before): &(PathBuf, _)| stamp(path).is_some_and(|now| Some(now) != *before);
    let Some((output, _)) = candidates.into_iter().zip(before).rfind(is_new) else {
        return ExitCode::SUCCESS;
    };
    let mut options = Options { relocatable: false, ..options };
    options.search.archives = rust_libraries(&expanded);
    let batch = Batch { lenient: true, ..Batch::new(general, "indexed") };
    let debug_file = separate_debug_file(&expanded, &output).filter(|path| is_finished(path));
    let files = Vec::from_iter([output].into_iter().chain(debug_file));
    batch.run(&files, |path| update::add_index(path, None, &options))
}

/// They may hold the `.dwo` files of their code.
fn rust_libraries(arguments: &[Vec<u8>]) -> Vec<PathBuf> {
    let libraries = arguments.iter().filter(|argument| argument.ends_with(b".rlib"));
    libraries.map(|path| OsStr::from_bytes(path).into()).collect()
}

/// Where mold has been told to put the DWARF.
fn separate_debug_file(arguments: &[Vec<u8>], output: &Path) -> Option<PathBuf> {
    let choice = |argument: &Vec<u8>| {
        let option = argument.strip_prefix(b"--").or(argument.strip_prefix(b"-"))?;
        match option.strip_prefix(b"separate-debug-file") {
            Some([]) => Some(Some(output.with_added_extension("dbg"))),
            Some([b'=', path @ ..]) => Some(Some(OsStr::from_bytes(path).into())),
            _ => (option == b"no-separate-debug-file").then_some(None),
        }
    };
    arguments.iter().rev().find_map(choice)?.filter(|path| path.is_file())
}

/// mold goes on writing it in the background, under a lock. To wait would undo what the user gains.
fn is_finished(debug_file: &Path) -> bool {
    let is_locked = open_regular(debug_file).is_ok_and(|file| Lock::Shared.take(&file).is_err());
    if is_locked {
        say(format_args!(
            "warning: not indexed: {}: the linker is still writing it; link with -Wl,--no-detach, or run add-index on it later",
            Printable::path(debug_file)
        ));
    }
    !is_locked
}

/// Differs once a regular file has been written or replaced.
fn stamp(path: &Path) -> Option<(u64, u64, i64, i64)> {
    let file = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    Some((file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

/// The paths that the arguments may name as the output. The last one wins.
fn outputs(arguments: &[Vec<u8>]) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    let mut arguments = arguments.iter().map(Vec::as_slice);
    while let Some(argument) = arguments.next() {
        let path = match argument {
            b"-o" | b"--output" => arguments.next(),
            _ => argument.strip_prefix(b"--output=").or(argument.strip_prefix(b"-o")),
        };
        paths.extend(path.map(|path| PathBuf::from(OsStr::from_bytes(path))));
    }
    // First, since what looked like `-oFILE` may have been another option.
    paths.insert(0, "a.out".into());
    paths
}

/// The arguments as the linker will see them: `@FILE` read, and `-Wl,A,B` split.
fn expand(arguments: &[OsString]) -> Vec<Vec<u8>> {
    let mut pending: Vec<Vec<u8>> =
        arguments.iter().rev().cloned().map(OsString::into_vec).collect();
    let mut expanded = Vec::new();
    let mut files = 0..MAX_RESPONSE_FILES;
    while let Some(argument) = pending.pop() {
        if let Some(list) = argument.strip_prefix(b"-Wl,") {
            pending.extend(list.rsplit(|&byte| byte == b',').map(Vec::from));
        } else if let Some(path) = argument.strip_prefix(b"@").map(|path| Path::new(OsStr::from_bytes(path)))
            // Reading a pipe would take its contents from the linker.
            && path.is_file()
            && files.next().is_some()
            && let Ok(text) = fs::read(path)
        {
            pending.extend(words::split(&text).into_iter().rev());
        } else if argument != b"-Xlinker" {
            expanded.push(argument);
        }
    }
    expanded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_name_the_output_is_found() {
        let line = "-o a -ob --output=c --output d -Wl,-o,e -Xlinker -o -Xlinker f x.o";
        let arguments: Vec<OsString> = line.split(' ').map(OsString::from).collect();
        assert_eq!(
            outputs(&expand(&arguments)),
            ["a.out", "a", "b", "c", "d", "e", "f"].map(PathBuf::from)
        );
    }
}
