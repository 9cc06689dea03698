//! Real lldb, and LLVM's verifier.
//!
//! `DWINDEX_TEST_LLVM` lists the suffixes of the releases to ask, such as `:-22` for `lldb` and
//! `lldb-22`. The default is the first alone.

use std::env;

use super::Scratch;

pub struct Llvm {
    pub suffix: String,
}

pub fn all() -> Vec<Llvm> {
    let list = env::var("DWINDEX_TEST_LLVM").unwrap_or_default();
    list.split(':').map(|suffix| Llvm { suffix: suffix.into() }).collect()
}

/// The queries in `testdata/DIRECTORY/queries.lldb`.
pub fn written_queries(directory: &str) -> Vec<String> {
    let text = std::fs::read_to_string(super::testdata().join(directory).join("queries.lldb"));
    text.unwrap().lines().map(String::from).collect()
}

impl Llvm {
    /// What lldb prints for each command that is not about the target itself.
    fn session(&self, scratch: &Scratch, commands: &[String]) -> Vec<String> {
        let settings = "settings set interpreter.stop-command-source-on-error false";
        scratch.write("commands.lldb", commands.join("\n"));
        let suffix = &self.suffix;
        let ran = scratch.run(&format!(
            "lldb{suffix} -x -b --no-use-colors -O '{settings}' -s commands.lldb 2>&1"
        ));
        let parts = ran.stdout.split("(lldb) ").filter_map(|part| part.split_once('\n'));
        let is_query = |(command, _): &(&str, &str)| {
            !["settings ", "command source", "target create", "target delete"]
                .iter()
                .any(|setup| command.starts_with(setup))
        };
        parts.filter(is_query).map(|(_, answer)| answer.to_owned()).collect()
    }

    /// One answer for each query, with the file loaded afresh for each. The order of an answer's
    /// lines follows that of an index, so they are sorted.
    pub fn answers(&self, scratch: &Scratch, file: &str, queries: &[String]) -> Vec<String> {
        let each = |query: &String| {
            [format!("target create {file}"), query.clone(), "target delete --clean".into()]
        };
        let answers = self.session(scratch, &queries.iter().flat_map(each).collect::<Vec<_>>());
        assert_eq!(answers.len(), queries.len(), "lldb{} died: {answers:?}", self.suffix);
        let sorted = |answer: &String| {
            let mut lines: Vec<&str> = answer.split_inclusive('\n').collect();
            lines.sort_unstable();
            lines.concat()
        };
        answers.iter().map(sorted).collect()
    }

    /// Whether lldb leaves some unit unscanned, since a table has its names.
    pub fn uses_table(&self, scratch: &Scratch, file: &str) -> bool {
        let log = "log enable -f lookups.log dwarf lookups";
        self.session(
            scratch,
            &[log, &format!("target create {file}"), "b no_such_function"].map(String::from),
        );
        let scanned =
            String::from_utf8_lossy(&scratch.read("lookups.log")).matches("IndexUnit").count();
        let units = scratch.sh(&format!(
            "llvm-dwarfdump{} --recurse-depth=0 --debug-info --debug-types {file}",
            self.suffix
        ));
        scanned < units.matches(" Unit: ").count()
    }

    #[track_caller]
    pub fn verify(&self, scratch: &Scratch, file: &str) {
        let report =
            scratch.sh(&format!("llvm-dwarfdump{} --verify --debug-names {file}", self.suffix));
        assert!(report.contains("Verifying .debug_names"), "{report}");
    }
}
