# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""usage: flood.py COUNT BYTES

Rank 0 starts COUNT sends, and then one with another tag, which rank 1 receives
first. Each message is a different stretch of one random text.
"""

import random
import sys

from mpi4py import MPI

WORLD = MPI.COMM_WORLD
COUNT, LENGTH = map(int, sys.argv[1:])
TEXT = random.Random(1).randbytes(COUNT + LENGTH)
FLOOD, LAST = 1, 2


def send() -> None:
    view = memoryview(TEXT)
    requests = [WORLD.Isend(view[n:n + LENGTH], 1, FLOOD)
                for n in range(COUNT)]
    WORLD.Send(b"last", 1, LAST)
    MPI.Request.Waitall(requests)


def receive() -> None:
    space = bytearray(4)
    WORLD.Recv(space, 0, LAST)
    assert space == b"last"
    space = bytearray(LENGTH)
    for n in range(COUNT):
        WORLD.Recv(space, 0, FLOOD)
        assert TEXT.startswith(space, n), f"message {n} is wrong"


if WORLD.Get_rank() == 0:
    send()
else:
    receive()
WORLD.Barrier()
