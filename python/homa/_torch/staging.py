# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Tensors as the plain memory that the library takes, copied only if need be.

Each function that gives memory to write to adds to `copies` what must then be
copied where.
"""

from typing import Sequence

import torch  # type: ignore
from torch import Tensor

Copies = list[tuple[Tensor, Tensor]]


def check(*tensors: Tensor) -> None:
    """The tensors of one call must be servable, and of one type."""
    for tensor in tensors:
        if not tensor.is_cpu:
            raise ValueError(f"homa: only CPU tensors are served, and this "
                             f"one is on {tensor.device}")
        if (tensor.layout != torch.strided or tensor.is_nested or
                tensor.is_quantized):
            raise ValueError("homa: sparse, nested and quantized tensors are "
                             "not served")
        if tensor.dtype != tensors[0].dtype:
            raise ValueError(f"homa: one call cannot mix {tensors[0].dtype} "
                             f"and {tensor.dtype}")


def _is_plain(tensor: Tensor) -> bool:
    """A wrapper, such as a functional collective's result, has no address."""
    start = tensor.data_ptr()
    return bool((start or not tensor.numel()) and tensor.is_contiguous() and
                start % tensor.element_size() == 0 and
                not tensor.is_conj() and not tensor.is_neg())


def _blank(like: Tensor, *shape: int) -> Tensor:
    return torch.empty(shape, dtype=like.dtype, device="cpu")


def copy(copies: Copies) -> None:
    # This mode may write to any tensor, whichever thread comes to do it.
    with torch.inference_mode():
        for target, source in copies:
            target.copy_(source)


def duplicate(tensor: Tensor) -> Tensor:
    plain = _blank(tensor, *tensor.shape)
    copy([(plain, tensor)])
    return plain


def readable(tensor: Tensor) -> Tensor:
    return tensor if _is_plain(tensor) else duplicate(tensor)


def writable(tensor: Tensor, copies: Copies) -> Tensor:
    if _is_plain(tensor):
        return tensor
    plain = _blank(tensor, *tensor.shape)
    copies.append((tensor, plain))
    return plain


def updatable(tensor: Tensor, copies: Copies) -> Tensor:
    plain = readable(tensor)
    if plain is not tensor:
        copies.append((tensor, plain))
    return plain


def writable_row(tensors: Sequence[Tensor], copies: Copies) -> Tensor:
    """One tensor that stands for all of these, end to end."""
    counts = [tensor.numel() for tensor in tensors]
    row = _blank(tensors[0], sum(counts))
    copies += [(tensor, part.view(tensor.shape))
               for tensor, part in zip(tensors, row.split(counts))]
    return row


def updatable_row(tensors: Sequence[Tensor], copies: Copies) -> Tensor:
    parts: Copies = []
    row = writable_row(tensors, parts)
    copy([(part, tensor) for tensor, part in parts])
    copies += parts
    return row


def readable_row(tensors: Sequence[Tensor]) -> Tensor:
    return updatable_row(tensors, [])


def overlap_badly(part: Tensor, whole: Tensor, rank: int) -> bool:
    """Two plain tensors may overlap only where the rank's own part lies."""
    offset = part.data_ptr() - whole.data_ptr()
    return bool(-part.nbytes < offset < whole.nbytes and
                offset != rank * part.nbytes)


def apart(sources: Sequence[Tensor],
          targets: Sequence[Tensor]) -> list[Tensor]:
    """Plain sources that share no memory with the plain targets."""
    written = {target.untyped_storage().data_ptr() for target in targets}
    return [source if _is_plain(source) and
            source.untyped_storage().data_ptr() not in written
            else duplicate(source) for source in sources]
