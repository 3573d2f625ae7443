//! The one typing rule for every opcode, shared by the builder, the parser, the edits and the verifier.
//!
//! It judges an instruction by itself. `placement.rs` has the rules that rest on where it stands.

use rustc_hash::FxHashSet;

use crate::ir::*;
use crate::{ensure, error};

/// A result type, which may not be interned yet.
enum Inferred {
    Known(Type),
    Vector {
        element: Type,
        len: u32,
        scalable: bool,
    },
    /// `{ T, i1 }`
    WithSuccess(Type),
}

impl Context {
    /// Checks an instruction that is yet to be made, and returns its type. `given` is the type that its text
    /// states and its operands do not: that of a cast, `load`, `phi`, `va_arg` or `landingpad`, or the
    /// pointer type of an `alloca`.
    pub fn result_type(
        &mut self,
        opcode: Opcode,
        given: Type,
        operands: &[Value],
        flags: Flags,
        detail: Detail,
    ) -> Result<Type> {
        match self.infer(opcode, given, operands, flags, detail).map_err(|error| error.within(opcode))? {
            Inferred::Known(ty) => Ok(ty),
            Inferred::Vector { element, len, scalable } => self.vector_type(element, len.into(), scalable),
            Inferred::WithSuccess(ty) => self.struct_type(&[ty, Type::I1], false),
        }
    }

    /// Checks that `inst` would be well typed, and keep its type, with these operands, flags and detail.
    pub fn check_typing_with(
        &self,
        inst: Inst,
        operands: &[Value],
        flags: Flags,
        detail: Detail,
    ) -> Result<()> {
        let InstData { opcode, ty, .. } = self[inst];
        let same =
            match self.infer(opcode, ty, operands, flags, detail).map_err(|error| error.within(opcode))? {
                Inferred::Known(known) => known == ty,
                Inferred::Vector { element, len, scalable } => {
                    self[ty].kind == TypeKind::Vector { element, len, scalable }
                }
                Inferred::WithSuccess(first) => {
                    self.struct_body(ty).is_some_and(|it| *it.fields == [first, Type::I1])
                }
            };
        ensure!(same, Type, opcode, ": the result would no longer be of type ", ty);
        Ok(())
    }

    #[inline]
    pub fn check_typing(&self, inst: Inst) -> Result<()> {
        self.check_typing_with(inst, self.operands(inst), self[inst].flags, self[inst].detail)
    }

    #[inline(always)]
    fn infer(
        &self,
        opcode: Opcode,
        given: Type,
        operands: &[Value],
        flags: Flags,
        detail: Detail,
    ) -> Result<Inferred> {
        let inferred = self.infer_without_flags(opcode, given, operands, detail)?;
        if !flags.is_empty() {
            if !opcode.allowed_flags().contains(flags) {
                let words = |flags: Flags| flags.separate_words().collect::<Vec<_>>().join(", ");
                let (allowed, wrong) = (words(opcode.allowed_flags()), words(flags - opcode.allowed_flags()));
                return Err(error!(Value, "expected flags among {", allowed, "}, got ", wrong));
            }
            if let (Opcode::Phi | Opcode::Select | Opcode::Call, &Inferred::Known(ty)) = (opcode, &inferred) {
                ensure!(
                    self.takes_fast_math(ty),
                    Type,
                    "fast-math flags need a floating-point result, got ",
                    ty
                );
            }
        }
        Ok(inferred)
    }

