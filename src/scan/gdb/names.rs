//! The names under which gdb knows a DIE. As a rule that is its `DW_AT_name`, and outside C++ its
//! linkage name too. This file has the exceptions.

use std::borrow::Cow;

use gimli::{DW_TAG_namespace, DW_TAG_subprogram, DW_TAG_variable, DwTag};

use super::scopes::Scopes;
use crate::die::Str;
use crate::error::Result;
use crate::names::{Rules, Style, ada, cpp};
use crate::scan::classify::{Die, Reader, Scope};
use crate::scan::describe::Description;
use crate::scan::entry::{Entry, EntryId, Flags, Text, UnitEntries};

/// An entry whose DIE has a linkage name, that name, and what the DIE is to its children.
pub type Linked<'a> = (EntryId, Str<'a>, Scope);

/// The name of the DIE's own entry, if it gets one.
#[inline(always)]
pub fn plain_name(
    reader: &Reader<'_>,
    rules: &Rules,
    die: &Die<'_>,
    about: &Description<'_>,
    out: &mut UnitEntries,
) -> Result<Option<Text>> {
    let (budget, is_cpp) = (&reader.program.budget, rules.style == Style::Cpp);
    let is_namespace = die.abbrev.tag == DW_TAG_namespace;
    let made_up = match (about.name, about.linkage_name) {
        // Old releases of gcc wrapped a whole unit in a namespace of this name.
        (Some(name), _) if is_namespace && is_cpp && reader.text(name)? == b"::" => None,
        (Some(name), _) => return out.keep(name, budget).map(Some),
        (None, _) if is_namespace => Some(Cow::Borrowed(cpp::ANONYMOUS_NAMESPACE)),
        (None, Some(mangled)) if is_cpp && die.abbrev.class.scope == Scope::Class => {
            cpp::name_from_linkage_name(reader.text(mangled)?).map(Cow::Owned)
        }
        (None, _) => None,
    };
    made_up.map(|name| out.keep(Str::Bytes(&name), budget)).transpose()
}

/// The style of that name. It is the language's, unless GNAT has encoded the packages into the
/// name.
#[inline(always)]
pub fn style(reader: &Reader<'_>, rules: &Rules, about: &Description<'_>) -> Result<Style> {
    Ok(match (rules.style, about.name) {
        (Style::Ada, Some(name)) if ada::clean(reader.text(name)?).is_some() => Style::AdaEncoded,
        (style, _) => style,
    })
}

/// The name of the DIE's second entry, if it gets one.
#[inline(always)]
pub fn linkage_name<'a>(
    reader: &Reader<'a>,
    rules: &Rules,
    tag: DwTag,
    about: &Description<'a>,
) -> Result<Option<(Str<'a>, Style)>> {
    Ok(match (about.linkage_name, about.name, rules.linkage_style) {
        (Some(name), _, Some(style)) => Some((name, style)),
        (Some(name), None, None) if tag == DW_TAG_subprogram => Some((name, Style::Verbatim)),
        (None, Some(name), Some(Style::Ada)) if ada::is_encoded(reader.text(name)?) => {
            Some((name, Style::Ada))
        }
        _ => None,
    })
}

/// Whether the DIE is a function that Ada imports from another language.
#[inline(always)]
pub fn is_ada_import(reader: &Reader<'_>, rules: &Rules, about: &Description<'_>) -> Result<bool> {
    Ok(match (rules.style, about.name, about.linkage_name) {
        (Style::Ada, Some(name), Some(linked)) => {
            ada::is_import(reader.text(name)?, reader.text(linked)?)
        }
        _ => false,
    })
}

/// Adds the entry for [`ada::doubled_name`], if `id` has such a name within its `parent`.
#[cold]
pub fn add_doubled_name(
    reader: &Reader<'_>,
    id: EntryId,
    parent: EntryId,
    out: &mut UnitEntries,
) -> Result<()> {
    let text = |id| reader.text(out.name(id));
    if let Some(doubled) = ada::doubled_name(text(parent)?, text(id)?) {
        let name = out.keep(Str::Bytes(&doubled), &reader.program.budget)?;
        out.push(Entry { name, parent: None, flags: out[id].flags | Flags::MISSCOPED, ..out[id] });
    }
    Ok(())
}

/// Adds the entries of those things of C++ that gdb knows by a name outside their scope.
///
/// - A function or variable with an `asm` label, which is a linkage name that is not mangled. gdb
///   finds it by the label, and by its own name without any scope.
/// - A class that has only a linkage name, as in `typedef struct {...} T`. gdb finds it without any
///   scope.
/// - An inlined method of a local class, whose mangled name has a scope that its entry lacks. If it
///   were not inlined, the symbol table would lead gdb to it.
pub fn add_labels(
    reader: &Reader<'_>,
    linked: &[Linked<'_>],
    scopes: &Scopes,
    out: &mut UnitEntries,
) -> Result<()> {
    for &(id, name, scope) in linked {
        let text = reader.text_onwards(name);
        let is_label = !text.starts_with(b"_Z");
        if !(is_label || text.starts_with(b"_ZZ") && out[id].flags.contains(Flags::INLINE)) {
            continue;
        }
        let unscoped = Entry { parent: None, flags: out[id].flags - Flags::MAIN, ..out[id] };
        if scope != Scope::Class {
            let (name, style) = (out.keep(name, &reader.program.budget)?, Style::Verbatim);
            out.push(Entry { name, style, flags: unscoped.flags | Flags::LINKAGE, ..unscoped });
        }
        if is_label && (out[id].parent.is_some() || !scopes.origins_of(id).is_empty()) {
            out.push(Entry { flags: unscoped.flags | Flags::MISSCOPED, ..unscoped });
        }
    }
    Ok(())
}

/// Adds an entry for each instance of a variable template in a scope, under the name with its
/// arguments. Compilers leave those out of `DW_AT_name`.
pub fn add_variable_instances(
    reader: &Reader<'_>,
    linked: &[Linked<'_>],
    scopes: &mut Scopes,
    out: &mut UnitEntries,
) -> Result<()> {
    for &(id, mangled, _) in linked {
        if out[id].tag != DW_TAG_variable
            || out[id].parent.is_none() && scopes.origins_of(id).is_empty()
        {
            continue;
        }
        if let Some(name) =
            cpp::variable_instance(reader.text(out.name(id))?, reader.text(mangled)?)
        {
            let name = out.keep(Str::Bytes(&name), &reader.program.budget)?;
            scopes.place_like(out.push(Entry { name, ..out[id] }), id);
        }
    }
    Ok(())
}

/// Whether a name leaves out its template arguments, as with clang's `-gsimple-template-names`.
pub fn lacks_template_arguments(reader: &Reader<'_>, name: Str<'_>) -> bool {
    /// A name with no `<` this early is taken to have none.
    const LONGEST_STEM: usize = 256;
    let text = reader.text_onwards(name);
    memchr::memchr2(b'<', 0, &text[..text.len().min(LONGEST_STEM)]).is_none_or(|end| text[end] == 0)
}
