"""`print_after=` and `irpy.lower`. What a stage makes of the code is tested by the files in `tests/ir`."""

import re
from typing import get_args

import pytest

import irpy
from oracle import llvm_module

STAGES = list(get_args(irpy.Stage))
TEXT = """
@n = thread_local global i32 1
@llvm.used = appending global [1 x ptr] [ptr @f], section "llvm.metadata"
declare i32 @abs(i32)
define i32 @f(i32 %x, <3 x i7> %v, i200 %wide) {
  %room = alloca i8, i32 %x
  store volatile i200 %wide, ptr %room
  %sum = add <3 x i7> %v, %v
  store volatile <3 x i7> %sum, ptr %room
  %n = load i32, ptr @n
  %idle = add i32 %n, 1
  %a = call i32 @abs(i32 %n)
  %deep = call i32 @f(i32 %a, <3 x i7> %v, i200 0)
  %r = sdiv i32 %deep, %x
  ret i32 %r
}"""
NOT_RUN = {
    "cranelift": ["strides", "workarounds", "odd-vectors", "names"],
    "llvm": ["support", "optimize", "legalize"],
}


def dumps(capsys):
    out, err = capsys.readouterr()
    _, *parts = re.split(r"(?m)^; \*\*\* after (\S+) \*\*\*\n", err)
    assert out == ""
    return dict(zip(parts[::2], parts[1::2], strict=True))


def test_the_type_lists_the_cores_stages_in_their_order():
    for wrong in (["stack", "traps"], ["traps", "traps"]):
        with pytest.raises(irpy.IRValueError, match=f"in this order: {', '.join(STAGES)}$"):
            irpy.lower(irpy.parse(TEXT), wrong)


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_alone_gives_valid_ir_in_a_copy(stage):
    module = irpy.parse(TEXT if stage == "thread-locals" else TEXT.replace("thread_local", ""))
    before, lowered = str(module), irpy.lower(module, [stage])
    lowered.verify()
    llvm_module(lowered)
    assert str(module) == before
    assert (str(lowered) == str(irpy.lower(module, []))) == (
        stage in ("layout", "support", "imports", "promote", "arrays", "strides", "maths", "workarounds")
    )


@pytest.mark.parametrize("backend", NOT_RUN)
def test_print_after_shows_valid_ir_in_the_order_of_the_stages(backend, capsys):
    stages = [it for it in STAGES if it not in NOT_RUN[backend]]
    irpy.compile(irpy.parse(TEXT), backend=backend, debug=True, print_after=reversed(stages))
    printed = dumps(capsys)
    assert list(printed) == stages
    assert "thread_local global" in printed["hints"] and "thread_local global" not in printed["thread-locals"]
    for text in printed.values():
        llvm_module(text)


def test_lower_gives_what_compile_prints(capsys):
    stages = [it for it in STAGES[: STAGES.index("legalize") + 1] if it != "debug"]
    for level, keeps_dead_code in [(0, True), (2, False)]:
        irpy.compile(irpy.parse(TEXT), opt_level=level, print_after=["legalize"])
        text = dumps(capsys)["legalize"]
        assert text.strip() == str(irpy.lower(irpy.parse(TEXT), stages, opt_level=level)).strip()
        assert ("%idle" in text) == keeps_dead_code


def test_print_after_prints_despite_a_cache_and_before_a_refusal(capsys, tmp_path):
    for _ in range(2):
        irpy.compile(irpy.parse(TEXT), cache=tmp_path, print_after=["traps"])
        assert list(dumps(capsys)) == ["traps"]
    with pytest.raises(irpy.UnsupportedError):
        irpy.compile(irpy.parse('module asm "nop"'), print_after=["layout", "legalize"])
    assert list(dumps(capsys)) == ["layout"]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"print_after": ["legalise"]}, irpy.IRValueError, "legalize"),
        ({"print_after": "traps"}, irpy.IRTypeError, "list"),
        ({"print_after": ["traps"], "checked": False}, irpy.IRValueError, "traps does not run"),
        ({"print_after": ["legalize"], "backend": "llvm"}, irpy.IRValueError, "legalize does not run"),
        ({"print_after": ["layout"], "backend": "interpreter"}, irpy.IRValueError, "no stages"),
    ],
)
def test_a_stage_that_will_not_be_printed_is_refused(options, error, words):
    with pytest.raises(error, match=words):
        irpy.compile(irpy.parse(TEXT), **options)
