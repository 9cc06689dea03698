//! Objective-C, whose methods are named together with their class: `-[Foo bar:]`.

use gimli::DwLang;

pub fn has_methods(language: DwLang) -> bool {
    matches!(language, gimli::DW_LANG_ObjC | gimli::DW_LANG_ObjC_plus_plus)
}

/// The other names by which lldb finds `-[Foo(Extra) bar:]`: `bar:` and `-[Foo bar:]`.
pub fn aliases(name: &[u8]) -> Vec<Vec<u8>> {
    let ([b'-' | b'+', b'[', .., b']'], Some(space)) = (name, memchr::memchr(b' ', name)) else {
        return Vec::new();
    };
    let selector = name[space + 1..name.len() - 1].to_vec();
    let category = memchr::memchr(b'(', &name[..space]);
    let plain = category.map(|at| [&name[..at], &name[space..]].concat());
    [selector].into_iter().chain(plain).filter(|alias| !alias.is_empty()).collect()
}
