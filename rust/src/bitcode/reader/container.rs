//! What lies around a module: the wrapper, the producer's name and the table of strings.

use super::operands::text;
use super::stream::{Record, Stream};
use crate::bitcode::format::codes::{block, record};
use crate::bitcode::format::{MAGIC, OWN_PRODUCER, WRAPPER_MAGIC};
use crate::ir::{Result, Text};
use crate::{ensure, error};

/// Files from 3.8 on, such as CUDA's libdevice, are read too, unless they have debug information.
pub const OLDEST_LLVM: u32 = 7;
pub const NEWEST_LLVM: u32 = 22;

/// The name in the file, such as `LLVM14.0.6`. It is empty if the file has none.
#[derive(Default)]
pub struct Producer(pub Text);

impl Producer {
    /// Vendors such as Apple give a number of their own instead.
    pub fn llvm_version(&self) -> Option<u32> {
        let major = self.0.strip_prefix(b"LLVM")?.split(|byte| !byte.is_ascii_digit()).next()?;
        str::from_utf8(major).ok()?.parse().ok()
    }

    pub fn is_irpy(&self) -> bool {
        self.0.starts_with(OWN_PRODUCER.as_bytes())
    }

    /// A vendor's own number is taken to be recent.
    pub fn is_before(&self, version: u32) -> bool {
        self.llvm_version().is_some_and(|own| own < version)
    }
}

pub fn too_old() -> crate::ir::Error {
    error!(
        Unsupported,
        "this bitcode is too old: irpy reads that of LLVM ",
        OLDEST_LLVM,
        " to ",
        NEWEST_LLVM,
        ", and `opt` of one of those can convert it"
    )
}

pub fn too_new() -> crate::ir::Error {
    error!(
        Unsupported,
        "this bitcode is too new: irpy reads that of LLVM ",
        OLDEST_LLVM,
        " to ",
        NEWEST_LLVM,
        "; try the text that its own `llvm-dis` gives"
    )
}

fn cut_short(has: usize, needs: usize) -> crate::ir::Error {
    error!(Unsupported, "this bitcode is cut short: it has ", has, " bytes, and needs at least ", needs)
}

pub struct Container<'a> {
    /// At the header of the module's block.
    pub module: Stream<'a>,
    pub strings: Option<&'a [u8]>,
    /// Where the stream starts in the file.
    pub offset: usize,
}

/// The stream within the wrapper, if there is one, and where it starts.
fn unwrapped(file: &[u8]) -> Result<(&[u8], usize)> {
    if !file.starts_with(WRAPPER_MAGIC) {
        return Ok((file, 0));
    }
    let [_, _, offset, size, _, ..] = *file.as_chunks::<4>().0 else { return Err(cut_short(file.len(), 20)) };
    let [offset, size] = [offset, size].map(|word| u32::from_le_bytes(word) as usize);
    let stream = file.get(offset..offset + size).ok_or_else(|| cut_short(file.len(), offset + size))?;
    Ok((stream, offset))
}

/// Sets `producer` as soon as it is known, so that an error can name it.
pub fn open<'a>(file: &'a [u8], producer: &mut Producer) -> Result<Container<'a>> {
    let (bytes, offset) = unwrapped(file)?;
    ensure!(bytes.starts_with(MAGIC), Value, "it lacks the first four bytes of bitcode");
    let (mut modules, mut strings, mut record) = (Vec::new(), None, Record::default());
    // Linkers pad bitcode with zeros.
    let length = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    let mut at = 8 * MAGIC.len();
    while at < 8 * length {
        let is_joined = bytes[at / 8..].starts_with(MAGIC);
        ensure!(!is_joined, Unsupported, "this is several files of bitcode in one; read each by itself");
        let mut stream = Stream::new(bytes, at);
        let kind = match stream.top_block() {
            Ok(kind) => kind,
            // Archives and some tools leave a few bytes at the end.
            Err(_) if strings.is_some() && bytes.len() - at / 8 <= 8 => break,
            Err(error) => return Err(error),
        };
        let header = stream.position();
        at = Stream::new(bytes, header).block_header().1;
        if at > 8 * bytes.len() {
            return Err(cut_short(file.len(), offset + at / 8));
        }
        match kind {
            block::IDENTIFICATION => identify(&mut stream, producer)?,
            block::MODULE => modules.push(header),
            block::STRING_TABLE => {
                stream.enter(kind)?;
                while stream.next_record(&mut record)? {
                    strings = strings.or((record.code == record::STRING_TABLE).then_some(record.blob));
                }
            }
            _ => {}
        }
    }
    let count = modules.len();
    ensure!(
        count < 2,
        Unsupported,
        "this bitcode holds ",
        count,
        " modules; `llvm-modextract` takes one out"
    );
    ensure!(count == 1, Unsupported, "this bitcode is cut short: it ends before its module");
    let module = Stream::new(bytes, modules[0]);
    match strings {
        Some(_) => Ok(Container { module, strings, offset }),
        // LLVM 3.8 brought the producer's name, and LLVM 5 the table.
        None if producer.0.is_empty() => Err(too_old()),
        None if producer.is_before(5) => Ok(Container { module, strings: None, offset }),
        None => Err(error!(Unsupported, "this bitcode is cut short: it ends before its table of names")),
    }
}

fn identify(stream: &mut Stream, producer: &mut Producer) -> Result<()> {
    let mut record = Record::default();
    stream.enter(block::IDENTIFICATION)?;
    while stream.next_record(&mut record)? {
        match (record.code, &*record.operands) {
            (record::PRODUCER, name) => producer.0 = text(name),
            (record::EPOCH, &[epoch]) if epoch > 0 => return Err(too_new()),
            _ => {}
        }
    }
    if producer.llvm_version() > Some(NEWEST_LLVM) { Err(too_new()) } else { Ok(()) }
}
