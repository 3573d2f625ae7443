//! A module's own block, and what can only be done at its end.

use super::Reader;
use super::container::{NEWEST_LLVM, too_new, too_old};
use super::operands::{Operands, text, unknown_record};
use super::stream::{Entry, Record};
use crate::bitcode::format::codes::{block, module};
use crate::ir::upgrade::{self, Outdated};
use crate::ir::*;
use crate::{ensure, error};

impl<'a> Reader<'a, '_> {
    pub(super) fn whole_module(&mut self) -> Result<()> {
        let mut record = Record::default();
        self.stream.enter(block::MODULE)?;
        loop {
            match self.stream.next(&mut record)? {
                Entry::Record => self.module_record(&record)?,
                Entry::Block(kind) => self.module_block(kind, &mut record)?,
                Entry::End => return self.finish(),
            }
        }
    }

    fn module_block(&mut self, kind: u64, record: &mut Record<'a>) -> Result<()> {
        match kind {
            block::INFO => self.stream.read_information(record),
            block::TYPES => self.read_types(record),
            block::ATTRIBUTE_GROUPS => self.read_attribute_groups(record),
            block::ATTRIBUTE_LISTS => self.read_attribute_lists(record),
            block::CONSTANTS => self.read_constants(record),
            block::METADATA_KINDS | block::METADATA => self.read_metadata(kind, record),
            block::BUNDLE_TAGS => self.read_texts(kind, record).map(|tags| self.bodies.bundle_tags = tags),
            block::SYNC_SCOPES => {
                self.read_texts(kind, record).map(|names| self.bodies.sync_scopes = Some(names))
            }
            block::NAMES if self.strings.is_none() => self.read_global_names(record),
            block::FUNCTION => self.read_body(record),
            // Where the bodies are, the order of uses, and what linkers want to know: all follow from the module.
            block::NAMES
            | block::USE_LISTS
            | block::MODULE_PATHS
            | block::THIN_SUMMARY
            | block::FULL_SUMMARY => self.stream.skip(),
            _ => Err(error!(Value, "no block of a module has the number ", kind, " in LLVM 7 to 22")),
        }
    }

    fn read_texts(&mut self, kind: u64, record: &mut Record<'a>) -> Result<Vec<Text>> {
        let mut texts = Vec::new();
        self.stream.enter(kind)?;
        while self.stream.next_record(record)? {
            texts.push(text(&record.operands));
        }
        Ok(texts)
    }

    fn module_record(&mut self, record: &Record) -> Result<()> {
        let mut operands = Operands(&record.operands);
        match record.code {
            // Version 2 brought the table of strings.
            module::VERSION => match (operands.take()?, self.strings) {
                (1, None) | (2, Some(_)) => {}
                (..2, _) => return Err(too_old()),
                (2, None) => return Err(error!(Value, "it lacks its table of names")),
                _ => return Err(too_new()),
            },
            module::TRIPLE => self.props.triple = text(operands.0),
            module::DATA_LAYOUT => self.set_layout(&text(operands.0))?,
            module::SOURCE_FILENAME => self.props.source_filename = text(operands.0),
            module::ASSEMBLY => {
                let mut lines = text(operands.0).into_vec();
                lines.extend(lines.last().is_some_and(|&last| last != b'\n').then_some(b'\n'));
                self.props.assembly = lines.into();
            }
            module::SECTION => self.globals.sections.push(text(operands.0)),
            module::GC => self.globals.collectors.push(text(operands.0)),
            module::COMDAT => self.comdat_record(operands)?,
            module::VARIABLE => self.variable_record(operands)?,
            module::FUNCTION => self.function_record(operands)?,
            module::ALIAS => self.alias_record(GlobalKind::Alias, operands)?,
            module::IFUNC => self.alias_record(GlobalKind::IFunc, operands)?,
            module::NAMES_OFFSET | module::OLD_METADATA_COUNT | module::HASH => {}
            code => return Err(unknown_record(code, "a module")),
        }
        Ok(())
    }

    fn set_layout(&mut self, layout: &[u8]) -> Result<()> {
        self.props.data_layout = DataLayout::parse(layout).map_err(|problem| error!(Value, problem))?;
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.finish_globals()?;
        self.finish_bodies()?;
        self.finish_metadata();
        // These would change a module that irpy saved, and so is as its user wants it.
        if !self.producer.is_irpy() {
            let layout = upgrade::modern_data_layout(&self.props.triple, self.props.data_layout.as_bytes());
            self.set_layout(&layout)?;
            let spend = |count| self.allowance.spend(count * size_of::<Field>());
            upgrade::move_local_imports(self.ctx, &self.props.named_metadata, spend)?;
            self.upgrade_functions()?;
        }
        // The file has no name for the module.
        self.props.name = self.props.source_filename.clone();
        let props = std::mem::take(&mut self.props);
        self.ctx.edit_module(self.module, |old| *old = props);

        let is_intrinsic =
            |&it: &Global| self.ctx.name(it).starts_with(b"llvm.") && self.ctx.is_declaration(it);
        let intrinsics: Vec<_> = self.ctx.functions(self.module).filter(is_intrinsic).collect();
        let outdated: Vec<_> = intrinsics.into_iter().filter_map(|it| Outdated::of(self.ctx, it)).collect();
        outdated.iter().try_for_each(|function| function.declare(self.ctx))?;
        outdated.into_iter().try_for_each(|function| function.replace(self.ctx))
    }

    fn upgrade_functions(&mut self) -> Result<()> {
        let is_old = self.producer.llvm_version() != Some(NEWEST_LLVM);
        if is_old || self.attributes.has_strictfp {
            let mut upgrade = upgrade::FunctionUpgrade::default();
            for function in self.ctx.functions(self.module).collect::<Vec<_>>() {
                upgrade.apply(self.ctx, function, &mut |bytes| self.allowance.spend(bytes))?;
            }
        }
        Ok(())
    }

    /// A slice of the table of strings, by its offset and its length.
    pub(super) fn table_string(&mut self, offset: u64, length: u64) -> Result<&'a [u8]> {
        let string = self
            .strings
            .unwrap_or_default()
            .get(offset as usize..)
            .and_then(|rest| rest.get(..length as usize));
        ensure!(string.is_some(), Value, "a name lies outside the table of names");
        self.allowance.spend(length as usize).map(|()| string.unwrap_or_default())
    }
}
