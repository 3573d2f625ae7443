//! Each thread's copies of the programs' thread-local variables.
//!
//! A thread owns its copies, and frees them as it ends. Those of a program that has gone are freed at once by
//! the thread that dropped it, and by any other once it has made enough new ones.

mod heap_block;
pub(super) mod libraries;

use std::alloc::Layout;
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;

use self::heap_block::HeapBlock;
pub use self::libraries::library_thread_local;
use super::traps::{has_landing, raise};
use super::{Stop, TrapKind};

/// Stands for one program. No other gets its address while a thread has copies for it.
#[derive(Default)]
pub struct ThreadLocals(Arc<u8>);

struct Copies {
    program: Weak<u8>,
    by_variable: FxHashMap<usize, HeapBlock>,
}

#[derive(Default)]
struct Table {
    by_program: FxHashMap<usize, Copies>,
    /// The size at which to look for programs that have gone.
    next_sweep: usize,
    has_ended: bool,
}

thread_local! {
    /// See `prepare_thread` for its end.
    static TABLE: RefCell<ManuallyDrop<Table>> = RefCell::default();
}

impl ThreadLocals {
    fn key(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

impl Drop for ThreadLocals {
    fn drop(&mut self) {
        TABLE.with_borrow_mut(|table| table.by_program.remove(&self.key()));
    }
}

/// Has this thread's copies freed as it ends.
pub(super) fn prepare_thread() {
    struct Ending;
    impl Drop for Ending {
        fn drop(&mut self) {
            // A library's `exit` ends the thread in the midst of a call, and the program's handlers are still to run.
            if !has_landing() {
                TABLE.with_borrow_mut(|table| **table = Table { has_ended: true, ..Table::default() });
            }
        }
    }
    thread_local! {
        static ENDING: Ending = const { Ending };
    }
    ENDING.try_with(|_| ()).ok();
}

impl Table {
    fn find(&self, program: &ThreadLocals, variable: usize) -> Option<*mut u8> {
        Some(self.by_program.get(&program.key())?.by_variable.get(&variable)?.start())
    }

    fn add(&mut self, program: &ThreadLocals, variable: usize, block: HeapBlock) {
        if self.by_program.len() >= self.next_sweep {
            self.by_program.retain(|_, copies| copies.program.strong_count() > 0);
            self.next_sweep = 2 * self.by_program.len() + 1;
        }
        let none_yet = || Copies { program: Arc::downgrade(&program.0), by_variable: FxHashMap::default() };
        self.by_program.entry(program.key()).or_insert_with(none_yet).by_variable.insert(variable, block);
    }
}

pub(super) unsafe extern "C" fn address(
    program: &ThreadLocals,
    variable: usize,
    initial: *const u8,
    size: usize,
    align: usize,
) -> *mut u8 {
    let find_or_add = |table: &mut ManuallyDrop<Table>| {
        if let Some(known) = table.find(program, variable) {
            return Ok(known);
        }
        if table.has_ended {
            return Err("a thread-local variable was used after its thread had ended".into());
        }
        let block = Layout::from_size_align(size, align).ok().and_then(HeapBlock::new);
        let block = block.ok_or_else(|| format!("no memory for a thread-local variable of {size} bytes"))?;
        let start = block.start();
        // SAFETY: the compiler passes the variable's own initial value and size.
        unsafe { start.copy_from_nonoverlapping(initial, size) };
        prepare_thread();
        table.add(program, variable, block);
        Ok(start)
    };
    TABLE
        .with_borrow_mut(find_or_add)
        .unwrap_or_else(|message: String| raise(Stop::trap(TrapKind::Limit, message)))
}
