"""What the benchmark scripts share: timing a peer, running graflow, and printing the ratios."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CASES = Path(os.environ["GRAFLOW_CASES"]) if "GRAFLOW_CASES" in os.environ else None
COLUMNS = "| work | graflow | peer | peer's time | speed-up | target |"
UNITS = {"s": 1.0, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}


def fastest(work: Callable[[], object]) -> float:
    """Seconds for the fastest of at least three runs, and more for up to half a second."""
    times: list[float] = []
    end = time.perf_counter() + 0.5
    while len(times) < 3 or (time.perf_counter() < end and len(times) < 2000):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        del result
    return min(times)


def graflow(name: str, folder: Path, *arguments: str) -> dict[str, float]:
    """Runs examples/NAME.rs on the inputs in `folder` and returns its seconds by row."""
    program = ROOT / "target/release/examples" / name
    output = subprocess.run([program, folder, *arguments], check=True, stdout=subprocess.PIPE)
    return {k: v for line in output.stdout.splitlines() for k, v in json.loads(line).items()}


def heading(title: str) -> None:
    """Starts a Markdown table."""
    print(f"\n### {title}\n")
    print(COLUMNS)
    print("|---|--:|---|--:|--:|---|")


def row(
    work: str,
    ours: float,
    peers: dict[str, float],
    target: float | None,
    overhead: bool = False,
    limit: tuple[str, float] | None = None,
) -> None:
    """Prints graflow beside the fastest peer. `overhead` marks a time that is mostly Python's.

    A row below its target also gives its time over `limit`: the name and seconds of a plainer job,
    such as a copy, that moves the same bytes or does the same arithmetic.
    """
    peer, theirs = min(peers.items(), key=lambda item: item[1])
    ratio = theirs / ours
    verdict = "" if target is None else f"{target:.3g}x"
    if target is not None and ratio < target:
        verdict += " missed" + (f"; {ours / limit[1]:.2f}x {limit[0]}" if limit else "")
    peer += " (call overhead)" if overhead else ""
    cells = [work, duration(ours), peer, duration(theirs), f"{ratio:.2f}x", verdict]
    print("| " + " | ".join(cells) + " |", flush=True)


def duration(seconds: float) -> str:
    """A time to three figures."""
    unit = next((unit for unit, scale in UNITS.items() if seconds >= scale * 0.9995), "ns")
    return f"{seconds / UNITS[unit]:.3g} {unit}"
