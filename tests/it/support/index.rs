//! A reader of `.gdb_index` that shares no code with the writer.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

pub const TYPE: u32 = 1;
pub const VARIABLE: u32 = 2;
pub const FUNCTION: u32 = 3;
pub const OTHER: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Listing {
    pub unit: u32,
    pub kind: u32,
    pub is_static: bool,
}

#[derive(Debug, PartialEq)]
pub struct Index {
    pub version: u32,
    pub units: usize,
    pub type_units: usize,
    pub addresses: Vec<(Range<u64>, u32)>,
    pub names: BTreeMap<String, Vec<Listing>>,
    pub main: Option<String>,
    /// Where the address table, and each name's text and vector, lie in the section.
    pub address_area: usize,
    pub name_offsets: BTreeMap<String, usize>,
    pub vector_offsets: BTreeMap<String, usize>,
}

fn hash(name: &[u8]) -> u32 {
    let step = |h: u32, c: &u8| {
        h.wrapping_mul(67).wrapping_add(c.to_ascii_lowercase().into()).wrapping_sub(113)
    };
    name.iter().fold(0, step)
}

impl Index {
    /// Also checks that probing the hash table finds every name.
    pub fn parse(bytes: &[u8]) -> Index {
        let word = |at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap());
        let long = |at: usize| u64::from(word(at)) | u64::from(word(at + 4)) << 32;
        let version = word(0);
        let area = |number: usize| word(4 + 4 * number) as usize;
        let pool = area(if version >= 9 { 5 } else { 4 });
        let text = |offset: u32| bytes[pool + offset as usize..].split(|&b| b == 0).next().unwrap();
        let slots = (area(4) - area(3)) / 8;
        let slot = |number: usize| (word(area(3) + 8 * number), word(area(3) + 8 * number + 4));

        let mut index = Index {
            version,
            units: (area(1) - area(0)) / 16,
            type_units: (area(2) - area(1)) / 24,
            addresses: (area(2)..area(3))
                .step_by(20)
                .map(|at| (long(at)..long(at + 8), word(at + 16)))
                .collect(),
            names: BTreeMap::new(),
            main: (pool > area(4) && word(area(4)) != 0)
                .then(|| String::from_utf8_lossy(text(word(area(4) + 4))).into()),
            address_area: area(2),
            name_offsets: BTreeMap::new(),
            vector_offsets: BTreeMap::new(),
        };
        for number in (0..slots).filter(|&number| slot(number) != (0, 0)) {
            let (name, vector) = (text(slot(number).0), pool + slot(number).1 as usize);
            let (first, step) = (hash(name) as usize, hash(name).wrapping_mul(17) as usize | 1);
            let mut probes = (0..slots).map(|n| first.wrapping_add(n.wrapping_mul(step)) % slots);
            assert_eq!(probes.find(|&at| at == number || slot(at) == (0, 0)), Some(number));

            let values = (1..=word(vector) as usize).map(|n| word(vector + 4 * n));
            let listing = |v: u32| Listing {
                unit: v & 0xff_ffff,
                kind: v >> 28 & 7,
                is_static: v >> 31 != 0,
            };
            let name = String::from_utf8_lossy(name).into_owned();
            index.name_offsets.insert(name.clone(), pool + slot(number).0 as usize);
            index.vector_offsets.insert(name.clone(), vector);
            assert!(
                index.names.insert(name, values.map(listing).collect()).is_none(),
                "a name is listed twice"
            );
        }
        index
    }

    #[track_caller]
    pub fn units_of(&self, name: &str) -> Vec<u32> {
        let listings = self.names.get(name).unwrap_or_else(|| panic!("{name} is not listed"));
        listings.iter().map(|listing| listing.unit).collect()
    }
}

impl fmt::Display for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Index { version, units, type_units, main, .. } = self;
        writeln!(f, "version {version}, {units} units, {type_units} type units, main {main:?}")?;
        for (range, unit) in &self.addresses {
            writeln!(f, "{range:#x?} {unit}")?;
        }
        for (name, listings) in &self.names {
            write!(f, "{name}:")?;
            for Listing { unit, kind, is_static } in listings {
                let kind = ["", "type", "variable", "function", "other"][*kind as usize];
                write!(f, " [{unit} {} {kind}]", if *is_static { "static" } else { "global" })?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
