# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""PyTorch's types and reductions, in the library's terms."""

from functools import lru_cache

import torch  # type: ignore
from torch.distributed import ReduceOp  # type: ignore

from .._collectives import OPS, TYPES

# These keep every byte 0 or 1.
ON_BOOL = {"SUM": "BOR", "PRODUCT": "BAND", "MIN": "MIN", "MAX": "MAX",
           "BAND": "BAND", "BOR": "BOR", "BXOR": "BXOR"}
BITWISE = ("BAND", "BOR", "BXOR")


def reduction(tensor: torch.Tensor, op: ReduceOp) -> tuple[int, int, int]:
    """Returns the library's count, type and operation."""
    count = tensor.numel() * (2 if tensor.is_complex() else 1)
    return (count, *_translate(tensor.dtype, op.op))


@lru_cache(maxsize=None)
def _translate(dtype: torch.dtype, op: ReduceOp.RedOpType) -> tuple[int, int]:
    element, operation = dtype, op.name
    if dtype == torch.bool:
        element, operation = torch.uint8, ON_BOOL.get(operation)
    elif dtype.is_complex and operation in ("SUM", "AVG"):
        element = dtype.to_real()
    elif dtype.is_floating_point and operation in BITWISE:
        operation = None
    kind = str(element).removeprefix("torch.")
    if kind not in TYPES or operation not in OPS:
        raise ValueError(f"homa: cannot reduce {dtype} with {op.name}")
    return TYPES[kind], OPS[operation]
