//! Lays the section out, and fills it.

use byteorder::{ByteOrder, LittleEndian};

use super::main_function::{self, MainFunction};
use super::pool::Pool;
use super::qualified::Qualifier;
use super::{IndexVersion, symbols};
use crate::dwarf::{Program, Unit, UnitKind};
use crate::elf::Buffer;
use crate::error::{Result, refuse};
use crate::format::output::take;
use crate::scan::UnitFacts;
use crate::table::Table;
use crate::table::addresses::{self, Claim};

#[derive(Clone, Copy)]
pub struct Request {
    /// `None` for the oldest that changes no answer.
    pub version: Option<IndexVersion>,
    /// Write what gdb 18.1 would, faults included.
    pub exact: bool,
}

pub fn write(
    program: &Program<'_>,
    facts: &UnitFacts,
    table: &Table<'_>,
    request: Request,
) -> Result<Buffer> {
    if facts.has_cross_references && !program.type_units().is_empty() && !request.exact {
        refuse!(
            "gdb 13 to 16 crash on any .gdb_index of a file that has both type units and references between units (from LTO or dwz); build without -fdebug-types-section"
        );
    }
    let qualifier = Qualifier::new(table);
    let ((main, claims), symbols) = rayon::join(
        || {
            let settle = if request.exact { addresses::as_gdb_writes } else { addresses::settled };
            (
                main_function::find(table, &qualifier, &facts.languages),
                settle(facts, &program.allocated),
            )
        },
        || symbols::collect(table, &qualifier, request.exact, &program.budget),
    );
    let runs = symbols?;
    let symbols = symbols::flatten(&runs);
    let version = request.version.unwrap_or_else(|| {
        // From version 8, gdb takes the start for C's `main`. And gdb 10 and 12 can crash on any
        // index with DWARF 5 type units, but ignore version 9.
        let needs_9 = main.as_ref().is_some_and(|main| main.name != b"main")
            || program.type_units().iter().any(|unit| !unit.in_debug_types);
        if needs_9 || request.exact { IndexVersion::V9 } else { IndexVersion::V8 }
    });
    let main = main.filter(|_| version == IndexVersion::V9);

    let pool = if request.exact {
        Pool::plan_as_gdb_does(symbols, &qualifier)
    } else {
        Pool::plan(symbols)
    };
    let shortcut_size = if version == IndexVersion::V9 { 8 } else { 0 };
    let head = head(
        version,
        program.own_units(),
        program.type_units(),
        &claims,
        [pool.slots_size(), shortcut_size],
    );
    let main_size = main.as_ref().map_or(0, |main| main.name.len() + 1);
    let size = pool.size() + (head.len() + pool.slots_size() + shortcut_size + main_size) as u64;
    if size > u32::MAX.into() {
        refuse!("an index of {size} bytes is past the limit of 4 GiB that .gdb_index can hold");
    }

    let mut section = Buffer::zeroed(size)?;
    let mut rest = &mut section[..];
    take(&mut rest, head.len()).copy_from_slice(&head);
    let slot_area = take(&mut rest, pool.slots_size());
    let shortcut = take(&mut rest, shortcut_size);
    let pool_area = take(&mut rest, pool.size() as usize);
    rayon::join(|| pool.write(&qualifier, pool_area), || pool.write_slots(slot_area));
    if let Some(MainFunction { language, name }) = main {
        LittleEndian::write_u32_into(&[language.0.into(), pool.size() as u32], shortcut);
        rest[..name.len()].copy_from_slice(&name);
    }
    Ok(section)
}

/// The index of a dwz common file: only its units. Without one, gdb ignores the indexes of the
/// files that use it. Version 8 serves those of version 9 too.
pub fn stub(units: &[Unit]) -> Vec<u8> {
    head(IndexVersion::V8, units, &[], &[], [0, 0])
}

/// Whether every gdb can use `section`, whoever wrote it, in place of the [`stub`].
pub fn serves_as_stub(section: &[u8], units: &[Unit]) -> bool {
    // After the version come the offsets that bound the list of units, and 12 more bytes.
    let ours = stub(units);
    matches!(section.first_chunk(), Some([7 | 8, 0, 0, 0]))
        && section.get(4..12) == ours.get(4..12)
        && section.get(24..ours.len()) == ours.get(24..)
}

/// Everything before the slots. `later` has the sizes of the slots and of the shortcut.
fn head(
    version: IndexVersion,
    units: &[Unit],
    type_units: &[Unit],
    claims: &[Claim],
    later: [usize; 2],
) -> Vec<u8> {
    let sizes = [units.len() * 16, type_units.len() * 24, claims.len() * 20, later[0], later[1]];
    let sizes = if version == IndexVersion::V9 { &sizes[..] } else { &sizes[..4] };
    let mut out = (version as u32).to_le_bytes().to_vec();
    let mut offset = 4 * (sizes.len() + 2);
    for size in sizes.iter().chain([&0]) {
        out.extend((offset as u32).to_le_bytes());
        offset += size;
    }
    for unit in units {
        out.extend([unit.offset, unit.size.into()].map(u64::to_le_bytes).as_flattened());
    }
    for unit in type_units {
        if let UnitKind::Type { signature, type_offset } = unit.kind {
            out.extend(
                [unit.offset, type_offset, signature.0].map(u64::to_le_bytes).as_flattened(),
            );
        }
    }
    for (unit, range) in claims {
        out.extend([range.start, range.end].map(u64::to_le_bytes).as_flattened());
        out.extend(unit.0.to_le_bytes());
    }
    out
}
