//! What a DIE's tag and the names of its attributes tell, without any of its values.

#![allow(non_upper_case_globals)]

use gimli::constants::*;

use super::attrs::{Slot, Slots};

/// What gdb's walk does with a DIE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Skip,
    /// Skipped too, except in Ada.
    FunctionDeclaration,
    Import,
    /// Gets no entry, but shows that its scope is an instance of a template.
    TemplateValue,
    /// May get an entry, depending on its values.
    Candidate,
}

pub fn is_root(tag: DwTag) -> bool {
    [DW_TAG_compile_unit, DW_TAG_partial_unit, DW_TAG_skeleton_unit, DW_TAG_type_unit]
        .contains(&tag)
}

const NAMING: Slots = Slots::of(&[Slot::Name, Slot::LinkageName, Slot::Origin, Slot::Signature]);

pub fn role(tag: DwTag, has_children: bool, present: Slots, always_declaration: bool) -> Role {
    let matters = match tag {
        DW_TAG_imported_unit => return Role::Import,
        DW_TAG_template_value_parameter => return Role::TemplateValue,
        DW_TAG_subprogram if always_declaration => return Role::FunctionDeclaration,
        DW_TAG_subprogram | DW_TAG_entry_point | DW_TAG_namespace | DW_TAG_enumeration_type => true,
        DW_TAG_variable | DW_TAG_constant | DW_TAG_enumerator => present.has_any(NAMING),
        DW_TAG_member => present.has(Slot::External) && present.has(Slot::ConstValue),
        DW_TAG_imported_declaration => present.has(Slot::Name),
        DW_TAG_structure_type
        | DW_TAG_class_type
        | DW_TAG_union_type
        | DW_TAG_interface_type
        | DW_TAG_module
        | DW_TAG_typedef
        | DW_TAG_base_type
        | DW_TAG_array_type
        | DW_TAG_subrange_type
        | DW_TAG_generic_subrange
        | DW_TAG_string_type
        | DW_TAG_set_type
        | DW_TAG_subroutine_type
        | DW_TAG_ptr_to_member_type
        | DW_TAG_unspecified_type => {
            present.has_any(NAMING) && (has_children || !always_declaration)
        }
        _ => false,
    };
    if matters { Role::Candidate } else { Role::Skip }
}

/// LLVM's verifier demands an entry for whatever has a name, but for the tags that it knows better.
pub fn may_be_standard(
    tag: DwTag,
    has_addresses: bool,
    present: Slots,
    always_declaration: bool,
) -> bool {
    match tag {
        DW_TAG_namespace => true,
        DW_TAG_variable => present.has(Slot::Location) || present.has(Slot::ConstValue),
        DW_TAG_subprogram | DW_TAG_inlined_subroutine | DW_TAG_label => {
            has_addresses || present.has(Slot::Origin)
        }
        // It gets no entry, but the walk must see it.
        DW_TAG_member => present.has(Slot::External) && present.has(Slot::ConstValue),
        DW_TAG_enumerator
        | DW_TAG_module
        | DW_TAG_lexical_block
        | DW_TAG_formal_parameter
        | DW_TAG_template_type_parameter
        | DW_TAG_template_value_parameter
        | DW_TAG_GNU_template_parameter_pack
        | DW_TAG_GNU_template_template_param => false,
        _ => present.has_any(NAMING) && !always_declaration,
    }
}

pub fn is_code(tag: DwTag) -> bool {
    matches!(tag, DW_TAG_subprogram | DW_TAG_inlined_subroutine | DW_TAG_entry_point)
}

/// Whether the DIE's children are only parameters and the like, and so can be jumped over.
pub fn holds_nothing(tag: DwTag) -> bool {
    matches!(
        tag,
        DW_TAG_subroutine_type
            | DW_TAG_call_site
            | DW_TAG_GNU_formal_parameter_pack
            | DW_TAG_GNU_template_parameter_pack
    )
}

pub fn is_function(tag: DwTag) -> bool {
    matches!(tag, DW_TAG_subprogram | DW_TAG_entry_point)
}

pub fn is_structure(tag: DwTag) -> bool {
    matches!(
        tag,
        DW_TAG_structure_type | DW_TAG_class_type | DW_TAG_union_type | DW_TAG_interface_type
    )
}
