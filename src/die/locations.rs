//! Searches a variable's location, or list of locations, for a fixed address.
//!
//! That tells a function's static variables, which DWARF 5 wants in `.debug_names`, from its other
//! ones.

use gimli::constants::*;
use gimli::{
    DebugLoc, DebugLocLists, DebugLocListsBase, DebugLocListsIndex, EndianSlice, Expression,
    LocationLists, LocationListsOffset, Operation, RawLocListEntry,
};

use super::entry::Die;
use super::form::Class;
use super::reader::Reader;
use crate::dwarf::Origin;
use crate::error::Result;

impl<'d, C: Copy> Reader<'d, C> {
    /// Whether any of the variable's locations names a fixed or thread-local address.
    pub fn mentions_an_address(&self, die: &Die<'d, C>) -> Result<bool> {
        let Some(location) = die.get(DW_AT_location) else { return Ok(false) };
        let (sections, encoding) = (&self.sections, self.unit.encoding);
        if location.class == Class::Block {
            return Ok(self.is_addressed(self.block(location)));
        }
        // A split unit's lists are not loaded. They cannot hold a `DW_OP_addr`.
        if self.unit.origin == Origin::Split {
            return Ok(false);
        }
        let lists = LocationLists::new(
            DebugLoc::new(sections.loc, sections.endian),
            DebugLocLists::new(sections.loclists, sections.endian),
        );
        let search = || {
            let mut start = LocationListsOffset(usize::try_from(location.raw).ok()?);
            if location.class == Class::ListIndex {
                let base =
                    DebugLocListsBase(self.root_number(DW_AT_loclists_base)?.try_into().ok()?);
                start = lists
                    .get_offset(encoding, base, DebugLocListsIndex(start.0.min(usize::MAX / 8)))
                    .ok()?;
            }
            let mut entries = lists.raw_locations(start, encoding).ok()?;
            let (mut found, mut bytes) = (false, 0);
            while !found && let Ok(Some(entry)) = entries.next() {
                let expression = expression_of(entry);
                found = self.is_addressed(expression);
                bytes += 1 + expression.len();
            }
            Some((found, bytes))
        };
        // No debugger needs the answer, so a list that cannot be read is no error.
        let (found, bytes) = search().unwrap_or_default();
        self.program.budget.spend(bytes).map(|()| found)
    }

    /// `DW_OP_addrx` does not count: LLVM's verifier lets it pass, and lldb seeks no local by name.
    fn is_addressed(&self, bytes: &[u8]) -> bool {
        let expression = Expression(EndianSlice::new(bytes, self.sections.endian));
        let mut operations = expression.operations(self.unit.encoding);
        std::iter::from_fn(|| operations.next().ok()?)
            .any(|operation| matches!(operation, Operation::Address { .. } | Operation::TLS))
    }
}

fn expression_of(entry: RawLocListEntry<EndianSlice<'_, gimli::RunTimeEndian>>) -> &[u8] {
    use RawLocListEntry::*;
    match entry {
        BaseAddress { .. } | BaseAddressx { .. } => &[],
        AddressOrOffsetPair { data, .. }
        | StartxEndx { data, .. }
        | StartxLength { data, .. }
        | OffsetPair { data, .. }
        | DefaultLocation { data }
        | StartEnd { data, .. }
        | StartLength { data, .. } => data.0.slice(),
    }
}
