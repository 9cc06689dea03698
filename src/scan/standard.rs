//! Walks every DIE of a unit, for the entries that DWARF 5 demands of `.debug_names`.
//!
//! lldb trusts such a table to be complete, so unlike gdb's walk this one looks inside functions:
//! for inlined copies, local types, labels and static locals. No other format pays for it.

#![allow(non_upper_case_globals)]

use gimli::constants::*;
use hashbrown::HashMap;

use super::abbrev::Abbrev;
use super::attrs::{Attrs, Slot};
use super::cursor::truncated;
use super::describe::{Subject, describe};
use super::entry::{DieRef, Entry, EntryId, Findings, Flags, Text};
use super::reader::{Reader, Str};
use super::units::Units;
use super::{Audience, form::Class};
use crate::error::Result;
use crate::lang::{Style, cpp, objc};
use crate::limits::{MAX_NESTING, MAX_REFERENCES};

/// Adds the unit's standard entries to `out`. Where gdb's walk has left an entry for the same DIE,
/// that one is marked [`Flags::STANDARD`] instead.
pub fn walk(units: &Units<'_>, reader: &Reader<'_>, out: &mut Findings) -> Result<()> {
    let mut walker = Walker {
        units,
        reader,
        for_lldb_alone: units.facts.audience == Audience::Lldb,
        gdbs: 0..out.walked,
        origins: HashMap::new(),
        out,
    };
    let mut open = vec![Place { parent: Parent::Unit, in_function: false }];
    let mut cursor = reader.cursor(reader.children);
    let mut attrs = Attrs::new();
    while let Some(&place) = open.last().filter(|_| cursor.at < cursor.data.len()) {
        let die = cursor.at;
        let mut step = || {
            let code = cursor.uleb128()?;
            if code == 0 {
                open.pop();
                return Ok(());
            }
            let abbrev = reader.abbrevs.get(code)?;
            let mut entry = None;
            if abbrev.may_be_standard && walker.cares_for(abbrev, place) {
                reader.abbrevs.read(abbrev, &mut cursor, &mut attrs)?;
                entry = walker.visit(die as u32, abbrev, &attrs, place)?;
            } else if abbrev.has_children && !holds_nothing(abbrev) {
                reader.abbrevs.read(abbrev, &mut cursor, &mut attrs)?;
            } else if !reader.skip_die(abbrev, &mut cursor)? {
                return if cursor.at > cursor.data.len() { Err(truncated()) } else { Ok(()) };
            }
            if abbrev.has_children {
                let in_function = place.in_function || is_code(abbrev.tag);
                let entry = entry.filter(|_| !in_function && open.len() < MAX_NESTING);
                open.push(Place {
                    parent: entry.map_or(Parent::Unknown, Parent::Entry),
                    in_function,
                });
            }
            Ok(())
        };
        step().map_err(|error| reader.locate(error, die))?;
    }
    Ok(())
}

/// Where a DIE stands.
#[derive(Clone, Copy)]
struct Place {
    parent: Parent,
    in_function: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Parent {
    Unit,
    Entry(EntryId),
    /// lldb must look at the DIE to tell.
    Unknown,
}

/// A DIE's name and its linkage name.
type Names = [Option<Text>; 2];

struct Walker<'a, 'p> {
    units: &'a Units<'p>,
    reader: &'a Reader<'a>,
    for_lldb_alone: bool,
    /// The entries of gdb's walk that we have yet to pass. They are in the order of their DIEs.
    gdbs: std::ops::Range<usize>,
    /// The names of each function that has been inlined, by the raw reference to it.
    origins: HashMap<(u64, bool), Names>,
    out: &'a mut Findings,
}

impl Walker<'_, '_> {
    /// Only LLVM's verifier wants labels, code without addresses, and static locals. Older lldbs
    /// trip over the last.
    fn cares_for(&self, abbrev: &Abbrev, place: Place) -> bool {
        self.for_lldb_alone
            || match abbrev.tag {
                DW_TAG_label => false,
                DW_TAG_variable => !place.in_function,
                _ => !lacks_addresses(abbrev),
            }
    }

    /// LLVM's verifier takes an origin's addresses for the DIE's own, and gcc leaves some on the
    /// labels of abstract instances.
    fn origin_has_addresses(&self, attrs: &Attrs) -> Result<bool> {
        let (mut reader, mut origin) = (self.reader, attrs.get(Slot::Origin));
        let mut attrs = Attrs::new();
        for _ in 0..MAX_REFERENCES {
            let Some(reference) = origin else { break };
            let target = reader.target(reference)?;
            reader = self.units.follow(reader, target.unit)?;
            if reader.read_at(target.offset, &mut attrs)?.has_addresses {
                return Ok(true);
            }
            origin = attrs.get(Slot::Origin);
        }
        Ok(false)
    }

