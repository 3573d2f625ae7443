//! A type as a row of lanes: where each lies in registers and in memory.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cell::Lane;
use super::code::Reg;
use crate::ir::{Context, DataLayout, Result, Type, TypeKind};
use crate::{ensure, error};

/// The most cells that one value may take.
const VALUE_LIMIT: u64 = 1 << 20;

/// Lanes of one type, evenly spaced in memory.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub offset: u64,
    pub lane: Lane,
    pub count: u32,
    /// Zero where lanes share bytes.
    pub stride: u64,
}

impl Run {
    pub fn cells(&self) -> usize {
        self.count as usize * self.lane.cells()
    }

    pub fn is_packed(&self) -> bool {
        self.stride == 0
    }

    fn bytes(&self) -> u64 {
        let count = u64::from(self.count);
        if self.is_packed() {
            (count * u64::from(self.lane.width())).div_ceil(8)
        } else {
            count * self.lane.bytes() as u64
        }
    }
}

pub(super) struct Shape {
    pub ty: Type,
    pub cells: u32,
    /// The bytes that a store writes.
    pub size: u64,
    pub align: u64,
    pub has_padding: bool,
    pub runs: SmallVec<[Run; 1]>,
    is_scalar: bool,
}

impl Shape {
    /// The registers of a value that starts at `reg`.
    #[inline]
    pub fn span(&self, reg: Reg) -> Range<usize> {
        reg as usize..(reg + self.cells) as usize
    }

    /// Each lane, with its cells among the value's.
    pub fn lanes(&self) -> impl Iterator<Item = (Lane, Range<usize>)> {
        let lanes = self.runs.iter().flat_map(|run| std::iter::repeat_n(run.lane, run.count as usize));
        lanes.scan(0, |next, lane| {
            *next += lane.cells();
            Some((lane, *next - lane.cells()..*next))
        })
    }

    /// The lane of a scalar.
    #[inline]
    pub fn only_lane(&self) -> Option<Lane> {
        self.is_scalar.then(|| self.runs[0].lane)
    }
}

/// The shapes of one module's types.
pub(super) struct Shapes<'a> {
    ctx: &'a Context,
    layout: &'a DataLayout,
    known: FxHashMap<Type, Arc<Shape>>,
    /// How many runs the known shapes have in all.
    pub runs: usize,
}

impl<'a> Shapes<'a> {
    pub fn new(ctx: &'a Context, layout: &'a DataLayout) -> Self {
        Shapes { ctx, layout, known: FxHashMap::default(), runs: 0 }
    }

    /// The lane of a scalar or of a vector.
    pub fn lane(&self, ty: Type) -> Result<Lane> {
        match self.ctx[ty].kind {
            TypeKind::Int(width) => Ok(Lane::Int(width)),
            TypeKind::Float(format) if format.is_ieee() => Ok(Lane::Float(format)),
            // Narrower pointers would have no room for the made-up addresses.
            TypeKind::Pointer(space) if (32..=64).contains(&self.layout.pointer_bits(space)) => {
                Ok(Lane::Pointer(self.layout.pointer_bits(space) as u8))
            }
            TypeKind::Pointer(_) => {
                Err(error!(Unsupported, "the interpreter needs pointers of 32 to 64 bits"))
            }
            TypeKind::Vector { element, scalable: false, .. } => self.lane(element),
            _ => Err(error!(Unsupported, "the interpreter has no values of type ", ty)),
        }
    }

    /// The distance between two of `ty` in an array.
    pub fn stride(&self, ty: Type) -> Result<u64> {
        ensure!(!self.ctx.is_scalable(ty), Unsupported, "the interpreter has no values of type ", ty);
        Ok(self.layout.size_of(self.ctx, ty))
    }

    pub fn align(&self, ty: Type) -> u64 {
        self.layout.align_of(self.ctx, ty).bytes()
    }

    pub fn field_offset(&self, ty: Type, index: usize) -> u64 {
        self.layout.offset_of(self.ctx, ty, index as u64)
    }

    pub fn of(&mut self, ty: Type) -> Result<Arc<Shape>> {
        if let Some(shape) = self.known.get(&ty) {
            return Ok(shape.clone());
        }
        let shape = Arc::new(self.build(ty)?);
        self.runs += shape.runs.len();
        self.known.insert(ty, shape.clone());
        Ok(shape)
    }

    fn build(&mut self, ty: Type) -> Result<Shape> {
        let ctx = self.ctx;
        let mut shape = Shape {
            ty,
            cells: 0,
            size: 0,
            align: 1,
            has_padding: false,
            runs: SmallVec::new(),
            is_scalar: false,
        };
        match ctx[ty].kind {
            TypeKind::Void | TypeKind::Token | TypeKind::Metadata => return Ok(shape),
            TypeKind::Array { element, len } => {
                let (item, stride) = (self.of(element)?, self.stride(element)?);
                check_size(ty, len.saturating_mul(item.cells.into()))?;
                match item.only_lane() {
                    _ if item.cells == 0 || len == 0 => {}
                    Some(lane) => shape.runs.push(Run { offset: 0, lane, count: len as u32, stride }),
                    None => (0..len).for_each(|index| shape.runs.extend(runs_at(&item, index * stride))),
                }
                shape.size = self.stride(ty)?;
            }
            TypeKind::Struct(ref body) if !body.opaque => {
                let mut cells = 0;
                for (index, &field) in body.fields.iter().enumerate() {
                    let field = self.of(field)?;
                    cells += u64::from(field.cells);
                    check_size(ty, cells)?;
                    shape.runs.extend(runs_at(&field, self.field_offset(ty, index)));
                }
                shape.size = self.stride(ty)?;
            }
            ref kind => {
                let lane = self.lane(ty)?;
                let len = if let TypeKind::Vector { len, .. } = *kind { Some(len) } else { None };
                let is_packed = len.is_some() && lane.width() % 8 != 0;
                let stride = if is_packed { 0 } else { lane.bytes() as u64 };
                let run = Run { offset: 0, lane, count: len.unwrap_or(1), stride };
                check_size(ty, run.cells() as u64)?;
                (shape.size, shape.is_scalar) = (run.bytes(), len.is_none());
                shape.runs.push(run);
            }
        }
        shape.cells = shape.runs.iter().map(|run| run.cells() as u32).sum();
        shape.align = self.align(ty);
        shape.has_padding = shape.runs.iter().map(Run::bytes).sum::<u64>() < shape.size;
        Ok(shape)
    }

    /// How many cells of an aggregate come before the part at `path`.
    pub fn cells_before(&mut self, mut ty: Type, path: &[u32]) -> Result<u32> {
        let (ctx, mut cells) = (self.ctx, 0);
        for &index in path {
            match &ctx[ty].kind {
                TypeKind::Array { element, .. } => {
                    ty = *element;
                    cells += index * self.of(ty)?.cells;
                }
                TypeKind::Struct(body) => {
                    for &field in &body.fields[..index as usize] {
                        cells += self.of(field)?.cells;
                    }
                    ty = body.fields[index as usize];
                }
                _ => unreachable!("the module was verified"),
            }
        }
        Ok(cells)
    }
}

fn runs_at(part: &Shape, offset: u64) -> impl Iterator<Item = Run> {
    part.runs.iter().map(move |run| Run { offset: offset + run.offset, ..*run })
}

fn check_size(ty: Type, cells: u64) -> Result<()> {
    ensure!(
        cells <= VALUE_LIMIT,
        Unsupported,
        "a value of type ",
        ty,
        " has more than ",
        VALUE_LIMIT,
        " lanes of 64 bits"
    );
    Ok(())
}
