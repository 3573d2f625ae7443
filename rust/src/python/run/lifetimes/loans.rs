//! Buffers that outlast the conversion of an argument, and how to find one by an address inside it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyMemoryView;
use pyo3::{PyTraverseError, PyVisit};

use crate::python::run::buffer::View;
use crate::runtime;

/// A buffer that stays in place for as long as a program or a returned pointer refers to this.
#[pyclass(frozen, immutable_type, module = "irpy._core", name = "_Loan")]
pub struct Loan {
    pub view: View,
    /// The view's, and those of other loans of the same span, for which this one stands.
    records: Mutex<Vec<Arc<runtime::Loan>>>,
}

impl Loan {
    pub fn new(py: Python<'_>, mut view: View) -> PyResult<Py<Loan>> {
        // Python's collector may crash on a `memoryview` that has an export. A second one needs none.
        if let Some(exporter) = view.exporter().filter(|it| it.bind(py).is_instance_of::<PyMemoryView>()) {
            view.rest_on(PyMemoryView::from(exporter.bind(py))?.into_any());
        }
        let mut records = Vec::from_iter(view.record.take());
        records.iter_mut().for_each(runtime::Loan::make_lasting);
        Py::new(py, Loan { view, records: Mutex::new(records.into_iter().map(Arc::new).collect()) })
    }

    fn records(&self) -> MutexGuard<'_, Vec<Arc<runtime::Loan>>> {
        self.records.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether checked machine code may have stored a pointer into it.
    pub fn may_be_stored(&self) -> bool {
        self.records().iter().any(|it| it.may_be_stored())
    }

    /// For a loan of the same span, which may be dropped while the program still has its records.
    fn take_records_of(&self, other: &Loan) {
        if !std::ptr::eq(self, other) {
            let (theirs, mut own) = (other.records().clone(), self.records());
            for record in theirs {
                if own.iter().all(|it| it.word() != record.word()) {
                    own.push(record);
                }
            }
        }
    }
}

#[pymethods]
impl Loan {
    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(self.view.exporter())
    }
}

/// One loan for each span. They may overlap, so they are ordered by the magnitude of their size first: an
/// address can then lie only in those that start shortly before it.
#[derive(Default)]
pub struct Loans(BTreeMap<(u32, usize, usize), Py<Loan>>);

fn key(span: &Range<usize>) -> (u32, usize, usize) {
    (usize::BITS - span.len().leading_zeros(), span.start, span.end)
}

impl Loans {
    /// Gives `loan` back if its span has one already. Dropping it may run Python code.
    #[must_use]
    pub fn insert(&mut self, loan: Py<Loan>) -> Option<Py<Loan>> {
        let key = key(&loan.get().view.span);
        let Some(earlier) = self.0.get(&key) else { return self.0.insert(key, loan) };
        earlier.get().take_records_of(loan.get());
        Some(loan)
    }

    pub fn remove(&mut self, span: &Range<usize>) -> Option<Py<Loan>> {
        self.0.remove(&key(span))
    }

    /// One that has a byte at `address`.
    pub fn find(&self, address: usize) -> Option<&Py<Loan>> {
        self.find_around(&(address..address.saturating_add(1)))
    }

    /// One that has all of `span`.
    pub fn find_around(&self, span: &Range<usize>) -> Option<&Py<Loan>> {
        let (address, mut magnitude) = (span.start, 0);
        loop {
            magnitude = self.0.range((magnitude + 1, 0, 0)..).next()?.0.0;
            let earliest = address.saturating_sub(usize::MAX >> (usize::BITS - magnitude));
            let mut near = self.0.range((magnitude, earliest, 0)..=(magnitude, address, usize::MAX));
            if let Some((_, loan)) = near.rfind(|((_, _, end), _)| span.end <= *end) {
                return Some(loan);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Py<Loan>> {
        self.0.values()
    }

    pub fn into_loans(self) -> impl Iterator<Item = Py<Loan>> {
        self.0.into_values()
    }
}
