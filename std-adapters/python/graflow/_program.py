"""What a recording is made of: dims, values and nodes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import torch

DTYPES = {
    torch.float32: "f32",
    torch.int64: "i64",
    torch.int32: "i32",
    torch.int16: "i16",
    torch.int8: "i8",
    torch.uint8: "u8",
    torch.bool: "bool",
}


class ExportError(Exception):
    """The module does something that a description cannot say."""


def require(condition: object, unsupported: str) -> None:
    if not condition:
        raise ExportError(f"{unsupported} is not supported")


@dataclass(eq=False)
class Dim:
    """A length that changes from frame to frame."""

    label: str
    example: int
    # Another dim, or a constant, that the model turned out to need it to equal.
    equal: Axis | None = None


@dataclass(eq=False)
class Voxels(Dim):
    """The rows of one set of voxels."""

    # Their coordinates in the example, and a node that gives them.
    coords: tuple[torch.Tensor, Value] | None = None
    # Only the voxels of an input come in the same order here and in graflow.
    ordered: bool = False


Axis = int | Dim


def resolve(axis: Axis) -> Axis:
    while isinstance(axis, Dim) and axis.equal is not None:
        axis = axis.equal
    return axis


def example(axis: Axis) -> int:
    return axis.example if isinstance(axis, Dim) else axis


def same(a: Axis, b: Axis, label: str | None = None) -> Axis:
    """Notes that two lengths must be equal in every frame."""
    a, b = resolve(a), resolve(b)
    if a != b:
        if isinstance(a, Voxels) or isinstance(b, Voxels):
            raise ExportError("rows that lie on different voxels cannot be matched by position")
        require(example(a) == example(b), f"matching lengths {example(a)} and {example(b)}")
        if isinstance(b, Dim) and not (isinstance(a, Dim) and a.label == "rows"):
            b.equal = a
        elif isinstance(a, Dim):
            a.equal = b
    found = resolve(a)
    if label and isinstance(found, Dim) and found.label == "rows":
        found.label = label
    return found


@dataclass(eq=False)
class Input:
    name: str
    data: torch.Tensor
    # Node and edge ids are narrowed to u32, which graflow reads with no conversion.
    holds_ids: bool = False


@dataclass(eq=False)
class Constant:
    name: str
    data: torch.Tensor


@dataclass(eq=False)
class Node:
    # The module that was running.
    path: str
    op: str
    inputs: list[Value | float] | dict[str, Value]
    attributes: dict[str, Any] = field(default_factory=dict)
    # A sparse layer stays even if nothing reads it, since later layers can land on its voxels.
    keep: bool = False
    # Why it cannot be exported, should anything read it.
    refusal: str | None = None

    def operands(self) -> list[Value | float]:
        return [*self.inputs.values()] if isinstance(self.inputs, dict) else self.inputs


@dataclass(eq=False)
class Value:
    source: Input | Constant | Node
    lengths: tuple[Axis, ...]
    dtype: torch.dtype = torch.float32
    # Which of a node's outputs it is, if not the first.
    port: str | None = None

    @property
    def axes(self) -> list[Axis]:
        return [resolve(axis) for axis in self.lengths]

    def position(self, axis: int) -> int:
        require(self.lengths, "an axis of a scalar")
        return axis % len(self.lengths)

    def ids(self) -> Value:
        require(self.dtype in (torch.int64, torch.int32), f"a list of ids as {self.dtype}")
        if isinstance(self.source, Input):
            self.source.holds_ids = True
        return self