    #[inline(always)]
    fn infer_without_flags(
        &self,
        opcode: Opcode,
        given: Type,
        operands: &[Value],
        detail: Detail,
    ) -> Result<Inferred> {
        use Opcode::*;
        let ty = match (opcode, operands, detail) {
            (int_opcodes!() | division_opcodes!(), &[lhs, rhs], _) => {
                self.expect(lhs, self.is_int_or_int_vector(self.type_of(lhs)), "integers")?;
                self.same_type(lhs, rhs)?
            }
            (float_opcodes!(), &[lhs, rhs], _) => {
                self.expect(lhs, self.is_fp_or_fp_vector(self.type_of(lhs)), "floats")?;
                self.same_type(lhs, rhs)?
            }
            (cast_opcodes!(), &[value], _) => {
                self.check_cast(opcode, self.type_of(value), given)?;
                given
            }
            (FNeg, &[value], _) => {
                self.expect(value, self.is_fp_or_fp_vector(self.type_of(value)), "a float")?
            }
            (ICmp, &[lhs, rhs], Detail::ICmp(_)) => {
                let ty = self.type_of(lhs);
                let comparable = self.is_int_or_int_vector(ty) || self.address_space(ty).is_some();
                self.expect(lhs, comparable, "integers or pointers")?;
                return Ok(self.lanes_of(self.same_type(lhs, rhs)?, Type::I1));
            }
            (FCmp, &[lhs, rhs], Detail::FCmp(_)) => {
                self.expect(lhs, self.is_fp_or_fp_vector(self.type_of(lhs)), "floats")?;
                return Ok(self.lanes_of(self.same_type(lhs, rhs)?, Type::I1));
            }
            (Select, &[condition, then, otherwise], _) => {
                let (tested, ty) = (self.type_of(condition), self.same_type(then, otherwise)?);
                let by_lane = self.scalar_type(tested) == Type::I1
                    && self.vector_shape(tested) == self.vector_shape(ty);
                self.expect(
                    condition,
                    tested == Type::I1 || by_lane,
                    "i1, or one for each lane, as the condition",
                )?;
                self.expect_data(then)?
            }
            (Freeze, &[value], _) => self.expect_data(value)?,
            (Phi, _, _) if operands.len().is_multiple_of(2) => {
                ensure!(self.is_data(given), Type, "cannot be of type ", given);
                for pair in operands.chunks_exact(2) {
                    self.expect_type(pair[0], given)?;
                    self.expect_blocks(&pair[1..])?;
                }
                given
            }
            (Alloca, &[count], Detail::Alloca { allocated, .. }) => {
                self.expect_sized(allocated)?;
                self.expect(count, self.int_width(self.type_of(count)).is_some(), "an integer as the count")?;
                given
            }
            (Load, &[pointer], Detail::Access(access)) => {
                self.check_access(opcode, pointer, given, access)?;
                given
            }
            (Store, &[value, pointer], Detail::Access(access)) => {
                self.check_access(opcode, pointer, self.type_of(value), access)?;
                Type::VOID
            }
            (Fence, [], Detail::Access(access)) => {
                check_ordering(opcode, access.ordering)?;
                Type::VOID
            }
            (CmpXchg, &[pointer, expected, new], Detail::CmpXchg { access, failure, .. }) => {
                let ty = self.same_type(expected, new)?;
                self.expect(
                    new,
                    self.int_width(ty).is_some() || self.is_pointer(ty),
                    "integers or pointers",
                )?;
                self.check_access(opcode, pointer, ty, access)?;
                use AtomicOrdering::{Acquire, Monotonic, SeqCst};
                let valid = matches!(failure, Monotonic | Acquire | SeqCst);
                ensure!(
                    valid,
                    Value,
                    "expected monotonic, acquire or seq_cst on failure, got ",
                    failure.name()
                );
                return Ok(Inferred::WithSuccess(ty));
            }
            (AtomicRmw, &[pointer, value], Detail::AtomicRmw { access, operation }) => {
                let ty = self.type_of(value);
                let (valid, wanted) = match operation {
                    RmwOperation::Xchg => (self.vector_shape(ty).is_none(), "a scalar"),
                    _ if operation.is_floating_point() => (self.is_fp_or_fp_vector(ty), "a float"),
                    _ => (self.int_width(ty).is_some(), "an integer"),
                };
                self.check_access(opcode, pointer, self.expect(value, valid, wanted)?, access)?;
                ty
            }
            (GetElementPtr, &[base, ref indices @ ..], Detail::Gep { source }) => {
                return self.infer_gep(source, base, indices);
            }
            (ExtractElement, &[vector, index], _) => self.lane_type(vector, index)?,
            (InsertElement, &[vector, lane, index], _) => {
                self.expect_type(lane, self.lane_type(vector, index)?)?;
                self.type_of(vector)
            }
            (ShuffleVector, &[lhs, rhs], Detail::Indices(mask)) => {
                return self.infer_shuffle(lhs, rhs, &self[mask]);
            }
            (ExtractValue, &[aggregate], Detail::Indices(path)) => {
                self.member_type(self.type_of(aggregate), &self[path])?
            }
            (InsertValue, &[aggregate, member], Detail::Indices(path)) => {
                self.expect_type(member, self.member_type(self.type_of(aggregate), &self[path])?)?;
                self.type_of(aggregate)
            }
            (VaArg, &[list], _) => {
                self.expect(list, self.is_pointer(self.type_of(list)), "a pointer")?;
                ensure!(self.is_data(given), Type, "cannot be of type ", given);
                given
            }
            (Call | Invoke | CallBr, _, Detail::Call { function_type, site, .. }) => {
                self.infer_call(opcode, function_type, &self[site], operands)?
            }
            (LandingPad, clauses, Detail::LandingPad { .. }) => {
                ensure!(self.is_data(given) || given == Type::TOKEN, Type, "cannot be of type ", given);
                for &clause in clauses {
                    let ty = self.type_of(clause);
                    let valid = self.is_pointer(ty) || matches!(self[ty].kind, TypeKind::Array { .. });
                    self.expect(
                        clause,
                        valid && clause.is_constant(),
                        "a constant pointer or array as a clause",
                    )?;
                }
                given
            }
            (CatchPad | CleanupPad, &[parent, ..], _) => self.expect_type(parent, Type::TOKEN)?,
            (CatchSwitch, &[parent, ref blocks @ ..], Detail::CatchSwitch { .. }) => {
                self.expect_blocks(blocks)?;
                self.expect_type(parent, Type::TOKEN)?
            }
            (Ret | Br | Switch | IndirectBr | Resume | Unreachable | CatchRet | CleanupRet, ..) => {
                self.check_exit(opcode, operands)?;
                Type::VOID
            }
            // Each of these has its rule above.
            (binary_opcodes!() | cast_opcodes!() | FNeg | ICmp | FCmp | Select | Freeze | Phi, ..)
            | (Alloca | Load | Store | Fence | CmpXchg | AtomicRmw | GetElementPtr | VaArg, ..)
            | (ExtractElement | InsertElement | ShuffleVector | ExtractValue | InsertValue, ..)
            | (Call | Invoke | CallBr | LandingPad | CatchPad | CleanupPad | CatchSwitch, ..) => {
                return Err(wrong_operands(operands));
            }
        };
        Ok(Inferred::Known(ty))
    }

