#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Fit a small network to random data. On each of four hosts:

    torchrun --nnodes 4 --node-rank N --master-addr HOST0 train.py

This is an ordinary PyTorch script: only the backend's name speaks of Homa.
"""

import argparse
import time
from typing import Callable, Iterator

import torch  # type: ignore
import torch.distributed as dist  # type: ignore
from torch import nn
from torch.nn.parallel import DistributedDataParallel  # type: ignore

FEATURES = 16
BATCH = 8


def network(width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(FEATURES, width), nn.ReLU(),
                         nn.Linear(width, width), nn.ReLU(),
                         nn.Linear(width, 1))


def train(steps: int, width: int,
          parallel: Callable[[nn.Module], nn.Module] = DistributedDataParallel
          ) -> Iterator[tuple[float, float]]:
    """Yields each step's loss, over all the ranks, and its seconds."""
    torch.manual_seed(0)
    teacher = torch.randn(FEATURES, 1) / FEATURES ** 0.5
    model = parallel(network(width))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.03)
    torch.manual_seed(1 + dist.get_rank())
    inputs = torch.randn(BATCH, FEATURES)

    for _ in range(steps):
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(inputs), inputs @ teacher)
        loss.backward()
        optimizer.step()
        total = loss.detach()
        dist.all_reduce(total)
        yield total.item() / dist.get_world_size(), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--backend", default="homa", help="homa, or gloo")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--width", type=int, default=512, help="of a layer")
    args = parser.parse_args()

    dist.init_process_group(args.backend)
    for step, (loss, seconds) in enumerate(train(args.steps, args.width), 1):
        if dist.get_rank() == 0:
            print(f"step {step}: loss {loss:.6f} in {seconds * 1e3:.3f} ms")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
