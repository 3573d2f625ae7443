"""Which arrays a pointer takes: the type that its function computes with, and exact layouts."""

import ctypes
import platform
import random
import shutil
import subprocess

import numpy as np
import pytest

import irpy

DTYPES = ["f2", "f4", "f8", "i2", "i4", "i8", ">f8", ">i4", "?"]
ANY = set(DTYPES)


def takes(function, *arguments):
    try:
        function(*arguments)
    except (irpy.IRTypeError, irpy.IRValueError):
        return False
    return True


def accepted(function):
    return {dtype for dtype in DTYPES if takes(function, np.zeros(256, dtype))}


BODIES = {
    "returned": ("%v = load double, ptr %p  call void @sink(double %v)", {"f8"}),
    "stored": ("%v = call double @source()  store double %v, ptr %p", {"f8"}),
    "vector": ("%v = load <4 x i32>, ptr %p, align 1  %w = add <4 x i32> %v, %v", {"i4"}),
    "atomic": ("atomicrmw add ptr %p, i16 1 seq_cst", {"i2"}),
    "masked": (
        """%v = call <2 x float> @llvm.masked.load(ptr %p, <2 x i1> splat (i1 1), <2 x float> poison)
        %w = fneg <2 x float> %v""",
        {"f4"},
    ),
    "helper": ("%q = call ptr @next(ptr %p)  %v = call half @get(ptr %q)  %w = fneg half %v", {"f2"}),
    "bitcast": ("%v = load i32, ptr %p  %b = bitcast i32 %v to float  %w = fneg float %b", {"i4", "f4"}),
    "silent beside a type": (
        """%b = load i8, ptr %p  %c = add i8 %b, 1  store i32 0, ptr %p  %w = load i64, ptr %p  store i64 %w, ptr %p
        call void @llvm.memset(ptr %p, i8 0, i64 8, i1 0)  %v = load float, ptr %p  %n = fneg float %v""",
        {"f4"},
    ),
    "two types": (
        "%v = load i64, ptr %p  %w = add i64 %v, 1  %x = load float, ptr %p  %y = fneg float %x",
        ANY,
    ),
    "copied through a helper": ("%v = call half @get(ptr %p)  store half %v, ptr %p", ANY),
    "another caller's use": ("%q = call ptr @next(ptr %p)", ANY),
    "chosen constants": ("%v = select i1 true, i64 1, i64 2  store i64 %v, ptr %p", ANY),
    "wide": ("%v = load i128, ptr %p, align 8  %w = add i128 %v, 1", ANY),
}


@pytest.mark.parametrize("name", BODIES)
def test_what_says_something_of_the_type(build, name):
    body, expected = BODIES[name]
    module = f"""
        declare void @sink(double)
        declare double @source()
        define internal ptr @next(ptr %p) {{ %q = getelementptr i8, ptr %p, i64 8  ret ptr %q }}
        define internal half @get(ptr %p) {{ %v = load half, ptr %p  ret half %v }}
        define double @other(ptr %p) {{ %q = call ptr @next(ptr %p)  %v = load double, ptr %q  ret double %v }}
        define void @f(ptr %p) {{ {body}  ret void }}"""
    f = build(module, symbols={"sink": id, "source": float})["f"]
    assert accepted(f) == expected


def test_what_stands_for_the_type(build):
    program = build("""
        define double @f(ptr %p) { %v = load double, ptr %p  ret double %v }
        define i32 @g(ptr %p) { %v = load i32, ptr %p  ret i32 %v }""")
    f, data = program["f"], np.array([1.5, 2.5])
    record = np.array([(1.5, 2)], np.dtype("f8,i4", align=True))
    same = [data.view(kind) for kind in ("u1", "i1", "c16", "V8", "S16")]
    assert {f(it) for it in [*same, data.tobytes(), record, memoryview(data.view("i8")).cast("B")]} == {1.5}
    assert program["g"](np.array([7], "u4")) == 7
    for wrong in [
        data.view("c8"),
        data.view("f4,f4"),
        (ctypes.c_float * 2)(),
        ctypes.pointer(ctypes.c_int64()),
    ]:
        with pytest.raises(irpy.IRTypeError, match=r"argument 1 \(%p\): expected a .* double"):
            f(wrong)


