# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""One very long message: its rate, its memory, and short calls beside it."""

from dataclasses import dataclass

from harness import Bench, BenchError, scenario
from samples import percentile
from traffic import (ETHERNET_HEADER, HOMA, HOMA_AND_IP_HEADERS, TRANSPORTS,
                     Fabric, Flow, Outcome, Row, expect_no_failures, run_rows)

FABRIC = Fabric(hosts=2, mbps=100_000)
MB = 1_000_000
PAGE = 4096
UDP_HEADER = 8

# MemFree leaves out the free pages on a CPU's own lists, and those that set-up
# has yet to give back. Either would let memory be taken unseen.
NOTE_FREE_MEMORY = [
    "echo 1000000 >/proc/sys/vm/percpu_pagelist_high_fraction",
    "sleep 10",
    "echo 1 >/proc/sys/vm/stat_refresh",
    """awk '$1 == "nr_free_pages" || $1 == "count:" { pages += $2 } END """
    """{ print "pages", pages }' /proc/zoneinfo >"$work/free" """]


@dataclass(frozen=True)
class Transfer:
    length: int
    zerocopy: bool = False
    udp: bool = False

    def __str__(self) -> str:
        return (f"{self.length // MB:,} MB"
                f"{', zero-copy' if self.zerocopy else ''}"
                f"{', in UDP' if self.udp else ''}")

    def wire_us(self) -> float:
        """How long the link takes to carry it in full frames."""
        payload = FABRIC.mtu - HOMA_AND_IP_HEADERS - UDP_HEADER * self.udp
        frame = FABRIC.mtu + ETHERNET_HEADER
        return self.length / payload * frame * 8 / FABRIC.mbps


TRANSFERS = {
    f"{size}mb{suffix}": Transfer(size * MB, "zero" in suffix, "udp" in suffix)
    for size in (1700, 100)
    for suffix in ("", "-zerocopy", "-udp", "-zerocopy-udp")}
USUAL = ["100mb", "100mb-zerocopy-udp", "1700mb"]


def run(bench: Bench, name: str) -> Outcome:
    """In a guest of its own, where no earlier row is still freeing memory."""
    transfer = TRANSFERS[name]
    flow = Flow(TRANSPORTS["homa-udp"] if transfer.udp else HOMA, [0], [1],
                f"--workload {transfer.length} --zerocopy "
                f"{int(transfer.zerocopy)}", 0, "bench/tensor/tensor")
    row = Row(str(transfer), FABRIC, {"main": flow}, 0, setup=NOTE_FREE_MEMORY)
    memory = ["--mem", str(2 * transfer.length // MB + 1024)]
    return run_rows(bench, {name: row}, [1], memory)[name]


def figure(outcome: Outcome, pattern: str, label: str) -> int:
    for words in outcome.lines(pattern):
        if label in words:
            return int(words[words.index(label) + 1])
    raise BenchError(f"{outcome.row.title}: no {label} in {pattern}")


def p99(times: list[float]) -> float:
    if (result := percentile(times, 99)) is None:
        raise BenchError("there were no short calls")
    return result


@scenario("tensor")
def tensor(bench: Bench) -> None:
    """One call of 1.7 GB at 100 Gbit/s, with 100 B calls on its sockets."""
    outcomes = {name: run(bench, name) for name in bench.pick(
        USUAL, [name for name in TRANSFERS if name not in USUAL])}
    expect_no_failures(bench, outcomes)
    table = bench.result.table(
        f"One call from a cold start; {FABRIC}. Short calls' times in µs",
        ["Request", "Time, ms", "Gbit/s", "Link used, %", "Extra memory, MB",
         "Short calls", "P99", "Unloaded P99"])
    wrong, shares, extras, slowdowns = 0, [], [], []
    for name, outcome in outcomes.items():
        transfer = TRANSFERS[name]
        ns, right, least_free = (figure(outcome, "main.node0.log", label) for
                                 label in ("ns", "right_bytes", "least_free"))
        taken = PAGE * figure(outcome, "free", "pages") - least_free
        idle = p99([s.us for s in outcome.samples() if s.done < 0])
        beside = [s.us for s in outcome.samples() if 0 <= s.due < ns]
        wrong += transfer.length - right
        shares.append(100 * transfer.wire_us() * 1000 / ns)
        extras.append((taken - 2 * transfer.length) / MB)
        slowdowns.append(p99(beside) / idle)
        table.add(str(transfer), ns / 1e6, 8 * transfer.length / ns,
                  shares[-1], extras[-1], len(beside), p99(beside), idle)
    bench.result.target("Wrong bytes", wrong, "<=", 0)
    bench.result.target("Link used, worst row, %", min(shares), ">=", 97)
    bench.result.target("Extra memory, worst row, MB", max(extras), "<", 32)
    bench.result.target("Short P99 / unloaded, worst row", max(slowdowns),
                        "<=", 2)
