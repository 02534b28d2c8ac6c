# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""One RPC at a time: its time at each size, under loss and beside polls."""

import random
from dataclasses import replace

from harness import Bench, scenario
from samples import percentile
from traffic import (BURST_DILATION, HOMA, RATES, TRANSPORTS, Fabric, Flow,
                     Outcome, Row, Transport, expect_no_failures, plan,
                     run_rows)

WAITS = "bench/waits/waits"

# With those on each side of a packet's payload and of the first window
SIZES = [50, 1400, 1440, 3000, 10_000, 24_001, 50_000, 100_000, 200_000,
         400_000, 1_000_000]
LEARNING_RPCS = 10
TIMED_RPCS = 3

# TCP starts with windows that hold any of the messages, as if long warm.
WARM_TCP = [
    *(f"configure net.ipv4.tcp_{side}mem='4096 8000000 16000000'"
      for side in "rw"),
    *(f"on node{host} ip route replace 10.0.0.0/24 dev eth0 initcwnd 2000 "
      "initrwnd 2000" for host in (0, 1))]

FABRICS = RATES | {"100g-20us": Fabric(mbps=100_000, rtt_us=20),
                   "100g-nic": Fabric(mbps=100_000, nic=1)}


def ladder(transport: Transport, fabric: Fabric, seed: int) -> Row:
    """Seed 1 starts cold with the longest size, and seed 2 with the shortest.

    Any other takes them in a random order, after a burst of W4.
    """
    sizes = sorted(SIZES, reverse=seed == 1)
    before = f"--workload {sizes[0]} --count 1"
    if seed > 2:
        random.Random(seed).shuffle(sizes)
        before = "--workload w4 --client-max 8 --count 100"
    count = TIMED_RPCS + (0 if transport.cc else LEARNING_RPCS)
    phases = tuple((f"size{size}", f"--workload {size} --count "
                    f"{count - (seed <= 2 and size == sizes[0])}")
                   for size in sizes)
    flow = Flow(transport, [0], [1], before, 0, phases=phases)
    return Row(f"{transport.title}, {fabric.mbps // 1000} Gbit/s, history "
               f"{seed}", replace(fabric, hosts=2), {"main": flow}, 0,
               setup=WARM_TCP if transport.cc else [])


def last_times(outcome: Outcome, size: int) -> list[float]:
    return [s.us for s in outcome.samples(f"size{size}")[-TIMED_RPCS:]]


@scenario("lone-echo")
def lone_echo(bench: Bench) -> None:
    """Echoes of each size on an idle network, at 25 to 400 Gbit/s.

    Homa's time is the slowest of the three RPCs that follow its first ten of
    that size, whatever came before. TCP's is the fastest of three, with
    CUBIC or DCTCP.
    """
    _, seeds, _ = plan(bench, 1)
    names = bench.pick(list(RATES), ["100g-20us", "100g-nic"])
    rivals = {"cubic": [1], "dctcp": [1], "homa": seeds}
    outcomes = run_rows(bench, {
        f"{name}-{rival}-{seed}": ladder(TRANSPORTS[rival], FABRICS[name],
                                         seed)
        for name in names for rival in rivals for seed in rivals[rival]}, [1])
    expect_no_failures(bench, outcomes)
    table = bench.result.table(
        f"Lone echoes; {len(seeds)} histories. Homa's time in µs, and that "
        "over TCP's", ["Bytes", *(column for name in names
                                  for column in (name, "/ TCP"))])
    worst = dict.fromkeys(names, 0.0)
    for size in SIZES:
        cells = []
        for name in names:
            homa = max(time for seed in seeds for time in last_times(
                outcomes[f"{name}-homa-{seed}"], size))
            tcp = min(s.us for cc in ("cubic", "dctcp") for s in
                      outcomes[f"{name}-{cc}-1"].samples(f"size{size}"))
            cells += [homa, homa / tcp]
            worst[name] = max(worst[name], homa / tcp)
        table.add(size, *cells)
    for name, ratio in worst.items():
        bench.result.target(f"{name}: worst size, Homa / TCP", ratio,
                            "<=", 1.05)


