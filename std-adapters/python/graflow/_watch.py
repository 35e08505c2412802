"""Sees each torch operation that a module runs outside the known layers."""

from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from . import _arithmetic, _layout
from ._program import Constant, ExportError, Value, example, require
from ._recorder import Length, Recorder, call

RULES = _arithmetic.RULES | _layout.RULES
# These tell nothing that changes from frame to frame.
HARMLESS = {"dim", "ndim", "ndimension", "dtype", "device", "layout", "requires_grad", "repr"}
HARMLESS |= {"is_cuda", "is_sparse", "is_quantized", "is_nested", "is_floating_point", "hash"}
READS_DATA = {"bool", "int", "float", "index", "len", "item", "tolist", "numpy", "numel", "array"}
NUMPY_NAMES = {"axis": "dim", "keepdims": "keepdim"}
IN_PLACE = {"iadd", "isub", "imul", "idiv", "itruediv", "ipow", "setitem", "set"}


def each(change: Callable[[Any], Any], item: Any) -> Any:
    """Applies `change` to the leaves of some arguments."""
    if isinstance(item, list | tuple):
        return (list if isinstance(item, list) else tuple)(each(change, part) for part in item)
    if isinstance(item, dict):
        return {key: each(change, part) for key, part in item.items()}
    if isinstance(item, slice):
        return slice(*each(change, (item.start, item.stop, item.step)))
    return change(item)


def leaves(item: Any, kind: type) -> list[Any]:
    found: list[Any] = []
    each(found.append, item)
    return [leaf for leaf in found if isinstance(leaf, kind)]


class Watch(TorchFunctionMode):
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        # Older versions of torch do not show indexing to a mode.
        recorder.replace(
            torch.Tensor, "__getitem__", lambda real, *args: self.record(real, args, {})
        )

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if self.recorder.paused:
            return func(*args, **kwargs or {})
        with self.recorder.aside():
            return self.record(func, args, kwargs or {})

    def record(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        r = self.recorder
        full = func.__self__.__name__ if func.__name__ == "__get__" else func.__name__
        name, special = full.strip("_"), full.startswith("__")
        if name in HARMLESS:
            return func(*args, **kwargs)
        if name in ("shape", "size"):
            axes, chosen = r.value(args[0]).axes, [*args[1:], *kwargs.values()]
            if any(not isinstance(axis, int) for axis in axes):
                return r.tell(axes[chosen[0]]) if chosen else tuple(map(r.tell, axes))
            return func(*args, **kwargs)

        def symbolic(item: Any) -> Any:
            if isinstance(item, torch.Tensor):
                return r.value(item)
            return item.dim if isinstance(item, Length) else item

        require(kwargs.get("out") is None, f"out= in {full}")
        given, named = each(symbolic, (args, kwargs))
        values, lengths = leaves((given, named), Value), leaves((args, kwargs), Length)
        if lengths and name not in _layout.TAKE_DIMS:
            raise ExportError(f"{full} depends on the number of {lengths[0].dim.label}")
        in_place = name in IN_PLACE or (full.endswith("_") and not special) or named.get("inplace")
        if in_place and values and isinstance(values[0].source, Constant):
            raise ExportError(f'{full} changes "{values[0].source.name}" in place')
        if not lengths and all(isinstance(value.source, Constant) for value in values):
            return self.fold(full, func, args, kwargs)

        if name == "len" and isinstance(values[0].axes[0], int):
            return func(*args)
        if name in READS_DATA and (special or name not in RULES):
            raise ExportError(f"{full} makes a size or a branch depend on the data")
        rule = RULES.get(name[1:] if name in IN_PLACE else name)
        if rule is None:
            raise ExportError(f"the operation {full} is not supported")
        args, kwargs = each(lambda a: example(a.dim) if type(a) is Length else a, (args, kwargs))
        result = func(*args, **kwargs)
        if result is NotImplemented:
            return result
        named = {NUMPY_NAMES.get(key, key): item for key, item in named.items()}
        named = {k: item for k, item in named.items() if k not in ("inplace", "out", "_stacklevel")}
        recorded = call(full, rule, r, result, *given, **named)
        for tensor, value in zip(
            leaves(result, torch.Tensor), leaves(recorded, Value), strict=True
        ):
            r.bind(tensor, value)
        return result

    def fold(self, name: str, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """What is computed from constants alone is a constant."""
        before = torch.get_rng_state()
        result = func(*args, **kwargs)
        random = "rand" in name or kwargs.get("generator") or "empty" in name
        if random or not torch.equal(before, torch.get_rng_state()):
            raise ExportError(f"{name} gives other values on every run")
        for tensor in leaves(result, torch.Tensor):
            if id(tensor) not in self.recorder.known:
                self.recorder.bind(tensor, self.recorder.constant(tensor.detach().clone()))
        return result
