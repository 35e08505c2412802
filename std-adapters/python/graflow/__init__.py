"""Exports PyTorch models made of DGL, PyG, MinkowskiEngine and spconv layers to graflow."""

from ._export import export
from ._program import ExportError

__all__ = ["ExportError", "export"]
