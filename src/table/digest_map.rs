//! A hash table whose keys are digests already.
//!
//! A key lies beside its value, so a probe reads one cache line, and that can be asked for early.
//! A general table reads two, and tells the address of neither.

use std::num::NonZeroU64;

use crate::cache::prefetch;

/// Its bits must be random, even to whoever made the input.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Digest(NonZeroU64);

impl Digest {
    pub fn new(hash: u64) -> Digest {
        Digest(NonZeroU64::MIN | hash)
    }

    pub fn get(self) -> u64 {
        self.0.get()
    }
}

/// It probes linearly, and is at most half full.
pub struct DigestMap<V> {
    slots: Vec<(Option<Digest>, V)>,
    /// A key's first slot is its top bits, so that growing reads and writes in order.
    shift: u32,
    len: usize,
}

impl<V: Copy + Default> DigestMap<V> {
    pub fn with_capacity(capacity: usize) -> Self {
        let count = 2 * capacity.next_power_of_two().max(2);
        DigestMap { slots: vec![Default::default(); count], shift: 64 - count.ilog2(), len: 0 }
    }

    #[inline(always)]
    pub fn prefetch(&self, key: Digest) {
        prefetch(&self.slots, (key.get() >> self.shift) as usize);
    }

    /// The first slot of the key's that is empty, or that `is_match`.
    #[inline(always)]
    fn probe(&self, key: Digest, is_match: impl Fn(&V) -> bool) -> usize {
        let mut at = (key.get() >> self.shift) as usize;
        while let (Some(other), value) = &self.slots[at]
            && !(*other == key && is_match(value))
        {
            at = (at + 1) & (self.slots.len() - 1);
        }
        at
    }

    #[inline(always)]
    pub fn find(&mut self, key: Digest, is_match: impl Fn(&V) -> bool) -> Option<&mut V> {
        let at = self.probe(key, is_match);
        let (found, value) = &mut self.slots[at];
        found.map(|_| value)
    }

    /// Adds a value, beside any others of its key.
    #[inline(always)]
    pub fn insert(&mut self, key: Digest, value: V) {
        if 2 * self.len >= self.slots.len() {
            self.grow();
        }
        let at = self.probe(key, |_| false);
        self.slots[at] = (Some(key), value);
        self.len += 1;
    }

    #[cold]
    fn grow(&mut self) {
        let old = std::mem::replace(self, DigestMap::with_capacity(self.slots.len()));
        for (key, value) in old.slots.into_iter().filter_map(|(key, value)| Some((key?, value))) {
            self.insert(key, value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_outlive_growth_and_probes_that_wrap_around() {
        // Each key has two values, and all start at the last slot.
        let key = |value: u32| Digest::new(u64::MAX - u64::from(value / 2 * 2));
        let mut map = DigestMap::with_capacity(0);
        (0..1000).for_each(|value| map.insert(key(value), value));
        for value in 0..1000 {
            assert_eq!(map.find(key(value), |&own| own == value).copied(), Some(value));
        }
        assert_eq!(map.find(key(1000), |_| true), None);
    }
}
