//! Whether the units that an index lists for a name lead gdb to everything that has it.
//!
//! Each distinct definition needs one listed unit, and so does each distinct address of a function.
//! Every unit with inlined copies must be listed. A function without code needs nothing.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::findings::{Finding, Log};
use crate::compat::gdb;
use crate::die::DieRef;
use crate::dwarf::{Program, UnitId};
use crate::error::{Error, Result};
use crate::format::gdb_index::Listing;
use crate::inspect::text;
use crate::names::Style;
use crate::scan::{Flags, Kind, UnitInfo};
use crate::table::{Component, Entry, EntryNumber, NameId, Table};

/// What an index says of one name.
#[derive(Default)]
pub struct Listed {
    /// In the index's order, but with units numbered as the program numbers them.
    pub listings: Vec<Listing>,
    /// Only some of the spellings that releases of gdb look for are there.
    pub lacks_a_spelling: bool,
    /// Its scope is no name of the index.
    pub lacks_its_scope: bool,
    /// See [`gdb::GUESSES_LANGUAGE_OF_NAME`].
    pub is_misread: bool,
    /// See [`gdb::READS_FIRST_UNIT_OF_TYPE`].
    pub order_matters: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flaw {
    Missing,
    Misnumbered,
    Kind,
    Hidden,
    Scope,
    Misread,
    Completion,
    Spelling,
    Declaration,
}

impl Flaw {
    const ALL: [Flaw; 9] = [
        Flaw::Missing,
        Flaw::Misnumbered,
        Flaw::Kind,
        Flaw::Hidden,
        Flaw::Scope,
        Flaw::Misread,
        Flaw::Completion,
        Flaw::Spelling,
        Flaw::Declaration,
    ];

    fn finding(self) -> Finding {
        match self {
            Flaw::Missing => Finding::fault(
                "missing",
                "leaves out definitions, which gdb will not find until something else loads their units",
            ),
            Flaw::Misnumbered => {
                Finding::fault("misnumbered", "lists names only for units that do not hold them")
            }
            Flaw::Kind => Finding::fault(
                "kind",
                format!("does not say what names are, so {} will not find them", gdb::NEEDS_KINDS),
            ),
            Flaw::Hidden => Finding::fault(
                "hidden",
                format!(
                    "lists a type's declaration first, so {} will not find its definition",
                    gdb::READS_FIRST_UNIT_OF_TYPE
                ),
            ),
            Flaw::Scope => Finding::fault(
                "scope",
                format!(
                    "has names without their scopes, so {} will not find them by their full names",
                    gdb::NEEDS_SCOPES
                ),
            ),
            Flaw::Misread => Finding::fault(
                "separator",
                format!(
                    "has names with . or __ that {} takes for another language's, and then misses",
                    gdb::GUESSES_LANGUAGE_OF_NAME
                ),
            ),
            Flaw::Completion => Finding::fault(
                "completion",
                "lists scopes for no unit that holds these members, so gdb will not complete them",
            ),
            Flaw::Spelling => Finding::note(
                "spelling",
                "spells names as only some releases of gdb do; the others will not find them",
            ),
            Flaw::Declaration => Finding::note(
                "declaration",
                "leaves out variables that are only declared here, so gdb may not know their types",
            ),
        }
    }
}

/// Ordered so that functions, which users miss first, come first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Case {
    is_no_function: bool,
    die: DieRef,
    is_linkage_name: bool,
    name: NameId,
    tag: gimli::DwTag,
}

impl Case {
    pub fn new(name: NameId, entry: &Entry) -> (Option<UnitId>, Case) {
        let case = Case {
            is_no_function: entry.kind() != Kind::Function,
            die: entry.die(),
            is_linkage_name: entry.is(Flags::LINKAGE),
            name,
            tag: entry.tag(),
        };
        (Some(entry.unit()), case)
    }

    pub fn describe(&self, table: &Table<'_>) -> String {
        format!("{} ({})", text(&table.qualified(self.name)), self.tag)
    }
}

/// Judges every name of the table by what `look_up` adds to an empty [`Listed`].
pub fn check(
    log: &mut Log<'_>,
    table: &Table<'_>,
    look_up: impl Fn(NameId, &mut Listed) + Sync,
) -> Result<()> {
    let importers: Vec<_> = log.program.units.iter().map(|_| OnceLock::new()).collect();
    let judge = Judge { program: log.program, info: log.info, table, importers: &importers };
    let scopes: Vec<_> = table.names.iter().map(|_| OnceLock::new()).collect();
    let listings_of_scope = |scope: NameId| -> &[Listing] {
        scopes[scope.0 as usize].get_or_init(|| {
            let mut listed = Listed::default();
            look_up(scope, &mut listed);
            listed.listings.sort_unstable_by_key(|listing| listing.unit());
            listed.listings
        })
    };
    let pieces = table.name_ids().try_fold(Vec::new, |mut flaws, name| {
        let mut listed = Listed::default();
        look_up(name, &mut listed);
        let mut report = |flaw, entry: &Entry| flaws.push((flaw, Case::new(name, entry)));
        if !listed.listings.is_empty()
            && let Some(entry) = judge.uncompleted(name, listings_of_scope)?
        {
            report(Flaw::Completion, entry);
        }
        judge.name(name, listed, &mut report).map(|()| flaws)
    });
    let mut flaws: Vec<_> = pieces.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    for flaw in Flaw::ALL {
        let cases = flaws.extract_if(.., |(own, _)| *own == flaw).map(|(_, case)| case).collect();
        log.add_cases(flaw.finding(), cases, |case| case.describe(table));
    }
    Ok(())
}

