"""Dense layers beside OpenBLAS's sgemm, and functions and a node's cost beside onnxruntime."""

import os
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from harness import fastest, graflow, heading, row
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper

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


def peer_session(nodes: list[NodeProto], length: int) -> onnxruntime.InferenceSession:
    """Runs `nodes` as they are, from the vector t0 to the output of the last."""
    names = "t0", nodes[-1].output[0]
    ends = [[helper.make_tensor_value_info(t, TensorProto.FLOAT, [length])] for t in names]
    graph = helper.make_graph(nodes, "peer", ends[0], ends[1])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def function(folder: Path, name: str, ufunc: np.ufunc, *constants: float) -> None:
    x, y = np.abs(floats(100_000)), floats(100_000)
    np.save(folder / "x.npy", x)
    nodes = [helper.make_node("Constant", [], ["c"], value_float=value) for value in constants]
    nodes.append(helper.make_node(name, ["t0"] + ["c"] * len(constants), ["y"]))
    session = peer_session(nodes, len(x))
    peers = {
        "numpy": fastest(lambda: ufunc(x, *constants, out=y)),
        "onnxruntime": fastest(lambda: session.run(None, {"t0": x})),
    }
    row(f"{name.lower()} of 100,000 values", ours(folder, name, y), peers, None)


def chain(folder: Path) -> None:
    x = floats(4)
    np.save(folder / "x.npy", x)
    nodes = [helper.make_node("Relu", [f"t{i}"], [f"t{i + 1}"]) for i in range(1000)]
    session = peer_session(nodes, len(x))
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
        function(folder, "Exp", np.exp)
        function(folder, "Tanh", np.tanh)
        function(folder, "Pow", np.power, 2.2)
        chain(folder)


if __name__ == "__main__":
    main()
