//! Walks one unit's DIEs, and decides which get an entry, as gdb's own reader does.
//!
//! Only scopes are entered: namespaces, modules, structures and enumerations, and in Ada and
//! Fortran functions. Everything else is stepped over with its children.

#![allow(non_upper_case_globals)]

mod entries;
mod functions;
mod inlined;
mod labels;
mod naming;
mod repeats;
mod templates;

use std::hint::select_unpredictable;
use std::ops::Range;

use gimli::constants::*;

use self::entries::place;
pub use self::repeats::Repeats;
use super::Consumer;
use super::abbrev::Abbrev;
use super::attrs::{Attrs, Slot, Value};
use super::cursor::truncated;
use super::entry::{DieRef, Entry, EntryId, Flags, Scope, Text, UnitEntries};
use super::mold::{Cast, Molds};
use super::reader::Reader;
use super::role::{Role, is_function, is_structure};
use super::strings::Str;
use super::units::Units;
use crate::dwarf::text_digest;
use crate::error::{Result, refuse};
use crate::limits::MAX_NESTING;
use crate::names::{Rules, Style};

/// How much of a unit is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Only the DIEs that have children, and the imports.
    Scopes,
    Names,
    NamesAndAddresses,
}

/// Walks the unit into `out`. Displaced entries have no parents yet. Some of what `repeats` has
/// met in an earlier unit is left out.
pub fn walk(
    units: &Units<'_>,
    reader: &Reader<'_>,
    rules: &'static Rules,
    extent: Extent,
    repeats: Option<&mut Repeats>,
    out: &mut UnitEntries,
) -> Result<()> {
    let owner = reader.skeleton.unwrap_or(reader);
    let root = reader.unit.header_size as usize;
    let unit_file = (|| {
        let directory = text_digest(0, owner.root_text(Slot::CompDir)?);
        Ok(text_digest(directory, reader.root_text(Slot::Name)?))
    })();
    let unit_file = unit_file.map_err(|error| reader.locate(error, root))?;
    let wants_definitions = units.facts.definitions && extent != Extent::Scopes;
    let keeps_functions = units.facts.consumer == Consumer::Both && extent != Extent::Scopes;
    let has_short_ways = units.program.fast_paths
        && units.facts.sought.is_none()
        && !rules.nested_functions
        && !reader.cursor(0).big_endian;
    let mut walker = Walker {
        units,
        reader,
        rules,
        extent,
        wants_definitions,
        keeps_functions,
        unit_file,
        files: &[],
        molds: if has_short_ways { Molds::new(rules, extent) } else { Molds::NONE },
        linked: (units.facts.labels && rules.style == Style::Cpp && extent != Extent::Scopes)
            .then(Vec::new),
        with_values: Vec::new(),
        uses_heads: has_short_ways && extent == Extent::Names,
        repeats,
        run_end: 0,
        out,
    };
    walker.children(reader.children, &Context::default(), &mut Attrs::new())?;
    walker.out.has_unnamed_values = walker.has_unnamed_values();
    walker.out.walked = walker.out.entries.len();
    if units.facts.lto_copies && reader.abbrevs.may_inline_other_unit && extent != Extent::Scopes {
        walker.add_copies_from_other_units()?;
    }
    walker.add_labels()
}

