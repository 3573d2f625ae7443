//! LLVM's rarer questions about a type.

use crate::ir::*;
use crate::num::FloatFormat;

impl Context {
    /// Of a float or a vector of them. `ppc_fp128` has no fixed width.
    pub fn mantissa_width(&self, ty: Type) -> Option<u32> {
        let format = self.float_format(self.scalar_type(ty))?;
        (format != FloatFormat::PpcFp128).then(|| format.precision())
    }

    /// The name that LLVM's `APFloat` has for a float type.
    pub fn float_semantics(&self, ty: Type) -> Option<&'static str> {
        Some(match self.float_format(ty)? {
            FloatFormat::Half => "IEEEhalf",
            FloatFormat::BFloat => "BFloat",
            FloatFormat::Float => "IEEEsingle",
            FloatFormat::Double => "IEEEdouble",
            FloatFormat::X86Fp80 => "x87DoubleExtended",
            FloatFormat::Fp128 => "IEEEquad",
            FloatFormat::PpcFp128 => "PPCDoubleDouble",
        })
    }

    /// Whether one register can hold it.
    pub fn is_single_value(&self, ty: Type) -> bool {
        self.is_data(ty) && !self.is_aggregate(ty)
    }

    /// True of a type and itself, of vectors of one size, and of `x86_amx` and a vector of its size.
    pub fn can_losslessly_bitcast(&self, from: Type, to: Type) -> bool {
        let size = |ty| {
            let packed = ty == Type::X86_AMX || self.vector_shape(ty).is_some();
            packed.then(|| (self.primitive_bits(ty), self.is_scalable(ty)))
        };
        from == to || (size(from).is_some() && size(from) == size(to))
    }
}
