"""Builds a random, valid module from a seed, over every opcode, flag and type. It is not meant to run."""

import random
from typing import get_args

import irpy

FLOATS = ("half", "bfloat", "float", "double", "x86_fp80", "fp128", "ppc_fp128")
FAST_MATH = ("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn")
INTEGER_FLAGS = {
    **dict.fromkeys(("add", "sub", "mul", "shl"), ("nuw", "nsw")),
    **dict.fromkeys(("udiv", "sdiv", "lshr", "ashr"), ("exact",)),
    **dict.fromkeys(("urem", "srem", "and", "xor"), ()),
    "or": ("disjoint",),
}
FLOAT_OPCODES = ("fadd", "fsub", "fmul", "fdiv", "frem")
NAMES = ("", "", "", "x", "x", "x1", "7", "a b", 'q"', "é", "-", "a.b$")
LINKAGES = ("external", "internal", "private", "weak", "weak_odr", "linkonce", "linkonce_odr")
CONVENTIONS = ("ccc", "ccc", "fastcc", "coldcc", "tailcc", "preserve_mostcc")


def method(builder, opcode):
    return getattr(builder, opcode + "_" if opcode in ("and", "or") else opcode)


class Generator:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.module = irpy.Module("random")
        self.ctx = self.module.context
        self.callees = []

    def pick(self, *options):
        return self.rng.choice(options)

    def some(self, options):
        share = self.pick(0, 0.5, 1)
        return [option for option in options if self.rng.random() < share]

    def switches(self, *names):
        return dict.fromkeys(self.some(names), True)

    def name(self):
        return self.pick(*NAMES)

    def align(self):
        return self.pick(None, None, 1 << self.rng.randrange(33))

    # Types

    def integer(self):
        return self.ctx.int_type(self.pick(1, 8, 16, 32, 64, 128, self.rng.randint(1, 300)))

    def float(self):
        return getattr(self.ctx, self.pick(*FLOATS))

    def pointer(self):
        return self.ctx.pointer_type(address_space=self.pick(0, 0, 0, 1, 270, 272))

    def scalar(self):
        return self.pick(self.integer, self.float, self.pointer)()

    def vector_of(self, scalable=None):
        """A function that makes vectors of one random length."""
        length = self.pick(1, 2, 3, 4, 8)
        scalable = self.rng.random() < 0.25 if scalable is None else scalable
        return lambda element: self.ctx.vector_type(element, length, scalable=scalable)

    def shape(self):
        return self.pick(lambda scalar: scalar, lambda scalar: scalar, self.vector_of())

    def member(self, depth=0):
        if depth < 2 and self.rng.random() < 0.3:
            return self.aggregate(depth + 1, shortest=0)
        return self.pick(self.scalar(), self.scalar(), self.vector_of(scalable=False)(self.scalar()))

    def aggregate(self, depth=0, shortest=1):
        length, kind = self.rng.randint(shortest, 4), self.pick("array", "literal", "named")
        if kind == "array":
            return self.ctx.array_type(self.member(depth), length)
        members, packed = [self.member(depth) for _ in range(length)], self.pick(False, True)
        if kind == "literal":
            return self.ctx.struct_type(members, packed=packed)
        named = self.ctx.named_struct(f"{self.name() or 'S'}{self.rng.getrandbits(40)}")
        named.set_body(members, packed=packed)
        return named

    def any_type(self):
        if self.rng.random() < 0.05:
            return self.ctx.target_ext_type("spirv.Image", types=[self.scalar()], ints=[1, 0])
        return self.pick(self.member, lambda: self.shape()(self.scalar()))()

    # Values

    def constant(self, ty):
        if ty.is_target_ext:
            return ty.poison
        if self.rng.random() < 0.25:
            return self.pick(ty.zero, ty.undef, ty.poison)
        if ty.is_integer:
            return ty.const(self.pick(1, -1, self.rng.getrandbits(ty.width)))
        if ty.is_floating_point:
            if ty.is_ieee_like_fp and self.pick(False, True):
                return ty.from_bits(self.rng.getrandbits(ty.primitive_size_in_bits))
            return ty.const(self.pick(-0.0, 1.0, 0.1, 1e-3, 12345.0, float("inf"), float("nan")))
        if ty.is_pointer:
            return self.pick(ty.zero, *(g for g in self.module.globals if g.type == ty))
        if ty.is_struct:
            return ty.const([self.constant(member) for member in ty.elements])
        if ty.is_vector and (ty.is_scalable or self.rng.random() < 0.3):
            return ty.const(self.constant(ty.element_type))
        return ty.const([self.constant(ty.element_type) for _ in range(ty.length)])

    def value(self, ty):
        known = [value for value in self.scope if value.type == ty]
        if known and self.rng.random() < 0.6:
            return self.pick(*known)
        if self.pick(False, True):
            return self.constant(ty)
        self.scope.append(self.b.load(ty, self.scope[0], name=self.name()))
        return self.scope[-1]

    # Instructions

    def integer_operation(self):
        opcode, ty = self.pick(*INTEGER_FLAGS), self.shape()(self.integer())
        operands, flags = (self.value(ty), self.value(ty)), self.some(INTEGER_FLAGS[opcode])
        if self.pick(False, True):
            return self.b.binary(opcode, *operands, flags=flags, name=self.name())
        return method(self.b, opcode)(*operands, **dict.fromkeys(flags, True), name=self.name())

    def float_operation(self):
        opcode, ty = self.pick("fneg", *FLOAT_OPCODES), self.shape()(self.float())
        operands = [self.value(ty) for _ in range(1 if opcode == "fneg" else 2)]
        return method(self.b, opcode)(*operands, fast_math=self.some(FAST_MATH), name=self.name())

    def comparison(self):
        ty = self.shape()(self.scalar())
        operands = self.value(ty), self.value(ty)
        if ty.is_fp_or_fp_vector:
            predicate = self.pick(*get_args(irpy.FloatPredicate))
            return self.b.fcmp(predicate, *operands, fast_math=self.some(FAST_MATH))
        return self.b.icmp(self.pick(*get_args(irpy.IntPredicate)), *operands, **self.switches("samesign"))

    def cast(self):
        ctx, shape = self.ctx, self.shape()
        narrow = self.integer()
        wide = ctx.int_type(narrow.width + self.rng.randint(1, 64))
        small, large = (
            self.pick(ctx.half, ctx.bfloat, ctx.float),
            self.pick(ctx.double, ctx.x86_fp80, ctx.fp128),
        )
        real, pointer = self.float(), self.pointer()
        opcode, source, target, flags = self.pick(
            ("trunc", wide, narrow, ("nuw", "nsw")),
            ("zext", narrow, wide, ("nneg",)),
            ("sext", narrow, wide, ()),
            ("fptrunc", large, small, FAST_MATH),
            ("fpext", small, large, FAST_MATH),
            ("fptoui", real, narrow, ()),
            ("fptosi", real, narrow, ()),
            ("uitofp", narrow, real, ("nneg",)),
            ("sitofp", narrow, real, ()),
            ("ptrtoint", pointer, narrow, ()),
            ("ptrtoaddr", ctx.ptr, ctx.i64, ()),
            ("inttoptr", narrow, pointer, ()),
            ("bitcast", real, ctx.int_type(real.primitive_size_in_bits), ()),
            ("addrspacecast", pointer, ctx.pointer_type(address_space=5), ()),
        )
        value, chosen = self.value(shape(source)), self.some(flags)
        if self.pick(False, True):
            return self.b.cast(opcode, value, shape(target), flags=chosen)
        options = {"fast_math": chosen} if flags is FAST_MATH else dict.fromkeys(chosen, True)
        return method(self.b, opcode)(value, shape(target), **options)

    def choice(self):
        ty = self.any_type()
        if self.rng.random() < 0.2:
            return self.b.freeze(self.value(ty))
        condition = self.ctx.i1
        if ty.is_vector and self.pick(False, True):
            condition = self.ctx.vector_type(condition, ty.length, scalable=ty.is_scalable)
        flags = self.some(FAST_MATH) if ty.is_fp_or_fp_vector else ()
        return self.b.select(self.value(condition), self.value(ty), self.value(ty), fast_math=flags)

    def memory(self):
        ty, pointer = self.any_type(), self.value(self.pointer())
        options = {"align": self.align(), **self.switches("volatile")}
        match self.pick("alloca", "load", "store", "va_arg"):
            case "alloca":
                count = self.pick(None, 1, 3, self.value(self.integer()))
                in_entry = not isinstance(count, irpy.Instruction) and self.pick(False, True)
                space = self.pick(None, None, 5)
                return self.b.alloca(
                    ty, count=count, align=self.align(), address_space=space, in_entry=in_entry
                )
            case "load":
                return self.b.load(ty, pointer, **options)
            case "store":
                return self.b.store(self.value(ty), pointer, **options)
        return self.b.va_arg(pointer, ty)

    def address(self):
        shape, source = self.shape(), self.member()
        either = lambda ty: self.pick(ty, shape(ty))  # noqa: E731
        indices, inner = [self.value(either(self.integer()))], source
        while inner.is_aggregate and not inner.is_empty and self.rng.random() < 0.8:
            if inner.is_struct:
                indices.append(self.rng.randrange(len(inner.elements)))
                inner = inner.elements[indices[-1]]
            else:
                indices.append(self.pick(-1, 2**40, self.value(either(self.integer()))))
                inner = inner.element_type
        indices = indices[: self.pick(0, 9, 9, 9, 9)]
        pointer = self.value(either(self.pointer()))
        return self.b.gep(source, pointer, indices, **self.switches("inbounds", "nusw", "nuw"))

    def atomic(self):
        ctx, b, pointer = self.ctx, self.b, self.value(self.pointer())
        scope = self.pick(None, None, "singlethread", 'a "scope"')
        options = {"align": self.align(), "syncscope": scope, **self.switches("volatile")}
        integer, real = self.pick(ctx.i8, ctx.i32, ctx.i128), self.pick(ctx.half, ctx.double, ctx.fp128)
        ty, orderings = self.pick(integer, real, ctx.ptr), get_args(irpy.Ordering)
        match self.pick("load", "store", "fence", "cmpxchg", "atomicrmw", "atomicrmw"):
            case "load":
                return b.load(ty, pointer, ordering=self.pick(*orderings[:3], "seq_cst"), **options)
            case "store":
                ordering = self.pick(*orderings[:2], "release", "seq_cst")
                return b.store(self.value(ty), pointer, ordering=ordering, **options)
            case "fence":
                return b.fence(self.pick(*orderings[2:]), syncscope=scope)
            case "cmpxchg":
                ty = self.pick(integer, ctx.ptr)
                options |= self.switches("weak")
                options["failure_ordering"] = self.pick(None, "monotonic", "acquire", "seq_cst")
                return b.cmpxchg(
                    pointer, self.value(ty), self.value(ty), ordering=self.pick(*orderings[1:]), **options
                )
        operation = self.pick(*get_args(irpy.AtomicOperation))
        ty = ty if operation == "xchg" else real if operation[0] == "f" else integer
        return b.atomicrmw(operation, pointer, self.value(ty), ordering=self.pick(*orderings[1:]), **options)

    def lanes(self):
        ty = self.vector_of()(self.scalar())
        vector, index = self.value(ty), self.pick(0, 100, self.value(self.integer()))
        match self.pick("extract", "insert", "shuffle"):
            case "extract":
                return self.b.extractelement(vector, index)
            case "insert":
                return self.b.insertelement(vector, self.value(ty.element_type), index)
        mask = [self.rng.randrange(-1, 2 * ty.length) for _ in range(self.rng.randint(1, 5))]
        if ty.is_scalable:
            mask = [self.pick(0, -1)] * len(mask)
        return self.b.shufflevector(vector, self.value(ty), mask)

    def fields(self):
        inner = whole = self.aggregate()
        path = []
        while inner.is_aggregate and (not path or self.pick(False, True)):
            members = inner.elements if inner.is_struct else [inner.element_type] * inner.length
            if not members:
                break
            path.append(self.rng.randrange(len(members)))
            inner = members[path[-1]]
        if self.pick(False, True):
            return self.b.extractvalue(self.value(whole), path)
        return self.b.insertvalue(self.value(whole), self.value(inner), path)

    def call(self):
        callee = self.pick(*self.callees)
        signature = callee.function_type
        arguments = [self.value(ty) for ty in signature.params]
        arguments += [self.value(self.member()) for _ in range(signature.is_vararg * self.pick(0, 2))]
        flags = self.some(FAST_MATH) if signature.return_type.is_fp_or_fp_vector else ()
        options = {"tail": self.pick(None, None, "tail", "notail"), "fast_math": flags}
        if self.pick(False, True):
            return self.b.call(callee, arguments, **options)
        return self.b.call(self.value(self.ctx.ptr), arguments, type=signature, **options)

    def intrinsic(self):
        ctx, shape = self.ctx, self.shape()
        integer, real, false = shape(self.integer()), shape(self.float()), ctx.i1.zero
        name, parts = self.pick(
            (self.pick("smax", "umin", "sadd.sat", "umul.with.overflow"), [integer] * 2),
            (self.pick("abs", "ctlz", "cttz"), [integer, false]),
            (self.pick("ctpop", "bitreverse"), [integer]),
            (self.pick("fshl", "fshr"), [integer] * 3),
            (self.pick("sqrt", "fabs", "floor", "sin", "exp2"), [real]),
            (self.pick("pow", "copysign", "minnum", "maximum"), [real] * 2),
            (self.pick("fma", "fmuladd"), [real] * 3),
            (self.pick("memcpy", "memmove"), [self.pointer(), self.pointer(), ctx.i64, false]),
            ("memset", [self.pointer(), ctx.i8, ctx.i32, false]),
            (self.pick("vector.reduce.add", "vector.reduce.umax"), [self.vector_of()(self.integer())]),
            ("vector.reduce.fadd", [real.scalar_type, self.vector_of()(real.scalar_type)]),
            ("assume", [ctx.i1]),
        )
        return self.b.intrinsic(name, [self.value(p) if isinstance(p, irpy.Type) else p for p in parts])

    KINDS = (integer_operation, cast) * 3 + (float_operation, comparison, choice, memory, address)
    KINDS += (atomic, lanes, fields, call, intrinsic)

    def terminator(self, targets):
        b, result = self.b, self.b.block.function.return_type
        match self.pick("ret", "br", "cond_br", "cond_br", "switch", "indirectbr", "unreachable"):
            case "ret":
                b.ret(None if result.is_void else self.value(result))
            case "br":
                b.br(self.pick(*targets))
            case "cond_br":
                b.cond_br(self.value(self.ctx.i1), self.pick(*targets), self.pick(*targets))
            case "switch":
                ty = self.integer()
                cases = sorted({self.rng.getrandbits(ty.width) for _ in range(self.rng.randrange(4))})
                b.switch(self.value(ty), self.pick(*targets), [(c, self.pick(*targets)) for c in cases])
            case "indirectbr":
                b.indirectbr(self.pick(self.value(self.ctx.ptr), targets[0].address), self.some(targets))
            case "unreachable":
                b.unreachable()

    # Functions and the module

    def signature(self, *first):
        parameters = [*first, *(self.any_type() for _ in range(self.rng.randrange(4)))]
        result = self.pick(self.ctx.void, self.float(), self.any_type())
        return self.ctx.function_type(result, parameters, vararg=self.rng.random() < 0.2)

    def define(self, name):
        signature = self.signature(self.ctx.ptr)
        convention = "ccc" if signature.is_vararg else self.pick(*CONVENTIONS)
        f = self.module.add_function(name, signature, calling_convention=convention)
        self.callees.append(f)
        for argument in f.args:
            argument.name = self.name()
        blocks = [f.add_block(self.name()) for _ in range(self.rng.randint(2, 6))]
        self.b = irpy.Builder(blocks[0], fold=False)
        # A block sees its own values and the entry's, so any edges between the blocks are valid.
        visible, self.scope = {}, list(f.args)
        for block in blocks:
            self.b.position_at_end(block)
            for _ in range(self.rng.randrange(12)):
                made = self.pick(*self.KINDS)(self)
                if not made.type.is_void:
                    self.scope.append(made)
            self.terminator(blocks[1:])
            visible[block] = self.scope
            self.scope = list(visible[blocks[0]])
        for block in blocks:
            if block.predecessors:
                self.add_phi(block, visible)
        f.linkage = self.pick(*LINKAGES)

    def add_phi(self, block, visible):
        ty = self.pick(*visible[block.predecessors[0]]).type
        self.b.position_before(block.instructions[0])
        phi = self.b.phi(
            ty, fast_math=self.some(FAST_MATH) if ty.is_fp_or_fp_vector else (), name=self.name()
        )
        incoming = {}
        for source in block.predecessors:
            candidates = [value for value in visible[source] if value.type == ty]
            phi.add_incoming(incoming.setdefault(source, self.pick(self.constant(ty), *candidates)), source)

    def build(self):
        ctx, m = self.ctx, self.module
        for index in range(self.rng.randrange(4)):
            ty = self.member()
            options = {
                "align": self.align(),
                "address_space": self.pick(None, 1),
                **self.switches("constant"),
            }
            if self.rng.random() < 0.8:
                options |= {"initializer": self.constant(ty), "linkage": self.pick(*LINKAGES)}
            m.add_global(f"{self.name()}g{index}", ty, **options)
        self.callees.append(m.declare("declared", self.signature()))
        if self.rng.random() < 0.1:
            m.add_global("hidden", ctx.named_struct("Opaque"))
            m.declare("llvm.x86.tilezero.internal", ctx.function_type(ctx.x86_amx, [ctx.i16, ctx.i16]))
            m.declare("llvm.call.preallocated.setup", ctx.function_type(ctx.token, [ctx.i32]))
            m.declare("llvm.read_register.i64", ctx.function_type(ctx.i64, [ctx.metadata]))
        for index in range(self.rng.randint(1, 3)):
            self.define(f"{self.name()}f{index}")
        return m


def random_module(seed):
    return Generator(seed).build()
