use proptest::prelude::*;

use super::*;
use crate::lang::Dialect;

fn spelled(name: &str, dialect: Dialect) -> String {
    let spellings = respell(name.as_bytes());
    let text = spellings.as_ref().map_or(name.as_bytes(), |all| all.get(dialect, name.as_bytes()));
    String::from_utf8(text.to_vec()).unwrap()
}

#[test]
fn names_are_spelled_as_gdb_18_spells_them() {
    for line in include_str!("../../../testdata/cpp-names.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
    {
        let (written, expected) = line.split_once('\t').unwrap_or((line, line));
        assert_eq!(spelled(written, Dialect::Gdb17), expected);
    }
}

#[test]
fn older_releases_parse_less() {
    for (written, gdb15, gdb10) in [
        ("A<long int>", "A<long>", "A<long>"),
        ("A<B<long int>>", "A<B<long int>>", "A<B<long int>>"),
        ("operator()<long int>", "operator()<long int>", "operator()<long int>"),
        ("operator const char *", "operator char const*", "operator char const*"),
        ("A<void (const char *)>", "A<void(char const*)>", "A<void (const char *)>"),
        ("A<int *__restrict>", "A<int* __restrict>", "A<int *__restrict>"),
        ("A<'a', long int>", "A<(char)97, long>", "A<(char)'a', long>"),
        ("A<0x10, long int>", "A<16, long>", "A<0x10, long>"),
    ] {
        assert_eq!(
            [Dialect::Gdb15, Dialect::Gdb10].map(|dialect| spelled(written, dialect)),
            [gdb15, gdb10]
        );
    }
}

#[test]
fn an_operator_keeps_its_own_angle_brackets() {
    for (name, expected) in [
        ("f<A<int> >", "f"),
        ("operator<", "operator<"),
        ("operator< <int>", "operator<"),
        ("operator<< <int>", "operator<<"),
        ("operator<=><int>", "operator<=>"),
        ("operator()<int>", "operator()"),
        ("<lambda()>", "<lambda()>"),
    ] {
        assert_eq!(without_template_arguments(name.as_bytes()), expected.as_bytes());
    }
}

#[test]
fn endless_nesting_leaves_a_name_as_written() {
    for opening in ["A<", "A<(", "A<void(*)(", "A<int(*", "operator ", "A<&"] {
        assert!(respell(opening.repeat(5000).as_bytes()).is_none());
    }
}

fn type_name() -> impl Strategy<Value = String> {
    let leaf =
        prop::sample::select(&["long int", "unsigned", "const char *", "B &", "N::B", "int[2]"])
            .prop_map(String::from);
    leaf.prop_recursive(4, 16, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 1..3)
                .prop_map(|list| format!("T<{} >", list.join(","))),
            inner.prop_map(|parameter| format!("void (*)({parameter})")),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_canonical_name_stays_as_it_is(name in type_name()) {
        let canonical = spelled(&name, Dialect::Gdb17);
        prop_assert!(!canonical.contains("long int"));
        prop_assert_eq!(spelled(&canonical, Dialect::Gdb17), canonical);
    }
}
