//! Where an image's functions lie, for a profiler or a trap.

use std::ops::Range;

use object::{Object, ObjectSymbol, SymbolKind};

use super::{File, Image, name_of, unreadable};
use crate::compile::OWN_SUFFIX;
use crate::ir::Result;

impl Image {
    /// A profiler's map can't say when an entry ends, so no later program gets these addresses.
    pub fn functions_for_profiler(&self, object: &[u8]) -> Result<Vec<(Vec<u8>, Range<usize>)>> {
        self.pages.keep_code_addresses();
        self.functions(object)
    }

    /// Each function's name and code. `object` is what this was loaded from.
    pub fn functions(&self, object: &[u8]) -> Result<Vec<(Vec<u8>, Range<usize>)>> {
        let file = File::parse(object).map_err(unreadable)?;
        let sections = self.section_addresses(&file)?;
        let functions = file.symbols().filter(|it| it.kind() == SymbolKind::Text && it.size() > 0);
        let located = functions.filter_map(|symbol| {
            let (name, start) =
                (name_of(&symbol), sections[symbol.section_index()?.0]? + symbol.address() as usize);
            // LLVM adds more to the names of the copies and the parts that it makes.
            Some((
                memchr::memmem::rfind(name, OWN_SUFFIX)
                    .filter(|&at| matches!(name.get(at + OWN_SUFFIX.len()), None | Some(b'.')))
                    .map_or(name, |at| &name[..at])
                    .into(),
                start..start + symbol.size() as usize,
            ))
        });
        Ok(located.collect())
    }
}
