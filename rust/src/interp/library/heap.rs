//! `malloc` and its family, and C++'s `new` and `delete`.

use super::errno::{EINVAL, ENOMEM};
use super::{LibraryFunction, function, int};
use crate::interp::cell::{Cell, Provenance};
use crate::interp::memory::{Access, Fill, Region};
use crate::interp::stop::{Misuse, Outcome, Stop, undefined};
use crate::interp::world::World;

const MALLOC_ALIGN: u64 = 16;

pub(super) fn named(name: &str) -> Option<LibraryFunction> {
    match name {
        "malloc" | "_Znwm" | "_Znam" => {
            function("p:i", |world, args| allocate(world, args[0].bits, 1, Fill::Undef))
        }
        "calloc" => function("p:ii", |world, args| {
            allocate(world, args[0].bits.saturating_mul(args[1].bits), 1, Fill::Zero)
        }),
        "aligned_alloc" | "memalign" => {
            function("p:ii", |world, args| allocate(world, args[1].bits, args[0].bits, Fill::Undef))
        }
        "posix_memalign" => function("i:pii", |world, args| {
            if !args[1].bits.is_power_of_two() || args[1].bits < world.pointer_bytes() {
                return int(EINVAL.into());
            }
            let place = world.locate(args[0], world.pointer_bytes(), 1, Access::Write)?;
            let block = allocate(world, args[2].bits, args[1].bits, Fill::Undef)?;
            if block == Cell::ZERO {
                return int(ENOMEM.into());
            }
            world.memory.write_lane(place, world.pointer_lane(), &[block]);
            int(0)
        }),
        "realloc" => function("p:pi", |world, args| reallocate(world, args[0], args[1].bits)),
        "free" | "_ZdlPv" | "_ZdaPv" => function("v:p", |world, args| free(world, args[0])),
        "_ZdlPvm" | "_ZdaPvm" => function("v:pi", |world, args| free(world, args[0])),
        "strdup" => function("p:p", |world, args| duplicate(world, args[0], u64::MAX)),
        "strndup" => function("p:pi", |world, args| duplicate(world, args[0], args[1].bits)),
        _ => None,
    }
}

/// Null for a request that no C library could meet; past the heap limit, the run stops.
fn allocate(world: &mut World, size: u64, align: u64, fill: Fill) -> Outcome<Cell> {
    if size >> (world.memory.pointer_width - 1) != 0 || !align.is_power_of_two() {
        // A compiler may do without the allocation, and so without its failure.
        world.choices.rest_on(crate::interp::Arbitrary::ADDRESS);
        world.set_errno(if align.is_power_of_two() { ENOMEM } else { EINVAL })?;
        return Ok(Cell::ZERO);
    }
    world.memory.allocate_heap(size, align.max(MALLOC_ALIGN), fill)
}

fn block_at(world: &World, pointer: Cell) -> Outcome<Provenance> {
    match world.memory.starting_at(pointer) {
        Some((Region::Heap, provenance)) if world.memory.is_array(provenance) => {
            Err(Stop::Misuse(Misuse::Free, "free of an array from new_ndarray".into()).into())
        }
        Some((Region::Heap, provenance)) => Ok(provenance),
        _ => Err(Stop::Misuse(
            Misuse::Free,
            format!(
                "free of {}, which is not the start of a live heap block",
                world.memory.describe(pointer)
            ),
        )
        .into()),
    }
}

fn free(world: &mut World, pointer: Cell) -> Outcome<Cell> {
    if pointer.bits != 0 {
        let block = block_at(world, pointer)?;
        if let Some(why) = world.watches.refusal_to_free(pointer, world.memory) {
            return undefined(why);
        }
        world.memory.release(block);
    }
    Ok(Cell::ZERO)
}

fn reallocate(world: &mut World, old: Cell, size: u64) -> Outcome<Cell> {
    if old.bits == 0 {
        return allocate(world, size, 1, Fill::Undef);
    }
    let (_, old_size) = world.memory.extent(block_at(world, old)?).unwrap_or_default();
    if size == 0 {
        return free(world, old);
    }
    let new = allocate(world, size, 1, Fill::Undef)?;
    if new != Cell::ZERO {
        world.copy(new, old, size.min(old_size), false)?;
        free(world, old)?;
    }
    Ok(new)
}

fn duplicate(world: &mut World, string: Cell, limit: u64) -> Outcome<Cell> {
    let text = world.string(string, limit)?;
    let copy = allocate(world, text.len() as u64 + 1, 1, Fill::Undef)?;
    world.put_string(copy, text)?;
    Ok(copy)
}
