//! Looks the names of the DWARF up in an index that holds qualified names, in each spelling that
//! gdb may use.

use rayon::prelude::*;

use super::coverage::Listed;
use crate::format::gdb_index::{Listing, Qualified, Qualifier};
use crate::names::{Dialect, NameHash, Style};
use crate::table::{NameId, Table};

pub struct Dictionary<'a> {
    table: &'a Table<'a>,
    qualifier: &'a Qualifier<'a>,
    /// Each name's hash, text and number, sorted.
    keys: Vec<(u32, &'a [u8], u32)>,
}

impl<'a> Dictionary<'a> {
    pub fn new(
        table: &'a Table<'a>,
        qualifier: &'a Qualifier<'a>,
        names: impl IndexedParallelIterator<Item = &'a [u8]>,
    ) -> Dictionary<'a> {
        let key = |(number, text)| (NameHash::of(text).hash, text, number as u32);
        let mut keys: Vec<_> = names.enumerate().map(key).collect();
        keys.par_sort_unstable();
        Dictionary { table, qualifier, keys }
    }

    /// Each name's number and hash.
    pub fn hashes(&self) -> impl Iterator<Item = (usize, u32)> {
        self.keys.iter().map(|&(hash, _, number)| (number as usize, hash))
    }

    /// Adds the `listings` of each of the index's names that spells `name`.
    pub fn look_up<I: Iterator<Item = Listing>>(
        &self,
        name: NameId,
        listings: impl Fn(usize) -> I,
        out: &mut Listed,
    ) {
        let component = self.table.component(name);
        // Ada's second spelling serves only `info types`.
        let older = (self.qualifier.at(name).differing())
            .filter(|&dialect| component.style() == Style::Cpp && dialect != Dialect::Untemplated);
        for dialect in [Dialect::Gdb17].into_iter().chain(older) {
            let mut found = self.find(&self.qualifier.whole(name, dialect)).peekable();
            out.lacks_a_spelling |= found.peek().is_none();
            out.listings.extend(found.flat_map(&listings));
        }
        if let Some(alias) = self.qualifier.at(name).alias() {
            out.listings.extend(self.find(&alias.name).flat_map(&listings));
        }
        // gdb knows `long unsigned int` whatever an index says.
        if self.table.entries(name).iter().all(|entry| entry.tag() == gimli::DW_TAG_base_type) {
            let written = component.written();
            out.listings
                .extend(self.find_text(NameHash::of(written).hash, written).flat_map(&listings));
            out.lacks_a_spelling = false;
        }
    }

    /// Whether gdb would misread the name, and finds no other spelling. A `main` within a scope
    /// is found all the same.
    pub fn lacks_alias_of(&self, name: NameId) -> bool {
        self.qualifier.at(name).alias().is_some_and(|alias| {
            self.find(&alias.name).next().is_none()
                && self.qualifier.text(&alias.name).starts_with(b"::")
        })
    }

    /// Whether the name has a scope, of which the index knows nothing.
    pub fn lacks_scope_of(&self, name: NameId) -> bool {
        let parent =
            self.table.component(name).style().separator().and(self.table.name(name).parent());
        let is_absent = |dialect| {
            let scope =
                (self.qualifier.at(name).prefixes(dialect).last().map(|prefix| prefix.name))
                    .or(parent.map(|parent| self.qualifier.whole(parent, dialect)));
            scope.is_some_and(|scope| self.find(&scope).next().is_none())
        };
        // gdb splits an Ada name by itself.
        !matches!(self.table.component(name).style(), Style::Ada | Style::AdaEncoded)
            && [Dialect::Gdb17, Dialect::Gdb15, Dialect::Gdb10].into_iter().all(is_absent)
    }

    fn find(&self, name: &Qualified) -> impl Iterator<Item = usize> + use<'_> {
        let first = self.keys.partition_point(|key| key.0 < name.hash);
        // The text is spelled out only if the index has one that may equal it.
        let is_likely = self.keys.get(first).is_some_and(|key| key.0 == name.hash);
        is_likely
            .then(|| self.find_text(name.hash, &self.qualifier.text(name)))
            .into_iter()
            .flatten()
    }

    fn find_text(&self, hash: u32, text: &[u8]) -> impl Iterator<Item = usize> + use<'_> {
        let rest = &self.keys[self.keys.partition_point(|key| (key.0, key.1) < (hash, text))..];
        let count = rest.iter().take_while(|key| (key.0, key.1) == (hash, text)).count();
        rest[..count].iter().map(|key| key.2 as usize)
    }
}
