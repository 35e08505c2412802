"""Checks that real DGL loads what graflow writes.

Run it with the peers of bench/requirements/hetero.txt: `python bench/dgl_loads.py [GRAFLOW]`.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import dgl
import torch
from harness import CASES, ROOT

PROGRAM = sys.argv[1] if len(sys.argv) > 1 else ROOT / "target/release/graflow"


def written(*arguments: object) -> Any:
    """Runs a command whose last argument is its output, and loads that."""
    subprocess.run([PROGRAM, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    return dgl.load_graphs(str(arguments[-1]))


def same_arrays(found: Any, expected: Any) -> None:
    assert set(found) == set(expected), (found, expected)
    for name, values in expected.items():
        assert found[name].dtype == values.dtype and torch.equal(found[name], values), name


def same(found: Any, expected: Any) -> None:
    """Compares names, edges and features."""
    assert (found.ntypes, found.idtype) == (expected.ntypes, expected.idtype)
    assert found.canonical_etypes == expected.canonical_etypes
    found, expected = (graph.formats(["coo", "csr", "csc"]) for graph in (found, expected))
    for name in expected.ntypes:
        assert found.num_nodes(name) == expected.num_nodes(name)
        same_arrays(found.nodes[name].data, expected.nodes[name].data)
    for name in expected.canonical_etypes:
        assert all(map(torch.equal, found.edges(etype=name), expected.edges(etype=name)))
        same_arrays(found.edges[name].data, expected.edges[name].data)


def main() -> None:
    cases = (CASES or ROOT / "tests/data") / "hetero"
    paths = sorted([*cases.glob("files/*.bin"), *cases.glob("public/*.bin")])
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out.bin"
        for path in paths:
            graphs, labels = dgl.load_graphs(str(path))
            for formats in ("coo", "csr", "csc", "coo,csr,csc"):
                found, found_labels = written("convert", "--formats", formats, path, out)
                same_arrays(found_labels, labels)
                for pair in zip(found, graphs, strict=True):
                    same(*pair)
        path = ROOT / "tests/data/hetero/files/multi_type.bin"
        graph = dgl.load_graphs(str(path))[0][0]
        chosen = ["--nodes", "user:4,0,8,1", "--nodes", "game:3,1"]
        part = written("graph", "node-subgraph", path, *chosen, "-o", out)[0][0]
        same(part, dgl.node_subgraph(graph, {"user": [4, 0, 8, 1], "game": [3, 1]}))
    print(f"DGL {dgl.__version__} loads all {len(paths)} files, written in each of 4 ways")


if __name__ == "__main__":
    main()
