//! The lanes of vectors and the members of aggregates.

use pyo3::types::{PyList, PyTuple};
use smallvec::SmallVec;

use super::PyBuilder;
use super::emit::emit_rare;
use super::operands::Reader;
use crate::python::handles::instructions::details::mask_lanes;
use crate::python::prelude::*;
use crate::python::support::args::items;

/// A lone number or value, or else the items of a list.
#[inline]
fn one_or_many(given: Object, place: &str) -> Outcome<Result<Arg, Args>> {
    if !given.is_exact_instance_of::<PyList>() && !given.is_exact_instance_of::<PyTuple>() {
        match given.extract::<Arg>()? {
            Arg::Other(_) => {}
            one => return Ok(Ok(one)),
        }
    }
    Ok(Err(items(given, place)?))
}

#[inline]
fn path(indices: &Result<Arg, Args>) -> Result<SmallVec<[u32; 4]>> {
    let mut path = SmallVec::new();
    for index in indices.as_ref().map_or_else(|many| &many[..], std::slice::from_ref) {
        path.push(index.count("an index")?);
    }
    Ok(path)
}

#[inline(never)]
fn build(site: &mut Reader, opcode: Opcode, operands: &[Operand], indices: Option<&[u32]>) -> Result<Value> {
    let detail = indices.map_or(Detail::None, |indices| Detail::Indices(site.ctx.indices(indices)));
    site.build(opcode, Type::VOID, operands, Flags::NONE, detail)
}

methods! { METHODS for PyBuilder as this:
    /// One lane of a vector.
    extractelement(vector: Arg, index: Arg; name: Utf8 = "") {
        emit_rare(this, "extractelement", &name, &mut |site| {
            let operands = [site.value(&vector)?, site.value_as(&index, Type::I64, Fit::Loose)?];
            build(site, Opcode::ExtractElement, &operands, None)
        })
    }

    /// A vector with one lane replaced.
    insertelement(vector: Arg, value: Arg, index: Arg; name: Utf8 = "") {
        emit_rare(this, "insertelement", &name, &mut |site| {
            let vector = site.value(&vector)?;
            let lane = site.ctx.scalar_type(vector.ty);
            let value = site.value_as(&value, lane, Fit::Loose)?;
            let index = site.value_as(&index, Type::I64, Fit::Loose)?;
            build(site, Opcode::InsertElement, &[vector, value, index], None)
        })
    }

    /// Lanes picked from two vectors, by a list in which -1 is poison or by a constant vector of `i32`.
    shufflevector(lhs: Arg, rhs: Arg, mask: Object; name: Utf8 = "") {
        let mask = one_or_many(mask, "shufflevector")?;
        emit_rare(this, "shufflevector", &name, &mut |site| {
            let operands = [site.value(&lhs)?, site.value(&rhs)?];
            let lanes = match &mask {
                Ok(constant) => site.value(constant).and_then(|mask| site.ctx.shuffle_mask(mask.value))?,
                Err(lanes) => mask_lanes(lanes)?,
            };
            build(site, Opcode::ShuffleVector, &operands, Some(&lanes))
        })
    }

    /// The member of a struct or array at an index, or at the end of a list of them.
    extractvalue(aggregate: Arg, indices: Object; name: Utf8 = "") {
        let indices = one_or_many(indices, "extractvalue")?;
        emit_rare(this, "extractvalue", &name, &mut |site| {
            let aggregate = site.value(&aggregate)?;
            build(site, Opcode::ExtractValue, &[aggregate], Some(&path(&indices)?))
        })
    }

    /// A struct or array with one member replaced.
    insertvalue(aggregate: Arg, value: Arg, indices: Object; name: Utf8 = "") {
        let indices = one_or_many(indices, "insertvalue")?;
        emit_rare(this, "insertvalue", &name, &mut |site| {
            let (aggregate, path) = (site.value(&aggregate)?, path(&indices)?);
            let member = site.ctx.member_type(aggregate.ty, &path)?;
            let value = site.value_as(&value, member, Fit::Loose)?;
            build(site, Opcode::InsertValue, &[aggregate, value], Some(&path))
        })
    }
}
