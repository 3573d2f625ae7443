//! Making instructions: one at a time, or as structured forms.

mod append;
mod builder;
mod cursor;
mod operations;
mod printf;

pub use append::{OpenEnd, Usable};
pub use builder::{Builder, Unchecked};
pub use cursor::{Cursor, Variable};
pub use operations::Build;
pub use printf::printf_argument_types;
