//! The IR itself: what a context owns, and every way to change it.

pub mod attributes;
mod build;
mod checkpoint;
mod constants;
mod edit;
mod error;
pub mod fold;
mod held;
mod ids;
mod instructions;
pub mod intrinsics;
mod keyword;
mod link;
pub mod metadata;
mod navigation;
pub mod ndarray;
mod properties;
mod store;
mod types;
pub mod upgrade;

pub use attributes::*;
pub use build::*;
pub use checkpoint::*;
pub use error::{Error, ErrorKind, Part, Result};
pub use held::Held;
pub use ids::*;
pub use instructions::*;
pub use intrinsics::Intrinsic;
pub use keyword::Keyword;
pub use link::LinkMarks;
pub use metadata::*;
pub use properties::*;
pub use store::*;
pub use types::*;
