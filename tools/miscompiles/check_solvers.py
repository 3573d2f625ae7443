"""On drawn pairs of small width, compare each solver's verdict with that of trying every input."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from random import Random

import irpy
from irpy import testing
from irpy._solvers.client import installed
from irpy.testing import _refinement
from irpy.testing._mutation import mutated

BINARY = {
    **dict.fromkeys(["add", "sub", "mul", "shl"], ["", "", "nuw", "nsw", "nuw nsw"]),
    **dict.fromkeys(["udiv", "sdiv", "lshr", "ashr"], ["", "", "exact"]),
    **dict.fromkeys(["urem", "srem", "and", "xor"], [""]),
    "or": ["", "disjoint"],
}
PREDICATES = "eq ne ugt uge ult ule sgt sge slt sle".split()
INTRINSICS = {
    **dict.fromkeys(
        "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat".split(), "xx"
    ),
    **dict.fromkeys(["abs", "ctlz", "cttz"], "xb"),
    **dict.fromkeys(["ctpop", "bitreverse"], "x"),
    **dict.fromkeys(["fshl", "fshr"], "xxx"),
}


class Writer:
    """The text of one function on integers of `width` bits."""

    def __init__(self, random: Random) -> None:
        self.random, self.width = random, random.randint(2, 4)
        self.type, self.values, self.lines = f"i{self.width}", ["%x", "%y"], []
        self.declarations: set[str] = set()

    def operand(self) -> str:
        constant = self.random.choice([*map(str, range(-2, 2))] * 3 + ["undef", "poison"])
        return self.random.choice([*self.values, self.values[-1], constant])

    def emit(self, text: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def condition(self) -> str:
        flag, predicate = self.random.choice(["", "", "samesign"]), self.random.choice(PREDICATES)
        return self.emit(f"icmp {flag} {predicate} {self.type} {self.operand()}, {self.operand()}")

    def step(self) -> str:
        pick, ty, a, b = self.random.choice, self.type, self.operand(), self.operand()
        match pick(
            ["binary"] * 6 + ["select", "freeze", "cast", "intrinsic", "overflow", "vector", "branch"]
        ):
            case "select":
                return self.emit(f"select i1 {self.condition()}, {ty} {a}, {ty} {b}")
            case "freeze":
                return self.emit(f"freeze {ty} {a}")
            case "cast":
                narrow = self.emit(f"trunc {pick(['', 'nuw', 'nsw'])} {ty} {a} to i{self.width - 1}")
                return self.emit(f"{pick(['zext', 'zext nneg', 'sext'])} i{self.width - 1} {narrow} to {ty}")
            case "intrinsic":
                name, kinds = pick(list(INTRINSICS.items()))
                given = [f"{ty} {self.operand()}" if it == "x" else f"i1 {pick('01')}" for it in kinds]
                return self.call(ty, name, given)
            case "overflow":
                name = f"{pick('su')}{pick(['add', 'sub', 'mul'])}.with.overflow"
                both = self.call(f"{{ {ty}, i1 }}", name, [f"{ty} {a}", f"{ty} {b}"])
                return self.emit(f"sext i1 {self.emit(f'extractvalue {{ {ty}, i1 }} {both}, 1')} to {ty}")
            case "vector":
                vector = self.emit(f"insertelement <2 x {ty}> <{ty} 1, {ty} -2>, {ty} {a}, {ty} {b}")
                return self.emit(f"extractelement <2 x {ty}> {vector}, i8 {pick('01')}")
            case "branch":
                n = len(self.lines)
                self.lines.append(f"br i1 {self.condition()}, label %yes{n}, label %no{n}")
                self.lines += [f"{it}{n}: br label %end{n}" for it in ("yes", "no")] + [f"end{n}:"]
                return self.emit(f"phi {ty} [{a}, %yes{n}], [{b}, %no{n}]")
        opcode, flags = pick(list(BINARY.items()))
        return self.emit(f"{opcode} {pick(flags)} {ty} {a}, {b}")

    def call(self, result: str, name: str, given: list[str]) -> str:
        callee = f"{result} @llvm.{name}.{self.type}"
        self.declarations.add(f"declare {callee}({', '.join(it.split()[0] for it in given)})")
        return self.emit(f"call {callee}({', '.join(given)})")

    def module(self) -> irpy.Module:
        for _ in range(self.random.randint(1, 4)):
            self.values.append(self.step())
        parameters = ", ".join(
            f"{self.type} {self.random.choice(['', 'noundef'])} {it}" for it in ("%x", "%y")
        )
        body = "\n".join([*self.lines, f"ret {self.type} {self.values[-1]}"])
        return irpy.parse(
            "\n".join([*sorted(self.declarations), f"define {self.type} @f({parameters}) {{ {body} }}"])
        )


def drawn_pairs(seed: int) -> Iterator[tuple[irpy.Function, irpy.Function, str]]:
    """Pairs that differ, each with the outcome of trying every input."""
    random = Random(seed)
    while True:
        source = Writer(random).module()
        target = source.clone()
        if random.random() < 0.6:
            irpy.optimize(target, passes=["instcombine", "simplifycfg"])
        if random.random() < 0.6:
            target = mutated(target, random)
        pair = [it.function("f") for it in random.choice([(source, target)] * 3 + [(target, source)])]
        if str(pair[0]) != str(pair[1]):
            outcome = _refinement._check(*pair, _refinement._Effort(20_000, 10, False, "no solver"))[
                0
            ].outcome
            yield pair[0], pair[1], outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    options, counts, faults = parser.parse_args(), Counter[str](), 0
    for source, target, wanted in drawn_pairs(options.seed):
        counts[wanted] += 1
        verdicts = [testing.check_refinement(source, target, 20, tries=0, solver=it) for it in installed()]
        outcomes = {it.outcome for it in verdicts}
        # Where there are too many choices to try, the solvers can only be compared with each other.
        if outcomes >= {"proved", "refuted"} if wanted == "tested" else outcomes != {wanted}:
            faults += 1
            print(f"{source}{target}trying every input: {wanted}", *verdicts, sep="\n", flush=True)
        if counts["proved"] + counts["refuted"] == options.pairs:
            break
    print(f"{dict(counts)}, on {' and '.join(installed())}: {faults} other verdicts")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
