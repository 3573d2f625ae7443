//! The methods of each class of handle.

pub mod attributes;
pub mod blocks;
pub mod c_functions;
pub mod constants;
pub mod context;
pub mod copying;
pub mod globals;
pub mod instructions;
pub mod metadata;
pub mod module;
pub mod pictures;
pub mod text;
pub mod transaction;
pub mod transforms;
pub mod types;
pub mod values;
pub mod verify;
