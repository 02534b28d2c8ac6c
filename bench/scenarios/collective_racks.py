# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A large all-reduce across two racks, with ranks placed at random.

A call takes about a minute to emulate. So placements that differ only by a
symmetry of the fabric and of the algorithm share one.
"""

import random
import statistics
from dataclasses import dataclass, replace
from typing import Sequence

from all_reduce import (HOMA_IN_UDP, LARGE, RACKS, WARM_UP, Job, Library,
                        build, gloo, open_mpi, run_jobs)
from harness import Bench, BenchError, scenario
from results import Result
from traffic import Fabric

ONE_SWITCH = Fabric(hosts=8, mtu=9000)
RANKS = range(RACKS.hosts)
SEEDS = list(range(1, 11))
LEAST_CALLS = 3         # where placements are all alike, since hashes vary
HOMA = HOMA_IN_UDP
STRIPED = open_mpi("dctcp", links=32)
GLOO = gloo("dctcp")

RINGS = ("ring", "ring-chunked", "segmented-ring")
HALVINGS = ("halving-doubling", "rabenseifner")
ALL_PAIRS = f"bcube:{RACKS.hosts}"    # each rank sends as much to every other

Placement = tuple[int, ...]     # the rank on each host


@dataclass(frozen=True)
class Row:
    title: str
    library: Library
    algorithm: str
    placed: bool = True         # or else the ranks are sorted by rack
    fabric: Fabric = RACKS


ROWS = {
    "switch": Row("One switch", HOMA, "own", False, ONE_SWITCH),
    "planned": Row("Planned", HOMA, "steered"),
    "ring": Row("Unplanned ring", HOMA, "ring"),
    "mpi": Row("Open MPI", STRIPED, "ring"),
    "gloo": Row("Gloo", GLOO, ALL_PAIRS),
    "mpi-sorted": Row("Open MPI, best order", STRIPED, "ring", False),
    "gloo-sorted": Row("Gloo, best order", GLOO, "halving-doubling", False),
}
OTHER_ROWS = {
    "sorted": Row("Homa, sorted", HOMA, "two-level:4", False),
}


def place(seed: int) -> Placement:
    return tuple(random.Random(seed).sample(RANKS, len(RANKS)))


def racks(placement: Placement) -> str:
    """The rack of each rank."""
    return "".join("AB"[2 * placement.index(rank) // len(RANKS)]
                   for rank in RANKS)


def likeness(placement: Placement, algorithm: str) -> str:
    """Placements that have the same are alike to that algorithm.

    The racks are alike, and so are the hosts in one. A ring may be turned.
    Halving pairs ranks by the bits of their numbers, so any may be flipped.
    """
    name = algorithm.partition(":")[0]
    if name in RINGS:
        orders = [[(rank + n) % len(RANKS) for rank in RANKS] for n in RANKS]
    elif name in HALVINGS:
        orders = [[rank ^ n for rank in RANKS] for n in RANKS]
    else:
        orders = [list(RANKS)]
    text = racks(placement)
    return min("".join(way[rank] for rank in order) for order in orders
               for way in (text, text.translate(str.maketrans("AB", "BA"))))


def expect_one_plan(output: str, placements: Sequence[Placement]) -> None:
    """In terms of hosts, the service must have given each the same plan."""
    plans = [line.split()[1:] for line in output.splitlines()
             if line.startswith("plan ")]
    seen = {(*plan[:-len(RANKS)],
             *(placement.index(int(rank)) for rank in plan[-len(RANKS):]))
            for plan, placement in zip(plans, placements, strict=True)}
    if len(seen) != 1:
        raise BenchError(f"the plans differ, so cannot share a time: {seen}")


@dataclass
class Times:
    """In ms. For each placement, and for each call that was made."""
    placed: list[float]
    calls: list[float]

    def mean(self) -> float:
        return statistics.fmean(self.placed)


def measure(bench: Bench, name: str, row: Row, placements: list[Placement],
            size: int) -> Times:
    if not row.placed:
        placements = [tuple(RANKS)] * len(placements)
    steered = row.algorithm == "steered"
    kinds = [likeness(placement, row.algorithm) for placement in placements]
    if row.placed and (steered or row.algorithm == ALL_PAIRS):
        kinds = [str(i % LEAST_CALLS) for i in range(len(placements))]
    job = Job()
    for kind, placement in zip(kinds, placements):
        if kind not in job.keys:
            job.group(placement, row.algorithm)
            job.call("warm", min(size, WARM_UP), 2)
            job.call("time", size, 1, kind)
        elif steered:
            job.group(placement, row.algorithm)
    times = run_jobs(bench, name, row.fabric, row.library, [job], steered)
    if steered:
        expect_one_plan((bench.out / name / "output").read_text(), placements)
    return Times([times[kind][0] / 1e3 for kind in kinds],
                 [us / 1e3 for us, in times.values()])


def report(result: Result, rows: dict[str, Row], times: dict[str, Times],
           placements: list[Placement], size: int) -> None:
    planned = times.get("planned")
    means = result.table(
        f"An all-reduce of {size:,} bytes, in ms; {RACKS} in every row; "
        f"{len(placements)} placements. Those that are alike by symmetry "
        "share a call", ["Row", "Mean", "Least", "Most", "Mean / planned",
                         "Calls"])
    for name, row in times.items():
        means.add(rows[name].title, row.mean(), min(row.calls), max(row.calls),
                  row.mean() / planned.mean() if planned else None,
                  len(row.calls))
    if placed := [name for name in rows if rows[name].placed]:
        each = result.table("Each placement, in ms", [
            "Racks of ranks 0 to 7", *(rows[name].title for name in placed)])
        for i, placement in enumerate(placements):
            each.add(racks(placement),
                     *(times[name].placed[i] for name in placed))
    if not planned or size != LARGE:
        return
    if "switch" in times:
        result.target("Planned, at its slowest / one switch",
                      max(planned.calls) / times["switch"].mean(), "<=", 1.2)
    if "ring" in times:
        result.target("Mean, unplanned ring / planned",
                      times["ring"].mean() / planned.mean(), ">=", 1.9)
    if rivals := [times[name].mean() for name in placed
                  if rows[name].library != HOMA]:
        result.target("Mean, the better baseline in rank order / planned",
                      min(rivals) / planned.mean(), ">=", 2.8)


@scenario("collective-racks")
def collective_racks(bench: Bench) -> None:
    """A 64 MB all-reduce across two racks, with and without a plan.

    Each of --seeds is a placement. One size and one algorithm may be given.
    """
    if len(bench.sizes or ()) > 1 or len(bench.algorithms or ()) > 1:
        raise BenchError("give one size and one algorithm at most")
    known = ROWS | OTHER_ROWS
    rows = {name: known[name]
            for name in bench.pick(list(ROWS), list(OTHER_ROWS))}
    if bench.algorithms:
        rows = {name: replace(row, algorithm=bench.algorithms[0])
                for name, row in rows.items()}
    placements = [place(seed) for seed in bench.seeds or SEEDS]
    size, = bench.sizes or [LARGE]
    build(row.library for row in rows.values())
    times = bench.each(
        lambda name: measure(bench, name, rows[name], placements, size),
        list(rows))
    report(bench.result, rows, times, placements, size)
