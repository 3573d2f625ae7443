#!/usr/bin/env python3
"""Run C++ and Rust programs with `irpy run --backend llvm`, and compare them with their native builds.

The C++ is each module in FOLDER that has a `main`, such as those of the corpus. The others get one
from cxx_and_rust/, which calls them. The Rust is there too, and is linked against Rust's shared standard
library. Needs clang-22, libstdc++ and a rustc whose LLVM is no newer than 22.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

PROGRAMS = Path(__file__).parent / "cxx_and_rust"
INPUT = "(1.5,-2.25)\nthe rest of the input\n"
ARGUMENTS = ["first", "second argument"]

# Its IR, its native build, and the library that both need.
Subject = tuple[Path, Path, str | Path]


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout.strip()


def behaviour(*command: str | Path) -> tuple[int, str]:
    done = subprocess.run([*command, *ARGUMENTS], input=INPUT, capture_output=True, text=True, timeout=600)
    return done.returncode, done.stdout


def cxx_programs(folder: Path, scratch: Path) -> Iterator[Subject]:
    for module in sorted(folder.glob("*.ll")):
        whole, native = module, scratch / module.stem
        driver = PROGRAMS / f"{module.name.split('.')[0]}_main.cpp"
        if " @main(" not in module.read_text():
            if not driver.exists():
                continue
            whole = scratch / module.name
            run("clang++-22", "-O1", "-S", "-emit-llvm", driver, "-o", scratch / "driver.ll")
            run("llvm-link-22", "-S", module, scratch / "driver.ll", "-o", whole)
        run("clang++-22", whole, "-o", native)
        yield whole, native, "libstdc++.so.6"


def rust_programs(scratch: Path) -> Iterator[Subject]:
    (library,) = Path(run("rustc", "--print", "target-libdir")).glob("libstd-*.so")
    for source in sorted(PROGRAMS.glob("*.rs")):
        for level in ("0", "2"):
            native = scratch / f"{source.stem}.O{level}"
            module = scratch / f"{native.name}.ll"
            options = [f"-Copt-level={level}", "-Cprefer-dynamic", f"-Clink-arg=-Wl,-rpath,{library.parent}"]
            run("rustc", "--edition=2021", *options, f"--emit=llvm-ir={module},link={native}", source)
            yield module, native, library


def agrees(module: Path, native: Path, library: str | Path) -> bool:
    expected = behaviour(native)
    found = behaviour(
        sys.executable, "-m", "irpy", "run", module, "--backend=llvm", "--library", library, "--"
    )
    is_same = found == expected and expected[1] != ""
    print(f"{module.name}: {'the same' if is_same else f'{found}, not {expected}'}", flush=True)
    return is_same


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    with tempfile.TemporaryDirectory() as scratch:
        subjects = (cxx_programs(parser.parse_args().folder, Path(scratch)), rust_programs(Path(scratch)))
        verdicts = [agrees(*subject) for language in subjects for subject in language]
    print(f"{sum(verdicts)} of {len(verdicts)} print what their native builds print")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
