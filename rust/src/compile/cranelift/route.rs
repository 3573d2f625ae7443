//! Which of Cranelift's steps a function goes through. Some take more than linear time, so a large function
//! is kept from them, or prepared for them.

use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::OptLevel;
use cranelift_codegen::{CodegenResult, Context, ir as clif};

use super::isa::without_optimizer;
use super::{block_order, isolation, late_patterns, long_values, placement};
use crate::analysis::{Cfg, DominatorTree, LoopInfo};
use crate::ir::Result;

/// A function with no loop, and no more blocks than this, goes to Cranelift as it is.
const FEW_BLOCKS: usize = 200;
/// Cranelift's optimiser gets no deeper function. For each instruction, it walks up the dominators, and takes
/// time in the square of the depth of the loops.
const MAX_DOMINATOR_DEPTH: u32 = 3000;
const MAX_LOOP_DEPTH: u32 = 32;

pub enum Route {
    Direct(OwnedTargetIsa),
    /// The optimiser runs by itself, so that loops and long-lived values can be dealt with before registers are allocated.
    InSteps {
        optimizer: Option<OwnedTargetIsa>,
        generator: OwnedTargetIsa,
        has_loops: bool,
        is_large: bool,
    },
}

impl Route {
    /// `cfg` is that of the function that `lowered` was made from.
    pub fn choose(isa: &OwnedTargetIsa, cfg: Cfg, lowered: &clif::Function) -> Result<Route> {
        let (is_large, may_optimize) =
            (lowered.dfg.num_blocks() > FEW_BLOCKS, isa.flags().opt_level() != OptLevel::None);
        let has_loops = may_optimize && cfg.has_cycle();
        if !is_large && !has_loops {
            return Ok(Route::Direct(isa.clone()));
        }
        let optimizes = may_optimize && (!is_large || is_shallow(cfg));
        Ok(Route::InSteps {
            optimizer: optimizes.then(|| isa.clone()),
            generator: without_optimizer(&**isa)?,
            has_loops: has_loops && optimizes,
            is_large,
        })
    }

    pub fn compile(&self, context: &mut Context) -> CodegenResult<()> {
        let generator = match self {
            Route::Direct(isa) => isa,
            Route::InSteps { optimizer, generator, has_loops, is_large } => {
                match optimizer {
                    Some(isa) => context.optimize(&**isa, &mut Default::default())?,
                    None => context.compute_cfg(),
                }
                if *has_loops {
                    context.func.dfg.resolve_all_aliases();
                    analyse(context);
                    let is_x86 = generator.name() == "x64";
                    block_order::arrange(context, is_x86);
                    analyse(context);
                    placement::improve(context, |context| {
                        if is_x86 {
                            isolation::isolate_loops(context)
                        }
                    });
                }
                if *is_large {
                    long_values::shorten(&mut context.func, &context.cfg);
                }
                generator
            }
        };
        late_patterns::write_out(&mut context.func);
        context.compile(&**generator, &mut Default::default()).map(drop).map_err(|failure| failure.inner)
    }
}

fn analyse(context: &mut Context) {
    context.flowgraph();
    context.compute_loop_analysis();
}

fn is_shallow(cfg: Cfg) -> bool {
    let dominators = DominatorTree::from_cfg(cfg);
    if dominators.preorder().any(|block| dominators.depth(block) > MAX_DOMINATOR_DEPTH) {
        return false;
    }
    let loops = LoopInfo::new(&dominators);
    loops.loops().all(|it| loops.depth(it) <= MAX_LOOP_DEPTH)
}
