//! Operands, and the constants among them.

use super::Printer;
use crate::ir::*;
use crate::num::{Float, Int};

/// LLVM writes out each lane of a splat of pointers. Past this many, `splat` is used, which it also reads.
const LONGEST_SPELLED_SPLAT: u32 = 1 << 20;

impl Printer<'_> {
    #[inline]
    pub(in crate::text) fn typed_operand(&mut self, value: Value) {
        self.ty(self.ctx.type_of(value));
        self.put(" ");
        self.operand(value);
    }

    pub(super) fn typed_operands(&mut self, values: &[Value]) {
        self.list(values.iter().copied(), Self::typed_operand);
    }

    pub(in crate::text) fn operand(&mut self, value: Value) {
        match value.kind() {
            ValueKind::Inst(_) | ValueKind::Argument(_) | ValueKind::Block(_) => self.identifier("%", value),
            ValueKind::Global(_) => self.identifier("@", value),
            ValueKind::Constant(constant) => self.constant(constant),
            ValueKind::Md(md) => self.metadata(md),
        }
    }

    #[inline(always)]
    pub(super) fn identifier(&mut self, sigil: &str, value: Value) {
        self.put(sigil);
        match self.ctx.name(value) {
            [] => {
                let number = self.slots.value_number(self.ctx, value);
                self.slot(number);
            }
            name => self.name(name),
        }
    }

    #[inline]
    pub(super) fn slot(&mut self, number: Option<u32>) {
        match number {
            Some(number) => self.unsigned(number),
            None => self.put("<badref>"),
        }
    }

    pub(super) fn signed_int(&mut self, value: &Int) {
        match value.to_i64() {
            Some(small) => self.signed(small),
            None => self.display(value.to_signed()),
        }
    }

    fn constant(&mut self, constant: Constant) {
        let ctx = self.ctx;
        let ty = ctx[constant].ty;
        let operands = || ctx.constant_operands(constant);
        match &ctx[constant].kind {
            ConstantKind::Int(value) if ty == Type::I1 => {
                self.put(if value.is_zero() { "false" } else { "true" })
            }
            ConstantKind::Int(value) => self.signed_int(value),
            &ConstantKind::Float(value) => self.float(value),
            ConstantKind::Null => self.put("null"),
            ConstantKind::None => self.put("none"),
            ConstantKind::Undef => self.put("undef"),
            ConstantKind::Poison => self.put("poison"),
            ConstantKind::Zero => self.put("zeroinitializer"),
            ConstantKind::Data(bytes) => self.data(ty, bytes),
            ConstantKind::Aggregate => match &ctx[ty].kind {
                TypeKind::Struct(body) => self.braced(body.packed, operands(), Self::typed_operand),
                TypeKind::Vector { .. } => self.enclosed("<", operands(), ">"),
                _ => self.enclosed("[", operands(), "]"),
            },
            ConstantKind::Splat => self.splat(ty, operands()[0]),
            ConstantKind::Expr(expr) => self.expression(expr, operands(), ty),
            ConstantKind::BlockAddress => {
                self.put("blockaddress(");
                match ctx.function_of(operands()[0]) {
                    Some(function) => self.operand(function.into()),
                    None => self.put("@<badref>"),
                }
                self.put(", ");
                self.operand(operands()[0]);
                self.put(")");
            }
            ConstantKind::DsoLocalEquivalent => {
                self.put("dso_local_equivalent ");
                self.operand(operands()[0]);
            }
            ConstantKind::NoCfi => {
                self.put("no_cfi ");
                self.operand(operands()[0]);
            }
            ConstantKind::PtrAuth => {
                let is_default = |value: &Value| match value.as_constant().map(|it| &ctx[it].kind) {
                    Some(ConstantKind::Int(value)) => value.is_zero(),
                    kind => kind == Some(&ConstantKind::Null),
                };
                let last = operands().iter().rposition(|value| !is_default(value)).unwrap_or(0).max(1);
                self.enclosed("ptrauth (", &operands()[..=last], ")");
            }
            ConstantKind::InlineAsm(asm) => {
                self.put("asm ");
                self.put_if(asm.side_effects, "sideeffect ");
                self.put_if(asm.align_stack, "alignstack ");
                self.put_if(asm.intel_dialect, "inteldialect ");
                self.put_if(asm.unwinds, "unwind ");
                self.list([&asm.assembly, &asm.constraints], |this, text| this.string(text));
            }
        }
    }

    pub(super) fn enclosed(&mut self, open: &str, values: &[Value], close: &str) {
        self.put(open);
        self.typed_operands(values);
        self.put(close);
    }

    fn data(&mut self, ty: Type, bytes: &[u8]) {
        let (element, is_vector) = match self.ctx[ty].kind {
            TypeKind::Array { element: Type::I8, .. } => {
                self.put("c");
                return self.string(bytes);
            }
            TypeKind::Array { element, .. } => (element, false),
            TypeKind::Vector { element, .. } => (element, true),
            _ => unreachable!("packed data is an array or a vector"),
        };
        let (format, width) = match self.ctx[element].kind {
            TypeKind::Float(format) => (Some(format), format.bits()),
            TypeKind::Int(width) => (None, width),
            _ => unreachable!("packed data holds numbers"),
        };
        let size = width as usize / 8;
        let (open, shown, close) = match is_vector {
            false => ("[", bytes, "]"),
            true if bytes[size..] == bytes[..bytes.len() - size] => ("splat (", &bytes[..size], ")"),
            true => ("<", bytes, ">"),
        };
        self.put(open);
        self.list(shown.chunks_exact(size), |this, lane| {
            let bits = lane.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            this.ty(element);
            this.put(" ");
            match format {
                Some(format) => this.float(Float::from_bits(format, bits.into())),
                None => this.signed((bits << (64 - width)) as i64 >> (64 - width)),
            }
        });
        self.put(close);
    }

    /// LLVM has a splat only of a number; it builds the others lane by lane, or by a shuffle.
    fn splat(&mut self, ty: Type, lane: Value) {
        let TypeKind::Vector { len, scalable, .. } = self.ctx[ty].kind else {
            unreachable!("a splat is a vector")
        };
        let kind = lane.as_constant().map(|lane| &self.ctx[lane].kind);
        if matches!(kind, Some(ConstantKind::Int(_) | ConstantKind::Float(_))) || len > LONGEST_SPELLED_SPLAT
        {
            self.enclosed("splat (", &[lane], ")");
        } else if scalable {
            for text in ["shufflevector (", " insertelement ("] {
                self.put(text);
                self.ty(ty);
            }
            self.enclosed(" poison, ", &[lane], ", i64 0), ");
            self.ty(ty);
            self.put(" poison, ");
            self.vector_type(Type::I32, len, true);
            self.put(" zeroinitializer)");
        } else {
            self.put("<");
            self.list(std::iter::repeat_n(lane, len as usize), Self::typed_operand);
            self.put(">");
        }
    }

    fn expression(&mut self, expr: &ConstantExpr, operands: &[Value], ty: Type) {
        self.put(expr.opcode.name());
        self.flags(expr.flags);
        if let Some((start, end)) = &expr.in_range {
            self.put(" inrange(");
            self.list([start, end], Self::signed_int);
            self.put(")");
        }
        self.put(" (");
        if let Some(source) = expr.source {
            self.ty(source);
            self.put(", ");
        }
        self.typed_operands(operands);
        if expr.opcode.is_cast() {
            self.put(" to ");
            self.ty(ty);
        }
        self.put(")");
    }
}
