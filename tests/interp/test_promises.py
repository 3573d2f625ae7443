"""Promises about memory and progress: each broken one is undefined, and no kept one is."""

import errno
import math
import shutil
import subprocess

import pytest
from interpreting import function, load

import irpy

PRELUDE = """
@g = global i32 0
@box = global ptr null
@seven = constant i32 7
declare ptr @malloc(i64)
declare void @free(ptr)
declare i64 @strlen(ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.experimental.noalias.scope.decl(metadata)
define void @set(ptr %p) { store i32 1, ptr %p  ret void }
define i32 @get(ptr %p) { %v = load i32, ptr %p  ret i32 %v }
!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!"pair", !2, i64 0, !2, i64 4}
!5 = !{!"another root"}
!6 = !{!"another int", !5, i64 0}
!7 = !{!"header", !2, i64 0, !2, i64 4}
!10 = !{!1, !1, i64 0}
!11 = !{!2, !2, i64 0}
!12 = !{!3, !3, i64 0}
!13 = !{!4, !2, i64 0}
!14 = !{!4, !2, i64 4}
!15 = !{!6, !6, i64 0}
!16 = !{!7, !2, i64 4}
!20 = distinct !{!20}
!21 = distinct !{!21, !20}
!22 = !{!21}
!30 = distinct !{!30, !31}
!31 = !{!"llvm.loop.mustprogress"}
"""
VIA_MEMORY = "store ptr %p, ptr @box; %r = load ptr, ptr @box"
SPIN = "br label %loop; loop:; br label %loop"
DECLARE = "call void @llvm.experimental.noalias.scope.decl(metadata !22)"
SCOPED = "store i32 1, ptr %p, !alias.scope !22"


def typed(*tags):
    *stores, last = (f", !tbaa !{tag}" if tag else "" for tag in tags)
    return "; ".join([*(f"store i32 1, ptr %p{tag}" for tag in stores), f"load i32, ptr %p{last}"])


# The attributes of @callee, those of its first parameter, and its body. Both parameters point to one heap block.
BROKEN = {
    "readonly": ("", "readonly", "call void @set(ptr %p)", "readonly"),
    "readonly through memory": ("", "readonly", f"{VIA_MEMORY}; store i32 1, ptr %r", "readonly"),
    "writeonly": ("", "writeonly", "call i64 @strlen(ptr %p)", "writeonly"),
    "readnone": ("", "readnone", "load i32, ptr %p", "readnone"),
    "a variable under argmem": ("memory(argmem: readwrite)", "", "call void @set(ptr @g)", r"memory\("),
    "an argument without argmem": ("memory(readwrite, argmem: read)", "", "store i32 1, ptr %q", r"memory\("),
    "a stored copy": ("", "captures(none)", "store ptr %p, ptr @box", "captures"),
    "a copy by memcpy": ("", "captures(none)", "%s = alloca ptr; store ptr %p, ptr %s; call void @llvm.memcpy.p0.p0.i64(ptr @box, ptr %s, i64 8, i1 false)", "captures"),
    "noalias": ("", "noalias", "load i32, ptr %q; call void @set(ptr %p)", "noalias"),
    "noalias in one byte": ("", "noalias", "%r = getelementptr i8, ptr %q, i64 3; store i8 1, ptr %r; load i32, ptr %p", "noalias"),
    "nofree": ("nofree", "", "call void @free(ptr %q)", "nofree"),
    "a nofree argument": ("", "nofree", "call void @free(ptr %p)", "nofree"),
    "a call's readonly": ("", "", "call void @set(ptr readonly %p)", "readonly"),
    "a call's memory": ("", "", "call i32 @get(ptr %p) memory(none)", r"memory\("),
    "tail": ("", "", "%s = alloca i32; tail call void @set(ptr %s)", "tail call"),
    "another scalar type": ("", "", typed(11, 12), "tbaa"),
    "another field": ("", "", typed(13, 14), "tbaa"),
    "a scope": ("", "", f"{SCOPED}; load i32, ptr %q, !noalias !22", "!noalias"),
    "willreturn": ("willreturn", "", f"{SPIN}; end:", "willreturn"),
    "mustprogress": ("mustprogress", "", f"store i32 1, ptr @g; {SPIN}; end:", "mustprogress"),
    "a loop that must progress": ("", "", f"{SPIN}, !llvm.loop !30; end:", "mustprogress"),
    "more alignment than a slot has": ("", "", "%s = alloca i64, align 4; store i64 1, ptr %s, align 8", "misaligned"),
}  # fmt: skip
KEPT = {
    "a write through another pointer": ("", "readonly", "call i32 @get(ptr %p); call void @set(ptr %q)"),
    "own slots and constants": ("memory(none)", "", "%s = alloca i32; call void @set(ptr %s); call i32 @get(ptr @seven)"),
    "an argument that went through a slot": ("memory(argmem: write)", "", "%s = alloca ptr; store ptr %p, ptr %s; %r = load ptr, ptr %s; call void @set(ptr %r)"),
    "a temporary copy": ("", "captures(none)", f"{VIA_MEMORY}; call void @set(ptr %r); store ptr null, ptr @box"),
    "a comparison": ("", "captures(none)", "%c = icmp eq ptr %p, %q; store i1 %c, ptr @g; call void @set(ptr %p)"),
    "a copy of the other pointer": ("", "captures(none)", "call void @set(ptr %p); store ptr %q, ptr @box"),
    "noalias with only reads": ("", "noalias", "call i32 @get(ptr %p); call i32 @get(ptr %q)"),
    "noalias on other bytes": ("", "noalias", "%r = getelementptr i8, ptr %q, i64 4; call void @set(ptr %r); call void @set(ptr %p)"),
    "noalias through memory": ("", "noalias", f"{VIA_MEMORY}; call void @set(ptr %r); load i32, ptr %p"),
    "noalias through an integer": ("", "noalias", "%i = ptrtoint ptr %p to i64; %r = inttoptr i64 %i to ptr; call void @set(ptr %r); load i32, ptr %p"),
    "freeing its own block": ("nofree", "", "%r = call ptr @malloc(i64 1); call void @free(ptr %r)"),
    "a slot after a tail call": ("", "", "%s = alloca i32; tail call void @set(ptr %p); call void @set(ptr %s)"),
    "a store retypes": ("", "", typed(11, 12, 12)),
    "a plain store untypes": ("", "", typed(11, None, 12)),
    "char": ("", "", f"{typed(11, 10)}; {typed(10, 12)}"),
    "a field as a scalar": ("", "", f"{typed(14, 11)}; {typed(11, 13)}"),
    "structs that begin alike": ("", "", typed(14, 16)),
    "another root": ("", "", typed(11, 15)),
    "a scope that begins anew": ("", "", f"{DECLARE}; {SCOPED}; {DECLARE}; load i32, ptr %q, !noalias !22"),
}  # fmt: skip


