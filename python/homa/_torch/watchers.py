# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Threads that wait for work, to complete its future.

No job waits for a thread, since a future's callback may itself wait for
another future. The standard pools have a limit, and would hold up the exit.
"""

import threading
from queue import SimpleQueue
from typing import Callable, Optional


class Watchers:
    def __init__(self) -> None:
        self._jobs: SimpleQueue[Optional[Callable[[], None]]] = SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._threads: list[threading.Thread] = []

    def run(self, job: Callable[[], None]) -> None:
        self._jobs.put(job)
        if not self._idle.acquire(blocking=False):
            thread = threading.Thread(target=self._serve, name="homa-future",
                                      daemon=True)
            thread.start()
            self._threads.append(thread)

    def _serve(self) -> None:
        while job := self._jobs.get():
            job()
            # An idle thread must not keep the job's tensors.
            del job
            self._idle.release()

    def stop(self) -> None:
        threads, self._threads = self._threads, []
        for _ in threads:
            self._jobs.put(None)
        for thread in threads:
            if thread is not threading.current_thread():
                thread.join()
