//! A system's loader calls the pointers in sections such as `.init_array`. No engine looks at sections, so those
//! pointers join `llvm.global_ctors` and `llvm.global_dtors`, in the order in which a linker would put them.

use crate::ir::*;
use crate::{ensure, error};

pub(super) const CONSTRUCTORS: &[u8] = b"llvm.global_ctors";
pub(super) const DESTRUCTORS: &[u8] = b"llvm.global_dtors";
const LAST_PRIORITY: u64 = 65535;

struct StartupList {
    list: &'static [u8],
    /// `None` comes before every priority.
    priority: Option<u64>,
    /// The older sections run the other way round.
    is_reversed: bool,
}

fn role_of(section: &[u8]) -> Option<StartupList> {
    let section = str::from_utf8(section).ok()?;
    if section == ".preinit_array" {
        return Some(StartupList { list: CONSTRUCTORS, priority: None, is_reversed: false });
    }
    let families = [
        (".init_array", CONSTRUCTORS, false),
        (".fini_array", DESTRUCTORS, false),
        (".ctors", CONSTRUCTORS, true),
        (".dtors", DESTRUCTORS, true),
        ("__DATA,__mod_init_func", CONSTRUCTORS, false),
        ("__DATA,__mod_term_func", DESTRUCTORS, false),
    ];
    families.into_iter().find_map(|(family, list, is_reversed)| {
        let rest = section.strip_prefix(family).filter(|it| it.is_empty() || it.starts_with(['.', ',']))?;
        let number = rest.strip_prefix('.').and_then(|digits| digits.parse::<u16>().ok()).map(u64::from);
        let priority = number.map_or(LAST_PRIORITY, |it| if is_reversed { LAST_PRIORITY - it } else { it });
        Some(StartupList { list, priority: Some(priority), is_reversed })
    })
}

pub(super) fn is_in_startup_section(ctx: &Context, global: Global) -> bool {
    ctx[global].props.section.as_deref().and_then(role_of).is_some()
}

/// The variables stay, but leave their sections.
pub fn list_startup_sections(ctx: &mut Context, module: Module) -> Result<()> {
    let with_role = |it: Global| Some((it, role_of(ctx[it].props.section.as_deref()?)?));
    let variables = ctx.globals_of_kind(module, GlobalKind::Variable).filter(|&it| !ctx.is_declaration(it));
    let mut found: Vec<(Global, StartupList)> = variables.filter_map(with_role).collect();
    found.sort_by_key(|(_, role)| role.priority);
    for list in [CONSTRUCTORS, DESTRUCTORS] {
        let mut entries = Vec::new();
        for (variable, role) in found.iter().filter(|(_, role)| role.list == list) {
            let mut functions = functions_in(ctx, *variable)?;
            if role.is_reversed {
                functions.reverse();
            }
            for function in functions {
                entries.push((role.priority.unwrap_or(0), without_parameters(ctx, function)?));
            }
            ctx.edit_global(*variable, |props| props.section = None);
        }
        if !entries.is_empty() {
            prepend(ctx, module, list, &entries)?;
        }
    }
    Ok(())
}

fn functions_in(ctx: &Context, variable: Global) -> Result<Vec<Global>> {
    let (mut functions, mut pending) =
        (Vec::new(), Vec::from_iter(ctx.global_operand(variable, GlobalSlot::Initializer)));
    while let Some(value) = pending.pop() {
        match (value.as_global(), value.as_constant()) {
            (Some(function), _) if ctx.signature(ctx[function].props.value_type).is_some() => {
                functions.push(function)
            }
            (_, Some(parts)) if matches!(ctx[parts].kind, ConstantKind::Aggregate) => {
                pending.extend(ctx.constant_operands(parts).iter().rev())
            }
            _ if ctx.is_zero(value) => {}
            _ => {
                let expected =
                    " is in a section of constructors or destructors, so expected a function in it, got ";
                return Err(error!(Unsupported, variable, expected, value));
            }
        }
    }
    Ok(functions)
}

/// The C library passes `argc`, `argv` and the environment. Here there are none, so the lists are empty.
fn without_parameters(ctx: &mut Context, function: Global) -> Result<Value> {
    let (module, function_type) = (ctx[function].module, ctx[function].props.value_type);
    let plain = ctx.function_type(Type::VOID, &[], false)?;
    if function_type == plain && ctx[function].props.kind == GlobalKind::Function {
        return Ok(function.into());
    }
    let parameters = ctx.signature(function_type).expect("a function").params.clone();
    let fits = [Type::I32, Type::PTR, Type::PTR].starts_with(&parameters);
    ensure!(
        fits,
        Unsupported,
        function,
        " is run at the start or the end, so it can take only argc, argv and envp"
    );
    let private = |kind, ty| GlobalProps { linkage: Linkage::Private, ..GlobalProps::new(kind, ty) };
    let empty_list = ctx.append_global(module, b"", Type::PTR, private(GlobalKind::Variable, Type::PTR));
    let null = ctx.zero(Type::PTR);
    ctx.set_global_operand(empty_list, GlobalSlot::Initializer, Some(null));
    let arguments = [ctx.zero(Type::I32), empty_list.into(), empty_list.into()];
    let operands = [&arguments[..parameters.len()], &[function.into()]].concat();
    let caller = ctx.append_global(module, b"irpy.startup", Type::PTR, private(GlobalKind::Function, plain));
    let entry = ctx.add_block(caller, b"", None);
    let mut b = Builder::new(ctx, Position::End(entry));
    b.inst(Opcode::Call, Type::VOID, &operands, Flags::NONE, Detail::plain_call(function_type))?;
    b.ret(None)?;
    Ok(caller.into())
}

fn prepend(ctx: &mut Context, module: Module, name: &[u8], entries: &[(u64, Value)]) -> Result<()> {
    let old = ctx.find_global(module, name);
    let listed = old.and_then(|it| ctx.global_operand(it, GlobalSlot::Initializer)?.as_constant());
    let listed = listed.map_or_else(Vec::new, |it| ctx.constant_operands(it).to_vec());
    let entry_type = match listed.first() {
        Some(&entry) => ctx.type_of(entry),
        None => ctx.struct_type(&[Type::I32, Type::PTR, Type::PTR], false)?,
    };
    let mut all = Vec::new();
    for &(priority, function) in entries {
        let fields = [ctx.const_i64(Type::I32, priority as i64), function, ctx.zero(Type::PTR)];
        all.push(ctx.const_aggregate(entry_type, &fields)?);
    }
    all.extend(listed);
    let ty = ctx.array_type(entry_type, all.len() as u64)?;
    let content = ctx.const_aggregate(ty, &all)?;
    old.into_iter().try_for_each(|old| ctx.erase_global(old))?;
    let props = GlobalProps { linkage: Linkage::Appending, ..GlobalProps::new(GlobalKind::Variable, ty) };
    let list = ctx.append_global(module, name, Type::PTR, props);
    ctx.set_global_operand(list, GlobalSlot::Initializer, Some(content));
    Ok(())
}
