"""Conventions, attributes, address spaces and floating-point modes are honoured, or refused by name."""

import ctypes
import platform
import shutil
import subprocess

import pytest

import irpy

pytestmark = pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64") or not shutil.which("gcc"),
    reason="needs gcc for Linux on x86-64",
)

LIBRARY = """
#include <execinfo.h>
#include <setjmp.h>
static jmp_buf buffer;
void give_up(void) { longjmp(buffer, 1); }
int attempt(void (*f)(long), long size) { if (setjmp(buffer)) return 1; f(size); return 0; }
#define WIN64 __attribute__((ms_abi))
WIN64 double blend(int a, double b, char c, float d, long e, double f) { return a + b * c + d * e + f; }
double visit(WIN64 double (*f)(int, double, long, float, short)) { return f(1, 2, 3, 4, 5); }
typedef _Float16 Pair __attribute__((vector_size(4)));
float second(Pair pair) { return pair[1]; }
int low_bit(int x) { return x; }
typedef struct { _Alignas(64) long a[9]; } Aligned;
long aligned(long first, Aligned it) {
  void *frames[8];
  long *volatile place = it.a;
  return (long)place % 64 * 1000 + backtrace(frames, 6) * 100 + first + it.a[8];
}
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("library") / "library.so"
    subprocess.run(
        ["gcc", "-O1", "-shared", "-fPIC", "-xc", "-", "-o", path], input=LIBRARY, text=True, check=True
    )
    return path


@pytest.mark.parametrize("backend", ["cranelift", "llvm"])
def test_calls_that_need_more_than_cranelift_has(backend, library):
    module = irpy.parse("""
    declare win64cc double @blend(i32, double, i8, float, i64, double)
    declare double @visit(ptr)
    declare float @second(<2 x half>)
    declare i1 @low_bit(i32)
    declare i64 @aligned(i64, ptr byval([16 x i64]) align 64)
    @items = global [16 x i64] zeroinitializer, align 64
    define win64cc double @visited(i32 %a, double %b, i64 %c, float %d, i16 %e) {
      %small = trunc i64 %c to i8
      %wide = sext i16 %e to i64
      %r = call win64cc double @blend(i32 %a, double %b, i8 %small, float %d, i64 %wide, double 0.5)
      ret double %r
    }
    define double @windows() { %r = call double @visit(ptr @visited)  ret double %r }
    define float @halves() { %r = call float @second(<2 x half> <half 1.0, half 2.5>)  ret float %r }
    define i32 @bit(i32 %x) { %c = call i1 @low_bit(i32 %x)  %r = zext i1 %c to i32  ret i32 %r }
    define i64 @copy() {
      store i64 20, ptr getelementptr (i64, ptr @items, i64 8)
      %r = call i64 @aligned(i64 3, ptr byval([16 x i64]) align 64 @items)
      ret i64 %r
    }""")
    program = irpy.compile(module, backend=backend, libraries=[library])
    assert program["windows"]() == 1 + 2 * 3 + 4 * 5 + 0.5
    assert program["halves"]() == 2.5
    assert [program["bit"](x) for x in (2, 3)] == [0, 1]
    assert program["copy"]() == 623


@pytest.mark.parametrize("backend", ["cranelift", "llvm"])
def test_a_librarys_longjmp_leaves_no_allocas_behind(backend, library):
    module = irpy.parse("""
    declare void @give_up()
    declare i32 @attempt(ptr, i64)
    define void @inner(i64 %size) noinline {
      %room = alloca i8, i64 %size
      store volatile i8 1, ptr %room
      call void @give_up()
      ret void
    }
    define void @outer(i64 %size) {
      %room = alloca i8, i64 %size
      store volatile i8 1, ptr %room
      call void @inner(i64 %size)
      ret void
    }
    define i32 @f(i32 %turns, i64 %size) {
    entry:
      %count = alloca i32, i32 %turns
      store volatile i32 0, ptr %count
      br label %loop
    loop:
      %failed = call i32 @attempt(ptr @outer, i64 %size)
      %old = load volatile i32, ptr %count
      %new = add i32 %old, %failed
      store volatile i32 %new, ptr %count
      %again = icmp ult i32 %new, %turns
      br i1 %again, label %loop, label %done
    done:
      ret i32 %new
    }""")
    f = irpy.compile(module, backend=backend, libraries=[library])["f"]
    # Were they kept, these would pass the limit on dynamic allocas.
    assert f(50, 50 << 20) == 50
    assert [f(1, 100 << 20) for _ in range(3)] == [1, 1, 1]


def calling(declaration, call):
    return f"declare {declaration}\ndefine void @f(ptr %p) {{ call {call}  ret void }}"


REFUSED = {
    "preserve_mostcc": calling("preserve_mostcc void @puts()", "preserve_mostcc void @puts()"),
    "x86_regcallcc": "define void @f(ptr %p) { call x86_regcallcc void %p()  ret void }",
    "coldcc": "@p = global ptr @f  define coldcc void @f() { ret void }",
    "swiftself": calling("void @puts(ptr swiftself)", "void @puts(ptr swiftself %p)"),
    "nest": calling("void @puts(ptr nest)", "void @puts(ptr %p)"),
    "inalloca": "define void @f(ptr inalloca(i32) %p) { ret void }",
    "naked": "define void @f() naked { unreachable }",
    "alignstack": "define void @f() alignstack(32) { ret void }",
    "safestack": "define void @f() safestack { ret void }",
    "no_caller_saved_registers": 'define void @f() "no_caller_saved_registers" { ret void }',
    "prefix": "define void @f() prefix i32 1 { ret void }",
    "over 128 bits": calling("void @puts(<8 x float>)", "void @puts(<8 x float> zeroinitializer)"),
    "lane type": calling("void @puts(<3 x i4>)", "void @puts(<3 x i4> zeroinitializer)"),
    "win64cc with": calling("win64cc void @puts(i128)", "win64cc void @puts(i128 0)"),
    "address space 271": "define void @f(ptr %p) { store ptr addrspace(271) null, ptr %p  ret void }",
    "address space 257": "define i64 @f() { %r = load i64, ptr addrspace(257) null  ret i64 %r }",
    "not aligned": "define i128 @f(ptr %p) { %r = load atomic i128, ptr %p acquire, align 8  ret i128 %r }",
    "ppc_fp128": "define void @f(ptr %p) { %x = load volatile ppc_fp128, ptr %p  ret void }",
    "llvm.set.rounding": "define void @f() { call void @llvm.set.rounding(i32 0)  ret void }",
    "musttail in a variadic": "define void @f(...) { musttail call void (...) @f(...)  ret void }",
    "preserve_nonecc": """
      @table = global [1 x ptr] [ptr @g]
      define preserve_nonecc void @g() { ret void }
      define void @f(ptr %p) {
        store ptr %p, ptr @table
        %callee = load ptr, ptr @table
        call preserve_nonecc void %callee()
        ret void
      }""",
    "asm": 'define i64 @f() { %r = call i64 asm "", "={rsp}"()  ret i64 %r }',
    "inline asm": 'define void @f() { call void asm "nop", ""()  ret void }',
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_what_is_refused(name):
    with pytest.raises(irpy.UnsupportedError, match=f'{name}.*backend="llvm"'):
        irpy.compile(irpy.parse(REFUSED[name]))


@pytest.mark.parametrize("backend", ["cranelift", "llvm"])
@pytest.mark.parametrize("attribute", ["ssp", "sspstrong", "sspreq"])
def test_the_stack_protector_sees_an_overrun(attribute, backend):
    module = irpy.parse(f"""
    define i8 @f(i64 %size) {attribute} {{
      %text = alloca [16 x i8]
      call void @llvm.memset(ptr %text, i8 65, i64 %size, i1 true)
      %first = load volatile i8, ptr %text
      ret i8 %first
    }}""")
    f = irpy.compile(module, backend=backend, checked=False)["f"]
    with pytest.raises(irpy.Trap, match="wrote past a variable"):
        f(20)
    assert f(16) == 65


def test_a_ctypes_function_is_foreign_code_and_python_is_not():
    module = irpy.parse(calling("coldcc void @g(ptr)", "coldcc void @g(ptr null)"))
    seen = []
    irpy.compile(module, symbols={"g": seen.append})["f"](None)
    assert len(seen) == 1
    with pytest.raises(irpy.UnsupportedError, match="coldcc"):
        irpy.compile(module, symbols={"g": ctypes.CDLL(None).free})


def test_any_convention_will_do_within_a_module():
    module = irpy.parse("""
    define internal preserve_nonecc i32 @g(ptr nest %p, i32 %x) noinline { ret i32 %x }
    define i32 @f(i32 %x) { %r = call preserve_nonecc i32 @g(ptr nest null, i32 %x)  ret i32 %r }""")
    assert irpy.compile(module)["f"](7) == 7


@pytest.mark.parametrize(
    ("mode", "is_folded"), [("ieee", True), ("preserve-sign", False), ("dynamic", False)]
)
@pytest.mark.parametrize(
    "body",
    [
        "%x = fmul double 0x0000000000000001, 0x7FE0000000000000",
        "%x = fpext float 0x36A0000000000000 to double",
        "%x = call double @llvm.sqrt(double 0x0000000000000004)",
        "%s = select i1 %c, double 0x0000000000000001, double 1.0  %x = fadd double %s, 0x0000000000000002",
    ],
)
def test_floats_fold_only_in_ieee_mode(body, mode, is_folded):
    module = irpy.parse(
        f'define double @f(i1 %c) "denormal-fp-math"="{mode},{mode}" {{ {body}  ret double %x }}'
    )
    irpy.optimize(module)
    assert any(word in str(module.function("f")) for word in ("fmul", "fpext", "call", "fadd")) != is_folded


@pytest.mark.parametrize(
    ("flag", "local", "is_trusted"), [(1, "", False), (1, "dso_local", True), (0, "", True)]
)
def test_semantic_interposition(flag, local, is_trusted):
    module = irpy.parse(f"""
    @c = {local} constant i32 2
    define {local} i32 @g() {{ ret i32 1 }}
    define i32 @f() {{ %a = call i32 @g()  %b = load i32, ptr @c  %r = add i32 %a, %b  ret i32 %r }}
    !llvm.module.flags = !{{!0}}
    !0 = !{{i32 1, !"SemanticInterposition", i32 {flag}}}""")
    irpy.optimize(module)
    text = str(module.function("f"))
    assert ("call" not in text, "load" not in text) == (is_trusted, is_trusted)
