//! `lookup`, `dump` and `stats`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::programs::{copies, cpp, rust};
use crate::support::dwarf::{elf, named, unit};
use crate::support::{Scratch, require};

/// The distinct names that the library finds.
fn names(scratch: &Scratch, query: &str) -> Vec<String> {
    let matches = dwindex::lookup(scratch.path("prog"), query, &dwindex::Options::new()).unwrap();
    let mut names: Vec<_> =
        matches.iter().map(|found| String::from_utf8_lossy(found.name()).into_owned()).collect();
    names.dedup();
    names
}

fn symbol(scratch: &Scratch, pattern: &str) -> (u64, String) {
    let line = scratch.sh(&format!("nm prog | grep -m1 '{pattern}'"));
    let fields: Vec<&str> = line.split_whitespace().collect();
    (u64::from_str_radix(fields[0], 16).unwrap(), fields[2].into())
}

#[test]
fn lookup_takes_any_spelling() {
    let scratch = Scratch::with(&cpp("g++ -g"));
    let (address, mangled) = symbol(&scratch, "Canvas5paintEi");
    for (query, expected) in [
        ("paint", "geo::Canvas::paint"),
        ("Canvas::paint", "geo::Canvas::paint"),
        (" ::geo :: Canvas::paint(const char *) const", "geo::Canvas::paint"),
        (&mangled, "geo::Canvas::paint"),
        (&format!("{:#x}", address + 5), "geo::Canvas::paint"),
        ("_ZN3geo6CanvasD1Ev", "geo::Canvas::~Canvas"),
        ("_ZN3geo6Canvas9instancesE", "geo::Canvas::instances"),
        (&format!("{:#x}", symbol(&scratch, " side$").0), "side"),
        ("Holder<const char *>::size", "Holder<char const*>::size"),
        ("Holder< long unsigned int >", "Holder<unsigned long>"),
        ("Holder<Holder<short>>", "Holder<Holder<short> >"),
        ("Letter<'a'>", "Letter<(char)97>"),
        ("Box::get", "geo::Box<int>::get"),
        ("Point::operator <", "geo::Point::operator<"),
        ("struct geo::Point", "geo::Point"),
        ("::unshared", "(anonymous namespace)::unshared"),
        ("long int", "long"),
    ] {
        assert_eq!(names(&scratch, query), [expected], "{query}");
    }
    for query in
        ["aint", "::paint", "geo::paint", "Paint", "", "::", "0x0", "_Z7nothingv", "paint("]
    {
        assert_eq!(names(&scratch, query), [""; 0], "{query}");
    }
    assert_eq!(scratch.sh(&format!("dwindex lookup prog {mangled}")).lines().count(), 1);
    assert_eq!(scratch.sh("dwindex lookup prog paint").lines().count(), 2);
    scratch.refused("dwindex lookup prog nothing", "prog", &["nothing matches nothing"]);
}

