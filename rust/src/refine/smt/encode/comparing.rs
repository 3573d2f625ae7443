//! Running both functions in one world, and saying when the target's run is none of the source's.

use super::attributes::{TBAA, name_of};
use super::calls::unknown::Call;
use super::calls::{interface, only_reads};
use super::lanes::{Lane, LaneType, Lanes, lane_types};
use super::memory::bytes::{PUNNING, SPARE_BITS};
use super::memory::objects::{OBJECT_BITS, is_shared};
use super::memory::{Byte, is_among};
use super::world::{Bounds, Kind, Origin, Outside, World};
use super::{Encoded, Run};
use crate::ir::{AttrKind, AttrListData, Context, Global};
use crate::refine::smt::logic::{Marks, Sort, Term, Terms};

type Function<'t> = (&'t Context, Global);

pub struct Encoding<'t> {
    pub world: World<'t>,
    /// That the world is possible.
    pub facts: Term<'t>,
    /// That the world is possible and the source defined in it.
    pub premise: Term<'t>,
    /// That the source stays within the bounds, and the target differs before it leaves them.
    pub differs: Term<'t>,
    pub source_cut: Term<'t>,
    pub target_cut: Term<'t>,
    pub source_calls: Vec<Call<'t>>,
    pub source_locals: Vec<Lane<'t>>,
    pub is_big_endian: bool,
}

pub fn encode<'t>(
    terms: &'t Terms,
    source: Function<'t>,
    target: Function<'t>,
    bounds: Bounds,
) -> Encoded<Encoding<'t>> {
    let world = world_of(terms, source, target, bounds)?;
    let mut theirs = Run::new(&world, target, None);
    let got = theirs.run()?;
    theirs.show(&got);
    let mut own = Run::new(&world, source, Some(&theirs));
    let wanted = own.run()?;

    let (object, _) = world.place;
    let is_kept = |run: &Run<'_, 't>| is_among(object, &run.escaped()) & run.is_on_heap(object);
    let is_seen =
        is_shared(object) | (is_kept(&own) | is_kept(&theirs)) & own.is_local_to_both(&theirs, object);
    let always = terms.truth(true);
    let memory_refines =
        own.memory_refines((own.now(), always), &theirs, (theirs.now(), always), world.place);
    let refines = own.events.equals(theirs.events)
        & own.reached.equals(theirs.reached)
        & own.unwound.equals(theirs.unwound)
        & own.reached.implies(own.lanes_refine(&wanted, &got))
        & ((own.reached | own.unwound) & is_seen).implies(memory_refines);
    own.check_size()?;

    let mut facts = world.facts.take();
    let mut seen = rustc_hash::FxHashSet::default();
    facts.retain(|&fact| seen.insert(fact));
    let facts = terms.all(facts);
    let premise = facts & !own.undefined;
    let differs = !own.cut & (theirs.undefined | own.diverged | !theirs.cut & !refines);
    let (source_locals, is_big_endian) =
        (own.locals.iter().map(|it| it.pointer).collect(), own.layout.is_big_endian());
    let (source_cut, target_cut, source_calls) = (own.cut, theirs.cut, own.calls);
    drop(theirs);
    Ok(Encoding {
        world,
        facts,
        premise,
        differs,
        source_cut,
        target_cut,
        source_calls,
        source_locals,
        is_big_endian,
    })
}