def caller(attributes, parameter, body):
    callee = f"define void @callee(ptr {parameter} %p, ptr %q) {attributes} {{ {body}; ret void }}"
    body = "%p = call ptr @malloc(i64 8); store i64 0, ptr %p; call void @callee(ptr %p, ptr %p); ret void"
    return function("void ()", body, PRELUDE + callee.replace(";", "\n"), fuel=100_000)


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_promise_is_undefined(name):
    *case, words = BROKEN[name]
    f = caller(*case)
    for _ in range(2):
        with pytest.raises(irpy.UndefinedBehavior, match=words):
            f()


def test_a_copy_that_may_keep_only_the_address_reaches_nothing():
    keep = "define void @keep(ptr captures(address) %p) { store ptr %p, ptr @box  ret void }"
    body = "%p = alloca i32; call void @keep(ptr %p); %r = load ptr, ptr @box; load i32, ptr %r; ret void"
    with pytest.raises(irpy.UndefinedBehavior, match="captures"):
        function("void ()", body, PRELUDE + keep)()


@pytest.mark.parametrize("name", KEPT)
def test_a_kept_promise_is_not(name):
    assert caller(*KEPT[name])() is None


@pytest.mark.parametrize(
    ("attributes", "body"),
    [
        ("", SPIN),
        ("mustprogress", "br label %loop; loop:; load volatile i32, ptr @g; br label %loop"),
        ("willreturn", "br label %loop; loop:; %v = load i32, ptr @g; %w = add i32 %v, 1; store i32 %w, ptr @g; br label %loop"),
        ("", "br label %outer; outer:; br label %inner; inner:; br i1 false, label %inner, label %next, !llvm.loop !30; next:; br label %outer"),
    ],
)  # fmt: skip
def test_a_run_that_is_not_shown_to_break_a_promise_just_runs_out_of_fuel(attributes, body):
    with pytest.raises(irpy.OutOfFuel):
        caller(attributes, "", f"{body}; end:")()


def test_a_promise_ends_with_its_call():
    program = load(f"""{PRELUDE}
        define ptr @keep(ptr noalias readonly %p) {{ store ptr %p, ptr @box  ret ptr %p }}
        define i32 @f() {{
          %s = alloca i32
          %a = call ptr @keep(ptr %s)
          %b = load ptr, ptr @box
          call i32 @sum(ptr %s, ptr %a, ptr %b)
          %v = load i32, ptr %s
          ret i32 %v
        }}
        define i32 @sum(ptr readonly %p, ptr %a, ptr %b) {{
          call void @set(ptr %a)
          call void @set(ptr %b)
          %v = call i32 @get(ptr %p)
          ret i32 %v
        }}""")
    assert program["f"]() == 1


