//! Remembers how lists of template arguments were printed.
//!
//! A long name is made of lists that it, or a name near it, has spelled out before. A list is found
//! by its first bytes, so that its end need not be known.

use std::iter::successors;
use std::ops::Range;

use hashbrown::HashMap;

use super::Features;

/// The bytes by which a list is found. A shorter one is parsed faster than it is remembered.
const KEY: usize = 64;
/// With this many printed bytes, the memo starts afresh.
const ROOM: usize = 1 << 20;
/// How many of the lists that start alike are tried, from the last one back.
const TRIES: usize = 16;

pub struct Memo<'n> {
    lists: Vec<List<'n>>,
    /// The place of the last list to start so.
    last: HashMap<u64, u32>,
    printed: Vec<u8>,
    /// Of the lists that it takes, as printed.
    longest: usize,
    /// Room for the next name to be printed.
    pub(super) spare: Vec<u8>,
}

pub struct List<'n> {
    /// From `<` to `>`.
    pub written: &'n [u8],
    pub features: Features,
    /// How deep its rules nest.
    pub height: u32,
    printed: Range<u32>,
    /// The place of the list before it that starts alike.
    earlier: Option<u32>,
}

impl Default for Memo<'_> {
    fn default() -> Self {
        Memo { longest: ROOM / 16, ..Memo::forgetful() }
    }
}

impl<'n> Memo<'n> {
    /// For a single name, which would gain nothing.
    pub fn forgetful() -> Memo<'n> {
        let (printed, spare) = Default::default();
        Memo { lists: Vec::new(), last: HashMap::new(), printed, longest: 0, spare }
    }

    /// Takes back a printed name that is no longer needed.
    pub fn recycle(&mut self, mut printed: Vec<u8>) {
        printed.clear();
        self.spare = printed;
    }

    /// The list that `text` starts with, and how it was printed.
    #[inline]
    pub fn find(&self, text: &[u8]) -> Option<(&List<'n>, &[u8])> {
        let list = |at: u32| &self.lists[at as usize];
        let last = list(*self.last.get(&key(text)?)?);
        let mut alike = successors(Some(last), |later| later.earlier.map(list)).take(TRIES);
        let list = alike.find(|list| list.starts(text))?;
        Some((list, &self.printed[list.printed.start as usize..list.printed.end as usize]))
    }

    #[inline]
    pub fn add(&mut self, written: &'n [u8], printed: &[u8], features: Features, height: u32) {
        let Some(key) = key(written).filter(|_| printed.len() <= self.longest) else { return };
        if self.printed.len() > ROOM {
            self.lists.clear();
            self.last.clear();
            self.printed.clear();
        }
        let start = self.printed.len() as u32;
        self.printed.extend_from_slice(printed);
        let printed = start..self.printed.len() as u32;
        let earlier = self.last.insert(key, self.lists.len() as u32);
        self.lists.push(List { written, features, height, printed, earlier });
    }
}

impl List<'_> {
    /// Most lists that only start alike are told by where they end.
    #[inline]
    fn starts(&self, text: &[u8]) -> bool {
        text.get(self.written.len() - 1) == Some(&b'>') && text.starts_with(self.written)
    }
}

/// Texts that share a key only take one another's tries.
#[inline]
fn key(text: &[u8]) -> Option<u64> {
    let (words, _) = text.first_chunk::<KEY>()?.as_chunks();
    Some(words.iter().fold(0, |key, word| key.rotate_left(11) ^ u64::from_le_bytes(*word)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_lists_that_start_alike_are_found_even_after_a_fresh_start() {
        // Several have the same length, and so end in the same place.
        let list = |at: usize| {
            format!("<{}{}{at:02}>", "x".repeat(KEY), "<a>,".repeat(at % 4)).into_bytes()
        };
        let (lists, mut memo) = (Vec::from_iter((0..2 * TRIES).map(list)), Memo::default());
        let filler = vec![b'>'; ROOM / 16];
        (0..16).for_each(|_| memo.add(&filler, &filler, Features::empty(), 1));
        for (at, list) in (0..).zip(&lists) {
            memo.add(list, &[at], Features::empty(), 1);
        }
        assert!(memo.find(&filler).is_none());
        for (at, list) in (0..).zip(&lists) {
            let printed =
                memo.find(&[list, &b"::f<a>"[..]].concat()).map(|(_, printed)| printed[0]);
            assert_eq!(printed, Some(at).filter(|&at| usize::from(at) >= TRIES));
        }
    }
}
