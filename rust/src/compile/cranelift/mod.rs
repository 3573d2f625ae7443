//! Runs Cranelift on each function of a legal module, on several threads if the module is large.

mod block_order;
mod isa;
mod isolation;
mod late_patterns;
mod long_values;
pub mod lower;
pub mod options;
mod placement;
mod route;
mod threads;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::ExternalName;
use cranelift_codegen::isa::unwind::UnwindInfo;
use cranelift_codegen::{CodegenError, FinalizedRelocTarget};
use cranelift_frontend::FunctionBuilderContext;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

pub use self::isa::{host_features, host_isa, object_isa};
use self::lower::{Environment, Referent, Stub, TRACE_BIT};
use self::route::Route;
use self::threads::{Abandoned, in_parallel};
use crate::analysis::Cfg;
use crate::error;
use crate::ir::{Global, Md, Result};

/// With fewer instructions than this, a thread costs more than it saves.
const INSTRUCTIONS_PER_THREAD: usize = 2000;
/// A function of fewer instructions is compiled too soon for anyone to wish it stopped.
const LONG_FUNCTION: usize = 5000;

/// The machine code of one function or stub.
pub struct Code {
    pub name: Referent,
    pub bytes: Vec<u8>,
    /// The least that it needs.
    pub align: u32,
    pub relocations: Vec<Relocation>,
    pub frame_size: u32,
    pub unwind: Option<UnwindInfo>,
    /// Each `DILocation`, and the offset from which the code is its own. In order.
    pub locations: Vec<(u32, Md)>,
    /// The code of each call that was inlined here, and its trace. In order.
    pub traces: Vec<(std::ops::Range<u32>, Md)>,
}

pub struct Relocation {
    pub offset: u32,
    pub kind: Reloc,
    pub target: Referent,
    pub addend: i64,
}

/// The code of `functions`, in their order, then that of the stubs which they call.
pub fn generate(env: Environment<'_>, functions: &[Global]) -> Result<Vec<Code>> {
    let useful = (env.ctx.stats().instructions / INSTRUCTIONS_PER_THREAD).min(functions.len());
    let threads =
        if useful < 2 { 1 } else { useful.min(std::thread::available_parallelism().map_or(1, usize::from)) };
    let abandoned = Abandoned::default();
    let worker = || {
        let mut compiler = Compiler::new(env, &abandoned);
        move |index: usize| compiler.code(functions[index])
    };
    let mut codes =
        in_parallel(functions.len(), threads, &abandoned, worker).into_iter().collect::<Result<Vec<_>>>()?;
    let targets = codes.iter().flat_map(|code| &code.relocations).map(|relocation| &relocation.target);
    let stubs: IndexSet<Stub, FxBuildHasher> = targets
        .filter_map(|target| if let Referent::Stub(stub) = target { Some(*stub) } else { None })
        .collect();
    codes.extend(stubs.into_iter().map(|stub| Code {
        name: Referent::Stub(stub),
        bytes: stub.code(),
        align: 16,
        relocations: Vec::new(),
        traces: Vec::new(),
        frame_size: 0,
        unwind: None,
        locations: Vec::new(),
    }));
    Ok(codes)
}

/// The machine code of `function` as text.
pub fn assembly(env: Environment<'_>, function: Global) -> Result<String> {
    let abandoned = Abandoned::default();
    let mut compiler = Compiler::new(env, &abandoned);
    let targets = compiler.run(function, true)?;
    let mut text = compiler.context.compiled_code().and_then(|code| code.vcode.clone()).unwrap_or_default();
    for (reference, name) in compiler.context.func.params.user_named_funcs() {
        let shown = match &targets[name.index as usize] {
            Referent::Global(global) => String::from_utf8_lossy(env.ctx.name(*global)).into_owned(),
            Referent::Library(name) => name.clone(),
            Referent::Stub(stub) => stub.name(),
        };
        text = text.replace(&format!("User({reference})"), &shown);
        text = text.replace(&format!("{reference}+"), &format!("{shown}+"));
    }
    Ok(text)
}

