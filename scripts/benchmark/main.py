"""Measures dwindex beside its peers, and prints the tables of docs/performance.md."""

import argparse
import os
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import chart
import gdb_command
import inputs
import kinds
import waits
from inputs import Input, output
from measure import Command, Cost, compare, fresh_copy, inflating, stages, writing

Table = Iterator[list[str]]

DWINDEX = inputs.CHECKOUT / "target/release/dwindex"
GDB = Path(os.environ["GDB"])
PEER = GDB.with_name("gdb-add-index")
CORES = len(os.sched_getaffinity(0))

# A type and a function of each large input.
QUERIES = {
    "vmlinux": ("struct task_struct", "vfs_read"),
    "libjvm": ("Klass", "JVM_GC"),
    "libceph-common": ("OSDMap", "OSDMap::apply_incremental"),
    "ceph-osd": ("PrimaryLogPG", "OSD::init"),
}


def ratio(a: float, b: float) -> str:
    return f"{a / b:.3g}"


def label(file: Input) -> str:
    return file.name + (", zlib" if file.is_compressed else "")


@dataclass
class Benchmark:
    names: list[str]
    runs: int
    copy: Path
    chart_path: Path | None
    chosen_kinds: list[str]
    sizes: list[str]

    def plain(self) -> list[Input]:
        return [inputs.variants(name)[0] for name in self.names]

    def large(self) -> list[Input]:
        return [file for file in self.plain() if file.name in QUERIES]

    def on_copies(self, source: Path, *commands: Command) -> list[Cost]:
        # A short run is easily disturbed, and cheap to repeat.
        runs = self.runs * (7 if source.stat().st_size < 50e6 else 1)
        with_copy = [[*command, self.copy] for command in commands]
        return compare(with_copy, runs, lambda: fresh_copy(source, self.copy))

    def index(self) -> Table:
        header = ["Input", "gdb-add-index", "dwindex", "Times as fast", "Memory"]
        yield [*header, "Index", "File grows", "Against inflating"]
        bars = []
        for file in (file for name in self.names for file in inputs.variants(name)):
            peer, ours = self.on_copies(file.path, [PEER], [DWINDEX, "add-index"])
            sizes = kinds.growth(file.path, self.copy)
            floor = ratio(ours.seconds, inflating(file.path, 3)) if file.is_compressed else ""
            ratios = [ratio(peer.seconds, ours.seconds), f"{ours.megabytes / peer.megabytes:.0%}"]
            yield [label(file), str(peer), str(ours), *ratios, *sizes, floor]
            bars.append((label(file), peer.seconds, ours.seconds))
        if self.chart_path:
            self.chart_path.write_text(chart.draw(bars))

    def kinds(self) -> Table:
        work = self.copy.with_name("kinds")
        work.mkdir()
        return kinds.Kinds(DWINDEX, PEER, work, self.runs).table(self.chosen_kinds, self.sizes)

    def tree(self) -> Table:
        yield ["Files", "gdb-add-index on every core", "dwindex -r", "Times as fast"]
        source, copy = inputs.tree(), self.copy.with_name("tree")
        loop = f'find "$1" -name "*.debug" -print0 | xargs -0 -n1 -P{CORES} "$0"; true'
        commands: list[Command] = [
            ["sh", "-c", loop, PEER, copy],
            [DWINDEX, "add-index", "-r", copy],
        ]
        peer, ours = compare(commands, self.runs, lambda: fresh_copy(source, copy))
        count = len(list(source.rglob("*.debug")))
        yield [str(count), str(peer), str(ours), ratio(peer.seconds, ours.seconds)]

    def threads(self) -> Table:
        """Two virtual cores may share a real one. The ceiling is the speed-up that two separate
        processes get."""
        header = ["Input", "One thread", "Two", "Speed-up", "Ceiling", "Idle", "Writing"]
        yield [*header, "16 cores, predicted", "64 cores, predicted"]
        twin = self.copy.with_name("twin")
        for file in self.large():

            def prepare(source: Path = file.path) -> None:
                fresh_copy(source, self.copy)
                fresh_copy(source, twin)

            both = '"$0" add-index -j1 "$1" & "$0" add-index -j1 "$2" && wait $!'
            commands: list[Command] = [
                [DWINDEX, "add-index", "-j1", self.copy],
                [DWINDEX, "add-index", "-j2", self.copy],
                ["sh", "-c", both, DWINDEX, self.copy, twin],
            ]
            costs = compare(commands, self.runs + 2, prepare)
            one, two, pair = (cost.seconds for cost in costs)
            # While one of the two threads is idle, the other works alone.
            idle = (2 - costs[1].busy_cores) * two / one
            # A file takes one write at a time, and a thread that waits for its turn looks busy.
            added = self.copy.stat().st_size - file.path.stat().st_size
            write = writing(twin, added, self.runs + 2) / one
            serial = idle + write
            predicted = [f"{one * (serial + (1 - serial) / n):.2g} s" for n in (16, 64)]
            times = [f"{one:.3g} s", f"{two:.3g} s"]
            ratios = [ratio(one, two), ratio(2 * one, pair)]
            yield [file.name, *times, *ratios, f"{idle:.0%}", f"{write:.0%}", *predicted]

    def stages(self) -> Table:
        names = ["load", "scan", "merge", "select", "write", "embed"]
        yield ["Input", *(f"{name}, ms" for name in names)]
        for file in (file for name in self.names for file in inputs.variants(name)):
            samples = []
            for _ in range(self.runs):
                fresh_copy(file.path, self.copy)
                samples.append(stages(DWINDEX, self.copy, CORES))
            yield [label(file), *(f"{statistics.median(s[n] for s in samples):.0f}" for n in names)]

    def link(self) -> Table:
        yield ["Linker", "Link alone", "With --gdb-index", "Link, then dwindex", "Time"]
        with_pubnames, plain = inputs.project()
        for linker in ("lld", "mold"):
            flags = ["-shared", f"-fuse-ld={linker}", "-Wl,--allow-multiple-definition"]
            # Otherwise mold returns while a child of its own is still at work.
            link: Command = [
                "g++",
                *flags,
                *["-Wl,--no-fork"] * (linker == "mold"),
                "-o",
                self.copy,
            ]
            commands: list[Command] = [
                [*link, *plain],
                [*link, "-Wl,--gdb-index", *with_pubnames],
                [DWINDEX, "link", *link, *plain],
            ]
            costs = compare(commands, 3 * self.runs, lambda: fresh_copy(plain[0], self.copy))
            times = [f"{cost.seconds:.3g} s" for cost in costs]
            yield [linker, *times, f"{costs[2].seconds / costs[1].seconds:.0%}"]

    def gdb(self) -> Table:
        yield ["Input", "No index", "gdb's index", "Ours", "Of gdb's", "Of none"]
        theirs, ours = self.copy.with_name("theirs"), self.copy.with_name("ours")
        for file in self.large():
            fresh_copy(file.path, theirs)
            output(PEER, theirs)
            output(DWINDEX, "add-index", file.path, "-o", ours)
            type_name, function = QUERIES[file.name]
            session = ["-nx", "-batch", "-ex", f"ptype {type_name}", "-ex", f"break {function}"]
            commands: list[Command] = [[GDB, *session, path] for path in (file.path, theirs, ours)]
            none, own, our = (cost.seconds for cost in compare(commands, self.runs))
            times = [f"{seconds:.3g} s" for seconds in (none, own, our)]
            yield [file.name, *times, f"{our / own:.0%}", f"{our / none:.0%}"]

    def gdb_command(self) -> Table:
        return gdb_command.table(DWINDEX, [Path("/usr/bin/gdb"), GDB], self.copy.parent, self.runs)

    def queries(self) -> Table:
        gdbs = {16: Path(os.environ["OLDER_GDB"]), 18: GDB}
        return waits.table(DWINDEX, gdbs, self.names, 10 * self.runs, self.copy.parent)

    def growth(self) -> Table:
        yield ["Ten times the", "Smaller", "Larger", "Time", "Memory"]
        for what, sizes in [
            ("units (500 of 2,000 names)", [(500, 2000), (5000, 2000)]),
            ("names (100,000 in one unit)", [(1, 100_000), (1, 1_000_000)]),
        ]:
            files = [inputs.generated(*size) for size in sizes]
            small, large = (self.on_copies(file, [DWINDEX, "add-index"])[0] for file in files)
            ratios = [ratio(large.seconds, small.seconds), ratio(large.megabytes, small.megabytes)]
            yield [what, str(small), str(large), *ratios]

    def debug_names(self) -> Table:
        yield ["Input", "gdb-add-index -dwarf-5", "dwindex -dwarf-5", "Times as fast"]
        for file in self.plain():
            commands: list[Command] = [[PEER, "-dwarf-5"], [DWINDEX, "add-index", "-dwarf-5"]]
            peer, ours = self.on_copies(file.path, *commands)
            yield [file.name, str(peer), str(ours), ratio(peer.seconds, ours.seconds)]

    def lldb(self) -> Table:
        yield ["Input", "llvm-dwarfutil", "--format lldb", "Times as fast", "lldb alone", "Indexed"]
        suffix, out = os.environ["LLVM_SUFFIX"], self.copy.with_name("out")
        dwarfutil = [
            f"llvm-dwarfutil{suffix}",
            "--no-garbage-collection",
            "--build-accelerator=DWARF",
        ]
        functions = {"python3.11d": "PyList_Append", "libstdc++": "__cxa_throw"}
        functions["libjvm"] = QUERIES["libjvm"][1]
        for file in (file for file in self.plain() if file.name in functions):
            commands: list[Command] = [
                [*dwarfutil, file.path, out],
                [DWINDEX, "add-index", "--format", "lldb", file.path, "-o", out],
            ]
            peer, ours = compare(commands, self.runs, lambda: out.unlink(missing_ok=True))
            session = [
                f"lldb{suffix}",
                "-x",
                "-b",
                "-o",
                f"breakpoint set -n {functions[file.name]}",
            ]
            starts = compare([[*session, file.path], [*session, out]], self.runs)
            times = [f"{start.seconds:.3g} s" for start in starts]
            yield [file.name, str(peer), str(ours), ratio(peer.seconds, ours.seconds), *times]


