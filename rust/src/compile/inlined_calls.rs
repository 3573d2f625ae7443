//! The table from which a trap learns what irpy's inliner has inlined at a return address.

use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::ir::{Context, Md};
use crate::transform::inlining::traced_function;

#[derive(Default, Serialize, Deserialize)]
pub struct InlinedCalls {
    /// A function, and the one that was inlined into it there.
    functions: Vec<(String, Option<u32>)>,
    /// Offsets in the object's code, in order, and the outermost inlined function.
    calls: Vec<(Range<u32>, u32)>,
    #[serde(skip)]
    numbers: FxHashMap<Md, u32>,
}

impl InlinedCalls {
    /// `trace` is what the inliner attached to the call.
    pub(super) fn add(&mut self, ctx: &Context, code: Range<u32>, trace: Md) {
        let chain = std::iter::successors(Some(trace), |&it| traced_function(ctx, it).1);
        let new: Vec<Md> = chain.take_while(|it| !self.numbers.contains_key(it)).collect();
        for md in new.into_iter().rev() {
            let (name, inner) = traced_function(ctx, md);
            self.numbers.insert(md, self.functions.len() as u32);
            self.functions
                .push((String::from_utf8_lossy(name).into_owned(), inner.map(|it| self.numbers[&it])));
        }
        self.calls.push((code, self.numbers[&trace]));
    }

    /// Innermost first.
    pub fn at(&self, offset: u32) -> Vec<&str> {
        let call = self.calls[..self.calls.partition_point(|it| it.0.start <= offset)].last();
        let outermost = call.filter(|it| it.0.contains(&offset)).map(|it| &self.functions[it.1 as usize]);
        let chain = std::iter::successors(outermost, |it| Some(&self.functions[it.1? as usize]));
        let mut names: Vec<&str> = chain.map(|it| &*it.0).collect();
        names.reverse();
        names
    }
}
