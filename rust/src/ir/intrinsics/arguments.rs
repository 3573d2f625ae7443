//! What intrinsics ask of their arguments beyond the signature. The builder and the verifier share these
//! rules; those that look further than one call's arguments are the verifier's alone.

use crate::ir::*;
use crate::{ensure, error};

const ROUNDING_MODES: [&str; 6] = [
    "round.dynamic",
    "round.tonearest",
    "round.downward",
    "round.upward",
    "round.towardzero",
    "round.tonearestaway",
];
const EXCEPTION_MODES: [&str; 3] = ["fpexcept.ignore", "fpexcept.maytrap", "fpexcept.strict"];

/// A call whose arguments have the intrinsic's types.
struct IntrinsicCall<'a> {
    ctx: &'a Context,
    intrinsic: Intrinsic,
    args: &'a [Value],
    result: Type,
}

impl Context {
    /// The arguments must have the types of the intrinsic's parameters.
    pub fn check_intrinsic_arguments(
        &self,
        intrinsic: Intrinsic,
        args: &[Value],
        result: Type,
        layout: &DataLayout,
    ) -> Result<()> {
        for (index, &arg) in args.iter().enumerate().filter(|&(index, _)| intrinsic.takes_immediate(index)) {
            let is_number = self.as_int(arg).is_some() || self.as_float(arg).is_some();
            ensure!(is_number, Value, "expected a constant number as argument ", index, ", got ", arg);
        }
        let call = IntrinsicCall { ctx: self, intrinsic, args, result };
        call.check_numbers()?;
        call.check_conversion()?;
        call.check_memory(layout)?;
        call.check_vectors()?;
        call.check_matrices()?;
        if intrinsic.name().starts_with("llvm.experimental.constrained.") {
            call.check_float_modes()
        } else {
            Ok(())
        }
    }

    /// The text of a `metadata !"..."` operand.
    pub fn operand_string(&self, operand: Value) -> Option<&[u8]> {
        if let Metadata::String(text) = &self[operand.as_metadata()?].content { Some(text) } else { None }
    }
}

