//! C's `err`, `errx` and `error` print a message and call the library's own `exit`, which would end the host. Each
//! gets a body that hands its arguments to the runtime, which can't take variadic ones.

use crate::compile::helpers::{self, call_helper};
use crate::ir::*;

/// Room for a `va_list` on any target.
const LIST_WORDS: u64 = 4;

pub fn redirect(ctx: &mut Context, module: Module) -> Result<()> {
    let (int, text) = (Type::I32, Type::PTR);
    let functions: [(&str, &[Type], &str); 4] = [
        ("err", &[int, text], helpers::ERR),
        ("errx", &[int, text], helpers::ERRX),
        ("error", &[int, int, text], helpers::ERROR),
        ("error_at_line", &[int, int, text, int, text], helpers::ERROR_AT_LINE),
    ];
    for (name, parameters, helper) in functions {
        let Some(function) = ctx.find_global(module, name.as_bytes()) else { continue };
        let ty = ctx.function_type(Type::VOID, parameters, true)?;
        if !ctx.is_declaration(function) || !ctx.is_used(function) || ctx[function].props.value_type != ty {
            continue;
        }
        ctx.set_name(function, format!("irpy.variadic.{name}").as_bytes());
        ctx.edit_global(function, |props| {
            (props.linkage, props.dll_storage, props.attachments) =
                (Linkage::Internal, None, Attachments::EMPTY);
        });
        let (entry, words) = (ctx.add_block(function, b"", None), ctx.array_type(Type::I64, LIST_WORDS)?);
        let mut arguments: Vec<Value> = ctx[function].arguments.iter().map(|&it| it.into()).collect();
        let mut b = Builder::new(ctx, Position::End(entry));
        let list = b.alloca(words, None, None, None)?.into();
        b.intrinsic(Intrinsic::VaStart, &[list])?;
        arguments.push(list);
        call_helper(&mut b, helper, Type::VOID, &arguments)?;
        b.ret(None)?;
    }
    Ok(())
}
