//! Keeps most entries out of a table that is built to answer one search.
//!
//! The filter is only a sieve: it passes each entry whose name holds one of some words, and a few
//! more. `names.rs` then decides what matches. If few strings hold a word, a unit that has none of
//! their offsets among its bytes need not even be walked.

use std::ops::Range;

use aho_corasick::packed::Searcher;
use memchr::memmem::Finder;
use rayon::prelude::*;

use crate::dwarf::{Origin, Program};
use crate::error::Result;
use crate::names::Style;
use crate::scan::{Entry, Text};

/// A string section is judged in runs of this many bytes, whose offsets differ only in their lowest
/// byte.
const RUN: usize = 256;
/// What one thread searches at a time.
const CHUNK: usize = 1 << 20;

pub struct Filter<'a> {
    words: Vec<Finder<'a>>,
    /// The offsets of the names in the program's `.debug_str` that hold a word.
    offsets: Vec<Range<usize>>,
    /// For that section and its supplement's: whether such a name starts in each run.
    runs: [Vec<bool>; 2],
    /// Finds the words, and then the upper bytes of `offsets`.
    in_units: Option<Searcher>,
}

impl<'a> Filter<'a> {
    pub fn new(program: &Program<'_>, words: &'a [Vec<u8>]) -> Filter<'a> {
        let finders = Vec::from_iter(words.iter().map(Finder::new));
        let [(offsets, own), (_, common)] = [Origin::Main, Origin::Supplement].map(|file| {
            let strings = program.sections(file).str;
            let (offsets, mut runs) =
                (names_with(&finders, strings), vec![false; strings.len().div_ceil(RUN)]);
            offsets.iter().for_each(|own| runs[own.start / RUN..own.end.div_ceil(RUN)].fill(true));
            (offsets, runs)
        });
        let strings = program.sections(Origin::Main).str;
        let marked = (0u32..).zip(&own).filter(|(_, is_marked)| **is_marked);
        let patterns = marked.map(|(run, _)| run.to_le_bytes()[..3].to_vec());
        // The searcher declines more than a few dozen patterns. The walk is then faster anyway.
        let in_units = (!words.is_empty() && u32::try_from(strings.len()).is_ok())
            .then(|| Searcher::new(words.iter().cloned().chain(patterns)))
            .flatten();
        Filter { words: finders, offsets, runs: [own, common], in_units }
    }

    /// Whether the bytes may hold a word, or the little-endian offset of a name that does.
    pub fn may_refer(&self, bytes: &[u8]) -> bool {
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

    /// Whether the entry's name holds a word. `text` reads that name, which is seldom needed.
    #[inline]
    pub fn passes<'t>(
        &self,
        entry: &Entry,
        text: impl FnOnce() -> Result<&'t [u8]>,
    ) -> Result<bool> {
        let may_hold = match entry.name {
            // GNAT puts marks of its own within the words of a name.
            _ if entry.style == Style::AdaEncoded => return Ok(true),
            Text::Main(at) => self.runs[0][at as usize / RUN],
            Text::Supplement(at) => self.runs[1][at as usize / RUN],
            Text::Copied { .. } => true,
        };
        Ok(may_hold && self.holds_word(entry.style.untemplated(text()?)))
    }

    /// A word does not count within a longer one, except after Ada's separator.
    fn holds_word(&self, name: &[u8]) -> bool {
        let is_gap =
            |byte: Option<&u8>| byte.is_none_or(|own| !own.is_ascii_alphanumeric() && *own != b'_');
        let stands_at = |word: &[u8], at: usize| {
            (is_gap(name[..at].last()) || name[..at].ends_with(b"__"))
                && is_gap(name.get(at + word.len()))
        };
        self.words.iter().any(|word| word.find_iter(name).any(|at| stands_at(word.needle(), at)))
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
