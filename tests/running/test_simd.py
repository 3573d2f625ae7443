"""Every operation on every vector that fills a register: Cranelift lacks a few, on some targets only."""

import itertools

import pytest

import irpy

INTEGER = "add sub mul udiv sdiv urem srem shl lshr ashr and_ or_ xor".split()
FLOAT = "fadd fsub fmul fdiv frem".split()
INTEGER_INTRINSICS = "smin smax umin umax uadd.sat sadd.sat usub.sat ssub.sat".split()
FLOAT_INTRINSICS = "minimum maximum minnum copysign".split()
UNARY_FLOAT_INTRINSICS = "sqrt fabs floor ceil trunc rint nearbyint roundeven".split()
TYPES = ["<16 x i8>", "<8 x i16>", "<4 x i32>", "<2 x i64>", "<4 x float>", "<2 x double>"]


def results(b, x, y):
    is_float, ty = x.type.is_fp_or_fp_vector, x.type
    for opcode, right in itertools.product(FLOAT if is_float else INTEGER, [y, ty.const(3)]):
        yield getattr(b, opcode)(x, right)
    for name in FLOAT_INTRINSICS if is_float else INTEGER_INTRINSICS:
        yield b.intrinsic(name, [x, y])
    for name in UNARY_FLOAT_INTRINSICS if is_float else ["ctpop"]:
        yield b.intrinsic(name, [x])
    for predicate in (
        ["olt", "one", "ueq", "uge", "uno"] if is_float else ["eq", "ne", "slt", "sge", "ult", "uge"]
    ):
        yield b.select((b.fcmp if is_float else b.icmp)(predicate, x, y), x, y)
    yield b.fneg(x) if is_float else b.sub(ty.zero, x)
    yield b.shufflevector(x, y, [(5 * lane + 1) % (2 * ty.length) for lane in range(ty.length)])


def every_operation(text):
    m = irpy.Module("simd")
    ty = m.context.parse_type(text)
    f = m.add_function("f", m.context.function_type(m.context.void, [ty, ty, m.context.ptr]))
    b = irpy.Builder(f.add_block("entry"))
    for index, value in enumerate(results(b, *f.args[:2])):
        b.store(value, b.gep(ty, f.args[2], [index]), align=1)
    b.ret()
    return m, ty


@pytest.mark.parametrize("text", TYPES)
def test_machine_code_agrees_with_the_interpreter(native, text):
    m, ty = every_operation(text)
    x, y = (tuple(itertools.islice(itertools.cycle(lanes), ty.length)) for lanes in ([100, 7, 3], [5, 7, 2]))
    got, wanted = bytearray(1024), bytearray(1024)
    native(m)["f"](x, y, got)
    irpy.compile(m, backend="interpreter")["f"](x, y, wanted)
    assert got == wanted and any(got)


@pytest.mark.parametrize("text", TYPES)
@pytest.mark.parametrize("processor", ["x86_64", "aarch64"])
def test_each_target_has_code_for_them(text, processor, tmp_path):
    for level in (0, 2):
        irpy.emit_object(
            every_operation(text)[0], tmp_path / "f.o", triple=f"{processor}-linux-gnu", opt_level=level
        )
        assert (tmp_path / "f.o").read_bytes().startswith(b"\x7fELF")
