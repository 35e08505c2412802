"""Rules for the torch operations that move, pick or convert elements."""

import math
from typing import Any

import torch

from ._program import DTYPES, Axis, Dim, ExportError, Node, Value, Voxels, example, require, same
from ._recorder import Recorder

# The operations that can be given a dim.
TAKE_DIMS = {"view", "reshape", "getitem"}


def listed(arguments: tuple[Any, ...]) -> list[Any]:
    """Arguments that torch takes either one by one or as a sequence."""
    return list(arguments[0] if isinstance(arguments[0], list | tuple) else arguments)


def constant(axis: Axis, doing: str) -> int:
    if isinstance(axis, Dim):
        raise ExportError(
            f"{doing} the axis of {axis.label}, whose length changes, is not supported"
        )
    return axis


def reshaped(r: Recorder, x: Value, axes: list[Axis]) -> Value:
    """`x` with other constant axes around its dims."""

    def runs(axes: list[Axis]) -> list[Axis]:
        found: list[Any] = [1]
        for axis in axes:
            found[-1:] = [found[-1], axis, 1] if isinstance(axis, Dim) else [found[-1] * axis]
        return found

    require(runs(axes) == runs(x.axes), "a reshape that merges, splits or fixes a changing length")
    if axes == x.axes:
        return x
    dims = [axis for axis in axes if isinstance(axis, Dim)]
    if not axes:
        return r.emit("squeeze", [x], axes, x.dtype)
    if len(dims) > 1:
        return r.emit("reshape", [x], axes, x.dtype, to=axes)
    shape = [-1 if isinstance(axis, Dim) else axis for axis in axes]
    return r.emit("reshape", [x], axes, x.dtype, shape=shape)


def reshape(r: Recorder, result: torch.Tensor, input: Value, *shape: Any) -> Value:
    axes = listed(shape)
    require(all(isinstance(axis, int | Dim) for axis in axes), "a view as another type")
    if -1 in axes:
        at = axes.index(-1)
        left = [axis for axis in input.axes if isinstance(axis, Dim) and axis not in axes]
        axes[at] = left[0] if left else result.shape[at]
    return reshaped(r, input, axes)


def flatten(r: Recorder, _: Any, input: Value, start_dim: int = 0, end_dim: int = -1) -> Value:
    axes, part = input.axes, slice(input.position(start_dim), input.position(end_dim) + 1)
    merged = [axis for axis in axes[part] if axis != 1]
    axes[part] = merged if len(merged) == 1 else [math.prod(constant(a, "merging") for a in merged)]
    return reshaped(r, input, axes)


def squeeze(r: Recorder, _: Any, input: Value, dim: int | None = None) -> Value:
    def goes(at: int, axis: Axis) -> bool:
        chosen = dim is None or at == input.position(dim)
        return chosen and example(axis) == 1 and constant(axis, "squeezing") == 1

    return reshaped(r, input, [a for at, a in enumerate(input.axes) if not goes(at, a)])


def unsqueeze(r: Recorder, _: Any, input: Value, dim: int) -> Value:
    axes = input.axes
    axes.insert(dim % (len(axes) + 1), 1)
    return reshaped(r, input, axes)


def permute(r: Recorder, _: Any, input: Value, *dims: Any) -> Value:
    order = [input.position(at) for at in listed(dims)]
    return r.emit("transpose", [input], [input.axes[at] for at in order], input.dtype, order=order)


def transpose(r: Recorder, _: Any, input: Value, dim0: int, dim1: int) -> Value:
    order = list(range(len(input.axes)))
    order[dim0], order[dim1] = order[dim1], order[dim0]
    return permute(r, _, input, order)


def cat(r: Recorder, _: Any, tensors: list[Value], dim: int = 0) -> Value:
    first, at = tensors[0], tensors[0].position(dim)
    if len(tensors) == 1:
        return first
    for x in tensors:
        require((x.dtype, len(x.axes)) == (first.dtype, len(first.axes)), "joining unlike tensors")
        for other in set(range(len(x.axes))) - {at}:
            same(first.axes[other], x.axes[other])
    axes = first.axes
    axes[at] = sum(constant(x.axes[at], "joining along") for x in tensors)
    return r.emit("concat", list(tensors), axes, first.dtype, axis=at)


def stack(r: Recorder, _: Any, tensors: list[Value], dim: int = 0) -> Value:
    return cat(r, _, [unsqueeze(r, _, x, dim) for x in tensors], dim)


