//! Making instructions: one at a time, or as structured forms.

mod arrays;
mod builder;
mod cursor;
mod evident;
mod folding;
mod operations;
mod printf;
mod site;

pub use builder::{Builder, Unchecked};
pub use cursor::{Cursor, Variable};
pub use folding::Folding;
pub use operations::Build;
pub use printf::printf_argument_types;
pub use site::{Operand, Site};
