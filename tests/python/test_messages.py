# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What can be sent, and how long what arrives stays valid."""

import array
import ctypes
import errno
import gc
import os
import socket
import tracemalloc
from typing import Any

import homa
from kit import ANY_PORT, Case, noise


def where(view: memoryview) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(view))


def mapped_bytes() -> int:
    with open("/proc/self/statm") as file:
        return int(file.read().split()[0]) * os.sysconf("SC_PAGESIZE")


class Messages(Case):
    def test_sizes_around_every_boundary_echo(self) -> None:
        address = self.serve()
        for length in 1, 65_536, 65_537, 300_000, 1_000_000, 1_000_001:
            self.assert_echoes(address, length)

    def test_16_MB_echo_with_no_copy_in_python(self) -> None:
        address = self.serve()
        for length in 60_000, 900_000, 16 << 20:
            message = noise(length)
            self.assert_echoes(address)
            tracemalloc.start()
            response = self.client.call(address, message)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            self.assert_same(response, message)
            self.assertLess(peak, 30_000)

    def test_any_buffer_or_list_of_buffers_is_sent(self) -> None:
        numbers = array.array("q", range(100))
        parts: list[Any] = [b"a", bytearray(b"b"), b"", numbers,
                            memoryview(b"xcx")[1:2]]
        self.assertEqual(self.client.call(self.serve(), parts),
                         b"ab" + numbers.tobytes() + b"c")
        numbers.append(0)   # which fails while it is lent

    def test_bad_arguments_raise_and_send_nothing(self) -> None:
        address, gate = self.serve_gate()
        lent = bytearray(b"x")
        mistakes: list[tuple[type[Exception], Any, dict[str, Any]]] = [
            (ValueError, b"", {}), (ValueError, [], {}),
            (ValueError, [lent] * 1025, {}), (TypeError, "text", {}),
            (TypeError, [lent, None], {}),
            (BufferError, memoryview(b"abcd")[::2], {}),
            (BufferError, lent, {"into": b"constant"}),
            (ValueError, lent, {"timeout": float("nan")}),
            (TimeoutError, lent, {"timeout": 0})]
        for kind, data, options in mistakes:
            with self.assertRaises(kind):
                self.client.call(address, data, **options)
        with self.assertRaises(ValueError):
            self.client.call(("127.0.0.1", 65536 + address[1]), lent)
        self.client.call(address, b"last")
        self.assertEqual(gate.seen, [b"last"])
        lent.clear()

    def test_a_response_lands_in_the_callers_buffer(self) -> None:
        address = self.serve()
        place = array.array("i", bytes(2_000_000))
        for length in 10, 1_500_000:
            response = self.client.call(address, noise(length), into=place)
            self.assert_same(response, noise(length))
            self.assertEqual(where(response), place.buffer_info()[0])
        with self.assertRaises(OSError) as caught:
            self.client.call(address, b"too long", into=bytearray(7))
        self.assertEqual(caught.exception.errno, errno.EMSGSIZE)

    def test_limits_hold_at_both_ends(self) -> None:
        strict = self.serve(server=homa.Server(ANY_PORT, limit=1_000_000))
        with homa.Client(limit=1_000_000) as modest:
            for client, address in ((self.client, strict),
                                    (modest, self.serve())):
                with self.assertRaises(OSError) as caught:
                    client.call(address, noise(1_000_001))
                self.assertEqual(caught.exception.errno, errno.EMSGSIZE)

    def test_both_families_and_names_reach_a_server(self) -> None:
        port = self.serve(lambda request: repr(request.peer[0]).encode(),
                          homa.Server(("", 0)))[1]
        for host, seen in ("localhost", b"'127.0.0.1'"), ("::1", b"'::1'"):
            self.assertEqual(self.client.call((host, port), b"?"), seen)
        with self.assertRaises(socket.gaierror):
            self.client.call(("", port), b"?")


class Lifetimes(Case):
    def test_views_outlive_later_calls_and_both_sockets(self) -> None:
        kept: list[homa.Request] = []

        def keep(request: homa.Request) -> memoryview:
            kept.append(request)
            return request.data

        address = self.serve(keep)
        sent = [noise(length, n) for n, length in
                enumerate([10, 60_000, 200_000, 1_200_000] * 2)]
        tails = [self.client.call(address, data)[1:] for data in sent]
        self.client.close()
        self.server.close()
        self.serving.result()
        del self.client
        gc.collect()
        for data, tail, request in zip(sent, tails, kept, strict=True):
            self.assert_same(tail, data[1:])
            self.assert_same(request.data, data)
            self.assertEqual(request.time_left(), 0)
        # The views keep their memory, but not the port.
        with homa.Client() as client:
            self.assertRaises(ConnectionRefusedError, client.call, address,
                              b"?", timeout=30)

    def test_keeping_more_than_the_pool_stalls_nothing(self) -> None:
        address = self.serve(lambda r: noise(33_000, int(bytes(r.data))))
        kept = [self.client.call(address, b"%d" % n, timeout=30)
                for n in range(1100)]
        for n, response in enumerate(kept):
            self.assert_same(response, noise(33_000, n))

    def test_space_is_reused_once_a_view_goes(self) -> None:
        address = self.serve()
        places = {where(self.client.call(address, noise(60_000)))
                  for _ in range(50)}
        self.assertLess(len(places), 10)

    def test_closed_and_forgotten_clients_leave_nothing(self) -> None:
        address = self.serve()
        self.assert_echoes(address)
        descriptors, memory = os.listdir("/proc/self/fd"), mapped_bytes()
        closed = []
        for _ in range(10):
            homa.Client().call(address, b"forgotten")
            with homa.Client() as client:
                view = client.call(address, b"closed")
            closed.append(client)
            view.release()
        self.assertEqual(os.listdir("/proc/self/fd"), descriptors)
        self.assertLess(mapped_bytes() - memory, 32 << 20)
