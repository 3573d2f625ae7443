//! The numbers of blocks and records.

/// What comes next in a block. From `FIRST_ABBREVIATED` on, a record that is packed by that abbreviation.
pub mod entry {
    pub const END_BLOCK: u64 = 0;
    pub const ENTER_BLOCK: u64 = 1;
    pub const DEFINE_ABBREVIATION: u64 = 2;
    pub const PLAIN_RECORD: u64 = 3;
    pub const FIRST_ABBREVIATED: u64 = 4;
}

/// The kinds of block.
pub mod block {
    pub const INFO: u64 = 0;
    pub const MODULE: u64 = 8;
    pub const ATTRIBUTE_LISTS: u64 = 9;
    pub const ATTRIBUTE_GROUPS: u64 = 10;
    pub const CONSTANTS: u64 = 11;
    pub const FUNCTION: u64 = 12;
    pub const IDENTIFICATION: u64 = 13;
    pub const NAMES: u64 = 14;
    pub const METADATA: u64 = 15;
    pub const ATTACHMENTS: u64 = 16;
    pub const TYPES: u64 = 17;
    pub const USE_LISTS: u64 = 18;
    pub const MODULE_PATHS: u64 = 19;
    pub const THIN_SUMMARY: u64 = 20;
    pub const BUNDLE_TAGS: u64 = 21;
    pub const METADATA_KINDS: u64 = 22;
    pub const STRING_TABLE: u64 = 23;
    pub const FULL_SUMMARY: u64 = 24;
    pub const SYNC_SCOPES: u64 = 26;
}

/// The records of the small blocks.
pub mod record {
    pub const INFO_BLOCK_ID: u64 = 1;
    pub const PRODUCER: u64 = 1;
    pub const EPOCH: u64 = 2;
    pub const ATTRIBUTE_LIST: u64 = 2;
    pub const ATTRIBUTE_GROUP: u64 = 3;
    pub const VALUE_NAME: u64 = 1;
    pub const BLOCK_NAME: u64 = 2;
    pub const FUNCTION_NAME: u64 = 3;
    pub const BLOCK_USE_LIST: u64 = 2;
    pub const BUNDLE_TAG: u64 = 1;
    pub const SYNC_SCOPE: u64 = 1;
    pub const STRING_TABLE: u64 = 1;
}

/// The records of a module's own block.
pub mod module {
    pub const VERSION: u64 = 1;
    pub const TRIPLE: u64 = 2;
    pub const DATA_LAYOUT: u64 = 3;
    pub const ASSEMBLY: u64 = 4;
    pub const SECTION: u64 = 5;
    pub const VARIABLE: u64 = 7;
    pub const FUNCTION: u64 = 8;
    pub const GC: u64 = 11;
    pub const COMDAT: u64 = 12;
    pub const NAMES_OFFSET: u64 = 13;
    pub const ALIAS: u64 = 14;
    pub const OLD_METADATA_COUNT: u64 = 15;
    pub const SOURCE_FILENAME: u64 = 16;
    pub const HASH: u64 = 17;
    pub const IFUNC: u64 = 18;
}

/// The records of the block of types. `operations::SIMPLE_TYPES` has the others.
pub mod ty {
    pub const COUNT: u64 = 1;
    pub const OPAQUE: u64 = 6;
    pub const INTEGER: u64 = 7;
    pub const TYPED_POINTER: u64 = 8;
    pub const ARRAY: u64 = 11;
    pub const VECTOR: u64 = 12;
    pub const X86_MMX: u64 = 17;
    pub const LITERAL_STRUCT: u64 = 18;
    pub const NAME: u64 = 19;
    pub const NAMED_STRUCT: u64 = 20;
    pub const FUNCTION: u64 = 21;
    pub const POINTER: u64 = 25;
    pub const TARGET: u64 = 26;
}

