//! Blocks of constants. One that has operands may name later ones, so it is made when it is first used.

use smallvec::SmallVec;

use super::Reader;
use super::operands::{Operands, too_short, unknown_record, wide_integer};
use super::stream::Record;
use crate::bitcode::format::codes::{block, constant};
use crate::bitcode::format::{decode_signed, operations};
use crate::ir::*;
use crate::num::{Float, FloatFormat, Int};
use crate::text::check_constraints;
use crate::{ensure, error};

/// An entry in the table of values.
#[derive(Clone, Copy)]
pub struct Slot {
    pub state: State,
    /// What a typed pointer points to.
    pub pointee: Option<Type>,
}

#[derive(Clone, Copy)]
pub enum State {
    Known(Value),
    /// An index of `Constants::recipes`.
    Recipe(u32),
    /// As `Recipe`, where no constant of LLVM 22 can stand for it. Each use gets instructions instead.
    Obsolete(u32),
}

impl Slot {
    #[inline(always)]
    pub fn known(value: Value, pointee: Option<Type>) -> Self {
        Self { state: State::Known(value), pointee }
    }
}

#[derive(Clone)]
pub enum Making {
    Aggregate,
    Expression(ConstantExpr, Detail),
    /// Of the block with this index, in the function that is the operand.
    BlockAddress(u64),
    Wrapper(ConstantKind),
}

#[derive(Clone)]
pub struct Recipe {
    pub ty: Type,
    pub making: Making,
    /// The ids of its operands.
    pub parts: SmallVec<[u32; 4]>,
}

#[derive(Default)]
pub struct Constants {
    pub recipes: Vec<Recipe>,
}

fn expression(opcode: Opcode, flags: Flags, detail: Detail) -> Making {
    let source = if let Detail::Gep { source } = detail { Some(source) } else { None };
    Making::Expression(ConstantExpr { opcode, flags, source, in_range: None }, detail)
}

fn plain(opcode: Opcode) -> Making {
    expression(opcode, Flags::NONE, Detail::None)
}

