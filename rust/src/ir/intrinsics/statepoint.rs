//! Finding the parts of a garbage collector's statepoint.

use crate::ir::*;

impl Context {
    /// The `gc.statepoint` behind a token: its own result, or the landing pad that it alone unwinds to.
    pub fn statepoint_of(&self, token: Value) -> Option<Inst> {
        let mut inst = token.as_inst()?;
        if self[inst].opcode == Opcode::LandingPad {
            let mut sources = self.predecessors(self[inst].block?);
            let source = sources.next().filter(|&first| sources.all(|other| other == first))?;
            inst = self.terminator(source)?;
        }
        (self.called_intrinsic(inst) == Some(Intrinsic::ExperimentalGcStatepoint)).then_some(inst)
    }

    /// The values that the indices of a `gc.relocate` pick from.
    pub fn statepoint_values(&self, statepoint: Inst) -> &[Value] {
        let live = self.bundles(statepoint).find(|&(tag, _)| tag == b"gc-live");
        live.map_or_else(|| self.call_args(statepoint), |(_, values)| values)
    }
}
