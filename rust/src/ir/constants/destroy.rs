//! Freeing constants that nothing holds.

use crate::ir::*;
use crate::{ensure, error};

impl Context {
    /// Frees a constant and those built on it, unless code, a global or metadata holds any of them.
    pub fn destroy_constant(&mut self, value: Value) -> Result<()> {
        let constant = value
            .as_constant()
            .ok_or_else(|| error!(Value, "the global ", Part::Name(value), " is not destroyed but erased"))?;
        for doomed in self.constants_built_on([value]).into_iter().chain([constant]) {
            ensure!(!self.is_named_by_metadata(doomed), InUse, doomed, " is still used by metadata");
        }
        self.erase([constant])
    }

    /// Frees every constant that no code, global or metadata holds, and counts them.
    pub fn collect_constants(&mut self) -> usize {
        let mut pending: Vec<Constant> = self.all_constants().collect();
        let mut freed = 0;
        while let Some(constant) = pending.pop() {
            if self.is_live(constant) && !self.is_used(constant) && !self.is_named_by_metadata(constant) {
                pending.extend(self.constant_operands(constant).iter().filter_map(|it| it.as_constant()));
                self.delete_constant(constant);
                freed += 1;
            }
        }
        freed
    }
}
