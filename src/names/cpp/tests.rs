use proptest::prelude::*;

use super::*;
use crate::names::Dialect;

fn spelled(name: &str, dialect: Dialect) -> String {
    let spellings = canonicalize(name.as_bytes());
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
        ("operator<<int>", "operator<"),
        ("operator<<>", "operator<"),
        ("operator<<(lambda at a.cc:1:9)>", "operator<"),
        ("operator<<<int>", "operator<<"),
        ("operator<<=<int>", "operator<<="),
        ("operator<=<int>", "operator<="),
        ("operator()<int>", "operator()"),
        ("<lambda()>", "<lambda()>"),
    ] {
        assert_eq!(without_template_arguments(name.as_bytes()), expected.as_bytes());
    }
}

#[test]
fn endless_nesting_leaves_a_name_as_written() {
    for opening in ["A<", "A<(", "A<void(*)(", "A<int(*", "operator ", "A<&", "int[(", "A<&x[("] {
        assert!(canonicalize(opening.repeat(5000).as_bytes()).is_none());
    }
    let conversions = "operator A B<'<'>::".repeat(5000) + &">::*".repeat(5000);
    assert!(canonicalize(conversions.as_bytes()).is_none());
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

/// Names that share long lists of arguments, some of which read otherwise by what follows them.
fn related_names() -> impl Strategy<Value = Vec<String>> {
    let last = ["long int", "1", "'<'", "&B::operator<", "void (int)", "0x10", "B<int>", "&C<'<'>"];
    let list = prop::sample::select(last.to_vec()).prop_map(|last| {
        format!("T<const a_name_that_is_long_enough_to_be_remembered_with_what_follows, {last}>")
    });
    let name = list.prop_recursive(3, 8, 3, |inner| {
        let end = prop::sample::select(&[">", " >", "::x>", " *>::*>", ", '>'>::*"][..]);
        (prop::collection::vec(inner, 1..3), end)
            .prop_map(|(all, end)| format!("U<{}{end}", all.join(", ")))
    });
    prop::collection::vec(name, 1..12)
}

fn assert_a_memo_changes_nothing(names: &[String]) {
    let mut memo = Memo::default();
    for name in names.iter().map(String::as_bytes) {
        let print = |memo: &mut _| {
            parser::reprint(name, Literals::Normalized, memo)
                .map(|(text, features)| (text, features.bits()))
        };
        assert_eq!(print(&mut memo), print(&mut Memo::forgetful()), "{}", name.escape_ascii());
    }
}

#[test]
fn no_look_ahead_goes_past_the_end_of_a_remembered_list() {
    let list = format!("T<{}, int C<'<'> >", "x".repeat(64));
    assert_a_memo_changes_nothing(&[list.clone(), format!("int {list}::*")]);
}

#[test]
fn a_remembered_list_counts_towards_the_depth() {
    let nested = |depth| format!("{}long int{}", "A<".repeat(depth), " >".repeat(depth));
    assert_a_memo_changes_nothing(&[200, 400, 512, 513, 600].map(nested));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_memo_changes_no_spelling(names in related_names()) {
        assert_a_memo_changes_nothing(&names);
    }

    #[test]
    fn a_symbol_among_arguments_is_no_bracket(
        symbol in prop::sample::select(&["<", "<<", "<=", "<<=", "<=>", ">", ">>", ">=", "->", "->*", "-", "--"][..]),
        own in prop::sample::select(&["", " <int>"][..]),
        name in prop::sample::select(&["T<long int C<{} >::*>", "T<long int (C<{} >::*)()>", "T<&C<{} >::f(int)>"][..]),
    ) {
        let with = |symbol| spelled(&name.replace("{}", &format!("&B::operator{symbol}{own}")), Dialect::Gdb17);
        let without_spaces = |text: String| text.replace(' ', "");
        prop_assert_eq!(without_spaces(with(symbol)), without_spaces(with("+").replace('+', symbol)));
    }

    #[test]
    fn a_canonical_name_stays_as_it_is(name in type_name()) {
        let canonical = spelled(&name, Dialect::Gdb17);
        prop_assert!(!canonical.contains("long int"));
        prop_assert_eq!(spelled(&canonical, Dialect::Gdb17), canonical);
    }
}
