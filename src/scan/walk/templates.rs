//! Notices class names that leave out their template arguments, as with clang's
//! `-gsimple-template-names`.
//!
//! gdb puts such a name together as it loads the unit. To print a value among the arguments, it asks
//! for the program's language.

use super::{Context, Walker};
use crate::lang::Style;

/// A name with no `<` this early is taken to have none.
const LONGEST_STEM: usize = 256;

impl Walker<'_, '_> {
    /// The innermost scope has a template value parameter.
    pub(super) fn note_template_value(&mut self, context: &Context) {
        let Some(class) = context.home.parent.filter(|_| self.rules.style == Style::Cpp) else {
            return;
        };
        let name = self.reader.onwards(self.out.kept(self.out.entries[class.index()].name));
        let stem_end = memchr::memchr2(b'<', 0, &name[..name.len().min(LONGEST_STEM)]);
        self.out.has_unnamed_values |= stem_end.is_none_or(|at| name[at] == 0);
    }
}