    /// The terminators that give no value.
    fn check_exit(&self, opcode: Opcode, operands: &[Value]) -> Result<()> {
        use Opcode::*;
        match (opcode, operands) {
            (Ret | Unreachable, []) | (Ret, [_]) => Ok(()),
            (Resume, &[value]) => self.expect_data(value).map(drop),
            (Br, [_]) => self.expect_blocks(operands),
            (Br, &[condition, then, otherwise]) => {
                self.expect(condition, self.type_of(condition) == Type::I1, "i1 as the condition")?;
                self.expect_blocks(&[then, otherwise])
            }
            (Switch, &[condition, default, ref cases @ ..]) if cases.len().is_multiple_of(2) => {
                let ty =
                    self.expect(condition, self.int_width(self.type_of(condition)).is_some(), "an integer")?;
                let mut seen = FxHashSet::default();
                for case in cases.chunks_exact(2) {
                    self.expect_type(case[0], ty)?;
                    self.expect(case[0], self.as_int(case[0]).is_some(), "a constant integer as a case")?;
                    ensure!(seen.insert(case[0]), Value, "duplicate case ", case[0]);
                    self.expect_blocks(&case[1..])?;
                }
                self.expect_blocks(&[default])
            }
            (IndirectBr, &[address, ref blocks @ ..]) => {
                self.expect(address, self.is_pointer(self.type_of(address)), "a pointer")?;
                self.expect_blocks(blocks)
            }
            (CatchRet, &[pad, _]) | (CleanupRet, &[pad] | &[pad, _]) => {
                self.expect_type(pad, Type::TOKEN)?;
                self.expect_blocks(&operands[1..])
            }
            _ => Err(wrong_operands(operands)),
        }
    }

