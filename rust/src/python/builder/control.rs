//! Terminators and exception pads.

use super::PyBuilder;
use super::emit::{This, emit, emit_rare};
use super::operands::Operands;
use crate::python::prelude::*;
use crate::python::support::args::{for_each_item, items, optional_items, pair};
use crate::python::support::methods::Source;

/// A terminator whose operands are all handles, as they are given.
fn terminator<'py>(this: This<'_, 'py>, opcode: Opcode, args: &[Arg]) -> Answer<'py> {
    emit_rare(this, opcode.name(), b"", &mut |site| {
        let mut operands = Operands::new();
        site.extend(&mut operands, args)?;
        site.rare_inst(opcode, Type::VOID, &operands, Detail::None)
    })
}

/// An instruction whose first operand is a pad, or `none`.
fn within_pad<'py>(
    this: This<'_, 'py>,
    opcode: Opcode,
    parent: &Arg,
    rest: &[Arg],
    detail: Detail,
    name: &[u8],
) -> Answer<'py> {
    emit_rare(this, opcode.name(), name, &mut |site| {
        let mut operands = Operands::new();
        operands.push(match parent.given() {
            Some(parent) => site.value(parent)?,
            None => Operand { value: site.ctx.zero(Type::TOKEN), ty: Type::TOKEN },
        });
        site.extend(&mut operands, rest)?;
        site.rare_inst(opcode, Type::VOID, &operands, detail)
    })
}

methods! { METHODS for PyBuilder as this:
    /// Returns `value`, or nothing from a `void` function.
    ret(value: Given = None) {
        emit(this, Opcode::Ret, b"", #[inline(always)] move |site| {
            if value.is_none() {
                return site.apart(|site| site.rare_inst(Opcode::Ret, Type::VOID, &[], Detail::None));
            }
            let ty = site.ctx.signature_of(site.function()).ret;
            let value = site.value_as(value, ty, Fit::Loose)?;
            site.inst(Opcode::Ret, Type::VOID, &[value], Flags::NONE, Detail::None)
        })
    }

    /// Jumps to `block`.
    br(block: Given) {
        emit(this, Opcode::Br, b"", #[inline(always)] move |site| {
            let block = site.value(block)?;
            site.inst(Opcode::Br, Type::VOID, &[block], Flags::NONE, Detail::None)
        })
    }

    /// Jumps to `then` if `condition` holds, else to `otherwise`.
    cond_br(condition: Given, then: Given, otherwise: Given) {
        emit(this, Opcode::Br, b"", #[inline(always)] move |site| {
            let operands = [site.value(condition)?, site.value(then)?, site.value(otherwise)?];
            site.inst(Opcode::Br, Type::VOID, &operands, Flags::NONE, Detail::None)
        })
    }

    /// Jumps to the block of the `(constant, block)` case that equals `value`, else to `default`.
    switch(value: Arg, default: Arg, cases: OptionalObject = None) {
        let mut pairs: Vec<(Arg, Arg)> = Vec::new();
        if let Some(cases) = cases {
            for_each_item(cases, "switch", |case| {
                let [constant, block] = pair(case, "switch")?;
                pairs.push((constant.extract()?, block.extract()?));
                Ok(())
            })?;
        }
        emit_rare(this, "switch", b"", &mut |site| {
            let mut operands = vec![site.value(&value)?, site.value(&default)?];
            for (constant, block) in &pairs {
                operands.extend([site.value_as(constant, operands[0].ty, Fit::Loose)?, site.value(block)?]);
            }
            site.rare_inst(Opcode::Switch, Type::VOID, &operands, Detail::None)
        })
    }

    /// Jumps to `address`, which is that of one of `blocks`.
    indirectbr(address: Arg, blocks: Object) {
        let mut args = items(blocks, "indirectbr")?;
        args.insert(0, address);
        terminator(this, Opcode::IndirectBr, &args)
    }

    /// Promises that no path comes here.
    unreachable() {
        terminator(this, Opcode::Unreachable, &[])
    }

    /// Lets the exception that a `landingpad` gave go on to the caller.
    resume(value: Arg) {
        terminator(this, Opcode::Resume, &[value])
    }

    /// Receives an exception. A clause that is an array is a `filter`, and any other a `catch`.
    landingpad(r#type: Arg, clauses: OptionalObject = None; cleanup: bool = False, name: Utf8 = "") {
        let clauses = optional_items(clauses, "landingpad")?;
        emit_rare(this, "landingpad", &name, &mut |site| {
            let mut operands = Operands::new();
            site.extend(&mut operands, &clauses)?;
            let ty = site.ty(&r#type)?;
            site.rare_inst(Opcode::LandingPad, ty, &operands, Detail::LandingPad { cleanup })
        })
    }

    /// Offers an exception to each of `handlers`, then to `unwind` or the caller.
    catchswitch(parent_pad: Arg, handlers: Object; unwind: Arg = None, name: Utf8 = "") {
        let (mut blocks, unwinds) = (items(handlers, "catchswitch")?, unwind.given().is_some());
        blocks.extend(unwinds.then_some(unwind));
        within_pad(this, Opcode::CatchSwitch, &parent_pad, &blocks, Detail::CatchSwitch { unwinds }, &name)
    }

    /// Starts a handler of the `catchswitch` that is `parent_pad`.
    catchpad(parent_pad: Arg, args: OptionalObject = None; name: Utf8 = "") {
        let args = optional_items(args, "catchpad")?;
        within_pad(this, Opcode::CatchPad, &parent_pad, &args, Detail::None, &name)
    }

    /// Starts a cleanup.
    cleanuppad(parent_pad: Arg = None, args: OptionalObject = None; name: Utf8 = "") {
        let args = optional_items(args, "cleanuppad")?;
        within_pad(this, Opcode::CleanupPad, &parent_pad, &args, Detail::None, &name)
    }

    /// Ends a handler and goes on in `block`.
    catchret(pad: Arg, block: Arg) {
        terminator(this, Opcode::CatchRet, &[pad, block])
    }

    /// Ends a cleanup and unwinds to `unwind` or the caller.
    cleanupret(pad: Arg; unwind: Arg = None) {
        let count = 1 + usize::from(unwind.given().is_some());
        terminator(this, Opcode::CleanupRet, &[pad, unwind][..count])
    }
}
