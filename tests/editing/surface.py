"""The public methods and properties of irpy's classes, and arguments to try them with.

Members are found on the classes themselves. The stub only tells what each parameter is meant to be.
"""

import ast
import functools
import inspect
import typing
from pathlib import Path

import irpy

STUB = ast.parse(Path(irpy.__file__).with_name("_core.pyi").read_text())
CLASSES = {node.name: node for node in STUB.body if isinstance(node, ast.ClassDef)}
ALIASES = {node.target.id: node.value for node in STUB.body if isinstance(node, ast.AnnAssign) and node.value}
WORDS = [
    "",
    "x",
    "x",
    "number",
    "callee",
    "0",
    'a "b"\n',
    "é",
    "a\0",
    "llvm.trap",
    "fastcc",
    "nounwind",
    "i32",
    "%d",
    "abs",
]
NUMBERS = [0, 0, 0, 1, 1, 1, 2, 2, 3, 4, 8, 32, -1, 2**70]


class Member(typing.NamedTuple):
    owner: type
    name: str
    action: str  # "get", "set" or "call"
    parameters: tuple = ()  # of (keyword or None, annotation, is optional)

    def __repr__(self):
        return f"{self.action}-{self.owner.__name__}.{self.name}"

    def run(self, target, args=(), keywords=None):
        if self.action == "get":
            return getattr(target, self.name)
        if self.action == "set":
            return setattr(target, self.name, *args)
        return getattr(target, self.name)(*args, **(keywords or {}))


def declared_members(owner, name):
    for node in CLASSES[owner.__name__].body:
        if isinstance(node, ast.AnnAssign) and node.target.id == name:
            yield Member(owner, name, "get")
            yield Member(owner, name, "set", ((None, node.annotation, False),))
        elif isinstance(node, ast.FunctionDef) and node.name == name:
            marks = "".join(map(ast.unparse, node.decorator_list))
            action = "get" if "property" in marks else "set" if ".setter" in marks else "call"
            positional = [
                (None, arg.annotation, False) for arg in (node.args.posonlyargs + node.args.args)[1:]
            ]
            keywords = zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
            named = [(arg.arg, arg.annotation, default is not None) for arg, default in keywords]
            yield Member(owner, name, action, tuple(positional + named))


@functools.cache
def members(owner):
    """The members that this class adds to its bases."""
    found = []
    for name, value in vars(owner).items():
        if not name.startswith("_") and (
            inspect.ismethoddescriptor(value) or inspect.isdatadescriptor(value)
        ):
            declared = list(declared_members(owner, name))
            assert declared, f"{owner.__name__}.{name} is not in the stub"
            found += declared
    return sorted(found, key=repr)


def family(*bases):
    """The public classes that derive from any of the bases."""
    classes = (getattr(irpy, name) for name in sorted(irpy.__all__))
    return [each for each in classes if isinstance(each, type) and issubclass(each, bases)]


def all_members(target):
    return [member for owner in type(target).__mro__[:-1] for member in members(owner)]


class Arguments:
    """Makes arguments of the declared types. `pick(cls)` gives a handle of a class."""

    def __init__(self, random, target, pick):
        self.random, self.target, self.pick = random, target, pick

    def for_member(self, member):
        args = [self.make(kind) for keyword, kind, _ in member.parameters if keyword is None]
        wanted = [
            each for each in member.parameters if each[0] and (not each[2] or self.random.random() < 0.2)
        ]
        return args, {keyword: self.make(kind) for keyword, kind, _ in wanted}

    def make(self, kind):
        choice = self.random.choice
        match kind:
            case ast.BinOp(left=left, right=right):
                return self.make(left if self.random.random() < 0.75 else right)
            case ast.Constant(value=value):
                return value
            case ast.Subscript(value=ast.Name("Callable")):
                return self.callback()
            case ast.Subscript(value=ast.Name("type")):
                return choice([ValueError, ValueError, int])
            case ast.Subscript(value=ast.Name("Literal"), slice=words):
                return self.make(choice(getattr(words, "elts", [words])))
            case ast.Subscript(
                value=ast.Name("tuple"), slice=ast.Tuple(elts=[item, ast.Constant(value=last)])
            ) if last is ...:
                return tuple(self.make(item) for _ in range(choice([0, 1, 2])))
            case ast.Subscript(value=ast.Name("tuple"), slice=ast.Tuple(elts=items)):
                return tuple(map(self.make, items))
            case ast.Subscript(value=ast.Name("Mapping" | "dict"), slice=ast.Tuple(elts=[key, item])):
                return {self.make(key): self.make(item) for _ in range(choice([0, 1, 2]))}
            case ast.Subscript(slice=item):
                return [self.make(item) for _ in range(choice([0, 1, 1, 1, 2]))]
            case ast.Name(name) if name in ALIASES:
                return self.make(ALIASES[name])
            case ast.Name(name):
                return self.named(name)
        return None

    def named(self, name):
        choice = self.random.choice
        match name:
            case "int" | "SupportsIndex":
                return choice(NUMBERS)
            case "float" | "SupportsFloat":
                return choice([0.0, 1.5, float("inf"), 1e300])
            case "bool":
                return choice([False, True])
            case "str":
                return choice(WORDS)
            case "bytes":
                return choice([b"", b"hi\0"])
            case "object":
                plain = self.named(choice(["int", "int", "float", "bytes", "Constant"]))
                return choice([plain, plain, [plain, self.named("Constant")]])
            case "Self":
                return self.pick(type(self.target))
        public = getattr(irpy, name, None)
        if isinstance(public, type):
            return self.pick(public)
        return choice([*typing.get_args(public), "misspelt"])

    def callback(self):
        answer = self.pick(irpy.Value)
        return lambda *use: self.random.random() < 0.5 if use else answer