fn world_of<'t>(
    terms: &'t Terms,
    source: Function<'t>,
    target: Function<'t>,
    bounds: Bounds,
) -> Encoded<World<'t>> {
    let ((ctx, function), (other_ctx, other)) = (source, target);
    let (layout, attributes) = (ctx.layout_of(function), ctx.attributes_of(function));
    let (other_layout, other_attributes) = (other_ctx.layout_of(other), other_ctx.attributes_of(other));
    let pointer_bits = layout.pointer_bits(0);
    if layout.as_bytes() != other_layout.as_bytes() {
        return Err("two data layouts".into());
    }
    if layout.index_bits(0) != pointer_bits || !(8..=64).contains(&pointer_bits) || pointer_bits % 8 != 0 {
        return Err("the pointers of this data layout".into());
    }
    let count = ctx[function].arguments.len();
    let sets = |list: &AttrListData| {
        [list.function, list.ret].into_iter().chain((0..count).map(|at| list.param(at))).collect::<Vec<_>>()
    };
    for (own, theirs) in sets(attributes).into_iter().zip(sets(other_attributes)) {
        if interface(ctx, layout, &[own]) != interface(other_ctx, layout, &[theirs]) {
            return Err("a change in how the function is called".into());
        }
        let mut kinds = vec![AttrKind::DeadOnReturn, AttrKind::DeadOnUnwind];
        kinds.extend((theirs == other_attributes.ret).then_some(AttrKind::NoAlias));
        if let Some(kind) =
            kinds.into_iter().find(|&it| other_ctx.has_attr(theirs, it) && !ctx.has_attr(own, it))
        {
            return Err(format!("{} in the target", name_of(kind)));
        }
    }
    if ctx[function].props.calling_convention != other_ctx[other].props.calling_convention {
        return Err("a change in how the function is called".into());
    }

    let mut world = World::new(terms, bounds, pointer_bits);
    world.is_null_valid = ctx.has_attr(attributes.function, AttrKind::NullPointerIsValid);
    if world.is_null_valid && !other_ctx.has_attr(other_attributes.function, AttrKind::NullPointerIsValid) {
        return Err(format!("{} in the source alone", name_of(AttrKind::NullPointerIsValid)));
    }
    let functions = |(ctx, function): Function<'t>| ctx.functions(ctx[function].module);
    world.has_type_tags = functions(target)
        .flat_map(|it| other_ctx.function_insts(it))
        .any(|it| other_ctx.attachment(it, TBAA).is_some());
    world.has_returned = [source, target].into_iter().any(|(ctx, function)| {
        let sites = functions((ctx, function))
            .flat_map(|it| ctx.function_insts(it))
            .map(|it| &ctx[ctx.site_of(it).attributes]);
        let lists = functions((ctx, function)).map(|it| ctx.attributes_of(it)).chain(sites);
        lists.flat_map(|it| &it.params).any(|&set| ctx.has_attr(set, AttrKind::Returned))
    });
    world.has_indirect_calls = [source, target].into_iter().any(|(ctx, function)| {
        ctx.function_insts(function).any(|it| ctx.as_call(it).is_some() && ctx.called_function(it).is_none())
    });
    let calls = ctx.function_insts(function).filter_map(|call| Some((call, ctx.called_function(call)?)));
    let (readers, writers): (Vec<_>, Vec<_>) =
        calls.partition(|&(call, callee)| only_reads(ctx, call, callee));
    world.readers =
        readers.into_iter().map(|it| ctx.name(it.1).to_vec()).filter(|it| !it.is_empty()).collect();
    for (_, callee) in writers {
        world.readers.remove(ctx.name(callee));
    }

    for (index, &parameter) in ctx[function].arguments.iter().enumerate() {
        let may_be_open = !ctx.has_attr(attributes.param(index), AttrKind::NoUndef);
        let flag = |is_possible| if is_possible { terms.variable(Sort::Bool) } else { terms.truth(false) };
        for ty in lane_types(ctx, ctx[parameter].ty)? {
            let mut lane = Lane::new(terms.variable(Sort::Bits(ty.width(pointer_bits))), flag(may_be_open));
            if ty == LaneType::Pointer {
                lane.object = terms.variable(Sort::Bits(OBJECT_BITS - 2)).resize(OBJECT_BITS, false);
                world.objects_seen.borrow_mut().insert(lane.object);
            }
            world.arguments.push(Outside { ty, lane, undef: flag(may_be_open && bounds.has_undef) });
        }
    }
    Ok(world)
}

