# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A failure reaches every rank, and says whose it was."""

import os
import signal
from datetime import timedelta

import torch  # type: ignore
import torch.distributed as dist  # type: ignore
from cases import flag, on_ranks, raises, wait_for

SHORT = timedelta(seconds=1)


def stay_until_all_are_done(*ranks: int) -> None:
    """Leaving would give the others a second reason to fail."""
    flag(f"done{os.environ['RANK']}").touch()
    wait_for(lambda: all(flag(f"done{rank}").exists() for rank in ranks))


@on_ranks(4, killed=2)
def a_killed_rank_is_named_though_its_child_lives() -> None:
    if dist.get_rank() == 2:
        done = [flag(f"done{rank}") for rank in (0, 1, 3)]
        wait_for(lambda: all(flag(f"in{rank}").exists() for rank in (0, 1, 3)))
        if os.fork() == 0:
            wait_for(lambda: all(each.exists() for each in done))
        os.kill(os.getpid(), signal.SIGKILL)
    work = dist.all_reduce(torch.ones(500_000), async_op=True)
    future = work.get_future()
    flag(f"in{dist.get_rank()}").touch()
    with raises(dist.DistBackendError, "rank 2"):
        work.wait(timedelta(seconds=120))
    with raises(RuntimeError, "rank 2"):
        future.wait()
    with raises(dist.DistBackendError, "rank 2"):
        dist.barrier()
    stay_until_all_are_done(0, 1, 3)


@on_ranks(2)
def timeouts_name_the_late_rank() -> None:
    first, second = dist.new_group(), dist.new_group()
    if dist.get_rank() == 0:
        dist.set_timeout(SHORT, first)
        with raises(dist.DistBackendError, "rank 1"):
            dist.all_reduce(torch.ones(1), group=first)
        with raises(dist.DistBackendError, "rank 1"):
            dist.monitored_barrier(second, SHORT)
    stay_until_all_are_done(0, 1)
    dist.barrier()


@on_ranks(2)
def a_group_keeps_the_timeout_that_it_was_made_with() -> None:
    group = dist.new_group(timeout=timedelta(seconds=10))
    if dist.get_rank() == 0:
        with raises(dist.DistBackendError, "rank 1"):
            dist.barrier(group, async_op=True).wait(timedelta(seconds=120))
    stay_until_all_are_done(0, 1)


@on_ranks(2)
def mismatched_calls_fail_on_both_ranks() -> None:
    with raises(dist.DistBackendError, "rank"):
        dist.all_reduce(torch.ones(1 + dist.get_rank()))
    stay_until_all_are_done(0, 1)


@on_ranks(2)
def an_abort_ends_the_waits_on_every_rank() -> None:
    rank = dist.get_rank()
    future = dist.irecv(torch.ones(1), 1 - rank).get_future()
    flag(f"in{rank}").touch()
    if rank == 1:
        wait_for(flag("in0").exists)
        dist.distributed_c10d._abort_process_group()
    with raises(RuntimeError, "abort"):
        future.wait()
    stay_until_all_are_done(0, 1)
