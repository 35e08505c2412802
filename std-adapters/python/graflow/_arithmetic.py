"""Rules for the torch operations that compute.

A rule gets the recorder, torch's result and then torch's own arguments, with values for tensors.
"""

import math
from functools import partial
from itertools import zip_longest
from typing import Any

import torch

from ._program import Axis, Constant, ExportError, Value, Voxels, example, require, same
from ._recorder import Recorder


def floats(r: Recorder, x: Value | float) -> Any:
    """An operand as f32."""
    if not isinstance(x, Value):
        return float(x) if math.isfinite(x) else r.constant(torch.tensor(x))
    if x.dtype == torch.float32:
        return x
    if isinstance(x.source, Constant):
        return r.constant(x.source.data.float())
    return r.emit("cast", [x], x.axes, to="f32")


def broadcast(*shapes: list[Axis]) -> list[Axis]:
    axes: list[Axis] = []
    for a, b in zip_longest(*map(reversed, shapes), fillvalue=1):
        if example(a) != example(b):
            a, b = (same(axis, 1) if example(axis) == 1 else axis for axis in (a, b))
        axes.insert(0, b if a == 1 else a if b == 1 else same(a, b))
    return axes


def binary(op: str, r: Recorder, _: Any, input: Any, other: Any, *, alpha: float = 1) -> Value:
    if alpha != 1:
        other = binary("mul", r, _, other, alpha)
    axes = broadcast(*(x.axes if isinstance(x, Value) else [] for x in (input, other)))
    return r.emit(op, [floats(r, input), floats(r, other)], axes)


def reflected(op: str, r: Recorder, _: Any, input: Value, other: Any) -> Value:
    return binary(op, r, _, other, input)


def unary(op: str, r: Recorder, _: Any, input: Value) -> Value:
    return r.emit(op, [floats(r, input)], input.axes)


def leaky_relu(r: Recorder, _: Any, input: Value, negative_slope: float = 0.01) -> Value:
    return r.emit("leaky_relu", [input], input.axes, slope=negative_slope)


def elu(r: Recorder, _: Any, input: Value, alpha: float = 1.0) -> Value:
    return r.emit("elu", [input], input.axes, alpha=alpha)


def gelu(r: Recorder, _: Any, input: Value, approximate: str = "none") -> Value:
    return unary("gelu_tanh" if approximate == "tanh" else "gelu", r, _, input)


def softplus(r: Recorder, _: Any, input: Value, beta: float = 1, threshold: float = 20) -> Value:
    require(beta == 1 and threshold >= 20, "softplus with another beta or threshold")
    return unary("softplus", r, _, input)


def prelu(r: Recorder, _: Any, input: Value, weight: Value) -> Value:
    if not isinstance(weight.source, Constant):
        raise ExportError("a prelu slope that depends on the data is not supported")
    slopes = r.constant(weight.source.data.reshape(-1, *[1] * (len(input.axes) - 2)))
    below = binary("mul", r, _, clamp(r, _, input, max=0), slopes)
    return binary("add", r, _, unary("relu", r, _, input), below)


def clamp(r: Recorder, _: Any, input: Value, min: Any = None, max: Any = None) -> Value:
    require(not isinstance(min, Value) and not isinstance(max, Value), "a tensor as a bound")
    bounds = [("min", min, -math.inf), ("max", max, math.inf)]
    given = {key: at for key, at, default in bounds if at not in (None, default)}
    return r.emit("clip", [floats(r, input)], input.axes, **given)


def softmax(
    op: str, r: Recorder, _: Any, input: Value, dim: Any = None, dtype: Any = None
) -> Value:
    require(dim is not None, f"{op} with no dim")
    return r.emit(op, [floats(r, input)], input.axes, axis=dim)


def dropout(
    r: Recorder, _: Any, input: Value, p: float = 0.5, training: bool = True, train: bool = True
) -> Value:
    require(p == 0 or not (training and train), "dropout that is on in evaluation mode")
    return input


def linear(r: Recorder, _: Any, input: Value, weight: Value, bias: Value | None = None) -> Value:
    require(len(weight.axes) == 2, "a linear weight that is not a matrix")
    same(input.axes[-1], weight.axes[1])
    ports = {"x": input, "weight": weight} | ({"bias": bias} if bias else {})
    return r.emit("linear", ports, [*input.axes[:-1], weight.axes[0]])


def matmul(r: Recorder, _: Any, input: Value, other: Value) -> Value:
    a, b = input.axes, other.axes
    same(a[-1], b[-2:][0])
    return r.emit("matmul", [input, other], broadcast(a[:-2], b[:-2]) + a[-2:-1] + b[1:][-1:])


