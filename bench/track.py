"""Skinning, the solve and the whole of tracking, beside numpy and scipy."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import scipy.linalg
import scipy.sparse.linalg
from harness import CASES, duration, fastest, graflow, heading, row
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial.transform import Rotation

Array = NDArray[Any]


def skin(points: Array, anchors: Array, weights: Array, nodes: Array, motions: Array) -> Array:
    """Blends the nodes' affine maps with one sparse product, which is numpy's fastest way."""
    turns = motions[:, :9].reshape(-1, 3, 3)
    shifts = nodes + motions[:, 9:] - np.einsum("nij,nj->ni", turns, nodes)
    maps = np.concatenate([turns, shifts[..., None]], 2).reshape(-1, 12)
    starts = np.arange(0, anchors.size + 1, anchors.shape[1])
    blend = sparse.csr_matrix((weights.ravel(), anchors.ravel(), starts), (len(points), len(nodes)))
    b = (blend @ maps).reshape(-1, 3, 4)
    x, y, z = points[:, :1], points[:, 1:2], points[:, 2:]
    return b[..., 0] * x + b[..., 1] * y + b[..., 2] * z + b[..., 3]


def solve(problem: dict[str, Array], camera: Array, method: str) -> Array:
    """NeuralTracking's three Gauss-Newton steps on a block-sparse Jacobian. Returns translations."""
    p, a, w, g, edges = (problem[k] for k in ("points", "anchors", "weights", "nodes", "edges"))
    focal, centre, (i, j) = camera.diagonal()[:2], camera[:2, 2], edges.T
    n, m, scale = len(g), len(p), np.array([0.001**0.5, 0.001**0.5, 1])
    turns, t = np.tile(np.eye(3), (n, 1, 1)), np.zeros((n, 3))
    starts = np.r_[np.arange(m) * a.shape[1], a.size + 2 * np.arange(len(i) + 1)]
    columns = np.r_[a.ravel(), edges.ravel()]
    for _ in range(3):
        arms = np.einsum("mkij,mkj->mki", turns[a], p[:, None] - g[a])
        q = (w[..., None] * (arms + g[a] + t[a])).sum(1)
        seen = focal * q[:, :2] / q[:, 2:]
        misses = scale * (np.c_[seen + centre, q[:, 2]] - problem["targets"])
        d = np.zeros((m, 3, 3))
        d[:, [0, 1], [0, 1]], d[:, :2, 2], d[:, 2, 2] = focal / q[:, 2:], -seen / q[:, 2:], 1
        d = (scale[:, None] * d)[:, None] * w[..., None, None]
        data = np.concatenate([np.cross(arms[:, :, None], d), d], 3).reshape(-1, 3, 6)
        turned = np.einsum("eij,ej->ei", turns[i], g[j] - g[i])
        rigid = np.zeros((len(i), 2, 3, 6))
        rigid[:, 0, :, :3] = np.cross(turned[:, None], np.eye(3))
        rigid[:, 0, :, 3:], rigid[:, 1, :, 3:] = np.eye(3), -np.eye(3)
        blocks = np.concatenate([data, rigid.reshape(-1, 3, 6)])
        jacobian = sparse.bsr_matrix((blocks, columns, starts), (3 * (m + len(i)), 6 * n))
        residuals = np.r_[misses.ravel(), (turned + g[i] + t[i] - g[j] - t[j]).ravel()]
        transposed = jacobian.T
        step = linear_solve(transposed @ jacobian, -(transposed @ residuals), method).reshape(n, 6)
        turns, t = Rotation.from_rotvec(step[:, :3]).as_matrix() @ turns, t + step[:, 3:]
    return t


def linear_solve(normal: Any, right: Array, method: str) -> Array:
    """Solves the normal equations, with NeuralTracking's damping."""
    if method == "dense Cholesky":
        factor = scipy.linalg.cho_factor(normal.toarray() + 0.1 * np.eye(len(right)))
        return scipy.linalg.cho_solve(factor, right)
    damped = (normal + 0.1 * sparse.identity(len(right))).tocsr()
    jacobi = sparse.diags(1 / damped.diagonal())
    return scipy.sparse.linalg.cg(damped, right, rtol=1e-6, M=jacobi)[0]


