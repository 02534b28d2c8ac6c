# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Run bench/sim, the packet-level simulation, and read its results."""

import functools
import subprocess
from pathlib import Path
from typing import Iterable, NamedTuple

from harness import TOP, BenchError
from samples import Sample, Unloaded, read_samples

FOLDER = TOP / "bench/sim"


class Peaks(NamedTuple):
    """The most that any one port or switch held, warm-up included."""
    host_port_bytes: int
    host_port_frames: int       # of any size, as the rig counts them
    core_port_bytes: int        # to or from a spine
    rack_bytes: int             # with one rack, the only switch
    spine_bytes: int


class Simulated(NamedTuple):
    clients: list[list[Sample]]     # client N is host N
    peaks: Peaks

    def samples(self) -> list[Sample]:
        return [sample for client in self.clients for sample in client]


def highest(peaks: Iterable[Peaks]) -> Peaks:
    return Peaks._make(map(max, zip(*peaks)))


def read_peaks(path: Path) -> Peaks:
    lines = [line.split() for line in path.read_text().splitlines()]

    def most(column: int, *kinds: str) -> int:
        return max((int(words[column]) for words in lines
                    if words[0] in kinds), default=0)

    return Peaks(most(2, "to_host"), most(3, "to_host"),
                 most(2, "to_spine", "to_rack"), most(2, "rack"),
                 most(2, "spine"))


def execute(*argv: str) -> None:
    done = subprocess.run(argv, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        raise BenchError(f"{' '.join(argv)} failed with status "
                         f"{done.returncode}:\n{done.stderr}")


@functools.cache
def program() -> str:
    """Built afresh, so that no figure comes from an older policy."""
    execute("make", "-s", "-C", str(FOLDER))
    return str(FOLDER / "sim")


def run(out: Path, hosts: int, *switches: str,
        **flags: float | str) -> Simulated:
    out.mkdir(parents=True, exist_ok=True)
    execute(program(), "--out", str(out), "--hosts", str(hosts), *switches,
            *(word for name, value in flags.items()
              for word in (f"--{name.replace('_', '-')}", str(value))))
    return Simulated([read_samples(out / f"main.node{host}.samples")
                      for host in range(hosts)], read_peaks(out / "peaks"))


def simulate(hosts: int, mbps: int, rtt_us: float, queues: int, workload: str,
             share: float, seconds: float, warmup: float, seed: int,
             out: Path, **more: float) -> Simulated:
    """All to all. More may be any other flag of bench/sim, such as racks."""
    return run(out, hosts, mbps=mbps, rtt_us=rtt_us, queues=queues,
               workload=workload, share=share, seconds=seconds, warmup=warmup,
               seed=seed, **more)


def simulate_unloaded(hosts: int, mbps: int, rtt_us: float, workload: str,
                      out: Path, **more: float) -> Unloaded:
    """On the longest path, once its hosts have had time to learn its rate."""
    warmup = max(0.01, 250 * rtt_us / 1e6)
    return Unloaded(run(out, hosts, "--unloaded", mbps=mbps, rtt_us=rtt_us,
                        workload=workload, warmup=warmup, **more).samples())
