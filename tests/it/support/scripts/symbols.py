"""Runs within gdb, and writes to `result.json` the names, lines and addresses that gdb knows."""

import contextlib
import json
import random
import re

import gdb

# The test programs have fewer functions and names, but for their languages' libraries.
MOST = 300
# The places in each function at which to look for inlined copies.
PROBES = 32

found = set()


def sample(items, count):
    return random.Random(1).sample(sorted(items), min(count, len(items)))


def describe(symbol):
    if symbol.is_function:
        kind = "function"
    elif symbol.addr_class != gdb.SYMBOL_LOC_TYPEDEF:
        kind = "variable"
    elif str(symbol.type) in (
        f"{tag} {symbol.name}" for tag in ("struct", "union", "enum")
    ):
        kind = str(symbol.type).split()[0]
    else:
        kind = "type"
    return (
        kind,
        symbol.name,
        symbol.linkage_name,
        symbol.symtab.fullname(),
        symbol.line,
    )


def add(symbol):
    with contextlib.suppress(gdb.error, UnicodeError):
        found.add(describe(symbol))


def add_unit(symtab):
    for block in (symtab.global_block(), symtab.static_block()):
        for symbol in block:
            add(symbol)


def add_functions_at(address):
    block = gdb.block_for_pc(address)
    while block is not None and not block.is_static and not block.is_global:
        if block.function is not None:
            add(block.function)
        outermost, block = block, block.superblock
    return outermost


def add_code(addresses):
    """Returns the addresses that have DWARF."""
    units, known = set(), []
    for address in addresses:
        # On MIPS this extends the sign.
        place = gdb.decode_line(f"*{address:#x}")[1][0]
        symtab, start = place.symtab, place.pc
        if symtab is None:
            continue
        known.append(address)
        unit = (symtab.static_block().start, symtab.static_block().end)
        if unit not in units:
            units.add(unit)
            add_unit(symtab)
        with contextlib.suppress(RuntimeError, UnboundLocalError):
            end = add_functions_at(start).end
            for within in range(start, end, max(1, (end - start) // PROBES)):
                add_functions_at(within)
    return known


def add_units_without_code():
    completions = gdb.execute("complete ptype ", to_string=True).splitlines()
    for name in sample({line[len("ptype ") :] for line in completions}, MOST):
        for domain in (gdb.SYMBOL_VAR_DOMAIN, gdb.SYMBOL_STRUCT_DOMAIN):
            with contextlib.suppress(gdb.error):
                symbols = gdb.lookup_static_symbols(name, domain)
                symbols.append(gdb.lookup_global_symbol(name, domain))
                for symbol in filter(None, symbols):
                    if describe(symbol) not in found:
                        add_unit(symbol.symtab)


def main(sampled_functions):
    table = gdb.execute("maint print msymbols", to_string=True)
    addresses = {int(at, 16) for at in re.findall(r"\] [Tt] (0x\w+)", table)}
    addresses = add_code(sample(addresses, sampled_functions or MOST))
    if not sampled_functions:
        add_units_without_code()
    with open("result.json", "w", encoding="utf-8") as file:
        json.dump([sorted(found), sorted(addresses)], file)
