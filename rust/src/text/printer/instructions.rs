//! Instructions.

use super::Printer;
use crate::ir::*;

/// Starts the next line of an instruction that takes several.
const CONTINUATION: &str = "\n          ";

impl Printer<'_> {
    /// Without indentation or a line break at its end.
    pub(in crate::text) fn instruction(&mut self, inst: Inst) {
        let ctx = self.ctx;
        let data = &ctx[inst];
        if data.ty != Type::VOID {
            self.identifier("%", inst.into());
            self.put(" = ");
        }
        if let Detail::Call { tail: Some(tail), .. } = data.detail {
            self.put(tail.name());
            self.put(" ");
        }
        self.put(data.opcode.name());
        self.flags(data.flags);
        self.modifiers(data);
        self.operand_list(inst, data, ctx.operands(inst));
        if let Some(location) = ctx.location(inst) {
            self.put(", !dbg ");
            self.metadata(location);
        }
        if !ctx.inst_attachments(inst).is_empty() {
            self.attachments(ctx.inst_attachments(inst), ", ");
        }
        if data.opcode == Opcode::Call && ctx.operands(inst).len() == 4 {
            self.relocation_comment(ctx.operands(inst));
        }
    }

    #[inline]
    pub(super) fn flags(&mut self, flags: Flags) {
        match flags {
            Flags::NONE => {}
            Flags::NSW => self.put(" nsw"),
            Flags::INBOUNDS => self.put(" inbounds"),
            _ => flags.words().for_each(|word| self.word(word)),
        }
    }

    /// The words between the opcode and the operands.
    #[inline]
    fn modifiers(&mut self, data: &InstData) {
        match data.detail {
            Detail::ICmp(predicate) => self.word(predicate.name()),
            Detail::FCmp(predicate) => self.word(predicate.name()),
            Detail::Access(access) => {
                self.put_if(access.ordering.is_some() && data.opcode != Opcode::Fence, " atomic");
                self.put_if(access.volatile, " volatile");
            }
            Detail::CmpXchg { access, weak, .. } => {
                self.put_if(weak, " weak");
                self.put_if(access.volatile, " volatile");
            }
            Detail::AtomicRmw { access, operation } => {
                self.put_if(access.volatile, " volatile");
                self.word(operation.name());
            }
            Detail::Alloca { allocated, inalloca, swifterror, .. } => {
                self.put_if(inalloca, " inalloca");
                self.put_if(swifterror, " swifterror");
                self.type_after(" ", allocated);
            }
            Detail::Gep { source } => {
                self.type_after(" ", source);
                self.put(",");
            }
            Detail::None
            | Detail::Indices(_)
            | Detail::Call { .. }
            | Detail::LandingPad { .. }
            | Detail::CatchSwitch { .. } => {}
        }
    }

    #[inline(always)]
    fn type_after(&mut self, text: &str, ty: Type) {
        self.put(text);
        self.ty(ty);
    }

    #[inline(always)]
    fn typed_after(&mut self, text: &str, value: Value) {
        self.put(text);
        self.typed_operand(value);
    }

    #[inline(always)]
    fn bare_after(&mut self, text: &str, value: Value) {
        self.put(text);
        self.operand(value);
    }

    #[inline(always)]
    fn all_typed(&mut self, operands: &[Value]) {
        self.put(" ");
        self.typed_operands(operands);
    }

    #[inline]
    fn operand_list(&mut self, inst: Inst, data: &InstData, operands: &[Value]) {
        use Opcode::*;
        match data.opcode {
            binary_opcodes!() | ICmp | FCmp => {
                self.typed_after(" ", operands[0]);
                self.bare_after(", ", operands[1]);
            }
            cast_opcodes!() => {
                self.typed_after(" ", operands[0]);
                self.type_after(" to ", data.ty);
            }
            Ret if operands.is_empty() => self.put(" void"),
            Ret | Br | Resume | FNeg | Freeze | Select | GetElementPtr | ExtractElement | InsertElement => {
                self.all_typed(operands);
            }
            Unreachable => {}
            Load => {
                self.type_after(" ", data.ty);
                self.typed_after(", ", operands[0]);
                self.access(data);
            }
            Store | CmpXchg | AtomicRmw => {
                self.all_typed(operands);
                self.access(data);
            }
            Fence => self.access(data),
            Alloca => self.allocation(data, operands[0]),
            Phi => {
                self.type_after(" ", data.ty);
                self.put(" ");
                self.list(operands.chunks_exact(2), |this, incoming| {
                    this.bare_after("[ ", incoming[0]);
                    this.bare_after(", ", incoming[1]);
                    this.put(" ]");
                });
            }
            Switch => {
                self.enclosed(" ", &operands[..2], " [");
                for case in operands[2..].chunks_exact(2).take(self.limit) {
                    self.enclosed("\n    ", case, "");
                }
                self.put("\n  ]");
            }
            IndirectBr => {
                self.typed_after(" ", operands[0]);
                self.enclosed(", [", &operands[1..], "]");
            }
            Call | Invoke | CallBr => self.call(inst, data, operands),
            VaArg => {
                self.typed_after(" ", operands[0]);
                self.type_after(", ", data.ty);
            }
            ExtractValue | InsertValue => {
                self.enclosed(" ", operands, ", ");
                self.list(indices(self.ctx, data), |this, &index| this.unsigned(index));
            }
            ShuffleVector => {
                self.enclosed(" ", operands, ", ");
                self.shuffle_mask(data);
            }
            LandingPad => self.clauses(data, operands),
            CatchPad | CleanupPad => {
                self.bare_after(" within ", operands[0]);
                self.enclosed(" [", &operands[1..], "]");
            }
            CatchSwitch => {
                let unwinds = data.detail == Detail::CatchSwitch { unwinds: true };
                let (handlers, unwind) = operands[1..].split_at(operands.len() - 1 - usize::from(unwinds));
                self.bare_after(" within ", operands[0]);
                self.enclosed(" [", handlers, "]");
                self.unwind_target(unwind);
            }
            CatchRet => {
                self.bare_after(" from ", operands[0]);
                self.typed_after(" to ", operands[1]);
            }
            CleanupRet => {
                self.bare_after(" from ", operands[0]);
                self.unwind_target(&operands[1..]);
            }
        }
    }

    fn unwind_target(&mut self, block: &[Value]) {
        self.enclosed(" unwind ", block, if block.is_empty() { "to caller" } else { "" });
    }

    #[inline]
    fn access(&mut self, data: &InstData) {
        let Some(access) = data.detail.access() else { return };
        if let Some(ordering) = access.ordering {
            if !access.scope.is_empty() {
                self.put(" syncscope(");
                self.string(&self.ctx[access.scope]);
                self.put(")");
            }
            self.word(ordering.name());
        }
        if let Detail::CmpXchg { failure, .. } = data.detail {
            self.word(failure.name());
        }
        if data.opcode != Opcode::Fence {
            self.put(", align ");
            self.unsigned(access.align.bytes());
        }
    }

    fn allocation(&mut self, data: &InstData, count: Value) {
        let kind = count.as_constant().map(|count| &self.ctx[count].kind);
        if !matches!(kind, Some(ConstantKind::Int(count)) if count.width() == 32 && count.is_one()) {
            self.typed_after(", ", count);
        }
        if let Detail::Alloca { align, .. } = data.detail {
            self.put(", align ");
            self.unsigned(align.bytes());
        }
        let space = self.space_of(data.ty);
        self.put_if(space != 0, ",");
        self.address_space(space, false);
    }

    fn shuffle_mask(&mut self, data: &InstData) {
        let mask = indices(self.ctx, data);
        let scalable = matches!(self.ctx[data.ty].kind, TypeKind::Vector { scalable: true, .. });
        self.vector_type(Type::I32, mask.len() as u32, scalable);
        if mask.iter().all(|&lane| lane == 0) {
            self.put(" zeroinitializer");
        } else if mask.iter().all(|&lane| lane == POISON_LANE) {
            self.put(" poison");
        } else {
            self.put(" <");
            self.list(mask, |this, &lane| {
                this.put("i32 ");
                if lane == POISON_LANE { this.put("poison") } else { this.unsigned(lane) }
            });
            self.put(">");
        }
    }

    fn clauses(&mut self, data: &InstData, clauses: &[Value]) {
        self.type_after(" ", data.ty);
        if data.detail == (Detail::LandingPad { cleanup: true }) {
            self.put(CONTINUATION);
            self.put("cleanup");
        }
        for &clause in clauses {
            let is_filter = matches!(self.ctx[self.ctx.type_of(clause)].kind, TypeKind::Array { .. });
            self.put(CONTINUATION);
            self.typed_after(if is_filter { "filter " } else { "catch " }, clause);
        }
    }

    fn call(&mut self, inst: Inst, data: &InstData, operands: &[Value]) {
        let ctx = self.ctx;
        let Detail::Call { function_type, site, tail } = data.detail else { return };
        let (site, is_vararg) = (&ctx[site], |ty| ctx.signature(ty).is_some_and(|it| it.vararg));
        let attributes = &ctx[site.attributes];
        let (callee, arguments) = (ctx.callee(inst), ctx.call_args(inst));
        let blocks = &operands[operands.len() - 1 - site.edge_count(data.opcode)..operands.len() - 1];
        self.calling_convention(site.calling_convention);
        self.attributes(attributes.ret);
        if data.opcode != Opcode::CallBr {
            self.code_address_space(ctx.type_of(callee));
        }
        self.type_after(" ", if is_vararg(function_type) { function_type } else { data.ty });
        self.bare_after(" ", callee);
        self.put("(");
        self.list(arguments.iter().enumerate(), |this, (index, &argument)| {
            this.ty(ctx.type_of(argument));
            this.attributes(attributes.param(index));
            this.bare_after(" ", argument);
        });
        let forwards_varargs = tail == Some(TailKind::MustTail)
            && ctx.function_of(inst).is_some_and(|caller| is_vararg(ctx[caller].props.value_type));
        self.close_parameters(arguments.len(), forwards_varargs);
        self.group_reference(attributes.function);
        if !site.bundles.is_empty() {
            self.put(" [ ");
            self.list(ctx.bundles(inst), |this, (tag, operands)| {
                this.string(tag);
                this.enclosed("(", operands, ")");
            });
            self.put(" ]");
        }
        if let Some((&normal, others)) = blocks.split_first() {
            self.put(CONTINUATION);
            self.typed_after("to ", normal);
            if data.opcode == Opcode::Invoke {
                self.unwind_target(others)
            } else {
                self.enclosed(" [", others, "]")
            }
        }
    }

    /// After a `gc.relocate`, LLVM names the base and derived pointers.
    fn relocation_comment(&mut self, operands: &[Value]) {
        let ctx = self.ctx;
        let &[token, base, derived, callee, ..] = operands else { return };
        if !ctx.name(callee).starts_with(b"llvm.experimental.gc.relocate") {
            return;
        }
        let live = ctx.statepoint_of(token).map(|statepoint| ctx.statepoint_values(statepoint));
        self.put(" ; (");
        self.list(&[base, derived], |this, &index| {
            let index = ctx.as_int(index).and_then(|index| index.to_u64());
            match live.map(|live| live.get(index? as usize)) {
                Some(Some(&pointer)) => this.operand(pointer),
                Some(None) => this.put("<badref>"),
                None => this.put("undef"),
            }
        });
        self.put(")");
    }
}

fn indices<'a>(ctx: &'a Context, data: &InstData) -> &'a [u32] {
    if let Detail::Indices(indices) = data.detail { &ctx[indices] } else { &[] }
}
