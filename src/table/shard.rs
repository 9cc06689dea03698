//! One thread's share of the name table, which it fills while it scans.
//!
//! Most entries repeat what an earlier unit said. A shard drops those after one probe, by a digest
//! of their string offsets and their definition, so it reads no name that has an offset. For a
//! million digests of 64 bits, the odds of a collision are below one in ten million.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;
use hashbrown::{HashMap, HashTable, hash_table};

use super::NameId;
use super::records::Entry;
use super::select::{Rank, Selection};
use crate::dwarf::{UnitId, string_at};
use crate::error::{Result, refuse};
use crate::limits::MAX_ENTRIES;
use crate::names::Style;
use crate::scan::{self, EntryId, Flags, InlinedCopies, Sequence, Sink, Text, UnitEntries};
use crate::util::digest_map::{Digest, DigestMap};

/// Where a name's text lies.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Pool {
    Main,
    Supplement,
    /// [`Shard::copied`]
    Copied,
}

/// A component within a parent. Two with different offsets may still prove to be one name.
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
    /// For each unit that added nodes, its batch and where they end.
    pub(super) sequences: Vec<(Sequence, u32)>,
    pub(super) entries: Vec<Entry>,
    /// Each entry's node.
    pub(super) owners: Vec<NameId>,
    pub(super) definitions: Vec<Definition>,
    pub(super) inlined: Vec<(UnitId, InlinedCopies)>,
}

/// What is known of an entry that has a definition's digest.
#[derive(Clone, Copy)]
pub(super) struct Definition {
    /// Its place in [`Part::entries`].
    pub entry: u32,
    pub rank: Rank,
    pub digest: u64,
}

/// The number of entries whose probes are announced together.
const BATCH: usize = 64;

/// A digest of the texts' places, from a node to its outermost scope.
type Path = Digest;

#[derive(Clone, Copy, Default)]
struct NodeSlot {
    /// The low half of the text's offset, or a copy's length. It backs the digest up.
    check: u32,
    id: u32,
}

/// The copy of a definition that is kept.
#[derive(Clone, Copy, Default)]
struct Kept {
    rank: Rank,
    /// In [`Part::definitions`].
    at: u32,
}

pub struct Shard {
    pub(super) selection: Selection,
    /// The bytes of DWARF to make room for, until the first unit comes.
    expected: Option<usize>,
    part: Part,
    nodes: DigestMap<NodeSlot>,
    /// By a digest of the path and the definition.
    kept: DigestMap<Kept>,
    /// For each run of enumerators, the best unit that has had it.
    runs: HashMap<u64, Rank>,
    /// The names that lie in no `.debug_str`, each once and with a NUL. The table borrows them.
    copied: Vec<u8>,
    /// Offsets in `copied`.
    copies: HashTable<u64>,
    hasher: RandomState,
    /// For each entry of the current unit, once it is known.
    paths: Vec<Option<Path>>,
}

impl Shard {
    /// `bytes` is about how much DWARF it will be given.
    pub fn new(selection: Selection, bytes: usize) -> Shard {
        Shard {
            selection,
            expected: Some(bytes),
            part: Part::default(),
            nodes: DigestMap::with_capacity(0),
            kept: DigestMap::with_capacity(0),
            runs: HashMap::new(),
            copied: Vec::new(),
            copies: HashTable::new(),
            hasher: RandomState::default(),
            paths: Vec::new(),
        }
    }

    /// Left to the thread that fills the shard, so that no other waits for the memory.
    #[cold]
    fn make_room(&mut self, bytes: usize) {
        // About what C and C++ need: past their first units, these mostly repeat themselves. Room
        // that is never used would lead later stages to fresh memory.
        let fresh = bytes.min((3 << 19) + bytes / 3);
        let room = |bytes_each: usize, most: usize| (fresh / bytes_each).min(most);
        self.part = Part {
            nodes: Vec::with_capacity(room(192, 1 << 19)),
            entries: Vec::with_capacity(room(104, 1 << 22)),
            owners: Vec::with_capacity(room(104, 1 << 22)),
            definitions: Vec::with_capacity(room(272, 1 << 19)),
            ..Part::default()
        };
        self.nodes = DigestMap::with_capacity(room(192, 9 << 14));
        self.kept = DigestMap::with_capacity(room(272, 5 << 14));
    }

    /// Whether it has taken an empty string for a name, in the program's `.debug_str` or its
    /// supplement's.
    pub(super) fn has_empty_name(&self, [main, supplement]: [&[u8]; 2]) -> bool {
        self.part.nodes.iter().any(|node| match node.pool {
            Pool::Main => main[node.offset as usize] == 0,
            Pool::Supplement => supplement[node.offset as usize] == 0,
            Pool::Copied => false,
        })
    }

    /// Frees the shard's own maps, and returns what the merge needs: its part, and its copied
    /// names.
    pub(super) fn finish(&mut self) -> (Part, &[u8]) {
        let Shard { part, copied, .. } = std::mem::replace(self, Shard::new(self.selection, 0));
        self.copied = copied;
        (part, &self.copied)
    }

