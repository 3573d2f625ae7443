//! Ids that are kept across edits, and know when their object is gone.

use super::*;

/// An id with the generation that it had when it was taken.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Held<T> {
    id: T,
    generation: Generation,
}

impl Context {
    #[inline(always)]
    pub fn hold<T: Stored>(&self, id: T) -> Held<T> {
        debug_assert!(self.is_live(id));
        Held { id, generation: id.generation_in(self) }
    }
}

impl<T: Stored> Held<T> {
    /// Whatever has become of the object.
    #[inline(always)]
    pub fn id(self) -> T {
        self.id
    }

    /// The same object under a wider or a narrower kind of id.
    #[inline(always)]
    pub fn with_id<U: Stored>(self, id: U) -> Held<U> {
        debug_assert_eq!(self.id.into(), id.into());
        Held { id, generation: self.generation }
    }

    /// `None` while the object is erased, and for good once its slot is freed.
    #[inline(always)]
    pub fn live(self, ctx: &Context) -> Option<T> {
        (self.id.generation_in(ctx) == self.generation).then_some(self.id)
    }

    #[inline(always)]
    pub fn get(self, ctx: &Context) -> Result<T> {
        self.live(ctx).ok_or_else(|| stale(self.id.into()))
    }
}

#[cold]
fn stale(entity: Entity) -> Error {
    let noun = match entity {
        Entity::Type(_) => "type",
        Entity::Module(_) => "module",
        Entity::Value(value) => match value.kind() {
            ValueKind::Inst(_) => "instruction",
            ValueKind::Constant(_) => "constant",
            ValueKind::Argument(_) => "argument",
            ValueKind::Block(_) => "block",
            ValueKind::Global(_) => "global",
            ValueKind::Md(_) => "metadata",
        },
    };
    crate::error!(Stale, "the ", noun, " was erased or undone")
}
