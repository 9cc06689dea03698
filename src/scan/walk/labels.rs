//! Gives C++'s `asm` labels entries of their own, since gdb 13 to 15 find a name by its label.
//!
//! A label is a linkage name that is not mangled. To see that is a cache miss for each DIE, so a
//! unit's are looked at together.

use gimli::constants::*;

use super::Walker;
use crate::cache::prefetch;
use crate::error::Result;
use crate::lang::Style;
use crate::scan::entry::{Entry, EntryId, Flags};
use crate::scan::strings::Str;

impl<'a> Walker<'a, '_> {
    /// The symbol table leads gdb to a function that has not been inlined.
    #[inline(always)]
    pub(super) fn note_linkage_name(
        &mut self,
        id: EntryId,
        tag: DwTag,
        flags: Flags,
        name: Option<Str<'a>>,
    ) {
        if let (Some(linked), Some(name)) = (&mut self.linked, name)
            && (flags.contains(Flags::INLINE) || matches!(tag, DW_TAG_variable | DW_TAG_member))
        {
            linked.push((id, name));
        }
    }

    pub(super) fn add_labels(&mut self) -> Result<()> {
        let linked = self.linked.take().unwrap_or_default();
        for (at, &(id, name)) in linked.iter().enumerate() {
            if let Some(&(_, later)) = linked.get(at + 24) {
                prefetch(self.reader.onwards(later), 0);
            }
            if !self.reader.onwards(name).starts_with(b"_Z") {
                let entry = self.out.entries[id.index()];
                let (name, flags) =
                    (self.keep(name)?, entry.flags.difference(Flags::MAIN) | Flags::LINKAGE);
                self.out.push(Entry { name, style: Style::Verbatim, parent: None, flags, ..entry });
            }
        }
        Ok(())
    }
}
