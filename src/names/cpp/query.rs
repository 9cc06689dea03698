//! A name as a user may type it: qualified, spelled in any way, perhaps with parameters.

use super::canonicalize;
use crate::names::Dialect;

/// What `query` may stand for. It is not known to be C++, so it is also taken as it is.
pub fn readings(query: &[u8]) -> Vec<Vec<u8>> {
    let query = query.trim_ascii();
    let keywords = [&b"struct "[..], b"class ", b"union ", b"enum "];
    let name = keywords.iter().find_map(|keyword| query.strip_prefix(*keyword)).unwrap_or(query);
    let mut readings = vec![query.to_vec(), canonical(name)];
    readings.extend(without_parameters(name).map(canonical));
    readings.dedup();
    readings.retain(|reading| !reading.is_empty());
    readings
}

/// Words of which the last component of any name with this reading holds one, however it is spelled.
pub fn telling_words(reading: &[u8]) -> Option<Vec<&[u8]>> {
    // This is the only word that a canonical spelling can add.
    telling_word(reading)
        .map(|word| if word == b"int" { vec![word, b"signed", b"unsigned"] } else { vec![word] })
}

fn telling_word(reading: &[u8]) -> Option<&[u8]> {
    let is_gap = |byte: &u8| !byte.is_ascii_alphanumeric() && *byte != b'_';
    let component = *components(reading).last()?;
    if component.strip_prefix(b"operator").and_then(<[u8]>::first).is_some_and(is_gap) {
        return Some(b"operator");
    }
    let before_brackets = || {
        let (word, rest) = component.split_at(component.iter().position(is_gap)?);
        matches!(rest, [b'<' | b'(', .., b'>' | b')']).then_some(word)
    };
    let word = before_brackets().or_else(|| component.rsplit(is_gap).next())?;
    // To Ada, this separates components.
    let word = memchr::memmem::rfind(word, b"__").map_or(word, |at| &word[at + 2..]);
    word.first().is_some_and(|first| !first.is_ascii_digit()).then_some(word)
}

/// Canonicalizes each component by itself, as the table does.
fn canonical(name: &[u8]) -> Vec<u8> {
    let canonical = components(name).into_iter().map(<[u8]>::trim_ascii).map(|component| {
        canonicalize(component)
            .map_or(component.into(), |all| all.get(Dialect::Gdb17, component).into())
    });
    canonical.collect::<Vec<Vec<u8>>>().join(&b"::"[..])
}

fn components(name: &[u8]) -> Vec<&[u8]> {
    let mut start = 0;
    let mut up_to = |end: usize| &name[std::mem::replace(&mut start, end + 2)..end];
    scope_ends(name).chain([name.len()]).map(&mut up_to).collect()
}

/// The offset of each `::` outside brackets. After an operator's name, brackets no longer pair up.
pub fn scope_ends(name: &[u8]) -> impl Iterator<Item = usize> {
    let (mut bytes, mut start, mut depth) = (name.iter().enumerate(), 0, 0usize);
    std::iter::from_fn(move || {
        loop {
            match bytes.next()? {
                (_, b'<' | b'(') => depth += 1,
                (at, b'>') if name[..at].ends_with(b" -") => {}
                (_, b'>' | b')') => depth = depth.saturating_sub(1),
                (at, b':') if depth == 0 && at >= start && name[at..].starts_with(b"::") => {
                    start = at + 2;
                    return Some(at);
                }
                (at, b' ') if name[start..at].trim_ascii_start() == b"operator" => return None,
                _ => {}
            }
        }
    })
}

/// `f` for `f(int (*)()) const`.
fn without_parameters(name: &[u8]) -> Option<&[u8]> {
    let close = memchr::memrchr(b')', name)?;
    if !name[close + 1..].iter().all(|byte| byte.is_ascii_lowercase() || b" &".contains(byte)) {
        return None;
    }
    let mut depth = 0;
    let open = name[..=close].iter().rposition(|&byte| {
        depth += i32::from(byte == b')') - i32::from(byte == b'(');
        depth == 0
    })?;
    Some(&name[..open])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_telling_word_is_one_that_no_spelling_changes() {
        for (reading, word) in [
            ("geo::Canvas::~Canvas", Some("Canvas")),
            ("std::vector<long, std::allocator<long> >", Some("vector")),
            ("Box<int>::get(geo::Point)", Some("get")),
            ("main.(*Point).Move", Some("Move")),
            ("pck__sub", Some("sub")),
            ("unsigned long", Some("long")),
            ("Point::operator<(int)", Some("operator")),
            ("(anonymous namespace)", None),
            ("{impl#0}", None),
            ("", None),
        ] {
            assert_eq!(telling_word(reading.as_bytes()), word.map(str::as_bytes), "{reading}");
        }
    }
}
