//! Moving a region with one way in to a function of its own, and calling that in its place.
//!
//! What the region reads becomes a parameter. With several exits, the result is the number of the one that was
//! taken; with one, it is the value that is used afterwards, if there is just one. Other values leave in stack slots.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Region;
use crate::analysis::DominatorTree;
use crate::analysis::loops::LOOP_HINTS;
use crate::analysis::pointers::object_size;
use crate::error;
use crate::ir::*;
use crate::transform::copying::debug_info::*;
use crate::transform::copying::demands::Demands;
use crate::transform::flow::edges::funnel_edges;
use crate::transform::flow::phis::incoming_index;
use crate::transform::ssa::definitions::{Places, is_lifetime_marker, slot_for};
use crate::transform::ssa::{lifetime_starts, unset_before, uses_outside};

/// A value of the region that is used outside it.
struct Output {
    inst: Inst,
    uses: Vec<(Inst, usize)>,
    /// `None` if it is returned.
    slot: Option<(Inst, Access)>,
}

/// A region with one edge into it, and one to each block that it leaves for.
struct Isolated {
    function: Global,
    /// The header comes first.
    blocks: Region,
    entering: Inst,
    /// Each jump, and its target.
    leaving: Vec<(Inst, Block)>,
}

/// The region is reachable, and entered only at its first block. A name that is taken gets a suffix.
pub fn outline(ctx: &mut Context, function: Global, region: Region, name: &[u8]) -> Result<Global> {
    erase_lifetimes(ctx, function, &region)?;
    let mut region = Isolated::new(ctx, function, region)?;
    let outputs = region.outputs(ctx)?;
    let inputs = region.inputs(ctx, &outputs);
    let returned = outputs.iter().find(|it| it.slot.is_none()).map(|it| Value::from(it.inst));
    let ret =
        if region.leaving.len() > 1 { Type::I32 } else { returned.map_or(Type::VOID, |it| ctx.type_of(it)) };
    let outlined = declare(ctx, function, name, ret, &inputs)?;

    let call = region.call_in_place(ctx, outlined, &inputs)?;
    let mut outside = FxHashMap::default();
    for Output { inst, uses, slot } in outputs {
        let (ty, end) = (ctx[inst].ty, region.entering);
        let value =
            slot.map_or(call, |(slot, access)| Unchecked::before(ctx, end).load(ty, slot.into(), access));
        uses.into_iter().for_each(|(user, index)| ctx.set_operand(user, index, value));
        outside.insert(inst.into(), value.into());
    }
    region.branch_on(ctx, call);

    let arguments = ctx[outlined].arguments.iter().map(|&it| Value::from(it));
    let inside: FxHashMap<Value, Value> = inputs.iter().copied().zip(arguments).collect();
    region.move_to(ctx, outlined, ctx[call].block.expect("a placed call"), &inside, returned);
    mend_debug_info(ctx, (function, &outside), (outlined, &inside));
    Ok(outlined)
}

/// A marker must name its `alloca` itself, so a slot that has one in the region loses all. Where its
/// lifetime began, it is filled with `undef`.
fn erase_lifetimes(ctx: &mut Context, function: Global, region: &Region) -> Result<()> {
    let markers = region.iter().flat_map(|&it| ctx.insts(it)).filter(|&it| is_lifetime_marker(ctx, it));
    let slots: IndexSet<Inst, FxBuildHasher> =
        markers.filter_map(|it| ctx.call_args(it)[0].as_inst()).collect();
    for &slot in &slots {
        let (layout, starts) = (ctx.layout_of(function), lifetime_starts(ctx, slot));
        // With no data layout, only a type says how large it is.
        let Some(size) = object_size(ctx, layout, slot.into()).filter(|_| !layout.as_bytes().is_empty())
        else {
            if ctx.as_alloca(slot).is_some_and(|it| ctx.is_one_value(it.count)) {
                unset_before(ctx, &starts, slot);
            }
            continue;
        };
        let fill =
            [slot.into(), ctx.undef(Type::I8), ctx.const_i64(Type::I64, size as i64), ctx.const_bool(false)];
        for start in starts {
            Builder::before(ctx, start).intrinsic(Intrinsic::Memset, &fill)?;
        }
    }
    let users = slots.into_iter().flat_map(|it| ctx.users(it)).filter_map(Value::as_inst);
    for marker in users.filter(|&it| is_lifetime_marker(ctx, it)).collect::<Vec<_>>() {
        ctx.delete_inst(marker);
    }
    Ok(())
}

fn funnel(ctx: &mut Context, block: Block, sources: &[Block]) -> Result<Inst> {
    let reason = " crosses the region's border, and cannot be split; take in both of its ends, or neither";
    funnel_edges(ctx, block, sources).ok_or_else(|| error!(Value, "an edge to ", block, reason))
}

