"""Runs a module under watch and writes what it did."""

import inspect
import io
import json
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import torch

from . import _dgl, _dgl_graph, _minkowski, _pyg, _spconv
from ._describe import Arrays, Exported, describe
from ._program import ExportError, Value, Voxels, require
from ._recorder import Recorder, patched
from ._watch import Watch

# A library is watched only if the program has imported it.
LIBRARIES = {
    "torch_geometric.nn": _pyg.watch,
    "dgl.nn.pytorch": _dgl.watch,
    "MinkowskiEngine": _minkowski.watch,
    "spconv.pytorch": _spconv.watch,
}


def export(
    module: torch.nn.Module,
    example_inputs: Any,
    path: str | os.PathLike[str],
    *,
    fixed: Iterable[str] = (),
) -> None:
    """Writes what `module` computes in evaluation mode as a graflow description.

    >>> export(net, (x, edge_index), "net.json")  # doctest: +SKIP

    Beside `net.json` go the weights, `net.safetensors`, and the example that `graflow check`
    replays, `net.inputs.npz` and `net.outputs.npz`.

    Args:
        module: Made of the layers and operations that docs/export.md lists.
        example_inputs: The arguments of one call, as a tuple, or the only argument.
        path: The description to write. It ends in `.json`.
        fixed: The inputs whose shape never changes. In the others, the first axis is a dim.

    Raises:
        ExportError: The module does something that graflow would not. Nothing is written.
    """
    path, fixed = Path(path), [fixed] if isinstance(fixed, str) else list(fixed)
    if path.suffix.lower() != ".json":
        raise ValueError(f"{path}: a description's name must end in .json")
    arguments = example_inputs if isinstance(example_inputs, tuple) else (example_inputs,)
    exported = record(Recorder(fixed, skew=0), module, arguments)
    if not repeats(exported, Recorder(fixed, skew=1), module, arguments):
        raise ExportError(
            "a second pass recorded another model: the module keeps state, is random, "
            "or computes with a length that changes per frame"
        )
    write(exported, path)


def repeats(first: Exported, r: Recorder, module: torch.nn.Module, arguments: Any) -> bool:
    try:
        second = record(r, module, arguments)
    except (ExportError, RuntimeError, LookupError, ValueError):
        return False
    return first.description == second.description and all(
        data.tobytes() == second.weights[key].tobytes() for key, data in first.weights.items()
    )


def record(r: Recorder, module: torch.nn.Module, arguments: tuple[Any, ...]) -> Exported:
    names, buffers = argument_names(module, arguments), dict(module.named_buffers())
    with r.patches, torch.inference_mode(False), torch.no_grad():
        prepare(r, module)
        alone = len(arguments) == 1
        given = [stand_in(r, *named, alone) for named in zip(names, arguments, strict=True)]
        if r.fixed:
            raise ValueError(f"fixed: no input tensor is called {', '.join(sorted(r.fixed))}")
        try:
            with Watch(r), patched(r, "paused", False):
                result = module(*given)
        finally:
            if r.refusal:
                raise r.refusal
        for key, data in module.named_buffers():
            require(buffers.get(key) is data, f'state that is kept in the buffer "{key}"')
        outputs = list(flatten(r, "", result))
    require(outputs, "a module that returns no tensor")
    require(len(dict(outputs)) == len(outputs), "one name for two outputs")
    return describe(r.inputs, r.nodes, dict(outputs))


def argument_names(module: torch.nn.Module, arguments: tuple[Any, ...]) -> list[str]:
    names = []
    for name, item in inspect.signature(module.forward).bind(*arguments).arguments.items():
        starred = isinstance(item, tuple) and not any(item is given for given in arguments)
        names += [f"{name}{at}" for at in range(len(item))] if starred else [name]
    return names


