"""Graph files, subgraphs, SpMM and whole GNNs beside DGL, PyG, torch, scipy and onnxruntime.

GRAFLOW_SIZES chooses among small, cora, full (Cora's size with no zeros), large, and
chain and even, which have odd sizes and no models.
GAT is left out on the large graph, where DGL needs four seconds for a run.
"""

import io
import json
import os
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import dgl
import dgl.nn
import numpy as np
import onnxruntime
import scipy.sparse
import torch
import torch_geometric.nn as pyg
from harness import CASES, ROOT, fastest, graflow, heading, row

Work = dict[str, Callable[[], Any]]
SIZES = {
    "small": ("1,000 edges", 200, 1000, 16),
    "cora": ("Cora's size", 2708, 10_556, 1433),
    "full": ("Cora's size, with no zeros in the features", 2708, 10_556, 1433),
    "large": ("5M edges", 250_000, 5_000_000, 16),
    "chain": ("a chain of 200,003 nodes, in order", 200_003, 200_002, 0),
    "even": ("400,009 edges, evenly spread", 30_011, 400_009, 0),
}


def contest(peers: Work) -> dict[str, float]:
    """Runs every peer twice, or once if it is slow, and times in full those near the front."""
    trials = {}
    for name, work in peers.items():
        for _ in range(2):
            start = time.perf_counter()
            work()
            trials[name] = time.perf_counter() - start
            if trials[name] > 0.5:
                break
    close = [name for name in peers if trials[name] < 1.5 * min(trials.values())]
    return {name: fastest(peers[name]) for name in close}


def generate(size: str) -> tuple[torch.Tensor, torch.Tensor]:
    """The features and the edges. Unless the name says otherwise, degrees follow a power law."""
    _, nodes, edges, width = SIZES[size]
    random = np.random.default_rng(0)
    skew = 1 if size == "even" else 3
    ends = random.permutation(nodes)[(nodes * random.random((2, edges)) ** skew).astype(np.int64)]
    if size == "chain":
        ends = np.arange(edges) + np.array([[0], [1]])
    x = random.random((nodes, width), np.float32)
    if size == "cora":
        x = (x < 0.0127).astype(np.float32)
        if CASES and (CASES / "hetero/models/homo/graph.npz").exists():
            real = np.load(CASES / "hetero/models/homo/graph.npz")
            x, ends = real["feat"].astype(np.float32), np.ascontiguousarray(real["edge_index"])
        x /= np.maximum(x.sum(1, keepdims=True), 1)
    return torch.from_numpy(x), torch.from_numpy(ends)


