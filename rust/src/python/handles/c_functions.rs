//! `Module.declare` and `Function.c_entry`.

use pyo3::types::PyString;

use crate::python::prelude::*;
use crate::python::support::args::for_each_item;
use crate::target::abi::{Unsigned, add_c_entry, declare_c};

/// A mistake in an item is raised later, under the context.
fn read_unsigned(given: Option<&Bound<'_, PyAny>>) -> PyResult<Result<Unsigned>> {
    let (mut result, mut positions) = (false, Vec::new());
    if let Some(given) = given {
        for_each_item(given, "unsigned", |item| {
            match item.cast::<PyString>().ok().map(|word| word.to_string_lossy()) {
                Some(word) if word == "result" => result = true,
                Some(word) => positions.push(Err(error!(
                    Value,
                    "unsigned: expected a parameter's position or \"result\", got ",
                    word.as_bytes()
                ))),
                None => {
                    let position = item.extract::<Arg>()?.count::<u32>("a parameter's position");
                    positions.push(position.map(|it| it as usize).map_err(|error| error.within("unsigned")));
                }
            }
            Ok(())
        })?;
    }
    Ok(positions.into_iter().collect::<Result<_>>().map(|positions| Unsigned { result, positions }))
}

#[pymethods]
impl PyIrModule {
    /// The function of that name and type, or else a new declaration.
    ///
    /// With `abi="c"`, the type is as C states it, and the result is a function of that type which calls the C
    /// function as clang would. `unsigned` lists the positions of the unsigned integers, and perhaps `"result"`.
    #[pyo3(signature = (name, r#type, *, abi = None, unsigned = None))]
    fn declare<'py>(
        slf: &Bound<'py, Self>,
        name: Str,
        r#type: Arg,
        abi: Option<Str>,
        unsigned: Option<&Bound<'py, PyAny>>,
    ) -> Reply<'py> {
        let unsigned = read_unsigned(unsigned)?;
        slf.make(|ctx, module| {
            let (ty, unsigned) = (ctx.get(&r#type)?, unsigned?);
            let Some(abi) = abi else {
                ensure!(unsigned == Unsigned::default(), Value, "unsigned= needs abi=\"c\"");
                return ctx.declare(module, &name, ty);
            };
            ensure!(&*abi == b"c", Value, "unknown abi ", &*abi, "; expected \"c\" or None");
            declare_c(ctx, module, &name, ty, unsigned)
        })
    }
}

#[pymethods]
impl PyFunction {
    /// A new function of that name for C to call, which calls this one. This one's type is as C states it.
    ///
    /// `unsigned` lists the positions of the unsigned integers, and perhaps `"result"`.
    #[pyo3(signature = (name, *, unsigned = None))]
    fn c_entry<'py>(slf: &Bound<'py, Self>, name: Str, unsigned: Option<&Bound<'py, PyAny>>) -> Reply<'py> {
        let unsigned = read_unsigned(unsigned)?;
        slf.make(|ctx, function| add_c_entry(ctx, function, &name, unsigned?))
    }
}
