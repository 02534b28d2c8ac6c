#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Run the package's tests and print TAP. HOMA_CASE is a pattern of names."""

import faulthandler
import os
import sys
import time
import unittest
from typing import Iterator


def cases(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for member in suite:
        if isinstance(member, unittest.TestSuite):
            yield from cases(member)
        else:
            yield member


def main() -> int:
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{os.environ.get('HOMA_CASE', '')}*"]
    found = list(cases(loader.discover(os.path.dirname(__file__))))
    failed = False
    faulthandler.enable()
    print(f"1..{len(found)}", flush=True)
    for number, case in enumerate(found, 1):
        result = unittest.TestResult()
        start = time.monotonic()
        faulthandler.dump_traceback_later(120, exit=True)
        case.run(result)
        name = case.id().split(".", 1)[1].replace(".test_", ": ")
        print(f"{'ok' if result.wasSuccessful() else 'not ok'} {number} - "
              f"{name.replace('_', ' ')}")
        for _, trace in result.errors + result.failures:
            failed = True
            print("# " + trace.rstrip().replace("\n", "\n# "))
        print(f"# {time.monotonic() - start:.1f} s", flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main())
