"""MinkowskiEngine's tensors and layers. Its norms and activations are ordinary torch."""

import inspect
import sys
from functools import partial
from typing import Any

import torch

from ._program import Value, Voxels, require, same
from ._recorder import Recorder, patched, settings
from ._voxels import begin, land

DUPLICATES = {"RANDOM_SUBSAMPLE": "first", "UNWEIGHTED_SUM": "sum", "UNWEIGHTED_AVERAGE": "mean"}


def is_tensor(item: object) -> bool:
    engine = sys.modules.get("MinkowskiEngine")
    return engine is not None and isinstance(item, engine.SparseTensor)


def as_input(r: Recorder, prefix: str, x: Any) -> Any:
    features, coords = r.input(f"{prefix}features", x.F), r.input(f"{prefix}coords", x.C)
    with patched(r, "paused", False):
        return type(x)(features, coords, x.tensor_stride, quantization_mode=x.quantization_mode)


class Engine:
    def __init__(self, r: Recorder) -> None:
        self.r = r
        self.manager = None
        # By the text of their keys.
        self.sets: dict[str, Voxels] = {}

    def features(self, x: Any) -> Value:
        require(is_tensor(x), f"a {type(x).__name__} in place of a SparseTensor")
        known = x.coordinate_manager is self.manager and str(x.coordinate_map_key) in self.sets
        require(known, "a SparseTensor whose voxels no recorded layer made")
        value = self.r.value(x.F)
        same(self.sets[str(x.coordinate_map_key)], value.axes[0])
        return value

    def result(self, y: Any, op: str, inputs: Any, **attributes: Any) -> Any:
        rows = self.sets.setdefault(str(y.coordinate_map_key), Voxels("voxels", len(y)))
        land(self.r, self.r.emit(op, inputs, [rows, y.F.shape[1]], **attributes), y.F, y.C)
        return y

    def construct(self, real: Any, x: Any, *args: Any, **kwargs: Any) -> None:
        given = inspect.signature(real).bind(x, *args, **kwargs).arguments
        if given.get("coordinates") is None:
            real(x, *args, **kwargs)
            self.features(x)
            return
        features, coords = self.r.value(given["features"]), self.r.value(given["coordinates"])
        real(*[given.pop("self")], **given | {"features": given["features"].clone()})
        mode = x.quantization_mode.name
        require(mode in DUPLICATES, f"quantization_mode={mode}")
        # graflow finds a layer's output voxels as one manager would.
        require(self.manager in (None, x.coordinate_manager), "a second coordinate manager")
        fresh = self.manager is not None or not x.coordinate_map_key.get_key()[1]
        require(fresh, "a coordinate manager that is shared between frames")
        chosen = {"tensor_stride": x.tensor_stride, "duplicates": DUPLICATES[mode]}
        y, rows = begin(self.r, features, coords, len(x), **chosen)
        self.manager, self.sets[str(x.coordinate_map_key)] = x.coordinate_manager, rows
        land(self.r, y, x.F, x.C)
        ids = x.inverse_mapping
        self.r.bind(ids, Value(y.source, (coords.axes[0],), ids.dtype, "inverse_map"))

    def arithmetic(self, mode: str, real: Any, x: Any, other: Any) -> Any:
        if is_tensor(other) and other.coordinate_map_key != x.coordinate_map_key:
            return self.apply("minkowski_union", {"mode": mode}, real, x, other)
        with patched(self.r, "paused", False):
            return real(x, other)

    def apply(self, op: str, attributes: dict[str, Any], real: Any, *tensors: Any) -> Any:
        inputs = [self.features(x) for x in tensors]
        return self.result(real(*tensors), op, inputs, **attributes)

    def instance_norm(self, layer: Any, real: Any, input: Any) -> Any:
        ports = {"x": self.features(input)} | self.r.weights(layer, "weight", "bias")
        return self.result(real(input), "minkowski_instance_norm", ports)

    def windowed(
        self,
        op: str,
        attributes: dict[str, Any],
        layer: Any,
        real: Any,
        input: Any,
        coordinates: Any = None,
    ) -> Any:
        kernel = layer.kernel_generator
        require(kernel.region_type.name == "HYPER_CUBE", f"region_type={kernel.region_type.name}")
        ports = {"x": self.features(input)} | self.r.weights(layer, "kernel", "bias")
        geometry = {"kernel_size": kernel.kernel_size, "stride": kernel.kernel_stride}
        geometry |= {"dilation": kernel.kernel_dilation}
        if getattr(layer, "use_mm", False):
            return self.result(real(input), "minkowski_conv", ports, kernel_size=1)
        if kernel.expand_coordinates and op == "minkowski_conv":
            attributes = {"expand_coordinates": True}
        elif kernel.expand_coordinates and op == "minkowski_conv_transpose":
            op = "minkowski_generative_conv_transpose"
        else:
            settings(kernel, expand_coordinates=(False,))
        if coordinates is not None:
            require(not kernel.expand_coordinates, "coordinates beside expand_coordinates")
            ports["onto"] = self.features(coordinates)
        geometry = {key: [int(item) for item in items] for key, items in geometry.items()}
        return self.result(real(input, coordinates), op, ports, **geometry, **attributes)