@pytest.mark.parametrize(
    ("declaration", "call", "code"),
    [
        ("i64 @strtol(ptr, ptr, i32)", "(ptr @huge, ptr null, i32 10)", errno.ERANGE),
        ("i64 @strtol(ptr, ptr, i32)", "(ptr @huge, ptr null, i32 1)", errno.EINVAL),
        ("i64 @strtoul(ptr, ptr, i32)", "(ptr @huge, ptr null, i32 10)", errno.ERANGE),
        ("double @strtod(ptr, ptr)", "(ptr @huge, ptr null)", 0),
        ("float @strtof(ptr, ptr)", "(ptr @tiny, ptr null)", errno.ERANGE),
        ("double @sqrt(double)", "(double -1.0)", errno.EDOM),
        ("double @sqrt(double)", "(double -1.0) memory(none)", 0),
        ("double @sqrt(double)", "(double 0.0)", 0),
        ("double @log(double)", "(double 0.0)", errno.ERANGE),
        ("double @exp(double)", "(double -1.0e4)", errno.ERANGE),
        ("ptr @malloc(i64)", "(i64 -1)", errno.ENOMEM),
    ],
)
def test_errno_is_set(declaration, call, code):
    extra = f"""@huge = constant [21 x i8] c"{"9" * 20}\\00"  @tiny = constant [6 x i8] c"1e-99\\00"
        declare ptr @__errno_location()  declare {declaration}"""
    body = f"call {declaration.partition('(')[0]}{call}; %e = call ptr @__errno_location(); %r = load i32, ptr %e; ret i32 %r"
    assert function("i32 ()", body, extra)() == code


CORRECT_C = """
#include <stdlib.h>
#include <string.h>
struct node { struct node *next; int key; float weight; };
union bits { float f; unsigned u; };
static void axpy(int n, float *restrict y, const float *restrict x) { for (int i = 0; i < n; i++) y[i] += 2 * x[i]; }
__attribute__((noinline)) void shift(int n, float *restrict y, const float *restrict x) { axpy(n, y, x); }
__attribute__((noinline)) void smooth(int n, int *a, int *b) {
  for (int turn = 0; turn < 5; turn++) {
    for (int i = 0; i < n; i++) a[i] = b[i] * 3 + turn;
    int *t = a; a = b; b = t;
  }
}
__attribute__((noinline)) int total(const struct node *n) { return n ? n->key + 2 * total(n->next) : 0; }
__attribute__((noinline)) unsigned pun(union bits *b, float f) { b->f = f; return b->u; }
__attribute__((noinline)) struct node copy(struct node n) { n.key++; return n; }
double f(int n) {
  float v[40]; int a[40], b[40]; struct node *list = 0; union bits u;
  for (int i = 0; i < 40; i++) v[i] = a[i] = b[i] = i;
  shift(n, v, v + n); axpy(n, v + n, v); smooth(n, a, b);
  for (int i = 0; i < n; i++) { struct node *it = malloc(sizeof *it); *it = (struct node){list, a[i], v[i]}; list = it; }
  double r = total(list) + copy(*list).key + v[n] + (pun(&u, 2) >> 30);
  while (list) { struct node *next = list->next; memcpy(&list->key, v, 4); free(list); list = next; }
  return r;
}
"""


@pytest.mark.skipif(not shutil.which("clang-22"), reason="needs clang-22")
def test_correct_c_keeps_what_clang_promises_for_it():
    def run(*options):
        command = ["clang-22", *options, "-S", "-emit-llvm", "-o", "-", "-x", "c", "-"]
        text = subprocess.run(command, input=CORRECT_C, text=True, capture_output=True, check=True).stdout
        return [load(text)["f"](n) for n in (1, 8, 16, 19)]

    expected = run("-O0")
    assert all(map(math.isfinite, expected))
    assert run("-O2") == run("-O2", "-Xclang", "-disable-llvm-passes") == run("-Os") == expected


@pytest.mark.parametrize(("function", "parameter"), [("memory(argmem: write)", ""), ("", "writeonly")])
def test_write_only_memory_gives_back_only_what_was_written(function, parameter):
    module = irpy.parse(f"""
    define i8 @pick(ptr {parameter} %p, i64 %i) {function} {{
      store i8 7, ptr %p  %at = getelementptr i8, ptr %p, i64 %i  %r = load i8, ptr %at  ret i8 %r
    }}
    define i8 @f(i64 %i) {{ %s = alloca i16  store i16 0, ptr %s  %r = call i8 @pick(ptr %s, i64 %i)  ret i8 %r }}""")
    pick = irpy.compile(module, backend="interpreter")["f"]
    assert pick(0) == 7
    assert pick(1) is irpy.POISON
