//! A module's way through the stages and a generator. `irpy._compiling` has checked the options.

use pyo3::types::PyBytes;

use crate::compile::interface::Needs;
use crate::compile::{self, Artifact, Destination, Generator, Lowered, Plan, Stage};
use crate::python::prelude::*;
use crate::python::run::apart;
use crate::target::Target;
use crate::text::print_module;
use crate::verify::verify_module;

/// A module in a context that no handle shares.
pub struct Private {
    pub ctx: Context,
    pub module: Module,
}

impl Private {
    /// A copy, taken while the module was valid.
    pub fn verified_copy(module: &Bound<'_, PyIrModule>) -> PyResult<Private> {
        loop {
            let copy = |state: &mut State, id| {
                verify_module(state, id).is_empty().then(|| state.extract_module(id)).transpose()
            };
            match module.with_gil_released(Mode::Read, copy)? {
                Some((ctx, module)) => return Ok(Private { ctx, module }),
                // This raises, unless another thread has mended the module meanwhile.
                None => module.call_method0("verify")?,
            };
        }
    }

    pub fn apart<T: Send>(
        &mut self,
        py: Python<'_>,
        work: impl FnOnce(&mut Context, Module) -> Result<T> + Send,
    ) -> PyResult<T> {
        let module = self.module;
        apart(py, &mut self.ctx, |ctx| work(ctx, module))
    }

    /// Runs the plan's stages, and prints the module after those that are named.
    fn lower(&mut self, py: Python<'_>, plan: &Plan, print_after: &[String]) -> PyResult<Lowered> {
        let mut dumps = Vec::new();
        let outcome = self.apart(py, |ctx, module| {
            let stages = plan.stages();
            let shown =
                print_after.iter().map(|name| stage_among(&stages, name)).collect::<Result<Vec<_>>>()?;
            compile::lower(ctx, module, plan, &stages, &mut |stage, ctx| {
                if shown.contains(&stage) {
                    let text = String::from_utf8_lossy(&print_module(ctx, module)).into_owned();
                    dumps.push(format!("; *** after {} ***\n{text}\n", stage.name()));
                }
            })
        });
        for dump in dumps {
            py.import("sys")?.getattr("stderr")?.call_method1("write", (dump,))?;
        }
        outcome
    }

    fn text<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.apart(py, |ctx, module| Ok(print_module(ctx, module)))?))
    }

    pub fn artifact(
        mut self,
        py: Python<'_>,
        plan: &Plan,
        needs: Needs,
        print_after: &[String],
    ) -> PyResult<Artifact> {
        let lowered = self.lower(py, plan, print_after)?;
        match plan.generator {
            Generator::Cranelift => self.apart(py, |ctx, module| lowered.generate(ctx, module, plan, needs)),
            Generator::Llvm => {
                let object = llvm(py)?.call_method1("program_object", (self.text(py)?, plan.opt_level))?;
                Ok(lowered.with_object(object.cast::<PyBytes>()?.as_bytes().into(), plan, needs))
            }
        }
    }

    /// The machine code of each function of the interface, as text.
    pub fn assembly(mut self, py: Python<'_>, plan: &Plan) -> PyResult<Vec<String>> {
        let lowered = self.lower(py, plan, &[])?;
        match plan.generator {
            Generator::Cranelift => self.apart(py, |ctx, module| lowered.assembly(ctx, module, plan)),
            Generator::Llvm => {
                let name = |&function: &Global| String::from_utf8_lossy(self.ctx.name(function)).into_owned();
                let names: Vec<String> = lowered.exported_functions(&self.ctx).iter().map(name).collect();
                llvm(py)?.call_method1("program_assembly", (self.text(py)?, plan.opt_level, names))?.extract()
            }
        }
    }
}

pub fn llvm(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    py.import("irpy._llvm")
}

fn stage_among(stages: &[Stage], name: &str) -> Result<Stage> {
    let stage = Stage::parse(name.as_bytes())?;
    let names = || stages.iter().map(|stage| stage.name()).collect::<Vec<_>>().join(", ");
    ensure!(
        stages.contains(&stage),
        Value,
        "the stage ",
        stage.name(),
        " does not run with these options; these do: ",
        names()
    );
    Ok(stage)
}

pub fn generator_named(backend: &str) -> Generator {
    Generator::from_name(backend.as_bytes()).unwrap_or(Generator::Cranelift)
}

#[pyfunction]
pub fn _object_code<'py>(
    module: &Bound<'py, PyIrModule>,
    backend: &str,
    triple: Option<String>,
    cpu: String,
    features: String,
    opt_level: u8,
    print_after: Vec<String>,
) -> Reply<'py> {
    let (py, generator, mut copy) = (module.py(), generator_named(backend), Private::verified_copy(module)?);
    let own = String::from_utf8_lossy(&copy.ctx[copy.module].props.triple).into_owned();
    let triple = triple.or(Some(own).filter(|own| !own.is_empty())).unwrap_or_else(|| host_triple().into());
    let mut target = Target { layout: DataLayout::usual(&triple), triple, cpu, features };
    if generator == Generator::Llvm {
        let layout: String = llvm(py)?
            .call_method1("data_layout", (&target.triple, &target.cpu, &target.features))?
            .extract()?;
        target.layout = copy
            .apart(py, |_, _| DataLayout::parse(layout.as_bytes()).map_err(|it| error!(Unsupported, it)))?;
    }
    let plan = Plan { generator, opt_level, target, destination: Destination::ObjectFile };
    let lowered = copy.lower(py, &plan, &print_after)?;
    match generator {
        Generator::Cranelift => {
            let bytes = copy.apart(py, |ctx, module| compile::object_file(ctx, module, &plan, &lowered))?;
            Ok(PyBytes::new(py, &bytes).into_any())
        }
        Generator::Llvm => {
            let Target { triple, cpu, features, .. } = plan.target;
            llvm(py)?.call_method1("file_object", (copy.text(py)?, opt_level, triple, cpu, features))
        }
    }
}

/// A copy of the module after `layout` and the stages named, as they run for a checked program.
#[pyfunction]
pub fn _lower<'py>(
    module: &Bound<'py, PyIrModule>,
    names: Vec<String>,
    opt_level: u8,
    checked: bool,
) -> Reply<'py> {
    let (py, mut copy) = (module.py(), Private::verified_copy(module)?);
    copy.apart(py, |ctx, module| {
        let named = names.iter().map(|name| Stage::parse(name.as_bytes()));
        let stages = [Ok(Stage::Layout)].into_iter().chain(named).collect::<Result<Vec<_>>>()?;
        let is_in_order = stages[1..].is_sorted_by(|a, b| a < b);
        ensure!(is_in_order, Value, "expected each stage once, in this order: ", Stage::WORDS.join(", "));
        let destination = Destination::Program { checked, debug: false, supplies: Vec::new() };
        let plan = Plan { generator: Generator::Cranelift, opt_level, target: Target::host(), destination };
        compile::lower(ctx, module, &plan, &stages, &mut |_, _| {}).map(drop)
    })?;
    crate::python::handles::text::adopt(py, (copy.ctx, copy.module))
}
