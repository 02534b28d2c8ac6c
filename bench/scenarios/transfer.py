# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What it costs two hosts to move a long message between their buffers."""

import os
import re
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from unittest.mock import patch

from echoes import BIG_BUFFERS
from harness import TOP, Bench, BenchError, scenario
from results import Table
from symbols import Function, Symbol, read_symbols


@dataclass(frozen=True)
class Row:
    title: str
    method: str
    steps: tuple[str, ...] = ()     # of transfer/steps.sh
    option: str = ""


@dataclass(frozen=True)
class Size:
    title: str
    length: int
    warmup: int
    count: int
    dilation: int = 4
    rows: tuple[str, ...] = ()      # if not all


@dataclass
class Cost:
    """Totals over the measured messages."""
    mbps: int
    instructions: Counter[Function] = field(default_factory=Counter)
    calls: Counter[Function] = field(default_factory=Counter)
    stored: Counter[Function] = field(default_factory=Counter)


TUNED = ("both sysctl -qw net.ipv4.tcp_congestion_control=reno "
         f"net.ipv4.tcp_timestamps=0 net.ipv4.tcp_rmem={BIG_BUFFERS} "
         f"net.ipv4.tcp_wmem={BIG_BUFFERS}")
NO_TSO = "both ethtool -K eth0 tso off"
UDP = "both sysctl -qw net.homa.udp_port=4146"

ROWS = {
    "tcp": Row("TCP, defaults", "tcp"),
    "tcp-tuned": Row("TCP, tuned", "tcp", (TUNED,)),
    "tcp-lowat": Row("TCP, tuned, `SO_RCVLOWAT`", "tcp", (TUNED,),
                     "low-water"),
    "tcp-zerocopy": Row("TCP, tuned, `SO_RCVLOWAT`, `MSG_ZEROCOPY`",
                        "tcp-zerocopy", (TUNED,), "low-water"),
    "no-tso": Row("TCP without TSO, defaults", "tcp", (NO_TSO,)),
    "no-tso-tuned": Row("TCP without TSO, tuned", "tcp", (NO_TSO, TUNED)),
    "no-tso-lowat": Row("TCP without TSO, tuned, `SO_RCVLOWAT`", "tcp",
                        (NO_TSO, TUNED), "low-water"),
    "udp": Row("Homa in UDP", "homa", (UDP,)),
    "udp-copy": Row("Homa in UDP, copying calls", "homa-copy", (UDP,)),
    "native": Row("Native Homa", "homa"),
    "native-no-sum": Row("Native Homa, no sum from the NIC", "homa",
                         ("both ethtool -K eth0 rx off",)),
    "native-copy": Row("Native Homa, copying calls", "homa-copy"),
}
BEST_TCP = ["tcp", "tcp-tuned", "tcp-lowat"]
NO_TSO_TCP = ["no-tso", "no-tso-tuned", "no-tso-lowat"]

# Homa sizes its bursts by the CPU's speed, so that is about two real cores'.
# One emulated CPU is both hosts and both NICs, and needs four times as much
# to come near the link's rate.
SIZES = {
    "500kb": Size("500 KB", 500_000, 16, 16),
    "16mb": Size("16 MB", 16_000_000, 1, 1),
    "fast": Size("16 MB, CPU four times as fast", 16_000_000, 1, 1, 6,
                 ("tcp", "tcp-tuned", "no-tso", "no-tso-tuned", "udp",
                  "native")),
}

# User space does nothing else in the measured time that stores many bytes.
COPIERS = re.compile(r"rep_movs_alternative|_*mem(cpy|move)\w*|"
                     r"csum_partial_copy_generic|\(user space\)")

Case = tuple[str, str]      # a row and a size


def read_cost(blocks: str, symbols: list[Symbol], mbps: int) -> Cost:
    starts = [start for start, _ in symbols]
    cost = Cost(mbps)
    for line in blocks.splitlines():
        text, length, runs, stored = line.split()
        address = int(text, 16)
        start, function = symbols[bisect_right(starts, address) - 1]
        cost.instructions[function] += int(length) * int(runs)
        cost.stored[function] += int(stored)
        if address == start:
            cost.calls[function] += int(runs)
    return cost


