# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Collective calls, at sizes for which an MPI has different algorithms."""

from mpi4py import MPI

from ring import RANK, SIZE, WORLD, numbers, text, zeros

ROOT = SIZE - 1
RANKS = range(SIZE)


def reductions(count: int) -> None:
    mine, sums = numbers(count, RANK), numbers(count, sum(RANKS), SIZE)
    result = zeros(count)
    WORLD.Allreduce(mine, result)
    assert result == sums

    result = zeros(count)
    WORLD.Reduce(mine, result, MPI.MAX, ROOT)
    assert RANK != ROOT or result == numbers(count, SIZE - 1)

    WORLD.Scan(mine, result)
    assert result == numbers(count, sum(range(RANK + 1)), RANK + 1)

    WORLD.Reduce_scatter_block(numbers(count * SIZE, RANK), result)
    assert result == numbers(count, sum(RANKS) + RANK * count * SIZE, SIZE)


def movements(length: int) -> None:
    mine = text(length, RANK)
    everyone = b"".join(text(length, rank) for rank in RANKS)
    one = bytearray(mine)
    WORLD.Bcast(one, ROOT)
    assert one == text(length, ROOT)

    WORLD.Scatter(everyone if RANK == ROOT else None, one, ROOT)
    assert one == mine

    whole = bytearray(length * SIZE)
    WORLD.Gather(mine, whole, ROOT)
    assert RANK != ROOT or whole == everyone

    whole = bytearray(length * SIZE)
    WORLD.Allgather(mine, whole)
    assert whole == everyone

    WORLD.Alltoall(b"".join(text(length, RANK, rank) for rank in RANKS), whole)
    assert whole == b"".join(text(length, rank, RANK) for rank in RANKS)


def overlapping(count: int) -> None:
    """Two at once, on different communicators."""
    half = WORLD.Split(RANK % 2)
    mine, first, second = numbers(count, RANK), zeros(count), zeros(count)
    MPI.Request.Waitall([WORLD.Iallreduce(mine, first),
                         half.Iallreduce(mine, second, MPI.MIN)])
    half.Free()
    assert first == numbers(count, sum(RANKS), SIZE)
    assert second == numbers(count, RANK % 2)


for size in 1, 500, 10_000, 100_000:
    reductions(size)
    movements(8 * size)
    overlapping(size)
