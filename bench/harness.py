# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What a scenario is given: the user's options, a guest, and a result."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Sequence, TypeVar

from results import Result

TOP = Path(__file__).resolve().parent.parent

T = TypeVar("T")


class BenchError(Exception):
    """A run that gave no figures; a missed target is not one."""


def make(*words: str) -> None:
    if subprocess.call(["make", "-s", *words], cwd=TOP):
        raise BenchError(f"'make {' '.join(words)}' failed")


@dataclass
class Bench:
    out: Path                   # emptied before the run; the guest can write
    peer: Path | None = None    # holds another implementation's homa.ko
    rows: list[str] | None = None
    seeds: list[int] | None = None
    seconds: float | None = None
    sysctls: list[str] = field(default_factory=list)
    trace: bool = False
    dilation: int = 0           # added to each row's
    sizes: list[int] | None = None
    algorithms: list[str] | None = None
    guests: int = 1
    result: Result = field(default_factory=Result)

    def pick(self, usual: Sequence[str],
             others: Sequence[str] = ()) -> list[str]:
        """The rows to run: the usual ones, unless the user named some."""
        known = [*usual, *others]
        if self.rows is None:
            return list(usual)
        if unknown := set(self.rows) - set(known):
            raise BenchError(f"no row {', '.join(sorted(unknown))}; "
                             f"choose from {', '.join(known)}")
        return self.rows

    def each(self, measure: Callable[[str], T],
             names: Sequence[str]) -> dict[str, T]:
        """Measure rows that have a guest each, several at once if allowed."""
        with ThreadPoolExecutor(self.guests) as pool:
            return dict(zip(names, pool.map(measure, names)))

    def guest(self, command: Sequence[str], options: Sequence[str] = (),
              timeout: int = 3600, leaps: bool = True) -> str:
        """Run a command on the stock kernel and the instruction clock.

        Returns its output. Lines that start with "# " show as progress.
        The options are those of tests/rig/guest.
        """
        # Spinning to hold the clock would count as CPU time.
        argv = ["tests/rig/guest", "--kernel", "stock", "--clock", "icount",
                *(["--leaps"] if leaps else []), "--timeout", str(timeout),
                *options, "--", *command]
        lines = []
        with subprocess.Popen(argv, cwd=TOP, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, text=True,
                              errors="replace") as guest, \
                open(self.out / "guest.log", "a", buffering=1) as log:
            for line in guest.stdout or ():
                lines.append(line)
                log.write(line)
                if line.startswith("# "):
                    print(line, end="", file=sys.stderr)
        if guest.returncode:
            raise BenchError(f"the guest failed with status {guest.returncode}"
                             f":\n{''.join(lines[-30:])}")
        return "".join(lines)


Scenario = Callable[[Bench], None]

SCENARIOS: dict[str, Scenario] = {}


def scenario(name: str) -> Callable[[Scenario], Scenario]:
    """Register a function; its docstring's first line describes it."""
    def register(function: Scenario) -> Scenario:
        SCENARIOS[name] = function
        return function
    return register
