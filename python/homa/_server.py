# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Answering calls, from threads or from asyncio.

A server holds only its name, in a socket with no pool. Each serve() adopts a
sibling of that, so forked workers share no state, and a parent that does not
serve attracts no requests. A request is read only when a handler can start on
it, which leaves the queue with the kernel, where it can be shed.
"""

from __future__ import annotations

import asyncio
import errno
import logging
import random
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Awaitable, Callable, Optional

from ._address import look_up
from ._core import PROTOCOL, Request, Socket, error_for
from ._types import Address, Data, Endpoint

Handler = Callable[[Request], Optional[Data]]
AsyncHandler = Callable[[Request], Awaitable[Optional[Data]]]

FREE_PORTS = range(16384, 32768)    # those above are for clients

log = logging.getLogger("homa")


def open_socket(*families: int) -> socket.socket:
    """Returns one of the first family that this host has."""
    for family in families:
        try:
            return socket.socket(family, socket.SOCK_DGRAM, PROTOCOL)
        except OSError as error:
            if error.errno not in (errno.EAFNOSUPPORT, errno.EPROTONOSUPPORT):
                raise
    raise error_for(errno.ENOPKG)


def bind(sock: socket.socket, host: str, port: int, scope: int) -> None:
    sock.bind((host, port, 0, scope) if scope else (host, port))


def bind_any(sock: socket.socket, host: str, scope: int) -> None:
    first = random.SystemRandom().randrange(len(FREE_PORTS))
    for step in range(len(FREE_PORTS)):
        try:
            return bind(sock, host, FREE_PORTS[first - step], scope)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
    raise error_for(errno.EADDRINUSE)


def listen(address: Address, reuse_port: bool) -> socket.socket:
    host, port = address[:2]
    scope = 0
    if host:
        host, scope = look_up(address)
        sock = open_socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    else:
        sock = open_socket(socket.AF_INET6, socket.AF_INET)
    try:
        if not port:
            bind_any(sock, host, scope)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, reuse_port)
        if port:
            bind(sock, host, port, scope)
    except BaseException:
        sock.close()
        raise
    return sock


def take_over(fd: int) -> socket.socket:
    sock = socket.socket(fileno=fd)
    if sock.proto != PROTOCOL:
        sock.detach()
        raise ValueError(f"descriptor {fd} is not a Homa socket")
    sock.set_inheritable(False)
    return sock


class Listener(Endpoint):
    def __init__(self, address: Address | int, *, reuse_port: bool = False,
                 limit: int | None = None) -> None:
        """Bind a host and port, or take over a bound socket's descriptor.

        The host "" means every address, and port 0 any free one. A request of
        more than limit bytes is refused.
        """
        super().__init__(limit)
        self._listener = (take_over(address) if isinstance(address, int) else
                          listen(address, reuse_port))
        self.address: tuple[str, int] = self._listener.getsockname()[:2]
        self._serving: set[Socket] = set()
        self._closed = False

    def fileno(self) -> int:
        """The descriptor to pass to another process that is to serve."""
        return self._listener.fileno()

    def drain(self) -> None:
        """Take no new requests; serve() returns once the rest are answered.

        Like close(), it is safe in any thread and in a signal handler.
        """
        self._listener.close()
        for sock in self._serving.copy():
            sock.drain()

    def close(self) -> None:
        """Refuse unread requests too; serve() returns when its handlers do."""
        self._closed = True
        self._listener.close()
        for sock in self._serving.copy():
            sock.shutdown()

    def _open(self, concurrency: int) -> Socket | None:
        """Returns None after drain() or close(), however they interleave."""
        if concurrency < 1:
            raise ValueError("concurrency is at least 1")
        try:
            sock = Socket(self._limit, self._listener)
        except OSError:
            if self.fileno() < 0:
                return None
            raise
        self._serving.add(sock)
        if self._closed:
            sock.shutdown()
        elif self.fileno() < 0:
            sock.drain()
        return sock


def answer_all(sock: Socket, handler: Handler) -> None:
    while True:
        try:
            request = sock.receive(True)
        except EOFError:
            return
        if request is None:
            continue
        try:
            if (response := handler(request)) is not None:
                sock.reply(request, response, True)
        except Exception:
            log.exception("a request from %s failed", request.peer)
        finally:
            sock.finish(request)
            request = response = None


class Server(Listener):
    """A port on which functions answer requests."""

    def serve(self, handler: Handler, *, concurrency: int = 1) -> None:
        """Answer each request with what handler returns, until drained.

        That many threads run it, of which the caller is one. If it returns
        None or raises, the call fails with ConnectionResetError.
        """
        if (sock := self._open(concurrency)) is None:
            return
        failures: list[BaseException] = []

        def assist(sock: Socket) -> None:
            try:
                answer_all(sock, handler)
            except BaseException as error:
                failures.append(error)
                sock.close()

        threads = [threading.Thread(target=assist, args=[sock], daemon=True)
                   for _ in range(concurrency - 1)]
        try:
            for thread in threads:
                thread.start()
            answer_all(sock, handler)
            for thread in threads:
                thread.join()
        finally:
            sock.close()
            self._serving.discard(sock)
        if failures:
            raise failures[0]


class Dispatcher:
    """Gives each request a task, and reads none while it has enough."""

    def __init__(self, sock: Socket, handler: AsyncHandler,
                 concurrency: int) -> None:
        self.socket = sock
        self.handler = handler
        self.concurrency = concurrency
        self.fd = sock.fileno()
        self.loop = asyncio.get_running_loop()
        self.tasks: dict[Request, asyncio.Task[None]] = {}
        self.ended: asyncio.Future[None] = self.loop.create_future()
        self.senders = ThreadPoolExecutor(concurrency, "homa")

    async def run(self) -> None:
        self.loop.add_reader(self.fd, self.read)
        try:
            await self.ended
            await self.join()
        finally:
            self.ended.cancel()
            self.loop.remove_reader(self.fd)
            self.socket.close()
            self.senders.shutdown(wait=False)
            for task in self.tasks.values():
                task.cancel()
            await self.join()

    async def join(self) -> None:
        if self.tasks:
            await asyncio.wait(self.tasks.values())

    def read(self) -> None:
        """One for each turn of the loop, so that the last has started."""
        if self.ended.done():
            return
        request = None
        try:
            request = self.socket.receive(False)
        except EOFError:
            self.loop.remove_reader(self.fd)
            self.ended.set_result(None)
        except OSError as error:
            self.ended.set_exception(error)
        if request is None:
            return
        task = self.loop.create_task(self.answer(request))
        if not task.done():     # as an eager task may be
            self.tasks[request] = task
            if len(self.tasks) == self.concurrency:
                self.loop.remove_reader(self.fd)

    async def answer(self, request: Request) -> None:
        try:
            response = await self.handler(request)
            # Only a thread can wait for one reply without reading requests.
            if not (response is None or
                    self.socket.reply(request, response, False)):
                await self.loop.run_in_executor(
                    self.senders, self.socket.reply, request, response, True)
        except Exception:
            log.exception("a request from %s failed", request.peer)
        finally:
            self.socket.finish(request)
            if len(self.tasks) == self.concurrency and not self.ended.done():
                self.loop.add_reader(self.fd, self.read)
            self.tasks.pop(request, None)


class AsyncServer(Listener):
    """A port on which coroutines answer requests."""

    async def serve(self, handler: AsyncHandler, *,
                    concurrency: int = 64) -> None:
        """Like Server.serve(), with a task for each of that many requests.

        Cancelling it cancels them, and fails their calls.
        """
        if (sock := self._open(concurrency)) is None:
            return
        try:
            await Dispatcher(sock, handler, concurrency).run()
        finally:
            self._serving.discard(sock)
