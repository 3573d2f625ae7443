//! A function's body: its blocks, the names of its instructions, and debug records.

use smallvec::SmallVec;

use crate::ir::*;
use crate::text::lexer::Kind;
use crate::text::parser::Parser;
use crate::text::parser::error::{Parsed, fail};

impl Parser<'_, '_> {
    pub fn body(&mut self, function: Global) -> Parsed<()> {
        self.expect(Kind::OpenBrace)?;
        if self.at(Kind::CloseBrace) && !self.verbatim {
            return fail(self.token.start, "a function's body needs at least one block");
        }
        // An entry block with neither name nor code prints as an empty line.
        if self.verbatim && self.source[..self.token.start].ends_with(b"{\n\n") {
            self.define_block(function, None, self.token.start)?;
        }
        loop {
            self.whole_block(function)?;
            if self.at(Kind::CloseBrace) || self.at_word("uselistorder") {
                break;
            }
        }
        while self.at_word("uselistorder") {
            self.use_list_order()?;
        }
        self.expect(Kind::CloseBrace)
    }

    fn whole_block(&mut self, function: Global) -> Parsed<()> {
        let at = self.token.start;
        let label = matches!(self.token.kind, Kind::Label | Kind::LabelId).then(|| self.take());
        let block = self.define_block(function, label.as_ref(), at)?;
        loop {
            let mut records = Vec::new();
            while self.eat(Kind::Hash) {
                records.push(self.debug_record()?);
            }
            if matches!(self.token.kind, Kind::Label | Kind::LabelId | Kind::CloseBrace) {
                if !self.verbatim {
                    return Err(self.unexpected("an instruction, since a block must end in a terminator"));
                }
                self.ctx.set_debug_records(block, records);
                return Ok(());
            }
            let inst = self.statement(block)?;
            checkpoint_at(inst.index());
            if !records.is_empty() {
                self.ctx.set_debug_records(inst, records);
            }
            if self.ctx[inst].opcode.is_terminator() && !self.verbatim {
                return Ok(());
            }
        }
    }

    /// An instruction with its name and attachments.
    #[inline]
    fn statement(&mut self, block: Block) -> Parsed<Inst> {
        let at = self.token.start;
        let name = matches!(self.token.kind, Kind::Local | Kind::LocalId).then(|| self.take());
        if name.is_some() {
            self.expect(Kind::Equals)?;
        }
        let inst = self.instruction()?;
        let position = self.ctx[block].last.map_or(Position::End(block), Position::After);
        self.ctx.place_inst(inst, position);
        if std::mem::take(&mut self.ate_comma) || self.eat(Kind::Comma) {
            self.instruction_attachments(inst)?;
        }
        if self.ctx[inst].ty != Type::VOID {
            self.define_local(name.as_ref(), inst.into(), at)?;
        } else if name.is_some_and(|name| !name.text.is_empty()) {
            return fail(at, "this instruction has no result to name");
        }
        self.note_position(inst.into(), at);
        Ok(inst)
    }

    /// Moves past a comma, and says whether more of the instruction follows rather than an attachment.
    #[inline]
    pub(super) fn continues(&mut self) -> bool {
        let found = self.eat(Kind::Comma);
        self.ate_comma |= found && self.at(Kind::MetadataName);
        found && !self.ate_comma
    }

    /// What follows the `#` of `#dbg_value(...)`.
    fn debug_record(&mut self) -> Parsed<DebugRecord> {
        let Some(kind) = self.word().strip_prefix(b"dbg_").and_then(RecordKind::from_name) else {
            return Err(self.unexpected("a debug record such as `dbg_value`"));
        };
        self.advance();
        let mut fields = SmallVec::new();
        for (index, &is_location) in kind.value_fields().iter().enumerate() {
            self.expect(if index == 0 { Kind::OpenParen } else { Kind::Comma })?;
            fields.push(if is_location { self.metadata(true) } else { self.node() }?);
        }
        self.expect(Kind::CloseParen)?;
        Ok(DebugRecord { kind, fields })
    }
}
