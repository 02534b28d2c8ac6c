# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Each operation against a naive model, for which any rank can make any input.

The values are small integers, so that every type's results are exact.
"""

import functools
import os
import random
from dataclasses import dataclass
from typing import Any, Callable

import torch  # type: ignore
import torch.distributed as dist  # type: ignore
from cases import LONG, case, on_ranks, raises, same
from ranks import launch
from torch import Tensor
from torch.distributed import ReduceOp

SEED = int(os.environ.get("HOMA_SEED", 1))
INTEGERS = [torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64]
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
COMPLEX = [torch.complex64, torch.complex128]
DTYPES = [torch.bool, *INTEGERS, *FLOATS, *COMPLEX]
LAYOUTS = ["plain", "transposed", "gaps", "unaligned"]
SHAPES = [(0, 3), (1, 1), (5, 3)]
LARGE = (300, 301)
MODELS = {"SUM": torch.add, "AVG": torch.add, "PRODUCT": torch.mul,
          "MIN": torch.minimum, "MAX": torch.maximum,
          "BAND": torch.bitwise_and, "BOR": torch.bitwise_or,
          "BXOR": torch.bitwise_xor}


def ops_of(dtype: torch.dtype) -> list[str]:
    if dtype in COMPLEX:
        return ["SUM", "AVG"]
    if dtype in FLOATS:
        return ["SUM", "AVG", "PRODUCT", "MIN", "MAX"]
    return [op for op in MODELS if op != "AVG" or dtype != torch.bool]


@dataclass
class Trial:
    dtype: torch.dtype
    op_name: str
    shape: tuple[int, int]
    layout: str
    root: int
    seed: int

    def __post_init__(self) -> None:
        self.rank, self.size = dist.get_rank(), dist.get_world_size()
        self.ranks = range(self.size)
        self.op = getattr(ReduceOp, self.op_name)

    def value(self, rank: int, part: int = 0, rows: int = 1) -> Tensor:
        """Rank's input number `part`, with `rows` times the usual rows."""
        source = torch.Generator().manual_seed(self.seed + 64 * rank + part)
        shape = (2, self.shape[0] * rows, self.shape[1])
        low, high = (0, 2) if self.dtype == torch.bool else (-3, 4)
        real, imaginary = torch.randint(low, high, shape, generator=source)
        both = real + 1j * imaginary if self.dtype in COMPLEX else real
        return both.to(self.dtype)

    def laid_out(self, value: Tensor) -> Tensor:
        rows, columns = value.shape
        if self.layout == "transposed":
            return value.new_empty(columns, rows).t().copy_(value)
        if self.layout == "gaps":
            return value.new_empty(rows, 2 * columns)[:, ::2].copy_(value)
        if self.layout == "unaligned" and rows and self.dtype not in COMPLEX:
            return torch.frombuffer(bytearray(value.nbytes + 1), offset=1,
                                    dtype=self.dtype).view(rows, columns) \
                .copy_(value)
        return value.clone()

    def own(self, part: int = 0, rows: int = 1) -> Tensor:
        return self.laid_out(self.value(self.rank, part, rows))

    def junk(self, rows: int = 1) -> Tensor:
        return self.own(63, rows)

    def reduced(self, part: int = 0, rows: int = 1) -> Tensor:
        total = functools.reduce(
            MODELS[self.op_name],
            [self.value(rank, part, rows) for rank in self.ranks])
        if self.op_name != "AVG":
            return total
        if self.dtype in COMPLEX:
            return torch.view_as_complex(torch.view_as_real(total) / self.size)
        return total.div(self.size, rounding_mode=(
            "trunc" if self.dtype in INTEGERS else None))

    def same_reduction(self, actual: Tensor, expected: Tensor) -> None:
        if self.op_name != "AVG" or self.dtype in INTEGERS:
            return same(actual, expected)
        rounding = 2 * torch.finfo(self.dtype).eps
        assert torch.allclose(actual, expected, rtol=rounding, atol=0), \
            f"got {actual}, not {expected}"

    def gathered(self, part: int = 0) -> Tensor:
        return torch.cat([self.value(rank, part) for rank in self.ranks])

    def share(self, whole: Tensor) -> Tensor:
        return whole[self.rank * self.shape[0]:][:self.shape[0]]


def all_reduce(t: Trial) -> None:
    dist.all_reduce(tensor := t.own(), t.op)
    t.same_reduction(tensor, t.reduced())


def reduce(t: Trial) -> None:
    dist.reduce(tensor := t.own(), t.root, t.op)
    t.same_reduction(tensor, t.reduced() if t.rank == t.root else t.own())


def broadcast(t: Trial) -> None:
    dist.broadcast(tensor := t.own(), t.root)
    same(tensor, t.value(t.root))


def all_gather(t: Trial) -> None:
    dist.all_gather(outputs := [t.junk() for _ in t.ranks], t.own())
    same(torch.cat(outputs), t.gathered())
    dist.all_gather_into_tensor(output := t.junk(t.size), t.own())
    same(output, t.gathered())


