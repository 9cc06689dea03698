//! Qualified names, as hashes and lengths. Their text exists only when it is written out.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::quality::RandomState;
use rayon::prelude::*;

use super::hash::Digest;
use crate::cache::prefetch_all;
use crate::lang::cpp::Memo;
use crate::lang::{Dialect, Spellings, Style};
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

#[derive(Clone, Copy)]
pub struct Identified {
    pub name: Qualified,
    /// Names that share this have one text. Others may still have.
    pub identity: u64,
}

pub struct Qualifier<'t> {
    table: &'t Table<'t>,
    words: Vec<Spelled<'t>>,
    hasher: RandomState,
}

#[derive(Clone, Copy)]
struct Spelling<'t> {
    text: &'t [u8],
    digest: Digest,
    /// As [`Identified::identity`].
    identity: u64,
}

/// A word in every dialect.
struct Spelled<'t> {
    newest: Digested<'t>,
    /// Of its start, which is all that [`Dialect::Untemplated`] has.
    stem_length: u32,
    stem_digest: Digest,
    stem_identity: u64,
    style: Style,
    /// A bit for each dialect that spells the word unlike the newest.
    differing: u8,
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
}

impl<'t> Spelled<'t> {
    fn new(word: &Word<'t>, memo: &mut Memo<'t>, hasher: &RandomState) -> Spelled<'t> {
        let (written, style) = (word.written(), word.style());
        let (mut text, mut older) = (Cow::Borrowed(written), None);
        if let Some(Spellings { newest, gdb15, gdb10 }) = style.respell(written, memo) {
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
        let [gdb15, gdb10] =
            older.as_ref().map_or([false; 2], |older| older.each_ref().map(Option::is_some));
        let mark = |differs: bool, dialect| u8::from(differs) * bit(dialect);
        Spelled {
            stem_length: stem.len() as u32,
            stem_digest: start,
            // Only in C++ do many words share one.
            stem_identity: if style == Style::Cpp { hasher.hash_one(stem) } else { address(stem) },
            style,
            differing: mark(gdb15, Dialect::Gdb15)
                | mark(gdb10, Dialect::Gdb10)
                | mark(!rest.is_empty(), Dialect::Untemplated),
            newest: Digested(text, digest),
            older,
        }
    }

    #[inline(always)]
    fn spelling(&self, dialect: Dialect) -> Spelling<'_> {
        let older = |at: usize| self.older.as_ref()?[at].as_ref();
        let Digested(text, digest) = match dialect {
            Dialect::Gdb15 if let Some(own) = older(0) => own,
            Dialect::Gdb10 if let Some(own) = older(1) => own,
            _ if dialect == Dialect::Untemplated
                || self.differing & bit(Dialect::Untemplated) == 0 =>
            {
                let text = &self.newest.0[..self.stem_length as usize];
                return Spelling { text, digest: self.stem_digest, identity: self.stem_identity };
            }
            _ => &self.newest,
        };
        Spelling { text, digest: *digest, identity: address(text) }
    }
}

fn bit(dialect: Dialect) -> u8 {
    1 << dialect as u8
}

/// It identifies a whole spelling, which ends with its allocation or at the first NUL.
fn address(text: &[u8]) -> u64 {
    text.as_ptr().addr() as u64
}

