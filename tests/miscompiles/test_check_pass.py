import functools
import pickle
import re
import sys
import time

import pytest
import wrong_passes

import irpy
from irpy import testing
from irpy.testing._changes import unchanged_functions


@pytest.mark.parametrize(
    "wrong", [wrong_passes.sdiv_to_ashr, wrong_passes.olt_to_ult, wrong_passes.hoist_division]
)
def test_a_wrong_pass_is_caught_and_shrunk(wrong):
    with pytest.raises(testing.Miscompile) as caught:
        testing.check_pass(functools.partial(wrong, fixed=False))
    error = pickle.loads(pickle.dumps(caught.value))
    assert len(error.before.instructions) <= 10 and len(error.arguments) == len(error.before.args)
    assert testing.find_counterexample(error.before, error.after)


@pytest.mark.parametrize("wrong", [wrong_passes.drop_unused_calls, wrong_passes.merge_loads])
def test_a_mistake_about_attributes_or_metadata_is_caught(wrong):
    with pytest.raises(testing.Miscompile):
        testing.check_pass(functools.partial(wrong, fixed=False), max_examples=50)


@pytest.mark.parametrize(
    "right", [functools.partial(wrong_passes.olt_to_ult, fixed=True), ["sroa", "instcombine"], "O2"]
)
def test_a_right_pass_passes(right):
    assert testing.check_pass(right, max_examples=30) is None


def spin(function):
    while True:
        pass


@pytest.mark.parametrize(
    ("failing", "kind"),
    [
        (lambda f: None, "unchanged"),
        (lambda f: 1 / 0, "exception"),
        (lambda f: f.entry.terminator.erase(), "invalid"),
        (spin, "hang"),
        (lambda f: time.sleep(100), "hang"),
        ("cat", "unchanged"),
        ("echo nonsense", "invalid"),
        (["sh", "-c", "kill -SEGV $$"], "crash"),
        ("sleep 100", "hang"),
    ],
)
def test_each_way_to_fail_is_named(failing, kind):
    with pytest.raises(testing.PassFailure) as caught:
        testing.check_pass(failing, max_examples=5, timeout=0.1 if kind == "hang" else 60)
    assert caught.value.kind == kind


def test_seeds_are_mutated_until_they_show_the_bug():
    seed = irpy.parse("define i32 @f(i32 %x) { %r = udiv i32 %x, 4  ret i32 %r }")
    with pytest.raises(testing.Miscompile, match="sdiv"):
        testing.check_pass(functools.partial(wrong_passes.sdiv_to_ashr, fixed=False), seeds=[seed])
    assert "udiv" in str(seed)


def test_a_crash_is_named_by_the_function_in_its_stack_dump():
    dump = "PLEASE submit a bug report\n#0 llvm::sys::PrintStackTrace(int)\n#1 llvm::Type::get(int)"
    with pytest.raises(testing.PassFailure, match="status 3: in llvm::Type::get"):
        testing.check_pass(["sh", "-c", 'echo "$0" >&2; exit 3', dump], max_examples=1)


def test_a_rare_shape_is_met_among_the_snippets():
    def cancel(function):
        for inst in function.instructions:
            match inst:
                case irpy.BinaryOp("mul", irpy.BinaryOp("udiv", x, c), d) if c == d:
                    wrong_passes.replace(inst, x)

    with pytest.raises(testing.Miscompile) as caught:
        testing.check_pass(cancel, max_size=1, max_examples=100, opcodes=["mul", "udiv", "add"])
    assert [inst.opcode for inst in caught.value.before.instructions] == ["udiv", "mul", "ret"]


def test_a_command_may_write_bitcode():
    optimize = [sys.executable, "-m", "irpy", "opt", "--bitcode", "-"]
    testing.check_pass(optimize, max_examples=3)


def return_42(function):
    function.instructions[-1].set_operand(0, 42)


@pytest.mark.parametrize(
    ("seed", "message"),
    [
        ("define linkonce_odr i32 @f(i32 %x) { ret i32 %x }", "changed what @f does"),
        ("define internal i32 @f(i32 %x) { ret i32 %x }", "could be checked: it changed no function that"),
        (
            'define i32 @f() { %r = call i32 asm "nop", "=r"()  ret i32 %r }',
            "could be checked: .*inline assembly",
        ),
    ],
)
def test_a_wrong_pass_never_passes_for_want_of_a_comparison(seed, message):
    with pytest.raises(testing.PassFailure, match=message):
        testing.check_pass(return_42, seeds=[irpy.parse(seed)], max_examples=20)


@pytest.mark.parametrize("options", [{"timeout": -1}, {"timeout": None}, {"max_examples": 0}])
def test_a_bad_option_is_not_blamed_on_the_pass(options):
    with pytest.raises(irpy.IRValueError):
        testing.check_pass("O1", **options)


def test_a_miscompile_that_does_not_repeat_is_shown_without_other_functions():
    others = " ".join(f"define i8 @other{i}(i8 %x) {{ ret i8 %x }}" for i in range(20))
    seed = irpy.parse(f"""{others}
        define internal i8 @helper(i8 %x) {{ ret i8 %x }}
        define i8 @f(i8 %x) {{ %r = call i8 @helper(i8 %x)  ret i8 %r }}""")
    broken = []

    def wrong_once(function):
        if function.name == "f" and not broken:
            broken.append(function.name)
            irpy.Builder(function.instructions[0]).store(function.args[0], function.context.ptr.zero)

    with pytest.raises(testing.Miscompile) as caught:
        testing.check_pass(wrong_once, seeds=[seed])
    assert "define i8 @f" in str(caught.value) and "@other" not in str(caught.value)
    caught.value.module.verify()


def test_options_that_are_turned_off_hold_for_the_snippets_too():
    seen = []
    off = {"allow_unknown_calls": False, "allow_pointer_parameters": False}
    with pytest.raises(testing.PassFailure, match="never changed"):
        testing.check_pass(lambda f: seen.append(str(f)), max_examples=10, **off)
    assert len(seen) > 1000 and not any(re.search(r"@[\w.]*unknown|define .*@f\d*\(.*ptr", it) for it in seen)


SHARING = """
@g = constant i8 1
declare i8 @outer() nounwind
define i8 @first(ptr %p) { %x = load i8, ptr %p, !range !{i8 0, i8 2}  ret i8 %x }
define internal i8 @helper() { %x = load i8, ptr @g  ret i8 %x }
define i8 @caller() { %x = call i8 @helper()  ret i8 %x }
define i8 @outward() { %x = call i8 @outer()  ret i8 %x }
define void @scoped(ptr %p) { store i8 0, ptr %p, !alias.scope !{!1}, !noalias !{!2}  ret void }
!0 = distinct !{!0}
!1 = distinct !{!1, !0}
!2 = distinct !{!2, !0}
"""


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("i8 1", "i8 2", {"helper", "caller"}),
        ("nounwind", "willreturn", {"outward"}),
        ("i8 0, i8 2", "i8 0, i8 3", {"first"}),
        # Every other node gets another number.
        (", !range !{i8 0, i8 2}", "", {"first"}),
        ("!noalias !{!2}", "!noalias !{!1}", {"scoped"}),
    ],
)
def test_a_function_is_checked_if_anything_that_it_refers_to_changes(old, new, changed):
    before, after = irpy.parse(SHARING), irpy.parse(SHARING.replace(old, new))
    defined = {f.name for f in before.functions if not f.is_declaration}
    assert defined - unchanged_functions(str(before), str(after)) == changed
