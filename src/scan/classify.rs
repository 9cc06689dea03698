//! Says what a DIE is: whether it gets an entry, with which flags, and whether it is a scope.
//!
//! All that follows from a tag or a flag is decided here, and both walks ask. To list one more tag
//! for gdb, add it to [`for_gdb`], and to [`Kind::of`] unless it is a type. For a standard
//! `.debug_names`, see [`may_be_standard`].
//!
//! Most of the answer follows from a DIE's tag and the names of its attributes, so it is worked out
//! once for each abbreviation, as a [`Classification`]. [`gdb_flags`] and [`standard_need`] add
//! what depends on the DIE's values and on its language.

#![allow(non_upper_case_globals)]

use std::ops::Range;

use gimli::constants::*;

use super::entry::Flags;
use crate::die::{self, Class, Classify, Marks, ORIGIN, is_code};
use crate::error::Result;
use crate::names::{Rules, Style};

type Abbrev<'a> = die::Abbrev<'a, Classification>;
pub type Die<'d> = die::Die<'d, Classification>;
pub type Reader<'d> = die::Reader<'d, Classification>;
pub type Units<'p> = die::Units<'p, Classification>;

/// gdb's walk must stop here.
pub const FOR_GDB: Marks = Marks::own(0);
/// DWARF 5's walk must stop here.
pub const FOR_DWARF5: Marks = Marks::own(1);
/// The children are only parameters and the like, and a sibling link leads past them.
pub const HOLDS_NO_NAMES: Marks = Marks::own(2);
/// The DIE imports a partial unit.
pub const IMPORTS_UNIT: Marks = Marks::own(3);
/// An inlined copy of a function that may be described in another unit, as after LTO.
pub const INLINES_OTHER_UNIT: Marks = Marks::own(4);
/// Any inlined copy of a function.
pub const INLINED_COPY: Marks = Marks::own(5);
/// Compilers describe call sites only in optimized code.
pub const CALL_SITE: Marks = Marks::own(6);
/// Its name may come from another unit, or from a section other than the program's `.debug_str`.
pub const NAMED_ELSEWHERE: Marks = Marks::own(7);

/// What gdb makes of the DIEs of one abbreviation.
#[derive(Clone, Copy, Default)]
pub struct Classification {
    pub role: Role,
    pub scope: Scope,
    /// When such a DIE is listed, and with which flags: as a definition, and as a declaration.
    listed: [(When, Flags); 2],
    global: When,
    uniform: When,
    pub is_function: bool,
    /// Whether it refers to no other DIE for its name or its scope.
    pub is_self_contained: bool,
    pub may_be_main: bool,
    /// Whether [`storage`] can tell anything.
    pub has_storage: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    /// gdb looks neither at it nor at its children.
    #[default]
    Ignored,
    /// It gets an entry if [`gdb_flags`] says so.
    Candidate,
    /// A candidate in Ada, and otherwise ignored. These are most of C++, so they are told apart
    /// early.
    FunctionDeclaration,
    /// It gets no entry, but shows that its class is an instance of a template.
    TemplateValue,
}

/// What a DIE is to its children.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Scope {
    /// gdb does not look at them.
    #[default]
    None,
    Namespace,
    Module,
    /// A structure, class or union. It is a scope only in a language that [has
    /// scopes](Rules::has_scopes).
    Class,
    /// Its enumerators belong to the scope around it, unless it is an `enum class`.
    Enumeration,
    /// It is a scope only in a language with [nested functions](Rules::nested_functions).
    Function,
}

bitflags::bitflags! {
    /// Conditions, of which any one is enough. With none, the answer is never.
    #[derive(Clone, Copy, Default)]
    struct When: u8 {
        const ALWAYS = 1 << 0;
        /// The DIE, or one that it refers to, has `DW_AT_external`.
        const EXTERNAL = 1 << 1;
        /// The language has [`Rules::global_types`].
        const GLOBAL_TYPES = 1 << 2;
        /// The language has [`Rules::nested_functions`].
        const NESTED_FUNCTIONS = 1 << 3;
        const IN_FUNCTION = 1 << 4;
        /// The DIE stands for Ada's `pragma Import`.
        const ADA_IMPORT = 1 << 5;
        const IN_C = 1 << 6;
        /// Its `DW_AT_const_value` is a number, and so its type is no class.
        const NUMBER = 1 << 7;
    }
}

