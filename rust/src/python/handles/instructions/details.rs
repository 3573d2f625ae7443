//! What each kind of instruction holds beside its operands: predicates, types, alignments and the like.

use num_bigint::BigInt;

use super::operands::later_operands;
use crate::python::prelude::*;
use crate::python::support::args::{items, optional_word};

/// Properties that are a field of one kind of `Detail`: how to show the field, and how to read a new value.
macro_rules! fields {
    ($class:ident: $(
        #[doc = $doc:tt] $get:ident $set:ident: $field:ident in $detail:pat => $shown:expr,
        |$ctx:pat_param, $value:ident: $ty:ty| $read:expr;
    )+) => {
        facts! { $class: $(
            #[doc = $doc]
            $get(ctx, inst) => if let $detail = ctx[inst].detail { Some($shown) } else { None };
        )+}

        setters! { $class: $(
            $set(state, inst, $value: $ty) => {
                let $ctx = &*state;
                let new = $read;
                state.edit_detail(inst, |detail| if let $detail = detail { *$field = new })
            };
        )+}
    };
}

fn required_align(bytes: &Arg) -> Result<Align> {
    Align::new(bytes.count("an alignment")?)
}

fields! { PyICmp:
    /// Such as `"slt"`.
    predicate set_predicate: it in Detail::ICmp(it) => it.name(), |_, value: Str| value.word()?;
}

fields! { PyFCmp:
    /// Such as `"olt"`.
    predicate set_predicate: it in Detail::FCmp(it) => it.name(), |_, value: Str| value.word()?;
}

facts! { PyCast:
    /// The type that it converts from.
    source_type(ctx, inst) => ctx.type_of(ctx.operand_at(inst, 0));
    /// The type that it converts to.
    destination_type(ctx, inst) => ctx[inst].ty;
}

fields! { PyAlloca:
    /// The type of each element.
    allocated_type set_allocated_type: it in Detail::Alloca { allocated: it, .. } => it, |ctx, value: Arg| ctx.get(&value)?;
    /// In bytes.
    align set_align: align in Detail::Alloca { align, .. } => align, |_, value: Arg| required_align(&value)?;
    /// Whether it holds the arguments of a call.
    inalloca set_inalloca: inalloca in Detail::Alloca { inalloca, .. } => inalloca, |_, value: bool| value;
}

facts! { PyAlloca:
    /// The address space of its result.
    address_space(ctx, inst) => ctx.address_space(ctx[inst].ty);
    /// The bytes that it takes, if they are a constant and it is in a function.
    size(ctx, inst) => ctx.function_of(inst).and_then(|function| ctx.alloca_size(inst, ctx.layout_of(function)));
}

macro_rules! accesses {
    ($($class:ident)+) => {$(
        facts! { $class:
            /// In bytes.
            align(ctx, inst) => ctx[inst].detail.access().map(|access| access.align);
            /// Whether it must happen exactly as it is written.
            volatile(ctx, inst) => ctx[inst].detail.access().map(|access| access.volatile);
        }

        setters! { $class:
            set_align(ctx, inst, value: Arg) => {
                let align = required_align(&value)?;
                ctx.edit_access(inst, |access| access.align = align)
            };
            set_volatile(ctx, inst, value: bool) => ctx.edit_access(inst, |access| access.volatile = value);
        }
    )+};
}

accesses!(PyLoad PyStore PyAtomicCmpXchg PyAtomicRmw);

macro_rules! atomics {
    ($($class:ident)+) => {$(
        facts! { $class:
            /// `None` if it is not atomic.
            ordering(ctx, inst) => ctx[inst].detail.access().and_then(|it| it.ordering).map(AtomicOrdering::name);
            /// The threads that it synchronises with; `None` for the whole system.
            syncscope(ctx, inst) => {
                ctx[inst].detail.access().filter(|it| !it.scope.is_empty()).map(|it| Text::from(&ctx[it.scope]))
            };
        }

        setters! { $class:
            set_ordering(ctx, inst, value: Option<Str>) => ctx.set_ordering(inst, optional_word(&value)?);
            set_syncscope(ctx, inst, value: Option<Str>) => ctx.set_sync_scope(inst, &value.unwrap_or_default());
        }
    )+};
}

atomics!(PyLoad PyStore PyAtomicCmpXchg PyAtomicRmw PyFence);

