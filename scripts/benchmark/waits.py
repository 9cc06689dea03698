"""Counts the units that gdb loads for sampled queries. Unlike times, counts hold on any machine."""

import bisect
import json
import os
import random
import re
import struct
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import inputs
from inputs import output
from measure import fresh_copy

TYPE, VARIABLE, FUNCTION = 1, 2, 3
SESSION = ["run >/dev/null 2>&1", "backtrace", "info locals", "print *this", "step"]
TAGS = ["", "struct ", "union ", "enum "]

# The parts of GoogleTest, its samples and its tests that link into one program.
SOURCES = [
    r"(gtest|gmock)(-(?!all)[a-z-]+)?|gmock_main|sample[124]|sample[1-8]_unittest|production",
    r"googletest-(filepath|message|options|port|printers|test-part)-test",
    r"gtest(-typed-test2?|_prod|_skip|_sole_header)_test",
    r"gmock(-cardinalities|-internal-utils|-more-actions|-port|_ex|_link)?_test",
]

# Commands. Of those joined by `||`, each is tried until one succeeds.
Query = list[str]


def unoptimized(linker: str) -> Path:
    """GoogleTest and some of its tests, built with -O0."""
    directory = inputs.CACHE / "unoptimized"
    if not (directory / "done").exists():
        root, includes = inputs.googletest(directory)
        sources = [own for own in root.rglob("*.cc") if re.fullmatch("|".join(SOURCES), own.stem)]

        def build(source: Path) -> None:
            output("g++", "-g", "-O0", "-w", *includes, "-c", source, cwd=directory)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(build, sources))
        (directory / "done").touch()
    path = directory / f"googletest-{linker}"
    if not path.exists():
        output("g++", f"-fuse-ld={linker}", "-pthread", *sorted(directory.glob("*.o")), "-o", path)
    return path


@dataclass(frozen=True)
class Wait:
    """What one query has cost."""

    units: int
    megabytes: float
    seconds: float
    # The units that hold a location of its breakpoint.
    holders: int
    failures: int


