//! Which version of `.gdb_index` a program gets.
//!
//! Version 9 names the program's start. Without that, gdb 15 and later load the unit of `main` in
//! the middle of their first lookup, and may then miss its names. gdb 14 and older ignore version 9.

use std::fmt;

use super::IndexVersion;
use super::main_function::MainFunction;
use crate::dwarf::Program;
use crate::error::Printable;
use crate::scan::UnitInfo;

/// The first release of gdb that reads version 9.
const FIRST_TO_READ_9: u32 = 15;

/// Tells the major release of the user's gdb. It is called only where that matters.
pub type GdbRelease = fn() -> Option<u32>;

/// A reason to write version 9 even for a gdb that will ignore it.
pub enum Harm<'m> {
    /// gdb has to guess the start, which is not what it would find without an index.
    WrongStart(&'m MainFunction),
    /// gdb 18 loads the start to learn its language, which it may do while it loads another unit.
    UnnamedValues,
    /// gdb 12 and older find `A<int>` only if the index has that text, but ignore version 9.
    UnnamedArguments,
    /// gdb 10 and 12 can crash on any index with DWARF 5 type units, but ignore version 9.
    TypeUnits,
}

pub fn harms_of_version_8<'m>(
    program: &Program<'_>,
    info: &UnitInfo,
    main: Option<&'m MainFunction>,
) -> impl Iterator<Item = Harm<'m>> + use<'m> {
    let has_type_units = program.type_units().iter().any(|unit| !unit.in_debug_types);
    let harms = [
        main.filter(|main| main.name != b"main" || main.has_rival).map(Harm::WrongStart),
        (main.is_some() && info.has_unnamed_values).then_some(Harm::UnnamedValues),
        (main.is_none() && info.has_unnamed_values).then_some(Harm::UnnamedArguments),
        has_type_units.then_some(Harm::TypeUnits),
    ];
    harms.into_iter().flatten()
}

/// The release of the user's gdb, if that ignores version 9.
pub fn old_release(gdb_release: Option<GdbRelease>) -> Option<u32> {
    gdb_release?().filter(|&release| release < FIRST_TO_READ_9)
}

/// The version that changes no answer, and a warning if the user's gdb will ignore it.
pub fn choose(
    program: &Program<'_>,
    info: &UnitInfo,
    main: Option<&MainFunction>,
    gdb_release: Option<GdbRelease>,
) -> (IndexVersion, Option<String>) {
    if let Some(harm) = harms_of_version_8(program, info, main).next() {
        let warning = old_release(gdb_release).map(|release| {
            format!(
                "gdb {release} will ignore this index: {harm} needs version 9, which gdb {FIRST_TO_READ_9} and later use"
            )
        });
        (IndexVersion::V9, warning)
    } else if main.is_some() && old_release(gdb_release).is_none() {
        (IndexVersion::V9, None)
    } else {
        (IndexVersion::V8, None)
    }
}

impl fmt::Display for Harm<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Harm::WrongStart(main) if main.has_rival => f.write_str("a program with Go or D in it"),
            Harm::WrongStart(main) => {
                write!(f, "a program that starts in {}", Printable(&main.name))
            }
            Harm::UnnamedValues | Harm::UnnamedArguments => {
                f.write_str("a file built with -gsimple-template-names")
            }
            Harm::TypeUnits => f.write_str("a file with DWARF 5 type units"),
        }
    }
}
