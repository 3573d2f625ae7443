//! Whether a C function of a known type fits a declaration.

use super::{Role, Shape, ShapeKind, Shapes, Signature};
use crate::compile::passing::{SYSTEM_V, WIN64};
use crate::ir::*;
use crate::num::FloatFormat;
use crate::target::abi::{CAbi, Passing, Stated, Unsigned};
use crate::text::parse_module;

/// Only so many of a value's scalars are compared.
pub(super) const MOST_COMPARED: usize = 1 << 12;

/// What a C function's own type tells, in LLVM's words.
pub struct CFunctionType {
    pub result: Option<String>,
    pub parameters: Option<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum CScalar {
    Integer(usize),
    Pointer,
    Float(usize),
    Vector,
    /// An integer or a float for which ctypes has only stand-ins.
    Unusual {
        is_float: bool,
    },
}

impl CScalar {
    fn is_float(self) -> bool {
        matches!(self, CScalar::Float(_) | CScalar::Vector | CScalar::Unusual { is_float: true })
    }
}

fn scalars(shape: &Shape) -> Vec<(usize, CScalar)> {
    fn add(shape: &Shape, offset: usize, found: &mut Vec<(usize, CScalar)>) {
        use FloatFormat::*;
        let scalar = match &shape.kind {
            _ if shape.size == 0 || found.len() == MOST_COMPARED => return,
            ShapeKind::Void => return,
            ShapeKind::Int(1 | 8 | 16 | 32 | 64) => CScalar::Integer(shape.size),
            ShapeKind::Float(Float | Double | X86Fp80 | Fp128) => CScalar::Float(shape.size),
            ShapeKind::Int(_) => CScalar::Unusual { is_float: false },
            ShapeKind::Float(Half | BFloat | PpcFp128) => CScalar::Unusual { is_float: true },
            ShapeKind::Pointer => CScalar::Pointer,
            ShapeKind::Vector(..) => CScalar::Vector,
            ShapeKind::Array(item, count) => {
                return (0..MOST_COMPARED.min(*count))
                    .for_each(|at| add(item, offset + at * item.size, found));
            }
            ShapeKind::Struct(fields) => {
                return fields.iter().for_each(|(at, it)| add(it, offset + at, found));
            }
        };
        found.push((offset, scalar));
    }
    let mut found = Vec::new();
    add(shape, 0, &mut found);
    found
}

/// The same scalars in the same places, however they are nested. Signs don't matter.
fn is_same(declared: &Shape, given: &Shape) -> bool {
    let (ours, theirs) = (scalars(declared), scalars(given));
    let has_stand_in = ours.iter().any(|it| matches!(it.1, CScalar::Vector | CScalar::Unusual { .. }));
    // Such a struct travels in memory, whatever it holds.
    let is_opaque = given.size > 32 && theirs.iter().all(|it| it.1 == CScalar::Integer(1));
    let is_stood_in_for =
        has_stand_in && (given.item_count().is_some() || theirs.iter().all(|it| it.1.is_float()));
    (is_stood_in_for && given.size >= declared.size)
        || (declared.size == given.size && (ours == theirs || is_opaque))
}

fn kinds_of_registers(shape: &Shape) -> Vec<bool> {
    scalars(shape).into_iter().map(|(_, scalar)| scalar.is_float()).collect()
}

impl CFunctionType {
    pub fn text(&self) -> String {
        let parameters = self.parameters.as_ref().map_or_else(|| "?".into(), |it| it.join(", "));
        format!("{} ({parameters})", self.result.as_deref().unwrap_or("?"))
    }

    /// ctypes knows one convention, so a function whose parameters it was told has that one.
    pub fn may_have_convention_of(&self, declared: &Signature) -> bool {
        let own = if cfg!(windows) { WIN64 } else { SYSTEM_V };
        let alike = [CallingConvention::C, CallingConvention::FAST, own];
        self.parameters.is_none()
            || declared.convention.is_none_or(|it| alike.contains(&CallingConvention(it)))
    }

    /// Whether it may be the declared function: as C states that, as it is written, or as a compiler lowered it.
    pub fn fits(&self, declared: &Signature) -> bool {
        // A type too large or deep to take apart tells nothing.
        self.compare(declared).unwrap_or(true)
    }

