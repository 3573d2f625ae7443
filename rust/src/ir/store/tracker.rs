//! Transactions: a log of primitive writes, undone last first.

use std::collections::VecDeque;
use std::ops::Range;

use super::names::Scope;
use super::pools::PoolSizes;
use super::uses::Operands;
use crate::ir::*;

/// One write, with what is needed to undo it.
pub(super) enum Change {
    Created(Entity),
    Killed(Entity),
    UseLinked(Use),
    UseUnlinked {
        slot: Use,
        value: Value,
        after: Option<Use>,
    },
    OperandCount {
        inst: Inst,
        count: u32,
    },
    OperandsMoved {
        inst: Inst,
        from: Operands,
    },
    InstLinked(Inst),
    InstUnlinked {
        inst: Inst,
        block: Block,
        before: Option<Inst>,
    },
    TailMoved {
        first: Inst,
        from: Block,
    },
    BlockLinked(Block),
    BlockUnlinked {
        block: Block,
        function: Global,
        before: Option<Block>,
    },
    GlobalLinked(Global),
    GlobalUnlinked {
        global: Global,
        before: Option<Global>,
    },
    Flags(Inst, Flags),
    Detail(Inst, Detail),
    Location(Inst, Option<Md>),
    Attachments(Inst, Attachments),
    BufferType(Argument, Option<Type>),
    GlobalProps(Global, Box<GlobalProps>),
    Arguments(Global, Box<[Argument]>),
    ModuleProps(Module, Box<ModuleProps>),
    Renamed {
        value: Value,
        old: Option<Name>,
    },
    SymbolAdded(Scope, Value),
    SymbolRemoved(Scope, Value),
    Suffix(Scope, u32),
    StructBody(Type),
    Metadata(Md, Box<Metadata>),
    #[allow(clippy::box_collection, reason = "it keeps every entry small")]
    DebugRecords(Value, Box<VecDeque<DebugRecord>>),
    DebugRecordsMoved {
        from: Value,
        to: Value,
        count: u32,
    },
    /// Takes the place of a write that has been undone, only while a revert runs.
    Undone,
}

struct Mark {
    log_length: usize,
    pool_sizes: PoolSizes,
    serial: u64,
}

#[derive(Default)]
pub(super) struct Tracker {
    log: Vec<Change>,
    marks: Vec<Mark>,
    /// The writes and reverts, and apart from them the instructions that were only appended.
    edits: u64,
    appends: u64,
    opened: u64,
    latest_stamp: u64,
    /// The serials of reverted transactions that gave out a stamp, in order.
    undone: Vec<std::ops::RangeInclusive<u64>>,
}

impl Tracker {
    /// Whether no transaction is open, so that writes need no log.
    #[inline(always)]
    pub(super) fn is_idle(&self) -> bool {
        self.marks.is_empty()
    }

    /// For a copy of the context, in which no transaction is open and none gets an old number.
    pub fn successor(&self) -> Tracker {
        Tracker { edits: self.edits, appends: self.appends, opened: self.opened, ..Tracker::default() }
    }
}

impl Context {
    /// Rises with every write and every revert; what is cached under one epoch holds while it lasts.
    #[inline]
    pub fn epoch(&self) -> u64 {
        self.tracker.edits + self.tracker.appends
    }

    /// As `epoch`, for what is cached of finished blocks: appending to an open one may leave it as it is.
    #[inline]
    pub fn edit_epoch(&self) -> u64 {
        self.tracker.edits
    }

    #[inline(always)]
    pub(super) fn note_append(&mut self) {
        self.tracker.appends += 1;
    }

    #[inline]
    pub fn transaction_depth(&self) -> usize {
        self.tracker.marks.len()
    }

    /// The number that `begin` gave the innermost open transaction.
    pub fn current_transaction(&self) -> Option<u64> {
        self.tracker.marks.last().map(|mark| mark.serial)
    }

    /// What the innermost open transaction has made so far.
    pub(in crate::ir) fn created_in_transaction(&self) -> Option<impl Iterator<Item = Entity>> {
        let changes = &self.tracker.log[self.tracker.marks.last()?.log_length..];
        Some(
            changes
                .iter()
                .filter_map(|change| if let Change::Created(entity) = *change { Some(entity) } else { None }),
        )
    }

