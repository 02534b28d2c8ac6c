# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The functions of a guest's kernel, by address."""

import re
import subprocess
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


def source_lines(module: Path, places: list[str]) -> dict[str, str]:
    """The module's own innermost line at each "FUNCTION+OFFSET".

    The short path is inlined, so a function's name says little.
    """
    output = subprocess.run(["addr2line", "-aie", module], check=True,
                            input="\n".join(places) + "\n", text=True,
                            stdout=subprocess.PIPE).stdout
    own = re.compile(rf"{re.escape(str(module.parent))}/(homa/\S+)")
    stacks = re.split(r"^0x\w+\n", output, flags=re.MULTILINE)[1:]
    return {place: found[1] for place, stack in zip(places, stacks)
            if (found := own.search(stack))}
