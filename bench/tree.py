"""Retrieval trees beside Paddle's TreeIndex, a numpy beam search and faiss HNSW.

HNSW is built only at 2^16 items unless GRAFLOW_LARGE is set, since at 2^20 that takes minutes.
"""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from harness import duration, fastest, graflow, heading, row
from numpy.typing import NDArray
from paddle.distributed.fleet.dataset import TreeIndex
from tree_paddle import check

Array = NDArray[Any]
TOP, BEAMS = 10, (50, 200, 1000)
NAMES = (f"tree{number}" for number in count())


def inputs(leaves: int, width: int, in_order: bool) -> dict[str, Any]:
    """Unit vectors round 1024 centres, under ids that are scattered or count up."""
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(1024, width)).astype("f4")

    def draw(rows: int) -> Array:
        x = centres[rng.integers(0, 1024, rows)] + 0.5 * rng.standard_normal((rows, width), "f4")
        return np.asarray(x / np.linalg.norm(x, axis=1, keepdims=True))

    ids = (np.arange(leaves) if in_order else rng.choice(8 * leaves, leaves, False)).astype("u8")
    return {
        "ids": ids,
        "embeddings": draw(leaves),
        "queries": draw(100),
        "targets": rng.choice(ids, 100_000),
        "widths": np.array(BEAMS, "u4"),
    }


def paddle_rows(folder: Path, ours: dict[str, float], targets: list[int]) -> None:
    def load() -> TreeIndex:
        return TreeIndex(next(NAMES), str(folder / "tree.pb"))

    row("load tree.pb", ours["load pb"], {"Paddle": fastest(load)}, 4)

    tree = load()
    ancestors = partial(tree.get_ancestor_codes, targets, 10)
    assert ancestors() == np.load(folder / "ancestors.npy").tolist()
    row("100,000 ancestors", ours["ancestors"], {"Paddle": fastest(ancestors)}, 5)

    tree.init_layerwise_sampler([1] + [3] * (tree.height() - 2), 1, 1)
    sample = partial(tree.layerwise_sample, [[1]] * 2000, targets[:2000])
    theirs, mine = np.array(sample(), "u8"), np.load(folder / "samples.npy")
    positive = theirs[:, 2] == 1
    assert (mine[:, ::2] == theirs[:, ::2]).all() and (mine[positive] == theirs[positive]).all()
    row("sample 2,000 targets", ours["sample"], {"Paddle": fastest(sample)}, 5, overhead=True)


def numpy_beam(table: Array, width: int, query: Array) -> Array:
    """The codes of the best leaves of a complete binary tree."""
    codes, layers = np.zeros(1, int), len(table).bit_length()
    for layer in range(1, layers):
        codes = np.concatenate([2 * codes + 1, 2 * codes + 2])
        keep = TOP if layer == layers - 1 else width
        if len(codes) > keep:
            codes = codes[np.argpartition(-(table[codes] @ query), keep)[:keep]]
    return codes


def overlap(found: Array, truth: Array) -> float:
    return float(np.mean([len(set(a) & set(b)) / TOP for a, b in zip(found, truth, strict=True)]))


def measure(search: Callable[[Array], Array], queries: Array) -> tuple[Array, float]:
    """The results of each query, and the seconds for one."""
    seconds = fastest(lambda: [search(query) for query in queries])
    return np.array([search(query) for query in queries]), seconds / len(queries)


def hnsw_runs(given: dict[str, Any], truth: Array) -> list[tuple[int, float, float]]:
    """The ef, recall and seconds for each query of HNSW, with all queries in one call."""
    index = faiss.IndexHNSWFlat(given["queries"].shape[1], 16, faiss.METRIC_INNER_PRODUCT)
    index.add(given["embeddings"])
    search, runs = partial(index.search, given["queries"], TOP), []
    for ef in (8, 16, 32, 64, 128, 256):
        index.hnsw.efSearch = ef
        recall = overlap(given["ids"][search()[1]], truth)
        runs.append((ef, recall, fastest(search) / len(truth)))
    return runs


def search_rows(folder: Path, ours: dict[str, float], given: dict[str, Any]) -> None:
    table, ids = np.load(folder / "embeddings.npy"), np.load(folder / "ids.npy")
    queries = given["queries"]
    exact = faiss.knn(queries, given["embeddings"], TOP, faiss.METRIC_INNER_PRODUCT)[1]
    truth = given["ids"][exact]
    with_hnsw = len(given["ids"]) <= 1 << 16 or "GRAFLOW_LARGE" in os.environ
    hnsw = hnsw_runs(given, truth) if with_hnsw else []
    for width in BEAMS:
        mine, seconds = np.load(folder / f"beam{width}.npy"), ours[f"beam {width}"] / len(queries)
        codes, theirs = measure(partial(numpy_beam, table, width), queries)
        # Rounding may decide a near tie differently.
        assert overlap(mine, ids[codes]) > 0.995
        recall = overlap(mine, truth)
        work = f"beam {width}, recall {recall:.2f}"
        row(work, seconds, {f"numpy, recall {overlap(ids[codes], truth):.2f}": theirs}, 5)
        if hnsw:
            ef, reached, theirs = next((run for run in hnsw if run[1] >= recall), hnsw[-1])
            row(work, seconds, {f"faiss HNSW16 ef {ef}, recall {reached:.2f}": theirs}, None)


print(f"\nPaddle loaded {check()} trees that graflow wrote, and agrees on them.")
for depth, floats in ((12, 19), (16, 32), (20, 32)):
    with tempfile.TemporaryDirectory() as name:
        folder, given = Path(name), inputs(1 << depth, floats, depth == 12)
        np.savez(folder / "items.npz", **given)
        ours = graflow("tree", folder)
        heading(f"Trees: 2^{depth} leaves of {floats} floats, built in {duration(ours['build'])}")
        paddle_rows(folder, ours, given["targets"].tolist())
        floor = {"parsing its floats alone": ours["parse floats"]}
        row("load text", ours["load text"], floor, 1 / 1.5)
        search_rows(folder, ours, given)
