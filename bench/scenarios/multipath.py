# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Leaf-spine fabrics: spraying, bad paths and a congested core.

Two leaves are joined by four spines. They hash addresses, protocol, ports and
flow label, so native IPv4 Homa, like one TCP connection, gets one path.
"""

from dataclasses import replace

from harness import Bench, scenario
from samples import Unloaded
from slowdown import short_us
from traffic import (TRANSPORTS, Fabric, Flow, Outcome, Row,
                     expect_no_failures, plan, run_rows)
from workloads import unloaded_rows

TWO_HOSTS = Fabric(hosts=2, mbps=100_000, paths=4, core_mbps=25_000)
OVERSUBSCRIBED = Fabric(hosts=8, paths=4, core_mbps=6250)
SPRAYED = ["homa-udp", "homa-ipv6"]


def elephants(name: str, seconds: float) -> Row:
    flow = Flow(TRANSPORTS[name], [0], [1],
                "--workload 1000000 --client-max 2")
    return Row(flow.transport.title, TWO_HOSTS, {"main": flow}, seconds,
               warmup=5e-4)


def path_gbps(outcome: Outcome) -> list[float]:
    return [outcome.port_gbps(f"up{k}")
            for k in range(outcome.row.fabric.paths)]


def steady_gbps(outcome: Outcome) -> float:
    """Payload between each client's first response and its last."""
    payload = span = 0
    for client in outcome.clients():
        done = sorted((s.done, s.request) for s in client if not s.error)
        payload += sum(length for _, length in done[1:])
        span += done[-1][0] - done[0][0] if done else 0
    return payload * 8 / span if span else 0


def run_elephants(bench: Bench, title: str, rows: dict[str, Row],
                  seeds: list[int]) -> dict[str, Outcome]:
    outcomes = run_rows(bench, rows, seeds)
    expect_no_failures(bench, outcomes)
    table = bench.result.table(
        f"{title}. Rates in Gbit/s",
        ["Row", "Goodput", *(f"Path {k}" for k in range(TWO_HOSTS.paths)),
         "Bytes resent, %", "Peak queue", "CPU, %"])
    for outcome in outcomes.values():
        table.add(outcome.row.title, steady_gbps(outcome),
                  *(round(gbps, 1) for gbps in path_gbps(outcome)),
                  outcome.resent_percent(), outcome.peak_frames(),
                  outcome.cpu_percent())
    return outcomes


@scenario("ecmp")
def ecmp(bench: Bench) -> None:
    """1 MB messages between two hosts over four equal paths.

    Two requests are outstanding at a time. A path's rate is what the first
    leaf sends on it. Goodput counts whole messages, so in runs this short it
    is good to about 5%.
    """
    seconds, seeds, length = plan(bench, 0.002, [1])
    names = bench.pick([*SPRAYED, "homa", "cubic", "dctcp"])
    outcomes = run_elephants(
        bench, f"Back-to-back 1 MB requests; {TWO_HOSTS}; {length}",
        {name: elephants(name, seconds) for name in names}, seeds)
    tcp = [steady_gbps(outcomes[n]) for n in names if TRANSPORTS[n].cc]
    for name in names:
        if name in SPRAYED and any(tcp):
            bench.result.target(f"{TRANSPORTS[name].title} / best TCP",
                                steady_gbps(outcomes[name]) / max(tcp),
                                ">=", 3)


@scenario("slow-path")
def slow_path(bench: Bench) -> None:
    """The same, with twice the delay on one path."""
    seconds, seeds, length = plan(bench, 0.002, [1])
    rows = {name: replace(elephants(name, seconds),
                          setup=[f"fabric_path 0 {TWO_HOSTS.rtt_us}"])
            for name in bench.pick(SPRAYED)}
    title = f"Path 0 has twice the round trip; {length}"
    for outcome in run_elephants(bench, title, rows, seeds).values():
        bench.result.target(f"{outcome.row.title}: bytes resent, %",
                            outcome.resent_percent() or 0, "<", 2)


@scenario("dead-path")
def dead_path(bench: Bench) -> None:
    """The same, after one path starts to drop everything."""
    seconds, seeds, length = plan(bench, 0.002, [1])
    rows = {name: replace(elephants(name, seconds), warmup=0.0013,
                          events=[(-0.001, "fabric_path 0 0 loss 100%")])
            for name in bench.pick(SPRAYED)}
    title = f"From 1 ms after path 0 went silent both ways; {length}"
    left = (TWO_HOSTS.paths - 1) * TWO_HOSTS.core_mbps / 1000
    for outcome in run_elephants(bench, title, rows, seeds).values():
        bench.result.target(
            f"{outcome.row.title}: goodput, % of three paths' line rate",
            100 * steady_gbps(outcome) / left, ">=", 80)


def across_core(name: str, seconds: float) -> Row:
    """W4 keeps the core full, and Poisson probes time it."""
    def flow(flags: str) -> Flow:
        return Flow(TRANSPORTS[name], range(4), range(4, 8), flags)

    return Row(TRANSPORTS[name].title, OVERSUBSCRIBED, {
        "bulk": flow("--workload w4 --client-max 8"),
        "main": flow("--workload 500 --gbps 0.1 --client-max 1000"),
    }, seconds, warmup=0.002)


@scenario("core")
def core(bench: Bench) -> None:
    """Four hosts fill a core that has a quarter of their bandwidth."""
    seconds, seeds, length = plan(bench, 0.008)
    rows = {name: across_core(name, seconds)
            for name in [*SPRAYED, "homa", "dctcp-pool"]}
    rows["no-ecn"] = replace(rows["homa-udp"], title="Homa over UDP, no marks",
                             fabric=replace(OVERSUBSCRIBED, ecn=0))
    rows = {name: rows[name] for name in bench.pick(
        [*SPRAYED, "no-ecn", "dctcp-pool"], ["homa"])}
    idle = unloaded_rows(rows, OVERSUBSCRIBED, "500")
    outcomes = run_rows(bench, idle | rows, seeds)
    expect_no_failures(bench, outcomes)
    unloaded = Unloaded(s for name in idle
                        for s in outcomes.pop(name).samples()).us(500)
    table = bench.result.table(
        f"W4, 8 RPCs outstanding from each of 4 hosts; {OVERSUBSCRIBED}; "
        f"{length}. Times of 500 B probes in µs; unloaded {unloaded:.2f} µs",
        ["Row", "Core busy, %", "Short P50", "Short P99", "Peak queue",
         "Marks", "Drops", "CPU, %"])
    for name, outcome in outcomes.items():
        title, probes = outcome.row.title, outcome.samples()
        paths, p99 = path_gbps(outcome), short_us(probes, 99)
        busy = 1e5 * sum(paths) / len(paths) / OVERSUBSCRIBED.core_mbps
        table.add(title, busy, short_us(probes, 50), p99,
                  outcome.peak_frames(), outcome.marks(), outcome.drops(),
                  outcome.cpu_percent())
        if name in SPRAYED and p99:
            bench.result.target(f"{title}: core busy, %", busy, ">=", 90)
            bench.result.target(f"{title}: drops", outcome.drops(), "<=", 0)
            bench.result.target(f"{title}: short P99 / unloaded",
                                p99 / unloaded, "<=", 3)
