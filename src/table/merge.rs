//! Finds out which names of the shards are the same: first equal components, and then equal paths
//! of those.
//!
//! The shards' nodes are put in the order of their batches. Whichever thread met a name first in
//! that order has a node for it there, so names are numbered as a single thread would number them.
//! Each step frees what the next ones do not need, since fresh memory is slow to get.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use rayon::prelude::*;

use super::records::{Component, Name};
use super::select::Selection;
use super::shard::{Part, Pool, Shard};
use super::sort::{Sorted, sort};
use super::{ComponentId, NameId, Table};
use crate::dwarf::{Origin, Program, string_at};
use crate::error::{Result, refuse};
use crate::limits::{MAX_ENTRIES, MAX_NAME};
use crate::names::Style;
use crate::util::group::{Groups, group, group_by_digest};
use crate::util::pieces::split_by;
use crate::util::prefetch::prefetch_text;
use crate::util::timer::Timer;

/// A shard's node, with its text found and its parent counted among all shards' nodes.
#[derive(Clone)]
struct Node<'a> {
    text: &'a [u8],
    text_hash: u32,
    parent: Option<u32>,
    style: Style,
}

/// Where the shards' nodes stand among all.
struct Order {
    /// A part's number and some of its nodes, in the order of the batches that added them.
    runs: Vec<(usize, Range<usize>)>,
    /// For each part, the place of each node.
    places: Vec<Vec<u32>>,
}

impl Order {
    fn new(parts: &[Part]) -> Order {
        let mut runs = Vec::new();
        for (number, part) in parts.iter().enumerate() {
            let mut start = 0;
            for &(sequence, end) in &part.sequences {
                // One unit may hold most of a program's names.
                let nodes = std::mem::replace(&mut start, end as usize)..end as usize;
                let pieces = nodes.clone().step_by(1024).map(|at| at..nodes.end.min(at + 1024));
                runs.extend(pieces.map(|piece| (sequence, (number, piece))));
            }
        }
        runs.sort_by_key(|&(sequence, _)| sequence);
        let (mut places, mut next) = (vec![Vec::new(); parts.len()], 0);
        for (_, (number, nodes)) in &runs {
            places[*number].extend(next..next + nodes.len() as u32);
            next += nodes.len() as u32;
        }
        Order { runs: runs.into_iter().map(|(_, run)| run).collect(), places }
    }
}

/// The distinct names, whose entries are still with the shards' parts.
pub struct Merged<'a> {
    components: Vec<Component<'a>>,
    names: Vec<Name>,
    parts: Vec<Part>,
    /// For each part, the name of each node.
    name_of: Vec<Vec<u32>>,
    selection: Selection,
    fast_paths: bool,
}

/// Empties the shards. It borrows the names that they have copied.
pub fn merge<'a>(program: &'a Program<'_>, shards: &'a mut [Shard]) -> Result<Merged<'a>> {
    let _timer = Timer::start("merge");
    let selection = shards.first().map_or(Selection::Every, |shard| shard.selection);
    let (mut parts, copied): (Vec<_>, Vec<_>) = shards.iter_mut().map(Shard::finish).unzip();
    if parts.iter().map(|part| part.entries.len().max(part.nodes.len())).sum::<usize>()
        > MAX_ENTRIES
    {
        refuse!("there are more names than the limit of {MAX_ENTRIES}");
    }
    let order = Order::new(&parts);
    let nodes = read_nodes(program, &parts, &copied, &order)?;
    parts.iter_mut().for_each(|part| part.nodes = Vec::new());

    let (components, by_component) = join_components(&nodes);
    let (names, name_at) = join_nodes(nodes, by_component);
    let mut name_of = order.places;
    name_of.par_iter_mut().flatten().for_each(|place| *place = name_at[*place as usize]);
    log::info!("{} names", names.len());
    Ok(Merged { components, names, parts, name_of, selection, fast_paths: program.fast_paths })
}

impl<'a> Merged<'a> {
    /// Keeps the entries that the selection asks for, and sorts them by name.
    pub fn select(self) -> Table<'a> {
        let _timer = Timer::start("select");
        let Merged { components, names, parts, name_of, selection, fast_paths } = self;
        let Sorted { entries, starts, definitions } =
            sort(&parts, &name_of, names.len(), selection);
        log::info!("{} entries", entries.len());
        let inlined = parts.into_iter().flat_map(|part| part.inlined).collect();
        let arena = Default::default();
        let table =
            Table { components, names, entries, starts, definitions, inlined, arena, fast_paths };
        #[cfg(feature = "field-profile")]
        super::profile::count_records(&table);
        table
    }
}

