//! Each use of a thread-local variable asks the runtime for this thread's copy. The variable itself becomes an
//! ordinary one, from which copies start. A library's variable is asked for by its handle, which is an import.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Import, ImportKind};
use crate::compile::Supply;
use crate::compile::data::size_and_align;
use crate::compile::helpers::{
    LIBRARY_THREAD_LOCAL, THREAD_LOCAL, THREAD_LOCALS, call_helper, declare_variable,
};
use crate::ir::*;
use crate::{ensure, error};

struct AddressMaker {
    program: Global,
    numbers: FxHashMap<Global, usize>,
    /// For each variable that is only declared.
    handles: FxHashMap<Global, Global>,
    /// The variables, and the constants that hold their addresses.
    per_thread: FxHashSet<Value>,
    /// What each of those has become before an instruction. A phi's entries for one block must agree.
    computed: FxHashMap<(Value, Inst), Value>,
}

/// For an object file, where the code generator takes a variable's name for this thread's copy.
pub fn name_directly(ctx: &mut Context, module: Module) {
    let is_request = |&inst: &Inst| ctx.called_intrinsic(inst) == Some(Intrinsic::ThreadlocalAddress);
    let code = ctx.functions(module).flat_map(|function| ctx.function_insts(function));
    for request in code.filter(is_request).collect::<Vec<_>>() {
        ctx.replace_uses(request, ctx.call_args(request)[0]);
        ctx.delete_inst(request);
    }
}

pub fn lower(ctx: &mut Context, module: Module, supplies: &[(Text, Supply)]) -> Result<Vec<Import>> {
    let is_thread_local = |&global: &Global| ctx[global].props.thread_local.is_some();
    let (aliases, variables): (Vec<Global>, Vec<Global>) =
        ctx.globals(module).filter(is_thread_local).partition(|&it| ctx[it].props.kind == GlobalKind::Alias);
    if variables.is_empty() {
        return Ok(Vec::new());
    }
    for &alias in &aliases {
        let aliasee = ctx.global_operand(alias, GlobalSlot::Initializer).expect("an alias has an aliasee");
        ctx.replace_all_uses(&[(alias.into(), aliasee)])?;
    }
    let mut per_thread: FxHashSet<Value> = variables.iter().map(|&variable| variable.into()).collect();
    per_thread.extend(ctx.constants_built_on(per_thread.clone()).into_iter().map(Value::from));
    for variable in ctx.globals_of_kind(module, GlobalKind::Variable) {
        let is_fixed =
            ctx.global_operand(variable, GlobalSlot::Initializer).is_none_or(|it| !per_thread.contains(&it));
        ensure!(is_fixed, Unsupported, variable, " can't start as the address of thread-local data");
    }
    let program = declare_variable(ctx, module, THREAD_LOCALS, Type::I8);
    let numbers = variables.iter().copied().zip(0..).collect();
    let (handles, imports) = import_handles(ctx, module, &variables, supplies)?;
    let mut maker = AddressMaker { program, numbers, handles, per_thread, computed: FxHashMap::default() };
    for inst in ctx.functions(module).flat_map(|function| ctx.function_insts(function)).collect::<Vec<_>>() {
        maker.rewrite(ctx, inst)?;
    }
    for global in aliases.into_iter().chain(variables) {
        ctx.edit_global(global, |props| props.thread_local = None);
    }
    // So that a function asks once, and not in each turn of a loop.
    for name in [THREAD_LOCAL, LIBRARY_THREAD_LOCAL] {
        let Some(helper) = ctx.find_global(module, name.as_bytes()) else { continue };
        let flags = [AttrKind::NoUnwind, AttrKind::WillReturn].map(Attribute::Flag);
        let pure = ctx.attr_set(flags.into_iter().chain([Attribute::Int(AttrKind::Memory, 0)]).collect());
        ctx.edit_attributes(helper.into(), |_, list| list.function = pure);
    }
    Ok(imports)
}

