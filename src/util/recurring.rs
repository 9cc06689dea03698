//! A cache for values that are too many to keep, and whose keys mostly come several times in a row.

use std::hash::Hash;

use hashbrown::{HashMap, HashSet};

/// Keeps the value of the newest key, and those that had to be made again. So in whatever order the
/// keys come, no value is made more than twice.
pub struct RecurringCache<K, V> {
    values: HashMap<K, V>,
    seen: HashSet<K>,
    newest: Option<K>,
}

impl<K: Copy + Eq + Hash, V> RecurringCache<K, V> {
    pub fn get(&mut self, key: K, make: impl FnOnce() -> V) -> &mut V {
        if self.seen.insert(key)
            && let Some(older) = self.newest.replace(key)
        {
            self.values.remove(&older);
        }
        self.values.entry(key).or_insert_with(make)
    }
}

impl<K, V> Default for RecurringCache<K, V> {
    fn default() -> Self {
        RecurringCache { values: HashMap::new(), seen: HashSet::new(), newest: None }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_value_is_made_thrice_and_only_one_is_kept_in_vain(keys in vec(0..20usize, 0..60)) {
            let (mut cache, mut made) = (RecurringCache::default(), [0; 20]);
            for key in keys {
                let value = *cache.get(key, || {
                    made[key] += 1;
                    !key
                });
                prop_assert_eq!(value, !key);
                prop_assert!(made[key] <= 2);
                prop_assert!(cache.values.keys().filter(|&&key| made[key] == 1).count() <= 1);
            }
        }
    }
}
