"""Dense layers beside OpenBLAS's sgemm, and the cost of a node beside onnxruntime's."""

import os
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from harness import fastest, graflow, heading, row
from numpy.typing import NDArray
from onnx import TensorProto, helper

Floats = NDArray[np.float32]
RANDOM = np.random.default_rng(0)
WIDTHS = [16, 17, 32, 47, 64, 100, 129, 200, 256]


def floats(*shape: int) -> Floats:
    return RANDOM.standard_normal(shape, dtype=np.float32)


def ours(folder: Path, work: str, expected: Floats) -> float:
    """Seconds for graflow to do `work` on the saved inputs, once its output is seen to agree."""
    seconds = graflow("dense", folder, work)[work]
    np.testing.assert_allclose(np.load(folder / "y.npy"), expected, rtol=1e-4, atol=1e-3)
    return float(seconds)


def layer(folder: Path, rows: int, inputs: int, outputs: int, target: float | None) -> None:
    x, weight = floats(rows, inputs), floats(inputs, outputs)
    y = save_layer(folder, x, weight)
    repeats = 1 + 2_000_000 // (rows * inputs * outputs)

    def sgemm() -> None:
        for _ in range(repeats):
            np.matmul(x, weight, out=y)

    seconds, peer = ours(folder, "layer", y) / repeats, fastest(sgemm) / repeats
    rate = 2e-9 * rows * inputs * outputs / seconds
    work = f"{rows} x {inputs} -> {outputs} ({rate:.0f} GFLOP/s)"
    row(work, seconds, {"OpenBLAS": peer}, target, overhead=peer < 4e-6)


def save_layer(folder: Path, x: Floats, weight: Floats) -> Floats:
    np.save(folder / "x.npy", x)
    np.save(folder / "weight.npy", weight)
    return x @ weight


def threads(folder: Path, rows: int, width: int) -> None:
    y = save_layer(folder, floats(rows, width), floats(width, width))
    two, one = ours(folder, "two threads", y), ours(folder, "layer", y)
    row(f"{rows} x {width} -> {width}, two threads", two, {"graflow, one thread": one}, None)


def chain(folder: Path) -> None:
    x = floats(4)
    np.save(folder / "x.npy", x)
    ends = [[helper.make_tensor_value_info(t, TensorProto.FLOAT, [4])] for t in ("t0", "t1000")]
    nodes = [helper.make_node("Relu", [f"t{i}"], [f"t{i + 1}"]) for i in range(1000)]
    graph = helper.make_graph(nodes, "chain", ends[0], ends[1])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    seconds = ours(folder, "chain", session.run(None, {"t0": x})[0])
    peer = fastest(lambda: session.run(None, {"t0": x}))
    row("chain of 1,000 ReLUs of 4 values", seconds, {"onnxruntime": peer}, 4)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        heading("Dense layers, as compiled models")
        for rows in (64, 1000, 20_000):
            for width in WIDTHS:
                layer(folder, rows, width, width, 0.9)
        for shape in [(1, 256, 256), (2708, 1433, 16), (2708, 16, 7), (4096, 64, 1)]:
            layer(folder, *shape, None)
        if len(os.sched_getaffinity(0)) > 1:
            threads(folder, 1000, 64)
            threads(folder, 20_000, 256)
        chain(folder)


if __name__ == "__main__":
    main()