def watch(r: Recorder, modules: list[torch.nn.Module]) -> None:
    me, engine = sys.modules["MinkowskiEngine"], Engine(r)
    r.replace(me.SparseTensor, "__init__", engine.construct)
    r.replace(me.TensorField, "__init__", lambda *_, **__: require(False, "TensorField"))
    for mode in ("add", "sub", "mul"):
        r.replace(me.SparseTensor, f"__{mode}__", partial(engine.arithmetic, mode))
    windowed = {
        me.MinkowskiConvolution: ("conv", {}),
        me.MinkowskiConvolutionTranspose: ("conv_transpose", {}),
        me.MinkowskiGenerativeConvolutionTranspose: ("conv_transpose", {}),
        me.MinkowskiChannelwiseConvolution: ("channelwise_conv", {}),
        me.MinkowskiMaxPooling: ("pool", {"mode": "max"}),
        me.MinkowskiAvgPooling: ("pool", {"mode": "avg"}),
        me.MinkowskiSumPooling: ("pool", {"mode": "sum"}),
        me.MinkowskiPoolingTranspose: ("pool_transpose", {}),
    }
    plain = {
        me.MinkowskiBroadcastAddition: ("broadcast", {"mode": "add"}),
        me.MinkowskiBroadcastMultiplication: ("broadcast", {"mode": "mul"}),
        me.MinkowskiBroadcastConcatenation: ("broadcast", {"mode": "concat"}),
        me.MinkowskiUnion: ("union", {}),
    }
    pools = [getattr(me, f"MinkowskiGlobal{mode}Pooling") for mode in ("", "Sum", "Avg", "Max")]
    others = (me.MinkowskiPruning, me.MinkowskiInterpolation, me.MinkowskiBroadcast)
    for layer in modules:
        kind = type(layer)
        if kind in windowed:
            op, attributes = windowed[kind]
            record = partial(engine.windowed, f"minkowski_{op}", attributes, layer)
        elif kind in plain:
            record = partial(engine.apply, f"minkowski_{plain[kind][0]}", plain[kind][1])
        elif kind in pools:
            mode = layer.pooling_mode.name.split("_")[1].lower()
            record = partial(engine.apply, "minkowski_global_pool", {"mode": mode})
        elif kind is me.MinkowskiInstanceNorm:
            record = partial(engine.instance_norm, layer)
        elif isinstance(layer, (*windowed, *plain, *pools, *others)):
            record = partial(lambda *_, **__: require(False, "this layer"))
        else:
            continue
        r.replace(layer, "forward", record)
