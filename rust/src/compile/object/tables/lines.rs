//! Line tables, and an entry for each function and each inlined call: what a debugger needs for backtraces and
//! breakpoints. There are no variables or types.

use std::ops::Range;

use cranelift_codegen::gimli::write::{
    self, Address, AttributeValue, DwarfUnit, FileId, LineProgram, LineString, RangeList, RelocationTarget,
    Sections, UnitEntryId,
};
use cranelift_codegen::gimli::{self, DwAt, Encoding, LineEncoding};
use indexmap::IndexMap;
use object::{elf, macho};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Placed, SectionDraft};
use crate::compile::cranelift::lower::Referent;
use crate::compile::object::contents::*;
use crate::compile::object::failed;
use crate::compile::sources::{DEEPEST, Sources};
use crate::ir::{Context, Md, Result};

const ENCODING: Encoding = Encoding { format: gimli::Format::Dwarf32, version: 4, address_size: 8 };

/// Does nothing if none of the functions has debug info.
pub fn add_line_tables(contents: &mut Contents, ctx: &Context, functions: &[Placed<'_>]) -> Result<()> {
    let sources = Sources(ctx);
    let described = |&placed: &Placed<'_>| {
        let Referent::Global(function) = placed.code.name else { return None };
        sources.subprogram(function)
    };
    let Some(first) = functions.iter().find_map(described) else { return Ok(()) };
    let mut unit = Unit::new(sources, sources.link(first, "unit").expect("a described function has a unit"));
    let mut ranges = Vec::new();
    for &placed in functions {
        if let Some(subprogram) = described(&placed) {
            unit.add_function(placed, subprogram);
            ranges.push(range_in(placed, &(0..placed.code.bytes.len() as u32)));
        }
    }
    unit.set_ranges(unit.dwarf.unit.root(), ranges);
    let mut drafts = Sections::new(SectionDraft::new());
    unit.dwarf.write(&mut drafts).map_err(failed)?;
    add_sections(contents, &drafts);
    Ok(())
}

fn add_sections(contents: &mut Contents, drafts: &Sections<SectionDraft>) {
    use gimli::SectionId::{DebugAbbrev, DebugInfo, DebugLine, DebugRanges};
    let format = contents.format;
    let header = |id: gimli::SectionId| match format {
        Format::Elf => Header::elf(id.name().as_bytes(), elf::SHT_PROGBITS, 0),
        Format::MachO => {
            let name = id.name().replace('.', "__");
            Header::mach_o(b"__DWARF", name.as_bytes(), macho::S_REGULAR, macho::S_ATTR_DEBUG)
        }
    };
    for id in [DebugAbbrev, DebugInfo, DebugRanges, DebugLine] {
        let SectionDraft { bytes, relocations } = drafts.get(id).expect("one of gimli's sections");
        let section = contents.section(header(id));
        let start = contents.append(section, bytes.slice(), bytes.slice().len() as u64, 1);
        for it in relocations {
            let (kind, target) = match it.target {
                RelocationTarget::Symbol(index) => {
                    (RelocationKind::Address, Target::Definition(SymbolId(index)))
                }
                RelocationTarget::Section(other) => {
                    (RelocationKind::DebugOffset, Target::Section(contents.section(header(other))))
                }
            };
            let relocation = Relocation { offset: start + it.offset as u64, kind, target, addend: it.addend };
            contents.sections[section.0].relocations.push(relocation);
        }
    }
}

fn address_in(function: Placed<'_>, offset: u32) -> Address {
    Address::Symbol { symbol: function.symbol.0, addend: offset.into() }
}

fn range_in(function: Placed<'_>, offsets: &Range<u32>) -> write::Range {
    write::Range::StartLength { begin: address_in(function, offsets.start), length: offsets.len() as u64 }
}

/// One unit describes the whole object. It takes its name from the first function's.
struct Unit<'a> {
    sources: Sources<'a>,
    dwarf: DwarfUnit,
    files: FxHashMap<Option<Md>, FileId>,
    /// The entry that describes each `DISubprogram` which was inlined somewhere.
    inlined: FxHashMap<Md, UnitEntryId>,
}

