//! Groups of attributes, and the lists that functions and calls name.

use rustc_hash::FxHashMap;

use super::Reader;
use super::operands::{Operands, unknown_record};
use super::stream::Record;
use crate::bitcode::format::attributes::*;
use crate::bitcode::format::codes::{block, record};
use crate::bitcode::format::decode_signed;
use crate::ir::attributes::payload::*;
use crate::ir::*;
use crate::{ensure, error};

/// Stands for the type that an old `byval`, `sret` or `inalloca` left to its pointer.
const UNSTATED: Type = Type::VOID;

#[derive(Clone, Copy, Default)]
pub struct List {
    pub attributes: AttrList,
    pub lacks_types: bool,
}

#[derive(Default)]
pub struct Attributes {
    /// Each with its place.
    groups: FxHashMap<u64, (u64, AttrSet)>,
    lists: Vec<List>,
    /// For the id of a function type, what its result and then its parameters point to, if pointers have types.
    pub signature_pointees: FxHashMap<u64, Box<[Option<Type>]>>,
    pub has_strictfp: bool,
}

impl Attributes {
    /// Zero is the empty list.
    #[inline]
    pub fn list(&self, number: u64) -> Result<List> {
        let Some(index) = number.checked_sub(1) else { return Ok(List::default()) };
        let found = self.lists.get(index as usize).copied();
        found.ok_or_else(|| error!(Value, "no list of attributes has the number ", number))
    }

    /// What the result (0) or a parameter (from 1) of the function type with this id points to.
    pub fn pointee_at(&self, function_type: u64, place: usize) -> Option<Type> {
        *self.signature_pointees.get(&function_type)?.get(place)?
    }
}

fn lacks_type(attribute: &Attribute) -> bool {
    attribute.ty() == Some(UNSTATED)
}

