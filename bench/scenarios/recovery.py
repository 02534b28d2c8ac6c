# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What loss and reordering cost."""

from statistics import mean

from harness import Bench, BenchError, scenario
from samples import percentile
from traffic import (HOMA, TRANSPORTS, Fabric, Flow, Row, Transport,
                     expect_no_failures, plan, run_rows)

FABRIC = Fabric(hosts=2)


def echoes(title: str, transport: Transport, seconds: float,
           netem: str = "") -> Row:
    """1 MB each way, one RPC at a time, with both directions impaired."""
    flow = Flow(transport, [0], [1], "--workload 1000000", reply_bytes=0)
    return Row(title, FABRIC, {"main": flow}, seconds, warmup=4e-5,
               setup=[f"fabric_netem {n} {netem}" for n in (0, 1) if netem],
               once=not netem)


@scenario("loss")
def loss(bench: Bench) -> None:
    """1 MB echoes with 1% of the packets lost each way."""
    seconds, seeds, length = plan(bench, 0.008)
    names = bench.pick(["homa", "cubic", "dctcp"], ["homa-udp", "homa-ipv6"])
    rows = {}
    for name in names:
        transport = TRANSPORTS[name]
        rows[f"{name}-lossless"] = echoes(f"{transport.title}, lossless",
                                          transport, seconds / 2)
        rows[name] = echoes(transport.title, transport, seconds, "loss 1%")
    outcomes = run_rows(bench, rows, seeds)
    expect_no_failures(bench, outcomes)
    table = bench.result.table(
        f"1 MB echoes at 1% loss; {FABRIC}; {length}. Times in µs",
        ["Row", "RPCs", "Lossless", "Mean", "Slowest", "Bytes resent, %"])
    for name in names:
        clean = mean(s.us for s in outcomes[f"{name}-lossless"].samples())
        times = [s.us for s in outcomes[name].samples()]
        table.add(rows[name].title, len(times), clean, mean(times), max(times),
                  outcomes[name].resent_percent())
        if name == "homa":
            bench.result.target("Mean / lossless", mean(times) / clean,
                                "<=", 1.2)


@scenario("short-loss")
def short_loss(bench: Bench) -> None:
    """Short RPCs that lose their request or their response."""
    seconds, seeds, length = plan(bench, 0.004, [1])
    rows = {}
    for name in bench.pick(["homa", "cubic"]):
        flow = Flow(TRANSPORTS[name], [0], [1], "--workload 100", 0)
        for host, lost in enumerate(["request", "response"]):
            rows[f"{name}-{lost}"] = Row(
                f"{flow.transport.title}, {lost} lost", FABRIC, {"main": flow},
                seconds, warmup=2e-4, setup=[f"drop_every 20 {host}"])
    outcomes = run_rows(bench, rows, seeds)
    expect_no_failures(bench, outcomes)
    table = bench.result.table(
        f"100 B echoes, every 20th packet lost; {FABRIC}; {length}. "
        "Times in µs", ["Row", "Fastest", "RPCs hit", "Their P50", "Slowest"])
    for name, outcome in outcomes.items():
        times = [s.us for s in outcome.samples()]
        hit = [time for time in times if time > 1.5 * min(times)]
        if not hit:
            raise BenchError(f"{name}: no RPC lost a packet")
        table.add(outcome.row.title, min(times), len(hit),
                  percentile(hit, 50), max(hit))
        if name.startswith("homa"):
            bench.result.target(f"{outcome.row.title}: slowest, round trips",
                                max(hit) / min(times), "<=", 5)


@scenario("reordering")
def reordering(bench: Bench) -> None:
    """1 MB echoes with packets reordered and none lost."""
    seconds, seeds, length = plan(bench, 0.004)
    kinds = {"early": ("A quarter of the packets 4 µs early", "reorder 25%"),
             "late": ("A tenth of the packets 4 µs late", "reorder 90%"),
             "jitter": ("Delays spread over 0 to 8 µs", "delay 4us 4us")}
    outcomes = run_rows(bench, {
        name: echoes(kinds[name][0], HOMA, seconds, kinds[name][1])
        for name in bench.pick(list(kinds))}, seeds)
    expect_no_failures(bench, outcomes)
    table = bench.result.table(
        f"Homa's 1 MB echoes, reordered; {FABRIC}; {length}",
        ["Reordering", "Mean, µs", "Bytes resent, %"])
    for outcome in outcomes.values():
        table.add(outcome.row.title, mean(s.us for s in outcome.samples()),
                  outcome.resent_percent())
    bench.result.target(
        "Most bytes resent, %",
        max(o.resent_percent() or 0 for o in outcomes.values()), "<", 1)
