"""The interpreter's C library against the host's, through ctypes."""

import ctypes
import ctypes.util
import itertools
import math
import platform
import random
import struct

import pytest
from interpreting import function

import irpy

libc = ctypes.CDLL(None)
libm = ctypes.CDLL(ctypes.util.find_library("m"))
needs_glibc = pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc", reason="other libraries format differently"
)


def forward(result, name, *parameters, fixed=None):
    """A function that passes its arguments to `name`, of which `fixed` are not variadic."""
    declared = ", ".join([*parameters[:fixed], *["..."] * (fixed is not None)])
    arguments = ", ".join(f"{ty} %a{i}" for i, ty in enumerate(parameters))
    body = f"%r = call {result} ({declared}) @{name}({arguments}); ret {result} %r"
    return function(f"{result} ({arguments})", body, f"declare {result} @{name}({declared})")


def check_formats(ty, ctype, conversions, values):
    snprintf = forward("i32", "snprintf", "ptr", "i64", "ptr", ty, fixed=3)
    rng = random.Random(1)
    for conversion, value in itertools.product(conversions, values):
        for _ in range(6):
            flags = "".join(rng.sample("-+ #0", rng.randrange(3)))
            pattern = f"[%{flags}{rng.choice(['', 1, 9, 30])}{rng.choice(['', '', '.', '.1', '.4', '.25'])}{conversion}]"
            ours, theirs = bytearray(400), ctypes.create_string_buffer(400)
            length = libc.snprintf(theirs, ctypes.c_size_t(400), pattern.encode(), ctype(value))
            assert snprintf(ours, 400, bytearray(pattern.encode() + b"\0"), value) == length, (pattern, value)
            assert ours == theirs.raw, (pattern, value)


@needs_glibc
def test_integer_formats():
    check_formats(
        "i32",
        ctypes.c_int,
        ["d", "u", "x", "X", "o", "hd", "hhu", "c"],
        [0, 1, -1, 65, 300, 2**31 - 1, -(2**31)],
    )
    check_formats("i64", ctypes.c_int64, ["ld", "llu", "zx", "jo"], [0, -1, 2**40, -(2**63)])


@needs_glibc
def test_float_formats():
    rng = random.Random(2)
    edges = [
        0.0,
        -0.0,
        0.5,
        1.5,
        2.5,
        0.1,
        9.9999,
        1e-4,
        9.9e-5,
        123456789.0,
        1e300,
        5e-324,
        -math.inf,
        math.nan,
    ]
    drawn = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(30)]
    check_formats("double", ctypes.c_double, "fegaGEA", edges + drawn)


def test_snprintf_cuts_and_strings_pad():
    snprintf = forward("i32", "snprintf", "ptr", "i64", "ptr", "i32", "ptr", fixed=3)
    out = bytearray(b"#" * 8)
    assert snprintf(out, 7, bytearray(b"%*.2s|%%xyz\0"), -4, bytearray(b"ab")) == 9
    assert out == b"ab  |%\0#"


def test_output_goes_to_pythons_streams(capsys):
    function(
        "void ()",
        "call i32 @puts(ptr @s); call i32 @putchar(i32 33); %e = load ptr, ptr @stderr; call i32 @fputs(ptr @s, ptr %e); ret void",
        '@s = constant [3 x i8] c"hi\\00"\n@stderr = external global ptr\n'
        "declare i32 @puts(ptr)\ndeclare i32 @putchar(i32)\ndeclare i32 @fputs(ptr, ptr)",
    )()
    assert capsys.readouterr() == ("hi\n!", "hi")


WORDS = [b"", b"a", b"ab", b"abc", b"b", b"cab", b"AB", b"\xff"]


@pytest.mark.parametrize("name", ["strcmp", "strcasecmp", "strspn", "strcspn"])
def test_string_comparisons(name):
    ours = forward("i32", name, "ptr", "ptr")
    for a, b in itertools.product(WORDS, repeat=2):
        got, wanted = ours(bytearray(a + b"\0"), bytearray(b + b"\0")), getattr(libc, name)(a, b)
        assert got == wanted or ("cmp" in name and got * wanted > 0)


@pytest.mark.parametrize(
    "name", ["strcpy", "stpcpy", "strcat", "strncpy", "strncat", "memcpy", "strstr", "strpbrk", "strtok"]
)
def test_functions_that_return_pointers(name):
    count = [2] * (name in ("strncpy", "strncat", "memcpy"))
    ours, theirs = forward("ptr", name, "ptr", "ptr", *["i64"] * len(count)), libc[name]
    theirs.restype = ctypes.c_void_p
    for a, b in itertools.product(WORDS, repeat=2):
        mine, other = (ctypes.create_string_buffer(a + b"\0#", 16) for _ in range(2))
        got, wanted = (
            ours(mine, bytearray(b + b"\0\0"), *count),
            theirs(other, b + b"\0", *map(ctypes.c_size_t, count)),
        )
        assert (got and got.value - ctypes.addressof(mine)) == (wanted and wanted - ctypes.addressof(other))
        assert mine.raw == other.raw


def test_numbers_from_text():
    strtol, strtod = forward("i64", "strtol", "ptr", "ptr", "i32"), forward("double", "strtod", "ptr", "ptr")
    libc.strtol.restype, libc.strtod.restype = ctypes.c_int64, ctypes.c_double
    for text in [b"", b" 12x", b"-077", b"+1.5e3", b"1e", b".5.", b"-inf", b"9" * 30, b"z"]:
        assert strtod(bytearray(text + b"\0"), None) == libc.strtod(text, None)
        for base in (0, 10, 16, 36):
            assert strtol(bytearray(text + b"\0"), None, base) == libc.strtol(text, None, base)


@pytest.mark.parametrize(
    ("suffix", "ty", "ctype"), [("", "double", ctypes.c_double), ("f", "float", ctypes.c_float)]
)
def test_math(suffix, ty, ctype):
    for arity, names in enumerate(
        ["sqrt sin exp log floor round cbrt erf tanh", "pow fmod atan2 hypot fmax"], 1
    ):
        for name in names.split():
            ours, theirs = forward(ty, name + suffix, *[ty] * arity), libm[name + suffix]
            theirs.restype, theirs.argtypes = ctype, [ctype] * arity
            for arguments in itertools.product([0.25, 2.5, 40.0], repeat=arity):
                assert ours(*arguments) == pytest.approx(
                    theirs(*arguments), rel=1e-15 if ty == "double" else 3e-7
                )


def test_exit_and_abort():
    with pytest.raises(SystemExit) as stop:
        forward("i32", "exit", "i32")(3)
    assert stop.value.code == 3
    with pytest.raises(irpy.Trap, match="abort"):
        forward("i32", "abort")()