def all_gather_uneven(t: Trial) -> None:
    outputs = [t.junk(rank) for rank in t.ranks]
    outputs[t.rank] = t.own(rows=t.rank)
    dist.all_gather(outputs, outputs[t.rank])
    for rank in t.ranks:
        same(outputs[rank], t.value(rank, rows=rank))


def in_place(t: Trial) -> None:
    """The part lies where the library allows, and then where it does not."""
    for start in t.rank * t.shape[0], 0:
        part = slice(start, start + t.shape[0])
        whole = t.junk(t.size)
        dist.all_gather_into_tensor(whole, whole[part].copy_(t.own()))
        same(whole, t.gathered())
        whole = t.own(rows=t.size)
        dist.reduce_scatter_tensor(whole[part], whole, t.op)
        t.same_reduction(whole[part], t.share(t.reduced(rows=t.size)))


def gather(t: Trial) -> None:
    is_root = t.rank == t.root
    outputs = [t.junk() for _ in t.ranks] if is_root else None
    output = t.junk(t.size) if is_root else None
    dist.gather(t.own(), outputs, t.root)
    dist.gather_single(t.own(1), output, t.root)
    if is_root:
        same(torch.cat(outputs), t.gathered())
        same(output, t.gathered(1))


def scatter(t: Trial) -> None:
    inputs = [t.own(rank) for rank in t.ranks] if t.rank == t.root else None
    dist.scatter(output := t.junk(), inputs, t.root)
    same(output, t.value(t.root, t.rank))


def reduce_scatter(t: Trial) -> None:
    inputs = [t.own(rank) for rank in t.ranks]
    dist.reduce_scatter(output := t.junk(), inputs, t.op)
    t.same_reduction(output, t.reduced(t.rank))
    whole = t.own(rows=t.size)
    dist.reduce_scatter_tensor(output := t.junk(), whole, t.op)
    t.same_reduction(output, t.share(t.reduced(rows=t.size)))
    same(whole, t.own(rows=t.size))


def reduce_scatter_uneven(t: Trial) -> None:
    inputs = [t.own(rank, rows=rank) for rank in t.ranks]
    dist.reduce_scatter(output := t.junk(t.rank), inputs, t.op)
    t.same_reduction(output, t.reduced(t.rank, rows=t.rank))


def all_to_all(t: Trial) -> None:
    tensors = [t.own(rank) for rank in t.ranks]
    whole = t.laid_out(torch.cat(tensors))
    dist.all_to_all(tensors, tensors)
    same(torch.cat(tensors), t.gathered(t.rank))
    dist.all_to_all_single(whole, whole)
    same(whole, t.gathered(t.rank))


def all_to_all_uneven(t: Trial) -> None:
    inputs = [t.own(to, rows=(t.rank + 2 * to) % 3) for to in t.ranks]
    wanted = [t.value(rank, t.rank, rows=(rank + 2 * t.rank) % 3)
              for rank in t.ranks]
    outputs = [t.laid_out(torch.ones_like(each)) for each in wanted]
    output = t.laid_out(torch.cat(outputs))
    dist.all_to_all(outputs, inputs)
    same(torch.cat(outputs), torch.cat(wanted))
    dist.all_to_all_single(output, t.laid_out(torch.cat(inputs)),
                           list(map(len, wanted)), list(map(len, inputs)))
    same(output, torch.cat(wanted))


def coalesced(t: Trial) -> None:
    parts = range(2)
    dist.all_reduce_coalesced(tensors := [t.own(0), t.own(1, 2)], t.op)
    t.same_reduction(torch.cat(tensors),
                     torch.cat([t.reduced(0), t.reduced(1, 2)]))
    lists = [[t.junk() for _ in parts] for _ in t.ranks]
    dist.all_gather_coalesced(lists, [t.own(part) for part in parts])
    wholes = [t.junk(t.size) for _ in parts]
    with dist._coalescing_manager():
        for part in parts:
            dist.all_gather_into_tensor(wholes[part], t.own(part))
    shares = [t.junk() for _ in parts]
    with dist._coalescing_manager():
        for part in parts:
            dist.reduce_scatter_tensor(shares[part], t.own(part, t.size), t.op)
    for part in parts:
        same(torch.cat([each[part] for each in lists]), t.gathered(part))
        same(wholes[part], t.gathered(part))
        t.same_reduction(shares[part], t.share(t.reduced(part, t.size)))


def batch_isend_irecv(t: Trial) -> None:
    if t.size == 1:
        return
    after, before = (t.rank + 1) % t.size, (t.rank - 1) % t.size
    outputs = [t.junk(), t.junk()]
    for work in dist.batch_isend_irecv([
            dist.P2POp(dist.isend, t.own(0), after, tag=-1),
            dist.P2POp(dist.isend, t.own(1), after, tag=7),
            dist.P2POp(dist.irecv, outputs[1], before, tag=7),
            dist.P2POp(dist.irecv, outputs[0], before, tag=-1)]):
        work.wait()
    same(outputs[0], t.value(before, 0))
    same(outputs[1], t.value(before, 1))


OPERATIONS: list[Callable[[Trial], None]] = [
    all_reduce, reduce, broadcast, all_gather, all_gather_uneven, in_place,
    gather, scatter, reduce_scatter, reduce_scatter_uneven, all_to_all,
    all_to_all_uneven, coalesced, batch_isend_irecv]


