# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What parent and child may each do after fork()."""

import asyncio
import os
import signal
from functools import partial

import homa
from kit import (ANY_PORT, PATIENCE, Case, fork, in_thread, kill, noise,
                 status_of, wait_for)


class Fork(Case):
    def test_both_go_on_with_a_client_and_its_views(self) -> None:
        address, gate = self.serve_gate(concurrency=2)
        sent = [noise(length, 7) for length in (50_000, 200_000)]
        views = [self.client.call(address, data) for data in sent]
        waiting = in_thread(partial(self.client.call, address, b"hold"))
        gate.held()

        def go_on() -> None:
            for _ in range(20):
                self.assert_echoes(address, 50_000)
            for view, data in zip(views, sent):
                self.assert_same(view, data)
            views.clear()
            self.assert_echoes(address)

        def child() -> None:
            go_on()
            self.client.close()
            self.server.close()

        self.assertEqual(status_of(fork(child)), 0)
        go_on()
        gate.opened.set()
        self.assertEqual(waiting.result(PATIENCE), b"hold")

    def test_a_child_does_not_keep_its_parents_calls_alive(self) -> None:
        address, gate = self.serve_gate()
        go, end = os.pipe(), os.pipe()

        def grandchild() -> None:
            os.close(end[1])
            os.read(end[0], 1)

        def child() -> None:
            view = self.client.call(address, b"kept")
            in_thread(partial(self.client.call, address, b"hold"))
            os.read(go[0], 1)
            fork(grandchild)
            os._exit(view != b"kept")

        for fd in *go, *end:
            self.addCleanup(os.close, fd)
        pid = fork(child)
        request = gate.held()
        os.write(go[1], b"!")
        self.assertEqual(status_of(pid), 0)
        wait_for(lambda: request.time_left() == 0)

    def test_workers_share_a_server_and_end_one_by_one(self) -> None:
        def work() -> None:
            signal.signal(signal.SIGTERM, lambda *_: server.drain())
            server.serve(lambda request: b"%d" % os.getpid())

        def who() -> int:
            return int(self.client.call(server.address, b"?", timeout=30))

        with homa.Server(ANY_PORT) as server:
            drained, killed, last = workers = [fork(work) for _ in range(3)]
            for pid in workers:
                wait_for(lambda: who() == pid)
            os.kill(drained, signal.SIGTERM)
            self.assertEqual(status_of(drained), 0)
            kill(killed)
            self.assertEqual({who() for _ in range(20)}, {last})
            kill(last)

    def test_both_go_on_with_an_asyncio_client(self) -> None:
        address = self.serve()

        async def call() -> None:
            self.assertEqual(await client.call(address, b"?", timeout=30),
                             b"?")

        async def parent() -> None:
            await call()
            self.assertEqual(status_of(fork(lambda: asyncio.run(call()))), 0)
            self.assertEqual(status_of(fork(client.close)), 0)
            await asyncio.wait_for(call(), PATIENCE)

        with homa.AsyncClient() as client:
            asyncio.run(parent())
