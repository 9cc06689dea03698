//! The known exceptions of `docs/support.md`. Each checks that the answer is wrong in just that way.

use std::collections::BTreeSet;

use crate::support::Scratch;
use crate::support::gdb::Gdb;
use crate::support::queries::THEN;
use crate::support::verdict::{Change, is_miss, is_same};

/// Drops the changes that are known exceptions.
pub fn remove_known(changes: &mut Vec<Change>, gdb: &Gdb, scratch: &Scratch) {
    // A completion passes over the units that are loaded only because another refers to them.
    let may_lag = |change: &Change| gdb.major <= 17 && change.query.starts_with("complete ");
    let twice = changes.iter().filter(|own| may_lag(own)).map(|own| [&*own.query; 2].join(THEN));
    let mut answers = gdb.answers(scratch, "prog", &Vec::from_iter(twice)).into_iter();
    changes.retain(|change| {
        let both = if may_lag(change) { answers.next().unwrap() } else { return true };
        !BTreeSet::from_iter(change.without.lines()).is_subset(&both.lines().collect())
    });

    let judge = Judge { gdb, scratch };
    changes.retain(|change| {
        !(is_another_copy(change)
            || judge.is_another_first_file(change)
            || judge.is_another_first_language(change)
            || judge.is_method_of_local_class(change)
            || judge.is_mangled_name(change)
            || judge.is_search_cut_short(change))
    });
}

/// gdb shows one of the types that share a name and a file, and one line for an address that several
/// units describe. Which one depends on the order in which it has loaded them.
fn is_another_copy(Change { query, without, with }: &Change) -> bool {
    let names = |answer| {
        let lines = str::lines(answer).filter(|line| line.ends_with(';'));
        BTreeSet::from_iter(lines.map(|line| line.rsplit([' ', '\t']).next().unwrap()))
    };
    let is_breakpoint = query.starts_with("break ") || query.starts_with("rbreak ");
    query.starts_with("info types ") && names(without) == names(with)
        || is_breakpoint && !addresses(with).is_empty() && addresses(without) == addresses(with)
}

fn addresses(answer: &str) -> BTreeSet<u64> {
    let digits =
        answer.split("0x").skip(1).map(|rest| rest.split([' ', ':', '\n']).next().unwrap());
    digits.filter_map(|digits| u64::from_str_radix(digits, 16).ok()).collect()
}

struct Judge<'a> {
    gdb: &'a Gdb,
    scratch: &'a Scratch,
}

impl Judge<'_> {
    fn ask(&self, file: &str, query: &str) -> String {
        self.gdb.answers(self.scratch, file, &[query.into()]).concat()
    }

    /// Whether a breakpoint at this location gets the same addresses with the index as without.
    fn breaks_alike(&self, location: &str) -> bool {
        let query = format!("break {location}{THEN}info breakpoints");
        let [without, with] = ["plain", "prog"].map(|file| addresses(&self.ask(file, &query)));
        !with.is_empty() && with == without
    }

    /// With no `main` to go by, the first `list` starts at the top of another file.
    fn is_another_first_file(&self, Change { query, without, with }: &Change) -> bool {
        (self.gdb.major <= 12 && query == "list")
            && [without, with].iter().all(|answer| answer.starts_with("1\t"))
            && is_miss(&self.ask("plain", "whatis main"))
    }

    /// With no DWARF for `main`, gdb's own scan takes the first language from a namesake.
    fn is_another_first_language(&self, Change { query, without, .. }: &Change) -> bool {
        self.gdb.major == 14
            && self.ask("plain", "whatis main").contains("no debug info")
            && is_same(&self.ask("prog", &format!("set language c++{THEN}{query}")), without)
    }

    /// The test programs have these two. An inlined copy is found by its line alone.
    fn is_method_of_local_class(&self, Change { query, .. }: &Change) -> bool {
        let line = |method| {
            let set = self.ask("plain", &format!("break {method}"));
            Some(set.split_once(": file ")?.1.split_once(".\n")?.0.replace(", line ", ":"))
        };
        let method = ["first", "operator()"].into_iter().find(|method| query.contains(method));
        self.gdb.major <= 12 && method.and_then(line).is_some_and(|line| self.breaks_alike(&line))
    }

    /// By its mangled name, a function gets only some of its copies. Its source name gets all.
    fn is_mangled_name(&self, Change { query, without, with }: &Change) -> bool {
        let name = || Some(without.split_once(" in ")?.1.split_once(" at ")?.0);
        (self.gdb.major <= 16 && query.starts_with("break _Z"))
            && !addresses(with).is_empty()
            && addresses(with).is_subset(&addresses(without))
            && name().is_some_and(|name| self.breaks_alike(name))
    }

    /// A search for a header may end early while split type units are being loaded.
    fn is_search_cut_short(&self, Change { query, without, .. }: &Change) -> bool {
        let has_split_types = || {
            let dwarf = self.scratch.run("readelf -wi --dwarf-depth=1 plain").stdout;
            self.scratch.path("prog.dwp").exists()
                || dwarf.contains("dwo_name") && dwarf.contains("Signature:")
        };
        let again = [&**query, "delete", query, "delete", "echo again:", query].join(THEN);
        (self.gdb.major == 18 && query.contains(".h:") && has_split_types())
            && is_same(self.ask("prog", &again).rsplit("again:").next().unwrap(), without)
    }
}
