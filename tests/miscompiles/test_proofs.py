"""With the search off, each solver proves what is right, refutes what is wrong, and says what it could not do."""

import os
import pickle
import select
import signal
import subprocess
import sys
import threading

import pytest

import irpy
from irpy import testing
from irpy._solvers import client
from irpy.cli import main

PRELUDE = """
@g = global i32 0
@table = constant [2 x i8] [i8 7, i8 9]
@limit = internal global i32 7
@word = private constant [3 x i8] c"ab\\00"
declare void @event(i32)
declare void @fill(ptr)
declare void @peek(ptr captures(none)) memory(argmem: read) nounwind willreturn
declare i32 @pure(i32) memory(none) nounwind willreturn
declare i32 @reader() memory(read)
declare ptr @malloc(i64)
declare void @free(ptr)
declare i64 @strlen(ptr)
declare i32 @memcmp(ptr, ptr, i64)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare half @llvm.fabs.f16(half)
declare i32 @llvm.get.rounding()
declare i32 @llvm.lround.i32.f32(float)
declare <2 x i8> @llvm.vector.extract.v2i8.v4i8(<4 x i8>, i64)
define internal i8 @twice(i8 %x) { %r = shl i8 %x, 1  ret i8 %r }
!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!1, !1, i64 0}
"""
COUNT = "e: br label %l  l: %i = phi i8 [0, %e], [%n, %l]  %n = add i8 %i, 1  %c = icmp ult i8 %n, {}  br i1 %c, label %l, label %o  o: ret i8 %n"
ALIAS = "store i8 1, ptr %p  store i8 2, ptr %q  "
SLOT = "%s = alloca i8  store i8 1, ptr %s  "
LOAD = "%r = load i32, ptr %p"


def pair(signature, source, target):
    """A body that starts with a signature and `{` has that one."""

    def function(body):
        own, _, body = body.rpartition("{ ") if body.startswith("(") else ("", "", body)
        result, parameters = signature.split("(", 1)
        return irpy.parse(f"{PRELUDE}define {result} @f{own or '(' + parameters} {{ {body} }}").function("f")

    return function(source), function(target)


