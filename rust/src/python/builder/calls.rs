//! Calls of every kind, inline assembly, strings and `printf`.

use smallvec::SmallVec;

use super::c_calls::VariadicCall;
use super::{OptionalObject, PyBuilder, Site, fast_math_flags};
use crate::python::prelude::*;
use crate::python::support::args::{for_each_item, items, optional_items, optional_word, pair};
use crate::python::support::output::Capture;
use crate::target::abi::is_c_variadic;

/// What `call`, `invoke` and `callbr` share.
struct CallArguments {
    opcode: Opcode,
    callee: Arg,
    args: Args,
    ty: Arg,
    bundles: Vec<(Text, Args)>,
    is_named: bool,
}

impl CallArguments {
    #[inline]
    fn read(
        opcode: Opcode,
        callee: Arg,
        args: &Bound<'_, PyAny>,
        ty: Arg,
        given_bundles: OptionalObject,
        name: &[u8],
    ) -> PyResult<Self> {
        let (place, mut bundles) = (opcode.name(), Vec::new());
        if let Some(given) = given_bundles {
            for_each_item(given, place, |bundle| {
                let [tag, operands] = pair(bundle, place)?;
                bundles.push((tag.extract::<Str>()?.text(), items(&operands, place)?));
                Ok(())
            })?;
        }
        Ok(Self { opcode, callee, args: items(args, place)?, ty, bundles, is_named: !name.is_empty() })
    }

    #[inline]
    fn build(&self, site: &mut Site, edges: &[Arg], flags: Flags, tail: Option<TailKind>) -> Result<Value> {
        let callee = site.value(&self.callee)?;
        if is_c_variadic(site.builder.ctx, callee) && self.ty.given().is_none() {
            let args =
                self.args.iter().map(|it| Ok((it, it.is_handle().then(|| site.value(it)).transpose()?)));
            let args = args.collect::<Result<_>>()?;
            let edges = edges.iter().map(|it| site.value(it)).collect::<Result<_>>()?;
            let (opcode, has_bundles, is_named) = (self.opcode, !self.bundles.is_empty(), self.is_named);
            let call = VariadicCall { opcode, callee, args, edges, has_bundles, is_named, flags, tail };
            return call.build(&mut site.builder);
        }
        let given = self.ty.given().map(|ty| site.get(ty)).transpose()?;
        let (function_type, calling_convention) = site.builder.ctx.way_to_call(callee, given)?;
        let mut operands = SmallVec::<[Value; 8]>::new();
        for (index, arg) in self.args.iter().enumerate() {
            operands.push(if arg.is_handle() {
                site.value(arg)?
            } else {
                number(site, arg, function_type, index)?
            });
        }
        let mut bundles = Vec::new();
        for (tag, args) in &self.bundles {
            site.extend(&mut operands, args)?;
            bundles.push(Bundle { tag: tag.clone(), operand_count: args.len() as u32 });
        }
        site.extend(&mut operands, edges)?;
        operands.push(callee);
        let indirect_count = if self.opcode == Opcode::CallBr { edges.len() as u32 - 1 } else { 0 };
        let call_site = CallSite { calling_convention, attributes: AttrList::EMPTY, bundles, indirect_count };
        let detail = Detail::Call { function_type, site: site.builder.ctx.call_site(call_site), tail };
        site.builder.inst(self.opcode, Type::VOID, &operands, flags, detail).map(Value::from)
    }
}

/// A Python number as the argument at `index`.
fn number(site: &mut Site, arg: &Arg, function_type: Type, index: usize) -> Result<Value> {
    match site.builder.ctx.signature(function_type).and_then(|signature| signature.params.get(index)) {
        Some(&param) => site.operand(arg, param, Fit::Loose),
        None => Err(error!(
            Type,
            function_type,
            " has no type for argument ",
            index,
            ", so expected a value, got ",
            arg.describe()
        )),
    }
}

