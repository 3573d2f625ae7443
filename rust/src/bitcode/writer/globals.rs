//! The records of variables, functions, aliases and ifuncs, each after those of the names that it is the first to use.

use super::{Table, Writer};
use crate::bitcode::format::codes::module;
use crate::bitcode::format::properties::*;
use crate::ir::*;

#[derive(Default)]
pub struct Globals<'c> {
    sections: Table<&'c [u8]>,
    collectors: Table<&'c [u8]>,
    comdats: Table<&'c [u8]>,
}

impl<'c> Writer<'c> {
    /// Its offset and its length in the table of strings.
    fn table_string(&mut self, text: &[u8]) -> [u64; 2] {
        let offset = self.strings.len();
        self.strings.extend_from_slice(text);
        [offset as u64, text.len() as u64]
    }

    /// The number, from 1, of a section or a garbage collector. Zero is none.
    fn listed_name(&mut self, code: u64, name: &'c Option<Text>) -> u64 {
        let Some(name) = name else { return 0 };
        let table =
            if code == module::SECTION { &mut self.globals.sections } else { &mut self.globals.collectors };
        let (index, is_new) = table.insert_full(name);
        if is_new {
            self.out.text_record(code, &[], name);
        }
        index as u64 + 1
    }

    fn comdat(&mut self, comdat: &'c Option<Comdat>) -> u64 {
        let Some(Comdat { name, selection }) = comdat else { return 0 };
        let (index, is_new) = self.globals.comdats.insert_full(name);
        if is_new {
            let [offset, length] = self.table_string(name);
            self.out.record(module::COMDAT, &[offset, length, COMDAT_SELECTIONS.number(*selection)]);
        }
        index as u64 + 1
    }

    /// The constant's id plus one, or zero.
    fn held(&mut self, global: Global, slot: GlobalSlot) -> Result<u64> {
        self.ctx.global_operand(global, slot).map_or(Ok(0), |value| Ok(self.constant(value)? + 1))
    }

    pub(super) fn global_record(&mut self, global: Global) -> Result<()> {
        let ctx = self.ctx;
        let props = &ctx[global].props;
        let [offset, length] = self.table_string(ctx.name(global));
        let [partition, partition_length] = self.table_string(props.partition.as_deref().unwrap_or_default());
        let (ty, space) =
            (self.ty(props.value_type), u64::from(ctx.address_space(ctx[global].ty).unwrap_or(0)));
        let (linkage, visibility) = (linkage_number(props.linkage), VISIBILITIES.number(props.visibility));
        let dll_storage = DLL_STORAGES.optional_number(props.dll_storage);
        let thread_local = THREAD_LOCAL_MODES.optional_number(props.thread_local);
        let unnamed_addr = UNNAMED_ADDRESSES.optional_number(props.unnamed_addr);
        let (align, dso_local) = (props.align.map_or(0, alignment_number), u64::from(props.is_dso_local()));
        let (section, comdat) =
            (self.listed_name(module::SECTION, &props.section), self.comdat(&props.comdat));
        let (attributes, initializer) =
            (self.attribute_list(props.attributes), self.held(global, GlobalSlot::Initializer)?);
        let target =
            || initializer.checked_sub(1).ok_or_else(|| crate::error!(Value, "it stands for nothing"));

        let mut record = vec![offset, length, ty];
        let code = match props.kind {
            GlobalKind::Variable => {
                record.extend([
                    space << 2 | 2 | u64::from(props.constant),
                    initializer,
                    linkage,
                    align,
                    section,
                ]);
                record.extend([visibility, thread_local, unnamed_addr, props.externally_initialized.into()]);
                record.extend([dll_storage, comdat, attributes, dso_local, partition, partition_length]);
                record.push(
                    props.sanitizers.iter().zip(0..).map(|(&is_set, bit)| u64::from(is_set) << bit).sum(),
                );
                record.push(CODE_MODELS.optional_number(props.code_model));
                module::VARIABLE
            }
            GlobalKind::Function => {
                record.extend([
                    props.calling_convention.0.into(),
                    ctx.is_declaration(global).into(),
                    linkage,
                ]);
                record.extend([
                    attributes,
                    align,
                    section,
                    visibility,
                    self.listed_name(module::GC, &props.gc),
                ]);
                record.extend([unnamed_addr, self.held(global, GlobalSlot::Prologue)?, dll_storage, comdat]);
                record.extend([
                    self.held(global, GlobalSlot::Prefix)?,
                    self.held(global, GlobalSlot::Personality)?,
                ]);
                record.extend([dso_local, space, partition, partition_length]);
                module::FUNCTION
            }
            GlobalKind::Alias => {
                record.extend([
                    space,
                    target()?,
                    linkage,
                    visibility,
                    dll_storage,
                    thread_local,
                    unnamed_addr,
                ]);
                record.extend([dso_local, partition, partition_length]);
                module::ALIAS
            }
            GlobalKind::IFunc => {
                record.extend([
                    space,
                    target()?,
                    linkage,
                    visibility,
                    dso_local,
                    partition,
                    partition_length,
                ]);
                module::IFUNC
            }
        };
        self.out.record(code, &record);
        Ok(())
    }
}
