# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Where an echo's instructions go, counted by QEMU."""

import os
from bisect import bisect_right
from collections import Counter
from unittest.mock import patch

from echoes import SIZES, Case, boots, choose, module_for, run_steps, steps_for
from harness import TOP, Bench, BenchError, scenario
from results import Table
from symbols import Function, Symbol, read_symbols

SHOWN = 12
COLUMNS = ["Function", "In", "Instructions", "Calls"]


def report(bench: Bench, case: Case, blocks: str,
           symbols: list[Symbol]) -> None:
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
    (bench.out / f"{case}.txt").write_text(table.markdown())
    bench.result.table(table.title, COLUMNS).rows = table.rows[:SHOWN]


@scenario("profile")
def profile(bench: Bench) -> None:
    """Instructions and calls per echo, by function."""
    counts, kallsyms = bench.out / "blocks", bench.out / "kallsyms"
    plugin = f"-plugin {TOP}/bench/cost/profiler.so,out={counts}"
    chosen = choose(bench, ["libhoma"], ["wire"], ["100b", "500kb"])
    for cases in boots(chosen):
        steps = [*steps_for(bench, cases), f"cat /proc/kallsyms >'{kallsyms}'"]
        with patch.dict(os.environ, QEMU_ARGS=plugin):
            run_steps(bench, steps, module_for(cases, bench))
        measurements = counts.read_text().split("end\n")[:-1]
        if len(measurements) != len(cases):
            raise BenchError(f"only {len(measurements)} of {len(cases)} cases "
                             "finished")
        symbols = read_symbols(kallsyms)
        for case, blocks in zip(cases, measurements):
            report(bench, case, blocks, symbols)
