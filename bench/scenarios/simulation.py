# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A cluster far larger than the rig can hold, in bench/sim."""

import sys

from harness import Bench, BenchError, scenario
from samples import Sample
from simulator import highest, simulate, simulate_unloaded
from slowdown import CLASSES, by_class

HOSTS, RACKS, SPINES = 144, 9, 4
MBPS, RTT_US, QUEUES, SHARE = 100_000, 8, 8, 0.77

# Seconds measured, after a warm-up as long. W3's hold the most RPCs even so.
SECONDS = {"w3": 0.001, "w4": 0.01, "w5": 0.01}


def between_racks(clients: list[list[Sample]]) -> list[Sample]:
    """The others have a shorter path than the one that is timed unloaded."""
    size = HOSTS // RACKS
    return [s for host, samples in enumerate(clients) for s in samples
            if (s.server + (s.server >= host)) // size != host // size]


@scenario("simulation")
def simulation(bench: Bench) -> None:
    """W3, W4 and W5 on 144 hosts at 100 Gbit/s; simulated, with no guest."""
    if bench.sysctls or bench.trace:
        raise BenchError("the simulation has no sysctls or tracepoints")
    seeds = bench.seeds or [1, 2, 3]
    slowdown = bench.result.table(
        f"Simulated slowdown of RPCs between racks; {SHARE:.0%}, all to all; "
        f"{HOSTS} hosts in {RACKS} racks, {SPINES} spines with full "
        f"bisection, {MBPS // 1000} Gbit/s, {RTT_US} µs",
        ["Workload", "Percentile", *CLASSES])
    buffering = bench.result.table(
        "Simulated peak buffering, in KB",
        ["Workload", "Run", "RPCs between racks", "Port to a host",
         "Port in the core", "Rack switch", "Spine switch"])
    for workload in bench.pick(list(SECONDS)):
        title, logs = workload.upper(), bench.out / "logs" / workload
        seconds = bench.seconds or SECONDS[workload]
        unloaded = simulate_unloaded(HOSTS, MBPS, RTT_US, workload,
                                     logs / "unloaded", racks=RACKS,
                                     spines=SPINES)
        samples: list[Sample] = []
        peaks = []
        for seed in seeds:
            print(f"# {title}, simulated, seed {seed}", file=sys.stderr)
            run = simulate(HOSTS, MBPS, RTT_US, QUEUES, workload, SHARE,
                           seconds, seconds, seed, logs / f"seed{seed}",
                           racks=RACKS, spines=SPINES)
            samples += between_racks(run.clients)
            peaks.append(run.peaks)
        for percent in (50, 99):
            slowdown.add(title, f"P{percent}",
                         *by_class(samples, unloaded.slowdown, percent))
        peak = highest(peaks)
        buffering.add(title, f"{len(seeds)} x {seconds * 1000:g} ms",
                      len(samples), peak.host_port_bytes / 1000,
                      peak.core_port_bytes / 1000, peak.rack_bytes / 1000,
                      peak.spine_bytes / 1000)