fn import_handles(
    ctx: &mut Context,
    module: Module,
    variables: &[Global],
    supplies: &[(Text, Supply)],
) -> Result<(FxHashMap<Global, Global>, Vec<Import>)> {
    let given: FxHashSet<&[u8]> =
        supplies.iter().filter(|(_, supply)| *supply != Supply::Library).map(|(name, _)| &**name).collect();
    let (mut handles, mut imports) = (FxHashMap::default(), Vec::new());
    for &variable in variables {
        if !ctx.is_declaration(variable) || !ctx.is_used(variable) {
            continue;
        }
        let (name, may_be_missing) =
            (Text::from(ctx.name(variable)), ctx[variable].props.linkage.may_be_null());
        let reason = " from symbols=, which gives one address for all threads; a library can define it";
        ensure!(
            !given.contains(&*name),
            Unsupported,
            "a program can't import the thread-local ",
            variable,
            reason
        );
        let handle =
            declare_variable(ctx, module, &format!("{LIBRARY_THREAD_LOCAL}.{}", imports.len()), Type::I8);
        handles.insert(variable, handle);
        let kind = ImportKind::ThreadLocal { name, may_be_missing };
        imports.push(Import { symbol: ctx.name(handle).into(), kind });
    }
    Ok((handles, imports))
}

impl AddressMaker {
    fn rewrite(&mut self, ctx: &mut Context, inst: Inst) -> Result<()> {
        if ctx.called_intrinsic(inst) == Some(Intrinsic::ThreadlocalAddress) {
            let address = self.compute(ctx, ctx.call_args(inst)[0], inst)?;
            ctx.replace_uses(inst, address);
            ctx.delete_inst(inst);
            return Ok(());
        }
        for index in 0..ctx.operands(inst).len() {
            let operand = ctx.operand(inst, index);
            if self.per_thread.contains(&operand) {
                // A phi's block follows its value.
                let from = (ctx[inst].opcode == Opcode::Phi).then(|| ctx.operand(inst, index + 1));
                let before = from.and_then(|from| ctx.terminator(from.as_block()?)).unwrap_or(inst);
                let address = self.compute(ctx, operand, before)?;
                ctx.set_operand(inst, index, address);
            }
        }
        Ok(())
    }

    /// It recurses no deeper than constants nest.
    fn compute(&mut self, ctx: &mut Context, value: Value, before: Inst) -> Result<Value> {
        if !self.per_thread.contains(&value) {
            return Ok(value);
        }
        if let Some(&known) = self.computed.get(&(value, before)) {
            return Ok(known);
        }
        let result = match value.as_global() {
            Some(variable) => self.ask_runtime(ctx, variable, before)?,
            None => self.compute_constant(ctx, value.as_constant().expect("a constant"), before)?,
        };
        self.computed.insert((value, before), result);
        Ok(result)
    }

    fn ask_runtime(&self, ctx: &mut Context, variable: Global, before: Inst) -> Result<Value> {
        let ty = ctx[variable].ty;
        if let Some(&handle) = self.handles.get(&variable) {
            let mut b = Builder::new(ctx, Position::Before(before));
            return Ok(call_helper(&mut b, LIBRARY_THREAD_LOCAL, ty, &[handle.into()])?.into());
        }
        let (size, align) = size_and_align(ctx, variable);
        let [number, size, align] =
            [self.numbers[&variable] as u64, size, align].map(|it| ctx.const_i64(Type::I64, it as i64));
        let arguments = [self.program.into(), number, variable.into(), size, align];
        Ok(call_helper(&mut Builder::new(ctx, Position::Before(before)), THREAD_LOCAL, ty, &arguments)?
            .into())
    }

    fn compute_constant(&mut self, ctx: &mut Context, constant: Constant, before: Inst) -> Result<Value> {
        let (kind, ty) = (ctx[constant].kind.clone(), ctx[constant].ty);
        let mut operands = ctx.constant_operands(constant).to_vec();
        for operand in &mut operands {
            *operand = self.compute(ctx, *operand, before)?;
        }
        let mut b = Builder::new(ctx, Position::Before(before));
        match kind {
            ConstantKind::Expr(expr) if expr.opcode != Opcode::ShuffleVector => {
                let detail = expr.source.map_or(Detail::None, |source| Detail::Gep { source });
                b.build(expr.opcode, ty, &operands, expr.flags, detail)
            }
            ConstantKind::Aggregate | ConstantKind::Splat => {
                let mut whole = b.ctx.zero(ty);
                for (&member, index) in operands.iter().cycle().zip(0..b.ctx.element_count(ty).unwrap_or(0)) {
                    whole = if b.ctx.is_aggregate(ty) {
                        b.indexed(Opcode::InsertValue, &[whole, member], &[index as u32])?
                    } else {
                        let lane = b.ctx.const_i64(Type::I64, index as i64);
                        b.plain(Opcode::InsertElement, &[whole, member, lane])?
                    };
                }
                Ok(whole)
            }
            _ => Err(error!(Unsupported, "a program can't use thread-local data in ", constant)),
        }
    }
}
