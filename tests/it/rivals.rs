//! Programs in which one thing could be taken for another: for `main`, or for a variable's
//! definition.

use crate::support::gdb::{self, harms};
use crate::support::{Scratch, require};

/// Indexes `prog` in both of gdb's formats, and asks each gdb that uses them.
#[track_caller]
fn assert_harmless(scratch: &Scratch, oldest_gdb: u32, queries: &[&str], case: &str) {
    for (format, oldest) in [("gdb-index", oldest_gdb), ("debug-names", 17)] {
        scratch.silently(&format!("dwindex add-index --format {format} prog"));
        for gdb in gdb::all().iter().filter(|gdb| gdb.major >= oldest) {
            assert!(!harms(gdb, scratch, queries), "{format}, gdb {}: {case}", gdb.major);
        }
    }
}

#[test]
fn no_namesake_passes_for_main() {
    let scratch = Scratch::new();
    for (source, query) in [
        ("int main(int n) { return n; }", "break app::main"),
        (
            "template <class T> struct A { static void main() {} }; auto p = A<int>::main;",
            "p app::A<int>::main",
        ),
        ("enum E { main } e;", "p app::main"),
        ("struct S { static int main; }; int S::main = 3;", "p app::S::main"),
        ("namespace { int main = 4; } int *p = &main;", "p app::main"),
        ("struct main {} m;", "ptype app::main"),
    ] {
        scratch.write("other.cc", format!("namespace app {{ {source} }}"));
        scratch.sh("echo 'int main() {}' >main.cc; g++ -g other.cc main.cc -o prog");
        assert_harmless(&scratch, 0, &[query, "list", "show language"], source);
        assert_eq!(scratch.sh("dwindex add-index prog; dwindex verify prog"), "");
    }
}

#[test]
fn a_library_in_go_does_not_take_the_start_from_c() {
    require!("go");
    let scratch = Scratch::new();
    scratch.write(
        "lib.go",
        "package main\nimport \"C\"\n//export Run\nfunc Run() {}\nfunc main() {}\n",
    );
    scratch.write("main.c", "void Run(void); int main(void) { Run(); }");
    scratch
        .sh("GOCACHE=$PWD/cache go build -buildmode=c-archive lib.go; gcc -g main.c lib.a -o prog");
    let queries = ["list", "show language"];
    assert!(scratch.sh("dwindex add-index prog 2>&1").contains("Go or D in it needs version 9"));
    for gdb in gdb::all() {
        assert!(!harms(gdb, &scratch, &queries), "gdb {}", gdb.major);
    }
    scratch.silently("dwindex add-index --index-version 8 prog");
    assert!(scratch.sh("dwindex verify prog").contains("may start in another function"));
    assert!(gdb::newest().major < 15 || harms(gdb::newest(), &scratch, &queries));
}

#[test]
fn a_declaration_counts_if_the_definition_has_no_type() {
    let scratch = Scratch::new();
    scratch.write("use.c", "extern double ratio; int use(void) { return ratio; }");
    for definition in ["double ratio = 1.5;", "extern double ratio;\ndouble ratio = 1.5;"] {
        scratch.write("brief.c", definition);
        scratch.sh("gcc -g1 -c brief.c; echo 'int main() {}' | gcc -g use.c brief.o -xc - -o prog");
        // Without an index, gdb 12 and older search the units from the last.
        assert_harmless(&scratch, 13, &["print ratio"], definition);
    }
}

#[test]
fn a_declaration_counts_if_the_definition_goes_by_another_name() {
    require!("gfortran");
    let scratch = Scratch::new();
    scratch.write("main.c", "int use(void); int main(void) { return use(); }");
    scratch.write("use.c", "extern int count LABEL; int use(void) { return count; }");
    scratch.write("label.cc", r#"int other asm("count") = 9;"#);
    scratch.write("bound.f90", "module geo\ninteger, bind(c, name='count') :: other = 9\nend\n");
    scratch.write("module.f90", "module geo\ninteger, volatile :: count = 9\nend\n");
    for sources in [
        "-DLABEL= label.cc",
        "-DLABEL= bound.f90",
        // LTO puts `geo::count` in a unit of C, for which the index has it as `count`.
        r#"-flto -DLABEL='asm("__geo_MOD_count")' module.f90"#,
    ] {
        scratch.sh(&format!("gfortran -g {sources} use.c main.c -o prog"));
        assert_harmless(&scratch, 0, &["print count", "whatis count"], sources);
    }
}
