# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Ranks fork during transfers, and the children spoil their buffers."""

import ctypes
import os

from mpi4py import MPI

from ring import LEFT, RANK, RIGHT, WORLD, text

LENGTHS = 100, 60_000, 1_000_000, 16_000_000


def child(buffers: list[bytearray], leash: int) -> None:
    for buffer in buffers:
        buffer[:] = bytes(len(buffer))
    os.read(leash, 1)
    # Unlike os._exit, this runs the libraries' exit handlers.
    ctypes.CDLL(None).exit(0)


def exchange(turn: int, child_outlasts: bool) -> None:
    mine = [bytearray(text(length, RANK, turn)) for length in LENGTHS]
    spaces = [bytearray(length) for length in LENGTHS]
    receives = [WORLD.Irecv(space, LEFT) for space in spaces]
    leash, release = os.pipe()
    WORLD.Barrier()
    sends = [WORLD.Isend(message, RIGHT) for message in mine]
    receives[0].Wait()
    assert not receives[-1].Test(), "the transfer ended before the fork"
    pid = os.fork()
    if pid == 0:
        child(mine + spaces, leash)
    if child_outlasts:
        MPI.Request.Waitall(sends + receives)
    os.write(release, b"x")
    assert os.waitpid(pid, 0)[1] == 0
    MPI.Request.Waitall(sends + receives)
    assert spaces == [text(length, LEFT, turn) for length in LENGTHS]


for n in range(4):
    exchange(n, child_outlasts=n % 2 == 1)
