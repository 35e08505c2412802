"""Spoils the arguments of every call in graflow.h, one at a time.

    misuse.py header    prints a header that wraps each call
    misuse.py LOG       checks what the wrapped tests logged

The tests supply valid arguments. Before a call that would succeed, its wrapper tries each misuse in
a child process. None may crash, and each must be refused, with its status and a message, on at
least one occasion, since a pointer may be NULL where its length is 0.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

HEADER = Path(__file__).parents[2] / "ffi/include/graflow.h"
SOURCE = re.sub(r"/\*.*?\*/|^#.*?$", "", HEADER.read_text(), flags=re.DOTALL | re.MULTILINE)
CODES = set(re.findall(r"typedef uint32_t (\w+);", SOURCE)) - {"graflow_axis"}
OPAQUE = set(re.findall(r"typedef struct (\w+) \1;", SOURCE))
HANDLES = OPAQUE - {"graflow_operator", "graflow_step", "graflow_infer"}
ANY_ADDRESS = {"void", "char", "uint8_t", "bool"}

# What the header allows.
ALLOWED = [
    # Optional arguments.
    r"(pool|after_step|(pair.source|surface).mask|beam.filter|definition.gradient|weights.bias) null",
    r"(problem.edge_weights|unique_index|inverse_map|batches|categories|results|sources|onto) null",
    r"arrays_get name null|read_rows height null|to_block seeds null",
    r"rows.(parents|probabilities|categories|heights|name_starts) null",
    r"(product|convolution).bias null|product.(sources|destinations) null",
    r"layer_norm (scale|bias) null|groups_softmax groups.items null",
    # Fields that are not read, and a capacity that is not room for a list.
    r"softmax skin.weights \w+|columns.(node|edge)_(ids|types) \w+|attributes.items null",
    r"add_dim capacity short",
    # Keys are copied before anything is written.
    r"sparse_\w+ \w+ over (keys?|origin|input|onto)|key_set key over \w+",
]


def declarations(text: str, separator: str) -> list[tuple[str, str, str]]:
    """The type, name and whole text of each parameter or field."""
    found = []
    for part in re.findall(rf"(?:[^{separator}(]|\([^)]*\))+", text):
        part = " ".join(part.replace("struct ", "").split())
        if callback := re.search(r"\(\*(\w+)\)", part):
            found.append(("callback", callback[1], part))
        elif plain := re.fullmatch(r"(.*?) ?(\w+)", part):
            found.append((plain[1], plain[2], part))
    return found


STRUCTS = {
    name: declarations(body, ";")
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", SOURCE, re.DOTALL)
}
CALLS = {
    name: declarations(parameters, ",")
    for name, parameters in re.findall(
        r"^graflow_status (\w+)\((.*?)\);", SOURCE, re.DOTALL | re.MULTILINE
    )
}


def target(kind: str) -> str:
    return re.sub(r"\bconst\b| ", "", kind)[:-1]


def spoil(kind: str, at: str, path: str) -> Iterator[tuple[str, str, str]]:
    """The name, expected status and statement of each misuse of the value `at`."""
    if kind in ("callback", "graflow_tree_scorer"):
        yield f"{path} null", "NULL", f"{at} = 0;"
    elif kind in CODES:
        yield f"{path} unknown", "OUT_OF_RANGE", f"{at} = 1u << 30;"
    elif kind == "size_t":
        yield f"{path} huge", "ANY", f"{at} = SIZE_MAX;"
        if re.search(r"\b(memory|scratch|arena)_bytes$", path):
            yield f"{path} short", "MEMORY", f"{at} = 1;"
        if path == "capacity":
            yield f"{path} short", "CAPACITY", f"{at} = 0;"
    elif kind in STRUCTS:
        for inner, name, _ in STRUCTS[kind]:
            yield from spoil(inner, f"{at}.{name}", f"{path}.{name}")
    elif kind.endswith("*") and not path.endswith("context"):
        yield f"{path} null", "NULL", f"{at} = 0;"
        if target(kind) not in ANY_ADDRESS:
            yield f"{path} misaligned", "MISALIGNED", f"{at} = ({kind})((uintptr_t){at} + 1);"
        if target(kind) in HANDLES:
            yield f"{path} stale", "STALE", f"{at} = ({kind})(void *)misuse_zeros;"
        if target(kind) in STRUCTS and kind.startswith("const") and at == path:
            # The child's memory is its own, and misuse_unlock lets it write constants.
            for name, status, statement in spoil(target(kind), f"(*({target(kind)} *){at})", path):
                yield name, status, f"misuse_unlock({at}, sizeof *{at}); {statement}"


def misuses(call: str) -> Iterator[tuple[str, str, str]]:
    parameters = [p for p in CALLS[call] if p[1] not in ("error", "context")]
    for kind, name, _ in parameters:
        yield from spoil(kind, name, name)
        is_written = re.fullmatch(r"\w+ \*|.*\*\*", kind)
        for other_kind, other, _ in parameters if is_written else []:
            if other != name and other_kind.endswith("*") and target(kind) not in OPAQUE:
                align = "1" if target(kind) in ANY_ADDRESS else f"__alignof__(*{name})"
                statement = f"{name} = ({kind})((uintptr_t){other} / {align} * {align});"
                yield f"{name} over {other}", "OVERLAP", statement


def print_header() -> None:
    print('#include "misuse.h"')
    for call, parameters in CALLS.items():
        names = [name for _, name, _ in parameters]
        has_error = names[-1] == "error"
        attempt = f"{call}({', '.join(names[:-1] + ['&report'] if has_error else names)})"
        cases = list(misuses(call))
        print(
            f"static inline graflow_status spoilt_{call}({', '.join(p[2] for p in parameters)}) {{"
        )
        print(f"    static char refused[{len(cases) + 1}];")
        print(f"    for (int at = 0; misuse_next(refused, {len(cases)}, &at);) {{")
        print(f'        graflow_error report = {{0, 0, 0, "{"" if has_error else "-"}"}};')
        if "pool" in names:
            print("        pool = &misuse_pool;")
        for at, (name, status, statement) in enumerate(cases, 1):
            begin = f'misuse_begin("{call} {name}", GRAFLOW_ERROR_{status});'
            print(f"        if (at == {at}) {{ {begin} {statement} }}")
        print(f"        misuse_end( {attempt}, &report);\n    }}")
        print(f"    return {call}({', '.join(names)});\n}}\n#define {call} spoilt_{call}")


def check(log: str) -> None:
    refused = set(log.splitlines())
    names = [f"{call} {name}" for call in CALLS for name, _, _ in misuses(call)]
    allowed = re.compile(rf"[ _]({'|'.join(ALLOWED)})$")
    missed = [name for name in names if name not in refused and not allowed.search(name)]
    if missed:
        sys.exit("No test saw these refused:\n" + "\n".join(missed))
    print(f"ok: {len(refused)} misuses of {len(CALLS)} calls are refused")


if __name__ == "__main__":
    print_header() if sys.argv[1] == "header" else check(Path(sys.argv[1]).read_text())
