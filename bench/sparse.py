"""Voxelising, kernel maps, convolution and a U-Net beside MinkowskiEngine and spconv.

Arguments, if any, name the clouds to use.
"""

import collections
import collections.abc
import ctypes
import json
import re
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from harness import fastest, graflow, heading, row
from sparse_inputs import Array, Node, clouds, minkunet, reads

# MinkowskiEngine 0.5.4 predates Python 3.10, and warns that it has no GPU.
collections.Sequence = collections.abc.Sequence  # type: ignore[attr-defined]
warnings.filterwarnings("ignore")
import MinkowskiEngine as ME
import spconv.pytorch as sp
import torch
from spconv.pytorch.utils import PointToVoxel

Work = Callable[[], Any]
CONVOLUTIONS = [(4, 16), (32, 32), (64, 64), (128, 128)]
ODD_CONVOLUTIONS = [(4, 13), (17, 35), (47, 47)]


def timed(**peers: Work) -> dict[str, float]:
    """Seconds by peer. One that is far behind when warm is not timed further."""
    seconds = {}
    for name, work in peers.items():
        # The first run warms up, unless it is too long for that to matter.
        for _ in range(2):
            start = time.perf_counter()
            work()
            seconds[name] = time.perf_counter() - start
            if seconds[name] > 0.05:
                break
    close = [name for name in peers if seconds[name] < 1.4 * min(seconds.values())]
    return {name: min(seconds[name], fastest(peers[name])) for name in close}


def sgemm_rate() -> float:
    """The best floating-point operations a second of the OpenBLAS that MinkowskiEngine links."""
    sgemm, rates = ctypes.CDLL("libopenblas.so.0").cblas_sgemm, []
    for m, n in ((1024, 1024), (4096, 128), (4096, 64)):
        arrays = [np.ones(shape, "f4") for shape in ((m, n), (n, n), (m, n))]
        a, b, c = (ctypes.c_void_p(array.ctypes.data) for array in arrays)
        one, zero = ctypes.c_float(1), ctypes.c_float(0)
        seconds = fastest(partial(sgemm, 101, 111, 111, m, n, n, one, a, n, b, n, zero, c, n))
        rates.append(2 * m * n * n / seconds)
    return max(rates)


def peak_bytes(work: Work) -> int:
    """How far `work` raises the memory that this process has in use."""
    ctypes.CDLL("libc.so.6").malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = Path("/proc/self/status").read_text()
    work()
    after = Path("/proc/self/status").read_text()
    start, peak = (int(re.findall(r"VmHWM:\s*(\d+)", text)[0]) for text in (before, after))
    return (peak - start) * 1024


def convolution(
    engine: Any, kernel: Array, stride: int = 1, up: bool = False, level: int = 0
) -> Any:
    """A layer of either engine with the weights `kernel` of MinkowskiEngine."""
    *_, inputs, outputs = kernel.shape
    size, weight = round((kernel.size / inputs / outputs) ** (1 / 3)), torch.from_numpy(kernel)
    if engine is ME:
        kind = ME.MinkowskiConvolutionTranspose if up else ME.MinkowskiConvolution
        layer = kind(inputs, outputs, size, stride, dimension=3)
        layer.kernel.copy_(weight)
        return layer.eval()
    key = f"level {level - up}, size {size}"
    kind = sp.SubMConv3d if stride == 1 else partial(sp.SparseConv3d, stride=stride)
    layer = (sp.SparseInverseConv3d if up else kind)(
        inputs, outputs, size, indice_key=key, bias=False
    )
    turned = weight.view(size, size, size, inputs, outputs).permute(4, 2, 1, 0, 3)
    layer.weight.copy_(weight.reshape(layer.weight.shape) if size == 1 else turned)
    return layer.eval()


def features(tensor: Any) -> Any:
    return tensor.F if isinstance(tensor, ME.SparseTensor) else tensor.features


def network(engine: Any, nodes: list[Node], weights: dict[str, Array]) -> Callable[[Any], Any]:
    """The nodes as layers of either engine: from a sparse tensor to the last features."""
    layers, levels = {}, {"voxels": 0}
    for node in nodes:
        name, level = node["name"], levels[reads(node)[0]]
        if "kernel_size" in node:
            stride, up = node.get("stride", 1), "transpose" in node["op"]
            layers[name] = convolution(engine, weights[name + ".kernel"], stride, up, level)
            level += (stride - 1) * (-1 if up else 1)
        elif node["op"] == "batch_norm":
            layers[name] = torch.nn.BatchNorm1d(len(weights[name + ".bias"])).eval()
            for key in ("weight", "bias", "running_mean", "running_var"):
                getattr(layers[name], key).copy_(torch.from_numpy(weights[f"{name}.{key}"]))
        levels[name] = level
    plain = {"relu": torch.relu_, "add": torch.Tensor.add_, "concat": lambda *x: torch.cat(x, 1)}
    last_reader = {value: node["name"] for node in nodes for value in reads(node)}

    def run(x: Any) -> Any:
        values, manager = {"voxels": x}, getattr(x, "coordinate_manager", None)
        for node in nodes:
            name = node["name"]
            read = [values.pop(v) if last_reader[v] == name else values[v] for v in reads(node)]
            if "kernel_size" in node:
                values[name] = layers[name](read[0])
                continue
            y = layers.get(name, plain.get(node["op"]))(*map(features, read))  # type: ignore[misc]
            if engine is ME:
                key = read[0].coordinate_map_key
                values[name] = ME.SparseTensor(
                    y, coordinate_map_key=key, coordinate_manager=manager
                )
            else:
                values[name] = read[0].replace_feature(y)
        return features(values[name])

    return run


