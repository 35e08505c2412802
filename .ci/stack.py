"""Bounds the stack of every export of a Cortex-M image, from its disassembly: stack.py ELF.

A function's frame is all that it pushes or subtracts from sp, and its depth adds that of the
deepest function that it calls. Of calls through pointers, those from the executor to any kernel are
followed. The caller's callbacks and pool come on top, and so do the compiler's calls of operators,
which the firmware tests measure instead.
"""

import re
import subprocess
import sys
from dataclasses import dataclass, field

BUDGET = 4096
# The exports that are over the budget, and the most that each may take.
OVER_BUDGET = {"graflow_graph_compile": 6656, "graflow_graph_infer": 6656}

START = re.compile(r"^([0-9a-f]+) <(.*)>:$")
PUSH = re.compile(r"\t(?:v?push(?:\.w)?\t|stmdb\tsp!, )\{(.*)\}")
GROW = re.compile(r"\tsubw?(?:\.w)?\tsp, (?:sp, )?#(\d+)|\tstr(?:\.w)?\t\w+, \[sp, #-(\d+)\]!")
BRANCH = re.compile(r"\t(?:bl|b[a-z]{0,2}(?:\.[wn])?)\t([0-9a-f]+) <")
EXECUTOR = re.compile(r"model::step::Frame::run|Session<K>::run|^graflow_session_(run|profile)$")
KERNEL = re.compile(r"graflow_core::(ops|program)::.*Kernel>::forward")


@dataclass
class Function:
    name: str
    frame: int = 0
    calls: set[int] = field(default_factory=set)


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
    executors = []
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
        elif "\tblx\t" in line and EXECUTOR.search(function.name):
            executors.append(function)
    kernels = {address for address, function in functions.items() if KERNEL.search(function.name)}
    assert executors and kernels, "the executor's calls of kernels were not found"
    for executor in executors:
        executor.calls |= kernels
    return functions


def main(image: str) -> int:
    functions = disassemble(image)
    deepest: dict[int, list[Function]] = {}

    def size(chain: list[Function]) -> int:
        return sum(function.frame for function in chain)

    def chain(address: int) -> list[Function]:
        if address not in deepest:
            # A loop in the call graph, such as a branch to the function's own start, counts once.
            deepest[address] = []
            callees = [chain(to) for to in sorted(functions[address].calls) if to in functions]
            deepest[address] = [functions[address], *max(callees, key=size, default=[])]
        return deepest[address]

    exports = [
        at for at, function in functions.items() if re.fullmatch(r"graflow_\w+", function.name)
    ]
    chains = sorted(map(chain, exports), key=size, reverse=True)
    failed = False
    for calls in chains:
        if size(calls) > BUDGET:
            print(f"{calls[0].name}: at most {size(calls)} bytes of stack")
        if size(calls) > OVER_BUDGET.get(calls[0].name, BUDGET):
            print(" > ".join(f"{f.name} ({f.frame})" for f in calls), file=sys.stderr)
            failed = True
    within = sum(size(calls) <= BUDGET for calls in chains)
    print(f"{within} of {len(chains)} exports take at most {BUDGET} bytes of stack")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