    pub fn check_cast(&self, opcode: Opcode, from: Type, to: Type) -> Result<()> {
        use Opcode::*;
        let int = |ty| self.is_int_or_int_vector(ty);
        let float = |ty| self.is_fp_or_fp_vector(ty);
        let (from_space, to_space) = (self.address_space(from), self.address_space(to));
        let (from_bits, to_bits) = (self.scalar_bits(from), self.scalar_bits(to));
        let (from_shape, to_shape) = (self.vector_shape(from), self.vector_shape(to));
        let (valid, wanted) = match opcode {
            Trunc => (int(from) && int(to) && from_bits > to_bits, "an integer and a narrower integer type"),
            ZExt | SExt => {
                (int(from) && int(to) && from_bits < to_bits, "an integer and a wider integer type")
            }
            FpTrunc => (float(from) && float(to) && from_bits > to_bits, "a float and a narrower float type"),
            FpExt => (float(from) && float(to) && from_bits < to_bits, "a float and a wider float type"),
            FpToUi | FpToSi => (float(from) && int(to), "a float and an integer type"),
            UiToFp | SiToFp => (int(from) && float(to), "an integer and a float type"),
            PtrToInt | PtrToAddr => (from_space.is_some() && int(to), "a pointer and an integer type"),
            IntToPtr => (int(from) && to_space.is_some(), "an integer and a pointer type"),
            AddrSpaceCast => {
                (from_space.zip(to_space).is_some_and(|(a, b)| a != b), "pointers of two address spaces")
            }
            BitCast if from_space.is_some() || to_space.is_some() => {
                let same_lanes = from_shape.unwrap_or((1, false)) == to_shape.unwrap_or((1, false));
                (from_space == to_space && same_lanes, "a pointer to stay a pointer of its address space")
            }
            BitCast => {
                let size = |ty| (self.primitive_bits(ty), self.is_scalable(ty));
                let plain = |ty| self.is_data(ty) && !self.is_aggregate(ty);
                (
                    plain(from) && plain(to) && size(from) == size(to),
                    "types of one size that are no aggregates",
                )
            }
            binary_opcodes!() | irregular_opcodes!() => (false, "a cast opcode"),
        };
        ensure!(valid, Type, "expected ", wanted, ", got ", from, " to ", to);
        ensure!(
            opcode == BitCast || from_shape == to_shape,
            Type,
            "expected as many lanes, got ",
            from,
            " to ",
            to
        );
        Ok(())
    }

    #[inline(always)]
    fn check_access(&self, opcode: Opcode, pointer: Value, ty: Type, access: Access) -> Result<()> {
        self.expect(pointer, self.is_pointer(self.type_of(pointer)), "a pointer as the address")?;
        self.expect_sized(ty)?;
        if access.ordering.is_none() && matches!(opcode, Opcode::Load | Opcode::Store) {
            ensure!(access.scope.is_empty(), Value, "a sync scope needs an atomic ordering");
            return Ok(());
        }
        let bits = self.primitive_bits(ty);
        let valid =
            self.address_space(ty).is_some() || (bits >= 8 && bits.is_power_of_two() && ty != Type::X86_AMX);
        ensure!(
            valid && !self.is_scalable(ty),
            Type,
            "expected a pointer, or numbers of a power of two bytes, for an atomic access, got ",
            ty
        );
        check_ordering(opcode, access.ordering)
    }

