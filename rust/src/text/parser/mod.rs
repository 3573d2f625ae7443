//! Reads LLVM's text in one pass, straight into the arenas.
//!
//! Whatever is used before it is defined gets its final id at once (a global, block, struct or metadata
//! node) or a placeholder (an instruction). The parser checks what LLVM's parser checks, and leaves the
//! rest to the verifier.

mod attributes;
mod code;
mod constants;
mod cursor;
mod error;
mod fragments;
mod literal;
mod metadata;
mod module;
mod newer;
mod symbols;
mod tables;
mod types;

use rustc_hash::FxHashMap;

pub(crate) use self::code::assembly::check_constraints;
pub use self::error::ParseError;
pub(crate) use self::error::shown;
use self::error::{Fault, check_encoding};
pub use self::fragments::{FieldInput, make_node, parse_attribute, parse_type};
use self::tables::Symbols;
use crate::ir::*;
use crate::text::lexer::{Lexer, Token};

/// The byte offset at which each global, block and instruction is defined.
pub type Positions = FxHashMap<Value, usize>;

#[derive(Default)]
pub struct ParseOptions<'p> {
    /// What errors call the text.
    pub file: &'p [u8],
    /// The text is irpy's own printing of a module in any state: nothing is upgraded, and blocks and
    /// globals may be unfinished.
    pub verbatim: bool,
    /// Receives the positions, which count from the end of a byte-order mark.
    pub positions: Option<&'p mut Positions>,
}

struct Parser<'a, 'c> {
    ctx: &'c mut Context,
    source: &'a [u8],
    lexer: Lexer<'a>,
    token: Token<'a>,
    depth: u32,
    /// How many more bytes may go to what is far larger in memory than in the text.
    allowance: usize,
    verbatim: bool,
    positions: Option<Positions>,
    /// `None` while a fragment is read, whose names are those of the context's structs.
    module: Option<Module>,
    layout: DataLayout,
    types: Symbols<'a, Type>,
    globals: symbols::Globals<'a>,
    locals: symbols::Locals<'a>,
    comdats: module::globals::Comdats<'a>,
    groups: attributes::Groups<'a>,
    metadata: metadata::MetadataTables<'a>,
    /// Whether an instruction has read the comma before its attachments.
    ate_comma: bool,
}

impl<'a, 'c> Parser<'a, 'c> {
    fn new(ctx: &'c mut Context, source: &'a [u8]) -> Self {
        let mut lexer = Lexer::new(source, 0);
        Self {
            ctx,
            source,
            token: lexer.next_token_out_of_line(),
            lexer,
            depth: 0,
            allowance: cursor::BASE_ALLOWANCE + 16 * source.len(),
            verbatim: false,
            positions: None,
            module: None,
            layout: DataLayout::default(),
            types: Symbols::default(),
            globals: symbols::Globals::default(),
            locals: symbols::Locals::for_text(source.len()),
            comdats: module::globals::Comdats::default(),
            groups: attributes::Groups::default(),
            metadata: metadata::MetadataTables::for_text(source.len()),
            ate_comma: false,
        }
    }

    #[inline(always)]
    fn note_position(&mut self, value: Value, at: usize) {
        if let Some(positions) = &mut self.positions {
            positions.insert(value, at);
        }
    }
}

/// Reads a module into `ctx`, which a failure leaves as it was. The module is not verified.
pub fn parse_module(ctx: &mut Context, source: &[u8], file: &[u8]) -> Result<Module, ParseError> {
    all_or_nothing(ctx, |ctx| read_module(ctx, source, ParseOptions { file, ..ParseOptions::default() }))
}

/// Reads a module into a context of its own. This is faster, as nothing need be logged for undoing.
pub fn parse_fresh(source: &[u8], options: ParseOptions) -> Result<(Context, Module), ParseError> {
    let mut ctx = Context::new();
    let module = read_module(&mut ctx, source, options)?;
    Ok((ctx, module))
}

fn read_module(ctx: &mut Context, source: &[u8], options: ParseOptions) -> Result<Module, ParseError> {
    let source = check_encoding(source, options.file)?;
    let mut parser = Parser::new(ctx, source);
    parser.verbatim = options.verbatim;
    parser.positions = options.positions.is_some().then(Positions::default);
    let module = parser.whole_module().map_err(|fault| located(source, options.file, fault))?;
    if let Some(positions) = options.positions {
        *positions = parser.positions.unwrap_or_default();
    }
    Ok(module)
}

pub(crate) fn all_or_nothing<T, E>(
    ctx: &mut Context,
    read: impl FnOnce(&mut Context) -> Result<T, E>,
) -> Result<T, E> {
    ctx.begin();
    let result = read(ctx);
    if result.is_ok() {
        ctx.accept();
    } else {
        ctx.purge();
    }
    result
}

fn located(source: &[u8], file: &[u8], fault: Fault) -> ParseError {
    let (offset, message) = *fault.0;
    error::locate(source, file, offset, message)
}
