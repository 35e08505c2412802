"""What a module gets in place of a DGL graph, so that it cannot read the edges unseen."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import torch

from ._program import Axis, Dim, Input, Value, require, resolve, same
from ._recorder import Recorder

# These describe the kinds of nodes and edges, which are the same in every frame.
SCHEMA = {"ntypes", "etypes", "canonical_etypes", "srctypes", "dsttypes", "is_block", "device"}
SCHEMA |= {"is_homogeneous", "idtype", "to_canonical_etype"}


def is_graph(item: object) -> bool:
    return "dgl" in sys.modules and isinstance(item, sys.modules["dgl"].DGLGraph)


class Graph:
    """Its inputs have the names under which `graflow run` finds them in a DGL file."""

    def __init__(self, r: Recorder, real: Any) -> None:
        require(not real.is_block, "a block (message flow graph) as an input")
        self.recorder, self.real = r, real
        self.counts: dict[str, Dim] = {}
        self.ends: dict[tuple[str, str, str], list[Value]] = {}
        self.nodes: dict[str, SimpleNamespace] = {}
        self.edge_data: dict[tuple[str, str, str], dict[str, torch.Tensor]] = {}
        self.sizes: dict[str, Value] = {}
        graphs = Dim("graphs", real.batch_size)
        for kind in real.ntypes:
            prefix = "" if real.is_homogeneous else f"{kind}/"
            rows = self.counts[kind] = Dim(f"{prefix}nodes", real.num_nodes(kind))
            data = real.nodes[kind].data
            self.nodes[kind] = SimpleNamespace(data=self.features(prefix, "ntype", data, rows))
            sizes = r.input(f"{prefix}batch_num_nodes", real.batch_num_nodes(kind), graphs)
            self.sizes[kind] = r.value(sizes).ids()
        for kind in real.canonical_etypes:
            name = kind[1] if real.etypes.count(kind[1]) == 1 else ":".join(kind)
            prefix = "" if real.is_homogeneous else f"{name}/"
            rows = Dim(f"{prefix}edges", real.num_edges(kind))
            ends = zip(("src", "dst"), real.edges(etype=kind), strict=True)
            self.ends[kind] = [r.value(r.input(prefix + end, ids, rows)).ids() for end, ids in ends]
            self.edge_data[kind] = self.features(prefix, "etype", real.edges[kind].data, rows)

    def features(self, prefix: str, types: str, data: Any, rows: Dim) -> dict[str, torch.Tensor]:
        def name(key: str) -> str:
            if not prefix and key == "_TYPE":
                return types
            return (prefix or ("edge/" if types == "etype" else "")) + key

        return {key: self.recorder.input(name(key), data[key], rows) for key in data}

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance` leads a module down the same branch as with the real graph."""
        return type(self.real)

    def copy(self) -> "Graph":
        twin = object.__new__(Graph)
        vars(twin).update(vars(self))
        return twin

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name not in SCHEMA:
            self.recorder.refuse(f"DGLGraph.{name} is not supported")
        return getattr(self.real, name)

    def __getitem__(self, key: Any) -> "Graph":
        with self.recorder.aside():
            kind, part = self.real.to_canonical_etype(key), self.copy()
            part.real, part.ends = self.real[kind], {kind: self.ends[kind]}
            part.edge_data = {kind: self.edge_data[kind]}
            part.nodes = {end: self.nodes[end] for end in kind[::2]}
            return part

    def only(self, by_kind: dict[Any, Any], kind: Any = None) -> Any:
        if kind is None and len(by_kind) != 1:
            self.recorder.refuse("this needs a graph with one type of nodes and one relation")
        return next(iter(by_kind.values())) if kind is None else by_kind[kind]

    def relation(self) -> tuple[Value, Value, list[Axis]]:
        """The ends of its edges, and the number of nodes at each end."""
        src, dst = self.only(self.ends)
        return src, dst, [resolve(self.counts[end]) for end in next(iter(self.ends))[::2]]

    @property
    def ndata(self) -> dict[str, Any]:
        if len(self.nodes) == 1:
            return self.only(self.nodes).data
        by_name: dict[str, Any] = {}
        for kind, nodes in self.nodes.items():
            for name, tensor in nodes.data.items():
                by_name.setdefault(name, {})[kind] = tensor
        return by_name

    @property
    def edata(self) -> dict[str, torch.Tensor]:
        return self.only(self.edge_data)

    def num_nodes(self, ntype: str | None = None) -> int:
        counts = {kind: self.counts[kind] for kind in self.nodes}
        return self.recorder.tell(resolve(self.only(counts, ntype)))

    number_of_nodes = num_nodes

    def edges(self) -> tuple[torch.Tensor, ...]:
        with self.recorder.aside():
            ends = zip(self.real.edges(), self.relation()[:2], strict=True)
            return tuple(self.recorder.bind(ids.clone(), value) for ids, value in ends)

    def in_degrees(self) -> torch.Tensor:
        with self.recorder.aside():
            (_, dst, nodes), degrees = self.relation(), self.real.in_degrees()
            count = self.recorder.emit("count", [dst], nodes[1:], degrees.dtype, segments=nodes[1:])
            return self.recorder.bind(degrees, count)

    def add_self_loop(self) -> "Graph":
        with self.recorder.aside():
            require(self.real.is_homogeneous, "add_self_loop on a graph with several types")
            (src, dst, nodes), looped = self.relation(), self.copy()
            looped.real, kind = self.real.add_self_loop(), self.real.canonical_etypes[0]
            edges = [Dim("edges with self-loops", looped.real.num_edges())]
            src = self.recorder.emit("self_loops", [src, dst], edges, src.dtype, nodes=nodes[:1])
            looped.ends = {kind: [src, Value(src.source, src.lengths, src.dtype, "dst")]}
            looped.edge_data = {kind: {}}
            looped.nodes = {kind[0]: SimpleNamespace(data=dict(self.ndata))}
            return looped

    @contextmanager
    def local_scope(self) -> Iterator[None]:
        tables = [*(nodes.data for nodes in self.nodes.values()), *self.edge_data.values()]
        saved = [dict(table) for table in tables]
        try:
            yield
        finally:
            for table, before in zip(tables, saved, strict=True):
                table.clear()
                table.update(before)


def read_out(
    r: Recorder, real: Any, graph: Any, feat: str, weight: Any = None, *, op: str, ntype: Any = None
) -> torch.Tensor:
    """`dgl.mean_nodes` and its like."""
    require(isinstance(graph, Graph), "a graph that is not one of the example's inputs")
    require(weight is None, "a weighted readout")
    tensor, sizes = graph.only(graph.nodes, ntype).data[feat], graph.only(graph.sizes, ntype)
    x = r.value(tensor)
    same(graph.only(graph.counts, ntype), x.axes[0])
    assert isinstance(sizes.source, Input)
    y = sys.modules["dgl"].ops.segment_reduce(sizes.source.data, tensor, op)
    return r.bind(y, r.emit("read_out", [x, sizes], [sizes.axes[0], *x.axes[1:]], reduce=op))
