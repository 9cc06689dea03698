//! Estimates what gdb will spend its time on, and says what the user can change about each.
//!
//! gdb's time is roughly in proportion to the bytes that it works through. The rates here are gdb
//! 18's on the inputs of `scripts/bench`, and are good for ranking the waits but for little more.

use std::cmp::Reverse;

use rayon::prelude::*;
use serde::Serialize;

use super::index::IndexStats;
use super::{SectionStats, UnitStats};
use crate::dwarf::{Program, UnitId};
use crate::error::Result;
use crate::scan::{Consumer, Flags, Kind, ScanOptions};
use crate::table::{self, Entry, Selection};

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Cause {
    Scan,
    Inflating,
    Names,
    Breakpoint,
    LargestUnit,
}

impl Cause {
    fn milliseconds_per_megabyte(self) -> u64 {
        match self {
            Cause::Scan => 25,
            Cause::Inflating => 4,
            Cause::Names => 15,
            Cause::Breakpoint | Cause::LargestUnit => 120,
        }
    }

    fn advice(self) -> &'static str {
        match self {
            Cause::Scan => "Scanning the DWARF, at every start. Run dwindex add-index.",
            Cause::Inflating => {
                "Inflating the DWARF, at every start. Run objcopy --decompress-debug-sections."
            }
            Cause::Names => {
                "Reading the index's names, at every start. Split the program into shared libraries, or compile with -g only what you debug."
            }
            Cause::Breakpoint => {
                "Loading the units for an average breakpoint. Inline less, or split large source files."
            }
            Cause::LargestUnit => {
                "Loading the largest unit, to stop in it. Split that source file, which is the first under Units."
            }
        }
    }
}

#[derive(Serialize)]
pub struct Wait {
    cause: Cause,
    pub bytes: u64,
    pub milliseconds: u64,
    pub advice: &'static str,
}

/// The longest comes first. `units` must have the largest first.
pub fn estimate(
    sections: &[SectionStats],
    units: &[UnitStats],
    indexes: &[IndexStats],
    breakpoint_bytes: u64,
) -> Vec<Wait> {
    // gdb prefers `.debug_names`, which comes last.
    let index = indexes.iter().rfind(|index| index.in_file && index.serves_gdb);
    let compressed = sections.iter().filter(|own| own.bytes < own.uncompressed_bytes);
    let causes = [
        match index {
            Some(index) => (Cause::Names, index.name_bytes),
            None => (Cause::Scan, units.iter().map(|unit| unit.bytes).sum()),
        },
        (Cause::Inflating, compressed.map(|own| own.uncompressed_bytes).sum()),
        (Cause::Breakpoint, breakpoint_bytes),
        (Cause::LargestUnit, units.first().map_or(0, |unit| unit.bytes)),
    ];
    let time = |cause: Cause, bytes: u64| bytes.saturating_mul(cause.milliseconds_per_megabyte());
    let mut causes = Vec::from_iter(causes.into_iter().filter(|&(_, bytes)| bytes != 0));
    causes.sort_by_key(|&(cause, bytes)| Reverse(time(cause, bytes)));
    let wait = |(cause, bytes)| {
        let milliseconds = time(cause, bytes).div_ceil(1_000_000);
        Wait { cause, bytes, milliseconds, advice: cause.advice() }
    };
    causes.into_iter().map(wait).collect()
}

/// The bytes of the units that our index would list for a function, on average.
pub fn breakpoint_bytes(program: &mut Program<'_>) -> Result<u64> {
    let wanted = ScanOptions { lto_copies: true, ..ScanOptions::new(Consumer::Gdb) };
    let (mut shards, info) = table::scan(program, wanted, Selection::Fewest)?;
    let table = table::merge(program, &mut shards)?.select();
    let has_code =
        |own: &&Entry| own.kind() == Kind::Function && !own.is(Flags::CODELESS | Flags::LINKAGE);
    let measure = |name| {
        let mut units =
            Vec::from_iter(table.entries(name).iter().filter(has_code).map(Entry::unit));
        units.dedup();
        let size = |&id: &UnitId| u64::from(info.holder(program, id).size);
        (u64::from(!units.is_empty()), units.iter().map(size).sum::<u64>())
    };
    let (functions, bytes) =
        table.name_ids().map(measure).reduce(|| (0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
    Ok(bytes.checked_div(functions).unwrap_or(0))
}
