"""DGL's layers."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial, reduce
from typing import Any

import torch

from ._dgl_graph import Graph, read_out
from ._program import Axis, Value, require, same
from ._recorder import Recorder, patched, settings


def connect(r: Recorder, graph: Any, feat: Any, **per_edge: Any) -> tuple[dict[str, Value], Axis]:
    """The ports for a layer's arguments, and the number of destinations."""
    require(isinstance(graph, Graph), "a graph that is not one of the example's inputs")
    src, dst, nodes = graph.relation()
    sides = [r.value(side) for side in (feat if isinstance(feat, tuple) else (feat, feat))]
    for side, count in zip(sides, nodes, strict=True):
        require(len(side.axes) == 2, "a feature tensor that is not a matrix")
        same(count, side.axes[0])
    ports = {"x": sides[0], "src": src, "dst": dst}
    ports |= {} if sides[0] is sides[1] else {"x_dst": sides[1]}
    for port, tensor in per_edge.items():
        if tensor is not None:
            ports[port] = r.value(tensor)
            require(tensor.numel() == len(tensor), f"{port} with several values for an edge")
            same(src.axes[0], ports[port].axes[0])
    return ports, nodes[1]


def finish(
    r: Recorder,
    layer: Any,
    run: Callable[[], torch.Tensor],
    nodes: Axis,
    emit: Callable[..., Value],
    *after: str,
) -> torch.Tensor:
    """Runs a layer without the functions that it ends with, and then records those."""
    with ExitStack() as stack:
        for name in after:
            stack.enter_context(patched(layer, name, None))
        y = run()
    r.bind(y, emit([nodes, *y.shape[1:]]))
    with patched(r, "paused", False):
        for function in (getattr(layer, name) for name in after):
            y = y if function is None else function(y)
    return y


def graph_conv(
    r: Recorder, layer: Any, real: Any, graph: Any, feat: Any, *, edge_weight: Any = None
) -> Any:
    ports, nodes = connect(r, graph, feat, edge_weight=edge_weight)
    require(layer.weight is not None, "weight=False")
    ports |= r.weights(layer, "weight", "bias")
    emit = partial(r.emit, "dgl_graph_conv", ports, norm=layer._norm)
    run = partial(real, graph.real, feat, edge_weight=edge_weight)
    return finish(r, layer, run, nodes, emit, "_activation")


def sage_conv(
    r: Recorder, layer: Any, real: Any, graph: Any, feat: Any, edge_weight: Any = None
) -> Any:
    require(layer._aggre_type != "lstm", "aggregator_type='lstm'")
    ports, nodes = connect(r, graph, feat, edge_weight=edge_weight)
    maps = [
        f"fc_{name}.{part}" for name in ("neigh", "self", "pool") for part in ("weight", "bias")
    ]
    ports |= r.weights(layer, *maps, "bias")
    emit = partial(r.emit, "dgl_sage_conv", ports, aggregator_type=layer._aggre_type)
    run = partial(real, graph.real, feat, edge_weight)
    return finish(r, layer, run, nodes, emit, "activation", "norm")


def gat_conv(r: Recorder, layer: Any, real: Any, graph: Any, feat: Any) -> Any:
    ports, nodes = connect(r, graph, feat)
    maps = ("fc.weight", "fc_src.weight", "fc_dst.weight", "res_fc.weight", "res_fc.bias")
    ports |= r.weights(layer, *maps, "attn_l", "attn_r", "bias")
    chosen = {
        "negative_slope": layer.leaky_relu.negative_slope,
        "residual": layer.res_fc is not None,
    }
    emit = partial(r.emit, "dgl_gat_conv", ports, **chosen)
    return finish(r, layer, partial(real, graph.real, feat), nodes, emit, "activation")


def rel_graph_conv(
    r: Recorder,
    layer: Any,
    real: Any,
    g: Any,
    feat: Any,
    etypes: Any,
    norm: Any = None,
    *,
    presorted: bool = False,
) -> Any:
    settings(layer, layer_norm=(False,))
    ports, nodes = connect(r, g, feat, etype=etypes, norm=norm)
    ports["etype"].ids()
    ports |= r.weights(layer, "linear_r.W", "linear_r.coeff", "h_bias", "loop_weight")
    blocks = layer.linear_r.num_bases if layer.linear_r.regularizer == "bdd" else 0
    emit = partial(r.emit, "dgl_rel_graph_conv", ports, num_bases=blocks)
    return finish(r, layer, partial(real, g.real, feat, etypes, norm), nodes, emit, "activation")


def combine(how: str, results: list[torch.Tensor], _: str) -> torch.Tensor:
    """The end of a `HeteroGraphConv`, without the stack that DGL makes."""
    pairwise = {"max": torch.maximum, "min": torch.minimum}.get(how, torch.add)
    total = reduce(pairwise, results)
    return total / len(results) if how == "mean" else total


def watch(r: Recorder, modules: list[torch.nn.Module]) -> None:
    dgl, nn = sys.modules["dgl"], sys.modules["dgl.nn.pytorch"]
    layers: dict[type, Any] = {
        nn.GraphConv: graph_conv,
        nn.SAGEConv: sage_conv,
        nn.GATConv: gat_conv,
        nn.RelGraphConv: rel_graph_conv,
    }
    r.replace(dgl, "add_self_loop", lambda real, g: g.add_self_loop())
    for owner in (dgl, dgl.readout, nn.glob):
        if hasattr(owner, "readout_nodes"):
            r.replace(owner, "readout_nodes", partial(read_out, r))
    for layer in modules:
        if type(layer) in layers:
            r.replace(layer, "forward", partial(layers[type(layer)], r, layer))
        elif type(layer).__module__.startswith("dgl.nn.pytorch.conv"):
            r.patch(layer, "forward", lambda *_, **__: r.refuse("this layer is not supported"))
        elif type(layer) is nn.HeteroGraphConv:
            chosen = getattr(layer.agg_fn, "keywords", {}).get("fn")
            for how in ("sum", "mean", "max", "min"):
                if chosen is getattr(nn.hetero, f"_{how}_reduce_func", layer):
                    r.patch(layer, "agg_fn", partial(combine, how))
