# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Clients and servers in an event loop."""

import asyncio
import errno
import subprocess
import unittest
from typing import Any, Awaitable, Callable

import homa
from kit import (ANY_PORT, PATIENCE, Address, Case, async_echo, noise,
                 server_rpcs, until)

SEND_MEMORY = "/proc/sys/net/homa/wmem_max"


class Asyncio(Case, unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self) -> None:
        loop = asyncio.get_running_loop()
        loop.set_debug(False)
        complaints: list[object] = []
        loop.set_exception_handler(lambda _, what: complaints.append(what))
        self.addCleanup(self.assertEqual, complaints, [])
        self.caller = self.enterContext(homa.AsyncClient())
        self.held: list[homa.Request] = []
        self.opened = asyncio.Event()

    async def hold(self, request: homa.Request) -> memoryview:
        self.held.append(request)
        await self.opened.wait()
        return request.data

    def start(self, handler: Callable[[homa.Request], Awaitable[Any]],
              concurrency: int = 64) -> Address:
        self.listener = self.enterContext(homa.AsyncServer(ANY_PORT))
        self.task = asyncio.create_task(
            self.listener.serve(handler, concurrency=concurrency))
        return self.listener.address

    def call(self, address: Address, data: Any,
             **options: Any) -> "asyncio.Task[memoryview]":
        return asyncio.create_task(self.caller.call(address, data, **options))

    def limit_send_memory(self) -> None:
        """Of the sockets that are opened from now on."""
        def write(value: str) -> None:
            with open(SEND_MEMORY, "w") as file:
                file.write(value)

        with open(SEND_MEMORY) as file:
            self.addCleanup(write, file.read())
        write("100000")

    async def test_calls_of_all_sizes_share_a_loop(self) -> None:
        port = self.start(async_echo)[1]
        sent = [noise(length, n) for n, length in enumerate(
            [16 << 20, 1_000_001, 65_537, 65_536] + [100] * 40)]
        calls = [self.call(("localhost", port), data) for data in sent]
        for call, data in zip(calls, sent):
            self.assert_same(await call, data)

    async def test_errors_are_those_of_a_blocking_call(self) -> None:
        async def fail(request: homa.Request) -> None:
            raise KeyError()

        with self.assertRaises(TimeoutError):
            await self.call(self.start(self.hold), b"?", timeout=0.1)
        with self.assertRaises(ConnectionRefusedError):
            await self.call(("127.0.0.1", 4999), b"?")
        with self.assertLogs("homa"), self.assertRaises(ConnectionResetError):
            await self.call(self.start(fail), b"?", timeout=30)

    async def test_async_with_and_the_socket_modules_addresses(self) -> None:
        async with homa.AsyncServer(("::1", 0, 0, 0)) as server, \
                homa.AsyncClient() as client:
            self.task = asyncio.create_task(server.serve(async_echo))
            address = "::1", server.address[1], 0, 0
            self.assertEqual(await client.call(address, b"?"), b"?")
        with self.assertRaises(OSError):
            await client.call(address, b"?")
        await self.task

    async def test_cancelling_a_task_cancels_its_RPC(self) -> None:
        address = self.start(self.hold)
        data, place = bytearray(2_000_000), bytearray(2_000_000)
        calls = [self.call(address, b"?"),
                 self.call(address, data, into=place)]
        await until(lambda: len(self.held) == 2)
        self.assertRaises(BufferError, data.clear)
        self.assertRaises(BufferError, place.clear)
        for call in calls:
            call.cancel()
        await until(lambda: not any(r.time_left() for r in self.held))
        self.assertTrue(all(call.cancelled() for call in calls))
        self.opened.set()
        await self.call(address, b"next")
        data.clear()
        place.clear()

    async def test_a_cancelled_call_outlasts_its_queued_packets(self) -> None:
        def qdisc(words: str) -> bytes:
            return subprocess.check_output(f"tc -s qdisc {words}".split())

        address, data = self.start(self.hold), bytearray(3_000_000)
        qdisc("add dev lo root tbf rate 1mbit burst 70000 limit 1000000")
        self.addCleanup(qdisc, "del dev lo root")
        call = self.call(address, data)
        await until(lambda: b"backlog 0b" not in qdisc("show dev lo"))
        call.cancel()
        with self.assertRaises(asyncio.CancelledError):
            await call
        data.clear()

    async def test_a_full_server_never_reads_what_was_cancelled(self) -> None:
        address = self.start(self.hold, concurrency=2)
        calls = [self.call(address, b"first") for _ in range(2)]
        await until(lambda: len(self.held) == 2)
        gone = self.call(address, b"gone")
        calls.append(self.call(address, b"last"))
        await until(lambda: server_rpcs(address) == 4)
        gone.cancel()
        await until(lambda: server_rpcs(address) == 3)
        self.opened.set()
        await asyncio.gather(*calls)
        self.assertEqual([bytes(request.data) for request in self.held],
                         [b"first", b"first", b"last"])

    async def test_calls_wait_for_send_memory_in_their_time(self) -> None:
        self.limit_send_memory()
        address = self.start(self.hold)
        sent = [noise(60_000, n) for n in range(12)]
        calls = [self.call(address, data) for data in sent]
        late = self.call(address, b"late", timeout=0.2)
        gone = self.call(address, b"gone")
        with self.assertRaises(TimeoutError):
            await late
        gone.cancel()
        self.assertLess(len(self.held), len(sent))
        self.opened.set()
        for call, data in zip(calls, sent):
            self.assert_same(await call, data)
        await self.call(address, b"next")
        self.assertEqual(len(self.held), len(sent) + 1)

    async def test_a_reply_beyond_send_memory_spares_the_loop(self) -> None:
        self.limit_send_memory()
        address = self.start(async_echo, concurrency=1)
        data, place = noise(3_000_000), bytearray(3_000_000)
        # With no place of its own, the response waits for this very loop.
        for into in None, place:
            self.assert_same(await self.call(address, data, into=into), data)
        self.assertTrue(place == data)

    async def test_close_fails_calls_both_sent_and_unsent(self) -> None:
        self.limit_send_memory()
        address = self.start(self.hold)
        calls = [self.call(address, noise(60_000)) for _ in range(12)]
        await until(lambda: self.held)
        self.caller.close()
        for call in [*calls, self.call(address, b"?")]:
            with self.assertRaises(OSError) as caught:
                await asyncio.wait_for(call, PATIENCE)
            self.assertEqual(caught.exception.errno, errno.EBADF)
        await until(lambda: not any(r.time_left() for r in self.held))

    async def test_drain_finishes_what_came(self) -> None:
        address = self.start(self.hold, concurrency=2)
        calls = [self.call(address, b"?") for _ in range(4)]
        await until(lambda: server_rpcs(address) == 4)
        self.listener.drain()
        with self.assertRaises(ConnectionRefusedError):
            await self.call(address, b"new", timeout=30)
        self.assertFalse(self.task.done())
        self.opened.set()
        await asyncio.gather(*calls)
        await asyncio.wait_for(self.task, PATIENCE)

    async def test_cancelling_serve_cancels_its_handlers(self) -> None:
        call = self.call(self.start(self.hold), b"?", timeout=30)
        await until(lambda: self.held)
        self.task.cancel()
        with self.assertRaises(ConnectionResetError):
            await call
        await until(self.task.cancelled)
        self.assertEqual(len(asyncio.all_tasks()), 1)

    async def test_a_client_serves_one_loop_at_a_time(self) -> None:
        address = self.start(async_echo)

        def elsewhere() -> memoryview:
            return asyncio.run(self.caller.call(address, b"?"))

        for _ in range(2):
            self.assertEqual(await asyncio.to_thread(elsewhere), b"?")
        await self.call(address, b"?")
        with self.assertRaises(RuntimeError):
            await asyncio.to_thread(elsewhere)
