//! Counts each access to a field of the table's records. Only the feature `field-profile` builds
//! it.

use std::collections::BTreeMap;
use std::panic::Location;
use std::sync::Mutex;

use hashbrown::HashMap;
use thread_local::ThreadLocal;

use super::Table;
use crate::scan::Kind;
use crate::util::sync::lock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Access {
    Read,
    Write,
}

/// The records against whose number a count is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Population {
    Entries(Kind),
    Names,
    Components,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub field: &'static str,
    pub location: &'static Location<'static>,
    pub access: Access,
    pub population: Population,
}

#[derive(Default)]
pub struct Profile {
    pub accesses: BTreeMap<Site, u64>,
    /// The records of the merged tables.
    pub populations: BTreeMap<Population, u64>,
}

/// Each thread counts by itself, so no lock is ever contended.
static COUNTS: ThreadLocal<Mutex<HashMap<Site, u64>>> = ThreadLocal::new();
static POPULATIONS: Mutex<BTreeMap<Population, u64>> = Mutex::new(BTreeMap::new());

#[track_caller]
pub fn count(access: Access, population: Population, field: &'static str) {
    let site = Site { field, location: Location::caller(), access, population };
    *lock(COUNTS.get_or_default()).entry(site).or_default() += 1;
}

pub fn count_records(table: &Table<'_>) {
    let records = (table.entries.iter().map(|entry| entry.population()))
        .chain(table.names.iter().map(|name| name.population()))
        .chain(table.components.iter().map(|component| component.population()));
    let mut populations = lock(&POPULATIONS);
    records.for_each(|population| *populations.entry(population).or_default() += 1);
}

/// What has been counted since the last call.
pub fn take() -> Profile {
    let mut accesses = BTreeMap::new();
    for counts in &COUNTS {
        lock(counts).drain().for_each(|(site, count)| *accesses.entry(site).or_default() += count);
    }
    Profile { accesses, populations: std::mem::take(&mut lock(&POPULATIONS)) }
}
