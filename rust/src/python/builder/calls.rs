//! Calls of every kind, inlining, inline assembly, strings and `printf`.

use super::PyBuilder;
use super::c_calls::VariadicCall;
use super::emit::{answer, emit, emit_rare, fast_math_flags, origin};
use super::operands::{Operands, Reader, Scope};
use crate::python::prelude::*;
use crate::python::support::args::{for_each_item, items, optional_items, pair};
use crate::python::support::methods::Source;
use crate::target::abi::is_c_variadic;
use crate::transform::inlining::inline_at;

type Bundles = Vec<(Text, Args)>;

#[inline(always)]
fn read_bundles(given: OptionalObject, place: &str) -> Outcome<Option<Bundles>> {
    let Some(given) = given else { return Ok(None) };
    let mut bundles = Bundles::new();
    for_each_item(given, place, |bundle| {
        let [tag, operands] = pair(bundle, place)?;
        bundles.push((tag.extract::<Str>()?.text(), items(&operands, place)?));
        Ok(())
    })?;
    Ok(Some(bundles))
}

/// What `call`, `invoke` and `callbr` share.
#[derive(Clone, Copy)]
struct CallArguments<'a> {
    callee: Given<'a>,
    args: &'a [Arg],
    ty: Given<'a>,
    bundles: &'a [(Text, Args)],
    /// The blocks that it may go on to.
    edges: &'a [Arg],
    name: Utf8<'a>,
}

impl CallArguments<'_> {
    #[inline(always)]
    fn build(self, site: &mut Reader, opcode: Opcode, flags: Flags, tail: Option<TailKind>) -> Result<Value> {
        let callee = site.value(self.callee)?;
        if is_c_variadic(site.ctx, callee.value) && self.ty.is_none() {
            return site.apart(|site| self.build_variadic(site, opcode, callee.value, flags, tail));
        }
        let (function_type, convention) = site.ctx.way_to_call(callee.value, site.optional_ty(self.ty)?)?;
        let detail = |id| Detail::Call { function_type, site: id, tail };
        let is_plain = convention == CallingConvention::C && self.bundles.is_empty() && self.edges.is_empty();
        if is_plain && let Some(operands) = [callee; 8].get_mut(..=self.args.len()) {
            self.read_arguments(site, function_type, operands)?;
            return site.inst(opcode, Type::VOID, operands, flags, detail(CallSiteId::EMPTY));
        }
        site.apart(|site| {
            let mut operands = Operands::from_elem(callee, self.args.len());
            self.read_arguments(site, function_type, &mut operands)?;
            let id = self.call_site(site, opcode, convention, &mut operands)?;
            operands.push(callee);
            site.inst(opcode, Type::VOID, &operands, flags, detail(id))
        })
    }

    #[cold]
    fn build_variadic(
        self,
        site: &mut Reader,
        opcode: Opcode,
        callee: Value,
        flags: Flags,
        tail: Option<TailKind>,
    ) -> Result<Value> {
        let mut value = |arg: &Arg| site.value(arg).map(|operand| operand.value);
        let args = self.args.iter().map(|it| Ok((it, it.is_handle().then(|| value(it)).transpose()?)));
        let args = args.collect::<Result<_>>()?;
        let edges = self.edges.iter().map(value).collect::<Result<_>>()?;
        let (has_bundles, is_named) = (!self.bundles.is_empty(), !self.name.is_empty());
        VariadicCall { opcode, callee, args, edges, has_bundles, is_named, flags, tail }
            .build(&mut site.builder())
    }

    #[inline(always)]
    fn read_arguments(self, site: &mut Reader, function_type: Type, operands: &mut [Operand]) -> Result<()> {
        for (index, (arg, operand)) in self.args.iter().zip(operands).enumerate() {
            *operand = if arg.is_handle() {
                site.value(arg)?
            } else {
                let ty = parameter_type(site.ctx, function_type, index, arg)?;
                site.number(arg, ty, Fit::Loose)?
            };
        }
        Ok(())
    }

    /// Adds the operands of the bundles and the edges too.
    fn call_site(
        self,
        site: &mut Reader,
        opcode: Opcode,
        calling_convention: CallingConvention,
        operands: &mut Operands,
    ) -> Result<CallSiteId> {
        let mut bundles = Vec::new();
        for (tag, args) in self.bundles {
            site.extend(operands, args)?;
            bundles.push(Bundle { tag: tag.clone(), operand_count: args.len() as u32 });
        }
        site.extend(operands, self.edges)?;
        let indirect_count = if opcode == Opcode::CallBr { self.edges.len() as u32 - 1 } else { 0 };
        Ok(site.ctx.call_site(CallSite {
            calling_convention,
            attributes: AttrList::EMPTY,
            bundles,
            indirect_count,
        }))
    }
}

/// The type that a Python number takes as the argument at `index`.
fn parameter_type(ctx: &Context, function_type: Type, index: usize, number: &Arg) -> Result<Type> {
    let param = ctx.signature(function_type).and_then(|signature| signature.params.get(index));
    param.copied().ok_or_else(|| {
        error!(
            Type,
            function_type,
            " has no type for argument ",
            index,
            ", so expected a value, got ",
            number.describe()
        )
    })
}

