//! Terminators and exception pads.

use super::{OptionalObject, PyBuilder, Site};
use crate::python::prelude::*;
use crate::python::support::args::{for_each_item, items, optional_items, pair};

impl PyBuilder {
    /// A terminator whose operands are all handles, as they are given.
    fn terminator<'py>(&self, py: Python<'py>, opcode: Opcode, args: &[Arg]) -> Reply<'py> {
        self.emit(py, opcode.name(), b"", &mut |site| {
            let mut operands = smallvec::SmallVec::<[Value; 4]>::new();
            site.extend(&mut operands, args)?;
            site.builder.terminate(opcode, &operands).map(Value::from)
        })
    }

    /// An instruction whose first operand is a pad, or `none`.
    fn within_pad<'py>(
        &self,
        py: Python<'py>,
        opcode: Opcode,
        parent: &Arg,
        rest: &[Arg],
        detail: Detail,
        name: &[u8],
    ) -> Reply<'py> {
        self.emit(py, opcode.name(), name, &mut |site| {
            let mut operands = vec![parent_pad(site, parent)?];
            site.extend(&mut operands, rest)?;
            site.inst(opcode, Type::VOID, &operands, detail)
        })
    }
}

fn parent_pad(site: &mut Site, parent: &Arg) -> Result<Value> {
    match parent.given() {
        Some(parent) => site.value(parent),
        None => Ok(site.builder.ctx.zero(Type::TOKEN)),
    }
}

#[pymethods]
impl PyBuilder {
    /// Returns `value`, or nothing from a `void` function.
    #[pyo3(signature = (value = Arg::None))]
    fn ret<'py>(&self, py: Python<'py>, value: Arg) -> Reply<'py> {
        self.emit(py, "ret", b"", &mut |site| {
            let ty = site.builder.ctx.signature_of(site.builder.function()?).ret;
            let value = value.given().map(|value| site.operand(value, ty, Fit::Loose)).transpose()?;
            site.builder.ret(value).map(Value::from)
        })
    }

    /// Jumps to `block`.
    fn br<'py>(&self, py: Python<'py>, block: Arg) -> Reply<'py> {
        self.terminator(py, Opcode::Br, &[block])
    }

    /// Jumps to `then` if `condition` holds, else to `otherwise`.
    fn cond_br<'py>(&self, py: Python<'py>, condition: Arg, then: Arg, otherwise: Arg) -> Reply<'py> {
        self.terminator(py, Opcode::Br, &[condition, then, otherwise])
    }

    /// Jumps to the block of the `(constant, block)` case that equals `value`, else to `default`.
    #[pyo3(signature = (value, default, cases = None))]
    fn switch<'py>(&self, py: Python<'py>, value: Arg, default: Arg, cases: OptionalObject) -> Reply<'py> {
        let mut pairs: Vec<(Arg, Arg)> = Vec::new();
        if let Some(cases) = cases {
            for_each_item(cases, "switch", |case| {
                let [constant, block] = pair(case, "switch")?;
                pairs.push((constant.extract()?, block.extract()?));
                Ok(())
            })?;
        }
        self.emit(py, "switch", b"", &mut |site| {
            let mut operands = vec![site.value(&value)?, site.value(&default)?];
            for (constant, block) in &pairs {
                operands.extend([
                    site.operand(constant, site.type_of(operands[0]), Fit::Loose)?,
                    site.value(block)?,
                ]);
            }
            site.builder.terminate(Opcode::Switch, &operands).map(Value::from)
        })
    }

    /// Jumps to `address`, which is that of one of `blocks`.
    fn indirectbr<'py>(&self, py: Python<'py>, address: Arg, blocks: &Bound<'py, PyAny>) -> Reply<'py> {
        let mut args = items(blocks, "indirectbr")?;
        args.insert(0, address);
        self.terminator(py, Opcode::IndirectBr, &args)
    }

    /// Promises that no path comes here.
    fn unreachable<'py>(&self, py: Python<'py>) -> Reply<'py> {
        self.terminator(py, Opcode::Unreachable, &[])
    }

    /// Lets the exception that a `landingpad` gave go on to the caller.
    fn resume<'py>(&self, py: Python<'py>, value: Arg) -> Reply<'py> {
        self.terminator(py, Opcode::Resume, &[value])
    }

    /// Receives an exception. A clause that is an array is a `filter`, and any other a `catch`.
    #[pyo3(signature = (r#type, clauses = None, *, cleanup = false, name = Str::EMPTY))]
    fn landingpad<'py>(
        &self,
        py: Python<'py>,
        r#type: Arg,
        clauses: OptionalObject,
        cleanup: bool,
        name: Str,
    ) -> Reply<'py> {
        let clauses = optional_items(clauses, "landingpad")?;
        self.emit(py, "landingpad", &name, &mut |site| {
            let mut operands = Vec::new();
            site.extend(&mut operands, &clauses)?;
            site.inst(Opcode::LandingPad, site.get(&r#type)?, &operands, Detail::LandingPad { cleanup })
        })
    }

    /// Offers an exception to each of `handlers`, then to `unwind` or the caller.
    #[pyo3(signature = (parent_pad, handlers, *, unwind = Arg::None, name = Str::EMPTY))]
    fn catchswitch<'py>(
        &self,
        py: Python<'py>,
        parent_pad: Arg,
        handlers: &Bound<'py, PyAny>,
        unwind: Arg,
        name: Str,
    ) -> Reply<'py> {
        let (mut blocks, unwinds) = (items(handlers, "catchswitch")?, unwind.given().is_some());
        blocks.extend(unwinds.then_some(unwind));
        self.within_pad(py, Opcode::CatchSwitch, &parent_pad, &blocks, Detail::CatchSwitch { unwinds }, &name)
    }

    /// Starts a handler of the `catchswitch` that is `parent_pad`.
    #[pyo3(signature = (parent_pad, args = None, *, name = Str::EMPTY))]
    fn catchpad<'py>(&self, py: Python<'py>, parent_pad: Arg, args: OptionalObject, name: Str) -> Reply<'py> {
        self.within_pad(
            py,
            Opcode::CatchPad,
            &parent_pad,
            &optional_items(args, "catchpad")?,
            Detail::None,
            &name,
        )
    }

    /// Starts a cleanup.
    #[pyo3(signature = (parent_pad = Arg::None, args = None, *, name = Str::EMPTY))]
    fn cleanuppad<'py>(
        &self,
        py: Python<'py>,
        parent_pad: Arg,
        args: OptionalObject,
        name: Str,
    ) -> Reply<'py> {
        self.within_pad(
            py,
            Opcode::CleanupPad,
            &parent_pad,
            &optional_items(args, "cleanuppad")?,
            Detail::None,
            &name,
        )
    }

    /// Ends a handler and goes on in `block`.
    fn catchret<'py>(&self, py: Python<'py>, pad: Arg, block: Arg) -> Reply<'py> {
        self.terminator(py, Opcode::CatchRet, &[pad, block])
    }

    /// Ends a cleanup and unwinds to `unwind` or the caller.
    #[pyo3(signature = (pad, *, unwind = Arg::None))]
    fn cleanupret<'py>(&self, py: Python<'py>, pad: Arg, unwind: Arg) -> Reply<'py> {
        let count = 1 + usize::from(unwind.given().is_some());
        self.terminator(py, Opcode::CleanupRet, &[pad, unwind][..count])
    }
}
