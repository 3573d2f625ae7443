//! A function's block: its basic blocks and instructions, with their names and annotations.

mod annotations;
mod calls;
mod instructions;
mod memory;
mod obsolete;
mod values;

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Reader;
use super::constants::Slot;
use super::operands::Operands;
use super::stream::{Entry, Record};
use crate::bitcode::format::codes::{block, code};
use crate::ir::*;
use crate::{ensure, error};

/// What all of a module's bodies share, and the state of the one being read.
#[derive(Default)]
pub struct Bodies {
    pub bundle_tags: Vec<Text>,
    pub sync_scopes: Option<Vec<Text>>,
    /// The blocks of all bodies so far, and the range of each body's.
    all_blocks: Vec<Block>,
    ranges: FxHashMap<Global, Range<usize>>,
    /// Blocks whose address was taken before their function's body, by their index.
    addressed: FxHashMap<Global, FxHashMap<u64, Block>>,
    /// The site for each number of attributes and calling convention.
    sites: FxHashMap<(u64, u16), CallSiteId>,
    /// They are put in at the end, since appending an instruction is quicker in a context that has none.
    debug_records: Vec<(Inst, Vec<DebugRecord>)>,

    /// Where this body's blocks start in `all_blocks`, and where the one that is being filled is.
    first_block: usize,
    current_block: usize,
    insts: Vec<Inst>,
    /// Placeholders for instructions that were used before their records, by id.
    awaited: FxHashMap<u32, Argument>,
    /// For the next call.
    bundles: Vec<Bundle>,
    bundle_operands: Vec<Value>,
    /// The last one that an instruction was given.
    location: Option<Md>,
    expansions: obsolete::Expansions,
}

/// An instruction as it is being read.
struct Draft {
    opcode: Opcode,
    /// As for `Context::result_type`.
    given: Type,
    operands: SmallVec<[Value; 8]>,
    flags: Flags,
    detail: Detail,
    /// What the result points to, if pointers have types.
    pointee: Option<Type>,
}

