//! The optimiser: one pass a file, and each level a plain list. Every pass takes valid IR and leaves it so.

mod loops;
mod module;
mod scalar;

pub use self::loops::loop_vectorize::run_with_remarks as vectorize_loops;
use self::loops::*;
use self::module::*;
use self::scalar::*;
use crate::analysis::Cfg;
use crate::ir::*;
use crate::transform::demands::Demands;
use crate::transform::loop_forms::has_edge_upwards;

crate::keywords! {
    Pass "pass" {
        Sroa "sroa", InstSimplify "instsimplify", InstCombine "instcombine", Sccp "sccp", Dce "dce",
        SimplifyCfg "simplifycfg", Gvn "gvn", Dse "dse", Inline "inline", LoopSimplify "loop-simplify",
        LoopRotate "loop-rotate", Licm "licm", IndVars "indvars", LoopDeletion "loop-deletion",
        LoopUnswitch "loop-unswitch", LoopUnrollPartial "loop-unroll-partial", TailCallElim "tailcallelim",
        LoopIdiom "loop-idiom", LoopLoadElim "loop-load-elim",
        LoopUnroll "loop-unroll", LoopReduce "loop-reduce", GlobalDce "globaldce",
        LoopVectorize "loop-vectorize",
    }
}

#[rustfmt::skip]
pub fn level(opt_level: u8) -> &'static [Pass] {
    use Pass::*;
    match opt_level {
        0 => &[],
        1 => &[Sroa, InstCombine, SimplifyCfg, Gvn, Dce, GlobalDce],
        _ => &[
            Sroa, InstCombine, SimplifyCfg, TailCallElim, Inline, GlobalDce,
            Sroa, InstSimplify, Sccp, SimplifyCfg, Sroa, Gvn,
            LoopRotate, Licm, LoopUnswitch, IndVars, LoopIdiom, LoopDeletion, LoopUnroll,
            Sroa, InstCombine, SimplifyCfg, Gvn, Dse,
            LoopVectorize, LoopLoadElim, LoopReduce, Dce, LoopUnrollPartial, SimplifyCfg, GlobalDce,
        ],
    }
}

/// As `sroa`, but an access that may be out of bounds stays as it is.
pub fn promote_faultless_slots(ctx: &mut Context, layout: &DataLayout, function: Global) {
    sroa::run_with(ctx, layout, function, sroa::Faults::Keep);
}

/// Leads the edges on which a condition is known past the block that tests it, as after C's `&&`. Unlike `simplifycfg`,
/// it keeps all that may trap.
pub fn thread_conditions(ctx: &mut Context, layout: &DataLayout, function: Global) {
    simplifycfg::thread_conditions(ctx, layout, function);
}

impl Pass {
    fn needs_loops(self) -> bool {
        self.name().starts_with("loop-") || matches!(self, Pass::Licm | Pass::IndVars)
    }
}

fn may_have_loops(ctx: &Context, function: Global) -> bool {
    has_edge_upwards(ctx, function) && Cfg::new(ctx, function).has_cycle()
}

pub fn is_optimizable(ctx: &Context, function: Global) -> bool {
    let attributes = &ctx[ctx.attributes_of(function).function];
    ctx[function].first.is_some() && !attributes.iter().any(|it| Demands::of(it).no_optimizing)
}

/// Runs `passes` on a whole module, or on `only` one of its functions.
pub fn run(ctx: &mut Context, module: Module, only: Option<Global>, passes: &[Pass]) -> Result<()> {
    let layout = ctx[module].props.data_layout.clone();
    let is_local = |pass: &Pass| on_function(*pass).is_some();
    // A function goes through a whole run of local passes while it is in the processor's cache.
    for group in passes.chunk_by(|a, b| is_local(a) && is_local(b)) {
        let candidates = only.map_or_else(|| ctx.functions(module).collect(), |it| vec![it]);
        let functions: Vec<Global> = candidates.into_iter().filter(|&it| is_optimizable(ctx, it)).collect();
        match group[0] {
            Pass::Inline => inline::run(ctx, &layout, &functions),
            Pass::GlobalDce if only.is_none() => globaldce::run(ctx, module)?,
            _ => {
                for function in functions {
                    let mut may_loop = None;
                    for (pass, run) in group.iter().filter_map(|&it| Some((it, on_function(it)?))) {
                        checkpoint();
                        if !pass.needs_loops()
                            || *may_loop.get_or_insert_with(|| may_have_loops(ctx, function))
                        {
                            run(ctx, &layout, function);
                        }
                        // No other pass makes a loop where there was none.
                        may_loop.take_if(|_| pass == Pass::TailCallElim);
                    }
                }
            }
        }
    }
    Ok(())
}

fn on_function(pass: Pass) -> Option<fn(&mut Context, &DataLayout, Global)> {
    Some(match pass {
        Pass::Sroa => sroa::run,
        Pass::InstSimplify => instsimplify::run,
        Pass::InstCombine => instcombine::run,
        Pass::Sccp => sccp::run,
        Pass::Dce => dce::run,
        Pass::SimplifyCfg => simplifycfg::run,
        Pass::Gvn => gvn::run,
        Pass::Dse => dse::run,
        Pass::LoopSimplify => loop_simplify::run,
        Pass::LoopRotate => loop_rotate::run,
        Pass::Licm => licm::run,
        Pass::IndVars => indvars::run,
        Pass::LoopDeletion => loop_deletion::run,
        Pass::LoopUnrollPartial => loop_unroll_partial::run,
        Pass::TailCallElim => tailcallelim::run,
        Pass::LoopIdiom => loop_idiom::run,
        Pass::LoopLoadElim => loop_load_elim::run,
        Pass::LoopUnswitch => loop_unswitch::run,
        Pass::LoopUnroll => loop_unroll::run,
        Pass::LoopVectorize => loop_vectorize::run,
        Pass::LoopReduce => loop_reduce::run,
        Pass::Inline | Pass::GlobalDce => return None,
    })
}
