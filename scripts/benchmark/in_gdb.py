"""Runs within gdb for waits.py, and measures each query in a fork that has loaded no unit.

A fork has only one thread, so gdb must have no worker threads.
"""

import contextlib
import importlib
import json
import os
import re
import time
from pathlib import Path

gdb = importlib.import_module("gdb")


def succeeds(command: str) -> bool:
    try:
        gdb.execute(command, to_string=True)
    except gdb.error:
        return False
    return True


def measure(commands: list[str]) -> dict[str, object]:
    start, failures = time.process_time(), 0
    for command in commands:
        failures += not any(map(succeeds, command.split(" || ")))
    seconds = time.process_time() - start
    addresses = [at.address for own in gdb.breakpoints() for at in own.locations]
    # The program comes first, and then any libraries that it has loaded.
    symtabs = "".join(gdb.execute("maint info symtabs", to_string=True).split("{ objfile ")[:2])
    units = re.findall(r"^ +name (.*)", symtabs, re.MULTILINE)
    succeeds("kill")
    return {"seconds": seconds, "failures": failures, "addresses": addresses, "units": units}


def file_offsets() -> dict[int, int]:
    offsets = {}
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):
            offsets[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)
    return offsets


def main() -> None:
    """Writes the time to the first lookup, and then a line for each query."""
    gdb.lookup_global_symbol("no_such_name")
    results = Path("results.json")
    results.write_text(f"{time.process_time()}\n")
    offsets = file_offsets()
    for commands in json.loads(Path("queries.json").read_text()):
        if os.fork() == 0:
            try:
                result = measure(commands)
                with results.open("a") as file:
                    print(json.dumps(result), file=file)
            finally:
                os._exit(0)
        os.wait()
        # A fork shares these, and gdb believes that it knows them.
        for descriptor, offset in offsets.items():
            os.lseek(descriptor, offset, os.SEEK_SET)


main()
