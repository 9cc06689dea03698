"""The table `kinds`: every kind of input and command beside its peer, the worst first."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import derived
import inputs
from derived import plain
from inputs import output
from measure import Command, compare, fresh_copy

SIZES = ["small", "large", "held-out"]
PACKAGED = dict(zip(SIZES, ["libstdc++", "libceph-common", "libjvm"]))
GO = dict(zip(SIZES, ["gofmt", "compile", "go"]))
# A name to look up in each of PACKAGED.
SOUGHT = dict(zip(SIZES, ["_M_append", "apply_incremental", "Klass"]))


@dataclass
class Trial:
    """Two commands, each of which gets a fresh copy of `source` as its last argument."""

    source: Path
    ours: Command
    peer: Command
    peer_name: str
    # How many times as fast as the peer we mean to be.
    goal: float


@dataclass
class Kinds:
    dwindex: Path
    gdb_add_index: Path
    work: Path
    runs: int

    def index(self, source: Path, *options: str, goal: float = 30) -> Trial:
        peer: Command = [self.gdb_add_index, *["-dwarf-5"] * ("debug-names" in options)]
        return Trial(source, [self.dwindex, "add-index", *options], peer, "gdb-add-index", goal)

    def indexed(self, source: Path, *options: str) -> Path:
        path = self.work / f"{source.name}.indexed"
        output(self.dwindex, "add-index", *options, source, "-o", path)
        return path

    def with_common_file(self, size: str) -> Trial:
        other = plain("ceph-osd") if size == "large" else derived.linked()
        return self.index(derived.dwz_common(PACKAGED[size], other))

    def frames(self, size: str) -> Trial:
        return self.index(derived.zstd_frames(PACKAGED[size]), goal=15)

    def lto(self, size: str) -> Trial:
        return self.index(derived.rust_lto() if size == "held-out" else derived.lto(size))

    def among_others(self, size: str) -> Trial:
        others = self.work / "others"
        others.mkdir(exist_ok=True)
        for number in range(8):
            (others / str(number)).write_text("no ELF file")
        trial = self.index(plain(PACKAGED[size]), "-r", str(others))
        return Trial(trial.source, trial.ours, [self.dwindex, "add-index"], "the file alone", 1)

    def to_output(self, size: str) -> Trial:
        # Both start by removing the last output.
        out = self.work / "out"
        ours = ["sh", "-c", 'rm -f "$1"; "$0" add-index -o "$1" "$2"']
        peer = ["sh", "-c", 'rm -f "$1"; cp "$2" "$1"; "$0" add-index "$1"']
        both = [self.dwindex, out]
        return Trial(plain(PACKAGED[size]), [*ours, *both], [*peer, *both], "cp, add-index", 1)

    def again(self, size: str) -> Trial:
        return self.index(self.indexed(plain(PACKAGED[size])))

    def verify(self, size: str) -> Trial:
        trial = self.again(size)
        return Trial(trial.source, [self.dwindex, "verify"], trial.peer, trial.peer_name, 30)

    def lookup(self, size: str) -> Trial:
        source = self.indexed(plain(PACKAGED[size]), "--format", "debug-names")
        ours: Command = ["sh", "-c", '"$0" lookup "$2" "$1"', self.dwindex, SOUGHT[size]]
        find = f'llvm-dwarfdump{derived.LLVM} --find="$0" "$1"'
        return Trial(source, ours, ["sh", "-c", find, SOUGHT[size]], "llvm-dwarfdump --find", 1)

    def all(self) -> dict[str, Callable[[str], Trial]]:
        def packaged(*options: str) -> Callable[[str], Trial]:
            return lambda size: self.index(plain(PACKAGED[size]), *options)

        def compressed(method: str) -> Callable[[str], Trial]:
            return lambda size: self.index(derived.compressed(PACKAGED[size], method), goal=15)

        return {
            "plain": packaged(),
            "dwz": lambda size: self.index(derived.dwz(PACKAGED[size])),
            "dwz, common file": self.with_common_file,
            "zlib": compressed("zlib"),
            "zstd": compressed("zstd"),
            "zstd, many frames": self.frames,
            "one unit": lambda size: self.index(derived.one_unit(size)),
            "LTO": self.lto,
            "clang": lambda size: self.index(derived.clang(size)),
            "split DWARF": lambda size: self.index(derived.split(size)),
            "Go": lambda size: self.index(derived.go(GO[size]), goal=15),
            "debug-names": packaged("--format", "debug-names"),
            "lldb": packaged("--format", "lldb"),
            "among other files": self.among_others,
            "-o": self.to_output,
            "second run": self.again,
            "verify": self.verify,
            "lookup": self.lookup,
        }

    def row(self, trial: Trial) -> tuple[float, list[str]]:
        """How much of the goal is reached, and the cells from the peer's on."""
        copy, size = self.work / "copy", trial.source.stat().st_size
        runs = self.runs * (3 if size < 50e6 else 1)
        commands = [[*trial.peer, copy], [*trial.ours, copy]]
        peer, ours = compare(commands, runs, lambda: fresh_copy(trial.source, copy))
        speed = peer.seconds / ours.seconds
        ratios = [f"{speed:.3g}", f"{speed * peer.busy_cores / ours.busy_cores:.3g}"]
        cells = [trial.peer_name, str(peer), str(ours), *ratios, str(trial.goal)]
        return speed / trial.goal, [*cells, *growth(trial.source, copy)]

    def table(self, kinds: list[str], sizes: list[str]) -> Iterator[list[str]]:
        header = ["Kind", "Input", "Peer", "Its cost", "dwindex", "Times as fast", "By CPU", "Goal"]
        yield [*header, "Index", "File grows"]
        rows = []
        for kind in kinds or self.all():
            for size in sizes:
                reached, cells = self.row(self.all()[kind](size))
                rows.append((reached, [kind, size, *cells]))
                shutil.rmtree(self.work)
                self.work.mkdir()
        yield from (cells for _, cells in sorted(rows))


def growth(before: Path, after: Path) -> list[str]:
    """The size of the index that a file has gained, and how much it has grown."""
    old, new = before.stat().st_size, after.stat().st_size
    if new == old:
        return ["", ""]
    places = (inputs.section_range(after, name) for name in (".gdb_index", ".debug_names"))
    index = sum(place.stop - place.start for place in places)
    return [f"{index / 1e6:.3g} MB", f"{new / old - 1:.0%}"]
