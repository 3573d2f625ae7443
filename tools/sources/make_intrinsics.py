"""Write the tables in rust/src/ir/intrinsics from what an installed LLVM 22 reports.

Signatures come from `llvm-tblgen-22 --dump-json`; attributes are those that `opt-22` gives a
declaration of each intrinsic. Needs Debian's `llvm-22` and `llvm-22-dev`.
"""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

INCLUDE = Path("/usr/include/llvm-22")
IR = Path(__file__).parents[2] / "rust/src/ir"
HEADER = "//! Written by `tools/sources/make_intrinsics.py`.\n"

CLASSES = {"Any": "Any", "iAny": "Integers", "fAny": "Floats", "vAny": "Vector", "pAny": "Pointer"}
FIXED = {"f64": "Double", "iPTR": "Ptr", "MetadataVT": "Metadata", "token": "Token"}
SAMPLES = {"Any": "i32", "Integers": "i32", "Floats": "float", "Pointer": "ptr"}
LANES = 840  # Divisible by every interleaving factor.
ACCESSES = ["none", "read", "write", "readwrite"]
LOCATIONS = ["argmem", "inaccessiblemem", "errnomem", "other", "target_mem0", "target_mem1"]
KINDS = {
    word: kind
    for kind, word in re.findall(r'^ +(\w+) "(\w+)" ', (IR / "attributes/mod.rs").read_text(), re.M)
}


@dataclass
class Row:
    name: str
    overloads: list[str]
    results: list[str]
    params: list[str]
    vararg: bool


def run(command: list[str], text: str) -> str:
    return subprocess.run(command, input=text, text=True, stdout=subprocess.PIPE, check=True).stdout


def pattern(record: dict[str, Any], overloads: list[str]) -> str:
    """The pattern for one type; a new overloaded type is appended to `overloads`."""
    kind, value_type, slot = record["!superclasses"][-1], record["VT"]["def"], record["Number"]
    if record["isAny"] or kind == "LLVMVectorOfAnyPointersToElt":
        overloads.append(CLASSES[value_type] if record["isAny"] else f"PointersFor({slot})")
        return f"T({len(overloads) - 1})"
    derived = {
        "LLVMMatchType": f"T({slot})",
        "LLVMVectorElementType": f"Element({slot})",
        "LLVMScalarOrSameVectorWidth": f"Mask({slot})",
        "LLVMOneNthElementsVectorType": f"Part({slot}, {record['Sig'][-1]})",
    }
    return derived.get(kind) or FIXED.get(value_type) or f"I({int(value_type[1:])})"


def read_rows() -> list[Row]:
    source = (INCLUDE / "llvm/IR/Intrinsics.td").read_text()
    source = re.sub(r'^include "llvm/IR/Intrinsics.*', "", source, flags=re.M)
    records = json.loads(run(["llvm-tblgen-22", "-I", str(INCLUDE), "--dump-json"], source))
    rows = []
    for key in records["!instanceof"]["Intrinsic"]:
        record, overloads = records[key], list[str]()
        name = record["LLVMName"][5:] or key[4:].replace("_", ".")
        results, params = ([ty["def"] for ty in record[f]] for f in ("RetTypes", "ParamTypes"))
        vararg = "llvm_vararg_ty" in params
        results, params = (
            [pattern(records[ty], overloads) for ty in types if ty != "llvm_vararg_ty"]
            for types in (results, params)
        )
        rows.append(Row(name, overloads, results, params, vararg))
    return sorted(rows, key=lambda row: row.name)


def sample(row: Row, text: str) -> str:
    """A type that fits the pattern `text`."""
    kind, *numbers = re.findall(r"\w+", text)
    if kind == "I" or not numbers:
        return kind.lower() + "".join(numbers)
    slot = int(numbers[0])
    overload = row.overloads[slot]
    element = SAMPLES.get(overload, "i32" if overload == "Vector" else "ptr")
    needs_vector = f"Element({slot})" in row.results + row.params
    is_vector = overload not in SAMPLES or needs_vector
    element = "i1" if kind == "Mask" else element
    lanes = LANES // int(numbers[1]) if kind == "Part" else LANES
    return f"<{lanes} x {element}>" if is_vector and kind != "Element" else element


