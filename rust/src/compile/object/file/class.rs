//! What a global holds, as far as that decides its section and its alignment. `llc` is the judge.

use crate::compile::data::{self, Reference};
use crate::ir::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SectionClass {
    Code,
    /// A constant string, of characters of so many bytes, that may share its place with an equal one.
    String(u64),
    /// The same for any other constant of 4, 8, 16 or 32 bytes.
    Literal(u64),
    ReadOnly,
    /// Constant once the dynamic linker has put addresses in it.
    Relocated,
    Data,
    Zeros,
    ThreadData,
    ThreadZeros,
}

impl SectionClass {
    /// `bytes` and `references` are the variable's `initial_value`.
    pub fn of_variable(
        ctx: &Context,
        variable: Global,
        bytes: &[u8],
        references: &[Reference],
    ) -> SectionClass {
        let props = &ctx[variable].props;
        let is_zeros = references.is_empty() && bytes.iter().all(|&byte| byte == 0);
        let needs_no_room = is_zeros && !props.constant && props.section.is_none();
        if props.thread_local.is_some() {
            return if needs_no_room { SectionClass::ThreadZeros } else { SectionClass::ThreadData };
        }
        if !props.constant {
            return if needs_no_room { SectionClass::Zeros } else { SectionClass::Data };
        }
        if references.iter().any(|reference| reference.distance_bytes.is_none()) {
            return SectionClass::Relocated;
        }
        if props.unnamed_addr != Some(UnnamedAddr::Global) || !references.is_empty() {
            return SectionClass::ReadOnly;
        }
        match (character_size(ctx, props.value_type, bytes), data::size_and_align(ctx, variable).0) {
            (Some(size), _) => SectionClass::String(size),
            (None, size @ (4 | 8 | 16 | 32)) => SectionClass::Literal(size),
            (None, _) => SectionClass::ReadOnly,
        }
    }

    pub fn is_thread_local(self) -> bool {
        matches!(self, SectionClass::ThreadData | SectionClass::ThreadZeros)
    }

    /// The section that the global names, itself or as `#pragma clang section` has it.
    pub fn stated_section(self, ctx: &Context, global: Global) -> Option<&[u8]> {
        let pragma: &[u8] = match self {
            SectionClass::Zeros => b"bss-section",
            SectionClass::Data => b"data-section",
            SectionClass::Relocated => b"relro-section",
            SectionClass::String(_) | SectionClass::Literal(_) | SectionClass::ReadOnly => b"rodata-section",
            SectionClass::Code | SectionClass::ThreadData | SectionClass::ThreadZeros => {
                return ctx[global].props.section.as_deref();
            }
        };
        let by_pragma = ctx[ctx[ctx[global].props.attributes].function].iter().find_map(|it| match it {
            Attribute::String { key, value } if **key == *pragma => Some(&**value),
            _ => None,
        });
        by_pragma.or(ctx[global].props.section.as_deref())
    }
}

/// If the bytes are an array of characters whose only zero is the last. They are empty if all are zeros.
fn character_size(ctx: &Context, ty: Type, bytes: &[u8]) -> Option<u64> {
    let TypeKind::Array { element: element @ (Type::I8 | Type::I16 | Type::I32), len } = ctx[ty].kind else {
        return None;
    };
    let size = ctx.scalar_bits(element) as usize / 8;
    let first_zero = bytes.chunks(size).position(|character| character.iter().all(|&byte| byte == 0));
    let length = if bytes.is_empty() { Some(1) } else { first_zero.map(|index| index as u64 + 1) };
    (length == Some(len)).then_some(size as u64)
}

pub fn variable_alignment(ctx: &Context, variable: Global) -> u64 {
    /// A variable of more bytes than this is aligned to as many, unless it says otherwise.
    const VECTOR: u64 = 16;
    let (layout, props) = (ctx.layout_of(variable), &ctx[variable].props);
    let ty = props.value_type;
    match props.align {
        // Whoever reads a section as an array counts on there being no padding.
        Some(stated) if props.section.is_some() => stated.bytes(),
        Some(stated) => stated.max(layout.align_of(ctx, ty)).bytes(),
        None if layout.size_of(ctx, ty) > VECTOR => layout.preferred_align_of(ctx, ty).bytes().max(VECTOR),
        None => layout.preferred_align_of(ctx, ty).bytes(),
    }
}

/// What a function gets for speed, beside what it needs.
pub fn function_alignment(ctx: &Context, function: Global, is_x86: bool) -> u64 {
    let props = &ctx[function].props;
    let is_tight = ctx.function_has(function, AttrKind::OptimizeForSize)
        || ctx.function_has(function, AttrKind::MinSize)
        || (props.section.is_some() && props.align.is_some());
    if is_x86 && !is_tight { 16 } else { 1 }
}
