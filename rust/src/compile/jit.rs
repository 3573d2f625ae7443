//! Compiles a module with Cranelift and links it into memory of its own.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::isa::OwnedTargetIsa;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cranelift::lower::{Environment, Target};
use super::cranelift::{self, Code, Relocation};
use super::memory::Memory;
use super::{Image, data, runtime, symbols};
use crate::ir::*;
use crate::{ensure, error};

/// Code reaches data by 32-bit offsets.
const MOST_DATA: u64 = 1 << 30;

pub struct Compiled {
    _memory: Memory,
    table: usize,
    initializer: Option<usize>,
    pub largest_frame: usize,
    /// The legal module, from which a function's text is made on request.
    source: (Context, Module),
    near: FxHashSet<Global>,
    isa: OwnedTargetIsa,
}

/// On success this takes the context. `table` names the global that `Image::table` is to give.
pub fn compile(
    ctx: &mut Context,
    module: Module,
    imports: &FxHashMap<Text, usize>,
    table: &[u8],
    opt_level: u8,
) -> Result<Compiled> {
    let host = cranelift_native::builder().map_err(|reason| error!(Unsupported, reason))?;
    let isa = cranelift::finish_isa(host, opt_level, false)?;
    let initializer = cranelift::make_legal(ctx, module)?;
    let functions: Vec<Global> = ctx.functions(module).filter(|&it| !ctx.is_declaration(it)).collect();
    let variables: Vec<Global> = data::variables(ctx, module).collect();
    let near = functions.iter().chain(&variables).copied().collect();
    let layout = &ctx[module].props.data_layout;
    let codes = cranelift::generate(Environment { ctx, layout, isa: &*isa, near: &near }, &functions)?;

    let (code_offsets, code_size, _) =
        arrange(codes.iter().map(|it| (it.bytes.len() as u64, it.align.into())));
    let (data_offsets, data_size, align) = arrange(variables.iter().map(|&it| data::size_and_align(ctx, it)));
    ensure!(
        data_size.max(align) <= MOST_DATA,
        Unsupported,
        "the module's variables take over 1 GiB, beside large ones that start as all zeros"
    );
    let memory = Memory::new(code_size as usize, data_size as usize, align as usize)?;
    let in_code =
        codes.iter().zip(&code_offsets).map(|(code, at)| (code.name.clone(), memory.code_address() + at));
    let in_data =
        variables.iter().zip(&data_offsets).map(|(&it, at)| (Target::Global(it), memory.data_address() + at));
    let linker = Linker { ctx, imports, defined: in_code.chain(in_data).collect() };
    let memory = memory.fill(|text, storage| {
        for (code, &at) in codes.iter().zip(&code_offsets) {
            linker.write_code(code, &mut text[at..])?;
        }
        variables
            .iter()
            .zip(&data_offsets)
            .try_for_each(|(&it, &at)| linker.write_variable(it, &mut storage[at..]))
    })?;
    let address = |global: Global| linker.defined[&Target::Global(global)];
    Ok(Compiled {
        _memory: memory,
        table: address(ctx.find_global(module, table).expect("the table is external")),
        initializer: initializer.map(address),
        largest_frame: codes.iter().map(|code| code.frame_size as usize).max().unwrap_or(0),
        source: (std::mem::take(ctx), module),
        near,
        isa,
    })
}

/// The offsets of things with these sizes and alignments, each distinct; their total; the greatest alignment.
fn arrange(things: impl Iterator<Item = (u64, u64)>) -> (Vec<usize>, u64, u64) {
    let (mut end, mut strictest) = (0u64, 1);
    let place = |(size, align): (u64, u64)| {
        let start = end.checked_next_multiple_of(align).unwrap_or(u64::MAX);
        (end, strictest) = (start.saturating_add(size.max(1)), strictest.max(align));
        start as usize
    };
    (things.map(place).collect(), end, strictest)
}

struct Linker<'a> {
    ctx: &'a Context,
    imports: &'a FxHashMap<Text, usize>,
    defined: FxHashMap<Target, usize>,
}

impl Linker<'_> {
    fn address(&self, target: &Target, addend: i64) -> Result<usize> {
        let name = match (self.defined.get(target), target) {
            (Some(address), _) => return Ok(address.wrapping_add_signed(addend as isize)),
            (_, Target::Global(global)) => self.ctx.name(*global),
            (_, Target::Library(name)) => name.as_bytes(),
            (_, Target::Variadic(_)) => unreachable!("trampolines are generated"),
        };
        let imported = self.imports.get(name).copied().filter(|_| matches!(target, Target::Global(_)));
        let address = imported.or_else(|| runtime::helper(name)).or_else(|| symbols::process_symbol(name));
        let address = address.ok_or_else(|| error!(Link, "the C library has no ", name))?;
        Ok(address.wrapping_add_signed(addend as isize))
    }

    fn write_code(&self, code: &Code, out: &mut [u8]) -> Result<()> {
        out[..code.bytes.len()].copy_from_slice(&code.bytes);
        for Relocation { offset, kind, target, addend } in &code.relocations {
            let (place, address) = (&mut out[*offset as usize..], self.address(target, *addend)?);
            let distance = address.wrapping_sub(place.as_ptr().addr()) as i64;
            let too_far = || error!(Unsupported, "the module has too much code for Cranelift's calls");
            match kind {
                Reloc::Abs8 => place[..8].copy_from_slice(&address.to_le_bytes()),
                Reloc::X86PCRel4 | Reloc::X86CallPCRel4 => {
                    place[..4]
                        .copy_from_slice(&i32::try_from(distance).map_err(|_| too_far())?.to_le_bytes());
                }
                Reloc::Arm64Call if distance.abs() < 1 << 27 => {
                    let words = (distance >> 2) as u32 & 0x03ff_ffff;
                    place.iter_mut().zip(words.to_le_bytes()).for_each(|(byte, bits)| *byte |= bits);
                }
                Reloc::Arm64Call => return Err(too_far()),
                other => return Err(error!(Internal, format!("Cranelift made the relocation {other:?}"))),
            }
        }
        Ok(())
    }

    fn write_variable(&self, variable: Global, out: &mut [u8]) -> Result<()> {
        let initializer = self.ctx.global_operand(variable, GlobalSlot::Initializer).expect("a definition");
        for (at, base, addend) in data::write(self.ctx, self.ctx.layout_of(variable), initializer, out) {
            out[at..at + 8].copy_from_slice(&self.address(&Target::Global(base), addend)?.to_le_bytes());
        }
        Ok(())
    }
}

impl Image for Compiled {
    fn table(&self) -> usize {
        self.table
    }

    fn initializer(&self) -> Option<usize> {
        self.initializer
    }

    fn assembly(&self, name: &[u8]) -> Result<String> {
        let (ctx, module) = &self.source;
        let function = ctx.find_global(*module, name).and_then(|it| super::interface::definition(ctx, it));
        let function = function.ok_or_else(|| error!(Value, "no function is named ", name))?;
        let layout = &ctx[*module].props.data_layout;
        cranelift::assembly(Environment { ctx, layout, isa: &*self.isa, near: &self.near }, function)
    }
}