def make_sheet(folder: Path, width: int, height: int, share: float) -> Array:
    """Writes a rippled sheet that fills `share` of each side and bends. Returns its scene flow."""
    focal, (y, x) = 0.9 * width, np.mgrid[:height, :width]
    s, t = x / width - 0.5, y / width - 0.5 * height / width

    def point(s: Array, t: Array, bend: float) -> Array:
        z = 1.3 + 0.03 * np.sin(14 * s) * np.cos(11 * t) + bend * (0.04 + 0.3 * s * s)
        return np.stack([z * s / 0.9, z * t / 0.9, z], -1)

    u, v = 0.01 - 0.03 * s - 0.04 * t, 0.04 * s - 0.03 * t + 0.004 * np.sin(9 * s)
    for name, bend in (("depth_src.png", 0), ("depth_tgt.png", 1)):
        cv2.imwrite(str(folder / name), np.rint(1000 * point(s, t, bend)[..., 2]).astype("u2"))
    mask = (abs(s) < share / 2) & (abs(t) < share / 2 * height / width)
    cv2.imwrite(str(folder / "mask.png"), mask.astype("u1"))
    np.save(folder / "flow.npy", np.stack([u, v]).astype("f4") * width)
    camera = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
    np.savetxt(folder / "intrinsics.txt", camera)
    return point(s + u, t + v, 1) - point(s, t, 0)


def copy_case(folder: Path, case: Path) -> Array:
    """Copies an rgbd case. Returns its scene flow."""

    def planes(path: Path) -> Array:
        return np.fromfile(path, "<f4", offset=12).reshape(np.fromfile(path, "<u4", 3)[::-1])

    for name in ("depth_src.png", "depth_tgt.png", "mask.png", "intrinsics.txt"):
        shutil.copyfile(case / name, folder / name)
    np.save(
        folder / "flow.npy", planes(case / json.loads((case / "params.json").read_text())["oflow"])
    )
    return planes(case / "flow.sflow").transpose(1, 2, 0)


def run(name: str, folder: Path, truth: Array, coverage: float, methods: list[str]) -> str:
    """Prints a scene's rows, if there are peers' `methods`, and returns a line about it."""
    times = graflow("track", folder, str(coverage))
    ours = dict(np.load(folder / "ours.npz"))
    nodes, matches, full = ours["nodes"], ours["matches"], ours["anchors"][:, 0] >= 0
    errors = np.linalg.norm(ours["scene_flow"][full] - truth.reshape(-1, 3)[full], axis=1)
    error = errors[np.isfinite(truth.reshape(-1, 3)[full, 0])].mean()
    assert error < 0.003, error
    name = f"{name}, {len(nodes)} nodes"
    if methods:
        skinned = [ours[key][full] for key in ("points", "anchors", "weights")]
        skinned += [nodes, ours["motions"]]
        assert abs(skin(*skinned) - ours["moved"]).max() < 1e-5
        peer = {"numpy": fastest(lambda: skin(*skinned))}
        row(f"{name}: skin {full.sum()} points", times["skin"], peer, 4)

        rows, camera = matches.view("u4")[:, 0], np.loadtxt(folder / "intrinsics.txt")
        problem = {key: ours[key][rows].astype("f8") for key in ("points", "weights")}
        problem |= {"anchors": ours["anchors"][rows], "edges": ours["edges"].astype("i4")}
        problem |= {"nodes": nodes.astype("f8"), "targets": matches[:, 1:4].astype("f8")}
        peers = {}
        for method in methods:
            assert abs(solve(problem, camera, method) - ours["motions"][:, 9:]).max() < 1e-4
            peers[f"scipy, {method}"] = fastest(lambda m=method: solve(problem, camera, m))  # type: ignore[misc]
        row(f"{name}: solve {len(matches)} matches", times["solve"], peers, 10)
        row(f"{name}: all of track, against the solve alone", times["track"], peers, 2)
    parts = ", ".join(f"{key} {duration(times[key])}" for key in ("track", "graph", "solve"))
    return f"- {name}: {parts}; endpoint error {1000 * error:.2f} mm"


def main() -> None:
    """Runs every scene."""
    heading("Tracking")
    both, notes = ["dense Cholesky", "conjugate gradients"], []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        if CASES and (shirt := CASES / "flow/rgbd/shirt").exists():
            notes.append(run("shirt", folder, copy_case(folder, shirt), 0.05, both))
        notes.append(run("sheet", folder, make_sheet(folder, 640, 480, 0.45), 0.05, both))
        notes.append(run("sheet", folder, make_sheet(folder, 640, 480, 0.9), 0.0282, both[1:]))
        notes.append(run("sheet", folder, make_sheet(folder, 1920, 1440, 0.9), 0.009, []))
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
