//! `CompiledFunction`: checks and converts the arguments, runs the code, converts the result.

use std::sync::Arc;

use pyo3::types::{PyFrozenSet, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use super::convert::{Converter, Refusal, quick_object, quick_word, to_object};
use super::lifetimes::{Call, Source};
use super::program::{Loaded, PyProgram};
use super::symbols::prototypes::prototype;
use super::{apart, stop_to_error};
use crate::compile::interface::{Parameter, Shape, ShapeKind, Signature};
use crate::engine::{Datum, Entry, ForeignEntry};
use crate::python::prelude::*;
use crate::python::support::errors::raise;
use crate::python::support::output::decode;
use crate::runtime::{ArrayScope, Stop};

/// The frame of a call that takes the short way.
const QUICK_WORDS: usize = 16;

/// A function of a `Program`, which it keeps alive. Call it with positional arguments.
#[pyclass(frozen, immutable_type, weakref, module = "irpy", name = "CompiledFunction")]
pub struct PyCompiledFunction {
    /// Present if this is machine code, and each argument and the result is one word. It is dropped before
    /// the program, which must be the last to hold the code.
    quick: Option<Entry>,
    /// The program that it belongs to.
    #[pyo3(get)]
    pub program: Py<PyProgram>,
    symbol: Text,
    pub signature: Arc<Signature>,
    prints: bool,
    returns_pointers: bool,
}

impl PyCompiledFunction {
    pub fn new(program: &Bound<'_, PyProgram>, symbol: Text, signature: Arc<Signature>) -> Self {
        let native = program.get().loaded.native();
        let is_word = |shape: &Shape| shape.item_count().is_none() && shape.size <= 8;
        let is_quick = signature.parameters.len() <= QUICK_WORDS
            && signature.parameters.iter().all(|parameter| is_word(&parameter.shape))
            && is_word(&signature.result)
            && !signature.result.has_pointer();
        Self {
            quick: native.filter(|_| is_quick).and_then(|native| native.entry(&symbol)),
            program: program.clone().unbind(),
            prints: native.is_some_and(|native| native.prints()),
            returns_pointers: signature.result.has_pointer(),
            symbol,
            signature,
        }
    }

    /// Present if it is machine code.
    pub fn entry(&self) -> Option<Entry> {
        self.program.get().loaded.native()?.entry(&self.symbol)
    }

    fn describe_argument(&self, index: usize) -> String {
        let name = match &*self.signature.parameters[index].name {
            "" => String::new(),
            name => format!(" (%{name})"),
        };
        format!("argument {}{name}", index + 1)
    }

    #[cold]
    fn refuse(&self, py: Python<'_>, index: usize, refusal: Refusal) -> PyErr {
        refusal.at(py, format_args!("@{}, {}", self.signature.name, self.describe_argument(index)))
    }

    /// A trap about a buffer says which argument that was.
    #[cold]
    fn failure(&self, arguments: &Bound<'_, PyTuple>, mut stop: Stop) -> PyErr {
        if let Stop::Trap(trap) = &mut stop
            && let Some(span) = trap.object.clone()
        {
            let is_it = |(object, parameter): (&Bound<'_, PyAny>, &Parameter)| {
                let mut converter = Converter::default();
                parameter.shape.has_pointer()
                    && converter.argument(object, parameter).is_ok()
                    && converter.views.iter().any(|view| !view.is_pointer && view.span == span)
            };
            if let Some(index) = arguments.as_slice().iter().zip(&self.signature.parameters).position(is_it) {
                let name = &self.signature.name;
                trap.message += &format!("\n  the object is {} of @{name}", self.describe_argument(index));
            }
        }
        stop_to_error(arguments.py(), stop)
    }

    #[cold]
    fn wrong_count(&self, py: Python<'_>, given: usize) -> PyErr {
        let Signature { name, text, parameters, .. } = &*self.signature;
        let plural = if parameters.len() == 1 { "" } else { "s" };
        let message =
            format!("@{name}: expected {} argument{plural} for {text}, got {given}", parameters.len());
        raise(py, "IRTypeError", (message,))
    }

    #[inline]
    fn call_quickly<'py>(
        &self,
        entry: &Entry,
        arguments: &Bound<'py, PyTuple>,
        converter: &mut Converter,
    ) -> Reply<'py> {
        let (py, signature) = (arguments.py(), &*self.signature);
        let mut frame = [0; 2 * QUICK_WORDS];
        for (index, (object, parameter)) in arguments.as_slice().iter().zip(&signature.parameters).enumerate()
        {
            frame[index] = match quick_word(object, &parameter.shape) {
                Some(word) => word,
                None if matches!(parameter.shape.kind, ShapeKind::Pointer) => {
                    let pointer = converter
                        .pointer(object, Some(parameter))
                        .map_err(|it| self.refuse(py, index, it))?;
                    frame[signature.argument_records / 8 + index] = pointer.object.word() as u64;
                    pointer.address as u64
                }
                None => word_of(object, parameter, converter).map_err(|it| self.refuse(py, index, it))?,
            };
        }
        let mut call = self.program.get().begin_call(py, &mut converter.views)?;
        let outcome = if self.program.get().release_gil {
            py.detach(|| entry.call(&mut frame))
        } else {
            entry.call(&mut frame)
        };
        outcome.map_err(|stop| self.failure(arguments, stop))?;
        match quick_object(py, frame[0], &signature.result, signature.unsigned_result) {
            Some(result) => Ok(result),
            None => self.result(py, &mut call, &Datum::read(&signature.result, &frame[0].to_le_bytes())),
        }
    }

    fn result<'a, 'py>(&'a self, py: Python<'py>, call: &mut Call<'a, 'py>, datum: &Datum) -> Reply<'py> {
        let program = self.program.get();
        let mut source = Source::new(py, program.keeper().get());
        if self.returns_pointers {
            source = call.source(&self.signature.returned_arrays)?;
            program.add_stored(&mut source);
        }
        to_object(&source, datum, &self.signature.result, self.signature.unsigned_result)
    }

    fn data(&self, arguments: &Bound<'_, PyTuple>, converter: &mut Converter) -> PyResult<Vec<Datum>> {
        let py = arguments.py();
        let convert = |(index, (object, parameter))| {
            let earlier = converter.views.len();
            let datum = converter.argument(object, parameter).map_err(|it| self.refuse(py, index, it));
            converter.views[earlier..].iter_mut().for_each(|view| view.argument = index as u32);
            datum
        };
        arguments.as_slice().iter().zip(&self.signature.parameters).enumerate().map(convert).collect()
    }

    fn call_engine<'py>(&self, arguments: &Bound<'py, PyTuple>, converter: &mut Converter) -> Reply<'py> {
        let (py, program, data) = (arguments.py(), self.program.get(), self.data(arguments, converter)?);
        let mut call = program.begin_call(py, &mut converter.views)?;
        let run = || match &program.loaded {
            Loaded::Interpreted(engine) => Ok(engine.record(&self.symbol, &data, 0)?.result),
            native => native.engine().call(&self.symbol, data),
        };
        let result = if program.release_gil { py.detach(run) } else { run() };
        self.result(py, &mut call, &result.map_err(|stop| self.failure(arguments, stop))?)
    }

    /// The address of a C function that calls this one.
    pub fn foreign_address(&self, py: Python<'_>) -> PyResult<usize> {
        let program = self.program.get();
        let entry = self.entry();
        if let Some(address) = entry.as_ref().and_then(Entry::bare_address) {
            return Ok(address);
        }
        apart(py, &mut Context::new(), |_| {
            let mut entries = program.foreign_entries.lock().ok_or_else(|| {
                error!(Unsupported, "another thread was making a pointer when the process forked")
            })?;
            if !entries.contains_key(&self.symbol) {
                let (engine, signature) = (program.loaded.shared_engine(), self.signature.clone());
                let calls = program.keeper().get().foreign_calls.clone();
                let made = ForeignEntry::new(engine, self.symbol.clone(), entry, signature, calls)?;
                entries.insert(self.symbol.clone(), made);
            }
            Ok(entries[&self.symbol].address())
        })
    }
}