/// The distinct components, and each node's.
fn join_components<'a>(nodes: &[Node<'a>]) -> (Vec<Component<'a>>, Groups) {
    let hasher = RandomState::default();
    let groups = group(
        nodes.len(),
        |at| hasher.hash_one(nodes[at].text_hash),
        |a, b| {
            let (a, b) = (&nodes[a], &nodes[b]);
            a.style == b.style && (std::ptr::eq(a.text, b.text) || a.text == b.text)
        },
    );
    let component = |&first: &u32| {
        let Node { text, text_hash, style, .. } = nodes[first as usize];
        Component::new(text, text_hash, style)
    };
    (groups.firsts.par_iter().map(component).collect(), groups)
}

/// The distinct names, and each node's.
fn join_nodes(nodes: Vec<Node<'_>>, components: Groups) -> (Vec<Name>, Vec<u32>) {
    // A digest of a node's components, from its own to its outermost scope's.
    let digester = foldhash::quality::RandomState::default();
    let digest = |at: usize| {
        std::iter::successors(Some(at), |&at| nodes[at].parent.map(|parent| parent as usize))
            .fold(0, |digest: u64, at| digester.hash_one((digest, components.group_of[at])))
    };
    let is_flat = nodes.par_iter().all(|node| node.parent.is_none());
    let nested = (!is_flat).then(|| {
        group_by_digest(&(0..nodes.len()).into_par_iter().map(digest).collect::<Vec<_>>())
    });
    let names = nested.as_ref().unwrap_or(&components);

    let name = |&first: &u32| {
        let parent = nodes[first as usize].parent;
        let parent = parent.map(|parent| NameId(names.group_of[parent as usize]));
        Name::new(ComponentId(components.group_of[first as usize]), parent)
    };
    (names.firsts.par_iter().map(name).collect(), nested.unwrap_or(components).group_of)
}

fn read_nodes<'a>(
    program: &'a Program<'_>,
    parts: &[Part],
    copied: &[&'a [u8]],
    order: &Order,
) -> Result<Vec<Node<'a>>> {
    let hasher = RandomState::default();
    let [main, supplement] =
        [Origin::Main, Origin::Supplement].map(|file| program.sections(file).str);
    let blank = Node { text: &[], text_hash: 0, parent: None, style: Style::Verbatim };
    let mut nodes: Vec<_> =
        rayon::iter::repeat_n(blank, order.places.iter().map(Vec::len).sum()).collect();
    let read = |(&(number, ref own), out): (&(usize, Range<usize>), &mut [Node<'a>])| {
        let (part, mut bytes) = (&parts[number], 0);
        let pool = |pool| match pool {
            Pool::Main => main,
            Pool::Supplement => supplement,
            Pool::Copied => copied[number],
        };
        let own = &part.nodes[own.clone()];
        // A text is asked for before its length is known: half as much again as a running mean.
        let mut guess = 0;
        // The scan has checked the offsets.
        for (at, (node, out)) in own.iter().zip(out).enumerate() {
            if let Some(later) = own.get(at + 6) {
                let rest = &pool(later.pool)[later.offset as usize..];
                prefetch_text(&rest[..rest.len().min(guess)]);
            }
            let text = string_at(pool(node.pool), node.offset).unwrap_or_default();
            bytes += text.len();
            guess = (7 * guess + text.len() * 3 / 2) / 8;
            if text.len() > MAX_NAME {
                refuse!("a name of {} bytes is past the limit of {MAX_NAME}", text.len());
            } else if bytes > MAX_NAME {
                program.budget.spend(std::mem::take(&mut bytes))?;
            }
            let parent = node.parent.map(|parent| order.places[number][parent.0 as usize]);
            *out =
                Node { text, text_hash: hasher.hash_one(text) as u32, parent, style: node.style };
        }
        program.budget.spend(bytes)
    };
    let pieces = split_by(&mut nodes, order.runs.iter().map(|(_, nodes)| nodes.len()));
    order.runs.par_iter().zip(pieces).with_max_len(8).try_for_each(read)?;
    Ok(nodes)
}