@scenario("lossy-echo")
def lossy_echo(bench: Bench) -> None:
    """Echoes at 1% loss each way, also with slow calls in between.

    A slow call keeps the same server port for 20 ms, before every fourth echo.
    """
    _, seeds, _ = plan(bench, 1)
    fabric = Fabric(hosts=2)
    cases = {"100b": (100, 1000), "10kb": (10_000, 500),
             "200kb": (200_000, 100)}
    lose = [f"fabric_netem {host} loss 1%" for host in (0, 1)]

    def echoes(name: str, flags: str, setup: list[str]) -> Row:
        size, count = cases[name]
        flow = Flow(HOMA, [0], [1], f"--workload {size} --count "
                    f"{count if setup else 20} {flags}", 0, WAITS)
        return Row(f"{name} {'lossy' if setup else 'clean'} {flags}", fabric,
                   {"main": flow}, 0, setup=setup, once=not setup)

    kinds: list[tuple[str, str, list[str]]] = [
        ("clean", "", []), ("alone", "", lose),
        ("mixed", "--slow-us 20000", lose)]
    names = bench.pick(list(cases))
    outcomes = run_rows(bench, {
        f"{name}-{kind}": echoes(name, flags, setup) for name in names
        for kind, flags, setup in kinds}, seeds)
    expect_no_failures(bench, outcomes)
    table = bench.result.table(
        f"Echoes at 1% loss; {fabric}; {len(seeds)} seeds. Times in µs",
        ["Bytes", "Echoes", "Lossless", "P99", "P99 among slow calls",
         "Resent without loss, %"])
    for name in names:
        clean = outcomes[f"{name}-clean"]
        least = min(s.us for s in clean.samples())
        lossy = (outcomes[f"{name}-{kind}"] for kind in ("alone", "mixed"))
        p99s = [percentile((s.us for s in outcome.samples()), 99) or 0
                for outcome in lossy]
        table.add(cases[name][0], cases[name][1] * len(seeds), least, *p99s,
                  clean.resent_percent())
        bench.result.target(f"{name}: round trips added to the P99",
                            (max(p99s) - least) / fabric.rtt_us, "<=", 8)


@scenario("long-polls")
def long_polls(bench: Bench) -> None:
    """Calls on a socket with 1,000 polls open, which then answer at once.

    The polls go to eight servers, and each is answered with 10 KB.
    """
    _, seeds, _ = plan(bench, 1)
    fabric, calls, polls, poll_bytes = Fabric(hosts=9), 50, 1000, 10_000
    replies = {"300b": 300, "20kb": 20_000}

    def row(reply: int, count: int) -> Row:
        flow = Flow(HOMA, [0], range(1, 9),
                    f"--workload 100 --count {calls} --polls {count} "
                    f"--poll-us 5000 --poll-bytes {poll_bytes}", reply, WAITS)
        return Row(f"{reply} B replies, {count} polls", fabric,
                   {"main": flow}, 0, once=not count, dilation=BURST_DILATION)

    names = bench.pick(list(replies))
    outcomes = run_rows(bench, {f"{name}-{count}": row(replies[name], count)
                                for name in names for count in (0, polls)},
                        seeds)
    expect_no_failures(bench, outcomes)
    table = bench.result.table(
        f"Calls beside {polls:,} polls; {fabric}; {len(seeds)} seeds. Times "
        "in µs", ["Reply, bytes", "Mean, alone", "Mean, beside polls",
                  "Last poll's answer", "Link used, %", "Peak queue", "Drops"])
    for name in names:
        beside = outcomes[f"{name}-{polls}"]
        alone, mixed = (
            sum(s.us for run in runs for s in run[:calls]) / len(runs) / calls
            for runs in (outcomes[f"{name}-0"].clients(), beside.clients()))
        last = max(s.us for run in beside.clients() for s in run[calls:])
        used = 100 * polls * fabric.wire_us(poll_bytes) / last
        table.add(replies[name], alone, mixed, last, used,
                  beside.peak_frames(), beside.drops())
        bench.result.target(f"{name}: time beside polls / alone",
                            mixed / alone, "<=", 1.05)
        bench.result.target(f"{name}: drops", beside.drops(), "<=", 0)
        bench.result.target(f"{name}: peak queue, frames",
                            beside.peak_frames(), "<=", 100)
        bench.result.target(f"{name}: link used, %", used, ">=", 90)