def attempt(operation: Callable[[Trial], None], draw: random.Random,
            **fixed: Any) -> None:
    dtype = fixed.setdefault("dtype", draw.choice(DTYPES))
    fields: dict[str, Any] = {
        "op_name": draw.choice(ops_of(dtype)), "shape": draw.choice(SHAPES),
        "layout": draw.choice(LAYOUTS), "seed": draw.getrandbits(32),
        "root": draw.randrange(dist.get_world_size()), **fixed}
    trial = Trial(**fields)
    try:
        operation(trial)
    except Exception as error:
        error.add_note(f"in {operation.__name__}, {trial}")
        raise


def try_operations() -> None:
    draw = random.Random(SEED)
    for operation in OPERATIONS:
        attempt(operation, draw, shape=SHAPES[0])
        for layout in LAYOUTS:
            attempt(operation, draw, layout=layout, shape=SHAPES[-1])
        if LONG:
            attempt(operation, draw, shape=LARGE)
            for dtype in DTYPES:
                attempt(operation, draw, dtype=dtype)


@case
def every_operation_matches_the_model_in_every_layout() -> None:
    for size in (1, 2, 3, 4) if LONG else (3,):
        launch(try_operations, size)


@on_ranks(3)
def every_type_is_reduced_in_every_way() -> None:
    draw = random.Random(SEED)
    for dtype in DTYPES:
        for op in ops_of(dtype):
            attempt(all_reduce, draw, dtype=dtype, op_name=op, shape=(8, 9),
                    layout="plain")
    attempt(all_reduce, draw, dtype=torch.float32, shape=LARGE)


@on_ranks(3)
def objects_and_messages_from_any_source_arrive() -> None:
    rank, ranks = dist.get_rank(), range(3)
    things = [{"from": each, "text": "x" * 1000 * each} for each in ranks]
    dist.all_gather_object(got := [None] * 3, things[rank])
    assert got == things
    got = [None] * 3 if rank == 1 else []
    dist.gather_object(things[rank], got, 1)
    assert got == (things if rank == 1 else [])
    dist.scatter_object_list(got := [None], things if rank == 2 else None, 2)
    assert got == [things[rank]]
    dist.broadcast_object_list(one := [things[rank]], 1)
    assert one == [things[1]]

    if rank:
        dist.send(torch.tensor(rank), 0)
    else:
        tensor = torch.tensor(0)
        heard = {dist.recv(tensor): int(tensor) for _ in (1, 2)}
        assert heard == {1: 1, 2: 2}
    dist.monitored_barrier()
    if rank == 2:
        dist.send_object_list(things, 0)
    elif rank == 0:
        assert dist.recv_object_list(got := [None] * 3, 2) == 2
        assert got == things


@on_ranks(2)
def the_short_forms_of_the_methods_work() -> None:
    group, rank = dist.group.WORLD, dist.get_rank()
    tensor = torch.tensor([rank + 1.0], requires_grad=True)
    group.allgather(both := [torch.zeros(1), torch.zeros(1)], tensor).wait()
    same(torch.cat(both), torch.tensor([1.0, 2.0]))
    group._allgather_base(whole := torch.zeros(2), tensor).wait()
    same(whole, torch.tensor([1.0, 2.0]))
    group.allreduce(tensor).wait()
    group.allreduce([tensor], op=ReduceOp.PRODUCT).wait()
    assert tensor.item() == 9
    group.broadcast(tensor := torch.tensor(rank), 1).wait()
    group.barrier().wait()
    assert tensor.item() == 1


@on_ranks(2)
def what_is_not_served_is_refused_and_harms_nothing() -> None:
    ones = torch.ones(4)
    with raises(ValueError, "only CPU tensors.*meta"):
        dist.all_reduce(torch.ones(4, device="meta"))
    with raises(ValueError, "sparse"):
        dist.all_reduce(ones.to_sparse())
    for tensor, op in [(ones, ReduceOp.BAND), (ones.bool(), ReduceOp.AVG),
                       (ones.to(torch.float8_e5m2), ReduceOp.SUM),
                       (ones.cfloat(), ReduceOp.PRODUCT),
                       (ones, dist._make_nccl_premul_sum(2.0))]:
        with raises(ValueError, f"cannot reduce {tensor.dtype}"):
            dist.reduce(tensor, 0, op)
    with raises(ValueError, "7 elements, where the call needs 8"):
        dist.all_gather_into_tensor(torch.ones(7), ones)
    with raises(ValueError, "cannot mix"):
        dist.reduce_scatter_tensor(torch.ones(2).int(), ones)
    with raises(ValueError, "1 tensors, for 2 ranks"):
        dist.all_gather([ones], ones)
    with raises(ValueError, "cannot split"):
        dist.all_to_all_single(torch.ones(3), torch.ones(3))
    with raises(ValueError, "no rank -1"):
        dist.group.WORLD.recv([ones], -1, 0)
    dist.all_reduce(ones)
    same(ones, torch.full([4], 2.0))