C_FUNCTIONS = {
    "sum": ("double *p", "double s = 0; for (int i = 0; i < n; i++) s += *p++; out = s;", {"f8"}),
    "scale": ("int *p", "for (int i = 0; i < n; i++) *at(p, i) *= 3;", {"i4"}),
    "fill": ("float *p", "for (int i = 0; i < n; i++) p[i] = i;", {"f4"}),
    "swap": ("long *p", "long t = p[0]; p[0] = p[n]; p[n] = t;", ANY),
    "clear": ("long *p", "p[0] = 0; p[2] = -1; memmove(p + 4, p, n);", ANY),
    "either": ("void *p", "out = n > 3 ? *(double *)p : *(float *)p;", "f8"),
    "either_used": ("void *p", "out = n > 3 ? *(double *)p + 1 : *(float *)p;", ANY),
    "mixed": ("struct { int a; double b; } *p", "p->b += p->a;", ANY),
    "in_union": ("union { double d; long l; } *p", "if (n) p->d *= 2; else p->l++;", ANY),
    "by_value": ("struct pair *p", "out = product(*p);", "i4"),
    "bits": ("float *p", "int b; float x = *p; memcpy(&b, &x, 4); out = b >> 3;", "f4"),
    "cast_bits": ("float *p", "union { float f; int i; } u = {*p}; out = u.i + 1;", "f4"),
    "hashed": ("void *p", "long w; memcpy(&w, p, 8); out = w * 31;", ANY),
    "compared": ("int *p", "out = memcmp(p, p + 4, 8) == 0;", ANY),
    "by_table": ("void *p", "if (n > 9) out = *(double *)p; else table[0](p);", "f4"),
    "by_variable": ("void *p", "if (n > 9) out = *(double *)p; else { saved = p; later(); }", "i2"),
    "exchanged": ("_Atomic double *p", "*p += n;", "f8"),
}
C_HELPERS = """
#include <string.h>
struct pair { int a, b; };
double out;
int n = 8;
void *saved;
static int *at(int *p, int i) { return p + i; }
__attribute__((noinline)) int product(struct pair x) { return x.a * x.b; }
__attribute__((noinline)) void later(void) { out = *(short *)saved; }
static void one_float(void *p) { out = *(float *)p; }
void (*table[])(void *) = {one_float};
"""


@pytest.mark.skipif(not shutil.which("clang-22"), reason="needs clang-22")
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_code_from_clang(level):
    source = C_HELPERS + "".join(f"void {name}({it[0]}) {{ {it[1]} }}\n" for name, it in C_FUNCTIONS.items())
    command = ["clang-22", "-w", level, "-S", "-emit-llvm", "-xc", "-", "-o", "-"]
    text = subprocess.run(command, input=source, text=True, capture_output=True, check=True).stdout
    program = irpy.compile(irpy.parse(text))
    for name, (_, _, expected) in C_FUNCTIONS.items():
        found = accepted(program[name])
        assert expected in found if isinstance(expected, str) else found == expected, name


def typed(ty):
    module = irpy.parse("define void @f(ptr %p) { ret void }")
    module.function("f").args[0].buffer_type = module.context.parse_type(ty)
    return irpy.compile(module, backend="interpreter")["f"]


def aligned(shape, dtype, skew=0):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    room = np.zeros(size + 128, "u1")
    return room[(skew - room.ctypes.data) % 64 :][:size].view(dtype).reshape(shape)


SCALARS = [
    ("i8", ctypes.c_int8),
    ("i16", ctypes.c_int16),
    ("float", ctypes.c_float),
    ("double", ctypes.c_double),
]


def draw_struct(rng, depth):
    """A type's text, and the same type for ctypes."""
    members = []
    for _ in range(rng.randint(1, 3)):
        text, kind = draw_struct(rng, depth - 1) if depth and rng.random() < 0.4 else rng.choice(SCALARS)
        members.append((f"[2 x {text}]", kind * 2) if rng.random() < 0.3 else (text, kind))
    fields = [(f"m{index}", kind) for index, (_, kind) in enumerate(members)]
    return "{" + ", ".join(text for text, _ in members) + "}", type(
        "S", (ctypes.Structure,), {"_fields_": fields}
    )


def test_records_are_taken_exactly_where_their_offsets_agree():
    rng, refused = random.Random(1), 0
    for _ in range(400):
        text, kind = draw_struct(rng, 2)
        f, dtype = typed(text), np.dtype(kind)
        assert takes(f, (kind * 2)()) and takes(f, aligned(2, dtype)), text
        formats, offsets = map(list, zip(*dtype.fields.values(), strict=True))
        for index, end in enumerate([*offsets[1:], dtype.itemsize]):
            if offsets[index] + formats[index].itemsize < end:
                moved = [at + (other == index) for other, at in enumerate(offsets)]
                layout = {
                    "names": dtype.names,
                    "formats": formats,
                    "offsets": moved,
                    "itemsize": dtype.itemsize,
                }
                assert not takes(f, aligned(2, np.dtype(layout))), text
                refused += 1
    assert refused > 100


def test_a_vector_has_its_stride_and_its_alignment():
    three, eight = typed("<3 x float>"), typed("<8 x float>")
    shapes = [(5, 4), (3,), (4, 3), (12,)]
    assert [takes(three, aligned(shape, "f4")) for shape in shapes] == [True, True, False, False]
    assert [takes(eight, aligned((2, 8), "f4", skew)) for skew in (0, 32, 16)] == [True, True, False]
    assert takes(typed("<16 x i1>"), aligned(3, "u2")) and not takes(typed("<16 x i1>"), aligned(16, "?"))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="long double differs")
def test_long_double_is_one_of_the_wide_floats():
    assert takes(typed("x86_fp80"), aligned(2, "g")) and not takes(typed("fp128"), aligned(2, "g"))
    assert takes(typed("fp128"), aligned(2, "V16"))
