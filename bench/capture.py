# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The packets that traffic.sh's "capture" saw at a switch port."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple

from harness import BenchError

PCAP_NANOSECONDS = 0xa1b23c4d
IPV4, IPV6 = 0x0800, 0x86dd
TCP, UDP, HOMA = 6, 17, 146
HOMA_DATA = 0x10
HOMA_DATA_HEADER = 56


class Packet(NamedTuple):
    ns: int             # on the wall clock
    frame: int          # bytes, with every header
    payload: int = 0    # of Homa's DATA, or of TCP
    sport: int = 0      # Homa's, or TCP's
    dport: int = 0
    path: int = 0       # the UDP source port, or else the flow label
    resent: bool = False


def decode(ns: int, length: int, head: bytes) -> Packet:
    """Head is the start of an Ethernet frame of that length."""
    kind, word = struct.unpack_from("!HI", head, 12)
    if kind == IPV4:
        protocol, at, path = head[23], 14 + 4 * (head[14] & 15), 0
    elif kind == IPV6:
        protocol, at, path = head[20], 54, word & 0xfffff
    else:
        return Packet(ns, length)
    if protocol == UDP:
        path, = struct.unpack_from("!H", head, at)
        protocol, at = HOMA, at + 8
    if protocol == TCP:
        header, resent = 4 * (head[at + 12] >> 4), False
    elif protocol == HOMA and head[at + 11] == HOMA_DATA:
        header, resent = HOMA_DATA_HEADER, bool(head[at + 48])
    else:
        return Packet(ns, length)
    sport, dport = struct.unpack_from("!HH", head, at)
    return Packet(ns, length, length - at - header, sport, dport, path, resent)


def read_pcap(path: Path) -> Iterator[Packet]:
    data = path.read_bytes()
    if data[:4] != PCAP_NANOSECONDS.to_bytes(4, "little"):
        raise BenchError(f"{path} is not a pcap file with nanoseconds")
    at = 24
    while at < len(data):
        seconds, ns, kept, length = struct.unpack_from("<4I", data, at)
        at += 16 + kept
        yield decode(seconds * 10**9 + ns, length, data[at - kept:at])


@dataclass
class Capture:
    """Times are in seconds from the end of the warm-up."""
    epoch_ns: int
    packets: list[Packet]

    @classmethod
    def read(cls, folder: Path) -> "Capture":
        log = folder / "tcpdump"
        if "\n0 packets dropped by kernel" not in log.read_text():
            raise BenchError(f"the capture is not whole; see {log}")
        return cls(1000 * int((folder / "epoch").read_text()),
                   list(read_pcap(folder / "wire.pcap")))

    def time(self, packet: Packet) -> float:
        return (packet.ns - self.epoch_ns) / 1e9

    def only(self, packets: Iterable[Packet]) -> "Capture":
        return Capture(self.epoch_ns, list(packets))

    def between(self, start: float, end: float) -> "Capture":
        return self.only(p for p in self.packets
                         if start <= self.time(p) < end)

    def requests(self, ports: range) -> "Capture":
        return self.only(p for p in self.packets if p.dport in ports)

    def fresh_bytes(self) -> int:
        """Payload, without what Homa marks as sent again."""
        return sum(p.payload for p in self.packets if not p.resent)

    def frame_bytes(self) -> int:
        """Likewise, but with headers and control packets."""
        return sum(p.frame for p in self.packets if not p.resent)

    def percent_outside(self, period_us: int, window: range) -> float:
        """Of the payload, with the window in µs of a wall-clock period."""
        return (100 * sum(p.payload for p in self.packets
                          if p.ns // 1000 % period_us not in window) /
                sum(p.payload for p in self.packets))

    def turning_point(self, start: float, end: float, old: float,
                      new: float) -> float:
        """When the payload's rate went from old to new, in bytes a second.

        Until then the bytes gain on a flow at the mean of the two rates, or
        fall behind it, and afterwards they do the opposite. So this is when
        the gap is widest. If the rate never changes, that is at the end.
        """
        sign, mean = (1 if old > new else -1), (old + new) / 2
        gaps, total = [(0.0, start)], 0
        for packet in self.between(start, end).packets:
            time = self.time(packet)
            for total in (total, total + packet.payload):
                gaps.append((sign * (total - mean * (time - start)), time))
        gaps.append((sign * (total - mean * (end - start)), end))
        return max(gaps)[1]
