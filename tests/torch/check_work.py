# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Asynchronous work, its futures, and the waits for it."""

import os
import signal
import threading
import weakref
from datetime import timedelta

import torch  # type: ignore
import torch.distributed as dist  # type: ignore
from cases import flag, on_ranks, raises, same, wait_for
from torch.futures import Future  # type: ignore


def with_gaps(value: float) -> torch.Tensor:
    return torch.full([8], value)[::2]


def hold_back_rank_1(name: str) -> None:
    if dist.get_rank() == 1:
        wait_for(flag(name).exists)


@on_ranks(2)
def work_can_be_polled_and_outlives_a_wait_that_times_out() -> None:
    hold_back_rank_1("go")
    work = dist.all_reduce(tensor := with_gaps(1.0), async_op=True)
    if dist.get_rank() == 0:
        assert not work.is_completed()
        with raises(dist.DistBackendError, "timed out after 0.25 s"):
            work.wait(timedelta(seconds=0.25))
        flag("go").touch()
    wait_for(work.is_completed)
    same(tensor, with_gaps(2.0))
    assert work.wait() and work.is_success() and work.result()[0] is tensor


@on_ranks(2)
def a_callback_can_wait_for_another_future() -> None:
    def reduce_again(done: Future) -> torch.Tensor:
        work = dist.all_reduce(done.value()[0], async_op=True)
        future = work.get_future()
        flag(f"second{dist.get_rank()}").touch()
        return future.wait()[0]

    hold_back_rank_1("first")
    first = dist.all_reduce(with_gaps(1.0), async_op=True).get_future()
    hold_back_rank_1("second0")
    second = first.then(reduce_again)
    flag("first").touch()
    same(second.wait(), with_gaps(4.0))


@on_ranks(2)
def a_future_is_done_when_its_work_is() -> None:
    for _ in range(30):
        work = dist.all_reduce(torch.ones(1), async_op=True)
        future = work.get_future()
        work.wait()
        assert future.done() and future.value()[0] == 2


@on_ranks(2)
def dropped_work_keeps_its_tensors_until_it_ends() -> None:
    hold_back_rank_1("go")
    dropped, kept = torch.ones(100_000), with_gaps(1.0)
    alive = weakref.ref(dropped)
    dist.all_reduce(dropped, async_op=True)
    dist.all_reduce(kept, async_op=True)
    del dropped
    assert alive() is not None or dist.get_rank() == 1
    barrier = dist.barrier(async_op=True)
    flag("go").touch()
    barrier.wait()
    same(kept, with_gaps(2.0))
    assert alive() is None


@on_ranks(2)
def a_wait_lets_threads_run_and_yields_to_ctrl_c() -> None:
    hold_back_rank_1("go")
    work = dist.all_reduce(tensor := torch.ones(1), async_op=True)
    if dist.get_rank() == 0:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with raises(KeyboardInterrupt):
            threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
            work.wait()
        assert not work.is_completed()
        flag("go").touch()
    work.wait()
    assert tensor.item() == 2


@on_ranks(2)
def data_loaders_fork_while_work_is_under_way() -> None:
    def collate(items: list[int]) -> torch.Tensor:
        with raises(dist.DistBackendError, "parent process"):
            dist.barrier()
        return torch.tensor(items)

    hold_back_rank_1("go")
    work = dist.all_reduce(large := torch.ones(500_000), async_op=True)
    batches = iter(torch.utils.data.DataLoader(
        range(4), num_workers=1, collate_fn=collate,
        multiprocessing_context="fork"))
    flag("go").touch()
    for number, batch in enumerate(batches):
        dist.all_reduce(batch)
        assert batch.item() == 2 * number
    work.wait()
    same(large, torch.full([500_000], 2.0))
