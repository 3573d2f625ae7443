"""A small language with functions, loops and arrays, from source to machine code, with a REPL.

    fn primes(n) {
        let composite = array(n); let count = 0;
        for i in 2..n {
            if composite[i] { continue; }
            count = count + 1;
            let j = i * i;
            while j < n { composite[j] = 1; j = j + i; }
        }
        return count;
    }
    print(primes(1000));

Numbers are 64-bit integers. An array lives until its function returns, a parameter written `a[]` takes one,
and `len(a)` is its length. Run `python language.py FILE`, or give no file for the REPL, where functions
last for the session and variables for one input. The compiler makes one pass, building IR as it parses.
Each input is a program of its own, which calls the functions of earlier ones directly.
"""

import argparse
import contextlib
import importlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar, get_args

import irpy

TOKEN = re.compile(r"\s+|#.*|(\d+|[A-Za-z_]\w*|\.\.|[<>=!]=|\S)", re.ASCII)
KEYWORDS = set("fn let if else while for in return break continue and or not array len print".split())
COMPARISONS: dict[str, irpy.IntPredicate] = {
    "<": "slt",
    "<=": "sle",
    ">": "sgt",
    ">=": "sge",
    "==": "eq",
    "!=": "ne",
}
ARITHMETIC: dict[str, irpy.Opcode] = {"+": "add", "-": "sub", "*": "mul", "/": "sdiv", "%": "srem"}
PRECEDENCE = {"or": 1, "and": 2, **dict.fromkeys(COMPARISONS, 3), "+": 4, "-": 4, "*": 5, "/": 5, "%": 5}
LONGEST_ARRAY = 100_000

Item = TypeVar("Item")


class LanguageError(Exception):
    pass


class Array(NamedTuple):
    data: irpy.Value
    length: irpy.Value


