//! Checked memory: beside each pointer goes its object's record, and each access is tested against that.
//!
//! `compile/objects.rs` describes records. `function.rs` walks one function, `origins.rs` finds a pointer's object, and
//! `checks.rs` tests an access.

mod branches;
mod callees;
mod calls;
mod checks;
mod emit;
mod function;
mod globals;
mod leaves;
mod links;
mod loops;
mod origins;
mod promises;
mod repeats;
mod slots;
mod tables;
mod uses;

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use self::callees::Callee;
use self::function::FunctionChecker;
use self::leaves::Leaves;
use self::loops::LoopPlans;
use self::uses::Needs;
use super::places::Places;
use crate::compile::helpers::{THREAD_LOCAL, describe_helper};
use crate::compile::hosting::names::AssemblyWords;
use crate::compile::interface::{Interface, Signature};
use crate::compile::objects::{self, Manifest, Site};
use crate::compile::{Import, ImportKind, Plan, Supply};
use crate::ir::*;
use crate::passes::is_optimizable;

/// The whole module's side of the work. The thunks need it too, so it outlasts the stage.
pub struct Checker {
    module: Module,
    layout: DataLayout,
    leaves: Leaves,
    assembly: AssemblyWords,
    /// The declarations that stand for other programs' functions.
    linked: FxHashSet<Global>,
    /// The number of the import that gives a declaration its address.
    imported: FxHashMap<Global, u32>,
    large_variables: FxHashSet<Global>,
    /// The functions that only pass a frame on.
    stubs: FxHashMap<Global, Arc<Signature>>,
    stand_ins: FxHashMap<Global, Global>,
    freeing: FxHashSet<Global>,
    /// The user's `ptrtoint`s whose results may become pointers again.
    escaping_casts: FxHashSet<Inst>,
    needs: FxHashMap<Value, Needs>,
    /// Whether objects can have tables.
    tracks_memory: bool,
    has_lasting_slots: bool,
    /// From each wrapper to its body, and back.
    bodies: FxHashMap<Global, Global>,
    wrappers: FxHashMap<Global, Global>,
    keys: IndexSet<(Type, CallingConvention, Vec<Option<Type>>), FxBuildHasher>,
    /// The globals that have records, each with what its word starts as.
    numbered: IndexMap<Global, Global, FxBuildHasher>,
    sites: Vec<Site>,
    site_table: Option<Global>,
    array: Option<Global>,
    pub manifest: Manifest,
}

pub fn insert(
    ctx: &mut Context,
    module: Module,
    plan: &Plan,
    (interface, imports): (&Interface, &[Import]),
    places: &mut Places,
) -> Result<Checker> {
    let mut checker = Checker::new(ctx, module, plan, imports);
    promises::define_posix_memalign(ctx, module)?;
    checker.add_stand_ins(ctx);
    let functions: Vec<Global> = ctx.functions(module).filter(|&it| is_checkable(ctx, it)).collect();
    if plan.opt_level > 1 && !plan.is_for_debugger() {
        for &function in functions.iter().filter(|&&it| is_optimizable(ctx, it)).collect::<Vec<_>>() {
            repeats::merge(ctx, &checker.layout, function);
            loops::short_loops::unroll(ctx, &checker.layout, function, places);
        }
    }
    checker.freeing = checker.find_freeing(ctx, &functions);
    checker.survey(ctx, &functions);
    let mut plans: Vec<LoopPlans> = Vec::new();
    for &function in &functions {
        checkpoint();
        plans.push(checker.plan_loops(ctx, function, plan.opt_level > 0, places));
        promises::drop_from(ctx, function, plans.last().expect("just added"));
    }
    checker.choose_bodies(ctx, &functions);
    checker.needs = checker.find_needs(ctx, &functions);
    checker.has_lasting_slots =
        checker.needs.iter().any(|(&it, needs)| needs.lasts && ctx.as_alloca(it).is_some());
    checker.number_roots(ctx, interface);
    let code = |&it: &Global| if checker.bodies.contains_key(&it) { checker.make_body(ctx, it) } else { it };
    let code: Vec<Global> = functions.iter().map(code).collect();
    for ((&declared, function), plans) in functions.iter().zip(code).zip(plans) {
        checkpoint();
        FunctionChecker::run(ctx, &mut checker, places, (declared, function), plans);
    }
    checker.finish(ctx, &functions)?;
    Ok(checker)
}