def batch_norm(
    r: Recorder,
    _: Any,
    input: Value,
    running_mean: Value,
    running_var: Value,
    weight: Value | None = None,
    bias: Value | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Value:
    require(not training, "batch norm without running statistics")
    ports = {
        "weight": weight,
        "bias": bias,
        "running_mean": running_mean,
        "running_var": running_var,
    }
    given = {port: value for port, value in ports.items() if value}
    return r.emit("batch_norm", {"x": input} | given, input.axes, eps=eps)


def layer_norm(
    r: Recorder,
    _: Any,
    input: Value,
    normalized_shape: list[int],
    weight: Value | None = None,
    bias: Value | None = None,
    eps: float = 1e-5,
) -> Value:
    for axis, length in zip(input.axes[::-1], normalized_shape[::-1], strict=False):
        same(axis, length)
    ports = {
        port: value for port, value in {"x": input, "weight": weight, "bias": bias}.items() if value
    }
    return r.emit("layer_norm", ports, input.axes, axis=-len(normalized_shape), eps=eps)


def normalize(
    r: Recorder, _: Any, input: Value, p: float = 2, dim: int = 1, eps: float = 1e-12
) -> Value:
    require(p in (1, 2), f"normalize with p={p}")
    parts = unary("abs", r, _, input) if p == 1 else binary("mul", r, _, input, input)
    norm = reduce("reduce_sum", r, _, parts, dim, True)
    norm = norm if p == 1 else unary("sqrt", r, _, norm)
    return binary("div", r, _, input, clamp(r, _, norm, eps))


def remaining(x: Value, dim: Any, keepdim: bool) -> tuple[list[int], list[Axis]]:
    """The positions that a reduction takes, and the axes that it leaves."""
    listed = [dim] if isinstance(dim, int) else dim or range(len(x.axes))
    taken = [x.position(at) for at in listed]
    axes = [1 if at in taken else a for at, a in enumerate(x.axes) if keepdim or at not in taken]
    return taken, axes


def reduce(
    op: str, r: Recorder, _: Any, input: Value, dim: Any = None, keepdim: bool = False
) -> Value:
    taken, axes = remaining(input, dim, keepdim)
    return r.emit(op, [floats(r, input)], axes, axes=taken, keepdims=keepdim)


def place(op: str, r: Recorder, _: Any, input: Value, dim: int, keepdim: bool = False) -> Value:
    require(dim is not None, f"{op} with no dim")
    axes = remaining(input, dim, keepdim)[1]
    found = r.emit(op, [floats(r, input)], axes, torch.int64, axis=dim, keepdims=keepdim)
    rows = input.axes[dim]
    if isinstance(rows, Voxels) and not rows.ordered:
        r.nodes[-1].refusal = "the position of a voxel depends on the engine's order of rows"
    return found


def extreme(
    op: str, r: Recorder, _: Any, input: Value, dim: Any = None, keepdim: bool = False
) -> Any:
    if isinstance(dim, Value):
        return binary(f"{op}imum", r, _, input, dim)
    values = reduce(f"reduce_{op}", r, _, input, dim, keepdim)
    return values if dim is None else (values, place(f"arg{op}", r, _, input, dim, keepdim))


RULES: dict[str, Any] = {
    **{op: partial(binary, op) for op in ["add", "sub", "mul", "div", "pow", "minimum", "maximum"]},
    **{f"r{op}": partial(reflected, op) for op in ["add", "sub", "mul", "div", "pow"]},
    **{op: partial(unary, op) for op in ["relu", "sigmoid", "tanh", "silu", "neg", "abs", "sign"]},
    **{op: partial(unary, op) for op in ["sqrt", "rsqrt", "reciprocal", "exp", "log", "erf"]},
    **{op: partial(unary, op) for op in ["floor", "ceil", "round"]},
    **{op: partial(softmax, op) for op in ["softmax", "log_softmax"]},
    **{op: partial(reduce, f"reduce_{op}") for op in ["sum", "mean", "prod"]},
    **{f"a{op}": partial(reduce, f"reduce_{op}") for op in ["max", "min"]},
    **{op: partial(extreme, op) for op in ["max", "min"]},
    **{op: partial(place, op) for op in ["argmax", "argmin"]},
    **{op: matmul for op in ["matmul", "mm", "bmm"]},
    **{op: dropout for op in ["dropout", "dropout1d", "dropout2d", "alpha_dropout"]},
    **{rule.__name__: rule for rule in [leaky_relu, elu, gelu, softplus, prelu, clamp, linear]},
    **{rule.__name__: rule for rule in [batch_norm, layer_norm, normalize]},
    "truediv": partial(binary, "div"),
    "rtruediv": partial(reflected, "div"),
    "hardswish": partial(unary, "hard_swish"),
    "hardsigmoid": partial(unary, "hard_sigmoid"),
    "clip": clamp,
    "relu6": lambda r, _, input: clamp(r, _, input, 0, 6),
    "hardtanh": lambda r, _, input, min_val=-1, max_val=1: clamp(r, _, input, min_val, max_val),
    "square": lambda r, _, input: binary("mul", r, _, input, input),
}
