//! `SCEV` and its subclasses.

use std::hash::BuildHasher;

use num_bigint::{BigInt, BigUint};
use pyo3::types::{PyDict, PyTuple};
use rustc_hash::FxHashMap;

use super::{PyScalarEvolution, spell};
use crate::analysis::scev::{Kind, Scev, Sign, Solver, Unevaluated};
use crate::python::analysis::analyses::{LoopArg, PyLoop, PyLoopInfo, Snapshot};
use crate::python::prelude::*;
use crate::python::support::errors::{class_name, wrong_object};
use crate::python::support::output::Capture;

/// An expression of a `ScalarEvolution`. Equal ones are one node. It goes stale when its function changes.
#[pyclass(frozen, immutable_type, subclass, module = "irpy", name = "SCEV")]
pub struct PyScev {
    /// The analysis that owns it.
    #[pyo3(get)]
    parent: Py<PyScalarEvolution>,
    found: Found,
}

/// An expression on its way out of the lock.
#[derive(Clone, Copy, PartialEq)]
pub struct Found {
    pub serial: u64,
    pub e: Scev,
    pub kind: Kind,
}

/// An expression as an argument, with the address of its analysis.
#[derive(Clone, Copy)]
pub struct ScevArg {
    found: Found,
    owner_address: usize,
}

impl<'a, 'py> FromPyObject<'a, 'py> for ScevArg {
    type Error = PyErr;

    fn extract(object: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        Ok(object.cast::<PyScev>().map_err(|_| wrong_object("expected a SCEV", &object))?.get().as_arg())
    }
}

impl ScevArg {
    pub fn resolve(self, owner: &PyScalarEvolution, snapshot: &Snapshot) -> Result<Scev> {
        ensure!(
            self.owner_address == std::ptr::from_ref(owner).addr(),
            Value,
            "expected an expression of this ScalarEvolution, got one of another"
        );
        ensure!(
            self.found.serial == snapshot.serial,
            Stale,
            "the function has changed since this expression was made"
        );
        Ok(self.found.e)
    }
}

macro_rules! kinds {
    ($($class:ident $name:tt [$kind:pat] ($($field:literal),*) $doc:tt;)+) => {
        $(
            #[doc = $doc]
            #[pyclass(frozen, immutable_type, extends = PyScev, module = "irpy", name = $name)]
            pub struct $class;
        )+

        pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
            module.add_class::<PyScev>()?;
            $(module.add_class::<$class>()?;)+
            Ok(())
        }

        $(
            #[pymethods]
            impl $class {
                #[classattr]
                fn __match_args__(py: Python<'_>) -> PyResult<Bound<'_, PyTuple>> {
                    PyTuple::new::<&str, _>(py, [$($field),*])
                }
            }
        )+

        impl Found {
            pub fn build<'py>(self, parent: &Bound<'py, PyScalarEvolution>) -> Reply<'py> {
                let base = PyClassInitializer::from(PyScev { parent: parent.clone().unbind(), found: self });
                match self.kind {
                    $($kind => Bound::new(parent.py(), base.add_subclass($class)).map(Bound::into_any),)+
                }
            }
        }
    };
}

kinds! {
    PyScevConstant "SCEVConstant" [Kind::Constant(_)] () "An integer.";
    PyScevTruncate "SCEVTruncate" [Kind::Truncate] ("operand") "The low bits of its operand.";
    PyScevZeroExtend "SCEVZeroExtend" [Kind::Extend(Sign::Unsigned)] ("operand") "Its operand, widened with zeros.";
    PyScevSignExtend "SCEVSignExtend" [Kind::Extend(Sign::Signed)] ("operand") "Its operand, widened with its sign.";
    PyScevPtrToInt "SCEVPtrToInt" [Kind::PtrToInt] ("operand") "The address of a pointer.";
    PyScevAdd "SCEVAdd" [Kind::Add] ("operands") "A sum. A constant comes first.";
    PyScevMul "SCEVMul" [Kind::Mul] ("operands") "A product. A constant comes first.";
    PyScevUDiv "SCEVUDiv" [Kind::UDiv] ("lhs", "rhs") "An unsigned quotient.";
    PyScevAddRec "SCEVAddRec" [Kind::AddRec(_)] ("start", "step", "loop") "A value that gains `step` in each iteration of `loop`.";
    PyScevSMax "SCEVSMax" [Kind::Max(Sign::Signed)] ("operands") "The greatest of its operands, as signed.";
    PyScevUMax "SCEVUMax" [Kind::Max(Sign::Unsigned)] ("operands") "The greatest of its operands, as unsigned.";
    PyScevSMin "SCEVSMin" [Kind::Min(Sign::Signed)] ("operands") "The least of its operands, as signed.";
    PyScevUMin "SCEVUMin" [Kind::Min(Sign::Unsigned)] ("operands") "The least of its operands, as unsigned.";
    PyScevUnknown "SCEVUnknown" [Kind::Unknown(_)] ("value") "A value that is not looked into.";
    PyScevCouldNotCompute "SCEVCouldNotCompute" [Kind::CouldNotCompute] () "No answer. It is falsy.";
}