impl Classify for Classification {
    fn classify(abbrev: &Abbrev<'_>) -> (Classification, Marks) {
        let (class, tag) = (for_gdb(abbrev), abbrev.tag);
        let is_import = tag == DW_TAG_imported_unit;
        let is_unit = matches!(tag, DW_TAG_compile_unit | DW_TAG_type_unit);
        let holds_no_names = matches!(
            tag,
            DW_TAG_subroutine_type
                | DW_TAG_call_site
                | DW_TAG_GNU_formal_parameter_pack
                | DW_TAG_GNU_template_parameter_pack
        );
        let mut marks = Marks::empty();
        marks
            .set(FOR_GDB, is_import || matches!(class.role, Role::Candidate | Role::TemplateValue));
        marks.set(FOR_DWARF5, may_be_standard(abbrev));
        marks.set(HOLDS_NO_NAMES, holds_no_names && abbrev.marks.contains(Marks::HAS_SIBLING_LINK));
        marks.set(IMPORTS_UNIT, is_import);
        marks.set(INLINED_COPY, tag == DW_TAG_inlined_subroutine);
        marks.set(CALL_SITE, matches!(tag, DW_TAG_call_site | DW_TAG_GNU_call_site));
        marks.set(
            INLINES_OTHER_UNIT,
            tag == DW_TAG_inlined_subroutine && abbrev.marks.contains(Marks::CROSS_REFERENCE),
        );
        marks.set(NAMED_ELSEWHERE, !is_unit && is_named_elsewhere(abbrev));
        (class, marks)
    }
}

/// The tags that gdb lists, and what it demands of each.
fn for_gdb(abbrev: &Abbrev<'_>) -> Classification {
    let (tag, is_named) = (abbrev.tag, is_named(abbrev));
    let is_declaration = abbrev.sets(DW_AT_declaration);
    // A declaration of a class may still hold the declarations of its members.
    let is_type = is_named && (abbrev.has_children || !is_declaration);
    let (is_candidate, global, scope) = match tag {
        DW_TAG_subprogram => (true, When::EXTERNAL | When::NESTED_FUNCTIONS, Scope::Function),
        DW_TAG_entry_point => (true, When::EXTERNAL | When::IN_FUNCTION, Scope::None),
        DW_TAG_variable | DW_TAG_constant => (is_named, When::EXTERNAL, Scope::None),
        DW_TAG_member => (is_class_constant(abbrev), When::EXTERNAL, Scope::None),
        DW_TAG_enumerator => (is_named, When::EXTERNAL | When::GLOBAL_TYPES, Scope::None),
        DW_TAG_enumeration_type => (true, When::GLOBAL_TYPES, Scope::Enumeration),
        DW_TAG_namespace => (true, When::ALWAYS, Scope::Namespace),
        DW_TAG_module => (is_type, When::ALWAYS, Scope::Module),
        DW_TAG_imported_declaration => (abbrev.has(DW_AT_name), When::ALWAYS, Scope::None),
        DW_TAG_structure_type | DW_TAG_class_type | DW_TAG_union_type | DW_TAG_interface_type => {
            (is_type, When::GLOBAL_TYPES, Scope::Class)
        }
        DW_TAG_generic_subrange => (is_type, When::EXTERNAL, Scope::None),
        DW_TAG_typedef
        | DW_TAG_base_type
        | DW_TAG_array_type
        | DW_TAG_subrange_type
        | DW_TAG_string_type
        | DW_TAG_set_type
        | DW_TAG_subroutine_type
        | DW_TAG_ptr_to_member_type
        | DW_TAG_unspecified_type => (is_type, When::empty(), Scope::None),
        _ => (false, When::empty(), Scope::None),
    };
    let role = match tag {
        DW_TAG_subprogram if is_declaration => Role::FunctionDeclaration,
        DW_TAG_template_value_parameter => Role::TemplateValue,
        _ if is_candidate => Role::Candidate,
        _ => Role::Ignored,
    };

    let is_function = matches!(tag, DW_TAG_subprogram | DW_TAG_entry_point);
    let mut flags = Flags::empty();
    flags.set(Flags::PER_UNIT, is_function || abbrev.has(DW_AT_location));
    flags.set(Flags::UNTYPED, tag == DW_TAG_variable && !abbrev.has_any([DW_AT_type, ORIGIN]));
    let listed =
        [as_definition(abbrev), as_declaration(abbrev)].map(|(when, own)| (when, own | flags));
    let may_be_main =
        is_function && abbrev.has_any([DW_AT_main_subprogram, DW_AT_calling_convention]);
    let is_self_contained = !abbrev.has_any([ORIGIN, DW_AT_signature]);
    // A typedef or a variable shows its own unit's copy of a class.
    let uniform = match tag {
        DW_TAG_namespace | DW_TAG_enumeration_type | DW_TAG_enumerator => When::ALWAYS,
        DW_TAG_structure_type | DW_TAG_union_type | DW_TAG_typedef => When::IN_C,
        _ if abbrev.has(DW_AT_const_value) && !abbrev.has(DW_AT_location) => When::NUMBER,
        _ => When::empty(),
    };
    let has_storage = match tag {
        DW_TAG_subprogram => abbrev.has(DW_AT_low_pc) == abbrev.has(DW_AT_high_pc),
        DW_TAG_variable => abbrev.has(DW_AT_location) && abbrev.has_any([DW_AT_external, ORIGIN]),
        _ => false,
    };
    Classification {
        role,
        scope,
        listed,
        global,
        uniform,
        is_function,
        is_self_contained,
        may_be_main,
        has_storage,
    }
}

