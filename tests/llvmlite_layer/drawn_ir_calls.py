"""Draws a sequence of `ir` calls. A seed gives the same calls with either library, and a valid module in the end."""

import random

FAST = ["fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"]
OPERATORS = ["<", "<=", "==", "!=", ">=", ">"]


class Drawer:
    def __init__(self, ir, seed):
        self.ir, self.r = ir, random.Random(seed)
        self.m = ir.Module("drawn", context=ir.Context())
        self.i1, self.i8, self.i32, self.i64 = map(ir.IntType, (1, 8, 32, 64))
        self.ints = [self.i1, self.i8, ir.IntType(16), self.i32, self.i64, ir.IntType(37), ir.IntType(128)]
        self.floats = [ir.HalfType(), ir.FloatType(), ir.DoubleType()]
        self.named = self.m.context.get_identified_type("Node x")
        self.fields = [self.i32, self.named.as_pointer(), ir.DoubleType()]
        # What is put off until the module is otherwise whole.
        self.later = [lambda: self.named.set_body(*self.fields)]
        self.variables, self.functions = [], []
        self.steps = [getattr(self, it) for it in sorted(dir(self)) if it.startswith("step_")]

    def chance(self, share=0.3):
        return self.r.random() < share

    def some(self, words, most=2):
        return self.r.sample(words, self.r.randint(0, min(most, len(words))))

    def name(self):
        return self.r.choice(["", "", "", "x", "x.1", "7", 'a "b"', "é"])

    def sooner_or_later(self, action):
        self.later.append(action) if self.chance(0.5) else action()

    def scalar(self):
        return self.r.choice(self.ints + self.floats)

    def vector(self, lanes=None):
        return self.ir.VectorType(self.r.choice(lanes or self.ints + self.floats), self.r.choice([2, 4]))

    def aggregate(self, depth=1):
        if self.chance(0.5):
            return self.ir.ArrayType(self.type(depth), self.r.randint(1, 3))
        return self.ir.LiteralStructType(
            [self.type(depth) for _ in range(self.r.randint(1, 3))], self.chance()
        )

    def type(self, depth=2):
        kind = self.r.randrange(7 if depth else 3)
        if kind < 3:
            return self.scalar()
        if kind == 3:
            return self.vector()
        if kind == 4:
            return self.r.choice([self.scalar(), self.named]).as_pointer()
        return self.aggregate(depth - 1)

    def constant(self, ty):
        ir, r = self.ir, self.r
        if self.chance(0.1):
            return ty(None if isinstance(ty, ir.VectorType) else r.choice([None, ir.Undefined]))
        if isinstance(ty, ir.IntType):
            bits = ty.width
            return ir.Constant(ty, r.choice([0, 1, -1, 2**bits - 1, -(2 ** (bits - 1)), r.getrandbits(bits)]))
        if ty in self.floats:
            return ty(r.choice([0, -0.0, 0.1, 3, float("inf"), float("nan"), r.uniform(-999, 999), 1e-40]))
        if isinstance(ty, ir.PointerType):
            if self.variables and self.chance(0.6):
                variable = r.choice(self.variables)
                return (variable.gep([self.i32(r.randrange(3))]) if self.chance() else variable).bitcast(ty)
            return self.i64(r.randrange(99)).inttoptr(ty) if self.chance() else ty(None)
        if isinstance(ty, ir.ArrayType) and ty.element == self.i8:
            return ty(bytearray(r.randbytes(ty.count)))
        return ty([self.constant(it) for it in ty.elements])

    def value(self, ty):
        known = [it for it in self.values if str(it.type) == str(ty)]
        if known and self.chance(0.8):
            return self.r.choice(known)
        return self.constant(ty) if self.chance(0.6) else self.b.load(self.b.alloca(ty), self.name())

    def pointer(self, ty):
        known = [it for it in [*self.values, *self.variables] if str(it.type) == str(ty.as_pointer())]
        return self.r.choice(known) if known else self.b.alloca(ty, name=self.name())

    def numbers(self, kinds):
        return self.vector(kinds) if self.chance(0.2) else self.r.choice(kinds)

    def step_integer(self):
        ty, opcode = (
            self.numbers(self.ints),
            self.r.choice("add sub mul shl udiv sdiv lshr ashr urem srem and_ or_ xor".split()),
        )
        flags = self.some(
            ["nuw", "nsw"] if opcode in "add sub mul shl" else ["exact"] * (opcode[1:] in "div shr")
        )
        return getattr(self.b, opcode)(self.value(ty), self.value(ty), self.name(), flags=flags)

    def step_float(self):
        ty, opcode = self.numbers(self.floats), self.r.choice("fadd fsub fmul fdiv frem".split())
        made = getattr(self.b, opcode)(
            self.value(ty), self.value(ty), name=self.name(), flags=self.some(FAST)
        )
        if self.chance(0.2):
            self.sooner_or_later(lambda: made.flags.append("arcp"))
        return made

    def step_unary(self):
        if self.chance():
            return self.b.fneg(self.value(self.numbers(self.floats)), flags=self.some(FAST))
        return self.r.choice([self.b.neg, self.b.not_])(self.value(self.numbers(self.ints)), self.name())

    def step_compare(self):
        b, operator = self.b, self.r.choice(OPERATORS)
        if self.chance(0.5):
            ty = self.numbers(self.ints)
            # The right side's own type is not in llvmlite's text.
            right = self.i32(1) if ty in self.ints and self.chance() else self.value(ty)
            return self.r.choice([b.icmp_signed, b.icmp_unsigned])(operator, self.value(ty), right)
        ty, operator = self.numbers(self.floats), self.r.choice([operator, operator, "ord", "uno"])
        compare = self.r.choice([b.fcmp_ordered, b.fcmp_unordered])
        return compare(operator, self.value(ty), self.value(ty), self.name(), self.some(FAST))

    def step_select(self):
        ty = self.type()
        flags = self.some(FAST) if ty in self.floats else ()
        return self.b.select(self.value(self.i1), self.value(ty), self.value(ty), flags=flags)

    def step_cast(self):
        r, real, whole = self.r, self.r.choice(self.floats), self.r.choice(self.ints)
        narrow, wide = sorted(r.sample(self.ints, 2), key=lambda it: it.width)
        small, large = (self.floats[it] for it in sorted(r.sample(range(3), 2)))
        bytes_ = self.i8.as_pointer()
        opcode, source, target = r.choice(
            [("trunc", wide, narrow), ("zext", narrow, wide), ("sext", narrow, wide), ("fpext", small, large)]
            + [
                ("fptrunc", large, small),
                ("fptosi", real, whole),
                ("fptoui", real, whole),
                ("zext", whole, whole),
            ]
            + [("sitofp", whole, real), ("uitofp", whole, real), ("bitcast", self.i64, self.floats[2])]
            + [
                ("ptrtoint", bytes_, whole),
                ("inttoptr", whole, bytes_),
                ("bitcast", real.as_pointer(), bytes_),
            ]
            + [("addrspacecast", bytes_, self.i8.as_pointer(1))]
        )
        made = getattr(self.b, opcode)(self.value(source), target, self.name())
        return None if opcode == "addrspacecast" else made

    def step_memory(self):
        ty, align = self.type(), self.r.choice([None, None, 1, 16])
        made = (
            self.b.load(self.pointer(ty), self.name(), align)
            if self.chance(0.5)
            else self.b.store(self.value(ty), self.pointer(ty), align)
        )
        if self.chance(0.2):
            self.sooner_or_later(lambda: setattr(made, "align", 2))
        if self.chance(0.2):
            self.sooner_or_later(lambda: made.set_metadata("nontemporal", self.m.add_metadata([self.i32(1)])))
        return made

    def step_alloca(self):
        size = self.r.choice([None, 1, 5, self.value(self.i64)])
        if size in (None, 1, 5) and self.chance() and not self.is_inside:
            with self.b.goto_entry_block():
                return self.b.alloca(self.type(), size)
        return self.b.alloca(self.type(), size, self.name())

    def step_gep(self):
        ty = self.aggregate()
        indices = [self.value(self.r.choice([self.i32, self.i64])), self.i32(self.r.randrange(len(ty)))]
        if self.chance():
            opaque = self.b.inttoptr(self.value(self.i64), self.ir.PointerType())
            return self.b.load(self.b.gep(opaque, indices, self.chance(), source_etype=ty), typ=self.scalar())
        return self.b.gep(self.pointer(ty), indices[: self.r.randint(1, 2)], self.chance(), self.name())

    def step_struct_without_a_body(self):
        slot = self.b.alloca(self.named)
        self.b.store(self.b.load(slot), self.b.gep(slot, [self.i32(0)]))
        return slot

    def step_aggregate(self):
        ty = self.aggregate()
        index = self.r.randrange(len(ty))
        if self.chance(0.5):
            return self.b.extract_value(self.value(ty), self.r.choice([index, [index]]), self.name())
        return self.b.insert_value(self.value(ty), self.value(ty.elements[index]), index)

    def step_vector(self):
        ty, kind = self.vector(), self.r.randrange(3)
        if kind == 0:
            return self.b.extract_element(self.value(ty), self.value(self.i32))
        if kind == 1:
            return self.b.insert_element(self.value(ty), self.value(ty.element), self.value(self.i64))
        mask = self.ir.VectorType(self.i32, 4)([self.r.randrange(2 * ty.count) for _ in range(4)])
        return self.b.shuffle_vector(self.value(ty), self.value(ty), mask)

    def step_atomic(self):
        b, ty, kind = self.b, self.r.choice([self.i8, self.i32, self.i64]), self.r.randrange(5)
        place, value, order = self.pointer(ty), self.value(ty), self.r.choice(["monotonic", "seq_cst"])
        return [
            lambda: b.atomic_rmw(self.r.choice(["add", "xchg", "umax"]), place, value, order),
            lambda: b.cmpxchg(place, value, self.value(ty), order, self.r.choice([None, "acquire"])),
            lambda: b.load_atomic(place, order, 8),
            lambda: b.store_atomic(value, place, order, 8),
            lambda: b.fence("acq_rel", self.r.choice([None, "singlethread"])),
        ][kind]()

    def step_intrinsic(self):
        b, m, real, whole = (
            self.b,
            self.m,
            self.r.choice(self.floats[1:]),
            self.r.choice([self.i32, self.i64]),
        )
        x, n, bytes_, no = self.value(real), self.value(whole), self.i8.as_pointer(), self.i1(0)
        pair = self.ir.FunctionType(real, [real, real])
        return self.r.choice(
            [
                lambda: self.r.choice([b.ctpop, b.bswap, b.bitreverse])(n),
                lambda: self.r.choice([b.ctlz, b.cttz])(n, no),
                lambda: getattr(
                    b, f"{self.r.choice('su')}{self.r.choice(['add', 'sub', 'mul'])}_with_overflow"
                )(n, n),
                lambda: b.convert_from_fp16(b.convert_to_fp16(x), real),
                lambda: b.store_reg(b.load_reg(self.i64, "rax"), self.i64, "rbx"),
                lambda: b.fma(x, x, self.value(real)),
                lambda: b.assume(self.value(self.i1)),
                lambda: b.call(m.declare_intrinsic("llvm.sqrt", [real]), [x], fastmath=self.some(FAST)),
                lambda: b.call(m.declare_intrinsic("llvm.powi", [real]), [x, self.value(self.i32)]),
                lambda: b.call(m.declare_intrinsic("llvm.copysign", [real, real], pair), [x, x]),
                lambda: b.call(
                    m.declare_intrinsic("llvm.memcpy", [bytes_, bytes_, whole]),
                    [self.value(bytes_), self.value(bytes_), n, no],
                ),
                lambda: b.asm(self.ir.FunctionType(whole, [whole]), "nop\\0A", "=r,0", [n], self.chance()),
            ]
        )()

    def step_call(self):
        callee = self.r.choice(self.functions)
        arguments = [self.value(it) for it in callee.ftype.args]
        arguments += [self.value(self.scalar()) for _ in range(2 * callee.ftype.var_arg)]
        target = self.b.load(self.b.alloca(callee.type)) if self.chance(0.2) else callee
        marked = {0: "noundef"} if arguments and self.chance() else None
        attributes = self.some(["nounwind", "readonly", "noinline"])
        made = self.b.call(
            target, arguments, self.name(), tail=self.chance(), attrs=attributes, arg_attrs=marked
        )
        if self.chance(0.2):
            self.sooner_or_later(lambda: made.attributes.add("convergent"))
        return made

    def nested(self, result=None):
        outer, was_inside = list(self.values), self.is_inside
        self.depth += 1
        self.fill(3)
        made = None if result is None else self.value(result)
        self.depth -= 1
        self.values, self.is_inside = outer, was_inside
        return made, self.b.block

    def step_if(self):
        b, condition, likely = self.b, self.value(self.i1), self.r.choice([None, None, True, False])
        if self.depth > 2 or self.is_inside:
            return None
        if self.chance(0.5):
            with b.if_then(condition, likely):
                self.nested()
                if self.chance():
                    self.leave()
            return None
        ty, entries = self.type(), []
        with b.if_else(condition, likely) as arms:
            for arm in arms:
                with arm:
                    entries.append(self.nested(ty))
        phi = b.phi(ty, self.name())
        for entry in entries:
            self.sooner_or_later(lambda entry=entry: phi.add_incoming(*entry))
        return phi

    def step_loop(self):
        if self.depth > 2 or self.is_inside:
            return
        b, start, before = self.b, self.value(self.i32), self.b.block
        body, after = self.ir.Block(b.function, self.name()), b.append_basic_block(self.name())
        self.sooner_or_later(lambda function=b.function: function.basic_blocks.append(body))
        b.branch(body)
        b.position_at_end(body)
        counter = b.phi(self.i32)
        following, latch = self.nested(self.i32)
        counter.add_incoming(start, before)
        counter.add_incoming(following, latch)
        b.cbranch(b.icmp_signed("<", counter, self.i32(9)), body, after)
        b.position_at_start(after)

    def step_switch(self):
        if self.depth > 2 or self.is_inside:
            return
        b, after = self.b, self.b.append_basic_block()
        switch = b.switch(self.value(self.i8), after)
        for number in self.r.sample(range(-5, 200), self.r.randrange(3)):
            case = b.function.insert_basic_block(self.r.randint(1, len(b.function.blocks)), self.name())
            self.sooner_or_later(lambda number=number, case=case: switch.add_case(number, case))
            b.position_at_end(case)
            self.nested()
            b.branch(after)
        b.position_at_end(after)

    def step_indirect_branch(self):
        if self.depth > 2 or self.is_inside:
            return
        b, after = self.b, self.b.append_basic_block(self.name())
        address = self.ir.BlockAddress(b.function, after)
        jump = b.branch_indirect(b.select(self.value(self.i1), address, self.value(address.type)))
        self.sooner_or_later(lambda: jump.add_destination(after))
        b.position_at_end(after)

    def step_invoke(self):
        if self.depth > 2 or self.is_inside:
            return None
        ir, b, callee = self.ir, self.b, self.r.choice(self.functions)
        arguments = [self.value(it) for it in callee.ftype.args]
        normal, unwind = b.append_basic_block(self.name()), b.append_basic_block(self.name())
        made = b.invoke(callee, arguments, normal, unwind, self.name(), attrs=self.some(["noinline"]))
        # llvmlite prints a personality only beside an attribute.
        b.function.attributes.add("uwtable")
        self.sooner_or_later(lambda f=b.function: setattr(f.attributes, "personality", self.functions[0]))
        with b.goto_block(unwind):
            pad = b.landingpad(
                ir.LiteralStructType([self.i8.as_pointer(), self.i32]), self.name(), self.chance()
            )
            kind = self.r.choice(self.variables)
            clause = (
                ir.CatchClause(kind)
                if self.chance(0.5)
                else ir.FilterClause(ir.Constant.literal_array([kind]))
            )
            self.sooner_or_later(lambda: pad.add_clause(clause))
            b.resume(pad)
        b.position_at_end(normal)
        return made

    def step_mistake_that_is_taken_back(self):
        b, x = self.b, self.value(self.i32)
        if self.is_inside:
            return
        wrong = self.r.choice(
            [lambda: b.fadd(x, x), lambda: b.ret(self.i8(1)), lambda: b.phi(self.i8), b.unreachable]
        )()
        after = b.add(x, x)
        b.remove(wrong)
        self.values.append(after)

    def step_replacement(self):
        b, x, y = self.b, self.value(self.i64), self.value(self.i64)
        old = b.add(x, y)
        user = b.mul(old, old)
        if self.chance(0.5) and b.block in b.function.blocks:
            b.block.replace(old, self.ir.Instruction(b.block, self.i64, "xor", (y, x), "new"))
        else:
            user.replace_usage(old, y)
        return user

    def step_insertion(self):
        b, x = self.b, self.value(self.i32)
        if not self.is_inside:
            first, self.is_inside = b.sub(x, x), True
            self.r.choice([b.position_before, b.position_after])(first)
            self.nested()
            b.position_at_end(first.parent)
            self.is_inside = False

    def step_comment(self):
        self.b.comment("a remark")

    def step_location(self):
        if self.scope is not None:
            place = {"line": self.r.randint(1, 9), "column": 2, "scope": self.scope}
            self.b.debug_metadata = self.m.add_debug_info("DILocation", place)

    def fill(self, most):
        for _ in range(self.r.randint(1, most)):
            made = self.r.choice(self.steps)()
            if made is not None and str(made.type) != "void":
                self.values.append(made)

    def leave(self):
        result = self.b.function.ftype.return_type
        if self.chance(0.1):
            self.b.unreachable()
        elif str(result) == "void":
            self.b.ret_void()
        else:
            self.b.ret(self.value(result))

    def add_variable(self):
        ty = self.type()
        variable = self.ir.GlobalVariable(self.m, ty, self.m.get_unique_name(self.r.choice(["g", "a b"])))

        def finish():
            variable.linkage = self.r.choice(["", "", "internal", "private", "weak_odr"])
            variable.initializer = self.constant(ty) if self.chance(0.7) else None
            variable.global_constant, variable.unnamed_addr = self.chance(), self.chance()
            variable.align, variable.section = self.r.choice([None, 32]), self.r.choice(["", ".mine"])

        self.sooner_or_later(finish)
        self.variables.append(variable)

    def add_function(self, is_defined):
        result = self.ir.VoidType() if self.chance() else self.type()
        ty = self.ir.FunctionType(result, [self.type() for _ in range(self.r.randrange(4))], self.chance(0.2))
        f = self.ir.Function(self.m, ty, self.m.get_unique_name("f"))
        f.calling_convention = "" if ty.var_arg else self.r.choice(["", "", "fastcc", "cc 10"])

        def finish():
            f.linkage = self.r.choice(["", "internal", "linkonce_odr"]) if is_defined else ""
            for word in self.some(["nounwind", "readnone", "argmemonly", "cold", "noinline", "uwtable"], 3):
                f.attributes.add(word)
            f.attributes.alignstack = self.r.choice([0, 0, 16])
            for value in (*f.args, f.return_value):
                if isinstance(value.type, self.ir.PointerType) and self.chance(0.5):
                    value.add_attribute(self.r.choice(["noalias", "nonnull"]))
                    value.attributes.dereferenceable, value.attributes.align = self.r.choice([(0, 0), (8, 4)])
                elif value.type in self.ints and self.chance():
                    value.add_attribute("signext")

        self.sooner_or_later(finish)
        self.functions.append(f)

    def subprogram(self, f):
        ir, info = self.ir, self.m.add_debug_info
        file = info("DIFile", {"filename": "a.py", "directory": '/"b"'})
        language = {"language": ir.DIToken("DW_LANG_Python"), "emissionKind": ir.DIToken("FullDebug")}
        unit = info("DICompileUnit", {**language, "file": file, "isOptimized": False}, is_distinct=True)
        if "llvm.dbg.cu" not in self.m.namedmetadata:
            self.m.add_named_metadata("llvm.dbg.cu", unit)
            self.m.add_named_metadata("llvm.module.flags", [self.i32(2), "Debug Info Version", self.i32(3)])
        fields = {"name": f.name, "file": file, "unit": unit, "isDefinition": True, "isLocal": False}
        scope = info("DISubprogram", {**fields, "type": info("DISubroutineType", {"types": [None]})}, True)
        f.set_metadata("dbg", scope)
        return scope

    def define(self, f):
        self.b = self.ir.IRBuilder(f.append_basic_block(self.name()))
        self.values, self.depth, self.is_inside = list(f.args), 0, False
        self.scope = self.subprogram(f) if self.chance(0.2) else None
        self.step_location()
        self.fill(25)
        self.leave()

    def module(self):
        for _ in range(3):
            self.add_variable()
        for is_defined in (False, True, True):
            self.add_function(is_defined)
        for f in self.functions[1:]:
            self.define(f)
        self.r.shuffle(self.later)
        for action in self.later:
            action()
        self.m.triple = self.r.choice([self.m.triple, "x86_64-unknown-linux-gnu"])
        self.m.data_layout = self.r.choice(["", "e-p:32:32-i64:128"])
        return self.m
