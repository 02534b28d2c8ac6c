# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Blocking clients and servers: errors, threads, signals and endings."""

import errno
import math
import os
import select
import signal
import socket
import threading
import time
from functools import partial
from typing import Any, Callable

import homa
from kit import (ANY_PORT, PATIENCE, Case, echo, in_thread, is_in_ioctl, noise,
                 server_rpcs, wait_for)

SILENT_HOST = ("10.9.9.9", 4000)    # see tests/suites/python.sh


class Errors(Case):
    def test_a_deadline_is_a_TimeoutError_and_reaches_the_server(self) -> None:
        address, gate = self.serve_gate()
        timeout = 0.1
        while not gate.seen:    # a slow guest may drop it unread
            with self.assertRaises(TimeoutError) as caught:
                self.client.call(address, b"hold", timeout=timeout)
            timeout *= 2
        self.assertEqual(caught.exception.errno, errno.ETIME)
        request = gate.held()
        wait_for(lambda: request.time_left() == 0)

    def test_a_handler_sees_the_time_left(self) -> None:
        address = self.serve(lambda request: b"%f" % request.time_left())
        for timeout in None, math.inf:
            self.assertEqual(self.client.call(address, b"?", timeout=timeout),
                             b"inf")
        left = float(self.client.call(address, b"?", timeout=1000))
        self.assertTrue(900 < left < 1010, left)

    def test_a_dead_peer_is_a_ConnectionError(self) -> None:
        with open("/proc/sys/net/homa/timeout_ticks", "wb", 0) as setting:
            setting.write(b"300")
            with self.assertRaises(OSError) as caught:
                self.client.call(SILENT_HOST, b"?", timeout=PATIENCE)
            setting.seek(0)
            setting.write(b"0")
        self.assertIs(type(caught.exception), ConnectionError)
        self.assertEqual(caught.exception.errno, errno.ETIMEDOUT)

    def test_a_failing_handler_fails_only_its_call(self) -> None:
        answers: dict[bytes, Any] = {b"none": None, b"text": "", b"empty": b"",
                                     b"good": b"+"}
        address = self.serve(lambda request: answers[bytes(request.data)])
        with self.assertLogs("homa") as logs:
            for data in b"none", b"text", b"empty", b"raise":
                with self.assertRaises(ConnectionResetError):
                    self.client.call(address, data, timeout=30)
        self.assertEqual(len(logs.records), 3)
        self.assertEqual(self.client.call(address, b"good"), b"+")


class Threads(Case):
    def test_threads_share_a_client_and_fill_the_handlers(self) -> None:
        address, gate = self.serve_gate(concurrency=3)
        sent = [b"hold%d" % n for n in range(5)]
        calls = [in_thread(partial(self.client.call, address, data))
                 for data in sent]
        wait_for(lambda: len(gate.seen) >= 3 and server_rpcs(address) == 5)
        self.assertEqual(len(gate.seen), 3)
        gate.opened.set()
        self.assertEqual([bytes(c.result(PATIENCE)) for c in calls], sent)

    def test_a_busy_server_never_reads_what_has_expired(self) -> None:
        address, gate = self.serve_gate()
        call = in_thread(lambda: self.client.call(address, b"hold"))
        gate.held()
        with self.assertRaises(TimeoutError):
            self.client.call(address, b"late", timeout=0.2)
        wait_for(lambda: server_rpcs(address) == 1)
        gate.opened.set()
        call.result(PATIENCE)
        self.client.call(address, b"next")
        self.assertEqual(gate.seen, [b"hold", b"next"])

    def test_close_wakes_waiting_threads(self) -> None:
        address, gate = self.serve_gate(concurrency=2)
        calls = [in_thread(partial(self.client.call, address,
                                   [b"hold", noise(length)]))
                 for length in (0, 2_000_000)]
        requests = [gate.held(), gate.held()]
        self.client.close()
        for call in calls:
            with self.assertRaises(OSError) as caught:
                call.result(PATIENCE)
            self.assertEqual(caught.exception.errno, errno.EBADF)
        wait_for(lambda: not any(r.time_left() for r in requests))
        self.assertRaises(OSError, self.client.call, address, b"?")

    def test_an_exit_in_any_handler_thread_ends_serve(self) -> None:
        main: list[threading.Thread] = []

        def leave(request: homa.Request) -> bytes:
            if threading.current_thread() not in main:
                raise SystemExit(7)
            time.sleep(0.05)
            return b"+"

        def serve() -> None:
            main.append(threading.current_thread())
            server.serve(leave, concurrency=2)

        with homa.Server(ANY_PORT) as server:
            serving = in_thread(serve)
            with self.assertRaises(ConnectionError):
                while True:
                    self.client.call(server.address, b"?", timeout=30)
            self.assertIsInstance(serving.exception(PATIENCE), SystemExit)


