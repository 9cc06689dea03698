//! Which version of `.gdb_index` a program gets, and when it needs another format.
//!
//! Version 9 names the program's start, which newer releases of gdb need. Older ones ignore
//! version 9, and so it is also the way to keep an index from a release that would crash on it.

use std::fmt;

use gimli::DwLang;

use super::features::Features;
use super::gdb;
use super::releases::Releases;
use crate::error::{Error, Obstacle, Printable, Remedy, Result, Retry};

/// The version of `.gdb_index` to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IndexVersion {
    /// Used by every gdb from 10 on, and kept by dwz. If the file has a `main`, gdb 15 and later
    /// may miss a name at their first lookup.
    V8 = 8,
    /// Also names the main function. gdb 14 and older ignore it, and dwz before 0.16 drops it.
    V9 = 9,
}

/// The releases that read a `.gdb_index` of this version.
pub fn readers(version: u32) -> Releases {
    if version >= 9 { gdb::READS_VERSION_9 } else { Releases::ALL }
}

/// Tells the major release of the user's gdb. That may start a process, so it is asked only if it
/// matters.
pub type GdbRelease = fn() -> Option<u32>;

/// The release of the user's gdb, if it is older than all of these.
pub fn older_release(gdb_release: Option<GdbRelease>, than: Releases) -> Option<u32> {
    gdb_release?().filter(|&release| release < than.first())
}

/// The function in which gdb would say that the program starts.
pub struct MainFunction {
    pub language: DwLang,
    pub name: Vec<u8>,
    /// Whether the program has Go or D in it. Unless the index names the start, gdb 15 and later
    /// prefer those languages' own, such as `main.main`.
    /// Test: `a_library_in_go_does_not_take_the_start_from_c`
    pub has_rival: bool,
}

/// Whether a name such as `app::main` could be taken for the start, in an index of this version.
pub fn must_hide_scoped_mains(version: u32, main: Option<&MainFunction>) -> bool {
    main.is_none_or(|main| version < 9 && main.name == b"main")
}

/// A way in which version 8 would change an answer. It calls for version 9 even if the user's gdb
/// ignores that.
pub enum Version8Fault<'m> {
    /// gdb has to guess the start, and does not find what it would without an index.
    WrongStart(&'m MainFunction),
    /// See [`gdb::CRASHES_ON_UNNAMED_VALUES`].
    UnnamedValues,
    /// See [`gdb::NEEDS_TEMPLATE_ARGUMENTS`].
    UnnamedArguments,
    /// See [`gdb::CRASHES_ON_DWARF5_TYPE_UNITS`].
    TypeUnits,
}

pub fn version_8_faults(features: Features, main: Option<&MainFunction>) -> Vec<Version8Fault<'_>> {
    use Version8Fault::*;
    let unnamed = if main.is_some() { UnnamedValues } else { UnnamedArguments };
    let faults = [
        main.filter(|main| main.name != b"main" || main.has_rival).map(WrongStart),
        features.contains(Features::UNNAMED_TEMPLATE_VALUES).then_some(unnamed),
        features.contains(Features::DWARF5_TYPE_UNITS).then_some(TypeUnits),
    ];
    faults.into_iter().flatten().collect()
}

/// The version that changes no answer, and a warning if the user's gdb will ignore it.
pub fn choose(
    features: Features,
    main: Option<&MainFunction>,
    gdb_release: Option<GdbRelease>,
) -> (IndexVersion, Option<String>) {
    let old_release = || older_release(gdb_release, gdb::READS_VERSION_9);
    if let Some(fault) = version_8_faults(features, main).first() {
        let readers = gdb::READS_VERSION_9;
        let warning = old_release().map(|release| {
            format!(
                "gdb {release} will ignore this index: {fault} needs version 9, which {readers} use"
            )
        });
        (IndexVersion::V9, warning)
    } else if main.is_some() && old_release().is_none() {
        (IndexVersion::V9, None)
    } else {
        (IndexVersion::V8, None)
    }
}

impl fmt::Display for Version8Fault<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Version8Fault::*;
        match self {
            WrongStart(main) if main.has_rival => f.write_str("a program with Go or D in it"),
            WrongStart(main) => write!(f, "a program that starts in {}", Printable(&main.name)),
            UnnamedValues | UnnamedArguments => {
                f.write_str("a file built with -gsimple-template-names")
            }
            TypeUnits => f.write_str("a file with DWARF 5 type units"),
        }
    }
}

/// Fails if no version of `.gdb_index` is safe for a program with these features.
pub fn check_fit(features: Features) -> Result<()> {
    let has_type_units =
        features.intersects(Features::DWARF4_TYPE_UNITS | Features::DWARF5_TYPE_UNITS);
    if !has_type_units || !features.contains(Features::CROSS_REFERENCES) {
        return Ok(());
    }
    let cause = format_args!(
        "{} crash on any .gdb_index of a file that has both type units (from -fdebug-types-section) and references between units (from LTO or dwz)",
        gdb::CRASHES_ON_TYPE_UNITS_BESIDE_REFERENCES
    );
    let retry = Retry::InOtherFormat(Obstacle::TypeUnitsBesideReferences);
    Err(Error::unfit(cause, Remedy::UseDebugNames).with_retry(retry))
}

/// For a file that `.gdb_index` cannot serve: the cause, and the releases that `.debug_names` then
/// serves.
pub fn fallback(obstacle: Obstacle) -> (&'static str, Releases) {
    match obstacle {
        Obstacle::SplitTypeUnits => ("split type units", gdb::READS_FOREIGN_TYPE_UNITS),
        Obstacle::TypeUnitsBesideReferences => ("type units beside LTO or dwz", gdb::READS_GDB3),
    }
}
