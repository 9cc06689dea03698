"""Times commands side by side."""

import ctypes
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from inputs import sections

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    busy_cores: float

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.megabytes:.0f} MB"


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(command: Command) -> tuple[float, float, bytes]:
    """The wall time, the cores that it kept busy on average, and its standard error."""
    quiet = subprocess.DEVNULL
    before = cpu_seconds_of_children()
    start = time.perf_counter()
    done = subprocess.run(command, check=False, stdin=quiet, stdout=quiet, stderr=subprocess.PIPE)
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        sys.exit(f"{command} failed:\n{done.stderr.decode(errors='replace')}")
    return seconds, (cpu_seconds_of_children() - before) / seconds, done.stderr


def compare(
    commands: Sequence[Command], runs: int, prepare: Callable[[], None] = lambda: None
) -> list[Cost]:
    """The median wall time of each, and the peak of resident memory in its largest process. They
    take turns, so that a busy spell hits them all."""
    samples: list[list[tuple[float, float]]] = [[] for _ in commands]
    peaks = []
    for command, own in zip(commands, samples):
        prepare()
        # A child of ours would start with our own peak. One of time's does not, but starts 3 ms
        # later, so only the first run goes through it.
        seconds, busy_cores, said = run(["time", "--format=\n%M", *command])
        own.append((seconds, busy_cores))
        peaks.append(int(said.split()[-1]) * 1024 / 1e6)
    for _ in range(1, runs):
        for command, own in zip(commands, samples):
            prepare()
            own.append(run(command)[:2])
    medians = (map(statistics.median, zip(*own)) for own in samples)
    return [Cost(seconds, peak, cores) for (seconds, cores), peak in zip(medians, peaks)]


def fresh_copy(source: Path, copy: Path) -> None:
    """Leaves the copy in the page cache, with nothing waiting to be written."""
    if source.is_dir():
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(source, copy, symlinks=True)
    else:
        copy.unlink(missing_ok=True)
        shutil.copy(source, copy)
    os.sync()


def stages(dwindex: Path, path: Path, threads: int) -> dict[str, float]:
    """The milliseconds of each stage, as -v gives them."""
    command: Command = [dwindex, "add-index", "-v", f"-j{threads}", path]
    said = subprocess.run(command, check=True, stderr=subprocess.PIPE, text=True).stderr
    return {stage: float(time) for stage, time in re.findall(r"(\w+) ([\d.]+) ms", said)}


def writing(path: Path, size: int, runs: int) -> float:
    """The seconds that it takes just to put so many bytes into a new file, as dwindex does."""
    piece, times = bytes([1]) * 250_000, []
    for _ in range(runs):
        path.unlink(missing_ok=True)
        with path.open("wb", buffering=0) as file:
            start = time.perf_counter()
            os.posix_fallocate(file.fileno(), 0, size)
            for _ in range(size // len(piece)):
                file.write(piece)
            times.append(time.perf_counter() - start)
    return statistics.median(times)


def inflating(path: Path, runs: int) -> float:
    """The seconds that libdeflate needs for the sections that indexing reads, on one thread and
    into memory that is ready. The file must be 64-bit and little-endian."""
    library = ctypes.CDLL("libdeflate.so.0")
    library.libdeflate_alloc_decompressor.restype = ctypes.c_void_p
    decompressor = ctypes.c_void_p(library.libdeflate_alloc_decompressor())
    inflate, size = library.libdeflate_zlib_decompress, ctypes.c_size_t
    names = "info|abbrev|str|line|line_str|aranges|ranges|rnglists"
    header = rf"\.debug_(?:{names}) +PROGBITS +\w+ (\w+) (\w+) \w+ +\w*C"
    seconds, contents = 0.0, path.read_bytes()
    for offset, length in re.findall(header, sections(path, "--section-headers")):
        section = contents[int(offset, 16) :][: int(length, 16)]
        stream = section[24:]
        out = ctypes.create_string_buffer(int.from_bytes(section[8:16], "little"))
        times = []
        for _ in range(runs + 1):
            start = time.perf_counter()
            if inflate(decompressor, stream, size(len(stream)), out, size(len(out)), None) != 0:
                sys.exit(f"libdeflate cannot inflate {path}")
            times.append(time.perf_counter() - start)
        seconds += statistics.median(times[1:])
    return seconds
