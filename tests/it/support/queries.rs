//! Makes queries from what gdb knows of a program: each name, scope, line and address, in each way
//! that reaches an index.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, Hash};
use std::path::Path;

use foldhash::quality::FixedState;
use serde::Deserialize;

/// Stands between the commands of one query.
pub const THEN: &str = " ;; ";

/// What `scripts/symbols.py` has found.
#[derive(Deserialize)]
pub struct Symbols {
    all: Vec<Symbol>,
    /// Where functions start.
    addresses: Vec<u64>,
}

#[derive(Deserialize)]
struct Symbol {
    /// `function`, `variable` or `type`; for a tag of C, its keyword.
    kind: String,
    /// With its scopes, and a C++ function's with its parameters.
    name: String,
    linkage_name: String,
    file: String,
    line: u32,
}

/// Each way to ask, and the words that it needs: see [`Symbols::words`].
type Ways = &'static [&'static str];

const GDB: Ways = &[
    "list",
    "info main",
    "show language",
    "break $function ;; info breakpoints",
    "break '$function' ;; info breakpoints",
    "break $signature ;; info breakpoints",
    "break -qualified $function ;; info breakpoints",
    "break $local_function ;; info breakpoints",
    "break $function_label ;; info breakpoints",
    "rbreak $function_pattern",
    "info functions $function_pattern",
    "info line $function",
    "info scope $function",
    "list $function",
    "info variables $variable_pattern",
    "print $value",
    "print '$value'",
    "print '$label'",
    "whatis '$value'",
    "info address $value",
    "list $variable",
    "ptype $type",
    "ptype $quoted_type",
    "whatis $type",
    "print sizeof($type)",
    "info types $type_pattern",
    "complete break $function_start",
    "complete print $value_start",
    "complete print '$value_start",
    "complete ptype $type_start",
    "complete break $scope",
    "complete print $scope",
    "complete ptype $scope",
    "list $line",
    "break $line ;; info breakpoints",
    "info line $line",
    "complete break $file_start",
    "info line *$address",
    "list *$address",
    "python print(gdb.block_for_pc($address).function)",
    // gdb remembers a miss, so the second command shows it too.
    "python print(gdb.lookup_global_symbol($value_string)) ;; whatis '$value'",
    "python print(gdb.lookup_static_symbol($value_string))",
    "python print(sorted({s.line for s in gdb.lookup_static_symbols($value_string)}))",
    "python print(gdb.lookup_symbol($value_string, gdb.block_for_pc($any_address))[0])",
    "python print(gdb.lookup_type($type_string))",
];

const LLDB: Ways = &[
    "breakpoint set --name $function_string",
    "breakpoint set --name $local_function_string",
    "breakpoint set --name $function_label",
    "breakpoint set --fullname $function_string",
    "breakpoint set --basename $local_function_string",
    "breakpoint set --method $local_function_string",
    "breakpoint set --func-regex $function_pattern_string",
    "image lookup --name $function_string",
    "image lookup --type $type_name_string",
    "type lookup $type",
    "target variable $variable",
    "target variable $variable_label",
    "expression $variable",
    "expression sizeof($type)",
    "b $line",
    "image lookup --address $address",
];

