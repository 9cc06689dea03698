//! The library, as a tool's author calls it.

use std::error::Error as _;
use std::io;

use dwindex::{ErrorKind, Format, IndexVersion, Options, Outcome, Severity, Symbols};

use crate::programs::{copies, cpp};
use crate::support::{Scratch, require};

fn with_format(format: Format) -> Options {
    Options::new().format(format).clone()
}

#[test]
fn an_error_has_a_kind_and_names_no_flag() {
    require!("dwz");
    let scratch = Scratch::with(&format!(
        "{}; cp prog twin; cp prog shares; dwz -m common shares twin; cp shares orphan
         mkdir lost; dwz -m lost/common prog twin 2>/dev/null || :; echo text >text
         head -c 2000 shares >short; c++ -g -gsplit-dwarf $SRC/cpp/*.cc -o split; rm *.dwo; mv orphan lost/
         rm -f lost/common; echo 'int main() {{ for (;;) pause(); }}' | cc -w -g -x c -include unistd.h - -o runs",
        cpp("g++ -g")
    ));
    let mut running = std::process::Command::new(scratch.path("runs")).spawn().unwrap();
    let cases = [
        ("text", Format::GdbIndex, ErrorKind::NotElf),
        ("lost", Format::GdbIndex, ErrorKind::NotElf),
        ("absent", Format::GdbIndex, ErrorKind::Io),
        ("short", Format::GdbIndex, ErrorKind::Refused),
        ("split", Format::GdbIndex, ErrorKind::MissingFile),
        ("lost/orphan", Format::GdbIndex, ErrorKind::MissingFile),
        ("shares", Format::DebugNames, ErrorKind::UnfitFormat),
        ("runs", Format::GdbIndex, ErrorKind::Running),
    ];
    let results =
        cases.map(|(file, format, _)| dwindex::add_index(scratch.path(file), &with_format(format)));
    running.kill().and_then(|()| running.wait()).unwrap();
    for ((file, _, kind), result) in cases.into_iter().zip(results) {
        let error = result.unwrap_err();
        assert_eq!((error.kind(), error.path()), (kind, Some(&*scratch.path(file))), "{error}");
        assert!(!error.to_string().contains(" -"), "{error}");
        let source = error.source().map(|own| own.downcast_ref::<io::Error>().unwrap().kind());
        assert_eq!(source, (kind == ErrorKind::Io).then_some(io::ErrorKind::NotFound));
    }
}

#[test]
fn a_report_tells_what_the_index_is() {
    let scratch = Scratch::with_program();
    let size = |name| scratch.section("prog", name).map_or(0, |bytes| bytes.len() as u64);
    for (format, version) in [
        (Format::GdbIndex, Some(IndexVersion::V9)),
        (Format::DebugNames, None),
        (Format::Lldb, Some(IndexVersion::V9)),
    ] {
        for outcome in [Outcome::Written, Outcome::Unchanged] {
            let report = dwindex::add_index(scratch.path("prog"), &with_format(format)).unwrap();
            assert_eq!(
                (report.outcome(), report.format(), report.version()),
                (outcome, Some(format), version)
            );
            let counts = report.counts().unwrap();
            assert_eq!(
                (counts.units, counts.bytes),
                (4, size(".gdb_index") + size(".debug_names"))
            );
            if version.is_some() {
                // A few base types have a second spelling.
                let spellings = scratch.index("prog").names.len();
                assert!(
                    (spellings - 8..=spellings).contains(&counts.names)
                        && counts.entries > counts.names,
                    "{counts:?}"
                );
            }
        }
    }
    assert_eq!(
        dwindex::remove_index(scratch.path("prog"), &Options::new()).unwrap().counts(),
        None
    );
}

#[test]
fn bytes_in_memory_come_out_as_the_file_would() {
    let scratch = Scratch::with(&format!(
        "{}; objcopy --only-keep-debug --compress-debug-sections prog debug; strip prog -o stripped
         dwindex add-index --format lldb prog -o indexed; cp canvas.o object",
        cpp("g++ -g")
    ));
    for file in ["prog", "debug", "stripped", "indexed", "object"] {
        for format in [Format::GdbIndex, Format::GdbIndex, Format::DebugNames, Format::Lldb] {
            let options = with_format(format);
            let (copy, in_memory) = dwindex::indexed_copy(&scratch.read(file), &options).unwrap();
            let in_place = dwindex::add_index(scratch.path(file), &options).unwrap();
            assert!(copy == scratch.read(file), "{file}, {format:?}");
            assert_eq!(format!("{in_memory:?}"), format!("{in_place:?}"));
        }
    }
}

#[test]
fn verify_gives_findings() {
    let scratch =
        Scratch::with(&format!("{}; strip prog -o stripped", cpp("g++ -g -ggnu-pubnames")));
    let verify = |file| dwindex::verify(scratch.path(file), &Options::new()).unwrap();
    assert!(!verify("stripped").is_checked() && !verify("stripped").is_faulty());
    assert_eq!(verify("prog").findings()[0].label(), "absent");

    scratch.sh("g++ -fuse-ld=gold -Wl,--gdb-index *.o -o prog");
    let verdict = verify("prog");
    let missing = verdict.findings().iter().find(|own| own.label() == "missing").unwrap();
    assert!(verdict.is_faulty() && missing.severity() == Severity::Fault);
    assert_eq!(missing.examples().len(), missing.count().min(20));

    dwindex::add_index(scratch.path("prog"), &Options::new()).unwrap();
    assert!(verify("prog").is_checked() && !verify("prog").is_faulty());
}

#[test]
fn one_scan_answers_as_single_lookups_do() {
    for build in [cpp("g++ -g"), cpp("g++ -g -gsplit-dwarf"), copies("g++ -O2 -flto")] {
        let scratch = Scratch::with(&build);
        let listing = scratch.sh(
            "nm --defined-only prog | sed 's/^0*/0x/' | cut -d' ' -f1,3; nm -C prog | cut -c20-",
        );
        let queries = Vec::from_iter(listing.lines().flat_map(|line| {
            [line, line.split(' ').next().unwrap(), line.rsplit(' ').next().unwrap()]
        }));
        let single = |query| dwindex::lookup(scratch.path("prog"), query, &Options::new()).unwrap();
        let expected = Vec::from_iter(queries.iter().map(single));
        assert!(expected.iter().filter(|own| !own.is_empty()).count() > 20);

        let symbols = Symbols::scan(scratch.path("prog"), &Options::new()).unwrap();
        // It holds no lock, and no mapping.
        scratch.silently("flock -n prog truncate -s0 prog");
        queries
            .iter()
            .zip(expected)
            .for_each(|(query, found)| assert_eq!(symbols.lookup(query), found, "{query}"));
    }
}

#[test]
fn public_types_can_be_printed_and_sent() {
    fn text<T: std::fmt::Debug + Send + Sync + 'static>(value: T) -> String {
        format!("{value:?}")
    }
    let scratch = Scratch::with_program();
    assert!(text(Options::new().root("staging").clone()).contains("staging"));
    assert!(text(Symbols::scan(scratch.path("prog"), &Options::new())).contains("units: 4"));
    assert!(text(dwindex::verify(scratch.path("prog"), &Options::new())).contains("absent"));
}