fn as_definition(abbrev: &Abbrev<'_>) -> (When, Flags) {
    let when = if abbrev.tag == DW_TAG_member { When::EXTERNAL } else { When::ALWAYS };
    // gcc does not mark its stubs for type units as declarations.
    (when, if abbrev.has(DW_AT_signature) { Flags::DECLARATION } else { Flags::empty() })
}

fn as_declaration(abbrev: &Abbrev<'_>) -> (When, Flags) {
    match abbrev.tag {
        // A declaration that has the value is all that gdb needs.
        DW_TAG_variable | DW_TAG_member if abbrev.has_any([DW_AT_const_value, DW_AT_location]) => {
            (When::EXTERNAL, Flags::empty())
        }
        DW_TAG_variable | DW_TAG_member => (When::EXTERNAL, Flags::DECLARATION),
        DW_TAG_structure_type | DW_TAG_class_type | DW_TAG_union_type | DW_TAG_namespace
            if abbrev.has_children =>
        {
            (When::ALWAYS, Flags::DECLARATION | Flags::UNLISTED)
        }
        DW_TAG_subprogram => (When::ADA_IMPORT, Flags::empty()),
        _ => (When::empty(), Flags::empty()),
    }
}

/// Whether the DIE has a name, or refers to one that may.
fn is_named(abbrev: &Abbrev<'_>) -> bool {
    abbrev.has_any([DW_AT_name, DW_AT_linkage_name, ORIGIN, DW_AT_signature])
}

fn is_named_elsewhere(abbrev: &Abbrev<'_>) -> bool {
    let is_near = |class| {
        matches!(
            class,
            Class::StrOffset | Class::StrIndex | Class::InlineString | Class::UnitReference
        )
    };
    let sources = [DW_AT_name, DW_AT_linkage_name, ORIGIN, DW_AT_signature];
    !sources.into_iter().filter_map(|name| abbrev.class_of(name)).all(is_near)
}

/// Whether it is a static member with a constant value, as DWARF 4 describes one.
pub fn is_class_constant(abbrev: &Abbrev<'_>) -> bool {
    abbrev.tag == DW_TAG_member && abbrev.has(DW_AT_external) && abbrev.has(DW_AT_const_value)
}

/// Whether gdb's walk must take a closer look at the DIE. Within a function, only functions count.
#[inline(always)]
pub fn is_gdb_candidate(die: &Die<'_>, rules: &Rules, in_function: bool) -> bool {
    match die.abbrev.class.role {
        Role::Candidate => !in_function || die.abbrev.class.is_function,
        Role::FunctionDeclaration => rules.style == Style::Ada,
        Role::Ignored | Role::TemplateValue => false,
    }
}

