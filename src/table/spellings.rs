//! Each component of the table as every release of gdb spells it, with the hash of each spelling.
//!
//! Canonicalizing C++ is costly, so it is done once for each distinct component. Whatever else has
//! to read the whole text is done in the same pass, while the text is in the processor's cache.

use std::cell::RefCell;
use std::hash::BuildHasher;

use bumpalo_herd::Member;
use foldhash::quality::RandomState;
use rayon::prelude::*;
use thread_local::ThreadLocal;

use super::records::Component;
use super::{NameId, Table};
use crate::compat::misreading::Misreading;
use crate::names::cpp::Memo;
use crate::names::{Canonical, Dialect, NameHash, Older, Style};
use crate::util::prefetch::prefetch_text;

pub struct Spellings<'t> {
    pub table: &'t Table<'t>,
    /// Beside the table's components.
    pub components: Vec<Spelled<'t>>,
    /// It has made each [`Spelling::identity`].
    pub hasher: RandomState,
}

impl<'t> Spellings<'t> {
    pub fn new(table: &'t Table<'t>) -> Spellings<'t> {
        let (hasher, memos) = (RandomState::default(), ThreadLocal::new());
        let new_memo =
            || RefCell::new(if table.fast_paths { Memo::default() } else { Memo::forgetful() });
        // Long names lie together, so large batches would load the threads unevenly.
        let numbers = (0..table.components.len()).into_par_iter().with_max_len(1024);
        let spelled = numbers.map_init(
            || (memos.get_or(new_memo), table.arena.get()),
            |(memo, arena), at| {
                if let Some(later) = table.components.get(at + 4) {
                    prefetch_text(later.written());
                }
                Spelled::new(&table.components[at], &mut memo.borrow_mut(), arena, &hasher)
            },
        );
        Spellings { table, components: spelled.collect(), hasher }
    }

    /// The last component of the name.
    #[inline]
    pub fn of(&self, name: NameId) -> &Spelled<'t> {
        &self.components[self.table.name(name).component().0 as usize]
    }
}

#[derive(Clone, Copy)]
pub struct Spelling<'t> {
    pub text: &'t [u8],
    pub hash: NameHash,
    /// Equal identities mean equal texts. Equal texts may still have different identities.
    pub identity: u64,
}

/// A component in every dialect.
pub struct Spelled<'t> {
    newest: Hashed<'t>,
    /// The stem is its start, up to any template arguments. That is all that
    /// [`Dialect::Untemplated`] has.
    stem_length: u32,
    stem_hash: NameHash,
    stem_identity: u64,
    pub style: Style,
    pub misreading: Misreading,
    /// The dialects that spell the component unlike the newest.
    pub differing: Dialects,
    /// For gdb 15 and 10, if they do not spell it as the newest does. Most components have neither.
    older: Option<&'t [Option<Hashed<'t>>; 2]>,
}

#[derive(Clone, Copy)]
struct Hashed<'t>(&'t [u8], NameHash);

impl<'t> Spelled<'t> {
    fn new(
        component: &Component<'t>,
        memo: &mut Memo<'t>,
        arena: &Member<'t>,
        hasher: &RandomState,
    ) -> Spelled<'t> {
        let (written, style) = (component.written(), component.style());
        let (mut text, mut older) = (written, None);
        if let Some(Canonical { newest, gdb15, gdb10 }) = style.canonicalize(written, memo) {
            let hashed = |older: &Older| {
                let text = match older {
                    Older::AsNewest => return None,
                    Older::AsWritten => written,
                    Older::Own(text) => arena.alloc_slice_copy(text),
                };
                Some(Hashed(text, NameHash::of(text)))
            };
            let first = hashed(&gdb15);
            let both = [first, if gdb10 == gdb15 { first } else { hashed(&gdb10) }];
            older = both.iter().any(Option::is_some).then(|| &*arena.alloc(both));
            text = arena.alloc_slice_copy(&newest);
            memo.recycle(newest);
        }
        let (stem, rest) = text.split_at(style.untemplated(text).len());
        let start = NameHash::of(stem);
        let hash = if rest.is_empty() { start } else { start.then(NameHash::of(rest)) };
        let [gdb15, gdb10] = older.map_or([false; 2], |older| older.map(|own| own.is_some()));
        Spelled {
            stem_length: stem.len() as u32,
            stem_hash: start,
            // Only in C++ do many components share one.
            stem_identity: if style == Style::Cpp { hasher.hash_one(stem) } else { address(stem) },
            style,
            misreading: if rest.is_empty() {
                Misreading::of(text, style)
            } else {
                Misreading::None
            },
            differing: Dialects::default()
                .with(Dialect::Gdb15, gdb15)
                .with(Dialect::Gdb10, gdb10)
                .with(Dialect::Untemplated, !rest.is_empty()),
            newest: Hashed(text, hash),
            older,
        }
    }

    #[inline]
    pub fn spelling(&self, dialect: Dialect) -> Spelling<'t> {
        let older = |at: usize| self.older?[at];
        let Hashed(text, hash) = match dialect {
            Dialect::Gdb15 if let Some(own) = older(0) => own,
            Dialect::Gdb10 if let Some(own) = older(1) => own,
            _ if dialect == Dialect::Untemplated || !self.differing.has(Dialect::Untemplated) => {
                let text = &self.newest.0[..self.stem_length as usize];
                return Spelling { text, hash: self.stem_hash, identity: self.stem_identity };
            }
            _ => self.newest,
        };
        Spelling { text, hash, identity: address(text) }
    }
}

/// A set of dialects.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Dialects(u8);

impl Dialects {
    #[inline]
    pub fn with(self, dialect: Dialect, is_member: bool) -> Dialects {
        Dialects(self.0 & !(1 << dialect as u8) | u8::from(is_member) << dialect as u8)
    }

    #[inline]
    pub fn has(self, dialect: Dialect) -> bool {
        self.0 >> dialect as u8 & 1 != 0
    }

    pub fn union(self, other: Dialects) -> Dialects {
        Dialects(self.0 | other.0)
    }

    pub fn within(self, other: Dialects) -> Dialects {
        Dialects(self.0 & other.0)
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Dialect> {
        Dialect::ALL.into_iter().filter(move |&dialect| self.has(dialect))
    }
}

/// A whole spelling is stored once, so its address identifies it. An empty one may lie where
/// another starts.
fn address(text: &[u8]) -> u64 {
    if text.is_empty() { 0 } else { text.as_ptr().addr() as u64 }
}