PROVED = {
    "a wide identity": ("i64(i64 %x, i64 %y)", "%a = and i64 %x, %y  %b = or i64 %x, %y  %r = add i64 %a, %b  ret i64 %r", "%r = add i64 %x, %y  ret i64 %r"),
    "fewer uses of undef": ("i32(i32 %x)", "%r = add i32 %x, %x  ret i32 %r", "%r = shl i32 %x, 1  ret i32 %r"),
    "more uses of what is defined": ("i32(i32 noundef %x)", "%r = shl i32 %x, 1  ret i32 %r", "%r = add i32 %x, %x  ret i32 %r"),
    "undef that takes the right value": ("i32(i32 noundef %x, i32 noundef %y)", "%r = xor i32 undef, %x  ret i32 %r", "ret i32 %y"),
    "a freeze moves up": ("i32(i32 %x)", "%a = add nsw i32 %x, 1  %r = freeze i32 %a  ret i32 %r", "%a = freeze i32 %x  %r = add i32 %a, 1  ret i32 %r"),
    "a freeze beside undef": ("i8(i8 %x, i8 %y)", "%a = freeze i8 %x  %r = and i8 %a, %y  ret i8 %r", "%a = freeze i8 %x  %r = and i8 %y, %a  ret i8 %r"),
    "a branch becomes a select": ("i32(i1 %c, i32 %x)", "br i1 %c, label %a, label %b  a: ret i32 %x  b: ret i32 0", "%r = select i1 %c, i32 %x, i32 0  ret i32 %r"),
    "floats commute": ("float(float %x, float %y)", "%r = fmul float %x, %y  ret float %r", "%r = fmul float %y, %x  ret float %r"),
    "a NaN keeps its payload": ("half(half %x)", "%r = fmul half %x, 1.0  ret half %r", "ret half %x"),
    "a sign is a bit": ("half(half %x)", "%r = call half @llvm.fabs.f16(half %x)  ret half %r", "%a = bitcast half %x to i16  %b = and i16 %a, 32767  %r = bitcast i16 %b to half  ret half %r"),
    "rounding to an integer": ("i32(i8 %x)", "%f = sitofp i8 %x to float  %r = call i32 @llvm.lround.i32.f32(float %f)  ret i32 %r", "%r = sext i8 %x to i32  ret i32 %r"),
    "a part of a vector": ("<2 x i8>(<4 x i8> %v)", "%r = call <2 x i8> @llvm.vector.extract.v2i8.v4i8(<4 x i8> %v, i64 2)  ret <2 x i8> %r", "%r = shufflevector <4 x i8> %v, <4 x i8> poison, <2 x i32> <i32 2, i32 3>  ret <2 x i8> %r"),
    "lanes": ("i32(<2 x i32> %v)", "%s = shufflevector <2 x i32> %v, <2 x i32> poison, <2 x i32> <i32 1, i32 0>  %r = extractelement <2 x i32> %s, i8 0  ret i32 %r", "%r = extractelement <2 x i32> %v, i8 1  ret i32 %r"),
    "a loop with a known count": ("i8()", COUNT.format(40), "ret i8 40"),
    "inlining": ("i8(i8 %x)", "%r = call i8 @twice(i8 %x)  ret i8 %r", "%r = mul i8 %x, 2  ret i8 %r"),
    "a stored value": ("i32(ptr %p, i32 %x)", f"store i32 %x, ptr %p  {LOAD}  ret i32 %r", "store i32 %x, ptr %p  ret i32 %x"),
    "noalias": ("i8(ptr noalias %p, ptr %q)", f"{ALIAS}%r = load i8, ptr %p  ret i8 %r", f"{ALIAS}ret i8 1"),
    "constants": ("i8(i1 %c)", "%i = zext i1 %c to i64  %p = getelementptr i8, ptr @table, i64 %i  %r = load i8, ptr %p  ret i8 %r", "%r = select i1 %c, i8 9, i8 7  ret i8 %r"),
    "a variable that nothing writes": ("i32()", "%r = load i32, ptr @limit  ret i32 %r", "ret i32 7"),
    "a fill of any length": ("i8(ptr %p, i64 range(i64 1, 9999) %n)", "call void @llvm.memset.p0.i64(ptr %p, i8 5, i64 %n, i1 false)  %r = load i8, ptr %p  ret i8 %r", "call void @llvm.memset.p0.i64(ptr %p, i8 5, i64 %n, i1 false)  ret i8 5"),
    "an allocation goes": ("i8(i8 %x)", "%p = call ptr @malloc(i64 1)  store i8 %x, ptr %p  %r = load i8, ptr %p  call void @free(ptr %p)  ret i8 %r", "ret i8 %x"),
    "a string's length": ("i64()", "%r = call i64 @strlen(ptr @word)  ret i64 %r", "ret i64 2"),
    "a slot that is only read": ("i8()", f"{SLOT}call void @peek(ptr %s)  call void @event(i32 0)  %r = load i8, ptr %s  ret i8 %r", "call void @event(i32 0)  ret i8 1"),
    "a pure call is shared": ("i32(i32 noundef %x)", "%a = call i32 @pure(i32 %x)  %b = call i32 @pure(i32 %x)  %r = xor i32 %a, %b  ret i32 %r", "ret i32 0"),
    "a true attribute": ("i32(ptr %p)", f"{LOAD}  ret i32 %r", f"(ptr readonly captures(none) %p) memory(argmem: read) nounwind {{ {LOAD}  ret i32 %r"),
    "a type tag that stays": ("i32(ptr %p)", f"{LOAD}, !tbaa !2  %s = add i32 %r, 0  ret i32 %s", f"{LOAD}, !tbaa !2  ret i32 %r"),
}  # fmt: skip
REFUTED = {
    "a needle": ("i1(i64 %x)", "%a = mul i64 %x, 1234567891  %r = icmp eq i64 %a, 42  ret i1 %r", "ret i1 false"),
    "more uses of undef": ("i32(i32 %x)", "%r = shl i32 %x, 1  ret i32 %r", "%r = add i32 %x, %x  ret i32 %r"),
    "a value that no wide choice gives": ("i64()", "%a = freeze i64 poison  %r = shl i64 %a, 1  ret i64 %r", "ret i64 1"),
    "a dropped freeze": ("i32(i32 %x)", "%r = freeze i32 %x  ret i32 %r", "ret i32 %x"),
    "a select becomes a branch": ("i8(i1 %c)", "ret i8 0", "br i1 %c, label %a, label %a  a: ret i8 0"),
    "the sign of zero": ("half(half %x)", "%r = fadd half %x, 0.0  ret half %r", "ret half %x"),
    "a late turn": ("i8(i8 noundef range(i8 1, 8) %x)", COUNT.format("%x"), "%c = icmp eq i8 %x, 7  %r = select i1 %c, i8 0, i8 %x  ret i8 %r"),
    "aliasing": ("i8(ptr %p, ptr %q)", f"{ALIAS}%r = load i8, ptr %p  ret i8 %r", f"{ALIAS}ret i8 1"),
    "a number in memory": ("i1(ptr %p)", f"{LOAD}  %c = icmp eq i32 %r, 123456789  ret i1 %c", "ret i1 false"),
    "a pointer in memory": ("i32(ptr %q)", f"%p = load ptr, ptr %q  {LOAD}  ret i32 %r", "ret i32 0"),
    "a variable": ("i32()", "%r = load i32, ptr @g  ret i32 %r", "ret i32 0"),
    "a raised alignment": ("i32(ptr %p)", f"{LOAD}, align 4  ret i32 %r", f"{LOAD}, align 8  ret i32 %r"),
    "a new inbounds": ("ptr(ptr %p)", "%r = getelementptr i8, ptr %p, i64 9  ret ptr %r", "%r = getelementptr inbounds i8, ptr %p, i64 9  ret ptr %r"),
    "a false attribute": ("void(ptr %p)", "store i8 0, ptr %p  ret void", "(ptr readonly %p) { store i8 0, ptr %p  ret void"),
    "a callee writes a slot": ("i8()", f"{SLOT}call void @fill(ptr %s)  %r = load i8, ptr %s  ret i8 %r", f"{SLOT}call void @fill(ptr %s)  ret i8 1"),
    "calls change places": ("void()", "call void @event(i32 1)  call void @event(i32 2)  ret void", "call void @event(i32 2)  call void @event(i32 1)  ret void"),
    "an address in every layout": ("i64()", "%s = alloca i32  %a = ptrtoint ptr %s to i64  %r = and i64 %a, 3  ret i64 %r", "ret i64 1"),
    "a call in a loop that never ends": ("void(i1 noundef %c)", "call void @event(i32 1)  ret void", "br label %l  l: %x = zext i1 %c to i32  call void @event(i32 %x)  br i1 %c, label %o, label %l  o: ret void"),
    "a call may not return": ("void()", "call i32 @reader()  ret void", "ret void"),
}  # fmt: skip
# Each is wrong, or can't be known to be right.
UNPROVED = {
    "invariant.load": ("i32(ptr %p)", f"{LOAD}  ret i32 %r", f"{LOAD}, !invariant.load !{{}}  ret i32 %r"),
    "!tbaa": ("i32(ptr %p)", f"{LOAD}  ret i32 %r", f"{LOAD}, !tbaa !2  ret i32 %r"),
    "speculatable": ("i8(i8 %x)", "ret i8 %x", "(i8 %x) speculatable { ret i8 %x"),
    "llvm.get.rounding": ("i32()", "%r = call i32 @llvm.get.rounding()  ret i32 %r", "ret i32 1"),
    "reassoc": ("half(half %x)", "%r = fadd half %x, 1.0  ret half %r", "%r = fadd reassoc half %x, 1.0  ret half %r"),
    "denormal-fp-math": ("half(half %x)", "%r = fadd half %x, %x  ret half %r", '(half %x) "denormal-fp-math"="positive-zero" { %r = fadd half %x, %x  ret half %r'),
    '"deopt"': ("void()", "call void @event(i32 0)  ret void", 'call void @event(i32 0) [ "deopt"() ]  ret void'),
    "how the function is called": ("i8(i8 %x)", "ret i8 %x", "(i8 zeroext %x) { ret i8 %x"),
    "no run of both ends": ("void()", "br label %l  l: br label %l", "br label %l  l: br label %l"),
}  # fmt: skip
HARD = ("i64(i64 %x, i64 %y)", "%a = mul nuw i64 %x, %y  %q = udiv i64 %a, %y  %r = mul i64 %q, %q  ret i64 %r", "%r = mul i64 %x, %x  ret i64 %r")  # fmt: skip

