//! One instruction: which rule applies, and those that only move lanes or bits about.

use crate::ir::{Detail, Flags, Inst, Opcode, Type};
use crate::refine::smt::encode::control::Frame;
use crate::refine::smt::encode::lanes::{Lane, LaneType, Lanes, lane_types};
use crate::refine::smt::encode::{Encoded, Run};
use crate::refine::smt::logic::Term;

impl<'t> Run<'_, 't> {
    pub fn instruction(&mut self, frame: &mut Frame<'_, 't>, inst: Inst) -> Encoded<Lanes<'t>> {
        use Opcode::*;
        let ctx = self.ctx;
        let (opcode, flags, ty, values) =
            (ctx[inst].opcode, ctx[inst].flags, ctx[inst].ty, ctx.operands(inst));
        if opcode == Call {
            return self.call(frame, inst);
        }
        let types = lane_types(ctx, ty)?;
        let operands = values.iter().map(|&it| self.operand(frame, it)).collect::<Encoded<Vec<_>>>()?;
        let pairs = || operands[0].iter().copied().zip(operands[1].iter().copied());
        Ok(match opcode {
            Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | And | Or | Xor => {
                pairs().map(|(a, b)| self.int_binary(opcode, flags, a, b)).collect::<Encoded<_>>()?
            }
            FNeg | FAdd | FSub | FMul | FDiv | FRem => {
                let format = self.format_of(ty)?;
                let lane = |at| self.float_operation(opcode.name(), flags, format, &column(&operands, at));
                (0..types.len()).map(lane).collect::<Encoded<_>>()?
            }
            ICmp | FCmp => match ctx[inst].detail {
                Detail::ICmp(predicate) => pairs().map(|(a, b)| self.icmp(predicate, flags, a, b)).collect(),
                Detail::FCmp(predicate) => {
                    let format = self.format_of(ctx.type_of(values[0]))?;
                    pairs().map(|(a, b)| self.fcmp(predicate, flags, format, a, b)).collect()
                }
                _ => return Err(opcode.name().into()),
            },
            Trunc | ZExt | SExt | FpToUi | FpToSi | UiToFp | SiToFp | FpTrunc | FpExt | PtrToInt
            | PtrToAddr | IntToPtr | BitCast | AddrSpaceCast => {
                self.cast(opcode, flags, &operands[0], ctx.type_of(values[0]), ty)?
            }
            Select => {
                let select = |at| {
                    let lanes = column(&operands, at);
                    Lane::select(lanes[0].bits.bit(0), lanes[1], lanes[2]).poisoned_if(lanes[0].poison)
                };
                self.with_float_flags(inst, (0..types.len()).map(select).collect())?
            }
            Freeze => self.freeze(&operands[0]),
            ExtractElement => {
                let (lanes, index) = (&operands[0], operands[1][0]);
                let pick = |rest, (at, &lane)| Lane::select(is_index(index, at), lane, rest);
                let picked = lanes.iter().enumerate().skip(1).fold(lanes[0], pick);
                vec![picked.poisoned_if(is_outside(index, lanes.len()))]
            }
            InsertElement => {
                let (lanes, new, index) = (&operands[0], operands[1][0], operands[2][0]);
                let put = |(at, &old)| Lane::select(is_index(index, at), new, old);
                lanes
                    .iter()
                    .enumerate()
                    .map(put)
                    .map(|it| it.poisoned_if(is_outside(index, lanes.len())))
                    .collect()
            }
            ShuffleVector => {
                let both = operands.concat();
                // Two copies of an `undef` lane may differ.
                let pick = |&at: &u32| match both.get(at as usize) {
                    Some(&lane) => self.renewed(&[lane], crate::refine::smt::encode::Kind::Undef)[0],
                    None => self.poison(types[0]),
                };
                ctx.indices_of(inst).iter().map(pick).collect()
            }
            ExtractValue => {
                let start = self.first_lane(ctx.type_of(values[0]), ctx.indices_of(inst))?;
                operands[0][start..start + types.len()].to_vec()
            }
            InsertValue => {
                let (start, mut lanes) = (self.first_lane(ty, ctx.indices_of(inst))?, operands[0].clone());
                lanes[start..start + operands[1].len()].copy_from_slice(&operands[1]);
                lanes
            }
            GetElementPtr => self.gep(inst.into(), flags, &operands)?,
            Alloca => vec![self.alloca(inst, operands[0][0])?],
            Load | Store | Fence | CmpXchg | AtomicRmw => self.access(inst, operands, &types)?,
            Ret | Br | Switch | IndirectBr | Invoke | Resume | Unreachable | CleanupRet | CatchRet
            | CatchSwitch | CallBr | CleanupPad | CatchPad | LandingPad | VaArg | Phi | Call => {
                return Err(opcode.name().into());
            }
        })
    }

    /// Where a member's lanes start among those of its aggregate.
    fn first_lane(&self, mut ty: Type, path: &[u32]) -> Encoded<usize> {
        let mut start = 0;
        for &index in path {
            for earlier in (0..index).filter_map(|it| self.ctx.element_type(ty, it.into())) {
                start += lane_types(self.ctx, earlier)?.len();
            }
            ty = self.ctx.element_type(ty, index.into()).unwrap_or(ty);
        }
        Ok(start)
    }

    pub(super) fn cast(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        lanes: &[Lane<'t>],
        from: Type,
        to: Type,
    ) -> Encoded<Lanes<'t>> {
        let ty = lane_types(self.ctx, to)?[0];
        let width = self.width_of(ty);
        if opcode == Opcode::BitCast {
            return Ok(if ty == LaneType::Pointer { lanes.to_vec() } else { self.regrouped(lanes, width) });
        }
        let cast = |&lane: &Lane<'t>| {
            let resized = |signed| Lane::new(lane.bits.resize(width, signed), lane.poison);
            let lane =
                lane.poisoned_if(self.terms.truth(flags.contains(Flags::NNEG)) & lane.bits.is_negative());
            Ok(match opcode {
                Opcode::Trunc => {
                    let loses = |flag, signed| {
                        let restored = resized(signed).bits.resize(lane.bits.width(), signed);
                        self.terms.truth(flags.contains(flag)) & !restored.equals(lane.bits)
                    };
                    resized(false).poisoned_if(loses(Flags::NUW, false) | loses(Flags::NSW, true))
                }
                Opcode::ZExt => resized(false).poisoned_if(lane.poison),
                Opcode::SExt => resized(true),
                Opcode::PtrToInt | Opcode::PtrToAddr => {
                    self.expose(lane, opcode == Opcode::PtrToInt);
                    resized(false)
                }
                Opcode::IntToPtr => self.pointer_at(resized(false)),
                Opcode::FpToUi | Opcode::FpToSi => {
                    self.float_to_int(lane, self.format_of(from)?, width, opcode == Opcode::FpToSi).0
                }
                Opcode::UiToFp | Opcode::SiToFp => {
                    self.int_to_float(lane, self.format_of(to)?, opcode == Opcode::SiToFp)
                }
                Opcode::FpTrunc | Opcode::FpExt => {
                    self.resize_float(lane, flags, self.format_of(from)?, self.format_of(to)?)
                }
                _ => return Err(opcode.name().into()),
            })
        };
        lanes.iter().map(cast).collect()
    }

    /// The same bits in lanes of another width. A lane is poison if any of its bits is.
    fn regrouped(&self, lanes: &[Lane<'t>], width: u32) -> Lanes<'t> {
        let (mut lanes, old) = (lanes.to_vec(), lanes[0].bits.width());
        if self.layout.is_big_endian() {
            lanes.reverse();
        }
        let lane = |start: u32| {
            let touched = start / old..=(start + width - 1) / old;
            let piece = |at: u32| {
                let (low, high) = (start.max(at * old), (start + width).min((at + 1) * old));
                lanes[at as usize].bits.extract(low - at * old, high - low)
            };
            let poison = self.terms.any(touched.clone().map(|at| lanes[at as usize].poison));
            Lane::new(self.terms.join(touched.map(piece)), poison)
        };
        let mut result: Lanes = (0..lanes.len() as u32 * old).step_by(width as usize).map(lane).collect();
        if self.layout.is_big_endian() {
            result.reverse();
        }
        result
    }
}

/// One lane of each operand. A scalar serves for all lanes.
pub fn column<'t>(operands: &[Lanes<'t>], at: usize) -> Lanes<'t> {
    operands.iter().map(|lanes| lanes[at.min(lanes.len() - 1)]).collect()
}

fn widened(index: Lane) -> Term {
    index.bits.resize(index.bits.width().max(32), false)
}

fn is_index(index: Lane, at: usize) -> Term {
    widened(index).equals(widened(index).like(at as u64))
}

fn is_outside(index: Lane, count: usize) -> Term {
    index.poison | !widened(index).below(widened(index).like(count as u64))
}
