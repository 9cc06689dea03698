//! Programs as compilers and linkers really make them, each put to the differential test.

use crate::differential::Case;
use crate::support::gdb::{Gdb, harms};
use crate::support::{Scratch, require};

/// `name: [tools] [sources] { fields of Case } script;`
macro_rules! programs {
    ($($name:ident: [$($tool:literal),*] $sources:tt $({ $($field:ident: $value:expr),* })? => $script:expr;)*) => {$(
        #[test]
        fn $name() {
            $(require!($tool);)*
            let scratch = Scratch::with(&$script);
            Case { $($($field: $value,)*)? ..Case::new(&scratch, &$sources) }.check();
        }
    )*};
}

pub fn c(compiler: &str) -> String {
    format!("{compiler} $SRC/c/*.c $SRC/c/*.s -o prog")
}

pub fn cpp(compiler: &str) -> String {
    format!("{compiler} -c $SRC/cpp/*.cc; {compiler} *.o -o prog")
}

/// Several units use each of its inline functions, and the linker discards what nothing calls.
pub fn copies(compiler: &str) -> String {
    let flags = "-g -w -std=c++17 -ffunction-sections";
    format!(
        "{compiler} {flags} -c $SRC/copies/*.cc; {compiler} {flags} -Wl,--gc-sections *.o -o prog"
    )
}

pub fn rust(flags: &str) -> String {
    format!(
        "rustc --edition 2021 -g {flags} --crate-type rlib $SRC/rust/shapes.rs
         rustc --edition 2021 -g {flags} --extern shapes=libshapes.rlib $SRC/rust/main.rs -o prog"
    )
}

/// The C++ program and a twin, with what they share moved to a common file.
fn dwz_pair(flags: &str, dwz: &str) -> String {
    format!("{}; cp prog twin; dwz {dwz} prog twin", cpp(&format!("g++ -O2 {flags}")))
}

/// Compiles each line of code in the file as a unit of its own, so that no query finds a name in a
/// unit that was loaded for another.
pub fn line_by_line(compiler: &str, file: &str) -> String {
    let extension = file.rsplit('.').next().unwrap();
    format!(
        "grep '^[a-z]' $SRC/{file} | split -l1 -d --additional-suffix=.{extension} - {extension}_line
         {compiler} -S {extension}_line*.{extension}; sed -i s/_DOT_/./g {extension}_line*.s\n"
    )
}

pub fn separators() -> String {
    line_by_line("gcc -g", "separators/plain.c")
        + &line_by_line("g++ -g", "separators/scoped.cc")
        + "echo 'int main() {}' >main.cc; g++ -g main.cc *.s -o prog"
}

/// Its `main` is in `source`, which is compiled with these flags.
pub fn namesakes(flags: &str, source: &str) -> String {
    line_by_line("g++ -g", "namesakes/namesakes.cc")
        + &format!("echo '{source}' >start.cc; g++ {flags} -c start.cc; g++ *.s start.o -o prog")
}

pub fn firmware(compiler: &str, linker: &str, script: &str) -> String {
    format!(
        "{compiler} -ffunction-sections -fno-pic -fno-asynchronous-unwind-tables -c $SRC/firmware/*.c
         {linker} --gc-sections -T $SRC/firmware/{script}.ld unused.o work.o boot.o -o prog 2>/dev/null"
    )
}

/// A small program with a header, which `build` may make a module of.
fn with_crate_h(build: &str) -> String {
    format!(
        r#"printf '#pragma once\nstruct Crate {{ int weight; }}; enum Lid {{ OPEN, SHUT }};' >crate.h
        echo 'module Crate {{ header "crate.h" }}' >module.modulemap
        printf '#include "crate.h"\nstruct Crate crate; enum Lid lid; int weigh() {{ return lid; }}' >a.c
        echo 'static int count; int weigh(); int main() {{ return weigh() + count; }}' >main.c
        {build}"#
    )
}

/// gdb's own scan misses some of these types. The `witness` has them where it can show that they are real.
fn split_type_units() -> String {
    cpp("g++ -gdwarf-4")
        + "; mv prog witness; "
        + &cpp("g++ -gdwarf-4 -gsplit-dwarf -fdebug-types-section")
}

const TABLES: &[&str] = &["debug-names", "lldb"];
const WITH_GDB_INDEX: &[&str] = &["gdb-index", "lldb"];

