//! Gives a function its entries by the short way, and keeps its names for the standard walk.

use gimli::constants::*;

use super::{Context, Walker};
use crate::error::Result;
use crate::scan::abbrev::Abbrev;
use crate::scan::attrs::Slot;
use crate::scan::describe::Description;
use crate::scan::entry::Flags;
use crate::scan::head;

impl<'a> Walker<'a, '_> {
    /// Adds the function's entries, if its head is enough for that. Returns whether it did.
    #[inline(never)]
    pub(super) fn add_function(
        &mut self,
        die: u32,
        abbrev: &Abbrev,
        context: &Context,
    ) -> Result<bool> {
        if !self.uses_heads || abbrev.present.has(Slot::Declaration) {
            return Ok(false);
        }
        let (origins, mut home) = (&mut self.out.origins, context.home.clone());
        let (first_origin, wants_parent) =
            (origins.len(), home.parent.is_none() && self.rules.has_scopes);
        let Some((about, inline)) = head::describe(self.reader, die, wants_parent, origins) else {
            origins.truncate(first_origin);
            return Ok(false);
        };
        if origins.len() != first_origin {
            home.origins = first_origin as u32..origins.len() as u32;
        }
        self.keep_function(die, &about)?;
        let mut flags = Flags::PER_UNIT;
        flags.set(Flags::INLINE, is_inline(inline));
        flags.set(Flags::GLOBAL, about.external);
        self.add_names(die, DW_TAG_subprogram, (flags, 0), &about, &home).map(|_| true)
    }

    #[inline(always)]
    pub(super) fn keep_function(&mut self, die: u32, about: &Description<'a>) -> Result<()> {
        if self.keeps_functions {
            let names = self.out.keep_names(about, &self.units.program.budget)?;
            self.out.functions.offsets.push(die);
            self.out.functions.names.push(names);
        }
        Ok(())
    }
}

/// Whether a value of `DW_AT_inline` says that the function has been inlined.
pub(super) fn is_inline(value: u64) -> bool {
    [DW_INL_inlined, DW_INL_declared_inlined].iter().any(|own| u64::from(own.0) == value)
}
