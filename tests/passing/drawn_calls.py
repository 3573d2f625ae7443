"""Draws signatures of plain IR, as a module of callees and one of callers that any code generator can compile.

Each callee prints its arguments, and each caller the result. Values are loaded from variables, and printed as bytes.
"""

import random
import struct

SCALARS = "i1 i8 i16 i32 i64 i64 ptr float double double half bfloat i128 fp128 i24 i48 i96 i192 i256".split()
LANES = "i8 i16 i32 i64 half bfloat float double ptr".split()
PRINTER = """
#include <stdio.h>
#include <string.h>
_Alignas(128) unsigned char shown[4096];
void show(int call, int place, long size) {
  printf("call %d, value %d: ", call, place);
  for (long i = 0; i < size; i++) printf("%02x", shown[i]);
  puts("");
  fflush(stdout);
  memset(shown, 0, sizeof shown);
}
void call_all(void);
int main(void) { call_all(); }
"""
SHARED = """
@shown = external global [4096 x i8], align 128
declare void @show(i32, i32, i64)
!llvm.ident = !{!0}
!0 = !{!"LLVM's own rule is meant"}
"""


def spell(ty):
    match ty:
        case ("vector", count, lane):
            return f"<{count} x {lane}>"
        case ("array", count, item):
            return f"[{count} x {spell(item)}]"
        case ("struct", *fields):
            return "{" + ", ".join(map(spell, fields)) + "}"
    return ty


def size_of(ty):
    return f"ptrtoint (ptr getelementptr ({spell(ty)}, ptr null, i64 1) to i64)"


class Drawer:
    def __init__(self, seed, is_x86):
        self.random = random.Random(seed)
        self.is_x86 = is_x86
        self.scalars = SCALARS + ["x86_fp80"] * is_x86

    def vector(self):
        if self.random.random() < 0.1:
            return ("vector", self.random.choice([2, 4, 8, 16]), "i1")
        lane = self.random.choice(LANES)
        odd_lengths = [3, 6, 12] if self.is_x86 or lane not in ("i64", "ptr") else []
        return ("vector", self.random.choice([1, 2, 2, 4, 4, 8, 16, *odd_lengths]), lane)

    def type(self, depth=0):
        kind = self.random.random()
        if kind < 0.55 or depth == 2:
            return self.random.choice(self.scalars)
        if kind < 0.72:
            return self.vector()
        if kind < 0.86:
            return ("array", self.random.randint(1, 4), self.type(depth + 1))
        return ("struct", *(self.type(depth + 1) for _ in range(self.random.randint(1, 4))))

    def constant(self, ty):
        bits, number = self.random.getrandbits, self.random.randint(-999, 999) / 8
        match ty:
            case ("vector" | "array" as kind, count, item):
                items = ", ".join(f"{spell(item)} {self.constant(item)}" for _ in range(count))
                return f"<{items}>" if kind == "vector" else f"[{items}]"
            case ("struct", *fields):
                return "{" + ", ".join(f"{spell(it)} {self.constant(it)}" for it in fields) + "}"
            case "float" | "double":
                return "0x" + struct.pack(">d", number).hex()
            case "half" | "bfloat":
                return f"0x{'H' if ty == 'half' else 'R'}{0x3000 | bits(11):04X}"
            case "fp128":
                return f"0xL{bits(128):032X}"
            case "x86_fp80":
                return f"0xK{0x3F00 | bits(8):04X}{1 << 63 | bits(63):016X}"
            case "ptr":
                return f"inttoptr (i64 {bits(63)} to ptr)"
        return str(bits(int(ty[1:])))

    def parameter(self):
        """Its type in memory, and its type and attributes in a signature."""
        ty, kind = self.type(), self.random.random()
        if kind < 0.1:
            align = self.random.choice([1, 8, 16] + [32, 64] * self.is_x86)
            return ty, f"ptr byval({spell(ty)}) align {align}"
        if ty in ("i1", "i8", "i16", "i24"):
            return ty, f"{ty} {self.random.choice(['', 'signext', 'zeroext'])}"
        if ty[0] == "array" and kind < 0.4 and not self.is_x86:
            return ty, f"{spell(ty)} alignstack({self.random.choice([8, 16])})"
        return ty, spell(ty)

    def call(self, number):
        """The text of a callee, that of its caller, and its signature."""
        parameters = [self.parameter() for _ in range(self.random.randint(0, 12))]
        result, convention = self.type(), self.random.choice(["ccc", "ccc", "ccc", "fastcc"])
        returned, name = spell(result), f"@callee{number}"
        signature = f"{convention} {returned} {name}({', '.join(it for _, it in parameters)})"

        def show(ty, value, place):
            return (
                f"store {spell(ty)} {value}, ptr @shown\n"
                f"call void @show(i32 {number}, i32 {place}, i64 {size_of(ty)})\n"
            )

        callee = f"@result{number} = global {returned} {self.constant(result)}\n"
        named = ", ".join(f"{passed} %a{at}" for at, (_, passed) in enumerate(parameters))
        callee += f"define {convention} {returned} {name}({named}) {{\n"
        variables, loads, arguments = "", "", []
        for at, (ty, passed) in enumerate(parameters):
            variable = f"@argument{number}.{at}"
            variables += f"{variable} = global {spell(ty)} {self.constant(ty)}, align 128\n"
            if "byval" in passed:
                callee += f"%v{at} = load {spell(ty)}, ptr %a{at}, align 1\n" + show(ty, f"%v{at}", at)
                arguments.append(f"{passed} {variable}")
            else:
                callee += show(ty, f"%a{at}", at)
                loads += f"%a{at} = load {spell(ty)}, ptr {variable}\n"
                arguments.append(f"{passed} %a{at}")
        callee += f"%r = load {returned}, ptr @result{number}\nret {returned} %r\n}}\n"
        caller = (
            f"{variables}declare {signature}\ndefine void @caller{number}() {{\n{loads}"
            f"%r = call {convention} {returned} {name}({', '.join(arguments)})\n"
            f"{show(result, '%r', -1)}ret void\n}}\n"
        )
        return callee, caller, signature


def draw(seed, count, is_x86):
    """The callees' module, the callers' module, and the signatures."""
    drawer = Drawer(seed, is_x86)
    callees, callers, signatures = zip(*(drawer.call(number) for number in range(count)), strict=True)
    calls = "".join(f"call void @caller{number}()\n" for number in range(count))
    callers = [*callers, f"define void @call_all() {{\n{calls}ret void\n}}\n"]
    return SHARED + "".join(callees), SHARED + "".join(callers), signatures
