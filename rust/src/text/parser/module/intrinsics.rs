//! Upgrades the intrinsics that a text declares, and declares those that it only calls.

use crate::ir::intrinsics::is_target_intrinsic;
use crate::ir::upgrade::{Outdated, Plan, only_calls};
use crate::ir::*;
use crate::text::parser::Parser;
use crate::text::parser::error::{Parsed, fail};
use crate::text::parser::tables::{Key, Symbol};

impl Parser<'_, '_> {
    pub(super) fn upgrade_intrinsics(&mut self, module: Module) -> Parsed<()> {
        let declared = std::mem::take(&mut self.globals.intrinsics).into_iter();
        let outdated: Vec<_> =
            declared.filter_map(|(function, at)| Some((Outdated::of(self.ctx, function)?, at))).collect();
        self.declare_called_intrinsics(module)?;
        outdated.into_iter().try_for_each(|(function, at)| self.build(at, |ctx| function.replace(ctx)))
    }

    /// LLVM declares them in the order of their names.
    fn declare_called_intrinsics(&mut self, module: Module) -> Parsed<()> {
        let is_awaited = |key: &Key, symbol: &mut Symbol<Global>| {
            symbol.awaited_at.is_some() && matches!(key, Key::Name(name) if name.starts_with(b"llvm."))
        };
        let mut awaited: Vec<_> =
            self.globals.symbols.extract_if(is_awaited).map(|(_, symbol)| symbol).collect();
        awaited.sort_unstable_by_key(|symbol| self.ctx.name(symbol.item));
        for Symbol { item: stand_in, awaited_at } in awaited {
            let (name, at) = (self.ctx.name(stand_in).to_vec(), awaited_at.unwrap_or(0));
            let Some(calls) = only_calls(self.ctx, stand_in).filter(|calls| !calls.is_empty()) else {
                return self.check_defined(awaited_at);
            };
            for (call, ty) in calls {
                match Plan::of(self.ctx, &name, ty) {
                    Some(plan) => self.build(at, |ctx| plan.apply(ctx, module, call))?,
                    None if is_target_intrinsic(&name) => {
                        let function = self.build(at, |ctx| ctx.declare(module, &name, ty))?;
                        self.ctx.set_operand(call, self.ctx.operands(call).len() - 1, function);
                    }
                    None if Intrinsic::from_name(&name).is_some() => {
                        return fail(
                            at,
                            format!("a call of {} has a type that it cannot have", self.spelling(at)),
                        );
                    }
                    None => {
                        return fail(
                            at,
                            format!("{} is not defined, and is no intrinsic", self.spelling(at)),
                        );
                    }
                }
            }
            self.build(at, |ctx| ctx.erase_global(stand_in))?;
        }
        Ok(())
    }
}
