//! Calls of intrinsics.

use super::floats::is_in_classes;
use super::instructions::column;
use super::integers::overflows;
use crate::ir::{Flags, Inst, Intrinsic, Opcode};
use crate::refine::smt::encode::control::Frame;
use crate::refine::smt::encode::lanes::{Lane, LaneType, Lanes};
use crate::refine::smt::encode::world::{Kind, Origin};
use crate::refine::smt::encode::{Encoded, Run};
use crate::refine::smt::logic::Binary;

impl<'t> Run<'_, 't> {
    pub fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        inst: Inst,
        operands: &[Lanes<'t>],
        types: &[LaneType],
    ) -> Encoded<Lanes<'t>> {
        use Intrinsic::*;
        let (ctx, name) = (self.ctx, &intrinsic.name()["llvm.".len()..]);
        let first_format = |run: &Self| run.format_of(ctx.type_of(ctx.call_args(inst)[0]));
        let scalar = |at: usize| operands[at][0];
        match intrinsic {
            Assume => {
                let holds = self.defined(scalar(0)).bits.bit(0);
                self.undefined_if(!holds);
            }
            Memcpy | MemcpyInline | Memmove | Memset | MemsetInline if scalar(3).bits.as_u64() != Some(0) => {
                return Err(format!("a volatile llvm.{name}"));
            }
            Memcpy | MemcpyInline | Memmove => {
                self.copy(scalar(0), scalar(1), scalar(2), intrinsic == Memmove)?
            }
            Memset | MemsetInline => self.fill(scalar(0), scalar(1), scalar(2)),
            LifetimeStart | LifetimeEnd => self.mark_lifetime(scalar(0), intrinsic == LifetimeStart)?,
            Expect | ExpectWithProbability | SsaCopy | ThreadlocalAddress => return Ok(operands[0].clone()),
            VectorReverse => return Ok(operands[0].iter().rev().copied().collect()),
            Stepvector => {
                let width = self.width_of(types[0]);
                return Ok((0..types.len() as u64)
                    .map(|at| Lane::plain(self.terms.number(width, at)))
                    .collect());
            }
            SaddWithOverflow | UaddWithOverflow | SsubWithOverflow | UsubWithOverflow | SmulWithOverflow
            | UmulWithOverflow => {
                let op = match &name[1..4] {
                    "add" => Binary::Add,
                    "sub" => Binary::Sub,
                    _ => Binary::Mul,
                };
                let results = operands[0].iter().zip(&operands[1]).map(|(a, b)| {
                    let flag = overflows(op, a.bits, b.bits, name.starts_with('s')).as_bit();
                    (
                        Lane::new(a.bits.binary(op, b.bits), a.poison | b.poison),
                        Lane::new(flag, a.poison | b.poison),
                    )
                });
                let (values, flags): (Lanes, Lanes) = results.unzip();
                return Ok([values, flags].concat());
            }
            Frexp if ctx[inst].flags.is_empty() => {
                let (format, width) = (first_format(self)?, self.width_of(types[types.len() - 1]));
                let (fractions, exponents): (Lanes, Lanes) =
                    operands[0].iter().map(|&it| self.frexp(it, format, width)).unzip();
                return Ok([fractions, exponents].concat());
            }
            Lround | Llround | Lrint | Llrint => {
                let (format, width) = (first_format(self)?, self.width_of(types[0]));
                let rounded = |&lane: &Lane<'t>| {
                    let whole =
                        self.float_operation(name.trim_start_matches('l'), Flags::NONE, format, &[lane])?;
                    let number = self.float_to_int(whole, format, width, true).0;
                    // What doesn't fit gives any number, but no poison.
                    let any = self.choose(Kind::Frozen, Origin::Latitude, number.bits.sort(), None);
                    Ok(Lane::new(number.poison.ite(any, number.bits), lane.poison))
                };
                return operands[0].iter().map(rounded).collect();
            }
            VectorExtract | VectorInsert => {
                let part = if intrinsic == VectorExtract { types.len() } else { operands[1].len() };
                let start = scalar(operands.len() - 1).bits.as_u64().and_then(|it| usize::try_from(it).ok());
                let span =
                    start.filter(|it| it.saturating_add(part) <= operands[0].len()).map(|it| it..it + part);
                let (span, mut whole) = (span.ok_or(intrinsic.name())?, operands[0].clone());
                if intrinsic == VectorExtract {
                    return Ok(whole[span].to_vec());
                }
                whole[span].copy_from_slice(&operands[1]);
                return Ok(whole);
            }
            IsFpclass => {
                let (format, classes) = (first_format(self)?, scalar(1).bits.as_u64().unwrap_or(0));
                let test =
                    |it: &Lane<'t>| Lane::new(is_in_classes(it.bits, format, classes).as_bit(), it.poison);
                return Ok(operands[0].iter().map(test).collect());
            }
            FptosiSat | FptouiSat => {
                let (format, width) = (first_format(self)?, self.width_of(types[0]));
                let convert = |&lane| self.float_to_int(lane, format, width, intrinsic == FptosiSat).1;
                return Ok(operands[0].iter().map(convert).collect());
            }
            _ if let Some(operation) = name.strip_prefix("vector.reduce.") => {
                return Ok(vec![self.reduce(operation, inst, &operands.concat(), types[0])?]);
            }
            _ => return self.lane_by_lane(intrinsic, inst, operands, types),
        }
        Ok(Vec::new())
    }

    fn lane_by_lane(
        &self,
        intrinsic: Intrinsic,
        inst: Inst,
        operands: &[Lanes<'t>],
        types: &[LaneType],
    ) -> Encoded<Lanes<'t>> {
        let (ctx, name) = (self.ctx, intrinsic.name());
        let ty = ctx[inst].ty;
        if ctx.is_aggregate(ty)
            || types.is_empty()
            || ctx.call_args(inst).iter().any(|&it| ctx.is_aggregate(ctx.type_of(it)))
        {
            return Err(name.into());
        }
        let lane = |(at, &lane_type)| match lane_type {
            LaneType::Float(_) if ctx.call_args(inst).first().is_some_and(|&it| ctx.type_of(it) == ty) => {
                self.float_operation(
                    &name["llvm.".len()..],
                    ctx[inst].flags,
                    self.format_of(ty)?,
                    &column(operands, at),
                )
            }
            _ => self
                .int_intrinsic(intrinsic, &column(operands, at), self.width_of(lane_type))
                .ok_or(name.into()),
        };
        types.iter().enumerate().map(lane).collect()
    }

    fn reduce(&mut self, operation: &str, inst: Inst, lanes: &[Lane<'t>], ty: LaneType) -> Encoded<Lane<'t>> {
        let (flags, mut result) = (self.ctx[inst].flags, lanes[0]);
        if flags.contains(Flags::REASSOC) {
            self.ignore_in_source(|| "a reduction in any order".into())?;
        }
        if let LaneType::Float(_) = ty {
            result = self.with_float_flags(inst, vec![result])?[0];
        }
        for &lane in &lanes[1..] {
            result = match (ty, Opcode::from_name(operation.as_bytes())) {
                (LaneType::Float(format), opcode) => {
                    let name = match operation {
                        _ if opcode.is_some() => operation,
                        "fmax" => "maxnum",
                        "fmin" => "minnum",
                        _ => &operation[1..],
                    };
                    self.format_of(self.ctx[inst].ty)?;
                    self.float_operation(name, flags, format, &[result, lane])?
                }
                (_, Some(opcode)) => self.int_binary(opcode, Flags::NONE, result, lane)?,
                (_, None) => Intrinsic::from_base_name(format!("llvm.{operation}").as_bytes())
                    .and_then(|it| self.int_intrinsic(it, &[result, lane], self.width_of(ty)))
                    .ok_or_else(|| format!("llvm.vector.reduce.{operation}"))?,
            };
        }
        Ok(result)
    }

    /// The bundles of an `llvm.assume`. Any other call's may mean anything.
    pub fn assume_bundles(&mut self, frame: &mut Frame<'_, 't>, inst: Inst) -> Encoded<()> {
        let ctx = self.ctx;
        for (tag, values) in ctx.bundles(inst) {
            let name = || format!("the bundle \"{}\"", tag.escape_ascii());
            if ctx.called_intrinsic(inst) != Some(Intrinsic::Assume) {
                return Err(name());
            }
            if !matches!(tag, b"align" | b"nonnull" | b"noundef" | b"dereferenceable") {
                if !matches!(tag, b"ignore" | b"cold") {
                    self.ignore_in_source(name)?;
                }
                continue;
            }
            let mut lanes = Vec::new();
            for &value in values {
                for lane in self.operand(frame, value)? {
                    lanes.push(self.defined(lane));
                }
            }
            let number = |lane: &Lane<'t>| lane.bits.resize(self.world.pointer_bits, false);
            let holds = match (tag, &lanes[..]) {
                (b"noundef", _) => continue,
                (b"nonnull", [pointer]) => !pointer.bits.is_zero(),
                (b"dereferenceable", [pointer, size]) => {
                    number(size).is_zero() | self.is_accessible(*pointer, number(size))
                }
                (b"align", [pointer, align, offset @ ..]) => {
                    let (mask, address) = (number(align) - number(align).like(1), number(pointer));
                    let address =
                        offset.first().map_or(address, |it| address - it.bits.resize(address.width(), true));
                    // An alignment that is no power of two is that of null alone.
                    let is_power = (number(align) & mask).is_zero() & !number(align).is_zero();
                    let is_strict = || self.world.is_strict_about("odd alignments");
                    if is_power.is_true() {
                        (address & mask).is_zero()
                    } else {
                        is_power.ite((address & mask).is_zero(), address.is_zero() | !is_strict())
                    }
                }
                _ => return Err(name()),
            };
            self.undefined_if(!holds);
        }
        Ok(())
    }
}
