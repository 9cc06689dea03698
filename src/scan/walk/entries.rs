//! Makes the entries of a DIE that has been read in full.

use std::hash::BuildHasher;
use std::hint::select_unpredictable;

use foldhash::quality::FixedState;
use gimli::constants::*;

use super::functions::is_inline;
use super::{Context, Extent, Home, Owner, Walker};
use crate::error::Result;
use crate::names::Style;
use crate::scan::Consumer;
use crate::scan::abbrev::Abbrev;
use crate::scan::attrs::{Attrs, Slot};
use crate::scan::describe::{Description, Subject, describe};
use crate::scan::entry::{DieRef, Entry, EntryId, Flags};
use crate::scan::role::is_function;

impl<'a> Walker<'a, '_> {
    /// Adds the DIE's entries. Returns the context for its children, if they are to be walked.
    #[inline(always)]
    pub(super) fn candidate(
        &mut self,
        die: u32,
        abbrev: &Abbrev,
        attrs: &Attrs,
        context: &Context,
    ) -> Result<Option<Context>> {
        let tag = abbrev.tag;
        let per_unit = is_function(tag) || attrs.has(Slot::Location);
        let mut home = match &context.function {
            Some((home, _)) if tag == DW_TAG_entry_point => home.clone(),
            _ => context.home.clone(),
        };
        let subject = Subject {
            reader: self.reader,
            offset: die,
            tag,
            attrs,
            wants_definition: self.wants_definitions && !is_function(tag),
            wants_parent: home.parent.is_none() && self.rules.has_scopes,
        };
        let first_origin = self.out.origins.len() as u32;
        let about = describe(self.units, &subject, &mut self.out.origins)?;
        if self.out.origins.len() as u32 != first_origin {
            home.origins = first_origin..self.out.origins.len() as u32;
        }
        if tag == DW_TAG_subprogram {
            self.keep_function(die, &about)?;
        }
        if self.extent == Extent::NamesAndAddresses && self.wants_addresses(tag) {
            self.reader.add_addresses(attrs, &mut self.out.addresses)?;
        }

        let Some(mut flags) = self.standing(abbrev, attrs, &about)? else { return Ok(None) };
        flags.set(Flags::PER_UNIT, per_unit);
        flags.set(Flags::MAIN, about.is_main && is_function(tag));
        flags.set(Flags::INLINE, attrs.number(Slot::Inline).is_some_and(is_inline));
        flags.set(Flags::UNTYPED, tag == DW_TAG_variable && !abbrev.may_have_type);
        flags.set(Flags::GLOBAL, self.is_global(tag, about.external, context));
        if let Some(sought) = self.units.facts.sought {
            flags.set(Flags::SOUGHT, self.has(sought, attrs, &about)?);
        }
        // So these flags must follow from the abbreviation, or else `Mold::new` must reject it.
        self.molds.learn(abbrev, flags);
        let place = place(about.file, about.line, about.measure, context);
        let (flags, definition) =
            self.define(subject.wants_definition, tag, flags, about.file, place);
        let id = self.add_names(die, tag, (flags, definition), &about, &home)?;
        let owner = Owner { tag, id, flags, is_enum_class: attrs.flag(Slot::EnumClass), place };
        Ok(if abbrev.has_children { self.inner_context(owner, home, context) } else { None })
    }

    /// With `.debug_names` they end up in `.debug_aranges`, and lldb finds no variable at an address
    /// that is listed there.
    fn wants_addresses(&self, tag: DwTag) -> bool {
        tag != DW_TAG_variable
            || self.units.facts.consumer != Consumer::Both
            || self.rules.seeks_data
    }

    /// Adds an entry for each of the DIE's names. Returns that of its plain name.
    #[inline(always)]
    pub(super) fn add_names(
        &mut self,
        die: u32,
        tag: DwTag,
        (flags, definition): (Flags, u64),
        about: &Description<'a>,
        home: &Home,
    ) -> Result<Option<EntryId>> {
        let name = self.name(tag, about)?;
        let (style, unit) = (self.style(about)?, self.reader.id);
        let parent = home.parent.filter(|_| style != Style::AdaEncoded);
        let die = DieRef { unit, offset: die };
        let entry = |name| Entry { name, style, parent, tag, flags, unit, die, definition };
        let mut id = None;
        if let Some(name) = name {
            let own = *id.insert(self.add(entry(name), home));
            self.note_linkage_name(own, about.linkage_name);
        }
        if let Some((linkage_name, style)) = self.linkage_name(tag, about, flags)? {
            let flags = flags.difference(Flags::MAIN) | Flags::LINKAGE;
            self.out.push(Entry { style, parent: None, flags, ..entry(linkage_name) });
        }
        if let (Style::Ada, Some(id), Some(parent)) = (style, id, parent) {
            self.add_doubled_name(id, parent)?;
        }
        Ok(id)
    }

    /// The entry's final flags, and its [`Entry::definition`] if that `is_wanted`.
    #[inline(always)]
    pub(super) fn define(
        &self,
        is_wanted: bool,
        tag: DwTag,
        flags: Flags,
        file: u64,
        place: u64,
    ) -> (Flags, u64) {
        let is_fileless =
            (file == 0) & (tag != DW_TAG_enumerator) & !flags.contains(Flags::DECLARATION);
        // `info types` shows such a name under each unit's own file.
        let fileless = (flags | Flags::FILELESS, place ^ self.unit_file);
        if is_wanted {
            select_unpredictable(is_fileless, fileless, (flags, place))
        } else {
            (flags, 0)
        }
    }

    #[inline(always)]
    pub(super) fn add(&mut self, entry: Entry, home: &Home) -> EntryId {
        let id = self.out.push(entry);
        if !home.origins.is_empty() && home.parent.is_none() && entry.style != Style::AdaEncoded {
            self.out.displaced.push((id, home.origins.clone()));
        }
        id
    }
}

/// A digest of where something is defined, and as what.
#[inline(always)]
pub(super) fn place(file: u64, line: u64, measure: u64, context: &Context) -> u64 {
    FixedState::default().hash_one((file, line, measure, context.surroundings))
}
