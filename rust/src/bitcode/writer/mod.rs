//! Writes a module as LLVM 22's bitcode.
//!
//! Types, attributes and other small things get their numbers as the code names them. So the globals and the code are
//! written first, and the tables are then put in front.

mod attributes;
mod constants;
mod debug_info;
mod function;
mod globals;
mod instructions;
mod metadata;
mod nodes;
mod stream;
mod types;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use self::stream::Stream;
use super::format::codes::{self, block, record};
use super::format::{MAGIC, OWN_PRODUCER, WRAPPER_MAGIC};
use crate::ir::*;

/// Each member's index is its number.
type Table<T> = IndexSet<T, FxBuildHasher>;

struct Writer<'c> {
    ctx: &'c Context,
    module: Module,
    out: Stream,
    /// The names of globals and comdats, one after another.
    strings: Vec<u8>,
    types: types::Types,
    attributes: attributes::Attributes,
    globals: globals::Globals<'c>,
    /// The globals, the module's constants, and then those of the function that is being written.
    constants: Table<constants::Key>,
    metadata: metadata::MetadataTables,
    body: function::Body,
    kinds: Table<MdKind>,
    bundle_tags: Table<&'c [u8]>,
    sync_scopes: Table<&'c [u8]>,
}

/// The module need not be valid, but bitcode has no form for an unfinished block, or for a use of what is detached.
pub fn write_module(ctx: &Context, module: Module) -> Result<Vec<u8>> {
    let mut writer = Writer {
        ctx,
        module,
        out: Stream::within(block::MODULE),
        strings: Vec::new(),
        types: types::Types::new(ctx),
        attributes: Default::default(),
        globals: Default::default(),
        constants: Table::default(),
        metadata: Default::default(),
        body: function::Body::new(ctx, module),
        kinds: Table::default(),
        bundle_tags: Table::default(),
        // LLVM has these two numbers built in.
        sync_scopes: Table::from_iter([b"singlethread".as_slice(), b""]),
    };
    let bytes = writer.whole_file().map_err(|error| error.within("cannot write bitcode"))?;
    Ok(with_wrapper(&ctx[module].props.triple, bytes))
}

impl Writer<'_> {
    fn whole_file(&mut self) -> Result<Vec<u8>> {
        self.contents()?;
        let contents = std::mem::replace(&mut self.out, Stream::new());
        self.out.aligned_bytes(MAGIC);

        self.out.enter(block::IDENTIFICATION);
        let producer = format!("{OWN_PRODUCER}{}", env!("CARGO_PKG_VERSION"));
        self.out.text_record(record::PRODUCER, &[], producer.as_bytes());
        self.out.record(record::EPOCH, &[0]);
        self.out.leave();

        self.out.enter(block::MODULE);
        self.out.record(codes::module::VERSION, &[2]);
        self.out.information_block();
        self.tables()?;
        self.out.append(contents);
        self.out.leave();

        self.out.enter(block::STRING_TABLE);
        self.out.blob_record(&[], &self.strings);
        self.out.leave();
        Ok(std::mem::replace(&mut self.out, Stream::new()).finish())
    }

    fn contents(&mut self) -> Result<()> {
        use GlobalKind::*;
        let (ctx, module) = (self.ctx, self.module);
        let props = &ctx[module].props;
        let texts = [
            (codes::module::TRIPLE, &*props.triple),
            (codes::module::DATA_LAYOUT, props.data_layout.as_bytes()),
            (codes::module::ASSEMBLY, &props.assembly),
        ];
        for (code, text) in texts.into_iter().filter(|(_, text)| !text.is_empty()) {
            self.out.text_record(code, &[], text);
        }
        self.out.text_record(codes::module::SOURCE_FILENAME, &[], &props.source_filename);

        let globals =
            [Variable, Function, Alias, IFunc].into_iter().flat_map(|kind| ctx.globals_of_kind(module, kind));
        self.constants.extend(globals.clone().map(|global| constants::Key::Value(global.into())));
        self.number_metadata()?;
        globals
            .into_iter()
            .try_for_each(|global| self.global_record(global).map_err(|error| error.within(global)))?;
        self.constants_block(self.constants.iter().take_while(|key| key.is_global()).count())?;
        self.metadata_block()?;
        for function in ctx.functions(module).filter(|&function| !ctx.is_declaration(function)) {
            self.function_block(function).map_err(|error| error.within(function))?;
        }
        Ok(())
    }

    fn tables(&mut self) -> Result<()> {
        // Attributes can name types, which come before them in the file.
        let (groups, lists) = self.attribute_records()?;
        self.types_block();
        for (kind, code, records) in [
            (block::ATTRIBUTE_GROUPS, record::ATTRIBUTE_GROUP, groups),
            (block::ATTRIBUTE_LISTS, record::ATTRIBUTE_LIST, lists),
        ] {
            self.out.enter(kind);
            records.iter().for_each(|operands| self.out.record(code, operands));
            self.out.leave();
        }

        // The order in which a reader meets kinds is the order in which it prints attachments.
        let mut kinds: Vec<_> = self.kinds.iter().copied().zip(0..).collect();
        kinds.sort_unstable();
        self.out.enter(block::METADATA_KINDS);
        for (kind, id) in kinds {
            self.out.text_record(codes::metadata::KIND, &[id], self.ctx.md_kind_name(kind));
        }
        self.out.leave();

        for (kind, code, texts) in [
            (block::BUNDLE_TAGS, record::BUNDLE_TAG, &self.bundle_tags),
            (block::SYNC_SCOPES, record::SYNC_SCOPE, &self.sync_scopes),
        ] {
            self.out.enter(kind);
            texts.iter().for_each(|text| self.out.text_record(code, &[], text));
            self.out.leave();
        }
        Ok(())
    }
}

/// Apple's linker wants a header that says where the stream is, and for which processor.
fn with_wrapper(triple: &[u8], stream: Vec<u8>) -> Vec<u8> {
    const HEADER_BYTES: u32 = 20;
    let mut parts = triple.split(|&byte| byte == b'-');
    let processor: u32 = match parts.next().unwrap_or_default() {
        b"x86_64" => 0x0100_0007,
        [b'i', _, b'8', b'6'] => 7,
        _ => u32::MAX,
    };
    let (Some(b"apple"), Ok(length)) = (parts.next(), u32::try_from(stream.len())) else { return stream };
    let mut file = WRAPPER_MAGIC.to_vec();
    file.extend([0, HEADER_BYTES, length, processor].into_iter().flat_map(u32::to_le_bytes));
    file.extend(stream);
    file.resize(file.len().next_multiple_of(16), 0);
    file
}