/// What [`gdb_flags`] needs to know that the DIE alone does not tell.
pub struct Circumstances {
    pub is_external: bool,
    pub is_main: bool,
    pub is_ada_import: bool,
    pub in_function: bool,
}

/// The flags of a candidate's entry, or `None` if it gets no entry after all.
#[inline(always)]
pub fn gdb_flags(die: &Die<'_>, rules: &Rules, known: Circumstances) -> Option<Flags> {
    let mut holds = When::ALWAYS;
    holds.set(When::EXTERNAL, known.is_external);
    holds.set(When::GLOBAL_TYPES, rules.global_types);
    holds.set(When::NESTED_FUNCTIONS, rules.nested_functions);
    holds.set(When::IN_FUNCTION, known.in_function);
    holds.set(When::ADA_IMPORT, known.is_ada_import);
    holds.set(When::IN_C, rules.style == Style::C);
    holds.set(When::NUMBER, die.value_or_zero(DW_AT_const_value).class == Class::Constant);

    let class = &die.abbrev.class;
    let (when, mut flags) = class.listed[usize::from(die.flag(DW_AT_declaration))];
    flags.set(Flags::INLINE, is_said_to_be_inlined(die));
    flags.set(Flags::GLOBAL, class.global.intersects(holds));
    flags.set(Flags::UNIFORM, class.uniform.intersects(holds));
    flags.set(Flags::MAIN, known.is_main & class.is_function);
    when.intersects(holds).then_some(flags)
}

#[inline]
fn is_said_to_be_inlined(die: &Die<'_>) -> bool {
    let inlined = [DW_INL_inlined, DW_INL_declared_inlined].map(|value| u64::from(value.0));
    die.has(DW_AT_inline) && inlined.contains(&die.number(DW_AT_inline))
}

/// What a function or a variable has in the program's memory.
pub enum Storage {
    /// Its code, the first part of that, or the first byte of its data.
    At(Range<u64>),
    /// A function that was never compiled, or that the linker has discarded.
    None,
    /// An abstract instance that is said not to be inlined. That may be untrue.
    Abstract,
    /// It has inlined copies, or no fixed address, or one that cannot be read.
    Unknown,
}

/// For a DIE that [has storage](Classification::has_storage). `ranges` is memory to use again.
#[inline]
pub fn storage<'a>(reader: &Reader<'a>, die: &Die<'a>, ranges: &mut Vec<Range<u64>>) -> Storage {
    let is_function = die.abbrev.class.is_function;
    if is_function && die.has(DW_AT_inline) {
        let is_plain = !is_said_to_be_inlined(die) && !has_addresses(die.abbrev);
        return if is_plain { Storage::Abstract } else { Storage::Unknown };
    }
    if is_function && !has_addresses(die.abbrev) {
        return Storage::None;
    }
    ranges.clear();
    if reader.add_addresses(die, ranges).is_err() {
        return Storage::Unknown;
    }
    // gdb makes a symbol even of a variable that was discarded.
    let is_seen = |range: &&Range<u64>| !is_function || !reader.program.space.is_tombstone(range);
    match ranges.iter().find(is_seen) {
        Some(range) => Storage::At(range.clone()),
        None if is_function => Storage::None,
        None => Storage::Unknown,
    }
}

/// The flags of an entry whose storage is known. Only what is global can be another unit's too.
#[inline]
pub fn with_storage(flags: Flags, storage: &Storage) -> Flags {
    match storage {
        Storage::At(_) if flags.contains(Flags::GLOBAL) => {
            (flags - Flags::PER_UNIT) | Flags::ADDRESSED
        }
        Storage::None => (flags - Flags::PER_UNIT) | Flags::CODELESS,
        _ => flags,
    }
}

