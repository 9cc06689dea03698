//! Threads share a unit that is most of its program, and the index is the same as from one thread.

use crate::differential::compare_with_slow_paths;
use crate::support::{Scratch, require};

/// Each function has a class, an `asm` label, an inlined constructor and a short name.
fn program(compiler: &str) -> Scratch {
    let one = |n| {
        format!(
            "namespace n{} {{ struct C{n} {{ int k; [[gnu::always_inline]] C{n}() : k(shared({n})) {{}} int m(); enum E {{ e }} x; }};
             template <class T> T v{n} = 1; int l{n} asm(\"label{n}\"); }}
             int n{0}::C{n}::m() {{ return C{n}().k + v{n}<long> + l{n}; }}\n",
            n % 7
        )
    };
    let scratch = Scratch::new();
    scratch.write(
        "huge.cc",
        String::from_iter(["int shared(int);\n".into()].into_iter().chain((0..2800).map(one))),
    );
    scratch.write("small.cc", "volatile int sum; int shared(int n) { return sum += n; }");
    scratch.silently(&format!(
        "{compiler} -g -shared -fPIC -fno-semantic-interposition huge.cc small.cc -o prog"
    ));
    let largest = scratch.json("dwindex stats --json prog")["units"][0]["bytes"].take();
    assert!(largest.as_u64().unwrap() > 512 << 10, "{compiler}: {largest}");
    scratch
}

#[test]
fn the_parts_of_a_unit_join_to_the_whole() {
    require!("clang++");
    for compiler in ["g++", "clang++ -fstandalone-debug"] {
        compare_with_slow_paths(&program(compiler), "-j3");
    }
}

#[test]
fn damage_gives_the_same_result_on_any_number_of_threads() {
    let scratch = program("g++");
    for step in 1..12 {
        scratch.sh("cp prog bad");
        scratch.patch("bad", ".debug_info", |info| info[info.len() / 12 * step] ^= 0x15);
        let result =
            |threads| scratch.sh(&format!("dwindex add-index -j{threads} bad -o - 2>&1 | cksum"));
        assert_eq!(result(1), result(3), "{step}");
    }
}
