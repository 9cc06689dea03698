//! Joins the shards into one table: first equal components, then equal names, then equal entries.
//!
//! Nodes are put in the order of the scan's turns. Whichever thread meets a name first in that
//! order has a node for it there, so names are numbered as one thread would number them.
//! Each step frees what the next ones do not need, since fresh memory is slow to get.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::OnceLock;

use foldhash::fast::RandomState;
use rayon::prelude::*;

use super::entries::{self, Entries};
use super::shard::{Copies, Part, Pool};
use super::{Component, ComponentId, Name, NameId, Policy, Table};
use crate::dwarf::{Origin, Program, string_at};
use crate::error::{Result, refuse};
use crate::limits::{MAX_ENTRIES, MAX_NAME};
use crate::names::Style;
use crate::util::group::{Groups, group, group_by_digest};
use crate::util::pieces::split_by;
use crate::util::prefetch::prefetch_text;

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
    /// A part's number and some of its nodes, in the order of the turns that added them.
    runs: Vec<(usize, Range<usize>)>,
    /// For each part, the place of each node.
    places: Vec<Vec<u32>>,
}

impl Order {
    fn new(parts: &[Part]) -> Order {
        let mut runs = Vec::new();
        for (number, part) in parts.iter().enumerate() {
            let mut start = 0;
            for &(turn, end) in &part.turns {
                // One unit may hold most of a program's names.
                let nodes = std::mem::replace(&mut start, end as usize)..end as usize;
                let pieces = nodes.clone().step_by(1024).map(|at| at..nodes.end.min(at + 1024));
                runs.extend(pieces.map(|piece| (turn, (number, piece))));
            }
        }
        runs.sort_by_key(|&(turn, _)| turn);
        let (mut places, mut next) = (vec![Vec::new(); parts.len()], 0);
        for (_, (number, nodes)) in &runs {
            places[*number].extend(next..next + nodes.len() as u32);
            next += nodes.len() as u32;
        }
        Order { runs: runs.into_iter().map(|(_, run)| run).collect(), places }
    }
}

/// A merge that has got as far as the components.
pub struct Merge<'a> {
    pub components: Vec<Component<'a>>,
    nodes: Vec<Node<'a>>,
    by_component: Groups,
    /// As [`Order::places`].
    places: Vec<Vec<u32>>,
    parts: Vec<Part>,
    policy: Policy,
}

impl<'a> Merge<'a> {
    pub fn start(
        program: &'a Program<'_>,
        mut parts: Vec<Part>,
        copies: &'a [Copies],
        policy: Policy,
    ) -> Result<Merge<'a>> {
        if parts.iter().map(|part| part.entries.len().max(part.nodes.len())).sum::<usize>()
            > MAX_ENTRIES
        {
            refuse!("there are more names than the limit of {MAX_ENTRIES}");
        }
        let order = Order::new(&parts);
        let nodes = read_nodes(program, &parts, copies, &order)?;
        parts.iter_mut().for_each(|part| part.nodes = Vec::new());

        let hasher = RandomState::default();
        let same_component = |a: usize, b: usize| {
            let (a, b) = (&nodes[a], &nodes[b]);
            a.style == b.style && (std::ptr::eq(a.text, b.text) || a.text == b.text)
        };
        let by_component =
            group(nodes.len(), |at| hasher.hash_one(nodes[at].text_hash), same_component);
        let component = |&first: &u32| {
            let Node { text, text_hash, style, .. } = nodes[first as usize];
            Component::new(text, text_hash, style)
        };
        let components = by_component.firsts.par_iter().map(component).collect();
        Ok(Merge { components, nodes, by_component, places: order.places, parts, policy })
    }

    /// The remaining steps often leave threads idle, so those can `work` on the components meanwhile.
    pub fn finish<T: Send>(
        self,
        work: impl FnOnce(&[Component<'a>]) -> T + Send,
    ) -> (Table<'a>, T) {
        let Merge { components, nodes, by_component, places: mut name_of, parts, policy } = self;
        let rest = move || {
            let (names, name_at) = join_nodes(nodes, by_component);
            name_of.par_iter_mut().flatten().for_each(|place| *place = name_at[*place as usize]);
            drop(name_at);
            (entries::merge(&parts, &name_of, names.len(), policy), names)
        };
        let ((Entries { entries, starts, definitions }, names), done) =
            rayon::join(rest, || work(&components));
        let table =
            Table { components, names, entries, starts, definitions, respelled: OnceLock::new() };
        #[cfg(feature = "field-profile")]
        super::profile::count_records(&table);
        (table, done)
    }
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
    copies: &'a [Copies],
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
            Pool::Copied => &copies[number].0[..],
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
