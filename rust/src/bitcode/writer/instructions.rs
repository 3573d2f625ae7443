//! The records of instructions.

use super::Writer;
use super::constants::Key;
use crate::bitcode::format::codes::code;
use crate::bitcode::format::encode_signed;
use crate::bitcode::format::operations::*;
use crate::bitcode::format::properties::alignment_number;
use crate::ir::*;
use crate::{ensure, error};

type Record = Vec<u64>;

impl Writer<'_> {
    /// How far back the id lies. That of a later value wraps around.
    #[inline]
    fn distance(&self, id: u64) -> u64 {
        (self.body.next_id.wrapping_sub(id) as u32).into()
    }

    /// An operand whose type the reader knows.
    #[inline]
    fn push_plain(&mut self, value: Value, record: &mut Record) -> Result<()> {
        let id = self.value(value)?;
        record.push(self.distance(id));
        Ok(())
    }

    /// Operands, each with its type if it comes later.
    #[inline]
    fn push_typed(&mut self, values: &[Value], record: &mut Record) -> Result<()> {
        for &value in values {
            let is_plain = value.as_metadata().is_none() && value.as_block().is_none();
            ensure!(is_plain, Value, "an instruction takes ", value, " where only a value can stand");
            let id = self.value(value)?;
            record.push(self.distance(id));
            record.extend((id >= self.body.next_id).then(|| self.ty(self.ctx.type_of(value))));
        }
        Ok(())
    }

    /// Two of one type.
    fn push_pair(&mut self, pair: &[Value], record: &mut Record) -> Result<()> {
        self.push_typed(&pair[..1], record)?;
        self.push_plain(pair[1], record)
    }

    /// An operand whose type always comes before it.
    fn push_with_type(&mut self, value: Value, record: &mut Record) -> Result<()> {
        record.push(self.ty(self.ctx.type_of(value)));
        self.push_plain(value, record)
    }

    /// Blocks by their numbers, and other values by their ids.
    fn push_ids(&mut self, values: &[Value], record: &mut Record) -> Result<()> {
        values.iter().try_for_each(|&value| self.value(value).map(|id| record.push(id)))
    }

    fn push_atomic(&mut self, access: Access, record: &mut Record) {
        if let Some(ordering) = access.ordering {
            let ctx = self.ctx;
            record.extend([
                ORDERINGS.number(ordering),
                self.sync_scopes.insert_full(&ctx[access.scope]).0 as u64,
            ]);
        }
    }

    /// Fills in the operands, and returns the code.
    pub(super) fn instruction(&mut self, inst: Inst, record: &mut Record) -> Result<u64> {
        use Opcode::*;
        let ctx = self.ctx;
        let (&InstData { opcode, ty, detail, .. }, operands) = (&ctx[inst], ctx.operands(inst));
        let flags = flags_number(opcode, ctx[inst].flags);
        let code = match (opcode, detail) {
            (Call | Invoke | CallBr, Detail::Call { function_type, tail, .. }) => {
                return self.call(inst, function_type, tail, record);
            }
            (GetElementPtr, Detail::Gep { source }) => {
                record.extend([flags, self.ty(source)]);
                return self.push_typed(operands, record).map(|()| code::GEP);
            }
            (Alloca | Load | Store | Fence | CmpXchg | AtomicRmw, _) => {
                self.memory_instruction(inst, record)?
            }
            (binary_opcodes!(), _) => {
                self.push_pair(operands, record)?;
                record.push(opcode_number(opcode));
                code::BINARY
            }
            (cast_opcodes!(), _) => {
                self.push_typed(operands, record)?;
                record.extend([self.ty(ty), opcode_number(opcode)]);
                code::CAST
            }
            (ICmp, Detail::ICmp(predicate)) => {
                self.push_pair(operands, record)?;
                record.push(INT_PREDICATES.number(predicate));
                code::COMPARE
            }
            (FCmp, Detail::FCmp(predicate)) => {
                self.push_pair(operands, record)?;
                record.push(FLOAT_PREDICATES.number(predicate));
                code::COMPARE
            }
            (FNeg, _) => {
                self.push_typed(operands, record)?;
                record.push(0);
                code::UNARY
            }
            (Select, _) => {
                self.push_pair(&operands[1..], record)?;
                self.push_typed(&operands[..1], record).map(|()| code::SELECT)?
            }
            (Phi, _) => {
                record.push(self.ty(ty));
                for pair in operands.chunks_exact(2) {
                    let distance = self.body.next_id as i64 - self.value(pair[0])? as i64;
                    record.extend([encode_signed(distance), self.value(pair[1])?]);
                }
                code::PHI
            }
            (Freeze, _) => self.push_typed(operands, record).map(|()| code::FREEZE)?,
            (ExtractElement, _) => self.push_typed(operands, record).map(|()| code::EXTRACT_ELEMENT)?,
            (InsertElement, _) => {
                self.push_pair(operands, record)?;
                self.push_typed(&operands[2..], record).map(|()| code::INSERT_ELEMENT)?
            }
            (ShuffleVector, Detail::Indices(lanes)) => {
                self.push_pair(operands, record)?;
                let mask = self.key(Key::Mask(lanes, ctx.is_scalable(ty)));
                record.push(self.distance(mask));
                code::SHUFFLE
            }
            (ExtractValue | InsertValue, Detail::Indices(path)) => {
                self.push_typed(operands, record)?;
                record.extend(ctx[path].iter().map(|&index| u64::from(index)));
                if opcode == InsertValue { code::INSERT_VALUE } else { code::EXTRACT_VALUE }
            }
            (VaArg, _) => {
                self.push_with_type(operands[0], record)?;
                record.push(self.ty(ty));
                code::VA_ARG
            }
            (Ret | Br | Switch | IndirectBr | Resume | Unreachable, _)
            | (LandingPad | CatchSwitch | CatchPad | CatchRet | CleanupPad | CleanupRet, _) => {
                self.control_instruction(inst, record)?
            }
            // Without their details.
            (Call | Invoke | CallBr | GetElementPtr | ICmp | FCmp, _)
            | (ShuffleVector | ExtractValue | InsertValue, _) => return Err(no_record(inst)),
        };
        record.extend((flags != 0).then_some(flags));
        Ok(code)
    }

    fn memory_instruction(&mut self, inst: Inst, record: &mut Record) -> Result<u64> {
        let ctx = self.ctx;
        let (&InstData { opcode, ty, detail, .. }, operands) = (&ctx[inst], ctx.operands(inst));
        let access = detail.access().unwrap_or_default();
        let (align, volatile) = (alignment_number(access.align), u64::from(access.volatile));
        Ok(match (opcode, detail) {
            (Opcode::Alloca, Detail::Alloca { allocated, align, inalloca, swifterror }) => {
                let align = alignment_number(align);
                let marks = alloca::STATES_TYPE
                    | (alloca::INALLOCA * u64::from(inalloca))
                    | (alloca::SWIFTERROR * u64::from(swifterror));
                record.extend([
                    self.ty(allocated),
                    self.ty(ctx.type_of(operands[0])),
                    self.value(operands[0])?,
                ]);
                record.push(align & 31 | (align >> 5) << 8 | marks);
                let usual = ctx[self.module].props.data_layout.alloca_address_space();
                record.extend(ctx.address_space(ty).filter(|&space| space != usual).map(u64::from));
                code::ALLOCA
            }
            (Opcode::Load, _) => {
                self.push_typed(operands, record)?;
                record.extend([self.ty(ty), align, volatile]);
                self.push_atomic(access, record);
                if access.ordering.is_some() { code::ATOMIC_LOAD } else { code::LOAD }
            }
            (Opcode::Store, _) => {
                self.push_typed(&[operands[1], operands[0]], record)?;
                record.extend([align, volatile]);
                self.push_atomic(access, record);
                if access.ordering.is_some() { code::ATOMIC_STORE } else { code::STORE }
            }
            (Opcode::Fence, _) => {
                self.push_atomic(access, record);
                code::FENCE
            }
            (Opcode::CmpXchg, Detail::CmpXchg { failure, weak, .. }) => {
                self.push_typed(&operands[..1], record)?;
                self.push_pair(&operands[1..], record)?;
                record.push(volatile);
                self.push_atomic(access, record);
                record.extend([ORDERINGS.number(failure), weak.into(), align]);
                code::CMPXCHG
            }
            (Opcode::AtomicRmw, Detail::AtomicRmw { operation, .. }) => {
                self.push_typed(operands, record)?;
                record.extend([RMW_OPERATIONS.number(operation), volatile]);
                self.push_atomic(access, record);
                record.push(align);
                code::ATOMIC_RMW
            }
            _ => return Err(no_record(inst)),
        })
    }

    /// Terminators that are no calls, and the pads of exceptions.
    fn control_instruction(&mut self, inst: Inst, record: &mut Record) -> Result<u64> {
        use Opcode::*;
        let ctx = self.ctx;
        let (&InstData { opcode, ty, detail, .. }, operands) = (&ctx[inst], ctx.operands(inst));
        Ok(match (opcode, operands, detail) {
            (Ret, ..) => self.push_typed(operands, record).map(|()| code::RET)?,
            (Resume, ..) => self.push_typed(operands, record).map(|()| code::RESUME)?,
            (Unreachable, ..) => code::UNREACHABLE,
            (Br, [_], _) => self.push_ids(operands, record).map(|()| code::BR)?,
            (Br, [condition, blocks @ ..], _) => {
                self.push_ids(blocks, record)?;
                self.push_plain(*condition, record).map(|()| code::BR)?
            }
            (Switch | IndirectBr, [value, rest @ ..], _) => {
                self.push_with_type(*value, record)?;
                self.push_ids(rest, record)?;
                if opcode == Switch { code::SWITCH } else { code::INDIRECT_BR }
            }
            (LandingPad, clauses, Detail::LandingPad { cleanup }) => {
                record.extend([self.ty(ty), cleanup.into(), clauses.len() as u64]);
                for &clause in clauses {
                    record.push(ctx.is_aggregate(ctx.type_of(clause)).into());
                    self.push_typed(&[clause], record)?;
                }
                code::LANDING_PAD
            }
            (CatchRet | CleanupRet, [pad, blocks @ ..], _) => {
                self.push_plain(*pad, record)?;
                self.push_ids(blocks, record)?;
                if opcode == CatchRet { code::CATCH_RET } else { code::CLEANUP_RET }
            }
            (CatchSwitch, [parent, blocks @ ..], Detail::CatchSwitch { unwinds }) => {
                self.push_plain(*parent, record)?;
                record.push((blocks.len() - usize::from(unwinds)) as u64);
                self.push_ids(blocks, record).map(|()| code::CATCH_SWITCH)?
            }
            (CatchPad | CleanupPad, [parent, arguments @ ..], _) => {
                self.push_plain(*parent, record)?;
                record.push(arguments.len() as u64);
                self.push_typed(arguments, record)?;
                if opcode == CatchPad { code::CATCH_PAD } else { code::CLEANUP_PAD }
            }
            _ => return Err(no_record(inst)),
        })
    }

    fn call(
        &mut self,
        inst: Inst,
        function_type: Type,
        tail: Option<TailKind>,
        record: &mut Record,
    ) -> Result<u64> {
        let ctx = self.ctx;
        for (tag, values) in ctx.bundles(inst) {
            let mut bundle = vec![self.bundle_tags.insert_full(tag).0 as u64];
            for &value in values {
                if value.as_metadata().is_some() {
                    bundle.push(call::BUNDLED_METADATA);
                    self.push_plain(value, &mut bundle)?;
                } else {
                    self.push_typed(&[value], &mut bundle)?;
                }
            }
            self.out.record(code::BUNDLE, &bundle);
        }

        let (opcode, site, operands) = (ctx[inst].opcode, ctx.site_of(inst), ctx.operands(inst));
        let (convention, last) = (u64::from(site.calling_convention.0), operands.len() - 1);
        let blocks = &operands[last - site.edge_count(opcode)..last];
        record.push(self.attribute_list(site.attributes));
        let code = match opcode {
            Opcode::Invoke => {
                record.push(convention | call::INVOKE_STATES_TYPE);
                self.push_ids(blocks, record).map(|()| code::INVOKE)?
            }
            Opcode::CallBr => {
                record.extend([
                    convention << 1 | call::STATES_TYPE,
                    self.value(blocks[0])?,
                    site.indirect_count.into(),
                ]);
                self.push_ids(&blocks[1..], record).map(|()| code::CALL_BR)?
            }
            _ => {
                let flags = Some(flags_number(opcode, ctx[inst].flags)).filter(|&flags| flags != 0);
                let tail = match tail {
                    None => 0,
                    Some(TailKind::Tail) => call::TAIL,
                    Some(TailKind::MustTail) => call::TAIL | call::MUST_TAIL,
                    Some(TailKind::NoTail) => call::NO_TAIL,
                };
                record
                    .push(convention << 1 | call::STATES_TYPE | tail | flags.map_or(0, |_| call::HAS_FLAGS));
                record.extend(flags);
                code::CALL
            }
        };
        record.push(self.ty(function_type));
        self.push_typed(&operands[last..], record)?;
        let (fixed, variable) =
            ctx.call_args(inst).split_at(ctx.signature(function_type).map_or(0, |it| it.params.len()));
        fixed.iter().try_for_each(|&argument| self.push_plain(argument, record))?;
        self.push_typed(variable, record).map(|()| code)
    }
}

fn no_record(inst: Inst) -> Error {
    error!(Unsupported, "there is no record for ", inst)
}
