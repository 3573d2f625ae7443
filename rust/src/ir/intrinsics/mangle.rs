//! The full names of intrinsics, which end in their overloaded types: `llvm.memcpy.p0.p0.i64`.

use std::io::Write;

use crate::ir::*;
use crate::num::FloatFormat;

impl Context {
    /// A struct without a name has no spelling of its own, so `declare_intrinsic` adds a number to this.
    pub fn intrinsic_name(&self, intrinsic: Intrinsic, overloads: &[Type]) -> Vec<u8> {
        let mut name = intrinsic.name().as_bytes().to_vec();
        for &ty in overloads {
            name.push(b'.');
            self.mangle(ty, &mut name).expect("writing to a vector cannot fail");
        }
        name
    }

    /// Whether `intrinsic_name` meets a struct without a name in this type.
    pub fn mangles_ambiguously(&self, ty: Type) -> bool {
        let kind = &self[ty].kind;
        kind.struct_name()
            .map_or_else(|| kind.parts().any(|part| self.mangles_ambiguously(part)), <[u8]>::is_empty)
    }

    fn mangle(&self, ty: Type, out: &mut Vec<u8>) -> std::io::Result<()> {
        let kind = &self[ty].kind;
        let mangle_parts = |out: &mut Vec<u8>| kind.parts().try_for_each(|part| self.mangle(part, out));
        match kind {
            TypeKind::Void => write!(out, "isVoid"),
            TypeKind::Label => write!(out, "label"),
            TypeKind::Metadata => write!(out, "Metadata"),
            TypeKind::Token => write!(out, "token"),
            TypeKind::X86Amx => write!(out, "x86amx"),
            TypeKind::Float(FloatFormat::BFloat) => write!(out, "bf16"),
            TypeKind::Float(FloatFormat::PpcFp128) => write!(out, "ppcf128"),
            TypeKind::Float(format) => write!(out, "f{}", format.bits()),
            TypeKind::Int(width) => write!(out, "i{width}"),
            TypeKind::Pointer(space) => write!(out, "p{space}"),
            TypeKind::Array { len, .. } => {
                write!(out, "a{len}")?;
                mangle_parts(out)
            }
            TypeKind::Vector { len, scalable, .. } => {
                write!(out, "{}v{len}", if *scalable { "nx" } else { "" })?;
                mangle_parts(out)
            }
            TypeKind::Struct(body) => {
                if let Some(name) = &body.name {
                    out.extend(b"s_".iter().chain(name));
                } else {
                    write!(out, "sl_")?;
                    mangle_parts(out)?;
                }
                write!(out, "s")
            }
            TypeKind::Function(signature) => {
                write!(out, "f_")?;
                mangle_parts(out)?;
                write!(out, "{}f", if signature.vararg { "vararg" } else { "" })
            }
            TypeKind::TargetExt(target) => {
                out.extend(b"t".iter().chain(&target.name));
                for &part in &target.types {
                    write!(out, "_")?;
                    self.mangle(part, out)?;
                }
                target.ints.iter().try_for_each(|int| write!(out, "_{int}"))?;
                write!(out, "t")
            }
        }
    }
}
