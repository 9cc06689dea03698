//! Walks one unit's DIEs as gdb does, and makes an entry for each that `classify.rs` lists.

#![allow(non_upper_case_globals)]

use std::hash::{BuildHasher, Hash, Hasher};
use std::hint::select_unpredictable;
use std::ops::Range;

use foldhash::quality::RandomState;
use gimli::constants::*;

use super::inlining::Inlining;
use super::names::Linked;
use super::walked::Walked;
use super::{enumerators, names, parts};
use crate::compat::Features;
use crate::die::{DieRef, Marks, ORIGIN};
use crate::dwarf::text_digest;
use crate::error::{Result, refuse};
use crate::limits::MAX_NESTING;
use crate::names::{Rules, Style};
use crate::scan::classify::{self, Circumstances, Die, Reader, Role, Scope, Storage, Units};
use crate::scan::describe::{Description, describe};
use crate::scan::entry::{Entry, EntryId, Flags};
use crate::scan::options::{Consumer, ScanOptions};

/// How much of a unit is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Only the DIEs that have children, and the imports.
    Scopes,
    Names,
    NamesAndAddresses,
}

/// Takes the digest of a run of enumerators, and says whether another unit's copy of it is enough.
pub type IsRepeat<'a> = (&'a RandomState, &'a mut dyn FnMut(u64) -> bool);

/// A walk that has yet to be made.
pub struct Walk<'a, 'p> {
    pub units: &'a Units<'p>,
    pub options: &'a ScanOptions,
    pub reader: &'a Reader<'a>,
    pub rules: &'static Rules,
    pub extent: Extent,
    pub is_repeat: Option<IsRepeat<'a>>,
}

impl<'a, 'p> Walk<'a, 'p> {
    pub fn run(self, out: &mut Walked) -> Result<()> {
        let Walk { units, options, reader, rules, extent, is_repeat } = self;
        let source_file = || {
            let directory = reader.skeleton.unwrap_or(reader).root_text(DW_AT_comp_dir)?;
            Ok(text_digest(text_digest(0, directory), reader.root_text(DW_AT_name)?))
        };
        let source_file =
            source_file().map_err(|e| reader.locate(e, reader.unit.header_size as usize))?;
        let options = match extent {
            Extent::Scopes => ScanOptions::new(options.consumer),
            _ => ScanOptions {
                labels: options.labels && rules.style == Style::Cpp,
                // There, a function without code may be the scope of one that has some.
                storage: options.storage && !rules.nested_functions,
                ..*options
            },
        };
        let new_walker = |out| Walker {
            units,
            options,
            reader,
            rules,
            extent,
            is_repeat: None,
            source_file,
            is_simple: extent == Extent::Names && !rules.nested_functions,
            linked: Vec::new(),
            last_template: None,
            run_end: 0,
            inlining: Inlining::new(reader, &options),
            ranges: Vec::new(),
            out,
        };
        let walk_part = |part: Range<usize>| {
            let mut walker = new_walker(Walked::default());
            let end = walker.children(part.clone(), &Context::default()).ok()?;
            let is_sound = end == part.end || part.end == reader.unit.size as usize;
            is_sound.then_some((walker.out, walker.linked, walker.inlining))
        };

        let mut walker = new_walker(std::mem::take(out));
        // Scopes are found under a lock, which a thread must not hold while it waits for others.
        let is_shared = extent != Extent::Scopes && parts::is_huge(reader);
        if let Some(parts) = is_shared.then(|| parts::map(reader, walk_part)).flatten() {
            for (walked, linked, inlining) in parts {
                let shift = walker.out.append(walked)?;
                let moved = |(id, name, scope): Linked<'a>| (EntryId(id.0 + shift), name, scope);
                walker.linked.extend(linked.into_iter().map(moved));
                walker.inlining.append(inlining);
            }
        } else {
            walker.is_repeat =
                is_repeat.filter(|_| reader.program.fast_paths && !rules.nested_functions);
            walker.children(reader.first_child()..usize::MAX, &Context::default())?;
        }
        walker.finish().map(|walked| *out = walked)
    }
}

struct Walker<'a, 'p> {
    units: &'a Units<'p>,
    options: ScanOptions,
    reader: &'a Reader<'a>,
    rules: &'static Rules,
    extent: Extent,
    /// Whether only names are wanted, of a language without nested functions.
    is_simple: bool,
    is_repeat: Option<IsRepeat<'a>>,
    /// A digest of the name of the unit's source file.
    source_file: u64,
    /// The entries that have linkage names, for [`names::add_labels`].
    linked: Vec<Linked<'a>>,
    /// The last class to have had a template value parameter.
    last_template: Option<EntryId>,
    /// Where the last run of enumerators ends.
    run_end: usize,
    inlining: Inlining<'a>,
    /// For [`classify::storage`].
    ranges: Vec<Range<u64>>,
    out: Walked,
}

