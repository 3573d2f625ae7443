//! Finds the calls through a pointer that can only reach the module's own functions, as in an interpreter that
//! dispatches through a table.

use rustc_hash::FxHashSet;

use crate::ir::*;

/// The calls of what is loaded from closed tables, and the variables that are such tables. A table is closed if it
/// holds only functions that the module defines, nothing writes to it, and what is loaded from it is only called.
#[derive(Default)]
pub struct Dispatch {
    pub calls: FxHashSet<Inst>,
    pub tables: FxHashSet<Global>,
}

impl Dispatch {
    /// A program's variables are hidden from libraries, whatever their linkage.
    pub fn find(ctx: &Context, module: Module, is_program: bool) -> Dispatch {
        let is_own = |it: Global| !ctx.is_declaration(it) && (is_program || ctx[it].props.linkage.is_local());
        let mut found = Dispatch::default();
        for table in ctx.globals_of_kind(module, GlobalKind::Variable).filter(|&it| is_own(it)) {
            let content = ctx.global_operand(table, GlobalSlot::Initializer).and_then(Value::as_constant);
            let entries = content.map_or(&[][..], |it| ctx.constant_operands(it));
            let is_entry = |&entry: &Value| match entry.as_global() {
                Some(it) => ctx[it].props.kind == GlobalKind::Function && is_own(it),
                None => ctx.is_zero(entry),
            };
            if !entries.is_empty()
                && ctx[table].props.section.is_none()
                && entries.iter().all(is_entry)
                && let Some(calls) = calls_through(ctx, table)
            {
                found.calls.extend(calls);
                found.tables.insert(table);
            }
        }
        found
    }
}

/// `None` if anything else is done with the table, or with an entry.
fn calls_through(ctx: &Context, table: Global) -> Option<Vec<Inst>> {
    let (mut calls, mut addresses) = (Vec::new(), vec![Value::from(table)]);
    while let Some(address) = addresses.pop() {
        for slot in ctx.uses(address) {
            let user = ctx.user(slot);
            match user.as_inst().map(|it| ctx[it].opcode) {
                Some(Opcode::GetElementPtr) => addresses.push(user),
                Some(Opcode::Load) => {
                    for slot in ctx.uses(user) {
                        calls.push(ctx.user(slot).as_inst().filter(|_| ctx.is_callee(slot))?);
                    }
                }
                None if ctx.constant_kind(user).is_some_and(
                    |it| matches!(it, ConstantKind::Expr(expr) if expr.opcode == Opcode::GetElementPtr),
                ) =>
                {
                    addresses.push(user)
                }
                _ => return None,
            }
        }
    }
    Some(calls)
}
