# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Point-to-point calls that reach different parts of the provider."""

from mpi4py import MPI

from ring import LEFT, RANK, RIGHT, SIZE, WORLD, text


def modes(length: int) -> None:
    for n, send in enumerate((WORLD.Send, WORLD.Ssend, WORLD.Rsend)):
        space = bytearray(length)
        request = WORLD.Irecv(space, LEFT, tag=n)
        WORLD.Barrier()
        send(text(length, RANK, n), RIGHT, tag=n)
        request.Wait()
        assert space == text(length, LEFT, n)


def synchronous(length: int) -> None:
    """The send is not complete before its receive is posted."""
    mine, space = text(length, RANK), bytearray(length)
    request = WORLD.Issend(mine, RIGHT)
    for _ in range(5):
        assert not request.Test()
        WORLD.Barrier()
    WORLD.Recv(space, LEFT)
    request.Wait()
    assert space == text(length, LEFT)


def probe(length: int) -> None:
    mine = text(length, RANK)
    request = WORLD.Isend(mine, RIGHT, tag=7)
    status = MPI.Status()
    WORLD.Probe(MPI.ANY_SOURCE, MPI.ANY_TAG, status)
    assert (status.Get_source(), status.Get_tag()) == (LEFT, 7)
    space = bytearray(status.Get_count())
    WORLD.Mprobe(LEFT, 7).Recv(space)
    assert space == text(length, LEFT)
    request.Wait()


def strided(length: int) -> None:
    evens = MPI.BYTE.Create_vector(length // 2, 1, 2).Commit()
    space = bytearray(length // 2)
    WORLD.Sendrecv([text(length, RANK), 1, evens], RIGHT, 0, space, LEFT)
    evens.Free()
    assert space == text(length, LEFT)[:length // 2 * 2:2]


def truncate(length: int) -> None:
    mine = bytes(length + 2)
    request = WORLD.Isend(mine, RIGHT, tag=2)
    try:
        WORLD.Recv(bytearray(length + 1), LEFT, tag=2)
    except MPI.Exception as error:
        assert error.Get_error_class() == MPI.ERR_TRUNCATE
    else:
        raise AssertionError("no error for a short buffer")
    request.Wait()


def order(lengths: list[int]) -> None:
    """Short messages overtake long ones in Homa, but must not in MPI."""
    mine = [text(length, RANK, n) for n, length in enumerate(lengths)]
    others = [rank for rank in range(SIZE) if rank != RANK]
    requests = [WORLD.Isend(data, rank) for data in mine for rank in others]
    space, status, seen = bytearray(max(lengths)), MPI.Status(), [0] * SIZE
    for _ in requests:
        WORLD.Recv(space, MPI.ANY_SOURCE, MPI.ANY_TAG, status)
        rank = status.Get_source()
        n = seen[rank]
        assert space[:status.Get_count()] == text(lengths[n], rank, n)
        seen[rank] += 1
    MPI.Request.Waitall(requests)


def cancel() -> None:
    request = WORLD.Irecv(bytearray(1), LEFT, tag=1)
    request.Cancel()
    status = MPI.Status()
    request.Wait(status)
    assert status.Is_cancelled()


LENGTHS = [1_100_000, 0, 65_537, 10, 65_536, 4_097, 200_000, 4_096]
for size in LENGTHS:
    for call in modes, synchronous, probe, strided, truncate:
        call(size)
        WORLD.Barrier()
order(LENGTHS * 2)
WORLD.Barrier()
cancel()
