//! The file of a saved program.
//!
//! It is `MAGIC`, then the format's version and a CRC-32 of all the rest, each as 4 little-endian bytes, then a
//! `Content` in postcard's encoding. `Content`, `Source` and `Settings` are that format: to change one is to
//! make a new version. The `Artifact` inside is free to change, as only the build that wrote it reads it.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::artifact::host_features;
use super::{Artifact, Destination, Generator, Plan, Supply};
use crate::ir::*;
use crate::target::{Target, cpu};
use crate::text::Snapshot;
use crate::{ensure, error};

const MAGIC: &[u8] = b"\x89irpy\r\n\x1a";
const VERSION: u32 = 2;

/// Machine code is run only where this is the same.
fn build() -> String {
    format!("{} {}", env!("IRPY_BUILD"), host_triple())
}

/// The module as its user gave it: a `Snapshot`, and the origins that messages quote.
#[derive(Serialize, Deserialize)]
pub struct Source {
    name: Vec<u8>,
    #[serde(with = "serde_bytes")]
    text: Vec<u8>,
    buffers: Vec<usize>,
    edges: Vec<(usize, usize)>,
    files: Vec<String>,
    /// An instruction's number in the whole module, its file's among `files`, and its line.
    origins: Vec<(usize, usize, u32)>,
}

/// The options of `irpy.compile` that a program keeps.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub backend: String,
    pub opt_level: u8,
    pub checked: bool,
    pub release_gil: bool,
    pub fuel: Option<u64>,
    pub debug: bool,
}

/// `Settings` in version 1.
type FirstSettings = (String, u8, bool, bool, Option<u64>);

#[derive(Serialize, Deserialize)]
struct Content<S, T = Settings> {
    source: S,
    settings: T,
    /// The build, and an `Artifact` in its encoding. The interpreter has none.
    code: Option<(String, serde_bytes::ByteBuf)>,
}

pub struct StoredProgram {
    pub source: Source,
    pub settings: Settings,
    /// `None` if there is no code that this build and processor can run.
    pub artifact: Option<Artifact>,
}

fn all_insts(ctx: &Context, module: Module) -> impl Iterator<Item = Inst> {
    ctx.functions(module).flat_map(|function| ctx.function_insts(function))
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("plain data of known lengths")
}

fn decode(version: u32, bytes: &[u8]) -> postcard::Result<Content<Source>> {
    if version > 1 {
        return postcard::from_bytes(bytes);
    }
    let Content { source, settings, code } = postcard::from_bytes::<Content<Source, FirstSettings>>(bytes)?;
    let (backend, opt_level, checked, release_gil, fuel) = settings;
    Ok(Content {
        source,
        settings: Settings { backend, opt_level, checked, release_gil, fuel, debug: false },
        code,
    })
}

fn damaged() -> Error {
    error!(Value, "this saved program is damaged or cut short")
}

impl Settings {
    pub fn plan(&self, generator: Generator, supplies: Vec<(Text, Supply)>) -> Plan {
        let destination = Destination::Program { checked: self.checked, debug: self.debug, supplies };
        Plan { generator, opt_level: self.opt_level, target: Target::host(), destination }
    }
}

impl Source {
    pub fn of(ctx: &mut Context, module: Module) -> Result<Source> {
        let Snapshot { name, text, buffers, edges } = Snapshot::of(ctx, module)?;
        let mut files = IndexSet::<&str, FxBuildHasher>::default();
        let origins = all_insts(ctx, module).enumerate().filter_map(|(number, inst)| {
            let origin = ctx.origin(inst)?;
            Some((number, files.insert_full(&origin.file).0, origin.line))
        });
        let origins = origins.collect();
        Ok(Source {
            name,
            text,
            buffers,
            edges,
            files: files.into_iter().map(String::from).collect(),
            origins,
        })
    }

    /// The module, in a context of its own.
    pub fn restore(&self) -> Result<(Context, Module)> {
        let (name, text) = (self.name.clone(), self.text.clone());
        let (mut ctx, module) =
            Snapshot { name, text, buffers: self.buffers.clone(), edges: self.edges.clone() }.restore()?;
        let insts: Vec<Inst> = all_insts(&ctx, module).collect();
        for &(number, file, line) in &self.origins {
            let (&inst, file) = insts.get(number).zip(self.files.get(file)).ok_or_else(damaged)?;
            ctx.set_origin(inst, Origin { file: file.clone(), line });
        }
        Ok((ctx, module))
    }

    /// Bytes that differ whenever this machine's artifact for the module might.
    pub fn cache_key(&self, plan: &Plan) -> Vec<u8> {
        let machine = (build(), host_features(plan.generator), cpu::host_model());
        encode(&(machine, plan.generator, plan.opt_level, &plan.destination, self))
    }
}

impl Artifact {
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    /// The bytes must be what this build wrote.
    pub fn from_bytes(bytes: &[u8]) -> Option<Artifact> {
        postcard::from_bytes(bytes).ok().filter(Artifact::fits_this_processor)
    }
}

impl StoredProgram {
    pub fn write(source: &Source, settings: &Settings, artifact: Option<&Artifact>) -> Vec<u8> {
        let code = artifact.map(|artifact| (build(), artifact.to_bytes().into()));
        let content = encode(&Content { source, settings: settings.clone(), code });
        [MAGIC, &VERSION.to_le_bytes(), &crc32fast::hash(&content).to_le_bytes(), &content].concat()
    }

    pub fn read(bytes: &[u8]) -> Result<StoredProgram> {
        let rest = bytes.strip_prefix(MAGIC).ok_or_else(|| match MAGIC.starts_with(bytes) {
            true => damaged(),
            false => {
                error!(Value, "this is no saved program, or its start is damaged; Program.save writes one")
            }
        })?;
        let (version, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
        let (checksum, content) = rest.split_first_chunk().ok_or_else(damaged)?;
        let version = u32::from_le_bytes(*version);
        ensure!(
            (1..=VERSION).contains(&version),
            Value,
            "this program is damaged, or was saved by a newer irpy: its format is ",
            version,
            ", and this irpy reads up to ",
            VERSION
        );
        if crc32fast::hash(content) != u32::from_le_bytes(*checksum) {
            return Err(damaged());
        }
        let Content { source, settings, code } = decode(version, content).map_err(|_| damaged())?;
        let artifact =
            code.filter(|(made_by, _)| *made_by == build()).and_then(|(_, code)| Artifact::from_bytes(&code));
        Ok(StoredProgram { source, settings, artifact })
    }
}