impl IntrinsicCall<'_> {
    fn type_of(&self, index: usize) -> Type {
        self.ctx.type_of(self.args[index])
    }

    /// An immediate argument, unsigned.
    fn number(&self, index: usize) -> u64 {
        self.ctx.as_int(self.args[index]).and_then(|it| it.to_u64()).unwrap_or(u64::MAX)
    }

    /// The least number of lanes, and whether it scales. A scalar has none.
    fn lanes(&self, ty: Type) -> (u64, bool) {
        self.ctx.vector_shape(ty).map_or((0, false), |(len, scalable)| (len.into(), scalable))
    }

    fn expect(&self, index: usize, valid: bool, wanted: &'static str) -> Result<()> {
        ensure!(valid, Type, "expected ", wanted, " as argument ", index, ", got ", self.args[index]);
        Ok(())
    }

    fn expect_result(&self, valid: bool, wanted: &'static str) -> Result<()> {
        ensure!(valid, Type, "expected ", wanted, " as the result, got ", self.result);
        Ok(())
    }

    fn at_most(&self, index: usize, limit: u64) -> Result<()> {
        ensure!(
            self.number(index) <= limit,
            Value,
            "expected at most ",
            limit,
            " as argument ",
            index,
            ", got ",
            self.args[index]
        );
        Ok(())
    }

    fn expect_word(&self, index: usize, words: &[&str]) -> Result<()> {
        let given = self.ctx.operand_string(self.args[index]);
        if words.iter().any(|word| Some(word.as_bytes()) == given) {
            return Ok(());
        }
        Err(error!(
            Value,
            "expected one of ",
            words.join(", "),
            " as argument ",
            index,
            ", got ",
            self.args[index]
        ))
    }

    fn keeps_lanes(&self) -> Result<()> {
        self.expect_result(
            self.lanes(self.result) == self.lanes(self.type_of(0)),
            "as many lanes as the first argument has",
        )
    }

    fn check_numbers(&self) -> Result<()> {
        use Intrinsic::*;
        let width = u64::from(self.ctx.scalar_bits(self.result));
        match self.intrinsic {
            Bswap => self.expect(0, width % 16 == 0, "an even number of bytes"),
            Scmp | Ucmp => {
                self.expect_result(width >= 2, "at least two bits").and_then(|()| self.keeps_lanes())
            }
            SmulFix | SmulFixSat | SdivFix | SdivFixSat => self.at_most(2, width - 1),
            UmulFix | UmulFixSat | UdivFix | UdivFixSat => self.at_most(2, width),
            IsFpclass | VpIsFpclass => self.at_most(1, attributes::payload::FloatClasses::ALL.0),
            Lrint | Llrint | Lround | Llround | FptosiSat | FptouiSat => self.keeps_lanes(),
            FptruncRound => self.expect_word(1, &ROUNDING_MODES[1..]),
            VpIcmp => self.expect_word(2, IntPredicate::WORDS),
            VpFcmp | ExperimentalConstrainedFcmp | ExperimentalConstrainedFcmps => {
                self.expect_word(2, &FloatPredicate::WORDS[1..15])
            }
            ExperimentalConstrainedLrint
            | ExperimentalConstrainedLlrint
            | ExperimentalConstrainedLround
            | ExperimentalConstrainedLlround => self
                .expect(0, self.lanes(self.type_of(0)).0 == 0, "a scalar")
                .and_then(|()| self.keeps_lanes()),
            _ => Ok(()),
        }
    }

    /// Those that convert as an instruction does follow its rule.
    fn check_conversion(&self) -> Result<()> {
        use Intrinsic::*;
        let opcode = match self.intrinsic {
            VpTrunc => Opcode::Trunc,
            VpZext | VpSext => Opcode::ZExt,
            VpFptrunc | ExperimentalConstrainedFptrunc => Opcode::FpTrunc,
            VpFpext | ExperimentalConstrainedFpext => Opcode::FpExt,
            VpFptosi
            | VpFptoui
            | VpLrint
            | VpLlrint
            | ExperimentalConstrainedFptosi
            | ExperimentalConstrainedFptoui => Opcode::FpToSi,
            VpSitofp | VpUitofp | ExperimentalConstrainedSitofp | ExperimentalConstrainedUitofp => {
                Opcode::SiToFp
            }
            VpPtrtoint => Opcode::PtrToInt,
            VpInttoptr => Opcode::IntToPtr,
            _ => return Ok(()),
        };
        self.ctx.check_cast(opcode, self.type_of(0), self.result)
    }

    /// The last argument says how exceptions behave, and metadata before it how to round.
    fn check_float_modes(&self) -> Result<()> {
        let last = self.args.len() - 1;
        let compares = matches!(
            self.intrinsic,
            Intrinsic::ExperimentalConstrainedFcmp | Intrinsic::ExperimentalConstrainedFcmps
        );
        if self.type_of(last - 1) == Type::METADATA && !compares {
            self.expect_word(last - 1, &ROUNDING_MODES)?;
        }
        self.expect_word(last, &EXCEPTION_MODES)
    }

    fn check_memory(&self, layout: &DataLayout) -> Result<()> {
        use Intrinsic::*;
        let ctx = self.ctx;
        match self.intrinsic {
            Prefetch => {
                [(1, 1), (2, 3), (3, 1)].into_iter().try_for_each(|(index, limit)| self.at_most(index, limit))
            }
            Ptrmask => {
                let space = ctx.address_space(self.result);
                self.expect(0, space.is_some(), "pointers")?;
                self.expect(
                    1,
                    self.lanes(self.type_of(1)) == self.lanes(self.result),
                    "a mask for each pointer",
                )?;
                let width = space.map(|space| layout.index_bits(space));
                self.expect(
                    1,
                    width == Some(ctx.scalar_bits(self.type_of(1))),
                    "a mask as wide as the pointer's index",
                )
            }
            LifetimeStart | LifetimeEnd => {
                let is_alloca = self.args[0].as_inst().is_some_and(|inst| ctx[inst].opcode == Opcode::Alloca);
                self.expect(0, is_alloca || ctx.is_poison(self.args[0]), "an alloca or poison")
            }
            ThreadlocalAddress => {
                let global = self.args[0].as_global();
                self.expect(
                    0,
                    global.is_some_and(|it| ctx[it].props.thread_local.is_some()),
                    "a thread-local global",
                )
            }
            InvariantStart => self.expect(0, self.number(0) as i64 >= -1, "a size, or -1,"),
            MemcpyElementUnorderedAtomic | MemmoveElementUnorderedAtomic | MemsetElementUnorderedAtomic => {
                self.expect(3, self.number(3).is_power_of_two(), "a power of two")
            }
            ExperimentalMemsetPattern => self.expect(1, ctx.is_sized(self.type_of(1)), "a value with a size"),
            GetDynamicAreaOffset => {
                let width = layout.pointer_bits(layout.alloca_address_space());
                self.expect_result(
                    ctx.int_width(self.result) == Some(width),
                    "an integer as wide as a stack pointer",
                )
            }
            ExperimentalGcGetPointerBase => {
                self.expect(0, self.type_of(0) == self.result, "the result's type")
            }
            _ => Ok(()),
        }
    }

    fn check_vectors(&self) -> Result<()> {
        use Intrinsic::*;
        let ctx = self.ctx;
        let element = ctx.scalar_type(self.result);
        let (lanes, scalable) = self.lanes(self.result);
        match self.intrinsic {
            VectorReduceAdd | VectorReduceMul | VectorReduceAnd | VectorReduceOr | VectorReduceXor
            | VectorReduceSmax | VectorReduceSmin | VectorReduceUmax | VectorReduceUmin => {
                self.expect(0, ctx.int_width(element).is_some(), "integers")
            }
            VectorReduceFmax | VectorReduceFmin | VectorReduceFadd | VectorReduceFmul => {
                self.expect(0, ctx.float_format(element).is_some(), "floats")
            }
            Stepvector => {
                self.expect_result(ctx.int_width(element) >= Some(8), "integers of at least 8 bits")
            }
            GetActiveLaneMask => self.expect_result(element == Type::I1, "a vector of i1"),
            ExperimentalGetVectorLength => self.expect(1, self.number(1) as i32 > 0, "a positive number"),
            VectorSpliceLeft if !scalable => self.at_most(2, lanes - 1),
            VectorSpliceRight if !scalable => self.at_most(2, lanes),
            VectorExtract => self.check_subvector(self.type_of(0), self.result, 1),
            VectorInsert => self.check_subvector(self.result, self.type_of(1), 2),
            VectorPartialReduceAdd | VectorPartialReduceFadd => self.expect(
                1,
                self.lanes(self.type_of(1)).0.is_multiple_of(lanes.max(1)),
                "a multiple of the result's lanes",
            ),
            ExperimentalVectorMatch => {
                let (haystack, needles) = (self.type_of(0), self.type_of(1));
                self.expect(0, ctx.is_int_or_int_vector(haystack), "integers")?;
                let valid =
                    !ctx.is_scalable(needles) && ctx.scalar_type(needles) == ctx.scalar_type(haystack);
                self.expect(1, valid, "a fixed vector of the same integers")
            }
            _ => Ok(()),
        }
    }

    fn check_subvector(&self, whole: Type, part: Type, index: usize) -> Result<()> {
        let same = self.ctx.scalar_type(whole) == self.ctx.scalar_type(part);
        ensure!(same, Type, "expected vectors of one element type, got ", whole, " and ", part);
        let (start, (len, scales), (part_len, part_scales)) =
            (self.number(index), self.lanes(whole), self.lanes(part));
        ensure!(
            start % part_len == 0,
            Value,
            "expected an index that is a multiple of ",
            part_len,
            ", got ",
            start
        );
        let fits = scales != part_scales || start.saturating_add(part_len) <= len;
        ensure!(fits, Value, part, " at index ", start, " runs past the end of ", whole);
        Ok(())
    }

    fn check_matrices(&self) -> Result<()> {
        use Intrinsic::*;
        let ctx = self.ctx;
        // Each matrix, with the arguments that count its rows and columns.
        let matrices = match self.intrinsic {
            MatrixMultiply => vec![(self.result, 2, 4), (self.type_of(0), 2, 3), (self.type_of(1), 3, 4)],
            MatrixTranspose => vec![(self.result, 1, 2)],
            MatrixColumnMajorLoad => vec![(self.result, 3, 4)],
            MatrixColumnMajorStore => vec![(self.type_of(0), 4, 5)],
            _ => return Ok(()),
        };
        let (first, rows, _) = matrices[0];
        let element = ctx.scalar_type(first);
        ensure!(!ctx.is_pointer(element), Type, "expected a matrix of numbers, got ", first);
        for (ty, rows, columns) in matrices {
            let (rows, columns) = (self.number(rows), self.number(columns));
            let valid = ctx.scalar_type(ty) == element && self.lanes(ty) == (rows * columns, false);
            ensure!(
                valid,
                Type,
                "expected ",
                rows,
                " by ",
                columns,
                " elements of type ",
                element,
                ", got ",
                ty
            );
        }
        if matches!(self.intrinsic, MatrixColumnMajorLoad | MatrixColumnMajorStore) {
            let stride = rows - 2;
            self.expect(stride, ctx.scalar_bits(self.type_of(stride)) <= 64, "at most 64 bits")?;
            self.expect(stride, self.number(stride) >= self.number(rows), "a stride no less than the rows")?;
        }
        Ok(())
    }
}
