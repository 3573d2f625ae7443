#!/usr/bin/env python3
"""Generate real-world LLVM 22 IR from installed tools, into OUT_DIR/<kind>/.

Needs a rustc whose LLVM is no newer than 22, and these Debian packages:
llvm-22 clang-22 libstdc++-12-dev csmith libcsmith-dev zlib1g-dev libpng-dev liblzma-dev
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SEEDS = 20
LEVELS = {"O0": ["-O0"], "O2": ["-O2"], "O2g": ["-O2", "-g", "-fdebug-compilation-dir=."]}
C_EXAMPLES = {
    "zlib1g-dev": "enough example fitblk gun gzappend gzjoin gzlog gznorm minigzip zpipe zran",
    "libpng-dev": "pngtest",
    "liblzma-dev": "01_compress_easy 02_decompress 03_compress_custom 04_compress_easy_mt",
}
CXX_SNIPPETS = {
    "regex": r"""#include <regex>
std::string swap_words(const std::string &text) {
  return std::regex_replace(text, std::regex("(\\w+) (\\w+)"), "$2 $1");
}
""",
    "map": """#include <algorithm>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>
std::map<int, std::string> by_count(std::vector<std::string> words) {
  std::stable_sort(words.begin(), words.end());
  std::unordered_map<std::string, int> counts;
  for (auto &word : words) ++counts[word];
  std::map<int, std::string> result;
  for (auto &[word, count] : counts) result[count] += word;
  result.erase(1);
  return result;
}
""",
    "iostream": """#include <complex>
#include <iomanip>
#include <iostream>
#include <random>
int main() {
  std::complex<long double> z;
  std::cin >> z;
  std::mt19937 engine;
  std::cout << std::setprecision(9) << z * z << std::normal_distribution<>()(engine) << '\\n';
}
""",
    "exceptions": """#include <functional>
#include <stdexcept>
#include <variant>
struct Left : virtual std::exception {};
struct Right : virtual std::exception {};
struct Both : Left, Right {};
int guard(std::function<std::variant<int, std::string>()> body) try {
  if (!body) throw Both();
  return std::get<int>(body());
} catch (Left &error) {
  return dynamic_cast<Right *>(&error) != nullptr;
} catch (...) {
  std::throw_with_nested(std::runtime_error("guard"));
}
""",
    "threads": """#include <atomic>
#include <future>
#include <mutex>
#include <thread>
thread_local std::string name = "main";
std::atomic<long> total;
long spawn() {
  static std::mutex mutex;
  std::thread worker([] { std::lock_guard lock(mutex); total += name.size(); });
  auto later = std::async([] { std::atomic_thread_fence(std::memory_order_acquire); return 1L; });
  worker.join();
  long expected = total.exchange(later.get());
  return total.compare_exchange_strong(expected, 0);
}
""",
}


def run(*command: str | Path, cwd: Path | None = None, timeout: float | None = None) -> str:
    """Run a command and return its stdout; raise if it fails."""
    return subprocess.run(
        command, cwd=cwd, timeout=timeout, check=True, text=True, stdout=subprocess.PIPE
    ).stdout


def packaged(package: str, name: str) -> Path:
    """Locate the file called `name` in an installed Debian package."""
    for path in map(Path, run("dpkg", "-L", package).splitlines()):
        if path.name == name and path.is_file():
            return path
    sys.exit(f"{package} has no {name} on disk (does dpkg exclude documentation?)")


def emit(compiler: str, source: Path, stem: Path, levels: dict[str, list[str]]) -> None:
    """Compile `source` to `<stem>.<level>.ll` for each level."""
    for level, flags in levels.items():
        target = f"{stem}.{level}.ll"
        run(compiler, "-w", "-S", "-emit-llvm", *flags, source.name, "-o", target, cwd=source.parent)


def make_rust(out: Path, scratch: Path, seed: int) -> None:
    libdir = Path(run("rustc", "--print", "target-libdir").strip())
    for crate in ("core", "alloc"):
        (rlib,) = libdir.glob(f"lib{crate}-*.rlib")
        (member,) = (name for name in run("llvm-ar-22", "t", rlib).split() if name.endswith(".o"))
        run("llvm-ar-22", "x", rlib, member, cwd=scratch)
        run("llvm-objcopy-22", "--dump-section", f".llvmbc={crate}.bc", member, cwd=scratch)
        run("llvm-dis-22", f"{crate}.bc", "-o", out / f"{crate}.ll", cwd=scratch)


def make_c(out: Path, scratch: Path, seed: int) -> None:
    for package, names in C_EXAMPLES.items():
        for name in names.split():
            stem = out / f"{package.removesuffix('-dev')}-{name}"
            emit("clang-22", packaged(package, f"{name}.c"), stem, LEVELS)


def make_cxx(out: Path, scratch: Path, seed: int) -> None:
    for name, text in CXX_SNIPPETS.items():
        source = scratch / f"{name}.cpp"
        source.write_text(text)
        emit("clang++-22", source, out / name, LEVELS)


def make_stress(out: Path, scratch: Path, seed: int) -> None:
    for n in range(seed, seed + SEEDS):
        run("llvm-stress-22", f"-seed={n}", "-size=300", "-o", out / f"seed{n}.ll")


def make_csmith(out: Path, scratch: Path, seed: int) -> None:
    """Keep the first SEEDS programs that finish natively within a second."""
    include = f"-I{packaged('libcsmith-dev', 'csmith.h').parent}"
    levels = {"O0": [include, "-O0", "-Xclang", "-disable-O0-optnone"], "O2": [include, "-O2"]}
    kept = 0
    for n in itertools.count(seed):
        source, native = scratch / f"seed{n}.c", scratch / f"seed{n}"
        source.write_text(run("csmith", "--seed", str(n), cwd=scratch))
        run("clang-22", "-w", include, source, "-o", native)
        try:
            (out / f"seed{n}.out").write_text(run(native, timeout=1))
        except subprocess.TimeoutExpired:
            continue
        emit("clang-22", source, out / f"seed{n}", levels)
        kept += 1
        if kept == SEEDS:
            return


KINDS: dict[str, Callable[[Path, Path, int], None]] = {
    "rust": make_rust,
    "c": make_c,
    "cxx": make_cxx,
    "stress": make_stress,
    "csmith": make_csmith,
}


def make_kind(kind: str, out_dir: Path, seed: int) -> None:
    out = out_dir.resolve() / kind
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        KINDS[kind](out, Path(scratch), seed)
    print(f"{kind}: {len(list(out.glob('*.ll')))} modules", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out_dir", type=Path, metavar="OUT_DIR")
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="first seed (default 1)")
    parser.add_argument("--only", choices=KINDS, help="generate one kind")
    args = parser.parse_args()
    kinds = [args.only] if args.only else KINDS
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for job in [pool.submit(make_kind, kind, args.out_dir, args.seed) for kind in kinds]:
            job.result()


if __name__ == "__main__":
    main()
