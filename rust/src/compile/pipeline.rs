//! The one list of stages that a module goes through, whatever its generator and its destination.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::guards::places::Places;
use super::guards::{frames, memory, pointer_calls, polls, promote, stack, traps};
use super::hosting::{self, Import, calls, debugging, names, table, thread_locals};
use super::interface::{Interface, foreign};
use super::legalize::{add_heap_routines, check_support, legalize, legalize_for_llvm, resolve_aliases};
use super::passing::Convention;
use super::{Destination, Generator, Plan, arrays, boundary, cranelift, data, helpers, llvm, maths};
use crate::analysis::libcalls::writes_to_stdout;
use crate::ir::*;
use crate::transform::section_bounds::define_section_bounds;
use crate::transform::startup_sections::list_startup_sections;
use crate::{ensure, passes, target, verify};

crate::keywords! {
    /// In the order that they run. Each takes valid IR and leaves it so.
    Stage "stage" {
        Layout "layout", Debug "debug", Hints "hints", ThreadLocals "thread-locals", Support "support", Imports "imports",
        Promote "promote", Arrays "arrays", Memory "memory", Traps "traps", Strides "strides",
        Frames "frames", Stack "stack", Entries "entries",
        Calls "calls", Optimize "optimize", Polls "polls", Maths "maths",
        Legalize "legalize", Workarounds "workarounds", OddVectors "odd-vectors", Names "names",
    }
}

impl Plan {
    pub fn stages(&self) -> Vec<Stage> {
        let is_cranelift = self.generator == Generator::Cranelift;
        let is_program = matches!(self.destination, Destination::Program { .. });
        let is_checked = matches!(self.destination, Destination::Program { checked: true, .. });
        let runs = |stage: &Stage| match stage {
            Stage::Layout | Stage::Arrays => true,
            Stage::Debug => self.is_for_debugger(),
            Stage::Hints | Stage::ThreadLocals => is_program || is_cranelift,
            Stage::Imports | Stage::Entries | Stage::Maths => is_program,
            Stage::Support | Stage::Optimize | Stage::Legalize => is_cranelift,
            Stage::Promote | Stage::Memory | Stage::Traps | Stage::Stack | Stage::Calls | Stage::Polls => {
                is_checked
            }
            Stage::Frames => is_checked || is_cranelift,
            Stage::Strides | Stage::Workarounds => !is_cranelift,
            Stage::OddVectors | Stage::Names => is_program && !is_cranelift,
        };
        Stage::ALL.iter().copied().filter(runs).collect()
    }
}

/// What the stages have learnt of a module, and added to it.
#[derive(Default)]
pub struct Lowered {
    pub(super) interface: Arc<Interface>,
    pub(super) prints: bool,
    pub(super) imports: Vec<Import>,
    /// The declarations that may stand for another program's functions.
    linked: Vec<Global>,
    pub(super) places: Places,
    pub(super) memory: Option<memory::Checker>,
    pub(super) guard: Option<stack::Guard>,
    pub(super) table: Option<Global>,
    /// It fills in the parts of variables that no relocation can express.
    pub(super) initializer: Option<Global>,
    /// For an object file: the variables that held addresses of blocks, which are now numbers.
    pub(super) label_tables: FxHashSet<Global>,
    is_supported: bool,
}

/// Runs `stages`, of which the first is `Layout`, and shows the module to `after` after each.
pub fn lower(
    ctx: &mut Context,
    module: Module,
    plan: &Plan,
    stages: &[Stage],
    after: &mut dyn FnMut(Stage, &Context),
) -> Result<Lowered> {
    let mut lowered = Lowered::default();
    for &stage in stages {
        checkpoint();
        lowered.run(ctx, module, plan, stage)?;
        if cfg!(debug_assertions) {
            let faults = verify::describe(ctx, &verify::verify_module(ctx, module));
            assert!(faults.is_empty(), "the stage {} broke the module: {}", stage.name(), faults[0]);
        }
        after(stage, ctx);
    }
    Ok(lowered)
}

