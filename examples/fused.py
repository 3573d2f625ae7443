"""Compiles a NumPy-style expression to one loop without temporaries, and times it beside NumPy and Numba.

The function is called once with stand-ins for its arrays, and each operation on those builds an instruction.
"""

import argparse
import contextlib
import functools
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

import irpy

Expression = Callable[..., Any]

ARITHMETIC: dict[np.ufunc, irpy.Opcode] = {
    np.add: "fadd",
    np.subtract: "fsub",
    np.multiply: "fmul",
    np.divide: "fdiv",
}
LOGIC: dict[np.ufunc, irpy.Opcode] = {np.bitwise_and: "and", np.bitwise_or: "or", np.bitwise_xor: "xor"}
COMPARISONS: dict[np.ufunc, irpy.FloatPredicate] = {
    np.less: "olt",
    np.less_equal: "ole",
    np.greater: "ogt",
    np.greater_equal: "oge",
    np.equal: "oeq",
    np.not_equal: "une",
}
INTRINSICS: dict[np.ufunc, str] = {
    np.sqrt: "sqrt",
    np.absolute: "fabs",
    np.floor: "floor",
    np.exp: "exp",
    np.log: "log",
    np.sin: "sin",
    np.cos: "cos",
    np.tanh: "tanh",
    np.power: "pow",
    np.maximum: "maximum",
    np.minimum: "minimum",
}


class Element(NDArrayOperatorsMixin):
    """Stands for an array, and holds the IR value of its current element."""

    def __init__(self, builder: irpy.Builder, value: irpy.Value) -> None:
        self.builder = builder
        self.value = value

    def __bool__(self) -> bool:
        raise TypeError("an array has no single truth value: use np.where")

    def number(self, operand: "Element | float") -> irpy.Value:
        double = self.builder.context.double
        if not isinstance(operand, Element):
            return double.const(float(operand))
        if operand.value.type == double:
            return operand.value
        return self.builder.uitofp(operand.value, double)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            return NotImplemented
        b = self.builder
        if ufunc in LOGIC and all(isinstance(operand, Element) for operand in operands):
            return Element(b, b.binary(LOGIC[ufunc], *(operand.value for operand in operands)))
        if ufunc is np.invert:
            return Element(b, b.xor(self.value, True))
        values = [self.number(operand) for operand in operands]
        if ufunc in ARITHMETIC:
            return Element(b, b.binary(ARITHMETIC[ufunc], *values))
        if ufunc in COMPARISONS:
            return Element(b, b.fcmp(COMPARISONS[ufunc], *values))
        if ufunc is np.negative:
            return Element(b, b.fneg(*values))
        if ufunc is np.power and values[1] == self.number(2):
            return Element(b, b.fmul(values[0], values[0]))
        if ufunc in INTRINSICS:
            return Element(b, b.intrinsic(INTRINSICS[ufunc], values))
        return NotImplemented

    def __array_function__(self, function: object, types: object, arguments: Any, options: object) -> Any:
        if function is not np.where or len(arguments) != 3:
            return NotImplemented
        b = self.builder
        condition, then, otherwise = arguments
        if not (isinstance(condition, Element) and condition.value.type == b.context.i1):
            condition = Element(b, b.fcmp("une", self.number(condition), 0.0))
        return Element(b, b.select(condition.value, self.number(then), self.number(otherwise)))


def build(expression: Expression, rank: int, is_array: tuple[bool, ...]) -> irpy.Module:
    """`kernel` takes an array or a double for each argument, and returns a new array."""
    m = irpy.Module(expression.__name__)
    ctx = m.context
    ndarray = ctx.ndarray_type(ctx.double, rank)
    f = m.add_function(
        "kernel", ctx.function_type(ndarray, [ndarray if it else ctx.double for it in is_array])
    )
    b = irpy.Builder(f.add_block("entry"))
    shape, *other_shapes = (b.shape(argument) for argument in f.args if argument.type == ndarray)
    for other in other_shapes:
        for axis, (size, given) in enumerate(zip(shape, other, strict=True)):
            with b.if_(b.icmp("ne", size, given)):
                message = "expected arrays of one shape, given the sizes %ld and %ld on axis %d"
                b.raise_(ValueError, message, [size, given, axis])
    out = b.new_ndarray(ctx.double, shape)
    with contextlib.ExitStack() as loops:
        at = [loops.enter_context(b.for_range(0, size)) for size in shape]
        elements = [Element(b, b.load_item(it, at) if it.type == ndarray else it) for it in f.args]
        b.store_item(elements[0].number(expression(*elements)), out, at)
    b.ret(out)
    return m


def fuse(expression: Expression, backend: irpy.Backend = "cranelift") -> Expression:
    """`expression` as one loop over numbers, and float64 arrays of one shape and any strides."""

    @functools.cache
    def kernel(rank: int, is_array: tuple[bool, ...]) -> irpy.CompiledFunction:
        return irpy.compile(build(expression, rank, is_array), backend=backend)["kernel"]

    @functools.wraps(expression)
    def fused(*arguments: Any) -> Any:
        is_array = tuple(isinstance(argument, np.ndarray) for argument in arguments)
        ranks = {argument.ndim for argument in arguments if isinstance(argument, np.ndarray)}
        if len(ranks) != 1:
            raise ValueError(f"expected arrays of one shape, given the ranks {sorted(ranks)}")
        return np.asarray(kernel(ranks.pop(), is_array)(*arguments))

    return fused


def polynomial(x: Any, y: Any, z: Any) -> Any:
    return 3 * x**2 + 2 * x * y - z * y + 0.5 * z**2 - 1


def distance(x: Any, y: Any, z: Any) -> Any:
    return np.sqrt(x * x + y * y + z * z)


def leaky_clip(x: Any, y: Any, z: Any) -> Any:
    return np.where((x > 0) & (y < z), x * y, 0.01 * x) + np.abs(z)


def damped_wave(x: Any, y: Any, z: Any) -> Any:
    return np.exp(-x * x) * np.sin(y) + np.tanh(z)


EXPRESSIONS = (polynomial, distance, leaky_clip, damped_wave)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1_000_000)
    parser.add_argument("--no-numba", action="store_true")
    args = parser.parse_args()
    compilers: dict[str, Callable[[Expression], Expression]] = {
        "NumPy": lambda f: f,
        "Cranelift": fuse,
        "LLVM": lambda f: fuse(f, "llvm"),
    }
    if not args.no_numba:
        import numba

        compilers["Numba"] = numba.njit

    arrays = tuple(np.random.default_rng(0).normal(size=(3, args.size)))
    print(f"{'':<12}{'':<11}{'first call':>13}{'later calls':>14}")
    for expression in EXPRESSIONS:
        for name, compiler in compilers.items():
            start = time.perf_counter()
            function = compiler(expression)
            result = function(*arrays)
            first = time.perf_counter() - start
            np.testing.assert_allclose(result, expression(*arrays), rtol=1e-12, atol=1e-12)
            later = min(timeit.repeat(functools.partial(function, *arrays), number=1, repeat=7))
            print(f"{expression.__name__:<12}{name:<11}{first * 1e3:10.2f} ms{later * 1e3:11.2f} ms")


if __name__ == "__main__":
    main()