impl<'a> Reader<'a, '_> {
    pub(super) fn read_attribute_groups(&mut self, record: &mut Record<'a>) -> Result<()> {
        self.stream.enter(block::ATTRIBUTE_GROUPS)?;
        while self.stream.next_record(record)? {
            if record.code != record::ATTRIBUTE_GROUP {
                return Err(unknown_record(record.code, "attributes"));
            }
            let mut operands = Operands(&record.operands);
            let (id, place) = (operands.take()?, operands.take()?);
            let set = self.attribute_group(operands, place == FUNCTION_PLACE)?;
            self.attributes.has_strictfp |= self.ctx.has_attr(set, AttrKind::StrictFP);
            self.attributes.groups.insert(id, (place, set));
        }
        Ok(())
    }

    fn attribute_group(&mut self, mut operands: Operands, is_of_function: bool) -> Result<AttrSet> {
        let (mut attributes, mut memory) = (Vec::new(), MemoryEffects::UNKNOWN);
        while let Some(form) = operands.optional() {
            if let form::KEY | form::KEY_AND_VALUE = form {
                let key = operands.terminated_text()?;
                let value = if form == form::KEY { Text::default() } else { operands.terminated_text()? };
                attributes.push(Attribute::String { key, value });
                continue;
            }
            let number = operands.take()?;
            let old_word = OLD_MEMORY_WORDS.iter().find(|&&(old, _)| old == number && is_of_function);
            match old_word.and_then(|(_, word)| upgrade::old_memory_attribute(word.as_bytes())) {
                Some(allowed) => memory = memory.intersect(allowed),
                None if number == OLD_NOCAPTURE => attributes.push(upgrade::OLD_NOCAPTURE),
                None => attributes.push(self.attribute(form, number, &mut operands)?),
            }
        }
        if memory != MemoryEffects::UNKNOWN {
            attributes.push(Attribute::Int(AttrKind::Memory, memory.0));
        }
        if !self.producer.is_irpy() {
            upgrade::modernize_strings(&mut attributes);
        }
        Ok(self.ctx.attr_set(attributes))
    }

    fn attribute(&mut self, form: u64, number: u64, operands: &mut Operands) -> Result<Attribute> {
        use AttrKind::*;
        let kind = attribute_kind(number)
            .ok_or_else(|| error!(Value, "no attribute has the number ", number, " in LLVM 7 to 22"))?;
        Ok(match (form, kind.payload()) {
            (form::FLAG, AttrPayload::None) => Attribute::Flag(kind),
            (form::FLAG, _) if kind == UWTable => Attribute::Int(kind, UWTABLE_ASYNC),
            (form::FLAG | form::UNSTATED_TYPE, _) if matches!(kind, ByVal | StructRet | InAlloca) => {
                Attribute::Type(kind, UNSTATED)
            }
            (form::INT, AttrPayload::Int) => Attribute::Int(kind, payload(kind, operands.take()?)?),
            (form::TYPE, AttrPayload::Type) => {
                let ty = self.types.get(operands.take()?)?;
                ensure!(ty != Type::VOID, Value, kind.name(), " cannot be of type void");
                Attribute::Type(kind, ty)
            }
            (form::RANGE, AttrPayload::Range) => {
                let width = self.integer_width(operands.take()?)?;
                let (lower, upper) = operands.range(width)?;
                ensure!(
                    lower != upper || lower.is_zero(),
                    Value,
                    "the empty range must have the bounds 0, 0"
                );
                Attribute::Range(Box::new((lower, upper)))
            }
            (form::RANGE_LIST, AttrPayload::RangeList) => {
                let (count, width) = (operands.take()?, operands.take()?);
                let bounds: Vec<_> =
                    operands.several(count.saturating_mul(2))?.iter().map(|&it| decode_signed(it)).collect();
                let is_valid = width == 64 && count > 0 && bounds.is_sorted_by(|a, b| a < b);
                ensure!(is_valid, Value, "the ranges of `initializes` must ascend");
                Attribute::RangeList(bounds.chunks_exact(2).map(|pair| (pair[0], pair[1])).collect())
            }
            _ => {
                return Err(error!(Value, "the attribute ", kind.name(), " has a payload of the wrong form"));
            }
        })
    }

    /// Checks the width of two integers that are about to be made.
    pub(super) fn integer_width(&mut self, width: u64) -> Result<u32> {
        ensure!((1..=MAX_INT_WIDTH.into()).contains(&width), Value, "no integer is ", width, " bits wide");
        self.allowance.spend(width as usize / 4).map(|()| width as u32)
    }

    pub(super) fn read_attribute_lists(&mut self, record: &mut Record<'a>) -> Result<()> {
        self.stream.enter(block::ATTRIBUTE_LISTS)?;
        while self.stream.next_record(record)? {
            if record.code != record::ATTRIBUTE_LIST {
                return Err(unknown_record(record.code, "attributes"));
            }
            let (mut list, mut lacks_types) = (AttrListData::default(), false);
            for &id in &record.operands {
                let Some(&(place, set)) = self.attributes.groups.get(&id) else {
                    return Err(error!(Value, "no group of attributes has the number ", id));
                };
                self.allowance.spend(self.ctx[set].len())?;
                let has_gap = self.ctx[set].iter().any(lacks_type);
                let slot = match place {
                    FUNCTION_PLACE | 0 if has_gap => {
                        return Err(error!(Value, "an attribute lacks its type"));
                    }
                    FUNCTION_PLACE => &mut list.function,
                    0 => &mut list.ret,
                    _ => {
                        let count = list.params.len().max(place as usize);
                        self.allowance.spend((count - list.params.len()).saturating_mul(4))?;
                        list.params.resize(count, AttrSet::EMPTY);
                        &mut list.params[place as usize - 1]
                    }
                };
                ensure!(slot.is_empty(), Value, "a list of attributes has two groups for one place");
                *slot = set;
                lacks_types |= has_gap;
            }
            self.attributes.lists.push(List { attributes: self.ctx.attr_list(list), lacks_types });
        }
        Ok(())
    }

    /// The list with each missing type filled in, and with `elementtype` on the parameters that `need_element`.
    pub(super) fn with_pointees(
        &mut self,
        list: AttrList,
        need_element: &[usize],
        pointee: impl Fn(&Self, usize) -> Option<Type>,
    ) -> Result<AttrList> {
        let mut list = self.ctx[list].clone();
        list.params
            .resize(list.params.len().max(need_element.last().map_or(0, |last| last + 1)), AttrSet::EMPTY);
        for (index, set) in list.params.iter_mut().enumerate() {
            self.allowance.spend(4 + upgrade::footprint(&self.ctx[*set]))?;
            let mut attributes = self.ctx[*set].to_vec();
            if need_element.binary_search(&index).is_ok() && !self.ctx.has_attr(*set, AttrKind::ElementType) {
                attributes.push(Attribute::Type(AttrKind::ElementType, UNSTATED));
            }
            for attribute in &mut attributes {
                if let Attribute::Type(kind, ty @ UNSTATED) = attribute {
                    let found = pointee(self, index).filter(|&it| it != UNSTATED);
                    *ty = found.ok_or_else(|| {
                        error!(Value, kind.name(), " of parameter ", index, " lacks its type")
                    })?;
                }
            }
            *set = self.ctx.attr_set(attributes);
        }
        Ok(self.ctx.attr_list(list))
    }
}

/// What `Attribute::Int` holds for the number in the file.
fn payload(kind: AttrKind, number: u64) -> Result<u64> {
    let is_valid = match kind {
        AttrKind::Memory => return memory_effects(number),
        AttrKind::Alignment | AttrKind::StackAlignment => Align::new(number).is_ok(),
        AttrKind::UWTable => matches!(number, UWTABLE_SYNC | UWTABLE_ASYNC),
        AttrKind::NoFPClass => (1..=FloatClasses::ALL.0).contains(&number),
        AttrKind::AllocKind => (1..2 * AllocKinds::ALIGNED).contains(&number),
        AttrKind::AllocSize => AllocSize(number).count() != Some(AllocSize(number).size()),
        // Each whole word has the bit of its part.
        AttrKind::Captures => number < 256 && (number >> 1) & 0x55 & !number == 0,
        AttrKind::VScaleRange => true,
        _ => number != 0,
    };
    ensure!(is_valid, Value, "the attribute ", kind.name(), " cannot hold ", number);
    Ok(number)
}

fn memory_effects(number: u64) -> Result<u64> {
    match (number >> MEMORY_VERSION_SHIFT, number & ((1 << MEMORY_VERSION_SHIFT) - 1)) {
        // `errno` was part of all other memory, which came third.
        (0, bits @ ..64) => Ok(bits | (bits >> 4) << (2 * MemoryEffects::OTHER)),
        (1, bits) if bits <= MemoryEffects::UNKNOWN.0 => Ok(bits),
        _ => Err(error!(Value, "the attribute memory cannot hold ", number)),
    }
}
