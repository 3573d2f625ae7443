//! Addresses that Cranelift has no symbol for. That of a block becomes a number, and an alias what it names.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::compile::data::constant_pointer;
use crate::ir::*;
use crate::transform::dead_code::is_address_taken;
use crate::transform::edges::replace_terminator;
use crate::transform::phis::remove_incoming;

/// What stands for the address of each block that has one.
type BlockNumbers = FxHashMap<Block, Value>;

pub(super) fn resolve(ctx: &mut Context, module: Module) -> Result<()> {
    let blocks: Vec<Block> = ctx.functions(module).flat_map(|function| ctx.blocks(function)).collect();
    let mut numbers = BlockNumbers::default();
    // They count in program order, so that ids decide nothing, and from 1, so that none is null.
    for &block in &blocks {
        if is_address_taken(ctx, block) {
            numbers.insert(block, ctx.const_i64(Type::I64, numbers.len() as i64 + 1));
        }
    }
    for block in blocks {
        if let Some(branch) = ctx.terminator(block).filter(|&it| ctx[it].opcode == Opcode::IndirectBr) {
            switch_on_number(ctx, block, branch, &numbers);
        }
    }
    replace_wrappers(ctx, module, &numbers)
}

/// For code that no linker sees, which could give an alias another definition.
pub fn resolve_aliases(ctx: &mut Context, module: Module) -> Result<()> {
    for alias in ctx.globals_of_kind(module, GlobalKind::Alias).collect::<Vec<_>>() {
        let aliasee = ctx.global_operand(alias, GlobalSlot::Initializer).expect("an alias has an aliasee");
        ctx.replace_all_uses(&[(alias.into(), aliasee)])?;
    }
    Ok(())
}

/// Makes a `switch` of an `indirectbr`. Its first target becomes the default.
fn switch_on_number(ctx: &mut Context, block: Block, branch: Inst, numbers: &BlockNumbers) {
    let &[address, default, ..] = ctx.operands(branch) else {
        return replace_terminator(ctx, branch, Opcode::Unreachable, &[]);
    };
    let number = Unchecked::before(ctx, branch).cast(Opcode::PtrToInt, address, Type::I64);
    let (mut operands, mut seen) = (vec![number, default], FxHashSet::default());
    for target in ctx.inst_successors(branch).skip(1).collect::<Vec<_>>() {
        // A target may be listed twice, or have no address, but each case needs a number of its own.
        match numbers.get(&target).filter(|_| seen.insert(target)) {
            Some(&case) => operands.extend([case, target.into()]),
            None => remove_incoming(ctx, target, block),
        }
    }
    replace_terminator(ctx, branch, Opcode::Switch, &operands);
}

/// `blockaddress`, `dso_local_equivalent` and `no_cfi`.
fn replace_wrappers(ctx: &mut Context, module: Module, numbers: &BlockNumbers) -> Result<()> {
    let is_wrapper = |&it: &Constant| {
        use ConstantKind::*;
        matches!(ctx[it].kind, BlockAddress | DsoLocalEquivalent | NoCfi) && ctx[it].module == Some(module)
    };
    let mut pairs = Vec::new();
    for constant in ctx.all_constants().filter(is_wrapper).collect::<Vec<_>>() {
        let wrapped = ctx.constant_operands(constant)[0];
        let target = match wrapped.as_block().map(|block| numbers.get(&block)) {
            Some(Some(&number)) => constant_pointer(ctx, number, ctx[constant].ty)?,
            // The block is in no function, so valid code does not use its address.
            Some(None) => continue,
            None => wrapped,
        };
        pairs.push((constant.into(), target));
    }
    ctx.replace_all_uses(&pairs)
}
