//! An intrinsic's signature: from its overloaded types to a function type, and back.

use smallvec::{SmallVec, smallvec};

use super::{Class, Pattern};
use crate::ir::*;
use crate::{ensure, error};

/// The types that an intrinsic's full name ends in.
pub type Overloads = SmallVec<[Type; 3]>;

impl Class {
    fn description(self) -> &'static str {
        match self {
            Self::Any => "a value",
            Self::Integers => "an integer or a vector of them",
            Self::Floats => "a float or a vector of them",
            Self::Vector => "a vector",
            Self::Pointer => "a pointer",
            Self::PointersFor(_) => "a vector with a pointer for each lane",
        }
    }
}

impl Intrinsic {
    /// None is `void`; several are a literal struct.
    pub fn results(self) -> &'static [Pattern] {
        self.row().results
    }

    pub fn check_argument_count(self, given: usize) -> Result<()> {
        let (count, least) = (self.params().len(), if self.is_vararg() { "at least " } else { "" });
        let fits = given == count || self.is_vararg() && given > count;
        ensure!(fits, Type, "expected ", least, count, " arguments, got ", given);
        Ok(())
    }
}

impl Context {
    /// The overloaded types, if `function_type` is one that the intrinsic can have.
    pub fn match_intrinsic(&self, intrinsic: Intrinsic, function_type: Type) -> Option<Overloads> {
        let Signature { ret, params, vararg } = self.signature(function_type)?;
        let results = self.split_result(intrinsic, ret)?;
        if *vararg != intrinsic.is_vararg() || params.len() != intrinsic.params().len() {
            return None;
        }
        let pairs = intrinsic.results().iter().zip(results).chain(intrinsic.params().iter().zip(params));
        let slots = 0..intrinsic.overloads().len() as u8;
        let first_use =
            |slot| pairs.clone().find(|&(&pattern, _)| pattern == Pattern::T(slot)).map(|(_, &ty)| ty);
        let overloads: Overloads = slots.map(first_use).collect::<Option<_>>()?;
        let fits = self.check_overloads(intrinsic, &overloads).is_ok()
            && pairs.clone().all(|(&pattern, &ty)| self.fits_pattern(ty, pattern, &overloads));
        fits.then_some(overloads)
    }

