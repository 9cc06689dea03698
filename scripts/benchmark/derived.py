"""Makes the inputs of the table `kinds`: what other compilers and tools produce.

Each kind has a small and a large input, and one that is held out: time that only when a piece of
tuning is finished.
"""

import os
import re
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import inputs
from inputs import output

DIRECTORY = inputs.CACHE / "derived"
LLVM = os.environ["LLVM_SUFFIX"]
ELFCOMPRESS_ZSTD, SHF_COMPRESSED = 2, 0x800

# How many of GoogleMock's tests make an input of each size.
TESTS = {"small": slice(0, 0), "large": slice(0, 8), "held-out": slice(8, 12)}


def made(name: str, make: Callable[[Path], object]) -> Path:
    """The file `name`. The first time, `make` writes it, in a directory that is its own."""
    directory = DIRECTORY / name
    if not (directory / "done").exists():
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        make(directory / name)
        (directory / "done").touch()
    return directory / name


def plain(name: str) -> Path:
    return inputs.variants(name)[0].path


def dwz(name: str) -> Path:
    return made(f"{name}.dwz", lambda to: output("dwz", "-lnone", "-Lnone", "-o", to, plain(name)))


def dwz_common(name: str, other: Path) -> Path:
    """The input, less what it has in common with `other`."""

    def make(to: Path) -> None:
        second, common = to.with_name("second"), to.with_name("common")
        shutil.copy(plain(name), to)
        shutil.copy(other, second)
        output("dwz", "-lnone", "-Lnone", "-m", common, to, second)
        second.unlink()

    return made(f"{name}.common", make)


def compressed(name: str, method: str) -> Path:
    option = f"--compress-debug-sections={method}"
    return made(f"{name}.{method}", lambda to: output("objcopy", option, plain(name), to))


def zstd_frames(name: str) -> Path:
    """As lld and mold compress: in a frame for every megabyte. objcopy writes only one."""

    def make(to: Path) -> None:
        contents, names = plain(name).read_bytes(), (".debug_info", ".debug_str")
        for section in names:
            raw = contents[inputs.section_range(plain(name), section)]
            chunks = (raw[at : at + (1 << 20)] for at in range(0, len(raw), 1 << 20))
            header = struct.pack("<QQQ", ELFCOMPRESS_ZSTD, len(raw), 1)
            to.with_name(section).write_bytes(header + b"".join(map(zstd_frame, chunks)))
        updates = [f"--update-section={section}={to.with_name(section)}" for section in names]
        output("objcopy", *updates, plain(name), to)
        file = bytearray(to.read_bytes())
        for section in names:
            place = inputs.section_range(to, section)
            # In a section's header, the flags and the address come before the offset and the size.
            flags = file.rindex(struct.pack("<QQ", place.start, place.stop - place.start)) - 16
            file[flags + 1] |= SHF_COMPRESSED >> 8
        to.write_bytes(file)

    return made(f"{name}.frames", make)


def zstd_frame(chunk: bytes) -> bytes:
    command = ["zstd", "-c", f"--stream-size={len(chunk)}"]
    return subprocess.run(command, input=chunk, check=True, stdout=subprocess.PIPE).stdout


def link(objects: list[Path], to: Path) -> None:
    output(f"ld.lld{LLVM}", "-shared", "--allow-multiple-definition", *objects, "-o", to)


def linked() -> Path:
    """GoogleTest and all its tests."""
    return made("gtest.none", lambda to: link(inputs.project()[1], to))


def googletest(size: str) -> tuple[list[str], list[Path]]:
    """The flags and the sources of an input of this size."""
    inputs.project()
    root = inputs.CACHE / "project/usr/src/googletest"
    includes = [f"-I{root}/google{a}/{b}" for a in ("test", "mock") for b in (".", "include")]
    tests = sorted(root.glob("googlemock/test/gmock-*_test.cc"))[TESTS[size]]
    return ["-g", "-fPIC", "-w", *includes], [*sorted(root.glob("*/src/*-all.cc")), *tests]


def compiled(name: str, size: str, *compiler: str) -> Path:
    def make(to: Path) -> None:
        flags, sources = googletest(size)

        def build(source: Path) -> Path:
            output(*compiler, *flags, "-c", source, cwd=to.parent)
            return to.with_name(f"{source.stem}.o")

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            link(list(pool.map(build, sources)), to)

    return made(f"{name}.{size}", make)


def clang(size: str) -> Path:
    return compiled("clang", size, f"clang++{LLVM}")


def split(size: str) -> Path:
    return compiled("split", size, f"clang++{LLVM}", "-gsplit-dwarf")


def one_unit(size: str) -> Path:
    """Several source files compiled as one."""

    def make(to: Path) -> None:
        flags, sources = googletest(size)
        # Most of the tests clash with one another.
        together = [s for s in sources if re.search(r"matchers|nice-strict|-all\.cc", s.name)]
        source = to.with_name("all.cc")
        source.write_text("".join(f'#include "{each}"\n' for each in together))
        output("g++", *flags, "-shared", source, "-o", to)

    return made(f"unity.{size}", make)


def lto(size: str) -> Path:
    """gcc's link-time optimization, with all code in one unit."""

    def make(to: Path) -> None:
        flags, sources = googletest(size)
        link_time = ["-O1", "-flto", "-flto-partition=one", "-Wl,--allow-multiple-definition"]
        output("g++", *flags, *link_time, "-shared", *sources[:4], "-o", to)

    return made(f"lto.{size}", make)


def rust_lto() -> Path:
    """A release build of dwindex with debug information, in which one unit is most of the whole."""

    def make(to: Path) -> None:
        with tempfile.TemporaryDirectory(dir=DIRECTORY) as target:
            build = ["cargo", "build", "-q", "--locked", "--release", "--target-dir", target]
            output(*build, "--config", "profile.release.debug=2", cwd=inputs.CHECKOUT)
            shutil.copy(Path(target, "release/dwindex"), to)

    return made("dwindex.lto", make)


def go(command: str) -> Path:
    """One of Go's own programs. Its linker compresses the DWARF."""
    return made(f"go.{command}", lambda to: output("go", "build", "-o", to, f"cmd/{command}"))
