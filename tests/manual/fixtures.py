"""The files that the manual's commands and the examples of --help name."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
FRAME, SHEET = "flow/frames/np1_p4/", "flow/rgbd/bent_sheet/"
# A file of tests/data, and the names that it goes by.
COPIES = {
    FRAME + "flow.oflow": "flow.oflow",
    FRAME + "graph.bin": "graph.bin",
    FRAME + "adjacency.pkl": "adjacency.pkl",
    SHEET + "depth_src.png": "a.png second.png",
    SHEET + "depth_tgt.png": "b.png",
    SHEET + "intrinsics.txt": "camera.txt",
    "flow/formats/small.flo": "predicted.flo a.flo",
    "flow/formats/small_kitti.png": "truth.png",
    "hetero/files/multi_type.bin": "users.bin",
    "hetero/files/many_graphs.bin": "molecules.bin",
    "opgraph/models/gcn.onnx": "gcn.onnx",
    "sparse/sweep/points.bin": "sweep.bin a.bin b.bin",
    "tree/pb/full.pb": "tree.pb",
    "tree/scorer.json": "scorer.json",
    "tree/text/binary.txt": "shoes.txt",
    "tree/text/single.txt": "books.txt",
    "exported/pyg_gat.json": "gat.json exported.json",
    "exported/pyg_gat.safetensors": "pyg_gat.safetensors",
    "exported/pyg_gat.inputs.npz": "gat.inputs.npz exported.inputs.npz",
    "exported/pyg_gat.outputs.npz": "gat.outputs.npz exported.outputs.npz",
    "../../examples/ball/model.json": "net.json",
    "../../examples/ball/weights.npz": "weights.npz",
}
COMMANDS = [
    f"convert {ROOT}/tests/data/{FRAME}mask.npy mask.png --as-mask",
    *(f"convert {ROOT}/tests/data/{SHEET}flow.oflow {x}.flo" for x in ("flow", "ab", "ba", "bc")),
    "convert cora.npz cora.bin",
    "compile net.json -o net.gfm",
    "tree build items.npz -o tree.gft",
]


def floats(*shape):
    return np.random.default_rng(0).random(shape, "f4")


def write_weights(path, shapes):
    header, data = {}, b""
    for name, shape in shapes.items():
        start, data = len(data), data + floats(*shape).tobytes()
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [start, len(data)]}
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def write(folder: Path, graflow: str) -> None:
    shutil.copytree(ROOT / "examples", folder / "examples")
    for source, names in COPIES.items():
        for name in names.split():
            shutil.copy(ROOT / "tests/data" / source, folder / name)
    edges, points = np.array([[0, 1, 2], [1, 2, 0]]), {"x": floats(20, 3)}
    archives = {
        "a": points,
        "b": points,
        "in": points,
        "batch": {**points, "labels": np.arange(20) % 2},
        "graph": {"x": floats(3, 8), "edge_index": edges},
        "cora": {"edge_index": edges, "feat": np.ones((3, 1433), "u1")},
        "items": {"ids": np.arange(50), "embeddings": floats(50, 4)},
        "users": {"user": floats(2, 4)},
        "table": {"ids": np.arange(400), "values": floats(400, 4)},
        "clicks": {"starts": [0, 2], "slots": [1, 2], "values": [4, 6]},
    }
    for name, arrays in archives.items():
        np.savez(folder / name, **arrays)
    for name, array in {"edge_index": edges, "items": floats(50, 4), "users": floats(2, 4)}.items():
        np.save(folder / name, array)
    write_weights(folder / "gcn.safetensors", {"conv1.weight": [1433, 4], "conv2.weight": [4, 7]})
    write_weights(folder / "classifier.safetensors", {"fc1.weight": [4, 3], "fc2.weight": [2, 4]})
    for command in COMMANDS:
        subprocess.run([graflow, *command.split()], cwd=folder, check=True, stdout=subprocess.PIPE)