def structure(size: str, folder: Path, count: int, ends: torch.Tensor) -> None:
    """Everything but the models."""
    (src, dst), random = ends, np.random.default_rng(1)
    graph = dgl.graph((src, dst), num_nodes=count)
    names = [("a", "x", "a"), ("a", "y", "b"), ("b", "z", "a"), ("b", "w", "b")]
    typed = dgl.heterograph(dict(zip(names, map(tuple, (ends // 2).chunk(4, 1)), strict=True)))
    dgl.save_graphs(str(folder / "graph.bin"), graph)
    dgl.save_graphs(str(folder / "typed.bin"), typed)
    nodes, edges = (torch.from_numpy(random.permutation(n)[: n // 10]) for n in (count, len(src)))
    np.save(folder / "nodes.npy", nodes.numpy().astype(np.uint32))
    np.save(folder / "edges.npy", edges.numpy().astype(np.uint32))
    rows = {
        width: torch.rand(count, width)
        for width in ((16, 64, 256) if SIZES[size][3] else (7, 33, 100))
    }
    for width, x in rows.items():
        np.save(folder / f"x{width}.npy", x.numpy())
    ours, small = graflow("hetero", folder, *map(str, rows)), len(src) < 100_000

    load = partial(dgl.load_graphs, str(folder / "graph.bin"))
    peers = contest({"DGL": load})
    bare = fastest(partial(np.fromfile, folder / "graph.bin", "u1"))
    row("load a file", ours["load"], peers, 3, small, ("a bare read", bare))
    copy = fastest(partial(np.copyto, ends.numpy().copy(), ends.numpy()))
    row("load its bytes, into given memory", ours["open"], peers, 3, small, ("memcpy", copy))
    ones, unindexed = np.ones(len(src), np.float32), dgl.graph((src, dst), num_nodes=count)._graph
    coo = scipy.sparse.coo_matrix((ones, (src.numpy(), dst.numpy())), shape=(count, count))
    assert np.array_equal(np.load(folder / "csr.npy"), graph.adj_tensors("csr")[1])
    peers = contest({"DGL": partial(unindexed.formats, ["csr"]), "scipy": coo.tocsr})
    row("build CSR, into given memory", ours["csr"], peers, 3)
    graph.create_formats_()
    sample = partial(dgl.sampling.sample_neighbors, graph, nodes[:1024], 10)
    cuts: dict[str, tuple[str, Callable[[], Any]]] = {
        "node_subgraph": ("node subgraph, a tenth", partial(dgl.node_subgraph, graph, nodes)),
        "edge_subgraph": ("edge subgraph, a tenth", partial(dgl.edge_subgraph, graph, edges)),
        "flatten": ("flatten 4 relations", partial(dgl.to_homogeneous, typed)),
        "khop": ("2 hops from a node", lambda: dgl.khop_in_subgraph(graph, nodes[:1], 2)[0]),
        "sample": (f"sample 10 edges of {len(nodes[:1024])} nodes", sample),
    }
    for name, (label, cut) in cuts.items():
        found, expected = np.load(folder / f"{name}.npy").reshape(2, -1), torch.stack(cut().edges())
        first = int(name == "sample")  # Its sources are random.
        assert np.array_equal(found[first:], expected[first:]), name
        peers = contest({"DGL": cut})
        row(label, ours[name], peers, 3, small)
        if not small and f"{name} given" in ours:
            row(f"{label}, into given memory", ours[f"{name} given"], peers, 3)

    starts, neighbours, _ = graph.adj_tensors("csc")
    matrix = scipy.sparse.csr_matrix((ones, neighbours, starts), shape=(count, count))
    tensor = torch.sparse_csr_tensor(starts.int(), neighbours.int(), torch.tensor(ones), coo.shape)
    for width, x in rows.items():
        assert np.allclose(np.load(folder / f"spmm{width}.npy"), tensor @ x, rtol=1e-3)
        products: Work = {
            "DGL": partial(dgl.ops.copy_u_sum, graph, x),
            "scipy": partial(matrix.dot, x.numpy()),
            "torch": partial(tensor.matmul, x),
        }
        # Each edge moves one row.
        copy = fastest(partial(np.copyto, x.numpy().copy(), x.numpy())) * len(src) / count
        label, limit = f"SpMM at {width}, into given memory", ("memcpy of its rows", copy)
        row(label, ours[f"spmm{width}"], contest(products), 2, limit=limit)


class TwoLayers(torch.nn.Module):
    """The models that examples/gnn describes."""

    def __init__(self, library: str, kind: str, width: int) -> None:
        super().__init__()
        layers: dict[str, Any] = {
            "dgl_gcn": dgl.nn.GraphConv,
            "dgl_sage": partial(dgl.nn.SAGEConv, aggregator_type="mean"),
            "dgl_gat": dgl.nn.GATConv,
            "pyg_gcn": pyg.GCNConv,
            "pyg_sage": pyg.SAGEConv,
            "pyg_gat": pyg.GATConv,
        }
        sizes = [(width, 8, 8), (64, 7, 1)] if kind == "gat" else [(width, 16), (16, 7)]
        self.conv1, self.conv2 = (layers[f"{library}_{kind}"](*size) for size in sizes)
        self.activation = torch.nn.functional.elu if kind == "gat" else torch.relu
        self.order = -1 if library == "dgl" else 1
        self.eval()

    def forward(self, x: torch.Tensor, graph: Any) -> torch.Tensor:
        x = self.activation(self.conv1(*(x, graph)[:: self.order]).flatten(1))
        return self.conv2(*(x, graph)[:: self.order]).flatten(1)


def describe(folder: Path, name: str, model: TwoLayers, x: torch.Tensor, ends: Any) -> None:
    """Fits an example to these sizes. DGL keeps its graph's index, so its graph is a constant."""
    description = json.loads((ROOT / f"examples/gnn/{name}.json").read_text())
    arrays = {key: value.numpy() for key, value in model.state_dict().items()}
    description["weights"] = f"{name}.npz"
    description["nodes"].pop(0)
    inputs: dict[str, Any] = {"x": {"shape": ["nodes", x.shape[1]]}}
    description["inputs"] = inputs
    description["dims"] = {"nodes": len(x), "edges": ends.shape[1]}
    if name.startswith("dgl"):
        inputs["x"]["shape"] = list(x.shape)
        description["dims"] = {}
        description["nodes"][0].update({} if "sage" in name else {"nodes": len(x)})
        arrays.update(zip(("src", "dst"), ends.numpy().astype(np.uint32), strict=True))
    else:
        inputs.update({end: {"dtype": "i64", "shape": ["edges"]} for end in ("src", "dst")})
    np.savez(folder / f"{name}.npz", **arrays)
    (folder / f"{name}.json").write_text(json.dumps(description))


def exported(model: TwoLayers, x: torch.Tensor, ends: torch.Tensor) -> Callable[[], Any]:
    """A PyG model in onnxruntime."""
    file, options = io.BytesIO(), onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    axes = {"x": {0: "nodes"}, "ends": {1: "edges"}}
    sample = (x[:50], ends[:, :99] % 50)
    torch.onnx.export(model, sample, file, opset_version=18, input_names=[*axes], dynamic_axes=axes)
    session = onnxruntime.InferenceSession(file.getvalue(), options)
    return partial(session.run, None, {"x": x.numpy(), "ends": ends.numpy()})


def models(size: str, folder: Path, x: torch.Tensor, ends: torch.Tensor) -> None:
    """Each model on a graph that is fixed, and on an edge list that is new in every run."""
    np.savez(folder / "inputs.npz", x=x.numpy(), src=ends[0].numpy(), dst=ends[1].numpy())
    target = 2 if size == "large" else 4
    for kind in ["gcn", "sage", "gat"][: {"full": 1, "large": 2}.get(size, 3)]:

        def fresh(kind: str = kind) -> Any:
            graph = dgl.graph(tuple(ends), num_nodes=len(x))
            return graph if kind == "sage" else dgl.add_self_loop(graph)

        in_dgl, in_pyg = (TwoLayers(library, kind, x.shape[1]) for library in ("dgl", "pyg"))
        fixed: Work = {"DGL": partial(in_dgl.forward, x, fresh())}
        lists: Work = {"DGL": lambda model=in_dgl: model.forward(x, fresh())}  # type: ignore[misc]
        # On the large graph these need seconds and gigabytes, so only GCN's are tried.
        if size != "large" or kind == "gcn":
            lists |= {
                "PyG": partial(in_pyg.forward, x, ends),
                "onnxruntime": exported(in_pyg, x, ends),
            }
        describe(folder, f"dgl_{kind}", in_dgl, x, ends)
        describe(folder, f"pyg_{kind}", in_pyg, x, ends)
        ours = graflow("hetero", folder, f"dgl_{kind}", f"pyg_{kind}")
        for name, peer in [(f"dgl_{kind}", fixed["DGL"]), (f"pyg_{kind}", lists.get("PyG"))]:
            assert not peer or np.allclose(np.load(folder / f"{name}.npy"), peer(), 1e-3, 1e-3)
        of_lists = contest(lists)
        first = partial(torch.matmul, x, torch.ones(x.shape[1], 16))
        limit = ("torch's first product", fastest(first)) if size == "full" else None
        of_fixed = of_lists | contest(fixed)
        row(f"{kind}, fixed graph", ours[f"dgl_{kind}"], of_fixed, target, limit=limit)
        row(f"{kind}, from an edge list", ours[f"pyg_{kind}"], of_lists, target, limit=limit)


def main() -> None:
    warnings.simplefilter("ignore")
    onnxruntime.set_default_logger_severity(3)
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    for size in os.environ.get("GRAFLOW_SIZES", " ".join(SIZES)).split():
        heading(f"Graphs: {SIZES[size][0]}")
        x, ends = generate(size)
        if size != "full":
            with tempfile.TemporaryDirectory() as folder:
                structure(size, Path(folder), len(x), ends)
        if x.shape[1]:
            with tempfile.TemporaryDirectory() as folder:
                models(size, Path(folder), x, ends)


if __name__ == "__main__":
    main()
