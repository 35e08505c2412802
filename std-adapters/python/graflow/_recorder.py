"""Watches one forward pass, and knows which value each tensor holds."""

import inspect
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

import torch

from ._program import Axis, Constant, Dim, ExportError, Input, Node, Value, example, require

LIBRARIES = ("graflow", "torch", "dgl", "torch_geometric", "spconv", "contextlib", "typing")


@contextmanager
def patched(owner: Any, name: str, value: Any) -> Iterator[None]:
    """Shadows an attribute for a while, leaving a module's own tables as they are."""
    absent = object()
    old = vars(owner).get(name, absent)
    plain: Any = type if isinstance(owner, type) else object
    plain.__setattr__(owner, name, value)
    try:
        yield
    finally:
        if old is absent:
            plain.__delattr__(owner, name)
        else:
            plain.__setattr__(owner, name, old)


def users_line() -> str:
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__") != "graflow._export":
        package = frame.f_globals.get("__name__", "").split(".")[0]
        if package not in LIBRARIES and not package.startswith("Minkowski"):
            return f" ({frame.f_code.co_filename}:{frame.f_lineno})"
        frame = frame.f_back
    return ""


class Length(int):
    """What a module is told when it asks for a dim. It can be passed on, but not computed with."""

    dim: Dim
    recorder: "Recorder"

    def refuse(self, *_: object) -> NoReturn:
        self.recorder.refuse(f"a size or a branch depends on the number of {self.dim.label}")

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Length) and other.dim is self.dim:
            return True
        self.refuse()

    def __ne__(self, other: object) -> bool:
        return not self == other


for _name in ["add", "sub", "mul", "truediv", "floordiv", "mod", "divmod", "pow", "and", "or"]:
    setattr(Length, f"__{_name}__", Length.refuse)
    setattr(Length, f"__r{_name}__", Length.refuse)
for _name in ["lt", "le", "gt", "ge", "bool", "int", "float", "neg", "hash", "lshift", "rshift"]:
    setattr(Length, f"__{_name}__", Length.refuse)


