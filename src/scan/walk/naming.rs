//! What gdb makes of one DIE: whether it is listed, how visible it is, and under which names.

use gimli::constants::*;

use super::{Context, Extent, Walker};
use crate::dwarf::text_digest;
use crate::error::Result;
use crate::names::{Style, ada, cpp};
use crate::scan::Sought;
use crate::scan::abbrev::Abbrev;
use crate::scan::attrs::{Attrs, Slot};
use crate::scan::describe::Description;
use crate::scan::entry::{Entry, EntryId, Flags, Text};
use crate::scan::role::is_structure;

impl<'a> Walker<'a, '_> {
    #[cold]
    pub(super) fn has(
        &self,
        sought: Sought,
        attrs: &Attrs,
        about: &Description<'a>,
    ) -> Result<bool> {
        Ok(match (sought, about.linkage_name) {
            (Sought::LinkageName(_), None) => false,
            (Sought::LinkageName(digest), Some(name)) => {
                text_digest(0, self.reader.text(name)?) == digest
            }
            (Sought::Address(address), _) => {
                let mut ranges = Vec::new();
                self.reader.add_addresses(attrs, &mut ranges)?;
                let space = &self.units.program.space;
                ranges.iter().any(|range| range.contains(&address) && space.is_kept(range))
            }
        })
    }

    /// Whether the DIE defines something, or only declares it, or `None` if it is to be skipped.
    #[inline(always)]
    pub(super) fn standing(
        &self,
        abbrev: &Abbrev,
        attrs: &Attrs,
        about: &Description<'a>,
    ) -> Result<Option<Flags>> {
        if !attrs.flag(Slot::Declaration) {
            // gcc does not mark its stubs for type units as declarations.
            let flags =
                if attrs.has(Slot::Signature) { Flags::DECLARATION } else { Flags::empty() };
            return Ok((abbrev.tag != DW_TAG_member || about.external).then_some(flags));
        }
        Ok(match abbrev.tag {
            DW_TAG_variable | DW_TAG_member if about.external => {
                let is_known = attrs.has(Slot::ConstValue) || attrs.has(Slot::Location);
                Some(if is_known { Flags::empty() } else { Flags::DECLARATION })
            }
            DW_TAG_structure_type | DW_TAG_class_type | DW_TAG_union_type | DW_TAG_namespace => {
                abbrev.has_children.then_some(Flags::DECLARATION | Flags::UNLISTED)
            }
            DW_TAG_subprogram if self.rules.style == Style::Ada => {
                match (about.name, about.linkage_name) {
                    (Some(name), Some(linkage_name)) => {
                        ada::is_import(self.reader.text(name)?, self.reader.text(linkage_name)?)
                            .then(Flags::empty)
                    }
                    _ => None,
                }
            }
            _ => None,
        })
    }

    #[inline(always)]
    pub(super) fn is_global(&self, tag: DwTag, external: bool, context: &Context) -> bool {
        match tag {
            DW_TAG_subprogram => external || self.rules.nested_functions,
            DW_TAG_entry_point => match &context.function {
                Some((_, flags)) => flags.contains(Flags::GLOBAL),
                None => external,
            },
            DW_TAG_variable | DW_TAG_constant | DW_TAG_member | DW_TAG_generic_subrange => external,
            DW_TAG_enumerator => external || self.rules.global_types,
            DW_TAG_namespace | DW_TAG_module | DW_TAG_imported_declaration => true,
            _ => self.rules.global_types && (is_structure(tag) || tag == DW_TAG_enumeration_type),
        }
    }

    #[inline(always)]
    pub(super) fn name(&mut self, tag: DwTag, about: &Description<'a>) -> Result<Option<Text>> {
        let is_cpp = self.rules.style == Style::Cpp;
        match (about.name, about.linkage_name) {
            // Old releases of gcc wrapped a whole unit in this.
            (Some(name), _)
                if tag == DW_TAG_namespace && is_cpp && self.reader.text(name)? == b"::" =>
            {
                Ok(None)
            }
            (Some(name), _) => self.keep(name).map(Some),
            (None, _) if tag == DW_TAG_namespace => self.copy(cpp::ANONYMOUS_NAMESPACE).map(Some),
            (None, Some(mangled)) if is_cpp && is_structure(tag) => {
                let name = cpp::name_from_linkage_name(self.reader.text(mangled)?);
                name.map(|name| self.copy(&name)).transpose()
            }
            (None, _) => Ok(None),
        }
    }

    #[inline(always)]
    pub(super) fn style(&self, about: &Description<'a>) -> Result<Style> {
        Ok(match (self.rules.style, about.name) {
            (Style::Ada, Some(name)) if ada::clean(self.reader.text(name)?).is_some() => {
                Style::AdaEncoded
            }
            (style, _) => style,
        })
    }

    /// The second name under which gdb lists the DIE, if there is one.
    #[inline(always)]
    pub(super) fn linkage_name(
        &mut self,
        tag: DwTag,
        about: &Description<'a>,
        flags: Flags,
    ) -> Result<Option<(Text, Style)>> {
        if flags.contains(Flags::UNLISTED) || self.extent == Extent::Scopes {
            return Ok(None);
        }
        let (name, style) = match (about.linkage_name, about.name, self.rules.linkage_style) {
            (Some(name), _, Some(style)) => (name, style),
            (Some(name), None, None) if tag == DW_TAG_subprogram => (name, Style::Verbatim),
            (None, Some(name), Some(style @ Style::Ada))
                if ada::is_encoded(self.reader.text(name)?) =>
            {
                (name, style)
            }
            _ => return Ok(None),
        };
        Ok(Some((self.keep(name)?, style)))
    }

    pub(super) fn add_doubled_name(&mut self, id: EntryId, parent: EntryId) -> Result<()> {
        let [entry, scope] = [id, parent].map(|id| self.out.entries[id.index()]);
        let text = |name| self.out.text(name, self.reader);
        if let Some(doubled) = ada::doubled_name(text(scope.name)?, text(entry.name)?) {
            let name = self.copy(&doubled)?;
            self.out.push(Entry {
                name,
                parent: None,
                flags: entry.flags | Flags::MISSCOPED,
                ..entry
            });
        }
        Ok(())
    }
}