impl Lowered {
    fn run(&mut self, ctx: &mut Context, module: Module, plan: &Plan, stage: Stage) -> Result<()> {
        let is_program = matches!(plan.destination, Destination::Program { .. });
        let convention = Convention::of_triple(&plan.target.triple);
        match stage {
            Stage::Layout => {
                settle_layout(ctx, module, plan)?;
                foreign::check(ctx, module, plan.target.triple.as_bytes(), !is_program)?;
                if is_program {
                    self.places = Places::new(ctx, module);
                    self.interface = Arc::new(Interface::new(ctx, module));
                    let mut used =
                        ctx.globals(module).filter(|&it| ctx.is_declaration(it) && ctx.is_used(it));
                    self.prints = used.any(|it| writes_to_stdout(ctx.name(it)));
                }
            }
            Stage::Debug => debugging::prepare(ctx, module)?,
            Stage::Hints => {
                if is_program {
                    list_startup_sections(ctx, module)?;
                    drop_linker_hints(ctx, module)?;
                    define_section_bounds(ctx, module)?;
                } else {
                    super::object::keep_variables_in_sections(ctx, module)?;
                }
                drop_idle_personalities(ctx, module);
            }
            Stage::ThreadLocals if !is_program => thread_locals::name_directly(ctx, module),
            Stage::ThreadLocals => self.imports = thread_locals::lower(ctx, module, plan.supplies())?,
            Stage::Support => {
                check_support(ctx, module, convention)?;
                boundary::check(ctx, module, plan)?;
                let is_x86_linux = convention.is_x86() && plan.target.triple.contains("linux");
                cranelift::options::check(ctx, module, is_program, is_x86_linux)?;
                self.is_supported = true;
            }
            Stage::Imports => {
                calls::name_functions(ctx, module);
                let (imports, linked) = hosting::bind_imports(ctx, module, plan.supplies())?;
                self.imports.extend(imports);
                self.linked = linked;
                if plan.target.triple.ends_with("linux-gnu") {
                    hosting::fatal_errors::redirect(ctx, module)?;
                }
                maths::use_intrinsics(ctx, module)?;
                // Another program may trap even where this one has no guards.
                if !self.linked.is_empty() {
                    traps::forget_purity(ctx, module, &self.linked);
                }
            }
            // A debugger looks for variables in their slots.
            Stage::Promote if plan.is_for_debugger() => {}
            Stage::Promote => promote::run(ctx, module),
            Stage::Arrays => arrays::prepare(ctx, module, plan)?,
            Stage::Strides if plan.opt_level < 2 || plan.is_for_debugger() => {}
            Stage::Strides => arrays::strides::specialize(ctx, module)?,
            Stage::Memory => {
                pointer_calls::insert(ctx, module, plan.target.triple.as_bytes(), &mut self.places)?;
                let known = (&*self.interface, &self.imports[..]);
                self.memory = Some(memory::insert(ctx, module, plan, known, &mut self.places)?);
            }
            Stage::Traps => traps::insert(ctx, module, &self.linked, &mut self.places)?,
            Stage::Frames if is_program => frames::settle(ctx, module, frames::HOSTED_FRAME)?,
            Stage::Frames => {
                frames::settle(ctx, module, frames::OBJECT_FRAME)?;
                if ctx.find_global(module, helpers::RESTORE.as_bytes()).is_some() {
                    add_heap_routines(ctx, module)?;
                }
            }
            Stage::Stack => self.guard = Some(stack::insert(ctx, module, &self.linked)?),
            Stage::Entries => {
                let guard = self.guard.as_ref().map(|guard| guard.variable);
                self.table = Some(table::add(ctx, module, &self.interface, guard, self.memory.as_mut())?);
            }
            Stage::Calls => calls::prepare(ctx, module, plan)?,
            Stage::Polls => {
                if self.guard.is_none() {
                    self.run(ctx, module, plan, Stage::Stack)?;
                }
                let guard = self.guard.as_mut().expect("that stage makes it");
                guard.is_read |= polls::insert(ctx, module, guard.variable, plan)?;
            }
            Stage::Optimize => passes::run(ctx, module, None, passes::level(plan.opt_level))?,
            Stage::Maths => maths::expand(ctx, module, plan)?,
            Stage::Legalize => {
                if !self.is_supported {
                    self.run(ctx, module, plan, Stage::Support)?;
                }
                if is_program {
                    resolve_aliases(ctx, module)?;
                } else {
                    let variables = data::variables(ctx, module);
                    self.label_tables = variables.filter(|&it| data::holds_block_address(ctx, it)).collect();
                }
                self.initializer = legalize(ctx, module, convention)?;
                if is_program {
                    frames::settle_again(ctx, module)?;
                }
            }
            Stage::Workarounds => {
                llvm::copy_tail_arguments(ctx, module)?;
                if !is_program {
                    llvm::fill_startup_arrays(ctx, module)?;
                }
            }
            Stage::OddVectors => take_odd_vectors_apart(ctx, module),
            Stage::Names => names::set_apart(ctx, module, self.table),
        }
        Ok(())
    }
}

