//! Notes what has been inlined into a unit's functions, whose bodies gdb's walk would otherwise
//! skip. There are two reasons to look, and most units have neither.
//!
//! - `DW_AT_inline` should tell whether an abstract instance has inlined copies. But gcc gives each
//!   constructor and destructor one that is "not inlined", and then inlines it all the same.
//! - LTO inlines functions from other units, of which this one says nothing outside its bodies.

use gimli::DW_AT_producer;
use hashbrown::HashSet;

use crate::die::{Class, ORIGIN, Value};
use crate::error::Result;
use crate::scan::classify::{
    self, CALL_SITE, Die, HOLDS_NO_NAMES, INLINED_COPY, INLINES_OTHER_UNIT, Reader, Storage,
};
use crate::scan::entry::Entry;
use crate::scan::options::ScanOptions;

#[derive(Default)]
pub struct Inlining<'a> {
    /// Whether to find the abstract instances that have no copy.
    checks_instances: bool,
    /// Whether to find the copies of other units' functions. They may lie below any DIE.
    pub seeks_others: bool,
    searches_functions: bool,
    /// The offsets of the DIEs that are [`Storage::Abstract`], in order.
    instances: Vec<u32>,
    /// Those of the DIEs that inlined copies refer to.
    inlined: Vec<u32>,
    /// The references that may lead to another unit.
    seen: HashSet<Value>,
    /// The first copy for each that does.
    pub of_others: Vec<Die<'a>>,
}

impl<'a> Inlining<'a> {
    pub fn new(reader: &Reader<'_>, options: &ScanOptions) -> Inlining<'a> {
        let marks = reader.abbrevs.marks;
        // The copies of a partial unit's instances lie in its importers. And optimized code inlines
        // nearly all constructors, in bodies that take long to search.
        let checks_instances =
            options.storage && !reader.is_partial() && !marks.contains(INLINED_COPY | CALL_SITE);
        let seeks_others =
            options.lto_copies && marks.contains(INLINES_OTHER_UNIT) && may_be_from_lto(reader);
        let searches_functions = seeks_others || checks_instances && marks.contains(INLINED_COPY);
        Inlining { checks_instances, seeks_others, searches_functions, ..Inlining::default() }
    }

    pub fn add_instance(&mut self, die: &Die<'_>) {
        self.instances.extend(self.checks_instances.then_some(die.offset));
    }

    /// Returns where the DIE and its children end. It notes the copies among them, if they are
    /// wanted.
    #[inline(always)]
    pub fn skip(&mut self, reader: &Reader<'a>, die: &Die<'a>) -> Result<usize> {
        if self.searches_functions && (self.seeks_others || die.abbrev.class.is_function) {
            self.search(reader, *die)
        } else {
            reader.next_sibling(die)
        }
    }

    #[inline(never)]
    fn search(&mut self, reader: &Reader<'a>, die: Die<'a>) -> Result<usize> {
        self.note(reader, &die)?;
        if !die.abbrev.has_children {
            return Ok(die.end);
        }
        reader.descendants(die.end, INLINED_COPY, HOLDS_NO_NAMES, |copy, _| self.note(reader, copy))
    }

    /// Notes the DIE, if it is an inlined copy.
    #[inline]
    pub fn note(&mut self, reader: &Reader<'a>, die: &Die<'a>) -> Result<()> {
        let is_wanted = self.searches_functions && die.abbrev.marks.contains(INLINED_COPY);
        let Some(origin) = is_wanted.then(|| die.get(ORIGIN)).flatten() else { return Ok(()) };
        let own = if origin.class == Class::UnitReference {
            origin.raw as u32
        } else if !self.seen.insert(origin) {
            return Ok(());
        } else if let target = reader.target(origin)?
            && target.unit == reader.id
        {
            target.offset
        } else {
            self.of_others.extend(self.seeks_others.then_some(*die));
            return Ok(());
        };
        self.inlined.extend(self.checks_instances.then_some(own));
        Ok(())
    }

    /// Adds what has been noted of a `later` part of the unit.
    pub fn append(&mut self, later: Inlining<'a>) {
        self.instances.extend(later.instances);
        self.inlined.extend(later.inlined);
        let is_new = |copy: &Die<'a>| self.seen.insert(copy.value_or_zero(ORIGIN));
        self.of_others.extend(later.of_others.into_iter().filter(is_new));
    }

    /// Marks those of the unit's entries that belong to an instance without copies.
    pub fn mark_unused(&mut self, entries: &mut [Entry]) {
        if self.instances.is_empty() {
            return;
        }
        self.inlined.sort_unstable();
        self.instances.retain(|offset| self.inlined.binary_search(offset).is_err());
        // The entries are in the order of their DIEs too.
        let mut unused = self.instances.drain(..).peekable();
        for entry in entries {
            while unused.next_if(|&offset| offset < entry.die.offset).is_some() {}
            if unused.peek() == Some(&entry.die.offset) {
                entry.flags = classify::with_storage(entry.flags, &Storage::None);
            }
        }
    }
}

/// gcc names its link-time compiler as a producer. Its other units inline nothing but their own
/// functions, which dwz may then have moved to a partial unit.
fn may_be_from_lto(reader: &Reader<'_>) -> bool {
    let producer = reader.root_text(DW_AT_producer).unwrap_or_default();
    !producer.starts_with(b"GNU ") || producer.starts_with(b"GNU GIMPLE")
}
