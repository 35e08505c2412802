"""Makes the demo's depth and flow from scikit-image's copy of the Middlebury motorcycle.

Needs numpy, opencv-python-headless and scikit-image. The right camera is the target frame, so
every point moves by the same known amount: the baseline, to the left.
"""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.data import stereo_motorcycle

FOCAL, CX, CY = 994.978, 311.193, 254.877
BASELINE = 0.193001
# The right camera's principal point is this many pixels further right.
CENTRE_SHIFT = 31.086


def seen_from_the_right(shift: NDArray[np.float64]) -> NDArray[np.float64]:
    """The shift of the nearest surface at each pixel of the right view, or 0 if it is unknown."""
    seen = np.zeros_like(shift)
    lands = np.arange(shift.shape[1]) - shift
    start, end = lands[:, :-1], lands[:, 1:]
    # Neighbours on one surface span a short stretch of the row, which covers up to two pixels.
    joined = (np.abs(np.diff(shift)) < 0.9) & (start >= 0)
    y, x = np.nonzero(joined)
    for extra in (0, 1):
        column = np.ceil(start[joined]) + extra
        share = (column - start[joined]) / (end - start)[joined]
        value = shift[y, x] + share * (shift[y, x + 1] - shift[y, x])
        inside = share <= 1
        np.maximum.at(seen, (y[inside], column[inside].astype(int)), value[inside])
    return seen


def millimetres(shift: NDArray[np.float64]) -> NDArray[np.uint16]:
    """Depth, with 0 where the shift is unknown."""
    depth = 1000 * FOCAL * BASELINE / np.where(shift > 0, shift, np.inf)
    return np.rint(depth).astype(np.uint16)


def main() -> None:
    """Writes the four files beside this script."""
    folder = Path(__file__).parent
    disparity = stereo_motorcycle()[2].astype(np.float64)
    shift = np.where(np.isfinite(disparity), disparity + CENTRE_SHIFT, np.nan)
    across = np.nan_to_num(-shift)
    # KITTI's layout, in OpenCV's order of blue, green, red: valid, v, u.
    kitti = np.dstack([across < 0, np.full_like(across, 32768), np.rint(across * 64) + 32768])
    for name, image in {
        "depth.png": millimetres(shift),
        "target_depth.png": millimetres(seen_from_the_right(shift)),
        "flow.png": kitti.astype(np.uint16),
    }.items():
        cv2.imwrite(str(folder / name), image, [cv2.IMWRITE_PNG_COMPRESSION, 9])
    camera = np.array([[FOCAL, 0, CX], [0, FOCAL, CY], [0, 0, 1]])
    np.savetxt(folder / "intrinsics.txt", camera, fmt="%.7g")


if __name__ == "__main__":
    main()
