//! The distinct names of a file, and the search for those that end in what a user has typed. It goes
//! component by component, from the last one outwards.

use rayon::prelude::*;

use crate::names::{self, Dialect, Style, cpp};
use crate::table::{self, ComponentId, NameId, Spelled, Spellings, Table};

/// It borrows nothing from the file.
pub struct Names {
    /// Each name's last component, and its parent.
    names: Vec<(ComponentId, Option<NameId>)>,
    components: Vec<Component>,
}

struct Component {
    style: Style,
    /// As it is written, and then in each dialect that spells it otherwise.
    texts: Vec<Box<[u8]>>,
}

impl Names {
    pub fn new(table: &Table<'_>) -> Names {
        let spellings = Spellings::new(table);
        let component = |(own, spelled): (&table::Component<'_>, &Spelled<'_>)| {
            let mut texts = vec![Box::from(own.written())];
            for text in Dialect::ALL.map(|dialect| spelled.spelling(dialect).text) {
                texts.extend(texts.iter().all(|known| **known != *text).then(|| text.into()));
            }
            Component { style: own.style(), texts }
        };
        Names {
            names: table.names.iter().map(|name| (name.component(), name.parent())).collect(),
            components: table
                .components
                .par_iter()
                .zip(&spellings.components)
                .map(component)
                .collect(),
        }
    }

    /// The name with its scopes, as the newest gdb shows it.
    pub fn qualified(&self, name: NameId) -> Vec<u8> {
        names::qualified(self.path(name).map(|own| (own.style, &*own.texts[0])))
    }

    /// The names that end in `query`. With `::` before it, it must be all of one.
    pub fn search(&self, query: &[u8]) -> Vec<NameId> {
        let readings = cpp::readings(query);
        let is_match = |&name: &NameId| readings.iter().any(|query| self.ends_in(name, query));
        (0..self.names.len() as u32).into_par_iter().map(NameId).filter(is_match).collect()
    }

    fn ends_in(&self, name: NameId, mut query: &[u8]) -> bool {
        let mut own_separator = None;
        for (depth, Component { style, texts }) in self.path(name).enumerate() {
            let own_separator = *own_separator.get_or_insert(style.separator().unwrap_or(b"::"));
            if texts.iter().any(|text| ends_with_components(*style, text, query)) {
                return true;
            }
            let before = |text: &[u8]| {
                let rest = query.strip_suffix(text)?;
                [own_separator, b"::"].into_iter().find_map(|between| rest.strip_suffix(between))
            };
            match texts.iter().find_map(|text| before(text)) {
                Some(rest) => query = rest,
                None if depth != 0 && *texts[0] == *cpp::ANONYMOUS_NAMESPACE => {}
                None => return false,
            }
        }
        query.is_empty()
    }

    /// The name's components, from the inside out.
    fn path(&self, name: NameId) -> impl Iterator<Item = &Component> {
        let parts = |name: NameId| self.names[name.0 as usize];
        std::iter::successors(Some(parts(name)), move |&(_, parent)| parent.map(parts))
            .map(|(component, _)| &self.components[component.0 as usize])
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
