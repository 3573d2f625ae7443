//! All that decides a module's machine code, beside the module.

use serde::{Deserialize, Serialize};

use crate::ir::Text;
use crate::target::Target;

crate::keywords! {
    #[derive(Serialize, Deserialize)]
    Generator "backend" { Cranelift "cranelift", Llvm "llvm", }
}

/// How a user supplies a name that the module declares. The code depends on that, but on no address.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum Supply {
    /// A function that takes its arguments in a frame: a callback, or compiled code that passes them otherwise.
    Frame,
    /// An address from `symbols=`, which may be that of another program's `.pointer` or variable.
    Symbol,
    Library,
    /// Another program's function, which passes its values as this one does.
    Program,
}

#[derive(Serialize)]
pub enum Destination {
    /// For irpy's loader and runtime.
    Program { checked: bool, debug: bool, supplies: Vec<(Text, Supply)> },
    /// For a C compiler to link.
    ObjectFile,
}

pub struct Plan {
    pub generator: Generator,
    pub opt_level: u8,
    pub target: Target,
    pub destination: Destination,
}

impl Plan {
    pub(super) fn is_for_debugger(&self) -> bool {
        matches!(self.destination, Destination::Program { debug: true, .. })
    }

    pub(super) fn supplies(&self) -> &[(Text, Supply)] {
        match &self.destination {
            Destination::Program { supplies, .. } => supplies,
            Destination::ObjectFile => &[],
        }
    }
}
