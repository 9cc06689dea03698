//! Takes one digest of a whole run of enumerators, so that a repeated run can be skipped.
//!
//! Each unit repeats the enumerations of its headers, and those can be half of all its entries.
//! This is only a fast path: the name table would drop each of the repeated entries anyway.

use std::hash::{Hash, Hasher};
use std::iter::successors;

use gimli::constants::*;

use super::scopes::Scopes;
use crate::die::{Class, ORIGIN, Str};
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
    // Each unit has its own numbers for files, its own addresses and its own references.
    let particular =
        [DW_AT_decl_file, DW_AT_location, DW_AT_linkage_name, DW_AT_byte_size, DW_AT_inline];
    let flags = [DW_AT_declaration, DW_AT_external, DW_AT_signature, ORIGIN];
    if first.abbrev.has_children || first.abbrev.has_any(particular) || first.abbrev.has_any(flags)
    {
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
