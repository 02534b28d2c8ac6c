# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Instructions per asyncio echo, across client, switch and server."""

from echoes import PATHS, SIZES, TUNE_TCP, Row, run_steps, user_settings
from harness import Bench, BenchError, scenario

ROWS = {
    "homa": Row("homa.AsyncClient and AsyncServer", "homa"),
    "tcp": Row("TCP streams, defaults", "tcp"),
    "tcp-tuned": Row("TCP streams, tuned", "tcp-lean", TUNE_TCP),
}
SHORT = ["100b", "100bx32"]


@scenario("python")
def python(bench: Bench) -> None:
    """Instructions per asyncio echo beside asyncio's TCP streams."""
    rows = bench.pick(list(ROWS))
    steps = ["ECHO=bench/cost/asyncio_echo.py",
             "export PYTHONPATH=build/python PYTHONHASHSEED=0"]
    for name in rows:
        steps += [PATHS["wire"][1], ROWS[name].setup, *user_settings(bench)]
        steps += [f"measure {name},{key} {ROWS[name].transport} 10.0.0.2 "
                  f"--size {size.length} --count {size.count} --warmup "
                  f"{size.count // 2} --outstanding {size.in_flight}"
                  for key, size in SIZES.items() if key in SHORT]
    costs = run_steps(bench, steps)
    if len(costs) < len(rows) * len(SHORT):
        raise BenchError("an echo failed; see guest.log")

    table = bench.result.table(
        f"{PATHS['wire'][0]}: instructions per asyncio echo",
        ["Transport", *(SIZES[size].title for size in SHORT)])
    for name in rows:
        table.add(ROWS[name].title, *(costs[f"{name},{s}"] for s in SHORT))
    if set(rows) == set(ROWS):
        for size in SHORT:
            best = min(costs[f"{n},{size}"] for n in rows if n != "homa")
            bench.result.target(f"{SIZES[size].title}: Homa / best TCP",
                                costs[f"homa,{size}"] / best, "<=", 1)
