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
pub(crate) struct LaneRun {
    pub offset: u64,
    pub lane: Lane,
    pub count: u32,
    /// Zero where lanes share bytes.
    pub stride: u64,
}

impl LaneRun {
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

pub(crate) struct LaneMap {
    pub ty: Type,
    pub cells: u32,
    /// The bytes that a store writes.
    pub size: u64,
    pub align: u64,
    pub has_padding: bool,
    pub runs: SmallVec<[LaneRun; 1]>,
    is_scalar: bool,
}

impl LaneMap {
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

/// The lane maps of one module's types.
pub(crate) struct LaneMaps<'a> {
    ctx: &'a Context,
    layout: &'a DataLayout,
    known: FxHashMap<Type, Arc<LaneMap>>,
    /// How many runs the known lane maps have in all.
    pub runs: usize,
}

impl<'a> LaneMaps<'a> {
    pub fn new(ctx: &'a Context, layout: &'a DataLayout) -> Self {
        LaneMaps { ctx, layout, known: FxHashMap::default(), runs: 0 }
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

    /// What a store of the type covers; of a scalable one, nothing is sure.
    pub fn least_bytes(&self, ty: Type) -> u64 {
        if self.ctx.is_scalable(ty) { 0 } else { self.layout.bit_size(self.ctx, ty).div_ceil(8) }
    }

    pub fn align(&self, ty: Type) -> u64 {
        self.layout.align_of(self.ctx, ty).bytes()
    }

    pub fn field_offset(&self, ty: Type, index: usize) -> u64 {
        self.layout.offset_of(self.ctx, ty, index as u64)
    }

    pub fn of(&mut self, ty: Type) -> Result<Arc<LaneMap>> {
        if let Some(lane_map) = self.known.get(&ty) {
            return Ok(lane_map.clone());
        }
        let lane_map = Arc::new(self.build(ty)?);
        self.runs += lane_map.runs.len();
        self.known.insert(ty, lane_map.clone());
        Ok(lane_map)
    }

    fn build(&mut self, ty: Type) -> Result<LaneMap> {
        let ctx = self.ctx;
        let mut lane_map = LaneMap {
            ty,
            cells: 0,
            size: 0,
            align: 1,
            has_padding: false,
            runs: SmallVec::new(),
            is_scalar: false,
        };
        match ctx[ty].kind {
            TypeKind::Void | TypeKind::Token | TypeKind::Metadata => return Ok(lane_map),
            TypeKind::Array { element, len } => {
                let (item, stride) = (self.of(element)?, self.stride(element)?);
                check_size(ty, len.saturating_mul(item.cells.into()))?;
                match item.only_lane() {
                    _ if item.cells == 0 || len == 0 => {}
                    Some(lane) => lane_map.runs.push(LaneRun { offset: 0, lane, count: len as u32, stride }),
                    None => (0..len).for_each(|index| lane_map.runs.extend(runs_at(&item, index * stride))),
                }
                lane_map.size = self.stride(ty)?;
            }
            TypeKind::Struct(ref body) if !body.opaque => {
                let mut cells = 0;
                for (index, &field) in body.fields.iter().enumerate() {
                    let field = self.of(field)?;
                    cells += u64::from(field.cells);
                    check_size(ty, cells)?;
                    lane_map.runs.extend(runs_at(&field, self.field_offset(ty, index)));
                }
                lane_map.size = self.stride(ty)?;
            }
            ref kind => {
                let lane = self.lane(ty)?;
                let len = if let TypeKind::Vector { len, .. } = *kind { Some(len) } else { None };
                let is_packed = len.is_some() && lane.width() % 8 != 0;
                let stride = if is_packed { 0 } else { lane.bytes() as u64 };
                let run = LaneRun { offset: 0, lane, count: len.unwrap_or(1), stride };
                check_size(ty, run.cells() as u64)?;
                (lane_map.size, lane_map.is_scalar) = (run.bytes(), len.is_none());
                lane_map.runs.push(run);
            }
        }
        lane_map.cells = lane_map.runs.iter().map(|run| run.cells() as u32).sum();
        lane_map.align = self.align(ty);
        lane_map.has_padding = lane_map.runs.iter().map(LaneRun::bytes).sum::<u64>() < lane_map.size;
        Ok(lane_map)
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

fn runs_at(part: &LaneMap, offset: u64) -> impl Iterator<Item = LaneRun> {
    part.runs.iter().map(move |run| LaneRun { offset: offset + run.offset, ..*run })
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
