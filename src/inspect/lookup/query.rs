//! What a user can ask `lookup` for: a name, a mangled name or an address.

use crate::names::cpp;

pub enum Query<'q> {
    Name(&'q [u8]),
    /// A C++ or Rust symbol, and the name that it stands for.
    Mangled(&'q [u8], String),
    Address(u64),
}

impl<'q> Query<'q> {
    pub fn parse(text: &'q [u8]) -> Query<'q> {
        let mangled = || demangled(text).map(|name| Query::Mangled(text, name));
        address(text).map(Query::Address).or_else(mangled).unwrap_or(Query::Name(text))
    }

    /// The names to search for.
    pub fn names(&self) -> Vec<&[u8]> {
        match self {
            Query::Name(name) => vec![name],
            Query::Mangled(symbol, name) => vec![symbol, name.as_bytes()],
            Query::Address(_) => Vec::new(),
        }
    }

    /// Each name that matches holds one of these words, if there are such words.
    pub fn telling_words(&self) -> Option<Vec<Vec<u8>>> {
        let mut words = Vec::new();
        for reading in self.names().into_iter().flat_map(cpp::readings) {
            words.extend(cpp::telling_words(&reading)?.into_iter().map(Vec::from));
        }
        words.sort_unstable();
        words.dedup();
        Some(words)
    }
}

fn address(query: &[u8]) -> Option<u64> {
    let digits = query.strip_prefix(b"0x").or(query.strip_prefix(b"0X"))?;
    u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

/// The name that a C++ or Rust symbol stands for, without a function's parameters.
fn demangled(query: &[u8]) -> Option<String> {
    let symbol = str::from_utf8(query).ok().filter(|symbol| symbol.starts_with('_'))?;
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        return Some(format!("{rust:#}"));
    }
    let without_clone_suffix = symbol.split('.').next()?;
    cpp::demangle(without_clone_suffix.as_bytes())
}
