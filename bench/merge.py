"""Joins the outputs of `bench/run` and of `bench/run --avx2`, as docs/performance.md shows them.

    python3 bench/merge.py AVX512.md AVX2.md [AVX512.md AVX2.md ...]

Of several runs, graflow and the peer each keep their fastest time. Tables with no peer are taken
from the first file.
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import COLUMNS, UNITS


def both(wide: str, narrow: str) -> str:
    """One text, with `a / b` where the two differ."""
    words = wide.split(" "), narrow.split(" ")
    if len(words[0]) != len(words[1]):
        return f"{wide} / {narrow}"
    pairs = zip(*words, strict=True)
    return " ".join(a if a == b else f"{a.rstrip(',')} / {b.lstrip('(')}" for a, b in pairs)


def seconds(time: str) -> float:
    number, unit = time.split()
    return float(number) * UNITS[unit]


def fastest(lines: Sequence[str]) -> tuple[list[str], list[str]]:
    """What a row compares, and what its runs found."""
    runs = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    work, ours, *_, own_verdict = min(runs, key=lambda run: seconds(run[1]))
    _, _, peer, theirs, _, verdict = min(runs, key=lambda run: seconds(run[3]))
    ratio, target = seconds(theirs) / seconds(ours), verdict.partition(" ")[0]
    found = f"{ratio:.2f}x"
    if target and ratio < float(target.removesuffix("x")):
        found += " missed" + "".join(own_verdict.partition(";")[1:])
    return [work, peer, target], [ours, found]


def merge(outputs: list[list[str]]) -> Iterator[str]:
    """The lines of both instruction sets, side by side."""
    compared = False
    for lines in zip(*outputs, strict=True):
        first = lines[0]
        compared = first == COLUMNS or (compared and first.startswith("|"))
        if not compared:
            yield first if first.startswith("|") else both(first, lines[1])
        elif first == COLUMNS:
            yield "| work | peer | target | AVX-512 | speed-up | AVX2 | speed-up |"
        elif first.startswith("|-"):
            yield "|---|---|---|--:|---|--:|---|"
        else:
            (names, found), (other_names, other_found) = fastest(lines[::2]), fastest(lines[1::2])
            yield "| " + " | ".join([*map(both, names, other_names), *found, *other_found]) + " |"


if __name__ == "__main__":
    print(*merge([Path(name).read_text().splitlines() for name in sys.argv[1:]]), sep="\n")
