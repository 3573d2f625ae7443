//! Some functions, with all that they need, as a module of their own.

use rustc_hash::FxHashSet;

use super::startup_sections::{CONSTRUCTORS, DESTRUCTORS, is_in_startup_section};
use crate::analysis::needed::Needed;
use crate::ir::*;

const KEEPING_LISTS: [&[u8]; 2] = [b"llvm.used", b"llvm.compiler.used"];

/// The functions are the module's. Their copies get a linkage that exports them.
pub fn extract(ctx: &Context, module: Module, functions: &[Global]) -> Result<(Context, Module)> {
    let list = |name: &[u8]| {
        let list = ctx.find_global(module, name)?;
        let data = ctx.global_operand(list, GlobalSlot::Initializer)?.as_constant()?;
        Some((list, ctx.constant_operands(data).to_vec()))
    };
    let mut lists: Vec<_> = [CONSTRUCTORS, DESTRUCTORS].into_iter().filter_map(list).collect();
    let in_sections = ctx.globals(module).filter(|&it| is_in_startup_section(ctx, it)).map(Value::from);
    let startup = lists.iter().flat_map(|(_, entries)| entries).copied().chain(in_sections).collect();

    let mut needed = Needed::new(ctx, module);
    needed.add(functions.iter().copied());
    add_startup_code(ctx, &mut needed, &startup);
    lists.extend(KEEPING_LISTS.into_iter().filter_map(list));
    lists.iter_mut().for_each(|(_, entries)| entries.retain(|&entry| needed.contains(entry)));

    let globals: Vec<Global> = ctx.globals(module).filter(|&it| needed.contains(it)).collect();
    let (mut fresh, extracted, copies) = ctx.extract_globals(module, &globals, &lists)?;
    let chosen: FxHashSet<&Global> = functions.iter().collect();
    for (_, copy) in globals.iter().zip(copies).filter(|(global, _)| chosen.contains(global)) {
        fresh.edit_global(copy, |props| props.linkage = exported(props.linkage));
    }
    Ok((fresh, extracted))
}

/// Adds each entry of `startup` that can reach a needed variable, and so may set it up.
fn add_startup_code(ctx: &Context, needed: &mut Needed, startup: &FxHashSet<Value>) {
    let (mut reaching, mut next) = (FxHashSet::default(), 0);
    while let Some(&global) = needed.globals.get(next).filter(|_| !startup.is_empty()) {
        next += 1;
        let is_state = ctx[global].props.kind == GlobalKind::Variable && !ctx[global].props.constant;
        let mut pending = Vec::from_iter(is_state.then_some(Value::from(global)));
        while let Some(value) = pending.pop() {
            if startup.contains(&value) {
                needed.add([value]);
            } else if reaching.insert(value) {
                pending.extend(ctx.users(value).map(|user| ctx.function_of(user).map_or(user, Value::from)));
            }
        }
    }
}

fn exported(linkage: Linkage) -> Linkage {
    use Linkage::*;
    match linkage {
        Private | Internal => External,
        LinkOnce => Weak,
        LinkOnceOdr | AvailableExternally => WeakOdr,
        External | Weak | WeakOdr | Common | Appending | ExternWeak => linkage,
    }
}
