//! A module's data layout string, parsed: the sizes and alignments of a target's primitive types.

use std::sync::{Arc, OnceLock};

use crate::ir::Align;

/// The least alignment a type may have and the one it is given by choice, in bytes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Alignments {
    pub abi: u64,
    pub preferred: u64,
}

impl Alignments {
    const fn both(bytes: u64) -> Self {
        Self { abi: bytes, preferred: bytes }
    }

    /// The size of `bits` rounded up to a power of two bytes.
    fn natural(bits: u64) -> Self {
        Self::both(bits.div_ceil(8).next_power_of_two())
    }
}

#[derive(Clone, Debug)]
struct PointerSpec {
    bits: u32,
    index_bits: u32,
    align: Alignments,
    integral: bool,
    name: Option<Box<[u8]>>,
}

/// Entries sorted by a width or an address space.
type Table<T> = std::collections::BTreeMap<u32, T>;

#[derive(Clone, Debug)]
struct Specs {
    text: Box<[u8]>,
    big_endian: bool,
    alloca_space: u32,
    program_space: u32,
    globals_space: u32,
    ints: Table<Alignments>,
    floats: Table<Alignments>,
    vectors: Table<Alignments>,
    pointers: Table<PointerSpec>,
    named_spaces: std::collections::BTreeMap<Box<[u8]>, u32>,
    aggregate: Alignments,
    builtin_aligns: OnceLock<Vec<Align>>,
}

/// A parsed `target datalayout`. Cloning is cheap, and two are equal when their text is.
#[derive(Clone, Debug)]
pub struct DataLayout(Arc<Specs>);

impl PartialEq for DataLayout {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.text == other.0.text
    }
}

impl Eq for DataLayout {}

impl Default for DataLayout {
    fn default() -> Self {
        Self(Arc::new(Specs::new(b"")))
    }
}

/// The target triple and data layout of the machine this was compiled for.
const HOST: (&str, &str) = platform(cfg!(target_arch = "aarch64"), cfg!(target_os = "macos"), cfg!(windows));

const fn platform(is_aarch64: bool, is_apple: bool, is_windows: bool) -> (&'static str, &'static str) {
    match (is_aarch64, is_apple, is_windows) {
        (false, true, _) => (
            "x86_64-apple-darwin",
            "e-m:o-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
        ),
        (false, _, true) => (
            "x86_64-pc-windows-msvc",
            "e-m:w-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
        ),
        (false, _, _) => (
            "x86_64-unknown-linux-gnu",
            "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
        ),
        (true, true, _) => {
            ("arm64-apple-darwin", "e-m:o-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-n32:64-S128-Fn32")
        }
        (true, _, true) => (
            "aarch64-pc-windows-msvc",
            "e-m:w-p270:32:32-p271:32:32-p272:64:64-p:64:64-i32:32-i64:64-i128:128-n32:64-S128-Fn32",
        ),
        (true, _, _) => (
            "aarch64-unknown-linux-gnu",
            "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32",
        ),
    }
}

/// The target triple of this machine.
pub fn host_triple() -> &'static str {
    HOST.0
}

impl DataLayout {
    /// Reads a layout string, or says which part of it is wrong and why.
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        let mut specs = Specs::new(text);
        let mut non_integral = Vec::new();
        if !text.is_empty() {
            for item in text.split(|&byte| byte == b'-') {
                specs
                    .read(item, &mut non_integral)
                    .map_err(|reason| format!("bad data layout item '{}': {reason}", item.escape_ascii()))?;
            }
        }
        // Applied last, since `ni` may precede the pointer item it refers to.
        for space in non_integral {
            let spec = PointerSpec { integral: false, ..specs.pointer(space).clone() };
            specs.pointers.insert(space, spec);
        }
        Ok(Self(Arc::new(specs)))
    }

    /// The layout of a triple that names AArch64, or else x86-64.
    pub fn usual(triple: &str) -> Self {
        let is_aarch64 = triple.starts_with("aarch64") || triple.starts_with("arm64");
        let (_, layout) = platform(is_aarch64, triple.contains("-apple-"), triple.contains("-windows"));
        Self::parse(layout.as_bytes()).expect("these layouts are valid")
    }

    /// The layout of this machine.
    pub fn host() -> Self {
        Self::parse(HOST.1.as_bytes()).expect("the host layouts are valid")
    }

    /// The string this was parsed from.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0.text
    }

    pub fn is_big_endian(&self) -> bool {
        self.0.big_endian
    }

    pub fn pointer_bits(&self, address_space: u32) -> u32 {
        self.0.pointer(address_space).bits
    }

    /// The width in which `getelementptr` computes offsets.
    pub fn index_bits(&self, address_space: u32) -> u32 {
        self.0.pointer(address_space).index_bits
    }

    /// Whether a pointer of this address space is no more than its bits.
    pub fn is_integral(&self, address_space: u32) -> bool {
        self.0.pointer(address_space).integral
    }

    pub fn alloca_address_space(&self) -> u32 {
        self.0.alloca_space
    }

    pub fn program_address_space(&self) -> u32 {
        self.0.program_space
    }

    pub fn globals_address_space(&self) -> u32 {
        self.0.globals_space
    }

    /// The address space meant by `addrspace("name")`, including the built-in "A", "G" and "P".
    pub fn named_address_space(&self, name: &[u8]) -> Option<u32> {
        match name {
            b"A" => Some(self.0.alloca_space),
            b"G" => Some(self.0.globals_space),
            b"P" => Some(self.0.program_space),
            _ => self.0.named_spaces.get(name).copied(),
        }
    }

    /// The alignments of the built-in types, which are the same in every context, once they are worked out.
    #[inline(always)]
    pub(super) fn builtin_aligns(&self) -> &OnceLock<Vec<Align>> {
        &self.0.builtin_aligns
    }

    pub fn pointer_align(&self, address_space: u32) -> Alignments {
        self.0.pointer(address_space).align
    }

    /// That of the next listed width at or above `bits`, else of the widest.
    pub fn int_align(&self, bits: u32) -> Alignments {
        let ints = &self.0.ints;
        let entry = ints.range(bits..).next().or(ints.last_key_value());
        *entry.expect("the default widths are always listed").1
    }

    pub fn float_align(&self, bits: u32) -> Alignments {
        let listed = self.0.floats.get(&bits).copied();
        listed.unwrap_or_else(|| Alignments::natural(bits.into()))
    }

    pub fn vector_align(&self, bits: u64) -> Alignments {
        let listed = u32::try_from(bits).ok().and_then(|bits| self.0.vectors.get(&bits).copied());
        listed.unwrap_or_else(|| Alignments::natural(bits))
    }

    /// The floor on the alignment of a struct.
    pub fn aggregate_align(&self) -> Alignments {
        self.0.aggregate
    }
}