    /// Adds a few entries in three rounds, each of which prefetches for the next.
    fn add_batch(&mut self, unit: &UnitEntries, first: usize, batch: &[scan::Entry]) {
        let mut identities = [None; BATCH];
        for (at, found) in batch.iter().enumerate() {
            let path = self.new_path(unit, found);
            self.paths[first + at] = Some(path);
            if let Some(key) = self.selection.copy_key(found.tag, found.flags, found.definition) {
                let digest = Digest::new(self.hasher.hash_one((path, key)));
                self.kept.prefetch(*identities[at].insert(digest));
            }
        }
        let (mut added, mut count) = ([EntryId(0); BATCH], 0);
        for ((id, found), identity) in (first as u32..).map(EntryId).zip(batch).zip(identities) {
            if !found.flags.contains(Flags::UNLISTED) && self.keep(found, identity, unit.unit_size)
            {
                let path = self.path(unit, id);
                self.nodes.prefetch(path);
                (added[count], count) = (id, count + 1);
            }
        }
        for &id in &added[..count] {
            let node = self.node(unit, id);
            self.part.owners.push(node);
        }
    }

    #[inline(always)]
    fn path(&mut self, unit: &UnitEntries, id: EntryId) -> Path {
        self.paths[id.index()].unwrap_or_else(|| self.later_path(unit, id))
    }

    /// An entry that is out of line can come before its parent.
    #[cold]
    fn later_path(&mut self, unit: &UnitEntries, id: EntryId) -> Path {
        let path = self.new_path(unit, &unit[id]);
        *self.paths[id.index()].insert(path)
    }

    #[inline(always)]
    fn new_path(&mut self, unit: &UnitEntries, found: &scan::Entry) -> Path {
        let parent = found.parent.map_or(0, |parent| self.path(unit, parent).get());
        let text = match found.name {
            Text::Main(offset) => offset,
            Text::Supplement(offset) => !offset,
            Text::Copied { start, length } => self.hasher.hash_one(unit.copied(start, length)),
        };
        Path::new(self.hasher.hash_one((text, parent.wrapping_add(found.style as u64))))
    }

    /// Stores the entry, unless it repeats the one with this `identity`. Returns whether it is new.
    #[inline(always)]
    fn keep(&mut self, found: &scan::Entry, identity: Option<Digest>, unit_size: u32) -> bool {
        let Part { entries, definitions, .. } = &mut self.part;
        let rank = Rank::new(found.tag, found.flags, found.unit, unit_size);
        if let Some(identity) = identity {
            if let Some(kept) = self.kept.find(identity) {
                // The unit's rank alone settles most cases, without a look at the entry.
                if rank <= kept.rank
                    && let definition = &mut definitions[kept.at as usize]
                    && let entry = &mut entries[definition.entry as usize]
                    && (rank, found.die) < (kept.rank, entry.die())
                {
                    (*entry, kept.rank, definition.rank) = (Entry::new(found), rank, rank);
                }
                return false;
            }
            self.kept.insert(identity, Kept { rank, at: definitions.len() as u32 });
        }
        if identity.is_some() || self.selection == Selection::Every && found.definition != 0 {
            let entry = entries.len() as u32;
            definitions.push(Definition { entry, rank, digest: found.definition });
        }
        entries.push(Entry::new(found));
        true
    }

    #[inline(always)]
    fn node(&mut self, unit: &UnitEntries, id: EntryId) -> NameId {
        let (found, path) = (&unit[id], self.path(unit, id));
        let check = match found.name {
            Text::Main(offset) | Text::Supplement(offset) => offset as u32,
            Text::Copied { length, .. } => length,
        };
        match self.nodes.find(path) {
            Some(slot) if slot.check == check => NameId(slot.id),
            // A second node for a name does no harm.
            Some(_) => self.new_node(unit, found),
            None => {
                let id = self.new_node(unit, found);
                self.nodes.insert(path, NodeSlot { check, id: id.0 });
                id
            }
        }
    }

    /// Adds the entry's node, after its parents'.
    #[inline(never)]
    fn new_node(&mut self, unit: &UnitEntries, found: &scan::Entry) -> NameId {
        let (pool, offset) = match found.name {
            Text::Main(offset) => (Pool::Main, offset),
            Text::Supplement(offset) => (Pool::Supplement, offset),
            Text::Copied { start, length } => (Pool::Copied, self.copy(unit.copied(start, length))),
        };
        let parent = found.parent.map(|parent| self.node(unit, parent));
        self.part.nodes.push(Node { offset, parent, pool, style: found.style });
        NameId(self.part.nodes.len() as u32 - 1)
    }

    fn copy(&mut self, text: &[u8]) -> u64 {
        let Shard { copies, copied, hasher, .. } = self;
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
    fn has_better_copy(&mut self, digest: u64, unit: UnitId, unit_size: u32) -> bool {
        let rank = Rank::new(gimli::DW_TAG_enumerator, Flags::UNIFORM, unit, unit_size);
        let best = self.runs.entry(digest).or_insert(rank);
        *best = rank.min(*best);
        *best < rank
    }

    fn add(&mut self, sequence: Sequence, unit: &mut UnitEntries) -> Result<()> {
        if let Some(bytes) = self.expected.take() {
            self.make_room(bytes);
        }
        if self.part.entries.len() + unit.entries.len() > MAX_ENTRIES {
            refuse!("there are more names than the limit of {MAX_ENTRIES}");
        }
        self.part.inlined.extend(unit.inlined.take());
        self.paths.clear();
        self.paths.resize(unit.entries.len(), None);
        let known = self.part.nodes.len();
        for (first, batch) in (0..).step_by(BATCH).zip(unit.entries.chunks(BATCH)) {
            self.add_batch(unit, first, batch);
        }
        if self.part.nodes.len() != known {
            self.part.sequences.push((sequence, self.part.nodes.len() as u32));
        }
        Ok(())
    }
}
