//! The `malloc` family for checked code. Blocks are the C library's own, so foreign code may resize or free them.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;

use super::record::{self, Kind, Record};
use super::shard::{Blocks, Shard, padded};
use super::{Objects, addresses, faults};

/// What `malloc` promises.
const PLAIN_ALIGN: usize = 16;
/// A block up to this size moves when it is resized, so that its old address goes through quarantine.
const LARGEST_MOVED: usize = 1 << 12;

fn from_library(size: usize, align: usize, is_zeroed: bool) -> *mut c_void {
    // SAFETY: plain allocation.
    unsafe {
        match (align > PLAIN_ALIGN, is_zeroed) {
            #[cfg(unix)]
            (true, _) => {
                let mut block = null_mut();
                let align = align.checked_next_power_of_two().unwrap_or(align);
                if libc::posix_memalign(&mut block, align, padded(size)) == 0 { block } else { null_mut() }
            }
            (_, true) => libc::calloc(padded(size), 1),
            _ => libc::malloc(padded(size)),
        }
    }
}

/// Enters a block that came from the C library. If memory is short, it stays foreign.
fn adopt(program: &Objects, block: *mut c_void, size: usize) -> &'static Record {
    let (address, shard) = (block.expose_provenance(), program.shard());
    let Some(cell) = (address != 0).then(|| addresses::cell(address, true)).flatten() else {
        return record::of_foreign(address);
    };
    if let Some(earlier) = addresses::record_in(cell) {
        // A live one was freed by foreign code.
        let is_alive = || earlier.start() / addresses::GRAIN == address / addresses::GRAIN;
        Shard::of(earlier).with(|blocks| {
            if is_alive() {
                blocks.remove(earlier, false, true);
                earlier.forget_entries();
            } else if !earlier.is_alive() && program.leaves_stale_entries() {
                earlier.forget_entries();
            }
        });
    }
    let record = shard.with(|blocks| blocks.add(shard, address, size, program.stores_pointers));
    cell.store(record.map_or(0, Record::address), Relaxed);
    record.unwrap_or(record::unknown())
}

#[inline]
pub extern "C" fn allocate(
    program: &Objects,
    place_for_record: &mut *const Record,
    size: usize,
    align: usize,
    is_zeroed: usize,
) -> *mut c_void {
    let shard = program.shard();
    let reuse = |blocks: &mut Blocks| {
        let address = blocks.spare(size)?;
        Some((address, blocks.add(shard, address, size, program.stores_pointers)))
    };
    let Some((address, record)) = (align <= PLAIN_ALIGN).then(|| shard.with(reuse)).flatten() else {
        let block = from_library(size, align, is_zeroed != 0);
        *place_for_record = adopt(program, block, size);
        return block;
    };
    addresses::cell(address, false).inspect(|cell| cell.store(record.map_or(0, Record::address), Relaxed));
    *place_for_record = record.unwrap_or(record::unknown());
    let block = std::ptr::with_exposed_provenance_mut::<c_void>(address);
    if is_zeroed != 0 {
        // SAFETY: a spare block has at least the size that it was kept for.
        unsafe { block.write_bytes(0, size) };
    }
    block
}

/// Owns the block of an array.
struct ArrayBlock {
    address: usize,
    record: &'static Record,
    forgets_entries: bool,
}

impl Drop for ArrayBlock {
    fn drop(&mut self) {
        let &mut ArrayBlock { address, record, forgets_entries } = self;
        if record.kind() != Kind::Block {
            // SAFETY: there was no memory for a record, so it is a plain block of the C library's.
            return unsafe { libc::free(std::ptr::with_exposed_provenance_mut(address)) };
        }
        Shard::of(record).with(|blocks| {
            if record.start() == address && record.is_array() {
                blocks.remove(record, true, forgets_entries);
            }
        });
    }
}

pub extern "C" fn allocate_array(
    program: &Objects,
    place_for_record: &mut *const Record,
    size: usize,
) -> *mut c_void {
    let block = from_library(size, 0, true);
    let (record, forgets_entries) = (adopt(program, block, size), program.leaves_stale_entries());
    if record.kind() == Kind::Block {
        record.set_array();
    }
    *place_for_record = record;
    crate::runtime::arrays::adopt(block, size, |address| ArrayBlock { address, record, forgets_entries })
}

