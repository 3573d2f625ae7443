//! Modules from text or bitcode and back: `parse`, `save`, `bitcode`, `parse_type` and pickling.

use pyo3::types::PyBytes;

use crate::python::prelude::*;
use crate::python::support::errors::{Failure, raise, wrong_object};
use crate::python::support::output::{Capture, bytes_object};
use crate::python::support::watch::apart;
use crate::text::{self, ParseError, ParseOptions, Snapshot};
use crate::{bitcode, verify};

/// Rises whenever an older pickle would be misread.
const PICKLE_VERSION: u32 = 1;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(parse, module)?)?;
    module.add_function(wrap_pyfunction!(_is_bitcode, module)?)?;
    module.add_function(wrap_pyfunction!(_locate_faults, module)?)?;
    module.add_function(wrap_pyfunction!(_unpickle_module, module)?)
}

fn parse_error(py: Python<'_>, error: ParseError) -> PyErr {
    raise(py, "ParseError", (error.to_string(), error.line, error.column))
}

pub fn adopt(py: Python<'_>, (ctx, module): (Context, Module)) -> Reply<'_> {
    let output = module.capture(&ctx);
    output.build(&Bound::new(py, PyContext::holding(ctx))?)
}

/// Reads LLVM's text, a `str` or `bytes`, or its bitcode, into `context` or a fresh one. The module is not verified.
///
/// A `ParseError` calls the input `name`, and leaves the context as it was.
#[pyfunction]
#[pyo3(signature = (text, *, context = None, name = Str::of("<string>")))]
fn parse<'py>(text: &Bound<'py, PyAny>, context: Option<Bound<'py, PyContext>>, name: Str) -> Reply<'py> {
    let py = text.py();
    if !text.is_instance_of::<pyo3::types::PyString>() && !text.is_instance_of::<PyBytes>() {
        return Err(wrong_object(
            "parse: expected text as a str or bytes, or bitcode as bytes (load() reads a file)",
            text,
        ));
    }
    let source = Str::or_bytes(text)?;
    let is_bitcode = bitcode::is_bitcode(&source);
    let Some(context) = context else {
        let parsed = apart(py, || match is_bitcode {
            true => bitcode::read_fresh(&source, &name),
            false => text::parse_fresh(&source, ParseOptions { file: &name, ..ParseOptions::default() }),
        })?;
        return adopt(py, parsed.map_err(|error| parse_error(py, error))?);
    };
    let parsed = context.with_gil_released(Mode::Edit, |ctx, ()| {
        let read = if is_bitcode { bitcode::read_module } else { text::parse_module };
        Ok(read(ctx, &source, &name).map(|module| module.capture(ctx)))
    })?;
    parsed.map_err(|error| parse_error(py, error))?.build(&context)
}

#[pyfunction]
fn _is_bitcode(data: &[u8]) -> bool {
    bitcode::is_bitcode(data)
}

/// What the verifier finds in `text`, with `file:line:column` before each fault.
#[pyfunction]
fn _locate_faults(py: Python<'_>, text: &[u8], name: Str) -> PyResult<Vec<String>> {
    let faults = apart(py, || verify::verify_text(text, &name))?;
    Ok(faults.iter().map(ParseError::to_string).collect())
}

type Pickled<'py> = (Bound<'py, PyBytes>, Bound<'py, PyBytes>, Vec<usize>, Vec<(usize, usize)>);

#[pyfunction]
fn _unpickle_module<'py>(version: u32, state: &Bound<'py, PyAny>) -> Reply<'py> {
    let py = state.py();
    if version != PICKLE_VERSION {
        let message = format!(
            "this module was pickled in format {version}, and this irpy reads format {PICKLE_VERSION}"
        );
        return Err(Failure::Message(ErrorKind::Value, message).raise(py));
    }
    let (name, text, buffers, edges): Pickled = state.extract()?;
    let snapshot =
        Snapshot { name: name.as_bytes().to_vec(), text: text.as_bytes().to_vec(), buffers, edges };
    let restored = apart(py, || snapshot.restore())?;
    adopt(
        py,
        restored.map_err(|error| {
            Failure::Message(error.kind(), text::render(&Context::new(), &error)).raise(py)
        })?,
    )
}

#[pymethods]
impl PyIrModule {
    /// Its bitcode, as LLVM 22 reads it. The module need not be valid, but every block must end in a terminator.
    fn bitcode<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyBytes>> {
        let bytes = slf.with_gil_released(Mode::Read, |ctx, module| bitcode::write_module(ctx, module))?;
        bytes_object(slf.py(), &bytes)
    }

    /// Writes its text to a file, or its bitcode if the path ends in `.bc`. The file is replaced whole or not at all.
    fn save(slf: &Bound<'_, Self>, path: &Bound<'_, PyAny>) -> PyResult<()> {
        let files = slf.py().import("irpy._files")?;
        let content = if files.call_method1("names_bitcode", (path,))?.is_truthy()? {
            Self::bitcode(slf)?
        } else {
            let text =
                slf.with_gil_released(Mode::Read, |ctx, module| Ok(text::print_module(ctx, module)))?;
            bytes_object(slf.py(), &text)?
        };
        files.call_method1("replace_file", (path, content)).map(drop)
    }

    fn __reduce__<'py>(slf: &Bound<'py, Self>) -> PyResult<(Bound<'py, PyAny>, (u32, Pickled<'py>))> {
        let py = slf.py();
        let Snapshot { name, text, buffers, edges } =
            slf.with_gil_released(Mode::Read, |ctx, module| Snapshot::of(ctx, module))?;
        let state = (PyBytes::new(py, &name), bytes_object(py, &text)?, buffers, edges);
        Ok((py.import("irpy._core")?.getattr("_unpickle_module")?, (PICKLE_VERSION, state)))
    }
}

#[pymethods]
impl PyContext {
    /// The type that LLVM writes so, such as `"<4 x i32>"`. A `%name` is one of this context's structs.
    fn parse_type<'py>(slf: &Bound<'py, Self>, text: Str) -> Reply<'py> {
        let parsed =
            slf.with(Mode::Read, |ctx, ()| Ok(text::parse_type(ctx, &text).map(|ty| ty.capture(ctx))))?;
        parsed.map_err(|error| parse_error(slf.py(), error))?.build(slf)
    }
}