solvers = pytest.mark.parametrize("solver", client.installed())


@solvers
@pytest.mark.parametrize("name", PROVED)
def test_a_right_rewrite_is_proved(name, solver):
    verdict = testing.check_refinement(*pair(*PROVED[name]), 120, tries=0, solver=solver)
    assert (verdict.outcome, verdict.counterexample) == ("proved", None), verdict.reason


@solvers
@pytest.mark.parametrize("name", REFUTED)
def test_a_wrong_rewrite_is_refuted_by_a_replay(name, solver):
    verdict = testing.check_refinement(*pair(*REFUTED[name]), 120, tries=0, solver=solver)
    assert verdict.outcome == "refuted", verdict.reason
    assert verdict.counterexample.source != verdict.counterexample.target
    assert str(pickle.loads(pickle.dumps(verdict))) == str(verdict)


@pytest.mark.parametrize("name", UNPROVED)
def test_what_prevents_a_proof_is_named(name):
    verdict = testing.check_refinement(*pair(*UNPROVED[name]), 120, tries=0)
    assert verdict.outcome == "unknown" and name in verdict.reason, verdict


def test_a_loop_that_is_cut_short_gives_a_bound():
    target = "%c = icmp eq i8 %x, 0  %r = select i1 %c, i8 1, i8 %x  ret i8 %r"
    verdict = testing.check_refinement(*pair("i8(i8 %x)", COUNT.format("%x"), target), 120, tries=0)
    assert verdict.outcome == "bounded" and "the turns of each loop are at most 16" in verdict.reason


