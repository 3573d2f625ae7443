//! Building C strings and calls of `printf`.

use crate::ir::*;
use crate::{ensure, error};

/// What a format reads of one argument.
struct Conversion {
    ty: Type,
    /// For an integer that is printed as a number, the place of its letter.
    letter: Option<usize>,
    /// Whether it has `h` or `hh`, and so asks for only the low bits.
    is_short: bool,
}

fn conversions(format: &[u8]) -> Result<Vec<Conversion>> {
    let (mut found, mut rest) = (Vec::new(), format.iter());
    let plain = |ty| Conversion { ty, letter: None, is_short: false };
    while rest.any(|&byte| byte == b'%') {
        let (mut integer, mut is_short) = (Type::I32, false);
        loop {
            match rest.next() {
                Some(b'-' | b'+' | b' ' | b'#' | b'\'' | b'.' | b'0'..=b'9') => {}
                Some(b'h') => is_short = true,
                Some(b'l' | b'z' | b'j' | b't') => integer = Type::I64,
                Some(b'*') => found.push(plain(Type::I32)),
                Some(b'%') => break,
                conversion => {
                    found.push(match conversion {
                        Some(b'd' | b'i' | b'u' | b'o' | b'x' | b'X') => {
                            Conversion { ty: integer, letter: Some(format.len() - rest.len() - 1), is_short }
                        }
                        Some(b'c') => plain(integer),
                        Some(b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A') => plain(Type::DOUBLE),
                        Some(b's' | b'p') => plain(Type::PTR),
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
    Ok(found)
}

/// The type of each argument that a format takes.
pub fn printf_argument_types(format: &[u8]) -> Result<Vec<Type>> {
    Ok(conversions(format)?.into_iter().map(|it| it.ty).collect())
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
    pub fn printf(&mut self, format: &[u8], args: &[Value]) -> Result<Inst> {
        let module = self.module()?;
        let Builder { position, fold, location, .. } = *self;
        self.ctx.atomically(|ctx| {
            let signature = ctx.function_type(Type::I32, &[Type::PTR], true)?;
            let printf = ctx.declare(module, b"printf", signature)?;
            let mut builder = Builder { ctx, position, fold, location };
            let values = builder.format_operands(format, args)?;
            builder.call(printf, &values, Flags::NONE)
        })
    }

    /// The format as a string, and then its arguments. A conversion that would cut its integer gets `ll`.
    pub(super) fn format_operands(&mut self, format: &[u8], args: &[Value]) -> Result<Vec<Value>> {
        let (mut widened, mut copied, mut values) = (Vec::new(), 0, Vec::new());
        for (Conversion { mut ty, letter, is_short }, &value) in conversions(format)?.into_iter().zip(args) {
            if let Some(letter) = letter.filter(|_| !is_short)
                && let TypeKind::Int(width) = self.ctx[self.ctx.type_of(value)].kind
            {
                ensure!(width <= 64, Type, "a format prints integers of at most 64 bits, got ", value);
                if width > 32 && ty == Type::I32 {
                    widened.extend(format[copied..letter].iter().chain(b"ll"));
                    (copied, ty) = (letter, Type::I64);
                }
            }
            values.push(self.promote(value, ty)?);
        }
        widened.extend_from_slice(&format[copied..]);
        let module = self.module()?;
        values.insert(0, self.ctx.add_string(module, &widened)?.into());
        Ok(values)
    }

    fn promote(&mut self, value: Value, to: Type) -> Result<Value> {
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
