//! What is known of the C and C++ libraries' symbols, by name. A name that is not listed may write through
//! any pointer that it is given.

/// What is known of one symbol.
#[derive(Clone, Copy, Default)]
struct Facts {
    /// The argument from which on it writes through none.
    first_read_only: Option<usize>,
    writes_to_stdout: bool,
}

fn facts(name: &[u8]) -> Facts {
    let reads_from = |first| Facts { first_read_only: Some(first), ..Facts::default() };
    let printing = |facts| Facts { writes_to_stdout: true, ..facts };
    match name {
        b"atof" | b"atoi" | b"atol" | b"fopen" | b"write" => reads_from(0),
        b"bcmp" | b"memchr" | b"memcmp" => reads_from(0),
        b"strchr" | b"strcmp" | b"strcspn" | b"strdup" | b"strlen" | b"strncmp" | b"strnlen" | b"strrchr"
        | b"strspn" | b"strstr" => reads_from(0),
        b"memcpy" | b"memmove" | b"strcat" | b"strcpy" | b"strncpy" => reads_from(1),
        b"fprintf" | b"snprintf" | b"sprintf" => reads_from(1),
        b"printf" | b"puts" => printing(reads_from(0)),
        b"putchar" | b"vprintf" | b"wprintf" | b"__printf_chk" => printing(Facts::default()),
        // The stream itself: glibc's name, Darwin's, and `std::cout` and `std::wcout`.
        b"stdout" | b"__stdoutp" | b"_ZSt4cout" | b"_ZSt5wcout" => printing(Facts::default()),
        _ => Facts::default(),
    }
}

/// Whether the function never writes through the argument with this number. It may return it.
pub fn only_reads(name: &[u8], argument: usize) -> bool {
    facts(name).first_read_only.is_some_and(|first| argument >= first)
}

/// Whether code that uses this function or variable may leave output in the buffer of C's `stdout`.
pub fn writes_to_stdout(name: &[u8]) -> bool {
    facts(name).writes_to_stdout
}
