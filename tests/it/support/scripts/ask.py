"""Runs within gdb, and asks each query of a copy of it that has loaded no unit.

The copies are forks, so gdb must have no worker threads. `queries.json` has a list of queries, each
a list of commands. `result.json` gets a list of what they printed.
"""

import contextlib
import json
import os
import signal

import gdb


def file_offsets():
    offsets = {}
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):
            offsets[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)
    return offsets


def run(commands, seconds, output):
    os.dup2(output, 1)
    os.dup2(output, 2)
    # gdb's own handler of a fatal signal takes a second to print its stack.
    for fatal in (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGPROF):
        signal.signal(fatal, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    for command in commands:
        try:
            gdb.execute(command)
        except gdb.error as error:
            gdb.write(f"{error}\n")
        gdb.flush()


def answer(commands, seconds):
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            run(commands, seconds, writer)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, errors="replace", encoding="utf-8") as pipe:
        text = pipe.read()
    status = os.waitpid(child, 0)[1]
    if not os.WIFSIGNALED(status):
        return text
    return "<too slow>\n" if os.WTERMSIG(status) == signal.SIGPROF else "<crashed>\n"


def main(seconds):
    with open("queries.json", encoding="utf-8") as file:
        queries = json.load(file)
    answers, offsets = [], file_offsets()
    for commands in queries:
        answers.append(answer(commands, seconds))
        # A fork shares these, and gdb believes that it knows them.
        for descriptor, offset in offsets.items():
            os.lseek(descriptor, offset, os.SEEK_SET)
    with open("result.json", "w", encoding="utf-8") as file:
        json.dump(answers, file)
