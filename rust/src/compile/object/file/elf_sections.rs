//! Which section of an ELF file a global goes in.

use object::elf::*;

use super::class::SectionClass;
use crate::compile::object::contents::{Group, Header};
use crate::ensure;
use crate::ir::*;

/// The priority of a constructor that states none.
const LAST_PRIORITY: u64 = 65535;

/// `name` is that of its symbol. A retained global, one of `llvm.used`, must outlast the linker's collection.
pub fn section_of(
    ctx: &Context,
    global: Global,
    name: &[u8],
    class: SectionClass,
    align: u64,
    is_retained: bool,
) -> Result<Header> {
    let mut header = usual_section(class, align);
    header.group = group_of(ctx, global)?;
    if let Some(stated) = class.stated_section(ctx, global) {
        ensure!(
            !stated.is_empty() && !stated.contains(&0),
            Unsupported,
            "ELF can't name the section of ",
            global
        );
        rename(&mut header, stated);
    } else {
        let (prefix, is_alone) = (prefix_of(ctx, global), is_retained || header.group.is_some());
        let last = if is_alone { Some(name) } else { prefix.map(|_| &[][..]) };
        let parts: Vec<&[u8]> = [Some(&*header.name), prefix, last].into_iter().flatten().collect();
        header.name = parts.join(&b'.').into();
    }
    if is_retained {
        (header.flags, header.only_for) = (header.flags | SHF_GNU_RETAIN, Some(global));
    }
    Ok(header)
}

fn usual_section(class: SectionClass, align: u64) -> Header {
    let plain = |name: &str, kind, flags| Header::elf(name.as_bytes(), kind, SHF_ALLOC | flags);
    let merged = |name: String, flags, entry_size| Header {
        entry_size,
        ..plain(&name, SHT_PROGBITS, SHF_MERGE | flags)
    };
    match class {
        SectionClass::Code => plain(".text", SHT_PROGBITS, SHF_EXECINSTR),
        SectionClass::String(size) => merged(format!(".rodata.str{size}.{align}"), SHF_STRINGS, size),
        SectionClass::Literal(size) => merged(format!(".rodata.cst{size}"), 0, size),
        SectionClass::ReadOnly => plain(".rodata", SHT_PROGBITS, 0),
        SectionClass::Relocated => plain(".data.rel.ro", SHT_PROGBITS, SHF_WRITE),
        SectionClass::Data => plain(".data", SHT_PROGBITS, SHF_WRITE),
        SectionClass::Zeros => plain(".bss", SHT_NOBITS, SHF_WRITE),
        SectionClass::ThreadData => plain(".tdata", SHT_PROGBITS, SHF_WRITE | SHF_TLS),
        SectionClass::ThreadZeros => plain(".tbss", SHT_NOBITS, SHF_WRITE | SHF_TLS),
    }
}

/// Some names decide what kind of section it is.
fn rename(header: &mut Header, name: &[u8]) {
    let is =
        |family: &str| name.strip_prefix(family.as_bytes()).is_some_and(|it| matches!(it, [] | [b'.', ..]));
    let implied = match () {
        _ if is(".bss") || is(".sbss") || is(".gnu.linkonce.b") => Some(SectionClass::Zeros),
        _ if is(".tdata") || is(".gnu.linkonce.td") => Some(SectionClass::ThreadData),
        _ if is(".tbss") || is(".gnu.linkonce.tb") => Some(SectionClass::ThreadZeros),
        _ => None,
    };
    if let Some(class) = implied {
        *header = Header { group: header.group.take(), ..usual_section(class, 1) };
    }
    header.name = name.into();
    header.kind = match () {
        _ if name.starts_with(b".note") => SHT_NOTE,
        _ if is(".init_array") => SHT_INIT_ARRAY,
        _ if is(".fini_array") => SHT_FINI_ARRAY,
        _ if is(".preinit_array") => SHT_PREINIT_ARRAY,
        _ => header.kind,
    };
}

fn group_of(ctx: &Context, global: Global) -> Result<Option<Group>> {
    let Some(comdat) = &ctx[global].props.comdat else { return Ok(None) };
    let is_comdat = match comdat.selection {
        ComdatSelection::Any => true,
        ComdatSelection::NoDeduplicate => false,
        other @ (ComdatSelection::ExactMatch | ComdatSelection::Largest | ComdatSelection::SameSize) => {
            let choices = "; it has any and nodeduplicate";
            return Err(crate::error!(
                Unsupported,
                "ELF has no comdat ",
                other.name(),
                ", for ",
                global,
                choices
            ));
        }
    };
    ensure!(!comdat.name.contains(&0), Unsupported, "ELF can't name the comdat of ", global);
    Ok(Some(Group { signature: comdat.name.clone(), is_comdat }))
}

/// Linkers put what is seldom used, or much, side by side.
fn prefix_of(ctx: &Context, global: Global) -> Option<&[u8]> {
    const PREFIX: MdKind = MdKind::fixed("section_prefix");
    let has = |kind| ctx.function_has(global, kind) && !ctx.function_has(global, AttrKind::OptimizeNone);
    if has(AttrKind::Hot) {
        return Some(b"hot");
    }
    if has(AttrKind::Cold) {
        return Some(b"unlikely");
    }
    let &(_, node) = ctx[ctx[global].props.attachments].iter().find(|&&(kind, _)| kind == PREFIX)?;
    match &ctx[ctx.node(node)?.fields.get(1)?.md()?].content {
        Metadata::String(prefix) if !prefix.contains(&0) => Some(prefix),
        _ => None,
    }
}

/// Linkers order these sections by the priority in their names. `key` is a symbol without which the entry goes.
pub fn structor_section(is_constructor: bool, priority: u64, key: Option<Text>) -> Header {
    let (name, kind) =
        if is_constructor { (".init_array", SHT_INIT_ARRAY) } else { (".fini_array", SHT_FINI_ARRAY) };
    let name = if priority >= LAST_PRIORITY { name.into() } else { format!("{name}.{priority}") };
    let group = key.map(|signature| Group { signature, is_comdat: true });
    Header { group, ..Header::elf(name.as_bytes(), kind, SHF_ALLOC | SHF_WRITE) }
}
