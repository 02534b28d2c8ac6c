# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Instructions per echo, across client, switch and server."""

from echoes import (PATHS, ROWS, SIZES, Case, boots, choose, module_for,
                    run_steps, steps_for)
from harness import Bench, BenchError, scenario

TCP = [name for name, row in ROWS.items() if row.transport.startswith("tcp")]
SHORT = {"100b": 0.98, "100bx32": 0.9}      # limits on libhoma / best TCP


def ratio(costs: dict[str, int], case: Case,
          rivals: list[str]) -> float | None:
    """Against the cheapest of the rivals, if both sides were measured."""
    theirs = [costs[label] for row in rivals
              if (label := str(Case(row, case.path, case.size))) in costs]
    if not theirs or str(case) not in costs:
        return None
    return costs[str(case)] / min(theirs)


def compare_short(bench: Bench, costs: dict[str, int]) -> None:
    table = bench.result.table(
        f"{PATHS['wire'][0]}: instructions / best TCP's",
        ["Transport", *(SIZES[size].title for size in SHORT)])
    for row in ("libhoma", "homa", "udp"):
        ratios = [ratio(costs, Case(row, "wire", size), TCP) for size in SHORT]
        if any(ratios):
            table.add(ROWS[row].title, *ratios)


def judge(bench: Bench, costs: dict[str, int]) -> None:
    def target(case: Case, rivals: list[str], name: str, comparison: str,
               limit: float) -> None:
        if value := ratio(costs, case, rivals):
            bench.result.target(
                f"{PATHS[case.path][0]}, {SIZES[case.size].title}: {name}",
                value, comparison, limit)

    for size, limit in SHORT.items():
        target(Case("libhoma", "wire", size), TCP, "libhoma / best TCP", "<=",
               limit)
    lone = [name for name, size in SIZES.items() if size.in_flight == 1]
    for size in lone:
        target(Case("homa", "wire", size), ["peer", "peer-tuned"],
               "Homa / best peer", "<", 1)
    for size in lone:
        target(Case("homa-udp", "wire", size), ["homa"],
               "over UDP / native", "<=", 1.15)


@scenario("cost")
def cost(bench: Bench) -> None:
    """Instructions per echo beside UDP, TCP and a peer module."""
    rows = [name for name, row in ROWS.items() if bench.peer or not row.peer]
    cases = choose(bench, rows, list(PATHS), list(SIZES))
    costs: dict[str, int] = {}
    for group in boots(cases):
        costs |= run_steps(bench, steps_for(bench, group),
                           module_for(group, bench))
    if failed := [str(case) for case in cases
                  if str(case) not in costs and not ROWS[case.row].peer]:
        raise BenchError(f"no echo in {' '.join(failed)}")

    sizes = [size for size in SIZES if any(c.size == size for c in cases)]
    for path in dict.fromkeys(case.path for case in cases):
        table = bench.result.table(
            f"{PATHS[path][0]}: instructions per echo",
            ["Transport", *(SIZES[size].title for size in sizes)])
        for row in dict.fromkeys(case.row for case in cases):
            table.add(ROWS[row].title, *(costs.get(str(Case(row, path, size)))
                                         for size in sizes))
    compare_short(bench, costs)
    judge(bench, costs)
