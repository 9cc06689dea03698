//! The quirks of gdb. Each is the set of releases that have it, with the test in `tests/it` that
//! shows it.

use super::releases::Releases;

// Which index a release reads

/// Test: `the_user_is_told_if_that_gdb_will_ignore_the_index`
pub const READS_VERSION_9: Releases = Releases::since(15);
pub const IGNORES_VERSION_9: Releases = Releases::until(14);
/// Only other tools write these two. `verify` says how far they are known to work.
pub const READS_VERSION_7: Releases = Releases::between(10, 18);
pub const IGNORES_VERSION_6: Releases = Releases::since(18);
/// These take any `.debug_names` for their own, and answer wrongly from one that has a hash table.
/// Test: `old_gdbs_reject_the_smallest_tables_too`
pub const READS_ANY_DEBUG_NAMES: Releases = Releases::until(14);
/// The later dialects of `.debug_names`, by their augmentation strings. We write the last.
/// Test: `gdbs_own_tables_pass_in_every_dialect`
pub const READS_GDB2: Releases = Releases::since(15);
pub const READS_GDB3: Releases = Releases::since(17);
/// Test: `split_type_units_get_the_format_that_the_gdb_can_use`
pub const READS_FOREIGN_TYPE_UNITS: Releases = Releases::since(18);

// Crashes. `version.rs` keeps an index from these releases by its version or format, so a change
// here alters only the messages.

/// With any `.gdb_index`, if the file has both type units and references between units.
/// Test: `type_units_beside_references_between_units_get_no_gdb_index`
pub const CRASHES_ON_TYPE_UNITS_BESIDE_REFERENCES: Releases = Releases::between(13, 16);
/// With any index that they use. Test: `gdb_10_must_ignore_an_index_with_dwarf_5_type_units`
pub const CRASHES_ON_DWARF5_TYPE_UNITS: Releases = Releases::only(10).union(Releases::only(12));
/// To print a value among a class's template arguments, gdb asks for the language of `main`. Unless
/// the index tells it, gdb loads that unit in the middle of loading the class's.
/// Test: `gdb_18_needs_version_9_for_class_names_without_their_values`
pub const CRASHES_ON_UNNAMED_VALUES: Releases = Releases::since(18);

// The program's start

/// Unless the index names the start, they load its unit in the middle of their first lookup, and
/// may then miss its names. Test: `version_8_spoils_the_first_lookup_of_gdb_15_and_16`
pub const SEEKS_START_IN_FIRST_LOOKUP: Releases = Releases::since(15);
/// Unless `.gdb_index` names the start, they take any name that ends in `::main` for it.
/// Test: `no_namesake_passes_for_main`
pub const STARTS_IN_SCOPED_MAIN: Releases = Releases::since(18);

// How names are spelled

/// See [`Dialect`](crate::names::Dialect).
/// Test: `random_types_are_spelled_as_every_gdb_spells_them`
pub const SPELLS_AS_GDB_10: Releases = Releases::until(14);
pub const SPELLS_AS_GDB_15: Releases = Releases::between(15, 16);
/// `break A::f` finds `A<int>::f<long>` only if the index has that very text.
/// Test: `a_function_is_listed_without_its_own_arguments_or_its_classes`
pub const NEEDS_UNTEMPLATED_NAMES: Releases = Releases::until(17);
/// They find `A<int>` only if the index has that text, even if the DWARF calls it `A`.
/// Test: `gdb_18_needs_version_9_for_class_names_without_their_values`
pub const NEEDS_TEMPLATE_ARGUMENTS: Releases = Releases::until(12);
/// See [`misreading`](super::misreading). Test: `names_that_hold_a_separator`
pub const GUESSES_LANGUAGE_OF_NAME: Releases = Releases::since(18);
/// They find `a.b` only if `a` is a name of the index too. Test: `a_name_needs_its_scope`
pub const NEEDS_SCOPES: Releases = Releases::since(18);
/// They ignore a listing without a kind. Older releases match it in every search.
/// Test: `gold_says_no_kinds`
pub const NEEDS_KINDS: Releases = Releases::since(18);
/// Without an index, they load all units of a namespace that a query names. So they find an instance
/// of a variable template, which gdb calls by its demangled linkage name.
/// Test: `an_instance_of_a_variable_template_is_found`
pub const FINDS_VARIABLE_TEMPLATES: Releases = Releases::until(17);
/// Without an index, they find C++ things by their `asm` labels. Test: `cpp_gcc`
pub const FINDS_LABELS: Releases = Releases::ALL;
/// Without an index, they find the copies that LTO has inlined into other units. Later releases do
/// by luck.
/// Test: `a_function_that_lto_has_inlined_into_another_unit`
pub const FINDS_LTO_COPIES: Releases = Releases::until(12);

// Which units are loaded for a name

/// They load only the first unit that is listed for a global type.
/// Test: `a_declaration_can_hide_a_definition`
pub const READS_FIRST_UNIT_OF_TYPE: Releases = Releases::until(17);
/// They load every unit that is listed for a global namespace, though one proves that it exists.
/// Test: `one_unit_is_listed_for_each_definition`
pub const LOADS_EVERY_UNIT_OF_NAMESPACE: Releases = Releases::since(18);
/// They look for a namespace's alias among the types. Test: `cpp_scopes_references_and_spellings`
pub const SEEKS_ALIAS_AMONG_TYPES: Releases = Releases::until(14);
/// To complete `geo::`, they load the units that are listed for `geo`, and offer what they find
/// there.
/// Test: `completion_after_a_scope`
pub const COMPLETES_FROM_UNITS_OF_SCOPE: Releases = Releases::ALL;
/// With `.debug_names`, they do so for only one of a namespace's units.
/// Test: `completion_after_a_scope`
pub const COMPLETES_FROM_ONE_UNIT_OF_NAMESPACE: Releases = Releases::only(17);
/// With `.debug_names`, they miss types and lines of a package that has type units. They ignore a
/// table that lists a foreign type unit, though. Test: `packaged_type_units`
pub const MISSES_PACKAGED_TYPES: Releases = Releases::only(17);

// The other tables of `.gdb_index`

/// Later releases read every slot. Test: `a_name_in_the_wrong_slot`
pub const PROBES_HASH_TABLE: Releases = Releases::only(10);
/// They reject an index whose address ranges overlap, or name no unit. Test: `bad_ranges`
pub const REJECTS_OVERLAPPING_RANGES: Releases = Releases::since(17);
/// They reject one with a range that is empty or lies in no section. Test: `bad_ranges`
pub const REJECTS_RANGES_OUTSIDE_SECTIONS: Releases = Releases::since(18);

// Starting gdb

/// Earlier releases read only `~/.gdbinit`.
/// Test: `an_init_file_counts_only_for_a_gdb_that_reads_it`
pub const READS_XDG_INIT_FILE: Releases = Releases::since(11);
/// Earlier releases have `set index-cache on`.
/// Test: `a_program_and_its_libraries_are_indexed_and_left_alone`
pub const HAS_INDEX_CACHE_ENABLED: Releases = Releases::since(12);
