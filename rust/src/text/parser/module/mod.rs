//! The top level of a module's text, and what can only be done at its end.

pub(super) mod globals;
mod intrinsics;

use memchr::memchr2;

use super::Parser;
use super::error::{Parsed, fail, fault};
use super::newer::too_new;
use super::tables::first_undefined;
use crate::ir::*;
use crate::text::lexer::Kind;

/// The name in the comment that LLVM and irpy print first.
fn module_id(source: &[u8]) -> Option<&[u8]> {
    let rest = source.strip_prefix(b"; ModuleID = ")?;
    match rest[..memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())].trim_ascii_end() {
        [b'\'', name @ .., b'\''] | [b'"', name @ .., b'"'] => Some(name),
        _ => None,
    }
}

impl Parser<'_, '_> {
    pub(super) fn whole_module(&mut self) -> Parsed<Module> {
        let props = self.header()?;
        self.layout = props.data_layout.clone();
        let module = self.ctx.create_module(props);
        self.module = Some(module);
        let mut assembly = Vec::new();
        // A string is held twice while it is read, and may be most of the text.
        checkpoint_for(2 * self.source.len());
        for step in 0.. {
            checkpoint_at(step);
            match (self.token.kind, self.word()) {
                (Kind::End, _) => break,
                (Kind::MetadataId, _) => self.node_definition()?,
                (Kind::MetadataName, _) => self.named_metadata()?,
                (Kind::Global | Kind::GlobalId, _) => self.global_definition()?,
                (Kind::Local | Kind::LocalId, _) => self.type_definition()?,
                (Kind::Comdat, _) => self.comdat_definition()?,
                (Kind::SummaryId, _) => self.skip_summary_entry()?,
                (_, b"define") => self.function_definition()?,
                (_, b"declare") => self.function_declaration()?,
                (_, b"attributes") => {
                    self.advance();
                    self.attribute_group()?;
                }
                (_, b"module") => {
                    self.advance();
                    self.expect_word("asm")?;
                    self.assembly_lines(&mut assembly)?;
                }
                (_, b"uselistorder") => self.use_list_order()?,
                (_, b"uselistorder_bb") => self.block_use_list_order()?,
                (_, b"target" | b"source_filename") => {
                    return fail(
                        self.token.start,
                        "`target` and `source_filename` must come before all else",
                    );
                }
                _ => return Err(self.unexpected("a function, global, type, attribute group or metadata")),
            }
        }
        self.finish(module)?;
        let named_metadata = std::mem::take(&mut self.metadata.named);
        self.ctx.edit_module(module, |props| {
            (props.assembly, props.named_metadata) = (assembly.into(), named_metadata)
        });
        Ok(module)
    }

    /// LLVM 22 has one string after `module asm`, and later ones several.
    fn assembly_lines(&mut self, assembly: &mut Vec<u8>) -> Parsed<()> {
        if self.at(Kind::OpenParen) {
            return Err(too_new(self.token.start, "`module asm` with a target of its own"));
        }
        loop {
            // LLVM prints an empty line and then skips it on reading. Keeping it lets all text print back.
            let line = self.string()?;
            assembly.extend(line.strip_suffix(b"\n").unwrap_or(&line).iter().chain(b"\n"));
            if !self.at(Kind::String) {
                return Ok(());
            }
        }
    }

    fn header(&mut self) -> Parsed<ModuleProps> {
        let mut props =
            ModuleProps { name: module_id(self.source).unwrap_or_default().into(), ..ModuleProps::default() };
        loop {
            if self.eat_word("source_filename") {
                self.expect(Kind::Equals)?;
                props.source_filename = self.string()?.into();
            } else if !self.eat_word("target") {
                return Ok(props);
            } else if self.eat_word("triple") {
                self.expect(Kind::Equals)?;
                props.triple = self.string()?.into();
            } else if self.eat_word("datalayout") {
                self.expect(Kind::Equals)?;
                let at = self.token.start;
                props.data_layout =
                    DataLayout::parse(&self.string()?).map_err(|problem| fault(at, problem))?;
            } else {
                return Err(self.unexpected("`triple` or `datalayout`"));
            }
        }
    }

    /// `^0 = module: (...)` or `^1 = flags: 8`
    fn skip_summary_entry(&mut self) -> Parsed<()> {
        self.advance();
        self.expect(Kind::Equals)?;
        let label = self.expect_token(Kind::Label)?;
        match label.text {
            b"flags" | b"blockcount" => return self.unsigned(u64::MAX).map(drop),
            b"gv" | b"module" | b"typeid" | b"typeidCompatibleVTable" => self.expect(Kind::OpenParen)?,
            _ => return fail(label.start, "unknown kind of summary entry"),
        }
        let mut depth = 1usize;
        while depth > 0 {
            match self.token.kind {
                Kind::OpenParen => depth += 1,
                Kind::CloseParen => depth -= 1,
                Kind::End | Kind::Invalid => return Err(self.unexpected("`)`")),
                _ => {}
            }
            self.advance();
        }
        Ok(())
    }

    fn finish(&mut self, module: Module) -> Parsed<()> {
        self.apply_groups();
        self.check_defined(first_undefined(&self.types))?;
        self.check_defined(self.first_undefined_node())?;
        self.apply_comdats()?;
        let tables = &mut self.metadata;
        self.ctx.merge_twins(module, std::mem::take(&mut tables.twins), &tables.nodes, &mut tables.named);
        self.check_global_uses()?;
        if !self.verbatim {
            upgrade::upgrade_metadata(self.ctx, &mut self.metadata.named, &self.metadata.with_tbaa);
            self.upgrade_intrinsics(module)?;
        }
        self.check_defined(first_undefined(&self.globals.symbols))
    }

    /// Fails at the use of something that was never defined, if there is one.
    pub(super) fn check_defined(&self, undefined_at: Option<usize>) -> Parsed<()> {
        undefined_at.map_or(Ok(()), |at| fail(at, format!("{} is not defined", self.spelling(at))))
    }
}