    pub fn is_transaction_open(&self, serial: u64) -> bool {
        self.tracker.marks.binary_search_by_key(&serial, |mark| mark.serial).is_ok()
    }

    /// Opens a transaction, and gives it a number that no other has.
    pub fn begin(&mut self) -> u64 {
        self.tracker.opened += 1;
        let serial = self.tracker.opened;
        let mark = Mark { log_length: self.tracker.log.len(), pool_sizes: self.pools.sizes(), serial };
        self.tracker.marks.push(mark);
        serial
    }

    /// Names the open transaction, so that state outside the context can later ask `was_undone`.
    pub fn stamp(&mut self) -> Option<u64> {
        let serial = self.tracker.marks.last()?.serial;
        self.tracker.latest_stamp = self.tracker.latest_stamp.max(serial);
        Some(serial)
    }

    pub fn was_undone(&self, stamp: u64) -> bool {
        let undone = &self.tracker.undone;
        undone[..undone.partition_point(|it| *it.start() <= stamp)]
            .last()
            .is_some_and(|it| it.contains(&stamp))
    }

    fn note_undone(&mut self) {
        let tracker = &mut self.tracker;
        if let Some(first) =
            tracker.marks.last().map(|mark| mark.serial).filter(|&it| it <= tracker.latest_stamp)
        {
            while tracker.undone.pop_if(|it| *it.start() >= first).is_some() {}
            let adjoining = tracker.undone.pop_if(|it| it.end() + 1 == first);
            tracker.undone.push(adjoining.map_or(first, |it| *it.start())..=tracker.opened);
        }
    }

    /// Ends the innermost transaction and keeps its changes. The outermost frees what was erased.
    pub fn accept(&mut self) {
        self.tracker.marks.pop();
        if self.tracker.marks.is_empty() {
            let mut log = std::mem::take(&mut self.tracker.log);
            for change in log.drain(..) {
                match change {
                    Change::Killed(entity) => self.release(entity),
                    Change::OperandsMoved { from, .. } => self.uses.release(from),
                    Change::Renamed { old: Some(name), .. } => self.names.release(name),
                    _ => {}
                }
            }
            self.tracker.log = log;
        }
    }

    /// Ends the innermost transaction and undoes it. Literal types and constants that were made in it
    /// live on, unless they are built on something that is undone.
    ///
    /// Memory may just have run out, so this works within the log's own room.
    pub fn revert(&mut self) {
        let created = self.undo_to_mark();
        let mut kept = created.start;
        for index in created.clone() {
            let Change::Created(entity) = self.tracker.log[index] else { continue };
            let survives = match entity {
                Entity::Type(ty) => self.readmit_type(ty),
                Entity::Value(value) => value.as_constant().is_some_and(|it| self.readmit_constant(it)),
                Entity::Module(_) => false,
            };
            if !survives {
                self.release(entity);
            } else if !self.tracker.is_idle() {
                // It is now the outer transaction's.
                self.tracker.log.swap(kept, index);
                kept += 1;
            }
        }
        self.tracker.log.drain(kept..created.end);
    }

    /// As `revert`, but nothing survives.
    pub fn purge(&mut self) {
        for _ in self.undo_to_mark() {
            if let Some(Change::Created(entity)) = self.tracker.log.pop() {
                self.release(entity);
            }
        }
    }

    /// Runs `edit` so that a failure changes nothing. Ids in the error may be dead by then.
    pub fn atomically<T, E>(&mut self, edit: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        self.begin();
        let result = edit(self);
        if result.is_ok() {
            self.accept();
        } else {
            self.revert();
        }
        result
    }

    /// Notes a write that needs no undoing.
    #[inline]
    pub(super) fn touch(&mut self) {
        self.tracker.edits += 1;
    }

    /// Notes a write, and says whether a transaction has kept it.
    #[inline(always)]
    pub(super) fn log(&mut self, change: Change) -> bool {
        self.tracker.edits += 1;
        let open = !self.tracker.marks.is_empty();
        if open {
            self.tracker.log.push(change);
        }
        open
    }

