//! LLVM's target-independent rules, checked in time linear in the module.
//!
//! A module is valid if LLVM's tools would take its text. They repair a few things as they read: the
//! attributes and name suffixes of intrinsics, and faulty debug info, which they drop. Those pass here too.
//!
//! Each rule is a function that returns the first fault it finds; `report` files it and the walk goes on.

/// `fault!("expected {}, got {}", ty, value)`
macro_rules! fault {
    ($template:literal $(, $part:expr)* $(,)?) => {
        $crate::verify::diagnostic::fill($template, vec![$($crate::ir::Part::from($part)),*])
    };
}

/// Returns `fault!(..)` unless the condition holds.
macro_rules! require {
    ($condition:expr, $($fault:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(fault!($($fault)+));
        }
    };
}

mod attributes;
mod body;
mod calls;
mod chains;
mod constants;
mod diagnostic;
mod exceptions;
mod globals;
mod signature;

use rustc_hash::FxHashSet;

pub use diagnostic::{Description, Diagnostic, Place, describe};

use crate::ir::*;
use chains::Chains;

/// Every problem in the module, in the order of its globals. None means that it is valid.
pub fn verify_module(ctx: &Context, module: Module) -> Vec<Diagnostic> {
    let mut verifier = Verifier::new(ctx, module);
    ctx.globals(module).for_each(|global| verifier.global(global));
    verifier.diagnostics
}

/// As `verify_module`, for one function and in time that follows its size.
pub fn verify_function(ctx: &Context, function: Global) -> Vec<Diagnostic> {
    let mut verifier = Verifier::new(ctx, ctx[function].module);
    verifier.global(function);
    verifier.diagnostics
}

struct Verifier<'a> {
    ctx: &'a Context,
    module: Module,
    layout: &'a DataLayout,
    place: Place,
    diagnostics: Vec<Diagnostic>,
    seen_constants: FxHashSet<Constant>,
    /// Attribute lists found to suit a function type.
    valid_attributes: FxHashSet<(AttrList, Type)>,
    aliasees: Chains<Value>,
}

impl<'a> Verifier<'a> {
    fn new(ctx: &'a Context, module: Module) -> Self {
        Self {
            ctx,
            module,
            layout: &ctx[module].props.data_layout,
            place: Place::default(),
            diagnostics: Vec::new(),
            seen_constants: FxHashSet::default(),
            valid_attributes: FxHashSet::default(),
            aliasees: Chains::default(),
        }
    }

    /// Files a fault at the current place. Returns whether there was none.
    #[inline]
    fn report(&mut self, outcome: Result<()>) -> bool {
        outcome.map_err(|error| self.diagnostics.push(Diagnostic { error, place: self.place })).is_ok()
    }

    /// As `report`, for a rule that keeps notes in the verifier.
    #[inline]
    fn run(&mut self, rule: impl FnOnce(&mut Self) -> Result<()>) -> bool {
        let outcome = rule(self);
        self.report(outcome)
    }

    fn move_to(&mut self, inst: Inst) {
        self.place =
            Place { global: self.ctx.function_of(inst), block: self.ctx[inst].block, inst: Some(inst) };
    }
}

/// Whether the global is a function in LLVM's own name space, known to this library or not.
#[inline]
fn is_reserved_function(ctx: &Context, global: Global) -> bool {
    ctx.name(global).starts_with(b"llvm.") && ctx[global].props.kind == GlobalKind::Function
}

/// A value of such a type must be traceable to the one place that made it.
#[inline]
fn is_token_like(ctx: &Context, ty: Type) -> bool {
    match &ctx[ty].kind {
        TypeKind::Token => true,
        TypeKind::TargetExt(target) => ctx.target_info(target).is_token_like,
        _ => false,
    }
}

fn has_opcode(ctx: &Context, value: Value, opcode: Opcode) -> bool {
    value.as_inst().is_some_and(|inst| ctx[inst].opcode == opcode)
}
