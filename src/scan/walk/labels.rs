//! Lists the things of C++ that gdb knows by a name outside their scope.
//!
//! One kind has an `asm` label, a linkage name that is not mangled. gdb finds it by that, and by its
//! local name alone. To tell a label is a cache miss for each DIE, so a unit's are looked at together.
//! The other is a structure that has only a linkage name, as in `typedef struct {...} T`.

use super::Walker;
use crate::error::Result;
use crate::names::Style;
use crate::scan::entry::{Entry, EntryId, Flags};
use crate::scan::role::is_structure;
use crate::scan::strings::Str;
use crate::util::prefetch::prefetch;

impl<'a> Walker<'a, '_> {
    #[inline(always)]
    pub(super) fn note_linkage_name(&mut self, id: EntryId, name: Option<Str<'a>>) {
        if let (Some(linked), Some(name)) = (&mut self.linked, name) {
            linked.push((id, name));
        }
    }

    pub(super) fn add_labels(&mut self) -> Result<()> {
        let linked = self.linked.take().unwrap_or_default();
        for (at, &(id, name)) in linked.iter().enumerate() {
            if let Some(&(_, later)) = linked.get(at + 24) {
                prefetch(self.reader.onwards(later), 0);
            }
            let text = self.reader.onwards(name);
            let is_label = !text.starts_with(b"_Z");
            if !is_label && !text.starts_with(b"_ZZ") {
                continue;
            }
            let entry = self.out.entries[id.index()];
            let flags = entry.flags.difference(Flags::MAIN);
            // The mangled name of a local class's method has a scope that its entry lacks. The
            // symbol table leads gdb to the method unless it has been inlined.
            if !is_label && !flags.contains(Flags::INLINE) {
                continue;
            }
            if !is_structure(entry.tag) {
                let (name, flags) = (self.keep(name)?, flags | Flags::LINKAGE);
                self.out.push(Entry { name, style: Style::Verbatim, parent: None, flags, ..entry });
            }
            if is_label && (entry.parent.is_some() || !self.out.origins_of(id).is_empty()) {
                self.out.push(Entry { parent: None, flags: flags | Flags::MISSCOPED, ..entry });
            }
        }
        Ok(())
    }
}
