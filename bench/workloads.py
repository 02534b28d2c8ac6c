# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Open-loop workloads, and the comparison that most scenarios make of them."""

from dataclasses import dataclass
from typing import Sequence

from harness import Bench, BenchError
from samples import Sample, Unloaded, percentile
from slowdown import SHORT, long_us, short_us
from traffic import (HOMA, TRANSPORTS, Fabric, Flow, Outcome, Row, Transport,
                     expect_no_failures, run_rows, uses_homa)

TCP_ROWS = ["cubic", "cubic-pool", "dctcp", "dctcp-pool"]


@dataclass(frozen=True)
class Load:
    workload: str = "w4"
    fabric: Fabric = Fabric()
    share: float = 0.77         # of the wire, with headers and replies
    to_one: bool = False        # otherwise all to all
    dilation: int = 0
    warmup: float = 0           # 0: up to 500 round trips

    def row(self, transport: Transport, seconds: float) -> Row:
        hosts = range(self.fabric.hosts)
        clients, servers = (hosts[1:], hosts[:1]) if self.to_one else (
            hosts, hosts)
        gbps = self.share * self.fabric.mbps / 1000
        flow = Flow(transport, clients, servers,
                    f"--workload {self.workload} --client-max 65536 "
                    f"--gbps {gbps * len(servers) / len(clients):.6f} "
                    f"--wire-mtu {self.fabric.mtu}")
        return Row(transport.title, self.fabric, {"main": flow}, seconds,
                   warmup=self.warmup or min(seconds / 4,
                                             self.fabric.rtt_us / 2000),
                   dilation=self.dilation)

    def __str__(self) -> str:
        pattern = "all to one" if self.to_one else "all to all"
        return f"{self.workload.upper()} at {self.share:.0%}, {pattern}"


def unloaded_rows(rows: dict[str, Row], fabric: Fabric,
                  workload: str) -> dict[str, Row]:
    """One for each protocol in rows, so that the faster sets the scale.

    Each length is timed twice: the first RPC shares the CPU with the harness.
    """
    transports = {"homa": HOMA, "tcp": TRANSPORTS["cubic"]}
    used = {"homa" if uses_homa(row) else "tcp" for row in rows.values()}
    return {f"unloaded-{name}": Row(
        f"{transport.title}, unloaded", fabric,
        {"main": Flow(transport, [0], [fabric.hosts - 1],
                      f"--workload {workload} --unloaded 2")},
        seconds=0, warmup=fabric.rtt_us / 1e5, once=True)
        for name, transport in transports.items() if name in used}


@dataclass
class Comparison:
    outcomes: dict[str, Outcome]
    samples: dict[str, list[Sample]]
    unloaded: Unloaded
    short_limit: int

    def short_p99(self, name: str) -> float:
        p99 = short_us(self.samples[name], 99, self.short_limit)
        if p99 is None:
            raise BenchError("no short RPC; the run needs more seconds")
        return p99

    def round_trip(self) -> float:
        """Of the median short request, unloaded."""
        samples = next(iter(self.samples.values()))
        return percentile((self.unloaded.us(s.request) for s in samples
                           if s.request <= self.short_limit), 50) or 0

    def titled(self) -> dict[str, list[Sample]]:
        return {self.outcomes[name].row.title: samples
                for name, samples in self.samples.items()}

    def tabulate(self, bench: Bench, title: str) -> None:
        table = bench.result.table(
            f"{title}. Times in µs; unloaded round trip "
            f"{self.round_trip():.2f} µs",
            ["Row", "Short P50", "Short P99", "Long P50", "Long P99",
             "Goodput, Gbit/s", "Peak queue", "Drops", "CPU, %"])
        for name, outcome in self.outcomes.items():
            samples = self.samples[name]
            table.add(outcome.row.title,
                      short_us(samples, 50, self.short_limit),
                      self.short_p99(name), long_us(samples, 50),
                      long_us(samples, 99), outcome.goodput(),
                      outcome.peak_frames(), outcome.drops(),
                      outcome.cpu_percent())


def compare(bench: Bench, load: Load, rows: dict[str, Row],
            seeds: Sequence[int], options: Sequence[str] = ()) -> Comparison:
    idle = unloaded_rows(rows, load.fabric, load.workload)
    outcomes = run_rows(bench, idle | rows, seeds, options)
    expect_no_failures(bench, outcomes)
    unloaded = Unloaded(s for name in idle
                        for s in outcomes.pop(name).samples())
    samples = {name: outcome.samples() for name, outcome in outcomes.items()}
    # W5 has no request of one packet, so its shortest tenth counts as short.
    tenth = percentile((s.request for s in next(iter(samples.values()))), 10)
    return Comparison(outcomes, samples, unloaded, max(SHORT, int(tenth or 0)))
