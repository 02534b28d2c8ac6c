# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""One-sided calls: short and long, in each kind of epoch and of window."""

from array import array
from contextlib import contextmanager
from typing import Any, Callable, ContextManager, Iterator

from mpi4py import MPI

from ring import LEFT, RANK, RIGHT, SIZE, WORLD, numbers, text, zeros

COUNTS = 1, 500, 10_000, 140_000
BYTES = 8 * max(COUNTS) + 16
WORD = MPI.INT64_T


class Window:
    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.bases = [0] * SIZE
        self.memory = memoryview(bytearray(BYTES))
        if kind == "created":
            self.win = MPI.Win.Create(self.memory, comm=WORLD)
        elif kind == "allocated":
            self.win = MPI.Win.Allocate(BYTES, comm=WORLD)
            memory: Any = self.win.tomemory()
            self.memory = memoryview(memory)
        else:
            self.win = MPI.Win.Create_dynamic(comm=WORLD)
            self.win.Attach(self.memory)
            self.bases = WORLD.allgather(MPI.Get_address(self.memory))

    def free(self) -> None:
        WORLD.Barrier()
        if self.kind == "dynamic":
            self.win.Detach(self.memory)
        self.win.Free()

    def target(self, rank: int, count: int) -> tuple[int, int, MPI.Datatype]:
        """Past the window's first word, which nothing should touch."""
        return self.bases[rank] + 8, count, WORD

    def store(self, data: bytes) -> None:
        WORLD.Barrier()
        self.win.Lock(RANK)
        self.memory[:len(data) + 16] = b"<" * 8 + data + b">" * 8
        self.win.Unlock(RANK)
        WORLD.Barrier()

    def holds(self, data: bytes) -> bool:
        WORLD.Barrier()
        self.win.Lock(RANK)
        found = bytes(self.memory[:len(data) + 16])
        self.win.Unlock(RANK)
        return found == b"<" * 8 + data + b">" * 8


Epoch = Callable[[MPI.Win], ContextManager[None]]


@contextmanager
def fence(win: MPI.Win) -> Iterator[None]:
    win.Fence()
    yield
    win.Fence(MPI.MODE_NOSUCCEED)


@contextmanager
def post_and_start(win: MPI.Win) -> Iterator[None]:
    everyone = WORLD.Get_group()
    win.Post(everyone.Incl([LEFT]))
    win.Start(everyone.Incl([RIGHT]))
    yield
    win.Complete()
    win.Wait()


@contextmanager
def lock(win: MPI.Win) -> Iterator[None]:
    win.Lock(RIGHT)
    yield
    win.Unlock(RIGHT)


@contextmanager
def lock_all(win: MPI.Win) -> Iterator[None]:
    win.Lock_all()
    yield
    win.Unlock_all()


def put_and_get(window: Window, epoch: Epoch, count: int) -> None:
    win, target = window.win, window.target(RIGHT, count)
    mine, space = text(8 * count, RANK), bytearray(8 * count)
    window.store(bytes(8 * count))
    with epoch(win):
        win.Put([mine, WORD], RIGHT, target)
    assert window.holds(text(8 * count, LEFT))
    with epoch(win):
        win.Get([space, WORD], RIGHT, target)
    assert space == mine


def accumulate(window: Window, epoch: Epoch, count: int) -> None:
    """Those of one origin take effect in order."""
    win, target = window.win, window.target(RIGHT, count)
    mine, before = numbers(count, RANK), zeros(count)
    window.store(numbers(count, 100).tobytes())
    with epoch(win):
        win.Accumulate([mine, WORD], RIGHT, target, MPI.SUM)
        win.Get_accumulate([mine, WORD], [before, WORD], RIGHT, target,
                           MPI.SUM)
    assert before == numbers(count, 100 + RANK, 2)
    assert window.holds(numbers(count, 100 + 2 * LEFT, 3).tobytes())


def single_words(window: Window, epoch: Epoch) -> None:
    win, where = window.win, window.target(RIGHT, 1)[0]
    five, twelve = numbers(1, 5), numbers(1, 12)
    new, before = numbers(1, RANK), zeros(1)
    window.store(numbers(1, 7).tobytes())
    with epoch(win):
        win.Fetch_and_op([five, WORD], [before, WORD], RIGHT, where, MPI.SUM)
    assert before[0] == 7
    for expected, after in (five, 12), (twelve, LEFT):
        before[0] = 0
        WORLD.Barrier()
        with epoch(win):
            win.Compare_and_swap([new, WORD], [expected, WORD], [before, WORD],
                                 RIGHT, where)
        assert before[0] == 12
        assert window.holds(numbers(1, after).tobytes())


def contend(window: Window) -> None:
    """Every rank draws tickets from one counter, and no two get the same."""
    win, where, draws = window.win, window.target(0, 1)[0], 20
    one, ticket, tickets = numbers(1, 1), zeros(1), array("q")
    window.store(bytes(8))
    with lock_all(win):
        for _ in range(draws):
            win.Fetch_and_op([one, WORD], [ticket, WORD], 0, where, MPI.SUM)
            win.Flush(0)
            tickets += ticket
    drawn = [each for some in WORLD.allgather(tickets) for each in some]
    assert sorted(drawn) == list(range(draws * SIZE))


for kind in "created", "allocated", "dynamic":
    tested = Window(kind)
    for kind_of_epoch in fence, post_and_start, lock, lock_all:
        for size in COUNTS:
            put_and_get(tested, kind_of_epoch, size)
            accumulate(tested, kind_of_epoch, size)
        single_words(tested, kind_of_epoch)
    contend(tested)
    tested.free()
