//! Qualified names, as hashes and lengths.
//!
//! With heavy C++ templates, the names of `.gdb_index` take as many bytes as the DWARF. So their
//! text exists only while it is written out. Until then, a name's hash and length follow from those
//! of its components.

use std::hash::BuildHasher;

use crate::compat::misreading::{HIDDEN_MAIN, Misreading, ROOT, is_missed_as_ada};
use crate::compat::{Releases, gdb};
use crate::names::{Dialect, NameHash, Style};
use crate::scan::{Flags, Kind};
use crate::table::{Dialects, Entry, NameId, Spelled, Spelling, Spellings, Table};
use crate::util::prefetch::prefetch_text;

/// One spelling of a name of the table, or the start of one.
#[derive(Clone, Copy)]
pub struct Qualified {
    pub hash: u32,
    /// Saturates, far past what the format can hold.
    pub length: u32,
    pub name: NameId,
    pub form: Form,
    pub extent: Extent,
}

/// How much of its name a spelling has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// It ends within the last component, at a scope which that component spells out: `a` of `a.b`.
    Prefix,
    /// The whole, with what [`misreading`](crate::compat::misreading) adds.
    Alias,
    /// The whole, which ends in `main` and must not pass for the program's start.
    ScopedMain,
}

/// How a name's last component is spelled, and how its scopes are.
#[derive(Clone, Copy)]
pub struct Form {
    component: Dialect,
    scopes: Dialect,
}

impl Form {
    pub fn of(dialect: Dialect) -> Form {
        Form { component: dialect, scopes: dialect }
    }

    /// Only a function can be named so.
    pub fn omits_arguments(self) -> bool {
        self.component == Dialect::Untemplated || self.scopes == Dialect::Untemplated
    }
}

#[derive(Clone, Copy)]
pub struct Identified {
    pub name: Qualified,
    /// As [`Spelling::identity`].
    pub identity: u64,
}

/// Spells the table's names with their scopes, in the ways that some releases of gdb look for.
pub struct Qualifier<'t> {
    table: &'t Table<'t>,
    spellings: Spellings<'t>,
    pub readers: Releases,
    /// The dialects of the readers, beside the newest.
    served: Dialects,
    /// Whether a `main` within a scope must be kept from passing for the program's start.
    hides_scoped_mains: bool,
}

impl<'t> Qualifier<'t> {
    pub fn new(
        spellings: Spellings<'t>,
        readers: Releases,
        hides_scoped_mains: bool,
    ) -> Qualifier<'t> {
        let served = Dialects::default()
            .with(Dialect::Gdb10, readers.have(gdb::SPELLS_AS_GDB_10))
            .with(Dialect::Gdb15, readers.have(gdb::SPELLS_AS_GDB_15))
            .with(Dialect::Untemplated, readers.have(gdb::NEEDS_UNTEMPLATED_NAMES));
        let hides_scoped_mains = hides_scoped_mains && readers.have(gdb::STARTS_IN_SCOPED_MAIN);
        Qualifier { table: spellings.table, spellings, readers, served, hides_scoped_mains }
    }

    /// A cursor at `name`.
    pub fn at(&self, name: NameId) -> Cursor<'_> {
        let component = self.spellings.of(name);
        let mut cursor = Cursor { qualifier: self, name, component, scopes: Scopes::default() };
        cursor.move_to(name);
        cursor
    }

    pub fn whole(&self, name: NameId, dialect: Dialect) -> Qualified {
        self.at(name).identified(Form::of(dialect)).name
    }

    /// The components of a scope and of those around it, innermost first.
    #[inline]
    fn path(&self, scope: Option<NameId>) -> impl Iterator<Item = &Spelled<'t>> {
        let path = std::iter::successors(scope, |&name| self.table.name(name).parent());
        path.map(|name| self.spellings.of(name))
    }

    /// Says that the name will soon be rendered.
    pub fn prefetch(&self, qualified: &Qualified) {
        prefetch_text(self.spellings.of(qualified.name).spelling(qualified.form.component).text);
    }

    /// Appends the text to `out`.
    #[inline]
    pub fn render(&self, qualified: &Qualified, out: &mut Vec<u8>) {
        if qualified.extent == Extent::Alias {
            return self.render_alias(qualified.name, true, out);
        }
        let (component, end) =
            (self.spellings.of(qualified.name), out.len() + qualified.length as usize);
        if let Some(scope) = self.table.name(qualified.name).parent()
            && let Some(separator) = component.style.separator()
        {
            self.render_scopes(scope, qualified.form.scopes, separator, out);
        }
        out.extend_from_slice(
            &component.spelling(qualified.form.component).text[..end - out.len()],
        );
    }

    fn render_scopes(&self, scope: NameId, dialect: Dialect, separator: &[u8], out: &mut Vec<u8>) {
        let text = self.spellings.of(scope).spelling(dialect).text;
        if let Some(outer) = self.table.name(scope).parent() {
            self.render_scopes(outer, dialect, separator, out);
        }
        out.extend_from_slice(text);
        match *separator {
            [first, second] => out.extend([first, second]),
            _ => out.extend_from_slice(separator),
        }
    }

    #[cold]
    fn render_alias(&self, name: NameId, is_last: bool, out: &mut Vec<u8>) {
        let component = self.spellings.of(name);
        let text = component.spelling(Dialect::Gdb17).text;
        match self.table.name(name).parent().zip(component.style.separator()) {
            Some((scope, separator)) => {
                self.render_alias(scope, false, out);
                out.extend_from_slice(separator);
                out.extend_from_slice(if self.is_hidden(component) { HIDDEN_MAIN } else { text });
            }
            None if component.misreading == Misreading::Cut
                || component.misreading == Misreading::Ada && is_last =>
            {
                out.extend([ROOT, text].concat())
            }
            None => out.extend_from_slice(text),
        }
    }

    /// For a component within a scope. Only a name with `::` has its space trimmed.
    fn is_hidden(&self, component: &Spelled<'_>) -> bool {
        component.misreading == Misreading::Main
            && self.hides_scoped_mains
            && component.style.separator() == Some(b"::")
    }

    pub fn text(&self, qualified: &Qualified) -> Vec<u8> {
        let mut text = Vec::with_capacity(qualified.length as usize);
        self.render(qualified, &mut text);
        text
    }
}

