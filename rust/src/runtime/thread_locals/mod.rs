//! Each thread's copies of the programs' thread-local variables.
//!
//! A thread owns its copies, and frees them as it ends. Those of a program that has gone are freed at once by
//! the thread that dropped it, and by any other once it has made enough new ones.

mod heap_block;
pub(super) mod libraries;

use std::alloc::Layout;
use std::cell::RefCell;
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;

use self::heap_block::HeapBlock;
pub use self::libraries::library_thread_local;
use super::Stop;
use super::traps::raise;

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
}

thread_local! {
    static TABLE: RefCell<Table> = RefCell::default();
}

impl ThreadLocals {
    fn key(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

impl Drop for ThreadLocals {
    fn drop(&mut self) {
        TABLE.try_with(|table| table.borrow_mut().by_program.remove(&self.key())).ok();
    }
}

pub(super) fn prepare_thread() {
    TABLE.try_with(|_| ()).ok();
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
    let find_or_add = |table: &RefCell<Table>| {
        if let Some(known) = table.borrow().find(program, variable) {
            return Some(known);
        }
        let block = HeapBlock::new(Layout::from_size_align(size, align).ok()?)?;
        let start = block.start();
        // SAFETY: the compiler passes the variable's own initial value and size.
        unsafe { start.copy_from_nonoverlapping(initial, size) };
        table.borrow_mut().add(program, variable, block);
        Some(start)
    };
    match TABLE.try_with(find_or_add) {
        Ok(Some(start)) => start,
        Ok(None) => raise(Stop::Trap(format!("no memory for a thread-local variable of {size} bytes"))),
        Err(_) => raise(Stop::Trap("a thread-local variable was used after its thread had ended".into())),
    }
}
