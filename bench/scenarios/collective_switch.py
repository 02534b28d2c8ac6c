# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""All-reduce on one switch: Homa's library, Open MPI and Gloo."""

import statistics
from dataclasses import dataclass, field, replace

from all_reduce import (LARGE, TCP_SETTINGS, WARM_UP, Job, Library, build,
                        gloo, meet, open_mpi, run_jobs)
from harness import Bench, scenario
from results import Result
from samples import percentile
from tcp_settings import LOWAT, THROTTLED
from traffic import Fabric

FABRIC = Fabric()
RANKS = range(FABRIC.hosts)
SMALL = 8
SIZES = [SMALL, 1000, 4000, 16_000, 64_000, 250_000, 1_000_000, 4_000_000,
         LARGE]
ALONE_CALLS = 200
BULK = 4_000_000
BULK_SECONDS = 0.006


@dataclass
class Row:
    library: Library
    # Each algorithm is tried from the first size to the second.
    algorithms: dict[str, tuple[int, int]]
    small: str = ""     # the algorithms of the two jobs, if the row has those
    bulk: str = ""


ROWS = {
    "homa": Row(Library("Homa", "homa"), {"own": (0, LARGE)}, "own", "own"),
    "mpi": Row(open_mpi("unpaced", eager=2**20), {
        "doubling": (0, 64_000), "own": (4000, 1_000_000),
        "ring": (250_000, LARGE)}, "doubling", "ring"),
    "gloo": Row(gloo("unpaced"), {
        "bcube:4": (0, 250_000), "ring-chunked": (250_000, LARGE)},
        "bcube:4", "ring-chunked"),
    # Small send buffers give up bandwidth, so that little can queue anywhere.
    "throttled": Row(Library("Open MPI, throttled DCTCP", "mpi",
                             LOWAT, THROTTLED),
                     {}, "doubling", "ring"),
}

# These serve to try other algorithms and settings.
OTHER_ROWS = {
    **{f"mpi-{tcp}": replace(ROWS["mpi"], library=open_mpi(tcp))
       for tcp in TCP_SETTINGS},
    **{f"gloo-{tcp}": replace(ROWS["gloo"], library=gloo(tcp))
       for tcp in ("cubic", "dctcp")},
}


@dataclass
class Figures:
    """In µs. For each size, the mean time of each algorithm."""
    means: dict[int, dict[str, float]] = field(default_factory=dict)
    alone: list[float] = field(default_factory=list)
    beside: list[float] = field(default_factory=list)
    bulk: float = 0

    def best(self, size: int) -> float | None:
        return min(self.means.get(size, {}).values(), default=None)


def p99(times: list[float]) -> float:
    return percentile(times, 99) or 0


def bus_gbps(size: int, us: float) -> float:
    """What each link must carry, at the least, over the time."""
    return 2 * (FABRIC.hosts - 1) / FABRIC.hosts * size * 8e-3 / us