/// Cranelift follows the module's own layout; LLVM only its target's.
fn settle_layout(ctx: &mut Context, module: Module, plan: &Plan) -> Result<()> {
    target::assume_layout(ctx, module, || plan.target.layout.clone());
    let own = &ctx[module].props.data_layout;
    match plan.generator {
        Generator::Cranelift => ensure!(
            !own.is_big_endian()
                && own.pointer_bits(0) == 64
                && own.program_address_space() == 0
                && own.alloca_address_space() == 0,
            Unsupported,
            "machine code needs a little-endian data layout with 64-bit pointers, got ",
            own.as_bytes()
        ),
        Generator::Llvm => {
            target::check_same_layout(ctx, module, &plan.target.layout)?;
            ctx.edit_module(module, |props| {
                (props.triple, props.data_layout) =
                    (plan.target.triple.as_bytes().into(), plan.target.layout.clone());
            });
        }
    }
    Ok(())
}

/// Drops what only a linker reads, so that it asks for no symbol.
fn drop_linker_hints(ctx: &mut Context, module: Module) -> Result<()> {
    for name in ["llvm.used", "llvm.compiler.used", "llvm.global.annotations"] {
        if let Some(list) = ctx.find_global(module, name.as_bytes()).filter(|&list| !ctx.is_used(list)) {
            ctx.erase_global(list)?;
        }
    }
    Ok(())
}

/// The same for the personality routine of a function that handles no exception.
fn drop_idle_personalities(ctx: &mut Context, module: Module) {
    for function in ctx.functions(module).collect::<Vec<_>>() {
        let handles_exceptions =
            |inst: Inst| ctx[inst].opcode.is_eh_pad() || ctx[inst].opcode == Opcode::Resume;
        if ctx.global_operand(function, GlobalSlot::Personality).is_some()
            && !ctx.function_insts(function).any(handles_exceptions)
        {
            ctx.set_global_operand(function, GlobalSlot::Personality, None);
        }
    }
}

/// LLVM gets what the legaliser lacks as it was written.
fn take_odd_vectors_apart(ctx: &mut Context, module: Module) {
    if has_odd_vectors(ctx, module) {
        // The legaliser keeps only `musttail`.
        boundary::insist_on_tail_calls(ctx, module);
        ctx.atomically(|ctx| {
            check_support(ctx, module, Convention::host()).and_then(|()| legalize_for_llvm(ctx, module))
        })
        .ok();
    }
}

/// Whether the code has a vector unlike those of C compilers. LLVM 22 miscompiles or aborts on about one such
/// function in 500, so the legaliser takes them apart first.
fn has_odd_vectors(ctx: &Context, module: Module) -> bool {
    let is_odd = |ty: Type| {
        ctx.vector_shape(ty).is_some_and(|(length, _)| {
            let lane = ctx.scalar_type(ty);
            let is_usual = matches!(lane, Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::PTR)
                || matches!(lane, Type::I1 | Type::FLOAT | Type::DOUBLE);
            !is_usual || length == 1 || !length.is_power_of_two()
        })
    };
    let code = || ctx.functions(module).flat_map(|function| ctx.function_insts(function));
    let has_odd =
        |inst: Inst| is_odd(ctx[inst].ty) || ctx.operands(inst).iter().any(|&it| is_odd(ctx.type_of(it)));
    code().any(has_odd) && code().all(|inst| ctx[inst].opcode != Opcode::IndirectBr)
}
