//! One thread's share of the name table.
//!
//! Most entries repeat what an earlier unit said. A shard drops those after one probe, by a digest
//! of their string offsets and their definition, without touching any text.

use std::hash::BuildHasher;
use std::num::NonZeroU64;

use foldhash::quality::RandomState;
use hashbrown::{HashTable, hash_table};

use super::{Entry, NameId, Policy};
use crate::dwarf::{UnitId, string_at};
use crate::error::{Result, refuse};
use crate::lang::Style;
use crate::limits::MAX_ENTRIES;
use crate::scan::{self, EntryId, Findings, Flags, Sink, Text, Turn};

/// Where a name's text lies.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Pool {
    Main,
    Supplement,
    /// [`Part::copied`]
    Copied,
}

/// A local name within a parent. Two with different offsets may still prove to be one name.
#[derive(Clone, Copy)]
pub struct Node {
    pub offset: u64,
    /// Always an earlier node.
    pub parent: Option<NameId>,
    pub pool: Pool,
    pub style: Style,
}

/// What is left of a shard when the scan is over. Its [`NameId`]s count its own nodes.
#[derive(Default)]
pub struct Part {
    pub(super) nodes: Vec<Node>,
    /// Each turn that added nodes, and where they end.
    pub(super) turns: Vec<(Turn, u32)>,
    /// Each entry, and its node.
    pub(super) entries: Vec<(Entry, NameId)>,
    /// The places in `entries` of those that have a definition's digest, and that.
    pub(super) definitions: Vec<(u32, u64)>,
    /// Names that are in no `.debug_str`, each once, with a NUL.
    pub(super) copied: Vec<u8>,
}

/// A digest of the texts' places, from a node to its outermost scope.
type Path = NonZeroU64;

struct NodeSlot {
    path: Path,
    /// The low half. With it, only nodes of one text could be confused.
    offset: u32,
    id: NameId,
}

/// The copy of a definition that is kept.
struct Kept {
    identity: u64,
    unit: UnitId,
    /// In [`Part::entries`].
    at: u32,
}

pub struct Shard {
    policy: Policy,
    part: Part,
    nodes: HashTable<NodeSlot>,
    kept: HashTable<Kept>,
    /// Offsets in `part.copied`.
    copies: HashTable<u64>,
    hasher: RandomState,
    /// For each entry of the unit in hand, once it is known.
    paths: Vec<Option<Path>>,
    /// The entries of the unit in hand that may be new, and their identities.
    candidates: Vec<(EntryId, u64)>,
}

impl Shard {
    pub fn new(policy: Policy) -> Shard {
        Shard {
            policy,
            part: Part::default(),
            nodes: HashTable::new(),
            kept: HashTable::new(),
            copies: HashTable::new(),
            hasher: RandomState::default(),
            paths: Vec::new(),
            candidates: Vec::new(),
        }
    }

    pub fn finish(self) -> Part {
        self.part
    }

    #[inline(always)]
    fn path(&mut self, findings: &Findings, id: EntryId) -> Path {
        self.paths[id.index()].unwrap_or_else(|| self.new_path(findings, id))
    }

    fn new_path(&mut self, findings: &Findings, id: EntryId) -> Path {
        let found = &findings.entries[id.index()];
        let parent = found.parent.map_or(0, |parent| self.path(findings, parent).get());
        let text = match found.name {
            Text::Main(offset) => offset,
            Text::Supplement(offset) => !offset,
            Text::Copied { start, length } => {
                self.hasher.hash_one(findings.copied_text(start, length))
            }
        };
        let path = self.hasher.hash_one((text, parent.wrapping_add(found.style as u64)));
        *self.paths[id.index()].insert(Path::new(path).unwrap_or(Path::MAX))
    }

