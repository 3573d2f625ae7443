//! The kinds of metadata node, and the words and rules of debug information.

pub mod di_expression;
pub mod dwarf;
mod node_rules;
mod node_schema;
mod twins;

pub use node_schema::*;
