# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Where an echo's instructions go."""

from echoes import boots, choose, module_for, steps_for
from harness import Bench, scenario
from profiles import profile_steps

SHOWN = 12


@scenario("profile")
def profile(bench: Bench) -> None:
    """Instructions and calls per echo, by function."""
    chosen = choose(bench, ["libhoma"], ["wire"], ["100b", "500kb"])
    for cases in boots(chosen):
        for _, table in profile_steps(bench, cases, steps_for(bench, cases),
                                      module_for(cases, bench), bench.out):
            shown = bench.result.table(table.title, table.columns)
            shown.rows = table.rows[:SHOWN]
