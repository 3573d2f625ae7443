//! One run of the source, and one of the target beside it.

use std::borrow::Cow;

use super::follower::{Difference, Follower, describe_result};
use super::recorder::Recorder;
use super::scene::Scene;
use super::stage::{Known, Stage};
use super::values::{Lanes, Tolerance, lanes_of};
use super::witness::Witness;
use crate::interp::cell::{Cell, Lane, sign_extend};
use crate::interp::observer::Observer;
use crate::interp::promises::Watches;
use crate::interp::stop::{Outcome, over_limit};
use crate::interp::{Arbitrary, Choices, Event, INVARIANT_MEMORY, Memory, Run, Stop};
use crate::ir::AttrKind;
use crate::refine::input::{Base, Given, Input, ObjectKind};
use crate::refine::subject::Subject;

pub(in crate::refine) const OUT_OF_FUEL: &str = "a run took too long";

pub(in crate::refine) const TARGET_OUT_OF_FUEL: &str = "a run of the target took too long";

#[derive(PartialEq, Eq, Clone)]
pub(in crate::refine) enum Ending {
    Returned,
    Trapped,
    Exited(i32),
    /// It repeats itself, or is in a call that never returns.
    Never,
    Undefined(String),
    /// It met a limit, so nothing follows.
    Unknown(String),
}

/// One side's memory and choices, through the calls of one input.
pub(in crate::refine) struct Performance<'a> {
    subject: &'a Subject<'a>,
    pub memory: Memory,
    pub choices: Choices,
    output: Vec<u8>,
    fuel: u64,
    /// Instructions run, or their like in bytes copied.
    pub work: u64,
    is_endless: bool,
}

impl<'a> Performance<'a> {
    pub fn new(subject: &'a Subject<'a>, memory: Memory, choices: Choices, fuel: u64) -> Self {
        let work = 50 + memory.bytes_held() / 16;
        Performance { subject, memory, choices, output: Vec::new(), fuel, work, is_endless: false }
    }

    pub fn arguments(&self, stage: &Stage, name: Option<&[u8]>, arguments: &[Given]) -> Outcome<Vec<Cell>> {
        let (lanes, mut cells) = (self.subject.parameters(name), Vec::new());
        let Some(callee) = self.subject.callee(name).filter(|it| {
            (lanes.len()..=lanes.len() + usize::from(it.is_variadic)).contains(&arguments.len())
        }) else {
            return over_limit("the input does not fit the function");
        };
        let attributes = self.subject.ctx.attributes_of(callee.global);
        let rest = (callee.parameters.len(), Lane::Pointer(self.memory.pointer_width));
        for ((index, lane), given) in lanes.into_iter().chain([rest]).zip(arguments) {
            cells.extend(stage.cells(lane, given)?);
            let must_be_writable = [AttrKind::Writable, AttrKind::StructRet]
                .map(|it| self.subject.ctx.has_attr(attributes.param(index), it));
            if must_be_writable.contains(&true)
                && self.memory.whole(cells[cells.len() - 1]).is_some_and(|it| !it.is_writable)
            {
                return crate::interp::stop::undefined(format!(
                    "argument {index} is marked writable, but is not"
                ));
            }
        }
        Ok(cells)
    }

    pub fn call(
        &mut self,
        name: Option<&[u8]>,
        arguments: &[Cell],
        observer: &mut impl Observer,
    ) -> Outcome<Lanes> {
        let Some(callee) = self.subject.callee(name) else {
            return over_limit("the input calls no function");
        };
        let mut run = Run::new(&self.subject.image, Some(self.fuel), std::mem::take(&mut self.choices));
        let turnover = self.memory.heap_turnover;
        let (arguments, rest) =
            arguments.split_at(callee.parameters.iter().map(|it| it.cells as usize).sum());
        let variadic = rest.first().copied().unwrap_or_default();
        let mut event = run
            .start_unobserved(callee.global, arguments, variadic, &mut self.memory)
            .map(|()| Event::Paused);
        while matches!(event, Ok(Event::Paused)) {
            event = run.resume_observed(&mut self.memory, observer);
        }
        self.work += run.executed() + (self.memory.heap_turnover - turnover) / 16;
        (self.choices, self.is_endless) = (run.choices().clone(), run.is_endless);
        self.output.extend(run.take_output().into_iter().flat_map(|output| output.bytes));
        if event.is_err() {
            // What an exception leaves behind has no stack slots.
            run.finish(&mut self.memory);
        }
        match event? {
            Event::Returned(_) => {
                Ok(lanes_of(&callee.result, &run.registers[run.returned.clone()]).collect())
            }
            _ => over_limit("a call reached the host"),
        }
    }

