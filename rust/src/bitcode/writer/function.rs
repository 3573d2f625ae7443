//! A function's block: its constants, its instructions, and then their names and annotations.

use super::Writer;
use super::constants::Key;
use super::debug_info::{detached_value, written_location, written_records};
use crate::bitcode::format::codes::{block, code, metadata, record};
use crate::ensure;
use crate::ir::*;

/// The numbers within functions.
pub struct Body {
    /// The one being written.
    function: Option<Global>,
    /// The index at which its constants start in their table, which is also the id of its first argument.
    pub first_constant: usize,
    pub argument_count: usize,
    /// What the instruction being written has, or would have if it had a value.
    pub next_id: u64,
    /// By the block's index, for all functions.
    block_numbers: Vec<u32>,
    /// By the instruction's index.
    inst_ids: Vec<u32>,
}

impl Body {
    pub fn new(ctx: &Context, module: Module) -> Self {
        let mut block_numbers = vec![0; ctx.block_bound()];
        for function in ctx.functions(module) {
            ctx.blocks(function).zip(0..).for_each(|(block, number)| block_numbers[block.index()] = number);
        }
        let inst_ids = vec![0; ctx.inst_bound()];
        Self { function: None, first_constant: 0, argument_count: 0, next_id: 0, block_numbers, inst_ids }
    }

    pub fn block_number(&self, block: Block) -> u64 {
        self.block_numbers[block.index()].into()
    }
}

