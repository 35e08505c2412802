"""The same jobs through Rust, C and the command line, each tiny and large, on one thread.

A job writes its inputs into the current folder. It returns its name in the two programs, its
command, and a function that reads the command's result. All three must give the same bytes.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from harness import ROOT, duration, fastest, graflow

COMMAND = ROOT / "target/release/graflow"
RANDOM = np.random.default_rng(0)
Job = tuple[str, str, Callable[[], Any]]


def command(line: str) -> Any:
    words = [str(COMMAND), *line.split(), "--json", "--threads", "1"]
    return json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout)


def words(*parts: Any) -> bytes:
    return b"".join(np.asarray(part, "<u4").tobytes() for part in parts)


def write_flow(width: int, height: int) -> Any:
    y, x = np.mgrid[:height, :width]
    flow = np.stack([2 * np.sin(y / 40), 2 * np.cos(x / 50)]).astype("f4")
    Path("flow.oflow").write_bytes(words([width, height, 2]) + flow.tobytes())
    return flow


def frame(width: int, height: int) -> Job:
    mask = write_flow(width, height)[0] > -1
    pixels = int(mask.sum())
    nodes = np.arange(min(pixels, 1499))
    edges = RANDOM.integers(0, len(nodes), (8 * len(nodes), 2))
    camera = np.array([500, 500, 0, 0], "f4").tobytes()
    Path("graph.bin").write_bytes(words(4 * edges.size, edges, 4 * nodes.size, nodes) + camera)
    np.save("mask.npy", mask)
    np.save("adjacency.npy", RANDOM.integers(0, len(nodes), (2, pixels, 8), "i4"))
    files = "--flow flow.oflow --graph graph.bin --adjacency adjacency.npy --mask mask.npy"
    return "frame", f"frame {files} -o out.npz", lambda: np.load("out.npz")["src_neigb_id"]


def warp(width: int, height: int) -> Job:
    write_flow(width, height)
    np.save("image.npy", RANDOM.integers(0, 256, (height, width, 3), "u1"))
    return "warp", "flow warp image.npy flow.oflow -o out.npy", lambda: np.load("out.npy")


def track(width: int, height: int) -> Job:
    np.save("depth.npy", (1000 + 20 * write_flow(width, height).sum(0)).astype("u2"))
    np.savetxt("camera.txt", np.array([[width, 0, width / 2], [0, width, height / 2], [0, 0, 1]]))
    files = "--depth depth.npy --target-depth depth.npy --intrinsics camera.txt --flow flow.oflow"
    return (
        "track",
        f"track {files} -o out",
        lambda: np.fromfile("out/scene_flow.sflow", "f4", offset=12).reshape(3, -1).T,
    )


def khop(nodes: int, edges: int) -> Job:
    np.savez("edges.npz", edge_index=RANDOM.integers(0, nodes, (2, edges)), num_nodes=nodes)
    command("convert edges.npz edges.bin")
    line = "graph khop edges.bin --nodes 0,1,2 --hops 3 -o out.npz"
    return "khop", line, lambda: np.load("out.npz")["_ID"].astype("u4")


def sweep(points: int) -> Any:
    return (RANDOM.normal(size=(points, 4)) * [points**0.5 / 30, points**0.5 / 30, 0.1, 1]).astype(
        "f4"
    )


def voxelize(points: int) -> Job:
    np.save("points.npy", sweep(points))
    line = "voxelize points.npy --size 0.1 -o out.npz"
    return "voxelize", line, lambda: np.load("out.npz")["inverse_map"]


def search(items: int, queries: int) -> Job:
    np.save("items.npy", RANDOM.random((items, 23), "f4"))
    np.save("queries.npy", RANDOM.random((queries, 23), "f4"))
    command("tree build items.npy -o tree.gft")
    line = "tree search tree.gft --queries queries.npy -o out.npz"
    return "search", line, lambda: np.load("out.npz")["ids"]


def model(path: str, **inputs: Any) -> Job:
    np.savez("inputs.npz", **inputs)
    command(f"compile {ROOT / path} --calibrate inputs.npz -o model.gfm")
    line = "run model.gfm --input inputs.npz -o out.npz"
    return "model", line, lambda: next(iter(np.load("out.npz").values()))


def dense(rows: int) -> Job:
    return model("examples/ball/model.json", x=RANDOM.random((rows, 3), "f4"))


def gat(nodes: int, edges: int) -> Job:
    x, edge_index = RANDOM.random((nodes, 6), "f4"), RANDOM.integers(0, nodes, (2, edges), "u4")
    return model("tests/data/exported/pyg_gat.json", x=x, edge_index=edge_index)


def unet(points: int) -> Job:
    return model("examples/sweeps.json", points=sweep(points))


JOBS: list[tuple[str, Callable[..., Job], list[tuple[int, ...]]]] = [
    ("load a frame, {}x{}", frame, [(13, 7), (1241, 377)]),
    ("warp u8x3, {}x{}", warp, [(13, 7), (1921, 1079)]),
    ("track, {}x{}", track, [(37, 31), (643, 481)]),
    ("3 hops, {:,} nodes, {:,} edges", khop, [(11, 23), (200_003, 3_000_017)]),
    ("voxelise {:,} points", voxelize, [(13,), (1_000_003,)]),
    ("search {:,} items, {:,} queries", search, [(13, 1), (200_003, 1_001)]),
    ("dense network, {:,} rows", dense, [(1,), (200_003,)]),
    ("GAT, {:,} nodes, {:,} edges", gat, [(5, 7), (100_003, 1_000_003)]),
    ("sparse U-Net, {:,} points", unet, [(13,), (120_011,)]),
]


def measure(title: str, job: Job, program: Path) -> None:
    name, line, result = job
    rust = graflow("interfaces", Path.cwd(), name)[name]
    c = float(subprocess.run([program, name], check=True, stdout=subprocess.PIPE).stdout)
    repeated = command(f"{line} --repeat {np.clip(int(0.5 / rust), 3, 2000)}")["min_us"] / 1e6
    process = fastest(lambda: command(line))
    assert Path("rust.out").read_bytes() == Path("c.out").read_bytes() == result().tobytes(), title
    print(
        f"| {title} | " + " | ".join(map(duration, [rust, c, repeated, process])) + " |", flush=True
    )


def main() -> None:
    program = ROOT / "target/release/interfaces-c"
    library = "target/release/libgraflow_ffi.a -lm -lpthread -ldl"
    for line in (
        "cargo build -q --release -p graflow",
        "cargo rustc -q --release -p graflow-ffi --crate-type staticlib",
        f"gcc -std=c99 -O2 -Iffi/include bench/interfaces.c -o {program} -Wl,--gc-sections {library}",
    ):
        subprocess.run(line.split(), check=True, cwd=ROOT)
    print("\n### Interfaces\n")
    print("| work | Rust | C | command, `min_us` | command, whole process with files |")
    print("|---|--:|--:|--:|--:|")
    for title, make, sizes in JOBS:
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                os.chdir(folder)
                measure(title.format(*size), make(*size), program)


if __name__ == "__main__":
    main()
