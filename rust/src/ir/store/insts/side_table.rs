//! A field that most instructions leave empty, kept beside their records so that it takes no memory until it is used.

use crate::ir::Inst;

#[derive(Clone, Default)]
pub(in crate::ir::store) struct SideTable<T>(Vec<T>);

impl<T: Copy + Default + PartialEq> SideTable<T> {
    #[inline(always)]
    pub fn get(&self, inst: Inst) -> T {
        self.0.get(inst.index()).copied().unwrap_or_default()
    }

    pub fn is_unused(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn replace(&mut self, inst: Inst, value: T) -> T {
        if let Some(slot) = self.0.get_mut(inst.index()) {
            return std::mem::replace(slot, value);
        }
        if value != T::default() {
            self.grow_to(inst, value);
        }
        T::default()
    }

    /// A little further, since the next instructions are likely to follow.
    #[cold]
    fn grow_to(&mut self, inst: Inst, value: T) {
        self.0.resize(inst.index() + 64, T::default());
        self.0[inst.index()] = value;
    }
}
