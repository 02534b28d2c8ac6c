# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The list of tests, and what they share."""

import contextlib
import functools
import os
import re
import time
from pathlib import Path
from typing import Callable, Iterator, Optional

import torch  # type: ignore
from ranks import TIMEOUT, launch

Test = Callable[[], None]

LONG = os.environ.get("HOMA_TORCH_FORM") == "long"
TESTS: list[Test] = []


def case(test: Test) -> Test:
    TESTS.append(test)
    return test


def long_case(test: Test) -> Test:
    return case(test) if LONG else test


def on_ranks(size: int, backend: Optional[str] = "homa",
             killed: Optional[int] = None) -> Callable[[Test], Test]:
    """Makes a test of a function that every rank runs."""
    def decorate(body: Test) -> Test:
        @functools.wraps(body)
        def test() -> None:
            launch(body, size, backend, killed)
        return case(test)
    return decorate


@contextlib.contextmanager
def raises(kind: type[BaseException], pattern: str = "") -> Iterator[None]:
    try:
        yield
    except kind as error:
        assert re.search(pattern, str(error)), f"no '{pattern}' in '{error}'"
    else:
        raise AssertionError(f"no {kind.__name__} was raised")


def same(actual: torch.Tensor, expected: torch.Tensor) -> None:
    assert actual.dtype == expected.dtype
    if actual.dtype == torch.bool:
        # A byte of 2 may pass for True.
        actual, expected = actual.view(torch.uint8), expected.view(torch.uint8)
    assert torch.equal(actual, expected), f"got {actual}, not {expected}"


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + TIMEOUT.total_seconds()
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def flag(name: str) -> Path:
    """A file by which the ranks of one launch can tell each other a thing."""
    return Path(f"/dev/shm/{os.getppid()}-{os.environ['MASTER_PORT']}-{name}")
