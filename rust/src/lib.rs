//! LLVM's IR in arenas. Each module uses only those listed before it.

pub mod num;

pub mod ir;

pub mod target;

pub mod analysis;
pub mod text;

pub mod bitcode;

pub mod verify;

pub mod transform;

pub mod passes;

pub mod interp;

pub mod refine;

#[cfg(feature = "codegen")]
pub mod compile;

#[cfg(feature = "codegen")]
pub mod runtime;

#[cfg(feature = "codegen")]
pub mod engine;

#[cfg(feature = "python")]
mod python;
