//! Qualified names, as hashes and lengths. Their text exists only when it is written out.

use rayon::prelude::*;

use super::hash::Digest;
use crate::lang::Dialect;
use crate::table::{NameId, Table};

/// One spelling of a name of the table, or the start of one.
#[derive(Clone, Copy)]
pub struct Qualified {
    pub hash: u32,
    /// Saturates, far past what the format can hold.
    pub length: u32,
    pub name: NameId,
    pub dialect: Dialect,
    /// It ends within the last word, at a scope which that word spells out: `a` of `a.b`.
    pub is_prefix: bool,
}

pub struct Qualifier<'t> {
    table: &'t Table<'t>,
    words: Vec<WordDigests>,
}

struct WordDigests {
    /// For each dialect, the digest and the length.
    spelled: [(Digest, u32); Dialect::ALL.len()],
    /// Whether each dialect spells it unlike the newest.
    differs: [bool; Dialect::ALL.len()],
}

impl<'t> Qualifier<'t> {
    pub fn new(table: &'t Table<'t>) -> Qualifier<'t> {
        let words = table.words.par_iter().map(|word| {
            let newest = word.spelled(Dialect::Gdb17);
            let digest = |text: &[u8]| (Digest::of(text), text.len() as u32);
            let differs = Dialect::ALL.map(|dialect| !std::ptr::eq(word.spelled(dialect), newest));
            let mut spelled = [digest(newest); Dialect::ALL.len()];
            for dialect in Dialect::ALL.into_iter().filter(|&dialect| differs[dialect as usize]) {
                spelled[dialect as usize] = digest(word.spelled(dialect));
            }
            WordDigests { spelled, differs }
        });
        Qualifier { table, words: words.collect() }
    }

    /// The name and the scopes that qualify it, innermost first, and what stands between them.
    fn path(&self, name: NameId) -> (impl Iterator<Item = NameId> + Clone, &'static [u8]) {
        let separator = self.table.word(name).style().separator();
        let parent = move |&name: &NameId| separator.and(self.table.name(name).parent());
        (std::iter::successors(Some(name), parent), separator.unwrap_or_default())
    }

    fn digests(&self, name: NameId) -> &WordDigests {
        &self.words[self.table.name(name).word().0 as usize]
    }

    /// Whether this dialect spells the name unlike the newest.
    pub fn differs(&self, name: NameId, dialect: Dialect) -> bool {
        self.path(name).0.any(|name| self.digests(name).differs[dialect as usize])
    }

    pub fn whole(&self, name: NameId, dialect: Dialect) -> Qualified {
        let (digest, length) = self.digests(name).spelled[dialect as usize];
        self.qualify(name, dialect, digest, length)
    }

    /// The starts of the name that end at each scope which its last word spells out.
    pub fn prefixes(&self, name: NameId, dialect: Dialect) -> impl Iterator<Item = Qualified> {
        let word = self.table.word(name);
        let text = word.spelled(dialect);
        let (mut digest, mut done) = (Digest::of(&[]), 0);
        word.style().prefix_lengths(text).into_iter().map(move |length| {
            digest = digest.then(Digest::of(&text[std::mem::replace(&mut done, length)..length]));
            Qualified { is_prefix: true, ..self.qualify(name, dialect, digest, length as u32) }
        })
    }

    /// Puts the name's scopes before a last word of this digest and length.
    fn qualify(
        &self,
        name: NameId,
        dialect: Dialect,
        mut digest: Digest,
        mut length: u32,
    ) -> Qualified {
        let (path, separator) = self.path(name);
        let between = Digest::of(separator);
        for scope in path.skip(1) {
            let (scope_digest, scope_length) = self.digests(scope).spelled[dialect as usize];
            digest = scope_digest.then(between).then(digest);
            length = length.saturating_add(scope_length + separator.len() as u32);
        }
        Qualified { hash: digest.hash, length, name, dialect, is_prefix: false }
    }

    /// Writes the text into `out`, which has its length.
    pub fn render(&self, qualified: &Qualified, mut out: &mut [u8]) {
        let (path, separator) = self.path(qualified.name);
        let text = |name| self.table.word(name).spelled(qualified.dialect);
        let mut prepend = |text: &[u8]| {
            let rest = std::mem::take(&mut out);
            let (before, place) = rest.split_at_mut(rest.len() - text.len());
            place.copy_from_slice(text);
            out = before;
        };
        let mut last = text(qualified.name);
        if qualified.is_prefix {
            let scopes: usize =
                path.clone().skip(1).map(|scope| text(scope).len() + separator.len()).sum();
            last = &last[..qualified.length as usize - scopes];
        }
        prepend(last);
        for scope in path.skip(1) {
            prepend(separator);
            prepend(text(scope));
        }
    }

    pub fn text(&self, qualified: &Qualified) -> Vec<u8> {
        let mut text = vec![0; qualified.length as usize];
        self.render(qualified, &mut text);
        text
    }
}
