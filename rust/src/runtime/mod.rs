//! Running machine code: where it lies, what it calls in irpy, and how it stops.
#![allow(unsafe_code)]

mod arrays;
mod deferred;
mod fork;
mod helpers;
mod hook;
mod host;
mod interrupts;
mod keeping;
mod kept_pointers;
mod libraries;
mod loader;
mod objects;
mod pages;
mod scratch;
mod stack;
mod stand_ins;
mod stop;
mod thread_locals;
mod threads;
mod traps;
mod unwinding;

pub use arrays::{ArrayMemory, ArrayScope};
pub use fork::ForkAware;
pub use helpers::{flush_c_streams, helper};
pub use hook::{FrameCall, Hook};
pub use host::{HOST, Host, report, set_runs_alone, take_reports};
pub use interrupts::watched::Watch;
pub use interrupts::{alert, become_main_thread, watch_signal};
pub use kept_pointers::{Residency, Resident, keeps_pointers_for_good, residency_at};
pub use libraries::{Libraries, is_library_data, system_symbol};
pub use loader::Image;
pub use objects::{Imported, Known, Loan, Objects};
pub use pages::Pages;
pub use stack::StackGuard;
pub use stand_ins::process_exit::finish_at_process_exit;
pub use stop::{Stop, Trap, TrapKind, words_for_others};
pub use thread_locals::{ThreadLocals, library_thread_local};
pub use threads::at_thread_exit;
pub use traps::enter;
pub use unwinding::cxx_exceptions::allow_terminate_handler;
