//! Addresses, memory accesses and atomics.

use smallvec::SmallVec;

use super::{PyBuilder, Site};
use crate::python::prelude::*;
use crate::python::support::args::{items, optional_word};

/// The keywords that say how memory is touched.
struct AccessKeywords<'a> {
    align: Arg,
    volatile: bool,
    ordering: Option<Str<'a>>,
    syncscope: Option<Str<'a>>,
}

impl AccessKeywords<'_> {
    /// By default an atomic access is aligned to its size, and any other to its type.
    #[inline]
    fn access(&self, site: &mut Site, ty: Type) -> Result<Access> {
        let (ordering, builder) = (optional_word(&self.ordering)?, &mut site.builder);
        let scope =
            self.syncscope.as_ref().map_or(Ok(SyncScope::EMPTY), |name| builder.ctx.sync_scope(name))?;
        let align = match self.align.align()? {
            Some(align) => align,
            None if ordering.is_some() => Align::dividing(builder.layout()?.store_size(builder.ctx, ty)),
            None => builder.access_to(ty)?.align,
        };
        Ok(Access { align, volatile: self.volatile, ordering, scope })
    }
}

#[pymethods]
impl PyBuilder {
    /// A stack slot for `count` values of `type`. With `in_entry` it goes at the start of the function.
    #[pyo3(signature = (r#type, *, count = Arg::None, align = Arg::None, address_space = Arg::None, in_entry = false, name = Str::EMPTY))]
    fn alloca<'py>(
        &self,
        py: Python<'py>,
        r#type: Arg,
        count: Arg,
        align: Arg,
        address_space: Arg,
        in_entry: bool,
        name: Str,
    ) -> Reply<'py> {
        self.emit_at(py, "alloca", &name, in_entry, &mut |site| {
            let ty = site.get(&r#type)?;
            if let Arg::Int(_) = count {
                count.count::<u64>("a count")?;
            }
            let count = count.given().map(|count| site.operand(count, Type::I64, Fit::Loose)).transpose()?;
            site.builder.alloca(ty, count, align.align()?, address_space.address_space()?).map(Value::from)
        })
    }

    /// Reads a value of `type`. It is atomic if it has an `ordering`.
    #[pyo3(signature = (r#type, pointer, *, align = Arg::None, volatile = false, ordering = None, syncscope = None, name = Str::EMPTY))]
    fn load<'py>(
        &self,
        py: Python<'py>,
        r#type: Arg,
        pointer: Arg,
        align: Arg,
        volatile: bool,
        ordering: Option<Str>,
        syncscope: Option<Str>,
        name: Str,
    ) -> Reply<'py> {
        let keywords = AccessKeywords { align, volatile, ordering, syncscope };
        self.emit(py, "load", &name, &mut |site| {
            let (ty, pointer) = (site.get(&r#type)?, site.value(&pointer)?);
            let access = keywords.access(site, ty)?;
            site.builder.load(ty, pointer, access).map(Value::from)
        })
    }

    /// Writes `value`. It is atomic if it has an `ordering`.
    #[pyo3(signature = (value, pointer, *, align = Arg::None, volatile = false, ordering = None, syncscope = None))]
    fn store<'py>(
        &self,
        py: Python<'py>,
        value: Arg,
        pointer: Arg,
        align: Arg,
        volatile: bool,
        ordering: Option<Str>,
        syncscope: Option<Str>,
    ) -> Reply<'py> {
        let keywords = AccessKeywords { align, volatile, ordering, syncscope };
        self.emit(py, "store", b"", &mut |site| {
            let (value, pointer) = (site.value(&value)?, site.value(&pointer)?);
            let access = keywords.access(site, site.type_of(value))?;
            site.builder.store(value, pointer, access).map(Value::from)
        })
    }

    /// `getelementptr`. A Python index is an `i32` into a struct, and otherwise an `i64`.
    #[pyo3(signature = (r#type, pointer, indices, *, inbounds = false, nusw = false, nuw = false, name = Str::EMPTY))]
    fn gep<'py>(
        &self,
        py: Python<'py>,
        r#type: Arg,
        pointer: Arg,
        indices: &Bound<'py, PyAny>,
        inbounds: bool,
        nusw: bool,
        nuw: bool,
        name: Str,
    ) -> Reply<'py> {
        let indices = items(indices, "getelementptr")?;
        let flags = Flags::INBOUNDS.when(inbounds) | Flags::NUSW.when(nusw) | Flags::NUW.when(nuw);
        self.emit(py, "getelementptr", &name, &mut |site| {
            let source = site.get(&r#type)?;
            let mut operands = SmallVec::<[Value; 8]>::new();
            operands.push(site.value(&pointer)?);
            let mut indexed: Option<Type> = None;
            for index in &indices {
                let into_struct = indexed.is_some_and(|ty| site.builder.ctx.struct_body(ty).is_some());
                let index =
                    site.operand(index, if into_struct { Type::I32 } else { Type::I64 }, Fit::Signed)?;
                indexed = Some(
                    indexed.map_or(Ok(source), |ty| site.builder.ctx.indexed_type(ty, &[index, index]))?,
                );
                operands.push(index);
            }
            site.build(Opcode::GetElementPtr, &operands, flags, Detail::Gep { source })
        })
    }

    /// Orders the memory accesses around it.
    #[pyo3(signature = (ordering, *, syncscope = None))]
    fn fence<'py>(&self, py: Python<'py>, ordering: Str, syncscope: Option<Str>) -> Reply<'py> {
        let keywords =
            AccessKeywords { align: Arg::Int(1), volatile: false, ordering: Some(ordering), syncscope };
        self.emit(py, "fence", b"", &mut |site| {
            let access = keywords.access(site, Type::VOID)?;
            site.inst(Opcode::Fence, Type::VOID, &[], Detail::Access(access))
        })
    }

    /// Stores `replacement` if memory holds `expected`. Gives the old value and whether it did.
    #[pyo3(signature = (
        pointer, expected, replacement, *, ordering = Str::of("seq_cst"), failure_ordering = None, weak = false,
        align = Arg::None, volatile = false, syncscope = None, name = Str::EMPTY,
    ))]
    fn cmpxchg<'py>(
        &self,
        py: Python<'py>,
        pointer: Arg,
        expected: Arg,
        replacement: Arg,
        ordering: Str,
        failure_ordering: Option<Str>,
        weak: bool,
        align: Arg,
        volatile: bool,
        syncscope: Option<Str>,
        name: Str,
    ) -> Reply<'py> {
        let keywords = AccessKeywords { align, volatile, ordering: Some(ordering), syncscope };
        self.emit(py, "cmpxchg", &name, &mut |site| {
            let pointer = site.value(&pointer)?;
            let [expected, replacement] = site.pair(&expected, &replacement, Fit::Loose)?;
            let access = keywords.access(site, site.type_of(expected))?;
            let failure = optional_word(&failure_ordering)?.unwrap_or(match access.ordering {
                Some(AtomicOrdering::SeqCst) => AtomicOrdering::SeqCst,
                Some(AtomicOrdering::Acquire | AtomicOrdering::AcqRel) => AtomicOrdering::Acquire,
                _ => AtomicOrdering::Monotonic,
            });
            let detail = Detail::CmpXchg { access, failure, weak };
            site.inst(Opcode::CmpXchg, Type::VOID, &[pointer, expected, replacement], detail)
        })
    }

    /// Combines memory with `value` in one step, and gives what it held.
    #[pyo3(signature = (
        operation, pointer, value, *, ordering = Str::of("seq_cst"), align = Arg::None, volatile = false,
        syncscope = None, name = Str::EMPTY,
    ))]
    fn atomicrmw<'py>(
        &self,
        py: Python<'py>,
        operation: Str,
        pointer: Arg,
        value: Arg,
        ordering: Str,
        align: Arg,
        volatile: bool,
        syncscope: Option<Str>,
        name: Str,
    ) -> Reply<'py> {
        let keywords = AccessKeywords { align, volatile, ordering: Some(ordering), syncscope };
        self.emit(py, "atomicrmw", &name, &mut |site| {
            let (pointer, value) = (site.value(&pointer)?, site.value(&value)?);
            let detail = Detail::AtomicRmw {
                access: keywords.access(site, site.type_of(value))?,
                operation: operation.word()?,
            };
            site.inst(Opcode::AtomicRmw, Type::VOID, &[pointer, value], detail)
        })
    }

    /// The next argument of the `va_list` at `pointer`.
    #[pyo3(signature = (pointer, r#type, *, name = Str::EMPTY))]
    fn va_arg<'py>(&self, py: Python<'py>, pointer: Arg, r#type: Arg, name: Str) -> Reply<'py> {
        self.emit(py, "va_arg", &name, &mut |site| {
            let (pointer, ty) = (site.value(&pointer)?, site.get(&r#type)?);
            site.inst(Opcode::VaArg, ty, &[pointer], Detail::None)
        })
    }
}