TABLES = ["index", "kinds", "tree", "threads", "stages", "link", "gdb", "growth"]
TABLES += ["debug-names", "lldb", "gdb-command", "queries"]


def check(names: list[str]) -> None:
    """Becomes the differential test, on the uncompressed inputs."""
    os.environ["DWINDEX_TEST_FILES"] = ":".join(str(inputs.variants(n)[0].path) for n in names)
    os.environ.setdefault("DWINDEX_TEST_GDBS", f"gdb:{GDB}")
    os.environ["DWINDEX_TEST_LLVM"] = os.environ["LLVM_SUFFIX"]
    test = ["cargo", "test", "--profile", "quick", "--test", "it", "--", "--ignored"]
    os.execvp("cargo", [*test, "--nocapture", "real_inputs"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; default: all")
    parser.add_argument("--input", action="append", choices=inputs.NAMES, help="default: all")
    parser.add_argument("--runs", type=int, default=3, help="take the median of so many")
    parser.add_argument("--chart", type=Path, help="draw the table `index` into this SVG file")
    parser.add_argument("--kind", action="append", help="one kind of the table `kinds`")
    parser.add_argument("--held-out", action="store_true", help="give `kinds` its third inputs")
    parser.add_argument("--check", action="store_true", help="compare answers instead of times")
    args = parser.parse_args()
    if unknown := set(args.tables) - set(TABLES):
        parser.error(f"no such table: {', '.join(unknown)}")
    if args.check:
        check(args.input or inputs.NAMES)

    inputs.CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=inputs.CACHE) as work:
        names, copy = args.input or inputs.NAMES, Path(work, "copy")
        sizes = kinds.SIZES[2:] if args.held_out else kinds.SIZES[:2]
        benchmark = Benchmark(names, args.runs, copy, args.chart, args.kind or [], sizes)
        for name in args.tables or TABLES:
            print(f"\n{name}\n")
            for number, row in enumerate(getattr(benchmark, name.replace("-", "_"))()):
                print("|", " | ".join(row), "|", flush=True)
                if number == 0:
                    print("|---" + "|--:" * (len(row) - 1) + "|")


if __name__ == "__main__":
    main()
