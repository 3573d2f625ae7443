//! Takes from a function what would let an optimiser assume that its checks pass.

use smallvec::{SmallVec, smallvec};

use super::callees::ALIGNED;
use super::loops::LoopPlans;
use crate::compile::attributes;
use crate::compile::objects::WORD;
use crate::ir::*;

/// How many of the values behind an address are looked at.
const MOST_SETTLED: usize = 12;

const ATTRIBUTES: [AttrKind; 4] =
    [AttrKind::NonNull, AttrKind::Dereferenceable, AttrKind::DereferenceableOrNull, AttrKind::Initializes];
const METADATA: [MdKind; 3] =
    [MdKind::fixed("nonnull"), MdKind::fixed("dereferenceable"), MdKind::fixed("dereferenceable_or_null")];

pub fn drop_from(ctx: &mut Context, function: Global, plans: &LoopPlans) {
    drop_attributes(ctx, function.into());
    let mut next_block = ctx[function].first;
    while let Some(block) = next_block {
        let mut next = ctx[block].first;
        while let Some(inst) = next {
            settle_address(ctx, inst, plans);
            match ctx[inst].opcode {
                Opcode::GetElementPtr if ctx[inst].flags != Flags::NONE => {
                    let is_proved = |slot| {
                        let user = ctx.user(slot).as_inst().filter(|it| plans.proved.contains(it));
                        user.is_some_and(|it| {
                            ctx[it].opcode == Opcode::Load || ctx.use_index(slot) == Store::POINTER
                        })
                    };
                    if !ctx.uses(inst).all(is_proved) {
                        ctx.set_flags(inst, Flags::NONE);
                    }
                }
                Opcode::Load if ctx.is_pointer(ctx[inst].ty) => {
                    for kind in METADATA {
                        if ctx.attachment(inst, kind).is_some() {
                            ctx.set_attachment(inst, kind, None);
                        }
                    }
                }
                // So that a pointer which was never set is null.
                Opcode::Alloca
                    if ctx
                        .as_alloca(inst)
                        .is_some_and(|it| it.allocated == Type::PTR && ctx.is_one_value(it.count)) =>
                {
                    let null = ctx.zero(Type::PTR);
                    Unchecked::new(ctx, Position::After(inst)).store(null, inst.into(), Access::default());
                }
                opcode if opcode.is_call() => drop_attributes(ctx, inst.into()),
                _ => {}
            }
            next = ctx[inst].next;
        }
        next_block = ctx[block].next;
    }
}

/// A check can't judge an address or an index that is poison, and a misaligned vector would end the process.
fn settle_address(ctx: &mut Context, inst: Inst, plans: &LoopPlans) {
    if let Detail::Access(access) = ctx[inst].detail
        && access.ordering.is_none()
        && access.align.bytes() > WORD
    {
        ctx.set_detail(inst, Detail::Access(Access { align: Align::dividing(WORD), ..access }));
    }
    let is_checked = ctx.as_memory_access(inst).is_some() || ctx.as_index_check(inst).is_some();
    if !is_checked || plans.proved.contains(&inst) {
        return;
    }
    // Any other access has its address first, and a check its index.
    let index = if ctx[inst].opcode == Opcode::Store { Store::POINTER } else { 0 };
    let mut pending: SmallVec<[(Inst, usize); 8]> = smallvec![(inst, index)];
    for _ in 0..MOST_SETTLED {
        let Some((user, index)) = pending.pop() else { return };
        let value = ctx.operand(user, index);
        if ctx.is_undef_or_poison(value) {
            let zero = ctx.zero(ctx.type_of(value));
            ctx.set_operand(user, index, zero);
        } else if let Some(source) = value.as_inst() {
            let opcode = ctx[source].opcode;
            let is_in_range = |amount| {
                ctx.as_uniform_int(amount)
                    .and_then(|it| it.to_u64())
                    .is_some_and(|it| it < ctx.scalar_bits(ctx[source].ty).into())
            };
            if matches!(opcode, Opcode::FpToSi | Opcode::FpToUi)
                || opcode.is_shift() && !is_in_range(ctx.operand(source, 1))
            {
                // All uses get it, so that an access has the very index that was checked.
                let (frozen, none) = (Position::After(source), Detail::None);
                let ty = ctx[source].ty;
                let frozen =
                    Unchecked::new(ctx, frozen).inst(Opcode::Freeze, ty, &[value], Flags::NONE, none);
                ctx.replace_uses(value, frozen);
                ctx.set_operand(frozen, 0, value);
            } else if opcode == Opcode::GetElementPtr || opcode.is_cast() || opcode.is_binary() {
                let operands = ctx.operands(source).iter().enumerate();
                pending.extend(
                    operands.filter(|(_, it)| ctx.as_int(**it).is_none()).map(|(index, _)| (source, index)),
                );
            }
        }
    }
}

fn drop_attributes(ctx: &mut Context, owner: Value) {
    let list = ctx.attribute_list(owner);
    if !list.params.is_empty() || !list.ret.is_empty() {
        ctx.edit_attributes(owner, |ctx, list| {
            for set in list.params.iter_mut().chain([&mut list.ret]) {
                *set = attributes::without(ctx, *set, &ATTRIBUTES);
            }
        });
    }
}

/// Written as IR, its store is checked and its block has a record like any other.
pub fn define_posix_memalign(ctx: &mut Context, module: Module) -> Result<()> {
    let Some(function) = ctx.find_global(module, b"posix_memalign").filter(|&it| ctx.is_declaration(it))
    else {
        return Ok(());
    };
    let expected = ctx.function_type(Type::I32, &[Type::PTR, Type::I64, Type::I64], false)?;
    if ctx[function].props.value_type != expected {
        return Ok(());
    }
    ctx.edit_global(function, |props| {
        props.set_linkage(Linkage::Internal);
        (props.attributes, props.attachments) = (AttrList::EMPTY, Attachments::EMPTY);
    });
    let [place, align, size] = [0, 1, 2].map(|index| Value::from(ctx[function].arguments[index]));
    let [entry, allocating, storing, invalid, short] = [(); 5].map(|()| ctx.add_block(function, b"", None));
    let ty = ctx.function_type(Type::PTR, &[Type::I64, Type::I64], false)?;
    let (allocate, null) = (ctx.declare(module, ALIGNED, ty)?, ctx.zero(Type::PTR));
    let [one, word] = [1, 8].map(|it| ctx.const_i64(Type::I64, it));
    let mut b = Builder::new(ctx, Position::End(entry));
    let ones = b.intrinsic(Intrinsic::Ctpop, &[align])?;
    let (is_power, is_enough) =
        (b.icmp(IntPredicate::Eq, ones, one)?, b.icmp(IntPredicate::Uge, align, word)?);
    let is_valid = b.binary(Opcode::And, is_power, is_enough, Flags::NONE)?;
    b.cond_br(is_valid, allocating, invalid)?;
    b.position = Position::End(allocating);
    let block = b.call(allocate, &[align, size], Flags::NONE)?.into();
    let has_failed = b.icmp(IntPredicate::Eq, block, null)?;
    b.cond_br(has_failed, short, storing)?;
    b.position = Position::End(storing);
    b.store(block, place, b.access_to(Type::PTR)?)?;
    for (end, status) in [(storing, 0), (invalid, libc::EINVAL), (short, libc::ENOMEM)] {
        let status = ctx.const_i64(Type::I32, status.into());
        Builder::new(ctx, Position::End(end)).ret(Some(status))?;
    }
    Ok(())
}
