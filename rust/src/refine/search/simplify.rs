//! Making a counterexample plainer, one step at a time.

use super::numbers::int;
use crate::interp::cell::Lane;
use crate::ir::fold::Scalar;
use crate::num::Float;
use crate::refine::findings::Counterexample;
use crate::refine::input::{Answer, Base, Decisions, Given, Input, ObjectKind, Pointer};

/// How many parts of each kind are tried.
const MOST_PARTS: usize = 64;

fn plainer_values(lane: Lane, given: &Given) -> Vec<Given> {
    let number = |value: i128| match lane {
        Lane::Int(width) => Some(Given::Scalar(Scalar::Int(int(width, value)))),
        Lane::Float(format) => Some(Given::Scalar(Scalar::Float(Float::from_f64(format, value as f64).0))),
        Lane::Pointer(_) => {
            (value == 0 && !matches!(given, Given::Pointer(_))).then_some(Given::Pointer(Pointer::NULL))
        }
    };
    let poison = (*given == Given::Undef).then_some(Given::Scalar(Scalar::Poison));
    [0, 1, -1, 2].into_iter().filter_map(number).take_while(|it| it != given).chain(poison).collect()
}

/// Lets an object start where the lowest pointer to it does.
fn cut_front(input: &mut Input, index: usize) {
    let mut start = input.objects[index].contents.bytes.len() as i64;
    input.for_each_pointer(|it| {
        start = if it.base == Base::Object(index) { start.min(it.offset) } else { start }
    });
    if start > 0 {
        input.cut_object(index, start as usize..input.objects[index].contents.bytes.len());
    }
}

/// `refute` gives the counterexample that an input is, if it is one.
pub(in crate::refine) fn simplified(
    mut best: Counterexample,
    lanes: &[(usize, Lane)],
    refute: &mut dyn FnMut(&Input) -> Option<Counterexample>,
) -> Counterexample {
    let mut attempt = |best: &mut Counterexample, change: &dyn Fn(&mut Input)| {
        let mut input = best.input.clone();
        change(&mut input);
        let found = if input == best.input { None } else { refute(&input) };
        found.map(|found| *best = found).is_some()
    };
    attempt(&mut best, &|it| it.calls_after.clear());
    attempt(&mut best, &|it| it.calls_before.clear());
    attempt(&mut best, &|it| it.answers.clear());
    attempt(&mut best, &|it| it.variables.clear());
    attempt(&mut best, &|it| it.target_decisions = Decisions::default());
    for (at, &(_, lane)) in lanes.iter().enumerate().take(MOST_PARTS) {
        let values = best.input.arguments.get(at).map_or(Vec::new(), |given| plainer_values(lane, given));
        values.into_iter().any(|given| attempt(&mut best, &|it| it.arguments[at] = given.clone()));
    }
    for at in 0..best.input.answers.len().min(MOST_PARTS) {
        _ = attempt(&mut best, &|it| it.answers[at] = Answer::default())
            || attempt(&mut best, &|it| {
                it.answers[at] = Answer { result: it.answers[at].result.clone(), ..Answer::default() }
            })
            || attempt(&mut best, &|it| it.answers[at].flips = 0);
    }
    for at in (0..best.input.variables.len().min(MOST_PARTS)).rev() {
        _ = attempt(&mut best, &|it| _ = it.variables.remove(at))
            || attempt(&mut best, &|it| it.variables[at].1.bytes.clear());
    }
    for at in 0..best.input.objects.len().min(MOST_PARTS) {
        attempt(&mut best, &|it| cut_front(it, at));
        attempt(&mut best, &|it| it.objects[at].contents.bytes.fill(0));
        attempt(&mut best, &|it| it.objects[at].contents.values.clear());
        if best.input.objects[at].kind != ObjectKind::Fresh {
            attempt(&mut best, &|it| it.objects[at].kind = ObjectKind::Plain);
        }
    }
    best
}
