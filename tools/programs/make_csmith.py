"""Generate csmith programs as LLVM IR, each with the output of its native build.

Writes `seed<N>.O0.ll`, `seed<N>.O2.ll` and `seed<N>.out`. Needs csmith and clang 22.
"""

import argparse
import itertools
import subprocess
import tempfile
from pathlib import Path

LEVELS = {"O0": ["-O0", "-Xclang", "-disable-O0-optnone"], "O2": ["-O2"]}


def run(*command: str | Path, cwd: Path, timeout: float | None = None) -> str:
    return subprocess.run(
        command, cwd=cwd, timeout=timeout, check=True, text=True, stdout=subprocess.PIPE
    ).stdout


def generate(seed: int, out: Path, scratch: Path, clang: list[str]) -> bool:
    """Write one program's files, unless it runs natively for over a second."""
    (scratch / "program.c").write_text(run("csmith", "--seed", str(seed), cwd=scratch))
    run(*clang, *LEVELS["O0"], "-S", "-emit-llvm", "program.c", "-o", "O0.ll", cwd=scratch)
    run(*clang, "O0.ll", "-o", "program", cwd=scratch)
    try:
        output = run(scratch / "program", cwd=scratch, timeout=1)
    except subprocess.TimeoutExpired:
        return False
    run(*clang, *LEVELS["O2"], "-S", "-emit-llvm", "program.c", "-o", "O2.ll", cwd=scratch)
    for level in LEVELS:
        (out / f"seed{seed}.{level}.ll").write_bytes((scratch / f"{level}.ll").read_bytes())
    # Last, so that a program with an output file is complete.
    (out / f"seed{seed}.out").write_text(output)
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--clang", default="clang-22")
    parser.add_argument("--include", default="/usr/include/csmith", help="where csmith.h is")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    clang = [options.clang, "-w", f"-I{options.include}"]
    with tempfile.TemporaryDirectory() as scratch:
        seeds = itertools.count(options.first_seed)
        kept = (seed for seed in seeds if generate(seed, options.out, Path(scratch), clang))
        for seed in itertools.islice(kept, options.count):
            print(f"seed {seed}", flush=True)


if __name__ == "__main__":
    main()
