//! Turns the entries behind one name of the index into its *CU vector*: a list of units, each with
//! the kind of thing that it holds, and whether that is global.
//!
//! `table/select.rs` has decided which entries count. This file words them so that every gdb finds
//! them.

use crate::compat::{Releases, gdb};
use crate::dwarf::UnitId;
use crate::scan::{Flags, Kind};
use crate::table::{Definitions, Entry, Listed};

/// One item of a CU vector: a unit in bits 0 to 23, a kind in 28 to 30, and "static" in 31.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Listing(pub u32);

impl Listing {
    pub fn new(unit: UnitId, kind: Kind, is_static: bool) -> Listing {
        Listing(unit.0 | (kind as u32) << 28 | u32::from(is_static) << 31)
    }

    pub fn unit(self) -> u32 {
        self.0 & 0xff_ffff
    }

    /// gold gives none without `-ggnu-pubnames`, and nor does version 6.
    pub fn kind(self) -> Option<Kind> {
        Kind::ALL.into_iter().find(|&kind| kind as u32 == self.class() & 7)
    }

    pub fn is_static(self) -> bool {
        self.0 >> 31 != 0
    }

    pub fn with_unit(self, unit: UnitId) -> Listing {
        Listing(unit.0 | self.class() << 28)
    }

    /// See [`gdb::NEEDS_KINDS`].
    pub fn without_kind(self) -> Listing {
        Listing(self.0 & !(7 << 28))
    }

    fn of(entry: &Entry) -> Listing {
        Listing::new(entry.unit(), entry.kind(), !entry.is(Flags::GLOBAL))
    }

    /// The kind and the static bit: a number below 16.
    fn class(self) -> u32 {
        self.0 >> 28
    }
}

/// All that one text of the index stands for.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    /// The entries of the names that it spells.
    pub own: &'a [Entry],
    /// Those of the names that only start with it, as `a.b` does with `a`.
    pub within: &'a [Entry],
    /// The units that hold a member, if it is a scope.
    pub members: &'a [UnitId],
}

/// Adds the listings that let the `readers` find all that they find without an index.
#[inline]
pub fn list(
    Sources { own, within, members }: Sources<'_>,
    readers: Releases,
    out: &mut Vec<Listing>,
) {
    if readers == Releases::NONE {
        // This is what gdb itself writes.
        out.extend(own.iter().filter(|entry| !entry.is(Flags::SCOPE_RECOVERED)).map(Listing::of));
        return out.extend(within.iter().map(as_scope));
    }
    let start = out.len();
    for_lookups(own, readers, out);
    if out.len() == start && readers.have(gdb::NEEDS_SCOPES) {
        // Any one unit will do.
        out.extend(within.iter().map(as_scope).min());
    }
    if !(members.is_empty() && within.is_empty()) {
        // A completion after the scope loads these units, but no search for the scope itself does.
        let end = out.len();
        out[start..].sort_unstable_by_key(|listing| listing.unit());
        for unit in members.iter().copied().chain(within.iter().map(|entry| entry.unit())) {
            if out[start..end].binary_search_by_key(&unit.0, |listing| listing.unit()).is_err() {
                out.push(Listing::new(unit, Kind::Other, true));
            }
        }
    }
}

fn for_lookups(entries: &[Entry], readers: Releases, out: &mut Vec<Listing>) {
    // Most names have nothing to choose from: they are one thing, or a function that is alike
    // everywhere.
    let telling = Flags::GLOBAL | Flags::DECLARATION | Flags::CODELESS;
    let what = |entry: &Entry| (entry.tag(), entry.flags() & telling);
    if let [first, rest @ ..] = entries
        && first.tag() != gimli::DW_TAG_imported_declaration
        && (rest.is_empty() || first.kind() == Kind::Function)
        && rest.iter().all(|entry| what(entry) == what(first))
    {
        let listing = Listing::of(first);
        return out.extend(entries.iter().map(|entry| listing.with_unit(entry.unit())));
    }

    let definitions = Definitions::among(entries);
    let is_global_type = |entry: &Entry| {
        entry.is(Flags::GLOBAL)
            && entry.kind() == Kind::Type
            && definitions.listed(entry) == Listed::Yes
    };
    let first_type = entries.iter().filter(|own| is_global_type(own)).map(|own| own.unit()).min();
    for entry in entries {
        let is_later_type = is_global_type(entry) && Some(entry.unit()) != first_type;
        let is_later_namespace = is_later_type && entry.tag() == gimli::DW_TAG_namespace;
        match definitions.listed(entry) {
            Listed::No => continue,
            Listed::AsStatic => out.push(Listing::new(entry.unit(), entry.kind(), true)),
            Listed::Yes
                if is_later_namespace && readers.have(gdb::LOADS_EVERY_UNIT_OF_NAMESPACE) => {}
            Listed::Yes => out.push(Listing::of(entry)),
        }
        // `info types` reads all static listings, while a lookup stops at the first global one.
        if is_later_type && readers.have(gdb::READS_FIRST_UNIT_OF_TYPE) {
            out.push(Listing::new(entry.unit(), Kind::Type, true));
        }
        if entry.tag() == gimli::DW_TAG_imported_declaration
            && readers.have(gdb::SEEKS_ALIAS_AMONG_TYPES)
        {
            out.push(Listing::new(entry.unit(), Kind::Type, false));
        }
    }
}

fn as_scope(entry: &Entry) -> Listing {
    Listing::new(entry.unit(), Kind::Other, false)
}
