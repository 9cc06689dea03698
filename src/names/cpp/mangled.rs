//! The few names that DWARF has only within a linkage name.

use std::fmt;

use cpp_demangle::{DemangleOptions, Symbol};

use super::query::scope_ends;

/// A short symbol can refer to its own parts so often that its text would fill the memory.
const LONGEST: usize = 16 << 10;

/// The name of g++'s `typedef struct {...} T`: `N2ns1TE` is `T`.
pub fn name_from_linkage_name(mangled: &[u8]) -> Option<Vec<u8>> {
    Some(demangle_with(mangled, DemangleOptions::new())?.rsplit("::").next()?.into())
}

/// The name with its arguments, if it is that of a variable template. For `zero` and
/// `_ZN3lib4zeroIlEE`, that is `zero<long>`.
pub fn variable_instance(name: &[u8], mangled: &[u8]) -> Option<Vec<u8>> {
    // The arguments stand between `I` and `E`, and another `E` ends a nested name. Nearly all other
    // variables end with their own name and that `E`.
    let stem = mangled.strip_suffix(b"E").filter(|stem| name == b"E" || !stem.ends_with(name))?;
    let has_arguments = |at: usize| stem.get(at + name.len()) == Some(&b'I');
    memchr::memmem::find_iter(stem, name).any(has_arguments).then_some(())?;
    let whole = demangle_with(mangled, DemangleOptions::new())?.into_bytes();
    let last = &whole[scope_ends(&whole).last().map_or(0, |end| end + 2)..];
    last.strip_prefix(name)?.starts_with(b"<").then(|| last.into())
}

/// The name that a symbol stands for, without a function's parameters.
pub fn demangle(mangled: &[u8]) -> Option<String> {
    let options = DemangleOptions::new().no_params().no_return_type();
    demangle_with(mangled, options)
}

fn demangle_with(mangled: &[u8], options: DemangleOptions) -> Option<String> {
    let mut text = Bounded(String::new());
    Symbol::new(mangled).ok()?.structured_demangle(&mut text, &options).ok()?;
    Some(text.0)
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        self.0.push_str(more);
        if self.0.len() <= LONGEST { Ok(()) } else { Err(fmt::Error) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_variables_own_arguments_count() {
        for (name, mangled, expected) in [
            ("zero", "_ZN3lib4zeroIlEE", Some("zero<long>")),
            ("same_v", "_ZSt6same_vIN1a1BEPKcE", Some("same_v<a::B, char const*>")),
            ("E", "_ZN4math1EIdEE", Some("E<double>")),
            ("made", "_ZN3lib5StackIiE4madeE", None),
            ("a", "_ZN1aIiE1aE", None),
            ("zero<long>", "_ZN3lib4zeroIlEE", None),
        ] {
            let found = variable_instance(name.as_bytes(), mangled.as_bytes());
            assert_eq!(found.as_deref(), expected.map(str::as_bytes), "{mangled}");
        }
    }

    #[test]
    fn a_name_that_doubles_with_each_part_is_given_up() {
        let pair = |inner: char| format!("S0_IS{inner}_S{inner}_E");
        let symbol = |depth| {
            format!(
                "_Z1vI1pIiiE{}E",
                String::from_iter(('1'..='9').chain('A'..='Z').take(depth).map(pair))
            )
        };
        assert!(variable_instance(b"v", symbol(5).as_bytes()).is_some_and(|name| name.len() > 500));
        assert_eq!(variable_instance(b"v", symbol(35).as_bytes()), None);
    }
}
