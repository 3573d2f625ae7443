//! The lanes of vectors and the members of aggregates.

use super::PyBuilder;
use crate::python::handles::instructions::details::mask_lanes;
use crate::python::prelude::*;
use crate::python::support::args::items;

/// A lone number or value, or else the items of a list.
fn one_or_many(given: &Bound<'_, PyAny>, place: &str) -> PyResult<Result<Arg, Args>> {
    Ok(match given.extract()? {
        Arg::Other(_) => Err(items(given, place)?),
        one => Ok(one),
    })
}

fn path(indices: &Result<Arg, Args>) -> Result<Vec<u32>> {
    let indices = indices.as_ref().map_or_else(|many| &many[..], std::slice::from_ref);
    indices.iter().map(|index| index.count("an index")).collect()
}

#[pymethods]
impl PyBuilder {
    /// One lane of a vector.
    #[pyo3(signature = (vector, index, *, name = Str::EMPTY))]
    fn extractelement<'py>(&self, py: Python<'py>, vector: Arg, index: Arg, name: Str) -> Reply<'py> {
        self.emit(py, "extractelement", &name, &mut |site| {
            let operands = [site.value(&vector)?, site.operand(&index, Type::I64, Fit::Loose)?];
            site.builder.plain(Opcode::ExtractElement, &operands)
        })
    }

    /// A vector with one lane replaced.
    #[pyo3(signature = (vector, value, index, *, name = Str::EMPTY))]
    fn insertelement<'py>(
        &self,
        py: Python<'py>,
        vector: Arg,
        value: Arg,
        index: Arg,
        name: Str,
    ) -> Reply<'py> {
        self.emit(py, "insertelement", &name, &mut |site| {
            let vector = site.value(&vector)?;
            let lane = site.builder.ctx.scalar_type(site.type_of(vector));
            let operands = [
                vector,
                site.operand(&value, lane, Fit::Loose)?,
                site.operand(&index, Type::I64, Fit::Loose)?,
            ];
            site.builder.plain(Opcode::InsertElement, &operands)
        })
    }

    /// Lanes picked from two vectors, by a list in which -1 is poison or by a constant vector of `i32`.
    #[pyo3(signature = (lhs, rhs, mask, *, name = Str::EMPTY))]
    fn shufflevector<'py>(
        &self,
        py: Python<'py>,
        lhs: Arg,
        rhs: Arg,
        mask: &Bound<'py, PyAny>,
        name: Str,
    ) -> Reply<'py> {
        let mask = one_or_many(mask, "shufflevector")?;
        self.emit(py, "shufflevector", &name, &mut |site| {
            let operands = [site.value(&lhs)?, site.value(&rhs)?];
            let lanes = match &mask {
                Ok(constant) => {
                    site.value(constant).and_then(|constant| site.builder.ctx.shuffle_mask(constant))?
                }
                Err(lanes) => mask_lanes(lanes)?,
            };
            site.builder.indexed(Opcode::ShuffleVector, &operands, &lanes)
        })
    }

    /// The member of a struct or array at an index, or at the end of a list of them.
    #[pyo3(signature = (aggregate, indices, *, name = Str::EMPTY))]
    fn extractvalue<'py>(
        &self,
        py: Python<'py>,
        aggregate: Arg,
        indices: &Bound<'py, PyAny>,
        name: Str,
    ) -> Reply<'py> {
        let indices = one_or_many(indices, "extractvalue")?;
        self.emit(py, "extractvalue", &name, &mut |site| {
            let aggregate = site.value(&aggregate)?;
            site.builder.indexed(Opcode::ExtractValue, &[aggregate], &path(&indices)?)
        })
    }

    /// A struct or array with one member replaced.
    #[pyo3(signature = (aggregate, value, indices, *, name = Str::EMPTY))]
    fn insertvalue<'py>(
        &self,
        py: Python<'py>,
        aggregate: Arg,
        value: Arg,
        indices: &Bound<'py, PyAny>,
        name: Str,
    ) -> Reply<'py> {
        let indices = one_or_many(indices, "insertvalue")?;
        self.emit(py, "insertvalue", &name, &mut |site| {
            let (aggregate, path) = (site.value(&aggregate)?, path(&indices)?);
            let member = site.builder.ctx.member_type(site.type_of(aggregate), &path)?;
            let operands = [aggregate, site.operand(&value, member, Fit::Loose)?];
            site.builder.indexed(Opcode::InsertValue, &operands, &path)
        })
    }
}