def facts(text: str) -> str:
    """The attributes in `text`, as a Rust slice."""
    found = []
    for word, inside, align in re.findall(r"(\w+)(?:\((.*?)\)|(?<=align) (\d+))?", text):
        if word == "memory":
            given = dict(f"other: {part}".split(": ")[-2:] for part in inside.split(", "))
            accesses = (given.get(place, given.get("other", "none")) for place in LOCATIONS)
            bits = sum(ACCESSES.index(access) << 2 * i for i, access in enumerate(accesses))
            found.append(f"With(Memory, {bits:#x})")
        elif word == "range":
            found.append(f"Within({inside.split(' ', 1)[1]})")
        elif word in KINDS and (inside or align):
            found.append(f"With({KINDS[word]}, {int(align or inside.replace('none', '0'))})")
        elif word in KINDS:
            found.append(f"Is({KINDS[word]})")
    return f"&[{', '.join(found)}]"


def read_attributes(rows: list[Row]) -> list[tuple[str, str]]:
    """For each row, the function's attributes and those of its result and parameters."""
    answers = []
    for row in rows:
        results = [sample(row, text) for text in row.results] or ["void"]
        result = results[0] if len(results) == 1 else f"{{{', '.join(results)}}}"
        params = [sample(row, text) for text in row.params] + ["..."] * row.vararg
        source = f"declare {result} @llvm.{row.name}({', '.join(params)})"
        # LLVM drops the declarations of debug intrinsics, which are as pure as `fabs`.
        if row.name.startswith("dbg."):
            pure = "nocallback nofree nosync nounwind speculatable willreturn memory(none)"
            answers.append((facts(pure), "&[]"))
            continue
        text = run(["opt-22", "-S", "-disable-verify"], source)
        head, tail = re.findall(r"^declare (.*) @[\w.]+\((.*)\)", text, re.M)[0]
        places = [facts(part) for part in [head, *re.split(r", (?!-?\d)", tail)]]
        while places and places[-1] == "&[]":
            places.pop()
        function = "".join(re.findall(r"^attributes #0 = (.*)", text, re.M))
        answers.append((facts(function), f"&[{', '.join(places)}]"))
    return answers


def variant(name: str) -> str:
    # Its plain name would be that of `objc.retainAutorelease`.
    name = name.replace("objc.retain.", "objc.retain.and.")
    return "".join(word[0].upper() + word[1:] for word in re.split(r"[._]", name))


def main() -> None:
    rows = read_rows()
    functions: dict[str, int] = {}
    places: dict[str, int] = {}
    lines = []
    for row, (function, place) in zip(rows, read_attributes(rows), strict=True):
        overloads, params, results = map(", ".join, (row.overloads, row.params, row.results))
        sets = functions.setdefault(function, len(functions)), places.setdefault(place, len(places))
        lines.append(
            f'    {variant(row.name)} "llvm.{row.name}" [{overloads}] ({params}) -> ({results}) '
            f"{str(row.vararg).lower()} {sets[0]} {sets[1]},\n"
        )
    (IR / "intrinsics/table.rs").write_text(
        f"//! LLVM 22's target-independent intrinsics, sorted by name.\n{HEADER}//!\n"
        "//! A row: variant, name, classes of the overloaded types, parameters, results, whether it is\n"
        "//! variadic, and its indices in `attribute_table`'s two lists.\n\n"
        "use super::{Class::*, Pattern::*, Row};\n\n"
        f"intrinsics! {{\n{''.join(lines)}}}\n"
    )
    function_rows, place_rows = ("".join(f"    {s},\n" for s in t) for t in (functions, places))
    (IR / "intrinsics/attribute_table.rs").write_text(
        f"//! The distinct sets of attributes that intrinsics have.\n{HEADER}\n"
        "use super::Fact::{self, *};\nuse crate::ir::AttrKind::*;\n\n"
        f"#[rustfmt::skip]\npub const OF_FUNCTION: &[&[Fact]] = &[\n{function_rows}];\n\n"
        "/// Those of the result, then of each parameter up to the last that has any.\n"
        f"#[rustfmt::skip]\npub const OF_VALUES: &[&[&[Fact]]] = &[\n{place_rows}];\n"
    )


if __name__ == "__main__":
    main()
