"""Everything that a program may rely on, a fact a line."""

import argparse
import ast
import inspect
import typing
from pathlib import Path

import irpy
from irpy import cli, strategies, testing

PACKAGES = (irpy, strategies, testing)
STUB = ast.parse(Path(irpy.__file__).with_name("_core.pyi").read_text())
PROTOCOLS = "__call__ __contains__ __enter__ __getitem__ __iter__ __setitem__ __match_args__".split()


def public_objects():
    for package in PACKAGES:
        for name in package.__all__:
            yield f"{package.__name__}.{name}", getattr(package, name)


def members(cls):
    return {name: it for name, it in sorted(vars(cls).items()) if not name.startswith("_")}


def stub_defaults(path):
    """A native function shows `...` for most of its defaults; the stub has them."""
    body, node = STUB.body, None
    for name in path.split(".")[1:]:
        node = next(it for it in body if getattr(it, "name", "") == name)
        body = node.body
    args = next((it for it in body if getattr(it, "name", "") == "__new__"), node).args
    pairs = [
        *zip(args.args[::-1], args.defaults[::-1], strict=False),
        *zip(args.kwonlyargs, args.kw_defaults, strict=True),
    ]
    return {arg.arg: ast.literal_eval(default) for arg, default in pairs if default}


def signature(path, function):
    """Without annotations, which each Python prints in its own way."""
    parameters = [
        it.replace(
            annotation=it.empty, default=stub_defaults(path)[it.name] if it.default is ... else it.default
        )
        for it in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(parameters))


def assignable():
    for cls in (it for it in STUB.body if isinstance(it, ast.ClassDef)):
        for node in cls.body:
            match node:
                case ast.AnnAssign(ast.Name(name)) | ast.FunctionDef(name, decorator_list=[ast.Attribute()]):
                    yield f"irpy.{cls.name}.{name} = ..."


def class_facts(path, cls):
    yield f"class {path}({', '.join(base.__name__ for base in cls.__bases__)})"
    if cls.__text_signature__ or "_fields" in vars(cls) or "__init__" in vars(cls):
        yield path + signature(path, cls)
    for name, member in members(cls).items():
        yield f"{path}.{name}" + (signature(f"{path}.{name}", member) if callable(member) else "")
    for name in (it for it in PROTOCOLS if it in vars(cls)):
        yield f"{path}.{name}" + (f" = {cls.__match_args__}" if name == "__match_args__" else "")


def command_facts():
    (commands,) = (it for it in cli._argument_parser()._actions if isinstance(it, argparse._SubParsersAction))
    for name, parser in commands.choices.items():
        for action in parser._actions[1:]:
            choices = f" {{{', '.join(map(str, action.choices))}}}" if action.choices else ""
            yield f"irpy {name} {' '.join(action.option_strings) or action.metavar}{choices}"


def facts():
    for path, value in public_objects():
        if typing.get_origin(value) is typing.Literal:
            yield from (f"{path}: {word!r}" for word in typing.get_args(value))
        elif isinstance(value, type):
            yield from class_facts(path, value)
        else:
            yield path + (signature(path, value) if callable(value) else "")
    yield from assignable()
    yield from command_facts()
