//! `Builder.intrinsic`.

use smallvec::SmallVec;

use super::{PyBuilder, Site, fast_math_flags};
use crate::python::prelude::*;
use crate::python::support::args::items;

/// The values first, since they decide the types of the Python numbers.
fn operands(
    site: &mut Site,
    intrinsic: Intrinsic,
    args: &[Arg],
    result: Option<Type>,
) -> Result<SmallVec<[Value; 8]>> {
    intrinsic.check_argument_count(args.len())?;
    let mut known = SmallVec::<[Option<Type>; 8]>::new();
    for arg in args {
        known.push(if arg.is_handle() {
            Some(site.get(arg).map(|value| site.type_of(value))?)
        } else {
            None
        });
    }
    let fit = if intrinsic.is_signed() { Fit::Signed } else { Fit::Loose };
    let operand = |(index, arg): (usize, &Arg)| {
        if arg.is_handle() {
            return site.value(arg);
        }
        let ty = site.builder.intrinsic_parameter_type(intrinsic, index, &known, result)?;
        let untyped = || {
            error!(
                Type,
                "nothing gives argument ",
                index,
                " a type, so expected a value, got ",
                arg.describe()
            )
        };
        let ty = ty.ok_or_else(untyped)?;
        site.operand(arg, ty, if ty == Type::I1 { Fit::Loose } else { fit })
    };
    args.iter().enumerate().map(operand).collect()
}

#[pymethods]
impl PyBuilder {
    /// Calls a target-independent intrinsic, named without `llvm.` and without types: `"sqrt"`,
    /// `"sadd.with.overflow"`. It is declared on first use, and takes the arguments that LLVM lists.
    ///
    /// `type` is the type of the result, for those whose arguments leave it open, such as `"fptosi.sat"`.
    #[pyo3(signature = (intrinsic, args, *, r#type = Arg::None, fast_math = None, name = Str::EMPTY))]
    fn intrinsic<'py>(
        &self,
        py: Python<'py>,
        intrinsic: Str,
        args: &Bound<'py, PyAny>,
        r#type: Arg,
        fast_math: Option<&Bound<'py, PyAny>>,
        name: Str,
    ) -> Reply<'py> {
        let (args, flags) = (items(args, "intrinsic")?, fast_math_flags(fast_math, "intrinsic")?);
        self.emit(py, "intrinsic", &name, &mut |site| {
            let result = r#type.given().map(|ty| site.get(ty)).transpose()?;
            let intrinsic = Intrinsic::parse(&intrinsic)?;
            let may_be_named = !intrinsic.results().is_empty();
            ensure!(may_be_named || name.is_empty(), Value, intrinsic.name(), " has no result to name");
            let operands =
                operands(site, intrinsic, &args, result).map_err(|error| error.within(intrinsic.name()))?;
            site.builder.intrinsic_with(intrinsic, &operands, result, flags.clone()?)
        })
    }
}
