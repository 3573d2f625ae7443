//! The control flow of checks and of tables' entries, which goes in once no analysis is needed any more.

use smallvec::{SmallVec, smallvec};

use super::checks::NOMINAL_START;
use super::emit::Emit;
use super::function::FunctionChecker;
use super::links::Link;
use crate::compile::guards::exits::MOST_EDGES;
use crate::compile::objects::{self, ENTRY_BYTES, Site, WORD, field};
use crate::ir::*;
use crate::transform::edges::mark_edge_unlikely;
use crate::transform::phis::merge_values;

/// A place in an object that may have a table.
#[derive(Clone, Copy)]
pub struct Container {
    /// It may be left out if there is a `table`.
    pub record: Option<Value>,
    /// Present if it lies in this function's frame.
    pub table: Option<Value>,
    pub offset: Value,
}

/// What a trap is told of the access and its object.
#[derive(Clone, Copy)]
pub enum Failure {
    Fixed {
        offset: Value,
        size: u64,
    },
    /// A record that `may_be_in_frame` is not handed to the trap, which would keep it from being optimised away.
    Recorded {
        pointer: Value,
        record: Value,
        may_be_in_frame: bool,
    },
}

#[derive(Clone, Copy)]
pub enum Test {
    Fails(Value),
    /// The distances from the failure's pointer to the first byte, and past the last with the field to compare it with.
    Ends {
        low: Option<i64>,
        high: Option<(i64, i64)>,
    },
}

/// Each `pointer` here is an address that is not poison.
pub enum Branching {
    Guard {
        test: Test,
        site: u32,
        failure: Failure,
        length: Option<Value>,
    },
    /// Its placeholder is to give the record.
    Lookup {
        container: Container,
        pointer: Value,
        link: Link,
    },
    StoreEntry {
        container: Container,
        pointer: Value,
        record: Value,
    },
    /// With `words`, both ends are aligned.
    CopyEntries {
        destination: Container,
        source: Container,
        length: Value,
        words: Option<u64>,
    },
    /// For a store of null.
    ClearEntry {
        container: Container,
    },
    NoteRead {
        container: Container,
        length: u64,
    },
}

/// Where a block has been cut in two.
struct Gap {
    /// The block that is being filled. It has no terminator.
    open: Block,
    rest: Block,
}

/// The blocks that call the trap, each with its count of edges: one that takes a record, and one that takes its bounds.
type Traps = [Option<(Block, usize)>; 2];

const RECORD_IN_ENTRY: i64 = WORD as i64;

