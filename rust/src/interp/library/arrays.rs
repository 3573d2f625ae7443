//! The functions behind `load_item`, `new_ndarray` and `raise_`.

use super::format::format;
use super::{LibraryFunction, function, int};
use crate::interp::cell::Cell;
use crate::interp::stop::{Halt, Misuse, Outcome, Stop};
use crate::ir::ndarray::{self, ALLOCATE, CHECK_INDEX, OUTER_STRIDE, RAISE};

pub(super) fn named(name: &str) -> Option<LibraryFunction> {
    match name {
        CHECK_INDEX => function("v:iii", |_, args| {
            let [index, size, axis] = signed(args);
            match args[0].bits < args[1].bits {
                true => Ok(Cell::ZERO),
                false => {
                    Err(Stop::Misuse(Misuse::Bounds, ndarray::describe_bad_index(index, size, axis)).into())
                }
            }
        }),
        OUTER_STRIDE => function("i:iii", |_, args| {
            let [stride, size, axis] = signed(args);
            ndarray::outer_stride(stride, size, axis)
                .map_or_else(|message| raise("ValueError", &message), int)
        }),
        ALLOCATE => function("p:i", |world, args| {
            let lack = |_| raise("MemoryError", &ndarray::describe_lack_of_memory(args[0].bits));
            world.memory.allocate_array(args[0].bits).or_else(lack)
        }),
        RAISE => function("v:pp.", |world, args| {
            let (class, text) = (world.string(args[0], u64::MAX)?, format(world, args[1], args[2])?);
            let message = text.split(|&byte| byte == 0).next().unwrap_or_default();
            raise(&String::from_utf8_lossy(&class), &String::from_utf8_lossy(message))
        }),
        _ => None,
    }
}

fn signed(args: &[Cell]) -> [i64; 3] {
    [0, 1, 2].map(|index| args[index].bits as i64)
}

fn raise(class: &str, message: &str) -> Outcome<Cell> {
    Err(Stop::Trap(Halt::Exception, format!("{class}: {message}")).into())
}
