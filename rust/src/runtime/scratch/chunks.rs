//! Mappings to cut blocks from. A few spare ones of each size are kept, since the system's calls are slow.

use std::ptr::{NonNull, null_mut};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use region::{Allocation, Protection};

use super::place_of;

const SMALLEST: usize = 1 << 14;
const SIZES: usize = 8;
pub const LARGEST_KEPT: usize = SMALLEST << (SIZES - 1);
/// So that threads seldom meet.
const SHELVES: usize = 32;
const SHELVES_TRIED: usize = 4;

#[repr(align(64))]
struct Shelf([AtomicPtr<Chunk>; SIZES]);

static SPARE: [Shelf; SHELVES] = [const { Shelf([const { AtomicPtr::new(null_mut()) }; SIZES]) }; SHELVES];

/// It lies at the start of the mapping that it owns.
pub struct Chunk(Allocation);

impl Chunk {
    pub fn size(&self) -> usize {
        self.0.len()
    }
}

/// Where the running stack keeps spare chunks of `size`, a power of two.
fn places(size: usize) -> impl Iterator<Item = &'static AtomicPtr<Chunk>> {
    let first = place_of(crate::runtime::stack::stack_address() >> 20, SHELVES);
    let class = (size / SMALLEST).ilog2() as usize;
    (first..first + SHELVES_TRIED).filter_map(move |shelf| SPARE[shelf % SHELVES].0.get(class))
}

/// One of at least `size` bytes, its header included.
pub fn take(size: usize) -> Option<NonNull<Chunk>> {
    let size = size.max(SMALLEST).next_power_of_two();
    let mut filled = places(size).filter(|place| !place.load(Relaxed).is_null());
    filled.find_map(|place| NonNull::new(place.swap(null_mut(), Acquire))).or_else(|| {
        let mut mapping = region::alloc(size, Protection::READ_WRITE).ok()?;
        let chunk = NonNull::new(mapping.as_mut_ptr::<Chunk>())?;
        // SAFETY: the mapping is new, writable and larger than its header.
        unsafe { chunk.write(Chunk(mapping)) };
        Some(chunk)
    })
}

/// # Safety
/// `chunk` came from `take`, and nothing uses it any more.
pub unsafe fn give_back(chunk: NonNull<Chunk>) {
    let keeps = |place: &AtomicPtr<Chunk>| {
        place.load(Relaxed).is_null()
            && place.compare_exchange(null_mut(), chunk.as_ptr(), Release, Relaxed).is_ok()
    };
    // SAFETY: the caller's promise. The header is moved out before it unmaps its place.
    unsafe {
        if !places(chunk.as_ref().size()).any(keeps) {
            drop(chunk.read());
        }
    }
}
