# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""ProcessGroup's operations, each as calls of the library.

The names and arguments are those of PyTorch's PyProcessGroup.hpp. A method
checks all its arguments before it begins a call, so a refusal harms nothing.
"""

import functools
from datetime import timedelta
from typing import Any, Callable, Optional, Sequence, TypeVar

import torch.distributed as dist  # type: ignore
from torch import Tensor

from .._collectives import ANY_RANK, Call
from . import staging
from .group import Membership
from .reductions import reduction
from .staging import Copies
from .work import Work, backend_error

T = TypeVar("T")
Options = Any
Method = Callable[..., Work]
Tensors = list[Tensor]


def operation(method: Method) -> Method:
    """Raises the library's errors as PyTorch's."""
    @functools.wraps(method)
    def begin(*args: Any, **kwargs: Any) -> Work:
        try:
            return method(*args, **kwargs)
        except OSError as error:
            raise backend_error(error) from None
    return begin


def collective(method: Method) -> Method:
    """For an operation whose last argument is its options."""
    @functools.wraps(method)
    def begin(self: Membership, *args: Any, **kwargs: Any) -> Work:
        if list(kwargs) == ["opts"]:
            args, kwargs = (*args, kwargs["opts"]), {}
        if kwargs or not args or not hasattr(args[-1], "timeout"):
            # PyTorch spells out forms such as allreduce(tensor), and calls us.
            inherited: Method = getattr(dist.ProcessGroup, method.__name__)
            return inherited(self, *args, **kwargs)
        if (timeout := args[-1].timeout.total_seconds()) <= 0:
            return method(self, *args)
        self._group.set_timeout(timeout)
        try:
            return method(self, *args)
        finally:
            self._group.set_timeout(self._timeout)
    return operation(begin)


def only(items: Sequence[T]) -> T:
    if len(items) != 1:
        raise ValueError(f"homa: the list has {len(items)} items, not one")
    return items[0]


def check_count(tensor: Tensor, count: int) -> None:
    if tensor.numel() != count:
        raise ValueError(f"homa: a tensor has {tensor.numel()} elements, "
                         f"where the call needs {count}")


def are_even(tensors: Tensors) -> bool:
    return len({tensor.numel() for tensor in tensors}) == 1


class ProcessGroupHoma(Membership):
    def _check_rank(self, rank: int) -> int:
        if not 0 <= rank < self._size:
            raise ValueError(f"homa: no rank {rank} among {self._size}")
        return rank

    def _check_list(self, tensors: Tensors, own: Tensor) -> None:
        """A list has a tensor for each rank, and ours is like `own`."""
        if len(tensors) != self._size:
            raise ValueError(f"homa: a list has {len(tensors)} tensors, for "
                             f"{self._size} ranks")
        staging.check(own, *tensors)
        check_count(tensors[self._rank], own.numel())

    def _check_even_list(self, tensors: Tensors, own: Tensor) -> None:
        self._check_list(tensors, own)
        for tensor in tensors:
            check_count(tensor, own.numel())

    def _check_pairs(self, parts: Tensors, wholes: Tensors) -> None:
        if len(parts) != len(wholes):
            raise ValueError("homa: the call needs an output for each input")
        for part, whole in zip(parts, wholes):
            staging.check(part, whole)
            check_count(whole, part.numel() * self._size)

    @collective
    def broadcast(self, tensors: Tensors, opts: Options) -> Work:
        root = self._check_rank(opts.rootRank)
        staging.check(tensor := only(tensors))
        copies: Copies = []
        data = (staging.readable(tensor) if root == self._rank
                else staging.writable(tensor, copies))
        call = self._group.broadcast(data, root)
        return self._backlog.add([call], tensors, copies)

    @collective
    def allreduce(self, tensors: Tensors, opts: Options) -> Work:
        staging.check(tensor := only(tensors))
        copies: Copies = []
        call = self._group.all_reduce(staging.updatable(tensor, copies),
                                      *reduction(tensor, opts.reduceOp))
        return self._backlog.add([call], tensors, copies)

    @collective
    def allreduce_coalesced(self, tensors: Tensors, opts: Options) -> Work:
        if not tensors:
            raise ValueError("homa: the call needs at least one tensor")
        staging.check(*tensors)
        copies: Copies = []
        row = staging.updatable_row(tensors, copies)
        call = self._group.all_reduce(row, *reduction(row, opts.reduceOp))
        return self._backlog.add([call], tensors, copies)

    @collective
    def reduce(self, tensors: Tensors, opts: Options) -> Work:
        root = self._check_rank(opts.rootRank)
        staging.check(tensor := only(tensors))
        copies: Copies = []
        if root == self._rank:
            source = target = staging.updatable(tensor, copies)
        else:
            source, target = staging.readable(tensor), None
        call = self._group.reduce(source, target,
                                  *reduction(tensor, opts.reduceOp), root)
        return self._backlog.add([call], tensors, copies)

    def _gather_list(self, outputs: Tensors, tensor: Tensor,
                     copies: Copies) -> Call:
        if are_even(outputs):
            row = staging.writable_row(outputs, copies)
            return self._group.all_gather(staging.readable(tensor), row)
        targets = [staging.writable(output, copies) for output in outputs]
        sources = staging.apart([tensor], targets) * self._size
        return self._group.all_to_all(sources, targets)

    @collective
    def allgather(self, lists: list[Tensors], tensors: Tensors,
                  opts: Options) -> Work:
        self._check_list(outputs := only(lists), tensor := only(tensors))
        copies: Copies = []
        call = self._gather_list(outputs, tensor, copies)
        return self._backlog.add([call], outputs, copies)

    @collective
    def allgather_coalesced(self, lists: list[Tensors], tensors: Tensors,
                            opts: Options) -> Work:
        """There is a list for each rank, with an output for each input."""
        if not tensors or list(map(len, lists)) != [len(tensors)] * self._size:
            raise ValueError("homa: the call needs a list for each rank, "
                             "with an output for each input")
        for tensor, *outputs in zip(tensors, *lists):
            self._check_even_list(outputs, tensor)
        staging.check(*tensors)
        copies: Copies = []
        outputs = [output for each in lists for output in each]
        call = self._group.all_gather(staging.readable_row(tensors),
                                      staging.writable_row(outputs, copies))
        return self._backlog.add([call], outputs, copies)

    def _all_gather_each(self, outputs: Tensors, tensors: Tensors) -> Work:
        self._check_pairs(tensors, outputs)
        calls: list[Call] = []
        copies: Copies = []
        for output, tensor in zip(outputs, tensors):
            source = staging.readable(tensor)
            target = staging.writable(output, copies)
            if staging.overlap_badly(source, target, self._rank):
                source = staging.duplicate(source)
            calls.append(self._group.all_gather(source, target))
        return self._backlog.add(calls, outputs, copies)

    @collective
    def all_gather_single(self, output: Tensor, tensor: Tensor,
                          opts: Options) -> Work:
        return self._all_gather_each([output], [tensor])

    @collective
    def all_gather_single_coalesced(self, outputs: Tensors, tensors: Tensors,
                                    opts: Options) -> Work:
        return self._all_gather_each(outputs, tensors)

    @collective
    def gather(self, lists: list[Tensors], tensors: Tensors,
               opts: Options) -> Work:
        root = self._check_rank(opts.rootRank)
        staging.check(tensor := only(tensors))
        copies: Copies = []
        outputs, target = [], None
        if root == self._rank:
            self._check_even_list(outputs := only(lists), tensor)
            target = staging.writable_row(outputs, copies)
        call = self._group.gather(staging.readable(tensor), target, root)
        return self._backlog.add([call], outputs, copies)

    @collective
    def gather_single(self, output: Tensor, tensor: Tensor,
                      opts: Options) -> Work:
        root = self._check_rank(opts.rootRank)
        staging.check(tensor)
        copies: Copies = []
        source, target = staging.readable(tensor), None
        if root == self._rank:
            self._check_pairs([tensor], [output])
            target = staging.writable(output, copies)
            if staging.overlap_badly(source, target, root):
                source = staging.duplicate(source)
        call = self._group.gather(source, target, root)
        return self._backlog.add([call], [output], copies)

    @collective
    def scatter(self, outputs: Tensors, lists: list[Tensors],
                opts: Options) -> Work:
        root = self._check_rank(opts.rootRank)
        staging.check(output := only(outputs))
        copies: Copies = []
        source = None
        if root == self._rank:
            self._check_even_list(tensors := only(lists), output)
            source = staging.readable_row(tensors)
        call = self._group.scatter(source, staging.writable(output, copies),
                                   root)
        return self._backlog.add([call], outputs, copies)

    @collective
    def reduce_scatter(self, outputs: Tensors, lists: list[Tensors],
                       opts: Options) -> Work:
        self._check_list(tensors := only(lists), output := only(outputs))
        if are_even(tensors):
            return self._reduce_scatter_each(
                outputs, [staging.readable_row(tensors)], opts)
        copies: Copies = []
        target = staging.writable(output, copies)
        sources = staging.apart(tensors, [target])
        calls = [self._group.reduce(source,
                                    target if root == self._rank else None,
                                    *reduction(source, opts.reduceOp), root)
                 for root, source in enumerate(sources)]
        return self._backlog.add(calls, outputs, copies)

    def _reduce_scatter_each(self, outputs: Tensors, tensors: Tensors,
                             opts: Options) -> Work:
        self._check_pairs(outputs, tensors)
        reductions = [reduction(output, opts.reduceOp) for output in outputs]
        calls: list[Call] = []
        copies: Copies = []
        for output, tensor, how in zip(outputs, tensors, reductions):
            source = staging.readable(tensor)
            target = staging.writable(output, copies)
            if staging.overlap_badly(target, source, self._rank):
                source = staging.duplicate(source)
            calls.append(self._group.reduce_scatter(source, target, *how))
        return self._backlog.add(calls, outputs, copies)

    @collective
    def reduce_scatter_single(self, output: Tensor, tensor: Tensor,
                              opts: Options) -> Work:
        return self._reduce_scatter_each([output], [tensor], opts)

    @collective
    def reduce_scatter_single_coalesced(self, outputs: Tensors,
                                        tensors: Tensors,
                                        opts: Options) -> Work:
        return self._reduce_scatter_each(outputs, tensors, opts)

    @collective
    def alltoall(self, outputs: Tensors, tensors: Tensors,
                 opts: Options) -> Work:
        if len(tensors) != self._size:
            raise ValueError("homa: the call needs an input for each rank")
        self._check_list(outputs, tensors[self._rank])
        staging.check(*tensors)
        copies: Copies = []
        targets = [staging.writable(output, copies) for output in outputs]
        call = self._group.all_to_all(staging.apart(tensors, targets), targets)
        return self._backlog.add([call], outputs, copies)

    def _split(self, tensor: Tensor, rows: list[int]) -> Sequence[Tensor]:
        length = len(tensor) if tensor.dim() else -1
        rows = list(rows) or [length // self._size] * self._size
        if len(rows) != self._size or sum(rows) != length or min(rows) < 0:
            raise ValueError(f"homa: cannot split a tensor of shape "
                             f"{list(tensor.shape)} among {self._size} ranks "
                             f"as {rows}")
        return list(tensor.detach().split(rows))

    @collective
    def all_to_all_single(self, output: Tensor, tensor: Tensor,
                          output_rows: list[int], input_rows: list[int],
                          opts: Options) -> Work:
        staging.check(output, tensor)
        copies: Copies = []
        target = staging.writable(output, copies)
        sources = self._split(only(staging.apart([tensor], [target])),
                              input_rows)
        targets = self._split(target, output_rows)
        check_count(targets[self._rank], sources[self._rank].numel())
        call = self._group.all_to_all(sources, targets)
        return self._backlog.add([call], [output], copies)

    @collective
    def barrier(self, opts: Options) -> Work:
        earlier = self._backlog.unfinished()
        work = self._backlog.add([self._group.barrier()], [], [])
        work.follows = earlier
        return work

    def monitored_barrier(self, timeout: Optional[timedelta] = None,
                          wait_all_ranks: bool = False) -> None:
        """Any barrier that fails names a rank."""
        self.barrier(timeout=timeout).wait()

    @operation
    def send(self, tensors: Tensors, dstRank: int, tag: int) -> Work:
        staging.check(tensor := only(tensors))
        call = self._group.send(staging.readable(tensor),
                                self._check_rank(dstRank), tag % 2**32)
        return self._backlog.add([call], tensors, [])

    def _receive(self, tensors: Tensors, rank: int, tag: int) -> Work:
        staging.check(tensor := only(tensors))
        copies: Copies = []
        call = self._group.receive(staging.writable(tensor, copies), rank,
                                   tag % 2**32)
        work = self._backlog.add([call], tensors, copies)
        work.expected = False
        return work

    @operation
    def recv(self, tensors: Tensors, srcRank: int, tag: int) -> Work:
        return self._receive(tensors, self._check_rank(srcRank), tag)

    @operation
    def recv_anysource(self, tensors: Tensors, tag: int) -> Work:
        return self._receive(tensors, ANY_RANK, tag)