impl<'a> Unit<'a> {
    fn new(sources: Sources<'a>, source_unit: Md) -> Self {
        let text =
            |field| sources.link(source_unit, "file").map_or(&[][..], |file| sources.text(file, field));
        let (name, directory) = (text("filename"), text("directory"));
        let mut unit = Unit {
            sources,
            dwarf: DwarfUnit::new(ENCODING),
            files: FxHashMap::default(),
            inlined: FxHashMap::default(),
        };
        let string = |text: &[u8]| LineString::String(text.into());
        unit.dwarf.unit.line_program =
            LineProgram::new(ENCODING, LineEncoding::default(), string(directory), None, string(name), None);
        let root = unit.dwarf.unit.root();
        unit.set_text(root, gimli::DW_AT_producer, b"irpy");
        unit.set_text(root, gimli::DW_AT_name, name);
        unit.set_text(root, gimli::DW_AT_comp_dir, directory);
        if let language @ 1.. = sources.number(source_unit, "language") {
            unit.set(root, gimli::DW_AT_language, AttributeValue::Language(gimli::DwLang(language as u16)));
        }
        unit.set(root, gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
        unit
    }

    fn set(&mut self, entry: UnitEntryId, name: DwAt, value: AttributeValue) {
        self.dwarf.unit.get_mut(entry).set(name, value);
    }

    fn set_text(&mut self, entry: UnitEntryId, name: DwAt, text: &[u8]) {
        if !text.is_empty() {
            self.set(entry, name, AttributeValue::String(text.into()));
        }
    }

    fn set_ranges(&mut self, entry: UnitEntryId, ranges: Vec<write::Range>) {
        let list = self.dwarf.unit.ranges.add(RangeList(ranges));
        self.set(entry, gimli::DW_AT_ranges, AttributeValue::RangeListRef(list));
    }

    fn file(&mut self, file: Option<Md>) -> FileId {
        let (sources, program) = (self.sources, &mut self.dwarf.unit.line_program);
        *self.files.entry(file).or_insert_with(|| {
            let text = |field| file.map(|it| sources.text(it, field)).filter(|text| !text.is_empty());
            let directory = match text("directory") {
                Some(directory) => program.add_directory(LineString::String(directory.into())),
                None => program.default_directory(),
            };
            let name = text("filename").unwrap_or(b"<unknown>");
            program.add_file(LineString::String(name.into()), directory, None)
        })
    }

    fn add_subprogram(&mut self, subprogram: Md) -> UnitEntryId {
        const LOCAL_TO_UNIT: u64 = 4;
        let (sources, root) = (self.sources, self.dwarf.unit.root());
        let entry = self.dwarf.unit.add(root, gimli::DW_TAG_subprogram);
        self.set_text(entry, gimli::DW_AT_name, sources.text(subprogram, "name"));
        self.set_text(entry, gimli::DW_AT_linkage_name, sources.text(subprogram, "linkageName"));
        let file = self.file(sources.link(subprogram, "file"));
        self.set(entry, gimli::DW_AT_decl_file, AttributeValue::FileIndex(Some(file)));
        self.set(entry, gimli::DW_AT_decl_line, AttributeValue::Udata(sources.number(subprogram, "line")));
        if sources.number(subprogram, "spFlags") & LOCAL_TO_UNIT == 0 {
            self.set(entry, gimli::DW_AT_external, AttributeValue::FlagPresent);
        }
        entry
    }

    fn add_function(&mut self, function: Placed<'_>, subprogram: Md) {
        let (entry, size) = (self.add_subprogram(subprogram), function.code.bytes.len() as u64);
        self.set(entry, gimli::DW_AT_low_pc, AttributeValue::Address(address_in(function, 0)));
        self.set(entry, gimli::DW_AT_high_pc, AttributeValue::Udata(size));
        // Code with no line of its own counts as that of the line before it.
        let mut starts: Vec<(u32, Md)> = function.code.locations.clone();
        starts.retain(|&(_, location)| self.sources.number(location, "line") != 0);
        starts.dedup_by_key(|&mut (_, location)| location);
        self.add_rows(function, subprogram, &starts);
        self.add_inlined_calls(function, entry, &starts);
    }

    fn add_rows(&mut self, function: Placed<'_>, subprogram: Md, starts: &[(u32, Md)]) {
        let sources = self.sources;
        let opening = Some(sources.number(subprogram, "scopeLine")).filter(|&line| line != 0);
        let opening = opening.unwrap_or_else(|| sources.number(subprogram, "line"));
        let prologue = (0, sources.link(subprogram, "file"), opening, 0);
        let body = (starts.iter()).map(|&(offset, it)| {
            (offset, sources.file_of(it), sources.number(it, "line"), sources.number(it, "column"))
        });
        self.dwarf.unit.line_program.begin_sequence(Some(address_in(function, 0)));
        let mut previous = None;
        for (index, (offset, file, line, column)) in [prologue].into_iter().chain(body).enumerate() {
            let file = self.file(file);
            let program = &mut self.dwarf.unit.line_program;
            let row = program.row();
            (row.address_offset, row.file, row.line, row.column) = (offset.into(), file, line, column);
            row.prologue_end = index == 1;
            row.is_statement = previous.replace((file, line)) != Some((file, line)) || row.prologue_end;
            program.generate_row();
        }
        self.dwarf.unit.line_program.end_sequence(function.code.bytes.len() as u64);
    }

    fn add_inlined_calls(&mut self, function: Placed<'_>, outermost: UnitEntryId, starts: &[(u32, Md)]) {
        let sources = self.sources;
        // By the location of the call, and its callee.
        let mut calls = IndexMap::<(Md, Md), (UnitEntryId, Vec<Range<u32>>), FxBuildHasher>::default();
        let ends = starts.iter().skip(1).map(|&(offset, _)| offset).chain([function.code.bytes.len() as u32]);
        for (&(start, location), end) in starts.iter().zip(ends).filter(|&(&(start, _), end)| start < end) {
            let chain = std::iter::successors(Some(location), |&it| sources.link(it, "inlinedAt"));
            let chain: Vec<Md> = chain.take(DEEPEST + 1).collect();
            if chain.len() > DEEPEST {
                continue;
            }
            let mut parent = outermost;
            for pair in chain.windows(2).rev() {
                let (call, Some(callee)) = (pair[1], sources.enclosing(pair[0])) else { break };
                let new = || (self.add_inlined_call(parent, call, callee), Vec::new());
                let (entry, ranges) = calls.entry((call, callee)).or_insert_with(new);
                match ranges.last_mut() {
                    Some(last) if last.end == start => last.end = end,
                    _ => ranges.push(start..end),
                }
                parent = *entry;
            }
        }
        for (entry, ranges) in calls.into_values() {
            self.set_ranges(entry, ranges.iter().map(|offsets| range_in(function, offsets)).collect());
        }
    }

    fn add_inlined_call(&mut self, parent: UnitEntryId, call: Md, callee: Md) -> UnitEntryId {
        let origin = self.inlined.get(&callee).copied().unwrap_or_else(|| {
            let origin = self.add_subprogram(callee);
            self.set(origin, gimli::DW_AT_inline, AttributeValue::Inline(gimli::DW_INL_inlined));
            self.inlined.insert(callee, origin);
            origin
        });
        let (entry, sources) = (self.dwarf.unit.add(parent, gimli::DW_TAG_inlined_subroutine), self.sources);
        let file = self.file(sources.file_of(call));
        self.set(entry, gimli::DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
        self.set(entry, gimli::DW_AT_call_file, AttributeValue::FileIndex(Some(file)));
        self.set(entry, gimli::DW_AT_call_line, AttributeValue::Udata(sources.number(call, "line")));
        entry
    }
}