    /// The entry's node, which is added after its parents' if it is new.
    fn node(&mut self, findings: &Findings, id: EntryId) -> NameId {
        let (found, path) = (&findings.entries[id.index()], self.path(findings, id));
        let (pool, offset) = match found.name {
            Text::Main(offset) => (Pool::Main, offset),
            Text::Supplement(offset) => (Pool::Supplement, offset),
            Text::Copied { start, length } => {
                (Pool::Copied, self.copy(findings.copied_text(start, length)))
            }
        };
        let is_same = |slot: &NodeSlot| slot.path == path && slot.offset == offset as u32;
        if let Some(slot) = self.nodes.find(path.get(), is_same) {
            return slot.id;
        }
        let parent = found.parent.map(|parent| self.node(findings, parent));
        let id = NameId(self.part.nodes.len() as u32);
        self.part.nodes.push(Node { offset, parent, pool, style: found.style });
        let slot = NodeSlot { path, offset: offset as u32, id };
        self.nodes.insert_unique(path.get(), slot, |slot| slot.path.get());
        id
    }

    fn insert(&mut self, findings: &Findings, id: EntryId, identity: u64) {
        let found = &findings.entries[id.index()];
        let at = self.part.entries.len() as u32;
        if self.policy.thins(found.flags) {
            match self.kept.entry(identity, |kept| kept.identity == identity, |kept| kept.identity)
            {
                hash_table::Entry::Vacant(slot) => {
                    slot.insert(Kept { identity, unit: found.unit, at });
                }
                hash_table::Entry::Occupied(mut kept) => {
                    let (entry, _) = &mut self.part.entries[kept.get().at as usize];
                    if (found.unit, found.die) < entry.position() {
                        (*entry, kept.get_mut().unit) = (Entry::new(found), found.unit);
                    }
                    return;
                }
            }
        }
        if self.policy.thins(found.flags)
            || self.policy == Policy::Complete && found.definition != 0
        {
            self.part.definitions.push((at, found.definition));
        }
        let node = self.node(findings, id);
        self.part.entries.push((Entry::new(found), node));
    }

    fn copy(&mut self, text: &[u8]) -> u64 {
        let Shard { copies, part: Part { copied, .. }, hasher, .. } = self;
        let is_text = |&at: &u64| {
            copied[at as usize..].strip_prefix(text).is_some_and(|rest| rest.first() == Some(&0))
        };
        let rehash = |&at: &u64| hasher.hash_one(string_at(copied, at).unwrap_or_default());
        match copies.entry(hasher.hash_one(text), is_text, rehash) {
            hash_table::Entry::Occupied(copy) => *copy.get(),
            hash_table::Entry::Vacant(copy) => {
                let offset = *copy.insert(copied.len() as u64).get();
                copied.extend_from_slice(text);
                copied.push(0);
                offset
            }
        }
    }
}

impl Sink for Shard {
    fn add(&mut self, findings: &Findings) -> Result<()> {
        if self.part.entries.len() + findings.entries.len() > MAX_ENTRIES {
            refuse!("there are more names than the limit of {MAX_ENTRIES}");
        }
        self.paths.clear();
        self.paths.resize(findings.entries.len(), None);
        let mut candidates = std::mem::take(&mut self.candidates);
        for (id, found) in (0..).map(EntryId).zip(&findings.entries) {
            let scan::Entry { definition, tag, flags, .. } = *found;
            if !flags.contains(Flags::UNLISTED) {
                let class = u64::from(tag.0) << 16 | u64::from(flags.bits());
                let path = self.path(findings, id).get();
                candidates.push((id, self.hasher.hash_one((path, definition ^ class))));
            }
        }
        // In a loop of their own, many probes can wait for memory at once.
        candidates.retain(|&(id, identity)| {
            let found = &findings.entries[id.index()];
            let kept = || self.kept.find(identity, |kept| kept.identity == identity);
            !self.policy.thins(found.flags) || kept().is_none_or(|kept| found.unit <= kept.unit)
        });
        let known = self.part.nodes.len();
        candidates.drain(..).for_each(|(id, identity)| self.insert(findings, id, identity));
        self.candidates = candidates;
        if self.part.nodes.len() != known {
            self.part.turns.push((findings.turn, self.part.nodes.len() as u32));
        }
        Ok(())
    }
}
