//! The built-in passes. `irpy._optimize` has checked the options, and verified the target.

use crate::passes::{self, Pass};
use crate::python::prelude::*;
use crate::python::support::watch;
use crate::target::assume_layout;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(_level_passes, module)?)?;
    module.add_function(wrap_pyfunction!(_assume_host_layout, module)?)?;
    module.add_function(wrap_pyfunction!(_is_optimizable, module)?)?;
    module.add_function(wrap_pyfunction!(_vectorize_loops, module)?)?;
    module.add_function(wrap_pyfunction!(_run_passes, module)?)
}

#[pyfunction]
fn _level_passes(opt_level: u8) -> Vec<&'static str> {
    passes::level(opt_level).iter().map(|pass| pass.name()).collect()
}

#[pyfunction]
fn _assume_host_layout(module: &Bound<'_, PyIrModule>) -> PyResult<()> {
    module.with(Mode::Edit, |ctx, module| {
        assume_layout(ctx, module, DataLayout::host);
        Ok(())
    })
}

#[pyfunction]
fn _is_optimizable(function: &Bound<'_, PyFunction>) -> PyResult<bool> {
    function.with(Mode::Read, |ctx, function| Ok(passes::is_optimizable(ctx, function)))
}

/// Runs `loop-vectorize`. Gives each loop's header and turns at once, and why it was left alone.
#[pyfunction]
fn _vectorize_loops<'py>(module: &Bound<'py, PyIrModule>) -> Reply<'py> {
    module.reply(Mode::Edit, |ctx, module| {
        let layout = ctx[module].props.data_layout.clone();
        let functions: Vec<Global> =
            ctx.functions(module).filter(|&it| passes::is_optimizable(ctx, it)).collect();
        let remarks = functions.into_iter().flat_map(|it| passes::vectorize_loops(ctx, &layout, it));
        let rows = remarks.map(|it| match it.outcome {
            Ok(turns) => ((it.header, turns), (None, None)),
            Err(refusal) => ((it.header, 1), (Some(refusal.reason), refusal.cause)),
        });
        Ok(rows.collect::<Vec<_>>())
    })
}

#[pyfunction]
fn _run_passes(target: &Bound<'_, PyAny>, names: Vec<String>) -> PyResult<()> {
    let run = |ctx: &mut Context, module, only| {
        let list = names.iter().map(|name| Pass::parse(name.as_bytes())).collect::<Result<Vec<_>>>()?;
        ctx.check_no_detached_users(module, only)?;
        ctx.atomically(|ctx| {
            let own = ctx[module].props.data_layout.clone();
            assume_layout(ctx, module, DataLayout::host);
            passes::run(ctx, module, only, &list)?;
            watch::last_look();
            ctx.edit_module(module, |props| props.data_layout = own);
            Ok(())
        })
    };
    match target.cast::<PyFunction>() {
        Ok(function) => function.with_gil_released(Mode::Edit, |ctx, function| {
            let module = ctx[function].module;
            run(ctx, module, Some(function))
        }),
        Err(_) => {
            target.cast::<PyIrModule>()?.with_gil_released(Mode::Edit, |ctx, module| run(ctx, module, None))
        }
    }
}
