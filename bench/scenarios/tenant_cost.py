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


def among_tenants(bench: Bench, steps: list[str]) -> list[str]:
    policy, own = bench.out / "policy", f"job{TENANTS // 2}"
    policy.write_text("".join(f"[job{n}]\ncgroup = /jobs/job{n}\n"
                              for n in range(TENANTS)))
    return [f"make_cgroups jobs/job{{0..{TENANTS - 1}}}",
            f"homactl tenant apply '{policy}'", f"join_cgroup jobs/{own}",
            *steps, f"check_tenant_called {own}"]


@scenario("tenant-cost")
def tenant_cost(bench: Bench) -> None:
    """A 100 B echo with no policy, and in one of 1,000 tenants.

    The baseline is the last module without tenants. Each has its own boot,
    and leaves its profiles in a folder of its name.
    """
    names = bench.pick(list(SETUPS))
    steps = steps_for(bench, CASES)

    def count(name: str, steps: list[str], *options: str) -> list[float]:
        (bench.out / name).mkdir()
        return [found.instructions for found in profile_steps(
            bench, CASES, steps, options, bench.out / name)]

    before = count("before", steps, "--module", str(module_before_tenants()))
    table = bench.result.table(
        "Instructions for a 100 B echo on the wire path, at both ends",
        ["Row", *(heading for case in CASES
                  for heading in (ROWS[case.row].title, "Added, %"))])
    table.add("Before tenants", *(cell for old in before
                                  for cell in (old, None)))
    for name in names:
        title, limit = SETUPS[name]
        counts = count(name, steps if name == "none"
                       else among_tenants(bench, steps))
        added = [100 * (new / old - 1) for new, old in zip(counts, before)]
        table.add(title, *(cell for pair in zip(counts, added)
                           for cell in pair))
        bench.result.target(f"{title}: instructions added, %", max(added),
                            "<=", limit)
