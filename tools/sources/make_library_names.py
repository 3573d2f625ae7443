"""Write rust/src/analysis/library/library_names.rs: the functions that an installed LLVM 22 knows by name.

Needs Debian's `llvm-22` and `llvm-22-dev`.
"""

import json
import subprocess
import textwrap
from pathlib import Path

INCLUDE = Path("/usr/include/llvm-22")
OUTPUT = Path(__file__).parents[2] / "rust/src/analysis/library/library_names.rs"


def main() -> None:
    source = INCLUDE / "llvm/Analysis/TargetLibraryInfo.td"
    command = ["llvm-tblgen-22", "-I", str(INCLUDE), "--dump-json", str(source)]
    records = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    names = sorted(records[key]["String"] for key in records["!instanceof"]["TargetLibCall"])
    lines = textwrap.wrap(" ".join(names), 110, break_long_words=False, break_on_hyphens=False)
    OUTPUT.write_text(
        "//! The library functions that LLVM 22 knows by name.\n"
        "//! Written by `tools/sources/make_library_names.py`.\n\n"
        'pub(super) const NAMES: &str = "\n' + "\n".join(lines) + '\n";\n'
    )


if __name__ == "__main__":
    main()
