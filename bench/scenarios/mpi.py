# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Open MPI over the libfabric provider, and over TCP."""

import math
import statistics
import sys
from dataclasses import dataclass, field

from harness import Bench, BenchError, make, scenario
from results import Result
from samples import percentile
from tcp_settings import (CUBIC, DCTCP, LOWAT, ONE_FRAGMENT, TCP, THROTTLED,
                          UNPACED, fragments)
from traffic import Fabric

FABRIC = Fabric()
NAP_NS = 2000           # at the fabric's own dilation; see bench/mpi/idle.c
UNIT_SECONDS = 0.008    # of steps, for each unit of measure.c's scale
SECONDS = 0.016
SECONDS_ALONE = 0.008   # Homa alone is for tuning

Test = tuple[str, int]
STEP = ("step", 3_000_000)
LOADED = ("loaded", 4)
OPERATIONS = [
    *((name, size) for name in ("all-reduce", "all-to-all", "ping-pong")
      for size in (8, 1000, 16_000, 250_000)), ("ping-pong", 4_000_000)]


@dataclass
class Row:
    title: str
    mca: str = ""       # none: Homa
    sysctls: str = ""


ROWS = {
    "homa": Row("Homa"),
    "cubic": Row("CUBIC", TCP, CUBIC),
    "dctcp": Row("DCTCP", TCP, DCTCP),
    # No answer to a rendezvous waits behind the bulk, and pacing does not
    # hold back a connection that has been slow.
    "eager": Row("Eager DCTCP", fragments(2**20), f"{DCTCP} {UNPACED}"),
    # Short fragments and a short send queue let small messages in between.
    "tuned": Row("Tuned DCTCP", f"{fragments(16384)} {ONE_FRAGMENT}", LOWAT),
    "throttled": Row("Throttled DCTCP", THROTTLED, LOWAT),
    "libfabric": Row("libfabric DCTCP",
                     "pml=cm mtl=ofi mtl_ofi_provider_include=tcp;ofi_rxm "
                     "btl=self", DCTCP),
}


@dataclass
class Figures:
    """In µs: each round's time, and the CPU's idle time over them all."""
    times: dict[Test, list[float]] = field(default_factory=dict)
    idle: dict[Test, float] = field(default_factory=dict)

    @classmethod
    def parse(cls, output: str) -> "Figures":
        figures = cls()
        for line in output.splitlines():
            match line.split():
                case "time", name, size, *seconds:
                    figures.times[name, int(size)] = [1e6 * float(word)
                                                      for word in seconds]
                case "idle", name, size, idle:
                    figures.idle[name, int(size)] = 1e6 * float(idle)
        for test in *OPERATIONS, STEP, LOADED:
            if not figures.times.get(test):
                raise BenchError(f"no figures for {test} in\n{output}")
        return figures

    def mean(self, test: Test) -> float:
        return statistics.fmean(self.times[test])

    def error(self, test: Test) -> float:
        """The mean's standard error, as a share of it.

        Of pairs of rounds, since ranks may take turns to run ahead.
        """
        times = self.times[test]
        pairs = [(a + b) / 2 for a, b in zip(times[::2], times[1::2])]
        if len(pairs) < 2:
            pairs = times
        return (statistics.stdev(pairs) / math.sqrt(len(pairs)) /
                self.mean(test))

    def loaded(self, percent: int) -> float:
        return percentile(self.times[LOADED], percent) or 0

    def most_cpu(self) -> float:
        return max(100 - 100 * idle / sum(self.times[test])
                   for test, idle in self.idle.items())


def measure(bench: Bench, name: str, scale: int) -> Figures:
    row, folder = ROWS[name], bench.out / name
    print(f"# {row.title}", file=sys.stderr)
    sysctls = row.sysctls if row.mca else " ".join(
        f"net.homa.{setting}" for setting in bench.sysctls)
    words = [word for setting in row.mca.split()
             for word in ("--mca", *setting.split("="))]
    figures = Figures.parse(bench.guest(
        ["env", f"HOMA_TRACE={'1' if bench.trace and not row.mca else ''}",
         "bench/mpi/row.sh", str(folder), FABRIC.command(),
         str(FABRIC.dilation() + bench.dilation),
         str(NAP_NS / 2**bench.dilation), sysctls, str(scale), *words],
        ["--module", "none"] if row.mca else []))
    if not row.mca:
        lines = (folder / "node3.metrics").read_text().splitlines()
        sent = sum(int(line.split()[1]) for line in lines
                   if line.startswith("sent_msg_bytes "))
        if sent < len(figures.times[STEP]) * STEP[1]:
            raise BenchError(f"Homa carried only {sent} bytes")
    return figures


def report(result: Result, rows: dict[str, Figures]) -> None:
    homa = rows.get("homa")
    rivals = [figures for name, figures in rows.items() if name != "homa"]
    means = result.table(
        f"Mean time of one operation, in µs; {FABRIC}. A ping-pong is a round "
        "trip between two ranks. In a step every rank sends 1 MB to every "
        "other", ["Operation", "Bytes", *(ROWS[name].title for name in rows),
                  "Homa / best", "Standard error, %"])
    ratios = {}
    for test in *OPERATIONS, STEP:
        error = None
        if homa and rivals:
            best = min(rivals, key=lambda figures: figures.mean(test))
            ratios[test] = homa.mean(test) / best.mean(test)
            error = 100 * math.hypot(homa.error(test), best.error(test))
        elif homa:
            error = 100 * homa.error(test)
        means.add(*test, *(figures.mean(test) for figures in rows.values()),
                  ratios.get(test), None if error is None else f"{error:.1f}")
    loaded = result.table(
        f"A {LOADED[1]}-byte all-reduce during the steps, in µs",
        ["Row", "P50", "P99", "P99 / Homa's", "Samples", "Steps",
         "CPU in any test, %"])
    for name, figures in rows.items():
        loaded.add(ROWS[name].title, figures.loaded(50), figures.loaded(99),
                   figures.loaded(99) / homa.loaded(99) if homa else None,
                   len(figures.times[LOADED]), len(figures.times[STEP]),
                   round(figures.most_cpu()))
    if homa and rivals:
        result.target("Worst operation, Homa / the best TCP",
                      max(ratios[test] for test in OPERATIONS), "<=", 1.05)
        result.target("Step, Homa / the best TCP", ratios[STEP], "<=", 1.05)
        result.target("P99 under load, the best TCP / Homa",
                      min(figures.loaded(99) for figures in rivals) /
                      homa.loaded(99), ">=", 10)


@scenario("mpi")
def mpi(bench: Bench) -> None:
    """Open MPI: collectives by size, and a small all-reduce under load."""
    names = bench.pick(list(ROWS))
    seconds = bench.seconds or (SECONDS_ALONE if names == ["homa"]
                                else SECONDS)
    make("mpi-programs")
    make("-C", "bench/mpi", "libranks.so")
    scale = max(1, round(seconds / UNIT_SECONDS))
    report(bench.result, {name: measure(bench, name, scale) for name in names})
