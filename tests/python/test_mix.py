# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A seeded mix of both kinds of client and server. HOMA_SEED changes it."""

import asyncio
import os
import random
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Iterator

import homa
from kit import SEED, Case, in_thread, noise

ADDRESS = ("127.0.0.1", 4002)
CALLS = int(os.environ.get("HOMA_CALLS", 60))      # for each of six callers


@dataclass
class Draw:
    head: bytes     # names the call
    body: bytes
    timeout: float | None
    into: bytearray | None
    keep: bool

    @staticmethod
    def of(rng: random.Random) -> "Draw":
        longest = rng.choices([100, 70_000, 1_300_000], [10, 6, 1])[0]
        body = noise(rng.randrange(longest), rng.randrange(100_000))
        return Draw(rng.randbytes(8), body,
                    rng.uniform(0, 0.03) if rng.random() < 0.3 else None,
                    bytearray(len(body) + 8) if rng.random() < 0.3 else None,
                    rng.random() < 0.3)


@contextmanager
def may_expire(timeout: float | None) -> Iterator[None]:
    start = time.monotonic()
    try:
        yield
    except TimeoutError:
        if timeout is None or time.monotonic() - start < timeout:
            raise


class Mix(Case):
    def answer(self, request: homa.Request) -> list[memoryview]:
        self.ran.append(bytes(request.data[:8]))
        return [request.data[8:], request.data[:8]]

    async def async_answer(self, request: homa.Request) -> list[memoryview]:
        await asyncio.sleep(request.data[0] % 4 / 1000)
        return self.answer(request)

    def check(self, draw: Draw, response: memoryview) -> None:
        self.assert_same(response, draw.body + draw.head)
        self.answered.append(draw.head)
        if draw.keep:
            self.kept.append((draw, response))

    def thread(self, rng: random.Random) -> None:
        for draw in (Draw.of(rng) for _ in range(CALLS)):
            with may_expire(draw.timeout):
                self.check(draw, self.client.call(
                    ADDRESS, [draw.head, draw.body], timeout=draw.timeout,
                    into=draw.into))

    async def task(self, client: homa.AsyncClient, rng: random.Random) -> None:
        for draw in (Draw.of(rng) for _ in range(CALLS)):
            limits = rng.sample([draw.timeout, None], 2)
            with may_expire(draw.timeout):
                self.check(draw, await asyncio.wait_for(
                    client.call(ADDRESS, [draw.head, draw.body],
                                timeout=limits[0], into=draw.into), limits[1]))

    async def tasks_and_restarts(self) -> None:
        with homa.AsyncClient() as client:
            work = asyncio.gather(*(
                self.task(client, random.Random(f"{SEED} task {n}"))
                for n in range(4)))
            while not work.done():
                server = homa.AsyncServer(ADDRESS, reuse_port=True)
                serving = asyncio.create_task(
                    server.serve(self.async_answer, concurrency=2))
                await asyncio.wait([work], timeout=0.3)
                server.drain()
                await serving
            await work

    def test_every_call_is_right_and_runs_once(self) -> None:
        self.ran: list[bytes] = []
        self.answered: list[bytes] = []
        self.kept: list[tuple[Draw, memoryview]] = []
        self.serve(self.answer, homa.Server(ADDRESS, reuse_port=True), 2)
        threads = [in_thread(partial(self.thread,
                                     random.Random(f"{SEED} thread {n}")))
                   for n in range(2)]
        asyncio.run(self.tasks_and_restarts())
        for thread in threads:
            thread.result()
        for draw, response in self.kept:
            self.assert_same(response, draw.body + draw.head)
        self.assertEqual(set(Counter(self.ran).values()), {1})
        self.assertLessEqual(set(self.answered), set(self.ran))
        self.assertGreater(len(self.answered), 3 * CALLS)
