//! The few attributes that an index depends on, and the place where a DIE's are put.

use gimli::DwAt;

use super::form::Class;

/// An attribute, or several that mean the same to us.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Name,
    LinkageName,
    Sibling,
    /// `DW_AT_specification`, `DW_AT_abstract_origin` or `DW_AT_extension`.
    Origin,
    Signature,
    Import,
    Declaration,
    External,
    EnumClass,
    MainSubprogram,
    CallingConvention,
    Inline,
    ConstValue,
    Location,
    ByteSize,
    DeclFile,
    DeclLine,
    LowPc,
    HighPc,
    Ranges,
    /// Its value is never wanted.
    Type,
    // Only a unit's root has the rest.
    Language,
    CompDir,
    StmtList,
    StrOffsetsBase,
    AddrBase,
    RnglistsBase,
    LoclistsBase,
    GnuRangesBase,
    DwoName,
    DwoId,
    /// Takes what nobody wants, so that storing a value needs no branch.
    Unwanted,
}

impl Slot {
    #[inline(always)]
    pub fn of(attribute: DwAt) -> Slot {
        // A table mispredicts no branch.
        const STANDARD: [Slot; 256] = {
            let (mut slots, mut at) = ([Slot::Unwanted; 256], 0);
            while at < slots.len() {
                slots[at] = Slot::matching(DwAt(at as u16));
                at += 1;
            }
            slots
        };
        STANDARD.get(usize::from(attribute.0)).copied().unwrap_or_else(|| Slot::matching(attribute))
    }

    const fn matching(attribute: DwAt) -> Slot {
        use gimli::constants::*;
        #[allow(non_upper_case_globals)]
        match attribute {
            DW_AT_name => Slot::Name,
            DW_AT_linkage_name | DW_AT_MIPS_linkage_name => Slot::LinkageName,
            DW_AT_sibling => Slot::Sibling,
            DW_AT_specification | DW_AT_abstract_origin | DW_AT_extension => Slot::Origin,
            DW_AT_signature => Slot::Signature,
            DW_AT_import => Slot::Import,
            DW_AT_declaration => Slot::Declaration,
            DW_AT_external => Slot::External,
            DW_AT_enum_class => Slot::EnumClass,
            DW_AT_main_subprogram => Slot::MainSubprogram,
            DW_AT_calling_convention => Slot::CallingConvention,
            DW_AT_inline => Slot::Inline,
            DW_AT_const_value => Slot::ConstValue,
            DW_AT_location => Slot::Location,
            DW_AT_byte_size => Slot::ByteSize,
            DW_AT_decl_file => Slot::DeclFile,
            DW_AT_decl_line => Slot::DeclLine,
            DW_AT_low_pc => Slot::LowPc,
            DW_AT_high_pc => Slot::HighPc,
            DW_AT_ranges => Slot::Ranges,
            DW_AT_type => Slot::Type,
            DW_AT_language => Slot::Language,
            DW_AT_comp_dir => Slot::CompDir,
            DW_AT_stmt_list => Slot::StmtList,
            DW_AT_str_offsets_base => Slot::StrOffsetsBase,
            DW_AT_addr_base | DW_AT_GNU_addr_base => Slot::AddrBase,
            DW_AT_rnglists_base => Slot::RnglistsBase,
            DW_AT_loclists_base => Slot::LoclistsBase,
            DW_AT_GNU_ranges_base => Slot::GnuRangesBase,
            DW_AT_dwo_name | DW_AT_GNU_dwo_name => Slot::DwoName,
            DW_AT_GNU_dwo_id => Slot::DwoId,
            _ => Slot::Unwanted,
        }
    }
}

/// A set of slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slots(u32);

impl Slots {
    pub const NONE: Slots = Slots(0);
    pub const ALL: Slots = Slots((1 << Slot::Unwanted as u32) - 1);

    #[inline(always)]
    pub const fn of(mut slots: &[Slot]) -> Slots {
        let mut set = Slots::NONE;
        while let [first, rest @ ..] = slots {
            (set, slots) = (set.with(*first), rest);
        }
        set
    }

    pub const fn with(self, slot: Slot) -> Slots {
        Slots(self.0 | 1 << slot as u32)
    }

    pub const fn without(self, other: Slots) -> Slots {
        Slots(self.0 & !other.0)
    }

    pub const fn within(self, other: Slots) -> Slots {
        Slots(self.0 & other.0)
    }

    #[inline(always)]
    pub fn has(self, slot: Slot) -> bool {
        self.0 & 1 << slot as u32 != 0
    }

    pub fn has_any(self, other: Slots) -> bool {
        self.0 & other.0 != 0
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub class: Class,
    pub raw: u64,
}

/// One DIE's attributes. Reading the next DIE overwrites them; nothing is cleared.
#[derive(Clone)]
pub struct Attrs {
    pub present: Slots,
    classes: [Class; 32],
    raw: [u64; 32],
}

impl Attrs {
    pub fn new() -> Attrs {
        Attrs { present: Slots::NONE, classes: [Class::Constant; 32], raw: [0; 32] }
    }

    #[inline(always)]
    pub fn set(&mut self, slot: Slot, Value { class, raw }: Value) {
        self.classes[slot as usize] = class;
        self.raw[slot as usize] = raw;
    }

    #[inline(always)]
    pub fn has(&self, slot: Slot) -> bool {
        self.present.has(slot)
    }

    #[inline(always)]
    pub fn get(&self, slot: Slot) -> Option<Value> {
        let at = slot as usize;
        self.has(slot).then(|| Value { class: self.classes[at], raw: self.raw[at] })
    }

    #[inline(always)]
    pub fn number(&self, slot: Slot) -> Option<u64> {
        self.get(slot).map(|value| value.raw)
    }

    #[inline(always)]
    pub fn flag(&self, slot: Slot) -> bool {
        self.number(slot).is_some_and(|raw| raw != 0)
    }
}
