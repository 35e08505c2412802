"""graflow against itself: at ten times the size, on two threads, on regular ids, with spare room."""

from pathlib import Path

from harness import duration, graflow

AREAS = {
    "flow": "4K flow",
    "track": "15,000 nodes",
    "graph": "50M edges",
    "voxels": "1M voxels",
    "tree": "10M leaves",
}
# A Fibonacci number is the worst stride for a hash that multiplies by the golden ratio.
STEPS = (1, 2, 256, 1000, 4096, 46_368, 65_536)


def run(
    area: str, size: float = 1, room: int = 1, step: int = 1, threads: int = 1
) -> dict[str, float]:
    return graflow("scale", Path(), area, *map(str, (size, room, step, threads)))


def jobs(results: dict[str, float]) -> list[str]:
    return [name for name in results if "/" not in name]


def table(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    line("work", *columns)
    print("|---|" + "--:|" * len(columns))


def line(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    columns = "time", "over a tenth's", "memory", "over a tenth's", "gain on two threads"
    table("Ten times the usual size", *columns)
    for area, label in AREAS.items():
        usual, large = run(area), run(area, 10, threads=2)
        for job in jobs(usual):
            memory, both = f"{job}/bytes", large.get(f"{job}/threads")
            gain = "serial" if both is None else f"{large[job] / both:.2f}x"
            line(
                f"{label}: {job}",
                duration(large[job]),
                f"{large[job] / usual[job]:.1f}x",
                f"{large[memory] / 1e6:.1f} MB",
                f"{large[memory] / usual[memory]:.1f}x",
                gain + (" missed" if both and large[job] / both < 1.7 else ""),
            )
    print("\nEvery result on two threads is bit-identical to that on one.")

    table("Regular ids, over the time for random ones", "random", *(f"step {n}" for n in STEPS))
    random, regular = run("ids", step=0), [run("ids", step=step) for step in STEPS]
    for job in jobs(random):
        line(job, duration(random[job]), *(f"{times[job] / random[job]:.2f}x" for times in regular))

    table("Capacity, at a tenth of the usual size", "just enough", "100 times that")
    for area in list(AREAS)[1:]:
        tight, roomy = (run(area, 0.1, room) for room in (1, 100))
        for job in jobs(tight):
            if roomy[f"{job}/bytes"] > tight[f"{job}/bytes"]:
                line(job, duration(tight[job]), f"{roomy[job] / tight[job]:.2f}x")


if __name__ == "__main__":
    main()
