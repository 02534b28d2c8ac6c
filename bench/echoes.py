# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The cases whose cost is measured, and how to run them in a guest."""

from dataclasses import dataclass
from typing import Sequence

from harness import Bench, BenchError


@dataclass(frozen=True)
class Row:
    title: str
    transport: str
    setup: str = ""         # a step of cost/steps.sh
    peer: bool = False
    longest: int = 1_000_000
    in_flight: tuple[int, ...] = (1, 32)

    @property
    def is_homa(self) -> bool:
        return self.transport in ("homa", "libhoma")


@dataclass(frozen=True)
class Size:
    title: str
    length: int
    count: int
    in_flight: int = 1


BIG_BUFFERS = "'4096 8000000 16000000'"
TUNE_TCP = ("set_hosts net.ipv4.tcp_congestion_control=reno "
            f"net.ipv4.tcp_timestamps=0 net.ipv4.tcp_rmem={BIG_BUFFERS} "
            f"net.ipv4.tcp_wmem={BIG_BUFFERS}")

ROWS = {
    "libhoma": Row("libhoma", "libhoma"),
    "homa": Row("Homa, sendmsg", "homa"),
    "homa-udp": Row("Homa, sendmsg, in UDP", "homa",
                    "set_hosts net.homa.udp_port=4146"),
    "udp": Row("UDP", "udp", longest=65_507),
    "tcp": Row("TCP, defaults", "tcp"),
    "tcp-tuned": Row("TCP, tuned", "tcp", TUNE_TCP),
    "tcp-level": Row("TCP, tuned, epoll", "tcp-level", TUNE_TCP,
                     in_flight=(32,)),
    "tcp-edge": Row("TCP, tuned, EPOLLET", "tcp-edge", TUNE_TCP,
                    in_flight=(32,)),
    # With 32 in flight, the peer often keeps its guest busy and never ends.
    "peer": Row("Peer, defaults", "homa", peer=True, in_flight=(1,)),
    "peer-tuned": Row("Peer, tuned", "homa",
                      "sysctl -qw net.homa.max_gso_size=64000 "
                      "net.homa.gso_force_software=1 net.homa.poll_usecs=0",
                      peer=True, in_flight=(1,)),
}
PATHS = {
    "wire": ("Wire path, MTU 1500", "path_wire 1500"),
    "jumbo": ("Wire path, MTU 9000", "path_wire 9000"),
    "veth": ("Default veth", "path_veth"),
}
SIZES = {
    "100b": Size("100 B", 100, 2000),
    "100bx32": Size("100 B x 32", 100, 6400, in_flight=32),
    "10kb": Size("10 KB", 10_000, 200),
    "500kb": Size("500 KB", 500_000, 10),
    "1mb": Size("1 MB", 1_000_000, 6),
}


@dataclass(frozen=True)
class Case:
    row: str
    path: str
    size: str

    def __str__(self) -> str:
        return f"{self.row},{self.path},{self.size}"


def choose(bench: Bench, rows: Sequence[str], paths: Sequence[str],
           sizes: Sequence[str]) -> list[Case]:
    """--rows may name rows, paths and sizes; each replaces its default."""
    named = bench.pick([], [*ROWS, *PATHS, *SIZES])
    rows = [name for name in ROWS if name in named] or rows
    paths = [name for name in PATHS if name in named] or paths
    sizes = [name for name in SIZES if name in named] or sizes
    if not bench.peer and any(ROWS[row].peer for row in rows):
        raise BenchError("the peer's rows need PEER=DIR")
    return [Case(row, path, size)
            for row in rows for path in paths for size in sizes
            if SIZES[size].length <= ROWS[row].longest
            and SIZES[size].in_flight in ROWS[row].in_flight]


def user_settings(bench: Bench) -> list[str]:
    return [f"set_hosts 'net.homa.{setting}'" for setting in bench.sysctls]


def steps_for(bench: Bench, cases: Sequence[Case]) -> list[str]:
    """Each row and path gets new hosts, and so default settings."""
    steps = []
    for pair in dict.fromkeys((case.row, case.path) for case in cases):
        row = ROWS[pair[0]]
        steps += [PATHS[pair[1]][1], row.setup]
        if row.is_homa and not row.peer:
            steps += user_settings(bench)
        for case in cases:
            if (case.row, case.path) == pair:
                size = SIZES[case.size]
                steps.append(f"measure {case} {row.transport} 10.0.0.2 "
                             f"--size {size.length} --count {size.count} "
                             f"--warmup {size.count // 2} "
                             f"--outstanding {size.in_flight}")
        steps.append("check_frames")
    return steps


def module_for(cases: Sequence[Case], bench: Bench) -> list[str]:
    if ROWS[cases[0].row].peer:
        return ["--module", f"{bench.peer}/homa.ko"]
    if not any(ROWS[case.row].is_homa for case in cases):
        return ["--module", "none"]
    return []


def boots(cases: Sequence[Case]) -> list[list[Case]]:
    """Only one module at a time can own the protocol."""
    groups = ([case for case in cases if ROWS[case.row].peer == peer]
              for peer in (False, True))
    return [group for group in groups if group]


def run_steps(bench: Bench, steps: Sequence[str],
              options: Sequence[str] = ()) -> dict[str, int]:
    """Returns the results by label, without those that failed."""
    script = bench.out / "steps"
    script.write_text("\n".join(steps) + "\n")
    output = bench.guest(["bench/cost/steps.sh", str(script)], options)
    results = (line.split() for line in output.splitlines()
               if line.startswith("result "))
    return {label: int(value) for _, label, value in results if value != "-"}
