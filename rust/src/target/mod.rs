//! The machine that code is made for.

pub mod abi;
pub mod costs;
pub mod cpu;
mod layout;

pub use layout::{assume_layout, check_same_layout};

use crate::ir::{DataLayout, host_triple};

#[derive(Clone)]
pub struct Target {
    pub triple: String,
    /// By LLVM's name; empty for the one that C compilers assume.
    pub cpu: String,
    /// Changes to the processor's features, such as `+avx2,-fma`.
    pub features: String,
    pub layout: DataLayout,
}

impl Target {
    /// The `cpu` that stands for this machine's own.
    pub const NATIVE: &str = "native";

    pub fn host() -> Target {
        Target {
            triple: host_triple().into(),
            cpu: Self::NATIVE.into(),
            features: String::new(),
            layout: DataLayout::host(),
        }
    }
}