def steps_for(bench: Bench, cases: list[Case], mtu: int) -> list[str]:
    """Each row gets new hosts, and so default settings."""
    steps = []
    for name in dict.fromkeys(row for row, _ in cases):
        row = ROWS[name]
        steps += [f"hosts {mtu}", *row.steps]
        steps += [f"both sysctl -qw 'net.homa.{s}'" for s in bench.sysctls]
        for key in (key for other, key in cases if other == name):
            size = SIZES[key]
            steps.append(f"measure {name},{key} "
                         f"{size.dilation + bench.dilation} {row.method} "
                         f"{size.length} {size.warmup} {size.count} "
                         f"{row.option}")
    return steps


def measure(bench: Bench, cases: list[Case], mtu: int) -> dict[Case, Cost]:
    counts, kallsyms = bench.out / "blocks", bench.out / "kallsyms"
    steps = steps_for(bench, cases, mtu)
    steps.append(f"cat /proc/kallsyms >'{kallsyms}'")
    script = bench.out / "steps"
    script.write_text("\n".join(steps) + "\n")

    plugin = f"-plugin {TOP}/bench/cost/profiler.so,out={counts},stores=on"
    with patch.dict(os.environ, QEMU_ARGS=plugin):
        output = bench.guest(["bench/transfer/steps.sh", str(script)])
    rates = re.findall(r"^result (\S+),(\S+) (\d+)", output, re.MULTILINE)
    profiles = counts.read_text().split("end\n")[:-1]
    if not len(rates) == len(profiles) == len(cases):
        raise BenchError(f"only {len(profiles)} cases finished")
    symbols = read_symbols(kallsyms)
    return {(row, size): read_cost(blocks, symbols, int(mbps))
            for (row, size, mbps), blocks in zip(rates, profiles)}


def write_profile(bench: Bench, case: Case, cost: Cost) -> None:
    count = SIZES[case[1]].count
    table = Table(f"{cost.instructions.total() // count:,} instructions per "
                  "message",
                  ["Function", "In", "Instructions", "Calls", "Bytes stored"])
    for function, total in cost.instructions.most_common():
        table.add(function[1], function[0], round(total / count),
                  round(cost.calls[function] / count),
                  round(cost.stored[function] / count))
    (bench.out / f"{','.join(case)}.txt").write_text(table.markdown())


def report(bench: Bench, size: str, costs: dict[str, Cost],
           judged: bool) -> None:
    title, count = SIZES[size].title, SIZES[size].count
    each = {row: cost.instructions.total() // count
            for row, cost in costs.items()}

    def ratio(row: str, rivals: list[str]) -> float | None:
        theirs = [each[rival] for rival in rivals if rival in each]
        return each[row] / min(theirs) if theirs and row in each else None

    table = bench.result.table(
        title, ["Transport", "Instructions", "/ best TCP", "Copies",
                "Frames per batch", "Gbit/s"])
    for row, cost in costs.items():
        copied = sum(stored for (_, name), stored in cost.stored.items()
                     if COPIERS.fullmatch(name))
        table.add(ROWS[row].title, each[row], ratio(row, BEST_TCP),
                  copied / count / SIZES[size].length,
                  cost.calls["kernel", "napi_gro_receive"] /
                  cost.calls["kernel", "ip_rcv_core"], cost.mbps / 1000)
    for row, rivals, name in (
            ("udp", BEST_TCP, "Homa in UDP / best TCP"),
            ("native", NO_TSO_TCP, "native Homa / best TCP without TSO")):
        if judged and (value := ratio(row, rivals)):
            bench.result.target(f"{title}: {name}", value, "<=", 1)


@scenario("transfer")
def transfer(bench: Bench) -> None:
    """Both hosts' instructions for a long message, on the model NIC."""
    named = bench.pick([], [*ROWS, *SIZES, "jumbo"])
    rows = [name for name in ROWS if name in named] or list(ROWS)
    sizes = [name for name in SIZES if name in named] or list(SIZES)
    jumbo = "jumbo" in named
    cases = [(row, size) for row in rows for size in sizes
             if row in (SIZES[size].rows or ROWS)]
    costs = measure(bench, cases, 9000 if jumbo else 1500)
    for case, cost in costs.items():
        write_profile(bench, case, cost)
    for size in sizes:
        report(bench, size, {row: cost for (row, key), cost in costs.items()
                             if key == size}, judged=not jumbo)
