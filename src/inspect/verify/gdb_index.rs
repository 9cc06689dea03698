//! Runs all checks of a `.gdb_index`: its units, names, hash table, addresses and version.

use rayon::prelude::*;

use super::dictionary::Dictionary;
use super::findings::{Finding, Log};
use super::{GDB_INDEX, addresses, coverage, start, units};
use crate::compat::{gdb, version};
use crate::dwarf::Supplement;
use crate::elf::Input;
use crate::error::{Printable, Result};
use crate::format::gdb_index::{GdbIndex, Listing, Qualifier, find_main, next_slot};
use crate::inspect::text;
use crate::table::{Spellings, Table};

pub fn check(log: &mut Log<'_>, table: &Table<'_>, index: &GdbIndex<'_>) -> Result<()> {
    let main = find_main(table, log.info);
    let hides_scoped_mains = version::must_hide_scoped_mains(index.version, main.as_ref());
    let qualifier =
        Qualifier::new(Spellings::new(table), version::readers(index.version), hides_scoped_mains);
    let numbering = units::of_gdb_index(log, index);
    if let Some(supplement) = &log.program.supplement {
        common_file(log, supplement).map_err(|error| error.in_file(&supplement.path))?;
    }
    let has_type_units = !log.program.type_units().is_empty();
    if version::check_fit(log.info.features).is_err() {
        let message = format_args!(
            "makes {} crash, as any does where type units meet references between units; remove it",
            gdb::CRASHES_ON_TYPE_UNITS_BESIDE_REFERENCES
        );
        log.add(Finding::fault("crash", message));
    }

    let names = Dictionary::new(table, &qualifier, index.symbols.par_iter().map(|s| s.name));
    let listings = |number: usize| {
        let renumber = |listing: Listing| Some(listing.with_unit(numbering.get(listing.unit())?));
        index.symbols[number].listings().filter_map(renumber)
    };
    coverage::check(log, table, |name, listed| {
        names.look_up(name, listings, listed);
        listed.lacks_its_scope = !listed.listings.is_empty() && names.lacks_scope_of(name);
        listed.is_misread = !listed.listings.is_empty() && names.lacks_alias_of(name);
        // A stub for a type unit is as good as a definition.
        listed.order_matters = !has_type_units;
    })?;
    report(log, units::misnumbered(), index, |number| {
        index.symbols[number].listings().any(|own| own.unit() as usize >= numbering.0.len())
    });
    hash_table(log, index, &names)?;
    addresses::check(log, &index.addresses, &numbering);

    let version = match index.version {
        6 => Some(format!("has the old version 6, which {} ignores", gdb::IGNORES_VERSION_6)),
        7 => Some(format!("has the old version 7, which {} still use", gdb::READS_VERSION_7)),
        9 => Some(format!("has version 9, which {} ignore", gdb::IGNORES_VERSION_9)),
        _ => None,
    };
    version.into_iter().for_each(|message| log.add(Finding::note("version", message)));
    start::check_gdb_index(log, index, main.as_ref());
    Ok(())
}

fn common_file(log: &mut Log<'_>, supplement: &Supplement) -> Result<()> {
    let section = Input::open_to_inspect(&supplement.path)?.elf.contents_of(GDB_INDEX)?;
    let units = supplement.units.iter().map(|unit| [unit.offset, unit.size.into()]);
    let flaw = if section.is_empty() {
        "is ignored by every gdb while there is no index in"
    } else if !GdbIndex::read(&section)?.units.into_iter().eq(units) {
        "leads gdb to wrong units while there is a stale index in"
    } else {
        return Ok(());
    };
    let path = Printable::path(&supplement.path);
    log.add(Finding::fault("common", format_args!("{flaw} the dwz common file {path}")));
    Ok(())
}

/// Reports the names of the index for which `is_flawed` holds.
fn report(
    log: &mut Log<'_>,
    finding: Finding,
    index: &GdbIndex<'_>,
    is_flawed: impl Fn(usize) -> bool + Sync,
) {
    let flawed = (0..index.symbols.len()).into_par_iter().filter(|&number| is_flawed(number));
    let cases = flawed.map(|number| (None, index.symbols[number].name)).collect();
    log.add_cases(finding, cases, |name| text(name));
}

fn hash_table(log: &mut Log<'_>, index: &GdbIndex<'_>, names: &Dictionary<'_>) -> Result<()> {
    if index.slot_count == 0 {
        log.add(Finding::note("ignored", "has no hash table, so every gdb ignores it"));
        return Ok(());
    }
    if !index.slot_count.is_power_of_two() || index.slot_count == index.symbols.len() {
        let message = format!(
            "has a hash table that is full, or whose size is no power of two, so {} will miss names or hang",
            gdb::PROBES_HASH_TABLE
        );
        log.add(Finding::fault("hash", message));
        return Ok(());
    }
    let mut is_filled = vec![false; index.slot_count];
    index.symbols.iter().for_each(|symbol| is_filled[symbol.slot as usize] = true);
    let mask = index.slot_count as u32 - 1;
    let mut is_lost = vec![false; index.symbols.len()];
    for (number, hash) in names.hashes() {
        let (mut slot, mut probes) = (hash & mask, 0);
        while slot != index.symbols[number].slot && is_filled[slot as usize] {
            (slot, probes) = (next_slot(slot, hash, mask), probes + 1);
        }
        log.program.budget.spend(probes)?;
        is_lost[number] = slot != index.symbols[number].slot;
    }
    let finding = Finding::fault(
        "hash",
        format!(
            "has names in the wrong slots, where {} will not find them",
            gdb::PROBES_HASH_TABLE
        ),
    );
    report(log, finding, index, |number| is_lost[number]);
    Ok(())
}
