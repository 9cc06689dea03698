//! Walks every DIE of a unit, for the entries that DWARF 5 demands of `.debug_names`.
//!
//! lldb trusts such a table to be complete, so unlike gdb's walk this one looks inside functions:
//! for inlined copies, local types, labels and static locals. No other format pays for it.

#![allow(non_upper_case_globals)]

use gimli::constants::*;
use hashbrown::HashMap;

use super::abbrev::Abbrev;
use super::attrs::{Attrs, Slot, Slots, Value};
use super::cursor::truncated;
use super::describe::{Subject, describe};
use super::entry::{DieRef, Entry, EntryId, Flags, Functions, Names, Text, UnitEntries};
use super::hop::{Level, Traits};
use super::inlined::{Collector, Offsets, Series};
use super::reader::Reader;
use super::role::{holds_nothing, is_code};
use super::strings::Str;
use super::units::Units;
use super::{Consumer, form::Class};
use crate::error::Result;
use crate::limits::{MAX_NESTING, MAX_REFERENCES};
use crate::names::{Style, cpp, objc};

/// Adds the unit's standard entries to `out`. Where gdb's walk has left an entry for the same DIE,
/// that one is marked [`Flags::STANDARD`] instead.
pub fn walk(
    units: &Units<'_>,
    reader: &Reader<'_>,
    out: &mut UnitEntries,
    copies: &mut Collector,
) -> Result<Option<Offsets>> {
    let room = out.functions.offsets.len() / 2;
    let mut walker = Walker {
        units,
        reader,
        for_lldb_alone: units.facts.consumer == Consumer::Lldb,
        has_methods: objc::has_methods(reader.language()),
        gdbs: 0..out.walked,
        functions_passed: 0,
        by_origin: HashMap::with_capacity(room),
        by_name: HashMap::with_capacity(room),
        copies,
        scopes: Vec::new(),
        out,
    };
    let mut cursor = reader.cursor(reader.children);
    let (mut level, mut attrs) = (Level::FIRST, Attrs::new());
    loop {
        reader.abbrevs.hops.over_all(&mut cursor, &mut level, Traits::STANDARD | Traits::HOLLOW);
        let die = cursor.at;
        if level.depth == 0 || die >= cursor.data.len() {
            return walker.copies.finish(&mut walker.out.entries);
        }
        let mut step = || {
            let code = cursor.uleb128()?;
            if code == 0 {
                level.step(-1, false);
                return Ok(());
            }
            let abbrev = reader.abbrevs.get(code)?;
            let mut opens = abbrev.has_children;
            if abbrev.may_be_standard && walker.must_visit(die as u32, abbrev, &level) {
                abbrev.read(&mut cursor, &mut attrs)?;
                match walker.inlined_origin(abbrev, &attrs) {
                    Some(origin) => walker.visit_inlined(die as u32, origin, &attrs)?,
                    None => walker.visit(die as u32, abbrev, &attrs, &mut level)?,
                }
            } else if !opens || holds_nothing(abbrev.tag) {
                opens = reader.skip_die(abbrev, &mut cursor)?;
            } else if let Some(size) = abbrev.size {
                cursor.at += usize::from(size);
            } else {
                abbrev.read(&mut cursor, &mut attrs)?;
            }
            level.step(opens.into(), is_code(abbrev.tag));
            if cursor.at > cursor.data.len() { Err(truncated()) } else { Ok(()) }
        };
        step().map_err(|error| reader.locate(error, die))?;
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Parent {
    Unit,
    Entry(EntryId),
    /// lldb must look at the DIE to tell.
    Unknown,
}

/// The raw reference to a function that has been inlined, and whether it is within the unit.
type Origin = (u64, bool);

struct Walker<'a, 'p> {
    units: &'a Units<'p>,
    reader: &'a Reader<'a>,
    for_lldb_alone: bool,
    /// Whether the language is Objective-C.
    has_methods: bool,
    /// The entries of gdb's walk that we have yet to pass. They are in the order of their DIEs.
    gdbs: std::ops::Range<usize>,
    /// The same for [`UnitEntries::functions`]: how many lie behind us.
    functions_passed: usize,
    /// Where a function's copies belong: under its name, and under its linkage name.
    by_origin: HashMap<Origin, [Option<Series>; 2]>,
    by_name: HashMap<Text, Series>,
    copies: &'a mut Collector,
    /// The entries of the DIEs around the last one that was visited, and their children's depth.
    scopes: Vec<(EntryId, u32)>,
    out: &'a mut UnitEntries,
}

impl Walker<'_, '_> {
    /// Whether the DIE must be read. If it need only be marked, that is done.
    #[inline(always)]
    fn must_visit(&mut self, die: u32, abbrev: &Abbrev, level: &Level) -> bool {
        // lldb's own scan takes a constant in a class for a variable. A table must call it a member.
        if abbrev.tag == DW_TAG_member {
            self.out.lldb_must_scan = true;
            return false;
        }
        // Only LLVM's verifier wants labels, code without addresses, and static locals. Older
        // lldbs trip over the last.
        self.for_lldb_alone
            || match abbrev.tag {
                DW_TAG_label => false,
                DW_TAG_variable => !level.is_in_function(),
                tag if is_code(tag) => !lacks_addresses(abbrev),
                _ => !self.mark_type(die, abbrev),
            }
    }

    /// Marks the entry that gdb's walk has made for a type or a namespace under its own name.
    #[inline(always)]
    fn mark_type(&mut self, die: u32, abbrev: &Abbrev) -> bool {
        let names = Slots::of(&[Slot::Name, Slot::LinkageName, Slot::Declaration]);
        abbrev.present.within(names) == Slots::of(&[Slot::Name])
            && self.mark(die, Flags::empty()).is_some()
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

    /// The origin, if the DIE is an inlined copy that takes all from its origin.
    #[inline(always)]
    fn inlined_origin(&self, abbrev: &Abbrev, attrs: &Attrs) -> Option<Origin> {
        const OWN: Slots = Slots::of(&[Slot::Name, Slot::LinkageName, Slot::Declaration]);
        let is_plain = abbrev.tag == DW_TAG_inlined_subroutine
            && abbrev.has_addresses
            && !abbrev.present.has_any(OWN)
            && !self.has_methods;
        match attrs.get(Slot::Origin).filter(|_| is_plain)? {
            Value { class: Class::UnitReference, raw } => Some((raw, true)),
            Value { class: Class::InfoReference, raw } => Some((raw, false)),
            _ => None,
        }
    }

    #[inline(always)]
    fn visit_inlined(&mut self, die: u32, origin: Origin, attrs: &Attrs) -> Result<()> {
        let both = match self.by_origin.get(&origin) {
            Some(&both) => both,
            None => {
                let both = self.find_series(die, origin, attrs)?;
                *self.by_origin.entry(origin).or_insert(both)
            }
        };
        both.into_iter().flatten().for_each(|series| self.copies.add(series, die));
        Ok(())
    }

    #[inline(never)]
    fn find_series(
        &mut self,
        die: u32,
        (raw, is_local): Origin,
        attrs: &Attrs,
    ) -> Result<[Option<Series>; 2]> {
        self.note_inlined_copy(attrs)?;
        let (tag, functions) = (DW_TAG_inlined_subroutine, &self.out.functions);
        let [name, linkage_name] =
            match functions.offsets.binary_search_by_key(&raw, |&at| at.into()) {
                Ok(at) if is_local => functions.names[at],
                _ => self.describe(die, tag, attrs)?,
            };
        // Many functions share a name, but each has a linkage name of its own.
        let named = name.map(|name| {
            self.by_name.get(&name).copied().unwrap_or_else(|| {
                let series = self.start_series(name, die, Flags::empty());
                *self.by_name.entry(name).or_insert(series)
            })
        });
        Ok([named, linkage_name.map(|name| self.start_series(name, die, Flags::LINKAGE))])
    }

    /// lldb checks each hit in a table against the DIE's name, for which it follows one reference.
    /// A method's inlined copy leads to an abstract instance, and only that to the declaration.
    fn note_inlined_copy(&mut self, attrs: &Attrs) -> Result<()> {
        if let Some(origin) = attrs.get(Slot::Origin).filter(|_| !self.out.lldb_must_scan) {
            let target = self.reader.target(origin)?;
            let holder = self.units.follow(self.reader, target.unit)?;
            let abbrev = holder.read_at(target.offset, &mut Attrs::new())?;
            self.out.lldb_must_scan = abbrev.present.has(Slot::Origin);
        }
        Ok(())
    }

    fn start_series(&mut self, name: Text, die: u32, flags: Flags) -> Series {
        let tag = DW_TAG_inlined_subroutine;
        let entry = self.push(name, die, tag, Parent::Unknown, flags | Flags::INLINED);
        self.copies.start(entry)
    }

    /// Adds the DIE's entries, if it gets any.
    #[inline(never)]
    fn visit(&mut self, die: u32, abbrev: &Abbrev, attrs: &Attrs, level: &mut Level) -> Result<()> {
        let (tag, in_function) = (abbrev.tag, level.is_in_function());
        let is_wanted = match tag {
            DW_TAG_variable if in_function => self.reader.mentions_an_address(attrs)?,
            DW_TAG_variable => attrs.has(Slot::Location) || attrs.has(Slot::ConstValue),
            _ if attrs.flag(Slot::Declaration) => false,
            _ => !lacks_addresses(abbrev) || self.origin_has_addresses(attrs)?,
        };
        if !is_wanted {
            return Ok(());
        }
        if tag == DW_TAG_inlined_subroutine {
            self.note_inlined_copy(attrs)?;
        }
        let [name, linkage_name] = self.names(die, tag, attrs)?;
        let is_displaced = attrs.has(Slot::Origin) || attrs.has(Slot::Signature);
        let parent = if self.for_lldb_alone { self.parent(level) } else { Parent::Unknown };
        let parent = if is_displaced { Parent::Unknown } else { parent };

        let is_optional = match tag {
            DW_TAG_label | DW_TAG_imported_declaration => true,
            DW_TAG_variable => in_function || !attrs.has(Slot::Location),
            _ => lacks_addresses(abbrev),
        };
        let optional = |is_optional| {
            if is_optional && self.for_lldb_alone { Flags::OPTIONAL } else { Flags::empty() }
        };
        let (flags, linkage_flags) =
            (optional(is_optional), optional(is_optional || tag == DW_TAG_variable));

        let id = name.map(|name| self.add(name, die, tag, parent, flags));
        let is_scope = self.for_lldb_alone && abbrev.has_children && !in_function && !is_code(tag);
        if let Some(id) = id.filter(|_| is_scope && (level.depth as usize) < MAX_NESTING) {
            self.scopes.push((id, level.depth + 1));
            level.lowest = level.depth + 1;
        }
        if let Some(linkage_name) = linkage_name.filter(|_| is_code(tag) || tag == DW_TAG_variable)
        {
            self.add(linkage_name, die, tag, Parent::Unknown, linkage_flags | Flags::LINKAGE);
        }
        if let Some(name) = name.filter(|_| self.has_methods && is_code(tag)) {
            for alias in objc::aliases(self.out.text(name, self.reader)?) {
                let alias = self.out.copy(&alias, &self.units.program.budget)?;
                self.push(alias, die, tag, Parent::Unknown, Flags::OPTIONAL);
            }
        }
        Ok(())
    }

    /// Forgets the scopes that have ended, and finds the one that the walk is in.
    fn parent(&mut self, level: &mut Level) -> Parent {
        let lowest = std::mem::replace(&mut level.lowest, level.depth);
        while self.scopes.pop_if(|&mut (_, depth)| depth > lowest).is_some() {}
        match self.scopes.last() {
            Some(&(scope, depth)) if depth == level.depth => Parent::Entry(scope),
            _ if level.depth == Level::FIRST.depth => Parent::Unit,
            _ => Parent::Unknown,
        }
    }

    #[inline(always)]
    fn names(&mut self, die: u32, tag: DwTag, attrs: &Attrs) -> Result<Names> {
        let Functions { offsets, names } = &self.out.functions;
        self.functions_passed +=
            offsets[self.functions_passed..].iter().take_while(|&&at| at < die).count();
        match offsets.get(self.functions_passed) {
            Some(&at) if at == die => Ok(names[self.functions_passed]),
            _ => self.describe(die, tag, attrs),
        }
    }

    #[inline(never)]
    fn describe(&mut self, die: u32, tag: DwTag, attrs: &Attrs) -> Result<Names> {
        let subject = Subject {
            reader: self.reader,
            offset: die,
            tag,
            attrs,
            wants_definition: false,
            wants_parent: false,
        };
        let mut about = describe(self.units, &subject, &mut Vec::new())?;
        if tag == DW_TAG_namespace {
            about.name.get_or_insert(Str::Bytes(cpp::ANONYMOUS_NAMESPACE));
        }
        self.out.keep_names(&about, &self.units.program.budget)
    }

    #[inline(always)]
    fn add(&mut self, name: Text, die: u32, tag: DwTag, parent: Parent, flags: Flags) -> EntryId {
        self.mark(die, flags).unwrap_or_else(|| self.push(name, die, tag, parent, flags))
    }

    /// Marks the DIE's entry from gdb's walk, if that has left one with these `flags`.
    #[inline(always)]
    fn mark(&mut self, die: u32, flags: Flags) -> Option<EntryId> {
        let entries = &mut self.out.entries;
        while !self.gdbs.is_empty() && entries[self.gdbs.start].die.offset < die {
            self.gdbs.start += 1;
        }
        let mut same_die = self.gdbs.clone().take_while(|&at| entries[at].die.offset == die);
        let at = same_die.find(|&at| {
            entries[at].flags & (Flags::LINKAGE | Flags::MISSCOPED | Flags::UNLISTED) == flags
        })?;
        entries[at].flags |= Flags::STANDARD;
        Some(EntryId(at as u32))
    }

    #[inline(always)]
    fn push(
        &mut self,
        name: Text,
        die: u32,
        tag: DwTag,
        parent: Parent,
        mut flags: Flags,
    ) -> EntryId {
        flags |= Flags::STANDARD | Flags::PER_UNIT;
        flags.set(Flags::PARENT_UNKNOWN, parent == Parent::Unknown);
        let parent = if let Parent::Entry(parent) = parent { Some(parent) } else { None };
        let (style, die) = (Style::Verbatim, DieRef { unit: self.reader.id, offset: die });
        self.out.push(Entry { name, style, parent, tag, flags, unit: die.unit, die, definition: 0 })
    }
}

/// Whether it is a function or a label that does not say where it lies.
fn lacks_addresses(abbrev: &Abbrev) -> bool {
    matches!(abbrev.tag, DW_TAG_subprogram | DW_TAG_inlined_subroutine | DW_TAG_label)
        && !abbrev.has_addresses
}