fn declare(ctx: &mut Context, parent: Global, name: &[u8], ret: Type, inputs: &[Value]) -> Result<Global> {
    let params: Vec<Type> = inputs.iter().map(|&it| ctx.type_of(it)).collect();
    let ty = ctx.function_type(ret, &params, false)?;
    let (gc, section) = (ctx[parent].props.gc.clone(), ctx[parent].props.section.clone());
    let props =
        GlobalProps { linkage: Linkage::Internal, gc, section, ..GlobalProps::new(GlobalKind::Function, ty) };
    let outlined = ctx.append_global(ctx[parent].module, name, ctx[parent].ty, props);
    let inherited =
        ctx[ctx.attributes_of(parent).function].iter().filter(|it| is_inherited(it)).cloned().collect();
    ctx.edit_attributes(outlined.into(), |ctx, list| list.function = ctx.attr_set(inherited));
    for (&input, argument) in inputs.iter().zip(ctx[outlined].arguments.clone()) {
        let name = Text::from(ctx.name(input));
        ctx.set_name(argument, &name);
    }
    Ok(outlined)
}

/// Whether it says how a function is compiled, and not what the whole of it does.
fn is_inherited(attribute: &Attribute) -> bool {
    use AttrKind::*;
    let demands = Demands::of(attribute);
    let is_choice = match attribute {
        Attribute::String { key, .. } => {
            !key.starts_with(b"alloc-") && !matches!(&**key, b"thunk" | b"modular-format")
        }
        _ => matches!(
            attribute.kind(),
            Some(MinSize | NoInline | NoRedZone | OptimizeForSize | OptimizeNone | UWTable | VScaleRange)
        ),
    };
    is_choice || demands.same_in_caller || demands.special_code
}

impl Isolated {
    fn new(ctx: &mut Context, function: Global, mut blocks: Region) -> Result<Self> {
        // A `ret` stays behind, so it is one more exit.
        let ends = blocks.iter().filter_map(|&it| ctx.terminator(it));
        for exit in ends.filter(|&it| ctx[it].opcode == Opcode::Ret).collect::<Vec<_>>() {
            ctx.split_block(exit);
        }
        let sources: Vec<Block> = ctx.predecessors(blocks[0]).filter(|it| !blocks.contains(it)).collect();
        let entering = funnel(ctx, blocks[0], &sources)?;
        let mut exits = IndexMap::<Block, Vec<Block>, FxBuildHasher>::default();
        for &from in &blocks {
            for to in ctx.successors(from).filter(|it| !blocks.contains(it)) {
                exits.entry(to).or_default().push(from);
            }
        }
        let mut leaving = Vec::new();
        for (to, sources) in exits {
            let jump = funnel(ctx, to, &sources)?;
            blocks.extend(ctx[jump].block);
            leaving.push((jump, to));
        }
        Ok(Self { function, blocks, entering, leaving })
    }

    fn insts(&self, ctx: &Context) -> Vec<Inst> {
        self.blocks.iter().flat_map(|&it| ctx.insts(it)).collect()
    }

    /// Those that need a slot are stored to one.
    fn outputs(&mut self, ctx: &mut Context) -> Result<Vec<Output>> {
        let output = |inst| Output {
            inst,
            uses: uses_outside(ctx, inst, true, |it| self.blocks.contains(&it)),
            slot: None,
        };
        let mut outputs: Vec<Output> =
            self.insts(ctx).into_iter().map(output).filter(|it| !it.uses.is_empty()).collect();
        if let ([only], &[(exit, _)]) = (&outputs[..], &self.leaving[..])
            && DominatorTree::new(ctx, self.function).dominates_inst(ctx, only.inst.into(), exit)
        {
            return Ok(outputs);
        }
        let mut places = Places::default();
        for output in &mut outputs {
            let value = output.inst.into();
            let (slot, access) = slot_for(ctx, self.function, value)?;
            let place = places.after(ctx, value)?;
            Unchecked::before(ctx, place).store(value, slot.into(), access);
            self.blocks.extend(ctx[place].block);
            output.slot = Some((slot, access));
        }
        Ok(outputs)
    }

    /// In the order of their first uses, and then the slots.
    fn inputs(&self, ctx: &Context, outputs: &[Output]) -> Vec<Value> {
        let slots: IndexSet<Value, FxBuildHasher> =
            outputs.iter().filter_map(|it| Some(it.slot?.0.into())).collect();
        let is_outer = |value: &Value| match value.as_inst() {
            Some(inst) => {
                ctx[inst].block.is_some_and(|it| !self.blocks.contains(&it)) && !slots.contains(value)
            }
            None => value.as_argument().is_some(),
        };
        let operands = self.insts(ctx).into_iter().flat_map(|it| ctx.operands(it)).copied();
        let read: IndexSet<Value, FxBuildHasher> = operands.filter(is_outer).collect();
        read.into_iter().chain(slots).collect()
    }

    fn call_in_place(&self, ctx: &mut Context, outlined: Global, inputs: &[Value]) -> Result<Inst> {
        let first = self.insts(ctx).into_iter().find_map(|it| ctx.location(it));
        let location = first.or_else(|| subprogram_of(ctx, self.function).map(|it| no_line_of(ctx, it)));
        ctx.set_location(self.entering, location);
        let call = Builder::before(ctx, self.entering).call(outlined, inputs, Flags::NONE)?;
        if ctx.function_has(self.function, AttrKind::StrictFP) {
            let strict = ctx.attr_set(vec![Attribute::Flag(AttrKind::StrictFP)]);
            ctx.edit_attributes(call.into(), |_, list| list.function = strict);
        }
        Ok(call)
    }

