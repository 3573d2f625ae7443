//! Convergence tokens: where they are made, and which calls must and may take one.

use crate::ir::Intrinsic::*;
use crate::ir::*;
use crate::verify::Verifier;

fn makes_token(intrinsic: Option<Intrinsic>) -> bool {
    matches!(
        intrinsic,
        Some(ExperimentalConvergenceEntry | ExperimentalConvergenceAnchor | ExperimentalConvergenceLoop)
    )
}

impl Verifier<'_> {
    /// For a function that makes or uses a token.
    pub fn convergence(&mut self, function: Global) {
        let ctx = self.ctx;
        for block in ctx.blocks(function) {
            let mut is_first = true;
            for call in ctx.insts(block).filter(|&inst| ctx[inst].opcode.is_call()) {
                self.move_to(call);
                self.report(self.check_convergence(function, call, is_first));
                is_first &= !self.is_convergent(call);
            }
        }
    }

    fn is_convergent(&self, call: Inst) -> bool {
        self.ctx.find_call_attr(call, |list| list.function, AttrKind::Convergent).is_some()
            || self.ctx.called_intrinsic(call).is_some_and(|it| it.has(AttrKind::Convergent))
    }

    /// `is_first` if no convergent call comes before it in its block.
    fn check_convergence(&self, function: Global, call: Inst, is_first: bool) -> Result<()> {
        let ctx = self.ctx;
        let (intrinsic, token) = (ctx.called_intrinsic(call), self.bundle(call, b"convergencectrl"));
        if let Some(token) = token {
            let is_token = matches!(token, [only] if makes_token(only.as_inst().and_then(|it| ctx.called_intrinsic(it))));
            require!(is_token, "a convergencectrl bundle needs one token of a convergence intrinsic");
            // The attributes of a target's intrinsic are not known here.
            let is_unknown = intrinsic.is_none() && ctx.name(ctx.callee(call)).starts_with(b"llvm.");
            require!(
                self.is_convergent(call) || is_unknown,
                "only a convergent call takes a convergence token"
            );
        }
        match intrinsic {
            Some(ExperimentalConvergenceEntry) => {
                let is_convergent = ctx.has_attr(ctx.attributes_of(function).function, AttrKind::Convergent);
                let is_at_start = is_first && ctx[call].block == ctx[function].first;
                require!(
                    is_convergent && is_at_start,
                    "this must be the first convergent call of a convergent function"
                );
                require!(token.is_none(), "this takes no convergence token");
            }
            Some(ExperimentalConvergenceAnchor) => {
                require!(token.is_none(), "this takes no convergence token");
            }
            Some(ExperimentalConvergenceLoop) => {
                require!(is_first, "this must be the first convergent call of its block");
                require!(token.is_some(), "this needs a convergence token");
            }
            _ => {
                let is_fit = token.is_some() || !self.is_convergent(call);
                require!(is_fit, "once a function has convergence tokens, each convergent call needs one");
            }
        }
        Ok(())
    }
}
