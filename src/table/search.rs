//! Finds names by their components, from the last one outwards. No qualified name is built.

use rayon::prelude::*;

use super::{ComponentId, NameId, Table};
use crate::names::{Dialect, Style, cpp};

impl Table<'_> {
    /// The names that end in `query`, in no fixed order. With `::` before it, it must be all of one.
    pub fn search(&self, query: &[u8]) -> Vec<NameId> {
        let readings = cpp::readings(query);
        let is_match = |&name: &NameId| readings.iter().any(|query| self.ends_in(name, query));
        self.name_ids().filter(is_match).collect()
    }

    /// The names whose last component is written so.
    pub fn with_component(&self, text: &[u8]) -> Vec<NameId> {
        let components = (0..)
            .map(ComponentId)
            .zip(&self.components)
            .filter(|(_, component)| component.written() == text);
        let names = (0..).map(NameId).zip(&self.names);
        let names_of =
            |(component, _)| names.clone().filter(move |(_, name)| name.component() == component);
        components.flat_map(names_of).map(|(id, _)| id).collect()
    }

    fn ends_in(&self, name: NameId, mut query: &[u8]) -> bool {
        let own_separator = self.component(name).style().separator().unwrap_or(b"::");
        for (depth, scope) in self.path(name).enumerate() {
            let component = self.component(scope);
            if self
                .spellings(scope)
                .any(|text| ends_with_components(component.style(), text, query))
            {
                return true;
            }
            let before = |text: &[u8]| {
                let rest = query.strip_suffix(text)?;
                [own_separator, b"::"].into_iter().find_map(|between| rest.strip_suffix(between))
            };
            match self.spellings(scope).find_map(before) {
                Some(rest) => query = rest,
                None if depth != 0 && component.written() == cpp::ANONYMOUS_NAMESPACE => {}
                None => return false,
            }
        }
        query.is_empty()
    }

    /// The name with its scopes, as the newest gdb shows it.
    pub fn qualified(&self, name: NameId) -> Vec<u8> {
        let (dialect, separator) = match self.component(name).style() {
            Style::Ada | Style::AdaEncoded => (Dialect::Gdb15, &b"."[..]),
            style => (Dialect::Gdb17, style.separator().unwrap_or(b"::")),
        };
        let mut components: Vec<&[u8]> =
            self.path(name).map(|scope| self.spelled(scope, dialect)).collect();
        components.reverse();
        components.join(separator)
    }

    fn spellings(&self, name: NameId) -> impl Iterator<Item = &[u8]> {
        let respelled = Dialect::ALL.into_iter().map(move |dialect| self.spelled(name, dialect));
        respelled.chain([self.component(name).written()])
    }
}

/// Whether `query` is the component, or follows a scope that it spells out, as Go's `main.run` does.
fn ends_with_components(style: Style, component: &[u8], query: &[u8]) -> bool {
    component.strip_suffix(query).is_some_and(|before| {
        before.is_empty()
            || matches!(style, Style::Dots | Style::AdaEncoded) && before.ends_with(b".")
    })
}