    fn ending(&self, outcome: Outcome<()>, witness: &Witness) -> Ending {
        match outcome.map_err(|stop| *stop) {
            Ok(()) => Ending::Returned,
            Err(_) if witness.is_stuck || self.is_endless => Ending::Never,
            Err(Stop::Undefined(what) | Stop::Misuse(_, what)) => Ending::Undefined(what),
            Err(Stop::Trap { .. }) => Ending::Trapped,
            Err(Stop::Exit(status)) => Ending::Exited(status),
            Err(Stop::OutOfFuel) => Ending::Unknown(OUT_OF_FUEL.into()),
            // The numbers in a message would make each a reason of its own.
            Err(Stop::Limit(what) | Stop::StackOverflow(what)) if what.contains("bytes") => {
                Ending::Unknown("a run took too much memory".into())
            }
            Err(stop @ (Stop::Limit(_) | Stop::StackOverflow(_) | Stop::Unsupported(_))) => {
                Ending::Unknown(stop.to_string())
            }
        }
    }
}

fn calls_of(input: &Input) -> impl Iterator<Item = (Option<&[u8]>, &[Given])> {
    let [before, after] = [&input.calls_before, &input.calls_after]
        .map(|calls| calls.iter().map(|call| (call.function.as_deref(), &call.arguments[..])));
    before.chain([(None, &input.arguments[..])]).chain(after)
}

/// What the caller sees once a call has returned.
struct Return {
    scene: Scene,
    /// For each object, whether it has been freed.
    freed: Vec<bool>,
    /// How many records had been made.
    records: usize,
}

pub(super) struct SourceRun<'a> {
    pub recorder: Recorder<'a>,
    pub performance: Performance<'a>,
    pub ending: Ending,
    returns: Vec<Return>,
    /// What a handler of the caller's would see, if the last call throws.
    thrown: Option<Scene>,
}

pub(super) struct TargetRun {
    pub difference: Option<Difference>,
    /// Why nothing follows from it.
    pub unknown: Option<String>,
    pub choices: Choices,
    pub approximations: Vec<String>,
    pub work: u64,
}

fn freed(stage: &Stage, memory: &Memory) -> Vec<bool> {
    stage.objects.iter().map(|&object| memory.whole(object).is_none()).collect()
}

fn shares_a_noalias_argument(source: &Subject, input: &Input) -> bool {
    let attributes = source.ctx.attributes_of(source.function);
    let bases = || {
        input.arguments.iter().map(|given| match given {
            Given::Pointer(pointer) => Some(&pointer.base),
            _ => None,
        })
    };
    source.parameters(None).into_iter().zip(bases()).any(|((index, _), base)| {
        source.ctx.has_attr(attributes.param(index), AttrKind::NoAlias)
            && match base {
                Some(Base::Global(_)) => true,
                Some(Base::Object(_)) => bases().filter(|&other| other == base).count() > 1,
                _ => false,
            }
    })
}

