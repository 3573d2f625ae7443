//! Lists of attributes, and their groups: one for each set at each place.

use super::constants::push_range;
use super::{Table, Writer};
use crate::bitcode::format::attributes::*;
use crate::bitcode::format::encode_signed;
use crate::ensure;
use crate::ir::*;

#[derive(Default)]
pub struct Attributes {
    lists: Table<AttrList>,
}

type Records = Vec<Vec<u64>>;

impl Writer<'_> {
    /// Zero for the empty one.
    #[inline]
    pub(super) fn attribute_list(&mut self, list: AttrList) -> u64 {
        if list.is_empty() { 0 } else { self.attributes.lists.insert_full(list).0 as u64 + 1 }
    }

    /// Those of the groups, and those of the lists.
    pub(super) fn attribute_records(&mut self) -> Result<(Records, Records)> {
        let (ctx, mut groups) = (self.ctx, Table::default());
        let list_record = |&list: &AttrList| {
            let AttrListData { function, ret, params } = &ctx[list];
            let sets = [(FUNCTION_PLACE, function), (0, ret)].into_iter().chain((1..).zip(params));
            sets.filter(|(_, set)| !set.is_empty())
                .map(|group| groups.insert_full(group).0 as u64 + 1)
                .collect()
        };
        let lists = self.attributes.lists.iter().map(list_record).collect();
        let group_record = |((place, &set), id): ((u64, &AttrSet), u64)| {
            let mut record = vec![id, place];
            ctx[set].iter().try_for_each(|attribute| self.attribute(attribute, &mut record)).map(|()| record)
        };
        Ok((groups.into_iter().zip(1..).map(group_record).collect::<Result<_>>()?, lists))
    }

    fn attribute(&mut self, attribute: &Attribute, record: &mut Vec<u64>) -> Result<()> {
        let number = attribute.kind().map_or(0, attribute_number);
        match attribute {
            Attribute::Flag(_) => record.extend([form::FLAG, number]),
            Attribute::Int(AttrKind::Memory, bits) => {
                record.extend([form::INT, number, bits | 1 << MEMORY_VERSION_SHIFT])
            }
            Attribute::Int(_, payload) => record.extend([form::INT, number, *payload]),
            Attribute::Type(_, ty) => record.extend([form::TYPE, number, self.ty(*ty)]),
            Attribute::Range(bounds) => {
                record.extend([form::RANGE, number]);
                push_range(record, bounds);
            }
            Attribute::RangeList(ranges) => {
                record.extend([form::RANGE_LIST, number, ranges.len() as u64, 64]);
                record.extend(ranges.iter().flat_map(|&(lower, upper)| [lower, upper]).map(encode_signed));
            }
            Attribute::String { key, value } => {
                ensure!(
                    !key.contains(&0) && !value.contains(&0),
                    Value,
                    "the attribute ",
                    &**key,
                    " holds a NUL"
                );
                record.push(if value.is_empty() { form::KEY } else { form::KEY_AND_VALUE });
                for text in [key].into_iter().chain((!value.is_empty()).then_some(value)) {
                    record.extend(text.iter().chain(&[0]).map(|&byte| u64::from(byte)));
                }
            }
        }
        Ok(())
    }
}
