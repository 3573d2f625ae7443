//! Which section of a Mach-O file a global goes in.

use object::macho::*;
use rustc_hash::FxHashMap;

use super::class::SectionClass;
use crate::compile::object::contents::Header;
use crate::ir::*;
use crate::{ensure, error};

/// The sections that have a meaning by their name alone. Any other is regular, unless a global says otherwise.
const KNOWN: [(&str, u32, u32); 11] = [
    ("__TEXT,__text", S_REGULAR, S_ATTR_PURE_INSTRUCTIONS),
    ("__TEXT,__cstring", S_CSTRING_LITERALS, 0),
    ("__TEXT,__literal4", S_4BYTE_LITERALS, 0),
    ("__TEXT,__literal8", S_8BYTE_LITERALS, 0),
    ("__TEXT,__literal16", S_16BYTE_LITERALS, 0),
    ("__DATA,__common", S_ZEROFILL, 0),
    ("__DATA,__bss", S_ZEROFILL, 0),
    ("__DATA,__thread_data", S_THREAD_LOCAL_REGULAR, 0),
    ("__DATA,__thread_bss", S_THREAD_LOCAL_ZEROFILL, 0),
    (THREAD_VARIABLES, S_THREAD_LOCAL_VARIABLES, 0),
    (CONSTRUCTORS, S_MOD_INIT_FUNC_POINTERS, 0),
];
pub const THREAD_VARIABLES: &str = "__DATA,__thread_vars";
pub const CONSTRUCTORS: &str = "__DATA,__mod_init_func";

const KINDS: [(&str, u32); 10] = [
    ("regular", S_REGULAR),
    ("zerofill", S_ZEROFILL),
    ("cstring_literals", S_CSTRING_LITERALS),
    ("4byte_literals", S_4BYTE_LITERALS),
    ("8byte_literals", S_8BYTE_LITERALS),
    ("16byte_literals", S_16BYTE_LITERALS),
    ("literal_pointers", S_LITERAL_POINTERS),
    ("mod_init_funcs", S_MOD_INIT_FUNC_POINTERS),
    ("mod_term_funcs", S_MOD_TERM_FUNC_POINTERS),
    ("coalesced", S_COALESCED),
];
const ATTRIBUTES: [(&str, u32); 6] = [
    ("pure_instructions", S_ATTR_PURE_INSTRUCTIONS),
    ("no_toc", S_ATTR_NO_TOC),
    ("strip_static_syms", S_ATTR_STRIP_STATIC_SYMS),
    ("no_dead_strip", S_ATTR_NO_DEAD_STRIP),
    ("live_support", S_ATTR_LIVE_SUPPORT),
    ("debug", S_ATTR_DEBUG),
];
const LONGEST_NAME: usize = 16;

/// `name` is a segment's and a section's, with a comma between them.
pub fn named(name: &str) -> Header {
    let (segment, section) = name.split_once(',').expect("two names");
    let (kind, flags) = KNOWN.iter().find(|it| it.0 == name).map_or((S_REGULAR, 0), |it| (it.1, it.2));
    Header::mach_o(segment.as_bytes(), section.as_bytes(), kind, flags)
}

/// The sections that globals have named so far. The first to name one decides its kind.
#[derive(Default)]
pub struct Stated(FxHashMap<String, Header>);

impl Stated {
    pub fn section_of(
        &mut self,
        ctx: &Context,
        global: Global,
        class: SectionClass,
        align: u64,
    ) -> Result<Header> {
        let props = &ctx[global].props;
        ensure!(props.comdat.is_none(), Unsupported, "Mach-O has no comdats, and ", global, " is in one");
        let Some(stated) = class.stated_section(ctx, global) else {
            return Ok(named(usual_section(props.linkage, class, align)));
        };
        ensure!(
            !class.is_thread_local(),
            Unsupported,
            "Mach-O can't give a section to the thread-local ",
            global
        );
        self.parse(stated).ok_or_else(|| {
            let expected = "; expected segment,section[,type[,attributes]], the same for all that is in it";
            error!(Unsupported, "Mach-O can't have the section ", stated, " of ", global, expected)
        })
    }

    fn parse(&mut self, text: &[u8]) -> Option<Header> {
        let parts: Vec<&str> = str::from_utf8(text).ok()?.split(',').map(str::trim).collect();
        let (names, words) = parts.split_at_checked(2)?;
        if !names.iter().all(|name| (1..=LONGEST_NAME).contains(&name.len())) {
            return None;
        }
        let number = |table: &[(&str, u32)], word: &str| table.iter().find(|it| it.0 == word).map(|it| it.1);
        let name = names.join(",");
        let is_known = KNOWN.iter().any(|it| it.0 == name);
        let header = match words {
            [] => return Some(self.0.entry(name).or_insert_with_key(|name| named(name)).clone()),
            [kind] => Header { kind: number(&KINDS, kind)?, flags: 0, ..named(&name) },
            [kind, attributes] => {
                let mut attributes = attributes.split('+').map(|word| number(&ATTRIBUTES, word.trim()));
                let flags = attributes.try_fold(0, |flags, flag| Some(flags | flag?))?;
                Header { kind: number(&KINDS, kind)?, flags, ..named(&name) }
            }
            _ => return None,
        };
        let first =
            self.0.entry(name).or_insert_with_key(|name| if is_known { named(name) } else { header.clone() });
        (*first == header).then_some(header)
    }
}

fn usual_section(linkage: Linkage, class: SectionClass, align: u64) -> &'static str {
    use Linkage::*;
    let is_weak = match linkage {
        LinkOnce | LinkOnceOdr | Weak | WeakOdr | Common | ExternWeak => true,
        External | Private | Internal | AvailableExternally | Appending => false,
    };
    match class {
        SectionClass::Code => "__TEXT,__text",
        SectionClass::ThreadData => "__DATA,__thread_data",
        SectionClass::ThreadZeros => "__DATA,__thread_bss",
        SectionClass::String(1) if !is_weak && align < 32 => "__TEXT,__cstring",
        SectionClass::String(2) if linkage.is_local() && align < 32 => "__TEXT,__ustring",
        SectionClass::Literal(4) if linkage == Private => "__TEXT,__literal4",
        SectionClass::Literal(8) if linkage == Private => "__TEXT,__literal8",
        SectionClass::Literal(16) if linkage == Private => "__TEXT,__literal16",
        SectionClass::String(_) | SectionClass::Literal(_) | SectionClass::ReadOnly => "__TEXT,__const",
        SectionClass::Relocated => "__DATA,__const",
        SectionClass::Zeros if linkage == External => "__DATA,__common",
        SectionClass::Zeros if linkage.is_local() => "__DATA,__bss",
        SectionClass::Zeros | SectionClass::Data => "__DATA,__data",
    }
}