impl PyScev {
    fn as_arg(&self) -> ScevArg {
        ScevArg { found: self.found, owner_address: std::ptr::from_ref(self.parent.get()).addr() }
    }

    fn with<T>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut State, &Snapshot, Scev) -> Result<T>,
    ) -> PyResult<T> {
        let parent = self.parent.get();
        parent.analyses().with(py, Mode::Read, |state, snapshot| {
            work(state, snapshot, self.as_arg().resolve(parent, snapshot)?)
        })
    }

    fn ask<'py, T: Capture>(&self, py: Python<'py>, question: impl FnOnce(Solver, Scev) -> T) -> Reply<'py> {
        let output = self
            .with(py, |state, snapshot, e| Ok(question(snapshot.evolution.with(state), e).capture(state)))?;
        output.build(self.parent.get().analyses().function.context.bind(py))
    }

    fn part<'py>(&self, py: Python<'py>, pick: impl FnOnce(Solver, Scev) -> Scev) -> Reply<'py> {
        self.with(py, |state, snapshot, e| Ok(snapshot.found(pick(snapshot.evolution.with(state), e))))?
            .build(self.parent.bind(py))
    }
}

fn range(solver: Solver, e: Scev, sign: Sign) -> Option<(BigInt, BigInt)> {
    let (low, high) = solver.range(e.computed()?).ends(solver.bits(e), sign);
    Some(if sign == Sign::Signed {
        (low.to_signed(), high.to_signed())
    } else {
        (low.to_unsigned().into(), high.to_unsigned().into())
    })
}

fn entries<'py>(mapping: Option<&Bound<'py, PyAny>>) -> PyResult<Vec<(Bound<'py, PyAny>, Arg)>> {
    let Some(mapping) = mapping else { return Ok(Vec::new()) };
    let dict = PyDict::new(mapping.py());
    dict.update(mapping.cast().map_err(|_| wrong_object("evaluate: expected a mapping", mapping))?)?;
    dict.iter().map(|(key, number)| Ok((key, number.extract()?))).collect()
}

#[pymethods]
impl PyScev {
    /// The context that owns its function.
    #[getter]
    fn context(&self, py: Python<'_>) -> Py<PyContext> {
        self.parent.get().analyses().function.context.clone_ref(py)
    }