type Reason = &'static str;

impl Specs {
    /// LLVM's defaults, which `text` has yet to override.
    fn new(text: &[u8]) -> Self {
        let natural = |widths: &[u32]| -> Table<Alignments> {
            widths.iter().map(|&bits| (bits, Alignments::natural(bits.into()))).collect()
        };
        let mut ints = natural(&[8, 16, 32]);
        ints.insert(64, Alignments { abi: 4, preferred: 8 });
        let pointer =
            PointerSpec { bits: 64, index_bits: 64, align: Alignments::both(8), integral: true, name: None };
        Self {
            text: text.into(),
            builtin_aligns: OnceLock::new(),
            big_endian: false,
            alloca_space: 0,
            program_space: 0,
            globals_space: 0,
            ints,
            floats: Table::new(),
            vectors: Table::new(),
            pointers: Table::from([(0, pointer)]),
            named_spaces: Default::default(),
            aggregate: Alignments { abi: 1, preferred: 8 },
        }
    }

    fn pointer(&self, address_space: u32) -> &PointerSpec {
        self.pointers.get(&address_space).unwrap_or_else(|| &self.pointers[&0])
    }

    fn read(&mut self, item: &[u8], non_integral: &mut Vec<u32>) -> Result<(), Reason> {
        let (&letter, rest) = item.split_first().ok_or("it is empty")?;
        let fields: Vec<&[u8]> = rest.split(|&byte| byte == b':').collect();
        match (letter, &fields[..]) {
            (b'e' | b'E', [b""]) => self.big_endian = letter == b'E',
            (b'n', [b"i", spaces @ ..]) if !spaces.is_empty() => {
                for space in spaces {
                    non_integral.push(special_address_space(address_space(space)?)?);
                }
            }
            (b'n', widths) => widths.iter().try_for_each(|bits| width(bits).map(drop))?,
            (b'i' | b'f' | b'v', [bits, abi, preferred @ ..]) if preferred.len() < 2 => {
                let bits = width(bits)?;
                let align = alignments(alignment(abi)?, preferred.first())?;
                let table = match letter {
                    b'i' if bits == 8 && align.abi != 1 => {
                        return Err("i8 takes an alignment of 8");
                    }
                    b'i' => &mut self.ints,
                    b'f' => &mut self.floats,
                    _ => &mut self.vectors,
                };
                table.insert(bits, align);
            }
            (b'a', [size, abi, preferred @ ..]) if preferred.len() < 2 => {
                if !size.is_empty() && number(size) != Some(0) {
                    return Err("aggregates take no size");
                }
                let abi = if number(abi) == Some(0) { 1 } else { alignment(abi)? };
                self.aggregate = alignments(abi, preferred.first())?;
            }
            (b'p', [head, bits, abi, more @ ..]) if more.len() < 3 => {
                let bits = width(bits)?;
                let align = alignments(alignment(abi)?, more.first())?;
                let index_bits = more.get(1).map_or(Ok(bits), |field| width(field))?;
                if index_bits > bits {
                    return Err("the index is wider than the pointer");
                }
                self.add_pointer(head, PointerSpec { bits, index_bits, align, integral: true, name: None })?;
            }
            (b'S', &[bits]) | (b'F', [[b'i' | b'n', bits @ ..]]) if alignment(bits).is_ok() => {}
            (b'A', [space]) => self.alloca_space = address_space(space)?,
            (b'P', [space]) => self.program_space = address_space(space)?,
            (b'G', [space]) => self.globals_space = address_space(space)?,
            (b'm', [b"", [b'e' | b'l' | b'o' | b'm' | b'x' | b'w' | b'a']]) => {}
            // Obsolete, but still found in old files.
            (b's', _) => {}
            _ => return Err("it has none of the forms that LLVM knows"),
        }
        Ok(())
    }

