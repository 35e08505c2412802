"""spconv's tensors and layers."""

import inspect
import sys
from functools import partial
from typing import Any

import torch

from ._program import ExportError, Value, Voxels, require, same
from ._recorder import Length, Recorder, patched
from ._voxels import begin, land


def is_tensor(item: object) -> bool:
    engine = sys.modules.get("spconv.pytorch")
    return engine is not None and isinstance(item, engine.SparseConvTensor)


def as_input(r: Recorder, prefix: str, x: Any) -> Any:
    features = r.input(f"{prefix}features", x.features)
    coords = r.input(f"{prefix}coords", x.indices)
    with patched(r, "paused", False):
        return type(x)(features, coords, x.spatial_shape, x.batch_size)


class Engine:
    def __init__(self, r: Recorder) -> None:
        self.r = r
        self.shapes: dict[Voxels, list[int]] = {}
        # For each set that a strided layer made, that layer's indice_key and its input's voxels.
        self.parents: dict[Voxels, tuple[str, Voxels]] = {}
        # The voxels and window of the pairs that submanifold layers share, by spconv's record.
        self.shared: dict[int, tuple[Any, ...]] = {}

    def features(self, x: Any) -> tuple[Value, Voxels]:
        require(is_tensor(x), f"a {type(x).__name__} in place of a SparseConvTensor")
        value, (rows, _) = self.r.value(x.features), self.r.value(x.indices).axes
        if not isinstance(rows, Voxels) or self.shapes[rows] != list(x.spatial_shape):
            raise ExportError("changing a tensor's indices or spatial_shape is not supported")
        coords = rows.coords and rows.coords[1]
        require(self.r.value(x.indices) is coords, "changing a tensor's indices")
        same(rows, value.axes[0])
        return value, rows

    def construct(self, real: Any, x: Any, *args: Any, **kwargs: Any) -> None:
        shape = inspect.signature(real).bind(x, *args, **kwargs).arguments["spatial_shape"]
        require(not any(isinstance(n, torch.Tensor | Length) for n in shape), "a computed shape")
        real(x, *args, **kwargs)
        features, coords = self.r.value(x.features), self.r.value(x.indices)
        if isinstance(coords.axes[0], Voxels):
            self.features(x)
            return
        count = len(x.indices)
        require(len(x.indices.unique(dim=0)) == count, "an example that repeats a voxel")
        y, rows = begin(self.r, features, coords, count, spatial_shape=list(x.spatial_shape))
        x._features, x.indices = x.features.clone(), x.indices.clone()
        self.shapes[rows] = list(x.spatial_shape)
        land(self.r, y, x.features, x.indices)

    def result(self, layer: Any, y: Any, op: str, ports: Any, rows: Voxels) -> Any:
        names = ("kernel_size", "stride", "dilation", "padding")
        geometry = {name: [int(item) for item in getattr(layer, name)] for name in names}
        self.shapes[rows] = list(y.spatial_shape)
        value = self.r.emit(op, ports, [rows, y.features.shape[1]], **geometry)
        land(self.r, value, y.features, y.indices)
        return y

    def convolution(self, layer: Any, real: Any, input: Any) -> Any:
        x, rows = self.features(input)
        require(not any(layer.output_padding), "output_padding")
        require(layer.act_type.name == "None_", "act_type")
        current = [layer.out_channels, *layer.kernel_size, layer.in_channels]
        require(list(layer.weight.shape) == current, "the weight layout of spconv before 2.2")
        ports = {"x": x} | self.r.weights(layer, "weight", "bias")
        # The CPU build adds a bias only in training mode, which changes nothing else.
        with patched(layer, "training", True):
            y = real(input)
        if layer.conv1x1:
            return self.result(layer, y, "spconv_subm_conv", ports, rows)
        if layer.subm:
            if pairs := y.find_indice_pair(layer.indice_key):
                use = (id(pairs), rows, list(layer.kernel_size), list(layer.dilation))
                first = self.shared.setdefault(id(pairs), (pairs, use))[1]
                require(first == use, "one indice_key for different voxels or windows")
            return self.result(layer, y, "spconv_subm_conv", ports, rows)
        if layer.inverse:
            key, parent = self.parents.get(rows, (None, rows))
            require(key == layer.indice_key, "inverting another layer than the one before")
            return self.result(layer, y, "spconv_inverse_conv", ports, parent)
        op = "spconv_conv_transpose" if layer.transposed else "spconv_conv"
        return self.result(layer, y, op, ports, self.strided(layer, y, rows))

    def max_pool(self, layer: Any, real: Any, input: Any) -> Any:
        require(not layer.subm, "subm=True")
        (x, rows), y = self.features(input), real(input)
        return self.result(layer, y, "spconv_max_pool", [x], self.strided(layer, y, rows))

    def strided(self, layer: Any, y: Any, parent: Voxels) -> Voxels:
        rows = Voxels("voxels", len(y.indices))
        self.parents[rows] = layer.indice_key, parent
        return rows


def in_order(layers: Any, input: Any) -> Any:
    """`SparseSequential`, without its test for an empty tensor."""
    takes_sparse = sys.modules["spconv.pytorch.modules"].is_spconv_module
    for layer in layers._modules.values():
        whole = takes_sparse(layer) or not is_tensor(input)
        input = layer(input) if whole else input.replace_feature(layer(input.features))
    return input


def watch(r: Recorder, modules: list[torch.nn.Module]) -> None:
    sp, engine = sys.modules["spconv.pytorch"], Engine(r)
    r.replace(sp.SparseConvTensor, "__init__", engine.construct)
    r.replace(sp.SparseConvTensor, "dense", lambda *_, **__: require(False, "dense()"))
    for layer in modules:
        forward = type(layer).forward
        if forward is sp.SparseSequential.forward:
            r.patch(layer, "forward", partial(in_order, layer))
        elif type(layer).__module__ == "spconv.pytorch.conv":
            r.replace(layer, "forward", partial(engine.convolution, layer))
        elif forward is sp.pool.SparseMaxPool.forward:
            r.replace(layer, "forward", partial(engine.max_pool, layer))
        elif isinstance(layer, sp.conv.SparseConvolution) or type(layer).__module__.endswith(
            "spconv.pytorch.pool"
        ):
            r.patch(layer, "forward", lambda *_, **__: r.refuse("this layer is not supported"))