    /// Of the entries since the mark it leaves only those of what was created, now dead but not yet freed.
    /// Returns where they are.
    fn undo_to_mark(&mut self) -> Range<usize> {
        self.note_undone();
        let Some(mark) = self.tracker.marks.pop() else { return 0..0 };
        self.tracker.edits += 1;
        let mut first_created = self.tracker.log.len();
        for index in (mark.log_length..self.tracker.log.len()).rev() {
            let change = std::mem::replace(&mut self.tracker.log[index], Change::Undone);
            if let Change::Created(entity) = change {
                first_created -= 1;
                self.tracker.log[first_created] = Change::Created(entity);
            }
            self.undo(change);
        }
        self.tracker.log.drain(mark.log_length..first_created);
        self.pools.truncate(mark.pool_sizes);
        mark.log_length..self.tracker.log.len()
    }

    fn undo(&mut self, change: Change) {
        match change {
            Change::Created(entity) => {
                self.set_listed(entity, false);
                self.set_live(entity, false);
            }
            Change::Killed(entity) => {
                self.set_live(entity, true);
                self.set_listed(entity, true);
            }
            Change::UseLinked(slot) => {
                self.raw_unlink_use(slot);
            }
            Change::UseUnlinked { slot, value, after } => self.raw_link_use(slot, value, after),
            Change::OperandCount { inst, count } => self.insts[inst].operands.count = count,
            Change::OperandsMoved { inst, from } => {
                let to = self.raw_move_operands(inst, from);
                self.uses.release(to);
            }
            Change::InstLinked(inst) => self.raw_unlink_inst(inst),
            Change::InstUnlinked { inst, block, before } => self.raw_link_inst(inst, block, before),
            Change::TailMoved { first, from } => self.undo_tail_move(first, from),
            Change::BlockLinked(block) => self.raw_unlink_block(block),
            Change::BlockUnlinked { block, function, before } => self.raw_link_block(block, function, before),
            Change::GlobalLinked(global) => self.raw_unlink_global(global),
            Change::GlobalUnlinked { global, before } => self.raw_link_global(global, before),
            Change::Flags(inst, flags) => self.insts[inst].flags = flags,
            Change::Detail(inst, detail) => self.insts[inst].detail = detail,
            Change::Location(inst, location) => _ = self.extras.locations.replace(inst, location),
            Change::Attachments(inst, attachments) => _ = self.extras.attachments.replace(inst, attachments),
            Change::BufferType(argument, ty) => self.arguments[argument].buffer_type = ty,
            Change::GlobalProps(global, props) => self.globals[global].props = *props,
            Change::Arguments(function, arguments) => _ = self.raw_set_arguments(function, arguments),
            Change::ModuleProps(module, props) => self.modules[module].props = *props,
            Change::Renamed { value, old } => self.undo_rename(value, old),
            Change::SymbolAdded(scope, value) => self.raw_remove_symbol(scope, value),
            Change::SymbolRemoved(scope, value) => self.raw_add_symbol(scope, value),
            Change::Suffix(scope, suffix) => self.symbols_mut(scope).0.suffix = suffix,
            Change::StructBody(ty) => self.undo_struct_body(ty),
            Change::Metadata(md, content) => {
                self.raw_set_metadata(md, *content);
            }
            Change::DebugRecords(place, records) => {
                self.raw_set_debug_records(place, *records);
            }
            Change::DebugRecordsMoved { from, to, count } => self.undo_records_move(from, to, count as usize),
            Change::Undone => {}
        }
    }

    /// Puts an object in, or takes it out of, the table or count that tracks its kind.
    pub(super) fn set_listed(&mut self, entity: Entity, listed: bool) {
        match entity {
            Entity::Type(ty) => self.set_type_listed(ty, listed),
            Entity::Value(value) => match value.kind() {
                ValueKind::Constant(constant) => self.set_constant_listed(constant, listed),
                ValueKind::Md(md) => self.set_metadata_listed(md, listed),
                ValueKind::Global(global) => {
                    let count = &mut self.modules[self.globals[global].module].detached_globals;
                    *count = if listed { *count + 1 } else { *count - 1 };
                }
                ValueKind::Inst(_) | ValueKind::Argument(_) | ValueKind::Block(_) => {}
            },
            Entity::Module(_) => {}
        }
    }
}
