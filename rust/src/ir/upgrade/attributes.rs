//! Older forms of attributes.

use crate::ir::attributes::payload::MemoryEffects;

/// What an attribute from before `memory(...)` allows.
pub fn old_memory_attribute(word: &[u8]) -> Option<MemoryEffects> {
    let only = |location| MemoryEffects::NONE.with(location, 3);
    Some(match word {
        b"readnone" => MemoryEffects::NONE,
        b"readonly" => MemoryEffects::READ_ONLY,
        b"writeonly" => MemoryEffects::WRITE_ONLY,
        b"argmemonly" => only(MemoryEffects::ARGUMENTS),
        b"inaccessiblememonly" => only(MemoryEffects::INACCESSIBLE),
        b"inaccessiblemem_or_argmemonly" => {
            only(MemoryEffects::ARGUMENTS).with(MemoryEffects::INACCESSIBLE, 3)
        }
        _ => return None,
    })
}