    fn compare(&self, declared: &Signature) -> Option<bool> {
        let (ctx, result) = (&mut Context::new(), self.result.as_deref().unwrap_or("void"));
        let text = format!("declare {result} @f({})", self.parameters.as_deref().unwrap_or(&[]).join(", "));
        let module = parse_module(ctx, text.as_bytes(), b"").ok()?;
        crate::target::assume_layout(ctx, module, DataLayout::host);
        let function = ctx.find_global(module, b"f")?;
        let ty = ctx[function].props.value_type;
        let given = Shapes::new(module).signature(ctx, b"", function.into(), ty)?;
        let is_like = |result: &Shape, parameters: Vec<&Shape>| {
            let (fixed, count) = (parameters.len(), given.parameters.len());
            let has_parameters = (count == fixed || (count > fixed && declared.is_variadic))
                && parameters
                    .iter()
                    .zip(&given.parameters)
                    .all(|(ours, theirs)| is_same(ours, &theirs.shape));
            (self.result.is_none() || is_same(result, &given.result))
                && (self.parameters.is_none() || has_parameters)
        };
        let has_copy =
            self.parameters.is_some() && declared.parameters.iter().any(|it| it.role == Role::Copy);
        let is_as_written = !has_copy && is_like(&declared.result, declared.shapes().skip(1).collect());
        if let Some(form) = declared.c_form.as_ref().filter(|form| form.is_lowered) {
            let is_as_stated =
                is_like(&form.result.shape, form.parameters.iter().map(|it| &*it.shape).collect());
            return Some(
                is_as_stated || (is_as_written && given.shapes().all(|it| it.item_count().is_none())),
            );
        }
        // As written, two `long double`s are a complex result, and no struct of ctypes is returned so.
        let long_double = CScalar::Float(16);
        let is_complex = scalars(&given.result) == [(0, long_double), (16, long_double)];
        if is_as_written && !(is_complex && cfg!(target_arch = "x86_64")) {
            return Some(true);
        }
        let stated = Stated::new(ctx, ty, Unsigned::default()).ok()?;
        let lowering = CAbi::of(b"")?.lower(ctx, module, stated).ok()?;
        let mut shapes = Shapes::new(module);
        let mut registers = |pieces: &[crate::target::abi::Piece]| -> Option<Vec<bool>> {
            let shapes = pieces.iter().map(|piece| shapes.of(ctx, piece.ty)).collect::<Option<Vec<_>>>()?;
            Some(shapes.iter().flat_map(|shape| kinds_of_registers(shape)).collect())
        };
        let mut rest = declared.parameters.iter().peekable();
        let returned = rest.next_if(|it| it.role == Role::Result);
        let mut fits = self.result.is_none()
            || match &lowering.result {
                Passing::Direct(_) => returned.is_none() && is_same(&declared.result, &given.result),
                Passing::Pieces { pieces, .. } => registers(pieces)? == kinds_of_registers(&declared.result),
                Passing::OnStack(_) | Passing::Indirect => {
                    returned.is_some_and(|it| it.least_bytes == given.result.size as u64)
                }
            };
        for (passing, theirs) in lowering.parameters.iter().zip(&given.parameters) {
            if declared.is_variadic && rest.peek().is_none() {
                break;
            }
            fits &= match passing {
                Passing::Direct(_) => {
                    rest.next().is_some_and(|it| it.role == Role::Value && is_same(&it.shape, &theirs.shape))
                }
                Passing::Pieces { pieces, .. } => {
                    let (wanted, mut found) = (registers(pieces)?, Vec::new());
                    while let Some(ours) =
                        rest.next_if(|it| found.len() < wanted.len() && it.role == Role::Value)
                    {
                        found.extend(kinds_of_registers(&ours.shape));
                    }
                    found == wanted
                }
                Passing::OnStack(_) => rest
                    .next()
                    .is_some_and(|it| it.role == Role::Copy && it.least_bytes == theirs.shape.size as u64),
                Passing::Indirect => rest
                    .next()
                    .is_some_and(|it| it.role == Role::Value && matches!(it.shape.kind, ShapeKind::Pointer)),
            };
        }
        Some(fits && (self.parameters.is_none() || rest.next().is_none()))
    }
}
