"""Building, rewiring and scheduling operator graphs beside Aidge, and growth with their size."""

import json
import random
import tempfile
import time
from pathlib import Path
from typing import Any

import aidge_backend_cpu  # noqa: F401
import aidge_core as aidge
from harness import duration, graflow, heading, row

Edge = tuple[int, int, int]
Case = dict[str, Any]
PHASES = ("build", "rewire", "schedule", "replace")


def case(shape: str, order: str, nodes: int) -> Case:
    """Two sets of edges over the same nodes. The second takes over the ports of the first."""
    chance = random.Random(1)
    inputs = 1 if shape == "chain" else 2
    reach = {"chain": 1, "skips": 32, "random": nodes}[shape]
    names = list(range(nodes))

    def edges(gap: int) -> list[Edge]:
        def parent(child: int, port: int) -> int:
            if port == 0 and shape != "random":
                return max(0, child - gap)
            return chance.randrange(max(0, child - reach), child)

        listed = [
            (names[parent(child, port)], names[child], port)
            for child in range(1, nodes)
            for port in range(inputs)
        ]
        if order == "shuffled":
            chance.shuffle(listed)
        return listed[::-1] if order == "backwards" else listed

    if order == "shuffled":
        chance.shuffle(names)
    if order == "backwards":
        names.reverse()
    return {"nodes": nodes, "inputs": inputs, "build": edges(1), "rewire": edges(2)}


def ours(cases: dict[str, Case]) -> tuple[dict[str, float], dict[str, Any]]:
    """graflow's times, and the parents that it ends with. Checks that each schedule is valid."""
    parents = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for name, graph in cases.items():
            (folder / name).write_text(json.dumps(graph))
        times = graflow("graph", folder, *cases)
        for name, graph in cases.items():
            result = json.loads((folder / f"{name}.out").read_text())
            position = {node: at for at, node in enumerate(result["order"])}
            assert len(position) == graph["nodes"]
            assert all(position[parent] < position[child] for parent, child, _ in graph["rewire"])
            parents[name] = result["parents"]
    return times, parents


def theirs(graph: Case, parents: list[list[int | None]]) -> dict[str, float]:
    """Aidge's times for a chain. Checks that it ends with the same edges."""
    times = dict.fromkeys(PHASES, float("inf"))

    def lap(phase: str, start: float) -> None:
        times[phase] = min(times[phase], time.perf_counter() - start)

    for _ in range(3):
        start = time.perf_counter()
        nodes = [aidge.ReLU() for _ in range(graph["nodes"])]
        for parent, child, port in graph["build"]:
            nodes[parent].add_child(nodes[child], 0, port)
        lap("build", start)
        start = time.perf_counter()
        for parent, child, port in graph["rewire"]:
            nodes[parent].add_child(nodes[child], 0, port)
        lap("rewire", start)
    for node, [parent] in zip(nodes, parents, strict=True):
        assert node.get_parent(0) is (None if parent is None else nodes[parent])

    view = aidge.GraphView()
    view.add(set(nodes))
    view.set_backend("cpu")
    view.forward_dims([[4]])
    start = time.perf_counter()
    aidge.SequentialScheduler(view).generate_scheduling()
    lap("schedule", start)
    for node in nodes[10:13]:
        start = time.perf_counter()
        assert aidge.GraphView.replace({node}, {aidge.ReLU()})
        lap("replace", start)
    return times


def main() -> None:
    """Prints both tables."""
    aidge.Log.set_console_level(aidge.Level.Fatal)
    kinds = [("chain", "forwards"), ("chain", "backwards"), ("chain", "shuffled")]
    kinds += [("skips", "shuffled"), ("random", "shuffled")]
    cases = {f"{s}-{o}-{n}": case(s, o, n) for s, o in kinds for n in (10_000, 100_000)}
    times, parents = ours(cases)

    heading("Operator graph of 10,000 nodes")
    name = "chain-forwards-10000"
    peer = theirs(cases[name], parents[name])
    for phase in PHASES:
        work = "replace one node" if phase == "replace" else phase
        from_python = phase in ("build", "rewire")
        row(work, times[f"{name} {phase}"], {"Aidge": peer[phase]}, 10, from_python)

    print("\n### 100,000 nodes, and the growth from 10,000\n")
    print("| graph | order of nodes and edges | build | rewire | schedule | replace one node |")
    print("|---|---|--:|--:|--:|--:|")
    for shape, order in kinds:
        small, large = ([times[f"{shape}-{order}-{n} {p}"] for p in PHASES] for n in (10**4, 10**5))
        cells = [f"{duration(b)} ({b / a:.1f}x)" for a, b in zip(small, large, strict=True)]
        print("| " + " | ".join([shape, order, *cells]) + " |", flush=True)


if __name__ == "__main__":
    main()
