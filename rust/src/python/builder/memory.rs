//! Addresses, memory accesses and atomics.

use super::PyBuilder;
use super::emit::{emit, emit_rare, emit_with};
use super::operands::{Operands, Reader};
use crate::python::prelude::*;
use crate::python::support::methods::Source;

/// The keywords that say how memory is touched.
#[derive(Clone, Copy)]
struct AccessKeywords<'a> {
    align: Given<'a>,
    volatile: bool,
    ordering: Option<Utf8<'a>>,
    syncscope: Option<Utf8<'a>>,
}

impl AccessKeywords<'_> {
    /// By default an atomic access is aligned to its size, and any other to its type.
    #[inline(always)]
    fn access(self, site: &mut Site, ty: Type) -> Result<Access> {
        let ordering = Utf8::optional_word(self.ordering)?;
        let scope =
            if let Some(name) = self.syncscope { site.ctx.sync_scope(&name)? } else { SyncScope::EMPTY };
        let stated = if self.align.is_none() { None } else { self.align.with_arg(Arg::align)? };
        let align = match stated {
            Some(align) => align,
            None if ordering.is_some() => Align::dividing(site.layout().store_size(site.ctx, ty)),
            None => site.layout().align_of(site.ctx, ty),
        };
        Ok(Access { align, volatile: self.volatile, ordering, scope })
    }
}

fn stack_slot(site: &mut Reader, ty: &Arg, count: &Arg, align: &Arg, address_space: &Arg) -> Result<Value> {
    let ty = site.ty(ty)?;
    if let Arg::Int(_) = count {
        count.count::<u64>("a count")?;
    }
    let count = count.given().map(|count| site.value_as(count, Type::I64, Fit::Loose)).transpose()?;
    let count = count.map(|count| count.value);
    site.builder().alloca(ty, count, align.align()?, address_space.address_space()?).map(Value::from)
}

/// A `getelementptr` with any number of indices. Those after the first step into `source`.
#[inline(never)]
fn address(site: &mut Reader, source: Type, base: Operand, indices: &[Arg], flags: Flags) -> Result<Value> {
    let (mut operands, mut indexed) = (Operands::new(), None);
    operands.push(base);
    for index in indices {
        let into_struct = indexed.is_some_and(|ty| site.ctx.struct_body(ty).is_some());
        let index = site.value_as(index, if into_struct { Type::I32 } else { Type::I64 }, Fit::Signed)?;
        indexed = Some(match indexed {
            Some(ty) => site.ctx.indexed_type(ty, &[index.value, index.value])?,
            None => source,
        });
        operands.push(index);
    }
    site.build(Opcode::GetElementPtr, Type::VOID, &operands, flags, Detail::Gep { source })
}

