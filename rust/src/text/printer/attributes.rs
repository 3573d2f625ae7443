//! Attributes, where they stand and in their numbered groups.

use super::Printer;
use crate::ir::attributes::payload::*;
use crate::ir::*;

impl Printer<'_> {
    /// Each with a space before it.
    #[inline]
    pub(super) fn attributes(&mut self, set: AttrSet) {
        for attribute in &self.ctx[set] {
            self.put(" ");
            self.attribute(attribute, false);
        }
    }

    /// ` #3`, or the attributes themselves where no module gives them a group.
    pub(super) fn group_reference(&mut self, set: AttrSet) {
        if set.is_empty() {
            return;
        }
        match self.slots.shared(self.ctx).groups.get_index_of(&set) {
            Some(number) => {
                self.put(" #");
                self.unsigned(number as u64);
            }
            None => self.attributes(set),
        }
    }

    pub(super) fn attribute_groups(&mut self) {
        let groups: Vec<AttrSet> = self.slots.shared(self.ctx).groups.iter().copied().collect();
        self.put_if(!groups.is_empty(), "\n");
        for (set, number) in groups.into_iter().zip(0u32..) {
            self.put("attributes #");
            self.unsigned(number);
            self.put(" = {");
            for attribute in &self.ctx[set] {
                self.put(" ");
                self.attribute(attribute, true);
            }
            self.put(" }\n");
        }
    }

    /// The comment above a function, which repeats all but its string attributes.
    pub(super) fn attribute_comment(&mut self, set: AttrSet) {
        let mut keywords = self.ctx[set].iter().filter(|attribute| attribute.kind().is_some()).peekable();
        if keywords.peek().is_some() {
            self.put("; Function Attrs:");
            for attribute in keywords {
                self.put(" ");
                self.attribute(attribute, false);
            }
            self.put("\n");
        }
    }

    pub(super) fn attribute(&mut self, attribute: &Attribute, in_group: bool) {
        match attribute {
            Attribute::Flag(kind) => self.put(kind.name()),
            &Attribute::Int(kind, value) => self.int_attribute(kind, value, in_group),
            &Attribute::Type(kind, ty) => {
                self.put(kind.name());
                self.put("(");
                self.ty(ty);
                self.put(")");
            }
            Attribute::Range(bounds) => {
                self.put("range(i");
                self.unsigned(bounds.0.width());
                self.put(" ");
                self.list([&bounds.0, &bounds.1], Self::signed_int);
                self.put(")");
            }
            Attribute::RangeList(ranges) => {
                self.put("initializes(");
                self.list(ranges, |this, (start, end)| this.display(format_args!("({start}, {end})")));
                self.put(")");
            }
            Attribute::String { key, value } => {
                self.verbatim_string(key);
                if !value.is_empty() {
                    self.put("=");
                    self.string(value);
                }
            }
        }
    }

    fn int_attribute(&mut self, kind: AttrKind, value: u64, in_group: bool) {
        self.put(kind.name());
        match kind {
            AttrKind::Alignment | AttrKind::StackAlignment if in_group => {
                return self.display(format_args!("={value}"));
            }
            AttrKind::Alignment => {
                self.put(" ");
                return self.unsigned(value);
            }
            AttrKind::UWTable => return self.put_if(value == UWTABLE_SYNC, "(sync)"),
            _ => self.put("("),
        }
        match kind {
            AttrKind::Captures if Captures(value) == Captures::NONE => self.put("none"),
            AttrKind::Captures => self.display(Captures(value)),
            AttrKind::AllocKind => self.display(AllocKinds(value)),
            AttrKind::AllocSize => self.display(AllocSize(value)),
            AttrKind::Memory => self.display(MemoryEffects(value)),
            AttrKind::NoFPClass => self.display(FloatClasses(value)),
            AttrKind::VScaleRange => self.display(VScaleRange(value)),
            _ => self.unsigned(value),
        }
        self.put(")");
    }
}