    /// The overloaded types of a call with arguments of these types. Only the first use of each is
    /// looked at: the call itself checks the others.
    pub fn infer_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        args: &[Type],
        result: Option<Type>,
    ) -> Result<Overloads> {
        intrinsic.check_argument_count(args.len())?;
        let results = match &result {
            Some(ty) => {
                self.split_result(intrinsic, ty).ok_or_else(|| error!(Type, "cannot give ", *ty))?.to_vec()
            }
            None => Vec::new(),
        };
        let mut found: SmallVec<[Option<Type>; 3]> = smallvec![None; intrinsic.overloads().len()];
        for (&pattern, &ty) in
            intrinsic.params().iter().zip(args).chain(intrinsic.results().iter().zip(&results))
        {
            let (slot, whole) = match pattern {
                Pattern::T(slot) => (slot, ty),
                Pattern::Part(slot, parts) if found[usize::from(slot)].is_none() => {
                    let (len, scalable) =
                        self.vector_shape(ty).ok_or_else(|| error!(Type, "expected a vector, got ", ty))?;
                    (
                        slot,
                        self.vector_type(self.scalar_type(ty), u64::from(len) * u64::from(parts), scalable)?,
                    )
                }
                _ => continue,
            };
            found[usize::from(slot)].get_or_insert(whole);
        }
        let overloads: Option<Overloads> = found.into_iter().collect();
        let overloads = overloads.ok_or_else(|| {
            error!(Type, "its arguments leave the type of the result open, so that must be given")
        })?;
        self.check_overloads(intrinsic, &overloads)?;
        Ok(overloads)
    }

    pub fn intrinsic_type(&mut self, intrinsic: Intrinsic, overloads: &[Type]) -> Result<Type> {
        self.check_overloads(intrinsic, overloads)?;
        let mut resolve = |patterns: &[Pattern]| -> Result<SmallVec<[Type; 8]>> {
            patterns.iter().map(|&pattern| self.pattern_type(pattern, overloads)).collect()
        };
        let (results, params) = (resolve(intrinsic.results())?, resolve(intrinsic.params())?);
        let ret = match *results {
            [] => Type::VOID,
            [only] => only,
            _ => self.struct_type(&results, false)?,
        };
        self.function_type(ret, &params, intrinsic.is_vararg())
    }

    /// The type of one parameter or result. `overloads` must reach as far as the pattern refers.
    pub fn pattern_type(&mut self, pattern: Pattern, overloads: &[Type]) -> Result<Type> {
        let overload = |slot: u8| overloads[usize::from(slot)];
        let shape = |slot: u8| {
            self.vector_shape(overload(slot))
                .ok_or_else(|| error!(Type, "expected a vector, got ", overload(slot)))
        };
        match pattern {
            Pattern::I(width) => self.int_type(width.into()),
            Pattern::Double => Ok(Type::DOUBLE),
            Pattern::Ptr => Ok(Type::PTR),
            Pattern::Metadata => Ok(Type::METADATA),
            Pattern::Token => Ok(Type::TOKEN),
            Pattern::T(slot) => Ok(overload(slot)),
            Pattern::Element(slot) => shape(slot).map(|_| self.scalar_type(overload(slot))),
            Pattern::Mask(slot) => self.with_scalar(overload(slot), Type::I1),
            Pattern::Part(slot, parts) => {
                let (len, scalable) = shape(slot)?;
                ensure!(
                    len % parts == 0,
                    Type,
                    "expected a multiple of ",
                    parts,
                    " lanes, got ",
                    overload(slot)
                );
                self.vector_type(self.scalar_type(overload(slot)), (len / parts).into(), scalable)
            }
        }
    }

    /// One type for each of the intrinsic's results.
    fn split_result<'a>(&'a self, intrinsic: Intrinsic, ret: &'a Type) -> Option<&'a [Type]> {
        match intrinsic.results().len() {
            0 => (*ret == Type::VOID).then_some(&[]),
            1 => Some(std::slice::from_ref(ret)),
            count => {
                let body = self.struct_body(*ret)?;
                (body.name.is_none() && !body.packed && body.fields.len() == count).then_some(&*body.fields)
            }
        }
    }

    fn check_overloads(&self, intrinsic: Intrinsic, overloads: &[Type]) -> Result<()> {
        let classes = intrinsic.overloads();
        ensure!(
            classes.len() == overloads.len(),
            Type,
            "expected ",
            classes.len(),
            " types, got ",
            overloads.len()
        );
        for (&class, &ty) in classes.iter().zip(overloads) {
            let fits = match class {
                Class::Any => true,
                Class::Integers => self.is_int_or_int_vector(ty),
                Class::Floats => self.is_fp_or_fp_vector(ty),
                Class::Vector => self.vector_shape(ty).is_some(),
                Class::Pointer => self.is_pointer(ty),
                Class::PointersFor(slot) => {
                    self.address_space(ty).is_some()
                        && self.vector_shape(ty) == self.vector_shape(overloads[usize::from(slot)])
                }
            };
            ensure!(fits, Type, "expected ", class.description(), ", got ", ty);
        }
        Ok(())
    }

    /// As comparing with `pattern_type`, but without making a type.
    fn fits_pattern(&self, ty: Type, pattern: Pattern, overloads: &[Type]) -> bool {
        let overload = |slot: u8| overloads[usize::from(slot)];
        match pattern {
            Pattern::I(width) => self.int_width(ty) == Some(width),
            Pattern::Double => ty == Type::DOUBLE,
            Pattern::Ptr => ty == Type::PTR,
            Pattern::Metadata => ty == Type::METADATA,
            Pattern::Token => ty == Type::TOKEN,
            Pattern::T(slot) => ty == overload(slot),
            Pattern::Element(slot) => ty != overload(slot) && ty == self.scalar_type(overload(slot)),
            Pattern::Mask(slot) => {
                self.scalar_type(ty) == Type::I1 && self.vector_shape(ty) == self.vector_shape(overload(slot))
            }
            Pattern::Part(slot, parts) => {
                let whole = self
                    .vector_shape(ty)
                    .and_then(|(len, scalable)| Some((len.checked_mul(parts)?, scalable)));
                self.scalar_type(ty) == self.scalar_type(overload(slot))
                    && whole == self.vector_shape(overload(slot))
            }
        }
    }
}
