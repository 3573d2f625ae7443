"""Remove the parameters that no function of a module needs, with what its calls pass for them.

clang -c -emit-llvm -Xclang -disable-O0-optnone examples/collatz.c
python examples/unused_parameters.py collatz.bc -o lean.bc
"""

import argparse
from collections import defaultdict
from collections.abc import Callable

import irpy

# Such a parameter says how the others are passed, or lays out the frame.
STRUCTURAL = ("inalloca", "preallocated", "sret")


def is_changeable(f: irpy.Function) -> bool:
    """Whether the module has all of its calls, and nothing else depends on its signature."""
    calls = [*f.calls, *f.instructions]
    return (
        f.linkage in ("internal", "private")
        and not f.is_address_taken
        and not {"optnone", "naked"} & f.attributes
        and not any(attribute.startswith(STRUCTURAL) for arg in f.args for attribute in arg.attributes)
        and not any(isinstance(call, irpy.Call) and call.tail == "musttail" for call in calls)
    )


def find_unused(module: irpy.Module) -> list[irpy.Argument]:
    """A parameter is unused if it is only passed on as others that are, even in a cycle of calls."""
    candidates = dict.fromkeys(arg for f in module.functions if is_changeable(f) for arg in f.args)
    needed, passed_as = [], defaultdict(list)
    for arg in candidates:
        for use in arg.uses:
            callee = use.user.callee if isinstance(use.user, irpy.CallBase) else None
            receivers = callee.args if isinstance(callee, irpy.Function) else ()
            if use.index < len(receivers) and receivers[use.index] in candidates:
                passed_as[receivers[use.index]].append(arg)
            else:
                needed.append(arg)
    while needed:
        if (arg := needed.pop()) in candidates:
            del candidates[arg]
            needed += passed_as[arg]
    return list(candidates)


def remove_unused_parameters(module: irpy.Module, log: Callable[[str], object] = lambda line: None) -> None:
    by_function = defaultdict(list)
    for arg in find_unused(module):
        arg.replace_all_uses_with(arg.type.poison)
        by_function[arg.function].append(arg)
    for f, args in by_function.items():
        log(f"@{f.name}: removed " + ", ".join(f"%{arg.name or arg.index}" for arg in args))
        f.remove_parameters(args)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", help="bitcode or text")
    parser.add_argument("-o", "--output", help="where to save the result; .bc gives bitcode")
    args = parser.parse_args()
    module = irpy.load(args.file)
    # Unoptimised code stores every parameter to a stack slot, which counts as a use.
    irpy.optimize(
        module, passes=["sroa", irpy.ModulePass(lambda m: remove_unused_parameters(m, print)), "dce"]
    )
    if args.output:
        module.save(args.output)


if __name__ == "__main__":
    main()
