//! Which signatures a compiler has lowered, and so means LLVM's rule for aggregates by.
//!
//! `!llvm.ident` says so of a whole module. Linking such a module with another adds `!irpy.mixed`, after which it holds
//! only of the functions that have `!irpy.lowered`, and the calls that have an attribute of that name. An optimiser
//! that merges or remakes calls keeps their attributes, but may drop their metadata.

use super::Importer;
use crate::ir::*;

const IDENT: &[u8] = b"llvm.ident";
const MIXED: &[u8] = b"irpy.mixed";
const LOWERED: &[u8] = b"irpy.lowered";

impl Context {
    pub fn has_code_from_compiler(&self, module: Module) -> bool {
        self[module].props.named_metadata.contains_key(IDENT)
    }

    pub fn is_all_from_compiler(&self, module: Module) -> bool {
        self.has_code_from_compiler(module) && !self[module].props.named_metadata.contains_key(MIXED)
    }

    /// For a function or a call of a module that is not all from a compiler.
    pub fn is_marked_lowered(&self, owner: Value) -> bool {
        if owner.as_inst().is_some() {
            let is_mark = |it: &Attribute| matches!(it, Attribute::String { key, .. } if **key == *LOWERED);
            return self[self.attribute_list(owner).function].iter().any(is_mark);
        }
        self.attachments_of(owner).iter().any(|&(kind, _)| self.md_kind_name(kind) == LOWERED)
    }

    /// Whether a function or a call takes or gives an aggregate, perhaps as `byval` or `sret`.
    pub fn passes_aggregate(&self, owner: Value) -> bool {
        let has_in_type = |ty: Type| self[ty].kind.parts().any(|part| self.is_aggregate(part));
        let has_in_memory = |list: &AttrListData| {
            let is_in_memory =
                |&set| self.has_attr(set, AttrKind::ByVal) || self.has_attr(set, AttrKind::StructRet);
            list.params.iter().any(is_in_memory)
        };
        let declares = |function: Global| {
            self[function].props.kind == GlobalKind::Function
                && (has_in_type(self[function].props.value_type)
                    || has_in_memory(self.attributes_of(function)))
        };
        let Some((inst, call)) = owner.as_inst().and_then(|it| Some((it, self.as_call(it)?))) else {
            return owner.as_global().is_some_and(declares);
        };
        has_in_type(call.function_type)
            || call.args.iter().any(|&it| self.is_aggregate(self.type_of(it)))
            || has_in_memory(&self[self.site_of(inst).attributes])
            || self.called_function(inst).is_some_and(declares)
    }

    fn mark_lowered(&mut self, owner: Value) -> Result<()> {
        let callee = owner.as_inst().and_then(|it| self.called_function(it)).or(owner.as_global());
        if !self.passes_aggregate(owner) || callee.is_some_and(|it| self.name(it).starts_with(b"llvm.")) {
            return Ok(());
        }
        if owner.as_inst().is_some() {
            if !self.is_marked_lowered(owner) {
                self.edit_attributes(owner, |ctx, list| {
                    let mark = Attribute::String { key: LOWERED.into(), value: Text::default() };
                    list.function = ctx.attr_set(ctx[list.function].iter().cloned().chain([mark]).collect());
                });
            }
            return Ok(());
        }
        let empty = self.md_node(Node { kind: NodeKind::Tuple, distinct: false, fields: Default::default() });
        self.checked_attach(owner, LOWERED, Some(empty))
    }

    fn mark_all_lowered(&mut self, globals: Vec<Global>) -> Result<()> {
        for global in globals {
            let calls = self.function_insts(global).filter(|&it| self[it].opcode.is_call()).map(Value::from);
            let owners: Vec<Value> = calls.chain([global.into()]).collect();
            owners.into_iter().try_for_each(|it| self.mark_lowered(it))?;
        }
        Ok(())
    }
}

impl Importer<'_> {
    /// As `link`, but each module's code keeps its own rule.
    pub(super) fn link_keeping_rules(&mut self, other: Module) -> Result<()> {
        let (ours, theirs) =
            (self.to.is_all_from_compiler(self.module), self.source().is_all_from_compiler(other));
        if ours && !theirs {
            self.to.mark_all_lowered(self.to.functions(self.module).collect())?;
        }
        // What a compiler has declared stays lowered when a definition of that type takes its place.
        let is_declared = |&it: &Global| self.to.is_declaration(it) && self.to.is_marked_lowered(it.into());
        let declared: Vec<_> =
            self.to.functions(self.module).filter(is_declared).map(|it| self.to.hold(it)).collect();
        self.link(other)?;
        for function in declared {
            if let Some(function) = function.live(self.to) {
                self.to.mark_lowered(function.into())?;
            }
        }
        if ours == theirs {
            return Ok(());
        }
        if theirs {
            self.to.mark_all_lowered(self.copied.iter().map(|it| it.1).collect())?;
            // One of ours that the compiler has declared alike is lowered too.
            for function in self.source().functions(other).collect::<Vec<_>>() {
                let Some(kept) = self.values.get(&function.into()).and_then(|it| it.as_global()) else {
                    continue;
                };
                if self.ty(self.source()[function].props.value_type)? == self.to[kept].props.value_type
                    && self.source().passes_aggregate(function.into())
                {
                    self.to.mark_lowered(kept.into())?;
                }
            }
        }
        self.to.edit_module(self.module, |props| _ = props.named_metadata.entry(MIXED.into()).or_default());
        Ok(())
    }
}
