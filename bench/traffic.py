# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Describe cp_node traffic on a fabric, run it in a guest, read it back."""

import math
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator, Mapping, Sequence

from harness import Bench, BenchError
from samples import Sample, goodput_gbps, read_samples

HOMA_AND_IP_HEADERS = 76
ETHERNET_HEADER = 14


@dataclass(frozen=True)
class Transport:
    title: str
    cc: str = ""        # TCP's congestion control; empty for Homa
    pool: int = 1
    ipv6: bool = False
    sysctls: tuple[str, ...] = ()


TRANSPORTS = {
    "homa": Transport("Homa"),
    "homa-udp": Transport("Homa over UDP",
                          sysctls=("net.homa.udp_port=4146",)),
    "homa-ipv6": Transport("Homa over IPv6", ipv6=True),
    "cubic": Transport("CUBIC", "cubic"),
    "cubic-pool": Transport("CUBIC, pool of 16", "cubic", 16),
    "dctcp": Transport("DCTCP", "dctcp"),
    "dctcp-pool": Transport("DCTCP, pool of 16", "dctcp", 16),
}
HOMA = TRANSPORTS["homa"]


@dataclass(frozen=True)
class Fabric:
    """The options of fabric_standard, or with paths of fabric_leaf_spine."""
    hosts: int = 4
    mbps: int = 25_000
    rtt_us: int = 8
    mtu: int = 1500
    queues: int = 8
    ecn: int = 20
    paths: int = 0
    core_mbps: int = 0
    nic: int = 0

    def dilation(self) -> int:
        """The shift at which the one CPU is nearly idle on full links."""
        return max(0, math.ceil(math.log2(self.hosts * self.mbps / 50)))

    def wire_us(self, length: int) -> float:
        """How long a link takes to carry one of Homa's messages."""
        packets = math.ceil(length / (self.mtu - HOMA_AND_IP_HEADERS))
        headers = packets * (HOMA_AND_IP_HEADERS + ETHERNET_HEADER)
        return (length + headers) * 8 / self.mbps

    def command(self) -> str:
        options = {name: value for name, value in vars(self).items()
                   if value or name not in ("paths", "core_mbps", "nic")}
        return " ".join([
            "fabric_leaf_spine" if self.paths else "fabric_standard",
            *(f"{name}={value}" for name, value in options.items())])

    def __str__(self) -> str:
        core = f", {self.paths} x {self.core_mbps / 1000:g} Gbit/s core"
        return (f"{self.hosts} hosts, {self.mbps / 1000:g} Gbit/s"
                f"{core if self.paths else ''}, "
                f"{self.rtt_us} µs, MTU {self.mtu}"
                f"{', model NICs' if self.nic else ''}")


# In a burst of short packets the CPU sets the pace, as on a real host. This
# gives nine hosts a CPU 256 times as fast, which one full link needs.
BURST_DILATION = -5

RATES = {f"{gbps}g": Fabric(mbps=1000 * gbps) for gbps in (25, 100, 400)}


@dataclass(frozen=True)
class Flow:
    """Each client calls every server but itself."""
    transport: Transport
    clients: Sequence[int]
    servers: Sequence[int]
    flags: str
    reply_bytes: int = 50       # 0: as long as the request
    program: str = "cp_node"
    # More runs of the same clients: their samples' names, and their flags
    phases: tuple[tuple[str, str], ...] = ()
    sockets: int = 1            # of each client, and of each server
    cgroups: Mapping[int, str] = field(default_factory=dict)    # by host