/// No code can be added to a naked function, nor among Windows' exception pads.
fn is_checkable(ctx: &Context, function: Global) -> bool {
    let is_windows_pad = |it: Inst| matches!(ctx[it].opcode, Opcode::CatchSwitch | Opcode::CleanupPad);
    let has_windows_pads = ctx.global_operand(function, GlobalSlot::Personality).is_some()
        && ctx.function_insts(function).any(is_windows_pad);
    !ctx.is_declaration(function) && !ctx.function_has(function, AttrKind::Naked) && !has_windows_pads
}

impl Checker {
    fn new(ctx: &Context, module: Module, plan: &Plan, imports: &[Import]) -> Checker {
        let layout = ctx[module].props.data_layout.clone();
        let mut checker = Checker {
            module,
            leaves: Leaves::new(layout.clone()),
            layout,
            assembly: AssemblyWords::of(ctx, module),
            linked: FxHashSet::default(),
            imported: FxHashMap::default(),
            large_variables: FxHashSet::default(),
            stubs: FxHashMap::default(),
            stand_ins: FxHashMap::default(),
            freeing: FxHashSet::default(),
            escaping_casts: FxHashSet::default(),
            needs: FxHashMap::default(),
            tracks_memory: false,
            has_lasting_slots: false,
            bodies: FxHashMap::default(),
            wrappers: FxHashMap::default(),
            keys: IndexSet::default(),
            numbered: IndexMap::default(),
            sites: Vec::new(),
            site_table: None,
            array: None,
            manifest: Manifest::default(),
        };
        let supplies: FxHashMap<&Text, Supply> =
            plan.supplies().iter().map(|(name, it)| (name, *it)).collect();
        for (import, number) in imports.iter().zip(0..) {
            let Some(global) = ctx.find_global(module, &import.symbol) else { continue };
            match &import.kind {
                ImportKind::Address(name) => {
                    let supply = supplies.get(name).copied();
                    checker.imported.extend((supply != Some(Supply::Library)).then_some((global, number)));
                    checker.linked.extend((supply == Some(Supply::Program)).then_some(global));
                    let is_variable = ctx[global].props.kind == GlobalKind::Variable;
                    checker.manifest.has_links |=
                        supply == Some(Supply::Program) || supply == Some(Supply::Symbol) && is_variable;
                }
                ImportKind::FrameCall(_, signature) => {
                    let stubs = ctx.users(global).filter_map(|user| ctx.function_of(user.as_inst()?));
                    checker.stubs.extend(stubs.map(|stub| (stub, signature.clone())));
                }
                ImportKind::Zeros { .. } => drop(checker.large_variables.insert(global)),
                ImportKind::ThreadLocal { .. } => {}
            }
        }
        checker.manifest.has_thread_locals = ctx.find_global(module, THREAD_LOCAL.as_bytes()).is_some();
        checker
    }

    fn callee(&self, ctx: &Context, call: Inst) -> Callee {
        Callee::of(ctx, call, &self.linked)
    }

    fn finish(&mut self, ctx: &mut Context, functions: &[Global]) -> Result<()> {
        self.array = self.finish_array(ctx)?;
        for &wrapper in functions {
            let Some(&body) = self.bodies.get(&wrapper) else { continue };
            if ctx[wrapper].props.linkage.is_local() && !ctx.is_used(wrapper) {
                self.bodies.remove(&wrapper);
                ctx.erase_global(wrapper)?;
            } else {
                self.fill_wrapper(ctx, wrapper, body);
                self.wrappers.insert(body, wrapper);
            }
        }
        self.finish_sites(ctx)?;
        self.manifest.loses_pointers = self.leaves.has_lost_any;
        self.needs = FxHashMap::default();
        use {AttrKind::*, objects::*};
        describe_helper(ctx, self.module, BAD_ACCESS, &[NoReturn, Cold, NoUnwind], &[]);
        for name in [NOTE_STORE, NOTE_READ, COPY_ENTRIES_ASIDE] {
            describe_helper(ctx, self.module, name, &[Cold, NoUnwind], &[]);
        }
        for name in [ALLOCATE, ALLOCATE_ARRAY, REALLOCATE] {
            describe_helper(ctx, self.module, name, &[NoUnwind], &[NoAlias]);
        }
        for name in [COPY_ENTRIES, EXPOSE, FREE, OPEN_SLOT, SLOT_DEPTH, CLOSE_SLOTS, SEND, RECEIVE] {
            describe_helper(ctx, self.module, name, &[NoUnwind], &[]);
        }
        Ok(())
    }
}
