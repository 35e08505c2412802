"""Imported ONNX models beside onnxruntime and Aidge: time, and the arena."""

import json
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aidge_backend_cpu  # noqa: F401 (registers the backend)
import aidge_core
import aidge_onnx
import harness
import numpy as np
import onnxruntime

Frame = dict[str, np.ndarray]

# Aidge 0.10.1 does not run these, nor any from torch's dynamo exporter.
NOT_IN_AIDGE = ("flow_warp", "gat")


@dataclass
class Work:
    """A model, a frame, and how many times onnxruntime's speed is wanted."""

    name: str
    model: Path
    frame: Frame
    target: float | None
    is_dense: bool = False
    in_aidge: bool = False


def listed_models(folder: Path) -> list[Work]:
    """Each model on its first input set, and each graph model on a far larger graph too."""
    works = []
    random = np.random.default_rng(0)
    for path in sorted(folder.glob("*.onnx")):
        name, arrays = path.stem, np.load(path.with_suffix(".npz"))
        frame = {key[4:]: arrays[key] for key in arrays if key.startswith("in0.")}
        is_dense = "edge_index" not in frame
        target = 0.7 if is_dense else 2.0 if "edgeconv" in name else 4.0
        in_aidge = name not in NOT_IN_AIDGE and not name.endswith("_dynamo")
        works.append(Work(name, path, frame, target, is_dense, in_aidge))
        if not is_dense:
            x = random.standard_normal((20_000, frame["x"].shape[1]), np.float32)
            large: Frame = {"x": x, "edge_index": random.integers(0, len(x), (2, 200_000))}
            works.append(Work(f"{name}, 200k edges", path, large, target))
    return works


def cora_models(folder: Path) -> list[Work]:
    """The exported PyG models on their citation graph."""
    graph = np.load(folder / "graph.npz")
    x = graph["feat"].astype(np.float32)
    frame = {"x": x / x.sum(1, keepdims=True), "edge_index": graph["edge_index"]}
    return [Work(f"{path.stem}, Cora", path, frame, 4.0) for path in sorted(folder.glob("*.onnx"))]


def time_onnxruntime(work: Work, ours: Any) -> float:
    """Its time with every optimisation on, once its outputs agree with ours."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(work.model, options, ["CPUExecutionProvider"])
    for port, theirs in zip(session.get_outputs(), session.run(None, work.frame), strict=True):
        np.testing.assert_allclose(ours[port.name], theirs, 0, 1e-4 * np.abs(theirs).max())
    return harness.fastest(lambda: session.run(None, work.frame))


def time_aidge(work: Work) -> float:
    """Its time for a forward pass that is already scheduled."""
    graph = aidge_onnx.load_onnx(str(work.model))
    graph.set_mandatory_inputs_first()
    if not work.is_dense:
        graph.forward_dtype([aidge_core.dtype.float32, aidge_core.dtype.int64])
    graph.set_backend("cpu")
    scheduler = aidge_core.SequentialScheduler(graph)
    inputs = [aidge_core.Tensor(array) for array in work.frame.values()]
    scheduler.forward(True, inputs)
    return harness.fastest(lambda: scheduler.forward(False, inputs))


def print_arenas(works: list[Work], ours: dict[str, float], index: dict[str, Any]) -> None:
    """The arena beside the peak of live tensors, which counts the inputs that graflow borrows."""
    print("\n### ONNX arenas, in bytes\n")
    print("| model | arena | with inputs | peak live, in place | ratio | with inputs |")
    print("|---|--:|--:|--:|--:|--:|")
    for work in (work for work in works if work.name in index):
        arena, peak = ours[f"{work.name} arena"], index[work.name]["peak_live_bytes_inplace"]
        whole = arena + sum(array.nbytes for array in work.frame.values())
        cells = [f"{arena:,}", f"{whole:,}", f"{peak:,}", f"{arena / peak:.2f}"]
        print(f"| {work.name} | " + " | ".join(cells) + f" | {whole / peak:.2f} |")


def main() -> None:
    """Prints the tables."""
    aidge_core.Log.set_console_level(aidge_core.Level.Fatal)
    onnxruntime.set_default_logger_severity(3)
    models = (harness.CASES or harness.ROOT / "tests/data") / "opgraph/models"
    works = listed_models(models)
    if harness.CASES:
        works += cora_models(harness.CASES / "hetero/models/homo")

    harness.heading("ONNX models")
    ours: dict[str, float] = {}
    dense = []
    for work in works:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / f"{work.name}.onnx").write_bytes(work.model.read_bytes())
            np.savez(folder / f"{work.name}.npz", allow_pickle=False, **work.frame)
            ours |= harness.graflow("onnx_models", folder)
            theirs = time_onnxruntime(work, np.load(folder / f"{work.name}.out.npz"))
        harness.row(work.name, ours[work.name], {"onnxruntime": theirs}, work.target)
        if work.is_dense:
            dense.append((ours[work.name], theirs))
        if work.in_aidge:
            harness.row(work.name, ours[work.name], {"Aidge": time_aidge(work)}, 10)
    means = [statistics.geometric_mean(times) for times in zip(*dense, strict=True)]
    harness.row("dense models, geometric mean", means[0], {"onnxruntime": means[1]}, 1)
    if (models / "index.json").exists():
        print_arenas(works, ours, json.loads((models / "index.json").read_text()))


if __name__ == "__main__":
    main()
