//! From a module to machine code as plain data. Nothing here knows an address of this process.
//!
//! `pipeline` takes a private copy of a verified module through stages from IR to IR. Then Cranelift or LLVM
//! makes an object of it: a file for a linker, or the heart of an `Artifact` for irpy's loader.

mod arrays;
mod artifact;
mod attributes;
mod boundary;
mod cranelift;
pub mod data;
mod guards;
pub mod helpers;
mod hosting;
mod inlined_calls;
pub mod interface;
mod legalize;
mod llvm;
mod maths;
mod object;
pub mod objects;
mod passing;
mod pipeline;
mod plan;
mod saved;
mod sources;

pub use artifact::Artifact;
pub use guards::places::{Location, Place};
pub use hosting::names::{OWN_SUFFIX, unmarked};
pub use hosting::recursion::COPY_PREFIX;
pub use hosting::{Import, ImportKind, table};
pub use object::{ENTRY_STUB_CALL, entry_stub, object_file};
pub use pipeline::{Lowered, Stage, lower};
pub use plan::{Destination, Generator, Plan, Supply};
pub use saved::{Settings, Source, StoredProgram};
