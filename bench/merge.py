"""Joins the output of `bench/run` and of `bench/run --avx2`, as docs/performance.md shows them.

    python3 bench/merge.py AVX512.md AVX2.md

Tables with no peer are taken from the first.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from harness import COLUMNS


def both(wide: str, narrow: str) -> str:
    """One text, with `a / b` where the two differ."""
    words = wide.split(" "), narrow.split(" ")
    if len(words[0]) != len(words[1]):
        return f"{wide} / {narrow}"
    return " ".join(a if a == b else f"{a.rstrip(',')} / {b}" for a, b in zip(*words, strict=True))


def cells(line: str) -> tuple[list[str], list[str]]:
    """What a row compares, and what it found."""
    work, time, peer, _, ratio, verdict = (cell.strip() for cell in line.split("|")[1:-1])
    target, space, miss = verdict.partition(" ")
    return [work, peer, target], [time, ratio + space + miss]


def merge(wide: list[str], narrow: list[str]) -> Iterator[str]:
    """The lines of both runs, side by side."""
    compared = False
    for first, second in zip(wide, narrow, strict=True):
        compared = first == COLUMNS or (compared and first.startswith("|"))
        if not compared:
            yield first if first.startswith("|") else both(first, second)
        elif first == COLUMNS:
            yield "| work | peer | target | AVX-512 | speed-up | AVX2 | speed-up |"
        elif first.startswith("|-"):
            yield "|---|---|---|--:|---|--:|---|"
        else:
            (names, found), (other_names, other_found) = cells(first), cells(second)
            yield "| " + " | ".join([*map(both, names, other_names), *found, *other_found]) + " |"


if __name__ == "__main__":
    print(*merge(*(Path(name).read_text().splitlines() for name in sys.argv[1:])), sep="\n")