class Signals(Case):
    def signal_after(self, condition: Callable[[], object],
                     number: int) -> None:
        def send() -> None:
            condition()
            wait_for(lambda: is_in_ioctl(threading.main_thread()))
            signal.pthread_kill(threading.main_thread().ident or 0, number)

        self.addCleanup(in_thread(send).result, PATIENCE)

    def handle(self, number: int, handler: Callable[..., object]) -> None:
        self.addCleanup(signal.signal, number, signal.signal(number, handler))

    def test_ctrl_c_cancels_a_call(self) -> None:
        address, gate = self.serve_gate(concurrency=2)
        self.handle(signal.SIGINT, signal.default_int_handler)
        held: list[homa.Request] = []
        for length in 0, 2_000_000:
            self.signal_after(lambda: held.append(gate.held()), signal.SIGINT)
            with self.assertRaises(KeyboardInterrupt):
                self.client.call(address, [b"hold", noise(length)])
            wait_for(lambda: held[-1].time_left() == 0)
        gate.opened.set()
        self.assert_echoes(address)

    def test_a_call_goes_on_after_a_handler_that_returns(self) -> None:
        address, gate = self.serve_gate()
        self.handle(signal.SIGUSR1, lambda *_: gate.opened.set())
        self.signal_after(gate.held, signal.SIGUSR1)
        self.assertEqual(self.client.call(address, b"hold"), b"hold")
        self.assertEqual(gate.seen, [b"hold"])

    def test_a_handler_may_close_the_client_that_it_interrupts(self) -> None:
        address, gate = self.serve_gate()
        self.handle(signal.SIGUSR1, lambda *_: self.client.close())
        self.signal_after(gate.held, signal.SIGUSR1)
        with self.assertRaises(OSError) as caught:
            self.client.call(address, b"hold")
        self.assertEqual(caught.exception.errno, errno.EBADF)

    def test_ctrl_c_ends_serve_and_a_handler_may_drain(self) -> None:
        self.handle(signal.SIGINT, signal.default_int_handler)
        self.handle(signal.SIGTERM, lambda *_: server.drain())
        with homa.Server(ANY_PORT) as server:
            served = partial(self.client.call, server.address, b"?")
            self.signal_after(served, signal.SIGINT)
            self.assertRaises(KeyboardInterrupt, server.serve, echo)
            self.signal_after(served, signal.SIGTERM)
            server.serve(echo)
            self.assertRaises(ConnectionRefusedError, served)


class Ports(Case):
    def test_drain_finishes_what_came_and_leaves_the_rest(self) -> None:
        address, gate = self.serve_gate()
        calls = [in_thread(partial(self.client.call, address, b"hold"))
                 for _ in range(3)]
        wait_for(lambda: server_rpcs(address) == 3)
        self.server.drain()
        self.assertRaises(ConnectionRefusedError, self.client.call, address,
                          b"new", timeout=30)
        gate.opened.set()
        for call in calls:
            self.assertEqual(call.result(PATIENCE), b"hold")
        self.serving.result(PATIENCE)

    def test_close_refuses_what_is_unread(self) -> None:
        address, gate = self.serve_gate()
        read = in_thread(partial(self.client.call, address, b"hold"))
        gate.held()
        unread = in_thread(partial(self.client.call, address, b"unread"))
        wait_for(lambda: server_rpcs(address) == 2)
        self.server.close()
        self.assertRaises(ConnectionRefusedError, unread.result, PATIENCE)
        gate.opened.set()
        self.assertEqual(read.result(PATIENCE), b"hold")

    def test_serve_returns_at_once_after_drain(self) -> None:
        server = homa.Server(ANY_PORT)
        server.drain()
        in_thread(lambda: server.serve(echo)).result(PATIENCE)

    def test_only_reuse_port_shares_a_port(self) -> None:
        address = ("127.0.0.1", 4000)
        self.serve(lambda _: b"a", homa.Server(address, reuse_port=True))
        self.serve(lambda _: b"b", homa.Server(address, reuse_port=True))
        seen: set[bytes] = set()

        def both_answer() -> bool:
            seen.add(bytes(self.client.call(address, b"?")))
            return seen == {b"a", b"b"}

        wait_for(both_answer)
        with self.assertRaises(OSError) as caught:
            homa.Server(address)
        self.assertEqual(caught.exception.errno, errno.EADDRINUSE)

    def test_a_passed_descriptor_serves_calls_that_waited(self) -> None:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM, 146) as launcher:
            launcher.bind(("127.0.0.1", 4001))
            call = in_thread(partial(self.client.call, launcher.getsockname(),
                                     b"early"))
            select.select([launcher], [], [], PATIENCE)
            self.serve(server=homa.Server(os.dup(launcher.fileno())))
            self.assertEqual(call.result(PATIENCE), b"early")
        with socket.socket() as tcp:
            self.assertRaises(ValueError, homa.Server, tcp.fileno())
            tcp.getsockname()
