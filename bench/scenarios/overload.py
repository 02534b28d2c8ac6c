# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What a server still achieves when it is offered more than it can do."""

import shlex
from dataclasses import dataclass
from statistics import mean

from harness import Bench, BenchError, scenario

# How many calls a run lasts for. Random times need more to settle.
CALLS = {"fixed": 500, "exponential": 2000}
LEAST_SECONDS = 4

# A call that starts later than this is no longer part of an open loop.
MOST_DELAY_MS = 25

CALLERS = {"deadlines": "Deadlines", "heeded": "Deadlines, heeded",
           "timeouts": "`homa_call`"}

Figures = dict[str, float]


@dataclass(frozen=True)
class Row:
    times: str
    ms: int
    workers: int
    callers: str = "deadlines"

    def seconds(self) -> float:
        return max(LEAST_SECONDS,
                   CALLS[self.times] * self.ms / 1000 / self.workers)


ROWS = {
    **{f"{times}-{ms}ms-x{workers}": Row(times, ms, workers)
       for times in CALLS for ms in (5, 50, 200) for workers in (1, 4)},
    "heeded-exponential-200ms": Row("exponential", 200, 1, "heeded"),
    **{f"timeouts-{times}-{ms}ms": Row(times, ms, 1, "timeouts")
       for times, ms in (("fixed", 5), ("fixed", 50), ("exponential", 50))},
}


def measure(bench: Bench, names: list[str]) -> dict[str, list[Figures]]:
    steps = []
    for name in names:
        row = ROWS[name]
        for seed in bench.seeds or [1]:
            steps += [shlex.join(["hosts", *bench.sysctls]),
                      f"measure {name} {row.workers} {row.times} {row.ms} "
                      f"{row.callers} {bench.seconds or row.seconds()} {seed}"]
    script = bench.out / "run.sh"
    script.write_text("\n".join(steps) + "\n")
    runs: dict[str, list[Figures]] = {name: [] for name in names}
    output = bench.guest(["bench/overload/steps.sh", str(script)],
                         ["--mem", "1024"], timeout=7200)
    for words in map(str.split, output.splitlines()):
        if words[:1] == ["result"]:
            figures = dict(zip(words[2::2], map(float, words[3::2])))
            if figures["delay_ms"] > MOST_DELAY_MS:
                raise BenchError(f"{words[1]}: the load fell behind")
            runs[words[1]].append(figures)
    return runs


@scenario("overload")
def overload(bench: Bench) -> None:
    """A server at twice its capacity, whose callers wait for 500 ms."""
    table = bench.result.table(
        "Calls per second at twice a server's capacity, with 500 ms for each",
        ["Callers", "Service time", "Workers", "Capacity", "Offered",
         "In time", "% of capacity", "Fresh call, ms"])
    shares: dict[str, list[float]] = {}
    for name, runs in measure(bench, bench.pick(list(ROWS))).items():
        row = ROWS[name]
        capacity, offered, in_time = (
            mean(run[label] for run in runs)
            for label in ("capacity", "offered", "in_time"))
        share = 100 * in_time / capacity
        table.add(CALLERS[row.callers], f"{row.ms} ms, {row.times}",
                  row.workers, capacity, offered, in_time, share,
                  max(run["fresh_ms"] for run in runs))
        if row.callers == "deadlines":
            shares.setdefault(row.times, []).append(share)
    for times, found in shares.items():
        bench.result.target(f"In time, worst row with {times} times, %",
                            min(found), ">=", 80)
