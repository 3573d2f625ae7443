//! Constants as lanes.

use crate::ir::{ConstantKind, Opcode, Value};
use crate::num::Int;
use crate::refine::smt::encode::lanes::{Lane, LaneType, Lanes, lane_types};
use crate::refine::smt::encode::world::Origin;
use crate::refine::smt::encode::{Encoded, Run};

const MOST_DEPTH: u32 = 32;

impl<'t> Run<'_, 't> {
    pub fn constant(&mut self, value: Value, depth: u32) -> Encoded<Lanes<'t>> {
        let (ctx, terms) = (self.ctx, self.terms);
        if depth > MOST_DEPTH {
            return Err(format!("constants that nest over {MOST_DEPTH} deep"));
        }
        self.check_size()?;
        let types = lane_types(ctx, ctx.type_of(value))?;
        if let Some(global) = value.as_global() {
            return Ok(vec![self.pointer_to(global, depth)?]);
        }
        let Some(constant) = value.as_constant() else { return Err("this kind of operand".into()) };
        let operands = ctx.constant_operands(constant);
        let mut parts =
            || operands.iter().map(|&it| self.constant(it, depth + 1)).collect::<Encoded<Vec<_>>>();
        Ok(match &ctx[constant].kind {
            ConstantKind::Int(number) => vec![Lane::plain(terms.int(number.clone()))],
            ConstantKind::Float(number) => {
                vec![Lane::plain(terms.int(Int::from_u128(number.format().bits(), number.bits())))]
            }
            ConstantKind::Null | ConstantKind::Zero => types.iter().map(|&ty| self.zero(ty)).collect(),
            ConstantKind::Poison => types.iter().map(|&ty| self.poison(ty)).collect(),
            ConstantKind::Undef => {
                types.iter().map(|&ty| Lane::plain(self.undef(self.width_of(ty), Origin::Constant))).collect()
            }
            ConstantKind::Data(bytes) => {
                let size = (bytes.len() / types.len().max(1)).max(1);
                bytes
                    .chunks(size)
                    .map(|it| Lane::plain(terms.int(Int::from_le_bytes(8 * size as u32, it))))
                    .collect()
            }
            ConstantKind::Aggregate => parts()?.concat(),
            ConstantKind::Splat => parts()?.concat().repeat(types.len()),
            ConstantKind::Expr(expr) => {
                let (parts, ty) = (parts()?, ctx[constant].ty);
                match (expr.opcode, &parts[..]) {
                    _ if expr.in_range.is_some() => return Err("inrange".into()),
                    (Opcode::GetElementPtr, _) => self.gep(value, expr.flags, &parts)?,
                    (opcode, [lanes]) if opcode.is_cast() => {
                        self.cast(opcode, expr.flags, lanes, ctx.type_of(operands[0]), ty)?
                    }
                    (opcode @ (Opcode::Add | Opcode::Sub | Opcode::Xor), [a, b]) => {
                        let lanes = a.iter().zip(b);
                        lanes
                            .map(|(&a, &b)| self.int_binary(opcode, expr.flags, a, b))
                            .collect::<Encoded<_>>()?
                    }
                    (opcode, _) => return Err(format!("a constant {}", opcode.name())),
                }
            }
            ConstantKind::None => return Err("tokens".into()),
            ConstantKind::BlockAddress => return Err("blockaddress".into()),
            ConstantKind::DsoLocalEquivalent => return Err("dso_local_equivalent".into()),
            ConstantKind::NoCfi => return Err("no_cfi".into()),
            ConstantKind::PtrAuth => return Err("ptrauth".into()),
            ConstantKind::InlineAsm(_) => return Err("inline assembly".into()),
        })
    }

    fn zero(&self, ty: LaneType) -> Lane<'t> {
        let lane = Lane::plain(self.terms.number(self.width_of(ty), 0));
        if ty == LaneType::Pointer { self.pointer_at(lane) } else { lane }
    }
}
