"""A short run of tools/drawn/check_memory.py: the native engines trap just where the interpreter does."""

import subprocess
import sys
from pathlib import Path

TOOL = Path(__file__).resolve().parents[2] / "tools/drawn/check_memory.py"


def test_the_engines_trap_where_the_interpreter_does(tmp_path):
    subprocess.run([sys.executable, TOOL, "draw", tmp_path, "--count", "100", "--seed", "1"], check=True)
    command = [sys.executable, TOOL, "run", tmp_path, "--engines", "cranelift-O0", "cranelift-O2", "llvm-O2"]
    report = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
    assert "\n0 differences in 200 functions" in report, report
    assert all(f"bad: {kind}\n" in report for kind in ("bounds", "null", "freed", "read_only", "free"))
