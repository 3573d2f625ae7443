//! What is known of one integer, or of one comparison.

pub mod conditions;
pub mod known_bits;
mod patterns;
pub mod poison;
