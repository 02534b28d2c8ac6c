# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""MPI calls that reach different parts of the provider, with results checked.

Run under "python3 -m mpi4py", so that one rank's failure ends them all.
"""

from array import array

from mpi4py import MPI

WORLD = MPI.COMM_WORLD
RANK, SIZE = WORLD.Get_rank(), WORLD.Get_size()
LEFT, RIGHT = (RANK - 1) % SIZE, (RANK + 1) % SIZE


def all_reduce(count: int) -> None:
    mine = array("q", range(RANK, RANK + count))
    sums = array("q", bytes(8 * count))
    WORLD.Allreduce(mine, sums)
    first = sum(range(SIZE))
    assert sums == array("q", range(first, first + SIZE * count, SIZE))


def probe(length: int) -> None:
    request = WORLD.Isend(bytes([RANK]) * length, RIGHT, tag=length)
    status = MPI.Status()
    WORLD.Probe(MPI.ANY_SOURCE, MPI.ANY_TAG, status)
    assert (status.Get_source(), status.Get_tag()) == (LEFT, length)
    space = bytearray(status.Get_count())
    WORLD.Mprobe(LEFT, length).Recv(space)
    assert space == bytes([LEFT]) * length
    request.Wait()


def cancel() -> None:
    request = WORLD.Irecv(bytearray(1), LEFT, tag=1)
    request.Cancel()
    status = MPI.Status()
    request.Wait(status)
    assert status.Is_cancelled()


def truncate(length: int) -> None:
    request = WORLD.Isend(bytes(length), RIGHT, tag=2)
    try:
        WORLD.Recv(bytearray(length - 1), LEFT, tag=2)
    except MPI.Exception as error:
        assert error.Get_error_class() == MPI.ERR_TRUNCATE
    else:
        raise AssertionError("no error for a short buffer")
    request.Wait()


def put() -> None:
    space = bytearray(100_000)
    window = MPI.Win.Create(space, comm=WORLD)
    mine = bytes([RANK + 1]) * len(space)
    window.Fence()
    window.Put(mine, RIGHT)
    window.Fence()
    window.Free()
    assert space == bytes([LEFT + 1]) * len(space)


for size in 10, 10_000, 200_000:
    all_reduce(size)
    probe(size)
    truncate(size)
cancel()
put()
