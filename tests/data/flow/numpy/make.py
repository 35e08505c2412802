"""Writes this folder's files. Needs PyTorch and numpy 2.4 or later."""

import argparse
import pickle

import numpy as np
import torch

base = torch.arange(24.0).reshape(2, 3, 4)
weights = {
    "plain": base,
    "view": base.permute(2, 0, 1)[1:, :, ::2],
    "expanded": torch.tensor([7.0]).expand(3),
    "parameter": torch.nn.Parameter(base[1].clone()),
    "f16": base[0].half(),
    "bf16": base[0].bfloat16(),
    "f64": base[0].double(),
    "steps": torch.tensor(5),
    "flags": base[0] > 4,
    "empty": torch.zeros(0, 3),
}
settings = argparse.Namespace(rate=0.1)
torch.save({"epoch": 3, "args": settings, "state_dict": weights, "rng": base}, "checkpoint.pt")
np.savez("checkpoint.npz", **{name: w.detach().float().numpy() for name, w in weights.items()})
torch.save(torch.nn.Linear(1, 1), "module.pt")

transposed = np.arange(24, dtype="f4").reshape(2, 3, 4).transpose(1, 2, 0)
with open("nested.pkl", "wb") as file:
    pickle.dump({"a": [transposed, 1.5], "b": {7: transposed.astype(">i2")}}, file, protocol=5)
np.savez_compressed(
    "nested.npz", **{"a.0": transposed, "b.7": np.asfortranarray(transposed, ">i2")}
)
