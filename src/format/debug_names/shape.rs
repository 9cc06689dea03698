//! The abbreviations of `.debug_names`. Each stands for one *shape* of entry: a tag and a set of
//! attributes.

use gimli::constants::*;

use crate::format::output::Output;

pub const DW_IDX_GNU_INTERNAL: DwIdx = DwIdx(0x2000);
pub const DW_IDX_GNU_MAIN: DwIdx = DwIdx(0x2002);
pub const DW_IDX_GNU_LANGUAGE: DwIdx = DwIdx(0x2003);
pub const DW_IDX_GNU_LINKAGE_NAME: DwIdx = DwIdx(0x2004);

bitflags::bitflags! {
    /// In the order of [`FORMS`].
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct Has: u16 {
        const TYPE_UNIT = 1 << 0;
        const COMPILE_UNIT = 1 << 1;
        const DIE_OFFSET = 1 << 2;
        const LANGUAGE = 1 << 3;
        const PARENT = 1 << 4;
        /// Says that there is no parent. Without either, lldb looks at the DIE.
        const TOP_LEVEL = 1 << 5;
        const INTERNAL = 1 << 6;
        const MAIN = 1 << 7;
        const LINKAGE_NAME = 1 << 8;
    }
}

const FORMS: [(DwIdx, DwForm); 9] = [
    (DW_IDX_type_unit, DW_FORM_udata),
    (DW_IDX_compile_unit, DW_FORM_udata),
    (DW_IDX_die_offset, DW_FORM_ref4),
    (DW_IDX_GNU_LANGUAGE, DW_FORM_udata),
    (DW_IDX_parent, DW_FORM_ref4),
    (DW_IDX_parent, DW_FORM_flag_present),
    (DW_IDX_GNU_INTERNAL, DW_FORM_flag_present),
    (DW_IDX_GNU_MAIN, DW_FORM_flag_present),
    (DW_IDX_GNU_LINKAGE_NAME, DW_FORM_flag_present),
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Shape {
    pub tag: DwTag,
    pub has: Has,
}

/// The table of abbreviations, whose codes count from 1.
///
/// With `repel_lldb` it ends in one that no entry uses. gdb knows that its form has a value in
/// the table. LLVM does not, runs off the end, and so has lldb scan the DWARF instead.
pub fn abbreviations(shapes: &[Shape], repel_lldb: bool) -> Vec<u8> {
    let mut numbers = Vec::new();
    for (code, shape) in (1..).zip(shapes) {
        numbers.extend([code, shape.tag.0.into()]);
        for attribute in shape.has {
            let (index, form) = FORMS[attribute.bits().ilog2() as usize];
            numbers.extend([index.0, form.0].map(u32::from));
        }
        numbers.extend([0, 0]);
    }
    if repel_lldb {
        numbers.push(shapes.len() as u32 + 1);
        let rest = [DW_TAG_variable.0, DW_IDX_GNU_LANGUAGE.0, DW_FORM_implicit_const.0, 1, 0, 0];
        numbers.extend(rest.map(u32::from));
    }
    let mut out = Vec::new();
    numbers.into_iter().chain([0]).for_each(|number| out.uleb128(number));
    out
}
