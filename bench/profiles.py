# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Where an echo's instructions go, counted by QEMU."""

import os
from bisect import bisect_right
from collections import Counter
from pathlib import Path
from typing import NamedTuple, Sequence
from unittest.mock import patch

from echoes import SIZES, Case, run_steps
from harness import TOP, Bench, BenchError
from results import Table
from symbols import Function, Symbol, read_symbols

COLUMNS = ["Function", "In", "Instructions", "Calls"]


class Profile(NamedTuple):
    instructions: dict[Function, float]     # for each echo
    table: Table


def by_function(case: Case, blocks: str, symbols: list[Symbol]) -> Profile:
    starts = [start for start, _ in symbols]
    instructions: Counter[Function] = Counter()
    calls: Counter[Function] = Counter()
    modules: Counter[str] = Counter()
    for line in blocks.splitlines():
        text, length, runs = line.split()
        address = int(text, 16)
        start, function = symbols[bisect_right(starts, address) - 1]
        instructions[function] += int(length) * int(runs)
        modules[function[0]] += int(length) * int(runs)
        if address == start:
            calls[function] += int(runs)

    echoes = SIZES[case.size].count
    shares = ", ".join(f"{name} {count // echoes:,}"
                       for name, count in modules.most_common()
                       if count >= echoes)
    table = Table(f"`{case}`: {modules.total() // echoes:,} instructions per "
                  f"echo ({shares})", COLUMNS)
    for function, count in instructions.most_common():
        table.add(function[1], function[0], round(count / echoes),
                  f"{calls[function] / echoes:.1f}")
    return Profile({function: count / echoes
                    for function, count in instructions.items()}, table)


def profile_steps(bench: Bench, cases: Sequence[Case], steps: Sequence[str],
                  options: Sequence[str], out: Path) -> list[Profile]:
    """The steps measure those cases in one guest. The tables go to out."""
    counts, kallsyms = out / "blocks", out / "kallsyms"
    plugin = f"-plugin {TOP}/bench/cost/profiler.so,out={counts}"
    with patch.dict(os.environ, QEMU_ARGS=plugin):
        run_steps(bench, [*steps, f"cat /proc/kallsyms >'{kallsyms}'"],
                  options)
    measurements = counts.read_text().split("end\n")[:-1]
    if len(measurements) != len(cases):
        raise BenchError(f"only {len(measurements)} of {len(cases)} cases "
                         "finished")
    symbols = read_symbols(kallsyms)
    profiles = [by_function(case, blocks, symbols)
                for case, blocks in zip(cases, measurements)]
    for case, profile in zip(cases, profiles):
        (out / f"{case}.txt").write_text(profile.table.markdown())
    return profiles
