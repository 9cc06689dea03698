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