/// Spells one name after another. Most have the scopes of the one before.
pub struct Cursor<'q> {
    qualifier: &'q Qualifier<'q>,
    name: NameId,
    component: &'q Spelled<'q>,
    scopes: Scopes,
}

/// What qualifies a name.
#[derive(Default)]
struct Scopes {
    /// With what stands after each scope.
    innermost: Option<(NameId, &'static [u8])>,
    /// As [`Spelled::differing`], for all of them.
    differing: Dialects,
    /// Whether gdb would misread one of them.
    need_alias: bool,
    /// By dialect, once that has been asked for.
    starts: [Option<Start>; Dialect::ALL.len()],
}

/// A qualified name up to its last component.
#[derive(Clone, Copy)]
struct Start {
    hash: NameHash,
    length: u32,
    identity: u64,
}

impl<'q> Cursor<'q> {
    #[inline]
    pub fn move_to(&mut self, name: NameId) {
        (self.name, self.component) = (name, self.qualifier.spellings.of(name));
        let innermost =
            self.qualifier.table.name(name).parent().zip(self.component.style.separator());
        if innermost != self.scopes.innermost {
            let path = self.qualifier.path(innermost.map(|(scope, _)| scope));
            let (mut differing, mut hides_one, mut outermost) = (Dialects::default(), false, None);
            for component in path {
                differing = differing.union(component.differing);
                hides_one |= outermost
                    .replace(component)
                    .is_some_and(|inner| self.qualifier.is_hidden(inner));
            }
            let is_cut = outermost.is_some_and(|component| component.misreading == Misreading::Cut);
            let need_alias = hides_one || is_cut && self.component.style.separator() == Some(b"::");
            self.scopes = Scopes { innermost, differing, need_alias, ..Scopes::default() };
        }
    }

    /// Whether no dialect differs, and there are no prefixes. That holds for most names.
    pub fn has_one_text(&self) -> bool {
        self.differing_set() == Dialects::default() && !self.has_prefixes()
    }

    /// The second spelling, if gdb would misread the first.
    #[inline]
    pub fn alias(&self) -> Option<Identified> {
        let is_misread = match (self.scopes.innermost, self.component.misreading) {
            (Some(_), _) => self.scopes.need_alias || self.qualifier.is_hidden(self.component),
            (None, Misreading::Ada) => {
                let text = self.component.spelling(Dialect::Gdb17).text;
                let entries = self.qualifier.table.entries(self.name);
                let is_function = |entry: &Entry| entry.kind() == Kind::Function;
                let is_cpp_function =
                    || self.component.style == Style::Cpp && entries.iter().any(is_function);
                let lacks_symbol = |own: &Entry| {
                    !own.is(Flags::PER_UNIT | Flags::ADDRESSED | Flags::CODELESS)
                        || own.is(Flags::INLINE | Flags::LINKAGE)
                };
                is_missed_as_ada(text, is_cpp_function, || entries.iter().any(lacks_symbol))
            }
            (None, misreading) => misreading == Misreading::Cut,
        };
        (is_misread && self.qualifier.readers.have(gdb::GUESSES_LANGUAGE_OF_NAME)).then(|| {
            let mut text = Vec::new();
            self.qualifier.render_alias(self.name, true, &mut text);
            let name = Qualified {
                hash: NameHash::of(&text).hash,
                length: text.len().try_into().unwrap_or(u32::MAX),
                name: self.name,
                form: Form::of(Dialect::Gdb17),
                extent: Extent::Alias,
            };
            Identified { name, identity: self.qualifier.spellings.hasher.hash_one(text) }
        })
    }