@dataclass
class Row:
    """What happens on a fresh fabric, once for each seed."""
    title: str
    fabric: Fabric
    flows: dict[str, Flow]
    seconds: float              # 0: the flows end by themselves
    warmup: float = 0
    setup: list[str] = field(default_factory=list)
    events: list[tuple[float, str]] = field(default_factory=list)
    teardown: list[str] = field(default_factory=list)
    once: bool = False          # the first seed is enough
    dilation: int = 0           # added to the fabric's
    # Hosts to add behind others: the arguments of traffic.sh's "container"
    containers: list[str] = field(default_factory=list)

    def ports(self, flow: str) -> range:
        """Where that flow's servers listen."""
        before = list(self.flows.values())[:list(self.flows).index(flow)]
        first = 4000 + sum(other.sockets for other in before)
        return range(first, first + self.flows[flow].sockets)


def common_flags(flow: Flow, port: int) -> str:
    flags = f"--first-port {port}"
    if flow.sockets > 1:
        flags += f" --ports {flow.sockets}"
    if flow.transport.cc:
        flags += f" --protocol tcp --cc {flow.transport.cc}"
    if flow.transport.ipv6:
        flags += " --ipv6"
    if flow.reply_bytes:
        flags += f" --reply-bytes {flow.reply_bytes}"
    return flags


def client_flags(row: Row, flow: Flow, client: int) -> str:
    prefix = "fd00::" if flow.transport.ipv6 else "10.0.0."
    servers = ",".join(f"{prefix}{n + 1}" for n in flow.servers if n != client)
    return (f"--id {client} --servers {servers} --pool {flow.transport.pool} "
            f"--server-ports {flow.sockets} "
            f"--warmup {row.warmup} --duration {row.seconds}")


def placed(flow: Flow, host: int, step: str) -> str:
    cgroup = flow.cgroups.get(host)
    return f"within {cgroup} {step}" if cgroup else step


def uses_homa(row: Row) -> bool:
    return any(not flow.transport.cc for flow in row.flows.values())


def lead_seconds(row: Row) -> int:
    """Time for the clients to connect, which they do one at a time."""
    connections = max(flow.transport.pool * len(flow.servers)
                      for flow in row.flows.values())
    return 3 + connections * row.fabric.rtt_us // 1_000_000


def steps(bench: Bench, row: Row, seed: int) -> Iterator[str]:
    yield row.fabric.command()
    yield from (f"container {words}" for words in row.containers)
    yield "begin"
    sysctls = [setting for flow in row.flows.values()
               for setting in flow.transport.sysctls]
    if uses_homa(row):
        sysctls += [f"net.homa.{setting.removeprefix('net.homa.')}"
                    for setting in bench.sysctls]
    if sysctls:
        yield f"configure {shlex.join(sysctls)}"
    yield from row.setup
    flows = [(name, flow, common_flags(flow, row.ports(name).start))
             for name, flow in row.flows.items()]
    for name, flow, flags in flows:
        for host in flow.servers:
            yield placed(flow, host,
                         f"serve {name} node{host} {flow.program} {flags}")
        for host in flow.clients:
            own = f"{flags} --seed {seed} {client_flags(row, flow, host)}"
            yield placed(flow, host, f"client {name} node{host} "
                         f"{flow.program} {own} {flow.flags}")
            for phase, more in flow.phases:
                yield f"afterwards {name} node{host} {phase} {own} {more}"
    if bench.trace and uses_homa(row):
        yield "trace"
    yield (f"start {lead_seconds(row)} {round(row.warmup * 1e6)} "
           f"{row.fabric.dilation() + row.dilation + bench.dilation}")
    window = [(0.0, "snapshot start"), (row.seconds, "snapshot end")]
    for time, command in sorted(window + row.events, key=lambda e: e[0]):
        yield f"at {round(time * 1e6)}; {command}"


