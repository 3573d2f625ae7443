//! The IR itself: what a context owns, and every way to change it.

mod attribute;
pub mod attribute_payload;
mod calling_convention;
pub mod dwarf;
mod ids;
pub mod intrinsics;
mod layout_spec;
mod node_schema;

pub use attribute::*;
pub use calling_convention::CallingConvention;
pub use ids::*;
pub use intrinsics::Intrinsic;
pub use layout_spec::{Alignments, DataLayout, host_triple};
pub use node_schema::*;
