//! What is known of the C and C++ libraries' symbols, by name. A name that is not listed may write through
//! any pointer that it is given.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use crate::ir::{AttrKind, Attribute, Context, Global, Inst};

/// What is known of one symbol.
#[derive(Clone, Copy, Default)]
struct SymbolFacts {
    /// The argument from which on it writes through none.
    first_read_only: Option<usize>,
    writes_to_stdout: bool,
    /// Of a variable that points to a standard `FILE`.
    descriptor: Option<u8>,
}

fn facts(name: &[u8]) -> SymbolFacts {
    let reads_from = |first| SymbolFacts { first_read_only: Some(first), ..SymbolFacts::default() };
    let printing = |facts| SymbolFacts { writes_to_stdout: true, ..facts };
    let stream = |descriptor| SymbolFacts { descriptor: Some(descriptor), ..SymbolFacts::default() };
    match name {
        b"atof" | b"atoi" | b"atol" | b"fopen" | b"write" => reads_from(0),
        _ if name == crate::ir::ndarray::RAISE.as_bytes() => reads_from(0),
        b"bcmp" | b"memchr" | b"memcmp" => reads_from(0),
        b"strchr" | b"strcmp" | b"strcspn" | b"strdup" | b"strlen" | b"strncmp" | b"strnlen" | b"strrchr"
        | b"strspn" | b"strstr" => reads_from(0),
        b"memcpy" | b"memmove" | b"strcat" | b"strcpy" | b"strncpy" => reads_from(1),
        b"fprintf" | b"snprintf" | b"sprintf" => reads_from(1),
        b"printf" | b"puts" => printing(reads_from(0)),
        b"putchar" | b"vprintf" | b"wprintf" | b"__printf_chk" => printing(SymbolFacts::default()),
        // `std::cout` and `std::wcout`
        b"_ZSt4cout" | b"_ZSt5wcout" => printing(SymbolFacts::default()),
        // The second names are Darwin's.
        b"stdout" | b"__stdoutp" => printing(stream(1)),
        b"stderr" | b"__stderrp" => stream(2),
        _ => SymbolFacts::default(),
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

/// The file descriptor behind the variable `stdout` or `stderr`.
pub fn standard_stream(name: &[u8]) -> Option<u8> {
    facts(name).descriptor
}

/// What a function of the C library does with the pointers that it is given.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum PointerRole {
    /// It reads and writes bytes, keeps nothing, and runs none of its caller's code.
    UsesBytes,
    /// The same, and it returns null or a pointer into its first argument's object.
    ReturnsFirst,
    /// It uses only bytes, but meanwhile any code may run.
    Waits,
    /// It neither frees nor resizes what it reaches, but may pass pointers on.
    Borrows,
}

#[rustfmt::skip]
pub fn pointer_role(name: &[u8]) -> Option<PointerRole> {
    let name = str::from_utf8(name).ok()?;
    // The fortified forms take the same pointers first.
    let name = name.strip_prefix("__").and_then(|it| it.strip_suffix("_chk")).unwrap_or(name);
    Some(match name {
        "atof" | "atoi" | "atol" | "atoll" | "bcmp" | "memcmp" | "strcasecmp" | "strcmp" | "strcoll" | "strcspn"
        | "strdup" | "strlen" | "strncasecmp" | "strncmp" | "strndup" | "strnlen" | "strspn" | "strxfrm" | "wcslen"
        | "printf" | "fprintf" | "sprintf" | "snprintf" | "dprintf" | "vprintf" | "vfprintf" | "vsprintf"
        | "vsnprintf" | "puts" | "putchar" | "fputs" | "fputc" | "putc" | "perror" | "fflush" | "fopen" | "fread"
        | "fwrite" | "getenv" | "remove" | "rename" | "unlink" | "access" | "open" | "open64" | "stat" | "stat64"
        | "fstat" | "fstat64" | "lstat" | "lstat64" | "time" | "clock" | "clock_gettime" | "gettimeofday"
        | "strftime" | "rand" | "rand_r" | "abs" | "labs" | "toupper" | "tolower" | "__errno_location"
        | "__ctype_b_loc" | "__ctype_tolower_loc" | "__ctype_toupper_loc" | "__assert_fail" | "abort" => {
            PointerRole::UsesBytes
        }
        "memchr" | "memrchr" | "memmem" | "strchr" | "strchrnul" | "strrchr" | "strstr" | "strcasestr" | "strpbrk"
        | "strcpy" | "strncpy" | "stpcpy" | "stpncpy" | "strcat" | "strncat" | "fgets" => PointerRole::ReturnsFirst,
        "read" | "write" | "pread" | "pread64" | "pwrite" | "pwrite64" | "nanosleep" | "setjmp" | "_setjmp"
        | "sigsetjmp" | "__sigsetjmp" | "longjmp" | "_longjmp" | "siglongjmp" => PointerRole::Waits,
        _ if ["pthread_mutex", "pthread_cond", "pthread_rwlock", "sem_"].iter().any(|it| name.starts_with(it)) => {
            PointerRole::Waits
        }
        "qsort" | "qsort_r" | "bsearch" => PointerRole::Borrows,
        _ if is_math(name) || name.strip_suffix(['f', 'l']).is_some_and(is_math) => PointerRole::UsesBytes,
        _ => return None,
    })
}

#[rustfmt::skip]
fn is_math(name: &str) -> bool {
    matches!(
        name,
        "acos" | "acosh" | "asin" | "asinh" | "atan" | "atan2" | "atanh" | "cbrt" | "ceil" | "copysign" | "cos" | "cosh"
        | "erf" | "erfc" | "exp" | "exp2" | "expm1" | "fabs" | "floor" | "fma" | "fmax" | "fmin" | "fmod" | "frexp"
        | "hypot" | "ldexp" | "lgamma" | "log" | "log10" | "log1p" | "log2" | "lrint" | "lround" | "modf" | "nearbyint"
        | "pow" | "remainder" | "rint" | "round" | "sin" | "sincos" | "sinh" | "sqrt" | "tan" | "tanh" | "tgamma"
        | "trunc"
    )
}

/// Whether LLVM's optimiser may take a function of this name to be the library's, and rely on what it does.
pub fn is_known_to_llvm(name: &[u8]) -> bool {
    static NAMES: LazyLock<FxHashSet<&[u8]>> =
        LazyLock::new(|| super::library_names::NAMES.split_whitespace().map(str::as_bytes).collect());
    NAMES.contains(name)
}

/// Whether the call and its function let the callee be taken for what its name says.
pub fn may_be_builtin(ctx: &Context, call: Inst, callee: Global) -> bool {
    let is_barred = |attribute: &Attribute| match attribute {
        Attribute::String { key, .. } => {
            **key == *b"no-builtins" || key.strip_prefix(b"no-builtin-") == Some(ctx.name(callee))
        }
        _ => false,
    };
    (ctx.call_has(call, AttrKind::Builtin) || !ctx.call_has(call, AttrKind::NoBuiltin))
        && ctx.function_of(call).is_some_and(|it| !ctx[ctx.attributes_of(it).function].iter().any(is_barred))
}