@pytest.mark.parametrize("source", ["ret i64 %a", "%r = and i64 %a, 4096  ret i64 %r"])
def test_an_address_that_the_source_may_have_is_no_counterexample(source):
    functions = pair("i64()", f"%s = alloca i32  %a = ptrtoint ptr %s to i64  {source}", "ret i64 4096")
    assert testing.check_refinement(*functions, tries=20).outcome == "tested"


def test_a_branch_on_a_frozen_value_does_not_explain_undef():
    calls = "a: call void @event(i32 0)  ret void  b: call void @event(i32 1)  ret void"
    source = f"%c = freeze i1 undef  br i1 %c, label %a, label %b  {calls}"
    target = "%x = zext i1 undef to i32  call void @event(i32 %x)  ret void"
    assert testing.check_refinement(*pair("void()", source, target), 120, tries=0).outcome != "proved"


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("%r = udiv i8 1, %x  ret i8 %r", "(i8 %x) speculatable { %r = udiv i8 1, %x  ret i8 %r"),
        ("ret i8 %x", "(i8 zeroext %x) { ret i8 %x"),
        ('(i8 %x) "no-builtins" { call ptr @malloc(i64 4)  ret i8 0', '(i8 %x) "no-builtins" { ret i8 0'),
    ],
)
def test_equal_runs_do_not_prove_what_no_run_shows(source, target):
    assert testing.check_refinement(*pair("i8(i8 %x)", source, target), 120, tries=300).outcome != "proved"


