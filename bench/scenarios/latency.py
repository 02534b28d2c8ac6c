# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Latency under load: Homa and TCP on the same arrivals."""

from dataclasses import replace
from typing import Sequence

from harness import Bench, scenario
from ideal import ideal_samples
from simulator import highest, simulate
from slowdown import long_us, short_us, report_slowdown, side_by_side
from traffic import HOMA, RATES, TRANSPORTS, Fabric, Flow, Outcome, Row, plan
from workloads import TCP_ROWS, Comparison, Load, compare


# Of each seed, at 25 Gbit/s. A faster fabric carries as much in less time.
SECONDS = 0.016


def run_load(bench: Bench, load: Load, seconds: float, short_target: float = 2,
             rivals: Sequence[str] = TCP_ROWS) -> Comparison:
    seconds, seeds, length = plan(bench, seconds)
    names = bench.pick(["homa", *rivals], ["homa-udp", "homa-ipv6", *(
        name for name in TCP_ROWS if name not in rivals)])
    found = compare(bench, load, {name: load.row(TRANSPORTS[name], seconds)
                                  for name in names}, seeds)
    found.tabulate(bench, f"{load}; {load.fabric}; {length}")
    report_slowdown(bench, f"{load}, emulated {load.fabric.mbps / 1000:g} "
                    "Gbit/s fabric", found.titled(), found.unloaded)
    if "homa" in names:
        bench.result.target("Short P99 / unloaded",
                            found.short_p99("homa") / found.round_trip(),
                            "<=", short_target)
        bench.result.target("Bytes resent, %",
                            found.outcomes["homa"].resent_percent() or 0,
                            "<", 0.1)
        if not (load.to_one or load.fabric.nic or bench.sysctls):
            check_simulation(bench, load, found.outcomes["homa"], seeds)
    return found


def check_simulation(bench: Bench, load: Load, outcome: Outcome,
                     seeds: list[int]) -> None:
    fabric, row = load.fabric, outcome.row
    runs = [simulate(fabric.hosts, fabric.mbps, fabric.rtt_us, fabric.queues,
                     load.workload, load.share, row.seconds, row.warmup, seed,
                     bench.out / f"logs/simulated/seed{seed}", mtu=fabric.mtu)
            for seed in seeds]
    samples = [sample for run in runs for sample in run.samples()]
    bench.result.table(
        "Homa in the simulation, on the same arrivals",
        ["Short P50", "Short P99", "Long P50", "Long P99", "Peak queue"]
    ).add(short_us(samples, 50), short_us(samples, 99),
          long_us(samples, 50), long_us(samples, 99),
          highest(run.peaks for run in runs).host_port_frames)


def judge_long(bench: Bench, found: Comparison) -> None:
    if "homa" not in found.outcomes:
        return
    homa = long_us(found.samples["homa"], 50)
    dctcp = long_us(found.samples.get("dctcp-pool", []), 50)
    ideal = long_us(ideal_samples(found.outcomes["homa"]), 50)
    if homa and ideal:
        bench.result.table("Long P50", [
            "Ideal SRPT (computed), µs", "Pooled DCTCP / Homa"
        ]).add(ideal, dctcp and dctcp / homa)
        bench.result.target("Long P50, Homa / ideal", homa / ideal, "<=", 1.2)


@scenario("w4")
def w4(bench: Bench) -> None:
    """W4, all to all, on the standard fabric."""
    judge_long(bench, run_load(bench, Load(), SECONDS, 1.5))


@scenario("w4-100g")
def w4_100g(bench: Bench) -> None:
    """The same at 100 Gbit/s."""
    judge_long(bench, run_load(bench, Load(fabric=RATES["100g"]), SECONDS / 4,
                               1.25, ["dctcp-pool"]))


@scenario("w4-400g")
def w4_400g(bench: Bench) -> None:
    """The same at 400 Gbit/s."""
    run_load(bench, Load(fabric=RATES["400g"]), SECONDS / 16, 1.25,
             ["dctcp-pool"])


@scenario("w4-nic")
def w4_nic(bench: Bench) -> None:
    """W4 at 25 Gbit/s, with a model NIC in each host.

    BQL stops a ring during each stall until it has learned to cover one. That
    takes several, so the warm-up is long.
    """
    run_load(bench, Load(fabric=Fabric(nic=1), warmup=0.04), 0.01, 2,
             ["dctcp-pool"])


@scenario("one-queue")
def one_queue(bench: Bench) -> None:
    """W4 on a switch that ignores priorities."""
    found = run_load(bench, Load(fabric=Fabric(queues=1)), SECONDS, 3,
                     ["dctcp-pool"])
    if not {"homa", "dctcp-pool"} <= found.outcomes.keys():
        return
    bench.result.target(
        "Short P99, pooled DCTCP / Homa",
        found.short_p99("dctcp-pool") / found.short_p99("homa"), ">=", 2)
    homa, dctcp = (long_us(found.samples[name], 50)
                   for name in ("homa", "dctcp-pool"))
    if homa and dctcp:
        bench.result.target("Long P50, pooled DCTCP / Homa", dctcp / homa,
                            ">=", 1)


@scenario("fan-in")
def fan_in(bench: Bench) -> None:
    """W4, three senders to one receiver."""
    run_load(bench, Load(to_one=True), SECONDS)


