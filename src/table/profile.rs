//! Counts each access to a field of the table's records. Only the feature `field-profile` builds it.

use std::collections::BTreeMap;
use std::panic::Location;
use std::sync::{Arc, Mutex};

use hashbrown::HashMap;

use super::{Kind, Table};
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

pub trait Profiled {
    fn population(&self) -> Population;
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

type Counts = Arc<Mutex<HashMap<Site, u64>>>;

/// Each thread counts by itself, so no lock is ever contended.
static THREADS: Mutex<Vec<Counts>> = Mutex::new(Vec::new());
static POPULATIONS: Mutex<BTreeMap<Population, u64>> = Mutex::new(BTreeMap::new());

thread_local! {
    static COUNTS: Counts = {
        let counts = Counts::default();
        lock(&THREADS).push(counts.clone());
        counts
    };
}

#[track_caller]
pub fn count(access: Access, population: Population, field: &'static str) {
    let site = Site { field, location: Location::caller(), access, population };
    COUNTS.with(|counts| *lock(counts).entry(site).or_default() += 1);
}

pub fn count_records(table: &Table<'_>) {
    let records = (table.entries.iter().map(Profiled::population))
        .chain(table.names.iter().map(Profiled::population))
        .chain(table.components.iter().map(Profiled::population));
    let mut populations = lock(&POPULATIONS);
    records.for_each(|population| *populations.entry(population).or_default() += 1);
}

/// What has been counted since the last call.
pub fn take() -> Profile {
    let mut accesses = BTreeMap::new();
    for counts in lock(&THREADS).iter() {
        lock(counts)
            .write_at()
            .for_each(|(site, count)| *accesses.entry(site).or_default() += count);
    }
    Profile { accesses, populations: std::mem::take(&mut lock(&POPULATIONS)) }
}
