"""The clouds and the network that sparse.py times."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from harness import CASES, ROOT

Array = np.ndarray[Any, Any]
Node = dict[str, Any]

# MinkUNet14 at a size for embedded use: the stem's width, then each block's.
WIDTHS = [16, 16, 32, 32, 48, 32, 32, 16, 16]


def scan(elevations: Array, azimuths: Array, room: list[float], seed: int) -> Array:
    """What rays from the origin hit first, of 60 boxes and the walls of the room around them."""
    random = np.random.default_rng(seed)
    up, around = (angles.ravel() for angles in np.meshgrid(elevations, azimuths, indexing="ij"))
    rays = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], 1)
    rays[rays == 0] = 1e-9
    half = np.array(room)
    reach = (half / abs(rays)).min(1)
    for _ in range(60):
        size = random.uniform(0.01, 0.07, 3) * [half[0], half[0], 10 * half[2]]
        centre = random.uniform(-1, 1, 3) * half * [1, 1, 0] + [0, 0, size[2] - half[2]]
        sides = np.stack([(centre - size) / rays, (centre + size) / rays])
        enter, leave = sides.min(0).max(1), sides.max(0).min(1)
        reach = np.where((enter > half[0] / 10) & (enter < leave), np.minimum(reach, enter), reach)
    reach *= 1 + random.normal(0, 0.001, len(reach))
    return (rays * reach[:, None]).astype("f4")


def clouds() -> Iterator[tuple[str, Array, float]]:
    """Each cloud's name, positions and voxel size."""
    beams = np.radians(np.linspace(-25, 2, 32))
    yield "street", scan(beams, np.linspace(-np.pi, np.pi, 1000), [40, 12, 1.7], 1), 0.1
    yield (
        "room",
        scan(np.linspace(-0.5, 0.3, 300), np.linspace(0, 1.1, 400), [2.5, 2, 1.2], 2),
        0.02,
    )
    random = np.random.default_rng(3)
    yield "solid", random.uniform(0, 23, (60_001, 3)).astype("f4"), 1
    yield "dust", random.uniform(-150, 150, (20_011, 3)).astype("f4"), 1
    for path in sorted(CASES.glob("sparse/cloud_*/params.json")) if CASES else []:
        params = json.loads(path.read_text())
        columns = 3 if params["format"] == "ply" else int(params["format"][-1])
        raw = (path.parent / params["cloud"]).read_bytes()[-params["points"] * columns * 4 :]
        points = np.frombuffer(raw, "<f4").reshape(-1, columns)[:, :3].copy()
        yield path.parent.name.removeprefix("cloud_"), points, params["voxel_size"]


def minkunet() -> tuple[Node, dict[str, Array]]:
    """The example MinkUNet from voxels to voxels, as the peers run it, and random weights."""
    description = json.loads((ROOT / "examples/minkunet.json").read_text())
    description["inputs"] = {
        "coords": {"shape": ["rows", 4], "dtype": "i32"},
        "feats": {"shape": ["rows", 4]},
    }
    nodes = description["nodes"][:-1]
    nodes[0] = {"name": "voxels", "op": "sparse_tensor", "inputs": ["feats", "coords"]}
    description.update(nodes=nodes, outputs=["final"], weights="weights.npz")

    random, weights, widths = np.random.default_rng(0), {}, {"voxels": 4}
    for node in nodes[1:]:
        name, read = node["name"], [widths[value] for value in reads(node)]
        widths[name] = sum(read) if node["op"] == "concat" else read[0]
        if "kernel_size" in node:
            stage = int(next((letter for letter in name if letter.isdigit()), -1))
            if stage >= 0:
                # An encoder's strided layer keeps its width, and a decoder's takes the next.
                stage += name.startswith("convtr") - (name[4].isdigit() and stage > 0)
            widths[name] = WIDTHS[stage] if stage >= 0 else 8
            shape = (node["kernel_size"] ** 3, read[0], widths[name])
            kernel = random.normal(0, (read[0] * node["kernel_size"] ** 2) ** -0.5, shape)
            weights[name + ".kernel"] = kernel[0] if len(kernel) == 1 else kernel
        elif node["op"] == "batch_norm":
            for key in ("weight", "running_var"):
                weights[f"{name}.{key}"] = random.uniform(0.5, 1.5, read[0])
            for key in ("bias", "running_mean"):
                weights[f"{name}.{key}"] = random.normal(0, 0.1, read[0])
    return description, {key: value.astype("f4") for key, value in weights.items()}


def reads(node: Node) -> list[str]:
    """The values that a node reads."""
    return [node["inputs"]] if isinstance(node["inputs"], str) else node["inputs"]
