//! Building C strings and calls of `printf`.

use crate::ir::*;
use crate::{ensure, error};

/// The type of each argument that a format takes.
pub fn printf_argument_types(format: &[u8]) -> Result<Vec<Type>> {
    let (mut types, mut rest) = (Vec::new(), format.iter());
    while rest.any(|&byte| byte == b'%') {
        let mut integer = Type::I32;
        loop {
            match rest.next() {
                Some(b'-' | b'+' | b' ' | b'#' | b'\'' | b'.' | b'0'..=b'9' | b'h') => {}
                Some(b'l' | b'z' | b'j' | b't') => integer = Type::I64,
                Some(b'*') => types.push(Type::I32),
                Some(b'%') => break,
                conversion => {
                    types.push(match conversion {
                        Some(b'd' | b'i' | b'u' | b'o' | b'x' | b'X' | b'c') => integer,
                        Some(b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A') => Type::DOUBLE,
                        Some(b's' | b'p') => Type::PTR,
                        _ => {
                            return Err(error!(
                                Value,
                                "expected conversions among %diuoxXcfFeEgGaAsp%, got ", format
                            ));
                        }
                    });
                    break;
                }
            }
        }
    }
    Ok(types)
}

impl Context {
    /// A private constant that holds `text` and a NUL.
    pub fn add_string(&mut self, module: Module, text: &[u8]) -> Result<Global> {
        let bytes = self.const_string(&[text, b"\0"].concat())?;
        let props = GlobalProps {
            linkage: Linkage::Private,
            unnamed_addr: Some(UnnamedAddr::Global),
            constant: true,
            align: Some(Align::ONE),
            ..GlobalProps::new(GlobalKind::Variable, self.type_of(bytes))
        };
        let global = self.define_global(module, b"", props, None, Some(bytes))?;
        self.set_name(global, b".str");
        Ok(global)
    }
}

impl Builder<'_> {
    /// `args` go with `printf_argument_types`. Numbers of other widths are converted, integers as signed.
    pub fn printf(&mut self, format: &[u8], args: &[(Value, Type)]) -> Result<Inst> {
        let module = self.module()?;
        let Builder { position, fold, location, .. } = *self;
        self.ctx.atomically(|ctx| {
            let signature = ctx.function_type(Type::I32, &[Type::PTR], true)?;
            let printf = ctx.declare(module, b"printf", signature)?;
            let mut values = vec![ctx.add_string(module, format)?.into()];
            let mut builder = Builder { ctx, position, fold, location };
            for &(value, ty) in args {
                values.push(builder.promote(value, ty)?);
            }
            builder.call(printf, &values, Flags::NONE)
        })
    }

    pub(super) fn promote(&mut self, value: Value, to: Type) -> Result<Value> {
        let from = self.ctx.type_of(value);
        let widens = self.ctx.primitive_bits(from) < self.ctx.primitive_bits(to);
        let opcode = match (&self.ctx[from].kind, &self.ctx[to].kind) {
            _ if from == to => return Ok(value),
            (TypeKind::Int(1), TypeKind::Int(_)) => Opcode::ZExt,
            (TypeKind::Int(_), TypeKind::Int(_)) if widens => Opcode::SExt,
            (TypeKind::Int(_), TypeKind::Int(_)) => Opcode::Trunc,
            (TypeKind::Float(_), TypeKind::Float(_)) if widens => Opcode::FpExt,
            kinds => {
                ensure!(
                    matches!(kinds, (TypeKind::Float(_), TypeKind::Float(_))),
                    Type,
                    "the format takes ",
                    to,
                    ", got ",
                    value
                );
                Opcode::FpTrunc
            }
        };
        self.cast(opcode, value, to)
    }
}