    #[inline(always)]
    fn infer_gep(&self, source: Type, base: Value, indices: &[Value]) -> Result<Inferred> {
        let pointer = self.type_of(base);
        self.expect(base, self.address_space(pointer).is_some(), "a pointer as the base")?;
        if !indices.is_empty() {
            self.expect_sized(source)?;
        }
        let mut widest = pointer;
        for &index in indices {
            let ty =
                self.expect(index, self.is_int_or_int_vector(self.type_of(index)), "an integer as an index")?;
            if let Some(shape) = self.vector_shape(ty) {
                self.expect(
                    index,
                    self.vector_shape(widest).is_none_or(|it| it == shape),
                    "vectors of one length",
                )?;
                widest = ty;
            }
        }
        self.indexed_type(source, indices)?;
        Ok(self.lanes_of(widest, self.scalar_type(pointer)))
    }

    /// The type that a `getelementptr` with these indices points to.
    #[inline]
    pub fn indexed_type(&self, source: Type, indices: &[Value]) -> Result<Type> {
        indices.iter().skip(1).try_fold(source, |ty, &index| {
            if self.struct_body(ty).is_none() {
                return self
                    .element_type(ty, 0)
                    .ok_or_else(|| error!(Type, "too many indices: cannot index into ", ty));
            }
            let fixed = !self.is_scalable(self.type_of(index));
            let Some(field) = self.as_uniform_int(index).filter(|int| int.width() == 32 && fixed) else {
                return Err(error!(
                    Type,
                    "expected a constant i32 to index the struct ", ty, ", got ", index
                ));
            };
            self.element_type(ty, field.low_u64())
                .ok_or_else(|| error!(Value, "the index ", index, " is out of range for ", ty))
        })
    }

    /// The type that an `extractvalue` with this path gives.
    pub fn member_type(&self, aggregate: Type, path: &[u32]) -> Result<Type> {
        ensure!(!path.is_empty(), Value, "expected at least one index");
        path.iter().try_fold(aggregate, |ty, &index| {
            ensure!(self.is_aggregate(ty), Type, "expected a struct or array to index into, got ", ty);
            let member =
                self.element_type(ty, index.into()).filter(|_| Some(index.into()) < self.element_count(ty));
            member.ok_or_else(|| error!(Value, "the index ", index, " is out of range for ", ty))
        })
    }

    fn infer_shuffle(&self, lhs: Value, rhs: Value, mask: &[u32]) -> Result<Inferred> {
        let ty = self.same_type(lhs, rhs)?;
        let (len, scalable) =
            self.vector_shape(ty).ok_or_else(|| error!(Type, "expected vectors, got ", lhs))?;
        ensure!(!mask.is_empty(), Value, "expected a mask of at least one lane");
        let lanes = 2 * u64::from(len);
        if let Some(&lane) = mask.iter().find(|&&lane| lane != POISON_LANE && u64::from(lane) >= lanes) {
            return Err(error!(Value, "expected mask entries below ", lanes, ", got ", lane));
        }
        let uniform = [0, POISON_LANE].iter().any(|only| mask.iter().all(|lane| lane == only));
        ensure!(!scalable || uniform, Value, "the mask of a scalable vector is all zero or all poison");
        Ok(Inferred::Vector { element: self.scalar_type(ty), len: mask.len() as u32, scalable })
    }

    /// Those that have a parameter are of its type.
    #[inline]
    pub fn check_arguments(&self, args: &[Value], params: &[Type]) -> Result<()> {
        for (index, (&arg, &param)) in args.iter().zip(params).enumerate() {
            ensure!(
                self.type_of(arg) == param,
                Type,
                "expected ",
                param,
                " as argument ",
                index,
                ", got ",
                arg
            );
        }
        Ok(())
    }

