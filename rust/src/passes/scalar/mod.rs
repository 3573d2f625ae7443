//! Passes over one function that take no notice of its loops.

pub mod dce;
pub mod dse;
pub mod gvn;
pub mod instcombine;
pub mod instsimplify;
pub mod sccp;
pub mod simplifycfg;
pub mod sroa;
pub mod tailcallelim;
