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

mod annotations;
mod attributes;
mod chains;
mod code;
mod constants;
mod diagnostic;
mod globals;
mod located;
mod metadata;
mod signature;

use rustc_hash::{FxHashMap, FxHashSet};

pub use annotations::annotate;
pub use diagnostic::{Description, Diagnostic, FaultPlace, describe};
pub use located::verify_text;

use crate::ir::*;
use chains::Chains;

/// Every problem in the module, in the order of its globals. None means that it is valid.
pub fn verify_module(ctx: &Context, module: Module) -> Vec<Diagnostic> {
    Verifier::new(ctx, module).whole_module()
}

/// As `verify_module`, and also what would make LLVM drop the module's debug info.
pub fn verify_with_debug_info(ctx: &Context, module: Module) -> Vec<Diagnostic> {
    Verifier { checks_debug_info: true, ..Verifier::new(ctx, module) }.whole_module()
}

/// As `verify_module`, for one function and in time that follows its size.
pub fn verify_function(ctx: &Context, function: Global) -> Vec<Diagnostic> {
    let mut verifier = Verifier::new(ctx, ctx[function].module);
    verifier.global(function);
    verifier.diagnostics
}

/// As `verify_function`, for code whose SSA form is about to be repaired.
pub fn verify_all_but_dominance(ctx: &Context, function: Global) -> Vec<Diagnostic> {
    let mut verifier = Verifier { checks_dominance: false, ..Verifier::new(ctx, ctx[function].module) };
    verifier.global(function);
    verifier.diagnostics
}

struct Verifier<'a> {
    ctx: &'a Context,
    module: Module,
    layout: &'a DataLayout,
    checks_debug_info: bool,
    checks_dominance: bool,
    place: FaultPlace,
    diagnostics: Vec<Diagnostic>,
    seen_constants: FxHashSet<Constant>,
    /// Attribute lists found to suit a function type.
    valid_attributes: FxHashSet<(AttrList, Type)>,
    aliasees: Chains<Value>,
    /// The functions named `llvm.*` whose types were found to suit.
    intrinsics: FxHashMap<Global, Option<Intrinsic>>,
    /// How many values each entry block passes to `llvm.localescape`.
    escaped_counts: FxHashMap<Block, u64>,
    seen_metadata: FxHashSet<Md>,
    valid_scope_lists: FxHashSet<Md>,
    tbaa: metadata::tbaa::Tbaa,
    /// From a debug-info scope outwards, to its subprogram.
    scopes: Chains<Md>,
    /// Those among `seen_metadata`.
    compile_units: Vec<Md>,
}

impl<'a> Verifier<'a> {
    fn new(ctx: &'a Context, module: Module) -> Self {
        Self {
            ctx,
            module,
            layout: &ctx[module].props.data_layout,
            checks_debug_info: false,
            checks_dominance: true,
            place: FaultPlace::default(),
            diagnostics: Vec::new(),
            seen_constants: FxHashSet::default(),
            valid_attributes: FxHashSet::default(),
            aliasees: Chains::default(),
            intrinsics: FxHashMap::default(),
            escaped_counts: FxHashMap::default(),
            seen_metadata: FxHashSet::default(),
            valid_scope_lists: FxHashSet::default(),
            tbaa: metadata::tbaa::Tbaa::default(),
            scopes: Chains::default(),
            compile_units: Vec::new(),
        }
    }

    fn whole_module(mut self) -> Vec<Diagnostic> {
        let globals = self.ctx.globals(self.module);
        globals.clone().for_each(|global| self.global(global));
        if self.checks_debug_info {
            let mut info = metadata::debug_info::DebugInfo::default();
            globals.for_each(|global| self.global_debug_info(global, &mut info));
        }
        self.named_metadata();
        self.report(self.check_compile_units());
        self.diagnostics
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
            FaultPlace { global: self.ctx.function_of(inst), block: self.ctx[inst].block, inst: Some(inst) };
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