impl FunctionChecker<'_> {
    pub fn add_branching(&mut self, before: Inst, branching: Branching) {
        let placeholder = self.before(before).placeholder(Type::I1);
        self.placeholders.push(placeholder);
        self.branchings.insert(placeholder, branching);
    }

    pub fn add_branches(&mut self) {
        if self.branchings.is_empty() {
            return;
        }
        let marks: Vec<Inst> =
            self.ctx.function_insts(self.function).filter(|it| self.branchings.contains_key(it)).collect();
        let mut traps = Traps::default();
        // Backwards, so that splitting a block moves each instruction once.
        for mark in marks.into_iter().rev() {
            signal_point_at(mark.index());
            let open = self.ctx[mark].block.expect("placed");
            let mut gap = Gap { open, rest: self.ctx.split_block(mark) };
            self.ctx.delete_inst(self.ctx.terminator(open).expect("splitting adds a branch"));
            match self.branchings.remove(&mark).expect("it was listed") {
                Branching::Guard { test, site, failure, length } => {
                    let side = self.add_way_out(&mut traps, site, failure, length);
                    self.guard(&gap, test, failure, side);
                    continue;
                }
                Branching::Lookup { container, pointer, link } => {
                    let record = self.look_up(&mut gap, container, pointer, link);
                    self.ctx.set_operand(mark, 0, record);
                }
                Branching::StoreEntry { container, pointer, record } => {
                    self.put_entry(&mut gap, container, pointer, record)
                }
                Branching::CopyEntries { destination, source, length, words } => {
                    self.move_entries(&mut gap, [destination, source], length, words);
                }
                Branching::ClearEntry { container } => self.clear_entries(&mut gap, container, 1),
                Branching::NoteRead { container, length } => self.note_read(&mut gap, container, length),
            }
            self.at_end(gap.open).br(gap.rest);
        }
    }

    fn at_end(&mut self, block: Block) -> Emit<'_> {
        Emit::at(self.ctx, self.module.module, Position::End(block))
    }

    /// One that is seldom run.
    fn side_block(&mut self) -> Block {
        self.ctx.add_block(self.function, b"", None)
    }

    fn leave_if(&mut self, gap: &mut Gap, condition: Value, target: Block) {
        let next = self.ctx.add_block(self.function, b"", Some(gap.rest));
        self.at_end(std::mem::replace(&mut gap.open, next)).cond_br(condition, target, next);
    }

    /// The container's table. Control goes to `otherwise` if it has none.
    fn table_or(&mut self, gap: &mut Gap, container: Container, otherwise: Block) -> Value {
        let mut e = self.at_end(gap.open);
        let table = container.table(&mut e);
        if container.table.is_none() {
            let is_missing = e.is_zero(table);
            self.leave_if(gap, is_missing, otherwise);
        }
        table
    }

    /// Many checks share one call, as each call is much work for a register allocator.
    fn add_trap_block(&mut self, takes_bounds: bool) -> Block {
        let (block, table) = (self.side_block(), self.module.site_table(self.ctx));
        let mut e = self.at_end(block);
        let [site, address, length] = [(); 3].map(|()| Value::from(e.phi(Type::I64)));
        let [start, end] = if takes_bounds {
            [(); 2].map(|()| Value::from(e.phi(Type::I64)))
        } else {
            let record = e.phi(Type::PTR).into();
            [field::START, field::END].map(|it| e.read(Type::I64, record, it))
        };
        let site = e.offset_by(table.into(), site, Flags::NONE);
        e.helper(objects::BAD_ACCESS, Type::VOID, &[site, address, length, start, end]);
        e.terminate(Opcode::Unreachable, &[]);
        block
    }

    /// The block that one check goes to when it fails.
    fn add_way_out(
        &mut self,
        traps: &mut Traps,
        site: u32,
        failure: Failure,
        length: Option<Value>,
    ) -> Block {
        let side = self.side_block();
        let mut e = self.at_end(side);
        let (site, length) =
            (e.number(i64::from(site) * size_of::<Site>() as i64), length.unwrap_or_else(|| e.number(0)));
        let values: SmallVec<[Value; 5]> = match failure {
            Failure::Fixed { offset, size } => {
                let (address, end) =
                    (e.plus(offset, NOMINAL_START), NOMINAL_START.saturating_add(size as i64));
                smallvec![site, address, length, e.number(NOMINAL_START), e.number(end)]
            }
            Failure::Recorded { pointer, record, may_be_in_frame: true } => {
                let [start, end] = [field::START, field::END].map(|it| e.read(Type::I64, record, it));
                smallvec![site, e.address(pointer), length, start, end]
            }
            Failure::Recorded { pointer, record, .. } => smallvec![site, e.address(pointer), length, record],
        };
        let takes_bounds = values.len() == 5;
        let shared = &mut traps[usize::from(takes_bounds)];
        let (trap, edges) =
            shared.filter(|it| it.1 < MOST_EDGES).unwrap_or_else(|| (self.add_trap_block(takes_bounds), 0));
        *shared = Some((trap, edges + 1));
        self.at_end(side).br(trap);
        for (phi, value) in self.ctx.phis(trap).collect::<SmallVec<[_; 5]>>().into_iter().zip(values) {
            self.ctx.push_incoming(phi, value, side);
        }
        side
    }

    fn guard(&mut self, &Gap { mut open, rest }: &Gap, test: Test, failure: Failure, side: Block) {
        let fails = match (test, failure) {
            (Test::Ends { low, high }, Failure::Recorded { pointer, record, .. }) => {
                let compare = |e: &mut Emit<'_>, predicate, (distance, bound): (i64, i64)| {
                    let place = e.offset(pointer, distance, Flags::NONE);
                    let (address, bound) = (e.address(place), e.read(Type::I64, record, bound));
                    e.icmp(predicate, address, bound)
                };
                let is_below =
                    low.map(|low| compare(&mut self.at_end(open), IntPredicate::Ult, (low, field::START)));
                if let Some(is_below) = is_below.filter(|_| high.is_some()) {
                    let mut gap = Gap { open, rest };
                    self.leave_if(&mut gap, is_below, side);
                    open = gap.open;
                }
                // The last byte, as the address after it may wrap round to 0.
                high.map(|(high, end)| compare(&mut self.at_end(open), IntPredicate::Uge, (high - 1, end)))
                    .or(is_below)
                    .expect("an end")
            }
            (Test::Fails(fails), _) => fails,
            (Test::Ends { .. }, Failure::Fixed { .. }) => unreachable!("only a record has ends"),
        };
        self.at_end(open).cond_br(fails, side, rest);
    }

    /// Branches, and no `select`, so that a chain of pointers does not wait for each seal.
    ///
    /// A link is first sought where it is likely to be, and else in the general way aside. Null goes aside at once, since
    /// the processor would otherwise learn of a chain's end only when the entry has come from memory.
    fn look_up(&mut self, gap: &mut Gap, container: Container, pointer: Value, link: Link) -> Value {
        let node = link.node.zip(container.record.filter(|it| !it.is_constant()));
        let aside = (link.may_be_null || node.is_some()).then(|| self.side_block());
        let miss = self.side_block();
        if let Some(aside) = aside.filter(|_| link.may_be_null) {
            let is_null = self.at_end(gap.open).is_zero(pointer);
            self.leave_if(gap, is_null, aside);
        }
        let entry = match node.zip(aside) {
            Some(((node, record), aside)) => self.own_entry_or(gap, record, node, aside),
            None => self.entry_or(gap, container, miss),
        };
        let mut found: SmallVec<[_; 3]> = smallvec![(self.record_or(gap, entry, pointer, miss), gap.open)];
        if let Some(open) = aside {
            let side = &mut Gap { open, rest: miss };
            let entry = self.entry_or(side, container, miss);
            found.push((self.record_or(side, entry, pointer, miss), side.open));
            self.at_end(side.open).br(gap.rest);
        }
        let mut e = self.at_end(miss);
        found.push((e.foreign_record(pointer), miss));
        e.br(gap.rest);
        for block in aside.into_iter().chain([miss]) {
            for from in self.ctx.predecessors(block).collect::<SmallVec<[_; 6]>>() {
                mark_edge_unlikely(self.ctx, self.ctx.terminator(from).expect("a branch"), true);
            }
        }
        merge_values(self.ctx, gap.rest, Type::PTR, &found)
    }

    fn entry_or(&mut self, gap: &mut Gap, container: Container, otherwise: Block) -> Value {
        let table = self.table_or(gap, container, otherwise);
        container.entry(&mut self.at_end(gap.open), table)
    }

    /// The entry at a distance from `node`, if that is the start of an object whose table follows its record. Its address
    /// then waits for no load.
    fn own_entry_or(
        &mut self,
        gap: &mut Gap,
        record: Value,
        (node, distance): (Value, i64),
        otherwise: Block,
    ) -> Value {
        let mut e = self.at_end(gap.open);
        let (address, start) = (e.address(node), e.read(Type::I64, record, field::START));
        let is_within = e.icmp(IntPredicate::Ne, address, start);
        self.leave_if(gap, is_within, otherwise);
        let mut e = self.at_end(gap.open);
        let (table, own) =
            (e.read(Type::PTR, record, field::TABLE), e.offset(record, field::OWN_ENTRIES, Flags::NONE));
        let is_elsewhere = e.icmp(IntPredicate::Ne, table, own);
        self.leave_if(gap, is_elsewhere, otherwise);
        let place = field::OWN_ENTRIES + distance / WORD as i64 * ENTRY_BYTES as i64;
        self.at_end(gap.open).offset(record, place, Flags::NONE)
    }

    /// The record in an entry. Control goes to `otherwise` if that does not count.
    fn record_or(&mut self, gap: &mut Gap, entry: Value, pointer: Value, otherwise: Block) -> Value {
        let mut e = self.at_end(gap.open);
        let record = e.read(Type::PTR, entry, RECORD_IN_ENTRY);
        let is_empty = e.is_zero(record);
        self.leave_if(gap, is_empty, otherwise);
        let mut e = self.at_end(gap.open);
        let (seal, stamp) = (e.read(Type::I64, entry, 0), e.read(Type::I64, record, field::STAMP));
        let sealed = e.binary(Opcode::Xor, seal, stamp, Flags::NONE);
        let is_stale = e.icmp(IntPredicate::Ne, sealed, pointer);
        self.leave_if(gap, is_stale, otherwise);
        record
    }

    /// A block that calls a helper, with the program first if `needs_program`, and goes on.
    fn call_aside(&mut self, gap: &Gap, name: &str, needs_program: bool, arguments: &[Value]) -> Block {
        let side = self.side_block();
        self.call_at_end(side, name, needs_program, arguments);
        self.at_end(side).br(gap.rest);
        side
    }

    fn call_at_end(&mut self, block: Block, name: &str, needs_program: bool, arguments: &[Value]) {
        let mut e = Emit::at(self.ctx, self.module.module, Position::End(block));
        let all: Vec<Value> = needs_program
            .then(|| self.module.program(&mut e))
            .into_iter()
            .chain(arguments.iter().copied())
            .collect();
        e.helper(name, Type::VOID, &all);
    }

    fn put_entry(&mut self, gap: &mut Gap, container: Container, pointer: Value, record: Value) {
        let table = match (container.table, container.record) {
            (Some(table), _) => table,
            (None, own) => {
                let arguments = [own.expect("a record or a table"), container.offset, pointer, record];
                if arguments[0].is_constant() {
                    return self.call_at_end(gap.open, objects::NOTE_STORE, true, &arguments);
                }
                let slow = self.call_aside(gap, objects::NOTE_STORE, true, &arguments);
                self.table_or(gap, container, slow)
            }
        };
        let mut e = self.at_end(gap.open);
        let (entry, stamp) = (container.entry(&mut e, table), e.read(Type::I64, record, field::STAMP));
        let seal = e.binary(Opcode::Xor, pointer, stamp, Flags::NONE);
        e.write(seal, entry, 0);
        e.write(record, entry, RECORD_IN_ENTRY);
        e.raise(record, field::STORED);
    }

    fn move_entries(&mut self, gap: &mut Gap, [to, from]: [Container; 2], length: Value, words: Option<u64>) {
        let clearing = from.table.is_none().then(|| self.ctx.add_block(self.function, b"", Some(gap.rest)));
        let theirs = self.table_or(gap, from, clearing.unwrap_or(gap.rest));
        let arguments =
            || [to.record.expect("a record"), to.offset, from.record.expect("a record"), from.offset, length];
        let words = words.filter(|_| to.record.is_none_or(|it| !it.is_constant()));
        // What comes from an object with no table may have the address of an older entry's pointer.
        if let Some(open) = clearing {
            let side = &mut Gap { open, rest: gap.rest };
            match words {
                Some(words) => self.clear_entries(side, to, words),
                None => {
                    self.table_or(side, to, gap.rest);
                    self.call_at_end(side.open, objects::COPY_ENTRIES, true, &arguments());
                }
            }
            self.at_end(side.open).br(gap.rest);
        }
        let Some(words) = words else {
            return self.call_at_end(gap.open, objects::COPY_ENTRIES, true, &arguments());
        };
        let slow =
            to.table.is_none().then(|| self.call_aside(gap, objects::COPY_ENTRIES_ASIDE, true, &arguments()));
        let ours = self.table_or(gap, to, slow.unwrap_or(gap.rest));
        let mut e = self.at_end(gap.open);
        let (source, target) = (from.entry(&mut e, theirs), to.entry(&mut e, ours));
        // A table in the frame can become registers if it is read as it is written.
        let is_in_frame = to.table.is_some() || from.table.is_some();
        let both = e.ctx.vector_type(Type::I64, 2, false).expect("a vector");
        let parts =
            (0..(words * ENTRY_BYTES) as i64).step_by(if is_in_frame { WORD } else { ENTRY_BYTES } as usize);
        let type_at = |at: i64| match (is_in_frame, at % ENTRY_BYTES as i64) {
            (false, _) => both,
            (true, RECORD_IN_ENTRY) => Type::PTR,
            (true, _) => Type::I64,
        };
        let values: Vec<(i64, Value)> = parts.map(|at| (at, e.read(type_at(at), source, at))).collect();
        values.into_iter().for_each(|(at, value)| e.write(value, target, at));
    }

    fn clear_entries(&mut self, gap: &mut Gap, container: Container, words: u64) {
        let table = self.table_or(gap, container, gap.rest);
        let mut e = self.at_end(gap.open);
        let (entry, null) = (container.entry(&mut e, table), e.ctx.zero(Type::PTR));
        (0..words).for_each(|it| e.write(null, entry, (it * ENTRY_BYTES) as i64 + RECORD_IN_ENTRY));
    }

    fn note_read(&mut self, gap: &mut Gap, container: Container, length: u64) {
        let table = self.table_or(gap, container, gap.rest);
        let mut e = self.at_end(gap.open);
        let arguments = [container.record.expect("a record"), container.offset, e.number(length as i64)];
        if length > WORD {
            return self.call_at_end(gap.open, objects::NOTE_READ, false, &arguments);
        }
        let entry = container.entry(&mut e, table);
        let (record, null) = (e.read(Type::PTR, entry, RECORD_IN_ENTRY), e.ctx.zero(Type::PTR));
        let is_filled = e.icmp(IntPredicate::Ne, record, null);
        let slow = self.call_aside(gap, objects::NOTE_READ, false, &arguments);
        self.leave_if(gap, is_filled, slow);
    }
}
