//! Cranelift's settings for a target.

use std::str::FromStr;

use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use target_lexicon::{Architecture, BinaryFormat, Triple};

use crate::ir::Result;
use crate::target::Target;
use crate::{ensure, error};

pub fn host_isa(opt_level: u8) -> Result<OwnedTargetIsa> {
    finish_isa(cranelift_native::builder().map_err(|reason| error!(Unsupported, reason))?, opt_level, false)
}

/// The extensions of this processor that Cranelift uses.
pub fn host_features() -> Vec<String> {
    let flags = host_isa(0).map_or_else(|_| Vec::new(), |isa| isa.isa_flags());
    flags.iter().filter(|flag| flag.as_bool() == Some(true)).map(|flag| flag.name.into()).collect()
}

pub fn object_isa(target: &Target, opt_level: u8) -> Result<OwnedTargetIsa> {
    let (name, is_plain) = (&target.triple, target.cpu.is_empty() && target.features.is_empty());
    ensure!(is_plain, Unsupported, "the Cranelift backend takes no cpu or features; backend=\"llvm\" does");
    let is_known = |triple: &Triple| {
        matches!(triple.architecture, Architecture::X86_64 | Architecture::Aarch64(_))
            && matches!(triple.binary_format, BinaryFormat::Elf | BinaryFormat::Macho)
            && triple.endianness() == Ok(target_lexicon::Endianness::Little)
            && triple.pointer_width() == Ok(target_lexicon::PointerWidth::U64)
    };
    let triple = Triple::from_str(name).ok().filter(is_known).ok_or_else(|| {
        let expected =
            "expected a target such as x86_64-unknown-linux-gnu or aarch64-unknown-linux-gnu, got ";
        error!(Unsupported, expected, name.as_bytes(), "; backend=\"llvm\" has more")
    })?;
    let is_x86 = triple.architecture == Architecture::X86_64;
    let mut builder = isa::lookup(triple).map_err(|error| error!(Internal, error.to_string()))?;
    if is_x86 {
        builder.enable("x86-64-v2").map_err(|error| error!(Internal, error.to_string()))?;
    }
    finish_isa(builder, opt_level, true)
}

/// The same machine, with Cranelift's optimiser off.
pub(super) fn without_optimizer(isa: &dyn TargetIsa) -> Result<OwnedTargetIsa> {
    finish_isa(isa::Builder::from_target_isa(isa), 0, isa.flags().is_pic())
}

fn finish_isa(builder: isa::Builder, opt_level: u8, position_independent: bool) -> Result<OwnedTargetIsa> {
    let word = |on: bool| if on { "true" } else { "false" };
    let thread_locals =
        if builder.triple().binary_format == BinaryFormat::Macho { "macho" } else { "elf_gd" };
    let mut flags = settings::builder();
    for (name, value) in [
        ("opt_level", if opt_level == 0 { "none" } else { "speed" }),
        ("is_pic", word(position_independent)),
        ("enable_verifier", word(cfg!(debug_assertions))),
        ("enable_llvm_abi_extensions", "true"),
        ("enable_multi_ret_implicit_sret", "true"),
        ("enable_table_access_spectre_mitigation", "false"),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("preserve_frame_pointers", "true"),
        ("unwind_info", "true"),
        ("tls_model", thread_locals),
    ] {
        flags.set(name, value).map_err(|error| error!(Internal, error.to_string()))?;
    }
    builder.finish(settings::Flags::new(flags)).map_err(|error| error!(Internal, error.to_string()))
}