impl<'a> Reader<'a, '_> {
    pub(super) fn read_body(&mut self, record: &mut Record<'a>) -> Result<()> {
        let Some((function, type_id)) = self.globals.awaiting_bodies.pop_front() else {
            return Err(error!(Value, "there are more bodies than functions"));
        };
        self.function = Some(function);
        let outer = (self.values.len(), self.constants.recipes.len(), self.metadata.slots.len());
        for (index, &argument) in self.ctx[function].arguments.iter().enumerate() {
            self.values.push(Slot::known(argument.into(), self.attributes.pointee_at(type_id, index + 1)));
        }
        let bodies = &mut self.bodies;
        (bodies.first_block, bodies.current_block) = (bodies.all_blocks.len(), bodies.all_blocks.len());
        bodies.location = None;
        bodies.insts.clear();

        self.stream.enter(block::FUNCTION)?;
        loop {
            match self.stream.next(record)? {
                Entry::Record => self.body_record(function, record.code, Operands(&record.operands))?,
                Entry::Block(block::CONSTANTS) => self.read_constants(record)?,
                Entry::Block(block::METADATA) => self.read_metadata(block::METADATA, record)?,
                Entry::Block(block::NAMES) => self.read_names(function, record)?,
                Entry::Block(block::ATTACHMENTS) => self.read_attachments(function, record)?,
                Entry::Block(block::USE_LISTS) => self.read_use_lists(record)?,
                Entry::Block(kind) => {
                    return Err(error!(
                        Value,
                        "no block of a function has the number ", kind, " in LLVM 7 to 22"
                    ));
                }
                Entry::End => break,
            }
        }

        let bodies = &self.bodies;
        let is_whole = bodies.current_block == bodies.all_blocks.len() && !bodies.insts.is_empty();
        ensure!(is_whole && bodies.bundles.is_empty(), Value, "the body ends before its last terminator");
        if let Some(&id) = bodies.awaited.keys().min() {
            return Err(error!(Value, "no value has the number ", id));
        }
        self.finish_edges(function);
        self.values.truncate(outer.0);
        self.constants.recipes.truncate(outer.1);
        self.metadata.slots.truncate(outer.2);
        self.function = None;
        Ok(())
    }

    #[inline(always)]
    fn body_record(&mut self, function: Global, code: u64, mut operands: Operands) -> Result<()> {
        match code {
            code::BLOCK_COUNT => self.declare_blocks(function, operands.take()?),
            code::LOCATION => self.location_record(operands),
            code::SAME_LOCATION => {
                self.last_inst().map(|inst| self.ctx.set_location(inst, self.bodies.location))
            }
            code::DEBUG_VALUE..=code::DEBUG_DECLARE_VALUE => self.debug_record(code, operands),
            code::BUNDLE => self.bundle_record(operands),
            // Only a lazy reader needs these.
            code::BLOCK_ADDRESS_USERS => Ok(()),
            _ => self.instruction_record(function, code, operands),
        }
    }

    fn declare_blocks(&mut self, function: Global, count: u64) -> Result<()> {
        // Each needs a terminator, which takes a few bits at least.
        let is_possible = count > 0 && count <= self.stream.bits_left() as u64 / 2;
        ensure!(
            is_possible && !self.bodies.ranges.contains_key(&function),
            Value,
            "it cannot have ",
            count,
            " blocks"
        );
        let mut addressed = self.bodies.addressed.remove(&function).unwrap_or_default();
        for index in 0..count {
            checkpoint_at(index as usize);
            let early = if addressed.is_empty() { None } else { addressed.remove(&index) };
            let early = early.inspect(|&block| self.ctx.place_block(block, function, None));
            self.bodies.all_blocks.push(early.unwrap_or_else(|| self.ctx.add_block(function, b"", None)));
        }
        ensure!(addressed.is_empty(), Value, "a block whose address is taken does not exist");
        self.bodies.ranges.insert(function, self.bodies.first_block..self.bodies.all_blocks.len());
        Ok(())
    }

    #[inline(always)]
    fn block(&self, index: u64) -> Result<Block> {
        let found = self.bodies.all_blocks[self.bodies.first_block..].get(index as usize);
        found.copied().ok_or_else(|| error!(Value, "no block has the number ", index))
    }

    /// The one that the next instruction goes in.
    #[inline(always)]
    fn current_block(&self) -> Result<Block> {
        let found = self.bodies.all_blocks.get(self.bodies.current_block);
        found.copied().ok_or_else(|| error!(Value, "an instruction is in no block"))
    }

    #[inline(always)]
    fn last_inst(&self) -> Result<Inst> {
        self.bodies
            .insts
            .last()
            .copied()
            .ok_or_else(|| error!(Value, "debug information is on no instruction"))
    }

    /// A block of any function, whether or not its body has been read.
    pub(super) fn addressed_block(&mut self, function: Value, index: u64) -> Result<Block> {
        let missing = || error!(Value, "a block whose address is taken does not exist");
        let function = function.as_global().filter(|&it| self.ctx[it].props.kind == GlobalKind::Function);
        let (function, bodies) = (function.ok_or_else(missing)?, &mut self.bodies);
        if let Some(range) = bodies.ranges.get(&function) {
            return bodies.all_blocks[range.clone()].get(index as usize).copied().ok_or_else(missing);
        }
        let early = bodies.addressed.entry(function).or_default().entry(index);
        Ok(*early.or_insert_with(|| self.ctx.add_block(function, b"", None)))
    }

    #[inline(always)]
    fn instruction_record(&mut self, function: Global, code: u64, mut operands: Operands) -> Result<()> {
        let block = self.current_block()?;
        let draft = &mut Draft {
            opcode: Opcode::Unreachable,
            given: Type::VOID,
            operands: SmallVec::new(),
            flags: Flags::NONE,
            detail: Detail::None,
            pointee: None,
        };
        self.instruction(function, code, &mut operands, draft)?;
        operands.finish()?;
        ensure!(self.bodies.bundles.is_empty(), Value, "operand bundles are on no call");
        let Draft { opcode, given, ref operands, flags, detail, pointee } = *draft;
        let ty = self.ctx.result_type(opcode, given, operands, flags, detail)?;
        let inst = self.ctx.append_inst(block, opcode, ty, operands.iter().copied(), flags, detail);
        self.bodies.insts.push(inst);
        self.bodies.current_block += usize::from(opcode.is_terminator());
        if ty == Type::VOID { Ok(()) } else { self.define_value(inst, pointee) }
    }

    pub(super) fn finish_bodies(&mut self) -> Result<()> {
        ensure!(
            self.bodies.addressed.is_empty(),
            Value,
            "a block's address is taken in a function without a body"
        );
        for (inst, records) in std::mem::take(&mut self.bodies.debug_records) {
            checkpoint_at(inst.index());
            self.ctx.set_debug_records(inst, records);
        }
        Ok(())
    }
}
