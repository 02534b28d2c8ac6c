# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Full links: saturation, a lone sender, incast and starvation."""

from harness import Bench, scenario
from ideal import ideal_samples
from samples import Sample, percentile
from slowdown import short_us
from traffic import (BURST_DILATION, HOMA, TRANSPORTS, Fabric, Flow, Row,
                     expect_no_failures, plan, run_rows)
from workloads import TCP_ROWS, Load


def mean_backlog(samples: list[Sample], start: float, end: float) -> float:
    """Bytes of the requests that are due and unanswered, between two times."""
    return sum(s.request * max(0, min(s.done, end) - max(s.due, start))
               for s in samples) / (end - start)


def by_thirds(samples: list[Sample], seconds: float,
              seeds: int) -> list[float]:
    third = seconds * 1e9 / 3
    return [mean_backlog(samples, i * third, (i + 1) * third) / seeds / 1e6
            for i in range(3)]


def drain_ms(samples: list[Sample], seconds: float) -> float:
    return max(s.done for s in samples) / 1e6 - 1000 * seconds


@scenario("saturation")
def saturation(bench: Bench) -> None:
    """W4 at 90% of the wire: does a backlog grow?

    At this load, random arrivals overload some link for milliseconds, and
    then a backlog grows under any transport. So the target counts only growth
    beyond that of ideal SRPT on the same arrivals.
    """
    seconds, seeds, length = plan(bench, 0.12, [1])
    load = Load(share=0.9)
    outcomes = run_rows(bench, {name: load.row(TRANSPORTS[name], seconds)
                                for name in bench.pick(["homa"], TCP_ROWS)},
                        seeds)
    expect_no_failures(bench, outcomes)
    table = bench.result.table(
        f"{load}; {load.fabric}; {length}. Mean backlog in MB, over all "
        "hosts, in each third of the run",
        ["Row", "First", "Second", "Last", "Drain, ms", "Short P99, µs",
         "Goodput, Gbit/s", "Drops"])
    for name, outcome in outcomes.items():
        samples = outcome.samples()
        backlog = by_thirds(samples, seconds, len(seeds))
        table.add(outcome.row.title, *backlog, drain_ms(samples, seconds),
                  short_us(samples, 99), outcome.goodput(), outcome.drops())
        if name != "homa":
            continue
        ideal = ideal_samples(outcome)
        least = by_thirds(ideal, seconds, len(seeds))
        table.add("Ideal SRPT (computed)", *least,
                  drain_ms(ideal, seconds), None, None, None)
        growth = backlog[2] - backlog[1] - (least[2] - least[1])
        offered = sum(s.request for s in samples) / 3 / len(seeds) / 1e6
        bench.result.target(
            "Last third's growth beyond the ideal's, % of bytes offered",
            100 * growth / offered, "<=", 2)


@scenario("lone")
def lone(bench: Bench) -> None:
    """One sender of 1 MB requests, one at a time.

    "Link used" is the switch port's byte count, headers included.
    """
    seconds, seeds, length = plan(bench, 0.008, [1])
    fabric = Fabric()
    outcomes = run_rows(bench, {
        name: Row(TRANSPORTS[name].title, fabric,
                  {"main": Flow(TRANSPORTS[name], [0], [1],
                                "--workload 1000000")}, seconds, warmup=4e-4)
        for name in bench.pick(["homa", "cubic", "dctcp"])}, seeds)
    expect_no_failures(bench, outcomes)
    table = bench.result.table(
        f"1 MB requests, one at a time; {fabric}; {length}",
        ["Row", "P50, µs", "Link used, %", "Peak queue", "CPU, %"])
    for name, outcome in outcomes.items():
        used = 1e5 * outcome.port_gbps("port1") / fabric.mbps
        table.add(outcome.row.title,
                  percentile((s.us for s in outcome.samples()), 50), used,
                  outcome.peak_frames(), outcome.cpu_percent())
        if name == "homa":
            bench.result.target("Link used, %", used, ">=", 95)


@scenario("incast")
def incast(bench: Bench) -> None:
    """200 replies of 10 KB at once from 8 hosts, from a cold start.

    There is no warm-up: the first burst meets hosts that know nothing of each
    other.
    """
    seconds, seeds, length = plan(bench, 0.004)
    fabric = Fabric(hosts=9)
    outcomes = run_rows(bench, {
        name: Row(TRANSPORTS[name].title, fabric,
                  {"main": Flow(TRANSPORTS[name], [0], range(1, 9),
                                "--workload 100 --burst 200", 10_000)},
                  seconds, dilation=BURST_DILATION)
        for name in bench.pick(["homa", *TCP_ROWS])}, seeds)
    expect_no_failures(bench, outcomes)
    table = bench.result.table(
        f"Bursts of 200 RPCs with 10 KB replies; {fabric}; {length}",
        ["Row", "P50, µs", "Slowest, µs", "Link used, %", "Goodput, Gbit/s",
         "Peak queue", "Drops"])
    for name, outcome in outcomes.items():
        times = [s.us for s in outcome.samples()]
        used = 1e5 * outcome.port_gbps("port0") / fabric.mbps
        table.add(outcome.row.title, percentile(times, 50), max(times), used,
                  outcome.goodput(), outcome.peak_frames(), outcome.drops())
        if name == "homa":
            bench.result.target("Peak queue, frames", outcome.peak_frames(),
                                "<=", 100)
            bench.result.target("Link used, %", used, ">=", 90)


@scenario("starvation")
def starvation(bench: Bench) -> None:
    """One 1 MB request among endless shorter ones."""
    seconds, seeds, length = plan(bench, 0.012, [1])
    victim = Flow(HOMA, [0], [1], "--workload 1000000 --count 1")
    shorter = "--workload 100000 --client-max 4"
    rivals = {"sender": Flow(HOMA, [0], [2, 3], shorter),
              "receiver": Flow(HOMA, [2, 3], [1], shorter)}
    outcomes = run_rows(bench, {
        name: Row(f"At the {name}", Fabric(),
                  {"main": victim, "rivals": rivals[name]}, seconds)
        for name in bench.pick(list(rivals))}, seeds)
    expect_no_failures(bench, outcomes)
    table = bench.result.table(
        f"A 1 MB request against a link full of 100 KB ones; {length}",
        ["Contention", "Time, µs"])
    for outcome in outcomes.values():
        time = max(s.us for s in outcome.samples())
        table.add(outcome.row.title, time)
        bench.result.target(f"{outcome.row.title}: its time / the rivals' run",
                            time / 1e6 / seconds, "<", 1)
