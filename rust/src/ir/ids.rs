//! Typed indices into a context's arenas.

/// Bytes of a name or string; LLVM does not require UTF-8.
pub type Text = Box<[u8]>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Type(u32);
