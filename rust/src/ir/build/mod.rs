//! Making instructions, with every check: one at a time, or as structured forms.

mod append;
mod builder;
mod cursor;
mod printf;

pub use append::{OpenEnd, Usable};
pub use builder::Builder;
pub use cursor::{Cursor, Variable};
pub use printf::printf_argument_types;