    /// Whether [`Cursor::prefixes`] can find any.
    pub fn has_prefixes(&self) -> bool {
        self.component.style.has_prefixes(self.scopes.innermost.is_some())
    }

    /// The dialects that spell the name unlike the newest.
    #[inline]
    pub fn differing(&self) -> impl Iterator<Item = Dialect> + use<> {
        self.differing_set().iter()
    }

    fn differing_set(&self) -> Dialects {
        self.component.differing.union(self.scopes.differing).within(self.qualifier.served)
    }

    /// For a template within a template, the forms that have the arguments of only one side:
    /// `A<int>::f` and `A::f<long>`. Every mixture of its scopes would take exponentially many.
    #[inline]
    pub fn mixed(&self) -> Option<impl Iterator<Item = Form> + use<>> {
        const BARE: Dialect = Dialect::Untemplated;
        let (component, scopes) = (self.component.differing, self.scopes.differing);
        let served = self.qualifier.served;
        let releases =
            |own: Dialects| own.within(served).with(BARE, false).with(Dialect::Gdb17, true).iter();
        component.within(scopes).within(served).has(BARE).then(|| {
            let bare_word = releases(scopes).map(|scopes| Form { component: BARE, scopes });
            bare_word.chain(releases(component).map(|component| Form { component, scopes: BARE }))
        })
    }

    #[inline]
    pub fn identified(&mut self, form: Form) -> Identified {
        self.qualify(form, self.component.spelling(form.component))
    }

    /// The starts of the name that end at each scope which its last component spells out.
    #[inline]
    pub fn prefixes(&mut self, dialect: Dialect) -> impl ExactSizeIterator<Item = Identified> {
        let whole = if self.has_prefixes() { self.component.spelling(dialect).text } else { &[] };
        let mut start = Spelling { text: &[], hash: NameHash::EMPTY, identity: 0 };
        self.component.style.prefix_lengths(whole).into_iter().map(move |length| {
            let more = &whole[start.text.len()..length];
            start = Spelling {
                text: &whole[..length],
                hash: start.hash.then(NameHash::of(more)),
                identity: self.qualifier.spellings.hasher.hash_one((start.identity, more)),
            };
            let Identified { name, identity } = self.qualify(Form::of(dialect), start);
            Identified { name: Qualified { extent: Extent::Prefix, ..name }, identity }
        })
    }

    /// Puts the name's scopes before a `last` component.
    #[inline]
    fn qualify(&mut self, form: Form, last: Spelling<'_>) -> Identified {
        let (mut hash, mut length, mut identity) =
            (last.hash, last.text.len() as u32, last.identity);
        let mut extent = Extent::Whole;
        if let Some(innermost) = self.scopes.innermost {
            if last.text == b"main" && self.qualifier.hides_scoped_mains && innermost.1 == b"::" {
                extent = Extent::ScopedMain;
            }
            let known = &mut self.scopes.starts[form.scopes as usize];
            let start =
                known.get_or_insert_with(|| Start::new(self.qualifier, innermost, form.scopes));
            hash = start.hash.then(hash);
            length = start.length.saturating_add(length);
            identity = self.qualifier.spellings.hasher.hash_one((start.identity, identity));
        }
        let name = Qualified { hash: hash.hash, length, name: self.name, form, extent };
        Identified { name, identity }
    }
}

impl Start {
    fn new(
        qualifier: &Qualifier<'_>,
        (scope, separator): (NameId, &[u8]),
        dialect: Dialect,
    ) -> Start {
        let between = NameHash::of_short(separator);
        let empty = Start { hash: NameHash::EMPTY, length: 0, identity: between.hash.into() };
        qualifier.path(Some(scope)).map(|component| component.spelling(dialect)).fold(
            empty,
            |rest, scope| Start {
                hash: scope.hash.then(between).then(rest.hash),
                length: rest.length.saturating_add((scope.text.len() + separator.len()) as u32),
                identity: qualifier.spellings.hasher.hash_one((rest.identity, scope.identity)),
            },
        )
    }
}