/// The live block that starts at `address`, or `None` for a foreign one. It traps if there is neither.
#[inline]
fn find(address: usize, given: &'static Record, function: &str, place: u32) -> Option<&'static Record> {
    if given.kind() == Kind::Block && given.start() == address && !given.is_array() {
        return Some(given);
    }
    if !std::ptr::eq(given, record::unknown()) {
        faults::bad_free(function, address, given, place);
    }
    let found = addresses::record_in(addresses::cell(address, false)?)?;
    match found.is_alive() {
        true if found.is_array() && found.start() == address => {
            faults::bad_free(function, address, found, place)
        }
        true => Some(found).filter(|it| it.start() == address),
        // Only in glibc is no foreign block small enough to start in the same grain.
        false if Blocks::holds(found) && cfg!(target_env = "gnu") => {
            faults::bad_free(function, address, found, place)
        }
        false => None,
    }
}

/// Returns whether it was still alive, which another thread may have changed.
#[inline]
fn end(program: &Objects, record: &'static Record, address: usize, owns_memory: bool) -> bool {
    Shard::of(record).with(|blocks| {
        let is_alive = record.start() == address;
        if is_alive {
            blocks.remove(record, owns_memory, program.leaves_stale_entries());
        }
        is_alive
    })
}

pub unsafe extern "C" fn free(program: &Objects, block: *mut c_void, given: &'static Record, place: usize) {
    let address = block.addr();
    if address == 0 {
        return;
    }
    match find(address, given, "free", place as u32) {
        Some(record) if end(program, record, address, true) => {}
        Some(record) => faults::bad_free("free", address, record, place as u32),
        // SAFETY: a foreign pointer is trusted.
        None => unsafe { libc::free(block) },
    }
}

pub unsafe extern "C" fn reallocate(
    program: &Objects,
    place_for_record: &mut *const Record,
    size: usize,
    block: *mut c_void,
    given: &'static Record,
    place: usize,
) -> *mut c_void {
    let address = block.addr();
    if address == 0 {
        return allocate(program, place_for_record, size, 0, 0);
    }
    let old = find(address, given, "realloc", place as u32);
    if size == 0 {
        *place_for_record = record::of_foreign(0);
        // SAFETY: the caller's arguments. This is what glibc does.
        unsafe { free(program, block, given, place) };
        return null_mut();
    }
    let moves = old.is_some_and(|it| it.size() <= LARGEST_MOVED && !it.has_left_program());
    let (new_block, new) = match old {
        Some(old) if moves => {
            let new_block = allocate(program, place_for_record, size, 0, 0);
            if new_block.is_null() {
                return new_block;
            }
            // SAFETY: both blocks have that many bytes, and `allocate` gave a record.
            unsafe {
                new_block.copy_from_nonoverlapping(block, size.min(old.size()));
                (new_block, &**place_for_record)
            }
        }
        _ => {
            // Once the C library has the address, another thread may get it, and must not find this record.
            old.inspect(|old| addresses::remove(address, old));
            // SAFETY: a live block of the C library's, or a foreign pointer, which is trusted.
            let new_block = unsafe { libc::realloc(block, padded(size)) };
            if let Some(old) = old.filter(|_| new_block.is_null() || new_block == block) {
                addresses::cell(address, false).inspect(|cell| cell.store(old.address(), Relaxed));
                *place_for_record = record::of_foreign(0);
                // C code often goes on with its old pointers if the address is the same.
                if new_block == block {
                    old.resize(size);
                    *place_for_record = old;
                }
                return new_block;
            }
            (new_block, adopt(program, new_block, size))
        }
    };
    *place_for_record = new;
    if let Some(old) = old {
        old.hand_table_to(new);
        end(program, old, address, moves);
    }
    new_block
}

/// No more may be used of a block than was asked for.
#[cfg(target_os = "linux")]
pub unsafe extern "C" fn usable_size(block: *mut c_void) -> usize {
    let known = addresses::live_block(block.addr()).filter(|it| !it.is_exposed());
    // SAFETY: a foreign pointer is trusted.
    known.map_or_else(|| unsafe { libc::malloc_usable_size(block) }, Record::size)
}

/// Stands in for `getdelim`, which may resize the line in its place, even if no record came with the pointer to that.
#[cfg(target_os = "linux")]
pub unsafe extern "C" fn read_up_to(
    line: *mut *mut libc::c_char,
    size: *mut usize,
    end: i32,
    file: *mut libc::FILE,
) -> isize {
    unsafe extern "C" {
        fn getdelim(line: *mut *mut libc::c_char, size: *mut usize, end: i32, file: *mut libc::FILE)
        -> isize;
    }
    // SAFETY: the program's own arguments, which `getdelim` follows too.
    unsafe {
        let before = line.as_ref().zip(size.as_ref()).map(|(line, &size)| (line.addr(), size));
        let block = before.and_then(|(address, _)| addresses::live_block(address));
        let length = getdelim(line, size, end, file);
        if let Some(block) = block.filter(|_| before != Some(((*line).addr(), *size))) {
            block.set_exposed();
            block.forget_entries();
        }
        length
    }
}

#[cfg(target_os = "linux")]
pub unsafe extern "C" fn read_line(
    line: *mut *mut libc::c_char,
    size: *mut usize,
    file: *mut libc::FILE,
) -> isize {
    // SAFETY: as there.
    unsafe { read_up_to(line, size, b'\n'.into(), file) }
}
