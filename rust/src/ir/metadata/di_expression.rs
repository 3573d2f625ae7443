//! Reading a `DIExpression`: a flat list of DWARF operations, each followed by its arguments.

use super::dwarf::Vocabulary;
use crate::ir::Field;

/// One operation, named without `DW_OP_`; the name is empty when the code is unknown.
#[derive(Clone, Copy, Debug)]
pub struct DwarfOperation<'a> {
    pub name: &'static str,
    /// Fewer than it takes, when the expression ends early.
    pub arguments: &'a [Field],
}

impl DwarfOperation<'_> {
    pub fn argument(&self, index: usize) -> Option<u64> {
        self.arguments.get(index)?.int()
    }
}

fn is_register(name: &str, prefix: &str) -> bool {
    name.strip_prefix(prefix).is_some_and(|number| number != "x" && number.len() <= 2)
}

fn argument_count(name: &str) -> usize {
    match name {
        "LLVM_convert" | "LLVM_fragment" | "LLVM_extract_bits_sext" | "LLVM_extract_bits_zext" | "bregx" => 2,
        "constu" | "consts" | "deref_size" | "plus_uconst" | "regx" => 1,
        "LLVM_tag_offset" | "LLVM_entry_value" | "LLVM_arg" => 1,
        _ => is_register(name, "breg").into(),
    }
}

pub fn operations(mut fields: &[Field]) -> impl Iterator<Item = DwarfOperation<'_>> {
    std::iter::from_fn(move || {
        let (code, rest) = fields.split_first()?;
        let word = code.int().and_then(|code| Vocabulary::Operation.word(code));
        let name = word.map_or("", |word| &word[Vocabulary::Operation.prefix().len()..]);
        let arguments;
        (arguments, fields) = rest.split_at(argument_count(name).min(rest.len()));
        Some(DwarfOperation { name, arguments })
    })
}

/// Whether LLVM understands it. As LLVM does, this looks no further than a register or an entry value.
pub fn is_valid(fields: &[Field]) -> bool {
    let mut rest = operations(fields).peekable();
    rest.next_if(|first| first.name == "LLVM_arg" && first.argument(0) == Some(0));
    let mut at_start = true;
    while let Some(operation @ DwarfOperation { name, arguments }) = rest.next() {
        if arguments.len() != argument_count(name) {
            return false;
        }
        match name {
            "LLVM_fragment" => return rest.peek().is_none(),
            "LLVM_entry_value" => return at_start && operation.argument(0) == Some(1),
            "stack_value" if rest.peek().is_none_or(|next| next.name == "LLVM_fragment") => {}
            "swap" if fields.len() > 1 => {}
            "plus" | "minus" | "mul" | "div" | "mod" | "or" | "and" | "xor" | "shl" | "shr" | "shra" => {}
            "eq" | "ne" | "gt" | "ge" | "lt" | "le" | "not" | "neg" | "abs" | "lit0" | "dup" | "over"
            | "rot" => {}
            "deref" | "xderef" | "push_object_address" | "LLVM_implicit_pointer" => {}
            _ if is_register(name, "reg") || is_register(name, "breg") => return true,
            _ if !arguments.is_empty() => {}
            _ => return false,
        }
        at_start = false;
    }
    true
}

/// The offset and size, in bits, of the part of a variable that the expression describes.
pub fn fragment(fields: &[Field]) -> Option<(u64, u64)> {
    let found = operations(fields).find(|operation| operation.name == "LLVM_fragment")?;
    Some((found.argument(0)?, found.argument(1)?))
}
