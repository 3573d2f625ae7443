"""Text as users save it, errors in it, and modules as values."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import irpy
from oracle import llvm_accepts, llvm_text, normalize

SAMPLES = sorted(Path(__file__).parent.glob("*.ll"))
SMALL = "define i32 @f(ptr %p) {\n  ; a comment\n  %v = load i32, ptr %p, align 4\n  ret i32 %v\n}\n"


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_llvm_reads_our_printing_as_the_original(path):
    m = irpy.load(path)
    m.verify()
    assert str(irpy.parse(str(m))).partition("\n")[2] == str(m).partition("\n")[2]
    assert normalize(llvm_text(irpy.parse(path.read_text()))) == normalize(llvm_text(path.read_text()))


@pytest.mark.parametrize(
    "saved", [SMALL.replace("\n", "\r\n"), SMALL.replace(" ", "\t"), SMALL.rstrip(), "\ufeff" + SMALL]
)
def test_the_way_a_file_was_saved_makes_no_difference(saved):
    assert str(irpy.parse(saved)) == str(irpy.parse(saved.encode())) == str(irpy.parse(SMALL))


@pytest.mark.parametrize(
    ("data", "cause"), [(b"BC\xc0\xde\x35\x14", "bitcode is cut short"), (SMALL.encode("utf-16"), "UTF-16")]
)
def test_a_file_that_is_not_llvm_text_is_named(data, cause):
    with pytest.raises(irpy.ParseError, match=cause):
        irpy.parse(data)


def test_an_error_shows_its_place_and_leaves_the_context(ctx, tmp_path):
    path = tmp_path / "bad.ll"
    path.write_text("%T = type { i7 }\n" + SMALL.replace("ret i32 %v", "ret i32 %w"))
    before = ctx.stats()
    with pytest.raises(irpy.ParseError) as caught:
        irpy.load(path, context=ctx)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.line, error.column) == (5, 11)
    assert str(error).startswith(f"{path}:5:11: ")
    assert str(error).splitlines()[1:] == ["  ret i32 %w", "          ^"]
    assert ctx.stats() | {"bytes": 0} == before | {"bytes": 0}


@pytest.mark.parametrize(
    "text",
    [
        "@g = external global " + "[1 x " * 100_000 + "i8" + "]" * 100_000,
        "!0 = " + "!{" * 100_000 + "}" * 100_000,
        "@g = global ptr " + "getelementptr (i8, ptr " * 100_000 + "@g" + ", i64 1)" * 100_000,
        "@g = external global i99999999999",
        "@g = external global [99999999999999999999999 x i8]",
        "!99999999999999999999 = !{}",
    ],
    ids=["types", "metadata", "constants", "width", "length", "number"],
)
def test_input_past_a_limit_is_refused(text):
    with pytest.raises(irpy.ParseError):
        irpy.parse(text)


def test_large_numbers_and_long_chains_work():
    blocks = "".join(f"b{i}: br label %b{i + 1}\n" for i in range(100_000))
    nodes = "".join(f"!{i} = !{{!{i + 1}}}\n" for i in range(100_000))
    m = irpy.parse(
        f"@zeros = global [1000000000000 x i8] zeroinitializer\n"
        f"define void @f() {{ {blocks} b100000: %4000000000 = alloca i8 ret void }}\n"
        f"!top = !{{!0, !4000000000}}\n!4000000000 = distinct !{{}}\n{nodes} !100000 = !{{}}"
    )
    m.verify()
    assert len(m.function("f").blocks) == 100_001
    assert str(m.clone()).count(" = !{") == 100_002


@given(st.binary(min_size=1, max_size=12).filter(lambda data: 0 not in data))
def test_any_bytes_stay_text(data):
    quoted = '"x' + "".join(f"\\{byte:02X}" for byte in data) + '"'
    text = f"@{quoted} = global [{len(data) + 1} x i8] c{quoted}, section {quoted}\n!n = !{{!0}}\n!0 = !{{!{quoted}}}\n"
    assert normalize(irpy.parse(text)).strip() == normalize(llvm_text(text)).strip()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_copies_keep_text_and_buffer_types(duplicate):
    m = irpy.parse(SMALL)
    m.function("f").args[0].buffer_type = m.context.i32
    other = duplicate(m)
    assert str(other) == str(m) and other.context != m.context
    assert other.function("f").args[0].buffer_type == other.context.i32


def test_the_first_pickle_format_opens():
    m = pickle.loads(Path(__file__).with_name("format1.pickle").read_bytes())
    assert str(m) == str(irpy.parse(SMALL))
    assert str(m.function("f").args[0].buffer_type) == "i32"


def test_save_replaces_a_file_and_leaves_nothing_else(tmp_path):
    path, m = tmp_path / "out.ll", irpy.parse(SMALL)
    path.write_text("old")
    m.save(path)
    assert path.read_text() == str(m) and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "function", [lambda a: (a * a + 1).sum(), lambda a: np.cumsum(a[::2]), lambda a: a[a > 0].max()]
)
def test_what_numba_emits_loads(function):
    numba = pytest.importorskip("numba")
    compiled = numba.njit(function)
    compiled(np.ones(4))
    m = irpy.parse(compiled.inspect_llvm(compiled.signatures[0]))
    m.verify()
    assert llvm_accepts(m)
