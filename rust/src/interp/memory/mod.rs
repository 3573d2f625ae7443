//! A program's memory: separate allocations, each reached only through pointers based on it.
//!
//! Addresses are made up and mean nothing to the host. Beside each byte is a shadow byte that says
//! whether it is poison, undef or part of a pointer, and which choices it rests on.

mod access;
mod arrays;
mod bounds;
mod bytes;
mod examined;
mod host;
mod loans;
mod marks;
mod type_tags;

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

pub use self::arrays::ArrayBlock;
pub(crate) use self::bounds::{Access, Place};
use self::bytes::Bytes;
pub use self::bytes::HostBuffer;
pub(crate) use self::examined::RawBytes;
pub(crate) use self::type_tags::TypeTag;
use self::type_tags::TypeTags;
use super::cell::{Cell, Provenance};
use super::choices::scramble;
use super::stop::{Outcome, over_limit};

/// The most that live heap allocations may take, each counted with `ALLOCATION_OVERHEAD`.
pub const HEAP_LIMIT: u64 = 1 << 30;
/// What the record of an allocation costs, roughly.
pub(crate) const ALLOCATION_OVERHEAD: u64 = 128;
/// Larger blocks go back to the host when freed.
const KEPT_BYTES: usize = 4096;
const FIRST_ADDRESS: u64 = 0x10000;

/// A shadow byte is an `Arbitrary` plus one of these states.
mod shadow {
    pub const STATE: u8 = 7 << 5;
    pub const POISON: u8 = 1 << 5;
    pub const UNDEF: u8 = 2 << 5;
    pub const POINTER: u8 = 3 << 5;
    pub const ANY_NAN: u8 = 4 << 5;
    /// Its most significant byte, so that bytes from two NaNs are not taken for one.
    pub const ANY_NAN_TOP: u8 = 7 << 5;
    /// A byte of a value such as an `i12`. Where its bits lie, and what is beside them, is unspecified.
    pub const PARTIAL: u8 = 5 << 5;
    /// The one of them that has the spare bits.
    pub const PARTIAL_TOP: u8 = 6 << 5;
}

/// What an allocation is for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Region {
    Stack,
    Heap,
    /// With the index of its name in `Memory::names`.
    Global(u32),
    Buffer,
    /// No bytes, but an address that stands for the function with this index.
    Function(u32),
    /// Likewise for a block whose address is taken.
    Label(u32),
    /// Likewise for a C `FILE`, by descriptor.
    Stream(u8),
}

#[derive(Clone)]
struct Allocation {
    /// `owner` while accesses may take shortcuts, and otherwise equal to no provenance.
    key: Provenance,
    owner: Provenance,
    is_live: bool,
    /// How many watches need to see each access.
    bars: u16,
    /// The count of allocations up to this one; the greatest number for the library's own.
    birth: u64,
    base: u64,
    /// What the IR promises, where the address is arbitrary; otherwise zero.
    align: u64,
    bytes: Bytes,
    /// As long as `bytes`, and so the allocation's size. Both are emptied when it is freed.
    shadow: Vec<u8>,
    /// For a pointer stored at offset `n`, at `n / 4`: its provenance times 4, plus `n % 4`.
    pointers: Vec<u64>,
    /// For each byte, the tag of the last store. Empty until one has a tag.
    types: Vec<TypeTag>,
    /// Whether it is a constant that may share its address with another.
    is_mergeable: bool,
    size: u64,
    region: Region,
    writable: bool,
    /// The slot's addresses span 2^`class` bytes, which later allocations use again.
    class: u8,
    exposed: bool,
    /// Whether the host was told where the bytes really are.
    shown: bool,
    /// Whether a pointer to it may outlast the run that stored it.
    was_stored: bool,
}

const DEAD: Provenance = Provenance(u64::MAX);

impl Allocation {
    fn new(owner: Provenance, base: u64, class: u8) -> Allocation {
        Allocation {
            key: DEAD,
            owner,
            is_live: false,
            bars: 0,
            birth: 0,
            base,
            align: 0,
            types: Vec::new(),
            is_mergeable: false,
            bytes: Bytes::Owned(Vec::new()),
            shadow: Vec::new(),
            pointers: Vec::new(),
            size: 0,
            region: Region::Heap,
            writable: false,
            class,
            exposed: false,
            shown: false,
            was_stored: false,
        }
    }
}

/// What new memory holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fill {
    Zero,
    Undef,
}

