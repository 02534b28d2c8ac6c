# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The body of "make demo-train": examples/train.py over Gloo and Homa."""

import gc
import math
import sys
from pathlib import Path
from statistics import median

import torch._dynamo  # type: ignore  # noqa: F401  # DDP's slowest import
import torch.distributed as dist  # type: ignore
import train
from ranks import launch

HOSTS = 4
STEPS = 10
WIDTH = 512
# DDP spends its first steps arranging its buckets.
SETTLING_STEPS = 2
DILATION = 11
SHIFT = Path("/sys/module/dilate/parameters/shift")


def steps() -> list[tuple[float, float]]:
    """The clock is slow only for the steps; see tests/rig/dilate.sh."""
    # A first, short run loads from the host whatever the steps will need.
    list(train.train(SETTLING_STEPS + 1, WIDTH))
    if dist.get_rank() == 0:
        SHIFT.write_text(str(DILATION))
    dist.barrier()
    results = list(train.train(STEPS, WIDTH))
    dist.barrier()
    if dist.get_rank() == 0:
        SHIFT.write_text("0")
    return results


def main() -> int:
    count = sum(each.numel() for each in train.network(WIDTH).parameters())
    gc.freeze()
    print(f"Training {count:,} parameters with DistributedDataParallel, on "
          f"{HOSTS} emulated hosts\nwith 25 Gbit/s links and an 8 us round "
          f"trip.", flush=True)
    gloo, homa = (launch(steps, HOSTS, name)[0] for name in ("gloo", "homa"))

    print(f"\n{'':4}{'Loss':>22}{'Step time, us':>20}\n"
          f"Step{'Gloo':>11}{'Homa':>11}{'Gloo':>10}{'Homa':>10}")
    for step, (theirs, ours) in enumerate(zip(gloo, homa), 1):
        print(f"{step:4}{theirs[0]:11.6f}{ours[0]:11.6f}"
              f"{theirs[1] * 1e6:10,.0f}{ours[1] * 1e6:10,.0f}")
    medians = "".join(
        f"{median(time for _, time in run[SETTLING_STEPS:]) * 1e6:10,.0f}"
        for run in (gloo, homa))
    print(f"{f'Median from step {SETTLING_STEPS + 1}':26}{medians}\n\n"
          "These times are emulated. The CPUs appear far faster than real "
          "ones,\nso a step's time is nearly all the network's.")
    if all(math.isclose(theirs[0], ours[0], rel_tol=1e-4)
           for theirs, ours in zip(gloo, homa)):
        return 0
    print("The losses differ by more than rounding.", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
