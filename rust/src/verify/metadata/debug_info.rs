//! How debug info hangs on code. LLVM answers a fault here by dropping all of it, with a warning.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Locations;
use crate::ir::NodeKind::*;
use crate::ir::*;
use crate::verify::chains::Chains;
use crate::verify::{FaultPlace, Verifier};

/// The value of the flag "Debug Info Version" without which LLVM drops debug info.
const VERSION: u64 = 3;

#[derive(Default)]
pub struct DebugInfo {
    owners: FxHashMap<Md, Global>,
    /// From a location to that of the call that it was first inlined at.
    inlinings: Chains<Md>,
    /// The variable that describes each argument.
    arguments: FxHashMap<(Global, u64), Md>,
}

impl Verifier<'_> {
    /// The `!dbg` attachments of a global, and all the debug info in its body.
    pub fn global_debug_info(&mut self, global: Global, info: &mut DebugInfo) {
        let ctx = self.ctx;
        self.place = FaultPlace { global: Some(global), ..FaultPlace::default() };
        for (index, md) in debug_attachments(ctx, global).enumerate() {
            self.reach(md, Locations::Allowed);
            self.report(self.check_description(global, md, index, info));
        }
        let subprogram = debug_attachments(ctx, global).next();
        for inst in ctx.function_insts(global) {
            self.move_to(inst);
            for record in ctx.debug_records(inst) {
                record.fields.iter().for_each(|&md| self.reach(md, Locations::Allowed));
                let outcome = self.check_record(global, subprogram, record, info);
                self.report(outcome.map_err(|error| error.within(format!("#dbg_{}", record.kind.name()))));
            }
            let outcome = match ctx.location(inst) {
                Some(location) => {
                    self.reach(location, Locations::Allowed);
                    self.check_location(location, subprogram, info)
                }
                None if subprogram.is_some() => self.check_not_inlinable(inst),
                None => Ok(()),
            };
            self.report(outcome);
        }
    }

    fn is_kind(&self, md: Md, kind: NodeKind) -> bool {
        self.ctx.node(md).is_some_and(|node| node.kind == kind)
    }

    fn check_description(&self, global: Global, md: Md, index: usize, info: &mut DebugInfo) -> Result<()> {
        let ctx = self.ctx;
        if ctx[global].props.kind != GlobalKind::Function {
            require!(
                self.is_kind(md, DIGlobalVariableExpression),
                "its !dbg must be a DIGlobalVariableExpression"
            );
            return Ok(());
        }
        require!(self.is_kind(md, DISubprogram) && index == 0, "its !dbg must be one DISubprogram");
        let is_distinct = ctx.node(md).is_some_and(|node| node.distinct);
        require!(
            is_distinct != ctx.is_declaration(global),
            "a DISubprogram is distinct for a definition alone"
        );
        let owner = *info.owners.entry(md).or_insert(global);
        require!(!is_distinct || owner == global, "its DISubprogram also describes {}", owner);
        Ok(())
    }

    fn check_location(&mut self, location: Md, subprogram: Option<Md>, info: &mut DebugInfo) -> Result<()> {
        require!(self.is_kind(location, DILocation), "a source location must be a DILocation");
        let outermost = info.inlinings.end(location, |md| self.ctx.node(md)?.field("inlinedAt").md());
        let is_here = subprogram.is_none() || outermost.and_then(|it| self.subprogram_of(it)) == subprogram;
        require!(is_here, "the source location is not in this function's DISubprogram");
        Ok(())
    }

    /// Inlining needs the place of the call.
    fn check_not_inlinable(&self, inst: Inst) -> Result<()> {
        let ctx = self.ctx;
        let is_inlinable = |callee: Global| {
            !ctx.is_declaration(callee)
                && !ctx[callee].props.linkage.is_interposable()
                && debug_attachments(ctx, callee).next().is_some()
        };
        let is_fit = !ctx.called_function(inst).is_some_and(is_inlinable);
        require!(is_fit, "a call between functions with debug info needs a source location");
        Ok(())
    }

    fn check_record(
        &mut self,
        function: Global,
        subprogram: Option<Md>,
        record: &DebugRecord,
        info: &mut DebugInfo,
    ) -> Result<()> {
        let ctx = self.ctx;
        let kinds = record.kind.node_kinds();
        require!(record.fields.len() == kinds.len(), "expected {} fields", kinds.len());
        for (index, (&md, &kind)) in record.fields.iter().zip(kinds).enumerate() {
            match kind {
                Some(kind) => {
                    require!(self.is_kind(md, kind), "expected a {} as field {}", kind.name(), index);
                }
                None => self.check_described_values(function, md)?,
            }
        }
        let (subject, location) =
            (record.fields[usize::from(kinds[0].is_none())], record.fields[kinds.len() - 1]);
        self.check_location(location, subprogram, info)?;
        let agree = self.subprogram_of(subject) == self.subprogram_of(location);
        require!(agree, "what it describes and its source location are in different subprograms");
        let field = |md: Md, name| ctx.node(md).map_or(Field::Null, |node| node.field(name));
        if let (Field::Int(position @ 1..), Field::Null) =
            (field(subject, "arg"), field(location, "inlinedAt"))
        {
            let first = *info.arguments.entry((function, position)).or_insert(subject);
            require!(
                first == subject || subprogram.is_none(),
                "two variables describe argument {}",
                position
            );
        }
        record
            .fields
            .get(2)
            .map_or(Ok(()), |&expression| self.check_fragment(Field::Md(subject), Field::Md(expression)))
    }

    /// A value, a list of them, or an empty node for one that is gone.
    fn check_described_values(&self, function: Global, md: Md) -> Result<()> {
        let ctx = self.ctx;
        match &ctx[md].content {
            Metadata::Value(_) | Metadata::Dropped => ctx.check_visible(md.into(), function),
            Metadata::Node(node) if node.kind == DIArgList || node.fields.is_empty() => node
                .fields
                .iter()
                .filter_map(|it| it.md())
                .try_for_each(|it| ctx.check_visible(it.into(), function)),
            _ => Err(fault!("expected a value, a DIArgList or an empty node")),
        }
    }

    /// Every compile unit that was reached must be listed, and the list must survive reading.
    pub fn check_compile_units(&self) -> Result<()> {
        let listed = self.named(b"llvm.dbg.cu");
        let is_fit = !self.checks_debug_info || listed.iter().all(|&md| self.is_kind(md, DICompileUnit));
        require!(is_fit, "!llvm.dbg.cu lists only compile units");
        if self.compile_units.is_empty() {
            return Ok(());
        }
        let listed: FxHashSet<&Md> = listed.iter().collect();
        require!(
            self.compile_units.iter().all(|it| listed.contains(it)),
            "a compile unit is not in !llvm.dbg.cu"
        );
        let mut flags = self.named(b"llvm.module.flags").iter().filter_map(|&flag| self.read_flag(flag).ok());
        let version = flags
            .find(|&(_, key, _)| key == b"Debug Info Version")
            .and_then(|(.., it)| self.integer(it)?.to_u64());
        require!(
            version == Some(VERSION),
            "debug info needs the module flag \"Debug Info Version\" set to {}",
            VERSION
        );
        Ok(())
    }
}

fn debug_attachments(ctx: &Context, global: Global) -> impl Iterator<Item = Md> {
    ctx[ctx[global].props.attachments].iter().take_while(|(kind, _)| *kind == MdKind::DBG).map(|&(_, md)| md)
}