    /// `head` is what stands between `p` and the first colon: flags, address space and `(name)`.
    fn add_pointer(&mut self, head: &[u8], mut spec: PointerSpec) -> Result<(), Reason> {
        let flags = head.iter().take_while(|byte| matches!(byte, b'u' | b'e')).count();
        let head = &head[flags..];
        if matches!(head, [b'z' | b'o', ..]) {
            return Err("the flags for a null pointer's bits came after LLVM 22, whose IR irpy holds");
        }
        let (digits, name) = head.split_at(memchr::memchr(b'(', head).unwrap_or(head.len()));
        let space = if digits.is_empty() { 0 } else { address_space(digits)? };
        if flags > 0 {
            special_address_space(space)?;
            spec.integral = false;
        }
        match name {
            [] => {}
            b"(A)" | b"(G)" | b"(P)" => return Err("the names A, G and P are reserved"),
            [b'(', name @ .., b')'] if !name.is_empty() => {
                if self.named_spaces.insert(name.into(), space).is_some() {
                    return Err("another address space has this name");
                }
                spec.name = Some(name.into());
            }
            _ => return Err("expected a name in parentheses"),
        }
        if let Some(name) = self.pointers.insert(space, spec).and_then(|old| old.name) {
            self.named_spaces.remove(&name);
        }
        Ok(())
    }
}

fn number(field: &[u8]) -> Option<u32> {
    let digits = str::from_utf8(field).ok().filter(|text| !text.starts_with('+'))?;
    digits.parse().ok()
}

fn address_space(field: &[u8]) -> Result<u32, Reason> {
    number(field).filter(|&space| space < 1 << 24).ok_or("expected an address space below 2^24")
}

fn special_address_space(space: u32) -> Result<u32, Reason> {
    if space == 0 { Err("pointers of address space 0 are always plain integers") } else { Ok(space) }
}

fn width(field: &[u8]) -> Result<u32, Reason> {
    number(field).filter(|bits| (1..1 << 24).contains(bits)).ok_or("expected a width from 1 to 2^24 - 1")
}

/// Reads bits and returns bytes.
fn alignment(field: &[u8]) -> Result<u64, Reason> {
    let bits = number(field).filter(|bits| (8..1 << 16).contains(bits) && bits.is_power_of_two());
    bits.map(|bits| u64::from(bits / 8)).ok_or("expected an alignment that is a power of two from 8 to 32768")
}

fn alignments(abi: u64, preferred: Option<&&[u8]>) -> Result<Alignments, Reason> {
    let preferred = preferred.map_or(Ok(abi), |field| alignment(field))?;
    if preferred < abi {
        return Err("the preferred alignment is below the required one");
    }
    Ok(Alignments { abi, preferred })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepts_what_llvm_accepts() {
        let good = "p1(global):32:32 pu1:64:64 pe1:64:64:64:32 p(foo):64:64 a0:0:64 a:0 s0:64:64 m:a Fi8 \
                    p:33:32 i32:32768 G1 ni:1:2 E-n8:16-S64";
        for text in good.split(' ') {
            assert_eq!(DataLayout::parse(text.as_bytes()).unwrap().as_bytes(), text.as_bytes());
        }
        let bad = "p(global)1:32:32 pu0:64:64 pe:64:64 p1(A):64:64 p1():32:32 p1(a):32:32-p2(a):32:32 a8:0:64 \
                   a:0:0 S0 S24 n8:0 ni:0 ni e- m:q Fn0 i8:16 i0:8 f80:24 p:32:32:32:64 ex ve i32:32:16 \
                   i32:65536 P A16777216 n px1:8:8 nix i32:32:32:32";
        for text in bad.split(' ') {
            assert!(DataLayout::parse(text.as_bytes()).is_err(), "{text}");
        }
    }

    #[test]
    fn unlisted_types_fall_back() {
        let layout = DataLayout::parse(b"ni:2-p:32:32-p2:128:128:128:48-i24:64").unwrap();
        assert_eq!((layout.pointer_bits(7), layout.index_bits(2)), (32, 48));
        assert!(layout.is_integral(7) && !layout.is_integral(2));
        assert_eq!(layout.int_align(17).abi, 8);
        assert_eq!(layout.int_align(256), Alignments { abi: 4, preferred: 8 });
        assert_eq!(layout.float_align(80).abi, 16);
        assert_eq!(layout.vector_align(96).abi, 16);
        assert_eq!(DataLayout::host().int_align(128).abi, 16);
    }
}
