# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Each rank's neighbours, and data that tells its sender and its place.

Run the programs under "python3 -m mpi4py", so that one failure ends the job.
"""

import random
from array import array

from mpi4py import MPI

WORLD = MPI.COMM_WORLD
RANK, SIZE = WORLD.Get_rank(), WORLD.Get_size()
LEFT, RIGHT = (RANK - 1) % SIZE, (RANK + 1) % SIZE


def text(length: int, *seed: int) -> bytes:
    return random.Random(repr(seed)).randbytes(length)


def numbers(count: int, first: int, step: int = 1) -> "array[int]":
    return array("q", range(first, first + count * step, step))


def zeros(count: int) -> "array[int]":
    return array("q", bytes(8 * count))
