//! Walks all DIEs of a unit, for the entries that DWARF 5 demands of `.debug_names`.
//!
//! lldb trusts such a table to be complete. So unlike gdb's walk, this one looks inside functions
//! too: for inlined copies, local types, labels and static variables. `.gdb_index` does not pay for
//! it.

#![allow(non_upper_case_globals)]

use std::ops::Range;

use gimli::constants::*;
use hashbrown::HashMap;

use super::classify::{self, Die, Need, Reader, Units};
use super::describe::describe;
use super::entry::{Entry, EntryId, Flags, Text, UnitEntries};
use super::inlined::{Collector, Series};
use super::options::Consumer;
use crate::compat::Features;
use crate::die::{Depth, DieRef, ORIGIN, Str, Value, is_code};
use crate::error::Result;
use crate::limits::MAX_NESTING;
use crate::names::{Style, cpp, objc};

/// Adds the unit's standard entries to `out`, whose first `from_gdb` come from gdb's walk. Where
/// that has made an entry for the same DIE, it is only marked [`Flags::STANDARD`].
pub fn walk<'a>(
    units: &'a Units<'_>,
    reader: &'a Reader<'a>,
    consumer: Consumer,
    from_gdb: usize,
    out: &'a mut UnitEntries,
) -> Result<Features> {
    let mut walker = Walker {
        units,
        reader,
        for_lldb_alone: consumer == Consumer::Lldb,
        is_objc: objc::has_methods(reader.language()),
        from_gdb: 0..from_gdb,
        by_origin: HashMap::with_capacity(from_gdb / 8),
        by_name: HashMap::with_capacity(from_gdb / 8),
        copies: Collector::default(),
        scopes: Vec::new(),
        features: Features::empty(),
        out,
    };
    let (wanted, opaque) = (classify::FOR_DWARF5, classify::HOLDS_NO_NAMES);
    reader
        .descendants(reader.first_child(), wanted, opaque, |die, depth| walker.visit(die, depth))?;
    walker.out.inlined = walker.copies.finish()?.map(|copies| (reader.id, copies));
    Ok(walker.features)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Parent {
    Unit,
    Entry(EntryId),
    /// lldb must look at the DIE to tell.
    Unknown,
}

struct Walker<'a, 'p> {
    units: &'a Units<'p>,
    reader: &'a Reader<'a>,
    for_lldb_alone: bool,
    is_objc: bool,
    /// The entries from gdb's walk that this one has yet to pass. They are in the order of their
    /// DIEs.
    from_gdb: Range<usize>,
    /// By the reference to a function, the series that its copies join: for its name and its
    /// linkage name.
    by_origin: HashMap<Value, [Option<Series>; 2]>,
    by_name: HashMap<Text, Series>,
    copies: Collector,
    /// The entries of the DIEs around the last one that was visited, and the depth of their
    /// children.
    scopes: Vec<(EntryId, u32)>,
    features: Features,
    out: &'a mut UnitEntries,
}

impl<'a> Walker<'a, '_> {
    #[inline(always)]
    fn visit(&mut self, die: &Die<'a>, depth: &mut Depth) -> Result<()> {
        if classify::is_class_constant(die.abbrev) {
            self.features |= Features::CLASS_CONSTANTS;
        }
        let in_function = depth.is_in_function();
        match classify::standard_need(
            self.units,
            self.reader,
            die,
            in_function,
            self.for_lldb_alone,
        )? {
            Need::None => Ok(()),
            // Such a copy takes all from its origin. Objective-C's get further names below.
            Need::Required
                if die.abbrev.tag == DW_TAG_inlined_subroutine
                    && !die.abbrev.has_any([DW_AT_name, DW_AT_linkage_name])
                    && !self.is_objc
                    && let Some(origin) = die.get(ORIGIN) =>
            {
                self.add_copy(die, origin)
            }
            need => self.add_entries(*die, need, depth),
        }
    }

    #[inline(always)]
    fn add_copy(&mut self, die: &Die<'a>, origin: Value) -> Result<()> {
        let both = match self.by_origin.get(&origin) {
            Some(&both) => both,
            None => self.find_series(*die, origin)?,
        };
        both.into_iter().flatten().for_each(|series| self.copies.add(series, die.offset));
        Ok(())
    }

    #[inline(never)]
    fn find_series(&mut self, die: Die<'a>, origin: Value) -> Result<[Option<Series>; 2]> {
        let [name, linkage_name] = self.names(&die)?;
        // Many functions share a name, but each has a linkage name of its own.
        let named = name.map(|name| {
            self.by_name.get(&name).copied().unwrap_or_else(|| {
                let series = self.start_series(name, &die, Flags::empty());
                *self.by_name.entry(name).or_insert(series)
            })
        });
        let linked = linkage_name.map(|name| self.start_series(name, &die, Flags::LINKAGE));
        Ok(*self.by_origin.entry(origin).or_insert([named, linked]))
    }

    fn start_series(&mut self, name: Text, die: &Die<'a>, flags: Flags) -> Series {
        self.push(name, die, Parent::Unknown, flags | Flags::INLINED_COPIES);
        self.copies.start(die.offset, flags.contains(Flags::LINKAGE))
    }

    #[inline(never)]
    fn add_entries(&mut self, die: Die<'a>, need: Need, depth: &mut Depth) -> Result<()> {
        let (tag, [name, linkage_name]) = (die.abbrev.tag, self.names(&die)?);
        let parent = if self.for_lldb_alone { self.parent(depth) } else { Parent::Unknown };
        let is_out_of_line = die.abbrev.has_any([ORIGIN, DW_AT_signature]);
        let parent = if is_out_of_line { Parent::Unknown } else { parent };
        let optional = if self.for_lldb_alone { Flags::OPTIONAL } else { Flags::empty() };
        let flags = if need == Need::Optional { optional } else { Flags::empty() };

        let id = name.map(|name| self.add(name, &die, parent, flags));
        let is_scope = die.abbrev.has_children && !depth.is_in_function() && !is_code(tag);
        if let Some(id) = id.filter(|_| self.for_lldb_alone && is_scope)
            && (depth.current as usize) < MAX_NESTING
        {
            depth.lowest = depth.current + 1;
            self.scopes.push((id, depth.lowest));
        }
        if let Some(name) = linkage_name.filter(|_| is_code(tag) || tag == DW_TAG_variable) {
            let flags = if tag == DW_TAG_variable { optional } else { flags };
            self.add(name, &die, Parent::Unknown, flags | Flags::LINKAGE);
        }
        if let Some(id) = id.filter(|_| self.is_objc && is_code(tag)) {
            for alias in objc::aliases(self.reader.text(self.out.name(id))?) {
                let alias = self.out.keep(Str::Bytes(&alias), &self.units.program.budget)?;
                self.push(alias, &die, Parent::Unknown, Flags::OPTIONAL);
            }
        }
        Ok(())
    }

    /// The DIE's name, and its linkage name if that is another.
    fn names(&mut self, die: &Die<'a>) -> Result<[Option<Text>; 2]> {
        if die.abbrev.tag == DW_TAG_inlined_subroutine
            && !self.features.contains(Features::INLINED_METHODS)
            && let Some(origin) = die.get(ORIGIN)
        {
            self.units.follow(self.reader, die.offset, origin, |_, instance| {
                self.features.set(Features::INLINED_METHODS, instance.has(ORIGIN));
                Ok(None)
            })?;
        }
        let mut about = describe(self.units, self.reader, die, false, None)?;
        if die.abbrev.tag == DW_TAG_namespace {
            about.name.get_or_insert(Str::Bytes(cpp::ANONYMOUS_NAMESPACE));
        }
        let budget = &self.units.program.budget;
        let mut keep =
            |name: Option<Str<'_>>| name.map(|own| self.out.keep(own, budget)).transpose();
        Ok([keep(about.name)?, keep(about.linkage_name.filter(|&own| Some(own) != about.name))?])
    }

    /// Forgets the scopes that have ended, and finds the one that the walk is in.
    fn parent(&mut self, depth: &mut Depth) -> Parent {
        let lowest = std::mem::replace(&mut depth.lowest, depth.current);
        while self.scopes.pop_if(|&mut (_, inner)| inner > lowest).is_some() {}
        match self.scopes.last() {
            Some(&(scope, inner)) if inner == depth.current => Parent::Entry(scope),
            _ if depth.current == Depth::FIRST.current => Parent::Unit,
            _ => Parent::Unknown,
        }
    }

    /// Marks the DIE's entry from gdb's walk, if that has made one with these `flags`. Otherwise
    /// adds one.
    fn add(&mut self, name: Text, die: &Die<'a>, parent: Parent, flags: Flags) -> EntryId {
        let entries = &mut self.out.entries;
        while !self.from_gdb.is_empty() && entries[self.from_gdb.start].die.offset < die.offset {
            self.from_gdb.start += 1;
        }
        let telling = Flags::LINKAGE | Flags::MISSCOPED | Flags::UNLISTED;
        let mut same_die =
            self.from_gdb.clone().take_while(|&at| entries[at].die.offset == die.offset);
        let Some(at) = same_die.find(|&at| entries[at].flags & telling == flags) else {
            return self.push(name, die, parent, flags);
        };
        entries[at].flags |= Flags::STANDARD;
        EntryId(at as u32)
    }

    fn push(&mut self, name: Text, die: &Die<'a>, parent: Parent, mut flags: Flags) -> EntryId {
        flags |= Flags::STANDARD | Flags::PER_UNIT;
        flags.set(Flags::PARENT_UNKNOWN, parent == Parent::Unknown);
        let parent = if let Parent::Entry(parent) = parent { Some(parent) } else { None };
        let (tag, style, unit) = (die.abbrev.tag, Style::Verbatim, self.reader.id);
        let die = DieRef { unit, offset: die.offset };
        self.out.push(Entry { name, style, parent, tag, flags, unit, die, definition: 0 })
    }
}