def test_an_unseen_variable_confirms_no_other_difference():
    source = "store i32 0, ptr @limit  %a = sext i2 %x to i16  %r = freeze i16 %a  ret i16 %r"
    target = "%a = freeze i2 %x  %r = sext i2 %a to i16  ret i16 %r"
    assert testing.check_refinement(*pair("i16(i2 %x)", source, target), 120, tries=300).outcome != "refuted"


def test_checking_against_an_empty_module_is_bad_input(tmp_path, capsys):
    (tmp_path / "a.ll").write_text("define i8 @f() { ret i8 0 }")
    (tmp_path / "b.ll").write_text("")
    assert main(["check", str(tmp_path / "a.ll"), str(tmp_path / "b.ll")]) == 1
    assert "defines no function" in capsys.readouterr().err


def test_a_function_needs_no_name():
    source, target = irpy.parse("define i8 @0() { ret i8 0 }  define i8 @1() { ret i8 1 }").functions
    assert testing.check_refinement(source, target).outcome == "refuted"


def test_plain_values_are_preferred():
    source, target = pair("i32(i32 %x, i32 %y)", "ret i32 0", "%r = and i32 %x, %y  ret i32 %r")
    found = testing.check_refinement(source, target, tries=0).counterexample
    assert found.arguments[0] & found.arguments[1]


def test_a_verdict_has_no_truth_value():
    with pytest.raises(irpy.IRTypeError, match="outcome"):
        bool(testing.check_refinement(*pair("i1()", "ret i1 0", "ret i1 0")))


@pytest.fixture
def no_solver(monkeypatch):
    monkeypatch.setattr(client, "installed", list)


def test_without_a_solver_it_searches(no_solver):
    verdict = testing.check_refinement(*pair(*PROVED["a wide identity"]), tries=50)
    assert (
        verdict.outcome == "tested" and "runs were compared" in verdict.reason and "[prove]" in verdict.reason
    )
    assert testing.check_refinement(*pair(*PROVED["inlining"])).outcome in ("proved", "tested")
    assert (
        testing.check_refinement(
            *pair("i4(i4 noundef %x)", "%r = or i4 %x, %x  ret i4 %r", "ret i4 %x")
        ).outcome
        == "proved"
    )
    with pytest.raises(irpy.MissingExtraError, match="z3-solver"):
        testing.check_refinement(*pair(*HARD), solver="z3")


def test_a_source_that_is_always_undefined_is_no_obstacle(no_solver):
    functions = pair("i64(i64 %x)", "unreachable", "ret i64 0")
    assert testing.find_counterexample(*functions, tries=50) is None
    assert "undefined on all" in testing.check_refinement(*functions, tries=50).reason


def test_a_proof_says_when_the_source_is_always_undefined():
    verdict = testing.check_refinement(*pair("i64(i64 %x)", "unreachable", "ret i64 0"), tries=0)
    assert verdict.outcome == "proved" and "undefined on every input" in verdict.reason


