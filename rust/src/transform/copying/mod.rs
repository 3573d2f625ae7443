//! Copying code, with what its attributes and its debug info then need.

pub mod cloning;
pub(super) mod debug_info;
pub mod demands;
