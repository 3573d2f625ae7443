//! Reads what line tables need of a module's debug info. The verifier has checked its shape only in part, so
//! whatever is missing counts as unknown.

use crate::ir::*;

/// Scopes and inlined calls are followed this far.
pub const DEEPEST: usize = 100;

#[derive(Clone, Copy)]
pub struct Sources<'a>(pub &'a Context);

impl<'a> Sources<'a> {
    pub fn link(self, md: Md, field: &str) -> Option<Md> {
        self.0.node(md)?.field(field).md()
    }

    pub fn number(self, md: Md, field: &str) -> u64 {
        self.0.node(md).and_then(|node| node.field(field).int()).unwrap_or(0)
    }

    /// Up to its first NUL, which DWARF can't hold.
    pub fn text(self, md: Md, field: &str) -> &'a [u8] {
        match self.link(md, field).map(|string| &self.0[string].content) {
            Some(Metadata::String(text)) => text.split(|&byte| byte == 0).next().unwrap_or_default(),
            _ => &[],
        }
    }

    /// The function's `DISubprogram`, if its unit asks for any debug information.
    pub fn subprogram(self, function: Global) -> Option<Md> {
        let attachments = &self.0[self.0[function].props.attachments];
        let &(_, subprogram) = attachments.iter().find(|&&(kind, _)| kind == MdKind::DBG)?;
        (self.number(self.link(subprogram, "unit")?, "emissionKind") != 0).then_some(subprogram)
    }

    /// The `DISubprogram` in whose source a location lies.
    pub fn enclosing(self, location: Md) -> Option<Md> {
        let mut scopes = std::iter::successors(Some(location), |&it| self.link(it, "scope")).take(DEEPEST);
        scopes.find(|&it| self.0.node(it).is_some_and(|node| node.kind == NodeKind::DISubprogram))
    }

    pub fn file_of(self, location: Md) -> Option<Md> {
        self.link(self.link(location, "scope")?, "file")
    }
}
