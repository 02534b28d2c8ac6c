# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""How cost and memory grow with outstanding RPCs and with peers."""

from dataclasses import dataclass

from echoes import run_steps, user_settings
from harness import Bench, BenchError, scenario


@dataclass
class Load:
    title: str
    few: int
    many: int
    arguments: str      # of the step "measure", for n of them
    limit: float | None = 1.25


LOADS = {
    "outstanding": Load("Outstanding RPCs", 10, 10_000,
                        "homa 10.0.0.2 --outstanding {n} --hold {n}"),
    "servers": Load("Servers called by one socket", 1, 1000,
                    "homa 10.9.0.1 --peers {n}"),
    # Each calls its own address of the server, so they share no state.
    "clients": Load("Clients served by one socket", 1, 1000,
                    "homa 10.9.0.1 --peers {n} "
                    "--source 10.8.0.1 --sources {n}"),
    "sources": Load("Source addresses of one client host", 1, 1000,
                    "homa 10.0.0.2 --source 10.8.0.1 --sources {n}", None),
}

# The rest of the kernel's memory wanders by 200 KB, which these must dwarf.
IDLE_PEERS = 10_000

# Title, the hosts that are measured, and arguments as above.
FOOTPRINTS = {
    "client": ("Homa client, for each server", "client",
               LOADS["servers"].arguments),
    "server": ("Homa server, for each client", "server",
               LOADS["clients"].arguments),
    "tcp": ("TCP, for each end of a connection", "both",
            "tcp 10.9.0.1 --peers {n}"),
}


def load_steps(bench: Bench, name: str) -> list[str]:
    """Seven rounds of the peers, so that their acks are part of the cost."""
    load = LOADS[name]
    return [step for n in (load.few, load.many) for step in (
        "path_wire 1500", "many_addresses", *user_settings(bench),
        f"measure {name},{n} {load.arguments.format(n=n)} "
        f"--warmup {max(n, min(2 * n, 2000), 500)} "
        f"--count {max(n, min(7 * n, 7000), 2000)}")]


def footprint_steps(name: str) -> list[str]:
    """The difference of two runs cancels what does not grow with peers.

    The one before them fills the allocators' reserves.
    """
    _, kept, arguments = FOOTPRINTS[name]
    return [f"footprint {name},{n} {kept} {arguments.format(n=n)} --count {n}"
            for n in (IDLE_PEERS, 1, IDLE_PEERS)]


def report_loads(bench: Bench, names: list[str],
                 results: dict[str, int]) -> None:
    table = bench.result.table(
        "Instructions per 100 B echo, wire path",
        ["What grows", "From", "Cost", "To", "Cost"])
    for name in names:
        load = LOADS[name]
        few, many = (results.get(f"{name},{n}") for n in (load.few, load.many))
        if few is None or many is None:
            raise BenchError(f"no echo in row {name}")
        table.add(load.title, load.few, few, load.many, many)
        if load.limit:
            bench.result.target(f"{load.title}: {load.many:,} / {load.few}",
                                many / few, "<=", load.limit)


def report_footprints(bench: Bench, results: dict[str, int]) -> None:
    table = bench.result.table("Kernel memory while idle", ["State", "Bytes"])
    for name, (title, kept, _) in FOOTPRINTS.items():
        growth = results[f"{name},{IDLE_PEERS}"] - results[f"{name},1"]
        each = growth // (IDLE_PEERS - 1) // (2 if kept == "both" else 1)
        table.add(title, each)
        if name != "tcp":
            bench.result.target(f"{title}: bytes", each, "<=", 512)


@scenario("scaling")
def scaling(bench: Bench) -> None:
    """Cost with many outstanding RPCs and many peers; memory per peer."""
    rows = bench.pick([*LOADS, "memory"])
    loads = [name for name in LOADS if name in rows]
    steps = ["ulimit -n 20000"]
    for name in loads:
        steps += load_steps(bench, name)
    if "memory" in rows:
        for name in FOOTPRINTS:
            steps += footprint_steps(name)
    results = run_steps(bench, steps)
    report_loads(bench, loads, results)
    if "memory" in rows:
        report_footprints(bench, results)