/// The tags that a standard `.debug_names` lists (DWARF 5, section 6.1.1.1). We follow LLVM's
/// verifier, which demands an entry for whatever has a name, except for the tags that it knows
/// better.
fn may_be_standard(abbrev: &Abbrev<'_>) -> bool {
    match abbrev.tag {
        DW_TAG_namespace => true,
        DW_TAG_variable => abbrev.has_any([DW_AT_location, DW_AT_const_value]),
        DW_TAG_subprogram | DW_TAG_inlined_subroutine | DW_TAG_label => {
            has_addresses(abbrev) || abbrev.has(ORIGIN)
        }
        // It gets no entry, but the walk must notice it.
        DW_TAG_member => is_class_constant(abbrev),
        DW_TAG_enumerator
        | DW_TAG_module
        | DW_TAG_lexical_block
        | DW_TAG_formal_parameter
        | DW_TAG_template_type_parameter
        | DW_TAG_template_value_parameter
        | DW_TAG_GNU_template_parameter_pack
        | DW_TAG_GNU_template_template_param => false,
        _ => is_named(abbrev) && !abbrev.sets(DW_AT_declaration),
    }
}

fn has_addresses(abbrev: &Abbrev<'_>) -> bool {
    abbrev.has_any([DW_AT_low_pc, DW_AT_ranges])
}

/// How much a standard `.debug_names` needs an entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    None,
    /// The table is right without it, and compilers leave it out.
    Optional,
    Required,
}

/// For a DIE that has the mark [`FOR_DWARF5`]. Labels, code without addresses and static locals are
/// listed only `for_verifier`: LLVM's verifier wants them, no debugger does, and older lldbs trip
/// over the last.
#[inline(always)]
pub fn standard_need<'a>(
    units: &'a Units<'_>,
    reader: &'a Reader<'a>,
    die: &Die<'a>,
    in_function: bool,
    for_verifier: bool,
) -> Result<Need> {
    let optional_if = |holds| if holds { Need::Optional } else { Need::None };
    let is_code_without_addresses = |tag| tag != DW_TAG_entry_point && !has_addresses(die.abbrev);
    Ok(match die.abbrev.tag {
        DW_TAG_variable if in_function => {
            optional_if(for_verifier && reader.mentions_an_address(die)?)
        }
        DW_TAG_variable if die.has(DW_AT_location) => Need::Required,
        DW_TAG_variable => Need::Optional,
        DW_TAG_member => Need::None,
        _ if die.flag(DW_AT_declaration) => Need::None,
        DW_TAG_imported_declaration => Need::Optional,
        tag if tag == DW_TAG_label || is_code(tag) && is_code_without_addresses(tag) => {
            optional_if(for_verifier && has_or_inherits_addresses(units, reader, die)?)
        }
        _ => Need::Required,
    })
}

/// LLVM's verifier takes an origin's addresses for the DIE's own, and gcc leaves some on the labels
/// of abstract instances.
fn has_or_inherits_addresses<'a>(
    units: &'a Units<'_>,
    reader: &'a Reader<'a>,
    die: &Die<'a>,
) -> Result<bool> {
    let mut found = has_addresses(die.abbrev);
    if let Some(origin) = die.get(ORIGIN).filter(|_| !found) {
        units.follow(reader, die.offset, origin, |_, die| {
            found = has_addresses(die.abbrev);
            Ok(die.get(ORIGIN).filter(|_| !found))
        })?;
    }
    Ok(found)
}

/// The kinds of thing that gdb tells apart, with their numbers in `.gdb_index`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Type = 1,
    Variable = 2,
    Function = 3,
    Other = 4,
}

impl Kind {
    pub const ALL: [Kind; 4] = [Kind::Type, Kind::Variable, Kind::Function, Kind::Other];

    #[inline]
    pub fn of(tag: DwTag) -> Kind {
        match tag {
            DW_TAG_subprogram | DW_TAG_entry_point | DW_TAG_inlined_subroutine => Kind::Function,
            DW_TAG_variable | DW_TAG_constant | DW_TAG_member | DW_TAG_enumerator => Kind::Variable,
            DW_TAG_module
            | DW_TAG_imported_declaration
            | DW_TAG_generic_subrange
            | DW_TAG_label => Kind::Other,
            _ => Kind::Type,
        }
    }

    pub fn name(self) -> &'static str {
        ["type", "variable", "function", "other"][self as usize - 1]
    }
}
