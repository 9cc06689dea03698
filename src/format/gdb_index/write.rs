//! Lays the section out, and writes it piece by piece.

use std::io;

use super::main_function::find_main;
use super::pool::Pool;
use super::qualified::Qualifier;
use super::symbols;
use crate::addresses::{self, AddressMap, Claim};
use crate::compat::Releases;
use crate::compat::version::{self, GdbRelease, IndexVersion, MainFunction};
use crate::dwarf::{Program, Unit, UnitKind};
use crate::error::{Result, refuse};
use crate::scan::UnitInfo;
use crate::table::{Spellings, Table};
use crate::util::contents::{Contents, WriteAt, write_items};
use crate::util::timer::Timer;

const CLAIM_SIZE: usize = 20;

#[derive(Clone, Copy)]
pub struct Request {
    /// `None` to have one chosen.
    pub version: Option<IndexVersion>,
    pub gdb_release: Option<GdbRelease>,
    /// Write what gdb 18.1 would, faults included.
    pub exact: bool,
}

/// The section's areas, in their order. The large ones are made as they are written.
pub struct Layout<'t> {
    qualifier: Qualifier<'t>,
    head: Vec<u8>,
    claims: AddressMap<'t>,
    shortcut: Vec<u8>,
    pool: Pool,
    /// What the shortcut points at.
    main_name: Vec<u8>,
    pub version: IndexVersion,
    /// Says that the user's gdb will ignore the section.
    pub warning: Option<String>,
}

impl Contents for Layout<'_> {
    fn size(&self) -> u64 {
        let Layout { head, claims, shortcut, pool, main_name, .. } = self;
        let tables = CLAIM_SIZE * claims.count() + pool.slots_size();
        pool.size() + (head.len() + tables + shortcut.len() + main_name.len()) as u64
    }

    fn write_to(&self, write_at: WriteAt<'_>) -> io::Result<()> {
        let Layout { qualifier, head, claims, shortcut, pool, main_name, .. } = self;
        let slots_start = head.size() + (CLAIM_SIZE * claims.count()) as u64;
        let slots_end = slots_start + pool.slots_size() as u64;
        let pool_start = slots_end + shortcut.size();
        write_at(0, head)?;
        let claim_at = |number: &usize| head.size() + (CLAIM_SIZE * number) as u64;
        write_items(claims.run_starts(), claim_at, slots_start, write_at, |runs, out| {
            claims.of_runs(runs).for_each(|claim| out.extend(claim_bytes(claim)))
        })?;
        pool.write_slots(write_at, slots_start)?;
        write_at(slots_end, shortcut)?;
        pool.write(qualifier, write_at, pool_start)?;
        write_at(pool_start + pool.size(), main_name)
    }
}

pub fn lay_out<'t>(
    program: &Program<'_>,
    info: &'t UnitInfo,
    table: &'t Table<'t>,
    request: Request,
) -> Result<Layout<'t>> {
    let _timer = Timer::start("write");
    let (main, spellings) = rayon::join(|| find_main(table, info), || Spellings::new(table));
    let (version, warning) = match request.version {
        Some(version) => (version, None),
        None if request.exact => (IndexVersion::V9, None),
        None => version::choose(info.features, main.as_ref(), request.gdb_release),
    };
    let readers = if request.exact { Releases::NONE } else { version::readers(version as u32) };
    if !request.exact {
        version::check_fit(info.features)?;
    }
    let hides_scoped_mains = version::must_hide_scoped_mains(version as u32, main.as_ref());
    let qualifier = Qualifier::new(spellings, readers, hides_scoped_mains);

    let space = &program.space;
    let (claims, symbols) = rayon::join(
        || match request.exact {
            true => addresses::as_gdb_writes(info, space),
            false => addresses::address_map(info, space, &space.allocated),
        },
        || symbols::collect(program, table, &qualifier),
    );
    let symbols = symbols?;

    let pool = if request.exact {
        Pool::plan_as_gdb_does(symbols, &qualifier)
    } else {
        Pool::plan(symbols)
    };
    let (shortcut, main_name) = match (version, main) {
        (IndexVersion::V8, _) => (Vec::new(), Vec::new()),
        (_, None) => (vec![0; 8], Vec::new()),
        (_, Some(MainFunction { language, name, .. })) => (
            [language.0.into(), pool.size() as u32].map(u32::to_le_bytes).concat(),
            [&name[..], b"\0"].concat(),
        ),
    };
    let later = [CLAIM_SIZE * claims.count(), pool.slots_size(), shortcut.len()];
    let head = head(version, program.own_units(), program.type_units(), later);
    let layout = Layout { qualifier, head, claims, shortcut, pool, main_name, version, warning };
    let size = layout.size();
    if size > u32::MAX.into() {
        refuse!("an index of {size} bytes is past the limit of 4 GiB that .gdb_index can hold");
    }
    log::info!("{size} bytes");
    Ok(layout)
}

/// The index of a dwz common file: only its units. Without one, gdb ignores the indexes of the
/// files that use it. Version 8 serves those of version 9 too.
pub fn stub(units: &[Unit]) -> Vec<u8> {
    head(IndexVersion::V8, units, &[], [0; 3])
}

/// Whether every gdb can use `section`, whoever wrote it, in place of the [`stub`].
pub fn serves_as_stub(section: &[u8], units: &[Unit]) -> bool {
    // After the version come the offsets that bound the list of units, and 12 more bytes.
    let ours = stub(units);
    matches!(section.first_chunk(), Some([7 | 8, 0, 0, 0]))
        && section.get(4..12) == ours.get(4..12)
        && section.get(24..ours.len()) == ours.get(24..)
}

/// Everything before the addresses. `later` has the sizes of those, the slots and the shortcut.
fn head(version: IndexVersion, units: &[Unit], type_units: &[Unit], later: [usize; 3]) -> Vec<u8> {
    let sizes = [units.len() * 16, type_units.len() * 24, later[0], later[1], later[2]];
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
    out
}

fn claim_bytes((unit, range): Claim) -> [u8; CLAIM_SIZE] {
    let mut bytes = [0; _];
    bytes[..16].copy_from_slice([range.start, range.end].map(u64::to_le_bytes).as_flattened());
    bytes[16..].copy_from_slice(&unit.0.to_le_bytes());
    bytes
}