/// The words that one thing gives, by their names in [`Ways`].
type Words = Vec<(&'static str, String)>;

impl Symbols {
    /// At most `count` queries for gdb, spread evenly over the ways to ask. Each `seed` gives others.
    pub fn for_gdb(&self, count: usize, seed: &str) -> Vec<String> {
        // It takes as long as thirty others, and `info main` tells as much in newer releases.
        let start = (count >= 100).then(|| "start".to_owned());
        start.into_iter().chain(self.queries(GDB, count, seed)).take(count).collect()
    }

    pub fn for_lldb(&self, count: usize, seed: &str) -> Vec<String> {
        self.queries(LLDB, count, seed)
    }

    /// Drops all but a sample of the symbols that lie outside these directories: a language's
    /// library has a hundred times those of a test program.
    pub fn favour(&mut self, directories: &[&Path]) {
        let is_own =
            |own: &Symbol| directories.iter().any(|at| Path::new(&own.file).starts_with(at));
        self.all
            .sort_by_cached_key(|own| (!is_own(own), FixedState::default().hash_one(&own.name)));
        self.all.truncate(self.all.partition_point(is_own) + 100);
    }

    fn queries(&self, ways: Ways, count: usize, seed: &str) -> Vec<String> {
        let mut by_way = BTreeMap::<_, BTreeSet<_>>::new();
        for words in self.words() {
            for way in ways {
                by_way.entry(way).or_default().extend(fill(way, &words));
            }
        }
        // The first of each way's queries, then the second, and so on.
        let by_way = shuffled(by_way, seed).into_iter();
        let mut all =
            Vec::from_iter(by_way.flat_map(|(_, own)| shuffled(own, seed).into_iter().enumerate()));
        all.sort_by_key(|&(turn, _)| turn);
        all.into_iter().take(count).map(|(_, query)| query).collect()
    }

    fn words(&self) -> impl Iterator<Item = Words> {
        let any_address = self.addresses.first().map(|at| ("any_address", format!("{at:#x}")));
        let named =
            self.all.iter().filter(|symbol| symbol.name.len() < 400).flat_map(Symbol::words);
        (named.map(move |words| words.into_iter().chain(any_address.clone()).collect()))
            .chain(self.addresses.iter().map(|at| vec![("address", format!("{at:#x}"))]))
    }
}

impl Symbol {
    /// Those of its name and its line, and then those of each of its scopes.
    fn words(&self) -> Vec<Words> {
        let is_function = self.kind == "function";
        let name = if is_function { without_parameters(&self.name) } else { &self.name };
        let scope_ends = scope_ends(name);
        let local = &name[scope_ends.last().copied().unwrap_or(0)..];
        let cut = name.len() - local.len() + local.floor_char_boundary(local.len().div_ceil(2));
        let (start, pattern) = (name[..cut].to_owned(), pattern(local));
        let label = Some(&self.linkage_name).filter(|label| **label != self.name);

        let mut words = match &*self.kind {
            "function" => vec![
                ("function", name.into()),
                ("signature", self.name.clone()),
                ("local_function", local.into()),
                ("function_pattern", pattern),
                ("function_start", start.clone()),
            ],
            "variable" => vec![("variable", name.into()), ("variable_pattern", pattern)],
            kind => {
                let keyword = if kind == "type" { String::new() } else { format!("{kind} ") };
                vec![
                    ("type", format!("{keyword}{name}")),
                    ("quoted_type", format!("{keyword}'{name}'")),
                    ("type_name", name.into()),
                    ("type_pattern", pattern),
                    ("type_start", format!("{keyword}{start}")),
                ]
            }
        };
        if is_function || self.kind == "variable" {
            words.extend([("value", name.into()), ("value_start", start)]);
            let own = if is_function { "function_label" } else { "variable_label" };
            words.extend(
                label.into_iter().flat_map(|it| [("label", it.clone()), (own, it.clone())]),
            );
        }
        let file = self.file.rsplit('/').next().unwrap();
        if self.line != 0 && file.contains('.') {
            words.push(("line", format!("{file}:{}", self.line)));
            words.push(("file_start", file[..=file.find('.').unwrap()].into()));
        }
        let scopes = scope_ends.iter().map(|&end| vec![("scope", name[..end].to_owned())]);
        [words].into_iter().chain(scopes).collect()
    }
}

pub fn shuffled<T: Hash>(items: impl IntoIterator<Item = T>, seed: &str) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort_by_cached_key(|item| FixedState::default().hash_one((seed, item)));
    items
}

/// The way with each `$word` filled in, if there are all that it needs. `$word_string` is quoted.
fn fill(way: &str, words: &Words) -> Option<String> {
    let mut pieces = way.split('$');
    let mut query = pieces.next()?.to_owned();
    for piece in pieces {
        let end = piece.find(|c: char| !c.is_ascii_lowercase() && c != '_').unwrap_or(piece.len());
        let wanted = piece[..end].trim_end_matches("_string");
        let (_, word) = words.iter().find(|(name, _)| *name == wanted)?;
        query += &if wanted.len() == end { word.clone() } else { format!("{word:?}") };
        query += &piece[end..];
    }
    Some(query)
}

/// Where each `::` or `.` outside brackets ends.
fn scope_ends(name: &str) -> Vec<usize> {
    let (mut ends, mut depth) = (Vec::new(), 0);
    for (at, c) in name.char_indices().take_while(|&(at, _)| !name[..at].ends_with("operator")) {
        depth += i32::from("<([".contains(c)) - i32::from(">)]".contains(c));
        if depth == 0 && (c == '.' || name[..at + c.len_utf8()].ends_with("::")) {
            ends.push(at + 1);
        }
    }
    ends
}

fn without_parameters(name: &str) -> &str {
    let mut depth = 0;
    let open = name.trim_end_matches([' ', '&']).trim_end_matches(" const").rfind(|c| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth == 0
    });
    open.filter(|&at| at != 0 && name[at..].starts_with('(')).map_or(name, |at| &name[..at])
}

/// A regular expression for the name up to its first odd character.
fn pattern(local: &str) -> String {
    let plain = local.split(|c: char| !c.is_alphanumeric() && c != '_').find(|s| !s.is_empty());
    plain.unwrap_or("no_such_name").into()
}
