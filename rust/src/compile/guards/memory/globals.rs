//! The program's array of records for its globals, and the manifest from which the runtime fills it.

use super::Checker;
use super::emit::Emit;
use crate::compile::attributes::Attributes;
use crate::compile::data;
use crate::compile::interface::{Interface, definition};
use crate::compile::objects::{Described, InitialPointer, WORD};
use crate::ir::*;

impl Checker {
    /// The size of a variable of the program's own, and whether it may be written.
    pub(super) fn extent(&self, ctx: &Context, global: Global) -> Option<(u64, bool)> {
        let props = &ctx[global].props;
        let is_own = !ctx.is_declaration(global) || self.large_variables.contains(&global);
        if props.kind != GlobalKind::Variable || !is_own || ctx.is_scalable(props.value_type) {
            return None;
        }
        // Code may walk from one variable of a named section to the next.
        let is_alone =
            props.section.is_none() || props.constant && self.layout.size_of(ctx, props.value_type) > 0;
        is_alone.then(|| (self.layout.size_of(ctx, props.value_type), !props.constant))
    }

    fn array(&mut self, ctx: &mut Context) -> Global {
        *self.array.get_or_insert_with(|| {
            let props = GlobalProps::new(GlobalKind::Variable, Type::PTR);
            ctx.append_global(self.module, b"irpy.records", Type::PTR, props)
        })
    }

    fn word(&mut self, e: &mut Emit<'_>, index: u32) -> Value {
        let array = self.array(e.ctx);
        e.read(Type::PTR, array.into(), i64::from(index) * WORD as i64)
    }

    pub(super) fn program(&mut self, e: &mut Emit<'_>) -> Value {
        self.word(e, 0)
    }

    pub(super) fn record_of_global(&mut self, e: &mut Emit<'_>, global: Global) -> Value {
        match self.number(e.ctx, global) {
            Some(number) => self.word(e, 1 + number),
            None => e.unknown_record(),
        }
    }

    /// What the record of a function has as its stamp, if a call like `owner` may go to its body.
    pub(super) fn stamp_for(&mut self, e: &mut Emit<'_>, owner: Value, ty: Type) -> Value {
        let (key, array) = (self.key(e.ctx, owner, ty), self.array(e.ctx));
        let address = e.address(array.into());
        e.plus(address, key as i64)
    }

    fn key(&mut self, ctx: &Context, owner: Value, ty: Type) -> u64 {
        let convention = match owner.kind() {
            ValueKind::Inst(call) => ctx.site_of(call).calling_convention,
            _ => ctx[owner.as_global().expect("a function")].props.calling_convention,
        };
        let count = ctx.signature(ty).map_or(0, |it| it.params.len());
        let copied = (0..count).map(|index| Attributes::of(ctx, owner).copied_type(index)).collect();
        let number = self.keys.insert_full((ty, convention, copied)).0 as u64;
        // Far apart, so that no other program's array makes up the difference.
        (number + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    /// `None` if its object is not known.
    fn number(&mut self, ctx: &mut Context, global: Global) -> Option<u32> {
        if let Some(number) = self.numbered.get_index_of(&global) {
            return Some(number as u32);
        }
        let (import, ty) = (self.imported.get(&global).copied(), ctx[global].props.value_type);
        let function = self.stand_ins.get(&global).copied().unwrap_or(global);
        let (described, word) = match (ctx[global].props.kind, self.bodies.get(&function)) {
            (_, Some(&body)) => (Described::Function { key: self.key(ctx, function.into(), ty) }, body),
            (GlobalKind::Function, None) if self.linked.contains(&global) => (
                Described::ImportedFunction { import: import?, key: self.key(ctx, global.into(), ty) },
                global,
            ),
            (GlobalKind::Variable, None) => match self.extent(ctx, global) {
                Some((size, is_writable)) => (Described::Variable { size, is_writable }, global),
                None => (Described::ImportedVariable { import: import? }, global),
            },
            _ => return None,
        };
        self.manifest.globals.push(described);
        Some(self.numbered.insert_full(global, word).0 as u32)
    }

    /// Numbers the variables that the runtime must know, though no code asks for their records.
    pub(super) fn number_roots(&mut self, ctx: &mut Context, interface: &Interface) {
        if !self.tracks_memory && !self.manifest.has_addresses_as_numbers {
            return;
        }
        for (index, name) in interface.variables.keys().enumerate() {
            let variable = ctx.find_global(self.module, name).map(|it| definition(ctx, it).unwrap_or(it));
            if let Some(number) = variable.and_then(|it| self.number(ctx, it)) {
                self.manifest.exported.push((index as u32, number));
            }
        }
        if self.manifest.has_addresses_as_numbers {
            let may_hold_one =
                |&it: &Global| self.extent(ctx, it).is_some_and(|(size, writes)| writes && size >= WORD);
            for variable in data::variables(ctx, self.module).filter(may_hold_one).collect::<Vec<_>>() {
                self.number(ctx, variable);
            }
        }
    }

    /// Defines the array, if anything needs one.
    pub(super) fn finish_array(&mut self, ctx: &mut Context) -> Result<Option<Global>> {
        let mut container = 0;
        while let Some((&variable, _)) = self.numbered.get_index(container) {
            let is_defined =
                ctx[variable].props.kind == GlobalKind::Variable && !ctx.is_declaration(variable);
            if is_defined && self.leaves.has_any(ctx, ctx[variable].props.value_type) {
                for reference in
                    data::initial_value(ctx, variable).1.iter().filter(|it| it.distance_bytes.is_none())
                {
                    let target = definition(ctx, reference.target).unwrap_or(reference.target);
                    let Some(target) = self.number(ctx, target) else { continue };
                    let (container, offset) = (container as u32, reference.offset);
                    self.manifest.initial_pointers.push(InitialPointer { container, offset, target });
                }
            }
            container += 1;
        }
        if self.numbered.is_empty() && self.array.is_none() {
            return Ok(None);
        }
        let (array, mut words) = (self.array(ctx), vec![ctx.zero(Type::PTR)]);
        for &global in self.numbered.values() {
            words.push(crate::compile::table::plain_pointer(ctx, global)?);
        }
        let ty = ctx.array_type(Type::PTR, words.len() as u64)?;
        ctx.edit_global(array, |props| {
            (props.value_type, props.linkage, props.externally_initialized) = (ty, Linkage::Internal, true);
        });
        let content = ctx.const_aggregate(ty, &words)?;
        ctx.set_global_operand(array, GlobalSlot::Initializer, Some(content));
        Ok(Some(array))
    }
}
