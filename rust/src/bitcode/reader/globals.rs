//! The records of variables, functions, aliases, ifuncs and comdats.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::Reader;
use super::constants::Slot;
use super::operands::{Operands, text};
use super::stream::Record;
use crate::bitcode::format::codes::{block, record};
use crate::bitcode::format::properties::*;
use crate::ir::*;
use crate::{ensure, error};

/// About what an argument takes in memory.
const ARGUMENT_BYTES: usize = 32;

#[derive(Default)]
pub struct Globals {
    pub sections: Vec<Text>,
    pub collectors: Vec<Text>,
    comdats: Vec<Comdat>,
    comdat_names: FxHashSet<Text>,
    /// The ids of constants, which come later in the file.
    operands: Vec<(Global, GlobalSlot, u64)>,
    /// The functions whose bodies are still to come, in order, each with the id of its type.
    pub awaiting_bodies: VecDeque<(Global, u64)>,
}

/// The item that `number` names, counting from 1. Zero is none.
fn numbered<'t, T>(items: &'t [T], number: u64, noun: &'static str) -> Result<Option<&'t T>> {
    let item = |index| {
        items.get(index as usize).ok_or_else(|| error!(Value, "no ", noun, " has the number ", number))
    };
    number.checked_sub(1).map(item).transpose()
}