def agree(folder: Path, name: str, expected: Any) -> None:
    found = np.load(folder / f"{name}.npy")
    np.testing.assert_allclose(found, np.asarray(expected).ravel(), 2e-4, 2e-4, err_msg=name)


def compare(
    folder: Path, name: str, points: Array, size: float, nets: list[Any], rate: float
) -> str:
    """Prints one cloud's table, and returns its row of the memory table."""
    quantize = partial(ME.utils.sparse_quantize, points, return_index=True, return_inverse=True)
    cells, _, inverse = quantize(quantization_size=size)
    coords = torch.nn.functional.pad(cells, (1, 0)).int().contiguous()
    # spconv needs coordinates from 0. A shift by the coarsest stride keeps every level the same.
    shifted = coords - coords.min(0).values.div(16, rounding_mode="floor") * 16
    shape = ((shifted[:, 1:].max(0).values // 16 + 1) * 16).tolist()
    random = np.random.default_rng(0)
    arrays = {
        "points": points,
        "coords": coords,
        "shifted": shifted,
        "shape": np.array(shape, "u4"),
    }
    channels = ODD_CONVOLUTIONS if name in ("solid", "dust") else CONVOLUTIONS
    for inputs, outputs in channels:
        arrays[f"x{inputs}"] = random.standard_normal((len(coords), inputs), "f4")
        arrays[f"conv{inputs}"] = random.standard_normal((27, inputs, outputs), "f4") / inputs
    np.savez(folder / "in.npz", **arrays)
    ours = graflow("sparse", folder, str(size))
    heading(f"{name}: {len(points):,} points, {len(coords):,} voxels")

    assert np.array_equal(np.load(folder / "inverse_map.npy"), inverse)
    bounds = [*(points.min(0) - size), *(points.max(0) + size)]
    grid = PointToVoxel([size] * 3, bounds, 3, 2 * len(coords), 1)
    peers = timed(
        MinkowskiEngine=partial(quantize, quantization_size=size),
        spconv=partial(grid.generate_voxel_with_id, torch.from_numpy(points)),
    )
    row("voxelise", ours["voxelize"], peers, 2)
    del grid

    def tensors(width: int) -> list[Any]:
        x = torch.from_numpy(arrays[f"x{width}"])
        return [
            partial(ME.SparseTensor, x, coords),
            partial(sp.SparseConvTensor, x, shifted, shape, 1),
        ]

    def minkowski_map(k: int, stride: int) -> Any:
        x = tensors(4)[0]()
        manager, key = x.coordinate_manager, x.coordinate_map_key
        return manager.kernel_map(key, manager.stride(key, stride), stride, k)

    for k, stride in ((3, 1), (5, 1), (2, 2), (3, 2)):
        geometry = [[value] * 3 for value in (k, stride, k % 2, 1, 0)]
        find = partial(sp.ops.get_indice_pairs, shifted, 1, shape, sp.ConvAlgo.Native, *geometry)
        counts, label = find(subm=stride == 1)[2].numpy(), f"k{k}s{stride}"
        # spconv counts only the first half of a mirrored map.
        shown = k**3 // 2 if stride == 1 else k**3
        assert np.array_equal(np.diff(np.load(folder / f"{label}.npy"))[:shown], counts[:shown])
        works: dict[str, Work] = {"spconv": partial(find, subm=stride == 1)}
        if (k, stride) != (3, 2):
            works["MinkowskiEngine"] = partial(minkowski_map, k, stride)
        row(f"kernel map, size {k}, stride {stride}", ours[label], timed(**works), 5)

    pairs = np.load(folder / "k3s1.npy")[-1].item()
    for inputs, outputs in channels:
        label, (x, z) = f"conv{inputs}", (make() for make in tensors(inputs))
        first, second = (convolution(engine, arrays[label]) for engine in (ME, sp))
        z = second(z).replace_feature(z.features)
        agree(folder, label, second(z).features)
        peers = timed(MinkowskiEngine=partial(first, x), spconv=partial(second, z))
        operations = 2 * pairs * inputs * outputs
        target = min(2, min(peers.values()) / (operations / (0.8 * rate)))
        share = operations / ours[label] / rate
        work = f"convolution {inputs} to {outputs}, {share:.0%} of sgemm"
        row(work, ours[label], peers, target, limit=("sgemm", operations / rate))

    runs = [
        partial(lambda net, make: net(make()), *pair) for pair in zip(nets, tensors(4), strict=True)
    ]
    for run in runs:
        agree(folder, "network", run())
    row(
        "MinkUNet, maps included",
        ours["network"],
        timed(MinkowskiEngine=runs[0], spconv=runs[1]),
        4,
    )
    sizes = [ours["arena_bytes"], *map(peak_bytes, runs)]
    return f"| {name} | " + " | ".join(f"{size / 1e6:.2f} MB" for size in sizes) + " |"


def main() -> None:
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    description, weights = minkunet()
    nets = [network(engine, description["nodes"][1:], weights) for engine in (ME, sp)]
    rate = sgemm_rate()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "net.json").write_text(json.dumps(description))
        np.savez(folder / "weights.npz", **weights)  # type: ignore[arg-type]
        chosen = [cloud for cloud in clouds() if cloud[0] in (sys.argv[1:] or [cloud[0]])]
        memory = [compare(folder, *cloud, nets, rate) for cloud in chosen]
    print(f"\nsgemm's best rate is {rate / 1e9:.1f} GFLOP/s.\n\n### MinkUNet's working memory\n")
    print(
        "| cloud | calibrated arena | MinkowskiEngine's peak | spconv's peak |\n|---|--:|--:|--:|"
    )
    print("\n".join(memory))


if __name__ == "__main__":
    main()
