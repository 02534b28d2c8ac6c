# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Servers, processes and waits for the tests."""

import asyncio
import json
import os
import random
import signal
import subprocess
import threading
import time
import traceback
import unittest
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, Callable, TypeVar

import homa

T = TypeVar("T")
Address = tuple[str, int]

ANY_PORT = ("127.0.0.1", 0)
PATIENCE = 60
SEED = int(os.environ.get("HOMA_SEED", 1))
NOISE = random.Random(SEED).randbytes(100_003) * 170


def noise(length: int, offset: int = 0) -> bytes:
    return NOISE[offset:offset + length]


def echo(request: homa.Request) -> memoryview:
    return request.data


async def async_echo(request: homa.Request) -> memoryview:
    return request.data


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


async def until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(0.01)


def in_thread(function: Callable[[], T]) -> "Future[T]":
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def fork(function: Callable[[], object]) -> int:
    if pid := os.fork():
        return pid
    try:
        function()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def status_of(pid: int) -> int:
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def kill(pid: int) -> None:
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)


def is_in_ioctl(thread: threading.Thread) -> bool:
    with open(f"/proc/self/task/{thread.native_id}/syscall") as file:
        return file.read().startswith("16 ")


def server_rpcs(address: Address) -> int:
    """How many RPCs the kernel has on that port, read or not."""
    shown: Any = json.loads(
        subprocess.check_output(["homactl", "rpcs", "--json"]))
    return sum(rpc["local_port"] == address[1] for rpc in shown)


class Gate:
    """A handler that echoes, but holds requests for b"hold" until opened."""

    def __init__(self) -> None:
        self.seen: list[bytes] = []
        self.opened = threading.Event()
        self._held: SimpleQueue[homa.Request] = SimpleQueue()

    def __call__(self, request: homa.Request) -> memoryview:
        self.seen.append(bytes(request.data[:16]))
        if request.data[:4] == b"hold":
            self._held.put(request)
            self.opened.wait()
        return request.data

    def held(self) -> homa.Request:
        return self._held.get(timeout=PATIENCE)


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.client = self.enterContext(homa.Client())

    def serve(self, handler: Callable[[homa.Request], Any] = echo,
              server: homa.Server | None = None,
              concurrency: int = 1) -> Address:
        chosen = self.server = server or homa.Server(ANY_PORT)
        self.serving = in_thread(
            lambda: chosen.serve(handler, concurrency=concurrency))
        self.addCleanup(self.serving.result, PATIENCE)
        self.addCleanup(chosen.close)
        return chosen.address

    def serve_gate(self, concurrency: int = 1) -> tuple[Address, Gate]:
        gate = Gate()
        address = self.serve(gate, concurrency=concurrency)
        self.addCleanup(gate.opened.set)
        return address, gate

    def assert_same(self, got: memoryview, wanted: bytes) -> None:
        # Comparing with a memoryview goes byte by byte.
        self.assertTrue(len(got) == len(wanted) and wanted.startswith(got),
                        f"{len(got)} bytes differ from the {len(wanted)} sent")

    def assert_echoes(self, address: Address, length: int = 100) -> None:
        self.assert_same(self.client.call(address, noise(length)),
                         noise(length))
