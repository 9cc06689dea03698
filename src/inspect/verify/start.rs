//! Checks that an index leads gdb to the function in which the program starts.

use super::findings::{Finding, Log};
use crate::compat::gdb;
use crate::compat::misreading::is_scoped_main;
use crate::compat::version::{self, MainFunction, Version8Fault};
use crate::error::Printable;
use crate::format::debug_names::{Has, NameIndex, StoredEntry};
use crate::format::gdb_index::GdbIndex;
use crate::inspect::text;
use crate::names::{self, Style};

pub fn check_gdb_index(log: &mut Log<'_>, index: &GdbIndex<'_>, main: Option<&MainFunction>) {
    if index.version < 9 {
        let faults = version::version_8_faults(log.info.features, main);
        let affected = gdb::SEEKS_START_IN_FIRST_LOOKUP;
        if main.is_some()
            && faults.is_empty()
            && version::older_release(log.gdb_release, affected).is_none()
        {
            let message = format_args!(
                "is too old to name the program's start, so {affected} may miss a name at their first lookup; index the file again"
            );
            log.add(Finding::note("version", message));
        }
        faults.into_iter().for_each(|fault| log.add(too_old(fault)));
    } else if let Some(main) = main
        && index.main.is_none_or(|(_, name)| name != main.name)
    {
        let start = Printable(&main.name);
        log.add(Finding::fault(
            "start",
            format_args!("does not say that the program starts in {start}"),
        ));
    }

    if version::must_hide_scoped_mains(index.version, main) {
        let scoped_mains = index.symbols.iter().filter(|symbol| {
            is_scoped_main(symbol.name) && symbol.listings().any(|own| own.kind().is_some())
        });
        let message = format!(
            "has names that {} may take for the program's start",
            gdb::STARTS_IN_SCOPED_MAIN
        );
        let cases = scoped_mains.map(|symbol| (None, symbol.name)).collect();
        log.add_cases(Finding::fault("start", message), cases, |name| text(name));
    }
}

/// gdb seeks `main` among the entries of C++ without a look at their parents.
pub fn check_debug_names(log: &mut Log<'_>, index: &NameIndex<'_>) {
    let is_scoped = |entry: &StoredEntry| {
        entry.has.contains(Has::PARENT) && names::rules(entry.language).style == Style::Cpp
    };
    let mut mains = index.names.iter().filter(|name| name.text == Some(b"main"));
    if mains.any(|name| index.entries_of(name).iter().any(is_scoped)) {
        let message = "has a main within a scope, which gdb may take for the program's start";
        log.add(Finding::fault("start", message));
    }
}

fn too_old(fault: Version8Fault<'_>) -> Finding {
    let crash = |releases, cause| {
        let message = format_args!(
            "can make {releases} crash, as any before version 9 does with {cause}; index the file again"
        );
        Finding::fault("crash", message)
    };
    match fault {
        Version8Fault::WrongStart(main) => {
            let message = format_args!(
                "is too old to say that the program starts in {}, so gdb may start in another function or language",
                Printable(&main.name)
            );
            Finding::note("version", message)
        }
        Version8Fault::UnnamedValues => {
            crash(gdb::CRASHES_ON_UNNAMED_VALUES, "-gsimple-template-names")
        }
        Version8Fault::UnnamedArguments => Finding::fault(
            "missing",
            format!(
                "hides templates from {}, as any before version 9 does with -gsimple-template-names; index the file again",
                gdb::NEEDS_TEMPLATE_ARGUMENTS
            ),
        ),
        Version8Fault::TypeUnits => crash(gdb::CRASHES_ON_DWARF5_TYPE_UNITS, "DWARF 5 type units"),
    }
}