impl<'a> SourceRun<'a> {
    pub fn new(
        source: &'a Subject<'a>,
        input: &'a Input,
        choices: Choices,
        fuel: u64,
        has_atomics: bool,
    ) -> Outcome<Self> {
        let (stage, memory) = Stage::set_up(source, input)?;
        let mut recorder = Recorder::new(stage, Cow::Borrowed(input), has_atomics);
        let (mut performance, mut returns) = (Performance::new(source, memory, choices, fuel), Vec::new());
        let outcome = calls_of(input).try_for_each(|(name, arguments)| {
            let arguments = performance.arguments(&recorder.witness.stage, name, arguments)?;
            let result = performance.call(name, &arguments, &mut recorder)?;
            let scene = recorder.scene(result, &[], &performance.memory, &Watches::default());
            returns.push(Return {
                scene,
                records: recorder.records.len(),
                freed: freed(&recorder.witness.stage, &performance.memory),
            });
            Ok(())
        });
        let ending = performance.ending(outcome, &recorder.witness);
        // Any real exception is thrown by writing memory that the module can't reach.
        let throws = recorder.witness.is_stuck
            && recorder.records.last().is_some_and(|it| it.deeds.unwinds && it.changes_epoch);
        let thrown = (throws && !source.has_dead_on_unwind())
            .then(|| recorder.scene(Lanes::new(), &[], &performance.memory, &Watches::default()));
        let (memory, approximations) = (&performance.memory, &mut recorder.witness.approximations);
        let is_freed = |it: &Cell| {
            it.provenance().slot() != 0 && !it.provenance().is_movable() && memory.whole(*it).is_none()
        };
        if recorder.pinned.iter().any(is_freed) {
            approximations.insert("freeing what is marked dereferenceable".into());
        }
        // What such a call reads is compared, though it may be what the promise keeps from it.
        if recorder.calls > 0 && shares_a_noalias_argument(source, input) {
            approximations.insert("an unknown call beside a noalias argument that is shared".into());
        }
        if source.lacks_its_constructors {
            approximations.insert("constructors that could not be run".into());
        }
        if !source.may_write_memory {
            approximations.remove(INVARIANT_MEMORY);
        }
        performance.work += recorder.bytes_seen / 8;
        Ok(SourceRun { recorder, performance, ending, returns, thrown })
    }

    pub fn follow(&self, target: &Subject, choices: Choices, tolerance: &Tolerance) -> Outcome<TargetRun> {
        let (source, input) = (&self.recorder, &*self.recorder.input);
        let (stage, memory) = Stage::set_up(target, input)?;
        let witness = Witness::new(stage, source.witness.watches_plain_accesses);
        let mut follower = Follower { witness, source, tolerance, next: 0, difference: None };
        let mut performance = Performance::new(target, memory, choices, self.performance.fuel);
        let (mut returned, mut last_result) = (0, Lanes::new());
        let outcome = calls_of(input).try_for_each(|(name, arguments)| {
            let arguments = performance.arguments(&follower.witness.stage, name, arguments)?;
            last_result = performance.call(name, &arguments, &mut follower)?;
            follower.difference =
                self.difference_at_return(returned, &last_result, &follower, &mut performance.memory);
            returned += usize::from(follower.difference.is_none());
            follower.difference.as_ref().map_or(Ok(()), |_| crate::interp::stop::undefined(""))
        });
        let ending = performance.ending(outcome, &follower.witness);
        // Optimisers load ahead from whatever is dereferenceable, with no regard to a `noalias` in some caller.
        if matches!(&ending, Ending::Undefined(what) if what.contains("breaks the noalias"))
            && target.unshared_parameters().is_subset(&self.performance.subject.unshared_parameters())
        {
            follower.witness.approximations.insert("a new access beside noalias".into());
        }
        let unknown = match &ending {
            Ending::Unknown(why) if why == OUT_OF_FUEL => Some(TARGET_OUT_OF_FUEL.into()),
            Ending::Unknown(why) => Some(why.clone()),
            _ => None,
        };
        let difference = follower
            .difference
            .take()
            .or_else(|| self.difference_at_end(returned, &ending, &follower, &performance))
            .or_else(|| self.difference_at_throw(&follower, &mut performance.memory));
        let difference = difference.filter(|_| unknown.is_none()).map(|(source, target)| {
            let source = if source.is_empty() { self.describe_end(returned) } else { source };
            let turn = returned.checked_sub(input.calls_before.len());
            let call = calls_of(input).nth(returned).filter(|_| turn != Some(0));
            let when = call.map_or(String::new(), |_| {
                format!(" in the {} call", if turn.is_some() { "later" } else { "earlier" })
            });
            (source + &when, target + &when)
        });
        let approximations = follower.witness.approximations.into_iter().collect();
        let work = performance.work + source.bytes_seen / 8;
        Ok(TargetRun { difference, unknown, choices: performance.choices, approximations, work })
    }

