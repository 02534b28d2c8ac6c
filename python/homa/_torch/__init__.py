# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The "homa" backend of torch.distributed.

PyTorch finds register() through an entry point, and imports this package only
when a program asks for the backend.
"""

from torch.distributed import Backend  # type: ignore

from .collectives import ProcessGroupHoma


def register() -> None:
    Backend.register_backend("homa", ProcessGroupHoma, devices=["cpu"])
