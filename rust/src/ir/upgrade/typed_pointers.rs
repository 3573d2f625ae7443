//! What calls left to the types of their pointers, or passed in other ways, before LLVM 15.

use crate::ir::Text;

/// Intrinsics, by the start of their names, and their argument that needs `elementtype`.
const ELEMENT_TYPED: [(&str, usize); 10] = [
    ("llvm.preserve.array.access.index.", 0),
    ("llvm.preserve.struct.access.index.", 0),
    ("llvm.aarch64.ldxr.", 0),
    ("llvm.aarch64.ldaxr.", 0),
    ("llvm.aarch64.stxr.", 1),
    ("llvm.aarch64.stlxr.", 1),
    ("llvm.arm.ldrex.", 0),
    ("llvm.arm.ldaex.", 0),
    ("llvm.arm.strex.", 1),
    ("llvm.arm.stlex.", 1),
];

pub fn element_typed_argument(callee: &[u8]) -> Option<usize> {
    ELEMENT_TYPED.iter().find(|(start, _)| callee.starts_with(start.as_bytes())).map(|&(_, index)| index)
}

fn split(constraints: &[u8]) -> impl Iterator<Item = &[u8]> {
    constraints.split(|&byte| byte == b',')
}

fn takes_argument(constraint: &[u8]) -> bool {
    matches!(constraint, [b'=', b'*', ..]) || !matches!(constraint, [] | [b'=' | b'~' | b'!', ..])
}

/// The arguments of inline asm that point to its operands.
pub fn indirect_arguments(constraints: &[u8]) -> Vec<usize> {
    let arguments = split(constraints).filter(|it| takes_argument(it)).enumerate();
    arguments.filter(|(_, it)| matches!(it, [b'*', ..] | [b'=', b'*', ..])).map(|(index, _)| index).collect()
}

/// The constraints with a label for each argument from `first_label` on. `None` if they have labels already.
pub fn label_constraints(constraints: &[u8], first_label: usize) -> Option<Text> {
    let (mut modern, mut count) = (Vec::new(), 0);
    for constraint in split(constraints) {
        if constraint.starts_with(b"!") {
            return None;
        }
        count += usize::from(takes_argument(constraint));
        let is_label = takes_argument(constraint) && count > first_label;
        modern.push([&b"!"[..is_label.into()], constraint].concat());
    }
    Some(modern.join(&b',').into())
}