@dataclass
class Outcome:
    """A row's figures, pooled over the folders of its seeds."""
    row: Row
    folders: list[Path]

    def files(self, pattern: str) -> list[Path]:
        return [path for folder in self.folders
                for path in sorted(folder.glob(pattern))]

    def clients(self, flow: str = "main") -> list[list[Sample]]:
        return [read_samples(path) for path in self.files(f"{flow}.*.samples")]

    def samples(self, flow: str = "main") -> list[Sample]:
        return [s for client in self.clients(flow) for s in client]

    def goodput(self, flow: str = "main") -> float:
        return goodput_gbps(self.clients(flow))

    def failures(self) -> int:
        return sum(s.error != 0 for s in self.samples("*"))

    def lines(self, pattern: str) -> list[list[str]]:
        return [line.replace(":", " ").split() for path in self.files(pattern)
                for line in path.read_text().splitlines()]

    def counter(self, name: str) -> int:
        values = [int(w[1]) for w in self.lines("*.metrics") if w[0] == name]
        if not values:
            raise BenchError(f"the module has no counter {name}")
        return sum(values)

    def resent_percent(self) -> float | None:
        if not uses_homa(self.row):
            return None
        return (100 * self.counter("resent_bytes") /
                self.counter("sent_msg_bytes"))

    def drops(self) -> int:
        return sum(int(words[4]) for words in self.lines("ports"))

    def marks(self) -> int:
        return sum(int(words[5]) for words in self.lines("ports"))

    def peak_frames(self) -> int:
        return max(int(words[6]) for words in self.lines("ports"))

    def snapshot(self, name: str) -> dict[str, float]:
        """Sums over the seeds: "time", "idle", and each port's bytes sent."""
        sums: dict[str, float] = {}
        for words in self.lines(name):
            values = ({"time": words[0], "idle": words[1]} if len(words) == 2
                      else {words[0]: words[9]})
            for key, value in values.items():
                sums[key] = sums.get(key, 0) + float(value)
        return sums

    def per_second(self, key: str) -> float:
        start, end = self.snapshot("start"), self.snapshot("end")
        return (end[key] - start[key]) / (end["time"] - start["time"])

    def port_gbps(self, port: str) -> float:
        return self.per_second(port) * 8e-9

    def cpu_percent(self) -> int:
        return round(100 * (1 - self.per_second("idle")))


def check_clients(outcome: Outcome) -> None:
    for log in outcome.files("*[0-9].log"):
        if " summary: " not in (text := log.read_text()):
            raise BenchError(f"a client did not finish; {log} says:\n{text}")
    if not outcome.samples():
        raise BenchError(f"{outcome.row.title}: no RPC began after the "
                         "warm-up; the run needs more seconds")


def run_rows(bench: Bench, rows: dict[str, Row], seeds: Sequence[int],
             options: Sequence[str] = ()) -> dict[str, Outcome]:
    """Runs them all in one guest. Its script stays behind, as run.sh."""
    script = [". bench/traffic.sh"]
    outcomes = {}
    for name, row in rows.items():
        outcomes[name] = Outcome(row, [])
        for seed in seeds[:1] if row.once else seeds:
            folder = bench.out / "logs" / name / f"seed{seed}"
            outcomes[name].folders.append(folder)
            progress = shlex.quote(f"# {row.title}, seed {seed}")
            script += ["", f"echo {progress}",
                       *steps(bench, row, seed),
                       f"collect {shlex.quote(str(folder))}", *row.teardown]
    path = bench.out / "run.sh"
    path.write_text("\n".join(script) + "\n")
    if not any(map(uses_homa, rows.values())):
        options = ["--module", "none"]
    bench.guest(["bash", str(path)], options, timeout=4 * 3600)
    for outcome in outcomes.values():
        check_clients(outcome)
    return outcomes


def plan(bench: Bench, seconds: float,
         seeds: Sequence[int] = (1, 2, 3)) -> tuple[float, list[int], str]:
    """The run's length and seeds, the user's or these, and words for them."""
    seconds, seeds = bench.seconds or seconds, list(bench.seeds or seeds)
    return seconds, seeds, f"{len(seeds)} x {seconds * 1000:g} ms"


def expect_no_failures(bench: Bench, outcomes: dict[str, Outcome]) -> None:
    bench.result.target("Failed RPCs",
                        sum(o.failures() for o in outcomes.values()), "<=", 0)