def prepare(r: Recorder, module: torch.nn.Module) -> None:
    """Makes the module report to `r` and evaluate, until the patches are undone."""
    parts = dict(module.named_modules())
    for part in parts.values():
        r.patch(part, "training", part.training)
        r.patch(part, "_buffers", dict(part._buffers))
    module.eval()
    for key, data in [*module.named_parameters(), *module.named_buffers()]:
        require(not torch.nn.parameter.is_lazy(data), f'the uninitialised weight "{key}"')
        r.bind(data, r.constant(data, key))
    for library, watch in LIBRARIES.items():
        if library in sys.modules:
            watch(r, list(parts.values()))
    for path, part in parts.items():
        require(not isinstance(part, torch.jit.ScriptModule), f'the TorchScript module "{path}"')

        def forward(*args: Any, _of: Any = (path, part, part.forward), **kwargs: Any) -> Any:
            r.running.append(_of[:2])
            try:
                return _of[2](*args, **kwargs)
            finally:
                r.running.pop()

        r.patch(part, "forward", forward)


def stand_in(r: Recorder, name: str, item: Any, alone: bool = False) -> Any:
    """What the module gets for one argument."""
    prefix = "" if alone else f"{name}/"
    if isinstance(item, torch.Tensor):
        return r.input(name, item)
    if _dgl_graph.is_graph(item):
        return _dgl_graph.Graph(r, item)
    if _pyg.is_data(item):
        return _pyg.Data(r, item)
    if _minkowski.is_tensor(item):
        return _minkowski.as_input(r, prefix, item)
    if _spconv.is_tensor(item):
        return _spconv.as_input(r, prefix, item)
    if isinstance(item, Mapping):
        return {key: stand_in(r, f"{prefix}{key}", part) for key, part in item.items()}
    if type(item) in (list, tuple):
        return type(item)(stand_in(r, f"{name}/{at}", part) for at, part in enumerate(item))
    plain = item is None or isinstance(item, int | float | str)
    require(plain, f'the argument "{name}", a {type(item).__name__},')
    return item


def flatten(r: Recorder, name: str, item: Any) -> Iterator[tuple[str, tuple[torch.Tensor, Value]]]:
    """The outputs in a result. Rows on voxels bring their coordinates."""
    if hasattr(item, "_asdict"):
        item = item._asdict()
    if isinstance(item, list | tuple):
        item = {str(at) if name else f"output{at}": part for at, part in enumerate(item)}
    if isinstance(item, Mapping):
        for key, part in item.items():
            yield from flatten(r, f"{name}/{key}" if name else str(key), part)
    elif item is not None:
        name = name or "output"
        sparse = _minkowski.is_tensor(item) or _spconv.is_tensor(item)
        tensor = item.features if sparse else item
        try:
            value = r.value(tensor)
            require(not any(isinstance(a, Voxels) for a in value.axes[1:]), "voxels as columns")
        except ExportError as error:
            raise ExportError(f'output "{name}": {error}') from None
        yield name, (tensor, value)
        for rows in value.axes[:1]:
            if isinstance(rows, Voxels) and rows.coords:
                yield f"{name}.coords", rows.coords


def archive(arrays: Arrays) -> bytes:
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)  # type: ignore[arg-type]
    return file.getvalue()


def text(description: dict[str, Any]) -> bytes:
    """JSON with a line for each input, node and output."""

    def dump(item: Any) -> str:
        return json.dumps(item, ensure_ascii=False, allow_nan=False)

    def block(item: Any) -> str:
        if isinstance(item, dict):
            lines = [f"\n    {dump(key)}: {dump(part)}" for key, part in item.items()]
            return "{" + ",".join(lines) + "\n  }"
        if isinstance(item, list):
            return "[" + ",".join(f"\n    {dump(part)}" for part in item) + "\n  ]"
        return dump(item)

    fields = [f"\n  {dump(key)}: {block(item)}" for key, item in description.items()]
    return ("{" + ",".join(fields) + "\n}\n").encode()


def write(exported: Exported, path: Path) -> None:
    weights = path.with_suffix(".safetensors")
    files = {
        weights: safetensors.numpy.save(exported.weights),
        path.with_suffix(".inputs.npz"): archive(exported.inputs),
        path.with_suffix(".outputs.npz"): archive(exported.outputs),
        path: text({"version": 1, "weights": weights.name} | exported.description),
    }
    # Every file is complete before any takes its place.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".graflow-") as folder:
        for file, content in files.items():
            if file.is_dir():
                raise IsADirectoryError(file)
            Path(folder, file.name).write_bytes(content)
        for file in files:
            os.replace(Path(folder, file.name), file)
