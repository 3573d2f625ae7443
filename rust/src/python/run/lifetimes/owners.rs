//! A pointer on its way to Python: a `c_void_p` that keeps alive what it points into.

use std::ops::Range;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyTuple, PyType};

use super::lent::{Lent, Traits, traits};
use super::loans::Loan;
use super::{Call, Keeper};
use crate::compile::interface::ReturnedArray;
use crate::engine::{Object, Pointer};
use crate::python::run::buffer::View;
use crate::python::run::buffer::arrays::{Backing, PyArrayMemory};
use crate::runtime::ArrayMemory;

/// Where pointers come from.
pub struct Source<'a, 'py> {
    py: Python<'py>,
    keeper: &'a Keeper,
    /// The ctypes pointers that it may have been derived from.
    given: Vec<(usize, Bound<'py, PyAny>)>,
    /// Buffers that the keeper does not have.
    loans: Vec<Bound<'py, Loan>>,
    /// Of the call whose result this is.
    lent: Vec<Lent>,
    returned: &'a [ReturnedArray],
}

/// With it, a pointer that a program returned is still checked when it comes back.
#[pyclass(frozen, immutable_type, module = "irpy._core", name = "_Object")]
struct PyObjectOfPointer {
    address: usize,
    object: Object,
}

/// Of a ctypes pointer that now has this address, if a program returned it.
pub fn object_of(pointer: &Bound<'_, PyAny>, address: usize) -> PyResult<Option<Object>> {
    let noted = pointer.getattr_opt(intern!(pointer.py(), "_object"))?;
    let noted = noted.as_ref().and_then(|it| it.cast::<PyObjectOfPointer>().ok()).map(Bound::get);
    Ok(noted.filter(|it| it.address == address).map(|it| it.object))
}

fn void_pointer(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static VOID_POINTER: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    VOID_POINTER.import(py, "ctypes", "c_void_p")
}

/// What must live for a ctypes pointer to stay valid: nothing for a bare address, and else perhaps itself.
pub(super) fn owners_of<'py>(pointer: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let py = pointer.py();
    if let Some(owners) = pointer.getattr_opt(intern!(py, "_owners"))?
        && let Ok(owners) = owners.cast::<PyTuple>()
    {
        return Ok(owners.iter().collect());
    }
    let is_bare = pointer.get_type().is(void_pointer(py)?)
        && pointer.getattr(intern!(py, "_objects"))?.is_none()
        && pointer.getattr(intern!(py, "__dict__"))?.is_empty()?;
    Ok(if is_bare { Vec::new() } else { vec![pointer.clone()] })
}

impl<'a, 'py> Source<'a, 'py> {
    pub fn new(py: Python<'py>, keeper: &'a Keeper) -> Self {
        Source { py, keeper, given: Vec::new(), loans: Vec::new(), lent: Vec::new(), returned: &[] }
    }

    /// Adds a loan, or a ctypes pointer, that the keeper does not know.
    pub fn add(&mut self, object: Bound<'py, PyAny>) {
        match object.cast_into::<Loan>() {
            Ok(loan) => self.loans.push(loan),
            Err(other) => self.given.push((0, other.into_inner())),
        }
    }

    pub fn add_if_loan(&mut self, object: &Py<PyAny>) {
        self.loans.extend(object.bind(self.py).cast::<Loan>().ok().cloned());
    }

