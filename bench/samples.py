# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The files that "cp_node client --samples" writes, and their statistics."""

import bisect
import math
from pathlib import Path
from typing import Iterable, NamedTuple

from harness import BenchError

HEADING = "# cp_node samples, format 1"


class Sample(NamedTuple):
    due: int            # ns from the end of the warm-up
    sent: int
    done: int
    request: int        # bytes
    response: int
    server: int
    error: int

    @property
    def us(self) -> float:
        return (self.done - self.due) / 1e3


def read_samples(path: Path) -> list[Sample]:
    lines = path.read_text("utf-8-sig", "replace").splitlines()
    if HEADING not in map(str.strip, lines):
        raise BenchError(f"{path} lacks the line '{HEADING}'; it should "
                         "come from a finished 'cp_node client --samples'")
    samples = []
    for number, line in enumerate(lines, 1):
        words = line.partition("#")[0].split()
        try:
            if words:
                samples.append(Sample._make(map(int, words)))
        except (TypeError, ValueError):
            raise BenchError(f"{path}:{number}: expected seven whole "
                             f"numbers, not '{line}'") from None
    return samples


def percentile(values: Iterable[float], percent: int) -> float | None:
    """By nearest rank, as in cp_node's summary."""
    ordered = sorted(values)
    if not ordered:
        return None
    return ordered[math.ceil(len(ordered) * percent / 100) - 1]


def goodput_gbps(clients: list[list[Sample]]) -> float:
    """Payload, both ways, of the mean client until its last response."""
    payload = sum(s.request + s.response
                  for client in clients for s in client if not s.error)
    span = sum(max(s.done for s in client) for client in clients if client)
    return payload * 8 / span if span else 0


class Unloaded:
    """The best time seen for each request length on an idle network."""

    def __init__(self, samples: Iterable[Sample]) -> None:
        self.best: dict[int, float] = {}
        for s in samples:
            if not s.error:
                self.best[s.request] = min(s.us,
                                           self.best.get(s.request, math.inf))
        if not self.best:
            raise BenchError("no unloaded RPC succeeded")
        self.lengths = sorted(self.best)

    def us(self, length: int) -> float:
        above = bisect.bisect_left(self.lengths, length)
        low = self.lengths[max(above - 1, 0)]
        high = self.lengths[min(above, len(self.lengths) - 1)]
        share = (length - low) / (high - low) if high > low else 0
        return self.best[low] + share * (self.best[high] - self.best[low])

    def slowdown(self, sample: Sample) -> float:
        return sample.us / self.us(sample.request)
