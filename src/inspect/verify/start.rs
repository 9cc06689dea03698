//! Checks that an index leads gdb to the function in which the program starts.

use super::findings::{Finding, Log};
use crate::error::Printable;
use crate::format::debug_names::{Has, NameIndex, StoredEntry};
use crate::format::gdb_index::{self, GdbIndex, Harm, MainFunction, is_namesake_of_main};
use crate::inspect::text;
use crate::names::{self, Style};

pub fn check_gdb_index(log: &mut Log<'_>, index: &GdbIndex<'_>, main: Option<&MainFunction>) {
    if index.version < 9 {
        let harms = Vec::from_iter(gdb_index::harms_of_version_8(log.program, log.info, main));
        if main.is_some() && harms.is_empty() && gdb_index::old_release(log.gdb_release).is_none() {
            let message = "is too old to name the program's start, so gdb 15 and later may miss a name at their first lookup; index the file again";
            log.add(Finding::note("version", message));
        }
        harms.into_iter().for_each(|harm| log.add(too_old(harm)));
    } else if let Some(main) = main
        && index.main.is_none_or(|(_, name)| name != main.name)
    {
        let start = Printable(&main.name);
        log.add(Finding::fault(
            "start",
            format_args!("does not say that the program starts in {start}"),
        ));
    }

    if gdb_index::must_hide_namesakes(index.version, main) {
        let namesakes = index.symbols.iter().filter(|symbol| {
            is_namesake_of_main(symbol.name) && symbol.listings().any(|own| own.kind().is_some())
        });
        let message = "has names that gdb 18 may take for the program's start";
        let cases = namesakes.map(|symbol| (None, symbol.name)).collect();
        log.add_cases(Finding::fault("start", message), cases, |name| text(name));
    }
}

/// gdb seeks `main` among the entries of C++ without a look at their parents.
pub fn check_debug_names(log: &mut Log<'_>, index: &NameIndex<'_>) {
    let is_namesake = |entry: &StoredEntry| {
        entry.has.contains(Has::PARENT) && names::rules(entry.language).style == Style::Cpp
    };
    let mut mains = index.names.iter().filter(|name| name.text == Some(b"main"));
    if mains.any(|name| index.entries_of(name).iter().any(is_namesake)) {
        let message = "has a main within a scope, which gdb may take for the program's start";
        log.add(Finding::fault("start", message));
    }
}

fn too_old(harm: Harm<'_>) -> Finding {
    let crash = |releases, cause| {
        let message = format_args!(
            "can make gdb {releases} crash, as any before version 9 does with {cause}; index the file again"
        );
        Finding::fault("crash", message)
    };
    match harm {
        Harm::WrongStart(main) => {
            let message = format_args!(
                "is too old to say that the program starts in {}, so gdb may start in another function or language",
                Printable(&main.name)
            );
            Finding::note("version", message)
        }
        Harm::UnnamedValues => crash("18", "-gsimple-template-names"),
        Harm::UnnamedArguments => Finding::fault(
            "missing",
            "hides templates from gdb 12 and older, as any before version 9 does with -gsimple-template-names; index the file again",
        ),
        Harm::TypeUnits => crash("10 and 12", "DWARF 5 type units"),
    }
}
