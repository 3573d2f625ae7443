"""Call a module's `main` and exit with its result.

`main` may take no arguments, or `argc`, `argv` and `envp`. What follows `--` on the command line is passed
to it.
"""

import argparse
import itertools
import os
from typing import get_args

import irpy
from irpy import _core
from irpy.cli import _process
from irpy.cli._files import BadInput, add_input, read_module

_ADVICE_FOR_PYTHON = "give one in symbols=, or a library that has it in libraries="
_ADVICE = "name a library that has it with --library"


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    add_input(parser)
    parser.add_argument(
        "--backend", choices=get_args(irpy.Backend), default="cranelift", help="default: cranelift"
    )
    parser.add_argument("-O", dest="opt_level", type=int, choices=[0, 1, 2], default=2, help="default: 2")
    parser.add_argument(
        "--library", action="append", default=[], metavar="PATH", help="a shared library to link against"
    )
    parser.add_argument("--debug", action="store_true", help="tell gdb of the functions and their lines")


def run(args: argparse.Namespace) -> int:
    """Run the program, and return the low byte of its result."""
    _core._set_runs_alone(True)
    try:
        status = _run_main(args)
    except (BadInput, irpy.Error, OSError, KeyboardInterrupt):
        raise
    except BaseException as error:
        # From `raise_`, in `main` or in a constructor. A program's `exit` gives a number.
        if isinstance(error, SystemExit) and isinstance(error.code, int):
            raise
        raise _raised(error) from None
    finally:
        has_thread_trapped = _core._set_runs_alone(False)
    return 1 if has_thread_trapped else status


def _raised(error: BaseException) -> BadInput:
    return BadInput(f"irpy: error: the program raised {type(error).__name__}: {error}")


def _run_main(args: argparse.Namespace) -> int:
    module = read_module(args.file)
    _process.restore_environment()
    entry = _add_entry(module, [args.file, *args.arguments])
    # The interpreter's programs don't see the process, and it needs Python's handling of signals.
    symbols = {} if args.backend == "interpreter" else {_add_first_step(module): _process.make_fresh}
    try:
        program = irpy.compile(
            module,
            backend=args.backend,
            opt_level=args.opt_level,
            symbols=symbols,
            libraries=args.library,
            debug=args.debug,
        )
    except irpy.LinkError as error:
        raise irpy.LinkError(str(error).replace(_ADVICE_FOR_PYTHON, _ADVICE)) from None
    program._keep_loaded()
    try:
        status = program[entry]()
    except SystemExit as stop:
        if not isinstance(stop.code, int):
            raise
        status = stop.code
    except OSError as error:
        raise _raised(error) from None
    except irpy.Trap as trap:
        trap.args = (str(trap).removesuffix(f"\n  called from @{entry}"),)
        raise
    if status is irpy.POISON:
        raise irpy.UndefinedBehavior("main returned poison")
    return status & 0xFF if isinstance(status, int) else 0


def _unused_name(module: irpy.Module, name: str) -> str:
    while name in module:
        name += "_"
    return name


def _add_first_step(module: irpy.Module) -> str:
    """Declare a function that is called before the module's constructors, and return its name."""
    ctx = module.context
    step = module.add_function(_unused_name(module, "irpy.first_step"), ctx.function_type(ctx.void, []))
    name = _unused_name(module, "irpy.first_steps")
    module.add_global(name, ctx.ptr, initializer=step, linkage="private").section = ".preinit_array"
    return step.name


def _exit_function(module: irpy.Module) -> irpy.Function:
    ctx = module.context
    if "exit" in module:
        return module.function("exit")
    return module.add_function("exit", ctx.function_type(ctx.void, [ctx.i32]))


def _add_entry(module: irpy.Module, argv: list[str]) -> str:
    """Add a function that calls `main` with `argv` in the module's own memory, and return its name."""
    ctx = module.context
    main = next((f for f in module.functions if f.name == "main" and not f.is_declaration), None)
    if main is None:
        raise BadInput(f"{argv[0]}: error: the module defines no function @main")
    types = [argument.type for argument in main.args]
    if types != [*types[:1], ctx.ptr, ctx.ptr][: len(types)] or not all(t.is_integer for t in types[:1]):
        raise BadInput(f"{argv[0]}: error: @main must take no arguments, or an integer and pointers")

    numbers = itertools.count()

    def add_data(ty: irpy.Type, content: "bytes | list[irpy.Constant]") -> irpy.Constant:
        name = _unused_name(module, f"argv.{next(numbers)}")
        return module.add_global(name, ty, initializer=content, linkage="private")

    def add_table(words: list[bytes]) -> irpy.Constant:
        strings = [add_data(ctx.array_type(ctx.i8, len(word) + 1), word + b"\0") for word in words]
        return add_data(ctx.array_type(ctx.ptr, len(words) + 1), [*strings, ctx.ptr.zero])

    arguments: list[irpy.Value | int] = [len(argv), add_table([*map(os.fsencode, argv)])]
    if len(types) == 3:
        arguments.append(add_table([os.fsencode("=".join(pair)) for pair in os.environ.items()]))
    returned = main.function_type.return_type
    entry = module.add_function(_unused_name(module, "start"), ctx.function_type(returned, []))
    builder = irpy.Builder(entry.add_block("entry"))
    result = builder.call(main, arguments[: len(types)])
    if "on_exit" in module and returned == ctx.i32:
        # Its handlers are told the status.
        builder.call(_exit_function(module), [result])
    if returned == ctx.void:
        builder.ret()
    else:
        builder.ret(result)
    return entry.name
