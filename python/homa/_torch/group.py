# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The life of a process group: joining, timeouts, and its ways of ending."""

from __future__ import annotations

import atexit
import contextlib
import os
import sys
from datetime import timedelta

import torch  # type: ignore
import torch.distributed as dist  # type: ignore
from torch._C._distributed_c10d import Backend  # type: ignore

from .._collectives import Group
from .rendezvous import exchange_names
from .work import Backlog, backend_error

_live: set[Membership] = set()


class CpuBackend(Backend):  # type: ignore
    """PyTorch asks a group's backend for its name and its devices.

    The collectives are not here because PyTorch would wrap their work in an
    object that cannot tell whether it has ended, or who sent to it.
    """

    # PyTorch 2.14 recurses until it crashes if a subclass inherits these.
    supports_coalescing = supports_reconfigure = supports_shrinking = False
    supports_splitting = supports_time_estimate = supports_window = False
    options = Backend.Options("homa")

    def getBackendName(self) -> str:
        return "homa"


class Membership(dist.ProcessGroup):  # type: ignore
    def __init__(self, store: dist.Store, rank: int, size: int,
                 timeout: timedelta) -> None:
        super().__init__(store, rank, size)
        self._rank, self._size = rank, size
        self._backend = CpuBackend(rank, size)
        self._register_backend(torch.device("cpu"), self.BackendType.CUSTOM,
                               self._backend)
        self._set_default_backend(self.BackendType.CUSTOM)
        self._backlog = Backlog()
        self._group = _open_group()
        _live.add(self)
        try:
            self.set_timeout(timeout)
            self._join(store)
        except BaseException:
            self._close()
            raise

    def _join(self, store: dist.Store) -> None:
        names = exchange_names(store, self._group.name, self._rank, self._size,
                               self._timeout)
        try:
            self._group.join(names)
            # After this, every rank can be reached and is done with the store.
            self._backlog.add([self._group.barrier()], [], []).wait()
        except OSError as error:
            raise backend_error(error) from None

    def getBackendName(self) -> str:
        return "homa"

    def set_timeout(self, timeout: timedelta) -> None:
        self._timeout = timeout.total_seconds()
        self._group.set_timeout(self._timeout)

    def abort(self) -> None:
        self._group.abort()
        self._close()

    def shutdown(self) -> None:
        try:
            for work in self._backlog.unfinished():
                if work.expected:
                    work.ends_within(None)
        finally:
            self._close()

    def _close(self) -> None:
        if self in _live:
            _live.discard(self)
            self._group.close()
            self._backlog.sweep()
            self._backlog.watchers.stop()


def _open_group() -> Group:
    try:
        return Group()
    except OSError as error:
        interface = os.environ.get("HOMA_IFACE")
        where = f" on HOMA_IFACE={interface}" if interface else ""
        raise dist.DistBackendError(
            f"homa: cannot open a socket{where}: {error.strerror}") from None


@atexit.register
def _close_all() -> None:
    """Other ranks may need our work, and our threads must end before Python.

    After an uncaught exception, the sooner the others hear of it the better.
    """
    crashed = hasattr(sys, "last_value")
    with contextlib.ExitStack() as closing:
        for member in list(_live):
            closing.callback(member._close if crashed else member.shutdown)


os.register_at_fork(after_in_child=_live.clear)
