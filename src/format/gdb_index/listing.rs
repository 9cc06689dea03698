//! Which units, of which kinds, to list for one name.

use crate::dwarf::UnitId;
use crate::scan::Flags;
use crate::table::{Entry, Kind};

/// One item of a vector: a unit in bits 0 to 23, a kind in 28 to 30, and "static" in 31.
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

    /// gdb 18 drops such a listing, and older releases heed it in any search.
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
pub struct Behind<'a> {
    /// The entries of the names that it spells.
    pub own: &'a [Entry],
    /// Those of the names that only start with it, as `a.b` does with `a`.
    pub within: &'a [Entry],
    /// The units that hold a member, if it is a scope.
    pub members: &'a [UnitId],
}

pub fn as_gdb_does(Behind { own, within, .. }: Behind<'_>, out: &mut Vec<Listing>) {
    out.extend(own.iter().filter(|entry| !entry.is(Flags::SCOPE_RECOVERED)).map(Listing::of));
    out.extend(within.iter().map(as_scope));
}

/// As [`as_gdb_does`], but so that every release finds all that it finds without an index.
#[inline]
pub fn for_every_gdb(Behind { own, within, members }: Behind<'_>, out: &mut Vec<Listing>) {
    let start = out.len();
    for_lookups(own, out);
    // gdb 18 finds `a.b` only if `a` is a name too. Any unit will do.
    if out.len() == start {
        out.extend(within.iter().map(as_scope).min());
    }
    if !(members.is_empty() && within.is_empty()) {
        // A completion after the scope loads these units, but no search for the scope itself does.
        let end = out.len();
        out[start..].sort_unstable_by_key(|listing| listing.unit());
        for unit in members.iter().copied().chain(within.iter().map(Entry::unit)) {
            if out[start..end].binary_search_by_key(&unit.0, |listing| listing.unit()).is_err() {
                out.push(Listing::new(unit, Kind::Other, true));
            }
        }
    }
}

fn for_lookups(entries: &[Entry], out: &mut Vec<Listing>) {
    // Most names have nothing to choose from.
    if let [only] = entries
        && only.tag() != gimli::DW_TAG_imported_declaration
    {
        return out.push(Listing::of(only));
    }

    // Nor has a function that is alike in all of its units.
    let standing = |entry: &Entry| (entry.tag(), entry.is(Flags::GLOBAL), entry.is_definition());
    if let [first, rest @ ..] = entries
        && first.kind() == Kind::Function
        && rest.iter().all(|entry| standing(entry) == standing(first))
    {
        let listing = Listing::of(first);
        return out.extend(entries.iter().map(|entry| listing.with_unit(entry.unit())));
    }

    // Before gdb 18, only the first unit of a global type is read. A declaration there would
    // hide the definition.
    let class = |entry: &Entry| 1u16 << Listing::of(entry).class();
    let defined = Entry::full_definitions(entries).fold(0, |classes, entry| classes | class(entry));
    let is_needed = |entry: &&Entry| entry.is_definition() || defined & class(entry) == 0;
    let needed = entries.iter().filter(is_needed);
    // `list` shows a variable's declarations too. A lookup finds the global one before these.
    let declarations = entries.iter().filter(|own| !is_needed(own) && own.kind() == Kind::Variable);
    out.extend(declarations.map(|entry| Listing::new(entry.unit(), Kind::Variable, true)));

    let is_global_type = |entry: &&Entry| entry.is(Flags::GLOBAL) && entry.kind() == Kind::Type;
    let first_type = needed.clone().filter(is_global_type).map(|entry| entry.unit()).min();
    for entry in needed {
        let is_later_type = is_global_type(&entry) && Some(entry.unit()) != first_type;
        if is_later_type {
            // So the others are listed as static too. `info types` reads those, while a lookup
            // stops at the global one.
            out.push(Listing::new(entry.unit(), Kind::Type, true));
        }
        // One unit proves that a namespace exists, and gdb 18 would load every one.
        if !(is_later_type && entry.tag() == gimli::DW_TAG_namespace) {
            out.push(Listing::of(entry));
        }
        // gdb 14 and older look for a namespace's alias among the types.
        if entry.tag() == gimli::DW_TAG_imported_declaration {
            out.push(Listing::new(entry.unit(), Kind::Type, false));
        }
    }
}

fn as_scope(entry: &Entry) -> Listing {
    Listing::new(entry.unit(), Kind::Other, false)
}
