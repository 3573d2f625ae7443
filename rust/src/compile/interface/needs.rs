//! What a module only declares, in enough detail to check what a user gives for it.

use std::cell::LazyCell;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::buffers::Writes;
use super::foreign::refusal_of_import;
use super::shapes::{Shapes, spell};
use super::{Shape, Signature};
use crate::compile::data::size_and_align;
use crate::ir::*;
use crate::transform::section_bounds;

#[derive(Default, Serialize, Deserialize)]
pub struct Needs {
    /// In the module's order.
    pub declared: Vec<Need>,
    /// The names that it defines for others, which nobody may give it.
    pub defined: Vec<Text>,
}

#[derive(Serialize, Deserialize)]
pub struct Need {
    pub name: Text,
    /// Whether the program can't do without it.
    pub is_required: bool,
    /// Its type in LLVM's words.
    pub text: String,
    pub kind: NeedKind,
    /// Why it can't be a function in C, if it passes an aggregate otherwise than C does.
    pub refusal_for_c: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub enum NeedKind {
    /// `None` where Python has no form for an argument or the result.
    Function(Option<Signature>),
    Variable {
        size: u64,
        align: u64,
        shape: Option<Arc<Shape>>,
        may_write: bool,
        is_thread_local: bool,
    },
}

impl Needs {
    pub fn new(ctx: &mut Context, module: Module) -> Needs {
        let declared: Vec<Global> = ctx.globals(module).filter(|&it| ctx.is_declaration(it)).collect();
        let mut refusals: FxHashMap<Global, String> = declared
            .into_iter()
            .filter_map(|it| Some((it, refusal_of_import(ctx, it, host_triple().as_bytes())?)))
            .collect();
        let ctx = &*ctx;
        let (mut needs, mut shapes) = (Needs::default(), Shapes::new(module));
        let writes = LazyCell::new(|| Writes::new(ctx, module));
        let bounds: FxHashSet<Global> = section_bounds::defined(ctx, module).collect();
        // The assembly may define it. If not, the loader will say so.
        let has_assembly = !ctx[module].props.assembly.trim_ascii().is_empty();
        let is_shared =
            |&it: &Global| !ctx[it].props.linkage.is_local() && !ctx.name(it).starts_with(b"llvm.");
        for global in ctx.globals(module).filter(is_shared) {
            let (name, props) = (ctx.name(global), &ctx[global].props);
            if !ctx.is_declaration(global) || bounds.contains(&global) {
                // Every copy of such a function is the same, so the module's own will do.
                let is_any_copy = matches!(props.linkage, Linkage::LinkOnceOdr | Linkage::WeakOdr);
                if !(is_any_copy && props.kind == GlobalKind::Function) {
                    needs.defined.push(name.into());
                }
                continue;
            }
            let kind = if props.kind == GlobalKind::Function {
                NeedKind::Function(shapes.signature(ctx, name, global.into(), props.value_type))
            } else {
                NeedKind::Variable {
                    size: size_and_align(ctx, global).0,
                    align: props.align.map_or(1, Align::bytes),
                    is_thread_local: props.thread_local.is_some(),
                    shape: shapes.of(ctx, props.value_type),
                    may_write: !props.constant && writes.may_write(global),
                }
            };
            let is_required = ctx.is_used(global) && props.linkage != Linkage::ExternWeak && !has_assembly;
            needs.declared.push(Need {
                name: name.into(),
                is_required,
                text: spell(ctx, props.value_type),
                kind,
                refusal_for_c: refusals.remove(&global),
            });
        }
        needs
    }
}
