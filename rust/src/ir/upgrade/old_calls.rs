//! The names and signatures that intrinsics once had, and how a call of each is rewritten.

use crate::ensure;
use crate::ir::intrinsics::Overloads;
use crate::ir::*;

/// Old and new starts of names, after `llvm.`. The first that matches counts.
const RENAMED: [(&str, &str); 5] = [
    ("experimental.vector.reduce.v2.", "vector.reduce."),
    ("experimental.vector.", "vector."),
    ("experimental.stepvector", "stepvector"),
    ("flt.rounds", "get.rounding"),
    ("invariant.group.barrier", "launder.invariant.group"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// At most the name differs.
    None,
    /// Parameters were added at the end, where zero keeps the old meaning.
    Appended(&'static [Type]),
    /// The argument at `index` was an alignment, which is now an attribute of these pointers.
    Alignment { index: usize, pointers: &'static [usize] },
    /// A lifetime marker took a size first, and any pointer rather than an `alloca`.
    Lifetime,
}

impl Change {
    fn of(intrinsic: Intrinsic, parameter_count: usize) -> Self {
        use Intrinsic::*;
        match (intrinsic, parameter_count) {
            (Ctlz | Cttz, 1) | (Objectsize, 3) => Self::Appended(&[Type::I1]),
            (Objectsize, 2) => Self::Appended(&[Type::I1, Type::I1]),
            (PtrAnnotation | VarAnnotation, 4) => Self::Appended(&[Type::PTR]),
            (CoroEnd, 2) => Self::Appended(&[Type::TOKEN]),
            (Memcpy | Memmove, 5) => Self::Alignment { index: 3, pointers: &[0, 1] },
            (Memset, 5) => Self::Alignment { index: 3, pointers: &[0] },
            (MaskedLoad | MaskedGather, 4) => Self::Alignment { index: 1, pointers: &[0] },
            (MaskedStore | MaskedScatter, 4) => Self::Alignment { index: 2, pointers: &[1] },
            (LifetimeStart | LifetimeEnd, 2) => Self::Lifetime,
            _ => Self::None,
        }
    }

    /// Turns a list with an item for each old parameter into one for each new parameter.
    fn reshape<T>(self, items: &mut Vec<T>, added: impl FnMut(&Type) -> T) {
        match self {
            Self::None => {}
            Self::Appended(types) => items.extend(types.iter().map(added)),
            Self::Alignment { index, .. } => {
                items.remove(index);
            }
            Self::Lifetime => {
                items.remove(0);
            }
        }
    }
}

/// The intrinsic that a name and a function type stand for today.
pub struct Modern {
    pub intrinsic: Intrinsic,
    pub overloads: Overloads,
    pub change: Change,
}

impl Modern {
    pub fn of(ctx: &mut Context, name: &[u8], ty: Type) -> Option<Self> {
        let intrinsic = Intrinsic::from_name(name).or_else(|| {
            let words = name.strip_prefix(b"llvm.")?;
            let (old, new) = RENAMED.iter().find(|(old, _)| words.starts_with(old.as_bytes()))?;
            Intrinsic::from_name(&[b"llvm.", new.as_bytes(), &words[old.len()..]].concat())
        })?;
        let Signature { ret, params, vararg } = ctx.signature(ty)?.clone();
        let change = Change::of(intrinsic, params.len());
        let mut params = params.into_vec();
        change.reshape(&mut params, |&ty| ty);
        let ty = ctx.function_type(ret, &params, vararg).ok()?;
        Some(Self { intrinsic, overloads: ctx.match_intrinsic(intrinsic, ty)?, change })
    }

    /// Declares what LLVM declares in place of a function of the type that this was made from.
    pub fn declare_for(&self, ctx: &mut Context, module: Module, old: Type) -> Result<Global> {
        let (Change::Lifetime, Some(&[size, _])) = (self.change, ctx.signature(old).map(|it| &*it.params))
        else {
            return ctx.declare_intrinsic(module, self.intrinsic, &self.overloads);
        };
        // LLVM 22 leaves this behind, unused. Without it, the module would differ from LLVM's.
        let (name, ty) =
            (ctx.intrinsic_name(self.intrinsic, &[size]), ctx.function_type(Type::VOID, &[size], false)?);
        ctx.declare(module, &name, ty)
    }

    /// `call` must have the type that this was made from.
    pub fn rewrite(&self, ctx: &mut Context, module: Module, call: Inst) -> Result<()> {
        let Detail::Call { function_type: old, tail, .. } = ctx[call].detail else { return Ok(()) };
        let mut function = self.declare_for(ctx, module, old)?;
        if self.change == Change::None {
            ctx.set_operand(call, ctx.operands(call).len() - 1, function);
            return Ok(());
        }
        ensure!(ctx[call].opcode == Opcode::Call, Value, self.intrinsic.name(), " cannot be invoked");
        let old_arguments = ctx.call_args(call).to_vec();
        let mut arguments = old_arguments.clone();
        self.change.reshape(&mut arguments, |&ty| ctx.zero(ty));
        // What LLVM keeps of the old call differs from one intrinsic to the next.
        let is_masked = self.intrinsic.name().starts_with("llvm.masked.");
        let mut attributes = AttrListData::default();
        match self.change {
            Change::Alignment { index, pointers } => {
                if !is_masked {
                    attributes = ctx[ctx.site_of(call).attributes].clone();
                }
                attributes.params.resize(old_arguments.len(), AttrSet::EMPTY);
                attributes.params.remove(index);
                let align = self.alignment(ctx, function, old_arguments[index])?;
                for &pointer in pointers {
                    let mut set = ctx[attributes.params[pointer]].to_vec();
                    set.retain(|attribute| attribute.kind() != Some(AttrKind::Alignment));
                    set.extend(align.map(|align| Attribute::Int(AttrKind::Alignment, align.bytes())));
                    attributes.params[pointer] = ctx.attr_set(set);
                }
            }
            Change::Lifetime => {
                let Some(slot) = stack_slot(ctx, arguments[0]) else { return ctx.erase_inst(call) };
                arguments[0] = slot.into();
                function = ctx.declare_intrinsic(module, self.intrinsic, &[ctx[slot].ty])?;
            }
            Change::None | Change::Appended(_) => {}
        }
        let attributes = ctx.attr_list(attributes);
        let site = ctx.call_site(CallSite { attributes, ..CallSite::default() });
        let tail = tail.filter(|_| is_masked);
        if !is_masked {
            ctx.set_attachments(call, Attachments::EMPTY);
        }
        arguments.push(function.into());
        ctx.set_operands(call, &arguments);
        ctx.set_flags(call, Flags::NONE);
        ctx.set_detail(call, Detail::Call { function_type: ctx[function].props.value_type, site, tail });
        Ok(())
    }

    /// Zero meant none, but for a gather or scatter it meant that of the element.
    fn alignment(&self, ctx: &Context, function: Global, argument: Value) -> Result<Option<Align>> {
        match ctx.as_int(argument).and_then(|int| int.to_u64()) {
            Some(0) if matches!(self.intrinsic, Intrinsic::MaskedGather | Intrinsic::MaskedScatter) => {
                Ok(Some(ctx.layout_of(function).align_of(ctx, ctx.scalar_type(self.overloads[0]))))
            }
            Some(0) => Ok(None),
            Some(bytes) => Align::new(bytes).map(Some),
            None => Err(crate::error!(Value, "expected a constant as an alignment, got ", argument)),
        }
    }
}

/// The `alloca` that `pointer` is, behind casts and offsets of zero.
fn stack_slot(ctx: &Context, mut pointer: Value) -> Option<Inst> {
    // Unreachable code may hold a cycle of casts.
    for _ in 0..MAX_DEPTH {
        let inst = pointer.as_inst()?;
        pointer = match (ctx[inst].opcode, ctx.operands(inst)) {
            (Opcode::Alloca, _) => return Some(inst),
            (Opcode::BitCast | Opcode::AddrSpaceCast, &[source]) => source,
            (Opcode::GetElementPtr, [base, indices @ ..]) if indices.iter().all(|&it| ctx.is_zero(it)) => {
                *base
            }
            _ => return None,
        };
    }
    None
}
