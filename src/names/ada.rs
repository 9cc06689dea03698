//! Ada: GNAT encodes a name's packages into it (`pck__sub`), and adds suffixes of its own.
//!
//! gdb looks for the encoded name without those suffixes.

use memchr::memmem;

use super::spelling::{Canonical, Older};

/// Whether the name holds its packages, and so serves as a linkage name too.
pub fn is_encoded(name: &[u8]) -> bool {
    memmem::find(name, b"__").is_some()
}

/// Whether a function's declaration stands for `pragma Import`, which gdb treats as a function.
pub fn is_import(name: &[u8], linkage_name: &[u8]) -> bool {
    name != linkage_name && !linkage_name.starts_with(b"_") && !name.starts_with(b"__builtin")
}

/// A second name that gdb 18 gives a plain name within an encoded one, in which it spells the
/// packages twice: `n` within `a__b` is `a__a__b__n` too.
pub fn doubled_name(scope: &[u8], name: &[u8]) -> Option<Vec<u8>> {
    let cleaned = clean(scope).filter(|_| !is_encoded(name))?;
    let packages = memmem::rfind(&cleaned, b"__")?;
    Some([&cleaned[..packages], scope, name].join(&b"__"[..]))
}

/// The name with `__` for each dot, if it has one.
pub fn without_dots(name: &[u8]) -> Option<Vec<u8>> {
    name.contains(&b'.')
        .then(|| name.split(|&byte| byte == b'.').collect::<Vec<_>>().join(&b"__"[..]))
}

/// Before gdb 17, `info types pck.p` searches the index for the name as Ada source spells it.
pub fn canonicalize(name: &[u8]) -> Option<Canonical> {
    let cleaned = clean(name)?;
    let mut dotted = Vec::new();
    let mut rest = &cleaned[..];
    while let Some(at) = memmem::find(rest, b"__") {
        dotted.extend([&rest[..at], b"."].concat());
        rest = &rest[at + 2..];
    }
    dotted.extend(rest);
    // Every version of the index has gdb 15's spellings, and `lookup` shows them.
    Some(Canonical { newest: cleaned, gdb15: Older::Own(dotted), gdb10: Older::AsNewest })
}

/// The name without GNAT's additions, if it is an encoded name that gdb can make sense of.
pub fn clean(name: &[u8]) -> Option<Vec<u8>> {
    is_encoded(name).then_some(())?;
    let name = name.strip_prefix(b"_ada_").unwrap_or(name);
    let name = name.strip_prefix(b"___ghost_").unwrap_or(name);
    if name.starts_with(b"_") {
        return None;
    }
    // The optimizer's own suffix, as in `f.cold`, stays.
    let letters = count_last(name, u8::is_ascii_alphabetic);
    let (name, clone_suffix) = match name[..name.len() - letters].strip_suffix(b".") {
        Some(stem) if letters != 0 => name.split_at(stem.len()),
        _ => (name, &[][..]),
    };
    let inner = drop_inner_marks(drop_suffixes(name)?)?;
    // Ada's own names are in lower case, but for the `O` of an operator such as `pck__Oadd`.
    let starts_component = |at: usize| at == 0 || inner[..at].ends_with(b"__");
    let is_internal = |(at, byte): (usize, &u8)| {
        *byte == b' ' || byte.is_ascii_uppercase() && !(*byte == b'O' && starts_component(at))
    };
    if inner.iter().enumerate().any(is_internal) {
        return None;
    }
    Some([&without_dots(&inner).unwrap_or(inner), clone_suffix].concat())
}

fn drop_suffixes(name: &[u8]) -> Option<&[u8]> {
    let mut name = drop_number(name, &[b".", b"$", b"___", b"__"]);
    if let [stem @ .., b'N'] = name
        && stem.last().is_some_and(is_lower_or_digit)
    {
        name = stem;
    }
    if let Some(at) = memmem::find(name, b"___") {
        match name.get(at + 3) {
            Some(b'X') => name = &name[..at],
            Some(_) => return None,
            None => {}
        }
    }
    for body_mark in [&b"TKB"[..], b"TB", b"B"] {
        name = name.strip_suffix(body_mark).unwrap_or(name);
    }
    Some(drop_number(name, &[b"__", b"$"]))
}

/// Drops the number that tells overloads apart, with the first of `leads` that precedes it.
fn drop_number<'n>(name: &'n [u8], leads: &[&[u8]]) -> &'n [u8] {
    let digits = count_last(name, u8::is_ascii_digit);
    let stem = &name[..name.len() - digits];
    leads.iter().find_map(|lead| stem.strip_suffix(*lead)).filter(|_| digits != 0).unwrap_or(name)
}

/// Drops the marks of tasks, protected objects, blocks, entries and bodies.
fn drop_inner_marks(name: &[u8]) -> Option<Vec<u8>> {
    let mut cleaned: Vec<u8> = Vec::with_capacity(name.len());
    let mut rest = name;
    while let [byte, after @ ..] = rest {
        let previous = cleaned.last();
        if rest.starts_with(b"TK__") {
            rest = &rest[2..];
        } else if rest.starts_with(b"N__") && previous.is_some_and(is_lower_or_digit) {
            rest = after;
        } else if let Some(after @ [b'_', b'_', ..]) = after_number(rest, b"__B_") {
            rest = after;
        } else if let Some([b's', after @ ..]) = after_number(rest, b"_E")
            && matches!(after, [] | [b'_', ..])
        {
            rest = after;
        } else if *byte == b'X' && previous.is_some_and(u8::is_ascii_alphanumeric) {
            return after.iter().all(|byte| b"bn".contains(byte)).then_some(cleaned);
        } else {
            cleaned.push(*byte);
            rest = after;
        }
    }
    Some(cleaned)
}

/// What follows `lead` and one or more digits.
fn after_number<'n>(text: &'n [u8], lead: &[u8]) -> Option<&'n [u8]> {
    let rest = text.strip_prefix(lead)?;
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    (digits != 0).then(|| &rest[digits..])
}

fn count_last(name: &[u8], matches: fn(&u8) -> bool) -> usize {
    name.iter().rev().take_while(|byte| matches(byte)).count()
}

fn is_lower_or_digit(byte: &u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit()
}
