# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The body of "make demo-train": examples/train.py over Gloo and Homa."""

import gc
import math
import sys
from itertools import islice
from pathlib import Path
from statistics import median

import torch._dynamo  # type: ignore  # noqa: F401  # DDP's slowest import
import torch.distributed as dist  # type: ignore
import train
from ranks import launch

HOSTS = 4
STEPS = 15
WIDTH = 512
# In its first steps DDP arranges its buckets, and the guest loads files.
WARM_UP = 3
DILATION = 11


def dilate(shift: int) -> None:
    """See tests/rig/dilate.sh."""
    if dist.get_rank() == 0:
        Path("/sys/module/dilate/parameters/shift").write_text(str(shift))
    dist.barrier()


def steps() -> list[tuple[float, float]]:
    training = train.train(STEPS, WIDTH)
    results = list(islice(training, WARM_UP))
    dilate(DILATION)
    results += training
    dist.barrier()
    dilate(0)
    return results


def microseconds(*seconds: float) -> str:
    return "".join(f"{each * 1e6:10,.0f}" for each in seconds)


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
        times = (microseconds(theirs[1], ours[1]) if step > WARM_UP
                 else f"{'warming up':>20}")
        print(f"{step:4}{theirs[0]:11.6f}{ours[0]:11.6f}{times}")
    medians = [median(time for _, time in run[WARM_UP:])
               for run in (gloo, homa)]
    print(f"{'Median':26}{microseconds(*medians)}\n\n"
          "These times are emulated. The CPUs appear far faster than real "
          "ones,\nso a step's time is nearly all the network's. Neither "
          "backend is tuned.")
    if all(math.isclose(theirs[0], ours[0], rel_tol=1e-4)
           for theirs, ours in zip(gloo, homa)):
        return 0
    print("The losses differ by more than rounding.", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