#[derive(Clone)]
pub struct Memory {
    allocations: Vec<Allocation>,
    /// Free slots, by class.
    free: Vec<Vec<u32>>,
    /// The slots, by address, that a pointer made from an integer may reach.
    exposed: BTreeMap<u64, u32>,
    /// The slots that the host has seen, by the real address of their bytes.
    shown: BTreeMap<usize, u32>,
    loans: loans::Loans,
    arrays: arrays::Arrays,
    names: Vec<String>,
    library_variables: Vec<(&'static str, Cell)>,
    next_address: u64,
    last_address: u64,
    heap_used: u64,
    pub(crate) heap_limit: u64,
    pub(crate) births: u64,
    pub(crate) type_tags: Arc<TypeTags>,
    /// For each label, the places where a pointer with it was stored.
    labelled_copies: Vec<FxHashSet<Place>>,
    /// Whether some run has given out labels.
    pub(crate) is_watched: bool,
    /// Whether it is the refinement checker's, which wants each choice between two outcomes listed like a `freeze`.
    pub(crate) is_examined: bool,
    /// The bytes of every heap allocation so far, freed or not.
    pub(crate) heap_turnover: u64,
    /// Any but 0 scatters the addresses of new allocations.
    pub(crate) seed: u64,
    /// Whether a store leaves poison between an aggregate's members, and unknown bits above an `i12`.
    pub(crate) has_loose_padding: bool,
    pub(crate) rounding: super::RoundingMode,
    pub(crate) big_endian: bool,
    /// Of address space 0, which the C library uses.
    pub(crate) pointer_width: u8,
}

impl Memory {
    pub(crate) fn new(big_endian: bool, pointer_width: u8) -> Memory {
        Memory {
            allocations: vec![Allocation::new(DEAD, 0, 0)],
            free: Vec::new(),
            exposed: BTreeMap::new(),
            shown: BTreeMap::new(),
            loans: loans::Loans::default(),
            arrays: arrays::Arrays::default(),
            names: Vec::new(),
            library_variables: Vec::new(),
            next_address: FIRST_ADDRESS,
            last_address: u64::MAX >> (64 - pointer_width.min(62)),
            heap_used: 0,
            heap_limit: HEAP_LIMIT,
            births: 0,
            type_tags: Arc::default(),
            labelled_copies: Vec::new(),
            is_watched: false,
            is_examined: false,
            heap_turnover: 0,
            seed: 0,
            has_loose_padding: false,
            rounding: Default::default(),
            big_endian,
            pointer_width,
        }
    }

    /// A slot whose addresses hold `size` bytes from one that is `skew` past a multiple of `align`.
    fn take_slot(&mut self, size: u64, align: u64, skew: u64) -> Outcome<usize> {
        // Room for the padding, and for a gap so that one past the end is in no other allocation.
        let Some(span) = size.checked_add(align + skew + 1).and_then(u64::checked_next_power_of_two) else {
            return over_limit(format!("an allocation of {size} bytes is too large"));
        };
        let spread = if self.seed == 0 { 0 } else { 2 };
        let class = (span.trailing_zeros().max(5) + spread).min(63) as u8;
        let slot = match self.free.get_mut(usize::from(class)).and_then(Vec::pop) {
            Some(slot) => slot as usize,
            None => self.new_slot(class)?,
        };
        let allocation = &mut self.allocations[slot];
        allocation.owner = Provenance::new(slot, allocation.owner.generation() + 1);
        self.births += 1;
        (allocation.key, allocation.is_live, allocation.birth) = (allocation.owner, true, self.births);
        (allocation.bars, allocation.align) = (0, 0);
        let scatter = if self.seed == 0 { 0 } else { scramble(self.seed ^ allocation.owner.0) % span };
        allocation.base = ((allocation.base >> class << class) + scatter).next_multiple_of(align) + skew;
        allocation.size = size;
        Ok(slot)
    }

    fn new_slot(&mut self, class: u8) -> Outcome<usize> {
        let slot = self.allocations.len();
        let span = 1u64 << class;
        // Odd seeds fill the address space from the top, so that the order of addresses varies too.
        let fits = (self.last_address - self.next_address) / 2 > span;
        if !fits || Provenance::new(slot, 0).slot() != slot {
            return over_limit("the address space is full");
        }
        let base = if self.seed % 2 == 1 {
            self.last_address = (self.last_address - span) >> class << class;
            self.last_address
        } else {
            self.next_address = self.next_address.next_multiple_of(span) + span;
            self.next_address - span
        };
        self.allocations.push(Allocation::new(Provenance::new(slot, 0), base, class));
        Ok(slot)
    }

    /// The caller has checked `size` against the region's limit.
    pub(crate) fn allocate(&mut self, size: u64, align: u64, region: Region, fill: Fill) -> Outcome<Cell> {
        let len = size as usize;
        if len > KEPT_BYTES && Vec::<u8>::new().try_reserve_exact(len.saturating_mul(2)).is_err() {
            return over_limit(format!("the host has no memory for {size} bytes"));
        }
        // No better aligned than promised, so that code which counts on more fails.
        let slot = self.take_slot(size, 2 * align, align)?;
        let allocation = &mut self.allocations[slot];
        allocation.align = align;
        let state = if fill == Fill::Undef { shadow::UNDEF } else { 0 };
        match &mut allocation.bytes {
            Bytes::Owned(bytes) if len <= KEPT_BYTES => {
                bytes.resize(len, 0);
                allocation.shadow.resize(len, state);
            }
            // Fresh zeros cost nothing until they are touched.
            bytes => (*bytes, allocation.shadow) = (Bytes::Owned(vec![0; len]), vec![state; len]),
        }
        (allocation.region, allocation.writable) = (region, true);
        Ok(Cell::pointer(allocation.base, allocation.owner))
    }