/// Keeps Cranelift's tables from one function to the next.
struct Compiler<'a> {
    env: Environment<'a>,
    context: cranelift_codegen::Context,
    scratch: FunctionBuilderContext,
    abandoned: &'a Abandoned,
}

impl<'a> Compiler<'a> {
    fn new(env: Environment<'a>, abandoned: &'a Abandoned) -> Self {
        Compiler {
            env,
            context: cranelift_codegen::Context::new(),
            scratch: FunctionBuilderContext::new(),
            abandoned,
        }
    }

    fn run(&mut self, function: Global, wants_text: bool) -> Result<Vec<Referent>> {
        self.context.clear();
        self.context.set_disasm(wants_text);
        let cfg = Cfg::new(self.env.ctx, function);
        let targets = lower::lower(self.env, function, &cfg, &mut self.context.func, &mut self.scratch);
        let route = match lower::calls_what_returns_twice(self.env.ctx, function) {
            true => Route::choose(&isa::without_optimizer(&**self.env.isa)?, cfg, &self.context.func)?,
            false => Route::choose(self.env.isa, cfg, &self.context.func)?,
        };
        let Err(failure) = self.compile(route)? else {
            return Ok(targets);
        };
        let name = String::from_utf8_lossy(self.env.ctx.name(function));
        Err(match failure {
            CodegenError::ImplLimitExceeded | CodegenError::CodeTooLarge => {
                error!(
                    Unsupported,
                    format!("@{name} is too large for Cranelift; backend=\"llvm\" may take it")
                )
            }
            other => error!(Internal, format!("Cranelift failed on @{name}: {other:?}")),
        })
    }

    fn compile(&mut self, route: Route) -> Result<Result<(), CodegenError>> {
        if self.context.func.dfg.num_insts() < LONG_FUNCTION {
            return Ok(route.compile(&mut self.context));
        }
        let mut context = std::mem::replace(&mut self.context, cranelift_codegen::Context::new());
        let answer = self.abandoned.run_detached(move || (route.compile(&mut context), context));
        let (outcome, context) =
            answer.map_err(|reason| error!(Unsupported, format!("no thread to compile on: {reason}")))?;
        self.context = context;
        Ok(outcome)
    }

    fn code(&mut self, function: Global) -> Result<Code> {
        let targets = self.run(function, false)?;
        let buffer = &self.context.compiled_code().expect("just compiled").buffer;
        let names = self.context.func.params.user_named_funcs();
        let relocations = buffer.relocs().iter().map(|relocation| {
            let target = match &relocation.target {
                FinalizedRelocTarget::ExternalName(ExternalName::User(name)) => {
                    targets[names[*name].index as usize].clone()
                }
                FinalizedRelocTarget::ExternalName(ExternalName::LibCall(call)) => {
                    Referent::Library(cranelift_module::default_libcall_names()(*call))
                }
                other => unreachable!("a relocation to {other:?}"),
            };
            Relocation { offset: relocation.offset, kind: relocation.kind, target, addend: relocation.addend }
        });
        let located = buffer.get_srclocs_sorted().iter().filter(|it| !it.loc.is_default());
        let stated = self.env.ctx[function].props.align.map_or(1, |align| align.bytes() as u32);
        Ok(Code {
            name: Referent::Global(function),
            bytes: buffer.data().to_vec(),
            align: buffer.alignment.max(stated),
            relocations: relocations.collect(),
            traces: located
                .clone()
                .filter(|it| it.loc.bits() & TRACE_BIT != 0)
                .map(|it| (it.start..it.end, Md::at((it.loc.bits() ^ TRACE_BIT) as usize)))
                .collect(),
            locations: located
                .filter(|it| it.loc.bits() & TRACE_BIT == 0)
                .map(|it| (it.start, Md::at(it.loc.bits() as usize)))
                .collect(),
            frame_size: buffer.frame_layout().map_or(0, |frame| frame.frame_to_fp_offset),
            unwind: self
                .context
                .compiled_code()
                .and_then(|code| code.create_unwind_info(&**self.env.isa).ok()?),
        })
    }
}
