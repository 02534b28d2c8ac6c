# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Instructions per echo, across client, switch and server."""

from echoes import (PATHS, ROWS, SIZES, Case, boots, choose, module_for,
                    run_steps, steps_for)
from harness import Bench, BenchError, scenario

TCP = ["tcp", "tcp-tuned"]


def judge(bench: Bench, costs: dict[str, int]) -> None:
    def ratio(case: Case, rivals: list[str], name: str, comparison: str,
              limit: float) -> None:
        """Against the cheapest of the rivals."""
        theirs = [costs[label] for row in rivals
                  if (label := str(Case(row, case.path, case.size))) in costs]
        if theirs and str(case) in costs:
            bench.result.target(
                f"{PATHS[case.path][0]}, {SIZES[case.size].title}: {name}",
                costs[str(case)] / min(theirs), comparison, limit)

    ratio(Case("homa", "wire", "100b"), TCP, "Homa / best TCP", "<=", 0.95)
    ratio(Case("homa", "wire", "500kb"), TCP, "Homa / best TCP", "<=", 1.1)
    ratio(Case("homa", "veth", "500kb"), TCP, "Homa / best TCP", "<=", 1.2)
    for size in SIZES:
        ratio(Case("homa", "wire", size), ["peer", "peer-tuned"],
              "Homa / best peer", "<", 1)
    for size in SIZES:
        ratio(Case("homa-udp", "wire", size), ["homa"],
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
    judge(bench, costs)
