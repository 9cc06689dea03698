//! The quirks of lldb, which are the same in all releases that the tests have run.
//!
//! lldb trusts `.debug_names` for each unit that the table lists, and scans the other units itself.

use super::features::Features;

/// Whether lldb would miss something in a unit with these features, with any table that lists it.
///
/// lldb checks each hit against the DIE's name, for which it follows only one reference. And its
/// own scan takes a class's constant for a variable, where a table must call it a member.
///
/// Test: `units_that_no_table_can_serve_are_left_to_lldb`
pub fn must_scan(unit: Features) -> bool {
    unit.intersects(Features::INLINED_METHODS | Features::CLASS_CONSTANTS)
}

/// Whether lldb would answer wrongly from a table that is written for gdb.
///
/// Such a table must list every unit, and name an importer where lldb wants the partial unit. lldb
/// also overlooks the type units of `.debug_types`, misplaces the DIEs beside gcc's foreign ones,
/// and needs a package's to be listed, which gdb then fails to find.
pub fn is_misled_by_gdbs_table(program: Features) -> bool {
    let type_units =
        Features::DWARF4_TYPE_UNITS | Features::FOREIGN_TYPE_UNITS | Features::PACKAGED_TYPE_UNITS;
    must_scan(program) || program.intersects(Features::PARTIAL_UNIT | type_units)
}
