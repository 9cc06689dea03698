//! Finds the names that end in what a user has typed, component by component from the last one
//! outwards.

use rayon::prelude::*;

use super::NameId;
use super::spellings::Spellings;
use crate::names::{Dialect, Style, cpp};

impl Spellings<'_> {
    /// The names that end in `query`, in no fixed order. With `::` before it, it must be all of
    /// one.
    pub fn search(&self, query: &[u8]) -> Vec<NameId> {
        let readings = cpp::readings(query);
        let is_match = |&name: &NameId| readings.iter().any(|query| self.ends_in(name, query));
        self.table.name_ids().filter(is_match).collect()
    }

    fn ends_in(&self, name: NameId, mut query: &[u8]) -> bool {
        let own_separator = self.table.component(name).style().separator().unwrap_or(b"::");
        for (depth, scope) in self.table.path(name).enumerate() {
            let component = self.table.component(scope);
            if self.texts(scope).any(|text| ends_with_components(component.style(), text, query)) {
                return true;
            }
            let before = |text: &[u8]| {
                let rest = query.strip_suffix(text)?;
                [own_separator, b"::"].into_iter().find_map(|between| rest.strip_suffix(between))
            };
            match self.texts(scope).find_map(before) {
                Some(rest) => query = rest,
                None if depth != 0 && component.written() == cpp::ANONYMOUS_NAMESPACE => {}
                None => return false,
            }
        }
        query.is_empty()
    }

    fn texts(&self, name: NameId) -> impl Iterator<Item = &[u8]> {
        let canonical =
            Dialect::ALL.into_iter().map(move |dialect| self.of(name).spelling(dialect).text);
        canonical.chain([self.table.component(name).written()])
    }
}

/// Whether `query` is the component, or follows a scope that it spells out, as Go's `main.run`
/// does.
fn ends_with_components(style: Style, component: &[u8], query: &[u8]) -> bool {
    component.strip_suffix(query).is_some_and(|before| {
        before.is_empty()
            || matches!(style, Style::Dots | Style::AdaEncoded) && before.ends_with(b".")
    })
}
