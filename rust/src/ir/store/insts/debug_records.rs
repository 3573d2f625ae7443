//! Debug records. They sit between instructions, and stay put when instructions come and go.

use std::collections::VecDeque;

use smallvec::SmallVec;

use crate::ir::store::tracker::Change;
use crate::ir::{Context, Md, NodeKind, Value};

crate::keywords! {
    /// Spelled as after `#dbg_`.
    RecordKind "debug record" {
        Value "value", Declare "declare", DeclareValue "declare_value", Assign "assign", Label "label",
    }
}

impl RecordKind {
    /// What each field is in sound debug info. `None` stands for values.
    pub fn node_kinds(self) -> &'static [Option<NodeKind>] {
        use NodeKind::*;
        const VARIABLE: Option<NodeKind> = Some(DILocalVariable);
        const EXPRESSION: Option<NodeKind> = Some(DIExpression);
        const LOCATION: Option<NodeKind> = Some(DILocation);
        match self {
            Self::Label => &[Some(DILabel), LOCATION],
            Self::Assign => &[None, VARIABLE, EXPRESSION, Some(DIAssignID), None, EXPRESSION, LOCATION],
            Self::Value | Self::Declare | Self::DeclareValue => &[None, VARIABLE, EXPRESSION, LOCATION],
        }
    }

    /// For each field, whether it may be any metadata, such as a value; the others are nodes.
    pub fn value_fields(self) -> &'static [bool] {
        match self {
            Self::Label => &[false, false],
            Self::Assign => &[true, false, false, false, true, false, false],
            Self::Value | Self::Declare | Self::DeclareValue => &[true, false, false, false],
        }
    }
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct DebugRecord {
    pub kind: RecordKind,
    /// In the order of the text, so the source location is last.
    pub fields: SmallVec<[Md; 4]>,
}

type Records = VecDeque<DebugRecord>;

impl Context {
    /// Those just before an instruction, or at the very end of a block that lacks its terminator.
    #[inline]
    pub fn debug_records<V: Into<Value>>(&self, place: V) -> impl Iterator<Item = &DebugRecord> + use<'_, V> {
        self.debug_records.get(&place.into()).into_iter().flatten()
    }

    #[inline]
    pub fn has_debug_records(&self) -> bool {
        !self.debug_records.is_empty()
    }

    pub fn set_debug_records(&mut self, place: impl Into<Value>, records: Vec<DebugRecord>) {
        let place = place.into();
        if !records.is_empty() || self.debug_records.contains_key(&place) {
            let old = self.raw_set_debug_records(place, records.into());
            self.log(Change::DebugRecords(place, Box::new(old)));
        }
    }

    pub fn take_debug_records(&mut self, place: impl Into<Value>) -> Vec<DebugRecord> {
        let place = place.into();
        let records = self.debug_records(place).cloned().collect();
        self.set_debug_records(place, Vec::new());
        records
    }

    pub(in crate::ir::store) fn raw_set_debug_records(&mut self, place: Value, records: Records) -> Records {
        let table = &mut self.debug_records;
        if records.is_empty() { table.remove(&place) } else { table.insert(place, records) }
            .unwrap_or_default()
    }

    /// Puts the records of `from` before those of `to`, in time proportional to the fewer.
    #[inline]
    pub(in crate::ir::store) fn move_debug_records(&mut self, from: Value, to: Value) {
        if self.debug_records.is_empty() {
            return;
        }
        let Some(mut front) = self.debug_records.remove(&from) else { return };
        self.log(Change::DebugRecordsMoved { from, to, count: front.len() as u32 });
        let back = self.debug_records.entry(to).or_default();
        if front.len() > back.len() {
            front.append(back);
            *back = front;
        } else {
            front.into_iter().rev().for_each(|record| back.push_front(record));
        }
    }

    pub(in crate::ir::store) fn undo_records_move(&mut self, from: Value, to: Value, count: usize) {
        let mut all = self.raw_set_debug_records(to, Records::new());
        let (front, back) = if 2 * count > all.len() {
            let back = all.split_off(count);
            (all, back)
        } else {
            (all.drain(..count).collect(), all)
        };
        self.raw_set_debug_records(from, front);
        self.raw_set_debug_records(to, back);
    }
}
