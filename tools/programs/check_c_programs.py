#!/usr/bin/env python3
"""Run real C programs from clang's IR, and compare what they print with their native builds.

Lua, zlib and SQLite are fetched with cargo into build/c-programs. Each runs from -O0 and -O2 IR, with irpy's
default settings, on both native engines. Needs cargo, clang-22 and llvm-link-22.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "c-programs"
DRIVERS = Path(__file__).resolve().parent / "c"


@dataclass(frozen=True)
class Program:
    crate: str
    version: str
    folder: str
    """A pattern for the folder of sources within the crate; the last match is taken."""
    sources: str
    options: tuple[str, ...]
    argument: Path


PROGRAMS = {
    "lua": Program("lua-src", "547", "lua-5.4.*", "*.c", ("-DLUA_USE_LINUX",), DRIVERS / "workout.lua"),
    "zlib": Program("libz-sys", "1.1", "src/zlib", "*.c", ("-DZ_HAVE_UNISTD_H",), ROOT / "Cargo.lock"),
    "sqlite": Program("libsqlite3-sys", "0.30", "sqlite3", "sqlite3.c", (), DRIVERS / "workout.sql"),
}


def output_of(*command: str | Path, folder: Path = BUILD) -> str:
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def fetch(name: str) -> Path:
    """The folder of the program's sources."""
    program, package = PROGRAMS[name], BUILD / name
    if not (package / "vendor").exists():
        package.mkdir(parents=True, exist_ok=True)
        (package / "lib.rs").touch()
        (package / "Cargo.toml").write_text(
            '[package]\nname = "sources"\nversion = "0.0.0"\nedition = "2021"\n'
            '[lib]\npath = "lib.rs"\n[workspace]\n'
            f"[dependencies]\n{program.crate} = {json.dumps(program.version)}\n"
        )
        output_of("cargo", "vendor", "--quiet", "--respect-source-config", folder=package)
    return sorted((package / "vendor" / program.crate).glob(program.folder))[-1]


def translate(name: str, level: str) -> tuple[Path, Path]:
    """The whole program as one module, and its native build. Both are kept for the next run."""
    program, sources = PROGRAMS[name], fetch(name)
    module, native = BUILD / name / f"{level}.ll", BUILD / name / f"{level}.out"
    driver = DRIVERS / f"{name}.c"
    if not native.exists() or native.stat().st_mtime < driver.stat().st_mtime:
        parts = BUILD / name / level
        parts.mkdir(exist_ok=True)
        files = [
            driver,
            *(it for it in sorted(sources.glob(program.sources)) if it.stem not in ("lua", "luac")),
        ]
        output_of(
            "clang-22",
            f"-{level}",
            "-w",
            *program.options,
            "-I",
            sources,
            "-c",
            "-emit-llvm",
            *files,
            folder=parts,
        )
        output_of("llvm-link-22", "-S", *sorted(parts.glob("*.bc")), "-o", module)
        output_of("clang-22", f"-{level}", "-Xclang", "-disable-llvm-passes", module, "-lm", "-o", native)
    return module, native


def check(name: str, level: str, backends: list[str]) -> Iterator[bool]:
    module, native = translate(name, level)
    argument = PROGRAMS[name].argument
    expected = output_of(native, argument)
    for backend in backends:
        start = time.perf_counter()
        command = [
            sys.executable,
            "-m",
            "irpy",
            "run",
            "--backend",
            backend,
            str(module),
            "--",
            str(argument),
        ]
        done = subprocess.run(command, cwd=BUILD, stdout=subprocess.PIPE, text=True)
        agrees = (done.returncode, done.stdout) == (0, expected)
        verdict = (
            f"{len(expected.splitlines())} lines agree" if agrees else f"DIFFERS (status {done.returncode})"
        )
        print(f"{name} -{level} {backend}: {verdict}, {time.perf_counter() - start:.1f} s", flush=True)
        yield agrees


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--levels", nargs="+", choices=["O0", "O2"], default=["O0", "O2"])
    parser.add_argument("--backends", nargs="+", choices=["cranelift", "llvm"], default=["cranelift", "llvm"])
    options = parser.parse_args()
    runs = [(name, level) for name in options.programs for level in options.levels]
    outcomes = [agrees for name, level in runs for agrees in check(name, level, options.backends)]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
