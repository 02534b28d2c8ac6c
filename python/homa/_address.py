# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Turning a host and port into what a socket takes."""

import socket

from ._core import Peer
from ._types import Address

MAPPED = bytes(10) + b"\xff\xff"
MOST_REMEMBERED = 4096


def look_up(address: Address, flags: int = 0) -> tuple[str, int]:
    """Returns a numeric host and its scope.

    IPv4 comes first, since a server on every address is sure to have it.
    """
    host, port = address[:2]
    if not 0 <= port <= 0xffff:
        raise ValueError(f"there is no port {port}")
    found = socket.getaddrinfo(host, None, type=socket.SOCK_DGRAM, flags=flags)
    name = min(found, key=lambda entry: entry[0] != socket.AF_INET)[4]
    scopes = (int(each[-1]) for each in (address, name) if len(each) == 4)
    return str(name[0]), next(filter(None, scopes), 0)


class Peers(dict[Address, Peer]):
    """The servers that a client has looked up."""

    def add(self, address: Address, flags: int = 0) -> Peer:
        host, scope = look_up(address, flags)
        packed = (socket.inet_pton(socket.AF_INET6, host) if ":" in host else
                  MAPPED + socket.inet_aton(host))
        if len(self) >= MOST_REMEMBERED:
            self.clear()
        peer = self[address] = Peer(packed, address[1], scope)
        return peer
