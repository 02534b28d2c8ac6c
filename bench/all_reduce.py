# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Describe jobs of all-reduces, run them in a guest, and read their times."""

import subprocess
import sys
from dataclasses import dataclass, field
from typing import Hashable, Iterable, Sequence

from harness import TOP, Bench, BenchError, make
from tcp_settings import CUBIC, DCTCP, TCP, UNPACED, fragments
from traffic import TRANSPORTS, Fabric

RACKS = Fabric(hosts=8, mtu=9000, paths=4, core_mbps=6250)
LARGE = 64_000_000
WARM_UP = 1_000_000     # the longest call that opens windows and finds rates
NAP_NS = 100_000        # a rank's sockets show all its news; see mpi/idle.c

# A pause between calls must not shrink TCP's windows.
OPEN_WINDOWS = "net.ipv4.tcp_slow_start_after_idle=0"
TCP_SETTINGS = {
    "cubic": ("CUBIC", CUBIC),
    "dctcp": ("DCTCP", DCTCP),
    "unpaced": ("unpaced DCTCP", f"{DCTCP} {UNPACED}"),
}


@dataclass(frozen=True)
class Library:
    title: str
    program: str        # bench/collectives/measure-PROGRAM
    sysctls: str = ""
    mca: str = ""


HOMA_IN_UDP = Library("Homa", "homa", " ".join(TRANSPORTS["homa-udp"].sysctls))


def gloo(tcp: str) -> Library:
    title, sysctls = TCP_SETTINGS[tcp]
    return Library(f"Gloo, {title}", "gloo", f"{sysctls} {OPEN_WINDOWS}")


def open_mpi(tcp: str, eager: int = 0, links: int = 1) -> Library:
    """Up to so many bytes go with no rendezvous; 0 leaves the default."""
    title, sysctls = TCP_SETTINGS[tcp]
    mca = fragments(eager) if eager else TCP
    if eager:
        title += ", eager"
    if links > 1:
        title += f", {links} links"
        mca += f"{striped(links)} opal_event_include=epoll"
    return Library(f"Open MPI, {title}", "mpi", f"{sysctls} {OPEN_WINDOWS}",
                   mca)


def striped(links: int) -> str:
    """By default Open MPI favours the first link, and uses four at most."""
    limits = ["btl_tcp_links", "pml_ob1_max_rdma_per_request",
              "pml_ob1_max_send_per_range", "pml_ob1_recv_pipeline_depth",
              "pml_ob1_send_pipeline_depth"]
    return "".join(f" {limit}={links}" for limit in limits) + "".join(
        f" btl_tcp_{quality}_eth0:{link}=100" for link in range(links)
        for quality in ("latency", "bandwidth"))


@dataclass
class Job:
    """The steps of measure.c. A step that prints times has a key."""
    steps: list[str] = field(default_factory=list)
    keys: list[Hashable] = field(default_factory=list)
    most_bytes: int = 4

    def group(self, ranks: Iterable[int], algorithm: str) -> None:
        """The ranks are those of the hosts in turn."""
        digits = "".join(f"{rank:x}" for rank in ranks)
        self.steps.append(f"group={digits},{algorithm}")

    def call(self, step: str, size: int, calls: int | None = None,
             key: Hashable = None) -> None:
        self.steps.append(f"{step}={size}" + (f",{calls}" if calls else ""))
        self.most_bytes = max(self.most_bytes, size)
        if key is not None:
            self.keys.append(key)


def meet(jobs: Sequence[Job]) -> None:
    """What each has done so far ends before either goes on."""
    for job in jobs:
        job.steps.append("meet")


def build(libraries: Iterable[Library]) -> None:
    for program in sorted({library.program for library in libraries}):
        if program == "mpi":
            make("mpi-programs")
            make("-C", "bench/mpi", "libranks.so")
        elif program == "gloo" and subprocess.call(
                ["tests/rig/install", "gloo"], cwd=TOP):
            raise BenchError("cannot install Gloo")
        make("-C", "bench/collectives", f"measure-{program}")


def run_jobs(bench: Bench, name: str, fabric: Fabric, library: Library,
             jobs: Sequence[Job],
             steered: bool = False) -> dict[Hashable, list[float]]:
    """Returns the times for each key, in µs."""
    print(f"# {name}", file=sys.stderr)
    homa = library.program == "homa"
    sysctls = [library.sysctls]
    sysctls += [f"net.homa.{setting}" for setting in bench.sysctls if homa]
    settings = [f"RANKS_NAP_NS={NAP_NS}",
                "OMPI_MCA_coll_tuned_use_dynamic_rules=1",
                *(f"OMPI_MCA_{word}" for word in library.mca.split())]
    output = bench.guest(
        ["env", f"HOMA_TRACE={'1' if bench.trace and homa else ''}",
         f"STEERED={'1' if steered else ''}",
         "bench/collectives/row.sh", str(bench.out / name), fabric.command(),
         str(fabric.dilation() + bench.dilation), " ".join(sysctls),
         library.program, " ".join(settings),
         *(" ".join([str(job.most_bytes), *job.steps]) for job in jobs)],
        ["--mem", "4096", *([] if homa else ["--module", "none"])])
    (bench.out / name / "output").write_text(output)
    times = {}
    for number, job in enumerate(jobs):
        lines = [line.split()[2:] for line in output.splitlines()
                 if line.startswith(f"times {number} ")]
        if len(lines) != len(job.keys) or not all(lines):
            raise BenchError(f"{name}: times are missing from\n{output}")
        for key, words in zip(job.keys, lines):
            times[key] = [1e6 * float(word) for word in words]
    return times
