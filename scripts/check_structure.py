#!/usr/bin/env python3
"""Checks two rules of src/ that the compiler does not.

No modules import one another in a cycle, except a module and its own children. And each test
that src/compat names exists.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
Module = tuple[str, ...]


def module_of(file: Path) -> Module:
    parts = file.relative_to(ROOT / "src").with_suffix("").parts
    return parts[:-1] if parts[-1] in ("mod", "lib") else parts


def paths(module: Module, code: str) -> Iterator[Module]:
    """Each path in the code that starts with crate, self or super, from the crate's root."""
    for start, rest, group in re.findall(
        r"\b(crate|self|super)((?:::\w+)*)(?:::\{(.*?)\})?", code, re.DOTALL
    ):
        for last in re.findall(r"(?:^|,)\s*(\w+)", group) or [""]:
            path = [] if start == "crate" else list(module)
            for part in [start, *rest.split("::"), last]:
                if part == "super":
                    path.pop()
                elif part not in ("", "crate", "self"):
                    path.append(part)
            yield tuple(path)


def cycles() -> Iterator[str]:
    files = [file for file in (ROOT / "src").rglob("*.rs") if "bin" not in file.parts[-3:]]
    sources = {module_of(file): file.read_text() for file in files if file.stem != "tests"}
    code = {
        module: re.sub(r"//.*", "", text.split("#[cfg(test)]\nmod tests {")[0])
        for module, text in sources.items()
    }
    # An item that a module exports again counts as its first module's.
    homes = {
        (*module, path[-1]): path
        for module, text in code.items()
        for line in re.findall(r"^pub use .*?;", text, re.DOTALL | re.MULTILINE)
        for path in paths(module, line)
    }
    # For each parent, which of its children import which.
    graphs: dict[Module, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for module, text in code.items():
        for path in paths(module, text):
            while path in homes:
                path = homes[path]
            for depth, (own, other) in enumerate(zip(module, path)):
                if own != other:
                    if path[: depth + 1] in code:
                        graphs[module[:depth]][own].add(other)
                    break
    for parent, graph in graphs.items():
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            yield f"an import cycle in {'/'.join(['src', *parent])}: {' <- '.join(error.args[1])}"


def missing_tests() -> Iterator[str]:
    tests = "".join(file.read_text() for file in (ROOT / "tests/it").glob("*.rs"))
    for file in (ROOT / "src/compat").glob("*.rs"):
        for name in re.findall(r"Test: `(\w+)`", file.read_text()):
            if not re.search(rf"fn {name}\(|^    {name}: ", tests, re.MULTILINE):
                yield f"src/compat/{file.name} names the test {name}, which does not exist"


if __name__ == "__main__":
    sys.exit("\n".join([*cycles(), *missing_tests()]) or None)
