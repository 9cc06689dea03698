//! Notices class names that leave out their template arguments, as with clang's
//! `-gsimple-template-names`.
//!
//! gdb puts such a name together as it loads the unit. To print a value among the arguments, it asks
//! for the program's language. Each name is a cache miss, so a unit's are looked at together.

use super::{Context, Walker};
use crate::names::Style;
use crate::scan::entry::EntryId;
use crate::util::prefetch::prefetch;

/// A name with no `<` this early is taken to have none.
const LONGEST_STEM: usize = 256;

impl Walker<'_, '_> {
    /// The innermost scope has a template value parameter.
    pub(super) fn note_template_value(&mut self, context: &Context) {
        if let Some(class) = context.home.parent
            && self.rules.style == Style::Cpp
            && self.with_values.last() != Some(&class)
        {
            self.with_values.push(class);
        }
    }

    /// Whether a class that has a template value parameter is named without its arguments.
    pub(super) fn has_unnamed_values(&self) -> bool {
        let name_of = |class: EntryId| {
            self.reader.onwards(self.out.kept(self.out.entries[class.index()].name))
        };
        self.with_values.iter().enumerate().any(|(at, &class)| {
            if let Some(&later) = self.with_values.get(at + 16) {
                prefetch(name_of(later), 0);
            }
            let name = name_of(class);
            let stem_end = memchr::memchr2(b'<', 0, &name[..name.len().min(LONGEST_STEM)]);
            stem_end.is_none_or(|end| name[end] == 0)
        })
    }
}