def index_select(r: Recorder, _: Any, input: Value, dim: int, index: Value) -> Value:
    if index.dtype in (torch.bool, torch.uint8):
        raise ExportError("indexing with a mask gives a size that depends on the data")
    axes, at = input.axes, input.position(dim)
    rows = axes[at]
    require(not isinstance(rows, Voxels) or rows.ordered, "picking a layer's voxels by position")
    axes[at : at + 1] = index.axes
    return r.emit("gather", [input, index], axes, input.dtype, axis=at, wrap=True)


def embedding(r: Recorder, _: Any, input: Value, weight: Value, **options: Any) -> Value:
    require(options.get("max_norm") is None, "an embedding with max_norm")
    return index_select(r, _, weight, 0, input.ids())


def cut(r: Recorder, x: Value, at: int, part: slice) -> Value:
    axes = x.axes
    if part == slice(None) or part == slice(None, axes[at]):
        return x
    require(not isinstance(axes[at], Voxels), "slicing voxels")
    if isinstance(part.stop, Dim) and not part.start and not part.step:
        axes[at] = part.stop
        return r.emit("narrow", [x], axes, x.dtype, axis=at, length=[part.stop])
    plain = all(isinstance(end, int | None) for end in (part.start, part.stop, part.step))
    require(plain, "a slice whose ends depend on the data")
    start, stop, step = part.indices(constant(axes[at], "slicing"))
    axes[at] = len(range(start, stop, step))
    return r.emit("slice", [x], axes, x.dtype, starts=[start], ends=[stop], axes=[at], steps=[step])


def getitem(r: Recorder, _: Any, x: Value, index: Any) -> Value:
    parts = list(index) if isinstance(index, tuple) else [index]
    lists = [part for part in parts if isinstance(part, Value | list)]
    numbers = [part for part in parts if isinstance(part, int)]
    require(len(lists) <= 1 and not (lists and numbers), "indexing several axes at once")
    skipped = len(x.axes) - sum(part is not None and part is not ... for part in parts)
    at = 0
    for part in parts:
        before = len(x.axes)
        if part is ...:
            at += skipped
            continue
        if part is None:
            x, at = unsqueeze(r, _, x, at), at + 1
            continue
        if isinstance(part, list) and all(type(item) is int for item in part):
            part = r.constant(torch.tensor(part, dtype=torch.int64))
        elif type(part) is int and isinstance(x.axes[at], Dim):
            part = r.constant(torch.tensor(part))
        if isinstance(part, Value):
            x = index_select(r, _, x, at, part)
        elif isinstance(part, slice):
            x = cut(r, x, at, part)
        else:
            require(type(part) is int, f"indexing with a {type(part).__name__}")
            x = squeeze(r, _, cut(r, x, at, slice(part, part + 1 or None)), at)
        at += 1 + len(x.axes) - before
    return x


def split(
    r: Recorder, results: Any, input: Value, _: Any = None, dim: int = 0, chunks: Any = None
) -> list[Value]:
    at, start, parts = input.position(dim), 0, []
    for result in results:
        parts.append(cut(r, input, at, slice(start, start + result.shape[at])))
        start += result.shape[at]
    return parts


def unbind(r: Recorder, _: Any, input: Value, dim: int = 0) -> list[Value]:
    before = [slice(None)] * input.position(dim)
    count = constant(input.axes[dim], "looping over")
    return [getitem(r, _, input, (*before, at)) for at in range(count)]


def convert(r: Recorder, result: torch.Tensor, input: Value, *_: Any, **__: Any) -> Value:
    if result.dtype == input.dtype:
        return input
    require(result.dtype in DTYPES and result.dtype != torch.bool, f"converting to {result.dtype}")
    whole = isinstance(input.source, Node) and input.source.op in ("floor", "ceil", "round")
    require(whole or input.dtype != torch.float32, "making integers without floor, ceil or round")
    return r.emit("cast", [input], input.axes, result.dtype, to=DTYPES[result.dtype])


RULES: dict[str, Any] = {
    **{rule.__name__: rule for rule in [reshape, flatten, squeeze, unsqueeze, permute, transpose]},
    **{rule.__name__: rule for rule in [cat, stack, index_select, getitem, split, unbind]},
    **{name: convert for name in ["to", "type_as", "float", "int", "long", "cpu", "cuda"]},
    **{name: convert for name in ["contiguous", "clone", "detach"]},
    "view": reshape,
    "concat": cat,
    "chunk": split,
    "t": lambda r, _, input: transpose(r, _, input, 0, -1),
    "T": lambda r, _, input: permute(r, _, input, list(range(len(input.axes)))[::-1]),
    "embedding": embedding,
}
