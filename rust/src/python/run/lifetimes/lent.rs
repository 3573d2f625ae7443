//! Which of a call's buffers an array is a view of, and so takes its sign and its writability from.

use std::ops::Range;

use smallvec::SmallVec;

use crate::python::run::buffer::View;

/// What is known of one buffer. Those of one span share a loan, but not this.
#[derive(Clone)]
pub(super) struct Lent {
    span: Range<usize>,
    argument: u32,
    item_size: usize,
    is_read_only: bool,
    is_unsigned: Option<bool>,
}

/// How an array may be used.
pub(super) struct Traits {
    pub is_read_only: bool,
    /// `None` if the buffers that it may be a view of disagree.
    pub is_unsigned: Option<bool>,
}

impl Lent {
    /// Nothing where there is no choice to make.
    pub fn among(views: &[View]) -> Vec<Lent> {
        if views.len() < 2 {
            return Vec::new();
        }
        views.iter().filter(|view| !view.is_pointer).map(Lent::of).collect()
    }

    pub fn of(view: &View) -> Lent {
        Lent {
            span: view.span.clone(),
            argument: view.argument,
            item_size: view.item_size(),
            is_read_only: view.is_read_only(),
            is_unsigned: view.is_unsigned,
        }
    }
}

/// For an array that lies in `span`, and that comes from one of `parameters` if those are known. `None` if no buffer holds it.
pub(super) fn traits(
    lent: &[Lent],
    span: &Range<usize>,
    item_size: usize,
    parameters: Option<&[usize]>,
) -> Option<Traits> {
    let mut holders: SmallVec<[&Lent; 4]> =
        lent.iter().filter(|it| it.span.start <= span.start && span.end <= it.span.end).collect();
    let mut prefer = |fits: &dyn Fn(&Lent) -> bool| {
        if holders.iter().any(|it| fits(it)) {
            holders.retain(|it| fits(it));
        }
    };
    prefer(&|it| parameters.is_none_or(|all| all.contains(&(it.argument as usize))));
    prefer(&|it| it.is_unsigned.is_some() && it.item_size == item_size);
    prefer(&|it| it.span == *span);
    let has_sign = |sign| holders.iter().any(|it| it.is_unsigned == Some(sign));
    (!holders.is_empty()).then(|| Traits {
        is_read_only: holders.iter().any(|it| it.is_read_only),
        is_unsigned: Some(has_sign(true)).filter(|&it| !(it && has_sign(false))),
    })
}