    /// Makes the block that entered the region go where the region went.
    fn branch_on(&self, ctx: &mut Context, call: Inst) {
        let (here, mut operands) = (ctx[call].block.expect("a placed call"), vec![Value::from(call)]);
        for (number, &(jump, target)) in self.leaving.iter().enumerate() {
            operands.extend((number > 0).then(|| ctx.const_i64(Type::I32, number as i64)));
            operands.push(target.into());
            rename_predecessor(ctx, target, ctx[jump].block.expect("a placed jump"), here);
        }
        let (opcode, operands) = match self.leaving.len() {
            0 => (Opcode::Unreachable, &[][..]),
            1 => (Opcode::Br, &operands[1..]),
            _ => (Opcode::Switch, &operands[..]),
        };
        Unchecked::before(ctx, self.entering).terminate(opcode, operands);
        ctx.delete_inst(self.entering);
    }

    fn move_to(
        &self,
        ctx: &mut Context,
        outlined: Global,
        entered_from: Block,
        arguments: &FxHashMap<Value, Value>,
        returned: Option<Value>,
    ) {
        let entry = ctx.add_block(outlined, b"", None);
        Unchecked::new(ctx, Position::End(entry)).br(self.blocks[0]);
        rename_predecessor(ctx, self.blocks[0], entered_from, entry);
        for block in ctx.blocks(self.function).filter(|it| self.blocks.contains(it)).collect::<Vec<_>>() {
            ctx.place_block(block, outlined, None);
        }
        for (number, &(jump, _)) in self.leaving.iter().enumerate() {
            let number = (self.leaving.len() > 1).then(|| ctx.const_i64(Type::I32, number as i64));
            Unchecked::before(ctx, jump).ret(number.or(returned));
            ctx.delete_inst(jump);
        }
        for inst in self.insts(ctx) {
            for index in 0..ctx.operands(inst).len() {
                arguments
                    .get(&ctx.operand(inst, index))
                    .into_iter()
                    .for_each(|&it| ctx.set_operand(inst, index, it));
            }
            if matches!(ctx[inst].opcode, Opcode::LandingPad | Opcode::Resume) {
                let personality = ctx.global_operand(self.function, GlobalSlot::Personality);
                ctx.set_global_operand(outlined, GlobalSlot::Personality, personality);
            }
        }
    }
}

/// For a predecessor with one edge to the block.
fn rename_predecessor(ctx: &mut Context, block: Block, old: Block, new: Block) {
    for phi in ctx.phis(block).collect::<Vec<_>>() {
        incoming_index(ctx, phi, old).into_iter().for_each(|index| ctx.set_operand(phi, index + 1, new));
    }
}

/// A function, and what stands in it for values of the other.
type Side<'a> = (Global, &'a FxHashMap<Value, Value>);

/// The code keeps its scopes and variables, as if its old function were inlined into the new one.
fn mend_debug_info(ctx: &mut Context, parent: Side, outlined: Side) {
    let seen_from = |(function, stand_ins): Side| {
        let stand_ins = stand_ins.clone();
        move |ctx: &mut Context, value: Value| match ctx.function_of(value) {
            Some(home) if home != function => {
                stand_ins.get(&value).copied().unwrap_or_else(|| ctx.poison(ctx.type_of(value)))
            }
            _ => value,
        }
    };
    let (from_parent, from_outlined) = (seen_from(parent), seen_from(outlined));
    for inst in ctx.function_insts(parent.0).collect::<Vec<_>>() {
        let mut records = ctx.take_debug_records(inst);
        records.iter_mut().for_each(|record| map_values(ctx, record, &from_parent));
        ctx.set_debug_records(inst, records);
    }
    let Some(subprogram) = subprogram_of(ctx, parent.0) else {
        return ctx.function_insts(outlined.0).collect::<Vec<_>>().into_iter().for_each(|inst| {
            let records = copied_records(ctx, inst, &from_outlined);
            ctx.set_debug_records(inst, records);
        });
    };
    let own = add_artificial_subprogram(ctx, outlined.0, subprogram);
    let nowhere = no_line_of(ctx, own);
    let mut inlined = InlinedAt::new(nowhere);
    for inst in ctx.function_insts(outlined.0).collect::<Vec<_>>() {
        let records = copied_records(ctx, inst, &from_outlined);
        let records = records.into_iter().filter_map(|it| inlined.record(ctx, it)).collect();
        ctx.set_debug_records(inst, records);
        let location = ctx.location(inst).map(|it| inlined.location(ctx, it).unwrap_or(nowhere));
        ctx.set_location(inst, location);
        let hints = ctx.attachment(inst, LOOP_HINTS).map(|it| inlined.loop_hints(ctx, it));
        ctx.set_attachment(inst, LOOP_HINTS, hints);
        ctx.set_attachment(inst, MdKind::fixed("DIAssignID"), None);
    }
}
