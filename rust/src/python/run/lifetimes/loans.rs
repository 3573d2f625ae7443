//! Buffers that outlast the conversion of an argument, and how to find one by an address inside it.

use std::collections::BTreeMap;
use std::ops::Range;

use pyo3::prelude::*;
use pyo3::types::PyMemoryView;
use pyo3::{PyTraverseError, PyVisit};

use crate::python::run::buffer::View;

/// A buffer that stays in place for as long as a program or a returned pointer refers to this.
#[pyclass(frozen, immutable_type, module = "irpy._core", name = "_Loan")]
pub struct Loan {
    pub view: View,
}

impl Loan {
    pub fn new(py: Python<'_>, mut view: View) -> PyResult<Py<Loan>> {
        // Python's collector may crash on a `memoryview` that has an export. A second one needs none.
        if let Some(exporter) = view.exporter().filter(|it| it.bind(py).is_instance_of::<PyMemoryView>()) {
            view.rest_on(PyMemoryView::from(exporter.bind(py))?.into_any());
        }
        Py::new(py, Loan { view })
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
        if self.0.contains_key(&key) { Some(loan) } else { self.0.insert(key, loan) }
    }

    pub fn remove(&mut self, span: &Range<usize>) -> Option<Py<Loan>> {
        self.0.remove(&key(span))
    }

    /// One that has a byte at `address`.
    pub fn find(&self, address: usize) -> Option<&Py<Loan>> {
        let mut magnitude = 0;
        loop {
            magnitude = self.0.range((magnitude + 1, 0, 0)..).next()?.0.0;
            let earliest = address.saturating_sub(usize::MAX >> (usize::BITS - magnitude));
            let mut near = self.0.range((magnitude, earliest, 0)..=(magnitude, address, usize::MAX));
            if let Some((_, loan)) = near.rfind(|((_, _, end), _)| address < *end) {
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
