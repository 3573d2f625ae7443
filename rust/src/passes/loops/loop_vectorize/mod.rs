//! Puts a vector loop before an innermost loop, to do as many of its turns as are sure to be ordinary.
//!
//! The scalar loop stays. It takes over for the remainder, for any turn that may leave or trap, and for all turns when a
//! test of strides or overlap fails. So no test has to be exact, only cautious.
//!
//! `body.rs`, `carried.rs`, `cells.rs` and `exits.rs` study a loop, `prelude.rs` builds its tests, `widening/` its
//! vector code, and `stages.rs` the control flow.

mod affine;
mod body;
mod carried;
mod cells;
mod emitter;
mod exits;
mod integers;
mod overlap;
mod prelude;
mod stages;
mod widening;

use self::affine::Assumptions;
use self::body::Body;
use self::carried::Carried;
use self::cells::Cell;
use self::exits::Exits;
use self::integers::Integers;
use self::overlap::Overlaps;
use self::stages::VectorLoop;
use crate::analysis::Loop;
use crate::analysis::loops::CHECKED_COPY;
use crate::analysis::scev::ScalarEvolution;
use crate::ir::*;
use crate::target::costs::VECTOR_BITS;
use crate::transform::loop_forms::simplify_loops_for_evolution;

/// Why a loop is left alone.
#[derive(Clone, Copy)]
pub struct Refusal {
    pub reason: &'static str,
    pub cause: Option<Inst>,
}

type Attempt<T> = std::result::Result<T, Refusal>;

fn refuse<T>(reason: &'static str, cause: impl Into<Option<Inst>>) -> Attempt<T> {
    Err(Refusal { reason, cause: cause.into() })
}

/// What became of a loop.
pub struct Remark {
    pub header: Block,
    /// How many turns the vector loop does in one of its own.
    pub outcome: Attempt<u32>,
}

pub fn run(ctx: &mut Context, layout: &DataLayout, function: Global) {
    run_with_remarks(ctx, layout, function);
}

pub fn run_with_remarks(ctx: &mut Context, layout: &DataLayout, function: Global) -> Vec<Remark> {
    let Some(se) = simplify_loops_for_evolution(ctx, layout, function) else { return Vec::new() };
    let (mut remarks, mut built) = (Vec::new(), Vec::new());
    // No edge changes before all are built, so one analysis serves. A loop's tests may use the results of earlier
    // loops, which must then know of those uses.
    for l in se.loops.loops().rev() {
        if se.loops.property(ctx, l, CHECKED_COPY).is_some() {
            continue;
        }
        checkpoint_at(l.index());
        let vector_loop =
            Plan::of(ctx, &se, l).and_then(|plan| ctx.atomically(|ctx| VectorLoop::build(ctx, &plan)));
        let outcome = vector_loop.as_ref().map(|it| it.turns_at_once).map_err(|it| *it);
        remarks.push(Remark { header: se.loops.header(l), outcome });
        built.extend(vector_loop);
    }
    stages::connect(ctx, &se, &built);
    remarks.reverse();
    remarks
}

/// All that is known of a loop before anything is built.
struct Plan<'a> {
    body: Body<'a>,
    carried: Vec<Carried>,
    cells: Vec<Cell>,
    exits: Exits,
    assumptions: Assumptions,
    overlaps: Overlaps,
    integers: Integers,
    /// The length of each vector: the narrowest values fill one register.
    lanes: u32,
}

impl<'a> Plan<'a> {
    fn of(ctx: &Context, se: &'a ScalarEvolution, l: Loop) -> Attempt<Self> {
        let body = Body::of(ctx, se, l)?;
        let carried =
            ctx.phis(body.header).map(|phi| Carried::of(ctx, &body, phi)).collect::<Attempt<Vec<_>>>()?;
        let mut assumptions = Assumptions::default();
        let cells = cells::find(ctx, &body, &mut assumptions)?;
        let exits = Exits::of(ctx, &body, &carried, &mut assumptions)?;
        assumptions.assume_small_counters(ctx, &body);
        assumptions.assume_ordered_counters(ctx, &body, &carried);
        let data = carried.iter().filter(|it| !it.is_induction()).map(|it| ctx[it.phi].ty);
        let data: Vec<Type> =
            data.chain(cells.iter().filter(|it| it.stride != Some(0)).map(|it| it.ty)).collect();
        if cells.iter().all(|it| it.stores.is_empty()) && carried.iter().all(Carried::is_induction) {
            return refuse("it neither stores nor accumulates", None);
        }
        let floats = body.insts.iter().map(|&it| ctx[it].ty).filter(|&it| it == Type::FLOAT);
        let widths = data.into_iter().chain(floats).map(|it| ctx.scalar_bits(it));
        let narrowest = widths.filter(|&it| it > 1).min().unwrap_or(32);
        let lanes = VECTOR_BITS / narrowest;
        let overlaps = Overlaps::of(ctx, &body, &cells, lanes)?;
        let integers = Integers::of(ctx, &body, &carried, narrowest);
        Ok(Plan { body, carried, cells, exits, assumptions, overlaps, integers, lanes })
    }
}
