//! Joins the shards into one table: first equal words, then equal names, then equal entries.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use rayon::prelude::*;

use super::shard::{Part, Pool};
use super::{Entry, Name, NameId, Policy, Table, Word, WordId};
use crate::dwarf::{Origin, Program, string_at};
use crate::error::{Result, refuse};
use crate::group::{Groups, group};
use crate::lang::Style;
use crate::limits::MAX_NAME;

/// A shard's node, with its text found and its parent counted among all shards' nodes.
struct Node<'a> {
    text: &'a [u8],
    text_hash: u64,
    parent: Option<u32>,
    style: Style,
}

impl<'a> Table<'a> {
    pub fn merge(program: &'a Program<'_>, parts: &'a [Part], policy: Policy) -> Result<Table<'a>> {
        if parts.iter().map(|part| part.entries.len()).sum::<usize>() >= u32::MAX as usize {
            refuse!("there are more names than an index can hold");
        }
        let firsts = parts
            .iter()
            .scan(0, |next, part| Some(std::mem::replace(next, *next + part.nodes.len() as u32)));
        let parts: Vec<(&Part, u32)> = parts.iter().zip(firsts).collect();
        let hasher = RandomState::default();
        let nodes = read_nodes(program, &parts, &hasher)?;

        let same_word = |a: usize, b: usize| {
            let (a, b) = (&nodes[a], &nodes[b]);
            a.style == b.style && (std::ptr::eq(a.text, b.text) || a.text == b.text)
        };
        let words = group(nodes.len(), |at| nodes[at].text_hash, same_word);

        // A node's words, from its own to its outermost scope's.
        let path = |at: usize| {
            std::iter::successors(Some(at), |&at| nodes[at].parent.map(|parent| parent as usize))
                .map(|at| words.group_of[at])
        };
        let path_hash = |at| path(at).fold(0, |hash: u64, word| hasher.hash_one((hash, word)));
        let names = group(nodes.len(), path_hash, |a, b| path(a).eq(path(b)));

        let name = |&first: &u32| {
            let parent = nodes[first as usize].parent;
            let parent = parent.map(|parent| NameId(names.group_of[parent as usize]));
            Name::new(WordId(words.group_of[first as usize]), parent)
        };
        let word =
            |&first: &u32| Word::new(nodes[first as usize].text, nodes[first as usize].style);
        let (entries, starts) = merge_entries(&parts, &names, policy);
        let mut table = Table {
            words: words.firsts.par_iter().map(word).collect(),
            names: names.firsts.par_iter().map(name).collect(),
            entries,
            starts,
        };
        for (node, &word) in parts.iter().flat_map(|(part, _)| &part.nodes).zip(&words.group_of) {
            let word = &mut table.words[word as usize];
            if node.pool == Pool::Main && word.str_offset().is_none_or(|known| node.offset < known)
            {
                word.set_str_offset(node.offset);
            }
        }
        #[cfg(feature = "field-profile")]
        super::profile::count_records(&table);
        Ok(table)
    }
}

fn read_nodes<'a>(
    program: &'a Program<'_>,
    parts: &[(&'a Part, u32)],
    hasher: &RandomState,
) -> Result<Vec<Node<'a>>> {
    let [main, supplement] =
        [Origin::Main, Origin::Supplement].map(|file| program.sections(file).str);
    let read = |&(part, first): &(&'a Part, u32)| {
        let mut nodes = Vec::with_capacity(part.nodes.len());
        for node in &part.nodes {
            let pool = match node.pool {
                Pool::Main => main,
                Pool::Supplement => supplement,
                Pool::Copied => &part.copied,
            };
            // The scan has checked the offset.
            let text = string_at(pool, node.offset).unwrap_or_default();
            if text.len() > MAX_NAME {
                refuse!("a name of {} bytes is past the limit of {MAX_NAME}", text.len());
            }
            program.budget.spend(text.len())?;
            let parent = node.parent.map(|parent| first + parent.0);
            nodes.push(Node { text, text_hash: hasher.hash_one(text), parent, style: node.style });
        }
        Ok(nodes)
    };
    let each = parts.par_iter().map(read).collect::<Result<Vec<_>>>()?;
    Ok(each.into_iter().flatten().collect())
}

/// The entries that the policy keeps, and where each name's entries start.
fn merge_entries(parts: &[(&Part, u32)], names: &Groups, policy: Policy) -> (Vec<Entry>, Vec<u32>) {
    let mut entries: Vec<Entry> =
        Vec::with_capacity(parts.iter().map(|(part, _)| part.entries.len()).sum());
    for &(part, first) in parts {
        let rename = |entry: &Entry| {
            entry.renamed(NameId(names.group_of[(first + entry.name().0) as usize]))
        };
        entries.par_extend(part.entries.par_iter().map(rename));
    }
    let identity = |entry: &Entry| (entry.name(), entry.definition(), entry.tag(), entry.flags());
    entries.par_sort_unstable_by_key(|entry| (identity(entry), entry.position()));
    entries
        .dedup_by(|later, first| identity(later) == identity(first) && policy.thins(first.flags()));
    entries.par_chunk_by_mut(|a, b| a.name() == b.name()).for_each(|same_name| {
        same_name.sort_unstable_by_key(|entry| (entry.position(), entry.flags()));
    });

    let mut starts = vec![0; names.firsts.len() + 1];
    for entry in &entries {
        starts[entry.name().0 as usize + 1] += 1;
    }
    for at in 1..starts.len() {
        starts[at] += starts[at - 1];
    }
    (entries, starts)
}
