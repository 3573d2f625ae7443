//! Refuses a module whose own allocator would meet a library's memory.
//!
//! In an executable, a definition of `malloc` or `operator new` replaces the libraries' too. Here they are bound
//! already, and shared with the host, so memory from one allocator would be freed by the other.

use crate::compile::interface::{Need, NeedKind};
use crate::compile::unmarked;
use crate::error;
use crate::ir::{Result, Text};

/// C's functions that hand out memory for their caller to free.
#[rustfmt::skip]
const GIVERS: &[&str] = &[
    "malloc", "calloc", "realloc", "reallocarray", "aligned_alloc", "posix_memalign", "memalign", "valloc", "pvalloc",
    "strdup", "strndup", "__strdup", "__strndup", "wcsdup", "asprintf", "vasprintf", "__asprintf_chk",
    "__vasprintf_chk", "getline", "getdelim", "__getdelim", "open_memstream", "open_wmemstream", "realpath",
    "canonicalize_file_name", "getcwd", "get_current_dir_name", "tempnam", "scandir", "scandir64", "scandirat",
    "backtrace_symbols", "__cxa_demangle",
];

/// Those that take memory which their caller allocated.
#[rustfmt::skip]
const TAKERS: &[&str] = &[
    "free", "free_sized", "realloc", "reallocarray", "malloc_usable_size", "getline", "getdelim", "__getdelim",
];

const ALLOCATORS: &[&str] = &["malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign", "memalign"];

/// How the names start of C++'s functions that pass no memory from `new` in or out: those that throw, write to a
/// stream, or link the nodes of a container.
#[rustfmt::skip]
const KEEP_THEIR_MEMORY: &[&str] = &[
    "_ZSt9terminatev", "_ZNSt8ios_base4Init", "_ZSt21ios_base_library_initv", "_ZNSolsE", "_ZNSo3put", "_ZNSo5flush",
    "_ZNSo5write", "_ZNSo9_M_insert", "_ZSt16__ostream_insert", "_ZSt4endl", "_ZStlsISt11char_traitsIcEE",
    "_ZNKSt5ctypeIcE13_M_widen_init", "_ZNSt9basic_iosIcSt11char_traitsIcEE5clear", "_ZSt18_Rb_tree_",
    "_ZSt28_Rb_tree_", "_ZSt29_Rb_tree_", "_ZNSt8__detail15_List_node_base", "_ZNKSt8__detail20_Prime_rehash_policy",
    "_ZSt11_Hash_bytes", "_ZNSt9exceptionD", "_ZNKSt9exception4what", "_ZNSt9bad_allocD", "_ZSt21__glibcxx_assert_fail",
];

/// The forms of `operator new` and `operator delete` that a program may replace.
fn is_replaceable_operator(name: &str) -> bool {
    let starts = ["_Znwm", "_Znam", "_ZdlPvm", "_ZdaPvm", "_ZdlPv", "_ZdaPv"];
    starts.iter().find_map(|start| name.strip_prefix(start)).is_some_and(|rest| {
        matches!(rest.strip_prefix("St11align_val_t").unwrap_or(rest), "" | "RKSt9nothrow_t")
    })
}

fn may_share_new_memory(name: &str) -> bool {
    let only_throws = name.starts_with("_ZSt") && name.contains("__throw_");
    name.starts_with("_Z") && !only_throws && !KEEP_THEIR_MEMORY.iter().any(|start| name.starts_with(start))
}

fn would_cross(own: &str) -> Option<fn(&str) -> bool> {
    match own {
        "realloc" => Some(|name| GIVERS.contains(&name) || TAKERS.contains(&name)),
        "free" => Some(|name| GIVERS.contains(&name)),
        _ if ALLOCATORS.contains(&own) => Some(|name| TAKERS.contains(&name)),
        _ => is_replaceable_operator(own).then_some(may_share_new_memory),
    }
}

/// `imports` are those that come from libraries.
pub fn check<'a>(defined: &[Text], imports: impl Iterator<Item = &'a Need> + Clone) -> Result<()> {
    for own in defined.iter().filter_map(|name| str::from_utf8(unmarked(name)).ok()) {
        let Some(crosses) = would_cross(own) else { continue };
        let called = imports.clone().filter(|it| it.is_required && matches!(it.kind, NeedKind::Function(_)));
        if let Some(theirs) =
            called.filter_map(|it| str::from_utf8(unmarked(&it.name)).ok()).find(|it| crosses(it))
        {
            let what = if own.starts_with("_Z") { "operator new or delete" } else { "allocator" };
            return Err(error!(
                Unsupported,
                format!(
                    "the module defines its own {what}, @{own}, which a library's @{theirs} would not use, so memory \
                     would pass between two allocators; remove the definition, or link an object file natively"
                )
            ));
        }
    }
    Ok(())
}
