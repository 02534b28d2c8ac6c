# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""How the backend is found. No test imports the package homa."""

import os
import sys

import torch.distributed as dist  # type: ignore
from cases import on_ranks, raises


@on_ranks(1, backend=None)
def the_package_loads_only_when_the_backend_is_named() -> None:
    dist.init_process_group("gloo")
    dist.destroy_process_group()
    assert "homa" not in sys.modules
    dist.init_process_group("homa")
    assert "homa" in sys.modules
    assert dist.get_backend() == dist.group.WORLD.name() == "homa"


@on_ranks(1, backend=None)
def an_unknown_interface_is_named() -> None:
    os.environ["HOMA_IFACE"] = "absent0"
    with raises(dist.DistBackendError, "HOMA_IFACE=absent0"):
        dist.init_process_group("homa")
