"""PyTorch Geometric's layers and its `Data`."""

import sys
from functools import partial
from typing import Any

import torch

from ._program import Axis, ExportError, Value, require, same
from ._recorder import Length, Recorder, patched, settings

SUMS = ("add", "sum")
AGGREGATORS = ("mean", "max", "min", *SUMS)


class Data:
    """Stands for a `Data`. Each of its tensors is an input."""

    def __init__(self, r: Recorder, data: Any) -> None:
        self._recorder, self._kind = r, type(data)
        for name, item in data.to_dict().items():
            if isinstance(item, torch.Tensor):
                setattr(self, name, r.input(name, item))
        for name in ("x", "edge_index", "edge_attr", "edge_weight", "pos", "batch"):
            if getattr(data, name, None) is None:
                setattr(self, name, None)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance` leads a module down the same branch as with the real data."""
        return self._kind

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def __getattr__(self, name: str) -> Any:
        if name == "num_nodes" and self.x is not None:
            return self.x.size(0)
        self._recorder.refuse(f"Data.{name} is not supported")


def is_data(item: object) -> bool:
    return "torch_geometric" in sys.modules and isinstance(
        item, sys.modules["torch_geometric"].data.Data
    )


def graph(r: Recorder, layer: Any, x: Any, edge_index: Any) -> tuple[dict[str, Value], Axis]:
    """The ports that every layer has, and the number of destinations."""
    settings(layer, flow=("source_to_target",), explain=(None, False), node_dim=(-2, 0))
    sides = [r.value(side) for side in (x if isinstance(x, tuple | list) else (x, x))]
    edges = r.value(edge_index).ids()
    require(all(len(side.axes) == 2 for side in sides), "a feature tensor that is not a matrix")
    same(edges.axes[0], 2)
    nodes = [same(side.axes[0], side.axes[0], "nodes") for side in sides]
    ports = {"x": sides[0], "src": edges} | ({} if sides[0] is sides[1] else {"x_dst": sides[1]})
    return ports, nodes[1]


def absent(**arguments: Any) -> None:
    for name, argument in arguments.items():
        require(argument is None, f"the argument {name}")


def gcn(
    r: Recorder, layer: Any, real: Any, x: Any, edge_index: Any, edge_weight: Any = None
) -> Any:
    absent(edge_weight=edge_weight)
    settings(layer, aggr=SUMS, improved=(False,), add_self_loops=(layer.normalize,))
    ports, nodes = graph(r, layer, x, edge_index)
    ports |= r.weights(layer, "lin.weight", "bias")
    # The graph is an input, whichever one the layer has cached.
    with patched(layer, "_cached_edge_index", None):
        y = real(x, edge_index)
    return r.bind(y, r.emit("pyg_gcn_conv", ports, [nodes, y.shape[1]], normalize=layer.normalize))


def sage(r: Recorder, layer: Any, real: Any, x: Any, edge_index: Any, size: Any = None) -> Any:
    absent(size=size)
    settings(layer, aggr=AGGREGATORS, project=(False,))
    ports, nodes = graph(r, layer, x, edge_index)
    ports |= r.weights(layer, "lin_l.weight", "lin_l.bias", "lin_r.weight")
    with patched(layer, "normalize", False):
        y = real(x, edge_index)
    aggr = layer.aggr.replace("add", "sum")
    r.bind(y, r.emit("pyg_sage_conv", ports, [nodes, y.shape[1]], aggr=aggr))
    with patched(r, "paused", False):
        return torch.nn.functional.normalize(y, dim=-1) if layer.normalize else y


def gat(
    r: Recorder,
    layer: Any,
    real: Any,
    x: Any,
    edge_index: Any,
    edge_attr: Any = None,
    size: Any = None,
) -> Any:
    absent(edge_attr=edge_attr, size=size)
    settings(layer, aggr=SUMS, edge_dim=(None,), residual=(False,))
    ports, nodes = graph(r, layer, x, edge_index)
    require("x_dst" not in ports or not layer.add_self_loops, "add_self_loops with two node sets")
    maps = ("lin.weight", "lin_src.weight", "lin_dst.weight")
    ports |= r.weights(layer, *maps, "att_src", "att_dst", "bias")
    chosen = {key: getattr(layer, key) for key in ("negative_slope", "concat", "add_self_loops")}
    y = real(x, edge_index)
    return r.bind(y, r.emit("pyg_gat_conv", ports, [nodes, y.shape[1]], **chosen))


def propagate(
    r: Recorder,
    layer: Any,
    real: Any,
    edge_index: Any,
    x: Any,
    edge_weight: Any = None,
    size: Any = None,
) -> Any:
    """For the layers whose message is the source's row. The rest of them is ordinary torch."""
    absent(size=size)
    settings(layer, aggr=AGGREGATORS)
    ports, nodes = graph(r, layer, x, edge_index)
    rows, edges = ports["x"], ports["src"]
    starts = r.emit("relation", [edges], [], sources=rows.axes[:1], destinations=[nodes])
    inputs = [rows, starts, Value(starts.source, (), port="neighbours")]
    if edge_weight is not None:
        same(r.value(edge_weight).axes[0], edges.axes[1])
        inputs += [Value(starts.source, (), port="edge_ids"), r.value(edge_weight)]
    weighted = {"edge_weight": edge_weight} if type(layer).__name__ == "GraphConv" else {}
    y = real(edge_index, x=x, size=None, **weighted)
    reduce = layer.aggr.replace("add", "sum")
    return r.bind(y, r.emit("aggregate", inputs, [nodes, rows.axes[1]], reduce=reduce))


def pool(r: Recorder, real: Any, src: Any, index: Any, dim: int, dim_size: Any, reduce: str) -> Any:
    if dim_size is None or isinstance(dim_size, Length):
        raise ExportError(
            "global pooling counts the graphs from the data: pass a constant size=, "
            "or batch=None for one graph"
        )
    x, ids = r.value(src), r.value(index).ids()
    require(x.position(dim) == 0, "global pooling of more than a matrix")
    same(x.axes[0], ids.axes[0])
    axes, chosen = [dim_size, *x.axes[1:]], {"reduce": reduce, "segments": [dim_size]}
    y = real(src, index, dim, dim_size, reduce)
    return r.bind(y, r.emit("segment_reduce", [x, ids], axes, **chosen))


def watch(r: Recorder, modules: list[torch.nn.Module]) -> None:
    nn = sys.modules["torch_geometric.nn"]
    layers: dict[type, Any] = {nn.GCNConv: gcn, nn.SAGEConv: sage, nn.GATConv: gat}
    r.replace(nn.pool.glob, "scatter", partial(pool, r))
    for layer in modules:
        if type(layer) in layers:
            r.replace(layer, "forward", partial(layers[type(layer)], r, layer))
        elif type(layer) in (nn.GINConv, nn.GraphConv):
            r.replace(layer, "propagate", partial(propagate, r, layer))
        elif isinstance(layer, nn.MessagePassing):
            r.patch(layer, "forward", lambda *_, **__: r.refuse("this layer is not supported"))