impl Writer<'_> {
    /// The id of a value, or the number of a block or of metadata.
    #[inline]
    pub(super) fn value(&mut self, value: Value) -> Result<u64> {
        let id = match value.kind() {
            ValueKind::Constant(_) | ValueKind::Global(_) => return self.constant(value),
            // An operand is no debug info, so it is refused.
            ValueKind::Md(md) if let Some(detached) = detached_value(self.ctx, md) => {
                return self.value(detached);
            }
            ValueKind::Md(md) => return Ok(self.metadata_id(md)),
            ValueKind::Inst(inst) => self.body.inst_ids[inst.index()].into(),
            ValueKind::Argument(argument) => {
                self.body.first_constant as u64 + u64::from(self.ctx[argument].index)
            }
            ValueKind::Block(block) => self.body.block_number(block),
        };
        let is_here = self.ctx.function_of(value) == self.body.function;
        ensure!(is_here, Value, "it uses ", value, ", which is not in the function");
        Ok(id)
    }

    pub(super) fn function_block(&mut self, function: Global) -> Result<()> {
        let ctx = self.ctx;
        self.body.function = Some(function);
        (self.body.first_constant, self.body.argument_count) =
            (self.constants.len(), ctx[function].arguments.len());
        self.out.enter(block::FUNCTION);
        self.out.record(code::BLOCK_COUNT, &[ctx.blocks(function).count() as u64]);
        self.number_constants(function)?;
        self.constants_block(self.body.first_constant)?;

        let first_id = self.constants.len() + self.body.argument_count;
        for (inst, id) in
            ctx.function_insts(function).filter(|&inst| ctx[inst].ty != Type::VOID).zip(first_id..)
        {
            self.body.inst_ids[inst.index()] = id as u32;
        }
        self.local_metadata_block(function)?;

        let (mut record, mut last_location) = (Vec::new(), None);
        self.body.next_id = first_id as u64;
        for inst in ctx.function_insts(function) {
            record.clear();
            let code = self.instruction(inst, &mut record)?;
            self.out.record(code, &record);
            self.body.next_id += u64::from(ctx[inst].ty != Type::VOID);
            match written_location(ctx, inst) {
                None => {}
                Some((location, _)) if last_location.replace(location) == Some(location) => {
                    self.out.record(code::SAME_LOCATION, &[])
                }
                Some((_, node)) => self.location_record(node),
            }
            written_records(ctx, inst).for_each(|it| self.debug_record(it));
        }

        self.names_block(function)?;
        self.attachments_block(function);
        self.use_lists_block(function);
        self.out.leave();
        self.constants.truncate(self.body.first_constant);
        Ok(())
    }

    /// Also checks that the blocks are whole: in the file, a terminator is all that ends one.
    fn number_constants(&mut self, function: Global) -> Result<()> {
        let ctx = self.ctx;
        for block in ctx.blocks(function) {
            ensure!(
                ctx.terminator(block).is_some(),
                Value,
                "the block ",
                block,
                " does not end in a terminator"
            );
            for inst in ctx.insts(block) {
                let is_early = ctx[inst].opcode.is_terminator() && ctx[inst].next.is_some();
                ensure!(!is_early, Value, "the block ", block, " goes on after its terminator");
                for &operand in ctx.operands(inst).iter().filter(|it| it.as_constant().is_some()) {
                    self.key(Key::Value(operand));
                }
                if let (Opcode::ShuffleVector, Detail::Indices(lanes)) = (ctx[inst].opcode, ctx[inst].detail)
                {
                    self.key(Key::Mask(lanes, ctx.is_scalable(ctx[inst].ty)));
                }
            }
        }
        Ok(())
    }

    fn location_record(&mut self, Node { fields, .. }: &Node) {
        let number = |index: usize| match fields[index] {
            Field::Md(md) => self.metadata_id(md) + 1,
            field => field.int().unwrap_or(0),
        };
        self.out.record(code::LOCATION, &[0, 1, 2, 3, 4, 5, 6].map(number));
    }

    fn debug_record(&mut self, DebugRecord { kind, fields }: &DebugRecord) {
        // The fields are in the order of the text.
        let (code, order): (_, &[usize]) = match kind {
            RecordKind::Value => (code::DEBUG_VALUE, &[3, 1, 2, 0]),
            RecordKind::Declare => (code::DEBUG_DECLARE, &[3, 1, 2, 0]),
            RecordKind::DeclareValue => (code::DEBUG_DECLARE_VALUE, &[3, 1, 2, 0]),
            RecordKind::Assign => (code::DEBUG_ASSIGN, &[6, 1, 2, 0, 3, 5, 4]),
            RecordKind::Label => (code::DEBUG_LABEL, &[1, 0]),
        };
        let record: Vec<u64> = order.iter().map(|&index| self.metadata_id(fields[index])).collect();
        self.out.record(code, &record);
    }

    fn names_block(&mut self, function: Global) -> Result<()> {
        let ctx = self.ctx;
        let arguments = ctx[function].arguments.iter().map(|&it| Value::from(it));
        let blocks = ctx.blocks(function).map(Value::from);
        let all = arguments.chain(blocks).chain(ctx.function_insts(function).map(Value::from));
        let mut named =
            all.filter(|&value| !ctx.name(value).is_empty() && ctx.type_of(value) != Type::VOID).peekable();
        if named.peek().is_some() {
            self.out.enter(block::NAMES);
            for value in named {
                let code = if value.as_block().is_some() { record::BLOCK_NAME } else { record::VALUE_NAME };
                let id = self.value(value)?;
                self.out.text_record(code, &[id], ctx.name(value));
            }
            self.out.leave();
        }
        Ok(())
    }

    fn attachments_block(&mut self, function: Global) {
        let ctx = self.ctx;
        let of_insts = ctx
            .function_insts(function)
            .zip(0..)
            .map(|(inst, index)| (Some(index), ctx.inst_attachments(inst)));
        let all = [(None, ctx[function].props.attachments)].into_iter().chain(of_insts);
        let mut all = all.filter(|(_, attachments)| !attachments.is_empty()).peekable();
        if all.peek().is_some() {
            self.out.enter(block::ATTACHMENTS);
            all.for_each(|(holder, attachments)| {
                self.attachments_record(metadata::ATTACHMENT, holder, attachments)
            });
            self.out.leave();
        }
    }

    /// Keeps the order of each block's predecessors. A reader would else have the last in the function first.
    fn use_lists_block(&mut self, function: Global) {
        let (ctx, mut records) = (self.ctx, Vec::new());
        for block in ctx.blocks(function) {
            let numbers = ctx.predecessors(block).map(|from| std::cmp::Reverse(self.body.block_number(from)));
            if !numbers.clone().is_sorted() {
                let mut edges: Vec<_> = numbers.zip(0..).collect();
                edges.sort_unstable();
                let places = edges.into_iter().map(|(_, place)| place);
                records.push(places.chain([self.body.block_number(block)]).collect::<Vec<u64>>());
            }
        }
        if !records.is_empty() {
            self.out.enter(block::USE_LISTS);
            records.iter().for_each(|places| self.out.record(record::BLOCK_USE_LIST, places));
            self.out.leave();
        }
    }
}
