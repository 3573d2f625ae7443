//! `errno`, which is set as glibc sets it.

use crate::interp::cell::{Cell, Lane};
use crate::interp::choices::Arbitrary;
use crate::interp::memory::Access;
use crate::interp::stop::Outcome;
use crate::interp::world::World;
use crate::num::Float;

pub(super) const ENOMEM: u32 = 12;
pub(super) const EINVAL: u32 = 22;
const EDOM: u32 = 33;
pub(super) const ERANGE: u32 = 34;

impl World<'_> {
    pub(super) fn set_errno(&mut self, code: u32) -> Outcome<()> {
        let variable = self.memory.library_variable("errno")?;
        let place = self.locate(variable, 4, 1, Access::Write)?;
        // Optimisers replace calls with code that leaves it alone.
        let kinds = if self.memory.is_examined { Arbitrary::FAST_MATH } else { Arbitrary::empty() };
        self.memory.write_lane(place, Lane::Int(32), &[Cell::exact(code.into()).resting_on(kinds)]);
        Ok(())
    }

    /// After the function of `math.h` with this name has computed `result`.
    pub(crate) fn report_math_error(
        &mut self,
        name: &str,
        arguments: &[Float],
        result: Float,
    ) -> Outcome<()> {
        let can_underflow = ["exp", "pow", "ldexp", "scalbn", "erfc"].iter().any(|it| name.starts_with(it));
        let are_finite = arguments.iter().all(|it| it.is_finite());
        let has_underflowed =
            can_underflow && result.is_zero() && arguments.first().is_some_and(|it| !it.is_zero());
        match () {
            _ if matches!(name, "fma" | "fmaf" | "fmal") => Ok(()),
            _ if result.is_nan() && !arguments.iter().any(|it| it.is_nan()) => self.set_errno(EDOM),
            _ if are_finite && (result.is_infinite() || has_underflowed) => self.set_errno(ERANGE),
            _ => Ok(()),
        }
    }
}
