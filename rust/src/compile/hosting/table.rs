//! The ways in: one table of addresses, and a thunk for each kind of exported function.
//!
//! The table holds `START`, `FINISH`, `GUARD` and `RECORDS`; then for each function of the interface its address, its
//! thunk and the code that the thunk is to call; then each variable; then whatever only assembly uses.
//! A thunk is `void (ptr function, ptr frame)`: see `Signature`.

use rustc_hash::FxHashMap;

use super::names::AssemblyWords;
use crate::compile::attributes;
use crate::compile::data::{Address, Structor, add_function, byte_offset, take_structors};
use crate::compile::interface::{Interface, Signature, definition};
use crate::ir::*;

pub const NAME: &str = "irpy.table";
/// A function that an object may export beside the table, to be run before any other.
pub const INITIALIZER: &str = "irpy.initialize";

/// The place of the function that runs the constructors, or of null.
pub const START: usize = 0;
/// The same for the destructors.
pub const FINISH: usize = 1;
/// The stack guard, or null.
pub const GUARD: usize = 2;
/// The array of `objects::Manifest`, or null.
pub const RECORDS: usize = 3;
const FIRST_EXPORT: usize = 4;
/// Where these follow a function.
pub const THUNK: usize = 1;
pub const CODE: usize = 2;

/// What the ways in need of a module whose memory is checked.
pub trait CheckedEntries {
    fn records(&self) -> Option<Global>;

    /// For what the module has under an exported name: the function that C may call, and the code for its thunk.
    fn entry_points(&self, function: Global) -> (Global, Global);

    /// Ends `block` with a thunk's call of `code`, passing the records in `frame` too. Returns the result.
    fn call_from_frame(
        &mut self,
        ctx: &mut Context,
        block: Block,
        function: (Global, &Signature),
        code_and_frame: [Value; 2],
        arguments: &[Value],
    ) -> Value;
}

/// The place of the interface's function with this number.
pub fn function_place(index: usize) -> usize {
    FIRST_EXPORT + 3 * index
}

pub fn variable_place(interface: &Interface, index: usize) -> usize {
    function_place(interface.functions.len()) + index
}

/// What `table` now holds for each function of the interface.
pub fn functions(ctx: &Context, table: Global, interface: &Interface) -> Vec<Global> {
    let content = ctx.global_operand(table, GlobalSlot::Initializer).and_then(Value::as_constant);
    let entries = content.map_or(&[][..], |content| ctx.constant_operands(content));
    let function =
        |index| Address::of(ctx, ctx.layout_of(table), entries[function_place(index) + CODE])?.base;
    (0..interface.functions.len()).map(|index| function(index).expect("a function's address")).collect()
}

/// Returns the table. All else that the module defines becomes internal.
pub fn add(
    ctx: &mut Context,
    module: Module,
    interface: &Interface,
    guard: Option<Global>,
    mut checker: Option<&mut impl CheckedEntries>,
) -> Result<Global> {
    let null = ctx.zero(Type::PTR);
    let constructors = take_structors(ctx, module, "llvm.global_ctors")?;
    let mut entries = vec![call_all(ctx, module, constructors.into_iter())?];
    let destructors = take_structors(ctx, module, "llvm.global_dtors")?;
    entries.push(call_all(ctx, module, destructors.into_iter().rev())?);
    entries.push(guard.map_or(null, Value::from));
    entries.push(checker.as_ref().and_then(|it| it.records()).map_or(null, Value::from));
    let find = |ctx: &Context, name: &[u8]| {
        ctx.find_global(module, name).map(|it| definition(ctx, it).unwrap_or(it)).expect("it is exported")
    };
    let mut thunks = FxHashMap::default();
    for (name, signature) in &interface.functions {
        let found = find(ctx, name);
        let (function, code) = checker.as_ref().map_or((found, found), |it| it.entry_points(found));
        let thunk = match signature {
            Some(signature) => thunk(ctx, (function, code), signature, checker.as_deref_mut(), &mut thunks)?,
            None => null,
        };
        entries.extend([plain_pointer(ctx, function)?, thunk, plain_pointer(ctx, code)?]);
    }
    for (name, variable) in &interface.variables {
        entries.push(if variable.shape.is_some() { plain_pointer(ctx, find(ctx, name))? } else { null });
    }
    let assembly = AssemblyWords::of(ctx, module);
    let is_own = |&it: &Global| !ctx.is_declaration(it) && !ctx.name(it).starts_with(b"llvm.");
    for global in ctx.globals(module).filter(is_own).collect::<Vec<_>>() {
        if assembly.mention(ctx, global) {
            entries.push(plain_pointer(ctx, global)?);
        }
        ctx.edit_global(global, |props| {
            props.linkage = if props.linkage.is_local() { props.linkage } else { Linkage::Internal };
            (props.visibility, props.dll_storage, props.comdat) = (Visibility::Default, None, None);
        });
    }
    let ty = ctx.array_type(Type::PTR, entries.len() as u64)?;
    let props = GlobalProps { constant: true, ..GlobalProps::new(GlobalKind::Variable, ty) };
    let (table, content) =
        (ctx.append_global(module, NAME.as_bytes(), Type::PTR, props), ctx.const_aggregate(ty, &entries)?);
    ctx.set_global_operand(table, GlobalSlot::Initializer, Some(content));
    Ok(table)
}