    #[inline(always)]
    fn infer_call(
        &self,
        opcode: Opcode,
        function_type: Type,
        site: &CallSite,
        operands: &[Value],
    ) -> Result<Type> {
        let Some(Signature { ret, params, vararg }) = self.signature(function_type) else {
            return Err(error!(Type, "expected a function type, got ", function_type));
        };
        let Some(count) = operands.len().checked_sub(site.trailing_operands(opcode)) else {
            return Err(error!(Value, "cannot be made from these ", operands.len(), " operands"));
        };
        let last = operands.len() - 1;
        let callee = operands[last];
        self.expect(callee, self.is_pointer(self.type_of(callee)), "a function or pointer as the callee")?;
        if count != params.len() && !(*vararg && count > params.len()) {
            let least = if *vararg { "at least " } else { "" };
            return Err(error!(
                Type,
                "expected ",
                least,
                params.len(),
                " arguments for ",
                Part::Name(callee),
                ", got ",
                count
            ));
        }
        self.check_arguments(operands, params)?;
        let edges = last - site.edge_count(opcode);
        for &extra in &operands[params.len()..edges] {
            self.expect(
                extra,
                !matches!(self.type_of(extra), Type::VOID | Type::LABEL),
                "a value as an argument",
            )?;
        }
        self.expect_blocks(&operands[edges..last])?;
        Ok(*ret)
    }

    fn lane_type(&self, vector: Value, index: Value) -> Result<Type> {
        let ty = self.expect(vector, self.vector_shape(self.type_of(vector)).is_some(), "a vector")?;
        self.expect(index, self.int_width(self.type_of(index)).is_some(), "an integer as the index")?;
        Ok(self.scalar_type(ty))
    }

    #[inline]
    fn lanes_of(&self, like: Type, element: Type) -> Inferred {
        self.vector_shape(like).map_or(Inferred::Known(element), |(len, scalable)| Inferred::Vector {
            element,
            len,
            scalable,
        })
    }

    /// Whether values of this type can be passed around freely.
    #[inline]
    pub fn is_data(&self, ty: Type) -> bool {
        self.is_first_class(ty) && !matches!(ty, Type::LABEL | Type::METADATA | Type::TOKEN)
    }

    #[inline(always)]
    fn expect(&self, value: Value, valid: bool, wanted: &'static str) -> Result<Type> {
        ensure!(valid, Type, "expected ", wanted, ", got ", value);
        Ok(self.type_of(value))
    }

    #[inline(always)]
    fn expect_data(&self, value: Value) -> Result<Type> {
        self.expect(value, self.is_data(self.type_of(value)), "a value that is no label, token or metadata")
    }

    #[inline]
    pub fn expect_type(&self, value: Value, ty: Type) -> Result<Type> {
        ensure!(self.type_of(value) == ty, Type, "expected ", ty, ", got ", value);
        Ok(ty)
    }

    #[inline(always)]
    fn expect_sized(&self, ty: Type) -> Result<()> {
        ensure!(self.is_sized(ty), Type, "expected a sized type, got ", ty);
        Ok(())
    }

    #[inline]
    fn expect_blocks(&self, values: &[Value]) -> Result<()> {
        values
            .iter()
            .try_for_each(|&value| self.expect(value, value.as_block().is_some(), "a block").map(drop))
    }

    #[inline(always)]
    fn same_type(&self, lhs: Value, rhs: Value) -> Result<Type> {
        let ty = self.type_of(lhs);
        ensure!(ty == self.type_of(rhs), Type, "expected operands of one type, got ", lhs, " and ", rhs);
        Ok(ty)
    }
}

#[cold]
fn wrong_operands(operands: &[Value]) -> Error {
    error!(Value, "cannot be made from these ", operands.len(), " operands")
}

fn check_ordering(opcode: Opcode, ordering: Option<AtomicOrdering>) -> Result<()> {
    use AtomicOrdering::*;
    let allowed: &[AtomicOrdering] = match opcode {
        Opcode::Load => &[Unordered, Monotonic, Acquire, SeqCst],
        Opcode::Store => &[Unordered, Monotonic, Release, SeqCst],
        Opcode::Fence => &[Acquire, Release, AcqRel, SeqCst],
        _ => &[Monotonic, Acquire, Release, AcqRel, SeqCst],
    };
    if ordering.is_some_and(|ordering| allowed.contains(&ordering)) {
        return Ok(());
    }
    let words: Vec<_> = allowed.iter().map(|ordering| ordering.name()).collect();
    Err(error!(
        Value,
        "expected an ordering among ",
        words.join(", "),
        ", got ",
        ordering.map_or("none", |it| it.name())
    ))
}
