"""Flow files, adjacency planes and flow operations, beside numpy, OpenCV and flow_vis."""

import pickle
import shutil
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import flow_vis
import numpy as np
from harness import CASES, fastest, graflow, heading, row

Array = np.ndarray[Any, Any]
cv2.setNumThreads(1)


def write_flow(path: Path, flow: Array) -> None:
    path.write_bytes(np.array(flow.shape[::-1], "<u4").tobytes() + flow.tobytes())


def read_flow(path: Path) -> Array:
    with path.open("rb") as file:
        width, height, channels = np.fromfile(file, "<u4", 3)
        return np.fromfile(file, "<f4").reshape(channels, height, width)


def read_adjacency(path: Path, mask: Array) -> tuple[Array, Array]:
    with path.open("rb") as file:
        neigb_id, value_id = pickle.load(file)
    at = np.flatnonzero(mask)
    anchors, neighbours = np.zeros((6, mask.size), "i2"), np.zeros((8, mask.size), "i4")
    for planes, table in ((anchors, value_id), (neighbours, neigb_id)):
        for column, plane in enumerate(planes):
            plane[at] = table[:, column]
    return anchors, neighbours


def generate(folder: Path, width: int, height: int) -> None:
    """An elliptical subject that fills a fifth of the picture, with numpy's default int64 ids."""
    random = np.random.default_rng(1)
    y, x = np.mgrid[:height, :width]
    mask = np.hypot(x / width - 0.5, y / height - 0.5) < 0.25
    rows = int(mask.sum())
    tables = random.integers(0, rows, (rows, 8)), random.integers(0, 1500, (rows, 8))
    np.save(folder / "mask.npy", mask)
    (folder / "adjacency.pkl").write_bytes(pickle.dumps(tables, 4))
    truth = np.where(mask, random.normal(0, 4, (2, height, width)), -np.inf)
    write_flow(folder / "truth.oflow", truth.astype("f4"))


def compare(folder: Path, label: str, kinds: str = "u8x3 f32x1 f32x3", scale: float = 2) -> None:
    """Prints the rows for one size, with these kinds of image and this factor for resizing."""
    mask, truth = np.load(folder / "mask.npy"), read_flow(folder / "truth.oflow")
    height, width = mask.shape
    y, x = np.mgrid[:height, :width].astype("f4")
    dense = np.stack([6 * np.sin(x / 50) + y / 60, 5 * np.cos(y / 40) - x / 90])
    interleaved = np.ascontiguousarray(dense.transpose(1, 2, 0))
    write_flow(folder / "dense.oflow", dense)
    rough = dense + np.random.default_rng(3).normal(0, 2, dense.shape).astype("f4")
    write_flow(folder / "rough.oflow", rough)
    images = {}
    for name in kinds.split():
        levels = np.random.default_rng(2).integers(0, 256, (height, width, int(name[-1]))).squeeze()
        images[name] = levels.astype("u1" if name[0] == "u" else "f4")
        np.save(folder / f"{name}.npy", images[name])
    resized = round(scale * width), round(scale * height)
    ours = graflow("flow", folder, *map(str, resized), *images)

    def check(name: str, expected: Any, tolerance: float, share: float = 1.0) -> None:
        found = np.load(folder / f"{name}.out.npy").astype("f8")
        assert np.isclose(found, np.ravel(expected), 0, tolerance).mean() >= share, name

    def bare_read(buffer: Array = np.empty_like(truth)) -> None:  # noqa: B008
        with (folder / "truth.oflow").open("rb", buffering=0) as file:
            file.read(12)
            file.readinto(buffer.data)

    def remap(image: Array, field: Array) -> Array:
        return cv2.remap(image, x + field[0], y + field[1], cv2.INTER_LINEAR)

    def epe() -> Any:
        error = dense - truth
        error *= error
        error = np.sqrt(error[0] + error[1])
        return error[np.isfinite(error)].mean(dtype="f8")

    def sample() -> list[Array]:
        maps = x + dense[0], y + dense[1]
        return [cv2.remap(plane, *maps, cv2.INTER_LINEAR, borderValue=np.nan) for plane in dense]

    def compose() -> list[Array]:
        return [plane + sampled for plane, sampled in zip(dense, sample(), strict=True)]

    def consistency() -> Array:
        (u, v), (a, b) = dense, sample()
        agree: Array = (u + a) ** 2 + (v + b) ** 2 <= 0.01 * (u * u + v * v + a * a + b * b) + 0.5
        return agree

    def resize() -> list[Array]:
        factors = resized[0] / width, resized[1] / height
        if scale < 1:  # Multiplying the smaller field is quicker.
            return [
                by * cv2.resize(plane, resized) for by, plane in zip(factors, dense, strict=True)
            ]
        return [cv2.resize(by * plane, resized) for by, plane in zip(factors, dense, strict=True)]

    def report(work: str, name: str, peer: str, run: Any, target: float | None) -> None:
        moving = ours.get(f"{name}-limit")
        limit = ("moving its bytes", moving) if moving else None
        row(f"{work}, {label}", ours[name], {peer: fastest(run)}, target, limit=limit)

    report("read flow", "read", "bare read()", bare_read, 1 / 1.2)
    adjacency = partial(read_adjacency, folder / "adjacency.pkl", mask)
    for name, planes in zip(("anchors", "neighbours"), adjacency(), strict=True):
        check(name, planes, 0)
    report("adjacency from a pickle", "adjacency", "numpy", adjacency, 3)
    for kind, field in (("smooth", dense), ("rough", rough)):
        for name, image in images.items():
            peer = partial(remap, image, field)
            # With 2 or 5 channels OpenCV rounds positions to a 32nd of a pixel.
            tolerance = 8 if name[-1] in "25" else 1 if name[0] == "u" else 0.1
            check(f"{name}-{kind}", peer(), tolerance)
            report(f"warp {name} by {kind} flow", f"{name}-{kind}", "cv2.remap", peer, 2)
    check("epe", epe(), 1e-4)
    report("EPE", "epe", "numpy", epe, 4)
    check("color", flow_vis.flow_to_color(interleaved), 1)
    report("colour wheel", "color", "flow_vis", partial(flow_vis.flow_to_color, interleaved), 10)
    # Where a chain leaves the picture the peer gives NaN.
    check("compose", np.nan_to_num(compose(), nan=-np.inf), 1e-3, 0.999)
    report("compose", "compose", "cv2.remap", compose, 2)
    check("consistency", consistency(), 0, 0.9999)
    report("consistency", "consistency", "cv2.remap + numpy", consistency, 2)
    check("resize", resize(), 1e-3)
    report(f"resize by {scale}", "resize", "cv2.resize", resize, 2)


def main() -> None:
    heading("Flow and frames")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for width, height in ((640, 480), (1242, 375)):
            generate(folder, width, height)
            compare(folder, f"{width}x{height}")
        for width, height, kinds, scale in (
            (97, 61, "u8x1 f32x2", 3.3),
            (1917, 1079, "u8x4 f32x5", 0.6),
        ):
            generate(folder, width, height)
            compare(folder, f"{width}x{height}", kinds, scale)
        if CASES and (shirt := CASES / "flow/frames/real_shirt").is_dir():
            shutil.copyfile(shirt / "flow.oflow", folder / "truth.oflow")
            for file in ("mask.npy", "adjacency.pkl"):
                shutil.copyfile(shirt / file, folder / file)
            compare(folder, "shirt")


if __name__ == "__main__":
    main()
