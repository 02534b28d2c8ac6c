# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Which locks and cache lines two CPUs share."""

import os
from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass
from unittest.mock import patch

from echoes import run_steps
from harness import TOP, Bench, BenchError, scenario
from results import Table
from symbols import Symbol, read_symbols, source_lines

ECHOES = 1000       # on each CPU
WARMUP = 200
LINE_BYTES = 64
MODULE = TOP / "build/module/stock/homa.ko"
HOMA = "libhoma"    # the echo program's transport

# Title, and the ports and hosts for the step "two_clients".
CASES = {
    "apart": ("Nothing shared", "4000 4001 1 2"),
    "peer": ("One peer", "4000 4001 1 1"),
    "socket": ("One server socket", "4000 4000 1 2"),
}
LOCKS = {
    "&rpc->lock": "RPC",
    "&hsk->lock": "Socket",
    "&peer->lock": "Peer",
    "&grantq->lock": "Device, receiving",
    "&sendq->lock": "Device, sending",
    "&hn->peers_lock": "Namespace",
}

# Columns of /proc/lock_stat, after the name
CONTENTIONS, BOUNCES, ACQUISITIONS = 1, 6, 7


@dataclass(frozen=True)
class Access:
    """One that took a cache line from the other CPU."""
    write: bool
    module: str
    code: str
    address: int


def per_echo(count: float) -> float:
    return round(count / (2 * ECHOES), 3)


def read_stats(text: str) -> dict[str, list[float]]:
    stats = {}
    for line in text.splitlines():
        name, _, figures = line.strip().partition(":")
        if name in LOCKS:
            stats[name] = [float(word) for word in figures.split()]
    if "&rpc->lock" not in stats:
        raise BenchError("the kernel has no statistics for Homa's locks")
    return stats


def count_locks(bench: Bench, names: list[str]) -> None:
    run_steps(bench, [f"lock_stats '{bench.out / name}' {HOMA} "
                      f"{CASES[name][1]} --count {ECHOES}" for name in names],
              ["--kernel", "debug", "--clock", "real"])


def read_accesses(text: str, symbols: list[Symbol]) -> Counter[Access]:
    """A lock's accesses go to its caller. User space only passes the turn."""
    starts = [start for start, _ in symbols]

    def locate(digits: str) -> tuple[str, str]:
        address = int(digits, 16)
        start, (module, name) = symbols[bisect_right(starts, address) - 1]
        return module, f"{name}+{address - start:#x}"

    accesses: Counter[Access] = Counter()
    for line, count in Counter(text.splitlines()).items():
        kind, instruction, call, address = line.split()
        module, code = locate(instruction)
        if code.startswith("_raw_"):
            module, code = locate(call)
        if module != "user":
            access = Access(kind == "W", module, code, int(address, 16))
            accesses[access] += count
    return accesses


def describe(accesses: Counter[Access]) -> str:
    """By instruction, and by line for those that stay in one place."""
    source = source_lines(MODULE, list({access.code for access in accesses
                                        if access.module == "homa"}))
    writers: Counter[tuple[str, str]] = Counter()
    lines: dict[int, Counter[Access]] = defaultdict(Counter)
    for access, count in accesses.items():
        code = source.get(access.code, access.code)
        writers[code, access.module] += count * access.write
        lines[access.address // LINE_BYTES][access] = count

    by_code = Table("Shared lines written per echo", ["Code", "In", "Lines"])
    for (code, module), count in writers.most_common():
        if per_echo(count) >= 0.01:
            by_code.add(code, module, per_echo(count))
    by_line = Table("Accesses that moved each line, per echo",
                    ["Address", "Kind", "Code", "In", "Accesses"])
    for line in sorted(lines.values(), key=Counter.total, reverse=True):
        for access, count in line.most_common():
            if per_echo(count) >= 0.05:
                by_line.add(f"{access.address:x}", "RW"[access.write],
                            source.get(access.code, access.code),
                            access.module, per_echo(count))
    return f"{by_code.markdown()}\n{by_line.markdown()}"


def count_lines(bench: Bench,
                names: list[str]) -> dict[tuple[str, str], Counter[Access]]:
    """By case and transport."""
    log, kallsyms = bench.out / "accesses", bench.out / "kallsyms"
    runs = [(name, transport) for name in names for transport in (HOMA, "tcp")]
    steps = [f"take_turns {transport} {CASES[name][1]} --count {ECHOES} "
             f"--warmup {WARMUP}" for name, transport in runs]
    qemu = f"-smp 2 -plugin {TOP}/bench/cost/sharing.so,out={log}"
    with patch.dict(os.environ, QEMU_ARGS=qemu):
        run_steps(bench, [*steps, f"cat /proc/kallsyms >'{kallsyms}'"])
    measurements = log.read_text().split("end\n")[:-1]
    if len(measurements) != len(runs):
        raise BenchError(f"only {len(measurements)} of {len(runs)} runs "
                         "finished")
    symbols = read_symbols(kallsyms)
    found = {}
    for run, text in zip(runs, measurements):
        found[run] = read_accesses(text, symbols)
        (bench.out / f"{','.join(run)}.txt").write_text(describe(found[run]))
    return found


def writes(accesses: Counter[Access], module: str | None = None) -> float:
    return per_echo(sum(count for access, count in accesses.items()
                        if access.write and module in (None, access.module)))


@scenario("locks")
def locks(bench: Bench) -> None:
    """Locks and cache lines that two CPUs share; builds the debug kernel."""
    named = bench.pick([], [*CASES, "locks", "lines"])
    names = [name for name in CASES if name in named] or list(CASES)
    kinds = {"locks", "lines"}.intersection(named) or {"locks", "lines"}
    if "locks" in kinds:
        count_locks(bench, names)
    lines = count_lines(bench, names) if "lines" in kinds else {}

    table = bench.result.table(
        "Locks and cache lines per 100 B echo, two CPUs",
        ["Case", "What", "Taken", "From the other CPU", "Contended"])
    for name in names:
        title = CASES[name][0]
        if "locks" in kinds:
            stats = read_stats((bench.out / name).read_text())
            for lock in filter(stats.__contains__, LOCKS):
                table.add(title, f"Lock: {LOCKS[lock]}", *(
                    per_echo(stats[lock][column])
                    for column in (ACQUISITIONS, BOUNCES, CONTENTIONS)))
        if lines:
            for what, count in (
                    ("by Homa's code", writes(lines[name, HOMA], "homa")),
                    ("in all", writes(lines[name, HOMA])),
                    ("in all, with TCP", writes(lines[name, "tcp"]))):
                table.add(title, f"Lines written {what}", None, count, None)
