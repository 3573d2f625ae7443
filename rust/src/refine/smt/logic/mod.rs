//! Formulas over bits and floats, their text, and deciding them with a solver. Nothing here knows of IR.

mod build;
mod model;
mod quantified;
mod solver;
mod terms;
mod text;

pub use self::model::Model;
pub use self::quantified::{Choice, Claim, Decision};
pub use self::solver::{Query, Reply, Session, Solver};
pub use self::terms::{Binary, Marks, Op, Sort, Substitution, Term, Terms};
