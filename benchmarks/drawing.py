"""How many instructions a second `@given` draws at default settings, counting those left after LLVM's DCE."""

import re
import shutil
import subprocess
import time

import llvmlite.binding as llvm
from hypothesis import given

from irpy import strategies


def live_instructions(text):
    if opt := shutil.which("opt-22"):
        text = subprocess.check_output([opt, "-passes=dce", "-S"], input=text, text=True)
    else:
        llvm.initialize_native_target()
        module = llvm.parse_assembly(text, llvm.create_context())
        machine = llvm.Target.from_default_triple().create_target_machine()
        passes = llvm.create_new_module_pass_manager()
        passes.add_dead_code_elimination_pass()
        passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
        text = str(module)
    return len(re.findall(r"^  [%a-z]", text, re.MULTILINE))


def main():
    drawn = []

    @given(strategies.functions())
    def draw(f):
        drawn.append(f.module)

    start = time.process_time()
    for _ in range(3):
        draw()
    seconds = time.process_time() - start
    total = sum(len(f.instructions) for m in drawn for f in m.functions)
    live = sum(live_instructions(str(m)) for m in drawn)
    print(
        f"{len(drawn)} examples in {seconds:.2f} s: {total:,} instructions, {live / total:.1%} of them live"
    )
    print(f"{live / seconds:,.0f} live instructions a second")


if __name__ == "__main__":
    main()