class Program:
    """A file's names and addresses as gdb's own index has them, so that ours has no say in them."""

    def __init__(self, dwindex: Path, path: Path, work: Path) -> None:
        self.work = work
        units = json.loads(output(dwindex, "stats", "--json", path))["units"]
        self.sizes = {Path(unit["source"]).name: unit["bytes"] for unit in units}
        output(dwindex, "save", "--exact-gdb", path, work)
        saved = work / f"{path.name}.gdb-index"
        index = saved.read_bytes()
        saved.unlink()
        addresses, slots, shortcut, pool = struct.unpack_from("<4I", index, 12)
        self.ranges = sorted(struct.iter_unpack("<QQI", index[addresses:slots]))
        # By kind, the names that several units have, each with the number of those.
        self.shared: dict[int, list[tuple[str, int]]] = {}
        for name, vector in struct.iter_unpack("<II", index[slots:shortcut]):
            count, first, last = struct.unpack_from("<3I", index, pool + vector)
            if (name or vector) and count > 1 and (first ^ last) & 0xFF_FFFF:
                text = index[pool + name : index.index(0, pool + name)].decode(errors="replace")
                if len(text) < 200 and not text.startswith(("_ZN", "_R")):
                    self.shared.setdefault(first >> 28 & 7, []).append((text, count))

    def sample(self, kind: int, count: int) -> list[str]:
        """The more units use a name, the likelier it is drawn, as it is likelier to be asked for."""
        chance = random.Random(1)
        names = sorted(self.shared.get(kind, []))
        names.sort(key=lambda own: chance.expovariate(own[1]))
        return [name for name, _ in names[:count]]

    def queries(self, count: int, can_run: bool) -> dict[str, list[Query]]:
        functions, types = self.sample(FUNCTION, count), self.sample(TYPE, count)
        methods = [name for name in self.sample(FUNCTION, 20 * count) if name.startswith("testing")]
        return {
            "break": [[f"break {name}"] for name in functions],
            "ptype": [[" || ".join(f"ptype {tag}{name}" for tag in TAGS)] for name in types],
            "print": [[f"print {name}"] for name in self.sample(VARIABLE, count)],
            "complete": [[f"complete break {name[:-2]}"] for name in functions[: count // 3]],
            "session": [[f"break {name}", *SESSION] for name in methods[: count // 3] if can_run],
        }

    def owner(self, address: int) -> int:
        return int(self.ranges[bisect.bisect(self.ranges, (address, 1 << 64)) - 1][2])

    def ask(self, gdb: Path, path: Path, queries: list[Query]) -> tuple[float, list[Wait]]:
        """gdb's CPU time to its first lookup, and what each query costs after that."""
        (self.work / "queries.json").write_text(json.dumps(queries))
        script = Path(__file__).with_name("in_gdb.py")
        subprocess.run(
            [gdb, "-nx", "-batch", "-iex", "maint set worker-threads 0", path, "-x", script],
            cwd=self.work,
            env={**os.environ, "DEBUGINFOD_URLS": ""},
            check=True,
            capture_output=True,
        )
        written = self.work / "results.json"
        start, *results = map(json.loads, written.read_text().splitlines())
        written.unlink()
        if len(results) != len(queries):
            raise SystemExit(f"{gdb} has crashed on {path}")
        return start, [
            Wait(
                units=len(own["units"]),
                megabytes=sum(self.sizes.get(Path(unit).name, 0) for unit in own["units"]) / 1e6,
                seconds=own["seconds"],
                holders=len(set(map(self.owner, own["addresses"]))),
                failures=own["failures"],
            )
            for own in results
        ]

    def rows(
        self, gdb: Path, files: list[Path], queries: dict[str, list[Query]]
    ) -> Iterator[list[str]]:
        """For each kind of query, its mean cost in each of the `files`."""
        asked = [(kind, query) for kind, own in queries.items() for query in own]
        answers = [self.ask(gdb, file, [query for _, query in asked]) for file in files]
        yield ["start", "", *(f"{start:.2f} s" for start, _ in answers)]
        labels = [label(kind, wait) for (kind, _), wait in zip(asked, answers[0][1])]
        for own in dict.fromkeys(filter(None, labels)):
            columns = [[w for w, it in zip(waits, labels) if it == own] for _, waits in answers]
            holders = f"{mean(wait.holders for wait in columns[0]):.1f}" * (own == "break")
            yield [f"{own} ({len(columns[0])})", holders, *map(summary, columns)]


def label(kind: str, wait: Wait) -> str | None:
    """The row in which a query counts."""
    if kind == "break" and wait.holders == 0:
        return "break, in vain"
    # One failure is `print *this` outside a method. With more, the breakpoint was never hit.
    return None if kind == "session" and wait.failures > 1 else kind


def summary(waits: list[Wait]) -> str:
    units, megabytes = mean(own.units for own in waits), mean(own.megabytes for own in waits)
    return f"{units:.1f}, {megabytes:.2f} MB, {1000 * mean(own.seconds for own in waits):.0f} ms"


def table(
    dwindex: Path, gdbs: dict[int, Path], names: list[str], count: int, work: Path
) -> Iterator[list[str]]:
    """Each cell has the mean units loaded, their bytes, and gdb's CPU time."""
    yield ["Input", "gdb", "Query (number)", "Holders", "No index", "gdb's index", "Ours"]
    files = {f"googletest-{linker}": unoptimized(linker) for linker in ("bfd", "lld")}
    runnable = list(files)
    files |= {name: inputs.variants(name)[0].path for name in names}
    theirs, ours = work / "theirs", work / "ours"
    for name, path in files.items():
        program = Program(dwindex, path, work)
        # There, one query can take a minute without our index.
        is_large = path.stat().st_size > 100e6
        queries = program.queries(count // 5 if is_large else count, name in runnable)
        ours.unlink(missing_ok=True)
        output(dwindex, "add-index", "--index-version", "9", path, "-o", ours)
        for release, gdb in gdbs.items():
            fresh_copy(path, theirs)
            output("env", f"GDB={gdb}", gdb.with_name("gdb-add-index"), theirs)
            for row in program.rows(gdb, [path, theirs, ours], queries):
                yield [name, str(release), *row]
