//! Types.

use super::Printer;
use crate::ir::*;

impl Printer<'_> {
    #[inline]
    pub(in crate::text) fn ty(&mut self, ty: Type) {
        match ty {
            Type::I32 => self.put("i32"),
            Type::I64 => self.put("i64"),
            Type::PTR => self.put("ptr"),
            Type::I1 => self.put("i1"),
            Type::I8 => self.put("i8"),
            _ => self.spelled_type(ty),
        }
    }

    fn spelled_type(&mut self, ty: Type) {
        match &self.ctx[ty].kind {
            TypeKind::Void => self.put("void"),
            TypeKind::Label => self.put("label"),
            TypeKind::Metadata => self.put("metadata"),
            TypeKind::Token => self.put("token"),
            TypeKind::X86Amx => self.put("x86_amx"),
            TypeKind::Float(format) => self.put(format.name()),
            &TypeKind::Int(width) => {
                self.put("i");
                self.unsigned(width);
            }
            &TypeKind::Pointer(space) => {
                self.put("ptr");
                self.address_space(space, false);
            }
            &TypeKind::Array { element, len } => self.sequence("[", len, element, "]"),
            &TypeKind::Vector { element, len, scalable } => self.vector_type(element, len, scalable),
            TypeKind::Struct(body) => match body.name.as_deref() {
                None => self.struct_body(body),
                Some([]) => {
                    self.put("%");
                    let number = self.slots.struct_number(self.ctx, ty);
                    self.slot(number);
                }
                Some(name) => {
                    self.put("%");
                    self.name(name);
                }
            },
            TypeKind::Function(signature) => {
                self.ty(signature.ret);
                self.put(" (");
                self.list(&signature.params, |this, &param| this.ty(param));
                self.close_parameters(signature.params.len(), signature.vararg);
            }
            TypeKind::TargetExt(target) => {
                self.put("target(");
                self.string(&target.name);
                self.put_if(!target.types.is_empty(), ", ");
                self.list(&target.types, |this, &param| this.ty(param));
                self.put_if(!target.ints.is_empty(), ", ");
                self.list(&target.ints, |this, &param| this.unsigned(param));
                self.put(")");
            }
        }
    }

    pub(super) fn vector_type(&mut self, element: Type, len: u32, scalable: bool) {
        self.sequence(if scalable { "<vscale x " } else { "<" }, len.into(), element, ">");
    }

    fn sequence(&mut self, open: &str, len: u64, element: Type, close: &str) {
        self.put(open);
        self.unsigned(len);
        self.put(" x ");
        self.ty(element);
        self.put(close);
    }

    pub(super) fn struct_body(&mut self, body: &StructType) {
        if body.opaque {
            self.put("opaque");
        } else {
            self.braced(body.packed, &body.fields, Self::ty);
        }
    }

    /// The fields of a struct type or constant.
    pub(super) fn braced<T: Copy>(&mut self, packed: bool, fields: &[T], write: fn(&mut Self, T)) {
        self.put_if(packed, "<");
        self.put(if fields.is_empty() { "{" } else { "{ " });
        self.list(fields.iter().copied(), write);
        self.put(if fields.is_empty() { "}" } else { " }" });
        self.put_if(packed, ">");
    }

    pub(super) fn close_parameters(&mut self, count: usize, vararg: bool) {
        self.put_if(vararg && count > 0, ", ");
        self.put_if(vararg, "...");
        self.put(")");
    }

    /// Space 0 is left out unless `always`.
    pub(super) fn address_space(&mut self, space: u32, always: bool) {
        if space != 0 || always {
            self.put(" addrspace(");
            self.unsigned(space);
            self.put(")");
        }
    }

    /// The address space of a function or callee, which the reader would take from the data layout.
    pub(super) fn code_address_space(&mut self, pointer: Type) {
        let default =
            self.module.map_or(0, |module| self.ctx[module].props.data_layout.program_address_space());
        self.address_space(self.space_of(pointer), default != 0);
    }

    pub(super) fn space_of(&self, pointer: Type) -> u32 {
        if let TypeKind::Pointer(space) = self.ctx[pointer].kind { space } else { 0 }
    }
}
