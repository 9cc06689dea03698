"""Times `dwindex gdb` against plain gdb, on a Debian package and on a local build."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import inputs
from inputs import output
from measure import Command, Cost, compare

# The package, what it needs that a machine for the tests lacks, and the debug files.
CEPH = """ceph-osd libboost-context1.74.0 libboost-iostreams1.74.0
    libboost-program-options1.74.0 libboost-thread1.74.0 libaio1 libfmt9 libfuse2
    libgoogle-perftools4 libibverbs1 libleveldb1d liblua5.3-0 libndctl6 libdaxctl1 libnl-3-200
    libnl-route-3-200 libpmem1 librdmacm1 libsnappy1v5 libtcmalloc-minimal4 ceph-osd-dbg"""


@dataclass(frozen=True)
class Subject:
    name: str
    root: Path
    program: str

    def session(self, root: Path) -> Command:
        """Runs the program that lies under this root to `main`, and prints the stack."""
        libraries = ":".join(f"{root}/{top}lib/x86_64-linux-gnu" for top in ("", "usr/"))
        settings = [
            f"set debug-file-directory {root}/usr/lib/debug",
            f"set environment LD_LIBRARY_PATH {libraries}",
        ]
        commands = ["start", "backtrace"]
        options = [*(f"-iex={line}" for line in settings), *(f"-ex={line}" for line in commands)]
        return ["-nx", "-batch", *options, root / self.program]


def package() -> Subject:
    root = inputs.CACHE / "ceph"
    if not (root / "done").exists():
        for name in CEPH.split():
            inputs.unpack(name, root)
        (root / "done").touch()
    return Subject("ceph-osd", root, "usr/bin/ceph-osd")


def local_build() -> Subject:
    """GoogleMock and its tests, with a shared library for every three objects."""
    root = inputs.CACHE / "libraries"
    if not (root / "tests").exists():
        root.mkdir(parents=True, exist_ok=True)
        objects = inputs.project()[1]
        libraries = [root / f"lib{number}.so" for number in range(0, len(objects), 3)]
        link = ["g++", "-Wl,--build-id,--allow-multiple-definition,-rpath,$ORIGIN"]
        for number, library in enumerate(libraries):
            own = objects[3 * number :][:3]
            output(*link, "-shared", f"-Wl,-soname,{library.name}", *own, "-o", library)
        (root / "main.cc").write_text("int main() {}\n")
        output(
            *link, "-g", root / "main.cc", "-Wl,--no-as-needed", *libraries, "-o", root / "tests"
        )
    return Subject("GoogleMock", root, "tests")


def prepare_by_hand(subject: Subject, copy: Path, dwindex: Path) -> None:
    """Makes a copy of the files, inflated and indexed."""
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(subject.root, copy, symlinks=True)
    for path in (copy / "usr/lib/debug").rglob("*.debug"):
        output("objcopy", "--decompress-debug-sections", path)
    output(dwindex, "add-index", "-r", "--root", copy, copy)
    os.sync()


def times(cost: Cost) -> str:
    return f"{cost.seconds:.3g} s ({cost.seconds * cost.busy_cores:.3g})"


def table(dwindex: Path, gdbs: list[Path], work: Path, runs: int) -> Iterator[list[str]]:
    header = ["Input", "gdb", "Plain gdb", "First start", "Later starts", "By hand"]
    yield [*header, "First, of plain", "Later, of plain", "Later, over by hand"]
    by_hand, empty, full = work / "by-hand", work / "empty", work / "full"

    def empty_the_cache() -> None:
        shutil.rmtree(empty, ignore_errors=True)
        os.sync()

    for subject in (package(), local_build()):
        for gdb in gdbs:
            os.environ["GDB"] = str(gdb)
            prepare_by_hand(subject, by_hand, dwindex)
            session = subject.session(subject.root)
            first, later = (
                ["env", f"XDG_CACHE_HOME={cache}", str(dwindex), "gdb", *map(str, session)]
                for cache in (empty, full)
            )
            subprocess.run(later, check=True, capture_output=True)
            commands: list[Command] = [[gdb, *session], first, later]
            commands.append([gdb, *subject.session(by_hand)])
            costs = compare(commands, runs, empty_the_cache)
            plain, cold, warm, floor = (cost.seconds for cost in costs)
            release = output(gdb, "--version").splitlines()[0].split()[-1]
            shares = [f"{cold / plain:.0%}", f"{warm / plain:.0%}"]
            extra = f"{(warm - floor) * 1000:+.0f} ms"
            yield [subject.name, release, *map(times, costs), *shares, extra]
