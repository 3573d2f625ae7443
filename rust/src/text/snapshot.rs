//! A module as plain data, for pickling: its text, and the few things that text cannot say.

use memchr::memmem;
use rustc_hash::FxHashMap;

use super::{ParseOptions, parse_fresh, print_module};
use crate::ir::*;
use crate::{ensure, error};

/// Blocks and arguments are counted through the whole module.
pub struct Snapshot {
    pub name: Vec<u8>,
    /// It ends its variables with one for each of `buffers`, whose type is the buffer type.
    pub text: Vec<u8>,
    /// The arguments that have a buffer type.
    pub buffers: Vec<usize>,
    /// The edges into blocks that have several, in the order of `; preds =`: a block, and an operand of its
    /// terminator.
    pub edges: Vec<(usize, usize)>,
}

fn all_blocks(ctx: &Context, module: Module) -> Vec<Block> {
    ctx.functions(module).flat_map(|function| ctx.blocks(function)).collect()
}

fn all_arguments(ctx: &Context, module: Module) -> Vec<Argument> {
    ctx.functions(module).flat_map(|function| ctx[function].arguments.iter().copied()).collect()
}

fn edges(ctx: &Context, module: Module) -> Vec<(usize, usize)> {
    let blocks = all_blocks(ctx, module);
    let numbers: FxHashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
    let edge = |slot| {
        let inst = ctx.user(slot).as_inst()?;
        let from = ctx[inst].block.filter(|&from| ctx.terminator(from) == Some(inst))?;
        Some((*numbers.get(&from)?, ctx.use_index(slot)))
    };
    let joins = blocks.iter().filter(|&&block| ctx.predecessors(block).nth(1).is_some());
    joins.flat_map(|&block| ctx.uses(block).filter_map(edge)).collect()
}

impl Snapshot {
    /// The module need not be valid or finished, but all that it uses must be in it.
    pub fn of(ctx: &mut Context, module: Module) -> Result<Self> {
        let typed = all_arguments(ctx, module).into_iter().zip(0..);
        let (buffers, types): (Vec<usize>, Vec<Type>) =
            typed.filter_map(|(argument, number)| Some((number, ctx[argument].buffer_type?))).unzip();
        let text = if types.is_empty() {
            print_module(ctx, module)
        } else {
            ctx.begin();
            for ty in types {
                ctx.append_global(module, b"", Type::PTR, GlobalProps::new(GlobalKind::Variable, ty));
            }
            let text = print_module(ctx, module);
            ctx.purge();
            text
        };
        let snapshot =
            Self { name: ctx[module].props.name.to_vec(), text, buffers, edges: edges(ctx, module) };
        let is_whole = memmem::find(&snapshot.text, b"<badref>").is_none() || snapshot.restore().is_ok();
        ensure!(is_whole, Value, "a module cannot be pickled while it uses something that is detached");
        Ok(snapshot)
    }

    /// The module, in a context of its own.
    pub fn restore(&self) -> Result<(Context, Module)> {
        let options = ParseOptions { file: b"<pickle>", verbatim: true, positions: None };
        let (mut ctx, module) =
            parse_fresh(&self.text, options).map_err(|error| error!(Value, error.to_string()))?;
        ctx.edit_module(module, |props| props.name = self.name.as_slice().into());
        let restored = self.restore_buffer_types(&mut ctx, module).and(self.restore_edges(&mut ctx, module));
        ensure!(restored.is_some(), Value, "this pickled module is damaged");
        Ok((ctx, module))
    }

    fn restore_buffer_types(&self, ctx: &mut Context, module: Module) -> Option<()> {
        let arguments = all_arguments(ctx, module);
        let mut variables: Vec<_> = ctx.globals_of_kind(module, GlobalKind::Variable).collect();
        for &number in self.buffers.iter().rev() {
            let carrier = variables.pop()?;
            ctx.checked_set_buffer_type(*arguments.get(number)?, Some(ctx[carrier].props.value_type)).ok()?;
            ctx.erase_global(carrier).ok()?;
        }
        Some(())
    }

    /// A use that is set anew goes to the head of its list.
    fn restore_edges(&self, ctx: &mut Context, module: Module) -> Option<()> {
        let blocks = all_blocks(ctx, module);
        for &(number, index) in self.edges.iter().rev() {
            let terminator = ctx.terminator(*blocks.get(number)?)?;
            let target = *ctx.operands(terminator).get(index)?;
            ctx.set_operand(terminator, index, terminator);
            ctx.set_operand(terminator, index, target);
        }
        Some(())
    }
}
