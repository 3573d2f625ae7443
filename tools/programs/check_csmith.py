"""Run make_csmith.py's programs after irpy's optimiser under `lli-22`, and on both native engines.

Each must print what its native build did.
"""

import argparse
import subprocess
import sys
from collections import Counter
from pathlib import Path

WAYS = {
    "lli": "{irpy} opt -O2 {path} | lli-22 -O0",
    "cranelift-0": "{irpy} run -O0 {path}",
    "cranelift-2": "{irpy} run -O2 {path}",
    "llvm-2": "{irpy} run --backend llvm -O2 {path}",
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument("--limit", type=int)
    options = parser.parse_args()
    counts = Counter[str]()
    for path in sorted(options.folder.glob("*.ll"))[: options.limit]:
        expected = path.with_name(path.name.split(".")[0] + ".out")
        for way in options.ways if expected.exists() else []:
            script = WAYS[way].format(irpy='"$0" -m irpy', path='"$1"')
            done = subprocess.run(
                ["sh", "-c", script, sys.executable, path], capture_output=True, text=True, timeout=120
            )
            is_right = done.stdout == expected.read_text()
            counts[f"{way} {'right' if is_right else 'wrong'}"] += 1
            if not is_right:
                print(
                    f"{path} {way}: exit {done.returncode}, {done.stdout!r} {done.stderr[:300]}", flush=True
                )
    print(dict(counts))
    return int(any("wrong" in key for key in counts))


if __name__ == "__main__":
    sys.exit(main())
