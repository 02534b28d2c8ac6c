# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Making calls, from threads or from asyncio."""

from __future__ import annotations

import asyncio
import errno
import socket
from collections import OrderedDict
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from ._address import Peers
from ._core import Peer, Socket, error_for
from ._types import Address, Data, Endpoint

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

    Outcome = asyncio.Future[memoryview]


class Client(Endpoint):
    """Calls any number of servers, from any number of threads.

    A response of more than limit bytes fails its call.
    """

    def __init__(self, *, limit: int | None = None) -> None:
        super().__init__(limit)
        self._socket = Socket(self._limit)
        self._peers = Peers()
        self._closed = False

    def call(self, address: Address, data: Data, *,
             timeout: float | None = None,
             into: WriteableBuffer | None = None) -> memoryview:
        """Send data and return the response, which lands in into if given.

        Raises TimeoutError after timeout seconds, and ConnectionError if the
        server is dead or absent, or gives the request up.
        """
        while self._socket.closed and not self._closed:     # after a fork
            self._socket = self._socket.successor()
            if self._closed:
                self._socket.close()
        peer = self._peers.get(address) or self._peers.add(address)
        try:
            return self._socket.call(peer, data, timeout, into)
        except OSError:
            self._peers.pop(address, None)
            raise

    def close(self) -> None:
        """Cancel the calls under way, which raise OSError."""
        self._closed = True
        self._socket.close()


class Unsent(NamedTuple):
    peer: Peer
    data: Data
    into: WriteableBuffer | None
    timer: asyncio.TimerHandle | None


class Link:
    """A client's socket in one event loop, and calls that wait to be sent."""

    def __init__(self, sock: Socket, loop: asyncio.AbstractEventLoop) -> None:
        self.socket = sock
        self.loop = loop
        self.fd = sock.fileno()
        self.unsent: OrderedDict[Outcome, Unsent] = OrderedDict()
        loop.add_reader(self.fd, sock.collect)

    def defer(self, peer: Peer, data: Data, timeout: float | None,
              into: WriteableBuffer | None, future: Outcome) -> None:
        timer = None
        if timeout is not None and timeout < 1e9:
            timer = self.loop.call_later(timeout, self.fail, future,
                                         error_for(errno.ETIME))
        if not self.unsent:
            self.loop.add_writer(self.fd, self.flush)
        self.unsent[future] = Unsent(peer, data, into, timer)

    def flush(self) -> None:
        while self.unsent:
            future, (peer, data, into, timer) = next(iter(self.unsent.items()))
            left = timer.when() - self.loop.time() if timer else None
            try:
                if not (future.done() or
                        self.socket.start(peer, data, left, into, future)):
                    return
            except Exception as error:
                future.set_exception(error)
            self.forget(future)

    def forget(self, future: Outcome) -> None:
        if call := self.unsent.pop(future, None):
            if call.timer:
                call.timer.cancel()
            if not self.unsent:
                self.loop.remove_writer(self.fd)

    async def wait_for_buffers(self, cancelled: Outcome) -> None:
        """Packets that are still queued may be reading the caller's pages."""
        if released := self.socket.release_of(cancelled):
            with suppress(OSError):
                await released

    def fail(self, future: Outcome, error: OSError) -> None:
        self.forget(future)
        if not future.done() and not self.loop.is_closed():
            future.set_exception(error)

    def close(self) -> None:
        # After a fork, the loop and its calls are the parent's.
        if self.socket.closed:
            return
        self.loop.remove_reader(self.fd)
        self.loop.remove_writer(self.fd)
        for future in [*self.unsent, *self.socket.close()]:
            self.fail(future, error_for(errno.ESHUTDOWN))


class AsyncClient(Endpoint):
    """Like Client, for any number of tasks in one event loop at a time."""

    def __init__(self, *, limit: int | None = None) -> None:
        super().__init__(limit)
        self._link: Link | None = None
        self._peers = Peers()
        self._closed = False

    async def call(self, address: Address, data: Data, *,
                   timeout: float | None = None,
                   into: WriteableBuffer | None = None) -> memoryview:
        """Like Client.call(). Cancelling the task cancels the RPC."""
        loop = asyncio.get_running_loop()
        peer = self._peers.get(address) or await self._look_up(address, loop)
        link = self._link
        if link is None or link.loop is not loop or link.socket.closed:
            link = self._join(loop)
        future: Outcome = loop.create_future()
        try:
            if link.unsent or not link.socket.start(peer, data, timeout, into,
                                                    future):
                link.defer(peer, data, timeout, into, future)
            return await future
        except OSError:
            self._peers.pop(address, None)
            raise
        except BaseException as error:
            link.forget(future)
            link.socket.cancel(future)
            if isinstance(error, asyncio.CancelledError):
                await link.wait_for_buffers(future)
            raise
        finally:
            del future      # or its exception and this frame form a cycle

    def close(self) -> None:
        """Cancel the calls under way, which raise OSError."""
        self._closed = True
        if self._link:
            self._link.close()

    async def _look_up(self, address: Address,
                       loop: asyncio.AbstractEventLoop) -> Peer:
        try:
            return self._peers.add(address, socket.AI_NUMERICHOST)
        except socket.gaierror:
            return await loop.run_in_executor(None, self._peers.add, address)

    def _join(self, loop: asyncio.AbstractEventLoop) -> Link:
        if self._closed:
            raise error_for(errno.ESHUTDOWN)
        if self._link and not self._link.socket.closed:
            if self._link.loop.is_running():
                raise RuntimeError("another event loop is using this client")
            self._link.close()
        self._link = Link(Socket(self._limit), loop)
        return self._link
