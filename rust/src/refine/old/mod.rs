//! The search for arguments on which one function fails to refine another.
//!
//! Whatever is reported is a real run of the target that no run of the source explains. Where the source
//! has runs that can't all be tried, what rests on them matches anything.

mod behaviour;
mod inputs;
mod subject;

use self::behaviour::{Behaviour, Ending, Tolerance};
use self::inputs::Inputs;
pub use self::inputs::{Given, Input};
use self::subject::Subject;
use crate::interp::choices::{Arbitrary, Choice, Choices, LISTED_CHOICES};
use crate::ir::{Context, Global, Result};

/// How many runs of the source may be tried for one input.
const MOST_ALTERNATIVES: usize = 1 << 10;
/// The instructions that a search may spend, for each try that it is given.
const WORK_PER_TRY: u64 = 2000;

/// What the attributes of a pointer parameter promise.
#[derive(Clone, Copy, Default)]
pub struct Promise {
    pub is_exclusive: bool,
    pub is_read_only: bool,
    /// The caller never looks at the memory again.
    pub is_discarded: bool,
}

/// A declared function that is run as a constant.
pub struct Unknown {
    pub name: Vec<u8>,
    /// Whether a call counts as behaviour.
    pub is_visible: bool,
    pub reads_arguments: bool,
}

#[derive(Default)]
pub struct Search {
    pub tries: u64,
    /// For each parameter.
    pub promises: Vec<Promise>,
    /// The variables that a caller can see.
    pub variables: Vec<Vec<u8>>,
    pub unknown: Vec<Unknown>,
    /// No choice in the source decides whether a value is poison.
    pub is_tame: bool,
    /// No value of the source is used twice, so each `undef` is one choice.
    pub is_linear: bool,
}

pub struct Counterexample {
    pub input: Input,
    pub source: String,
    pub target: String,
}

/// The functions are of one type, in verified modules.
pub fn find_counterexample(
    source: (&Context, Global),
    target: (&Context, Global),
    search: &Search,
) -> Result<Option<Counterexample>> {
    let contexts = [source.0, target.0];
    let mut pair = Pair {
        source: Subject::new(source, search)?.with_loose_padding(),
        target: Subject::new(target, search)?,
        search,
    };
    let inputs = Inputs::new(pair.source.parameters(), contexts, search);
    let budget = search.tries.saturating_mul(WORK_PER_TRY);
    for number in 0..inputs.count() {
        if let Some(found) = pair.refute(inputs.get(number)) {
            return Ok(Some(pair.simplified(found)));
        }
        if pair.source.work + pair.target.work > budget {
            break;
        }
    }
    Ok(None)
}

struct Pair<'a> {
    source: Subject<'a>,
    target: Subject<'a>,
    search: &'a Search,
}

impl<'a> Pair<'a> {
    fn refute(&mut self, input: Input) -> Option<Counterexample> {
        let wanted = self.source.run(&input, Choices::default())?;
        if matches!(wanted.ending, Ending::Undefined(_)) {
            return None;
        }
        let loose = Tolerance { followed: Arbitrary::empty(), is_tame: self.search.is_tame };
        let exact = Tolerance { followed: self.followed(), ..loose };
        let mut alternatives = None;
        for seed in 0..4 {
            let got = self.target.run(&input, Choices::seeded(seed))?;
            let difference = wanted.difference(&got, loose).or_else(|| {
                let difference = wanted.difference(&got, exact)?;
                let all = alternatives.get_or_insert_with(|| self.all_runs(&input)).as_ref()?;
                all.iter().all(|other| other.difference(&got, exact).is_some()).then_some(difference)
            });
            if let Some((source, target)) = difference {
                return Some(Counterexample { input, source, target });
            }
            if got.choices.made().is_empty() {
                break;
            }
        }
        None
    }

    /// The kinds of choice whose every outcome `all_runs` tries.
    fn followed(&self) -> Arbitrary {
        Arbitrary::FREEZE | if self.search.is_linear { Arbitrary::UNDEF } else { Arbitrary::empty() }
    }

    /// Every run of the source, if there are few and all are defined.
    fn all_runs(&mut self, input: &Input) -> Option<Vec<Behaviour<'a>>> {
        let (mut runs, mut script, followed) = (Vec::new(), Vec::new(), self.followed());
        loop {
            let run = self.source.run(input, Choices::scripted(script))?;
            let made = run.choices.made();
            let is_followed = |choice: &Choice| followed.contains(choice.kind);
            let bits: u32 = made.iter().filter(|it| is_followed(it)).map(|it| it.width).sum();
            if matches!(run.ending, Ending::Undefined(_))
                || run.choices.course().contains(Arbitrary::UNDEF)
                || made.len() == LISTED_CHOICES
                || bits > MOST_ALTERNATIVES.ilog2()
            {
                return None;
            }
            let open = made.iter().rposition(|it| is_followed(it) && it.taken + 1 < 1 << it.width);
            script = made.iter().map(|choice| choice.taken).collect();
            runs.push(run);
            let Some(last) = open else { return Some(runs) };
            script.truncate(last + 1);
            script[last] += 1;
        }
    }

    fn simplified(&mut self, mut best: Counterexample) -> Counterexample {
        const MOST_LANES: usize = 64;
        for lane in 0..best.input.lanes.len().min(MOST_LANES) {
            let simpler = best.input.simpler(lane);
            best = simpler.into_iter().find_map(|input| self.refute(input)).unwrap_or(best);
        }
        best
    }
}
