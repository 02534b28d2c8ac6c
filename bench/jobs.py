# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Two jobs that want the whole of one link, and what each gets of it.

The link is node0's. Job A's flow is "main", and job B's is "b". The figures
come from a capture at the switch, and owe nothing to the module's counters.
"""

from dataclasses import dataclass, replace

from capture import Capture
from traffic import HOMA, Fabric, Flow, Outcome, Row

FABRIC = Fabric(hosts=3)
FLOWS = {"a": "main", "b": "b"}
FIRST_CONTAINER = 10


@dataclass(frozen=True)
class Job:
    """A closed loop, with enough outstanding to fill the link alone."""
    title: str
    workload: int | str
    outstanding: int
    sockets: int = 1

    def flow(self, client: int, server: int) -> Flow:
        return Flow(HOMA, [client], [server], f"--workload {self.workload} "
                    f"--client-max {self.outstanding}", sockets=self.sockets)


JOBS = {
    "10kb": Job("10 KB", 10_000, 32),
    "100kb": Job("100 KB", 100_000, 8),
    "1mb": Job("1 MB", 1_000_000, 3),
    "16mb": Job("16 MB", 16_000_000, 2),
    "10kbx16": Job("10 KB on 16 sockets", 10_000, 32, 16),
    "1mbx16": Job("1 MB on 16 sockets", 1_000_000, 16, 16),
    "w4": Job("W4", "w4", 8),
}


def add_tenant(row: Row, name: str, options: str, netns: str = "") -> None:
    """It is that namespace, or else the cgroup of its name."""
    member = f"--netns {netns}" if netns else f"--cgroup /{name}"
    if not netns:
        row.setup.append(f"mkdir -p /sys/fs/cgroup/{name}")
    row.setup.append(f"homactl tenant set {name} {member} {options}")
    row.teardown.append(f"homactl tenant remove {name}")


def contest(title: str, place: str, jobs: list[str], policies: list[str],
            seconds: float, kind: str = "cgroup",
            both_ways: bool = False) -> Row:
    """Each policy is the options of a job's tenant; there may be none.

    The place is what the jobs share. At a "sender" or a "receiver", their
    other ends are on hosts of their own and in no tenant, so that only node0
    can be enforcing anything. With "both", they share node1 too, and are the
    same tenants there. The kind is "cgroup", "bridged" or "routed". Only
    the requests' direction is captured, unless both ways are wanted.
    """
    way = "inout" if both_ways else "out" if place == "receiver" else "in"
    row = Row(title, FABRIC, {}, seconds, setup=[f"capture 0 {way}"])
    for index, (name, job) in enumerate(zip(FLOWS, jobs)):
        near, far = 0, 1 if place == "both" else 1 + index
        if kind == "cgroup":
            netns = ""
            cgroups = {near: name} | ({far: name} if place == "both" else {})
        else:
            near = FIRST_CONTAINER + index
            netns, cgroups = f"node{near}", {}
            row.containers.append(f"{near} 0 {kind}")
        ends = (far, near) if place == "receiver" else (near, far)
        row.flows[FLOWS[name]] = replace(JOBS[job].flow(*ends),
                                         cgroups=cgroups)
        if policies:
            add_tenant(row, name, policies[index], netns)
    if policies:
        row.events.append((seconds, 'homactl -j tenant >"$work/tenants.json"'))
    return row


def payload_gbps(fabric: Fabric) -> float:
    """What a full link carries in long messages."""
    return 8e3 / fabric.wire_us(1_000_000)


class Shares:
    """Mean rates in Gbit/s, from a time at which they are steady."""

    def __init__(self, outcome: Outcome, start: float) -> None:
        self.row = outcome.row
        self.captures = [Capture.read(folder).between(start, self.row.seconds)
                         for folder in outcome.folders]
        self.span = len(self.captures) * (self.row.seconds - start)

    def gbps(self, job: str) -> float:
        ports = self.row.ports(FLOWS[job])
        return 8e-9 * sum(capture.requests(ports).fresh_bytes()
                          for capture in self.captures) / self.span

    def link_percent(self) -> float:
        bits = 8 * sum(capture.frame_bytes() for capture in self.captures)
        return bits / self.span / self.row.fabric.mbps / 1e4
