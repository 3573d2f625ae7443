//! How many bytes are known to be readable behind a pointer.

use crate::ir::*;

/// How many `getelementptr`s are looked through; unreachable code can hold a cycle of them.
const MAX_ADDRESS_STEPS: usize = 16;

impl Context {
    /// Whether `pointer` is known to be so aligned, and to have `bytes` readable bytes, wherever it is defined.
    pub fn is_dereferenceable(
        &self,
        mut pointer: Value,
        bytes: u64,
        align: Align,
        layout: &DataLayout,
    ) -> bool {
        let mut offset = 0u64;
        for _ in 0..MAX_ADDRESS_STEPS {
            let Some((base, step)) = self.forward_step(pointer, layout) else { break };
            (pointer, offset) = (base, offset.saturating_add(step));
        }
        self.known_object(pointer, layout).is_some_and(|(size, base_align)| {
            offset.saturating_add(bytes) <= size
                && size < u64::MAX
                && align <= base_align.min(Align::dividing(offset))
        })
    }

    /// The base and offset of a `getelementptr` whose indices are constants, none of them negative.
    fn forward_step(&self, pointer: Value, layout: &DataLayout) -> Option<(Value, u64)> {
        let gep = self.as_gep(pointer)?;
        let offset = gep.steps(self, layout)?.try_fold(0u64, |total, step| match step {
            GepStep::Field { offset } => total.checked_add(offset),
            GepStep::Element { index, stride, lane: None } => {
                let count = self.as_int(index).filter(|it| !it.is_negative())?.to_u64()?;
                total.checked_add(stride.checked_mul(count)?)
            }
            GepStep::Element { lane: Some(_), .. } => None,
        })?;
        Some((gep.base, offset))
    }

    /// The least size and alignment of what `pointer` is the start of.
    fn known_object(&self, pointer: Value, layout: &DataLayout) -> Option<(u64, Align)> {
        let promised = |set: AttrSet| {
            let find = |kind| self.find_attr(set, kind);
            let copied =
                || Some(layout.store_size(self, find(AttrKind::ByVal).or(find(AttrKind::StructRet))?.ty()?));
            let size = find(AttrKind::Dereferenceable).and_then(Attribute::int).or_else(copied)?;
            Some((
                size,
                find(AttrKind::Alignment).and_then(Attribute::int).map_or(Align::ONE, Align::dividing),
            ))
        };
        match pointer.kind() {
            ValueKind::Inst(inst) => match self[inst].detail {
                Detail::Alloca { align, .. } => Some((self.alloca_size(inst, layout)?, align)),
                _ => promised(self[self.site_of(inst).attributes].ret),
            },
            ValueKind::Argument(argument) => {
                promised(self.attributes_of(self[argument].function?).param(self[argument].index as usize))
            }
            ValueKind::Global(global) => {
                let GlobalProps { kind, value_type, linkage, align, .. } = self[global].props;
                let exists = kind == GlobalKind::Variable && !linkage.may_be_null();
                let align = align.unwrap_or_else(|| layout.align_of(self, value_type));
                exists.then(|| (layout.store_size(self, value_type), align))
            }
            _ => None,
        }
    }

    /// The bytes that an `alloca` takes, if they are a constant.
    pub fn alloca_size(&self, alloca: Inst, layout: &DataLayout) -> Option<u64> {
        let Alloca { allocated, count, .. } = self.as_alloca(alloca)?;
        let count = self.as_int(count)?.to_u64()?;
        let size = layout.size_of(self, allocated).saturating_mul(count);
        (size < u64::MAX && !self.is_scalable(allocated)).then_some(size)
    }
}
