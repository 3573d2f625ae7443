"""The reducer beside `llvm-reduce-22`, on modules in which a volatile store is planted inside a loop."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import irpy


def looping_blocks(m):
    loops = (loop for f in m.functions if not f.is_declaration for loop in irpy.LoopInfo(f).loops)
    return (block for loop in loops for block in loop.blocks)


def is_interesting(m):
    code = (inst for block in looping_blocks(m) for inst in block.instructions)
    return any(isinstance(inst, irpy.Store) and inst.volatile for inst in code)


def planted(path):
    m = irpy.load(path)
    blocks = list(looping_blocks(m))
    variable = m.add_global("planted", m.context.i32, initializer=0)
    irpy.Builder(blocks[len(blocks) // 2].terminator).store(m.context.i32.const(1), variable, volatile=True)
    return m


def size(m):
    return f"{sum(len(f.instructions) for f in m.functions)} instructions, {len(str(m))} bytes"


def compare(path, folder):
    from irpy import testing

    given, out, test = folder / "given.ll", folder / "out.ll", folder / "test.sh"
    m = planted(path)
    m.save(given)
    test.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{Path(__file__).resolve()}" --test "$1"\n')
    test.chmod(0o755)

    def command(*words):
        subprocess.run([*words, "--test", test, given, "-o", out], check=True, capture_output=True)
        return irpy.load(out)

    ways = {
        "irpy, Python predicate": lambda: testing.reduce(m, is_interesting),
        "irpy reduce": lambda: command(sys.executable, "-m", "irpy", "reduce"),
        "llvm-reduce": lambda: command("llvm-reduce-22"),
    }
    print(f"{path.name}: {size(m)}")
    for name, way in ways.items():
        start = time.perf_counter()
        print(f"  {name:24} {size(way())}, {time.perf_counter() - start:.2f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--test", action="store_true", help="be the predicate: exit with 0 if interesting")
    args = parser.parse_args()
    if args.test:
        m = irpy.load(args.files[0])
        m.verify()
        sys.exit(not is_interesting(m))
    with tempfile.TemporaryDirectory() as folder:
        for path in args.files:
            compare(path, Path(folder))


if __name__ == "__main__":
    main()
