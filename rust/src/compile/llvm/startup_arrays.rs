//! llvmlite has no way to ask for `.init_array` and `.fini_array`. It writes `.ctors` and `.dtors`, which only some
//! linkers convert. So each constructor and destructor becomes a variable in its section.

use crate::compile::data::{Structor, take_structors};
use crate::ir::*;

const DEFAULT_PRIORITY: u64 = 65535;
const KEPT: &[u8] = b"llvm.compiler.used";

pub fn fill_startup_arrays(ctx: &mut Context, module: Module) -> Result<()> {
    if !has_startup_arrays(&ctx[module].props) {
        return Ok(());
    }
    let mut entries = Vec::new();
    for (list, section) in [("llvm.global_ctors", ".init_array"), ("llvm.global_dtors", ".fini_array")] {
        for structor in take_structors(ctx, module, list)? {
            // The object that defines the key has the entry.
            let is_elsewhere = |key: Global| {
                ctx.is_declaration(key) || ctx[key].props.linkage == Linkage::AvailableExternally
            };
            if !structor.key.is_some_and(is_elsewhere) {
                entries.push(add_entry(ctx, module, section, &structor)?.into());
            }
        }
    }
    if entries.is_empty() { Ok(()) } else { keep(ctx, module, entries) }
}

/// The layout's way of spelling names tells ELF. WebAssembly shares it, and AVR's and the GPUs' code starts otherwise.
fn has_startup_arrays(module: &ModuleProps) -> bool {
    let is_elf =
        module.data_layout.as_bytes().split(|&it| it == b'-').any(|it| matches!(it, b"m:e" | b"m:m"));
    is_elf && !["wasm", "avr", "amdgcn", "r600"].iter().any(|it| module.triple.starts_with(it.as_bytes()))
}

fn add_entry(ctx: &mut Context, module: Module, section: &str, structor: &Structor) -> Result<Global> {
    let section = match structor.priority {
        DEFAULT_PRIORITY.. => section.to_owned(),
        priority => format!("{section}.{priority}"),
    };
    let ty = ctx.type_of(structor.function);
    let props = GlobalProps {
        linkage: Linkage::Private,
        section: Some(section.as_bytes().into()),
        align: Some(ctx[module].props.data_layout.align_of(ctx, ty)),
        comdat: structor.key.and_then(|key| group_of(ctx, key)),
        ..GlobalProps::new(GlobalKind::Variable, ty)
    };
    let entry = ctx.append_global(module, b"irpy.startup", Type::PTR, props);
    ctx.set_global_operand(entry, GlobalSlot::Initializer, Some(structor.function));
    Ok(entry)
}

/// The comdat that makes a linker keep one entry for one `key`.
fn group_of(ctx: &Context, key: Global) -> Option<Comdat> {
    let props = &ctx[key].props;
    let by_name = || Comdat { name: ctx.name(key).into(), selection: ComdatSelection::Any };
    props.comdat.clone().or_else(|| (!props.linkage.is_local()).then(by_name))
}

fn keep(ctx: &mut Context, module: Module, mut entries: Vec<Value>) -> Result<()> {
    if let Some(old) = ctx.find_global(module, KEPT) {
        let listed = ctx.global_operand(old, GlobalSlot::Initializer).and_then(Value::as_constant);
        entries.extend(listed.map_or(&[][..], |it| ctx.constant_operands(it)));
        ctx.erase_global(old)?;
    }
    let ty = ctx.array_type(Type::PTR, entries.len() as u64)?;
    let (linkage, section) = (Linkage::Appending, Some(b"llvm.metadata"[..].into()));
    let props = GlobalProps { linkage, section, ..GlobalProps::new(GlobalKind::Variable, ty) };
    let (list, content) =
        (ctx.append_global(module, KEPT, Type::PTR, props), ctx.const_aggregate(ty, &entries)?);
    ctx.set_global_operand(list, GlobalSlot::Initializer, Some(content));
    Ok(())
}
