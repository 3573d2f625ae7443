//! Why running code did not return.

use std::any::Any;

use super::Resident;
use super::unwinding::backtrace::Backtrace;
use crate::compile::Location;

#[derive(Debug)]
pub enum Stop {
    Trap(Box<Trap>),
    UndefinedBehavior(Box<Trap>),
    OutOfFuel(Box<Trap>),
    Unsupported(String),
    /// The program called C's `exit`.
    Exit(i32),
    /// It called `_exit` or `quick_exit`, so its handlers and destructors must not run.
    ExitAtOnce(i32),
    /// The error of one of the host's signal handlers.
    Interrupt(Box<dyn Any + Send>),
    /// Such an error is on its way to a caller further out.
    StillInterrupted,
    /// The error of a callback, to be handed to the caller as it is.
    Host(Box<dyn Any + Send>),
}

impl Stop {
    pub fn trap(kind: TrapKind, message: impl Into<String>) -> Stop {
        Stop::Trap(Trap::new(kind, message))
    }

    pub fn is_interrupt(&self) -> bool {
        matches!(self, Stop::Interrupt(_) | Stop::StillInterrupted)
    }

    /// Adds how many more failures followed, which get no report of their own.
    pub(super) fn note_others(&mut self, count: usize) {
        if let (Stop::Trap(trap), 1..) = (self, count) {
            trap.message += &format!("\n{}", words_for_others(count));
        }
    }

    pub fn lost_at_fork() -> Stop {
        Stop::Unsupported("another thread was using this program when the process forked".into())
    }
}

pub fn words_for_others(count: usize) -> String {
    format!("{count} later {} too", if count == 1 { "call trapped" } else { "calls trapped" })
}

crate::keywords! {
    TrapKind "kind of trap" {
        Division "division", Bounds "bounds", Null "null", Freed "freed", ReadOnly "read_only", Free "free",
        Stack "stack", Unreachable "unreachable", Trap "trap", Abort "abort", Assertion "assertion",
        Exception "exception", LongJump "longjmp", Limit "limit", Fuel "fuel", Undefined "undefined",
        Other "other",
    }
}

#[derive(Debug)]
pub struct Trap {
    pub kind: TrapKind,
    pub message: String,
    pub location: Option<Location>,
    /// The functions that were running, innermost first.
    pub stack: Vec<String>,
    /// The addresses of the object that a check of memory was about.
    pub object: Option<std::ops::Range<usize>>,
    /// If the program raised one of the host's exceptions: its class and its message.
    pub exception: Option<(String, String)>,
    /// What machine code knew. It becomes words once the trap has landed, where there is stack to spare.
    pub(super) place: Option<u32>,
    pub(super) backtrace: Backtrace,
}

impl Trap {
    /// The most functions in `stack`.
    pub const DEEPEST: usize = 256;

    pub fn new(kind: TrapKind, message: impl Into<String>) -> Box<Trap> {
        let (message, backtrace) = (message.into(), Backtrace::default());
        Box::new(Trap {
            kind,
            message,
            location: None,
            stack: Vec::new(),
            object: None,
            exception: None,
            place: None,
            backtrace,
        })
    }

    pub fn exception(class: String, message: String) -> Box<Trap> {
        let mut trap = Trap::new(TrapKind::Exception, format!("{class}: {message}"));
        trap.exception = Some((class, message));
        trap
    }

    /// Adds the instruction's place, if there is one that has yet to be put in words. Returns whether it did.
    pub fn find_place_in(&mut self, program: &dyn Resident) -> bool {
        let Some(place) = self.place.take().and_then(|place| program.describe_place(place)) else {
            return false;
        };
        self.message += &place.words;
        self.location = place.location;
        true
    }

    /// Asks the programs that were running for the place and the names.
    pub(super) fn explain(&mut self) {
        const SHOWN_CALLERS: usize = 8;
        let backtrace = std::mem::take(&mut self.backtrace);
        if self.exception.is_some() {
            return;
        }
        let (programs, stack) = backtrace.resolve();
        if stack.is_empty() && programs.is_empty() {
            return;
        }
        self.stack = stack;
        if !programs.first().is_some_and(|program| self.find_place_in(&**program)) {
            let gap = if self.kind == TrapKind::Stack { " " } else { "\n  " };
            self.message.extend(self.stack.first().map(|name| format!("{gap}in @{name}")));
        }
        let callers = self.stack.get(1..).unwrap_or_default();
        for (count, run) in callers.chunk_by(|a, b| a == b).enumerate() {
            if count == SHOWN_CALLERS {
                self.message += "\n  ...";
                break;
            }
            self.message += &format!("\n  called from @{}", run[0]);
            if run.len() > 1 {
                self.message += ", again and again";
            }
        }
    }
}
