# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""For torchrun. Rank 1 dies in the first attempt, and the second goes well."""

import os
import signal
import sys
from pathlib import Path

import torch  # type: ignore
import torch.distributed as dist  # type: ignore

dist.init_process_group("homa")
folder, rank = Path(sys.argv[1]), dist.get_rank()
dist.all_reduce(total := torch.tensor(rank + 1))
if rank == 1 and not (folder / "died").exists():
    (folder / "died").touch()
    os.kill(os.getpid(), signal.SIGKILL)
dist.all_reduce(total)
(folder / str(rank)).write_text(str(total.item()))
