# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Run the backend's tests and print TAP. HOMA_CASE is a pattern of names."""

import faulthandler
import gc
import importlib
import os
import sys
import time
import traceback
import warnings
from fnmatch import fnmatch

from cases import TESTS

MODULES = ["check_loading", "check_operations", "check_work", "check_groups",
           "check_failures", "check_torchrun", "check_training"]


def main() -> int:
    pattern = f"*{os.environ.get('HOMA_CASE', '')}*"
    count = failures = 0
    faulthandler.enable()
    warnings.simplefilter("ignore", FutureWarning)
    # One at a time, so that early tests fork a smaller process.
    for module in MODULES:
        TESTS.clear()
        importlib.import_module(module)
        gc.freeze()
        for test in TESTS:
            if not fnmatch(f"{module}.{test.__name__}", pattern):
                continue
            count, start, fault = count + 1, time.monotonic(), ""
            try:
                test()
            except Exception:
                failures, fault = failures + 1, traceback.format_exc()
            print(f"{'not ok' if fault else 'ok'} {count} - "
                  f"{test.__name__.replace('_', ' ')}")
            for line in fault.splitlines():
                print(f"# {line}")
            print(f"# {time.monotonic() - start:.1f} s", flush=True)
    print(f"1..{count}")
    return failures > 0 or count == 0


if __name__ == "__main__":
    sys.exit(main())
