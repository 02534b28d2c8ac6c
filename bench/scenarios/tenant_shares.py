# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""How a link is divided: by tenants' weights and caps, and by HTB."""

from dataclasses import dataclass, replace
from itertools import product

from harness import Bench, scenario
from jobs import (FABRIC, FLOWS, JOBS, Shares, add_tenant, contest,
                  payload_gbps)
from traffic import TRANSPORTS, Fabric, Row, expect_no_failures, run_rows

PLACES = ["sender", "receiver"]
SIZES = ["10kb", "1mb", "16mb"]
PAIRS = [*product(SIZES, SIZES), ("1mb", "1mbx16"), ("1mbx16", "1mb"),
         ("10kb", "10kbx16"), ("10kbx16", "10kb")]
SETTLED = 1 / 6         # of a run, before its rates are measured
CAP_GBPS = 5
TOLERANCES = {"weights": 5, "caps": 3, "a share held elsewhere": 5}     # %

USUAL = [f"{place}-{rest}" for place in PLACES for rest in (
    "none-1mb-10kb",
    "cgroup-1to1-1mb-10kb", "cgroup-1to1-16mb-10kb", "cgroup-1to1-16mb-1mb",
    "cgroup-1to1-1mb-1mbx16",
    "cgroup-3to1-1mb-10kb", "cgroup-3to1-10kb-1mb",
    "cgroup-3to1-16mb-10kb", "cgroup-3to1-10kb-16mb",
    "cgroup-3to1-10kb-10kbx16",
    "bridged-1to1-16mb-10kb", "bridged-3to1-1mb-10kb",
    "routed-1to1-1mb-10kb", "routed-3to1-10kb-1mb",
    "cap-10kb", "cap-1mb", "cap-1mb-alone")] + [
    "both-cgroup-3to1-1mb-10kb", "held-by-cap", "held-by-link"]


@dataclass
class Division:
    row: Row
    kind: str = ""      # one of TOLERANCES, if the row is judged
    ratio: float = 0    # what A's rate should be over B's,
    gbps: float = 0     # or else what it should be


def held(how: str, seconds: float) -> Division:
    """A has weight 3 at the receiver, but its sender allows it a fifth."""
    row = contest(f"Receiver, 3:1, A held to a fifth by its sender's {how}",
                  "receiver", ["1mb", "1mb"], ["--weight 3", "--weight 1"],
                  seconds)
    gbps = payload_gbps(FABRIC) / 5
    if how == "cap":
        flow = row.flows["main"]
        row.flows["main"] = replace(flow, cgroups={**flow.cgroups, 1: "held"})
        add_tenant(row, "held", f"--rate {gbps * 1e3:.0f}mbit")
    else:
        row.setup += [f"net_tbf {FABRIC.mbps // 5} {FABRIC.mtu}",
                      "on node1 tc qdisc change dev eth0 root handle 1: $tbf"]
    return Division(row, "a share held elsewhere", gbps=gbps)


def divisions(seconds: float | None) -> dict[str, Division]:
    def length(*jobs: str) -> float:
        return seconds or (0.012 if "16mb" in jobs else 0.006)

    found = {f"held-by-{how}": held(how, length()) for how in ("cap", "link")}
    ways = [*product(PLACES, ["cgroup", "bridged", "routed"]),
            ("both", "cgroup")]
    for (place, kind), weight, (a, b) in product(ways, [1, 3], PAIRS):
        found[f"{place}-{kind}-{weight}to1-{a}-{b}"] = Division(contest(
            f"{place.title()}, {kind}, {weight}:1, {JOBS[a].title} and "
            f"{JOBS[b].title}", place, [a, b],
            [f"--weight {weight}", "--weight 1"], length(a, b), kind),
            "weights", weight)
    for place in PLACES:
        found[f"{place}-none-1mb-10kb"] = Division(contest(
            f"{place.title()}, no policy, 1 MB and 10 KB", place,
            ["1mb", "10kb"], [], length()))
    for place, a, count in product(PLACES, SIZES, [1, 2]):
        rivals = ["1mb"] * (count - 1)
        found[f"{place}-cap-{a}{'' if rivals else '-alone'}"] = Division(
            contest(f"{place.title()}, {CAP_GBPS} Gbit/s cap, {JOBS[a].title} "
                    f"{'and 1 MB' if rivals else 'alone'}", place,
                    [a, *rivals], [f"--rate {CAP_GBPS}gbit", "--weight 1"],
                    length(a)), "caps", gbps=CAP_GBPS)
    return found


