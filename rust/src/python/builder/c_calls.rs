//! Calls of a variadic function that was declared with `abi="c"`.

use crate::python::prelude::*;
use crate::target::abi::{self, Stated};

/// A call, an `invoke` or a `callbr`, with its handles resolved.
pub struct VariadicCall<'a> {
    pub opcode: Opcode,
    pub callee: Value,
    /// Each with its value, unless it is a Python number.
    pub args: Vec<(&'a Arg, Option<Value>)>,
    pub edges: Vec<Value>,
    pub has_bundles: bool,
    pub is_named: bool,
    pub flags: Flags,
    pub tail: Option<TailKind>,
}

impl VariadicCall<'_> {
    #[cold]
    pub fn build(self, b: &mut Builder) -> Result<Value> {
        let callee = self.callee.as_global().expect("`is_c_variadic` holds");
        let (stated, _) = Stated::recorded(b.ctx, callee).expect("`is_c_variadic` holds");
        let is_plain =
            !self.has_bundles && self.opcode != Opcode::CallBr && self.tail != Some(TailKind::MustTail);
        ensure!(
            is_plain,
            Unsupported,
            "the variadic C function ",
            callee,
            " takes no bundles, musttail or callbr"
        );
        // The cursor would find out too late to take back the conversions.
        ensure!(
            !self.is_named || stated.result != Type::VOID,
            Value,
            "an instruction with no result cannot be named"
        );
        let mut arguments = Vec::new();
        for (index, &(arg, value)) in self.args.iter().enumerate() {
            let ty = stated.parameters.get(index).copied().unwrap_or_else(|| type_of_literal(arg));
            arguments.push(value.map_or_else(|| arg.constant(b.ctx, ty, Fit::Loose), Ok)?);
        }
        abi::call_variadic(b, callee, stated, &arguments, |b, mut operands, callee, attributes| {
            operands.extend(self.edges.into_iter().chain([callee.into()]));
            let site = b.ctx.call_site(CallSite { attributes, ..CallSite::default() });
            let detail =
                Detail::Call { function_type: b.ctx[callee].props.value_type, site, tail: self.tail };
            b.inst(self.opcode, Type::VOID, &operands, self.flags, detail).map(Value::from)
        })
    }
}

/// As in C, an integer is an `int` if it fits one.
fn type_of_literal(arg: &Arg) -> Type {
    match *arg {
        Arg::Int(value) if i32::try_from(value).is_err() => Type::I64,
        Arg::BigInt(_) => Type::I64,
        Arg::Float(_) => Type::DOUBLE,
        Arg::None => Type::PTR,
        Arg::Int(_) | Arg::Bool(_) | Arg::Handle(..) | Arg::Other(_) => Type::I32,
    }
}
