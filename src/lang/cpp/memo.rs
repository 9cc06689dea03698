//! Remembers how lists of template arguments were printed.
//!
//! A long name is made of lists that it, or a name near it, has spelled out before. A list is found
//! by its first bytes, so that its end need not be known.

use std::ops::Range;

use hashbrown::HashMap;

use super::parser::Features;

/// The bytes by which a list is found. A shorter one is parsed faster than it is remembered.
const KEY: usize = 64;
/// With this many printed bytes, the memo starts afresh.
const ROOM: usize = 1 << 20;

pub struct Memo<'n> {
    /// The last two lists to start so, the later one first.
    lists: HashMap<u64, [List<'n>; 2]>,
    printed: Vec<u8>,
    /// Of the lists that it takes, as printed.
    longest: usize,
    /// Room for the next name to be printed.
    pub(super) spare: Vec<u8>,
}

#[derive(Clone)]
pub struct List<'n> {
    /// From `<` to `>`.
    pub written: &'n [u8],
    pub features: Features,
    /// How deep its rules nest.
    pub height: u32,
    printed: Range<u32>,
}

impl Default for Memo<'_> {
    fn default() -> Self {
        Memo { longest: ROOM / 16, ..Memo::forgetful() }
    }
}

impl<'n> Memo<'n> {
    /// For a single name, which would gain nothing.
    pub fn forgetful() -> Memo<'n> {
        Memo { lists: HashMap::new(), printed: Vec::new(), longest: 0, spare: Vec::new() }
    }

    /// Takes back a printed name that is no longer needed.
    pub fn recycle(&mut self, mut printed: Vec<u8>) {
        printed.clear();
        self.spare = printed;
    }

    /// The list that `text` starts with, and how it was printed.
    #[inline]
    pub fn find(&self, text: &[u8]) -> Option<(&List<'n>, &[u8])> {
        let alike = self.lists.get(&key(text)?)?;
        let list = alike.iter().find(|list| text.starts_with(list.written))?;
        Some((list, &self.printed[list.printed.start as usize..list.printed.end as usize]))
    }

    #[inline]
    pub fn add(&mut self, written: &'n [u8], printed: &[u8], features: Features, height: u32) {
        let Some(key) = key(written).filter(|_| printed.len() <= self.longest) else { return };
        if self.printed.len() > ROOM {
            self.lists.clear();
            self.printed.clear();
        }
        let start = self.printed.len() as u32;
        self.printed.extend_from_slice(printed);
        let list = List { written, features, height, printed: start..self.printed.len() as u32 };
        let alike = self.lists.entry(key).or_insert_with(|| [list.clone(), list.clone()]);
        alike[1] = std::mem::replace(&mut alike[0], list);
    }
}

/// Texts that share a key only push one another out.
#[inline(always)]
fn key(text: &[u8]) -> Option<u64> {
    let (words, _) = text.first_chunk::<KEY>()?.as_chunks();
    Some(words.iter().fold(0, |key, word| key.rotate_left(11) ^ u64::from_le_bytes(*word)))
}
