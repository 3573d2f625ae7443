//! The state of one function's translation: its registers and its steps.

use std::sync::Arc;

use super::Loader;
use super::conduct::Conduct;
use super::constants::Cells;
use super::control::Ways;
use crate::ensure;
use crate::interp::cell::{Cell, Lane};
use crate::interp::code::{Code, Move, Operand, Reg, Step};
use crate::interp::execute::{STACK_LIMIT, Stack, execute};
use crate::interp::lane_map::LaneMap;
use crate::interp::shortcut::Shortcut;
use crate::ir::{
    Constant, ConstantKind, Detail, Global, Inst, Opcode, POISON_LANE, Result, Type, TypeKind, Value,
};
use crate::text::{print_value, render};

const STEP_CELLS: usize = (size_of::<Step>() + size_of::<Shortcut>()) / size_of::<Cell>();

pub(super) struct Lowering<'l, 'a> {
    pub loader: &'l mut Loader<'a>,
    pub code: Code,
    pub ways: Ways,
    pub conduct: Conduct,
    pub may_flush_denormals: bool,
}

impl<'l, 'a> Lowering<'l, 'a> {
    pub fn new(loader: &'l mut Loader<'a>) -> Self {
        Lowering {
            loader,
            code: Code::default(),
            ways: Ways::default(),
            conduct: Conduct::default(),
            may_flush_denormals: false,
        }
    }

    pub fn function(mut self, function: Global) -> Result<Code> {
        let ctx = self.loader.ctx;
        let blocks = self.reachable_blocks(function);
        let insts =
            blocks.iter().flat_map(|&block| ctx.insts(block)).filter(|&inst| ctx[inst].ty != Type::VOID);
        for value in ctx[function].arguments.iter().map(|&it| Value::from(it)).chain(insts.map(Value::from)) {
            self.code.registers.insert(value, self.code.first_constant);
            self.code.first_constant += self.lane_map(ctx.type_of(value))?.cells;
            self.check_frame()?;
        }
        self.receive_parameters(function)?;
        self.note_attributes(function)?;
        self.begin_conduct(function)?;
        for &block in &blocks {
            let start = self.code.steps.len();
            self.ways.starts.insert(block, start as u32);
            self.enter_block(block)?;
            for inst in ctx.insts(block) {
                self.instruction(inst).map_err(|error| error.within(inst))?;
            }
            self.leave_block(block, start);
        }
        self.connect(&blocks)?;
        Ok(self.code)
    }

    fn steps_of(&mut self, inst: Inst, to: Reg) -> Result<()> {
        let ctx = self.loader.ctx;
        let data = &ctx[inst];
        self.announce(inst)?;
        match data.opcode {
            Opcode::Phi => self.apply_fast_math(to, data.ty, data.flags)?,
            Opcode::Call => self.call(inst, to)?,
            opcode if opcode.is_terminator() => self.terminator(inst, to)?,
            Opcode::Alloca
            | Opcode::Load
            | Opcode::Store
            | Opcode::AtomicRmw
            | Opcode::CmpXchg
            | Opcode::VaArg
            | Opcode::Fence => {
                self.access(inst, to)?;
            }
            opcode => {
                let indices = ctx.indices_of(inst);
                self.operation(to, (opcode, data.ty, data.flags, data.detail), ctx.operands(inst), indices)?;
            }
        }
        Ok(())
    }

    /// As `steps_of`, for the checker.
    fn examined_steps_of(&mut self, inst: Inst, to: Reg) -> Result<()> {
        let (ctx, first) = (self.loader.ctx, self.code.steps.len());
        self.note_approximations(inst)?;
        if let Err(error) = self.steps_of(inst, to) {
            self.code.steps.truncate(first);
            self.code.shortcuts.truncate(first);
            let text =
                String::from_utf8_lossy(&print_value(ctx, inst.into(), &mut Default::default())).into_owned();
            return self
                .push(Step::Unsupported(format!("`{}`: {}", text.trim(), render(ctx, &error)).into()));
        }
        if self.code.signals.contains(&inst) {
            self.code.shortcuts[first..].fill(Shortcut::default());
        }
        // An `invoke` has jumped by now.
        if self.loader.is_source() && !ctx[inst].opcode.is_terminator() {
            self.loosen_result(inst, to)
        } else {
            Ok(())
        }
    }

    /// Gives the steps since the last instruction to `inst`, and charges it one unit of fuel.
    fn instruction(&mut self, inst: Inst) -> Result<()> {
        let first = self.code.steps.len();
        let to = self.code.registers.get(&inst.into()).copied().unwrap_or(0);
        match self.loader.examination {
            Some(_) => self.examined_steps_of(inst, to)?,
            None => self.steps_of(inst, to)?,
        }
        // Edges pay for phis.
        let is_paid = self.loader.ctx[inst].opcode == Opcode::Phi;
        if !is_paid && self.code.steps.len() == first {
            self.push(Step::Nothing)?;
        }
        self.code.origins.resize(self.code.steps.len(), inst);
        if !is_paid {
            self.code.shortcuts[first].fuel = 1;
        }
        Ok(())
    }

