//! Reads from an object's DWARF which functions LLVM has inlined, and where.

use std::ops::Range;

use cranelift_codegen::gimli::{self, AttributeValue, DwarfSections, EndianSlice};
use object::{Object, ObjectSection, ObjectSymbol, RelocationKind, RelocationTarget};

use super::{File, Image};

impl Image {
    /// Each stretch of inlined code and its function, after those that enclose it. `object` is what this was loaded
    /// from.
    pub fn inlined_code(&self, object: &[u8]) -> Option<Vec<(Range<usize>, String)>> {
        let file = File::parse(object).ok()?;
        let addresses = self.section_addresses(&file).ok()?;
        let load =
            |id: gimli::SectionId| Ok::<_, ()>(relocated(&file, &addresses, id.name()).unwrap_or_default());
        let sections = DwarfSections::load(load).ok()?;
        let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, gimli::LittleEndian));
        let (mut found, mut units) = (Vec::new(), dwarf.units());
        while let Some(header) = units.next().ok()? {
            let unit = dwarf.unit(header).ok()?;
            let mut entries = unit.entries();
            while let Some(entry) = entries.next_dfs().ok()? {
                let origin = entry.attr_value(gimli::DW_AT_abstract_origin);
                let (gimli::DW_TAG_inlined_subroutine, Some(AttributeValue::UnitRef(origin))) =
                    (entry.tag(), origin)
                else {
                    continue;
                };
                let name =
                    dwarf.attr_string(&unit, unit.entry(origin).ok()?.attr_value(gimli::DW_AT_name)?).ok()?;
                let mut ranges = dwarf.die_ranges(&unit, entry).ok()?;
                while let Some(range) = ranges.next().ok()? {
                    found.push((
                        range.begin as usize..range.end as usize,
                        String::from_utf8_lossy(&name).into_owned(),
                    ));
                }
            }
        }
        Some(found)
    }

    /// Where the section of this name lies.
    pub fn section_address(&self, object: &[u8], name: &str) -> Option<usize> {
        let file = File::parse(object).ok()?;
        self.section_addresses(&file).ok()?[file.section_by_name(name)?.index().0]
    }
}

/// A section of debug information, with the addresses that the code has now.
fn relocated(file: &File<'_>, addresses: &[Option<usize>], name: &str) -> Option<Vec<u8>> {
    let section = file.section_by_name(name)?;
    let mut bytes = section.data().ok()?.to_vec();
    for (offset, relocation) in section.relocations() {
        let (RelocationKind::Absolute, RelocationTarget::Symbol(index)) =
            (relocation.kind(), relocation.target())
        else {
            continue;
        };
        let symbol = file.symbol_by_index(index).ok()?;
        let start = symbol.section_index().and_then(|it| addresses[it.0]).unwrap_or(0) as u64;
        let value = (start + symbol.address()).wrapping_add_signed(relocation.addend());
        let size = usize::from(relocation.size() / 8);
        bytes.get_mut(offset as usize..)?.get_mut(..size)?.copy_from_slice(&value.to_le_bytes()[..size]);
    }
    Some(bytes)
}
