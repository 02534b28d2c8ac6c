# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Runs a function on several of the fabric's hosts.

Importing PyTorch takes a guest a minute, so ranks are forks of one process.
"""

import itertools
import json
import os
import signal
import sys
import tempfile
import traceback
from datetime import timedelta
from typing import IO, Any, Callable, Optional

import torch.distributed as dist  # type: ignore

# Only a test that hangs should come near these.
TIMEOUT = timedelta(seconds=300)
LIFETIME_SECONDS = 900

ports = itertools.count(29500)


def enter(host: str) -> None:
    for path in f"/run/netns/{host}", f"/run/uts/{host}":
        with open(path) as namespace:
            os.setns(namespace)  # type: ignore


def be_rank(body: Callable[[], Any], backend: Optional[str],
            result: IO[str]) -> None:
    """SystemExit passes through, to end the process as a script's would."""
    status = 1
    try:
        signal.alarm(LIFETIME_SECONDS)
        enter(f"node{os.environ['RANK']}")
        if backend:
            dist.init_process_group(backend, timeout=TIMEOUT)
        json.dump(body(), result)
        if dist.is_initialized():
            dist.destroy_process_group()
        status = 0
    except (Exception, KeyboardInterrupt):
        result.write(traceback.format_exc())
    for stream in result, sys.stdout, sys.stderr:
        stream.flush()
    os._exit(status)


def launch(body: Callable[[], Any], size: int, backend: Optional[str] = "homa",
           killed: Optional[int] = None) -> list[Any]:
    """Returns what `body` did on each rank. Rank `killed` must be killed."""
    os.environ.update(MASTER_ADDR="node0", MASTER_PORT=str(next(ports)),
                      WORLD_SIZE=str(size))
    sys.stdout.flush()
    results = [tempfile.TemporaryFile("w+") for _ in range(size)]
    running = {}
    for rank, result in enumerate(results):
        os.environ["RANK"] = str(rank)
        if not (pid := os.fork()):
            be_rank(body, backend, result)
        running[pid] = rank

    while running:
        pid, ending = os.wait()
        rank, status = running.pop(pid), os.waitstatus_to_exitcode(ending)
        results[rank].seek(0)
        if status != (-signal.SIGKILL if rank == killed else 0):
            for pid in running:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
            raise AssertionError(
                f"rank {rank} ended with {status}\n{results[rank].read()}")
    return [json.loads(result.read() or "null") for result in results]