impl<'t> Qualifier<'t> {
    pub fn new(table: &'t Table<'t>) -> Qualifier<'t> {
        let hasher = RandomState::default();
        // Long names lie together, so large batches would load the threads unevenly.
        let numbers = (0..table.words.len()).into_par_iter().with_max_len(1024);
        let words = numbers.map_init(Memo::default, |memo, at| {
            if let Some(later) = table.words.get(at + 4) {
                prefetch_all(later.written());
            }
            Spelled::new(&table.words[at], memo, &hasher)
        });
        Qualifier { table, words: words.collect(), hasher }
    }

    /// The words of the name and of the scopes that qualify it, innermost first, and what stands
    /// between them.
    #[inline(always)]
    fn path(&self, name: NameId) -> (impl Iterator<Item = &Spelled<'t>> + Clone, &'static [u8]) {
        let separator = self.spelled(name).style.separator();
        let parent = move |&name: &NameId| separator.and(self.table.name(name).parent());
        let path = std::iter::successors(Some(name), parent).map(|name| self.spelled(name));
        (path, separator.unwrap_or_default())
    }

    fn spelled(&self, name: NameId) -> &Spelled<'t> {
        &self.words[self.table.name(name).word().0 as usize]
    }

    /// The dialects that spell the name unlike the newest.
    #[inline]
    pub fn differing(&self, name: NameId) -> impl Iterator<Item = Dialect> + use<> {
        let bits = self.path(name).0.fold(0, |bits, word| bits | word.differing);
        Dialect::ALL.into_iter().filter(move |&dialect| bits & bit(dialect) != 0)
    }

    pub fn whole(&self, name: NameId, dialect: Dialect) -> Qualified {
        self.identified(name, dialect).name
    }

    #[inline]
    pub fn identified(&self, name: NameId, dialect: Dialect) -> Identified {
        self.qualify(name, dialect, self.spelled(name).spelling(dialect))
    }

    /// The starts of the name that end at each scope which its last word spells out.
    #[inline]
    pub fn prefixes(&self, name: NameId, dialect: Dialect) -> impl Iterator<Item = Identified> {
        let word = self.spelled(name);
        let (mut start, whole) = (
            Spelling { text: &[], digest: Digest::EMPTY, identity: 0 },
            word.spelling(dialect).text,
        );
        word.style.prefix_lengths(whole).into_iter().map(move |length| {
            let more = &whole[start.text.len()..length];
            start = Spelling {
                text: &whole[..length],
                digest: start.digest.then(Digest::of(more)),
                identity: self.hasher.hash_one((start.identity, more)),
            };
            let Identified { name, identity } = self.qualify(name, dialect, start);
            Identified { name: Qualified { is_prefix: true, ..name }, identity }
        })
    }

    /// Puts the name's scopes before a `last` word.
    #[inline(always)]
    fn qualify(&self, name: NameId, dialect: Dialect, last: Spelling<'_>) -> Identified {
        let (path, separator) = self.path(name);
        let between = Digest::of_short(separator);
        let (mut digest, mut length, mut identity) =
            (last.digest, last.text.len() as u32, last.identity);
        for scope in path.skip(1).map(|word| word.spelling(dialect)) {
            digest = scope.digest.then(between).then(digest);
            length = length.saturating_add((scope.text.len() + separator.len()) as u32);
            identity = self.hasher.hash_one((identity, scope.identity, between.hash));
        }
        let name = Qualified { hash: digest.hash, length, name, dialect, is_prefix: false };
        Identified { name, identity }
    }

    /// Says that the name will soon be rendered.
    pub fn prefetch(&self, qualified: &Qualified) {
        prefetch_all(self.spelled(qualified.name).spelling(qualified.dialect).text);
    }

    /// Writes the text into `out`, which has its length.
    pub fn render(&self, qualified: &Qualified, mut out: &mut [u8]) {
        let (path, separator) = self.path(qualified.name);
        let scopes = path.skip(1).map(|word| word.spelling(qualified.dialect).text);
        let mut prepend = |text: &[u8]| {
            let rest = std::mem::take(&mut out);
            let (before, place) = rest.split_at_mut(rest.len() - text.len());
            place.copy_from_slice(text);
            out = before;
        };
        let mut last = self.spelled(qualified.name).spelling(qualified.dialect).text;
        if qualified.is_prefix {
            let before: usize = scopes.clone().map(|scope| scope.len() + separator.len()).sum();
            last = &last[..qualified.length as usize - before];
        }
        prepend(last);
        for scope in scopes {
            prepend(separator);
            prepend(scope);
        }
    }

    pub fn text(&self, qualified: &Qualified) -> Vec<u8> {
        let mut text = vec![0; qualified.length as usize];
        self.render(qualified, &mut text);
        text
    }
}