#[pymethods]
impl PyBuilder {
    /// Calls a function, inline assembly, or a pointer with the given `type`.
    #[pyo3(signature = (callee, args, *, r#type = Arg::None, tail = None, fast_math = None, bundles = None, name = Str::EMPTY))]
    fn call<'py>(
        &self,
        py: Python<'py>,
        callee: Arg,
        args: &Bound<'py, PyAny>,
        r#type: Arg,
        tail: Option<Str>,
        fast_math: OptionalObject,
        bundles: OptionalObject,
        name: Str,
    ) -> Reply<'py> {
        let arguments = CallArguments::read(Opcode::Call, callee, args, r#type, bundles, &name)?;
        let flags = fast_math_flags(fast_math, "call")?;
        self.emit(py, "call", &name, &mut |site| {
            arguments.build(site, &[], flags.clone()?, optional_word(&tail)?)
        })
    }

    /// A call that goes on in `normal`, or in `unwind` after an exception.
    #[pyo3(signature = (callee, args, normal, unwind, *, r#type = Arg::None, bundles = None, name = Str::EMPTY))]
    fn invoke<'py>(
        &self,
        py: Python<'py>,
        callee: Arg,
        args: &Bound<'py, PyAny>,
        normal: Arg,
        unwind: Arg,
        r#type: Arg,
        bundles: OptionalObject,
        name: Str,
    ) -> Reply<'py> {
        let (arguments, edges) =
            (CallArguments::read(Opcode::Invoke, callee, args, r#type, bundles, &name)?, [normal, unwind]);
        self.emit(py, "invoke", &name, &mut |site| arguments.build(site, &edges, Flags::NONE, None))
    }

    /// A call of inline assembly that goes on in `default`, or jumps to one of `indirect`.
    #[pyo3(signature = (callee, args, default, indirect, *, r#type = Arg::None, bundles = None, name = Str::EMPTY))]
    fn callbr<'py>(
        &self,
        py: Python<'py>,
        callee: Arg,
        args: &Bound<'py, PyAny>,
        default: Arg,
        indirect: &Bound<'py, PyAny>,
        r#type: Arg,
        bundles: OptionalObject,
        name: Str,
    ) -> Reply<'py> {
        let arguments = CallArguments::read(Opcode::CallBr, callee, args, r#type, bundles, &name)?;
        let mut edges = items(indirect, "callbr")?;
        edges.insert(0, default);
        self.emit(py, "callbr", &name, &mut |site| arguments.build(site, &edges, Flags::NONE, None))
    }

    /// Assembly to pass to `call` or `callbr` as the callee.
    #[pyo3(signature = (r#type, assembly, constraints, *, side_effects = false))]
    fn inline_asm<'py>(
        &self,
        py: Python<'py>,
        r#type: Arg,
        assembly: Str,
        constraints: Str,
        side_effects: bool,
    ) -> Reply<'py> {
        self.context.bind(py).read(|ctx, ()| {
            let function_type = ctx.get(&r#type)?;
            ensure!(
                ctx.signature(function_type).is_some(),
                Type,
                "inline_asm: expected a function type, got ",
                function_type
            );
            let (assembly, constraints) = (assembly.text(), constraints.text());
            let (align_stack, intel_dialect, unwinds) = (false, false, false);
            Ok(ctx.inline_asm(InlineAsm {
                function_type,
                assembly,
                constraints,
                side_effects,
                align_stack,
                intel_dialect,
                unwinds,
            }))
        })
    }

    /// A private global constant that holds the text, as UTF-8, and a NUL.
    fn string<'py>(&self, py: Python<'py>, text: &Bound<'py, PyAny>) -> Reply<'py> {
        let text = Str::or_bytes(text)?;
        let global = self.with_cursor(py, "string", Mode::Edit, |cursor, ctx, _| {
            let module = cursor.builder(ctx)?.module()?;
            Ok(ctx.add_string(module, &text)?.capture(ctx))
        })?;
        global.build(self.context.bind(py))
    }

    /// Calls C's `printf`. Each argument is checked against the format and converted to the width it reads.
    #[pyo3(signature = (format, args = None))]
    fn printf<'py>(&self, py: Python<'py>, format: &Bound<'py, PyAny>, args: OptionalObject) -> Reply<'py> {
        let (format, args) = (Str::or_bytes(format)?, optional_items(args, "printf")?);
        self.emit(py, "printf", b"", &mut |site| {
            let types = printf_argument_types(&format)?;
            ensure!(
                types.len() == args.len(),
                Type,
                "the format takes ",
                types.len(),
                " arguments, got ",
                args.len()
            );
            let values = args.iter().zip(types).map(|(arg, ty)| Ok((site.operand(arg, ty, Fit::Loose)?, ty)));
            let values = values.collect::<Result<Vec<_>>>()?;
            site.builder.printf(&format, &values).map(Value::from)
        })
    }
}