@scenario("tenant-weights")
def tenant_weights(bench: Bench) -> None:
    """Two tenants' shares of a link, under weights and caps.

    A row is PLACE-KIND-WEIGHTS-A-B, as in sender-routed-3to1-16mb-10kb. The
    error is that of A's rate over B's, or of A's rate where it has a limit.
    The link's use counts headers, but not what was sent again.
    """
    cases = divisions(bench.seconds)
    names = bench.pick(USUAL, [name for name in cases if name not in USUAL])
    outcomes = run_rows(bench, {name: cases[name].row for name in names},
                        bench.seeds or [1])
    expect_no_failures(bench, outcomes)
    table = bench.result.table(
        f"Closed loops of tenants A and B; {FABRIC}. Payload in Gbit/s",
        ["Row", "ms", "A", "B", "Error, %", "Link used, %", "Peak queue",
         "Drops"])
    errors: dict[str, list[float]] = {}
    uses = []
    for name, outcome in outcomes.items():
        case, row = cases[name], outcome.row
        shares = Shares(outcome, SETTLED * row.seconds)
        a = shares.gbps("a")
        b = shares.gbps("b") if "b" in row.flows else None
        error = None
        # If B got nothing, the error is to be vast and yet a number.
        if due := case.gbps or case.ratio * (b or 1e-3):
            error = 100 * (a / due - 1)
            errors.setdefault(case.kind, []).append(abs(error))
            uses += [] if b is None else [shares.link_percent()]
        table.add(row.title, shares.span * 1000, a, b, error,
                  shares.link_percent(), outcome.peak_frames(),
                  outcome.drops())
    for kind, values in errors.items():
        bench.result.target(f"Worst error of {kind}, %", max(values), "<=",
                            TOLERANCES[kind])
    if uses:
        bench.result.target("Least use of a shared link, %", min(uses), ">=",
                            92)


HTB_FABRICS = {"100m": (Fabric(hosts=3, mbps=100, rtt_us=2000), 3, "15k"),
               "25g": (FABRIC, 0.009, "64k")}
HTB_CASES = {   # the classes' percentages of the link, and the jobs in them
    "": ((75, 20), ["1mb", "100kb"]),
    "-swapped": ((75, 20), ["100kb", "1mb"]),
    "-even": ((45, 45), ["1mb", "100kb"]),
    "-one-receiver": ((75, 20), ["1mb", "100kb"]),
    "-root": ((75, 20), ["1mb", "100kb"]),
    "-cubic": ((75, 20), ["1mb", "100kb"]),
}


def htb_row(speed: str, case: str, seconds: float | None) -> Row:
    """HTB goes under the qdisc that stands for the wire, or else replaces it.

    At the root it queues whole batches, as it does above a real NIC.
    """
    fabric, usual_seconds, burst = HTB_FABRICS[speed]
    percents, jobs = HTB_CASES[case]
    rates = [fabric.mbps * percent // 100 for percent in percents]
    note = {"-one-receiver": ", one receiver", "-root": ", HTB at the root",
            "-cubic": ", CUBIC"}.get(case, "")
    row = contest(f"{rates[0]:,} and {rates[1]:,} Mbit/s, "
                  f"{JOBS[jobs[0]].title} and {JOBS[jobs[1]].title}{note}",
                  "both" if case == "-one-receiver" else "sender", jobs, [],
                  seconds or usual_seconds)
    row.fabric = fabric
    if case == "-cubic":
        row.flows = {name: replace(flow, transport=TRANSPORTS["cubic"])
                     for name, flow in row.flows.items()}
    parent = "root" if case == "-root" else "parent 1:1"
    commands = [f"qdisc replace dev eth0 {parent} handle 5: htb"]
    for number, (flow, rate) in enumerate(zip(row.flows, rates), 1):
        commands += [
            f"class add dev eth0 parent 5: classid 5:{number} htb "
            f"rate {rate}mbit burst {burst} cburst {burst} quantum 1514",
            "filter add dev eth0 parent 5: protocol ip u32 match ip dport "
            f"{row.ports(flow).start} 0xffff flowid 5:{number}"]
    row.setup += [f"on node0 tc {command}" for command in commands]
    return row


@scenario("tenant-htb")
def tenant_htb(bench: Bench) -> None:
    """Two jobs in HTB classes on one sender, with no policy.

    A class's rate counts headers and a job's does not, so 94% is the most.
    """
    cases = {speed + case: (speed, case)
             for speed, case in product(HTB_FABRICS, HTB_CASES)}
    outcomes = run_rows(bench, {name: htb_row(*cases[name], bench.seconds)
                                for name in bench.pick(list(cases))},
                        bench.seeds or [1])
    expect_no_failures(bench, outcomes)
    table = bench.result.table(
        "Closed loops in HTB classes, on links of 100 Mbit/s and 25 Gbit/s. "
        "Payload in Mbit/s, and as a percentage of the class",
        ["Classes and messages", "ms", "A", "B", "A, %", "B, %",
         "Bytes resent, %"])
    judged = []
    for name, outcome in outcomes.items():
        row = outcome.row
        shares = Shares(outcome, SETTLED * row.seconds)
        mbps = [1000 * shares.gbps(job) for job in FLOWS]
        got = [1e4 * rate / row.fabric.mbps / percent
               for rate, percent in zip(mbps, HTB_CASES[cases[name][1]][0])]
        table.add(row.title, shares.span * 1000, *mbps, *got,
                  outcome.resent_percent())
        judged += [] if name.endswith("-cubic") else got
    if judged:
        bench.result.target("Least that a Homa job gets of its class, %",
                            min(judged), ">=", 90)
