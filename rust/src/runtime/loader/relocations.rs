//! ELF's relocations for position-independent code, from the x86-64 psABI and Arm's AAELF64.

use object::elf;

const IS_X86: bool = cfg!(target_arch = "x86_64");

pub const STUB_SIZE: usize = 16;

/// The addresses by which code may reach a symbol.
#[derive(Clone, Copy, Default)]
pub struct SymbolAddresses {
    pub address: usize,
    /// A word near the code that holds `address`.
    pub slot: usize,
    /// For a symbol outside the object: code near the caller that jumps to it.
    pub stub: Option<usize>,
}

pub enum RelocationFault {
    TooFar,
    Unknown,
}

/// Changes the start of `bytes`, which will lie at `place`.
pub fn apply(
    kind: u32,
    bytes: &mut [u8],
    place: usize,
    symbol: SymbolAddresses,
    addend: i64,
) -> Result<(), RelocationFault> {
    if IS_X86 {
        x86_64(kind, bytes, place, symbol, addend)
    } else {
        aarch64(kind, bytes, place, symbol, addend)
    }
}

/// Writes code, to lie at `place`, that jumps to the address in `slot`.
pub fn write_stub(bytes: &mut [u8], place: usize, slot: usize) -> Result<(), RelocationFault> {
    let slot = SymbolAddresses { address: slot, ..SymbolAddresses::default() };
    if IS_X86 {
        let jump_via_rip = [0xff, 0x25];
        bytes[..2].copy_from_slice(&jump_via_rip);
        return x86_64(elf::R_X86_64_PC32, &mut bytes[2..], place + 2, slot, -4);
    }
    let (adrp_x16, ldr_x16, br_x16) = (0x9000_0010u32, 0xf940_0210, 0xd61f_0200);
    bytes[..12].copy_from_slice([adrp_x16, ldr_x16, br_x16].map(u32::to_le_bytes).as_flattened());
    aarch64(elf::R_AARCH64_ADR_PREL_PG_HI21, bytes, place, slot, 0)?;
    aarch64(elf::R_AARCH64_LDST64_ABS_LO12_NC, &mut bytes[4..], place + 4, slot, 0)
}

fn put_64(bytes: &mut [u8], value: i64) -> Result<(), RelocationFault> {
    bytes[..8].copy_from_slice(&value.to_le_bytes());
    Ok(())
}

fn put_32(bytes: &mut [u8], value: i64) -> Result<(), RelocationFault> {
    bytes[..4].copy_from_slice(&i32::try_from(value).map_err(|_| RelocationFault::TooFar)?.to_le_bytes());
    Ok(())
}

fn x86_64(
    kind: u32,
    bytes: &mut [u8],
    place: usize,
    symbol: SymbolAddresses,
    addend: i64,
) -> Result<(), RelocationFault> {
    /// As `R_X86_64_REX_GOTPCRELX`, after a prefix of APX.
    const CODE_4_GOTPCRELX: u32 = 43;
    let distance = |to: usize| (to as i64).wrapping_add(addend).wrapping_sub(place as i64);
    match kind {
        elf::R_X86_64_NONE => Ok(()),
        elf::R_X86_64_64 => put_64(bytes, (symbol.address as i64).wrapping_add(addend)),
        elf::R_X86_64_PC64 => put_64(bytes, distance(symbol.address)),
        elf::R_X86_64_PC32 => put_32(bytes, distance(symbol.address)),
        elf::R_X86_64_PLT32 => put_32(bytes, distance(symbol.address))
            .or_else(|fault| put_32(bytes, distance(symbol.stub.ok_or(fault)?))),
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX | CODE_4_GOTPCRELX => {
            put_32(bytes, distance(symbol.slot))
        }
        _ => Err(RelocationFault::Unknown),
    }
}

fn aarch64(
    kind: u32,
    bytes: &mut [u8],
    place: usize,
    symbol: SymbolAddresses,
    addend: i64,
) -> Result<(), RelocationFault> {
    let target = (symbol.address as i64).wrapping_add(addend);
    let distance = target.wrapping_sub(place as i64);
    let signed_field = |value: i64, bits: u32| match value >> (bits - 1) {
        0 | -1 => Ok(value as u32 & ((1 << bits) - 1)),
        _ => Err(RelocationFault::TooFar),
    };
    let split_field = |value: i64| signed_field(value, 21).map(|bits| (bits & 3) << 29 | (bits >> 2) << 5);
    let page_of = |address: i64| split_field((address >> 12) - (place as i64 >> 12));
    let within_page = |address: i64, scale: u32| (address as u32 & 0xfff) >> scale << 10;
    let bits = match kind {
        elf::R_AARCH64_NONE => return Ok(()),
        elf::R_AARCH64_ABS64 => return put_64(bytes, target),
        elf::R_AARCH64_PREL64 => return put_64(bytes, distance),
        elf::R_AARCH64_PREL32 => return put_32(bytes, distance),
        elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => signed_field(distance >> 2, 26)
            .or_else(|fault| signed_field((symbol.stub.ok_or(fault)? as i64 - place as i64) >> 2, 26))?,
        elf::R_AARCH64_ADR_PREL_LO21 => split_field(distance)?,
        elf::R_AARCH64_ADR_PREL_PG_HI21 => page_of(target)?,
        elf::R_AARCH64_ADR_GOT_PAGE => page_of(symbol.slot as i64)?,
        elf::R_AARCH64_LD64_GOT_LO12_NC => within_page(symbol.slot as i64, 3),
        elf::R_AARCH64_ADD_ABS_LO12_NC | elf::R_AARCH64_LDST8_ABS_LO12_NC => within_page(target, 0),
        elf::R_AARCH64_LDST16_ABS_LO12_NC => within_page(target, 1),
        elf::R_AARCH64_LDST32_ABS_LO12_NC => within_page(target, 2),
        elf::R_AARCH64_LDST64_ABS_LO12_NC => within_page(target, 3),
        elf::R_AARCH64_LDST128_ABS_LO12_NC => within_page(target, 4),
        _ => return Err(RelocationFault::Unknown),
    };
    bytes.iter_mut().zip(bits.to_le_bytes()).for_each(|(byte, field)| *byte |= field);
    Ok(())
}
