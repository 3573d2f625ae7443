//! A compiled program as plain data, which any process of this build on a fitting machine can load.

use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use super::guards::places::Places;
use super::hosting::{Import, table};
use super::inlined_calls::InlinedCalls;
use super::interface::{Interface, Needs};
use super::objects::Manifest;
use super::{Generator, Lowered, Plan, Supply, cranelift, object};
use crate::ir::{Context, Global, Module, Result, Text};
use crate::target::cpu;

#[derive(Serialize, Deserialize)]
pub struct Artifact {
    pub generator: Generator,
    /// What the processor must have.
    features: Arc<[String]>,
    /// Relocatable ELF. It exports the table, and perhaps `table::INITIALIZER`.
    #[serde(with = "serde_bytes")]
    pub object: Vec<u8>,
    pub interface: Arc<Interface>,
    pub needs: Needs,
    pub supplies: Vec<(Text, Supply)>,
    /// The object's undefined symbols, but for the runtime's and the system's.
    pub imports: Vec<Import>,
    pub places: Places,
    /// Present if its memory is checked.
    pub objects: Option<Manifest>,
    /// Empty for LLVM, whose object says the same in DWARF.
    pub inlined_calls: InlinedCalls,
    pub largest_frame: u64,
    /// Whether any function reads the guard, for its stack or to poll.
    pub checks_stack: bool,
    /// Whether it may write to C's standard output.
    pub prints: bool,
    /// Whether a debugger is told of it.
    pub debug: bool,
}

/// What a generator may use of this machine's processor.
pub(super) fn host_features(generator: Generator) -> Arc<[String]> {
    static CRANELIFT: LazyLock<Arc<[String]>> = LazyLock::new(|| cranelift::host_features().into());
    static LLVM: LazyLock<Arc<[String]>> = LazyLock::new(|| cpu::host_features().into());
    match generator {
        Generator::Cranelift => CRANELIFT.clone(),
        Generator::Llvm => LLVM.clone(),
    }
}

impl Artifact {
    pub fn fits_this_processor(&self) -> bool {
        let present = host_features(self.generator);
        self.features.iter().all(|feature| present.contains(feature))
    }
}

impl Lowered {
    /// Runs Cranelift on the module.
    pub fn generate(self, ctx: &Context, module: Module, plan: &Plan, needs: Needs) -> Result<Artifact> {
        let exports = [(table::NAME, self.table), (table::INITIALIZER, self.initializer)];
        let exports: Vec<_> =
            exports.into_iter().filter_map(|(name, global)| Some((name, global?))).collect();
        let (object, largest_frame, inlined_calls) =
            object::image(ctx, module, plan.opt_level, &exports, plan.is_for_debugger())?;
        Ok(Artifact { largest_frame, inlined_calls, ..self.with_object(object, plan, needs) })
    }

    /// For an object that was made of the module elsewhere.
    pub fn with_object(self, object: Vec<u8>, plan: &Plan, needs: Needs) -> Artifact {
        Artifact {
            generator: plan.generator,
            features: host_features(plan.generator),
            object,
            interface: self.interface,
            needs,
            supplies: plan.supplies().to_vec(),
            imports: self.imports,
            objects: self.memory.map(|it| it.manifest),
            inlined_calls: InlinedCalls::default(),
            places: self.places.finished(),
            largest_frame: self.guard.as_ref().map_or(0, |guard| guard.largest_frame),
            checks_stack: self.guard.is_some_and(|guard| guard.is_read),
            prints: self.prints,
            debug: plan.is_for_debugger(),
        }
    }

    /// What each function of the interface has become.
    pub fn exported_functions(&self, ctx: &Context) -> Vec<Global> {
        self.table.map_or_else(Vec::new, |it| table::functions(ctx, it, &self.interface))
    }

    /// Cranelift's code for each function of the interface, as text.
    pub fn assembly(&self, ctx: &Context, module: Module, plan: &Plan) -> Result<Vec<String>> {
        object::assembly(ctx, module, plan.opt_level, &self.exported_functions(ctx))
    }
}