impl<'a> Reader<'a, '_> {
    pub(super) fn read_constants(&mut self, record: &mut Record<'a>) -> Result<()> {
        let (mut ty, mut pointee) = (Type::I32, None);
        self.stream.enter(block::CONSTANTS)?;
        while self.stream.next_record(record)? {
            let mut operands = Operands(&record.operands);
            if record.code == constant::SET_TYPE {
                let id = operands.take()?;
                (ty, pointee) = (self.types.get(id)?, self.types.pointee(id));
                self.ctx.check_constant_type(ty)?;
                continue;
            }
            let state = match self.leaf(record.code, ty, pointee, operands)? {
                Some(value) => State::Known(value),
                None => {
                    let (making, parts) = self.recipe(record.code, ty, operands)?;
                    self.constants.recipes.push(Recipe { ty, making, parts });
                    State::Recipe(self.constants.recipes.len() as u32 - 1)
                }
            };
            self.values.push(Slot { state, pointee });
        }
        Ok(())
    }

    /// The constant, if it is of a kind that has no operands.
    fn leaf(
        &mut self,
        code: u64,
        ty: Type,
        pointee: Option<Type>,
        mut operands: Operands,
    ) -> Result<Option<Value>> {
        let width = self.ctx.int_width(self.ctx.scalar_type(ty));
        if let Some(wide @ 129..) = width {
            self.allowance.spend(wide as usize / 8)?;
        }
        let misfit = || error!(Type, "a constant does not suit its type ", ty);
        Ok(Some(match code {
            constant::INTEGER => {
                let number = Int::from_i64(width.ok_or_else(misfit)?, decode_signed(operands.take()?));
                self.ctx.const_int(ty, number)
            }
            constant::WIDE_INTEGER => {
                self.ctx.const_int(ty, wide_integer(width.ok_or_else(misfit)?, operands.0))
            }
            constant::FLOAT => {
                let format = self.ctx.float_format(self.ctx.scalar_type(ty)).ok_or_else(misfit)?;
                let (first, second) = (u128::from(operands.take()?), u128::from(operands.or_zero()));
                let bits = if format == FloatFormat::X86Fp80 {
                    first << 16 | second & 0xffff
                } else {
                    second << 64 | first
                };
                self.ctx.const_float(ty, Float::from_bits(format, bits))
            }
            constant::ZERO => self.ctx.check_zero_type(ty).map(|()| self.ctx.zero(ty))?,
            constant::UNDEF => self.ctx.undef(ty),
            constant::POISON => self.ctx.poison(ty),
            constant::STRING | constant::C_STRING | constant::DATA => {
                let size = self.ctx.packed_element_size(ty).ok_or_else(misfit)?;
                let mut bytes = Vec::with_capacity(size * operands.0.len() + 1);
                match size {
                    1 => bytes.extend(operands.0.iter().map(|&byte| byte as u8)),
                    _ => operands.0.iter().for_each(|it| bytes.extend_from_slice(&it.to_le_bytes()[..size])),
                }
                bytes.extend((code == constant::C_STRING).then_some(0));
                self.ctx.const_data(ty, bytes.into())?
            }
            constant::ASSEMBLY => {
                let function_type = self.types.get(operands.take()?)?;
                self.assembly(function_type, operands)?
            }
            constant::OLD_ASSEMBLY | constant::OLDER_ASSEMBLY => {
                self.assembly(pointee.ok_or_else(misfit)?, operands)?
            }
            _ => return Ok(None),
        }))
    }

    fn assembly(&mut self, function_type: Type, mut operands: Operands) -> Result<Value> {
        let bits = operands.take()?;
        let [side_effects, align_stack, intel_dialect, unwinds] =
            std::array::from_fn(|bit| bits >> bit & 1 == 1);
        let (assembly, constraints) = (operands.counted_text()?, operands.counted_text()?);
        self.inline_asm(InlineAsm {
            function_type,
            assembly,
            constraints,
            side_effects,
            align_stack,
            intel_dialect,
            unwinds,
        })
    }

    pub(super) fn inline_asm(&mut self, asm: InlineAsm) -> Result<Value> {
        let ty = asm.function_type;
        let signature =
            self.ctx.signature(ty).ok_or_else(|| error!(Type, "inline asm cannot have type ", ty))?;
        check_constraints(self.ctx, &asm.constraints, signature)
            .map_err(|it| error!(Value, "inline asm: ", it))?;
        Ok(self.ctx.inline_asm(asm))
    }

    /// Records state the types of some operands, which their ids make needless.
    fn recipe(&mut self, code: u64, ty: Type, operands: Operands) -> Result<(Making, SmallVec<[u32; 4]>)> {
        let ids = |ids: &[u64]| ids.iter().map(|&id| id as u32).collect();
        Ok(match (code, operands.0) {
            (constant::AGGREGATE, elements) => (Making::Aggregate, ids(elements)),
            (constant::UNARY, &[0, value]) => (plain(Opcode::FNeg), ids(&[value])),
            (constant::BINARY, &[number, left, right, ref flags @ ..]) => {
                let opcode = operations::binary_opcode(number, self.ctx.is_fp_or_fp_vector(ty))?;
                let flags = operations::flags(opcode, Operands(flags).or_zero())?;
                (expression(opcode, flags, Detail::None), ids(&[left, right]))
            }
            (constant::CAST, &[number, _, value]) => (plain(operations::cast_opcode(number)?), ids(&[value])),
            (constant::COMPARE, &[_, left, right, predicate]) => {
                let (opcode, detail) = operations::comparison(predicate)?;
                (expression(opcode, Flags::NONE, detail), ids(&[left, right]))
            }
            (constant::SELECT, all @ [_, _, _]) => (plain(Opcode::Select), ids(all)),
            (constant::EXTRACT_ELEMENT, &[_, vector, _, index]) => {
                (plain(Opcode::ExtractElement), ids(&[vector, index]))
            }
            (constant::INSERT_ELEMENT, &[vector, lane, _, index]) => {
                (plain(Opcode::InsertElement), ids(&[vector, lane, index]))
            }
            (constant::SHUFFLE, &[left, right, mask])
            | (constant::RESIZING_SHUFFLE, &[_, left, right, mask]) => {
                (plain(Opcode::ShuffleVector), ids(&[left, right, mask]))
            }
            (
                constant::GEP
                | constant::INRANGE_GEP
                | constant::OLD_GEP
                | constant::OLD_INBOUNDS_GEP
                | constant::OLD_INRANGE_GEP,
                _,
            ) => self.address_recipe(code, operands)?,
            (constant::BLOCK_ADDRESS, &[_, function, block]) => {
                (Making::BlockAddress(block), ids(&[function]))
            }
            (constant::DSO_LOCAL_EQUIVALENT, &[_, global]) => {
                (Making::Wrapper(ConstantKind::DsoLocalEquivalent), ids(&[global]))
            }
            (constant::NO_CFI, &[_, global]) => (Making::Wrapper(ConstantKind::NoCfi), ids(&[global])),
            (constant::OLD_PTRAUTH, all @ [_, _, _, _]) | (constant::PTRAUTH, all @ [_, _, _, _, _]) => {
                (Making::Wrapper(ConstantKind::PtrAuth), ids(all))
            }
            _ => return Err(unknown_record(code, "a constant with these operands")),
        })
    }

    fn address_recipe(&mut self, code: u64, mut operands: Operands) -> Result<(Making, SmallVec<[u32; 4]>)> {
        let source = self.types.get(operands.take()?)?;
        let flags = match code {
            constant::OLD_GEP => Flags::NONE,
            constant::OLD_INBOUNDS_GEP => Flags::INBOUNDS,
            // The rest is the index that was `inrange`, which LLVM 22 drops too.
            constant::OLD_INRANGE_GEP => Flags::INBOUNDS.when(operands.take()? & 1 == 1),
            _ => operations::flags(Opcode::GetElementPtr, operands.take()?)?,
        };
        let mut in_range = None;
        if code == constant::INRANGE_GEP {
            let width = self.integer_width(operands.take()?)?;
            let (start, end) = operands.range(width)?;
            ensure!(
                start.cmp_signed(&end).is_lt(),
                Value,
                "the end of `inrange` must be greater than its start"
            );
            in_range = Some((start, end));
        }
        let (pairs @ [_, ..], []) = operands.0.as_chunks::<2>() else { return Err(too_short()) };
        let expr = ConstantExpr { opcode: Opcode::GetElementPtr, flags, source: Some(source), in_range };
        Ok((
            Making::Expression(expr, Detail::Gep { source }),
            pairs.iter().map(|&[_, id]| id as u32).collect(),
        ))
    }

    /// The constant or global with this id. `None` if LLVM 22 has no such constant.
    pub(super) fn constant(&mut self, id: u64) -> Result<Option<Value>> {
        self.nested_constant(id as usize, 0)
    }

    fn nested_constant(&mut self, id: usize, depth: u32) -> Result<Option<Value>> {
        let index = match self.values.get(id).map(|slot| slot.state) {
            Some(State::Known(value)) if value.is_constant() => return Ok(Some(value)),
            Some(State::Obsolete(_)) => return Ok(None),
            Some(State::Recipe(index)) => index,
            _ => return Err(error!(Value, "no constant has the number ", id)),
        };
        ensure!(
            depth <= MAX_DEPTH,
            Value,
            "constants nest at most ",
            MAX_DEPTH,
            " deep, and none may hold itself"
        );
        checkpoint_at(id);
        let recipe = self.constants.recipes[index as usize].clone();
        let (mut parts, mut is_obsolete) = (SmallVec::<[Value; 4]>::new(), self.is_obsolete(&recipe));
        for &part in &recipe.parts {
            let part = self.nested_constant(part as usize, depth + 1)?;
            is_obsolete |= part.is_none();
            parts.extend(part);
        }
        let value = if is_obsolete { None } else { Some(self.made(recipe, parts)?) };
        self.values[id].state = value.map_or(State::Obsolete(index), State::Known);
        Ok(value)
    }

    fn is_obsolete(&self, recipe: &Recipe) -> bool {
        use Opcode::*;
        let Making::Expression(ConstantExpr { opcode, source, .. }, _) = recipe.making else { return false };
        match opcode {
            GetElementPtr => source.is_some_and(|source| self.ctx.is_scalable(source)),
            Add | Sub | Xor | ExtractElement | InsertElement | ShuffleVector => false,
            Trunc | PtrToInt | PtrToAddr | IntToPtr | BitCast | AddrSpaceCast => false,
            _ => true,
        }
    }

    fn made(&mut self, recipe: Recipe, mut parts: SmallVec<[Value; 4]>) -> Result<Value> {
        let is_assembly =
            |&part: &Value| matches!(self.ctx.constant_kind(part), Some(ConstantKind::InlineAsm(_)));
        ensure!(!parts.iter().any(is_assembly), Value, "inline asm can only be called");
        let value = match recipe.making {
            Making::Aggregate => self.ctx.const_aggregate(recipe.ty, &parts)?,
            Making::Expression(expr, _) => {
                if expr.opcode == Opcode::ShuffleVector {
                    self.check_mask(parts[0], parts[2])?;
                }
                // Folding may make a new number for each lane.
                for ty in [recipe.ty, self.ctx.type_of(parts[0])] {
                    let lanes = self
                        .ctx
                        .vector_shape(ty)
                        .map_or(1, |(len, _)| u64::from(len).min(fold::MAX_ELEMENTS));
                    self.allowance.spend(lanes as usize * (32 + self.ctx.scalar_bits(ty) as usize / 8))?;
                }
                self.ctx.const_expr(expr, recipe.ty, &parts)?
            }
            Making::BlockAddress(index) => {
                let block = self.addressed_block(parts[0], index)?;
                self.ctx.block_address(block)?
            }
            Making::Wrapper(kind) => {
                if kind == ConstantKind::PtrAuth {
                    parts.resize_with(5, || self.ctx.zero(Type::PTR));
                    self.ctx.check_signed_pointer(&parts)?;
                }
                let is_function =
                    |global: Global| self.ctx.signature(self.ctx[global].props.value_type).is_some();
                let suits =
                    kind != ConstantKind::DsoLocalEquivalent || parts[0].as_global().is_some_and(is_function);
                ensure!(suits, Value, "dso_local_equivalent: expected a function, got ", parts[0]);
                self.ctx.const_wrapper(kind, &parts)?
            }
        };
        self.ctx.expect_type(value, recipe.ty).map(|_| value)
    }

    /// A mask is held lane by lane, even where it is all zero.
    pub(super) fn check_mask(&mut self, vector: Value, mask: Value) -> Result<()> {
        let [vector, mask] =
            [vector, mask].map(|it| self.ctx.vector_shape(self.ctx.type_of(it)).unwrap_or_default());
        ensure!(
            vector.1 == mask.1,
            Type,
            "shufflevector: the mask must be scalable exactly when the vectors are"
        );
        self.allowance.spend(4 * mask.0 as usize)
    }
}