    /// Runs the steps of the instruction that a constant expression stands for.
    #[inline(never)]
    pub fn evaluate(loader: &'l mut Loader<'a>, constant: Constant) -> Result<Cells> {
        let (ctx, mut lowering) = (loader.ctx, Lowering::new(loader));
        let (ty, mut operands) = (ctx[constant].ty, ctx.constant_operands(constant));
        let ConstantKind::Expr(expr) = &ctx[constant].kind else {
            unreachable!("only expressions are evaluated")
        };
        let mut mask = Vec::new();
        if let (Opcode::ShuffleVector, [vectors @ .., picks]) = (expr.opcode, operands) {
            let lanes = lowering.loader.constant(*picks)?;
            mask.extend(
                lanes.iter().map(|lane| if lane.is_plain() { lane.bits as u32 } else { POISON_LANE }),
            );
            operands = vectors;
        }
        let lane_map = lowering.lane_map(ty)?;
        let to = lowering.scratch(lane_map.cells)?;
        let detail = expr.source.map_or(Detail::None, |source| Detail::Gep { source });
        lowering.operation(to, (expr.opcode, ty, expr.flags, detail), operands, &mask)?;
        let Code { steps, constants: mut regs, .. } = lowering.code;
        let mut stack = Stack::default();
        lowering.loader.with_world(|world| {
            steps.iter().try_for_each(|step| execute(step, &mut regs, &mut stack, world).map(drop))
        })?;
        Ok(Cells::from_slice(&regs[lane_map.span(to)]))
    }

    fn check_frame(&self) -> Result<()> {
        let fits = self.code.frame_cells() * size_of::<Cell>() <= STACK_LIMIT as usize;
        ensure!(
            fits,
            Unsupported,
            "the function's values take more than the stack's ",
            STACK_LIMIT,
            " bytes"
        );
        Ok(())
    }

    pub fn push(&mut self, step: Step) -> Result<()> {
        let memory = &self.loader.memory;
        self.code.shortcuts.push(Shortcut::of(&step, !memory.big_endian));
        self.code.steps.push(step);
        self.loader.spend(STEP_CELLS)
    }

    pub fn copy(&mut self, to: Reg, from: Reg, cells: u32) -> Result<()> {
        if cells == 0 { Ok(()) } else { self.push(Step::Move(Move { to, from, cells })) }
    }

    pub fn lane_map(&mut self, ty: Type) -> Result<Arc<LaneMap>> {
        self.loader.lane_maps.of(ty)
    }

    /// New registers, which start each call with these contents.
    pub fn literal(&mut self, cells: impl IntoIterator<Item = Cell>) -> Result<Reg> {
        let reg = self.code.frame_cells();
        self.code.constants.extend(cells);
        self.check_frame()?;
        self.loader.spend(self.code.frame_cells() - reg)?;
        Ok(reg as Reg)
    }

    pub fn scratch(&mut self, cells: u32) -> Result<Reg> {
        self.literal(std::iter::repeat_n(Cell::ZERO, cells as usize))
    }

    /// A constant integer of at most 64 bits.
    pub fn number(&mut self, width: u32, bits: u64) -> Result<Operand> {
        Ok(Operand { reg: self.literal([Cell::exact(bits)])?, lane: Lane::Int(width), is_vector: false })
    }

    pub fn reg(&mut self, value: Value) -> Result<Reg> {
        if let Some(&reg) = self.code.registers.get(&value) {
            return Ok(reg);
        }
        let cells = self.loader.constant(value)?;
        let reg = self.literal(cells)?;
        self.code.registers.insert(value, reg);
        Ok(reg)
    }

    /// A scalar or vector of type `ty` at `reg`.
    pub fn typed(&self, reg: Reg, ty: Type) -> Result<Operand> {
        let is_vector = matches!(self.loader.ctx[ty].kind, TypeKind::Vector { .. });
        Ok(Operand { reg, lane: self.loader.lane_maps.lane(ty)?, is_vector })
    }

    pub fn operand(&mut self, value: Value) -> Result<Operand> {
        let reg = self.reg(value)?;
        self.typed(reg, self.loader.ctx.type_of(value))
    }

    /// 1 for what is no vector.
    pub fn lanes(&self, ty: Type) -> u32 {
        if let TypeKind::Vector { len, .. } = self.loader.ctx[ty].kind { len } else { 1 }
    }
}