fields! { PyAtomicCmpXchg:
    /// Whether it may fail even though the values are equal.
    weak set_weak: weak in Detail::CmpXchg { weak, .. } => weak, |_, value: bool| value;
    /// Its ordering when the comparison fails.
    failure_ordering set_failure_ordering: it in Detail::CmpXchg { failure: it, .. } => it.name(), |_, value: Str| value.word()?;
}

fields! { PyAtomicRmw:
    /// Such as `"add"` or `"xchg"`.
    operation set_operation: it in Detail::AtomicRmw { operation: it, .. } => it.name(), |_, value: Str| value.word()?;
}

fields! { PyGetElementPtr:
    /// The type that the first index steps over.
    source_element_type set_source_element_type: source in Detail::Gep { source } => source, |ctx, value: Arg| ctx.get(&value)?;
}

facts! { PyGetElementPtr:
    /// The type that its result points to.
    result_element_type(ctx, inst) => ctx.as_gep(inst).and_then(|gep| ctx.indexed_type(gep.source, gep.indices).ok());
    /// The type of its `pointer`.
    pointer_operand_type(ctx, inst) => ctx.type_of(ctx.operand_at(inst, Gep::BASE));
    /// The address space of its `pointer` and its result.
    address_space(ctx, inst) => ctx.address_space(ctx[inst].ty);
    /// The operands after its `pointer`.
    indices(ctx, inst) => later_operands(ctx, inst);
}

facts! { PyExtractElement:
    /// The type of its `vector`.
    vector_type(ctx, inst) => ctx.type_of(ctx.operand_at(inst, 0));
}

/// The lanes of a mask, where -1 is poison.
pub fn mask_lanes(lanes: &[Arg]) -> Result<Vec<u32>> {
    let lane = |lane: &Arg| match lane {
        Arg::Int(-1) => Ok(POISON_LANE),
        _ => lane.count("a mask entry").and_then(|picked| {
            ensure!(picked != POISON_LANE, Value, "the mask entry ", picked, " is out of range");
            Ok(picked)
        }),
    };
    lanes.iter().map(lane).collect()
}

facts! { PyShuffleVector:
    /// The lane that each lane of the result picks, or -1 for poison.
    mask(ctx, inst) => {
        let shown = |&lane: &u32| if lane == POISON_LANE { BigInt::from(-1) } else { lane.into() };
        Output::list(ctx, ctx.indices_of(inst).iter().map(shown))
    };
}

setters! { PyShuffleVector:
    set_mask_constant(ctx, inst, value: Arg) => ctx.get(&value).and_then(|mask| ctx.set_mask_constant(inst, mask));
}

#[pymethods]
impl PyShuffleVector {
    #[setter]
    fn set_mask(slf: &Bound<'_, Self>, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let lanes = items(value, "shufflevector")?;
        slf.edit(|ctx, inst| ctx.set_mask(inst, &mask_lanes(&lanes)?))
    }

    /// The mask as the constant vector of its text.
    #[getter]
    fn mask_constant<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        slf.read(|ctx, inst| ctx.mask_constant(inst))
    }
}

facts! { PyExtractValue:
    /// The path to the member.
    indices(ctx, inst) => ctx.indices_of(inst).to_vec();
}

facts! { PyInsertValue:
    /// The path to the member.
    indices(ctx, inst) => ctx.indices_of(inst).to_vec();
}

facts! { PyCallBase:
    /// The type that it calls its callee with.
    function_type(ctx, call) => if let Detail::Call { function_type, .. } = ctx[call].detail { Some(function_type) } else { None };
    /// Such as `"ccc"` or `"fastcc"`.
    calling_convention(ctx, call) => ctx.site_of(call).calling_convention;
}

setters! { PyCallBase:
    set_calling_convention(ctx, call, value: Str) => {
        value.calling_convention().map(|convention| ctx.edit_call_site(call, |site| site.calling_convention = convention))
    };
}

fields! { PyCall:
    /// Its tail-call marker.
    tail set_tail: tail in Detail::Call { tail, .. } => tail.map(TailKind::name), |_, value: Option<Str>| optional_word(&value)?;
}

fields! { PyLandingPad:
    /// Whether it is entered for every exception.
    cleanup set_cleanup: cleanup in Detail::LandingPad { cleanup } => cleanup, |_, value: bool| value;
}