struct Judge<'a> {
    program: &'a Program<'a>,
    info: &'a UnitInfo,
    table: &'a Table<'a>,
    /// For each partial unit, the whole units that import it, sorted.
    importers: &'a [OnceLock<Result<Vec<UnitId>>>],
}

/// Entries with equal needs are served by one listed unit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Copy(UnitId),
    Definition(gimli::DwTag, u64),
}

impl Judge<'_> {
    fn name(
        &self,
        name: NameId,
        listed: Listed,
        report: &mut impl FnMut(Flaw, &Entry),
    ) -> Result<()> {
        if listed.is_misread
            && let Some(entry) =
                self.table.entries(name).iter().find(|own| !own.is(Flags::MISSCOPED))
        {
            report(Flaw::Misread, entry);
        }
        let entries =
            self.table.numbered_entries(name).filter(|(_, entry)| self.is_sought(name, entry));
        let definitions = entries.clone().filter(|(_, entry)| entry.is_definition());
        let Some((_, first)) = definitions.clone().next() else {
            let mut variables = entries.filter(|(_, entry)| entry.kind() == Kind::Variable);
            if let Some((_, entry)) = variables.next().filter(|_| listed.listings.is_empty()) {
                report(Flaw::Declaration, entry);
            }
            return Ok(());
        };
        if listed.order_matters
            && let Some(hidden) = self.hidden(name, &listed.listings)?
        {
            report(Flaw::Hidden, hidden);
        }

        let mut listings = listed.listings;
        listings.sort_unstable_by_key(|listing| listing.unit());
        let stubs = self.table.entries(name).iter().filter(|entry| !entry.is_definition());
        let mut of_stubs: Vec<Listing> =
            stubs.flat_map(|stub| listings_of(&listings, stub.unit())).copied().collect();
        // Only their kinds matter.
        of_stubs.sort_unstable_by_key(|listing| listing.kind());
        of_stubs.dedup_by_key(|listing| listing.kind());
        let mut needs = Vec::new();
        for (number, entry) in definitions {
            let is_served = self.is_served(entry, &listings, &of_stubs)?;
            needs.push((self.need(number, entry), !is_served, entry));
        }
        needs.sort_by_key(|&(need, is_unserved, _)| (need, is_unserved));
        needs.dedup_by_key(|&mut (need, ..)| need);
        needs.iter().filter(|need| need.1).for_each(|&(.., entry)| report(Flaw::Missing, entry));

        if listings.is_empty() {
            return Ok(());
        }
        let is_listed = |entry: &Entry| !listings_of(&listings, entry.unit()).is_empty();
        if needs.iter().all(|need| need.1) && !self.table.entries(name).iter().any(is_listed) {
            report(Flaw::Misnumbered, first);
        }
        if listings.iter().all(|listing| listing.kind().is_none()) {
            report(Flaw::Kind, first);
        }
        if listed.lacks_its_scope {
            report(Flaw::Scope, first);
        }
        if listed.lacks_a_spelling {
            report(Flaw::Spelling, first);
        }
        Ok(())
    }

    /// An entry of the name, if a scope around it is listed for none of the units that hold it.
    fn uncompleted<'l>(
        &self,
        name: NameId,
        listings_of_scope: impl Fn(NameId) -> &'l [Listing],
    ) -> Result<Option<&Entry>> {
        if self.table.component(name).style().separator().is_none() {
            return Ok(None);
        }
        let is_offered = |own: &&Entry| !own.is(Flags::MISSCOPED | Flags::CODELESS);
        let entries = self.table.entries(name).iter().filter(is_offered);
        for scope in self.table.path(name).skip(1) {
            // Without an index, too, only the units that have the scope are loaded.
            let of_scope = self.table.entries(scope);
            let has_scope = |own: &&Entry| {
                of_scope.binary_search_by_key(&own.unit(), |scope| scope.unit()).is_ok()
            };
            let mut expected = entries.clone().filter(|own| own.is_definition()).filter(has_scope);
            let (Some(first), listings) = (expected.next(), listings_of_scope(scope)) else {
                continue;
            };
            let is_listed = |&unit: &UnitId| !listings_of(listings, unit).is_empty();
            if listings.is_empty() || entries.clone().any(|own| is_listed(&own.unit())) {
                continue;
            }
            let mut is_reached = false;
            for entry in entries.clone() {
                let importers = self.importers_of(entry)?;
                self.program.budget.spend(importers.len())?;
                is_reached |= importers.iter().any(is_listed);
            }
            if !is_reached {
                return Ok(Some(first));
            }
        }
        Ok(None)
    }

    /// Whether gdb turns to an index to find the entry, and finds it without one.
    fn is_sought(&self, name: NameId, entry: &Entry) -> bool {
        let component = self.table.component(name);
        match entry.tag() {
            _ if entry.is(Flags::MISSCOPED | Flags::SCOPE_RECOVERED | Flags::CODELESS) => false,
            // The symbol table has the others.
            _ if entry.is(Flags::LINKAGE) => {
                matches!(component.style(), Style::Ada | Style::AdaEncoded)
            }
            // A scoped one is found in its type.
            gimli::DW_TAG_enumerator => {
                let scope =
                    self.table.name(name).parent().and_then(|id| self.table.entries(id).first());
                scope.is_none_or(|scope| scope.tag() != gimli::DW_TAG_enumeration_type)
            }
            _ => !is_invented(component, entry),
        }
    }

    fn need(&self, number: EntryNumber, entry: &Entry) -> Need {
        match entry.kind() {
            Kind::Function if entry.is(Flags::INLINE) => Need::Copy(entry.unit()),
            Kind::Function if entry.is(Flags::PER_UNIT) => Need::Copy(entry.die().unit),
            Kind::Function => Need::Definition(entry.tag(), self.table.definition(number)),
            _ if entry.is(Flags::FILELESS) || entry.tag() == gimli::DW_TAG_namespace => {
                Need::Definition(entry.tag(), 0)
            }
            _ => Need::Definition(entry.tag(), self.table.definition(number)),
        }
    }

    /// Whether gdb gets to the entry from one of `listings`, which are sorted by unit. Those
    /// `of_stubs` are for units that declare its name.
    fn is_served(&self, entry: &Entry, listings: &[Listing], of_stubs: &[Listing]) -> Result<bool> {
        let is_listed = |unit| listings_of(listings, unit).iter().any(|&own| suits(own, entry));
        if is_listed(entry.unit()) {
            return Ok(true);
        }
        if listings.is_empty() || entry.is(Flags::INLINE) {
            return Ok(false);
        }
        if self.info.holder(self.program, entry.die().unit).is_type() {
            // A unit that has a stub for the type brings the type unit with it.
            return Ok(of_stubs.iter().any(|&own| suits(own, entry)));
        }
        let importers = self.importers_of(entry)?;
        self.program.budget.spend(importers.len())?;
        Ok(importers.iter().any(|&unit| is_listed(unit)))
    }

    /// If the entry lies in a partial unit, the units that import that.
    fn importers_of(&self, entry: &Entry) -> Result<&[UnitId]> {
        let holder = entry.die().unit;
        if !self.info.is_partial(holder) {
            return Ok(&[]);
        }
        let importers = self.importers[holder.index()].get_or_init(|| {
            let mut all = self.info.imports.all(holder, &self.program.budget)?;
            all.sort_unstable();
            Ok(all)
        });
        importers.as_deref().map_err(Error::clone)
    }

    /// The definition of a global type, if the first unit listed for it has only a declaration.
    fn hidden(&self, name: NameId, listings: &[Listing]) -> Result<Option<&Entry>> {
        let mut types =
            listings.iter().filter(|own| own.kind() == Some(Kind::Type) && !own.is_static());
        let Some(first) = types.next().map(|listing| UnitId(listing.unit())) else {
            return Ok(None);
        };
        let is_global_type = |entry: &&Entry| entry.kind() == Kind::Type && entry.is(Flags::GLOBAL);
        let entries = self.table.entries(name).iter().filter(is_global_type);
        let mut is_declared = false;
        for entry in entries.clone() {
            if entry.unit() == first || self.importers_of(entry)?.binary_search(&first).is_ok() {
                if entry.is_definition() {
                    return Ok(None);
                }
                is_declared = true;
            }
        }
        let is_class =
            |entry: &&Entry| entry.is_definition() && entry.tag() != gimli::DW_TAG_namespace;
        Ok({ entries }.find(is_class).filter(|_| is_declared))
    }
}

/// Whether it is a type that LLVM makes up, for an array's index or for a conversion within a
/// location. No program names these.
pub fn is_invented(component: &Component<'_>, entry: &Entry) -> bool {
    entry.tag() == gimli::DW_TAG_base_type
        && (component.written() == b"__ARRAY_SIZE_TYPE__"
            || component.written().starts_with(b"DW_ATE_"))
}

fn listings_of(sorted: &[Listing], unit: UnitId) -> &[Listing] {
    let rest = &sorted[sorted.partition_point(|listing| listing.unit() < unit.0)..];
    &rest[..rest.iter().take_while(|listing| listing.unit() == unit.0).count()]
}

/// Whether a search for the entry heeds a listing of this kind.
fn suits(listing: Listing, entry: &Entry) -> bool {
    match (listing.kind(), entry.kind()) {
        (None, _) | (Some(Kind::Type | Kind::Other), Kind::Type | Kind::Other) => true,
        (Some(listed), kind) => listed == kind,
    }
}
