//! The known exceptions of `docs/support.md`. Each checks that the answer is wrong in just that way.

use std::collections::BTreeSet;

use crate::support::Scratch;
use crate::support::gdb::Gdb;
use crate::support::queries::THEN;
use crate::support::verdict::{Change, is_miss, is_same};

/// Drops the changes that are known exceptions.
pub fn remove_known(changes: &mut Vec<Change>, gdb: &Gdb, scratch: &Scratch) {
    let ask = |file, query: String| gdb.answers(scratch, file, &[query]).concat();
    let dwarf = || scratch.run("readelf -wi --dwarf-depth=1 plain").stdout;
    let has_type_units = || dwarf().contains("Signature:");
    let has_split_types =
        || scratch.path("prog.dwp").exists() || dwarf().contains("dwo_name") && has_type_units();

    let completions =
        changes.iter().filter(|own| gdb.major <= 17 && own.query.starts_with("complete "));
    let twice = Vec::from_iter(completions.map(|own| [&*own.query; 2].join(THEN)));
    let mut second_completions = gdb.answers(scratch, "prog", &twice).into_iter();

    changes.retain(|Change { query, without, with }| {
        let is_known = match (gdb.major, query.split(' ').next().unwrap()) {
            // A completion passes over the units that are loaded only because another refers to them.
            (..=17, "complete") => {
                let both = second_completions.next().unwrap();
                BTreeSet::from_iter(without.lines()).is_subset(&both.lines().collect())
            }
            // With no `main` to go by, the first `list` starts at the top of another file.
            (..=12, "list") if query == "list" => {
                [without, with].iter().all(|answer| answer.starts_with("1\t"))
                    && is_miss(&ask("plain", "whatis main".into()))
            }
            // The methods of local classes, as the test programs call them. Their lines are found.
            (..=12, _) if query.contains("first") || query.contains("operator()") => {
                let location =
                    without.split_once(" at 0x").and_then(|(_, rest)| rest.split_once(": file "));
                location.is_some_and(|(_, rest)| {
                    let line = rest.split(".\n").next().unwrap().replace(", line ", ":");
                    let query = format!("break {line}{THEN}info breakpoints");
                    is_same(&ask("prog", query.clone()), &ask("plain", query))
                })
            }
            // By its mangled name, a function gets one of its clones.
            (13..=16, "break") if query.starts_with("break _Z") => {
                let address = with.split_once(" at 0x").and_then(|(_, rest)| rest.split_once(':'));
                address.is_some_and(|(address, _)| {
                    let symbol = ask("plain", format!("info symbol 0x{address}"));
                    without.contains(address) && symbol.contains("[clone ")
                })
            }
            // gcc's stub for a type unit has no line, and gdb shows whichever it has read first.
            (_, "info") if query.starts_with("info types ") => {
                let names = |answer: &str| {
                    BTreeSet::from_iter(
                        answer.lines().map(|own| own.rsplit('\t').next().unwrap().to_owned()),
                    )
                };
                names(without) == names(with) && has_type_units()
            }
            // A search for a file may end early while split type units are being loaded.
            (18, "break" | "list" | "info")
                if query.split(THEN).next().unwrap().contains(".h:") =>
            {
                let again = [&**query, "delete", query, "delete", "echo again:", query].join(THEN);
                has_split_types()
                    && is_same(ask("prog", again).rsplit("again:").next().unwrap(), without)
            }
            _ => false,
        };
        !is_known
    });
}