#[inline]
fn word_of(
    object: &Bound<'_, PyAny>,
    parameter: &Parameter,
    converter: &mut Converter,
) -> Result<u64, Refusal> {
    let mut bytes = [0; 8];
    converter.argument(object, parameter)?.write(&parameter.shape, &mut bytes);
    Ok(u64::from_le_bytes(bytes))
}

#[pymethods]
impl PyCompiledFunction {
    #[pyo3(signature = (*args))]
    fn __call__<'py>(&self, args: &Bound<'py, PyTuple>) -> Reply<'py> {
        let py = args.py();
        if args.len() != self.signature.parameters.len() {
            return Err(self.wrong_count(py, args.len()));
        }
        if self.prints {
            super::flush_python_output(py);
        }
        let (mut converter, _arrays) = (self.program.get().converter(), ArrayScope::open());
        match &self.quick {
            Some(entry) => self.call_quickly(entry, args, &mut converter),
            None => self.call_engine(args, &mut converter),
        }
    }

    /// Calls it in the interpreter, and returns a `Run`: the result, and the arbitrary choices behind it.
    /// `choices` is a seed that decides them: 0 takes zeros, 1 all ones, and any other a mixture.
    #[pyo3(signature = (*args, choices = 0))]
    fn run<'py>(&self, args: &Bound<'py, PyTuple>, choices: u64) -> Reply<'py> {
        let (py, program) = (args.py(), self.program.get());
        let Loaded::Interpreted(engine) = &program.loaded else {
            return Err(raise(py, "UnsupportedError", ("only backend=\"interpreter\" records a run",)));
        };
        if args.len() != self.signature.parameters.len() {
            return Err(self.wrong_count(py, args.len()));
        }
        let (mut converter, _arrays) = (program.converter(), ArrayScope::open());
        let data = self.data(args, &mut converter)?;
        let mut call = program.begin_call(py, &mut converter.views)?;
        let record = py
            .detach(|| engine.record(&self.symbol, &data, choices))
            .map_err(|stop| stop_to_error(py, stop))?;
        let result = self.result(py, &mut call, &record.result)?;
        let arbitrary = PyFrozenSet::new(py, record.arbitrary.names())?;
        py.import("irpy._running")?.call_method1("Run", (result, arbitrary, record.instructions))
    }

    /// Its name in the module.
    #[getter]
    fn name(&self) -> &str {
        &self.signature.name
    }

    /// A ctypes function pointer, which keeps the program alive. A call through it that traps gives its
    /// C caller zero, and the `Trap` is raised when that returns to Python.
    #[getter]
    fn pointer<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        let (py, this) = (slf.py(), slf.get());
        let pointer = prototype(py, &this.signature)?.call1((this.foreign_address(py)?,))?;
        pointer.setattr("_function", slf)?;
        Ok(pointer)
    }

    /// Its machine code, as text.
    #[getter]
    fn assembly(&self, py: Python<'_>) -> PyResult<String> {
        self.program.get().assembly(py, &self.symbol)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Reply<'py> {
        let arguments = (&self.program, decode(py, &self.symbol)?);
        Ok((py.import("operator")?.getattr("getitem")?, arguments).into_pyobject(py)?.into_any())
    }

    fn __repr__(&self) -> String {
        format!("<CompiledFunction @{}: {}>", self.signature.name.escape_debug(), self.signature.text)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.program)
    }
}
