"""What the exporter's tests share."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
import torch
from graflow import ExportError, export


class Net(torch.nn.Module):
    """A module made of a function and the parts that it uses."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, *x):
        return self.function(self, *x)


def randomise(module):
    """Biases start as zeros and norms as the identity, which would hide mistakes."""
    for name, data in [*module.named_parameters(), *module.named_buffers()]:
        if name.endswith("running_var"):
            data.uniform_(0.5, 1.5)
        elif data.is_floating_point():
            data.data += 0.1 * torch.randn_like(data)
    return module


class Case(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def graflow(self, *arguments):
        command = [os.environ["GRAFLOW"], *arguments, "--json"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def agrees(self, module, frame, name="net", plain=True, **options):
        """Exports on `frame(20)`. graflow must match on that frame and on a larger one."""
        path, larger = self.folder / f"{name}.json", frame(47)
        export(randomise(module), frame(20), path, **options)
        self.graflow("check", path)
        export(module, larger, self.folder / f"{name}.larger.json", **options)
        saved = [self.folder / f"{name}.larger.{part}.npz" for part in ("inputs", "outputs")]
        self.graflow("check", path, "--input", saved[0], "--expected", saved[1])
        if plain:
            # Watching a module must not change what it computes.
            result = module.eval()(*larger if isinstance(larger, tuple) else [larger])
            if isinstance(result, dict):
                result = [*result.values()]
            with np.load(saved[1]) as outputs:
                watched = [outputs[key] for key in outputs if not key.endswith(".coords")]
            results = result if isinstance(result, list | tuple) else [result]
            for ours, theirs in zip(watched, results, strict=True):
                theirs = getattr(theirs, "features", theirs).detach().numpy()
                np.testing.assert_allclose(ours, theirs, 1e-4, 1e-5)
        if name != "net" and (kept := os.environ.get("GRAFLOW_EXPORTED")):
            for part in ("json", "safetensors", "inputs.npz", "outputs.npz"):
                saved.append(self.folder / f"{name}.{part}")
            for file in saved:
                shutil.copy(file, kept)
        return json.loads(path.read_text())

    def refused(self, words, module, inputs):
        before = set(self.folder.iterdir())
        with self.subTest(words):
            with self.assertRaises(ExportError) as caught:
                export(module, inputs, self.folder / "refused.json")
            self.assertIn(words, str(caught.exception))
            self.assertEqual(set(self.folder.iterdir()), before)