/// The scope that an entry belongs to, as far as the walk can tell.
#[derive(Clone, Default)]
struct Placement {
    parent: Option<EntryId>,
    /// Without a parent, the part of `Scopes::origins` that may still give one.
    origins: Range<u32>,
}

/// What a DIE inherits from those around it.
#[derive(Clone, Default)]
struct Context {
    placement: Placement,
    depth: usize,
    /// What else tells definitions here apart. For enumerators, that is the file and line of their
    /// enumeration. For members, it is whether their class is only declared, so that gdb cannot use
    /// them.
    surroundings: u64,
    /// Within a function, that function's own placement, which its entry points share.
    function: Option<Placement>,
}

impl<'a> Walker<'a, '_> {
    /// Adds the entries that can be made only when the whole unit has been seen.
    fn finish(mut self) -> Result<Walked> {
        self.inlining.mark_unused(&mut self.out.entries.entries);
        self.out.in_order = self.out.entries.entries.len();
        for copy in std::mem::take(&mut self.inlining.of_others) {
            self.add_lto_copy(&copy).map_err(|e| self.reader.locate(e, copy.offset as usize))?;
        }
        let Walked { scopes, entries, .. } = &mut self.out;
        if self.options.variable_templates {
            names::add_variable_instances(self.reader, &self.linked, scopes, entries)?;
        }
        names::add_labels(self.reader, &self.linked, scopes, entries).map(|()| self.out)
    }

    /// Walks the list of siblings at the start of `part`. Returns where it ends, or where the first
    /// sibling past the part starts.
    fn children(&mut self, part: Range<usize>, context: &Context) -> Result<usize> {
        if context.depth > MAX_NESTING {
            refuse!("scopes are nested deeper than the limit of {MAX_NESTING}");
        }
        let (reader, mut at) = (self.reader, part.start);
        let end = part.end.min(reader.unit.size as usize);
        let mut wanted = classify::FOR_GDB;
        wanted.set(Marks::HAS_SIBLING_LINK | classify::INLINED_COPY, self.inlining.seeks_others);
        // Blocks are no scopes, so those of a function are walked through without recursion.
        let mut open_blocks = 0usize;
        loop {
            if !self.rules.nested_functions {
                at = reader.skip_siblings(at, wanted);
            }
            let start = at;
            if start >= end {
                return Ok(start);
            }
            let locate = |error| reader.locate(error, start);
            let Some(die) = reader.next_die(&mut at).map_err(locate)? else {
                let Some(rest) = open_blocks.checked_sub(1) else { return Ok(at) };
                open_blocks = rest;
                continue;
            };
            if classify::is_gdb_candidate(&die, self.rules, context.function.is_some())
                && (self.extent != Extent::Scopes || die.abbrev.has_children)
            {
                let is_simple = self.is_simple && die.abbrev.class.is_self_contained;
                let next = match die.as_fast().filter(|_| is_simple) {
                    Some(die) => self.visit::<true>(&die, context),
                    None => self.visit_any(die, context),
                };
                at = next.map_err(locate)?;
            } else if context.function.is_some() && die.abbrev.has_children {
                self.inlining.note(reader, &die).map_err(locate)?;
                open_blocks += 1;
            } else {
                at = self.pass(&die, context).map_err(locate)?;
            }
        }
    }

    /// Takes note of a DIE that gets no entry. Returns where its next sibling starts.
    #[inline(always)]
    fn pass(&mut self, die: &Die<'a>, context: &Context) -> Result<usize> {
        if die.abbrev.marks.contains(classify::IMPORTS_UNIT)
            && let Some(import) = die.get(DW_AT_import)
        {
            self.out.imports.push(self.reader.target(import)?.unit);
        } else if die.abbrev.class.role == Role::TemplateValue
            && self.rules.style == Style::Cpp
            && let Some(class) = context.placement.parent
            && self.last_template.replace(class) != Some(class)
            && names::lacks_template_arguments(self.reader, self.out.entries.name(class))
        {
            self.out.features |= Features::UNNAMED_TEMPLATE_VALUES;
        }
        self.inlining.skip(self.reader, die)
    }

    #[inline(never)]
    fn visit_any(&mut self, die: Die<'a>, context: &Context) -> Result<usize> {
        self.visit::<false>(&die, context)
    }

    /// Adds a candidate's entries, and walks its children if it is a scope. Returns where to go on.
    ///
    /// Nine in ten candidates are `SIMPLE`: they refer to no other DIE, in a walk
    /// that [is simple](Walker::is_simple). For them this is compiled a second time, without the
    /// other cases.
    #[inline(always)]
    fn visit<const SIMPLE: bool>(&mut self, die: &Die<'a>, context: &Context) -> Result<usize> {
        let (reader, rules, tag) = (self.reader, self.rules, die.abbrev.tag);
        let mut placement = match &context.function {
            Some(of_function) if !SIMPLE && tag == DW_TAG_entry_point => of_function.clone(),
            _ => context.placement.clone(),
        };
        let storage = self.storage(die);
        let wants_definition = self.options.definitions
            & (!die.abbrev.class.is_function | matches!(storage, Storage::At(_)));
        let about = match SIMPLE {
            true => Description::of(self.units, reader, die, wants_definition)?,
            false => self.describe(die, wants_definition, &mut placement)?,
        };
        if !SIMPLE && self.extent == Extent::NamesAndAddresses && self.wants_addresses(tag) {
            reader.add_addresses(die, &mut self.out.addresses)?;
        }
        let circumstances = Circumstances {
            is_external: about.is_external,
            is_main: about.is_main,
            is_ada_import: !SIMPLE && names::is_ada_import(reader, rules, &about)?,
            in_function: !SIMPLE && context.function.is_some(),
        };
        let Some(flags) = classify::gdb_flags(die, rules, circumstances) else {
            return self.inlining.skip(reader, die);
        };
        let mut flags = classify::with_storage(flags, &storage);

        let (mut place, mut definition) = (0, 0);
        if wants_definition {
            place = about.digest(context.surroundings);
            // `info types` shows a type that names no file once for each unit's source file.
            let is_fileless = (about.file == 0)
                & (tag != DW_TAG_enumerator)
                & !flags.contains(Flags::DECLARATION);
            flags.set(Flags::FILELESS, is_fileless);
            definition = place ^ select_unpredictable(is_fileless, self.source_file, 0);
        }
        if let Storage::At(range) = storage
            && flags.contains(Flags::ADDRESSED)
        {
            definition = about.digest_at(range, definition);
        }
        let id = self.add_entries::<SIMPLE>(die, tag, (flags, definition), &about, &placement)?;

        if die.abbrev.has_children {
            self.descend(*die, id, placement, (flags, place), context)
        } else if let Some(id) = id.filter(|_| tag == DW_TAG_enumerator && die.end > self.run_end) {
            Ok(self.skip_repeated_run(*die, id, context))
        } else {
            Ok(die.end)
        }
    }

    /// Reads where a function or a variable lies, if that is wanted.
    #[inline]
    fn storage(&mut self, die: &Die<'a>) -> Storage {
        if !(die.abbrev.class.has_storage && self.options.storage) {
            return Storage::Unknown;
        }
        let storage = classify::storage(self.reader, die, &mut self.ranges);
        if matches!(storage, Storage::Abstract) {
            self.inlining.add_instance(die);
        }
        storage
    }

    /// Also adds to `placement` the DIEs that may give this one a scope.
    #[inline(always)]
    fn describe(
        &mut self,
        die: &Die<'a>,
        wants_definition: bool,
        placement: &mut Placement,
    ) -> Result<Description<'a>> {
        let origins = &mut self.out.scopes.origins;
        let (known, wants_scope) =
            (origins.len(), placement.parent.is_none() & self.rules.has_scopes);
        let wanted = wants_scope.then_some(&mut *origins);
        let about = describe(self.units, self.reader, die, wants_definition, wanted)?;
        if origins.len() != known {
            placement.origins = known as u32..origins.len() as u32;
        }
        Ok(about)
    }

    /// Adds an entry for each of the DIE's names, and returns that of its plain name.
    #[inline(always)]
    fn add_entries<const SIMPLE: bool>(
        &mut self,
        die: &Die<'a>,
        tag: DwTag,
        (flags, definition): (Flags, u64),
        about: &Description<'a>,
        placement: &Placement,
    ) -> Result<Option<EntryId>> {
        let (reader, rules, Walked { entries, scopes, .. }) =
            (self.reader, self.rules, &mut self.out);
        let style = if SIMPLE { rules.style } else { names::style(reader, rules, about)? };
        let is_scoped = SIMPLE || style != Style::AdaEncoded;
        let (parent, unit) = (placement.parent.filter(|_| is_scoped), reader.id);
        let at = DieRef { unit, offset: die.offset };
        let entry = |name| Entry { name, style, parent, tag, flags, unit, die: at, definition };

        let mut id = None;
        if let Some(name) = names::plain_name(reader, rules, die, about, entries)? {
            let id = *id.insert(entries.push(entry(name)));
            if !placement.origins.is_empty() && placement.parent.is_none() && is_scoped {
                scopes.out_of_line.push((id, placement.origins.clone()));
            }
            if let Some(name) = about.linkage_name.filter(|_| self.options.labels) {
                self.linked.push((id, name, die.abbrev.class.scope));
            }
        }
        if let Some((name, style)) = names::linkage_name(reader, rules, tag, about)?
            && !flags.contains(Flags::UNLISTED)
            && self.extent != Extent::Scopes
        {
            let name = entries.keep(name, &reader.program.budget)?;
            let flags = (flags - Flags::MAIN) | Flags::LINKAGE;
            entries.push(Entry { style, parent: None, flags, ..entry(name) });
        }
        if !SIMPLE && let (Style::Ada, Some(id), Some(parent)) = (style, id, parent) {
            names::add_doubled_name(reader, id, parent, entries)?;
        }
        Ok(id)
    }

    /// Walks the children of the DIE whose entry is `id`, or skips them. Returns where they end.
    #[inline(always)]
    fn descend(
        &mut self,
        die: Die<'a>,
        id: Option<EntryId>,
        placement: Placement,
        (flags, place): (Flags, u64),
        outer: &Context,
    ) -> Result<usize> {
        let mut inner = Context { placement, depth: outer.depth + 1, ..Context::default() };
        // The entry that the children get for a parent. Without one, they are placed as this DIE
        // is.
        let parent = match die.abbrev.class.scope {
            Scope::Namespace => id,
            Scope::Enumeration => {
                inner.surroundings = place;
                id.filter(|_| die.flag(DW_AT_enum_class))
            }
            Scope::Module if id.is_some() => id,
            Scope::Class if id.is_some() && self.rules.has_scopes => {
                inner.surroundings = flags.contains(Flags::DECLARATION).into();
                id
            }
            Scope::Function if id.is_some() && self.rules.nested_functions => {
                inner.function = Some(inner.placement.clone());
                id
            }
            _ => return self.inlining.skip(self.reader, &die),
        };
        let Some(parent) = parent else { return self.children(die.end..usize::MAX, &inner) };
        inner.placement = Placement { parent: Some(parent), origins: 0..0 };
        self.out.scopes.enter(parent, die.end as u32);
        let end = self.children(die.end..usize::MAX, &inner)?;
        self.out.scopes.leave(end as u32);
        Ok(end)
    }

    /// Returns where to go on after the enumerator `first`: past its run, if that is a repeat. The
    /// first keeps its entry `id` either way, since that is what gets its scopes listed.
    #[inline(never)]
    fn skip_repeated_run(&mut self, first: Die<'a>, id: EntryId, context: &Context) -> usize {
        let Some((hasher, is_repeat)) = &mut self.is_repeat else {
            self.run_end = usize::MAX;
            return first.end;
        };
        let (Walked { entries, scopes, .. }, mut digest) = (&self.out, hasher.build_hasher());
        (entries[id].flags, entries[id].style, context.surroundings).hash(&mut digest);
        let (end, is_usable) = enumerators::digest_run(first, &mut digest);
        self.run_end = end;
        let is_usable = is_usable && enumerators::digest_scopes(entries, scopes, id, &mut digest);
        if is_usable && is_repeat(digest.finish()) { end } else { first.end }
    }

    /// Lists a function that LTO has inlined into this unit from another.
    fn add_lto_copy(&mut self, copy: &Die<'a>) -> Result<()> {
        // What a partial unit describes is listed for all units that import it.
        if self.units.referenced(self.reader.target(copy.value_or_zero(ORIGIN))?.unit)?.is_partial()
        {
            return Ok(());
        }
        let (mut placement, flags) = (Placement::default(), Flags::PER_UNIT | Flags::INLINE);
        let about = self.describe(copy, false, &mut placement)?;
        self.add_entries::<false>(copy, DW_TAG_subprogram, (flags, 0), &about, &placement).map(drop)
    }

    /// With `.debug_names` the addresses end up in `.debug_aranges`, and lldb finds no variable at
    /// an address that is listed there.
    fn wants_addresses(&self, tag: DwTag) -> bool {
        tag != DW_TAG_variable || self.options.consumer != Consumer::Both || self.rules.seeks_data
    }
}
