//! Object files that come from outside, as `irpy.llvmlite` reads and loads them. Their code has no guards.

use object::read::elf::{ElfFile64, FileHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SectionKind, elf};
use pyo3::types::PyBytes;
use rustc_hash::FxHashMap;

use crate::python::prelude::*;
use crate::python::run::apart;
use crate::runtime::{self, Image};

type File<'a> = ElfFile64<'a, LittleEndian>;
/// The name, whether it is code, the size, the address and the content.
type Section<'py> = (Bound<'py, PyBytes>, bool, u64, u64, Bound<'py, PyBytes>);

fn parse(content: &[u8]) -> Result<File<'_>> {
    File::parse(content)
        .map_err(|reason| error!(Value, format!("expected a 64-bit little-endian ELF object: {reason}")))
}

/// Its sections, the symbols that it exports, and those that it needs.
#[pyfunction]
pub fn _read_object<'py>(
    py: Python<'py>,
    content: &[u8],
) -> PyResult<(Vec<Section<'py>>, Vec<String>, Vec<String>)> {
    let file = crate::python::run::at_once(py, parse(content))?;
    let sections = file.sections().map(|it| {
        let [name, data] = [it.name_bytes(), it.data()].map(|it| PyBytes::new(py, it.unwrap_or_default()));
        (name, it.kind() == SectionKind::Text, it.size(), it.address(), data)
    });
    let names = |is_undefined: bool| {
        let symbols = file.symbols().filter(|it| it.is_global() && it.is_undefined() == is_undefined);
        symbols.filter_map(|it| it.name().ok()).map(String::from).collect()
    };
    Ok((sections.collect(), names(false), names(true)))
}

/// A relocatable object, which stays in this process while this lives.
#[pyclass(frozen, immutable_type, module = "irpy._core", name = "_LoadedObject")]
pub struct PyLoadedObject(Image);

#[pymethods]
impl PyLoadedObject {
    /// What `symbols` lacks comes from the process.
    #[new]
    fn new(py: Python<'_>, content: &[u8], symbols: Vec<(String, usize)>) -> PyResult<Self> {
        let given: FxHashMap<&[u8], usize> =
            symbols.iter().map(|(name, it)| (name.as_bytes(), *it)).collect();
        apart(py, &mut Context::new(), |_| {
            let header = *parse(content)?.elf_header();
            let machine = if cfg!(target_arch = "x86_64") { elf::EM_X86_64 } else { elf::EM_AARCH64 };
            let fits =
                (header.e_type(LittleEndian), header.e_machine(LittleEndian)) == (elf::ET_REL, machine);
            ensure!(fits, Unsupported, "expected a relocatable object for this machine's architecture");
            let resolve = |name: &[u8]| given.get(name).copied().or_else(|| runtime::system_symbol(name));
            let image = Image::load(content, &resolve)?;
            ensure!(image.ifuncs.is_empty(), Unsupported, "an object file with ifuncs can't be loaded");
            Ok(Self(image))
        })
    }

    fn _address(&self, name: Str) -> Option<usize> {
        self.0.export(&name)
    }
}
