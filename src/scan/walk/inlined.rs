//! Lists a function for the units into which LTO has inlined it from another.
//!
//! Such a unit says nothing of the function outside the bodies of its own, where no other walk of
//! gdb's looks. Without an index, gdb 12 and older find these copies, and newer ones do by luck.

use gimli::DW_TAG_subprogram;
use hashbrown::HashSet;

use super::{Home, Walker};
use crate::error::Result;
use crate::scan::attrs::{Attrs, Slot, Value};
use crate::scan::describe::{Subject, describe};
use crate::scan::entry::Flags;
use crate::scan::hop::{Level, Traits};

impl Walker<'_, '_> {
    pub(super) fn add_copies_from_other_units(&mut self) -> Result<()> {
        let reader = self.reader;
        let (mut cursor, mut level) = (reader.cursor(reader.children), Level::FIRST);
        let (mut attrs, mut met) = (Attrs::new(), HashSet::new());
        loop {
            reader.abbrevs.hops.over_all(&mut cursor, &mut level, Traits::CODE);
            let die = cursor.at;
            if level.depth == 0 || die >= cursor.data.len() {
                return Ok(());
            }
            let mut step = || {
                let code = cursor.uleb128()?;
                if code == 0 {
                    level.step(-1, false);
                    return Ok(());
                }
                let abbrev = reader.abbrevs.get(code)?;
                abbrev.read(&mut cursor, &mut attrs)?;
                level.step(abbrev.has_children.into(), false);
                match attrs.get(Slot::Origin).filter(|_| abbrev.may_inline_other_unit()) {
                    Some(origin) if met.insert((origin.class as u8, origin.raw)) => {
                        self.add_copy(die as u32, origin, &attrs)
                    }
                    _ => Ok(()),
                }
            };
            step().map_err(|error| reader.locate(error, die))?;
        }
    }

    fn add_copy(&mut self, die: u32, origin: Value, attrs: &Attrs) -> Result<()> {
        let (reader, tag) = (self.reader, DW_TAG_subprogram);
        // What a partial unit inlines is listed for all that import it.
        let unit = reader.target(origin)?.unit;
        if unit == reader.id || self.units.follow(reader, unit)?.is_partial() {
            return Ok(());
        }
        let wants_parent = self.rules.has_scopes;
        let subject =
            Subject { reader, offset: die, tag, attrs, wants_definition: false, wants_parent };
        let first_origin = self.out.origins.len() as u32;
        let about = describe(self.units, &subject, &mut self.out.origins)?;
        let home = Home { parent: None, origins: first_origin..self.out.origins.len() as u32 };
        self.add_names(die, tag, (Flags::PER_UNIT | Flags::INLINE, 0), &about, &home).map(drop)
    }
}
