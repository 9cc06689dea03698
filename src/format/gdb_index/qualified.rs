//! Qualified names, as hashes and lengths. Their text exists only when it is written out.

use std::borrow::Cow;

use rayon::prelude::*;

use super::hash::Digest;
use crate::cache::prefetch_all;
use crate::lang::{Dialect, Spellings};
use crate::table::{NameId, Table, Word};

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
    words: Vec<Spelled<'t>>,
}

#[derive(Clone, Copy)]
struct Spelling<'t> {
    text: &'t [u8],
    digest: Digest,
}

/// A word in every dialect.
struct Spelled<'t> {
    newest: Digested<'t>,
    /// The length and the digest of its start, which is all that [`Dialect::Untemplated`] has.
    stem: (u32, Digest),
    /// For gdb 15 and 10, if they do not spell it as the newest does. Most words have neither.
    older: Option<Box<[Option<Digested<'t>>; 2]>>,
}

/// What a [`Spelling`] borrows.
#[derive(Clone)]
struct Digested<'t>(Cow<'t, [u8]>, Digest);

impl<'t> Digested<'t> {
    fn new(text: Cow<'t, [u8]>) -> Digested<'t> {
        let digest = Digest::of(&text);
        Digested(text, digest)
    }

    fn get(&self) -> Spelling<'_> {
        Spelling { text: &self.0, digest: self.1 }
    }
}

impl<'t> Spelled<'t> {
    fn new(word: &Word<'t>) -> Spelled<'t> {
        let (written, style) = (word.written(), word.style());
        let (mut text, mut older) = (Cow::Borrowed(written), None);
        if let Some(Spellings { newest, gdb15, gdb10 }) = style.respell(written) {
            let (gdb15, gdb10) = (gdb15.into_text(written), gdb10.into_text(written));
            let are_alike = gdb10 == gdb15;
            let gdb15 = gdb15.map(Digested::new);
            let gdb10 = if are_alike { gdb15.clone() } else { gdb10.map(Digested::new) };
            older = (gdb15.is_some() || gdb10.is_some()).then(|| Box::new([gdb15, gdb10]));
            text = Cow::Owned(newest);
        }
        let (stem, rest) = text.split_at(style.untemplated(&text).len());
        let start = Digest::of(stem);
        let digest = if rest.is_empty() { start } else { start.then(Digest::of(rest)) };
        Spelled { stem: (stem.len() as u32, start), newest: Digested(text, digest), older }
    }

    /// The dialect's spelling, if that is not the newest.
    #[inline]
    fn own(&self, dialect: Dialect) -> Option<Spelling<'_>> {
        match dialect {
            Dialect::Gdb17 => None,
            Dialect::Gdb15 => self.older.as_ref()?[0].as_ref().map(Digested::get),
            Dialect::Gdb10 => self.older.as_ref()?[1].as_ref().map(Digested::get),
            Dialect::Untemplated => {
                let ((length, digest), text) = (self.stem, self.newest.get().text);
                ((length as usize) < text.len())
                    .then(|| Spelling { text: &text[..length as usize], digest })
            }
        }
    }
}

impl<'t> Qualifier<'t> {
    pub fn new(table: &'t Table<'t>) -> Qualifier<'t> {
        // Long names lie together, so large batches would load the threads unevenly.
        let words = (0..table.words.len()).into_par_iter().with_max_len(1024).map(|at| {
            if let Some(later) = table.words.get(at + 4) {
                prefetch_all(later.written());
            }
            Spelled::new(&table.words[at])
        });
        Qualifier { table, words: words.collect() }
    }

    /// The name and the scopes that qualify it, innermost first, and what stands between them.
    fn path(&self, name: NameId) -> (impl Iterator<Item = NameId> + Clone, &'static [u8]) {
        let separator = self.table.word(name).style().separator();
        let parent = move |&name: &NameId| separator.and(self.table.name(name).parent());
        (std::iter::successors(Some(name), parent), separator.unwrap_or_default())
    }

    fn spelled(&self, name: NameId) -> &Spelled<'t> {
        &self.words[self.table.name(name).word().0 as usize]
    }

    fn spelling(&self, name: NameId, dialect: Dialect) -> Spelling<'_> {
        let word = self.spelled(name);
        word.own(dialect).unwrap_or(word.newest.get())
    }

    /// The dialects that spell the name unlike the newest.
    #[inline]
    pub fn differing(&self, name: NameId) -> impl Iterator<Item = Dialect> + use<> {
        let mut differs = [false; Dialect::ALL.len()];
        for word in self.path(name).0.map(|name| self.spelled(name)) {
            for dialect in Dialect::ALL {
                differs[dialect as usize] |= word.own(dialect).is_some();
            }
        }
        Dialect::ALL.into_iter().filter(move |&dialect| differs[dialect as usize])
    }

    /// Whether two names of one length are equal word by word. Others may still be equal as texts.
    pub fn same_words(&self, a: &Qualified, b: &Qualified) -> bool {
        let words = |name: &Qualified| {
            let ((path, separator), dialect) = (self.path(name.name), name.dialect);
            path.map(move |scope| (self.spelling(scope, dialect).text, separator))
        };
        let same = |a: &[u8], b: &[u8]| std::ptr::eq(a, b) || a == b;
        let (mut theirs, is_whole) = (words(b), !a.is_prefix && !b.is_prefix);
        is_whole
            && words(a).all(|own| {
                theirs.next().is_some_and(|other| same(own.0, other.0) && same(own.1, other.1))
            })
    }

    #[inline]
    pub fn whole(&self, name: NameId, dialect: Dialect) -> Qualified {
        let Spelling { text, digest } = self.spelling(name, dialect);
        self.qualify(name, dialect, digest, text.len() as u32)
    }

    /// The starts of the name that end at each scope which its last word spells out.
    #[inline]
    pub fn prefixes(&self, name: NameId, dialect: Dialect) -> impl Iterator<Item = Qualified> {
        let (word, text) = (self.table.word(name), self.spelling(name, dialect).text);
        let (mut digest, mut done) = (Digest::EMPTY, 0);
        word.style().prefix_lengths(text).into_iter().map(move |length| {
            digest = digest.then(Digest::of(&text[std::mem::replace(&mut done, length)..length]));
            Qualified { is_prefix: true, ..self.qualify(name, dialect, digest, length as u32) }
        })
    }

    /// Puts the name's scopes before a last word of this digest and length.
    #[inline(always)]
    fn qualify(
        &self,
        name: NameId,
        dialect: Dialect,
        mut digest: Digest,
        mut length: u32,
    ) -> Qualified {
        let (path, separator) = self.path(name);
        let between = Digest::of_short(separator);
        for scope in path.skip(1) {
            let scope = self.spelling(scope, dialect);
            digest = scope.digest.then(between).then(digest);
            length = length.saturating_add((scope.text.len() + separator.len()) as u32);
        }
        Qualified { hash: digest.hash, length, name, dialect, is_prefix: false }
    }

    /// Says that the name will soon be rendered.
    pub fn prefetch(&self, qualified: &Qualified) {
        prefetch_all(self.spelling(qualified.name, qualified.dialect).text);
    }

    /// Writes the text into `out`, which has its length.
    pub fn render(&self, qualified: &Qualified, mut out: &mut [u8]) {
        let (path, separator) = self.path(qualified.name);
        let text = |name| self.spelling(name, qualified.dialect).text;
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
