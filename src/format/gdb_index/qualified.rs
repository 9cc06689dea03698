//! Qualified names, as hashes and lengths. Their text exists only when it is written out.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;

use super::hash::Digest;
use super::spelled::{Arena, Spelled, Spelling, bit, dialects, spell};
use crate::cache::prefetch_all;
use crate::lang::Dialect;
use crate::table::{NameId, Table};

/// One spelling of a name of the table, or the start of one.
#[derive(Clone, Copy)]
pub struct Qualified {
    pub hash: u32,
    /// Saturates, far past what the format can hold.
    pub length: u32,
    pub name: NameId,
    pub form: Form,
    /// It ends within the last word, at a scope which that word spells out: `a` of `a.b`.
    pub is_prefix: bool,
}

/// How a name's last word is spelled, and how its scopes are.
#[derive(Clone, Copy)]
pub struct Form {
    word: Dialect,
    scopes: Dialect,
}

impl Form {
    pub fn of(dialect: Dialect) -> Form {
        Form { word: dialect, scopes: dialect }
    }

    /// Only a function can be named so.
    pub fn omits_arguments(self) -> bool {
        self.word == Dialect::Untemplated || self.scopes == Dialect::Untemplated
    }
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

impl<'t> Qualifier<'t> {
    pub fn new(table: &'t Table<'t>, arena: &'t Arena) -> Qualifier<'t> {
        let hasher = RandomState::default();
        Qualifier { table, words: spell(&table.words, arena, &hasher), hasher }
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
        dialects(self.path(name).0.fold(0, |bits, word| bits | word.differing))
    }

    /// For a template within a template, the forms that have the arguments of only one side:
    /// `A<int>::f` and `A::f<long>`. Every mixture of its scopes would take exponentially many.
    #[inline]
    pub fn mixed(&self, name: NameId) -> impl Iterator<Item = Form> + use<> {
        const BARE: Dialect = Dialect::Untemplated;
        let word = self.spelled(name).differing;
        let scopes = || self.path(name).0.skip(1).fold(0, |bits, word| bits | word.differing);
        let scopes = (word & bit(BARE) != 0).then(scopes).filter(|bits| bits & bit(BARE) != 0);
        let releases = |bits: u8| dialects(bits & !bit(BARE) | bit(Dialect::Gdb17));
        scopes.into_iter().flat_map(move |scopes| {
            let bare_word = releases(scopes).map(|scopes| Form { word: BARE, scopes });
            bare_word.chain(releases(word).map(|word| Form { word, scopes: BARE }))
        })
    }

    pub fn whole(&self, name: NameId, dialect: Dialect) -> Qualified {
        self.identified(name, Form::of(dialect)).name
    }

    #[inline]
    pub fn identified(&self, name: NameId, form: Form) -> Identified {
        self.qualify(name, form, self.spelled(name).spelling(form.word))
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
            let Identified { name, identity } = self.qualify(name, Form::of(dialect), start);
            Identified { name: Qualified { is_prefix: true, ..name }, identity }
        })
    }

    /// Puts the name's scopes before a `last` word.
    #[inline(always)]
    fn qualify(&self, name: NameId, form: Form, last: Spelling<'_>) -> Identified {
        let (path, separator) = self.path(name);
        let between = Digest::of_short(separator);
        let (mut digest, mut length, mut identity) =
            (last.digest, last.text.len() as u32, last.identity);
        for scope in path.skip(1).map(|word| word.spelling(form.scopes)) {
            digest = scope.digest.then(between).then(digest);
            length = length.saturating_add((scope.text.len() + separator.len()) as u32);
            identity = self.hasher.hash_one((identity, scope.identity, between.hash));
        }
        let name = Qualified { hash: digest.hash, length, name, form, is_prefix: false };
        Identified { name, identity }
    }

    /// Says that the name will soon be rendered.
    pub fn prefetch(&self, qualified: &Qualified) {
        prefetch_all(self.spelled(qualified.name).spelling(qualified.form.word).text);
    }

    /// Appends the text to `out`.
    #[inline]
    pub fn render(&self, qualified: &Qualified, out: &mut Vec<u8>) {
        let (word, end) = (self.spelled(qualified.name), out.len() + qualified.length as usize);
        if let Some(separator) = word.style.separator() {
            self.render_scopes(qualified.name, qualified.form.scopes, separator, out);
        }
        out.extend_from_slice(&word.spelling(qualified.form.word).text[..end - out.len()]);
    }

    fn render_scopes(&self, name: NameId, dialect: Dialect, separator: &[u8], out: &mut Vec<u8>) {
        if let Some(scope) = self.table.name(name).parent() {
            self.render_scopes(scope, dialect, separator, out);
            out.extend_from_slice(self.spelled(scope).spelling(dialect).text);
            separator.iter().for_each(|&byte| out.push(byte));
        }
    }

    pub fn text(&self, qualified: &Qualified) -> Vec<u8> {
        let mut text = Vec::with_capacity(qualified.length as usize);
        self.render(qualified, &mut text);
        text
    }
}
