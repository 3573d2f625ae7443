//! The rules that rest on where an instruction stands: its neighbours, its function and its module.

use crate::ir::*;
use crate::{ensure, error};

impl Context {
    /// Checks that an instruction with this opcode may go between two neighbours in `block`. A terminator
    /// may go just before another, which it is about to replace.
    #[inline(always)]
    pub fn check_neighbours(
        &self,
        opcode: Opcode,
        block: Block,
        previous: Option<Inst>,
        next: Option<Inst>,
    ) -> Result<()> {
        if let Some(previous) = previous {
            let before = self[previous].opcode;
            ensure!(
                !before.is_terminator(),
                Value,
                "the block ",
                block,
                " already ends with a terminator: ",
                previous
            );
            let in_order = opcode != Opcode::Phi || before == Opcode::Phi;
            ensure!(in_order, Value, "phis come first in a block, but this would follow ", previous);
        }
        if let Some(next) = next {
            let after = self[next].opcode;
            let in_order = opcode == Opcode::Phi || after != Opcode::Phi;
            ensure!(in_order, Value, "phis come first in a block, but this would precede ", next);
            let last = !opcode.is_terminator() || after.is_terminator();
            ensure!(last, Value, "a terminator ends its block, but this would precede ", next);
        }
        Ok(())
    }

    /// Checks that code in `function` may use `value`.
    #[inline(always)]
    pub fn check_visible(&self, value: Value, function: Global) -> Result<()> {
        let visible = match value.kind() {
            ValueKind::Inst(_) | ValueKind::Argument(_) | ValueKind::Block(_) => {
                self.function_of(value) == Some(function)
            }
            ValueKind::Constant(constant) => {
                self[constant].module.is_none_or(|it| it == self[function].module)
            }
            ValueKind::Global(global) => {
                self[global].module == self[function].module && (self[global].placed || global == function)
            }
            ValueKind::Md(md) => match self[md].content {
                Metadata::Value(inner) if inner.as_metadata().is_none() => self.is_visible(inner, function),
                _ => true,
            },
        };
        if visible { Ok(()) } else { Err(self.invisible(value, function)) }
    }

    #[inline(never)]
    fn is_visible(&self, value: Value, function: Global) -> bool {
        self.check_visible(value, function).is_ok()
    }

    #[cold]
    fn invisible(&self, value: Value, function: Global) -> Error {
        match self.module_of(value) {
            Some(module) if module != self[function].module => {
                error!(Value, "expected a value of this module, but ", value, " belongs to another module")
            }
            _ => match self.function_of(value) {
                Some(owner) => {
                    error!(Value, "expected a value of ", function, ", but ", value, " belongs to ", owner)
                }
                None => error!(Value, "expected a value of ", function, ", but ", value, " is detached"),
            },
        }
    }

    /// Checks well-typed operands against the function that their instruction is to be in.
    #[inline(always)]
    pub fn check_operands_in(&self, function: Global, opcode: Opcode, operands: &[Value]) -> Result<()> {
        for &operand in operands {
            self.check_visible(operand, function)?;
        }
        self.check_roles_in(function, opcode, operands)
    }

    /// The part of `check_operands_in` that does not ask where the operands are.
    #[inline(always)]
    pub fn check_roles_in(&self, function: Global, opcode: Opcode, operands: &[Value]) -> Result<()> {
        for (index, &operand) in operands.iter().enumerate() {
            if let Some(ConstantKind::InlineAsm(_)) = self.constant_kind(operand) {
                ensure!(
                    opcode.is_call() && index + 1 == operands.len(),
                    Value,
                    "inline asm can only be called"
                );
            }
        }
        if opcode == Opcode::Ret {
            let ret = self.signature_of(function).ret;
            match operands.first() {
                None => ensure!(
                    ret == Type::VOID,
                    Type,
                    "expected ",
                    ret,
                    ", which ",
                    function,
                    " returns, got nothing"
                ),
                Some(&value) => {
                    let valid = ret != Type::VOID && self.type_of(value) == ret;
                    ensure!(valid, Type, "expected ", ret, ", which ", function, " returns, got ", value);
                }
            }
        } else if opcode.is_terminator()
            && let Some(entry) = self[function].first
        {
            ensure!(
                !operands.contains(&entry.into()),
                Value,
                "the entry block ",
                entry,
                " cannot be branched to"
            );
        }
        Ok(())
    }
}

impl Context {
    /// Checks that no detached instruction uses the code of a module, or of `only` one of its functions.
    pub fn check_no_detached_users(&self, module: Module, only: Option<Global>) -> Result<()> {
        let functions = only.into_iter().chain(self.functions(module).take_while(|_| only.is_none()));
        for function in functions {
            let blocks = self.blocks(function).map(Value::from);
            let locals = self.function_insts(function).map(Value::from).chain(blocks);
            let mut users = locals.flat_map(|value| self.users(value)).filter_map(Value::as_inst);
            if let Some(user) = users.find(|&user| self.function_of(user).is_none()) {
                return Err(error!(
                    InUse,
                    "the code of ", function, " is used by the detached ", user, "; place or erase it first"
                ));
            }
        }
        Ok(())
    }
}
