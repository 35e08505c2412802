"""What the two sparse engines share."""

from typing import Any

import torch

from ._program import Value, Voxels, require, same
from ._recorder import Recorder


def land(r: Recorder, y: Value, features: torch.Tensor, coords: torch.Tensor) -> None:
    """Binds the features and coordinates that the last node gave."""
    rows = y.axes[0]
    assert isinstance(rows, Voxels)
    r.nodes[-1].keep = True
    r.bind(features, y)
    if rows.coords is None:
        rows.coords = (
            coords.clone(),
            r.emit("voxel_coords", [y], [rows, coords.shape[1]], coords.dtype),
        )
    r.bind(coords, rows.coords[1])


def begin(
    r: Recorder, features: Value, coords: Value, count: int, **attributes: Any
) -> tuple[Value, Voxels]:
    """Records the making of a sparse tensor with `count` distinct voxels."""
    require(coords.dtype == torch.int32, f"a tensor of coordinates as {coords.dtype}")
    same(features.axes[0], coords.axes[0], "voxels")
    rows = Voxels("voxels", count, ordered=True)
    return r.emit("sparse_tensor", [features, coords], [rows, features.axes[1]], **attributes), rows
