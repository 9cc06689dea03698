"""Fetches and builds the benchmark's inputs, once, under the cache directory."""

import os
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ["DWINDEX_CACHE"]) / "bench"

# For each input, a Debian package and a pattern. The largest match is taken.
PACKAGED = {
    "python3.11d": ("python3.11-dbg", "python3.11d"),
    "libstdc++": ("libstdc++6-12-dbg", "libstdc++.so.6.*"),
    "vmlinux": ("linux-image-cloud-amd64-dbg", "vmlinux-*"),
    "libjvm": ("openjdk-17-dbg", "*.debug"),
    "libceph-common": ("librados2-dbg", "*.debug"),
    "ceph-osd": ("ceph-osd-dbg", "*.debug"),
}
NAMES = [*PACKAGED, "dwindex"]


@dataclass(frozen=True)
class Input:
    name: str
    path: Path
    is_compressed: bool


def output(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def sections(path: Path, option: str) -> str:
    """What readelf says of the sections. It complains of a debug file's empty segments."""
    command = ["readelf", option, "--wide", str(path)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def section_range(path: Path, name: str) -> slice:
    """Where the section lies in the file. A missing one is empty."""
    found = re.search(rf" {re.escape(name)} +\w+ +\w+ (\w+) (\w+)", sections(path, "--sections"))
    offset, size = (int(number, 16) for number in found.groups()) if found else (0, 0)
    return slice(offset, offset + size)


def unpack(package: str, directory: Path) -> None:
    if package.startswith("linux-image"):
        package = output("apt-cache", "depends", package).split("Depends:")[1].split()[0]
    with tempfile.TemporaryDirectory(dir=CACHE) as download:
        output("apt-get", "download", "-qq", package, cwd=Path(download))
        output("dpkg-deb", "-x", next(Path(download).iterdir()), directory)


def fetch(name: str) -> Path:
    path = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    if name == "dwindex" and not path.exists():
        output("cargo", "build", "-q", "--locked", cwd=CHECKOUT)
        shutil.copy(CHECKOUT / "target/debug/dwindex", path)
    elif not path.exists():
        package, pattern = PACKAGED[name]
        with tempfile.TemporaryDirectory(dir=CACHE) as unpacked:
            unpack(package, Path(unpacked))
            matches = (match for match in Path(unpacked).rglob(pattern) if not match.is_symlink())
            max(matches, key=lambda match: match.stat().st_size).rename(path)
    return path


def variants(name: str) -> list[Input]:
    """The input uncompressed, and then as Debian ships it if that is compressed."""
    path = fetch(name)
    if "ZLIB" not in sections(path, "--section-details"):
        return [Input(name, path, False)]
    plain = CACHE / f"{name}.plain"
    if not plain.exists():
        output("objcopy", "--decompress-debug-sections", path, plain)
    return [Input(name, plain, False), Input(name, path, True)]


def tree() -> Path:
    """A few hundred separate debug files: those of the C library."""
    path = CACHE / "tree"
    if not path.exists():
        unpack("libc6-dbg", path)
    return path


def googletest(directory: Path) -> tuple[Path, list[str]]:
    """Unpacks GoogleTest's sources. Returns their root, and the flags that find their headers."""
    directory.mkdir(parents=True, exist_ok=True)
    unpack("googletest", directory)
    root = directory / "usr/src/googletest"
    return root, [f"-I{root}/google{a}/{b}" for a in ("test", "mock") for b in (".", "include")]


def project() -> tuple[list[Path], list[Path]]:
    """The objects of GoogleTest and its tests: with GNU pubnames, and without."""
    directory = CACHE / "project"
    if not (directory / "done").exists():
        root, includes = googletest(directory)
        sources = [*root.glob("*/src/*-all.cc"), *root.glob("googlemock/test/gmock-*_test.cc")]

        def build(source: Path) -> None:
            full, plain = (directory / f"{source.stem}.{end}" for end in ("pubnames.o", "plain.o"))
            flags = ["-g", "-ggnu-pubnames", "-fPIC", "-w", *includes]
            output("g++", *flags, "-c", source, "-o", full)
            output("objcopy", "--remove-section=.debug_gnu_pub*", full, plain)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(build, sources))
        (directory / "done").touch()
    return sorted(directory.glob("*.pubnames.o")), sorted(directory.glob("*.plain.o"))


def generated(units: int, names: int) -> Path:
    """A C library of equal units, each with this many types and variables in all."""
    path = CACHE / f"generated-{units}-{names}"
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=CACHE) as work:
            line = "typedef int type{0}; __attribute__((used)) static type{0} value{0};\n"
            lines = map(line.format, range(names // 2))
            Path(work, "unit.c").write_text("".join(lines))
            output("clang", "-g", "-c", "unit.c", cwd=Path(work))
            output("ld.lld", "-shared", *["unit.o"] * units, "-o", path, cwd=Path(work))
    return path
