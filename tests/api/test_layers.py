"""Each folder uses only those above it, and no subfolders use each other in a circle."""

import ast
import re
from collections import defaultdict, deque
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from os.path import commonprefix
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
RUST = "num ir target analysis text bitcode verify transform passes interp refine compile runtime engine python".split()
# The files of `irpy` itself come first.
PYTHON = ["", "_llvm", "_solvers", "strategies", "testing", "llvmlite", "cli"]


# A comment, a string or a character, and else a token that matters.
RUST_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|\bb?r(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|(?P<token>\w+|::|\S)""",
    re.DOTALL,
)


def take_paths(tokens, prefix=()):
    """Takes `a::{b, c::{self, d}}` from the front of the tokens, and gives each path in it."""
    path = (*prefix, tokens.popleft())
    if path[-1] == "{":
        paths = []
        while tokens[0] != "}":
            paths += take_paths(tokens, prefix)
            while tokens[0] not in ",}":  # `as name`
                tokens.popleft()
            if tokens[0] == ",":
                tokens.popleft()
        tokens.popleft()
        return paths
    if tokens and tokens[0] == "::":
        tokens.popleft()
        return take_paths(tokens, path)
    return [path]


def resolve(path, module):
    for part in path:
        module = {"crate": (), "super": module[:-1], "self": module}.get(part, (*module, part))
    return module


def rust_paths_used(text, module):
    """The paths that the text of `module` names, from the crate's root. A re-export is not followed."""
    tokens = deque(found["token"] for found in RUST_TOKEN.finditer(text) if found["token"])
    scopes, paths, bare = [module], set(), set()
    while len(tokens) > 2:
        if tokens[1] == "::" and tokens[0].isidentifier():
            for path in take_paths(tokens):
                if path[0] in ("crate", "super", "self"):
                    paths.add(resolve(path, scopes[-1]))
                else:
                    bare.add(path)
        elif tokens[0] == "mod" and tokens[2] == "{":
            _, name, _ = (tokens.popleft() for _ in range(3))
            scopes.append((*scopes[-1], name))
        elif (token := tokens.popleft()) == "{":
            scopes.append(scopes[-1])
        elif token == "}":
            scopes.pop()
    # After `use super::*`, a sibling needs no prefix.
    return paths | {(*glob[:-1], *path) for glob in paths if glob[-1:] == ("*",) for path in bare}


def rust_files(source):
    """Each file, with the path of its module and the paths that it names."""
    for file in sorted(source.rglob("*.rs")):
        module = file.relative_to(source).with_suffix("").parts
        module = module[:-1] if module[-1] in ("mod", "lib") else module
        yield file, module, rust_paths_used(file.read_text(), module)


def circles(source):
    """One circle for each folder whose subfolders have any, as the uses that make it."""
    folders = {it.relative_to(source).parts for it in source.rglob("*") if it.is_dir()}
    graphs = defaultdict(lambda: defaultdict(dict))
    for file, module, paths in rust_files(source):
        for path in sorted(paths):
            shared = len(commonprefix([module, path]))
            user, used = module[: shared + 1], path[: shared + 1]
            if min(len(module), len(path)) > shared and {user, used} <= folders:
                use = f"{file.relative_to(source).as_posix()} uses {'::'.join(path)}"
                graphs[module[:shared]][user].setdefault(used, use)
    for graph in graphs.values():
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            yield sorted(graph[user][used] for used, user in pairwise(error.args[1]))


def python_folders_used(text):
    for node in ast.walk(ast.parse(text)):
        # The real llvmlite has the name of a folder.
        if isinstance(node, ast.Import | ast.ImportFrom) and ast.unparse(node).split()[1][:8] != "llvmlite":
            paths = (f"{getattr(node, 'module', '')}.{it.name}".split(".") for it in node.names)
            yield from (part for path in paths for part in path if part in PYTHON[1:])


def test_every_folder_has_its_place():
    assert {it.name for it in (ROOT / "rust/src").iterdir() if it.is_dir()} == set(RUST)
    assert {it.parent.name for it in (ROOT / "python/irpy").glob("*/__init__.py")} == set(PYTHON[1:])


def test_a_rust_folder_uses_only_those_above_it():
    for file, module, paths in rust_files(ROOT / "rust/src"):
        if module:
            below = RUST[RUST.index(module[0]) + 1 :]
            assert not [path for path in paths if path and path[0] in below], file
            assert module[0] == "python" or "pyo3" not in file.read_text(), file


def test_no_subfolders_use_each_other_in_a_circle():
    assert list(circles(ROOT / "rust/src")) == []


@pytest.mark.parametrize(
    "closing",
    [
        "use crate::top::inner::a::Thing;",
        "use crate::{other, top::{inner::{a::{self as first}, c}}};",
        "use super::super::{a::Thing, c};",
        "fn f() { self::super::super::a::run::<u8>(); }",
        "use crate::top::inner::*; fn f() { a::run(); }",
        "mod tests { use super::super::super::a; }",
    ],
)
def test_a_planted_circle_is_found(closing, tmp_path):
    def write(name, text):
        file = tmp_path / "top/inner" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    write("mod.rs", "use self::{a::Thing, c::Other};")
    write("a/mod.rs", "use super::b;")
    write("b/deep/file.rs", "use crate::top::inner::c::Other;")
    write("c/file.rs", 'use super::a; // crate::top::inner::a\nconst S: &str = "super::super::a";')
    assert list(circles(tmp_path)) == []
    write("c/file.rs", closing)
    (circle,) = circles(tmp_path)
    assert [use.split()[0] for use in circle] == [
        f"top/inner/{name}" for name in ("a/mod.rs", "b/deep/file.rs", "c/file.rs")
    ]


@pytest.mark.parametrize("folder", PYTHON)
def test_a_python_folder_uses_only_those_above_it(folder):
    files = (ROOT / "python/irpy" / folder).glob("**/*.py" if folder else "*.py")
    for path in set(files) - {ROOT / "python/irpy/__main__.py"}:
        assert set(python_folders_used(path.read_text())) <= set(PYTHON[: PYTHON.index(folder) + 1]), path


def test_each_way_to_name_a_folder_is_seen():
    text = "use crate::{ensure, text::render}; crate::passes::run(); super::super::interp::load();"
    assert {path[0] for path in rust_paths_used(text, ("ir", "file"))} == {
        "ensure",
        "text",
        "passes",
        "interp",
    }
    assert set(
        python_folders_used("from irpy import testing\nfrom .cli import main\nimport irpy._llvm.machine")
    ) == {"testing", "cli", "_llvm"}
