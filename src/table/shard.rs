//! One thread's share of the name table.
//!
//! Most entries repeat what an earlier unit said. A shard drops those after one probe, by
//! parent, string offset and definition, without touching any text.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::{HashMap, HashTable, hash_table};

use super::{Entry, NameId, Policy};
use crate::dwarf::{UnitId, string_at};
use crate::error::{Result, refuse};
use crate::lang::Style;
use crate::scan::{self, EntryId, Findings, Flags, Sink, Text};

/// Where a name's text lies.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Pool {
    Main,
    Supplement,
    /// [`Part::copied`]
    Copied,
}

/// A local name within a parent. Two with different offsets may still prove to be one name.
#[derive(Clone, Copy, PartialEq, Eq)]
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
    pub(super) entries: Vec<Entry>,
    /// Names that are in no `.debug_str`, each once, with a NUL.
    pub(super) copied: Vec<u8>,
}

struct Slot {
    node: Node,
    id: NameId,
    /// The identity of the entry that came last, which the next is likely to repeat, and the
    /// unit that is kept for it.
    last: (u64, UnitId),
}

pub struct Shard {
    policy: Policy,
    part: Part,
    slots: HashTable<Slot>,
    /// The entry that is kept for each name and identity.
    kept: HashMap<(NameId, u64), u32>,
    /// Offsets in `part.copied`.
    copies: HashTable<u64>,
    hasher: RandomState,
    /// The node of each entry of the unit in hand, once it has one.
    node_of: Vec<Option<NameId>>,
}

impl Shard {
    pub fn new(policy: Policy) -> Shard {
        Shard {
            policy,
            part: Part::default(),
            slots: HashTable::new(),
            kept: HashMap::new(),
            copies: HashTable::new(),
            hasher: RandomState::default(),
            node_of: Vec::new(),
        }
    }

    pub fn finish(self) -> Part {
        self.part
    }

    /// Adds an entry, after its parents, and returns its node.
    fn insert(&mut self, findings: &Findings, id: EntryId) -> NameId {
        let found = &findings.entries[id.index()];
        let parent = found.parent.map(|parent| match self.node_of[parent.index()] {
            Some(node) => node,
            None => self.insert(findings, parent),
        });
        let (pool, offset) = match found.name {
            Text::Main(offset) => (Pool::Main, offset),
            Text::Supplement(offset) => (Pool::Supplement, offset),
            Text::Copied { start, length } => {
                (Pool::Copied, self.copy(findings.copied_text(start, length)))
            }
        };
        let node = Node { offset, parent, pool, style: found.style };

        let Shard { slots, part, hasher, .. } = self;
        let hash =
            |node: &Node| hasher.hash_one((node.offset, node.parent.map_or(u32::MAX, |p| p.0)));
        let slot = match slots.entry(hash(&node), |slot| slot.node == node, |slot| hash(&slot.node))
        {
            hash_table::Entry::Occupied(slot) => slot.into_mut(),
            hash_table::Entry::Vacant(slot) => {
                let id = NameId(part.nodes.len() as u32);
                part.nodes.push(node);
                slot.insert(Slot { node, id, last: (0, UnitId(u32::MAX)) }).into_mut()
            }
        };
        self.node_of[id.index()] = Some(slot.id);

        let scan::Entry { definition, unit, tag, flags, .. } = *found;
        if !self.policy.thins(flags) {
            part.entries.push(Entry::new(slot.id, found));
            return slot.id;
        }
        let identity = definition ^ (u64::from(tag.0) << 48 | u64::from(flags.bits()) << 32);
        if slot.last.0 == identity && slot.last.1 < unit {
            return slot.id;
        }
        let new = part.entries.len() as u32;
        let kept = *self.kept.entry((slot.id, identity)).or_insert(new);
        if kept == new {
            part.entries.push(Entry::new(slot.id, found));
        }
        let kept = &mut part.entries[kept as usize];
        if (unit, found.die) < kept.position() {
            *kept = Entry::new(slot.id, found);
        }
        slot.last = (identity, kept.unit());
        slot.id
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
        if self.part.entries.len() + findings.entries.len() >= u32::MAX as usize {
            refuse!("there are more names than an index can hold");
        }
        self.node_of.clear();
        self.node_of.resize(findings.entries.len(), None);
        for (id, entry) in (0..).map(EntryId).zip(&findings.entries) {
            if self.node_of[id.index()].is_none() && !entry.flags.contains(Flags::UNLISTED) {
                self.insert(findings, id);
            }
        }
        Ok(())
    }
}
