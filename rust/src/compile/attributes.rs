//! The attributes that hold for a function or a call.

use crate::ir::*;

/// Those that change how a value is passed.
pub const PASSING: [AttrKind; 8] = {
    use AttrKind::*;
    [SExt, ZExt, ByVal, StructRet, InReg, Nest, SwiftSelf, StackAlignment]
};

/// A direct call has its callee's attributes beside its own.
#[derive(Clone, Copy)]
pub struct Attributes<'a> {
    ctx: &'a Context,
    lists: [AttrList; 2],
}

impl<'a> Attributes<'a> {
    /// Of a function or a call.
    pub fn of(ctx: &'a Context, owner: Value) -> Self {
        match owner.as_global() {
            Some(function) => Self::of_function(ctx, function),
            None => Self::of_call(ctx, owner.as_inst().expect("a call")),
        }
    }

    pub fn of_function(ctx: &'a Context, function: Global) -> Self {
        Attributes { ctx, lists: [ctx[function].props.attributes, AttrList::EMPTY] }
    }

    pub fn of_call(ctx: &'a Context, call: Inst) -> Self {
        let Detail::Call { site, function_type, .. } = ctx[call].detail else { unreachable!("not a call") };
        let callee = ctx.operands(call).last().and_then(|callee| callee.as_global()).map(|it| &ctx[it].props);
        let declared =
            callee.filter(|callee| callee.value_type == function_type).map(|callee| callee.attributes);
        Attributes { ctx, lists: [ctx[site].attributes, declared.unwrap_or_default()] }
    }

    pub fn function(self, kind: AttrKind) -> Option<&'a Attribute> {
        self.find(kind, |list| list.function)
    }

    pub fn result(self, kind: AttrKind) -> Option<&'a Attribute> {
        self.find(kind, |list| list.ret)
    }

    pub fn parameter(self, index: usize, kind: AttrKind) -> Option<&'a Attribute> {
        self.find(kind, |list| list.param(index))
    }

    /// One that both a call and its callee have comes twice.
    pub fn all_of_parameter(self, index: usize) -> impl Iterator<Item = &'a Attribute> {
        let ctx = self.ctx;
        self.lists.into_iter().flat_map(move |list| &ctx[ctx[list].param(index)])
    }

    /// The type that `byval` copies.
    pub fn copied_type(self, index: usize) -> Option<Type> {
        self.parameter(index, AttrKind::ByVal).and_then(Attribute::ty)
    }

    fn find(self, kind: AttrKind, place: impl Fn(&AttrListData) -> AttrSet) -> Option<&'a Attribute> {
        let ctx = self.ctx;
        self.lists.into_iter().flat_map(|list| &ctx[place(&ctx[list])]).find(|it| it.kind() == Some(kind))
    }
}

pub fn returns_twice(ctx: &Context, inst: Inst) -> bool {
    ctx[inst].opcode == Opcode::Call
        && (ctx.call_has(inst, AttrKind::ReturnsTwice)
            || ctx.called_intrinsic(inst) == Some(Intrinsic::EhSjljSetjmp))
}

pub fn without(ctx: &mut Context, set: AttrSet, kinds: &[AttrKind]) -> AttrSet {
    let is_kept = |attribute: &&Attribute| !attribute.kind().is_some_and(|kind| kinds.contains(&kind));
    if ctx[set].iter().all(|attribute| is_kept(&attribute)) {
        return set;
    }
    ctx.attr_set(ctx[set].iter().filter(is_kept).cloned().collect())
}

/// The attributes of a function or a call that a caller and its callee must agree on.
pub fn of_passing(ctx: &mut Context, owner: Value, parameter_count: usize) -> AttrList {
    let set = |ctx: &mut Context, index: Option<usize>| {
        let attributes = Attributes::of(ctx, owner);
        let find = |kind| index.map_or_else(|| attributes.result(kind), |it| attributes.parameter(it, kind));
        // The alignment of a copy is part of how it is passed.
        let align = find(AttrKind::ByVal).and(find(AttrKind::Alignment));
        let found = PASSING.into_iter().filter_map(find).chain(align).cloned().collect();
        ctx.attr_set(found)
    };
    let params = (0..parameter_count).map(|index| set(ctx, Some(index))).collect();
    let list = AttrListData { ret: set(ctx, None), params, function: AttrSet::EMPTY };
    ctx.attr_list(list)
}

pub fn flags(ctx: &mut Context, kinds: &[AttrKind]) -> AttrSet {
    ctx.attr_set(kinds.iter().map(|&kind| Attribute::Flag(kind)).collect())
}

/// It takes the place of one of its kind.
pub fn add_to_function(ctx: &mut Context, function: Global, attribute: Attribute) {
    ctx.edit_attributes(function.into(), |ctx, list| {
        let others = ctx[list.function].iter().filter(|it| it.key() != attribute.key());
        list.function = ctx.attr_set(others.chain([&attribute]).cloned().collect());
    });
}
