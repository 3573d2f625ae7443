//! What a body holds beside its instructions: locations, debug records, attachments, names and the order of uses.

use smallvec::smallvec;

use crate::bitcode::format::codes::{block, code, metadata, record};
use crate::bitcode::reader::Reader;
use crate::bitcode::reader::constants::State;
use crate::bitcode::reader::operands::{Operands, unknown_record};
use crate::bitcode::reader::stream::Record;
use crate::ir::*;
use crate::{ensure, error};

impl<'a> Reader<'a, '_> {
    /// It follows its instruction.
    pub(super) fn location_record(&mut self, mut record: Operands) -> Result<()> {
        let (inst, line, column) = (self.last_inst()?, record.take()?, record.take()?);
        let scope = self.node(record.take()?.wrapping_sub(1))?;
        let inlined_at = record.take()?.checked_sub(1).map(|id| self.node(id)).transpose()?;
        let (is_implicit, group, rank) = (record.or_zero() != 0, record.or_zero(), record.or_zero());
        record.finish()?;
        let fits = line <= u32::MAX.into() && column <= u16::MAX.into() && rank <= u8::MAX.into();
        ensure!(fits, Value, "no location is at line ", line, " and column ", column, " with rank ", rank);
        let fields = Box::new([
            Field::Int(line),
            Field::Int(column),
            Field::Md(scope),
            inlined_at.map_or(Field::Null, Field::Md),
            Field::Int(is_implicit.into()),
            Field::Int(group),
            Field::Int(rank),
        ]);
        self.bodies.location =
            Some(self.intern_node(Node { kind: NodeKind::DILocation, distinct: false, fields }));
        self.ctx.set_location(inst, self.bodies.location);
        Ok(())
    }

    /// In the file it follows the instruction that it stands before.
    pub(super) fn debug_record(&mut self, code: u64, mut record: Operands) -> Result<()> {
        let (inst, location, subject) =
            (self.last_inst()?, self.node(record.take()?)?, self.node(record.take()?)?);
        let (kind, fields) = if code == code::DEBUG_LABEL {
            (RecordKind::Label, smallvec![subject, location])
        } else {
            let expression = self.node(record.take()?)?;
            let value = if code == code::DEBUG_PLAIN_VALUE {
                let value = self.typed_operand(&mut record)?;
                self.ctx.md_value(value)
            } else {
                self.metadata_operand(record.take()?)?
            };
            let mut fields = smallvec![value, subject, expression, location];
            let kind = match code {
                code::DEBUG_DECLARE => RecordKind::Declare,
                code::DEBUG_DECLARE_VALUE => RecordKind::DeclareValue,
                code::DEBUG_ASSIGN => {
                    let (id, step) = (self.node(record.take()?)?, self.node(record.take()?)?);
                    fields = smallvec![
                        value,
                        subject,
                        expression,
                        id,
                        self.metadata_operand(record.take()?)?,
                        step,
                        location
                    ];
                    RecordKind::Assign
                }
                _ => RecordKind::Value,
            };
            (kind, fields)
        };
        record.finish()?;
        match self.bodies.debug_records.last_mut() {
            Some((last, records)) if *last == inst => records.push(DebugRecord { kind, fields }),
            _ => self.bodies.debug_records.push((inst, vec![DebugRecord { kind, fields }])),
        }
        Ok(())
    }

    pub(super) fn read_attachments(&mut self, function: Global, record: &mut Record<'a>) -> Result<()> {
        self.stream.enter(block::ATTACHMENTS)?;
        while self.stream.next_record(record)? {
            if record.code != metadata::ATTACHMENT {
                return Err(unknown_record(record.code, "attachments"));
            }
            // Pairs alone are the function's own.
            let mut operands = Operands(&record.operands);
            if operands.0.len().is_multiple_of(2) {
                self.attach_to_global(function, operands)?;
                continue;
            }
            let (index, mut all) = (operands.take()?, Vec::with_capacity(operands.0.len() / 2));
            let inst = self.bodies.insts.get(index as usize).copied();
            let inst = inst.ok_or_else(|| error!(Value, "no instruction has the number ", index))?;
            self.attachments(operands, &mut all)?;
            all.sort_by_key(|&(kind, _)| kind);
            let is_valid =
                all.is_sorted_by(|a, b| a.0 < b.0) && all.first().is_some_and(|it| it.0 != MdKind::DBG);
            ensure!(is_valid, Value, "an instruction has two attachments of one kind");
            if all[0].0 == upgrade::TBAA {
                self.metadata.with_tbaa.push(inst);
            }
            let attachments = self.ctx.attachments(all);
            self.ctx.set_attachments(inst, attachments);
        }
        Ok(())
    }

    pub(super) fn read_names(&mut self, function: Global, record: &mut Record<'a>) -> Result<()> {
        let mut name = Vec::new();
        self.stream.enter(block::NAMES)?;
        while self.stream.next_record(record)? {
            let mut operands = Operands(&record.operands);
            let id = operands.take()?;
            let value = match (record.code, self.values.get(id as usize).map(|slot| slot.state)) {
                (record::BLOCK_NAME, _) => self.block(id)?.into(),
                (record::VALUE_NAME, Some(State::Known(value))) if !value.is_constant() => value,
                _ => return Err(error!(Value, "a name is for no local value")),
            };
            name.clear();
            name.extend(operands.0.iter().map(|&byte| byte as u8));
            Context::check_name(&name)?;
            ensure!(self.ctx.name(value).is_empty(), Value, Part::Name(value), " has two names");
            self.ctx.name_new(value, Some(function), &name);
        }
        Ok(())
    }

    /// Only those of blocks are kept, since they show in the order of predecessors.
    pub(super) fn read_use_lists(&mut self, record: &mut Record<'a>) -> Result<()> {
        self.stream.enter(block::USE_LISTS)?;
        while self.stream.next_record(record)? {
            let (record::BLOCK_USE_LIST, Some((&index, places))) =
                (record.code, record.operands.split_last())
            else {
                continue;
            };
            let uses: Vec<Use> = self.ctx.uses(self.block(index)?).collect();
            self.allowance.spend(uses.len())?;
            let ctx = &mut *self.ctx;
            let edge = |&slot: &Use| {
                let inst = ctx.user(slot).as_inst().filter(|&it| ctx[it].opcode.is_terminator())?;
                Some((inst, ctx.use_index(slot)))
            };
            let edges: Vec<_> = uses.iter().filter_map(edge).collect();
            if edges.len() == places.len() {
                let mut edges: Vec<_> = places.iter().zip(edges).collect();
                edges.sort_by_key(|&(&place, _)| std::cmp::Reverse(place));
                edges.into_iter().for_each(|(_, (inst, index))| ctx.renew_use(inst, index));
            }
        }
        Ok(())
    }
}
