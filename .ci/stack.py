"""Bounds the stack of every export of a Cortex-M image, from its disassembly: stack.py ELF.

A function's frame is all that it pushes or subtracts from sp, and its depth adds that of the
deepest function that it calls. Of calls through pointers, those in POINTERS are followed: to any
built-in kernel, and to any hook of an operator. The caller's callbacks and pool come on top.
"""

import re
import subprocess
import sys
from dataclasses import dataclass, field

BUDGET = 4096

START = re.compile(r"^([0-9a-f]+) <(.*)>:$")
PUSH = re.compile(r"\t(?:v?push(?:\.w)?\t|stmdb\tsp!, )\{(.*)\}")
GROW = re.compile(r"\tsubw?(?:\.w)?\tsp, (?:sp, )?#(\d+)|\tstr(?:\.w)?\t\w+, \[sp, #-(\d+)\]!")
BRANCH = re.compile(r"\t(?:bl|b[a-z]{0,2}(?:\.[wn])?)\t([0-9a-f]+) <")
POINTER = re.compile(r"\tblx\t|\tbx\t(?!lr)")

# The functions that call through a pointer, and those that they may reach.
POINTERS = [
    (
        r"step::Frame::run|Session<K>::run|^graflow_session_(run|profile)$|Program>::run_last$",
        r"graflow_core::(ops|program)::.*Kernel>::forward$",
    ),
    (r"Program>::infer$", r"Operator>::infer$"),
    (r"Program>::expand$", r"Operator>::expand$"),
    (r"Program>::pass_back$", r"Operator>::gradient$"),
    (r"Program>::fuse$", r"Operator>::absorb$"),
    (r"Program>::prepare$", r"Operator>::prepare$"),
    (r"ops::hetero::layer::Layer::convolve$", r"ops::hetero::convolution::.*\{\{closure\}\}$"),
    (r"ops::sparse::spconv::convolution$", r"ops::sparse::spconv::(submanifold|spread|inverse)$"),
    (
        r"sparse::key::.*::unused$|sparse::route::(Route::new|Layer::key)$",
        r"sets::Set::taken::\{\{closure\}\}$",
    ),
]
# One export alone has a beam search call this scorer, which runs a model.
MODEL_SEARCH = ["^graflow_tree_search_model$", "Beam::search$", "scorer::Runs<K> as .*>::score$"]
# A hook is stopped when it emits a call, so it never reaches these: see program/replay.rs.
HOOK = re.compile(r"Program>::run_hook$")
OUTSIDE_HOOKS = re.compile(r"Program>::(request_outside|run_hook|settle)$")


@dataclass
class Function:
    name: str
    frame: int = 0
    calls: set[int] = field(default_factory=set)
    calls_pointer: bool = False


def pushed(registers: str) -> int:
    """The bytes of a register list such as `r4, r5, lr` or `d8-d11`."""
    total = 0
    for item in registers.split(", "):
        numbers = [int(number) for number in re.findall(r"\d+", item)] or [0]
        total += (numbers[-1] - numbers[0] + 1) * (8 if item.startswith("d") else 4)
    return total


def disassemble(image: str) -> dict[int, Function]:
    """Every function, by address."""
    functions: dict[int, Function] = {}
    listing = subprocess.check_output(["arm-none-eabi-objdump", "-dC", image], text=True)
    for line in listing.splitlines():
        if start := START.match(line):
            function = functions[int(start[1], 16)] = Function(start[2])
        elif push := PUSH.search(line):
            function.frame += pushed(push[1])
        elif grow := GROW.search(line):
            function.frame += int(grow[1] or grow[2])
        elif branch := BRANCH.search(line):
            function.calls.add(int(branch[1], 16))
        elif POINTER.search(line):
            function.calls_pointer = True
    for source, target in POINTERS:
        callers = [f for f in functions.values() if f.calls_pointer and re.search(source, f.name)]
        callees = {at for at, function in functions.items() if re.search(target, function.name)}
        assert callers and callees, f"no call from {source} to {target} was found"
        for caller in callers:
            caller.calls |= callees
    return functions


def main(image: str) -> int:
    functions = disassemble(image)
    deepest: dict[tuple[int, bool], list[Function]] = {}

    def size(chain: list[Function]) -> int:
        return sum(function.frame for function in chain)

    def named(pattern: str) -> int:
        (address,) = (at for at, function in functions.items() if re.search(pattern, function.name))
        return address

    def chain(address: int, in_hook: bool = False) -> list[Function]:
        function = functions[address]
        if in_hook and OUTSIDE_HOOKS.search(function.name):
            return []
        if (address, in_hook) not in deepest:
            # A loop in the call graph, such as a branch to the function's own start, counts once.
            deepest[address, in_hook] = []
            below = in_hook or bool(HOOK.search(function.name))
            callees = [chain(to, below) for to in sorted(function.calls) if to in functions]
            deepest[address, in_hook] = [function, *max(callees, key=size, default=[])]
        return deepest[address, in_hook]

    exports = [
        at for at, function in functions.items() if re.fullmatch(r"graflow_\w+", function.name)
    ]
    chains = list(map(chain, exports))
    export, search, score = (named(pattern) for pattern in MODEL_SEARCH)
    assert search in functions[export].calls, "the search with a model was not found"
    chains[exports.index(export)] = max(
        chain(export), [functions[export], functions[search], *chain(score)], key=size
    )
    chains.sort(key=size, reverse=True)
    over = [calls for calls in chains if size(calls) > BUDGET]
    for calls in over:
        print(
            f"{size(calls)}:", " > ".join(f"{f.name} ({f.frame})" for f in calls), file=sys.stderr
        )
    print(
        f"{len(chains) - len(over)} of {len(chains)} exports take at most {BUDGET} bytes of stack"
    )
    print(f"the deepest is {chains[0][0].name}, with {size(chains[0])}")
    return int(bool(over))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