class Compiler:
    """Adds the functions in `source` to `module`, and its other statements to a function `main.input`."""

    def __init__(self, module: irpy.Module, earlier: irpy.Module, source: str) -> None:
        self.module = module
        self.earlier = earlier
        self.ctx = module.context
        self.i64 = self.ctx.i64
        lines = enumerate(source.splitlines(), 1)
        self.tokens = [(token, number) for number, line in lines for token in TOKEN.findall(line) if token]
        self.position = 0
        self.main = module.add_function("main.input", self.ctx.function_type(self.i64, []))
        self.b = irpy.Builder(self.main.add_block("entry"))
        self.scopes: list[dict[str, irpy.Variable | Array]] = [{}]
        self.loop_depth = 0
        while self.peek():
            self.function() if self.accept("fn") else self.statement(shows_value=True)
        self.b.ret(0)

    # Tokens

    def peek(self) -> str:
        return self.tokens[self.position][0] if self.position < len(self.tokens) else ""

    def next(self) -> str:
        token = self.peek()
        self.position += 1
        return token

    def accept(self, token: str) -> bool:
        return self.peek() == token and bool(self.next())

    def expect(self, token: str) -> str:
        if (found := self.next()) != token:
            raise self.error(f"expected '{token}', found '{found or 'the end'}'")
        return token

    def name(self, wanted: str = "a name") -> str:
        token = self.next()
        if not token.isidentifier() or token in KEYWORDS:
            raise self.error(f"expected {wanted}, found '{token or 'the end'}'")
        return token

    def listed(self, item: Callable[[], Item]) -> list[Item]:
        items: list[Item] = []
        self.expect("(")
        while not self.accept(")"):
            if items:
                self.expect(",")
            items.append(item())
        return items

    def error(self, message: str) -> LanguageError:
        return LanguageError(f"line {self.tokens[min(self.position, len(self.tokens)) - 1][1]}: {message}")

    # Statements

    def function(self) -> None:
        name = self.name()
        if f"fn.{name}" in self.module or f"fn.{name}" in self.earlier:
            raise self.error(f"'{name}' is already defined")
        parameters = self.listed(lambda: (self.name(), self.accept("[") and bool(self.expect("]"))))
        types = [ty for _, is_array in parameters for ty in ([self.ctx.ptr] * is_array + [self.i64])]
        f = self.module.add_function(f"fn.{name}", self.ctx.function_type(self.i64, types))
        outer = self.b, self.scopes
        self.b, self.scopes = irpy.Builder(f.add_block("entry")), [{}]
        args = iter(f.args)
        for parameter, is_array in parameters:
            self.bind(parameter, Array(next(args), next(args)) if is_array else next(args))
        self.body()
        self.b.ret(0)
        self.b, self.scopes = outer

    def body(self) -> None:
        """A function's block. Inside a structured form, the builder drops whatever follows a `return`."""
        with self.b.if_(self.ctx.i1.const(True)):
            self.block()

    def block(self, /, **names: irpy.Value) -> None:
        self.expect("{")
        self.scopes.append({})
        for name, value in names.items():
            self.bind(name, value)
        while not self.accept("}"):
            self.statement() if self.peek() else self.expect("}")
        self.scopes.pop()

    def loop_body(self, /, **names: irpy.Value) -> None:
        self.loop_depth += 1
        self.block(**names)
        self.loop_depth -= 1

    def statement(self, shows_value: bool = False) -> None:
        b = self.b
        if self.accept("if"):
            return self.conditional()
        if self.accept("while"):
            with b.while_(self.condition):
                return self.loop_body()
        if self.accept("for"):
            name, _, start, _, stop = (
                self.name(),
                self.expect("in"),
                self.number(),
                self.expect(".."),
                self.number(),
            )
            with b.for_range(start, stop) as i:
                return self.loop_body(**{name: i})
        if self.accept("let"):
            name, _, initial = self.name(), self.expect("="), self.expression()
            self.bind(name, initial)
        elif self.accept("return"):
            if b.block.function == self.main:
                raise self.error("'return' outside a function")
            b.ret(self.number())
        elif self.peek() in ("break", "continue"):
            keyword = self.next()
            if not self.loop_depth:
                raise self.error(f"'{keyword}' outside a loop")
            b.break_() if keyword == "break" else b.continue_()
        elif self.accept("print"):
            for value in self.listed(self.number):
                self.host("show", value)
        elif self.is_assignment():
            self.assignment()
        else:
            value = self.number()
            if shows_value and not self.peek():
                self.host("show", value)
        if self.peek() not in ("", "}"):
            self.expect(";")

    def conditional(self) -> None:
        with self.b.if_(self.condition()):
            self.block()
        if self.accept("else"):
            with self.b.else_():
                self.conditional() if self.accept("if") else self.block()

    def is_assignment(self) -> bool:
        rest = (token for token, _ in self.tokens[self.position :])
        return next((token for token in rest if token in ("=", ";", "}")), "") == "="

    def assignment(self) -> None:
        target = self.look_up(self.name())
        if isinstance(target, Array):
            address, _, value = self.element(target), self.expect("="), self.number()
            self.b.store(value, address)
        else:
            self.expect("=")
            target.set(self.number())

    def bind(self, name: str, value: irpy.Value | Array) -> None:
        self.scopes[-1][name] = (
            value if isinstance(value, Array) else self.b.variable(self.i64, value, name=name)
        )

    def look_up(self, name: str) -> irpy.Variable | Array:
        for scope in reversed(self.scopes):
            if name in scope:
                return scope[name]
        raise self.error(f"unknown name '{name}'")

    # Expressions

    def condition(self) -> irpy.Value:
        return self.b.icmp("ne", self.number(), 0)

    def number(self, above: int = 0) -> irpy.Value:
        return self.as_number(self.expression(above))

    def as_number(self, value: irpy.Value | Array) -> irpy.Value:
        if isinstance(value, Array):
            raise self.error("expected a number, found an array")
        return value

    def expression(self, above: int = 0) -> irpy.Value | Array:
        b = self.b
        left = self.operand()
        while PRECEDENCE.get(self.peek(), 0) > above:
            operator, left = self.next(), self.as_number(left)
            if operator in ("and", "or"):
                result = b.variable(self.i64, left)
                with b.if_(b.icmp("ne" if operator == "and" else "eq", left, 0)):
                    result.set(self.number(PRECEDENCE[operator]))
                left = result.get()
            elif operator in COMPARISONS:
                left = b.zext(
                    b.icmp(COMPARISONS[operator], left, self.number(PRECEDENCE[operator])), self.i64
                )
            else:
                left = b.binary(ARITHMETIC[operator], left, self.number(PRECEDENCE[operator]))
        return left

    def operand(self) -> irpy.Value | Array:
        b = self.b
        if self.peek().isdecimal():
            if len(digits := self.next()) > 19 or int(digits) >= 2**63:
                raise self.error(f"{digits} is too large")
            return self.i64.const(int(digits))
        if self.accept("-"):
            return b.sub(0, self.number(PRECEDENCE["*"]))
        if self.accept("not"):
            return b.zext(b.icmp("eq", self.number(PRECEDENCE["and"]), 0), self.i64)
        if self.accept("("):
            value, _ = self.expression(), self.expect(")")
            return value
        if self.accept("array"):
            _, length, _ = self.expect("("), self.number(), self.expect(")")
            return self.new_array(length)
        if self.accept("len"):
            _, value, _ = self.expect("("), self.expression(), self.expect(")")
            if not isinstance(value, Array):
                raise self.error("expected an array, found a number")
            return value.length
        name = self.name("an expression")
        if self.peek() == "(":
            return self.call(name)
        found = self.look_up(name)
        if not isinstance(found, Array):
            return found.get()
        return b.load(self.i64, self.element(found)) if self.peek() == "[" else found

    def call(self, name: str) -> irpy.Value:
        if f"fn.{name}" in self.earlier:
            self.module.declare(f"fn.{name}", self.earlier.function(f"fn.{name}").function_type)
        if f"fn.{name}" not in self.module:
            raise self.error(f"unknown function '{name}'")
        callee = self.module.function(f"fn.{name}")
        values = [part for v in self.listed(self.expression) for part in (v if isinstance(v, Array) else [v])]
        if [value.type for value in values] != [arg.type for arg in callee.args]:
            takes = " ".join("array" if arg.type.is_pointer else "number" for arg in callee.args)
            listed = ", ".join(takes.replace("array number", "array").split())
            raise self.error(f"wrong arguments for '{name}', which takes ({listed})")
        return self.b.call(callee, values)

    def new_array(self, length: irpy.Value) -> Array:
        b = self.b
        with b.if_(b.icmp("ugt", length, LONGEST_ARRAY)):
            self.host("bad_length", length)
        data = b.alloca(self.i64, count=length)
        b.intrinsic("memset", [data, self.ctx.i8.zero, b.mul(length, 8), self.ctx.i1.zero])
        return Array(data, length)

    def element(self, array: Array) -> irpy.Value:
        _, index, _ = self.expect("["), self.number(), self.expect("]")
        with self.b.if_(self.b.icmp("uge", index, array.length)):
            self.host("bad_index", index, array.length)
        return self.b.gep(self.i64, array.data, [index], inbounds=True)

    def host(self, name: str, *values: irpy.Value) -> None:
        signature = self.ctx.function_type(self.ctx.void, [self.i64] * len(values))
        self.b.call(self.module.declare(name, signature), values)


