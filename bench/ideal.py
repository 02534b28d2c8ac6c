# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What a perfect SRPT network would make of a run's arrivals.

Each link serves one message at a time, shortest remaining first, at its full
rate. There are no grants or replies, and the oldest message gets no share.
This tells a hard stretch of arrivals from a weakness of the transport.
"""

from dataclasses import dataclass

from samples import Sample
from traffic import ETHERNET_HEADER, HOMA_AND_IP_HEADERS, Fabric, Outcome


@dataclass
class Transfer:
    sample: Sample
    sender: int
    receiver: int
    left: float         # ns on the wire


def matching(waiting: list[Transfer]) -> list[Transfer]:
    chosen: list[Transfer] = []
    for new in sorted(waiting, key=lambda transfer: transfer.left):
        if all(new.sender != old.sender and new.receiver != old.receiver
               for old in chosen):
            chosen.append(new)
    return chosen


def replay(clients: list[list[Sample]], fabric: Fabric) -> list[Sample]:
    """Client N is host N, and numbers its servers from 0, skipping itself."""
    ns_per_byte = (8000 / fabric.mbps * (fabric.mtu + ETHERNET_HEADER) /
                   (fabric.mtu - HOMA_AND_IP_HEADERS))
    future = sorted((Transfer(s, host, s.server + (s.server >= host),
                              s.request * ns_per_byte)
                     for host, samples in enumerate(clients) for s in samples),
                    key=lambda transfer: -transfer.sample.due)
    waiting: list[Transfer] = []
    finished = []
    now = 0.0
    while future or waiting:
        moving = matching(waiting)
        gap = future[-1].sample.due - now if future else float("inf")
        step = min([gap, *(transfer.left for transfer in moving)])
        now += step
        for transfer in moving:
            transfer.left -= step
            if not transfer.left:
                waiting.remove(transfer)
                finished.append(transfer.sample._replace(
                    done=round(now) + 1000 * fabric.rtt_us))
        if step == gap:
            waiting.append(future.pop())
    return finished


def ideal_samples(outcome: Outcome) -> list[Sample]:
    """For an all-to-all run; the seeds are replayed one by one."""
    return [sample for folder in outcome.folders for sample in replay(
        Outcome(outcome.row, [folder]).clients(), outcome.row.fabric)]
