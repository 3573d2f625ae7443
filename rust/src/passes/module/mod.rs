//! Passes that look at several functions.

pub mod globaldce;
pub mod inline;
