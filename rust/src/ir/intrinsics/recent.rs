//! The declarations that earlier calls of intrinsics found, so that the next call need not spell out a name.

use rustc_hash::FxHashMap;

use crate::ir::*;

/// With the type of the first argument, and that of the result if it was given.
type Key = (Module, Intrinsic, Option<Type>, Option<Type>);

#[derive(Default)]
pub(in crate::ir) struct RecentIntrinsics(FxHashMap<Key, Recent>);

struct Recent {
    function: Held<Global>,
    /// The name that it had. Anything may have been edited since.
    name: Text,
    rests_on_types: bool,
}

impl Context {
    /// After a call that passed `check_intrinsic_arguments`.
    pub(super) fn remember_intrinsic(
        &mut self,
        function: Global,
        intrinsic: Intrinsic,
        args: &[Value],
        result: Option<Type>,
    ) {
        let is_plain_number = |(index, &arg): (usize, &Value)| {
            let ty = self.type_of(arg);
            !intrinsic.takes_immediate(index)
                && (self.is_int_or_int_vector(ty) || self.is_fp_or_fp_vector(ty))
        };
        let rests_on_types = args.iter().enumerate().all(is_plain_number);
        let key = (self[function].module, intrinsic, args.first().map(|&arg| self.type_of(arg)), result);
        let recent =
            Recent { function: self.hold(function), name: self.name(function).into(), rests_on_types };
        self.recent_intrinsics.0.insert(key, recent);
    }

    /// The declaration for this call, whose types are then known to be right, and whether its rules look at no more.
    pub(in crate::ir) fn recall_intrinsic(
        &self,
        module: Module,
        intrinsic: Intrinsic,
        args: &[Operand],
        result: Option<Type>,
    ) -> Option<(Global, bool)> {
        let recent =
            self.recent_intrinsics.0.get(&(module, intrinsic, args.first().map(|arg| arg.ty), result))?;
        let function = recent.function.live(self)?;
        let Signature { ret, params, .. } = self.signature_of(function);
        let is_unchanged =
            self[function].placed && self[function].module == module && self.name(function) == &*recent.name;
        let suits = args.len() == params.len()
            && args.iter().zip(params).all(|(arg, &param)| arg.ty == param)
            && result.is_none_or(|wanted| wanted == *ret);
        (is_unchanged && suits).then_some((function, recent.rests_on_types))
    }
}
