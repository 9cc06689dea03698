//! Each component of the table as every gdb spells it, with the digests of those spellings.

use std::hash::BuildHasher;
use std::sync::Mutex;

use bumpalo_herd::{Herd, Member};
use foldhash::quality::RandomState;
use rayon::prelude::*;

use super::alias::Misreading;
use super::hash::Digest;
use crate::names::cpp::Memo;
use crate::names::{Dialect, Older, Spellings, Style};
use crate::table::Component;
use crate::util::prefetch::prefetch_text;
use crate::util::sync::lock;

/// Holds the spellings that are not as written. Freeing each by itself would take a while.
pub type Arena = Herd;

#[derive(Clone, Copy)]
pub struct Spelling<'t> {
    pub text: &'t [u8],
    pub digest: Digest,
    /// Spellings that share this have one text. Others may still have.
    pub identity: u64,
}

/// A component in every dialect.
pub struct Spelled<'t> {
    newest: Digested<'t>,
    /// Of its start, which is all that [`Dialect::Untemplated`] has.
    stem_length: u32,
    stem_digest: Digest,
    stem_identity: u64,
    pub style: Style,
    pub misreading: Misreading,
    /// The [`bit`] of each dialect that spells the component unlike the newest.
    pub differing: u8,
    /// For gdb 15 and 10, if they do not spell it as the newest does. Most components have neither.
    older: Option<&'t [Option<Digested<'t>>; 2]>,
}

#[derive(Clone, Copy)]
struct Digested<'t>(&'t [u8], Digest);

pub struct SpelledComponents<'t> {
    pub(super) all: Vec<Spelled<'t>>,
    /// What has made their identities.
    pub(super) hasher: RandomState,
}

pub fn spell<'t>(components: &[Component<'t>], arena: &'t Arena) -> SpelledComponents<'t> {
    let hasher = RandomState::default();
    // Long names lie together, so large batches would load the threads unevenly.
    let numbers = (0..components.len()).into_par_iter().with_max_len(1024);
    // A thread keeps its memo, which would otherwise grow to a megabyte again with each batch.
    // No batch starts parallel work, so a thread never waits for its own lock.
    let memos = Vec::from_iter((0..rayon::current_num_threads()).map(|_| Mutex::default()));
    let spelled = numbers.map_init(
        || (lock(&memos[rayon::current_thread_index().unwrap_or(0)]), arena.get()),
        |(memo, arena), at| {
            if let Some(later) = components.get(at + 4) {
                prefetch_text(later.written());
            }
            Spelled::new(&components[at], memo, arena, &hasher)
        },
    );
    SpelledComponents { all: spelled.collect(), hasher }
}

impl<'t> Spelled<'t> {
    fn new(
        component: &Component<'t>,
        memo: &mut Memo<'t>,
        arena: &Member<'t>,
        hasher: &RandomState,
    ) -> Spelled<'t> {
        let (written, style) = (component.written(), component.style());
        let (mut text, mut older) = (written, None);
        if let Some(Spellings { newest, gdb15, gdb10 }) = style.canonicalize(written, memo) {
            let digested = |older: &Older| {
                let text = match older {
                    Older::AsNewest => return None,
                    Older::AsWritten => written,
                    Older::Own(text) => arena.alloc_slice_copy(text),
                };
                Some(Digested(text, Digest::of(text)))
            };
            let first = digested(&gdb15);
            let both = [first, if gdb10 == gdb15 { first } else { digested(&gdb10) }];
            older = both.iter().any(Option::is_some).then(|| &*arena.alloc(both));
            text = arena.alloc_slice_copy(&newest);
            memo.recycle(newest);
        }
        let (stem, rest) = text.split_at(style.untemplated(text).len());
        let start = Digest::of(stem);
        let digest = if rest.is_empty() { start } else { start.then(Digest::of(rest)) };
        let [gdb15, gdb10] = older.map_or([false; 2], |older| older.map(|own| own.is_some()));
        let mark = |differs: bool, dialect| u8::from(differs) * bit(dialect);
        Spelled {
            stem_length: stem.len() as u32,
            stem_digest: start,
            // Only in C++ do many components share one.
            stem_identity: if style == Style::Cpp { hasher.hash_one(stem) } else { address(stem) },
            style,
            misreading: if rest.is_empty() {
                Misreading::of(text, style)
            } else {
                Misreading::None
            },
            differing: mark(gdb15, Dialect::Gdb15)
                | mark(gdb10, Dialect::Gdb10)
                | mark(!rest.is_empty(), Dialect::Untemplated),
            newest: Digested(text, digest),
            older,
        }
    }

    #[inline]
    pub fn spelling(&self, dialect: Dialect) -> Spelling<'t> {
        let older = |at: usize| self.older?[at];
        let Digested(text, digest) = match dialect {
            Dialect::Gdb15 if let Some(own) = older(0) => own,
            Dialect::Gdb10 if let Some(own) = older(1) => own,
            _ if dialect == Dialect::Untemplated
                || self.differing & bit(Dialect::Untemplated) == 0 =>
            {
                let text = &self.newest.0[..self.stem_length as usize];
                return Spelling { text, digest: self.stem_digest, identity: self.stem_identity };
            }
            _ => self.newest,
        };
        Spelling { text, digest, identity: address(text) }
    }
}

pub fn bit(dialect: Dialect) -> u8 {
    1 << dialect as u8
}

/// Those whose [`bit`] is set.
#[inline]
pub fn dialects(bits: u8) -> impl Iterator<Item = Dialect> {
    Dialect::ALL.into_iter().filter(move |&dialect| bits & bit(dialect) != 0)
}

/// It identifies a whole spelling. An empty one may lie where another starts.
fn address(text: &[u8]) -> u64 {
    if text.is_empty() { 0 } else { text.as_ptr().addr() as u64 }
}