/// The records of a block of constants.
pub mod constant {
    pub const SET_TYPE: u64 = 1;
    pub const ZERO: u64 = 2;
    pub const UNDEF: u64 = 3;
    pub const INTEGER: u64 = 4;
    pub const WIDE_INTEGER: u64 = 5;
    pub const FLOAT: u64 = 6;
    pub const AGGREGATE: u64 = 7;
    pub const STRING: u64 = 8;
    pub const C_STRING: u64 = 9;
    pub const BINARY: u64 = 10;
    pub const CAST: u64 = 11;
    pub const OLD_GEP: u64 = 12;
    pub const SELECT: u64 = 13;
    pub const EXTRACT_ELEMENT: u64 = 14;
    pub const INSERT_ELEMENT: u64 = 15;
    pub const SHUFFLE: u64 = 16;
    pub const COMPARE: u64 = 17;
    pub const RESIZING_SHUFFLE: u64 = 19;
    pub const OLD_INBOUNDS_GEP: u64 = 20;
    pub const BLOCK_ADDRESS: u64 = 21;
    pub const DATA: u64 = 22;
    pub const OLDER_ASSEMBLY: u64 = 23;
    pub const OLD_INRANGE_GEP: u64 = 24;
    pub const UNARY: u64 = 25;
    pub const POISON: u64 = 26;
    pub const DSO_LOCAL_EQUIVALENT: u64 = 27;
    pub const OLD_ASSEMBLY: u64 = 28;
    pub const NO_CFI: u64 = 29;
    pub const ASSEMBLY: u64 = 30;
    pub const INRANGE_GEP: u64 = 31;
    pub const GEP: u64 = 32;
    pub const OLD_PTRAUTH: u64 = 33;
    pub const PTRAUTH: u64 = 34;
}

/// The records of the blocks of metadata. `nodes.rs` has those of debug information.
pub mod metadata {
    pub const OLD_STRING: u64 = 1;
    pub const VALUE: u64 = 2;
    pub const TUPLE: u64 = 3;
    pub const NAME: u64 = 4;
    pub const DISTINCT_TUPLE: u64 = 5;
    pub const KIND: u64 = 6;
    pub const NAMED: u64 = 10;
    pub const ATTACHMENT: u64 = 11;
    pub const STRINGS: u64 = 35;
    pub const GLOBAL_ATTACHMENT: u64 = 36;
    pub const INDEX_OFFSET: u64 = 38;
    pub const INDEX: u64 = 39;
    pub const ARGUMENT_LIST: u64 = 46;
}

/// The records of a function's block.
pub mod code {
    pub const BLOCK_COUNT: u64 = 1;
    pub const BINARY: u64 = 2;
    pub const CAST: u64 = 3;
    pub const EXTRACT_ELEMENT: u64 = 6;
    pub const INSERT_ELEMENT: u64 = 7;
    pub const SHUFFLE: u64 = 8;
    pub const RET: u64 = 10;
    pub const BR: u64 = 11;
    pub const SWITCH: u64 = 12;
    pub const INVOKE: u64 = 13;
    pub const UNREACHABLE: u64 = 15;
    pub const PHI: u64 = 16;
    pub const ALLOCA: u64 = 19;
    pub const LOAD: u64 = 20;
    pub const VA_ARG: u64 = 23;
    pub const EXTRACT_VALUE: u64 = 26;
    pub const INSERT_VALUE: u64 = 27;
    pub const COMPARE: u64 = 28;
    pub const SELECT: u64 = 29;
    pub const INDIRECT_BR: u64 = 31;
    pub const SAME_LOCATION: u64 = 33;
    pub const CALL: u64 = 34;
    pub const LOCATION: u64 = 35;
    pub const FENCE: u64 = 36;
    pub const OLD_ATOMIC_RMW: u64 = 38;
    pub const RESUME: u64 = 39;
    pub const ATOMIC_LOAD: u64 = 41;
    pub const GEP: u64 = 43;
    pub const STORE: u64 = 44;
    pub const ATOMIC_STORE: u64 = 45;
    pub const CMPXCHG: u64 = 46;
    pub const LANDING_PAD: u64 = 47;
    pub const CLEANUP_RET: u64 = 48;
    pub const CATCH_RET: u64 = 49;
    pub const CATCH_PAD: u64 = 50;
    pub const CLEANUP_PAD: u64 = 51;
    pub const CATCH_SWITCH: u64 = 52;
    pub const BUNDLE: u64 = 55;
    pub const UNARY: u64 = 56;
    pub const CALL_BR: u64 = 57;
    pub const FREEZE: u64 = 58;
    pub const ATOMIC_RMW: u64 = 59;
    pub const BLOCK_ADDRESS_USERS: u64 = 60;
    pub const DEBUG_VALUE: u64 = 61;
    pub const DEBUG_DECLARE: u64 = 62;
    pub const DEBUG_ASSIGN: u64 = 63;
    pub const DEBUG_PLAIN_VALUE: u64 = 64;
    pub const DEBUG_LABEL: u64 = 65;
    pub const DEBUG_DECLARE_VALUE: u64 = 66;
}