    /// An integer or a pointer type; `None` if it could not be computed.
    #[getter]
    fn r#type<'py>(&self, py: Python<'py>) -> Reply<'py> {
        let output = self.with(py, |state, Snapshot { evolution: se, .. }, e| {
            let ty = e
                .computed()
                .map(|e| se.pointer_type(e).map_or_else(|| state.int_type(se.bits(e).into()), Ok));
            Ok(ty.transpose()?.capture(state))
        })?;
        output.build(self.context(py).bind(py))
    }

    /// The expressions that it is made of.
    #[getter]
    fn operands<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let found: Vec<Found> = self.with(py, |_, snapshot, e| {
            Ok(snapshot.evolution.operands(e).iter().map(|&it| snapshot.found(it)).collect())
        })?;
        PyTuple::new(
            py,
            found.into_iter().map(|it| it.build(self.parent.bind(py))).collect::<PyResult<Vec<_>>>()?,
        )
    }

    /// `"nuw"` and `"nsw"`, where a sum, product or recurrence is proven never to wrap.
    #[getter]
    fn flags<'py>(&self, py: Python<'py>) -> Reply<'py> {
        self.ask(py, |solver, e| {
            Flags::NUW.when(solver.wrap(e).unsigned) | Flags::NSW.when(solver.wrap(e).signed)
        })
    }

    /// The least and the greatest that it can be as a signed number, both included.
    #[getter]
    fn signed_range<'py>(&self, py: Python<'py>) -> Reply<'py> {
        self.ask(py, |solver, e| range(solver, e, Sign::Signed))
    }

    /// The least and the greatest that it can be as an unsigned number, both included.
    #[getter]
    fn unsigned_range<'py>(&self, py: Python<'py>) -> Reply<'py> {
        self.ask(py, |solver, e| range(solver, e, Sign::Unsigned))
    }

    /// Its value, unsigned. `values` has a number for each unknown in it, and `iterations` how often each of
    /// its loops has gone back to its header.
    #[pyo3(signature = (values = None, *, iterations = None))]
    fn evaluate(
        &self,
        py: Python<'_>,
        values: Option<&Bound<'_, PyAny>>,
        iterations: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<BigUint> {
        let values = entries(values)?
            .into_iter()
            .map(|(key, number)| Ok((key.extract()?, number)))
            .collect::<PyResult<Vec<(Arg, Arg)>>>()?;
        let turns = entries(iterations)?
            .into_iter()
            .map(|(key, number)| Ok((key.extract()?, number)))
            .collect::<PyResult<Vec<(LoopArg, Arg)>>>()?;
        self.with(py, |state, Snapshot { evolution: se, .. }, e| {
            let (mut numbers, mut counts) = (FxHashMap::default(), FxHashMap::default());
            for (value, number) in &values {
                let value: Value = state.get(value)?;
                if let Some(bits) = se.with(state).bits_of(state.type_of(value)) {
                    numbers.insert(value, number.int(state.type_of(value), bits, Fit::Loose)?);
                }
            }
            for (l, number) in &turns {
                let count = if let Arg::BigInt(big) = number { big.to_biguint() } else { None };
                counts.insert(
                    l.resolve(state, se)?,
                    count.map_or_else(|| number.count::<u64>("an iteration").map(BigUint::from), Ok)?,
                );
            }
            let number = se.evaluate(e, &|value| numbers.get(&value).cloned(), &|l| counts.get(&l).cloned());
            number.map(|it| it.to_unsigned()).map_err(|lack| match lack {
                Unevaluated::Unknown(value) => error!(Value, "evaluate: expected a number for ", value),
                Unevaluated::Iteration(l) => {
                    error!(Value, "evaluate: expected an iteration for the loop at ", se.loops.header(l))
                }
                Unevaluated::DivisionByZero => error!(Value, "evaluate: division by zero"),
                Unevaluated::CouldNotCompute => {
                    error!(Value, "evaluate: the expression could not be computed")
                }
            })
        })
    }

    fn __bool__(&self) -> bool {
        self.found.e.is_computed()
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.found == other.found && self.parent.is(&other.parent)
    }

    fn __hash__(&self) -> u64 {
        rustc_hash::FxBuildHasher.hash_one((self.found.serial, self.found.e))
    }

    fn __str__(&self, py: Python<'_>) -> PyResult<String> {
        self.with(py, |state, snapshot, e| Ok(spell(state, &snapshot.evolution, e)))
    }

    fn __repr__(slf: &Bound<'_, Self>) -> String {
        let text = slf.get().__str__(slf.py()).unwrap_or_else(|_| "(stale)".into());
        format!("<{} {text:.80}>", class_name(slf))
    }
}

macro_rules! parts {
    ($($class:ident $name:ident $doc:tt |$solver:ident, $e:ident| $part:expr;)+) => {$(
        #[pymethods]
        impl $class {
            #[doc = $doc]
            #[getter]
            fn $name<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
                slf.as_super().get().part(slf.py(), |$solver, $e| $part)
            }
        }
    )+};
}

parts! {
    PyScevTruncate operand "What is cut." |solver, e| solver.operand(e, 0);
    PyScevZeroExtend operand "What is widened." |solver, e| solver.operand(e, 0);
    PyScevSignExtend operand "What is widened." |solver, e| solver.operand(e, 0);
    PyScevPtrToInt operand "The pointer." |solver, e| solver.operand(e, 0);
    PyScevUDiv lhs "The dividend." |solver, e| solver.operand(e, 0);
    PyScevUDiv rhs "The divisor." |solver, e| solver.operand(e, 1);
    PyScevAddRec start "Its value in the first iteration." |solver, e| solver.operand(e, 0);
    PyScevAddRec step "What it gains, which is a recurrence too unless it is affine." |solver, e| solver.step(e);
}

#[pymethods]
impl PyScevConstant {
    /// Its value, read as signed.
    #[getter]
    fn signed<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        slf.as_super().get().ask(slf.py(), |solver, e| solver.as_constant(e).map(|it| it.to_signed()))
    }

    /// Its value, read as unsigned.
    #[getter]
    fn unsigned<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        slf.as_super()
            .get()
            .ask(slf.py(), |solver, e| solver.as_constant(e).map(|it| BigInt::from(it.to_unsigned())))
    }
}

#[pymethods]
impl PyScevUnknown {
    /// The value that it stands for.
    #[getter]
    fn value<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        slf.as_super().get().ask(slf.py(), |solver, e| {
            if let Kind::Unknown(value) = solver.kind(e) { Some(value) } else { None }
        })
    }
}

#[pymethods]
impl PyScevAddRec {
    /// The loop whose iterations it counts.
    #[getter]
    fn r#loop(slf: &Bound<'_, Self>) -> PyResult<PyLoop> {
        let this = slf.as_super().get();
        let header = this.with(slf.py(), |state, Snapshot { evolution: se, .. }, e| {
            Ok(state.hold(se.loops.header(se.recurrence_loop(e).expect("a recurrence"))))
        })?;
        Ok(PyLoopInfo::wrap(this.parent.get().loop_info.bind(slf.py()), header))
    }
}
