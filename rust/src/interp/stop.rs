//! Why a run ends without a result.

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Stop {
    /// Undefined behaviour, and what it was.
    Undefined(String),
    /// The same, for the mistakes with memory that machine code catches too.
    Misuse(Misuse, String),
    Trap(Halt, String),
    /// As `Limit`.
    StackOverflow(String),
    /// The heap is full, or the like. Nothing follows about the program's meaning.
    Limit(String),
    OutOfFuel,
    /// Something that only showed at run time to be beyond the interpreter.
    Unsupported(String),
    /// The program called `exit`.
    Exit(i32),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Misuse {
    Bounds,
    Null,
    Freed,
    ReadOnly,
    Free,
}

/// How a program has stopped itself.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Halt {
    Trap,
    Abort,
    Assertion,
    StackCheck,
    /// Its words are the name of one of the host's exceptions, a colon, a space and the message.
    Exception,
}

impl std::fmt::Display for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Stop::Undefined(what)
            | Stop::Misuse(_, what)
            | Stop::Trap(_, what)
            | Stop::StackOverflow(what)
            | Stop::Limit(what) => f.write_str(what),
            Stop::OutOfFuel => f.write_str("the call ran out of fuel"),
            Stop::Unsupported(what) => write!(f, "the interpreter does not support {what}"),
            Stop::Exit(status) => write!(f, "the program exited with status {status}"),
        }
    }
}

/// Boxed, so that the results of the hot paths stay in registers.
pub type Outcome<T> = Result<T, Box<Stop>>;

#[cold]
pub(crate) fn undefined<T>(what: impl Into<String>) -> Outcome<T> {
    Err(Box::new(Stop::Undefined(what.into())))
}

#[cold]
pub(crate) fn over_limit<T>(what: impl Into<String>) -> Outcome<T> {
    Err(Box::new(Stop::Limit(what.into())))
}

#[cold]
pub(crate) fn unsupported<T>(what: impl Into<String>) -> Outcome<T> {
    Err(Box::new(Stop::Unsupported(what.into())))
}
