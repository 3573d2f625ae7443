//! Declaring intrinsics as LLVM does, recognising them, and building calls to them.

use smallvec::SmallVec;

use super::{Fact, Overloads, Pattern};
use crate::ensure;
use crate::ir::*;
use crate::num::Int;

impl Context {
    /// The intrinsic that a function's name makes it. Only the verifier checks that its type suits.
    #[inline]
    pub fn intrinsic_of(&self, global: Global) -> Option<Intrinsic> {
        Intrinsic::from_name(self.name(global)).filter(|_| self[global].props.kind == GlobalKind::Function)
    }

    /// `None` for any instruction but a direct call to an intrinsic.
    #[inline]
    pub fn called_intrinsic(&self, inst: Inst) -> Option<Intrinsic> {
        self.intrinsic_of(self.called_function(inst)?)
    }

    /// The module's declaration for these overloaded types, made if it is not there yet.
    pub fn declare_intrinsic(
        &mut self,
        module: Module,
        intrinsic: Intrinsic,
        overloads: &[Type],
    ) -> Result<Global> {
        let ty = self.intrinsic_type(intrinsic, overloads)?;
        let name = self.intrinsic_name_in(module, intrinsic, overloads, ty);
        let is_new = self.find_global(module, &name).is_none();
        let function = self.declare(module, &name, ty)?;
        if is_new {
            let attributes = self.intrinsic_attributes(intrinsic, ty);
            self.edit_global(function, |props| props.attributes = attributes);
        }
        Ok(function)
    }

    /// As `intrinsic_name`. Where the types do not settle the name, it ends in the first number that is
    /// free in the module or already stands for `function_type`.
    pub fn intrinsic_name_in(
        &self,
        module: Module,
        intrinsic: Intrinsic,
        overloads: &[Type],
        function_type: Type,
    ) -> Vec<u8> {
        let stem = self.intrinsic_name(intrinsic, overloads);
        if !overloads.iter().any(|&ty| self.mangles_ambiguously(ty)) {
            return stem;
        }
        let mut names = (0u64..).map(|number| [&stem, format!(".{number}").as_bytes()].concat());
        let suits = |global: Global| self[global].props.value_type == function_type;
        names.find(|name| self.find_global(module, name).is_none_or(suits)).unwrap_or_default()
    }

    /// The attributes that LLVM gives the declaration, whatever the text said.
    pub fn intrinsic_attributes(&mut self, intrinsic: Intrinsic, function_type: Type) -> AttrList {
        let ret = self.signature(function_type).map_or(Type::VOID, |signature| signature.ret);
        let width = self.scalar_bits(ret).max(1);
        let mut set = |facts: &[Fact]| {
            let attributes = facts.iter().map(|&fact| match fact {
                Fact::Is(kind) => Attribute::Flag(kind),
                Fact::With(kind, value) => Attribute::Int(kind, value),
                Fact::Within(low, high) => {
                    Attribute::Range(Box::new((Int::from_i64(width, low), Int::from_i64(width, high))))
                }
            });
            self.attr_set(attributes.collect())
        };
        let list = AttrListData {
            function: set(intrinsic.function_facts()),
            ret: set(intrinsic.value_facts(0)),
            params: (1..=intrinsic.params().len()).map(|place| set(intrinsic.value_facts(place))).collect(),
        };
        self.attr_list(list)
    }
}