#[test]
fn lookup_finds_the_same_without_its_filter() {
    require!("clang++", "dwz");
    let with_dwz = cpp("g++ -g -O2") + "; cp prog twin; dwz -m common prog twin";
    for build in [cpp("g++ -g"), cpp("clang++ -gdwarf-5"), cpp("g++ -g -O2 -flto"), with_dwz] {
        let scratch = Scratch::with(&build);
        scratch.silently("dwindex add-index --exact-gdb prog");
        let index = scratch.index("prog");
        let names = index.names.keys().filter(|name| name.contains("geo") || name.contains('<'));
        for name in names.flat_map(|name| [name, name.rsplit("::").next().unwrap()]).step_by(3) {
            scratch.write("query", name);
            let find =
                |how| scratch.sh(&format!(r#"dwindex lookup {how} prog "$(cat query)" 2>&1 || :"#));
            assert_eq!(find(""), find("--no-fast-paths"), "{name} after {build}");
        }
    }
}

#[test]
fn lookup_prints_each_definition_once_with_its_place() {
    require!("clang++", "ld.lld", "dwz");
    let header = crate::support::testdata().join("copies/shared.h");
    let with_dwz = copies("g++") + "; dwz prog";
    for build in [copies("g++"), copies("clang++ -gdwarf-4 -fuse-ld=lld"), with_dwz] {
        let scratch = Scratch::with(&build);
        let rows = |query| scratch.sh(&format!("dwindex lookup prog {query} | cut -f6-"));
        let row = |line, pattern: Option<&str>, count| {
            let address =
                pattern.map_or("-".into(), |own| format!("{:#x}", symbol(&scratch, own).0));
            format!("{}:{line}\t{address}\t{count}\n", header.display())
        };
        assert_eq!(rows("twice"), row(8, Some("twice"), 3), "{build}");
        // Two overloads share a line, and each unit has a static function of its own.
        assert_eq!((rows("pick").lines().count(), rows("own").lines().count()), (2, 2), "{build}");
        if !build.contains("dwz") {
            assert_eq!(rows("Mode"), row(4, None, 2), "{build}");
            assert_eq!(rows("forgotten"), row(31, None, 2), "{build}");
            let all = scratch.json("dwindex lookup --json prog Mode");
            assert_eq!(all["matches"].as_array().unwrap().len(), 2);
        }
    }
}

#[test]
fn lookup_gives_a_variable_template_its_arguments() {
    let scratch = Scratch::with(
        "echo 'namespace math { template <class T> T E = 2; } int main() { return math::E<double>; }' >a.cc
         g++ -g a.cc -o prog",
    );
    for query in ["E", "math::E<double>", "_ZN4math1EIdEE"] {
        assert_eq!(names(&scratch, query), ["math::E<double>"], "{query}");
    }
}

#[test]
fn lookup_reads_a_line_table_once_for_all_type_units() {
    let scratch = Scratch::new();
    let one = |n| {
        format!(
            "#line 1 \"include/a_header_with_a_rather_long_name_{n}.h\"\nstruct S{n} {{ int a; }} s{n};\n"
        )
    };
    scratch.write("a.cc", String::from_iter((0..4000).map(one)));
    scratch.silently("g++ -gdwarf-4 -fdebug-types-section -shared a.cc -o prog");
    let symbols = dwindex::Symbols::scan(scratch.path("prog"), &dwindex::Options::new()).unwrap();
    assert!(
        symbols
            .lookup("S7")
            .iter()
            .any(|own| own.declared_in().is_some_and(|file| file.ends_with(b"_7.h")))
    );
}

#[test]
fn lookup_spells_out_no_more_than_the_limit() {
    let variables = (0..20_000).map(|_| named(gimli::DW_TAG_variable, "x"));
    let scope = named(gimli::DW_TAG_namespace, &"n".repeat(100_000)).holding(variables);
    let scratch = Scratch::new();
    scratch.write("prog", elf(&[unit(gimli::DW_LANG_C_plus_plus, [scope])]));
    scratch.refused("dwindex lookup prog x", "prog", &["past the limit"]);

    let pairs = ('1'..='9').chain('A'..='Z').map(|inner| format!("S0_IS{inner}_S{inner}_E"));
    let doubling = format!("_Z1vI1pIiiE{}E", String::from_iter(pairs));
    assert_eq!(names(&Scratch::with_program(), &doubling), [""; 0]);
}

#[test]
fn lookup_finds_a_base_type_by_a_word_that_its_name_lacks() {
    let types = ["unsigned", "signed", "long unsigned int"]
        .map(|name| named(gimli::DW_TAG_base_type, name));
    let scratch = Scratch::new();
    scratch.write("prog", elf(&[unit(gimli::DW_LANG_C_plus_plus, types)]));
    for query in ["unsigned int", "int", "unsigned long"] {
        assert_eq!(names(&scratch, query), [query]);
    }
}

#[test]
fn lookup_takes_rust_symbols() {
    let scratch = Scratch::with(&rust(""));
    let (_, mangled) = symbol(&scratch, " _.*4main4main");
    assert_eq!(names(&scratch, &mangled), ["main::main"]);
}

#[test]
fn lookup_takes_an_asm_label() {
    let scratch =
        Scratch::with(r#"echo 'int v asm("label"); int main() {}' | g++ -g -xc++ - -o prog"#);
    assert_eq!(names(&scratch, "label"), ["label"]);
    assert_eq!(names(&scratch, "v"), ["v"]);
}

#[test]
fn lookup_calls_no_definition_a_declaration_because_another_unit_refers_to_it() {
    require!("dwz");
    let scratch = Scratch::with(&(cpp("g++ -g") + "; dwz prog"));
    let are_declarations = |query| {
        let found = dwindex::lookup(scratch.path("prog"), query, &dwindex::Options::new());
        Vec::from_iter(found.unwrap().iter().map(|own| own.is_declaration()))
    };
    assert_eq!(are_declarations("geo::Point"), [false]);
    assert_eq!(are_declarations("geo::Canvas"), [false, true]);
}

#[test]
fn lookup_gives_the_offset_that_readelf_does() {
    for (flags, file, holder) in [("", "prog", "main"), ("-gsplit-dwarf", "canvas.dwo", "split")] {
        let scratch = Scratch::with(&cpp(&format!("g++ -g {flags}")));
        let found = &scratch.json("dwindex lookup --json prog versioned")["matches"][0];
        let offset = found["die_offset"].as_u64().unwrap();
        let expected = json!({
            "name": "geo::v2::versioned", "kind": "function", "tag": "DW_TAG_subprogram", "declaration": false,
            "source": crate::support::testdata().join("cpp/canvas.cc"),
            "die_offset": offset, "section": ".debug_info", "file": holder,
            "decl_file": crate::support::testdata().join("cpp/canvas.cc"), "decl_line": 24,
            "address": format!("{:#x}", symbol(&scratch, "versioned").0),
        });
        assert_eq!(found, &expected);
        let die = scratch.sh(&format!("readelf -wi {file} 2>&1 | grep -A3 '^ <1><{offset:x}>'"));
        assert!(die.contains("DW_TAG_subprogram") && die.contains("DW_AT_specification"), "{die}");
    }
}

#[test]
fn dump_agrees_with_the_tests_own_reader() {
    let scratch = Scratch::with(&cpp("g++ -gdwarf-4 -fdebug-types-section"));
    scratch.refused("dwindex dump prog", "prog", &["no index"]);
    scratch.silently("dwindex save prog .; dwindex add-index prog");
    let (index, dump) = (scratch.index("prog"), scratch.json("dwindex dump --json prog"));
    let dump = &dump["gdb_index"];
    let count = |field: &str| dump[field].as_array().unwrap().len();
    let counts = ["compile_units", "type_units", "addresses", "names"].map(count);
    assert_eq!(counts, [index.units, index.type_units, index.addresses.len(), index.names.len()]);
    for (dumped, (name, listings)) in dump["names"].as_array().unwrap().iter().zip(&index.names) {
        let kinds = ["", "type", "variable", "function", "other"];
        let entries = listings.iter().map(|own| json!({ "unit": own.unit, "kind": kinds[own.kind as usize], "static": own.is_static }));
        assert_eq!((&dumped["name"], &dumped["entries"]), (&json!(name), &entries.collect()));
    }
    let text = scratch.sh("dwindex dump prog");
    assert!(text.contains("\n  geo::v2::versioned: global function in 0\n"), "{text}");
    assert_eq!(scratch.sh("dwindex dump prog.gdb-index"), text);
}

#[test]
fn dump_reads_a_saved_table() {
    let scratch = Scratch::with_program();
    scratch.silently("dwindex save -dwarf-5 prog .; dwindex add-index -dwarf-5 prog -o indexed");
    let text = scratch.sh("dwindex dump indexed");
    assert!(
        text.contains("augmentation \"GDB3\"") && text.contains("\n  leaf_function\n"),
        "{text}"
    );
    assert_eq!(scratch.sh("dwindex dump prog.debug_names"), text);
    assert!(scratch.sh("rm prog; dwindex dump prog.debug_names").contains("(.debug_str at 0x"));
    scratch.refused("dwindex dump $SRC/c/main.c", "indexed", &["not an ELF file"]);
}

#[test]
fn stats_count_what_readelf_does() {
    let scratch = Scratch::with(&cpp("g++ -g -O2 -gz"));
    let stats = scratch.json("dwindex stats --json prog");
    let dies = scratch.sh("readelf -wi prog");
    let list = |field: &str| stats[field].as_array().unwrap().iter();
    let mut tags = 0;
    for tag in list("tags").filter(|tag| !tag["tag"].as_str().unwrap().contains("template")) {
        let name = format!("({})\n", tag["tag"].as_str().unwrap());
        assert_eq!(tag["dies"], dies.matches(&name).count(), "{name}");
        tags += 1;
    }
    assert!(tags > 20);
    let sum = |items: &mut dyn Iterator<Item = &Value>, field: &str| -> u64 {
        items.map(|item| item[field].as_u64().unwrap()).sum()
    };
    let mut links = list("tags")
        .flat_map(|tag| tag["attributes"].as_array().unwrap())
        .filter(|own| own["attribute"] == "DW_AT_sibling");
    assert_eq!(sum(&mut links, "dies"), dies.matches("DW_AT_sibling").count() as u64);
    let total = dies
        .lines()
        .filter(|line| line.contains(": Abbrev Number") && line.contains("(DW_TAG_"))
        .count() as u64;
    assert_eq!(sum(&mut list("units"), "dies"), total);
    assert_eq!(sum(&mut stats["scan"].as_object().unwrap().values(), "dies"), total);
    assert!(stats["scan"]["jumped_over"]["dies"].as_u64() > Some(0));

    let info = &stats["sections"][0];
    assert_eq!(
        (&info["name"], &info["uncompressed_bytes"]),
        (&json!(".debug_info"), &json!(sum(&mut list("units"), "bytes")))
    );
    assert_eq!(info["bytes"], scratch.section("prog", ".debug_info").unwrap().len());
    let point = list("repeated_types").find(|own| own["name"] == "geo::Point").unwrap();
    assert_eq!((&point["copies"], &point["definitions"]), (&json!(2), &json!(1)));

    scratch.silently("dwindex add-index prog");
    let after = scratch.json("dwindex stats --json prog");
    for (stats, in_file) in [(&stats, false), (&after, true)] {
        let index = &stats["indexes"][0];
        assert_eq!(
            (&index["in_file"], &index["names"]),
            (&json!(in_file), &json!(scratch.index("prog").names.len()))
        );
    }
}

#[test]
fn stats_end_with_the_waits() {
    let scratch = Scratch::with(&copies("g++ -gz"));
    let waits = || {
        let stats = scratch.json("dwindex stats --json prog");
        let wait = |own: &Value| (own["cause"].as_str().unwrap().to_owned(), own["bytes"].clone());
        (Vec::from_iter(stats["waits"].as_array().unwrap().iter().map(wait)), stats)
    };
    let causes =
        |waits: &[(String, Value)]| BTreeSet::from_iter(waits.iter().map(|own| own.0.clone()));
    let (before, stats) = waits();
    assert_eq!(before[0], ("largest_unit".into(), stats["units"][0]["bytes"].clone()));
    assert!(causes(&before).iter().eq(["breakpoint", "inflating", "largest_unit", "scan"]));
    let text = scratch.sh("dwindex stats prog");
    assert!(text.rsplit("\n\n").next().unwrap().contains("Run dwindex add-index"), "{text}");

    scratch.silently("objcopy --decompress-debug-sections prog; dwindex add-index prog");
    let (after, _) = waits();
    assert!(causes(&after).iter().eq(["breakpoint", "largest_unit", "names"]));
    let bytes: usize = scratch.index("prog").names.keys().map(String::len).sum();
    assert!(after.contains(&("names".into(), json!(bytes))), "{after:?}");
}

#[test]
fn names_stay_text() {
    let name = "<script>alert(\"&\")</script>\x1b[2J\u{202e}";
    let scratch = Scratch::new();
    let root = unit(gimli::DW_LANG_C, [named(gimli::DW_TAG_variable, name)]);
    scratch.write("prog", elf(&[root]));
    scratch.silently("dwindex add-index prog; dwindex stats prog --html page");
    let page = String::from_utf8(scratch.read("page")).unwrap();
    assert!(page.contains("&lt;script&gt;alert(&quot;&amp;&quot;)") && !page.contains("<script"));
    for text in [page, scratch.sh("dwindex stats prog"), scratch.sh("dwindex dump prog")] {
        assert!(
            text.contains(r"\u{1b}[2J\u{202e}") && !text.contains(['\x1b', '\u{202e}']),
            "{text}"
        );
    }
    assert_eq!(scratch.json("dwindex dump --json prog")["gdb_index"]["names"][0]["name"], name);
    scratch.refused("dwindex stats prog --html ./prog", "prog", &["overwrite"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    require!("mkfifo");
    let scratch = Scratch::with_program();
    scratch.silently("dwindex add-index --index-version 9 prog; mkfifo pipe");
    for command in ["verify prog", "dump prog", "lookup prog main", "stats prog"] {
        for flag in ["", "--json"] {
            scratch.silently(&format!("exec 3<>pipe 4>pipe 3<&-; dwindex {command} {flag} >&4"));
        }
    }
}

#[cfg(feature = "field-profile")]
#[test]
fn the_profile_leads_from_fields_to_source_lines() {
    let scratch = Scratch::with(&cpp("g++ -g"));
    let text = scratch.sh("dwindex profile prog");
    assert!(
        text.contains("function entries: ")
            && text.contains("flags, Read, src/format/gdb_index/listing.rs:"),
        "{text}"
    );
    // An accessor that is passed as a function would be counted against the standard library.
    for format in ["gdb-index", "debug-names", "lldb"] {
        let text = scratch.sh(&format!("dwindex profile --format {format} prog"));
        let mut lines = text.lines().filter(|line| line.contains(".rs:"));
        assert_eq!(lines.find(|line| !line.contains(", src/")), None);
    }
    let page = scratch.sh("dwindex profile prog --html page; cat page");
    assert!(page.contains("href=\"#0-flags-Read\"") && page.contains("id=\"0-flags-Read\""));
}