# An exception in a callback stops the compiled code and reaches whoever called it.


def bad_index(index: int, length: int) -> None:
    raise LanguageError(f"index {index} is outside an array of {length}")


def bad_length(length: int) -> None:
    raise LanguageError(f"an array's length must be 0 to {LONGEST_ARRAY}, not {length}")


class Session:
    def __init__(self, backend: irpy.Backend = "cranelift", show: Callable[[int], object] = print) -> None:
        self.module = irpy.Module("session")
        self.backend = backend
        self.symbols: dict[str, object] = {
            "show": show,
            "bad_index": bad_index,
            "bad_length": bad_length,
        }

    def run(self, source: str) -> None:
        # An input with a mistake adds nothing to the session.
        unit = irpy.Module("input", context=self.module.context)
        try:
            main = Compiler(unit, self.module, source).main
            program = self.compile(unit)
            main.erase()
            self.module.link(unit)
        finally:
            unit.erase()
        program["main.input"]()

    def compile(self, unit: irpy.Module) -> irpy.Program:
        if self.backend == "interpreter":
            # Each interpreted program has a memory of its own, so no array could pass from one to another.
            whole = unit.clone()
            whole.link(self.module)
            return irpy.compile(whole, backend="interpreter", symbols=self.symbols)
        needed = {f.name: self.symbols[f.name] for f in unit.functions if f.name in self.symbols}
        program = irpy.compile(unit, backend=self.backend, symbols=needed)
        self.symbols.update({name: program[name] for name in program if name != "main.input"})
        return program

    def try_to_run(self, source: str) -> bool:
        try:
            self.run(source)
        except (LanguageError, irpy.Trap, RecursionError) as error:
            print(f"error: {error}", file=sys.stderr)
            return False
        return True

    def repl(self) -> None:
        """Reads lines until their braces balance. `:ir` prints the session's module."""
        if sys.stdin.isatty():
            print("`:ir` prints the module, and Ctrl-D ends the session.")
            with contextlib.suppress(ImportError):
                importlib.import_module("readline")
        source = ""
        while True:
            try:
                source += input(("... " if source else ">>> ") if sys.stdin.isatty() else "") + "\n"
                tokens = TOKEN.findall(source)
                if tokens.count("{") <= tokens.count("}"):
                    print(self.module) if source.strip() == ":ir" else self.try_to_run(source)
                    source = ""
            except KeyboardInterrupt:
                print("\ninterrupted", file=sys.stderr)
                source = ""
            except EOFError:
                self.try_to_run(source)
                return


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--backend", default="cranelift", choices=get_args(irpy.Backend))
    args = parser.parse_args()
    session = Session(args.backend)
    if args.file:
        try:
            source = args.file.read_text("utf-8-sig")
        except (OSError, UnicodeError) as error:
            parser.error(f"cannot read the program: {error}")
        return 0 if session.try_to_run(source) else 1
    session.repl()
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
