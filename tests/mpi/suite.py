# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""usage: suite.py [-x PATTERN]... FOLDER MODULE...

Run files of mpi4py's test suite, all in one job, since starting one is slow.
Rank 0 prints a line after each file that passes on every rank. The
first that fails or hangs ends the job, as its ranks may be out of step.
"""

import argparse
import faulthandler
import sys
import time
import unittest
from fnmatch import fnmatchcase
from typing import Iterator

from mpi4py import MPI

RANK = MPI.COMM_WORLD.Get_rank()
SECONDS_FOR_A_TEST = 180


class Watched(unittest.TextTestResult):
    passed = 0

    def addSuccess(self, test: unittest.TestCase) -> None:
        self.passed += 1
        super().addSuccess(test)

    def startTest(self, test: unittest.TestCase) -> None:
        faulthandler.dump_traceback_later(SECONDS_FOR_A_TEST, exit=True)
        super().startTest(test)


def cases(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            yield from cases(test)
        else:
            yield test


def run(module: str, patterns: list[str]) -> str:
    start = time.monotonic()
    found = list(cases(unittest.defaultTestLoader.loadTestsFromName(module)))
    kept = [test for test in found
            if not any(fnmatchcase(test.id(), each) for each in patterns)]
    with open(f"{module}.{RANK}.log", "w", buffering=1) as log:
        runner = unittest.TextTestRunner(log, verbosity=2, resultclass=Watched)
        result = runner.run(unittest.TestSuite(kept))
    assert isinstance(result, Watched)
    if not result.wasSuccessful():
        sys.exit(1)
    MPI.COMM_WORLD.Barrier()
    skipped = len(result.skipped)
    return (f"{module} {result.passed} {skipped} {len(found) - len(kept)} "
            f"{time.monotonic() - start:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("-x", action="append", default=[])
    parser.add_argument("folder")
    parser.add_argument("modules", nargs="+")
    args = parser.parse_args()

    faulthandler.enable()
    sys.path[0] = args.folder
    # NumPy's arrays would make the suite three times as long.
    sys.modules["numpy"] = None  # type: ignore[assignment]
    for module in args.modules:
        line = run(module, args.x)
        if RANK == 0:
            print("passed:", line, flush=True)


main()
