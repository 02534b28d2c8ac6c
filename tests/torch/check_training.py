# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Training on four hosts gives Gloo's losses, and Homa carries all of it."""

import functools
import json
import os
import signal
import subprocess
from pathlib import Path
from typing import Any, Callable

import torch  # type: ignore
import torch._dynamo  # type: ignore  # DDP would import it in every rank
import torch.distributed as dist  # type: ignore
import train
from cases import LONG, case, long_case, on_ranks, raises, same
from ranks import launch
from torch import nn
from torch.distributed import _functional_collectives as functional
from torch.distributed import fsdp, tensor as dtensor
from torch.distributed.algorithms.ddp_comm_hooks import (  # type: ignore
    default_hooks)
from torch.distributed.device_mesh import init_device_mesh  # type: ignore
from torch.nn.parallel import DistributedDataParallel  # type: ignore

Parallel = Callable[[nn.Module], nn.Module]

HOSTS = 4
STEPS = 20 if LONG else 4
WIDTH = 256
# Less than any rank has to send, however the gradients are summed
LEAST_BYTES = STEPS * WIDTH * WIDTH * 4


def bytes_sent() -> tuple[int, int]:
    """By this host, over TCP and over Homa."""
    counters = json.loads(subprocess.check_output(
        ["nft", "--json", "list", "counters"]))["nftables"]
    metrics = Path("/proc/self/net/homa_metrics").read_text().splitlines()
    return (counters[-1]["counter"]["bytes"],
            sum(int(line.split()[1]) for line in metrics
                if line.startswith("sent_msg_bytes ")))


def ddp(model: nn.Module) -> nn.Module:
    return DistributedDataParallel(model)


def measure(backend: str, make: Callable[[], Parallel]) -> list[Any]:
    """Groups meet over TCP, so `make` does that before the counting starts."""
    def body() -> dict[str, Any]:
        parallel = make()
        tcp, homa = bytes_sent()
        losses = [loss for loss, _ in train.train(STEPS, WIDTH, parallel)]
        tcp_after, homa_after = bytes_sent()
        return {"losses": losses, "tcp": tcp_after - tcp,
                "homa": homa_after - homa}
    return launch(body, HOSTS, backend)


@functools.cache
def gloos_losses() -> list[float]:
    ranks = measure("gloo", lambda: ddp)
    for rank in ranks:
        assert rank["tcp"] > LEAST_BYTES and rank["homa"] == 0, rank
    losses: list[float] = ranks[0]["losses"]
    assert losses[-1] < 0.9 * losses[0], losses
    return losses


def matches_gloo(make: Callable[[], Parallel], within: float = 1e-5,
                 least_bytes: int = LEAST_BYTES) -> None:
    ranks = measure("homa", make)
    for rank in ranks:
        assert rank["tcp"] == 0 and rank["homa"] > least_bytes, rank
        assert rank["losses"] == ranks[0]["losses"], ranks
    pairs = zip(ranks[0]["losses"], gloos_losses(), strict=True)
    worst = max(abs(ours / gloos - 1) for ours, gloos in pairs)
    print(f"# losses are within {worst:.1e} of Gloo's; node0 sent "
          f"{ranks[0]['homa']} bytes over Homa")
    assert worst <= within


def fully_sharded(*shape: int) -> Parallel:
    mesh = init_device_mesh("cpu", shape, mesh_dim_names=(
        "replicas", "shards")[-len(shape):])

    def shard(model: nn.Module) -> nn.Module:
        fsdp.fully_shard(model[2], mesh=mesh)
        return fsdp.fully_shard(model, mesh=mesh)
    return shard


@case
def ddp_gives_gloos_losses_with_nothing_over_tcp() -> None:
    matches_gloo(lambda: ddp)


@case
def fully_shard_does_too() -> None:
    matches_gloo(lambda: fully_sharded(HOSTS))


@long_case
def so_does_fully_shard_with_replicas() -> None:
    matches_gloo(lambda: fully_sharded(2, 2))


@long_case
def so_does_the_older_fsdp() -> None:
    matches_gloo(lambda: functools.partial(fsdp.FullyShardedDataParallel,
                                           device_id=torch.device("cpu")))


@long_case
def so_does_ddp_with_a_hook_and_a_search_for_unused_parameters() -> None:
    def parallel(model: nn.Module) -> nn.Module:
        model = DistributedDataParallel(model, find_unused_parameters=True,
                                        bucket_cap_mb=0.01)
        model.register_comm_hook(None, default_hooks.fp16_compress_hook)
        return model
    matches_gloo(lambda: parallel, 1e-3, LEAST_BYTES // 2)


@on_ranks(2, killed=1)
def backward_names_a_killed_rank() -> None:
    model = DistributedDataParallel(nn.Linear(2, 1))
    loss = model(torch.ones(2))
    dist.barrier()
    if dist.get_rank() == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    with raises(RuntimeError, "homa: .*rank 1"):
        loss.backward()


@on_ranks(2)
def functional_collectives_and_dtensors_work() -> None:
    mesh, rank = init_device_mesh("cpu", (2,)), dist.get_rank()
    whole = torch.arange(20.0).view(5, 4)
    rows = dtensor.distribute_tensor(whole + rank, mesh, [dtensor.Shard(0)])
    same(rows.full_tensor(), whole)
    columns = rows.redistribute(mesh, [dtensor.Shard(1)])
    same(columns.to_local(), whole.chunk(2, 1)[rank])
    parts = dtensor.DTensor.from_local(whole, mesh, [dtensor.Partial()])
    same(parts.full_tensor(), 2 * whole)
    same(parts.redistribute(mesh, [dtensor.Shard(1)]).to_local(),
         2 * whole.chunk(2, 1)[rank])

    pending = functional.all_reduce(whole, "sum", mesh)
    dist.all_reduce(pending)
    same(pending + 0, 4 * whole)
    swapped = functional.all_to_all_single(
        torch.tensor([rank, 2 + rank]), None, None, mesh)
    same(swapped + 0, torch.tensor([0, 1]) + 2 * rank)
    results = functional.all_reduce_coalesced([whole, whole[0]], "avg", mesh)
    same(torch.vstack(results), torch.vstack([whole, whole[0]]))
