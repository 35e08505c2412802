"""Trains the example network with numpy, and writes its weights, some points and their scores."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
HERE = Path(__file__).parent
LAYERS = {"fc1": (32, 3), "fc2": (32, 32), "head": (2, 32)}

random = np.random.default_rng(0)
weights = {name: random.normal(0, shape[1] ** -0.5, shape) for name, shape in LAYERS.items()}
biases = {name: np.zeros(shape[0]) for name, shape in LAYERS.items()}


def forward(x: Array) -> tuple[dict[str, Array], Array]:
    """Each layer's input, and the scores."""
    inputs = {}
    for name in LAYERS:
        inputs[name] = x
        logits = x @ weights[name].T + biases[name]
        x = np.maximum(logits, 0)
    scores = np.exp(logits - logits.max(1, keepdims=True))
    return inputs, scores / scores.sum(1, keepdims=True)


for _ in range(3000):
    batch = random.uniform(-1, 1, (256, 3))
    inputs, scores = forward(batch)
    gradient = (scores - np.eye(2)[((batch**2).sum(1) < 1).astype(int)]) / len(batch)
    for name in reversed(LAYERS):
        earlier = gradient @ weights[name] * (inputs[name] > 0)
        weights[name] -= 0.1 * gradient.T @ inputs[name]
        biases[name] -= 0.1 * gradient.sum(0)
        gradient = earlier

state = {f"{name}.weight": weights[name] for name in LAYERS}
state |= {f"{name}.bias": biases[name] for name in LAYERS}
np.savez(HERE / "weights.npz", allow_pickle=False, **{k: v.astype("f4") for k, v in state.items()})
points = random.uniform(-1, 1, (1000, 3)).astype("f4")
np.save(HERE / "points.npy", points)
np.save(HERE / "scores.npy", forward(points.astype("f8"))[1].astype("f4"))
