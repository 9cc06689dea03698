//! `gdb-cache`: lists or clears what `dwindex gdb` has kept.

use std::process::ExitCode;

use indicatif::{HumanBytes, HumanDuration};

use super::console::{print, say};
use crate::error::{Printable, Result};
use crate::launch::{self, Cache, Session};

pub fn run(clears: bool) -> ExitCode {
    let work = if clears { clear } else { list };
    Cache::locate().and_then(|cache| work(&cache)).unwrap_or_else(|error| {
        say(error);
        ExitCode::FAILURE
    })
}

fn clear(cache: &Cache) -> Result<ExitCode> {
    Session::remove_abandoned(cache);
    cache.clear().map(|()| ExitCode::SUCCESS)
}

fn list(cache: &Cache) -> Result<ExitCode> {
    let (limit, entries) = (HumanBytes(launch::size_limit()?), cache.list());
    Ok(print(|out| {
        for entry in &entries {
            let size = HumanBytes(entry.size).to_string();
            let age =
                format!("{:#} ago", HumanDuration(entry.last_use.elapsed().unwrap_or_default()));
            let kind = match (entry.has_copy, entry.size) {
                (true, _) => "copy",
                (false, 0) => "none",
                (false, _) => "index",
            };
            writeln!(out, "{size:>11}  {age:>7}  {kind:5}  {}", Printable::path(&entry.source))?;
        }
        let total = HumanBytes(entries.iter().map(|entry| entry.size).sum());
        writeln!(out, "{total} of {limit} in {}", Printable::path(&cache.directory))
    }))
}