    pub(crate) fn allocate_global(&mut self, name: String, size: u64, align: u64) -> Outcome<Cell> {
        self.names.push(name);
        self.allocate(size, align, Region::Global(self.names.len() as u32 - 1), Fill::Zero)
    }

    /// Eight bytes that the C library keeps under `name`, at first zero.
    pub(crate) fn library_variable(&mut self, name: &'static str) -> Outcome<Cell> {
        if let Some(&(_, pointer)) = self.library_variables.iter().find(|(known, _)| *known == name) {
            return Ok(pointer);
        }
        let pointer = self.allocate_global(name.into(), 8, 8)?;
        self.allocations[pointer.provenance().slot()].birth = u64::MAX;
        self.library_variables.push((name, pointer));
        Ok(pointer)
    }

    pub(crate) fn allocate_heap(&mut self, size: u64, align: u64, fill: Fill) -> Outcome<Cell> {
        let used = self.heap_used.saturating_add(size).saturating_add(ALLOCATION_OVERHEAD);
        if used > self.heap_limit {
            return over_limit(format!(
                "allocating {size} bytes exceeds the heap limit of {} bytes",
                self.heap_limit
            ));
        }
        let pointer = self.allocate(size, align, Region::Heap, fill)?;
        (self.heap_used, self.heap_turnover) = (used, self.heap_turnover.saturating_add(size));
        Ok(pointer)
    }

    /// Frees a live allocation, and returns its size.
    pub(crate) fn release(&mut self, provenance: Provenance) -> u64 {
        let allocation = &mut self.allocations[provenance.slot()];
        debug_assert!(allocation.is_live && allocation.owner == provenance);
        (allocation.key, allocation.is_live) = (DEAD, false);
        if std::mem::take(&mut allocation.exposed) {
            self.exposed.remove(&allocation.base);
        }
        // Buffers may start at the same address.
        let start = allocation.bytes.get().as_ptr() as usize;
        if std::mem::take(&mut allocation.shown)
            && self.shown.get(&start) == Some(&(provenance.slot() as u32))
        {
            self.shown.remove(&start);
        }
        let is_used_again = provenance.generation() < Provenance::LAST_GENERATION;
        match &mut allocation.bytes {
            Bytes::Owned(bytes) if bytes.len() <= KEPT_BYTES && is_used_again => {
                bytes.clear();
                allocation.shadow.clear();
                allocation.pointers.clear();
                allocation.types.clear();
            }
            bytes => {
                *bytes = Bytes::Owned(Vec::new());
                (allocation.shadow, allocation.pointers, allocation.types) = Default::default();
            }
        }
        if allocation.region == Region::Heap {
            self.heap_used -= allocation.size + ALLOCATION_OVERHEAD;
        }
        if is_used_again {
            let class = usize::from(allocation.class);
            if self.free.len() <= class {
                self.free.resize_with(class + 1, Vec::new);
            }
            self.free[class].push(provenance.slot() as u32);
        }
        allocation.size
    }

    pub(crate) fn bytes_held(&self) -> u64 {
        self.allocations.iter().map(|it| ALLOCATION_OVERHEAD + it.shadow.len() as u64).sum()
    }

    pub(crate) fn make_constant(&mut self, pointer: Cell) {
        self.allocations[pointer.provenance().slot()].writable = false;
    }

    pub(crate) fn make_mergeable(&mut self, pointer: Cell) {
        self.allocations[pointer.provenance().slot()].is_mergeable = true;
    }

    /// Starts or ends the lifetime of a stack slot. Outside it, loads give poison and stores are undefined.
    pub(crate) fn set_lifetime(&mut self, pointer: Cell, alive: bool) {
        let allocation = &mut self.allocations[pointer.provenance().slot()];
        if allocation.is_live
            && allocation.owner == pointer.provenance()
            && allocation.region == Region::Stack
        {
            allocation.types.clear();
            allocation.writable = alive;
            allocation.shadow.fill(if alive { shadow::UNDEF } else { shadow::POISON });
        }
    }

    /// Lets pointers made from integers reach the allocation.
    pub(crate) fn expose(&mut self, provenance: Provenance) {
        let allocation = &mut self.allocations[provenance.slot()];
        if allocation.is_live
            && allocation.owner == provenance.unlabelled()
            && !std::mem::replace(&mut allocation.exposed, true)
        {
            self.exposed.insert(allocation.base, provenance.slot() as u32);
        }
    }
}
