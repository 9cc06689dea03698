//! Keeps most entries out of a table that is built to answer one search.
//!
//! The filter is only a sieve: it passes each entry whose name holds one of some words, and a few
//! more. `search.rs` then decides what matches. If few strings hold a word, a unit that has none of
//! their offsets among its bytes need not even be walked.

use std::ops::Range;

use aho_corasick::packed::Searcher;
use memchr::memmem::Finder;
use rayon::prelude::*;

use super::shard::Shard;
use crate::dwarf::{Origin, Program, UnitId};
use crate::error::Result;
use crate::names::Style;
use crate::scan::{Entry, Flags, Sequence, Sink, Text, UnitEntries};
use crate::util::bytes::Bytes;

/// A string section is judged in runs of this many bytes, whose offsets differ only in their lowest
/// byte.
const RUN: usize = 256;
/// What one thread searches at a time.
const CHUNK: usize = 1 << 20;

pub struct Filter<'a> {
    words: Vec<Finder<'a>>,
    /// The program's `.debug_str`, and its supplement's.
    strings: [Bytes<'a>; 2],
    /// The offsets of the names in the first that hold a word.
    offsets: Vec<Range<usize>>,
    /// For both: whether such a name starts in each run.
    runs: [Vec<bool>; 2],
    /// Finds the words, and then the upper bytes of `offsets`.
    in_units: Option<Searcher>,
}

impl<'a> Filter<'a> {
    /// Without `words`, it passes only what the scan has marked as sought.
    pub fn new(program: &Program<'a>, words: &'a [Vec<u8>]) -> Filter<'a> {
        let finders = Vec::from_iter(words.iter().map(Finder::new));
        let [(offsets, own), (_, common)] = [Origin::Main, Origin::Supplement].map(|file| {
            let strings = program.sections(file).str;
            let (offsets, mut runs) =
                (names_with(&finders, strings), vec![false; strings.len().div_ceil(RUN)]);
            offsets.iter().for_each(|own| runs[own.start / RUN..own.end.div_ceil(RUN)].fill(true));
            (offsets, runs)
        });
        let strings = [program.strings(), program.supplement_strings()];
        let marked = (0u32..).zip(&own).filter(|(_, is_marked)| **is_marked);
        let patterns = marked.map(|(run, _)| run.to_le_bytes()[..3].to_vec());
        // The searcher declines more than a few dozen patterns. The walk is then faster anyway.
        let in_units = (!words.is_empty() && u32::try_from(strings[0].len()).is_ok())
            .then(|| Searcher::new(words.iter().cloned().chain(patterns)))
            .flatten();
        Filter { words: finders, strings, offsets, runs: [own, common], in_units }
    }

    /// Whether the bytes may hold a word, or the little-endian offset of a name that does.
    fn may_refer(&self, bytes: &[u8]) -> bool {
        let Some(searcher) = &self.in_units else { return true };
        let mut from = 0;
        while let Some(found) = searcher.find_in(bytes, (from..bytes.len()).into()) {
            let offset = bytes[found.start().saturating_sub(1)..].first_chunk();
            let offset = offset.map_or(0, |&own| u32::from_le_bytes(own) as usize);
            let range = self.offsets.get(self.offsets.partition_point(|own| own.end <= offset));
            if found.pattern().as_usize() < self.words.len()
                || range.is_some_and(|own| own.start <= offset)
            {
                return true;
            }
            from = found.start() + 1;
        }
        false
    }

    #[inline]
    fn passes(&self, unit: &UnitEntries, entry: &Entry) -> bool {
        // The scan must learn of an empty name: see `table::scan`.
        let in_pool = |pool: usize, at: u64| {
            self.runs[pool][at as usize / RUN] | (self.strings[pool][at as usize] == 0)
        };
        let has_word = match entry.name {
            Text::Main(at) => in_pool(0, at),
            Text::Supplement(at) => in_pool(1, at),
            Text::Copied { start, length } => {
                self.words.iter().any(|word| word.find(unit.copied(start, length)).is_some())
            }
        };
        // GNAT puts marks of its own within the words of a name.
        has_word | entry.flags.contains(Flags::SOUGHT) | (entry.style == Style::AdaEncoded)
    }
}

/// The offsets at which a name that holds one of the words can start, in order. A linker lets one
/// name be the end of another, so these are all offsets within each string that holds a word.
fn names_with(words: &[Finder<'_>], strings: &[u8]) -> Vec<Range<usize>> {
    let mut bounds = vec![0];
    while let Some(&last) = bounds.last().filter(|&&last| last < strings.len()) {
        bounds.push(next_string(strings, strings.len().min(last + CHUNK)));
    }
    let search = |chunk: &[usize]| {
        let (mut found, end) = (Vec::new(), chunk[1]);
        for word in words {
            let mut from = chunk[0];
            while let Some(at) = word.find(&strings[from..end]) {
                let start = memchr::memrchr(0, &strings[from..from + at])
                    .map_or(from, |nul| from + nul + 1);
                from = next_string(strings, from + at);
                found.push(start..from);
            }
        }
        found.sort_unstable_by_key(|own| own.start);
        found
    };
    bounds.par_windows(2).flat_map_iter(search).collect()
}

/// Where the string after the one at this offset starts.
fn next_string(strings: &[u8], at: usize) -> usize {
    memchr::memchr(0, &strings[at..]).map_or(strings.len(), |nul| at + nul + 1)
}

/// A shard that gets only what passes the filter, if there is one.
pub(super) struct Filtered<'f> {
    pub filter: Option<&'f Filter<'f>>,
    pub shard: Shard,
}

impl Sink for Filtered<'_> {
    fn add(&mut self, sequence: Sequence, unit: &mut UnitEntries) -> Result<()> {
        if let Some(filter) = self.filter {
            if !unit.entries.iter().any(|entry| filter.passes(unit, entry)) {
                return Ok(());
            }
            // The others stay, since they may be scopes.
            for at in 0..unit.entries.len() {
                if !filter.passes(unit, &unit.entries[at]) {
                    unit.entries[at].flags |= Flags::UNLISTED;
                }
            }
        }
        self.shard.add(sequence, unit)
    }

    fn may_want(&self, bytes: &[u8]) -> bool {
        self.filter.is_none_or(|filter| filter.may_refer(bytes))
    }

    fn has_better_copy(&mut self, digest: u64, unit: UnitId, unit_size: u32) -> bool {
        self.shard.has_better_copy(digest, unit, unit_size)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_strings_with_a_word_are_found(text in "([abx]{0,6}\\x00){0,12}", words in ["[ab]{1,3}", "[ab]{2}"]) {
            let mut found = names_with(&words.each_ref().map(Finder::new), text.as_bytes());
            found.dedup();
            let expected = text.split_inclusive('\0').filter(|own| words.iter().any(|word| own.contains(word)));
            prop_assert!(found.into_iter().map(|range| &text[range]).eq(expected));
        }
    }

    #[test]
    fn a_string_may_lie_across_chunks() {
        let strings = [&vec![0; CHUNK - 2][..], b"word\0other\0sword\0"].concat();
        let found = names_with(&[Finder::new("word")], &strings);
        assert_eq!(found, [CHUNK - 2..CHUNK + 3, CHUNK + 9..CHUNK + 15]);
    }
}
