"""LLVM's integer operations in plain Python, on unsigned values of `n` bits."""

import itertools

POISON, UNDEFINED = "poison", "undefined"


def signed(x, n):
    return x - (x >> (n - 1) << n)


def fits(value, n):
    return -(1 << (n - 1)) <= value < 1 << (n - 1)


def clamp_signed(value, n):
    return max(-(1 << (n - 1)), min(value, (1 << (n - 1)) - 1))


def subsets(*flags):
    return [s for size in range(len(flags) + 1) for s in itertools.combinations(flags, size)]


BINARY_FLAGS = {
    **dict.fromkeys(["add", "sub", "mul", "shl"], subsets("nuw", "nsw")),
    **dict.fromkeys(["udiv", "sdiv", "lshr", "ashr"], subsets("exact")),
    **dict.fromkeys(["urem", "srem", "and", "xor"], subsets()),
    "or": subsets("disjoint"),
}


def binary(op, flags, a, b, n):
    sa, sb = signed(a, n), signed(b, n)
    if op in ("shl", "lshr", "ashr"):
        if b >= n:
            return POISON
        b = sb = 2**b
    if op in ("add", "sub", "mul", "shl"):
        u, s = {"add": (a + b, sa + sb), "sub": (a - b, sa - sb)}.get(op, (a * b, sa * sb))
        return POISON if ("nuw" in flags and u >> n) or ("nsw" in flags and not fits(s, n)) else u
    if op in ("and", "or", "xor"):
        return POISON if "disjoint" in flags and a & b else {"and": a & b, "or": a | b, "xor": a ^ b}[op]
    if op in ("sdiv", "srem"):
        if sb == 0 or not fits(quotient := abs(sa) // abs(sb) * (1 if sa * sb > 0 else -1), n):
            return UNDEFINED
        rest = sa - quotient * sb
    elif b == 0:
        return UNDEFINED
    else:
        quotient, rest = divmod(sa if op == "ashr" else a, b)
    return rest if op.endswith("rem") else POISON if "exact" in flags and rest else quotient


PREDICATES = ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"]


def compare(predicate, flags, a, b, n):
    if "samesign" in flags and (a ^ b) >> (n - 1):
        return POISON
    if predicate[0] == "s":
        a, b = signed(a, n), signed(b, n)
    return {"eq": a == b, "ne": a != b, "gt": a > b, "ge": a >= b, "lt": a < b, "le": a <= b}[predicate[-2:]]


CAST_FLAGS = {"trunc": subsets("nuw", "nsw"), "zext": subsets("nneg"), "sext": subsets()}


def cast(op, flags, a, n, to):
    s = signed(a, n)
    if ("nuw" in flags and a >> to) or ("nsw" in flags and not fits(s, to)) or ("nneg" in flags and s < 0):
        return POISON
    return s if op == "sext" else a


def _sign(value):
    return (value > 0) - (value < 0)


# Of the unsigned and signed operands, and the width.
BINARY_INTRINSICS = {
    "umin": lambda a, b, sa, sb, n: min(a, b),
    "umax": lambda a, b, sa, sb, n: max(a, b),
    "smin": lambda a, b, sa, sb, n: min(sa, sb),
    "smax": lambda a, b, sa, sb, n: max(sa, sb),
    "ucmp": lambda a, b, sa, sb, n: _sign(a - b),
    "scmp": lambda a, b, sa, sb, n: _sign(sa - sb),
    "uadd.sat": lambda a, b, sa, sb, n: min(a + b, 2**n - 1),
    "usub.sat": lambda a, b, sa, sb, n: max(a - b, 0),
    "sadd.sat": lambda a, b, sa, sb, n: clamp_signed(sa + sb, n),
    "ssub.sat": lambda a, b, sa, sb, n: clamp_signed(sa - sb, n),
    "ushl.sat": lambda a, b, sa, sb, n: POISON if b >= n else min(a << b, 2**n - 1),
    "sshl.sat": lambda a, b, sa, sb, n: POISON if b >= n else clamp_signed(sa << b, n),
}

# Of the operand's binary digits, and whether the edge case is poison.
UNARY_INTRINSICS = {
    "ctlz": lambda bits, edge: POISON if edge and "1" not in bits else len(bits) - len(bits.lstrip("0")),
    "cttz": lambda bits, edge: POISON if edge and "1" not in bits else len(bits) - len(bits.rstrip("0")),
    "abs": lambda bits, edge: (
        POISON if edge and bits.rstrip("0") == "1" else abs(signed(int(bits, 2), len(bits)))
    ),
    "ctpop": lambda bits, edge: bits.count("1"),
    "bitreverse": lambda bits, edge: int(bits[::-1], 2),
}

UPDATES = {
    "xchg": lambda a, b, sa, sb, n: b,
    "add": lambda a, b, sa, sb, n: a + b,
    "sub": lambda a, b, sa, sb, n: a - b,
    "and": lambda a, b, sa, sb, n: a & b,
    "nand": lambda a, b, sa, sb, n: ~(a & b),
    "or": lambda a, b, sa, sb, n: a | b,
    "xor": lambda a, b, sa, sb, n: a ^ b,
    "max": BINARY_INTRINSICS["smax"],
    "min": BINARY_INTRINSICS["smin"],
    "umax": BINARY_INTRINSICS["umax"],
    "umin": BINARY_INTRINSICS["umin"],
    "uinc_wrap": lambda a, b, sa, sb, n: 0 if a >= b else a + 1,
    "udec_wrap": lambda a, b, sa, sb, n: b if a == 0 or a > b else a - 1,
    "usub_cond": lambda a, b, sa, sb, n: a - b if a >= b else a,
    "usub_sat": BINARY_INTRINSICS["usub.sat"],
}


def operands(n):
    """Every value of a narrow width, and the edges of a wide one."""
    if n <= 4:
        return range(2**n)
    top = 2 ** (n - 1)
    return sorted(
        {x % 2**n for x in (0, 1, 2, 3, n - 1, n, 2 ** (n // 2), top - 1, top, top + 1, -2, -1, 2**n // 3)}
    )
