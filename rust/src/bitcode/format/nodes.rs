//! The records of debug information, as LLVM 22 writes them.
//!
//! A record starts with a header: whether the node is distinct, and bits that tell the form of the rest. Then come
//! fields. One that holds metadata has its id plus one, or zero for null.

use std::sync::LazyLock;

use crate::ir::NodeKind::{self, *};

pub struct NodeLayout {
    pub kind: NodeKind,
    pub code: u64,
    /// The header's bits in today's form.
    pub header: u64,
    /// For each operand after the header, the index of its field. `None` for one that is coded in its own way.
    pub fields: Vec<Option<usize>>,
}

/// Says in a header that sizes and offsets are metadata and not numbers.
pub fn sizes_are_metadata(kind: NodeKind) -> u64 {
    if kind == DICompositeType { 4 } else { 2 }
}

/// Marks a compile unit's language as a `sourceLanguageName`.
pub const NAMED_LANGUAGE: u64 = 1 << 63;
pub const NO_ENUM_KIND: u64 = u32::MAX as u64;
pub const NO_SUSPEND_INDEX: u64 = u64::MAX;

/// The fields of a derived type that share its last operand, each with its lowest bit and its width.
pub const POINTER_AUTHENTICATION: [(&str, u32, u32); 5] = [
    ("ptrAuthKey", 0, 4),
    ("ptrAuthIsAddressDiscriminated", 4, 1),
    ("ptrAuthExtraDiscriminator", 5, 16),
    ("ptrAuthIsaPointer", 21, 1),
    ("ptrAuthAuthenticatesNullValues", 22, 1),
];

#[rustfmt::skip]
const RECORDS: [(NodeKind, u64, u64, &str); 32] = [
    (DILocation, 7, 0, "line column _ inlinedAt isImplicitCode atomGroup atomRank"),
    (GenericDINode, 12, 0, "tag _ header"),
    (DISubrange, 13, 4, "count lowerBound upperBound stride"),
    (DIEnumerator, 14, 4, "_ name"),
    (DIBasicType, 15, 2, "tag name size align encoding flags num_extra_inhabitants dataSize"),
    (DIFile, 16, 0, "filename directory _ checksum source"),
    (DIDerivedType, 17, 2, "tag name file line scope baseType size align offset flags extraData _ annotations _"),
    (DICompositeType, 18, 6,
        "tag name file line scope baseType size align offset flags elements runtimeLang vtableHolder templateParams \
         identifier discriminator dataLocation associated allocated rank annotations num_extra_inhabitants \
         specification _ bitStride"),
    (DISubroutineType, 19, 2, "flags types cc"),
    (DICompileUnit, 20, 0,
        "_ file producer isOptimized flags runtimeVersion splitDebugFilename emissionKind enums retainedTypes _ \
         globals imports dwoId macros splitDebugInlining debugInfoForProfiling nameTableKind rangesBaseAddress \
         sysroot sdk sourceLanguageVersion"),
    (DISubprogram, 21, 6,
        "scope name linkageName file line type scopeLine containingType spFlags virtualIndex flags unit \
         templateParams declaration retainedNodes thisAdjustment thrownTypes annotations targetFuncName \
         keyInstructions"),
    (DILexicalBlock, 22, 0, "scope file line column"),
    (DILexicalBlockFile, 23, 0, "scope file discriminator"),
    (DINamespace, 24, 0, "scope name"),
    (DITemplateTypeParameter, 25, 0, "name type defaulted"),
    (DITemplateValueParameter, 26, 0, "tag name type defaulted value"),
    (DIGlobalVariable, 27, 4,
        "scope name linkageName file line type isLocal isDefinition declaration templateParams align annotations"),
    (DILocalVariable, 28, 2, "scope name file line type arg flags align annotations"),
    (DIExpression, 29, 6, ""),
    (DIObjCProperty, 30, 0, "name file line setter getter attributes type"),
    (DIImportedEntity, 31, 0, "tag scope entity line name file elements"),
    (DIModule, 32, 0, "file scope name configMacros includePath apinotes line isDecl"),
    (DIMacro, 33, 0, "type line name value"),
    (DIMacroFile, 34, 0, "type line file nodes"),
    (DIGlobalVariableExpression, 37, 0, "var expr"),
    (DILabel, 40, 0, "scope name file line column _"),
    (DIStringType, 41, 2,
        "tag name stringLength stringLengthExpression stringLocationExpression size align encoding"),
    (DICommonBlock, 44, 0, "scope declaration name file line"),
    (DIGenericSubrange, 45, 0, "count lowerBound upperBound stride"),
    (DIAssignID, 47, 0, ""),
    (DISubrangeType, 48, 2, "name file line scope size align flags baseType lowerBound upperBound stride bias"),
    (DIFixedPointType, 49, 2, "tag name size align encoding flags kind factor"),
];

/// Indexed by code.
static LAYOUTS: LazyLock<Vec<Option<NodeLayout>>> = LazyLock::new(|| {
    let layout = |(kind, code, header, names): (NodeKind, u64, u64, &str)| {
        let index = |name| (name != "_").then(|| kind.field_index(name).expect("the kind has this field"));
        NodeLayout { kind, code, header, fields: names.split_whitespace().map(index).collect() }
    };
    (0..50).map(|code| RECORDS.into_iter().find(|record| record.1 == code).map(layout)).collect()
});

impl NodeLayout {
    #[inline]
    pub fn of_code(code: u64) -> Option<&'static Self> {
        LAYOUTS.get(code as usize)?.as_ref()
    }

    /// `None` for a tuple and an argument list.
    pub fn of_kind(kind: NodeKind) -> Option<&'static Self> {
        LAYOUTS.iter().flatten().find(|layout| layout.kind == kind)
    }
}
