//! Cloning and comparing instructions, and weakening the promises that they make.

use smallvec::SmallVec;

use crate::ir::*;

/// Attachments whose breach makes the result poison.
const POISON_KINDS: [MdKind; 3] = [MdKind::fixed("range"), MdKind::fixed("nonnull"), MdKind::fixed("align")];
/// Attachments that promise nothing.
const HINT_KINDS: [MdKind; 3] = [MdKind::fixed("annotation"), MdKind::fixed("prof"), MdKind::fixed("fpmath")];

impl Context {
    /// A detached, unnamed copy, with the flags, attributes, bundles and metadata.
    pub fn clone_inst(&mut self, inst: Inst) -> Inst {
        let operands = SmallVec::<[Value; 8]>::from_slice(self.operands(inst));
        self.clone_inst_with(inst, &operands)
    }

    /// As `clone_inst`, on other operands. Nothing is checked.
    pub fn clone_inst_with(&mut self, inst: Inst, operands: &[Value]) -> Inst {
        let InstData { opcode, flags, ty, detail, .. } = self[inst];
        let (location, attachments) = (self.location(inst), self.inst_attachments(inst));
        // A copy may share only what is plain or interned, so each new kind of detail has to be listed.
        let detail = match detail {
            Detail::None
            | Detail::ICmp(_)
            | Detail::FCmp(_)
            | Detail::Alloca { .. }
            | Detail::Access(_)
            | Detail::CmpXchg { .. }
            | Detail::AtomicRmw { .. }
            | Detail::Gep { .. }
            | Detail::Indices(_)
            | Detail::Call { .. }
            | Detail::LandingPad { .. }
            | Detail::CatchSwitch { .. } => detail,
        };
        let copy = self.create_inst(opcode, ty, operands, flags, detail);
        if location.is_some() {
            self.set_location(copy, location);
        }
        if !attachments.is_empty() {
            self.set_attachments(copy, attachments);
        }
        if let Some(origin) = self.origin(inst).cloned() {
            self.set_origin(copy, origin);
        }
        copy
    }

    /// Whether they differ at most in operands, flags, names and metadata.
    #[inline]
    pub fn is_same_operation(&self, a: Inst, b: Inst) -> bool {
        let operation = |inst: Inst| (self[inst].opcode, self[inst].ty, self[inst].detail);
        operation(a) == operation(b)
    }

    /// Whether they differ at most in flags, names and metadata.
    #[inline]
    pub fn is_identical_when_defined(&self, a: Inst, b: Inst) -> bool {
        self.is_same_operation(a, b) && self.operands(a) == self.operands(b)
    }

    /// Whether they differ at most in names and metadata.
    #[inline]
    pub fn is_identical(&self, a: Inst, b: Inst) -> bool {
        self[a].flags == self[b].flags && self.is_identical_when_defined(a, b)
    }

    /// Leaves `kept` only the flags and attachments that `other` has too, so that it can stand for both.
    /// Its source location stays, which a call in a function with debug info must have.
    pub fn intersect_flags(&mut self, kept: Inst, other: Inst) {
        self.retain_flags(kept, self[other].flags);
        let theirs = self.inst_attachments(other);
        self.retain_attachments(kept, |ctx, entry| ctx[theirs].contains(entry));
    }

    /// Drops whatever could make the result poison when the operands are not.
    pub fn drop_poison_flags(&mut self, inst: Inst) {
        self.retain_flags(inst, Flags::FAST - Flags::NNAN - Flags::NINF);
        self.retain_attachments(inst, |_, (kind, _)| !POISON_KINDS.contains(kind));
        self.drop_call_attributes(inst, AttrBreach::Poison);
    }

    /// Drops the promises whose breach is undefined behaviour, since they may hold only where `inst` is now.
    pub fn drop_ub_promises(&mut self, inst: Inst) {
        self.retain_attachments(inst, |_, (kind, _)| {
            POISON_KINDS.contains(kind) || HINT_KINDS.contains(kind)
        });
        self.drop_call_attributes(inst, AttrBreach::Undefined);
    }

    fn retain_flags(&mut self, inst: Inst, kept: Flags) {
        if !kept.contains(self[inst].flags) {
            self.set_flags(inst, self[inst].flags & kept);
        }
    }

    fn retain_attachments(&mut self, inst: Inst, keep: impl Fn(&Self, &(MdKind, Md)) -> bool) {
        let all = &self[self.inst_attachments(inst)];
        let kept: Vec<_> = all.iter().copied().filter(|entry| keep(self, entry)).collect();
        if kept.len() < all.len() {
            let attachments = self.attachments(kept);
            self.set_attachments(inst, attachments);
        }
    }

    fn drop_call_attributes(&mut self, inst: Inst, breach: AttrBreach) {
        let old = self.site_of(inst).attributes;
        if old.is_empty() {
            return;
        }
        let mut list = self[old].clone();
        let mut strip = |set: &mut AttrSet| {
            let kept = self[*set].iter().filter(|it| it.kind().is_none_or(|kind| kind.breach() != breach));
            *set = self.attr_set(kept.cloned().collect());
        };
        strip(&mut list.ret);
        // As in LLVM, what makes an argument poison stays.
        if breach == AttrBreach::Undefined {
            list.params.iter_mut().for_each(strip);
        }
        let new = self.attr_list(list);
        if new != old {
            self.edit_call_site(inst, |site| site.attributes = new);
        }
    }
}