    pub fn py(&self) -> Python<'py> {
        self.py
    }

    pub fn pointer(&self, &Pointer { address, object, .. }: &Pointer) -> PyResult<Bound<'py, PyAny>> {
        let pointer = void_pointer(self.py)?.call1((address,))?;
        let owners = self.owners(address)?;
        let is_known = matches!(object, Object::Known(_));
        if is_known || owners.iter().any(|owner| owner.is_instance_of::<Loan>()) {
            let object = if is_known { object } else { Object::Unknown };
            pointer.setattr(intern!(self.py, "_object"), PyObjectOfPointer { address, object })?;
        }
        pointer.setattr(intern!(self.py, "_owners"), PyTuple::new(self.py, owners)?)?;
        Ok(pointer)
    }

    /// For an array that lies in `span`, and is at `offset` in its value: a new array, or else one of Python's buffers.
    pub fn backing(&self, span: &Range<usize>, item_size: usize, offset: usize) -> PyResult<Option<Backing>> {
        if let Some(array) = self.new_array(span)? {
            return Ok(Some(Backing::plain(Some(array.unbind()))));
        }
        let holds = |view: &View| view.span.start <= span.start && span.end <= view.span.end;
        let own = self.loans.iter().filter(|it| holds(&it.get().view));
        let own = own.min_by_key(|it| it.get().view.span.len());
        let Some(loan) = own.cloned().or_else(|| self.known_loan(span)) else { return Ok(None) };
        let parameters = self.returned.iter().find(|it| it.offset == offset).map(|it| &it.parameters[..]);
        // A callback's array is among the arguments of a call that is still running.
        let in_running_call = || {
            let state = self.keeper.state();
            let call = state.calls.iter().rfind(|call| call.arguments.find_around(span).is_some())?;
            traits(&call.lent, span, item_size, None).filter(|_| own.is_none())
        };
        let found = traits(&self.lent, span, item_size, parameters)
            .or_else(in_running_call)
            .or_else(|| traits(&[Lent::of(&loan.get().view)], span, item_size, None));
        let owner = Some(loan.into_any().unbind());
        Ok(found.map(|Traits { is_read_only, is_unsigned }| Backing { owner, is_read_only, is_unsigned }))
    }

    fn new_array(&self, span: &Range<usize>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let share = |_share| Bound::new(self.py, PyArrayMemory { _share }).map(Bound::into_any);
        ArrayMemory::around(span).map(share).transpose()
    }

    fn owners(&self, address: usize) -> PyResult<Vec<Bound<'py, PyAny>>> {
        if let Some(array) = self.new_array(&(address..address))? {
            return Ok(vec![array]);
        }
        let nearest = self.given.iter().min_by_key(|(given, _)| given.abs_diff(address));
        let mut owners = nearest.map_or(Ok(Vec::new()), |(_, pointer)| owners_of(pointer))?;
        let find = |address: usize| {
            let inherited = owners.iter().filter_map(|owner| owner.cast::<Loan>().ok());
            let own = self.loans.iter().chain(inherited).find(|it| it.get().view.span.contains(&address));
            own.cloned()
                .or_else(|| self.known_loan(&(address..address.saturating_add(1))))
                .map(Bound::into_any)
        };
        if let Some(loan) = find(address) {
            return Ok(vec![loan]);
        }
        // The end of a buffer may be the start of something else.
        let ended = find(address.wrapping_sub(1));
        let program = self.keeper.program(self.py);
        owners.retain(|it| !it.is_instance_of::<Loan>() && !program.as_ref().is_some_and(|own| own.is(it)));
        owners.extend(ended.into_iter().chain(program));
        Ok(owners)
    }

    fn known_loan(&self, span: &Range<usize>) -> Option<Bound<'py, Loan>> {
        let state = self.keeper.state();
        let listed = state.calls.iter().rev().flat_map(|call| [&call.arguments, &call.answers]);
        let listed = listed.chain(state.foreign_answers.iter().map(|(_, answers)| answers));
        let found = listed.chain([&state.kept, &state.for_good]).find_map(|loans| loans.find_around(span));
        found.map(|loan| loan.bind(self.py).clone())
    }
}

impl<'a, 'py> Call<'a, 'py> {
    /// For the pointers in its result.
    pub fn source(&mut self, returned: &'a [ReturnedArray]) -> PyResult<Source<'a, 'py>> {
        let mut source = Source { lent: self.lent(), returned, ..Source::new(self.py, self.keeper) };
        for view in std::mem::take(self.views) {
            match view.is_pointer {
                true => source.given.extend(given(self.py, &view)),
                false => source.loans.push(self.lend(view)?.into_bound(self.py)),
            }
        }
        Ok(source)
    }
}

fn given<'py>(py: Python<'py>, view: &View) -> Option<(usize, Bound<'py, PyAny>)> {
    Some((view.span.start, view.exporter()?.bind(py).clone()))
}
