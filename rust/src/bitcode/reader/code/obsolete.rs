//! Constant expressions that LLVM 22 no longer has. As in LLVM, each use of one gets instructions that compute it.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::bitcode::reader::Reader;
use crate::bitcode::reader::constants::{Making, Recipe, State};
use crate::ir::*;
use crate::{ensure, error};

/// About what an instruction with a name takes in memory.
const INSTRUCTION_BYTES: usize = 128;

/// For phis, the instructions go in a new block on the edge.
#[derive(Default)]
pub struct Expansions {
    /// The new block for each pair of a predecessor and a block with phis.
    edges: indexmap::IndexMap<(Block, Block), Block>,
    /// What each constant, by id, became in each new block.
    incoming: FxHashMap<(Block, u32), Value>,
}

impl Reader<'_, '_> {
    pub(super) fn constant_or_expansion(&mut self, id: u32) -> Result<Value> {
        match self.constant(id.into())? {
            Some(constant) => Ok(constant),
            None => self.expand(id, self.current_block()?, &mut FxHashMap::default(), 0),
        }
    }

    /// A phi's value for the edge from this block.
    #[inline(always)]
    pub(super) fn incoming_value(&mut self, id: u32, ty: Type, from: Block) -> Result<Value> {
        let is_unmade =
            self.values.get(id as usize).is_some_and(|slot| !matches!(slot.state, State::Known(_)));
        if is_unmade && self.constant(id.into())?.is_none() {
            return self.expand_on_edge(id, from);
        }
        self.value_of_type(id, ty)
    }

    fn expand_on_edge(&mut self, id: u32, from: Block) -> Result<Value> {
        let (to, function) = (self.current_block()?, self.ctx[from].function.expect("a block of this body"));
        let Expansions { edges, incoming } = &mut self.bodies.expansions;
        let edge =
            *edges.entry((from, to)).or_insert_with(|| self.ctx.add_block(function, b"phi.constexpr", None));
        if let Some(&value) = incoming.get(&(edge, id)) {
            return Ok(value);
        }
        let value = self.expand(id, edge, &mut FxHashMap::default(), 0)?;
        self.bodies.expansions.incoming.insert((edge, id), value);
        Ok(value)
    }

    /// Leads each edge that has a new block through it.
    pub(super) fn finish_edges(&mut self, function: Global) {
        if self.bodies.expansions.edges.is_empty() {
            return;
        }
        let (ctx, edges) = (&mut *self.ctx, std::mem::take(&mut self.bodies.expansions).edges);
        for inst in self.bodies.insts.iter().copied() {
            let Some(home) = ctx[inst].block else { continue };
            let is_phi = ctx[inst].opcode == Opcode::Phi;
            for index in 0..ctx.operands(inst).len() {
                let Some(other) = ctx.operand(inst, index).as_block() else { continue };
                if let Some(&edge) = edges.get(&if is_phi { (other, home) } else { (home, other) }) {
                    ctx.set_operand(inst, index, edge);
                }
            }
        }
        for (&(_, to), &edge) in &edges {
            ctx.append_inst(edge, Opcode::Br, Type::VOID, [to.into()].into_iter(), Flags::NONE, Detail::None);
            ctx.place_block(edge, function, Some(to));
        }
        // Several edges from one block, as from a `switch`, have become one.
        let new_blocks: FxHashSet<Block> = edges.values().copied().collect();
        for &phi in &self.bodies.insts {
            if ctx[phi].opcode == Opcode::Phi {
                let mut seen = FxHashSet::default();
                ctx.retain_incoming(phi, |_, from| !new_blocks.contains(&from) || seen.insert(from));
            }
        }
    }

    /// `made` has what the constants within one operand have become.
    fn expand(
        &mut self,
        id: u32,
        block: Block,
        made: &mut FxHashMap<u32, Value>,
        depth: u32,
    ) -> Result<Value> {
        let slot =
            self.values.get(id as usize).ok_or_else(|| error!(Value, "no constant has the number ", id))?;
        let index = match (slot.state, made.get(&id)) {
            (State::Known(value), _) | (_, Some(&value)) => return Ok(value),
            (State::Recipe(index) | State::Obsolete(index), None) => index,
        };
        ensure!(depth <= MAX_DEPTH, Value, "constants nest at most ", MAX_DEPTH, " deep");
        let Recipe { ty, making, parts } = self.constants.recipes[index as usize].clone();
        let mut operands = SmallVec::<[Value; 4]>::new();
        for part in parts {
            operands.push(self.expand(part, block, made, depth + 1)?);
        }
        let value = match making {
            Making::Aggregate => self.expand_aggregate(block, ty, &operands)?,
            Making::Expression(ConstantExpr { opcode, flags, .. }, mut detail) => {
                if opcode == Opcode::ShuffleVector {
                    let mask = operands.remove(2);
                    detail = self.mask_detail(operands[0], mask)?;
                }
                self.emit(block, b"constexpr", opcode, ty, &operands, (flags, detail))?
            }
            Making::BlockAddress(_) | Making::Wrapper(_) => {
                return Err(error!(Value, "a constant holds an expression that it cannot"));
            }
        };
        self.ctx.expect_type(value, ty)?;
        made.insert(id, value);
        Ok(value)
    }

    fn expand_aggregate(&mut self, block: Block, ty: Type, elements: &[Value]) -> Result<Value> {
        self.ctx.check_element_count(ty, elements.len() as u64)?;
        let mut whole = self.ctx.poison(ty);
        for (&element, index) in elements.iter().zip(0u32..) {
            whole = if self.ctx.is_aggregate(ty) {
                let how = (Flags::NONE, Detail::Indices(self.ctx.indices(&[index])));
                self.emit(block, b"constexpr.ins", Opcode::InsertValue, ty, &[whole, element], how)?
            } else {
                let operands = [whole, element, self.ctx.const_i64(Type::I32, index.into())];
                self.emit(
                    block,
                    b"constexpr.ins",
                    Opcode::InsertElement,
                    ty,
                    &operands,
                    (Flags::NONE, Detail::None),
                )?
            };
        }
        Ok(whole)
    }

    fn emit(
        &mut self,
        block: Block,
        name: &[u8],
        opcode: Opcode,
        ty: Type,
        operands: &[Value],
        (flags, detail): (Flags, Detail),
    ) -> Result<Value> {
        self.allowance.spend(INSTRUCTION_BYTES + 16 * operands.len())?;
        let ty = self.ctx.result_type(opcode, ty, operands, flags, detail)?;
        let inst = self.ctx.append_inst(block, opcode, ty, operands.iter().copied(), flags, detail);
        self.ctx.set_name(inst, name);
        Ok(inst.into())
    }
}
