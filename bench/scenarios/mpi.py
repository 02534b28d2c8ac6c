# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Open MPI over the libfabric provider, and over TCP."""

import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, replace

from harness import TOP, Bench, BenchError, scenario
from samples import percentile

STEP_SECONDS = 0.25     # at least, at 100 Mbit/s
BULK = 4_000_000
STEP = 3_000_000
SMALL = 4

Times = dict[tuple[str, int], list[float]]


@dataclass
class Row:
    title: str
    mca: str = ""       # none: Homa
    sysctls: str = ""
    # Ranks spin while they wait, so a slowed clock would never get anywhere.
    fabric: str = "mbps=100 rtt_us=2000"


# With both families on one device, Open MPI would see two links.
TCP = "pml=ob1 btl=tcp,self btl_tcp_disable_family=6"
DCTCP = "net.ipv4.tcp_congestion_control=dctcp"
ROWS = {
    "homa": Row("Homa"),
    "tcp": Row("TCP", TCP, "net.ipv4.tcp_congestion_control=cubic"),
    # Short fragments and a short send queue let small messages in between.
    "tuned": Row("Tuned DCTCP",
                 f"{TCP} btl_tcp_flags=send,inplace btl_tcp_eager_limit=16384 "
                 "btl_tcp_rndv_eager_limit=16384 btl_tcp_max_send_size=16384 "
                 "pml_ob1_send_pipeline_depth=1",
                 f"{DCTCP} net.ipv4.tcp_notsent_lowat=4096"),
    "libfabric": Row("libfabric DCTCP",
                     "pml=cm mtl=ofi mtl_ofi_provider_include=tcp;ofi_rxm "
                     "btl=self", DCTCP),
}

# If the shared CPU decided a ratio, it would change at half the speed.
SLOW_ROWS = {f"{name}-slow": replace(row, title=f"{row.title}, half speed",
                                     fabric="mbps=50 rtt_us=4000")
             for name, row in ROWS.items()}


def measure(bench: Bench, row: Row, steps: int) -> Times:
    print(f"# {row.title}", file=sys.stderr)
    sysctls = row.sysctls if row.mca else " ".join(
        f"net.homa.{setting}" for setting in bench.sysctls)
    words = [word for setting in row.mca.split()
             for word in ("--mca", *setting.split("="))]
    output = bench.guest(
        ["bench/mpi/row.sh", row.fabric, sysctls, str(steps), *words],
        ["--module", "none"] if row.mca else [])
    times: Times = defaultdict(list)
    homa_bytes = 0
    for line in output.splitlines():
        match line.split():
            case "time", test, size, seconds:
                times[test, int(size)].append(1000 * float(seconds))
            case "homa_bytes", count:
                homa_bytes = int(count)
    if ("loaded", SMALL) not in times:
        raise BenchError(f"{row.title}: no figures in\n{output}")
    if not row.mca and homa_bytes < steps * STEP:
        raise BenchError(f"Homa carried only {homa_bytes} bytes")
    return times


def ping_pong_mbps(times: Times) -> float:
    return 2 * BULK * 8e-3 / times["ping-pong", BULK][0]


def loaded_ms(times: Times, percent: int) -> float:
    return percentile(times["loaded", SMALL], percent) or 0


def judge(bench: Bench, title: str, homa: Times, rivals: list[Times]) -> None:
    bench.result.target(
        f"{title}: bulk bandwidth / the best TCP's",
        ping_pong_mbps(homa) / max(map(ping_pong_mbps, rivals)), ">=", 0.93)
    bench.result.target(
        f"{title}: times better than the best TCP at P99 under load",
        min(loaded_ms(times, 99) for times in rivals) / loaded_ms(homa, 99),
        ">=", 5)


@scenario("mpi")
def mpi(bench: Bench) -> None:
    """Open MPI: collectives by size, and a small all-reduce under load."""
    names = bench.pick(list(ROWS), list(SLOW_ROWS))
    rows = ROWS | SLOW_ROWS
    steps = max(1, round((bench.seconds or 2) / STEP_SECONDS))
    if subprocess.call(["make", "-s", "mpi-programs"], cwd=TOP):
        raise BenchError("cannot build the MPI program")
    results = {name: measure(bench, rows[name], steps) for name in names}

    by_size = bench.result.table(
        "Mean time of one operation among four ranks, in ms; a ping-pong is "
        "a round trip between two",
        ["Operation", "Bytes", *(rows[name].title for name in names)])
    for test, size in sorted(results[names[0]]):
        if test not in ("step", "idle", "loaded"):
            by_size.add(test, size, *(times[test, size][0]
                                      for times in results.values()))
    loaded = bench.result.table(
        f"A {SMALL}-byte all-reduce during {steps} steps, in each of which "
        "every rank sends 1 MB to every other",
        ["Row", "P50, ms", "P99, ms", "Samples", "Step, ms", "CPU, %",
         "Ping-pong of 4 MB, Mbit/s"])
    for name, times in results.items():
        step = times["step", STEP][0]
        loaded.add(rows[name].title, loaded_ms(times, 50),
                   loaded_ms(times, 99), len(times["loaded", SMALL]),
                   step, 100 - 100 * times["idle", 0][0] / step,
                   ping_pong_mbps(times))
    for homa, group in ("homa", ROWS), ("homa-slow", SLOW_ROWS):
        rivals = [results[name] for name in names
                  if name in group and name != homa]
        if rivals and homa in results:
            judge(bench, rows[homa].title, results[homa], rivals)
