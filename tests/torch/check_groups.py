# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""How groups begin and end."""

import atexit
import os
import sys
import time
from datetime import timedelta

import torch  # type: ignore
import torch.distributed as dist  # type: ignore
from cases import flag, on_ranks, raises, wait_for
from ranks import TIMEOUT
from torch.distributed.device_mesh import init_device_mesh  # type: ignore


def sum_of_ranks(group: dist.ProcessGroup = None) -> int:
    dist.all_reduce(total := torch.tensor(dist.get_rank()), group=group)
    return int(total)


def homa_sockets() -> int:
    count = 0
    for entry in list(os.scandir("/proc/self/fd")):
        try:
            name = os.getxattr(entry.path, "system.sockprotoname")
            count += name.upper().startswith(b"HOMA")
        except OSError:
            pass
    return count


@on_ranks(4)
def subgroups_and_meshes_share_one_socket() -> None:
    rank = dist.get_rank()
    mesh = init_device_mesh("cpu", (2, 2))
    assert sum_of_ranks(mesh.get_group(0)) == [2, 4, 2, 4][rank]
    assert sum_of_ranks(mesh.get_group(1)) == [1, 1, 5, 5][rank]
    three = dist.new_group([3, 1, 2], sort_ranks=False)
    if rank:
        dist.broadcast(tensor := torch.tensor(rank), 3, three)
        assert tensor == 3 and sum_of_ranks(three) == 6
        dist.destroy_process_group(three)
    assert sum_of_ranks() == 6
    assert homa_sockets() == 1
    dist.destroy_process_group()
    assert homa_sockets() == 0


@on_ranks(2, backend="gloo")
def a_homa_group_can_live_in_a_gloo_job() -> None:
    group = dist.new_group(backend="homa")
    assert sum_of_ranks(group) == sum_of_ranks() == homa_sockets() == 1


@on_ranks(3, backend=None)
def groups_begin_afresh_in_a_store_with_old_keys() -> None:
    store, rank, size = next(dist.rendezvous("env://"))
    for late in range(size):
        time.sleep(0.5 if rank == late else 0)
        dist.init_process_group("homa", store=store, rank=rank,
                                world_size=size, timeout=TIMEOUT)
        assert sum_of_ranks() == 3
        group = dist.group.WORLD
        dist.destroy_process_group()
        with raises(dist.DistBackendError, "destroyed"):
            dist.barrier(group)


@on_ranks(1, backend=None)
def a_rank_that_never_comes_is_named() -> None:
    with raises(dist.DistStoreError, r"ranks \[1\] did not join"):
        dist.init_process_group("homa", store=dist.HashStore(), rank=0,
                                world_size=2, timeout=timedelta(seconds=0.5))


@on_ranks(2)
def destroying_waits_for_collectives_but_not_for_a_receive() -> None:
    idle = dist.new_group()
    if dist.get_rank() == 0:
        receive = dist.irecv(torch.ones(1), 1, idle)
        dist.destroy_process_group(idle)
        with raises(dist.DistBackendError, "abort"):
            receive.wait()
        flag("go").touch()
    else:
        wait_for(flag("go").exists)
        time.sleep(0.5)
    dist.all_reduce(tensor := torch.ones(1), async_op=True)
    dist.destroy_process_group()
    assert tensor == 2


@on_ranks(2)
def a_script_may_just_exit() -> None:
    idle, tensor = dist.new_group(), torch.ones(500_000)
    if dist.get_rank() == 0:
        dist.irecv(torch.ones(1), 1, idle).get_future()
        dist.all_reduce(tensor, async_op=True)
        atexit.register(flag("leaving").touch)
        sys.exit()
    wait_for(flag("leaving").exists)
    time.sleep(0.5)
    dist.all_reduce(tensor)
    assert tensor.eq(2).all()
    with raises(dist.DistBackendError, "rank 0"):
        dist.barrier()
