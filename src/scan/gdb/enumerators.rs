//! Takes one digest of a whole run of enumerators, so that a repeated run can be skipped.
//!
//! Each unit repeats the enumerations of its headers, and those can be half of all its entries.
//! This is only a fast path: the name table would drop each of the repeated entries anyway.

use std::hash::{Hash, Hasher};
use std::iter::successors;

use gimli::constants::*;

use super::scopes::Scopes;
use crate::die::{Class, Str};
use crate::scan::classify::Die;
use crate::scan::entry::{EntryId, UnitEntries};

/// A shorter run is not worth its digest.
const SHORTEST_RUN: usize = 4;
/// A scope's name that is no offset is read again for each run, so it must be short.
const LONGEST_SCOPE: usize = 64;

/// Feeds `digest` the enumerators from `first` on that have its abbreviation. Returns where they
/// end, and whether the digest can be used.
#[inline(never)]
pub fn digest_run(first: Die<'_>, digest: &mut impl Hasher) -> (usize, bool) {
    // Any other attribute might tell two runs apart, and is not in the digest.
    let digested = [DW_AT_name, DW_AT_decl_line, DW_AT_const_value];
    if first.abbrev.has_children || !first.abbrev.names.iter().all(|name| digested.contains(name)) {
        return (first.end, false);
    }
    let (mut end, mut count) = (first.end, 0);
    for die in first.run() {
        let (name, value) = (die.value_or_zero(DW_AT_name), die.value_or_zero(DW_AT_const_value));
        if (name.class, value.class) != (Class::StrOffset, Class::Constant) {
            break;
        }
        (name.raw, die.number(DW_AT_decl_line) << 32 | value.raw).hash(digest);
        (end, count) = (die.end, count + 1);
    }
    (end, count >= SHORTEST_RUN)
}

/// Feeds `digest` the scopes of an entry. Returns false if that would cost too much, or if the
/// outermost may yet prove to lie within another.
pub fn digest_scopes(
    entries: &UnitEntries,
    scopes: &Scopes,
    entry: EntryId,
    digest: &mut impl Hasher,
) -> bool {
    let mut outermost = entry;
    for scope in successors(entries[entry].parent, |&scope| entries[scope].parent) {
        match entries.name(scope) {
            Str::Bytes(text) if text.len() > LONGEST_SCOPE => return false,
            name => name.hash(digest),
        }
        outermost = scope;
    }
    scopes.origins_of(outermost).is_empty()
}