struct Walker<'a, 'p> {
    units: &'a Units<'p>,
    reader: &'a Reader<'a>,
    rules: &'static Rules,
    extent: Extent,
    wants_definitions: bool,
    /// Whether to fill [`UnitEntries::functions`].
    keeps_functions: bool,
    /// The digest of the unit's own source file.
    unit_file: u64,
    /// The digests of the unit's files, once they have been read.
    files: &'a [u64],
    molds: Molds,
    /// The entries whose linkage names may prove to be labels, if those are wanted.
    linked: Option<Vec<(EntryId, Str<'a>)>>,
    /// The classes that have a template value parameter.
    with_values: Vec<EntryId>,
    uses_heads: bool,
    repeats: Option<&'a mut Repeats>,
    /// Where the last run of enumerators ends.
    run_end: usize,
    out: &'a mut UnitEntries,
}

/// Where entries belong.
#[derive(Clone, Default)]
struct Home {
    parent: Option<EntryId>,
    /// Without a parent, the part of [`UnitEntries::origins`] that may still give one.
    origins: Range<u32>,
}

/// What a DIE inherits from those around it.
#[derive(Clone, Default)]
struct Context {
    home: Home,
    /// The innermost of [`UnitEntries::scopes`].
    scope: Option<u32>,
    depth: usize,
    /// What else tells definitions here apart: an enumeration's file and line, which its
    /// enumerators lack; or that the class is a mere stub, whose members gdb cannot use.
    surroundings: u64,
    /// In a function, its home and whether it is global: its entry points share both.
    function: Option<(Home, Flags)>,
}

/// What the children of a DIE depend on.
struct Owner {
    tag: DwTag,
    id: Option<EntryId>,
    flags: Flags,
    is_enum_class: bool,
    place: u64,
}

impl<'a> Walker<'a, '_> {
    /// Walks the DIEs from `at` to the null entry that ends them, and returns where that ends.
    fn children(&mut self, at: usize, context: &Context, attrs: &mut Attrs) -> Result<usize> {
        if context.depth > MAX_NESTING {
            refuse!("scopes are nested deeper than the limit of {MAX_NESTING}");
        }
        let reader = self.reader;
        let mut cursor = reader.cursor(at);
        // Blocks are no scopes, so a function's are walked through without recursion.
        let mut open_blocks = 0usize;
        loop {
            if !self.rules.nested_functions {
                reader.abbrevs.hops.over_siblings(&mut cursor);
            }
            let die = cursor.at;
            // Returns false at the null entry that ends these children.
            let mut step = || {
                let code = cursor.uleb128()?;
                if code == 0 {
                    return Ok(open_blocks.checked_sub(1).map(|rest| open_blocks = rest).is_some());
                }
                let abbrev = reader.abbrevs.get(code)?;
                if let Some(cast) = self.molds.cast(abbrev, cursor)
                    && let Some(name) = reader.name_in(cast.name())?
                {
                    cursor.at = self.visit_cast(die as u32, name, cast, context, attrs)?;
                    // The first of a run keeps its entry, since that gets its scopes listed.
                    if abbrev.tag == DW_TAG_enumerator
                        && die >= self.run_end
                        && let Some(run) = self.run(abbrev, die, context)
                    {
                        self.run_end = run.end;
                        cursor.at = if run.is_repeat { run.end } else { cursor.at };
                    }
                    return Ok(true);
                }
                if abbrev.role == Role::TemplateValue {
                    self.note_template_value(context);
                }
                if self.matters(abbrev, context)
                    && !(abbrev.tag == DW_TAG_subprogram
                        && self.add_function(die as u32, abbrev, context)?)
                {
                    cursor.at = self.visit(die as u32, abbrev, cursor.at, context, attrs)?;
                } else if context.function.is_some() && abbrev.has_children {
                    abbrev.read(&mut cursor, attrs)?;
                    open_blocks += 1;
                } else if let Some(next) = reader.abbrevs.hops.sibling_of(reader.cursor(die)) {
                    cursor.at = next;
                } else if reader.skip_die(abbrev, &mut cursor)? {
                    cursor.at = reader.skip_children(cursor.at)?;
                }
                if cursor.at > cursor.data.len() { Err(truncated()) } else { Ok(true) }
            };
            if die >= reader.unit.size as usize
                || !step().map_err(|error| reader.locate(error, die))?
            {
                return Ok(cursor.at);
            }
        }
    }

    #[inline(always)]
    fn matters(&self, abbrev: &Abbrev, context: &Context) -> bool {
        match abbrev.role {
            Role::Skip | Role::TemplateValue => false,
            Role::Import => true,
            Role::FunctionDeclaration => self.rules.style == Style::Ada,
            Role::Candidate if context.function.is_some() => is_function(abbrev.tag),
            Role::Candidate => abbrev.has_children || self.extent != Extent::Scopes,
        }
    }

    /// Deals with a DIE whose attributes start at `at`, and with its children. Returns where they
    /// end.
    #[inline(never)]
    fn visit(
        &mut self,
        die: u32,
        abbrev: &Abbrev,
        at: usize,
        context: &Context,
        attrs: &mut Attrs,
    ) -> Result<usize> {
        let mut cursor = self.reader.cursor(at);
        abbrev.read(&mut cursor, attrs)?;
        let inner = match attrs.get(Slot::Import) {
            Some(import) if abbrev.role == Role::Import => {
                self.out.imports.push(self.reader.target(import)?.unit);
                None
            }
            _ if abbrev.role == Role::Import => None,
            _ => self.candidate(die, abbrev, attrs, context)?,
        };
        if !abbrev.has_children {
            return Ok(cursor.at);
        }
        self.descend(inner, attrs.get(Slot::Sibling), cursor.at, context, attrs)
    }