    /// Adds the DIE's entries, if it gets any, and returns the one under its plain name.
    fn visit(
        &mut self,
        die: u32,
        abbrev: &Abbrev,
        attrs: &Attrs,
        place: Place,
    ) -> Result<Option<EntryId>> {
        let tag = abbrev.tag;
        let is_wanted = match tag {
            DW_TAG_variable if place.in_function => self.reader.mentions_an_address(attrs)?,
            DW_TAG_variable => attrs.has(Slot::Location) || attrs.has(Slot::ConstValue),
            _ if attrs.flag(Slot::Declaration) => false,
            _ => !lacks_addresses(abbrev) || self.origin_has_addresses(attrs)?,
        };
        if !is_wanted {
            return Ok(None);
        }
        let [name, linkage_name] = self.names(die, tag, attrs)?;
        let is_displaced = attrs.has(Slot::Origin) || attrs.has(Slot::Signature);
        let parent =
            if is_displaced || !self.for_lldb_alone { Parent::Unknown } else { place.parent };
        let die = DieRef { unit: self.reader.id, offset: die };

        let is_optional = match tag {
            DW_TAG_label | DW_TAG_imported_declaration => true,
            DW_TAG_variable => place.in_function || !attrs.has(Slot::Location),
            _ => lacks_addresses(abbrev),
        };
        let optional = |is_optional| {
            if is_optional && self.for_lldb_alone { Flags::OPTIONAL } else { Flags::empty() }
        };
        let (flags, linkage_flags) =
            (optional(is_optional), optional(is_optional || tag == DW_TAG_variable));

        let id = name.map(|name| self.add(name, die, tag, parent, flags));
        if let Some(linkage_name) = linkage_name.filter(|_| is_code(tag) || tag == DW_TAG_variable)
        {
            self.add(linkage_name, die, tag, Parent::Unknown, linkage_flags | Flags::LINKAGE);
        }
        if let Some(name) =
            name.filter(|_| is_code(tag) && objc::has_methods(self.reader.language()))
        {
            for alias in objc::aliases(self.out.text(name, self.reader)?) {
                let alias = self.out.copy(&alias, &self.units.program.budget)?;
                self.push(alias, die, tag, Parent::Unknown, Flags::OPTIONAL);
            }
        }
        Ok(id)
    }

    fn names(&mut self, die: u32, tag: DwTag, attrs: &Attrs) -> Result<Names> {
        let has_own = attrs.has(Slot::Name) || attrs.has(Slot::LinkageName);
        let origin =
            attrs.get(Slot::Origin).filter(|_| tag == DW_TAG_inlined_subroutine && !has_own);
        let key = origin.and_then(|origin| match origin.class {
            Class::UnitReference | Class::InfoReference => {
                Some((origin.raw, origin.class == Class::UnitReference))
            }
            _ => None,
        });
        if let Some(&names) = key.and_then(|key| self.origins.get(&key)) {
            return Ok(names);
        }

        let subject = Subject {
            reader: self.reader,
            offset: die,
            tag,
            attrs,
            wants_definition: false,
            wants_parent: false,
        };
        let about = describe(self.units, &subject, &mut Vec::new())?;
        let anonymous = (tag == DW_TAG_namespace).then_some(Str::Bytes(cpp::ANONYMOUS_NAMESPACE));
        let linkage_name =
            about.linkage_name.filter(|&linkage_name| Some(linkage_name) != about.name);
        let mut keep = |name: Option<Str<'_>>| {
            name.map(|name| self.out.keep(name, &self.units.program.budget)).transpose()
        };
        let names = [keep(about.name.or(anonymous))?, keep(linkage_name)?];
        self.origins.extend(key.map(|key| (key, names)));
        Ok(names)
    }

    fn add(
        &mut self,
        name: Text,
        die: DieRef,
        tag: DwTag,
        parent: Parent,
        flags: Flags,
    ) -> EntryId {
        let entries = &mut self.out.entries;
        while !self.gdbs.is_empty() && entries[self.gdbs.start].die.offset < die.offset {
            self.gdbs.start += 1;
        }
        let mut same_die = self.gdbs.clone().take_while(|&at| entries[at].die == die);
        match same_die.find(|&at| {
            entries[at].flags & (Flags::LINKAGE | Flags::STRAY | Flags::UNLISTED) == flags
        }) {
            Some(at) => {
                entries[at].flags |= Flags::STANDARD;
                EntryId(at as u32)
            }
            None => self.push(name, die, tag, parent, flags),
        }
    }

    fn push(
        &mut self,
        name: Text,
        die: DieRef,
        tag: DwTag,
        parent: Parent,
        mut flags: Flags,
    ) -> EntryId {
        flags |= Flags::STANDARD | Flags::PER_UNIT;
        flags.set(Flags::ORPHAN, parent == Parent::Unknown);
        let parent = if let Parent::Entry(parent) = parent { Some(parent) } else { None };
        let style = Style::Verbatim;
        self.out.push(Entry { name, style, parent, tag, flags, unit: die.unit, die, definition: 0 })
    }
}

fn is_code(tag: DwTag) -> bool {
    matches!(tag, DW_TAG_subprogram | DW_TAG_inlined_subroutine | DW_TAG_entry_point)
}

/// Whether it is a function or a label that does not say where it lies.
fn lacks_addresses(abbrev: &Abbrev) -> bool {
    matches!(abbrev.tag, DW_TAG_subprogram | DW_TAG_inlined_subroutine | DW_TAG_label)
        && !abbrev.has_addresses
}

/// Whether the DIE's children are only parameters and the like, and so can be jumped over.
fn holds_nothing(abbrev: &Abbrev) -> bool {
    matches!(
        abbrev.tag,
        DW_TAG_subroutine_type
            | DW_TAG_call_site
            | DW_TAG_GNU_formal_parameter_pack
            | DW_TAG_GNU_template_parameter_pack
    )
}
