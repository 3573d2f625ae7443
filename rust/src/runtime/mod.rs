//! Running machine code: where it lies, what it calls in irpy, and how it stops.
#![allow(unsafe_code)]

mod cxx_exceptions;
mod fork;
mod helpers;
mod hook;
mod jump;
mod kept_pointers;
mod libraries;
mod loader;
#[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
mod long_jump;
mod pages;
mod process_exit;
mod scratch;
mod stack;
mod thread_locals;
mod threads;
mod traps;

use std::any::Any;

pub use cxx_exceptions::allow_terminate_handler;
pub use fork::ForkAware;
pub use helpers::{flush_c_streams, helper};
pub use hook::{FrameCall, Hook};
pub use kept_pointers::{Residency, Resident, keeps_pointers_for_good, residency_at};
pub use libraries::{Libraries, is_library_data, system_symbol};
pub use loader::Image;
pub use pages::Pages;
pub use process_exit::finish_at_process_exit;
pub use stack::{StackGuard, Watch};
pub use thread_locals::{ThreadLocals, library_thread_local};
pub use threads::{THREAD_REPORTER, at_thread_exit};
pub use traps::enter;

/// Why running code did not return.
#[derive(Debug)]
pub enum Stop {
    Trap(String),
    UndefinedBehavior(String),
    OutOfFuel(String),
    Unsupported(String),
    /// The program called C's `exit`.
    Exit(i32),
    /// The error of a callback, to be handed to the caller as it is.
    Host(Box<dyn Any + Send>),
}

impl Stop {
    pub fn lost_at_fork() -> Stop {
        Stop::Unsupported("another thread was using this program when the process forked".into())
    }
}