methods! { METHODS for PyBuilder as this:
    /// A stack slot for `count` values of `type`. With `in_entry` it goes at the start of the function.
    alloca(
        r#type: Arg;
        count: Arg = None, align: Arg = None, address_space: Arg = None, in_entry: bool = False, name: Utf8 = ""
    ) {
        let mut make = |site: &mut Reader| stack_slot(site, &r#type, &count, &align, &address_space);
        if !in_entry {
            return emit_rare(this, "alloca", &name, &mut make);
        }
        emit_with(this, "alloca", |state, cursor| {
            let (numbers, address) = (&mut state.numbers, state.address);
            state.cursors[cursor].build_in_entry(&mut state.ir, &name, |site| make(&mut Reader { site, numbers, address }))
        })
    }

    /// Reads a value of `type`. It is atomic if it has an `ordering`.
    load(
        r#type: Given, pointer: Given;
        align: Given = None, volatile: bool = False, ordering: Option<Utf8> = None, syncscope: Option<Utf8> = None,
        name: Utf8 = ""
    ) {
        let keywords = AccessKeywords { align, volatile, ordering, syncscope };
        emit(this, Opcode::Load, &name, #[inline(always)] move |site| {
            let (ty, pointer) = (site.ty(r#type)?, site.value(pointer)?);
            let access = keywords.access(site, ty)?;
            site.inst(Opcode::Load, ty, &[pointer], Flags::NONE, Detail::Access(access))
        })
    }

    /// Writes `value`. It is atomic if it has an `ordering`.
    store(
        value: Given, pointer: Given;
        align: Given = None, volatile: bool = False, ordering: Option<Utf8> = None, syncscope: Option<Utf8> = None
    ) {
        let keywords = AccessKeywords { align, volatile, ordering, syncscope };
        emit(this, Opcode::Store, b"", #[inline(always)] move |site| {
            let (value, pointer) = (site.value(value)?, site.value(pointer)?);
            let access = keywords.access(site, value.ty)?;
            site.inst(Opcode::Store, Type::VOID, &[value, pointer], Flags::NONE, Detail::Access(access))
        })
    }

    /// `getelementptr`. A Python index is an `i32` into a struct, and otherwise an `i64`.
    gep(
        r#type: Given, pointer: Given, indices: Object;
        inbounds: bool = False, nusw: bool = False, nuw: bool = False, name: Utf8 = ""
    ) {
        let mut room = Items::default();
        let args = room.read(indices, "getelementptr")?;
        let flags = Flags::INBOUNDS.when(inbounds) | Flags::NUSW.when(nusw) | Flags::NUW.when(nuw);
        emit(this, Opcode::GetElementPtr, &name, #[inline(always)] move |site| {
            let (source, base) = (site.ty(r#type)?, site.value(pointer)?);
            let [index] = args else { return site.apart(|site| address(site, source, base, args, flags)) };
            let index = site.value_as(index, Type::I64, Fit::Signed)?;
            site.build(Opcode::GetElementPtr, Type::VOID, &[base, index], flags, Detail::Gep { source })
        })
    }

    /// Orders the memory accesses around it.
    fence(ordering: Utf8; syncscope: Option<Utf8> = None) {
        let keywords =
            AccessKeywords { align: Given::Data(&Arg::Int(1)), volatile: false, ordering: Some(ordering), syncscope };
        emit_rare(this, "fence", b"", &mut |site| {
            let access = keywords.access(site, Type::VOID)?;
            site.rare_inst(Opcode::Fence, Type::VOID, &[], Detail::Access(access))
        })
    }

    /// Stores `replacement` if memory holds `expected`. Gives the old value and whether it did.
    cmpxchg(
        pointer: Arg, expected: Given, replacement: Given;
        ordering: Utf8 = "seq_cst", failure_ordering: Option<Utf8> = None, weak: bool = False, align: Given = None,
        volatile: bool = False, syncscope: Option<Utf8> = None, name: Utf8 = ""
    ) {
        let keywords = AccessKeywords { align, volatile, ordering: Some(ordering), syncscope };
        emit_rare(this, "cmpxchg", &name, &mut |site| {
            let pointer = site.value(&pointer)?;
            let [expected, replacement] = site.pair(expected, replacement, Fit::Loose)?;
            let access = keywords.access(site, expected.ty)?;
            let failure = Utf8::optional_word(failure_ordering)?.unwrap_or(match access.ordering {
                Some(AtomicOrdering::SeqCst) => AtomicOrdering::SeqCst,
                Some(AtomicOrdering::Acquire | AtomicOrdering::AcqRel) => AtomicOrdering::Acquire,
                _ => AtomicOrdering::Monotonic,
            });
            let detail = Detail::CmpXchg { access, failure, weak };
            site.rare_inst(Opcode::CmpXchg, Type::VOID, &[pointer, expected, replacement], detail)
        })
    }

    /// Combines memory with `value` in one step, and gives what it held.
    atomicrmw(
        operation: Utf8, pointer: Arg, value: Arg;
        ordering: Utf8 = "seq_cst", align: Given = None, volatile: bool = False, syncscope: Option<Utf8> = None,
        name: Utf8 = ""
    ) {
        let keywords = AccessKeywords { align, volatile, ordering: Some(ordering), syncscope };
        emit_rare(this, "atomicrmw", &name, &mut |site| {
            let (pointer, value) = (site.value(&pointer)?, site.value(&value)?);
            let detail = Detail::AtomicRmw { access: keywords.access(site, value.ty)?, operation: operation.word()? };
            site.rare_inst(Opcode::AtomicRmw, Type::VOID, &[pointer, value], detail)
        })
    }

    /// The next argument of the `va_list` at `pointer`.
    va_arg(pointer: Arg, r#type: Arg; name: Utf8 = "") {
        emit_rare(this, "va_arg", &name, &mut |site| {
            let (pointer, ty) = (site.value(&pointer)?, site.ty(&r#type)?);
            site.rare_inst(Opcode::VaArg, ty, &[pointer], Detail::None)
        })
    }
}
