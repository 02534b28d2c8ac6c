# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What both ends have in common."""

from __future__ import annotations

from typing import TYPE_CHECKING, Sequence, TypeVar, Union

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

Address = Union[tuple[str, int], tuple[str, int, int, int]]
Data = Union["ReadableBuffer", Sequence["ReadableBuffer"]]
Self = TypeVar("Self", bound="Endpoint")

LEAST_LIMIT = 1_000_000


class Endpoint:
    def __init__(self, limit: int | None) -> None:
        if limit is not None and limit < LEAST_LIMIT:
            raise ValueError(f"the limit is at least {LEAST_LIMIT:,} bytes")
        self._limit = limit or 0

    def close(self) -> None:
        raise NotImplementedError

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self: Self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()