    /// As [`Walker::visit`], for a DIE that differs from an earlier one only in a few values.
    #[inline(always)]
    fn visit_cast(
        &mut self,
        die: u32,
        name: Str<'_>,
        cast: Cast<'_>,
        context: &Context,
        attrs: &mut Attrs,
    ) -> Result<usize> {
        let (Cast { abbrev, end, .. }, (number, line, measure)) = (cast, cast.definition());
        let (tag, has_file) = (abbrev.tag, abbrev.present.has(Slot::DeclFile));
        let file = match self.files.get(number as usize) {
            Some(&file) => select_unpredictable(has_file, file, 0),
            None if self.wants_definitions && has_file => self.first_file(number)?,
            None => 0,
        };
        let place = place(file, line, measure, context);
        let (flags, definition) = self.define(self.wants_definitions, tag, cast.flags, file, place);
        let (name, style, unit) = (self.keep(name)?, self.rules.style, self.reader.id);
        let (parent, die) = (context.home.parent, DieRef { unit, offset: die });
        let entry = Entry { name, style, parent, tag, flags, unit, die, definition };
        let id = self.add(entry, &context.home);
        if let Some(value) = cast.linkage_name() {
            self.note_linkage_name(id, self.reader.name_in(value)?);
        }
        if !abbrev.has_children {
            return Ok(end);
        }
        let owner = Owner { tag, id: Some(id), flags, is_enum_class: cast.is_enum_class(), place };
        let inner = self.inner_context(owner, context.home.clone(), context);
        self.descend(inner, cast.sibling(), end, context, attrs)
    }

    #[cold]
    fn first_file(&mut self, number: u64) -> Result<u64> {
        let file = self.units.file(self.reader, number)?;
        self.files = self.reader.known_files();
        Ok(file)
    }

    /// Walks the children at `at` if they have an `inner` context, or else gets over them. Returns
    /// where they end.
    #[inline(always)]
    fn descend(
        &mut self,
        inner: Option<Context>,
        sibling: Option<Value>,
        at: usize,
        context: &Context,
        attrs: &mut Attrs,
    ) -> Result<usize> {
        let Some(mut inner) = inner else { return self.reader.skip_children_of(sibling, at) };
        let Some(entry) = inner.home.parent.filter(|&entry| Some(entry) != context.home.parent)
        else {
            return self.children(at, &inner, attrs);
        };
        let start = at as u32;
        let scope = self.out.push_scope(Scope { start, end: start, entry, outer: context.scope });
        inner.scope = Some(scope as u32);
        let end = self.children(at, &inner, attrs)?;
        self.out.scopes[scope].end = end as u32;
        Ok(end)
    }

    /// The context for the children of a DIE that belongs to `home`, if they are to be walked.
    #[inline(always)]
    fn inner_context(&self, owner: Owner, home: Home, outer: &Context) -> Option<Context> {
        let Owner { tag, id, flags, is_enum_class, place } = owner;
        let within = |home| Context {
            home,
            scope: outer.scope,
            depth: outer.depth + 1,
            ..Context::default()
        };
        let inside = id.map(|id| within(Home { parent: Some(id), origins: 0..0 }));
        match tag {
            DW_TAG_namespace => inside.or_else(|| Some(within(home))),
            DW_TAG_module => inside,
            DW_TAG_enumeration_type => {
                let inner = inside.filter(|_| is_enum_class).unwrap_or_else(|| within(home));
                Some(Context { surroundings: place, ..inner })
            }
            DW_TAG_subprogram if self.rules.nested_functions => {
                inside.map(|inner| Context { function: Some((home, flags)), ..inner })
            }
            _ if is_structure(tag) && self.rules.has_scopes => inside.map(|inner| Context {
                surroundings: flags.contains(Flags::DECLARATION).into(),
                ..inner
            }),
            _ => None,
        }
    }

    #[inline(always)]
    fn keep(&mut self, name: Str<'_>) -> Result<Text> {
        self.out.keep(name, &self.units.program.budget)
    }

    fn copy(&mut self, text: &[u8]) -> Result<Text> {
        self.out.copy(text, &self.units.program.budget)
    }
}
