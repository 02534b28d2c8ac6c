# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""How soon a job has its new plan, as another comes and goes."""

import math
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from all_reduce import HOMA_IN_UDP, RACKS
from harness import Bench, BenchError, make, scenario

VISITS = 5
EVENTS = ("joins", "leaves")
STAGES = ("Running", "Killed")


@dataclass
class Log:
    """What replan.c prints. Times are in ms."""
    times: dict[str, list[float]] = field(
        default_factory=lambda: defaultdict(list))
    calls: dict[str, Counter[str]] = field(
        default_factory=lambda: defaultdict(Counter))

    @classmethod
    def parse(cls, output: str) -> "Log":
        log = cls()
        for line in output.splitlines():
            match line.split():
                case "calls", stage, made, failed, wrong:
                    log.calls[STAGES[int(stage)]].update(
                        made=int(made), failed=int(failed), wrong=int(wrong))
                case ("joins" | "leaves" | "plan" | "kill") as event, seconds:
                    log.times[event].append(1e3 * float(seconds))
        if not (all(log.calls[stage]["made"] for stage in STAGES) and
                all(len(log.times[event]) == 2 * VISITS for event in EVENTS)):
            raise BenchError(f"figures are missing from\n{output}")
        return log

    def delay(self, time: float) -> float:
        """Until the last change of plan before the next event, if any."""
        end = min(later for event in (*EVENTS, "kill")
                  for later in self.times[event] if later > time)
        return max((change - time for change in self.times["plan"]
                    if time < change < end), default=math.inf)


@scenario("collective-replan")
def collective_replan(bench: Bench) -> None:
    """A second job joins and leaves, with the service running and killed."""
    make("-C", "bench/collectives", "replan")
    sysctls = [HOMA_IN_UDP.sysctls,
               *(f"net.homa.{word}" for word in bench.sysctls)]
    log = Log.parse(bench.guest(
        ["env", f"HOMA_TRACE={'1' if bench.trace else ''}",
         "bench/collectives/replan.sh", str(bench.out), RACKS.command(),
         " ".join(sysctls), str(VISITS)], leaps=False))
    result = bench.result
    delays = {event: [log.delay(time) for time in log.times[event][:VISITS]]
              for event in EVENTS}
    table = result.table(
        "Until the first job's new plan is in force on every rank, in ms; "
        f"{RACKS}. The clock is not slowed",
        ["The second job", "Times", "Least", "Mean", "Most"])
    for event, times in delays.items():
        table.add(event, len(times), min(times), statistics.fmean(times),
                  max(times))
    table = result.table(
        f"All-reduces, summed over both jobs' ranks, in {VISITS} visits each",
        ["The service", "Made", "Failed", "Wrong"])
    for stage in STAGES:
        calls = log.calls[stage]
        table.add(stage, calls["made"], calls["failed"], calls["wrong"])
    result.target("Slowest new plan, ms",
                  max(delays["joins"] + delays["leaves"]), "<=", 100)
    for stage in STAGES:
        result.target(f"Failed or wrong, with the service {stage.lower()}",
                      log.calls[stage]["failed"] + log.calls[stage]["wrong"],
                      "<=", 0)