def add_sweep(job: Job, algorithm: str, sizes: list[int]) -> None:
    job.group(RANKS, algorithm)
    for size in sizes:
        calls = 8 if size < 100_000 else 2 if size <= 4 * WARM_UP else 1
        job.call("warm", min(size, WARM_UP), max(2, calls // 2))
        job.call("time", size, calls, (size, algorithm))


def add_contest(bench: Bench, job: Job, small: str, bulk: str) -> Job:
    """Returns the other job."""
    other = Job()
    other.group(RANKS, bulk)
    other.call("warm", WARM_UP, 2)
    job.group(RANKS, small)
    meet([job, other])
    job.call("warm", SMALL, 4)
    job.call("time", SMALL, ALONE_CALLS, "alone")
    job.call("beside", SMALL, key="beside")
    call_seconds = bus_gbps(BULK, 1) / FABRIC.mbps / 1e3
    other.call("bulk", BULK, max(1, round(
        (bench.seconds or BULK_SECONDS) / call_seconds)), "bulk")
    return other


def measure(bench: Bench, name: str, row: Row, sizes: list[int]) -> Figures:
    ranges = (dict.fromkeys(bench.algorithms, (0, max(sizes)))
              if bench.algorithms else row.algorithms)
    jobs = [Job()]
    if SMALL in sizes and row.small:
        forced = bench.algorithms and bench.algorithms[0]
        jobs.append(add_contest(bench, jobs[0], row.small, forced or row.bulk))
    for algorithm, (least, most) in ranges.items():
        if chosen := [size for size in sizes if least <= size <= most]:
            add_sweep(jobs[0], algorithm, chosen)
    if len(jobs) > 1:
        meet(jobs)
    if not jobs[0].steps:
        return Figures()
    times = run_jobs(bench, name, FABRIC, row.library, jobs)
    return Figures(
        {size: {algorithm: statistics.fmean(times[size, algorithm])
                for algorithm in ranges if (size, algorithm) in times}
         for size in sizes},
        times.get("alone", []), times.get("beside", []),
        times.get("bulk", [0])[0])


def report_sizes(result: Result, sizes: list[int], rows: dict[str, Figures],
                 titles: dict[str, str]) -> None:
    rows = {name: figures for name, figures in rows.items()
            if any(figures.means.values())}
    table = result.table(
        f"Mean time of an all-reduce, in µs; {FABRIC}. Each library has its "
        "best algorithm for the size",
        ["Bytes", *(titles[name] for name in rows), "Homa / best",
         "The best baseline's algorithm"])
    ratios = []
    for size in sizes:
        homa = rows["homa"].best(size) if "homa" in rows else None
        best, algorithm = min(
            ((us, algorithm) for name, figures in rows.items()
             for algorithm, us in figures.means.get(size, {}).items()
             if name != "homa"), default=(None, None))
        ratio = homa / best if homa and best else None
        table.add(size, *(figures.best(size) for figures in rows.values()),
                  ratio, algorithm)
        if ratio:
            ratios.append(ratio)
    if ratios:
        result.target("Worst size, Homa / the better baseline", max(ratios),
                      "<=", 1)


def report_algorithms(result: Result, sizes: list[int],
                      rows: dict[str, Figures], algorithms: list[str]) -> None:
    for name, figures in rows.items():
        table = result.table(f"Each algorithm of {name}, in µs",
                             ["Bytes", *algorithms])
        for size in sizes:
            table.add(size, *figures.means[size].values())


def report_bandwidth(result: Result, size: int, rows: dict[str, Figures],
                     titles: dict[str, str]) -> None:
    payload_gbps = size * 8e-3 / FABRIC.wire_us(size)
    table = result.table(
        f"Bus bandwidth at {size:,} bytes. Homa's full frames can carry "
        f"{payload_gbps:.2f} Gbit/s of payload",
        ["Row", "Gbit/s", "% of that"])
    for name, figures in rows.items():
        if not (us := figures.best(size)):
            continue
        percent = 100 * bus_gbps(size, us) / payload_gbps
        table.add(titles[name], bus_gbps(size, us), percent)
        if name == "homa" and size == LARGE:
            result.target("Bus bandwidth at 64 MB, % of the link's payload",
                          percent, ">=", 95)


def report_contest(result: Result, rows: dict[str, Figures],
                   titles: dict[str, str]) -> None:
    rows = {name: figures for name, figures in rows.items() if figures.beside}
    table = result.table(
        f"An all-reduce of {SMALL} bytes, alone and beside another job's of "
        f"{BULK:,}, in µs", ["Row", "P99 alone", "P50 beside", "P99 beside",
                             "Samples", "The other job's bus Gbit/s"])
    for name, figures in rows.items():
        table.add(titles[name], p99(figures.alone),
                  percentile(figures.beside, 50), p99(figures.beside),
                  len(figures.beside), bus_gbps(BULK, figures.bulk))
    if not (homa := rows.pop("homa", None)):
        return
    result.target("Small P99, beside bulk / alone",
                  p99(homa.beside) / p99(homa.alone), "<=", 2)
    if rows:
        result.target("Small P99 beside bulk, the best baseline / Homa",
                      min(p99(figures.beside) for figures in rows.values()) /
                      p99(homa.beside), ">=", 3)


@scenario("collectives")
def collectives(bench: Bench) -> None:
    """All-reduce by size, and beside another job, against Open MPI and Gloo.

    The other job runs only if --sizes has 8, and for --seconds.
    """
    known = ROWS | OTHER_ROWS
    names = bench.pick(list(ROWS), list(OTHER_ROWS))
    sizes = sorted(set(bench.sizes or SIZES))
    build(known[name].library for name in names)
    rows = bench.each(lambda name: measure(bench, name, known[name], sizes),
                      names)
    titles = {name: known[name].library.title for name in names}
    report_bandwidth(bench.result, sizes[-1], rows, titles)
    report_sizes(bench.result, sizes, rows, titles)
    report_contest(bench.result, rows, titles)
    if bench.algorithms:
        report_algorithms(bench.result, sizes, rows, bench.algorithms)