impl<'t> Run<'_, 't> {
    fn run(&mut self) -> Encoded<Lanes<'t>> {
        let (ctx, mut lanes, mut arguments) = (self.ctx, self.world.arguments.iter().enumerate(), Vec::new());
        for &parameter in &ctx[self.function].arguments {
            let own = lanes.by_ref().take(lane_types(ctx, ctx[parameter].ty)?.len());
            arguments
                .push(own.map(|(number, &lane)| self.received(lane, Origin::Argument(number))).collect());
        }
        self.run_function(self.function, arguments)
    }

    /// A value that was frozen is the same at each use, and one that rests on `undef` need not be, so where the
    /// target's does, it is looked at twice. A branch on what was frozen freezes the value too.
    fn at_each_use<const COUNT: usize>(
        &self,
        wanted: [Term<'t>; COUNT],
        got: [Term<'t>; COUNT],
        refines: impl Fn([Term<'t>; COUNT], [Term<'t>; COUNT]) -> Term<'t>,
    ) -> Term<'t> {
        let marks = |terms: &[Term]| terms.iter().map(|it| it.marks()).collect::<Marks>();
        let mut looks = vec![(wanted, got)];
        if (marks(&wanted) | self.reached.marks()).contains(Marks::FROZEN)
            && marks(&got).contains(Marks::UNDEF)
        {
            self.world
                .mixes_choices
                .set(self.world.mixes_choices.get() || marks(&wanted).contains(Marks::UNDEF));
            let again = |terms: [Term<'t>; COUNT]| {
                let renewed = self.world.renewed(&terms, Kind::Undef);
                std::array::from_fn(|at| renewed[at])
            };
            looks.push((again(wanted), again(got)));
        }
        self.terms.all(looks.into_iter().map(|(wanted, got)| refines(wanted, got)))
    }

    pub(super) fn lanes_refine(&self, wanted: &[Lane<'t>], got: &[Lane<'t>]) -> Term<'t> {
        let refines = |wanted, got| {
            let (wanted, got) = (Lane::from_terms(wanted), Lane::from_terms(got));
            let has_rights = wanted.object.is_zero() | wanted.object.equals(got.object);
            wanted.poison | !got.poison & wanted.bits.equals(got.bits) & has_rights
        };
        self.terms.all(
            wanted
                .iter()
                .zip(got)
                .map(|(wanted, got)| self.at_each_use(wanted.terms(), got.terms(), refines)),
        )
    }

    pub(super) fn byte_refines(&self, wanted: Byte<'t>, got: Byte<'t>) -> Term<'t> {
        if wanted == got {
            return self.terms.truth(true);
        }
        let [is_lenient, has_no_spare_bits] = [PUNNING, SPARE_BITS].map(|it| !self.world.is_strict_about(it));
        self.at_each_use(wanted.terms(), got.terms(), |wanted, got| {
            let (wanted, got) = (Byte::from_terms(wanted), Byte::from_terms(got));
            let counts = |bits: Term<'t>| !(bits & !wanted.poison).is_zero();
            let has_rights = wanted.object.equals(got.object)
                | got.is_pointer() & wanted.object.is_zero()
                | !(wanted.is_pointer() & got.is_pointer()) & is_lenient;
            let has_shape = wanted.is_pointer()
                | wanted.origin.is_zero()
                | wanted.origin.equals(got.origin)
                | has_no_spare_bits;
            let is_same = !got.undef & !counts(wanted.data ^ got.data) & has_rights & has_shape;
            let has_type = got.type_tag.is_zero() | got.type_tag.equals(wanted.type_tag);
            let has_type = has_type | self.terms.truth(!self.world.has_type_tags);
            (!wanted.poison).is_zero() | !counts(got.poison) & (wanted.undef | is_same & has_type)
        })
    }

    /// At one place, and for each run at one moment on one path.
    pub(super) fn memory_refines(
        &self,
        (moment, path): (usize, Term<'t>),
        other: &Run<'_, 't>,
        (other_moment, other_path): (usize, Term<'t>),
        (object, address): (Term<'t>, Term<'t>),
    ) -> Term<'t> {
        let is_alive = self.is_alive(moment, path, object);
        let refines = self.byte_refines(
            self.read(moment, path, object, address),
            other.read(other_moment, other_path, object, address),
        );
        is_alive.equals(other.is_alive(other_moment, other_path, object)) & is_alive.implies(refines)
    }
}
