//! `Builder.intrinsic`.

use smallvec::SmallVec;

use super::PyBuilder;
use super::emit::{emit_as, fast_math_flags};
use super::operands::{Operands, Reader};
use crate::python::prelude::*;

/// The values first, since they decide the types of the Python numbers.
#[inline(always)]
fn read_operands(
    site: &mut Reader,
    intrinsic: Intrinsic,
    args: &[Arg],
    result: Option<Type>,
    operands: &mut Operands,
) -> Result<()> {
    intrinsic.check_argument_count(args.len())?;
    for arg in args.iter().filter(|arg| arg.is_handle()) {
        operands.push(site.value(arg)?);
    }
    if operands.len() < args.len() { insert_numbers(site, intrinsic, args, result, operands) } else { Ok(()) }
}

fn insert_numbers(
    site: &mut Reader,
    intrinsic: Intrinsic,
    args: &[Arg],
    result: Option<Type>,
    operands: &mut Operands,
) -> Result<()> {
    let values = std::mem::take(operands);
    let mut values = values.iter();
    let given: SmallVec<[_; 8]> =
        args.iter().map(|arg| if arg.is_handle() { values.next() } else { None }).collect();
    let known: SmallVec<[_; 8]> = given.iter().map(|value| value.map(|value| value.ty)).collect();
    for (index, arg) in args.iter().enumerate() {
        if let Some(&value) = given[index] {
            operands.push(value);
            continue;
        }
        let Some(ty) = site.builder().intrinsic_parameter_type(intrinsic, index, &known, result)? else {
            return Err(error!(
                Type,
                "nothing gives argument ",
                index,
                " a type, so expected a value, got ",
                arg.describe()
            ));
        };
        let fit = if intrinsic.is_signed() && ty != Type::I1 { Fit::Signed } else { Fit::Loose };
        operands.push(site.number(arg, ty, fit)?);
    }
    Ok(())
}

methods! { METHODS for PyBuilder as this:
    /// Calls a target-independent intrinsic, named without `llvm.` and without types: `"sqrt"`,
    /// `"sadd.with.overflow"`. It is declared on first use, and takes the arguments that LLVM lists.
    ///
    /// `type` is the type of the result, for those whose arguments leave it open, such as `"fptosi.sat"`.
    intrinsic(intrinsic: Utf8, args: Object; r#type: Arg = None, fast_math: OptionalObject = None, name: Utf8 = "") {
        let mut room = Items::default();
        let given = room.read(args, "intrinsic")?;
        let flags = fast_math_flags(this, fast_math, "intrinsic")?;
        emit_as(this, "intrinsic", Opcode::Call, &name, #[inline(always)] |site| {
            let (result, intrinsic) = (site.optional_ty(&r#type)?, Intrinsic::parse(&intrinsic)?);
            let may_be_named = !intrinsic.results().is_empty();
            ensure!(may_be_named || name.is_empty(), Value, intrinsic.name(), " has no result to name");
            let mut operands = Operands::new();
            read_operands(site, intrinsic, given, result, &mut operands)
                .map_err(|error| error.within(intrinsic.name()))?;
            site.intrinsic(intrinsic, &mut operands, result, flags)
        })
    }
}
