# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The functions of a guest's kernel, by address."""

from pathlib import Path

Function = tuple[str, str]      # its module and its name
Symbol = tuple[int, Function]


def read_symbols(kallsyms: Path) -> list[Symbol]:
    symbols = [(0, ("user", "(user space)"))]
    for line in kallsyms.read_text().splitlines():
        address, kind, name, *module = line.split()
        if kind in "tTwW":
            owner = module[0].strip("[]") if module else "kernel"
            symbols.append((int(address, 16), (owner, name)))
    return sorted(symbols)
