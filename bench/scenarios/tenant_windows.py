# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""When and where tenants send, and how soon a change of policy shows."""

from dataclasses import replace
from itertools import product

from capture import Capture
from harness import Bench, BenchError, scenario
from jobs import FABRIC, FLOWS, JOBS, contest, payload_gbps
from traffic import TRANSPORTS, Outcome, Row, expect_no_failures, run_rows

PERIOD_US = 5000
A_WINDOW, B_WINDOW = range(0, 2000), range(2500, 4500)
WINDOWS = {     # the title, the jobs, and the windows of those that have one
    "windows-1mb": ("alone", ["1mb"], [A_WINDOW]),
    "windows-10kb": ("alone", ["10kb"], [A_WINDOW]),
    "windows-shared": ("beside a tenant without windows", ["16mb", "1mb"],
                       [A_WINDOW]),
    "windows-turns": ("taking turns", ["1mb", "w4"], [A_WINDOW, B_WINDOW]),
}

PATH_SET = range(49160, 49168)
PATHS = {"paths-udp": "homa-udp", "paths-ipv6": "homa-ipv6"}

# A's options, which take turns, and its due with each in Gbit/s. B's weight
# is 3, so that A's is never what limits it when it has a cap.
SETTINGS: dict[str, list[tuple[str, float]]] = {
    "weight": [("--weight 1", payload_gbps(FABRIC) / 4),
               ("--weight 9", payload_gbps(FABRIC) * 3 / 4)],
    "cap": [("--weight 9 --rate 5gbit", 5.0),
            ("--weight 9 --rate 15gbit", 15.0)],
}
CHANGES = {f"{setting}-{place}": (setting, place)
           for setting, place in product(SETTINGS, ["sender", "receiver"])}
PHASES = 5


def windows_row(name: str, seconds: float) -> Row:
    title, jobs, windows = WINDOWS[name]
    policies = [f"--period {PERIOD_US}us --windows {w.start}us-{w.stop}us"
                for w in windows] + ["--weight 1"]
    sizes = " and ".join(JOBS[job].title for job in jobs)
    return contest(f"{sizes}, {title}", "both", jobs, policies, seconds)


def report_windows(bench: Bench, outcomes: dict[str, Outcome]) -> None:
    table = bench.result.table(
        f"Windows of 2 ms in every 5, at the sender's wire; {FABRIC}",
        ["Row", "Tenant", "MB", "Outside, %", "Windows filled, %"])
    worst = 0.0
    for name, outcome in outcomes.items():
        row, capture = outcome.row, Capture.read(outcome.folders[0])
        for job, window in zip(FLOWS, WINDOWS[name][2]):
            sent = capture.requests(row.ports(FLOWS[job]))
            outside = sent.percent_outside(PERIOD_US, window)
            open_seconds = row.seconds * len(window) / PERIOD_US
            gbps = (8e-9 * sent.between(0, row.seconds).fresh_bytes() /
                    open_seconds)
            table.add(row.title, job.upper(), sent.fresh_bytes() / 1e6,
                      outside, 100 * gbps / payload_gbps(FABRIC))
            worst = max(worst, outside)
    bench.result.target("Most bytes outside windows, %", worst, "<", 1)


def paths_row(name: str, seconds: float) -> Row:
    transport = TRANSPORTS[PATHS[name]]
    row = contest(transport.title, "both", ["w4", "w4"],
                  [f"--paths {PATH_SET[0]}-{PATH_SET[-1]}", "--weight 1"],
                  seconds, both_ways=True)
    row.flows = {name: replace(flow, transport=transport, reply_bytes=0)
                 for name, flow in row.flows.items()}
    return row


def report_paths(bench: Bench, outcomes: dict[str, Outcome]) -> None:
    table = bench.result.table(
        f"DATA packets of W4 echoes, both ways. A has {len(PATH_SET)} paths, "
        "and B may use any",
        ["Row", "Tenant", "Packets", "Paths used", "Outside A's paths"])
    strays = 0
    for outcome, job in product(outcomes.values(), FLOWS):
        ports = outcome.row.ports(FLOWS[job])
        paths = [p.path for p in Capture.read(outcome.folders[0]).packets
                 if p.sport in ports or p.dport in ports]
        if not paths:
            raise BenchError(f"{outcome.row.title}: no DATA was captured")
        outside = sum(path not in PATH_SET for path in paths)
        table.add(outcome.row.title, job.upper(), len(paths), len(set(paths)),
                  outside)
        strays += outside if job == "a" else 0
    bench.result.target("A's DATA packets outside its paths", strays, "<=", 0)


def change_row(name: str, seconds: float) -> Row:
    setting, place = CHANGES[name]
    options = [words for words, _ in SETTINGS[setting]]
    row = contest(f"{setting.title()}, at the {place}", place, ["1mb", "1mb"],
                  [options[0], "--weight 3"], seconds)
    row.events += [(seconds * phase / PHASES,
                    f"timed homactl tenant set a {options[phase % 2]}")
                   for phase in range(1, PHASES)]
    return row


def report_changes(bench: Bench, outcomes: dict[str, Outcome]) -> None:
    table = bench.result.table(
        "Changes to one of two tenants that fill a link with 1 MB messages. "
        "Rates in Gbit/s; times from the start of homactl",
        ["Row", "Due", "Measured", "homactl, µs", "Round trips to show"])
    slowest = 0.0
    for name, outcome in outcomes.items():
        row = outcome.row
        sent = Capture.read(outcome.folders[0]).requests(row.ports("main"))
        dues = [gbps for _, gbps in SETTINGS[CHANGES[name][0]]]
        calls = [(int(began), int(ended))
                 for began, ended in outcome.lines("timed")]
        ends = [began / 1e6 for began, _ in calls[1:]] + [row.seconds]
        for phase, ((began, ended), end) in enumerate(zip(calls, ends), 1):
            start, old, new = began / 1e6, dues[1 - phase % 2], dues[phase % 2]
            turn = sent.turning_point(start, end, old / 8e-9, new / 8e-9)
            trips = 1e6 * (turn - start) / FABRIC.rtt_us
            gbps = (8e-9 * sent.between(start, end).fresh_bytes() /
                    (end - start))
            table.add(row.title, new, gbps, ended - began, trips)
            slowest = max(slowest, trips)
    bench.result.target("Slowest change, round trips", slowest, "<=", 10)


@scenario("tenant-windows")
def tenant_windows(bench: Bench) -> None:
    """Time windows, path sets, and how soon a change takes effect.

    Packets are timed on the wall clock, which is slowed with the others.
    """
    kinds = [(list(WINDOWS), windows_row, 2 * PERIOD_US / 1e6, report_windows),
             (list(PATHS), paths_row, 0.002, report_paths),
             (list(CHANGES), change_row, 0.001 * PHASES, report_changes)]
    names = bench.pick([*WINDOWS, *PATHS, *CHANGES])
    outcomes = run_rows(bench, {
        name: make(name, bench.seconds or seconds)
        for known, make, seconds, _ in kinds
        for name in known if name in names}, (bench.seeds or [1])[:1])
    expect_no_failures(bench, outcomes)
    for known, _, _, report in kinds:
        if found := {n: o for n, o in outcomes.items() if n in known}:
            report(bench, found)