class Recorder:
    def __init__(self, fixed: Iterable[str], skew: int) -> None:
        self.fixed = set(fixed)
        # Added to each Length. Python reads ints in ways that cannot be watched, such as range(n),
        # so a second pass with other numbers must record the same model.
        self.skew = skew
        self.inputs: list[Value] = []
        self.nodes: list[Node] = []
        self.running: list[tuple[str, torch.nn.Module]] = []
        self.paused, self.thread = True, threading.get_ident()
        # Kept, in case the module catches it and goes on.
        self.refusal: ExportError | None = None
        self.patches = ExitStack()
        # Each entry holds on to its tensor, so that the id is not used again.
        self.known: dict[int, tuple[torch.Tensor, int, Value]] = {}

    def patch(self, owner: Any, name: str, value: Any) -> None:
        self.patches.enter_context(patched(owner, name, value))

    def replace(self, owner: Any, name: str, record: Callable[..., Any]) -> None:
        """Sends the module's calls of a function to `record`, with that function first."""
        real = getattr(owner, name)

        def stand_in(*args: Any, **kwargs: Any) -> Any:
            if self.paused or threading.get_ident() != self.thread:
                return real(*args, **kwargs)
            with self.aside():
                return call(name, record, real, *args, **kwargs)

        self.patch(owner, name, stand_in)

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Stops watching, and says where any refusal arose."""
        try:
            with patched(self, "paused", True):
                yield
        except ExportError as error:
            self.refuse(str(error))

    def refuse(self, why: str) -> NoReturn:
        if not self.refusal:
            if self.running:
                path, module = self.running[-1]
                where = f'{type(module).__name__} "{path}"' if path else type(module).__name__
                why = f"in {where}{users_line()}: {why}"
            self.refusal = ExportError(why)
        raise self.refusal from None

    def tell(self, axis: Axis) -> int:
        if not isinstance(axis, Dim):
            return axis
        length = Length(axis.example + self.skew)
        length.dim, length.recorder = axis, self
        return length

    def bind(self, tensor: torch.Tensor, value: Value) -> torch.Tensor:
        shape = [example(axis) for axis in value.axes]
        require(tensor.dtype == value.dtype, f"a result of type {tensor.dtype}")
        require(list(tensor.shape) == shape, f"a result of shape {list(tensor.shape)}")
        self.known[id(tensor)] = (tensor, tensor._version, value)
        return tensor

    def value(self, tensor: torch.Tensor) -> Value:
        require(isinstance(tensor, torch.Tensor), f"a {type(tensor).__name__} in place of a tensor")
        if id(tensor) not in self.known:
            raise ExportError(
                f"a tensor of shape {list(tensor.shape)} is not an input, a parameter or a buffer, "
                "and did not come from a recorded operation"
            )
        _, version, value = self.known[id(tensor)]
        changed = tensor._version != version
        # Native code can fill a tensor of zeros with no new version.
        if isinstance(value.source, Constant) and value.source.data is not tensor:
            changed |= not torch.allclose(tensor, value.source.data, 0, 0, equal_nan=True)
        if changed:
            raise ExportError("a tensor was changed in place, through a view or by native code")
        return value

    def constant(self, data: torch.Tensor, name: str = "constant") -> Value:
        return Value(Constant(name, data), tuple(data.shape), data.dtype)

    def input(self, name: str, data: torch.Tensor, rows: Axis | None = None) -> torch.Tensor:
        """A copy of `data` for the module to work on. Its first axis is a dim."""
        axes: list[Axis] = list(data.shape)
        if rows is not None:
            axes[0] = rows
        elif name in self.fixed:
            self.fixed.remove(name)
        elif len(axes) == 2 and axes[0] == 2 and data.dtype in (torch.int64, torch.int32):
            axes[1] = Dim("edges", data.shape[1])
        elif axes:
            axes[0] = Dim("rows", data.shape[0])
        self.inputs.append(Value(Input(name, data), tuple(axes), data.dtype))
        return self.bind(data.detach().clone(), self.inputs[-1])

    def emit(
        self,
        op: str,
        inputs: list[Any] | dict[str, Value],
        axes: Iterable[Axis],
        dtype: torch.dtype = torch.float32,
        /,
        **attributes: Any,
    ) -> Value:
        path = self.running[-1][0] if self.running else ""
        self.nodes.append(Node(path, op, inputs, attributes))
        return Value(self.nodes[-1], tuple(axes), dtype)

    def weights(self, layer: torch.nn.Module, *ports: str) -> dict[str, Value]:
        """A layer's parameters. One with no port would make it compute something else."""
        for path, part in layer.named_modules():
            for name, hooks in vars(part).items():
                outside = not path and name.startswith("_forward")
                if "forward" in name and name.endswith("_hooks") and not outside:
                    require(not hooks, "a hook inside a layer")
        found = layer.state_dict(keep_vars=True)
        # The functions that DGL's layers end with are recorded on their own.
        apart = ("activation.", "_activation.", "norm.")
        found = {
            k: v for k, v in found.items() if v.is_floating_point() and not k.startswith(apart)
        }
        for key in found:
            require(key in ports, f'the setting that adds the weight "{key}"')
        return {key: self.value(data) for key, data in found.items()}


def call(name: str, rule: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls a rule, whose signature lists the arguments that it understands."""
    try:
        inspect.signature(rule).bind(*args, **kwargs)
    except TypeError as error:
        raise ExportError(f"this call of {name} is not supported: {error}") from None
    return rule(*args, **kwargs)


def settings(layer: object, **allowed: tuple[Any, ...]) -> None:
    """Refuses a layer unless each of these attributes that it has is one of the allowed."""
    for name, choices in allowed.items():
        found = getattr(layer, name, choices[0])
        require(found in choices, f"{name}={found!r}")