impl<'a> Reader<'a, '_> {
    fn name_operand(&mut self, operands: &mut Operands) -> Result<&'a [u8]> {
        if self.strings.is_none() {
            return Ok(b"");
        }
        let name = self.table_string(operands.take()?, operands.take()?)?;
        Context::check_name(name).map(|()| name)
    }

    fn partition_operand(&mut self, operands: &mut Operands) -> Result<Option<Text>> {
        let name = self.table_string(operands.or_zero(), operands.or_zero())?;
        Ok((!name.is_empty()).then(|| name.into()))
    }

    fn section(&self, number: u64) -> Result<Option<Text>> {
        Ok(numbered(&self.globals.sections, number, "section")?.filter(|it| !it.is_empty()).cloned())
    }

    fn comdat(&self, number: u64) -> Result<Option<Comdat>> {
        Ok(numbered(&self.globals.comdats, number, "comdat")?.cloned())
    }

    pub(super) fn comdat_record(&mut self, mut operands: Operands) -> Result<()> {
        let mut name: Text = self.name_operand(&mut operands)?.into();
        let selection = COMDAT_SELECTIONS.member(operands.take()?)?;
        if self.strings.is_none() {
            name = operands.counted_text()?;
            Context::check_name(&name)?;
        }
        ensure!(self.globals.comdat_names.insert(name.clone()), Value, "two comdats are called ", &*name);
        self.globals.comdats.push(Comdat { name, selection });
        Ok(())
    }

    pub(super) fn variable_record(&mut self, mut operands: Operands) -> Result<()> {
        let name = self.name_operand(&mut operands)?;
        let (ty, bits, initializer) = (self.types.get(operands.take()?)?, operands.take()?, operands.take()?);
        let is_storable =
            !matches!(ty, Type::VOID | Type::LABEL | Type::METADATA | Type::TOKEN | Type::X86_AMX);
        ensure!(
            is_storable && self.ctx.signature(ty).is_none(),
            Type,
            "a global variable cannot have type ",
            ty
        );
        ensure!(bits & 2 != 0, Value, "a global variable does not state its type");
        let mut props = GlobalProps::new(GlobalKind::Variable, ty);
        props.constant = bits & 1 != 0;
        props.linkage = linkage(operands.take()?)?;
        ensure!(
            props.linkage != Linkage::ExternWeak || initializer == 0,
            Value,
            "an extern_weak variable has an initializer"
        );
        props.align = alignment(operands.take()?)?;
        props.section = self.section(operands.take()?)?;
        props.visibility = VISIBILITIES.member(operands.or_zero())?;
        props.thread_local = THREAD_LOCAL_MODES.optional_member(operands.or_zero())?;
        props.unnamed_addr = UNNAMED_ADDRESSES.optional_member(operands.or_zero())?;
        props.externally_initialized = operands.or_zero() != 0;
        props.dll_storage = DLL_STORAGES.optional_member(operands.or_zero())?;
        props.comdat = self.comdat(operands.or_zero())?;
        let function = self.ctx[self.attributes.list(operands.or_zero())?.attributes].function;
        props.attributes = self.ctx.attr_list(AttrListData { function, ..AttrListData::default() });
        props.dso_local = operands.or_zero() != 0;
        props.partition = self.partition_operand(&mut operands)?;
        let sanitizers = operands.or_zero();
        props.sanitizers = std::array::from_fn(|bit| sanitizers >> bit & 1 == 1);
        props.code_model = CODE_MODELS.optional_member(operands.or_zero())?;
        operands.finish()?;
        let variable = self.add_global(name, bits >> 2, props)?;
        self.globals
            .operands
            .extend(initializer.checked_sub(1).map(|id| (variable, GlobalSlot::Initializer, id)));
        Ok(())
    }

    pub(super) fn function_record(&mut self, mut operands: Operands) -> Result<()> {
        let (name, type_id) = (self.name_operand(&mut operands)?, operands.take()?);
        let ty = self.types.get(type_id)?;
        let signature =
            self.ctx.signature(ty).ok_or_else(|| error!(Type, "a function cannot have type ", ty))?;
        self.allowance.spend(ARGUMENT_BYTES * signature.params.len())?;
        let mut props = GlobalProps::new(GlobalKind::Function, ty);
        props.calling_convention = CallingConvention::from_number(operands.take()?)
            .ok_or_else(|| error!(Value, "there is no such calling convention"))?;
        let is_declaration = operands.flag()?;
        props.linkage = linkage(operands.take()?)?;
        let list = self.attributes.list(operands.take()?)?;
        props.attributes = match list.lacks_types {
            true => self.with_pointees(list.attributes, &[], |it, index| {
                it.attributes.pointee_at(type_id, index + 1)
            })?,
            false => list.attributes,
        };
        props.align = alignment(operands.take()?)?;
        props.section = self.section(operands.take()?)?;
        props.visibility = VISIBILITIES.member(operands.take()?)?;
        let collector = numbered(&self.globals.collectors, operands.or_zero(), "garbage collector")?;
        props.gc = collector.filter(|it| !it.is_empty()).cloned();
        props.unnamed_addr = UNNAMED_ADDRESSES.optional_member(operands.or_zero())?;
        let prologue = (GlobalSlot::Prologue, operands.or_zero());
        props.dll_storage = DLL_STORAGES.optional_member(operands.or_zero())?;
        props.comdat = self.comdat(operands.or_zero())?;
        let held = [
            prologue,
            (GlobalSlot::Prefix, operands.or_zero()),
            (GlobalSlot::Personality, operands.or_zero()),
        ];
        props.dso_local = operands.or_zero() != 0;
        let space = operands.optional().unwrap_or(self.props.data_layout.program_address_space().into());
        props.partition = self.partition_operand(&mut operands)?;
        operands.finish()?;
        let function = self.add_global(name, space, props)?;
        let held =
            held.into_iter().filter_map(|(slot, number)| Some((function, slot, number.checked_sub(1)?)));
        self.globals.operands.extend(held);
        self.globals.awaiting_bodies.extend((!is_declaration).then_some((function, type_id)));
        Ok(())
    }

    /// Of an alias or an ifunc.
    pub(super) fn alias_record(&mut self, kind: GlobalKind, mut operands: Operands) -> Result<()> {
        let name = self.name_operand(&mut operands)?;
        let mut props = GlobalProps::new(kind, self.types.get(operands.take()?)?);
        ensure!(props.value_type != Type::VOID, Type, "an ", kind.name(), " cannot have type void");
        let (space, target) = (operands.take()?, operands.take()?);
        props.linkage = linkage(operands.take()?)?;
        props.visibility = VISIBILITIES.member(operands.or_zero())?;
        if kind == GlobalKind::Alias {
            props.dll_storage = DLL_STORAGES.optional_member(operands.or_zero())?;
            props.thread_local = THREAD_LOCAL_MODES.optional_member(operands.or_zero())?;
            props.unnamed_addr = UNNAMED_ADDRESSES.optional_member(operands.or_zero())?;
        }
        props.dso_local = operands.or_zero() != 0;
        props.partition = self.partition_operand(&mut operands)?;
        operands.finish()?;
        let alias = self.add_global(name, space, props)?;
        self.globals.operands.push((alias, GlobalSlot::Initializer, target));
        Ok(())
    }

    fn add_global(&mut self, name: &[u8], address_space: u64, mut props: GlobalProps) -> Result<Global> {
        let copied = [props.section.as_ref(), props.gc.as_ref(), props.comdat.as_ref().map(|it| &it.name)];
        self.allowance.spend(
            size_of::<GlobalData>() / 2 + copied.iter().flatten().map(|text| text.len()).sum::<usize>(),
        )?;
        if props.linkage.is_local() {
            (props.visibility, props.dll_storage) = (Visibility::Default, None);
        }
        props.dso_local &= !props.is_implicitly_dso_local();
        let (pointer, pointee) = (self.ctx.pointer_type(address_space)?, Some(props.value_type));
        let global = self.ctx.create_global(self.module, pointer, props);
        self.ctx.place_global(global, None);
        self.name_global(global, name)?;
        self.values.push(Slot::known(global.into(), pointee));
        Ok(global)
    }

    fn name_global(&mut self, global: Global, name: &[u8]) -> Result<()> {
        self.ctx.set_name(global, name);
        ensure!(self.ctx.name(global) == name, Value, "two globals are called ", name);
        Ok(())
    }

    /// In a file from before the table of strings.
    pub(super) fn read_global_names(&mut self, record: &mut Record<'a>) -> Result<()> {
        self.stream.enter(block::NAMES)?;
        while self.stream.next_record(record)? {
            let mut operands = Operands(&record.operands);
            let global = self.constant(operands.take()?)?.and_then(Value::as_global);
            // Where the body is.
            operands.several((record.code == record::FUNCTION_NAME).into())?;
            let name = text(operands.0);
            Context::check_name(&name)?;
            self.name_global(global.ok_or_else(|| error!(Value, "a name is for no global"))?, &name)?;
        }
        Ok(())
    }

    pub(super) fn finish_globals(&mut self) -> Result<()> {
        if let Some(&(function, _)) = self.globals.awaiting_bodies.front() {
            return Err(error!(Value, "the body of ", function, " is missing"));
        }
        for (global, slot, id) in std::mem::take(&mut self.globals.operands) {
            let Some(value) = self.constant(id)? else {
                return Err(error!(
                    Unsupported,
                    global,
                    " holds a constant expression that LLVM 22 no longer has, such as a `select` or an `and`"
                ));
            };
            let GlobalData { props, ty, .. } = &self.ctx[global];
            match props.kind {
                GlobalKind::Variable => self.ctx.expect_type(value, props.value_type)?,
                GlobalKind::Alias | GlobalKind::IFunc => self.ctx.expect_type(value, *ty)?,
                GlobalKind::Function => Type::VOID,
            };
            self.ctx.set_global_operand(global, slot, Some(value));
        }
        Ok(())
    }
}