@pytest.mark.parametrize(
    "options", [{"timeout": 0}, {"timeout": float("nan")}, {"tries": -1}, {"solver": "cvc5"}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(irpy.IRValueError):
        testing.check_refinement(*pair(*HARD), **options)


def test_structs_of_one_name_may_differ():
    source, target = (
        irpy.parse(f"%T = type {{ {it} }}  define %T @f(%T %x) {{ ret %T %x }}").function("f")
        for it in ("i8", "i9, i8")
    )
    assert testing.check_refinement(source, target).outcome == "unknown"


@solvers
def test_a_hard_question_runs_out_of_time(solver):
    verdict = testing.check_refinement(*pair(*HARD), 0.5, tries=20, solver=solver)
    assert verdict.outcome == "tested" and "out of time" in verdict.reason


@pytest.mark.parametrize(("number", "words"), [(signal.SIGSEGV, "crashed"), (signal.SIGSTOP, "out of time")])
def test_a_solver_that_crashes_or_hangs_costs_one_proof(number, words, monkeypatch):
    ask = client._Worker.ask

    def signal_and_ask(worker, *query):
        os.kill(worker._process.pid, number)
        return ask(worker, *query)

    with monkeypatch.context() as patch:
        patch.setattr(client._Worker, "ask", signal_and_ask)
        assert words in testing.check_refinement(*pair(*HARD), 1, tries=0).reason
    assert testing.check_refinement(*pair(*PROVED["a wide identity"]), 120, tries=0).outcome == "proved"


def test_ctrl_c_ends_the_solver(monkeypatch):
    ask, asked = client._Worker.ask, []

    def ask_and_interrupt(worker, *query):
        asked.append(worker._process)
        threading.Timer(0.2, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]).start()
        return ask(worker, *query)

    monkeypatch.setattr(client._Worker, "ask", ask_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        testing.check_refinement(*pair(*HARD), 10**5, tries=0)
    assert [it.poll() for it in asked] == [-signal.SIGKILL]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it ends at its time limit")
@pytest.mark.parametrize("delay", [0, 1])
def test_the_solver_ends_with_a_killed_parent(delay):
    code = f"""if True:
        import os, signal, sys, time, irpy
        from irpy._solvers import client
        send = client.messages.send
        def send_and_die(pipe, query):
            send(pipe, query)
            print(next(iter(client._workers))._process.pid, flush=True)
            time.sleep({delay})
            sys.stdin.read()
            os.kill(os.getpid(), signal.SIGKILL)
        client.messages.send = send_and_die
        from irpy.testing import check_refinement
        check_refinement(*(irpy.parse(it).function("f") for it in sys.argv[1:]), 10**5, tries=0)"""
    command = [sys.executable, "-c", code, *(str(it.module) for it in pair(*HARD))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        worker = os.pidfd_open(int(parent.stdout.readline()))
    has_ended = select.select([worker], [], [], 60)[0]
    if not has_ended:
        signal.pidfd_send_signal(worker, signal.SIGKILL)
    os.close(worker)
    assert has_ended


def test_check_pass_finds_with_the_solver_what_no_search_would():
    def fold(function):
        for inst in function.instructions:
            if inst.opcode == "icmp":
                inst.replace_all_uses_with(inst.type.zero)

    text = "define i1 @f(i64 noundef %x) { %a = lshr i64 %x, 7  %b = xor i64 %a, %x  %c = mul i64 %b, 3  %r = icmp eq i64 %c, 123456789012345  ret i1 %r }"
    with pytest.raises(testing.Miscompile):
        testing.check_pass(fold, seeds=[irpy.parse(text)], max_examples=5)


def test_the_command_takes_a_file_with_src_and_tgt():
    text = "define i8 @src(i8 %x) { ret i8 %x }  define i8 @tgt(i8 %x) { %r = and i8 %x, 127  ret i8 %r }"
    done = subprocess.run(
        [sys.executable, "-m", "irpy", "check", "-"], input=text, capture_output=True, text=True
    )
    assert done.returncode == 1 and done.stdout.startswith("@src: refuted") and "[1/1] @src" in done.stderr
    assert done.stdout.endswith("0 proved, 0 bounded, 0 tested, 1 refuted, 0 unknown\n")


def test_the_command_takes_two_modules(tmp_path, capfd):
    before, after = tmp_path / "before.ll", tmp_path / "after.ll"
    before.write_text(
        "define i8 @f(i8 %x) { %r = add i8 %x, 0  ret i8 %r }  define void @gone() { ret void }  define internal void @own() { ret void }"
    )
    after.write_text("define i8 @f(i8 %x) { ret i8 %x }")
    assert main(["check", str(before), str(after)]) == 0
    lines = capfd.readouterr().out.splitlines()
    assert [it.split(": ")[:2] for it in lines[:-1]] == [["@f", "proved"], ["@gone", "unknown"]]
    assert lines[-1] == "1 proved, 0 bounded, 0 tested, 0 refuted, 1 unknown"
    assert main(["check", str(before)]) == main(["check", str(before), str(after), "-f", "absent"]) == 1
    assert "@src and @tgt" in capfd.readouterr().err