@scenario("w2")
def w2(bench: Bench) -> None:
    """W2, whose many RPCs need a slower clock than W4's do."""
    run_load(bench, Load("w2", dilation=4), SECONDS / 25)


@scenario("w3")
def w3(bench: Bench) -> None:
    """W3, likewise."""
    run_load(bench, Load("w3", dilation=3), SECONDS / 5)


@scenario("w5")
def w5(bench: Bench) -> None:
    """W5, on the standard fabric.

    W5 has so few RPCs that its short P99 rests on the slowest one or two of
    about a hundred. About one in a hundred takes over twice the unloaded time,
    so a run can land on either side of that target.
    """
    run_load(bench, Load("w5"), SECONDS)


@scenario("jumbo")
def jumbo(bench: Bench) -> None:
    """W4 at 100 Gbit/s with jumbo frames."""
    run_load(bench, Load(fabric=Fabric(mbps=100_000, mtu=9000)), SECONDS / 4)


@scenario("slow")
def slow(bench: Bench) -> None:
    """W4 at 10 Mbit/s and 10 ms, to show that nothing is tuned to a rate."""
    run_load(bench, Load(fabric=Fabric(mbps=10, rtt_us=10_000, mtu=1280)), 20)


def mechanism_rows(seconds: float) -> dict[str, Row]:
    whole = Load().row(HOMA, seconds)

    def queues(title: str, count: int) -> Row:
        return replace(whole, title=title, fabric=Fabric(queues=count))

    def without(title: str, switch: str) -> Row:
        path = f"/sys/module/homa/parameters/{switch}"
        return replace(whole, title=title, setup=[f"echo 1 >{path}"],
                       teardown=[f"echo 0 >{path}"])

    # The cutoffs are those that PlatformLab/HomaModule starts with.
    fixed = "net.homa.unsched_cutoffs='0 0 0 0 1000000 15000 2800 200'"
    return {
        "homa": whole,
        "queues-4": queues("4 switch queues", 4),
        "queues-2": queues("2 switch queues", 2),
        "queues-1": queues("No switch priorities", 1),
        "no-sender-srpt": without("No sender SRPT", "no_sender_srpt"),
        "no-receiver-srpt": without("No receiver SRPT", "no_receiver_srpt"),
        "fixed-cutoffs": replace(whole, title="Fixed cutoffs",
                                 setup=[f"configure {fixed}"]),
    }


@scenario("mechanisms")
def mechanisms(bench: Bench) -> None:
    """What each mechanism buys: W4 with one at a time taken away.

    The module is built with its test switches. On W4, fixed cutoffs do about
    as well as computed ones. Differences of a tenth in the long requests'
    times are noise.
    """
    seconds, seeds, length = plan(bench, SECONDS)
    rows = mechanism_rows(seconds)
    rows = {name: rows[name] for name in bench.pick(list(rows))}
    found = compare(bench, Load(), rows, seeds, ["--testing"])
    found.tabulate(bench, f"{Load()}; {Fabric()}; {length}")
    report_slowdown(bench, f"{Load()}, emulated fabric", found.titled(),
                    found.unloaded)


@scenario("beside-tcp")
def beside_tcp(bench: Bench) -> None:
    """Homa's W4 on links that bulk TCP also fills.

    Every host also keeps three 1 MB TCP requests outstanding to the others.
    """
    seconds, seeds, length = plan(bench, SECONDS)
    load = Load(share=0.4)
    rows = {}
    for name in bench.pick(["homa", "cubic", "dctcp"]):
        row = rows[name] = load.row(HOMA, seconds)
        if name != "homa":
            row.title = f"Homa beside bulk {TRANSPORTS[name].title}"
            row.flows["bulk"] = Flow(TRANSPORTS[name], range(4), range(4),
                                     "--workload 1000000 --client-max 3")
    found = compare(bench, load, rows, seeds)
    found.tabulate(bench, f"{load}; {load.fabric}; {length}")
    table = bench.result.table("Goodput for each host, in Gbit/s",
                               ["Row", "Homa", "TCP"])
    for outcome in found.outcomes.values():
        if "bulk" in outcome.row.flows:
            table.add(outcome.row.title, outcome.goodput(),
                      outcome.goodput("bulk"))
    if "cubic" in rows:
        bench.result.target("Short P99 beside CUBIC / unloaded",
                            found.short_p99("cubic") / found.round_trip(),
                            "<=", 2.5)


@scenario("demo")
def demo(bench: Bench) -> None:
    """A short run of W4 over Homa and TCP, for "make demo"."""
    seconds, seeds, length = plan(bench, SECONDS / 2, [1])
    load = Load()
    names = bench.pick(["homa", "dctcp-pool"], TCP_ROWS[:-1])
    found = compare(bench, load, {name: load.row(TRANSPORTS[name], seconds)
                                  for name in names}, seeds)
    side_by_side(bench, f"{load}; {load.fabric}; {length}.\nRound trips in "
                 f"µs; unloaded, a short one takes {found.round_trip():.2f}.",
                 found.samples)
    if tcp := [name for name in names if name != "homa" and "homa" in names]:
        bench.result.target(
            "Short P99, best TCP / Homa",
            min(map(found.short_p99, tcp)) / found.short_p99("homa"), ">=", 2)
