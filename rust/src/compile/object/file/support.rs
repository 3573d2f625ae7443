//! Refuses what a linker would have to be told, and Cranelift's objects can't say.

use super::symbols::is_defined;
use crate::error;
use crate::ir::*;

pub fn check(ctx: &Context, module: Module) -> Result<()> {
    let refuse = |what: &str| {
        error!(Unsupported, "Cranelift's object files have no ", what.to_owned(), "; backend=\"llvm\" has")
    };
    for name in ["llvm.linker.options", "llvm.dependent-libraries"] {
        if ctx[module].props.named_metadata.get(name.as_bytes()).is_some_and(|nodes| !nodes.is_empty()) {
            return Err(refuse(&format!("!{name}")));
        }
    }
    for global in ctx.globals(module).filter(|&it| is_defined(ctx, it)) {
        if let Some(what) = lacking(ctx, global) {
            return Err(refuse(what).within(global));
        }
    }
    Ok(())
}

fn lacking(ctx: &Context, global: Global) -> Option<&'static str> {
    const ASSOCIATED: MdKind = MdKind::fixed("associated");
    const EXCLUDE: MdKind = MdKind::fixed("exclude");
    let props = &ctx[global].props;
    let has_attached = |wanted| ctx[props.attachments].iter().any(|&(kind, _)| kind == wanted);
    let features = [
        (props.partition.is_some(), "partitions"),
        (props.code_model.is_some_and(|it| it != CodeModel::Small), "code model but the small one"),
        (props.sanitizers[Sanitizer::MemTag as usize], "sanitize_memtag"),
        (ctx.global_operand(global, GlobalSlot::Prefix).is_some(), "prefix data"),
        (ctx.global_operand(global, GlobalSlot::Prologue).is_some(), "prologue data"),
        (has_attached(ASSOCIATED), "!associated"),
        (has_attached(EXCLUDE), "!exclude"),
    ];
    features.into_iter().find_map(|(is_used, name)| is_used.then_some(name))
}