impl Builder<'_> {
    /// Calls an intrinsic, declared on first use, or gives the constant that the call folds to.
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Result<Value> {
        self.intrinsic_with(intrinsic, args, None, Flags::NONE)
    }

    /// As `intrinsic`, with fast-math flags, and the result's type where the arguments leave it open.
    pub fn intrinsic_with(
        &mut self,
        intrinsic: Intrinsic,
        args: &[Value],
        result: Option<Type>,
        flags: Flags,
    ) -> Result<Value> {
        let (function_type, overloads) = self
            .check_intrinsic(intrinsic, args, result, flags)
            .map_err(|error| error.within(intrinsic.name()))?;
        let module = self.module()?;
        let last_before = self.ctx[module].last;
        let function = self.ctx.declare_intrinsic(module, intrinsic, &overloads)?;
        let operands: SmallVec<[Value; 8]> = args.iter().copied().chain([function.into()]).collect();
        let value = self.build(Opcode::Call, Type::VOID, &operands, flags, Detail::plain_call(function_type));
        // A call that failed or folded leaves no declaration behind.
        if self.ctx[module].last != last_before && !self.ctx.is_used(function) {
            self.ctx.delete_global(function);
        } else {
            self.ctx.remember_intrinsic(function, intrinsic, args, result);
        }
        value
    }

    /// The type of one parameter, if it follows from the `known` types of the arguments and the result.
    /// Failing that, a length in memory is as wide as an index and an exponent is an `i32`.
    pub fn intrinsic_parameter_type(
        &mut self,
        intrinsic: Intrinsic,
        index: usize,
        known: &[Option<Type>],
        result: Option<Type>,
    ) -> Result<Option<Type>> {
        use Intrinsic::*;
        let Some(&pattern) = intrinsic.params().get(index) else { return Ok(None) };
        let (Pattern::T(slot) | Pattern::Element(slot) | Pattern::Mask(slot) | Pattern::Part(slot, _)) =
            pattern
        else {
            return self.ctx.pattern_type(pattern, &[]).map(Some);
        };
        let result = result.filter(|_| intrinsic.results() == [Pattern::T(slot)]);
        let mut sources = intrinsic.params().iter().zip(known).filter(|&(&it, _)| it == Pattern::T(slot));
        match (sources.find_map(|(_, &ty)| ty).or(result), intrinsic, index) {
            (Some(ty), ..) => {
                self.ctx.pattern_type(pattern, &Overloads::from_elem(ty, usize::from(slot) + 1)).map(Some)
            }
            (None, Memcpy | MemcpyInline | Memmove | Memset | MemsetInline, 2) => {
                let space = known[0].and_then(|pointer| self.ctx.address_space(pointer)).unwrap_or(0);
                let width = self.layout()?.index_bits(space);
                self.ctx.int_type(width.into()).map(Some)
            }
            (None, Powi, 1) => Ok(Some(Type::I32)),
            (None, Ldexp, 1) => known[0].map(|ty| self.ctx.with_scalar(ty, Type::I32)).transpose(),
            (None, ..) => Ok(None),
        }
    }

    fn check_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        args: &[Value],
        result: Option<Type>,
        flags: Flags,
    ) -> Result<(Type, Overloads)> {
        let types: SmallVec<[Type; 8]> = args.iter().map(|&arg| self.ctx.type_of(arg)).collect();
        let overloads = self.ctx.infer_intrinsic(intrinsic, &types, result)?;
        let function_type = self.ctx.intrinsic_type(intrinsic, &overloads)?;
        let Signature { ret, params, .. } = self.ctx.signature(function_type).expect("it is a function type");
        self.ctx.check_arguments(args, params)?;
        ensure!(
            result.is_none_or(|wanted| wanted == *ret),
            Type,
            "gives ",
            *ret,
            ", not ",
            result.unwrap_or(*ret)
        );
        self.check_intrinsic_call(intrinsic, args, *ret, flags)?;
        self.check_place(Opcode::Call, args)?;
        Ok((function_type, overloads))
    }

    /// The rules that go beyond types.
    pub(in crate::ir) fn check_intrinsic_call(
        &self,
        intrinsic: Intrinsic,
        args: &[Value],
        ret: Type,
        flags: Flags,
    ) -> Result<()> {
        let takes_flags = flags.is_empty() || self.ctx.takes_fast_math(ret);
        ensure!(takes_flags, Type, "fast-math flags need a floating-point result, got ", ret);
        self.ctx.check_intrinsic_arguments(intrinsic, args, ret, self.layout()?)
    }
}
