"""Turns a recording into a description and the arrays that go with it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ._program import DTYPES, Constant, Dim, ExportError, Input, Node, Value, Voxels, resolve

Arrays = dict[str, np.ndarray]


@dataclass
class Exported:
    description: dict[str, Any]
    weights: Arrays
    inputs: Arrays
    outputs: Arrays


class Names:
    """Gives each thing a name that nothing else has."""

    def __init__(self) -> None:
        self.given: dict[object, str] = {}
        self.taken: set[str] = set()
        self.counts: Counter[str] = Counter()

    def give(self, thing: object, wish: str) -> str:
        while thing not in self.given:
            self.counts[wish] += 1
            name = wish if self.counts[wish] == 1 else f"{wish}_{self.counts[wish]}"
            if name not in self.taken:
                self.given[thing] = name
                self.taken.add(name)
        return self.given[thing]


def array(name: str, tensor: torch.Tensor) -> np.ndarray:
    if tensor.dtype not in DTYPES or tensor.layout != torch.strided:
        raise ExportError(f'"{name}" must be a dense tensor of float32, integers or bools')
    return tensor.detach().cpu().numpy().copy(order="C")


def prefixes(name: str) -> Iterator[str]:
    return (name[:at] for at, letter in enumerate(name) if letter == ".")


def describe(
    inputs: list[Value], nodes: list[Node], outputs: dict[str, tuple[torch.Tensor, Value]]
) -> Exported:
    live = {value.source for _, value in outputs.values()}
    for node in reversed(nodes):
        if node.keep or node in live:
            live |= {node, *(v.source for v in node.operands() if isinstance(v, Value))}
    nodes = [node for node in nodes if node in live]
    names, dims = Names(), Names()
    exported = Exported({"inputs": {}, "nodes": [], "outputs": {}}, {}, {}, {})

    def setting(item: Any) -> Any:
        if isinstance(item, list | tuple):
            return [setting(part) for part in item]
        item = resolve(item)
        if isinstance(item, Dim):
            if item not in dims.given:
                owners = [value for value in inputs if item in value.axes]
                if not owners or isinstance(item, Voxels):
                    raise ExportError(f"no input gives the number of {item.label}")
                declare(owners[0])
            return dims.given[item]
        return item

    def declare(value: Value) -> None:
        assert isinstance(value.source, Input)
        name = names.give(value.source, value.source.name)
        data = array(name, value.source.data)
        narrow = value.source.holds_ids and bool((data >= 0).all())
        exported.inputs[name] = data.astype(np.uint32) if narrow else data
        exported.description["inputs"][name] = {
            "dtype": "u32" if narrow else DTYPES[value.dtype],
            "shape": [dims.give(a, a.label) if isinstance(a, Dim) else a for a in value.axes],
        }

    def refer(value: Value | float) -> str | float:
        if not isinstance(value, Value):
            return value
        name = names.given[value.source]
        return f"{name}.{value.port}" if value.port else name

    for value in inputs:
        if value.source in live:
            declare(value)
    read = [value for node in nodes for value in node.operands() if isinstance(value, Value)]
    for value in read + [value for _, value in outputs.values()]:
        if isinstance(value.source, Constant) and value.source not in names.given:
            name = names.give(value.source, value.source.name)
            exported.weights[name] = array(name, value.source.data)

    # A node takes any weight under its name that fits an open port. So it is named after its
    # module only if it reads all that lies there.
    under: defaultdict[str, set[object]] = defaultdict(set)
    for thing, name in [*names.given.items(), *((node, node.path) for node in nodes)]:
        for prefix in prefixes(name):
            under[prefix].add(thing)
    for node in nodes:
        if node.refusal:
            raise ExportError(f'{node.op} in "{node.path}": {node.refusal}')
        own = {value.source for value in node.operands() if isinstance(value, Value)}
        plain = node.path and under[node.path] <= own
        wired = node.inputs
        exported.description["nodes"].append(
            {
                "name": names.give(node, node.path if plain else f"{node.path}:{node.op}"),
                "op": node.op,
                "inputs": {port: refer(value) for port, value in wired.items()}
                if isinstance(wired, dict)
                else [refer(value) for value in wired],
                **{key: setting(item) for key, item in node.attributes.items()},
            }
        )
    for name, (tensor, value) in outputs.items():
        exported.description["outputs"][name] = refer(value)
        exported.outputs[name] = array(name, tensor)
    return exported
