// Enums with data and generics, for their debug information.

#![no_std]

pub enum Shape {
    Dot,
    Square(u32),
    Box { width: u32, height: u32 },
}

fn twice<T: Copy>(value: T) -> (T, T) {
    (value, value)
}

#[unsafe(no_mangle)]
pub fn area(shape: &Shape) -> u32 {
    let (width, height) = match *shape {
        Shape::Dot => (0, 0),
        Shape::Square(side) => twice(side),
        Shape::Box { width, height } => (width, height),
    };
    width.wrapping_mul(height)
}
