# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What tenants add to a short echo, by the profiler's exact count."""

import os
import subprocess
from pathlib import Path

from echoes import ROWS, Case, steps_for
from harness import TOP, Bench, scenario
from profiles import profile_steps

BEFORE_TENANTS = "65119b7"
TENANTS = 1000
CASES = [Case(row, "wire", "100b") for row in ("libhoma", "homa")]
SETUPS = {      # the title, and the percentage that it may add
    "none": ("No policy", 1),
    "1000": (f"{TENANTS:,} tenants", 5),
}

# The switch's table of addresses has a random seed, and collisions there
# change an echo's count by 1%.
SWITCH_LOOKUP = ("fdb_find_rcu", "memcmp")


def module_before_tenants() -> Path:
    """Built from this repository's history."""
    out = TOP / "build" / BEFORE_TENANTS
    if not (out / "homa.ko").exists():
        out.mkdir(exist_ok=True)
        archive = subprocess.check_output(["git", "archive", BEFORE_TENANTS],
                                          cwd=TOP)
        subprocess.run(["tar", "-x", "-C", out], input=archive, check=True)
        kernel = subprocess.check_output([TOP / "tests/rig/kernel", "stock"],
                                         text=True).strip()
        subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "-C",
                        f"{kernel}/build", f"M={out}",
                        "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules"],
                       check=True)
    return out / "homa.ko"


def count(bench: Bench, name: str, prologue: list[str], epilogue: list[str],
          options: list[str]) -> list[float]:
    """Of each case, in one boot."""
    (bench.out / name).mkdir()
    steps = [*prologue, *steps_for(bench, CASES), *epilogue]
    return [sum(cost for (_, function), cost in found.instructions.items()
                if function not in SWITCH_LOOKUP)
            for found in profile_steps(bench, CASES, steps, options,
                                       bench.out / name)]


@scenario("tenant-cost")
def tenant_cost(bench: Bench) -> None:
    """A 100 B echo with no policy, and in one of 1,000 tenants.

    The baseline is the last module without tenants. It runs in the same
    cgroup as the row that it judges, since Linux charges for each level of
    those at every context switch.
    """
    policy, own = bench.out / "policy", f"job{TENANTS // 2}"
    policy.write_text("".join(f"[job{n}]\ncgroup = /job{n}\n"
                              for n in range(TENANTS)))
    table = bench.result.table(
        "Instructions for a 100 B echo on the wire path, at both ends, "
        "without the switch's address lookup",
        ["Row", "Interface", "Before tenants", "Now", "Added, %"])
    for name in bench.pick(list(SETUPS)):
        title, limit = SETUPS[name]
        cgroups, tenants, checks = [], [], []
        if name != "none":
            cgroups = [f"make_cgroups job{{0..{TENANTS - 1}}}",
                       f"join_cgroup {own}"]
            tenants = [f"homactl tenant apply '{policy}'"]
            checks = [f"check_tenant_called {own}"]
        before = count(bench, f"{name}-before", cgroups, [],
                       ["--module", str(module_before_tenants())])
        now = count(bench, name, cgroups + tenants, checks, [])
        added = [100 * (new / old - 1) for old, new in zip(before, now)]
        for case, old, new, percent in zip(CASES, before, now, added):
            table.add(title, ROWS[case.row].title, old, new, percent)
        bench.result.target(f"{title}: instructions added, %", max(added),
                            "<=", limit)
