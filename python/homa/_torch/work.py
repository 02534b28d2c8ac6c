# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Operations under way. Whichever thread first sees one end finishes it."""

from __future__ import annotations

import threading
import time
from datetime import timedelta
from typing import Optional, Sequence

import torch.distributed as dist  # type: ignore
from torch import Tensor
from torch.futures import Future  # type: ignore

from .._collectives import Call
from . import staging
from .watchers import Watchers


def backend_error(error: OSError) -> Exception:
    return dist.DistBackendError(f"homa: {error.strerror}")  # type: ignore


class Work(dist.Work):  # type: ignore
    def __init__(self, backlog: Backlog, calls: Sequence[Call],
                 outputs: list[Tensor], copies: staging.Copies) -> None:
        super().__init__()
        self._backlog = backlog
        self._calls = calls
        self._outputs = outputs
        self._copies = copies
        self._lock = threading.Lock()
        self._finished = False
        self._error: Optional[Exception] = None
        self._future: Optional[Future] = None
        # Work to finish first, if it has ended
        self.follows: Sequence[Work] = ()
        # Whether destroying the group should wait for this
        self.expected = True

    def ends_within(self, seconds: Optional[float]) -> bool:
        if self._finished:
            return True
        deadline = time.monotonic() + (seconds or 0)
        for call in self._calls:
            if not call.wait(None if seconds is None
                             else deadline - time.monotonic()):
                return False
        for earlier in self.follows:
            earlier.is_completed()
        with self._lock:
            if not self._finished:
                self._finish()
        return True

    def _finish(self) -> None:
        if errors := [call.error for call in self._calls if call.error]:
            self._error = backend_error(errors[0])
        elif self._copies:
            try:
                staging.copy(self._copies)
            except RuntimeError as error:
                self._error = error
        self._copies, self.follows = [], ()
        self._finished = True
        self._backlog.remove(self)

    def wait(self, timeout: Optional[timedelta] = None) -> bool:
        """As elsewhere in PyTorch, a timeout of zero is none."""
        seconds = timeout.total_seconds() if timeout else None
        self.expected = False
        if not self.ends_within(seconds):
            raise dist.DistBackendError(
                f"homa: the wait timed out after {seconds:g} s")
        if self._error:
            raise self._error
        if self._future is not None:
            # Its thread may be a moment behind.
            self._future.wait()
        return True

    def is_completed(self) -> bool:
        return self.ends_within(0)

    def is_success(self) -> bool:
        return self.exception() is None

    def exception(self) -> Optional[Exception]:
        return self._error if self.is_completed() else None

    def result(self) -> list[Tensor]:
        self.wait()
        return self._outputs

    def _source_rank(self) -> int:
        self.wait()
        return self._calls[0].result

    source_rank = _source_rank

    def get_future(self) -> Future:
        with self._lock:
            if self._future is not None:
                return self._future
            # C++, and so DDP, would take set_exception()'s error for a result.
            # It does see one that a callback raises.
            ended = Future()
            future = self._future = ended.then(lambda done: done.value())

        def complete() -> None:
            self.ends_within(None)
            if self._error:
                ended.set_exception(self._error)
            else:
                ended.set_result(self._outputs)

        if self.is_completed():
            complete()
        else:
            self._backlog.watchers.run(complete)
        return future


class Backlog:
    """A group's unfinished work, which the program need not keep or await."""

    def __init__(self) -> None:
        self.watchers = Watchers()
        self._works: dict[Work, None] = {}
        self._sweep_at = 0

    def unfinished(self) -> list[Work]:
        return list(self._works)

    def add(self, calls: Sequence[Call], outputs: list[Tensor],
            copies: staging.Copies) -> Work:
        # Sweeping only as the backlog doubles keeps the cost of a call even.
        if len(self._works) >= self._sweep_at:
            self.sweep()
        work = Work(self, calls, outputs, copies)
        self._works[work] = None
        return work

    def remove(self, work: Work) -> None:
        del self._works[work]
        self._sweep_at = min(self._sweep_at, 2 * len(self._works))

    def sweep(self) -> None:
        for work in self.unfinished():
            work.is_completed()
        self._sweep_at = 2 * len(self._works)