programs! {
    c_gcc: ["gcc"] ["c"] { queries: 200 } => c("gcc -g");
    c_gcc_optimized: ["gcc"] ["c"] => c("gcc -g -O2");
    c_clang: ["clang"] ["c"] => c("clang -g");
    c_clang_optimized: ["clang"] ["c"] => c("clang -g -O2");
    cpp_gcc: ["g++"] ["cpp"] { queries: 320 } => cpp("g++ -g");
    cpp_gcc_optimized: ["g++"] ["cpp"] => cpp("g++ -g -O2");
    cpp_clang: ["clang++"] ["cpp"] => cpp("clang++ -gdwarf-4");
    cpp_clang_optimized: ["clang++"] ["cpp"] => cpp("clang++ -g -O2");
    // The standard library's units are slow to load, so only one case links it in.
    rust_with_standard_library: ["rustc"] ["rust"] { queries: 24 } => rust("");
    rust_optimized: ["rustc"] ["rust"] => rust("-O -C prefer-dynamic");

    dwarf_2: ["g++"] ["cpp"] => cpp("g++ -gdwarf-2");
    dwarf_3: ["gcc"] ["c"] => c("gcc -gdwarf-3 -O2");
    dwarf_4: ["g++"] ["cpp"] => cpp("g++ -gdwarf-4 -O2");
    dwarf_64_bit: ["clang++"] ["cpp"] => cpp("clang++ -gdwarf-4 -gdwarf64");
    zlib: ["gcc"] ["c"] => c("gcc -g -gz=zlib");
    zdebug: ["gcc"] ["c"] => c("gcc -g -gz=zlib-gnu");
    shared_library: ["g++"] ["cpp"] => cpp("g++ -g -O1 -fPIC -shared");
    separate_debug_file: ["g++"] ["cpp"] => cpp("g++ -g") + "; objcopy --only-keep-debug prog";
    no_aranges: ["g++"] ["cpp"] => cpp("g++ -g -O2") + "; objcopy -R .debug_aranges prog";

    // Both claim the one copy of an inline function, one in .debug_aranges and one in its DIEs.
    gcc_and_clang_mixed: ["g++", "clang++"] ["cpp"] =>
        "g++ -g -c $SRC/cpp/{main,run}.cc; clang++ -g -c $SRC/cpp/{canvas,templates}.cc; g++ *.o -o prog";
    folded_and_discarded_by_lld: ["clang", "ld.lld"] ["c"] =>
        c("clang -g -O1 -ffunction-sections -fuse-ld=lld -Wl,--icf=all,--gc-sections");
    folded_and_discarded_by_gold: ["gcc", "ld.gold"] ["c"] =>
        c("gcc -g -O1 -ffunction-sections -fuse-ld=gold -Wl,--icf=all,--gc-sections");
    discarded_by_mold: ["gcc", "mold"] ["c"] => c("gcc -g -ffunction-sections -fuse-ld=mold -Wl,--gc-sections");
    copies_by_gnu_ld: ["g++"] ["copies"] { queries: 108 } => copies("g++ -fuse-ld=bfd");
    copies_folded_by_lld: ["g++", "ld.lld"] ["copies"] { queries: 108 } => copies("g++ -fuse-ld=lld -Wl,--icf=all");
    copies_optimized: ["g++", "ld.lld"] ["copies"] => copies("g++ -O2 -fuse-ld=lld");
    copies_after_dwz: ["g++", "dwz"] ["copies"] { oracle: false } => copies("g++") + "; dwz prog";
    lto_gcc: ["g++"] ["cpp"] => cpp("g++ -g -O2 -flto");
    lto_clang: ["clang++", "ld.lld"] ["cpp"] =>
        cpp("clang++ -gdwarf-4 -O2 -flto -fuse-ld=lld -w");

    ada: ["gnatmake"] ["ada"] => "gnatmake -g -I$SRC/ada $SRC/ada/start.adb -o prog";
    ada_optimized_with_encodings: ["gnatmake"] ["ada"] =>
        "gnatmake -g -O2 -fgnat-encodings=all -I$SRC/ada $SRC/ada/start.adb -o prog";
    fortran: ["gfortran"] ["fortran"] => "gfortran -g $SRC/fortran/{shapes,legacy,start}.f90 -o prog";
    fortran_optimized: ["gfortran"] ["fortran"] => "gfortran -g -O2 $SRC/fortran/{shapes,legacy,start}.f90 -o prog";
    go: ["go"] ["go"] { queries: 24 } => "GOCACHE=$PWD/cache; export GOCACHE; cd $SRC/go; go build -buildvcs=false -o $OLDPWD/prog";
    d: ["gdc"] ["d"] { oldest_gdb: 12 } => "gdc -g -I$SRC/d -c $SRC/d/start.d; gdc -g -c $SRC/d/pk/shapes.d; gdc *.o -o prog";
    header_modules: ["clang"] [] { oracle: false, oldest_gdb: 12 } =>
        with_crate_h("clang -g -fmodules -gmodules -fmodules-cache-path=cache -I. a.c main.c -o prog; objcopy -R .debug_names prog");
    precompiled_header: ["clang"] [] { oracle: false } => with_crate_h(
        "clang -gdwarf-4 -gmodules -xc-header crate.h -o crate.pch
         clang -gdwarf-4 -gmodules -include-pch crate.pch a.c main.c -o prog"
    );
    type_units_after_lto: ["clang++", "ld.lld"] [] { refused: &["gdb-index", "lldb"], oldest_gdb: 17 } =>
        "echo 'struct A { int x; } a; int get(int n) { return a.x += n; }' >a.cc
         echo 'struct B { long y; } b; int get(int); int main(int n, char **) { return b.y++ + get(n); }' >b.cc
         clang++ -gdwarf-5 -O2 -flto -fuse-ld=lld -fdebug-types-section -Wl,-E,-mllvm,-generate-type-units a.cc b.cc -o prog";
    type_units_after_dwz: ["g++", "dwz"] ["cpp"] { refused: &["gdb-index", "lldb"], oldest_gdb: 17 } =>
        cpp("g++ -gdwarf-4 -O2 -fdebug-types-section") + "; dwz prog";
    objective_c: ["gcc", "clang"] ["objc"] => "gcc -g $SRC/objc/counter.m $SRC/c/main.c -lobjc -o prog";
    languages_mixed: ["g++", "gfortran"] ["cpp", "fortran"] =>
        "gfortran -g -c $SRC/fortran/{shapes,legacy}.f90; gcc -g -c $SRC/c/leaf.c $SRC/c/start.s
         g++ -g $SRC/cpp/*.cc *.o -o prog";

    names_with_separators: ["g++"] [] { queries: 200 } => separators();
    fortran_submodule: ["gfortran"] [] =>
        "echo end >start.f90; gfortran -g $SRC/separators/{garden,hose}.f90 start.f90 -o prog";
    namesakes_of_main: ["g++"] [] { queries: 100 } => namesakes("-g", "int main() {}");
    namesakes_of_a_main_without_dwarf: ["g++"] [] { queries: 100 } => namesakes("", "int main() {}");
    // As ldc writes D.
    main_within_a_scope: ["g++"] [] { queries: 100, oracle: false } =>
        namesakes("-g", r#"namespace app { int main() asm("main"); int main() { return 0; } }"#);
    firmware_after_its_vectors: ["gcc"] [] => firmware("gcc -gdwarf-4", "ld.bfd", "vectors");
    firmware_at_zero: ["gcc"] [] => firmware("gcc -gdwarf-4", "ld.bfd", "code-first");
    firmware_without_aranges: ["clang", "ld.lld"] [] => firmware("clang -gdwarf-4", "ld.lld", "code-first");

    type_units_4_gcc: ["g++"] ["cpp"] { refused: &["lldb"] } => cpp("g++ -gdwarf-4 -fdebug-types-section");
    type_units_5_gcc: ["g++"] ["cpp"] => cpp("g++ -gdwarf-5 -fdebug-types-section");
    type_units_4_clang: ["clang++"] ["cpp"] { refused: &["lldb"] } => cpp("clang++ -gdwarf-4 -fdebug-types-section");
    type_units_5_clang: ["clang++"] ["cpp"] => cpp("clang++ -gdwarf-5 -fdebug-types-section");

    dwo_4_gcc: ["g++"] ["cpp"] => cpp("g++ -gdwarf-4 -O2 -gsplit-dwarf");
    dwo_5_gcc: ["g++"] ["cpp"] { oldest_gdb: 12 } => cpp("g++ -gdwarf-5 -gsplit-dwarf");
    dwo_4_clang: ["clang++"] ["cpp"] => cpp("clang++ -gdwarf-4 -gsplit-dwarf -fdebug-compilation-dir=.");
    dwo_5_clang: ["clang++"] ["cpp"] { oldest_gdb: 12 } => cpp("clang++ -gdwarf-5 -O2 -gsplit-dwarf");
    dwo_lto_4: ["clang++", "ld.lld"] ["cpp"] => cpp("clang++ -gdwarf-4 -gsplit-dwarf -flto -fuse-ld=lld");
    dwo_lto_5: ["clang++", "ld.lld"] ["cpp"] { oldest_gdb: 12 } =>
        cpp("clang++ -gdwarf-5 -gsplit-dwarf -flto -fuse-ld=lld");
    dwp_4: ["g++", "dwp"] ["cpp"] => cpp("g++ -gdwarf-4 -gsplit-dwarf") + "; dwp -e prog; rm *.dwo";
    dwp_5: ["clang++", "llvm-dwp"] ["cpp"] { oldest_gdb: 16 } =>
        cpp("clang++ -gdwarf-5 -O2 -gsplit-dwarf") + "; llvm-dwp *.dwo -o prog.dwp; rm *.dwo";
    split_type_units_4: ["g++"] ["cpp"] { refused: WITH_GDB_INDEX } => split_type_units();
    split_type_units_5: ["clang++"] ["cpp"] { oldest_gdb: 12, refused: WITH_GDB_INDEX } =>
        cpp("clang++ -gdwarf-5 -gsplit-dwarf -fdebug-types-section");
    packaged_type_units: ["g++", "dwp"] ["cpp"] { refused: WITH_GDB_INDEX } =>
        split_type_units() + "; dwp -e prog; rm *.dwo";
    rust_split_packed: ["rustc"] ["rust"] => rust("-C prefer-dynamic -C split-debuginfo=packed");
    rust_split_unpacked: ["rustc"] ["rust"] => rust("-C prefer-dynamic -C split-debuginfo=unpacked");

    dwz_one_file: ["g++", "dwz"] ["cpp"] { oracle: false } => cpp("g++ -g -O2") + "; dwz prog";
    dwz_common_file: ["g++", "dwz"] ["cpp"] { oracle: false, refused: TABLES } => dwz_pair("-g", "-m $PWD/common");
    dwz_debug_sup: ["g++", "dwz"] ["cpp"] { oracle: false, oldest_gdb: 17, refused: TABLES } =>
        dwz_pair("-g", "--dwarf-5 -m $PWD/common");
}

/// conda-forge's gdbs read neither zstd nor other machines' files.
fn multiarch() -> [Gdb; 1] {
    [Gdb::at("gdb-multiarch")]
}

#[test]
fn zstd() {
    require!("gdb-multiarch", "objcopy");
    let scratch = Scratch::with(&(c("gcc -g") + "; objcopy --compress-debug-sections=zstd prog"));
    Case { oracle: false, ..Case::new(&scratch, &["c"]) }.check_with(&multiarch());
}

const MACHINES: [&str; 9] =
    ["i386", "x86_64", "armv7", "aarch64", "riscv32", "riscv64", "powerpc", "powerpc64", "s390x"];

#[test]
fn other_machines() {
    require!("clang", "ld.lld", "gdb-multiarch");
    for machine in MACHINES.iter().chain(&["mips"]).filter(|&&machine| machine != "s390x") {
        let scratch = Scratch::with(&format!(
            "clang --target={machine}-linux-gnu -w -g -O1 -fPIC -mno-relax -c $SRC/bare/*.c; ld.lld -shared *.o -o prog"
        ));
        Case { oracle: false, ..Case::new(&scratch, &["bare"]) }.check_with(&multiarch());
    }
}

/// gdb takes such an address for a negative number.
#[test]
fn mips_in_the_upper_half() {
    require!("clang", "ld.lld", "gdb-multiarch");
    for flags in ["-gdwarf-4", "-gdwarf-4 -ffunction-sections", "-gdwarf-4 -gdwarf-aranges"] {
        let scratch = Scratch::with(&format!(
            "clang --target=mipsel-unknown-elf -fno-pic -mno-abicalls {flags} -c $SRC/firmware/*.c
             ld.lld -e reset --image-base=0x80000000 -Ttext=0x80010000 *.o -o prog"
        ));
        Case { oracle: false, ..Case::new(&scratch, &[]) }.check_with(&multiarch());
        assert!(scratch.sh("dwindex lookup prog 0x80010004").starts_with("long_and_unused\t"));
        // gdb 13 reads the completed `.debug_aranges` as later releases do beside `.debug_names`.
        let query = ["info line *0x80010004"];
        scratch.silently("dwindex add-index -dwarf-5 prog");
        assert!(!harms(&multiarch()[0], &scratch, &query));
    }
}

#[test]
fn relocatable_files() {
    require!("clang", "gdb-multiarch");
    for machine in MACHINES {
        for version in [4, 5] {
            let scratch = Scratch::with(&format!(
                "clang --target={machine}-linux-gnu -w -gdwarf-{version} -gdwarf-aranges -O1 -c $SRC/bare/bare.c -o prog"
            ));
            let case = Case::new(&scratch, &["bare"]);
            Case { options: "--relocatable", queries: 24, oracle: false, ..case }
                .check_with(&multiarch());
        }
    }
}

/// A kernel module is several objects joined by `ld -r`.
#[test]
fn kernel_module() {
    let scratch = Scratch::with("cc -g -O2 -c $SRC/bare/*.c; ld -r *.o -o prog");
    Case { options: "--relocatable", ..Case::new(&scratch, &["bare"]) }.check();
}
