# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Which of Homa's locks two CPUs share, from the kernel's lock statistics."""

from echoes import run_steps
from harness import Bench, BenchError, scenario

ECHOES = 1000       # on each CPU

# Title, and the last arguments of the step "lock_stats".
CASES = {
    "apart": ("Nothing shared", "1 2 4000 4001"),
    "peer": ("One peer", "1 1 4000 4001"),
    "socket": ("One server socket", "1 2 4000 4000"),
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


def read_stats(text: str) -> dict[str, list[float]]:
    stats = {}
    for line in text.splitlines():
        name, _, figures = line.strip().partition(":")
        if name in LOCKS:
            stats[name] = [float(word) for word in figures.split()]
    if "&rpc->lock" not in stats:
        raise BenchError("the kernel has no statistics for Homa's locks")
    return stats


@scenario("locks")
def locks(bench: Bench) -> None:
    """Lock sharing between two CPUs; builds the debug kernel."""
    names = bench.pick(list(CASES))
    run_steps(bench, [f"lock_stats '{bench.out / name}' {ECHOES} "
                      f"{CASES[name][1]}" for name in names],
              ["--kernel", "debug", "--clock", "real"])
    table = bench.result.table(
        "Locks per 100 B echo, two CPUs",
        ["Case", "Lock", "Taken", "From the other CPU", "Contended"])
    for name in names:
        stats = read_stats((bench.out / name).read_text())
        for lock in filter(stats.__contains__, LOCKS):
            table.add(CASES[name][0], LOCKS[lock], *(
                round(stats[lock][column] / (2 * ECHOES), 3)
                for column in (ACQUISITIONS, BOUNCES, CONTENTIONS)))