pub(in crate::compile) fn plain_pointer(ctx: &mut Context, global: Global) -> Result<Value> {
    if ctx[global].ty == Type::PTR {
        return Ok(global.into());
    }
    let expr =
        ConstantExpr { opcode: Opcode::AddrSpaceCast, flags: Flags::NONE, source: None, in_range: None };
    ctx.const_expr(expr, Type::PTR, &[global.into()])
}

/// A function that calls each of `functions`, or null if there are none.
fn call_all(
    ctx: &mut Context,
    module: Module,
    functions: impl ExactSizeIterator<Item = Structor>,
) -> Result<Value> {
    if functions.len() == 0 {
        return Ok(ctx.zero(Type::PTR));
    }
    let ty = ctx.function_type(Type::VOID, &[], false)?;
    let (caller, entry) = add_function(ctx, module, "irpy.call_all", ty);
    let mut b = Builder::new(ctx, Position::End(entry));
    for Structor { function, .. } in functions {
        b.inst(Opcode::Call, Type::VOID, &[function], Flags::NONE, Detail::plain_call(ty))?;
    }
    b.ret(None)?;
    Ok(caller.into())
}

fn thunk(
    ctx: &mut Context,
    (function, code): (Global, Global),
    signature: &Signature,
    checker: Option<&mut impl CheckedEntries>,
    known: &mut FxHashMap<(Detail, bool), Value>,
) -> Result<Value> {
    let GlobalProps { value_type: function_type, calling_convention, .. } = ctx[function].props;
    let attributes = attributes::of_passing(ctx, function.into(), signature.parameters.len());
    let site = ctx.call_site(CallSite { calling_convention, attributes, ..CallSite::default() });
    let detail = Detail::Call { function_type, site, tail: None };
    if let Some(&thunk) = known.get(&(detail, function == code)) {
        return Ok(thunk);
    }
    let ty = ctx.function_type(Type::VOID, &[Type::PTR, Type::PTR], false)?;
    let (thunk, entry) = add_function(ctx, ctx[function].module, "irpy.thunk", ty);
    let [callee, frame] = [0, 1].map(|index| Value::from(ctx[thunk].arguments[index]));
    let (types, access) = (ctx.signature_of(function).params.clone(), Access::plain(Align::dividing(8)));
    let (mut b, mut operands) = (Builder::new(ctx, Position::End(entry)), Vec::new());
    for (ty, parameter) in types.into_iter().zip(&signature.parameters) {
        let address = byte_offset(&mut b, frame, parameter.offset)?;
        operands.push(b.load(ty, address, access)?.into());
    }
    let result = match checker.filter(|_| signature.has_pointers()) {
        Some(checker) => {
            checker.call_from_frame(b.ctx, entry, (function, signature), [callee, frame], &operands)
        }
        None => {
            operands.push(callee);
            b.inst(Opcode::Call, Type::VOID, &operands, Flags::NONE, detail)?.into()
        }
    };
    if b.ctx.type_of(result) != Type::VOID {
        b.store(result, frame, access)?;
    }
    b.ret(None)?;
    known.insert((detail, function == code), thunk.into());
    Ok(thunk.into())
}
