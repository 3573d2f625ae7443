//! Loads and stores of whole vectors. None reaches outside the span that the scalar loop touches.

use super::{Mask, Widener};
use crate::ir::*;
use crate::passes::loops::loop_vectorize::Attempt;
use crate::passes::loops::loop_vectorize::cells::Cell;
use crate::passes::loops::loop_vectorize::prelude::advance;

/// Elements of up to so many fields are moved whole, and shuffled.
const MOST_FIELDS: i64 = 4;

pub struct PendingStore<'a> {
    cell: &'a Cell,
    vector: Value,
    mask: Mask,
}

/// How many values of the cell's type lie from one turn's to the next.
fn field_count(cell: &Cell) -> Option<i64> {
    cell.stride
        .filter(|it| it % cell.size == 0)
        .map(|it| it / cell.size)
        .filter(|it| (2..=MOST_FIELDS).contains(it))
}

impl<'a> Widener<'a, '_> {
    /// The address that lies `bytes` past the cell's base, at a lane of this part.
    fn address(&mut self, cell: &Cell, bytes: i64, lane: u32) -> Value {
        let (base, step) = (self.prelude.value(cell.base), self.prelude.value(cell.step));
        let pointer = *self
            .pointers
            .entry((cell.base, cell.step))
            .or_insert_with(|| advance(self.e, base, step, self.turn));
        let turns = i64::from(self.parts * self.plan.lanes + lane);
        if let Some(stride) = cell.stride {
            return self.e.offset(pointer, bytes + turns * stride, Flags::NONE);
        }
        let turns = self.e.number(turns);
        let pointer = advance(self.e, pointer, step, turns);
        self.e.offset(pointer, bytes, Flags::NONE)
    }

    /// The address of a cell whose turns touch neighbouring elements, upwards or downwards.
    fn dense_address(&mut self, cell: &Cell) -> Value {
        self.address(cell, cell.offset, if cell.stride == Some(cell.size) { 0 } else { self.plan.lanes - 1 })
    }

    /// From the order of turns to that of such a cell's memory, or back.
    fn oriented(&mut self, cell: &Cell, vector: Value) -> Value {
        if cell.stride == Some(cell.size) {
            vector
        } else {
            self.e.permute(vector, (0..self.plan.lanes).rev())
        }
    }

    pub(super) fn load(&mut self, load: Inst) -> Attempt<Value> {
        let (plan, ctx) = (self.plan, &*self.e.ctx);
        let cell = plan.cells.iter().find(|it| it.loads.contains(&load)).expect("each load has a cell");
        let earlier =
            plan.body.insts.iter().take_while(|&&it| it != load).filter(|it| cell.stores.contains(it));
        let earlier: Vec<Inst> = earlier.copied().collect();
        let last_sure =
            earlier.iter().rposition(|&it| plan.body.se.dominators.dominates_inst(ctx, it.into(), load));
        let (mut vector, later) = match last_sure {
            Some(index) => (self.stored_vector(earlier[index])?, &earlier[index + 1..]),
            None if cell.is_always_touched => (self.read(cell), &earlier[..]),
            None => (self.read_masked(cell, load)?, &earlier[..]),
        };
        for &store in later {
            vector = self.overwritten(vector, store)?;
        }
        Ok(vector)
    }

    fn stored_vector(&mut self, store: Inst) -> Attempt<Value> {
        self.vector(self.e.ctx.as_store(store).expect("a store").value)
    }

    fn overwritten(&mut self, vector: Value, store: Inst) -> Attempt<Value> {
        let (mask, stored) = (self.mask_of(store)?, self.stored_vector(store)?);
        Ok(self.blend(mask, stored, vector))
    }

    fn read(&mut self, cell: &Cell) -> Value {
        let (lanes, access) = (self.plan.lanes, Access::plain(cell.align));
        match (cell.stride, field_count(cell)) {
            (Some(0), _) => {
                let (key, base) = ((cell.first_access().into(), 0), self.prelude.value(cell.base));
                if !self.splats.contains_key(&key) {
                    let vector = self.in_setup(|e| {
                        let address = e.offset(base, cell.offset, Flags::NONE);
                        let scalar = e.load(cell.ty, address, access);
                        e.splat(scalar.into(), lanes)
                    });
                    self.splats.insert(key, vector);
                }
                self.splats[&key]
            }
            (Some(stride), _) if stride.abs() == cell.size => {
                let vector = self.read_run(cell, cell.offset + stride.min(0) * i64::from(lanes - 1));
                self.oriented(cell, vector)
            }
            (_, Some(fields)) => self.read_field(cell, fields),
            _ => {
                let ty = self.e.vector_type(cell.ty, lanes);
                (0..lanes).fold(self.e.ctx.zero(ty), |vector, lane| {
                    let address = self.address(cell, cell.offset, lane);
                    let scalar = self.e.load(cell.ty, address, access);
                    self.e.with_lane(vector, scalar.into(), lane)
                })
            }
        }
    }

    /// A vector of neighbouring elements, from `bytes` past the base at the part's first turn.
    fn read_run(&mut self, cell: &Cell, bytes: i64) -> Value {
        let key = (cell.base, cell.step, bytes, cell.ty);
        if let Some(&known) = self.part.loads.get(&key) {
            return known;
        }
        let (address, ty) = (self.address(cell, bytes, 0), self.e.vector_type(cell.ty, self.plan.lanes));
        let vector = self.e.load(ty, address, Access::plain(cell.align)).into();
        self.part.loads.insert(key, vector);
        vector
    }

    /// Loads whole elements, as the other fields do, and picks its own lanes.
    fn read_field(&mut self, cell: &Cell, fields: i64) -> Value {
        let (lanes, stride) = (i64::from(self.plan.lanes), fields * cell.size);
        let offsets = || {
            self.plan
                .cells
                .iter()
                .filter(|it| it.is_akin_to(cell) && it.is_always_touched)
                .map(|it| it.offset)
        };
        let lowest = offsets().min().expect("its own");
        let low = offsets()
            .filter(|it| (it - lowest) / stride == (cell.offset - lowest) / stride)
            .min()
            .expect("its own");
        let high = offsets().filter(|&it| it < low + stride).max().expect("its own");
        // The last load ends where the scalar loop's does.
        let last_start = (high - low) / cell.size + (lanes - 1) * fields + 1 - lanes;
        let starts: Vec<i64> = (0..fields).map(|it| (it * lanes).min(last_start)).collect();
        let pick = |lane: i64| {
            let element = (cell.offset - low) / cell.size + lane * fields;
            ((element / lanes) as usize, (element - starts[(element / lanes) as usize]) as u32)
        };
        let picks: Vec<(usize, u32)> = (0..lanes).map(pick).collect();
        let sources: Vec<Value> = starts.iter().map(|it| self.read_run(cell, low + it * cell.size)).collect();
        self.e.gather_lanes(&sources, &picks)
    }

    fn read_masked(&mut self, cell: &Cell, load: Inst) -> Attempt<Value> {
        let Some(mask) = self.mask_of(load)? else { return Ok(self.read(cell)) };
        let ty = self.e.vector_type(cell.ty, self.plan.lanes);
        let arguments = [self.dense_address(cell), self.oriented(cell, mask), self.e.ctx.poison(ty)];
        let vector = self.e.call(Intrinsic::MaskedLoad, &arguments, Some(ty), Flags::NONE)?;
        Ok(self.oriented(cell, vector))
    }

    /// What each cell is left with.
    pub(super) fn values_to_store(&mut self) -> Attempt<Vec<PendingStore<'a>>> {
        let mut pending = Vec::new();
        for cell in &self.plan.cells {
            let Some((&first, later)) = cell.stores.split_first() else { continue };
            let mut vector = self.stored_vector(first)?;
            for &store in later {
                vector = self.overwritten(vector, store)?;
            }
            let masks = cell.stores.iter().filter(|_| !cell.is_always_written).map(|&it| self.mask_of(it));
            let masks = masks.collect::<Attempt<Vec<_>>>()?;
            pending.push(PendingStore { cell, vector, mask: self.any(masks) });
        }
        Ok(pending)
    }

    /// No two of them touch the same bytes, so their order is free.
    pub(super) fn store_all(&mut self, mut pending: Vec<PendingStore>) -> Attempt<()> {
        pending.sort_by_key(|it| std::cmp::Reverse(it.cell.offset));
        while let Some(PendingStore { cell, vector, mask }) = pending.pop() {
            let access = Access::plain(cell.align);
            if cell.stride.is_some_and(|it| it.abs() == cell.size) {
                let (vector, address) = (self.oriented(cell, vector), self.dense_address(cell));
                match mask.map(|it| self.oriented(cell, it)) {
                    Some(mask) => drop(self.e.call(
                        Intrinsic::MaskedStore,
                        &[vector, address, mask],
                        None,
                        Flags::NONE,
                    )?),
                    None => drop(self.e.store(vector, address, access)),
                }
            } else if let Some(others) = take_other_fields(cell, &mut pending) {
                self.store_fields(cell, &[&[vector], &others[..]].concat());
            } else {
                for lane in 0..self.plan.lanes {
                    let (scalar, address) =
                        (self.e.lane(vector, lane), self.address(cell, cell.offset, lane));
                    self.e.store(scalar, address, access);
                }
            }
        }
        Ok(())
    }

    fn store_fields(&mut self, first: &Cell, fields: &[Value]) {
        let (lanes, count) = (self.plan.lanes, fields.len() as u32);
        for start in (0..count * lanes).step_by(lanes as usize) {
            let picks: Vec<(usize, u32)> =
                (start..start + lanes).map(|it| ((it % count) as usize, it / count)).collect();
            let vector = self.e.gather_lanes(fields, &picks);
            let address = self.address(first, first.offset + i64::from(start) * first.size, 0);
            self.e.store(vector, address, Access::plain(first.align));
        }
    }
}

/// The vectors for the rest of the element that `first` begins, if all are to be stored.
fn take_other_fields(first: &Cell, pending: &mut Vec<PendingStore>) -> Option<Vec<Value>> {
    let field = |it: &PendingStore| {
        Some((it.cell.offset - first.offset) / first.size).filter(|_| it.cell.is_akin_to(first))
    };
    let others = 1..field_count(first)?;
    let vector = |index| pending.iter().find(|it| field(it) == Some(index)).map(|it| it.vector);
    let vectors = others.clone().map(vector).collect::<Option<_>>()?;
    pending.retain(|it| !field(it).is_some_and(|index| others.contains(&index)));
    Some(vectors)
}
