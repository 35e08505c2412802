"""Checks that Paddle's own TreeIndex loads the tree.pb files that graflow writes, and agrees.

`bench/run tree` runs it. Alone: `python bench/tree_paddle.py`, with requirements/tree.txt installed.
"""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from harness import CASES, ROOT
from paddle.distributed.fleet.dataset import TreeIndex


def graflow(*arguments: object) -> Any:
    command = [str(part) for part in (ROOT / "target/release/graflow", *arguments, "--json")]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def agree(written: Path, source: Path) -> None:
    """Paddle's view of `written` must be graflow's view of `source`."""
    theirs, ours = TreeIndex(str(written), str(written)), graflow("inspect", source)
    leaves = sorted(leaf.id() for leaf in theirs.get_all_leafs())
    sizes = [theirs.total_node_nums(), len(leaves), theirs.height(), theirs.branch()]
    assert sizes == [ours[key] for key in ("nodes", "leaves", "layers", "branch")], source
    for leaf in leaves[:: len(leaves) // 20 + 1]:
        path = [node.id() for node in theirs.get_nodes(theirs.get_travel_codes(leaf, 0))]
        assert path == [step[0] for step in graflow("tree", "trace", source, leaf)["path"]], source


def check() -> int:
    """Converts built, text, Paddle and XDL trees, and returns how many Paddle agreed on."""
    subprocess.run(["cargo", "build", "-q", "--release", "-p", "graflow"], cwd=ROOT, check=True)
    data, rng = ROOT / "tests/data/tree", np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "items.npy", rng.normal(size=(1000, 8)))
        graflow("tree", "build", folder / "items.npy", "-o", folder / "built.gft")
        sources = [folder / "built.gft", data / "text/binary.txt", *data.glob("pb/*.pb")]
        sources += CASES.glob("tree/xdl/*.pb") if CASES else []
        for source in sources:
            written = folder / f"{source.stem}.pb"
            graflow("convert", source, written, "--discard=embeddings,categories")
            agree(written, source)
    return len(sources)


if __name__ == "__main__":
    print(f"Paddle loaded {check()} trees that graflow wrote, and agrees on them.")
