//! Operations that need a loop, or are too long to repeat. Each is a function, written as IR in `routines/`,
//! that is added to the module when first needed.

use super::{Legalizer, Term};
use crate::error;
use crate::ir::*;
use crate::text::{parse_module, print_type};

#[derive(Clone, Copy)]
pub(super) enum Routine {
    Multiply(Type),
    Divide(Type),
    Narrow,
    /// An `atomicrmw`, as a loop round `cmpxchg`.
    Update {
        operation: RmwOperation,
        ty: Type,
        pointer: Type,
    },
}

/// Defines the runtime's helpers for dynamic `alloca`, for code that runs without irpy.
pub fn add_heap_routines(ctx: &mut Context, module: Module) -> Result<()> {
    add(ctx, module, include_str!("routines/heap.ll"))
}

fn add(ctx: &mut Context, module: Module, text: &str) -> Result<()> {
    let source =
        parse_module(ctx, text.as_bytes(), b"routine").map_err(|it| error!(Internal, it.to_string()))?;
    let defined: Vec<Text> =
        ctx.functions(source).filter(|&it| !ctx.is_declaration(it)).map(|it| ctx.name(it).into()).collect();
    ctx.link(module, None, source, LinkMarks::None)?;
    for name in defined {
        let routine = ctx.find_global(module, &name).expect("it was just linked");
        ctx.edit_global(routine, |props| props.linkage = Linkage::Internal);
    }
    ctx.erase_module(source)
}

impl Legalizer {
    pub(super) fn call_routine<'a>(&'a self, routine: Routine, ty: Type, arguments: &[Term<'a>]) -> Term<'a> {
        let function = self.find_or_add(routine);
        match function {
            Ok(function) => self.call(function, self.term(function), ty, arguments, None),
            Err(error) => self.fail(ty, error),
        }
    }

    fn find_or_add(&self, routine: Routine) -> Result<Value> {
        let spell = |ty: Type| String::from_utf8_lossy(&print_type(&self.ctx(), ty)).into_owned();
        let name = match routine {
            Routine::Multiply(ty) => format!("irpy.multiply.{}", spell(ty)),
            Routine::Divide(ty) => format!("irpy.divide.{}", spell(ty)),
            Routine::Narrow => "irpy.narrow".into(),
            Routine::Update { operation, ty, pointer } => {
                format!("irpy.atomic.{}.{}.{}", operation.name(), spell(ty), spell(pointer))
            }
        };
        let find = || self.ctx().find_global(self.module, name.as_bytes());
        if find().is_none() {
            let text = match routine {
                Routine::Multiply(ty) => include_str!("routines/multiply.ll")
                    .replace("$limbs", &(self.bits(ty) / 64).to_string())
                    .replace("$T", &spell(ty)),
                Routine::Divide(ty) => include_str!("routines/divide.ll").replace("$T", &spell(ty)),
                Routine::Narrow => include_str!("routines/narrow.ll").into(),
                Routine::Update { operation, ty, pointer } => include_str!("routines/update.ll")
                    .replace("$step", update_step(operation))
                    .replace("$bits", &format!("i{}", self.bits(ty)))
                    .replace("$bytes", &(self.bits(ty) / 8).to_string())
                    .replace("$P", &spell(pointer))
                    .replace("$T", &spell(ty)),
            };
            add(&mut self.edit(), self.module, &text.replace("$name", &format!("\"{name}\"")))?;
        }
        Ok(find().expect("it was just added").into())
    }
}

/// The instructions that make `%new` of `%old` and `%x`.
fn update_step(operation: RmwOperation) -> &'static str {
    use RmwOperation::*;
    match operation {
        FAdd => "%new = fadd $T %old, %x",
        FSub => "%new = fsub $T %old, %x",
        FMax => "%new = call $T @llvm.maxnum($T %old, $T %x)",
        FMin => "%new = call $T @llvm.minnum($T %old, $T %x)",
        FMaximum => "%new = call $T @llvm.maximum($T %old, $T %x)",
        FMinimum => "%new = call $T @llvm.minimum($T %old, $T %x)",
        UIncWrap => {
            "%wraps = icmp uge $T %old, %x  %up = add $T %old, 1  %new = select i1 %wraps, $T 0, $T %up"
        }
        UDecWrap => {
            "%down = sub $T %old, 1  %wraps = icmp uge $T %down, %x  %new = select i1 %wraps, $T %x, $T %down"
        }
        USubCond => {
            "%fits = icmp uge $T %old, %x  %less = sub $T %old, %x  %new = select i1 %fits, $T %less, $T %old"
        }
        USubSat => "%new = call $T @llvm.usub.sat($T %old, $T %x)",
        Xchg => "%new = freeze $T %x",
        Add => "%new = add $T %old, %x",
        Sub => "%new = sub $T %old, %x",
        And => "%new = and $T %old, %x",
        Nand => "%both = and $T %old, %x  %new = xor $T %both, -1",
        Or => "%new = or $T %old, %x",
        Xor => "%new = xor $T %old, %x",
        Max => "%new = call $T @llvm.smax($T %old, $T %x)",
        Min => "%new = call $T @llvm.smin($T %old, $T %x)",
        UMax => "%new = call $T @llvm.umax($T %old, $T %x)",
        UMin => "%new = call $T @llvm.umin($T %old, $T %x)",
    }
}