/// A Python number gets the type that its conversion in `format` reads.
pub(super) fn format_arguments(site: &mut Reader, format: &[u8], args: &[Arg]) -> Result<Vec<Value>> {
    let types = printf_argument_types(format)?;
    ensure!(
        types.len() == args.len(),
        Type,
        "the format takes ",
        types.len(),
        " arguments, got ",
        args.len()
    );
    args.iter().zip(types).map(|(arg, ty)| Ok(site.value_as(arg, ty, Fit::Loose)?.value)).collect()
}

fn inline(
    cursor: &mut Cursor,
    scope: &mut Scope,
    function: &Arg,
    args: &[Arg],
    origin: Option<Origin>,
) -> Result<Option<Value>> {
    let callee: Value = scope.get(function)?;
    let callee = callee.as_global().ok_or_else(|| error!(Type, "expected a function, got ", callee))?;
    let Scope { ctx, numbers, bodies, address } = scope;
    inline_at(cursor, ctx, bodies, callee, origin, args, |ctx, arg, ty| {
        if arg.is_handle() { arg.resolve(ctx, *address) } else { numbers.constant(ctx, arg, ty, Fit::Loose) }
    })
}

methods! { METHODS for PyBuilder as this:
    /// Calls a function, inline assembly, or a pointer with the given `type`.
    call(
        callee: Given, args: Object;
        r#type: Given = None, tail: Option<Utf8> = None, fast_math: OptionalObject = None,
        bundles: OptionalObject = None, name: Utf8 = ""
    ) {
        let (bundles, mut room) = (read_bundles(bundles, "call")?, Items::default());
        let (bundles, args) = (bundles.as_deref().unwrap_or_default(), room.read(args, "call")?);
        let flags = fast_math_flags(this, fast_math, "call")?;
        emit(this, Opcode::Call, &name, #[inline(always)] move |site| {
            let call = CallArguments { callee, args, ty: r#type, bundles, edges: &[], name };
            call.build(site, Opcode::Call, flags, Utf8::optional_word(tail)?)
        })
    }

    /// A call that goes on in `normal`, or in `unwind` after an exception.
    invoke(
        callee: Given, args: Object, normal: Arg, unwind: Arg;
        r#type: Given = None, bundles: OptionalObject = None, name: Utf8 = ""
    ) {
        let (bundles, args) = (read_bundles(bundles, "invoke")?, items(args, "invoke")?);
        let edges = [normal, unwind];
        let call = CallArguments { callee, args: &args, ty: r#type, bundles: bundles.as_deref().unwrap_or_default(), edges: &edges, name };
        emit_rare(this, "invoke", &name, &mut |site| call.build(site, Opcode::Invoke, Flags::NONE, None))
    }

    /// A call of inline assembly that goes on in `default`, or jumps to one of `indirect`.
    callbr(
        callee: Given, args: Object, default: Arg, indirect: Object;
        r#type: Given = None, bundles: OptionalObject = None, name: Utf8 = ""
    ) {
        let (bundles, args) = (read_bundles(bundles, "callbr")?, items(args, "callbr")?);
        let mut edges = items(indirect, "callbr")?;
        edges.insert(0, default);
        let call = CallArguments { callee, args: &args, ty: r#type, bundles: bundles.as_deref().unwrap_or_default(), edges: &edges, name };
        emit_rare(this, "callbr", &name, &mut |site| call.build(site, Opcode::CallBr, Flags::NONE, None))
    }

    /// Copies a function's body here in place of a call, and gives its result, or `None` if that is `void`.
    ///
    /// The function is of this module, finished and valid. It may have branches, loops and stack slots.
    inline(function: Arg, args: Object) {
        let mut room = Items::default();
        let (args, origin) = (room.read(args, "inline")?, origin(this)?.map(|origin| *origin));
        answer(this, "inline", Mode::Edit, |cursor, scope| inline(cursor, scope, &function, args, origin))
    }

    /// Assembly to pass to `call` or `callbr` as the callee.
    inline_asm(r#type: Arg, assembly: Utf8, constraints: Utf8; side_effects: bool = False) {
        answer(this, "inline_asm", Mode::Read, |_, scope| {
            let function_type = scope.get(&r#type)?;
            let is_function = scope.ctx.signature(function_type).is_some();
            ensure!(is_function, Type, "expected a function type, got ", function_type);
            Ok(scope.ctx.inline_asm(InlineAsm {
                function_type,
                assembly: assembly.text(),
                constraints: constraints.text(),
                side_effects,
                align_stack: false,
                intel_dialect: false,
                unwinds: false,
            }))
        })
    }

    /// A private global constant that holds the text, as UTF-8, and a NUL.
    string(text: Object) {
        let text = Str::or_bytes(text)?;
        answer(this, "string", Mode::Edit, |cursor, scope| {
            let module = cursor.builder(scope.ctx)?.module()?;
            scope.ctx.add_string(module, &text)
        })
    }

    /// Calls C's `printf`. Each argument is checked against the format and converted to the width it reads.
    /// `%d` and its kin print all of an `i64`.
    printf(format: Object, args: OptionalObject = None) {
        let (format, args) = (Str::or_bytes(format)?, optional_items(args, "printf")?);
        emit_rare(this, "printf", b"", &mut |site| {
            let values = format_arguments(site, &format, &args)?;
            site.builder().printf(&format, &values).map(Value::from)
        })
    }
}
