//! Reads bitcode in one pass, straight into the arenas.
//!
//! Types, values and metadata are named by their places in three tables, which grow as records come. Those of a
//! function are dropped at its end. As with text, each instruction is checked to be well typed, and the rest is left to
//! the verifier.

mod attributes;
mod code;
mod constants;
mod container;
mod globals;
mod metadata;
mod module;
mod nodes;
mod operands;
mod stream;
mod types;

use self::container::{Container, Producer};
use self::stream::Stream;
use crate::ensure;
use crate::ir::*;
use crate::text::{ParseError, all_or_nothing, render, shown};

/// What is far larger in memory than in the file may take this much, and `ALLOWANCE_PER_BYTE` for each byte of the file.
const BASE_ALLOWANCE: usize = 64 << 20;
const ALLOWANCE_PER_BYTE: usize = 64;

struct Reader<'a, 'c> {
    ctx: &'c mut Context,
    stream: Stream<'a>,
    producer: &'c Producer,
    /// The names of globals and comdats are slices of this, since LLVM 5.
    strings: Option<&'a [u8]>,
    allowance: Allowance,
    module: Module,
    /// The module gets them at the end.
    props: ModuleProps,
    types: types::Types,
    attributes: attributes::Attributes,
    globals: globals::Globals,
    values: Vec<constants::Slot>,
    constants: constants::Constants,
    metadata: metadata::MetadataTables<'a>,
    bodies: code::Bodies,
    /// The one whose body is being read.
    function: Option<Global>,
}

/// The bytes left for memory, or time, that a few bits can ask for again and again.
struct Allowance(usize);

impl Allowance {
    #[inline]
    fn spend(&mut self, bytes: usize) -> Result<()> {
        ensure!(
            bytes <= self.0,
            Unsupported,
            "what bitcode repeats by reference, such as names, parameters and wide integers, may take at most 64 MiB, \
             and 64 bytes for each of the file"
        );
        self.0 -= bytes;
        Ok(())
    }
}

/// Reads a module into `ctx`, which a failure leaves as it was. The module is not verified. Errors call it `file`.
pub fn read_module(ctx: &mut Context, bytes: &[u8], file: &[u8]) -> Result<Module, ParseError> {
    all_or_nothing(ctx, |ctx| read(ctx, bytes, file))
}

/// Reads a module into a context of its own. This is faster, as nothing need be logged for undoing.
pub fn read_fresh(bytes: &[u8], file: &[u8]) -> Result<(Context, Module), ParseError> {
    let mut ctx = Context::new();
    let module = read(&mut ctx, bytes, file)?;
    Ok((ctx, module))
}

fn read(ctx: &mut Context, bytes: &[u8], file: &[u8]) -> Result<Module, ParseError> {
    let mut producer = Producer::default();
    let Container { module: stream, strings, offset } = match container::open(bytes, &mut producer) {
        Ok(container) => container,
        Err(error) => return Err(explained(ctx, &error, "", &producer, file)),
    };
    let mut reader = Reader {
        module: ctx.create_module(ModuleProps::default()),
        ctx,
        stream,
        producer: &producer,
        strings,
        allowance: Allowance(BASE_ALLOWANCE + ALLOWANCE_PER_BYTE * bytes.len()),
        props: ModuleProps::default(),
        types: Default::default(),
        attributes: Default::default(),
        globals: Default::default(),
        values: Vec::new(),
        constants: Default::default(),
        metadata: Default::default(),
        bodies: Default::default(),
        function: None,
    };
    reader.whole_module().map(|()| reader.module).map_err(|error| {
        let mut place = format!(" near byte {}", offset + reader.stream.position() / 8);
        place.extend(reader.function.map(|function| format!(", in @{}", shown(reader.ctx.name(function)))));
        explained(reader.ctx, &error, &place, &producer, file)
    })
}

/// An error of the kind `Unsupported` says all by itself. Any other means that the file is damaged at `place`.
fn explained(ctx: &Context, error: &Error, place: &str, producer: &Producer, file: &[u8]) -> ParseError {
    let mut message = render(ctx, error);
    if error.kind() != ErrorKind::Unsupported {
        message = format!("this bitcode is damaged{place}: {message}");
    }
    if !producer.0.is_empty() {
        message += &format!(" (written by {})", shown(&producer.0));
    }
    ParseError::without_place(file, message)
}
