//! Finds the abstract instances of which a unit has no inlined copy.
//!
//! `DW_AT_inline` should tell. But gcc gives each constructor and destructor an abstract instance
//! that is "not inlined", and then inlines it all the same. Only the bodies of the unit's functions
//! show that, and gdb's walk would otherwise skip those.

use crate::die::ORIGIN;
use crate::error::Result;
use crate::scan::classify::{self, CALL_SITE, Die, HOLDS_NO_NAMES, INLINED_COPY, Reader, Storage};
use crate::scan::entry::Entry;

#[derive(Default)]
pub struct Origins {
    /// The offsets of the DIEs that are [`Storage::Abstract`], in order.
    instances: Vec<u32>,
    /// Those of the DIEs that inlined copies refer to.
    inlined: Vec<u32>,
}

impl Origins {
    /// `None` if any instance may well have copies. Those of a partial unit's lie in its importers.
    /// And optimized code inlines nearly all constructors, in bodies that take long to search.
    pub fn of(reader: &Reader<'_>) -> Option<Origins> {
        let is_optimized = reader.abbrevs.marks.contains(INLINED_COPY | CALL_SITE);
        (!reader.is_partial() && !is_optimized).then(Origins::default)
    }

    pub fn add_instance(&mut self, die: &Die<'_>) {
        self.instances.push(die.offset);
    }

    /// Notes the inlined copies within a function that has children. Returns where those end.
    #[inline(never)]
    pub fn search<'a>(&mut self, reader: &Reader<'a>, function: Die<'a>) -> Result<usize> {
        if !reader.abbrevs.marks.contains(INLINED_COPY) {
            return reader.next_sibling(&function);
        }
        reader.descendants(function.end, INLINED_COPY, HOLDS_NO_NAMES, |copy, _| {
            let origin = copy.get(ORIGIN).and_then(|origin| reader.target(origin).ok());
            self.inlined.extend(origin.filter(|own| own.unit == reader.id).map(|own| own.offset));
            Ok(())
        })
    }

    /// Marks those of the unit's entries that belong to an instance without copies.
    pub fn mark_unused(mut self, entries: &mut [Entry]) {
        if self.instances.is_empty() {
            return;
        }
        self.inlined.sort_unstable();
        self.instances.retain(|offset| self.inlined.binary_search(offset).is_err());
        // The entries are in the order of their DIEs too.
        let mut unused = self.instances.into_iter().peekable();
        for entry in entries {
            while unused.next_if(|&offset| offset < entry.die.offset).is_some() {}
            if unused.peek() == Some(&entry.die.offset) {
                entry.flags = classify::with_storage(entry.flags, &Storage::None);
            }
        }
    }
}
