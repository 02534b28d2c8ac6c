# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Jobs that torchrun starts, and starts again with the same store."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from cases import case, long_case
from ranks import launch
from torch.distributed import run as torchrun  # type: ignore

HERE = Path(__file__).parent


def placing(workers: int = 1) -> list[str]:
    return [f"--nnodes={os.environ['WORLD_SIZE']}",
            f"--node-rank={os.environ['RANK']}", f"--nproc-per-node={workers}",
            f"--master-addr={os.environ['MASTER_ADDR']}",
            f"--master-port={os.environ['MASTER_PORT']}"]


@case
def torchrun_restarts_a_job_whose_rank_was_killed() -> None:
    """Its workers are forks here, which saves importing PyTorch four times."""
    folder = Path(tempfile.mkdtemp(dir="/dev/shm"))
    launch(lambda: torchrun.main([
        *placing(workers=2), "--max-restarts=1", "--start-method=fork",
        "--run-path", str(HERE / "restarts.py"), str(folder)]), 1, None)
    assert {file.name: file.read_text() for file in folder.iterdir()} == \
        {"died": "", "0": "6", "1": "6"}


@long_case
def the_torchrun_command_trains_the_example_on_two_hosts() -> None:
    outputs = launch(lambda: subprocess.check_output(
        [Path(sys.executable).with_name("torchrun"), *placing(),
         HERE / "../../examples/train.py", "--steps=5", "--width=64"],
        text=True), 2, None)
    losses = list(map(float, re.findall(r"loss (\S+)", outputs[0])))
    assert len(losses) == 5 and losses[-1] < losses[0], outputs
