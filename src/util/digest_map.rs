//! A hash table whose keys are digests already.
//!
//! A key lies beside its value, so a probe reads one cache line, and that can be asked for early.
//! A general table reads two, and tells the address of neither.

use std::hint::select_unpredictable;
use std::num::NonZeroU64;

use crate::util::prefetch::prefetch;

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

const WAYS: usize = 4;

/// One cache line, for values of eight bytes. It fills from the start, and a zero key marks room.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Bucket<V> {
    keys: [u64; WAYS],
    values: [V; WAYS],
}

impl<V> Bucket<V> {
    /// Where `key` is, or `WAYS`. No branch depends on that.
    #[inline]
    fn way_of(&self, key: u64) -> usize {
        (0..WAYS).rfold(WAYS, |later, way| select_unpredictable(self.keys[way] == key, way, later))
    }
}

/// A full bucket spills into the next. The map is at most three quarters full.
pub struct DigestMap<V> {
    buckets: Vec<Bucket<V>>,
    len: usize,
}

impl<V: Copy + Default> DigestMap<V> {
    pub fn with_capacity(capacity: usize) -> Self {
        DigestMap { buckets: vec![Bucket::default(); capacity / (WAYS - 1) + 1], len: 0 }
    }

    /// It follows the order of the keys, so that growing reads and writes in order.
    #[inline]
    fn home(&self, key: u64) -> usize {
        (((key >> 32) * self.buckets.len() as u64) >> 32) as usize
    }

    #[inline]
    pub fn prefetch(&self, key: Digest) {
        prefetch(&self.buckets, self.home(key.get()));
    }

    #[inline]
    pub fn find(&mut self, key: Digest) -> Option<&mut V> {
        let mut at = self.home(key.get());
        loop {
            let way = self.buckets[at].way_of(key.get());
            if way < WAYS {
                return Some(&mut self.buckets[at].values[way]);
            } else if self.buckets[at].keys[WAYS - 1] == 0 {
                return None;
            }
            at = self.after(at);
        }
    }

    /// Adds a key that is not there.
    #[inline]
    pub fn insert(&mut self, key: Digest, value: V) {
        if self.len >= (WAYS - 1) * self.buckets.len() {
            self.grow();
        }
        self.put(key.get(), value);
    }

    #[inline]
    fn put(&mut self, key: u64, value: V) {
        let mut at = self.home(key);
        while self.buckets[at].keys[WAYS - 1] != 0 {
            at = self.after(at);
        }
        let bucket = &mut self.buckets[at];
        let way = bucket.way_of(0);
        (bucket.keys[way], bucket.values[way]) = (key, value);
        self.len += 1;
    }

    #[inline]
    fn after(&self, at: usize) -> usize {
        if at + 1 == self.buckets.len() { 0 } else { at + 1 }
    }

    #[cold]
    fn grow(&mut self) {
        let old = std::mem::replace(self, DigestMap::with_capacity(2 * self.len));
        for Bucket { keys, values } in old.buckets {
            let filled = keys.into_iter().zip(values).take_while(|&(key, _)| key != 0);
            filled.for_each(|(key, value)| self.put(key, value));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_outlive_growth_and_probes_that_wrap_around() {
        // All start at the last bucket.
        let key = |value: u32| Digest::new(u64::MAX - u64::from(2 * value));
        let mut map = DigestMap::with_capacity(0);
        (0..1000).for_each(|value| map.insert(key(value), value));
        (0..1000).for_each(|value| assert_eq!(map.find(key(value)).copied(), Some(value)));
        assert_eq!(map.find(key(1000)), None);
    }
}
