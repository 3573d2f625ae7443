//! The loads by which code walks along lists and trees. Each waits for the one before, and so would its record.

use smallvec::{SmallVec, smallvec};

use super::checks::Anchor;
use super::function::FunctionChecker;
use crate::compile::objects::{MOST_OWN_ENTRIES, WORD};
use crate::ir::*;

/// How many phis and selects a loaded pointer is followed through, and how many users of each are looked at.
const MOST_MERGES: usize = 8;
const MOST_USERS: usize = 16;

/// What the code around a load suggests. It decides only which way of finding the record is tried first.
#[derive(Clone, Copy, Default)]
pub struct Link {
    /// Whether the code goes on to ask if the pointer is null.
    pub may_be_null: bool,
    /// What is likely to be the start of a small block, and the load's distance from it.
    pub node: Option<(Value, i64)>,
}

impl FunctionChecker<'_> {
    pub fn link(&self, load: Inst) -> Link {
        let ctx = &*self.ctx;
        let Some(Load { pointer, .. }) = ctx.as_load(load).filter(|_| ctx[load].ty == Type::PTR) else {
            return Link::default();
        };
        let copies = copies_of(ctx, load);
        let users = || copies.iter().flat_map(|&it| ctx.users(it).take(MOST_USERS));
        let (anchor, distance) = Anchor::of(ctx, &self.module.layout, pointer);
        let is_handed_down = |node: Value| {
            let recurs = |it: Inst| {
                ctx[it].opcode.is_call()
                    && ctx.called_function(it).is_some_and(|it| it == self.declared || it == self.function)
            };
            node.as_argument().is_some() && users().filter_map(Value::as_inst).any(recurs)
        };
        let is_stepped = |node: Value| {
            node.as_inst().is_some_and(|it| {
                copies[1..].contains(&node)
                    && ctx.operands(it).iter().take(MOST_USERS).all(|&it| ctx.as_gep(it).is_none())
            })
        };
        let node = anchor.only_base().filter(|&it| is_stepped(it) || is_handed_down(it));
        let is_in_loop = ctx[load].block.and_then(|it| self.loops.innermost(it)).is_some();
        let is_tested = users().filter_map(|it| ctx.match_icmp(it)).any(|(_, _, other)| ctx.is_zero(other));
        Link {
            may_be_null: is_in_loop && is_tested || node.is_some_and(|it| it.as_argument().is_some()),
            node: node
                .filter(|_| (0..(MOST_OWN_ENTRIES * WORD) as i64).contains(&distance))
                .zip(Some(distance)),
        }
    }
}

/// The load, and then the phis and selects that may give its value.
fn copies_of(ctx: &Context, load: Inst) -> SmallVec<[Value; MOST_MERGES]> {
    let (mut copies, mut done): (SmallVec<[Value; MOST_MERGES]>, usize) = (smallvec![load.into()], 0);
    while let Some(&value) = copies.get(done) {
        for user in ctx.users(value).take(MOST_USERS).filter_map(Value::as_inst) {
            let is_merge = matches!(ctx[user].opcode, Opcode::Phi | Opcode::Select);
            if is_merge && copies.len() < MOST_MERGES && !copies.contains(&user.into()) {
                copies.push(user.into());
            }
        }
        done += 1;
    }
    copies
}
