# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Gathers the ranks' names through a store.

After a restart or a second init_process_group(), the store may hold the keys
of an earlier group, complete or not. So rank 0 opens a round with a random
label, and lists only the names given under it. Another rank answers whichever
round it finds, until it sees a list with its own name.
"""

import secrets
import time
from typing import Iterator

from torch.distributed import DistStoreError, Store  # type: ignore

ROUND = "homa/round"


def exchange_names(store: Store, name: bytes, rank: int, size: int,
                   timeout: float) -> bytes:
    """Rank 0 must open no other round here until all ranks have returned."""
    if rank == 0:
        return _collect(store, name, size, timeout)
    return _answer(store, name, rank, timeout)


def _attempts(timeout: float) -> Iterator[None]:
    """A store can wait for a key to appear, but not for it to change."""
    start = time.monotonic()
    yield
    while (waited := time.monotonic() - start) < timeout:
        time.sleep(min(0.001 + waited / 8, 0.25))
        yield


def _collect(store: Store, name: bytes, size: int, timeout: float) -> bytes:
    label = secrets.token_hex(8)
    keys = [f"homa/{label}/{rank}" for rank in range(size)]
    store.set(keys[0], name)
    store.set(ROUND, label)
    for _ in _attempts(timeout):
        if store.check(keys):
            names = b"".join(store.multi_get(keys))
            store.set(f"homa/{label}/all", names)
            return names
    absent = [rank for rank, key in enumerate(keys) if not store.check([key])]
    raise DistStoreError(
        f"homa: ranks {absent} did not join the group in {timeout:g} s")


def _answer(store: Store, name: bytes, rank: int, timeout: float) -> bytes:
    answered = stale = None
    for _ in _attempts(timeout):
        if not answered and not store.check([ROUND]):
            continue
        label = store.get(ROUND).decode(errors="replace")
        if label != answered:
            store.set(f"homa/{label}/{rank}", name)
            answered = label
        if label != stale and store.check([f"homa/{label}/all"]):
            names: bytes = store.get(f"homa/{label}/all")
            if names.startswith(name, rank * len(name)):
                return names
            stale = label
    raise DistStoreError(
        f"homa: not every rank joined the group in {timeout:g} s; "
        f"rank 0, if it did, says which are missing")