    fn difference_at_return(
        &self,
        turn: usize,
        result: &Lanes,
        follower: &Follower,
        memory: &mut Memory,
    ) -> Option<Difference> {
        let returns = || describe_result(&follower.witness, result);
        let Some(wanted) = self.returns.get(turn) else {
            return Some((follower.describe_awaited().unwrap_or_default(), returns()));
        };
        if follower.awaited().is_some_and(|(at, _)| at < wanted.records) {
            return Some((follower.describe_awaited()?, format!("{} without that", returns())));
        }
        if let Err(mismatch) = follower.compare(&wanted.scene, result, memory) {
            return Some(follower.explain(mismatch, &wanted.scene, None, result));
        }
        if self.has_false_noalias(turn, result, follower, memory) {
            return Some((String::new(), format!("{}, against its noalias", returns())));
        }
        if let ([(lane, a)], [(_, b)]) = (&wanted.scene.values[..], &result[..])
            && self.performance.subject.freedom.returns_a_sign
            && turn == self.recorder.input.calls_before.len()
            && a[0].marks == Cell::ZERO.resting_on(Arbitrary::FAST_MATH).marks
            && let [a, b] = [a[0], b[0]].map(|it| sign_extend(it.bits, lane.cell_width(0)).signum())
            && a != b
        {
            return Some((String::new(), returns()));
        }
        let at =
            wanted.freed.iter().zip(freed(&follower.witness.stage, memory)).position(|(&a, b)| a != b)?;
        let describe = |is_freed| format!("{} buffer {at}", if is_freed { "frees" } else { "does not free" });
        Some((describe(wanted.freed[at]), describe(!wanted.freed[at])))
    }

    fn difference_at_end(
        &self,
        turn: usize,
        ending: &Ending,
        follower: &Follower,
        target: &Performance,
    ) -> Option<Difference> {
        if *ending != self.ending || turn != self.returns.len() {
            return Some((String::new(), describe(ending)));
        }
        if let Some(awaited) = follower.describe_awaited() {
            return Some((awaited, format!("{} without that", describe(ending))));
        }
        if self.performance.output != target.output {
            let describe = |it: &Performance| format!("prints \"{}\"", it.output.escape_ascii());
            return Some((describe(&self.performance), describe(target)));
        }
        self.recorder
            .witness
            .atomics
            .difference(&follower.witness.atomics)
            .filter(|_| *ending == Ending::Returned)
    }

    fn difference_at_throw(&self, follower: &Follower, memory: &mut Memory) -> Option<Difference> {
        let (scene, values) = (self.thrown.as_ref().filter(|_| follower.witness.is_stuck)?, Lanes::new());
        let mismatch = follower.compare(scene, &values, memory).err()?;
        let (source, target) = follower.explain(mismatch, scene, None, &values);
        let when = format!(" when {} throws", self.recorder.records.last()?.party.name());
        Some((source + &when, target + &when))
    }

    /// Whether the target calls a result `noalias` that is the caller's own object or a variable.
    fn has_false_noalias(&self, turn: usize, result: &Lanes, follower: &Follower, memory: &Memory) -> bool {
        let (target, input) = (follower.witness.stage.subject, &self.recorder.input);
        let is_shared = |stage: &Stage, values: &Lanes| match &values[..] {
            [(Lane::Pointer(_), cells)] if cells[0].is_plain() => match stage.known(cells[0].provenance()) {
                Some(Known::Object(index)) => input.objects[index].kind != ObjectKind::Fresh,
                known => known.is_some(),
            },
            _ => false,
        };
        turn == input.calls_before.len()
            && target.ctx.has_attr(target.ctx.attributes_of(target.function).ret, AttrKind::NoAlias)
            && is_shared(&self.recorder.witness.stage, &self.returns[turn].scene.values)
            && is_shared(&follower.witness.stage, result)
            && memory.whole(result[0].1[0]).is_some_and(|it| it.size > 0)
            && !self.performance.subject.may_misstate_noalias()
    }

    fn describe_end(&self, turn: usize) -> String {
        match self.returns.get(turn) {
            Some(it) => describe_result(&self.recorder.witness, &it.scene.values),
            None => describe(&self.ending),
        }
    }
}

fn describe(ending: &Ending) -> String {
    match ending {
        Ending::Returned => "returns".into(),
        Ending::Trapped => "traps".into(),
        Ending::Exited(status) => format!("exits with {status}"),
        Ending::Never => "never returns".into(),
        Ending::Undefined(what) => format!("has undefined behaviour: {what}"),
        Ending::Unknown(why) => why.clone(),
    }
}
