//! The kinds of metadata node and their fields: the one table that drives parser and printer.
//!
//! A node holds one field for each `FieldSpec` of its kind. Tuples, `DIArgList` and
//! `DIExpression` have no specs and hold one field for each element.

use super::dwarf::Vocabulary;

/// How a field is written, and what a node holds for it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FieldSyntax {
    /// A number up to this limit.
    Unsigned(u64),
    /// A number that fits 32 bits, held sign-extended.
    Signed,
    Bool,
    /// A word, or a number up to this limit.
    Word(Vocabulary, u64),
    /// Words joined by `|`.
    Flags(Vocabulary),
    /// A metadata string; the empty one is held as null.
    String,
    /// A metadata string, where empty differs from absent.
    OptionalString,
    /// Any metadata, or null.
    Node,
    NonNullNode,
    UnsignedOrNode,
    SignedOrNode,
    /// As `Node`, but a bare number is read as an `i64` constant.
    Bound,
    /// A number of any size, printed signed. One past 64 bits is held as a constant.
    WideInteger,
    /// `{a, b}`: this field and all after it, so possibly none.
    Operands,
}

/// When a field is printed.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FieldShown {
    /// Unless it is null or holds its default.
    IfSet,
    /// Null prints as `null`, or as `""` for a string.
    Always,
    Never,
}

#[derive(Clone, Copy, Debug)]
pub struct FieldSpec {
    pub name: &'static str,
    pub syntax: FieldSyntax,
    pub required: bool,
    /// What the field holds when it isn't written: this number, or null.
    pub default: Option<u64>,
    pub shown: FieldShown,
    /// Its place among LLVM's operands, if it can hold a node.
    operand: Option<u8>,
}

impl FieldSpec {
    /// Whether the field is printed when it holds the number `value`.
    pub fn shows_int(&self, value: u64) -> bool {
        match self.shown {
            FieldShown::IfSet => self.default != Some(value),
            FieldShown::Always => true,
            FieldShown::Never => false,
        }
    }

    /// Appends the text of the number `value` as this field spells it.
    pub fn write_int(&self, value: u64, out: &mut Vec<u8>) {
        let mut digits = itoa::Buffer::new();
        let text = match self.syntax {
            FieldSyntax::Bool if value == 0 => "false",
            FieldSyntax::Bool => "true",
            FieldSyntax::Signed | FieldSyntax::SignedOrNode | FieldSyntax::WideInteger => {
                digits.format(value as i64)
            }
            FieldSyntax::Word(words, _) => words.word(value).unwrap_or_else(|| digits.format(value)),
            FieldSyntax::Flags(words) => {
                let mut rest = value;
                for &(word, mask) in words.words() {
                    if mask != 0 && rest & mask == mask {
                        out.extend_from_slice(word.as_bytes());
                        rest &= !mask;
                        if rest == 0 {
                            return;
                        }
                        out.extend_from_slice(b" | ");
                    }
                }
                digits.format(rest)
            }
            _ => digits.format(value),
        };
        out.extend_from_slice(text.as_bytes());
    }

    const fn required(self) -> Self {
        Self { required: true, ..self }
    }

    const fn always(self) -> Self {
        Self { shown: FieldShown::Always, ..self }
    }

    const fn hidden(self) -> Self {
        Self { shown: FieldShown::Never, ..self }
    }

    /// Required, and always printed.
    const fn key(self) -> Self {
        self.required().always()
    }

    const fn or(self, default: u64) -> Self {
        Self { default: Some(default), ..self }
    }

    const fn or_null(self) -> Self {
        Self { default: None, ..self }
    }
}

const U16: u64 = u16::MAX as u64;
const U32: u64 = u32::MAX as u64;

const fn field(name: &'static str, syntax: FieldSyntax) -> FieldSpec {
    FieldSpec { name, syntax, required: false, default: None, shown: FieldShown::IfSet, operand: None }
}

const fn operand(name: &'static str, syntax: FieldSyntax, place: u8) -> FieldSpec {
    FieldSpec { operand: Some(place), ..field(name, syntax) }
}

const fn number(name: &'static str, limit: u64) -> FieldSpec {
    field(name, FieldSyntax::Unsigned(limit)).or(0)
}

const fn boolean(name: &'static str) -> FieldSpec {
    field(name, FieldSyntax::Bool).or(0)
}

const fn word(name: &'static str, words: Vocabulary, limit: u64) -> FieldSpec {
    field(name, FieldSyntax::Word(words, limit)).or(0)
}

const fn string(name: &'static str) -> FieldSpec {
    field(name, FieldSyntax::String)
}

const fn node(name: &'static str, place: u8) -> FieldSpec {
    operand(name, FieldSyntax::Node, place)
}

const fn limit(name: &'static str, place: u8) -> FieldSpec {
    operand(name, FieldSyntax::SignedOrNode, place)
}

const fn bound(name: &'static str, place: u8) -> FieldSpec {
    operand(name, FieldSyntax::Bound, place)
}

const fn local_scope(place: u8) -> FieldSpec {
    operand("scope", FieldSyntax::NonNullNode, place).key()
}

const TAG: FieldSpec = word("tag", Vocabulary::Tag, U16);
const NAME: FieldSpec = string("name");
const LINE: FieldSpec = number("line", U32);
const COLUMN: FieldSpec = number("column", U16);
const SIZE: FieldSpec = operand("size", FieldSyntax::UnsignedOrNode, 3).or(0);
const OFFSET: FieldSpec = operand("offset", FieldSyntax::UnsignedOrNode, 4).or(0);
const ALIGN: FieldSpec = number("align", U32);
const ENCODING: FieldSpec = word("encoding", Vocabulary::Encoding, 0xff);
const FLAGS: FieldSpec = field("flags", FieldSyntax::Flags(Vocabulary::Flag)).or(0);
const INHABITANTS: FieldSpec = number("num_extra_inhabitants", U32);

/// The most fields that any kind has.
pub const MAX_FIELDS: usize = 32;

/// The indices of the fields that can hold nodes, sorted by operand, and their count.
const fn sort_operands(fields: &[FieldSpec]) -> ([u8; MAX_FIELDS], usize) {
    let (mut order, mut count, mut place) = ([0; MAX_FIELDS], 0, 0);
    while place < MAX_FIELDS as u8 {
        let mut index = 0;
        while index < fields.len() {
            if matches!(fields[index].operand, Some(own) if own == place) {
                order[count] = index as u8;
                count += 1;
            }
            index += 1;
        }
        place += 1;
    }
    (order, count)
}

macro_rules! node_kinds {
    ($($kind:ident { $($field:expr),* $(,)? })+) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub enum NodeKind {
            $($kind,)+
        }

        impl NodeKind {
            pub const ALL: &[NodeKind] = &[$(Self::$kind,)+];
            const NAMES: &[&str] = &[$(stringify!($kind),)+];
            const FIELDS: &[&[FieldSpec]] = &[$(&[$($field,)*],)+];
            const OPERANDS: &[([u8; MAX_FIELDS], usize)] =
                &[$(sort_operands(Self::FIELDS[Self::$kind as usize]),)+];

            /// The specialised kind written `!name(...)`.
            pub fn from_name(name: &[u8]) -> Option<Self> {
                match str::from_utf8(name).ok()? {
                    $(stringify!($kind) => Some(Self::$kind).filter(|&kind| kind != Self::Tuple),)+
                    _ => None,
                }
            }
        }
    };
}

node_kinds! {
    Tuple {}
    DIExpression {}
    DIArgList {}
    DIAssignID {}
    DILocation {
        LINE.always(), COLUMN, local_scope(0), node("inlinedAt", 1), boolean("isImplicitCode"),
        number("atomGroup", u64::MAX), number("atomRank", 0xff),
    }
    GenericDINode { TAG.key(), string("header"), field("operands", FieldSyntax::Operands) }
    DISubrange { limit("count", 0), limit("lowerBound", 1), limit("upperBound", 2), limit("stride", 3) }
    DIGenericSubrange {
        limit("count", 0), limit("lowerBound", 1), limit("upperBound", 2), limit("stride", 3),
    }
    DIEnumerator { NAME.key(), field("value", FieldSyntax::WideInteger).key(), boolean("isUnsigned") }
    DIBasicType {
        TAG.or(0x24), NAME, SIZE, ALIGN, number("dataSize", U32), ENCODING, INHABITANTS, FLAGS,
    }
    DIFixedPointType {
        TAG.or(0x24), NAME, SIZE, ALIGN, ENCODING, FLAGS,
        word("kind", Vocabulary::FixedPoint, 2).always(), field("factor", FieldSyntax::Signed).or(0),
        field("numerator", FieldSyntax::WideInteger), field("denominator", FieldSyntax::WideInteger),
    }
    DIStringType {
        TAG.or(0x12), NAME, node("stringLength", 5), node("stringLengthExpression", 6),
        node("stringLocationExpression", 7), SIZE, ALIGN, ENCODING,
    }
    DIDerivedType {
        TAG.key(), NAME, node("scope", 1), node("file", 0), LINE, node("baseType", 5).key(), SIZE,
        ALIGN, OFFSET, FLAGS, node("extraData", 6), number("dwarfAddressSpace", U32).or_null(),
        node("annotations", 7), number("ptrAuthKey", 7),
        boolean("ptrAuthIsAddressDiscriminated").or_null(), number("ptrAuthExtraDiscriminator", U16),
        boolean("ptrAuthIsaPointer").or_null(), boolean("ptrAuthAuthenticatesNullValues").or_null(),
    }
    DISubrangeType {
        NAME, node("scope", 1), node("file", 0), LINE, SIZE, ALIGN, FLAGS, node("baseType", 5).always(),
        bound("lowerBound", 6), bound("upperBound", 7), bound("stride", 8), bound("bias", 9),
    }
    DICompositeType {
        TAG.key(), NAME, node("scope", 1), node("file", 0), LINE, node("baseType", 5), SIZE, ALIGN,
        OFFSET, INHABITANTS, FLAGS, node("elements", 6), word("runtimeLang", Vocabulary::Language, U16),
        node("vtableHolder", 7), node("templateParams", 8), string("identifier"),
        node("discriminator", 10), node("dataLocation", 11), node("associated", 12),
        node("allocated", 13), limit("rank", 14), node("annotations", 15), node("specification", 16),
        word("enumKind", Vocabulary::EnumKind, 1).or_null(), node("bitStride", 17),
    }
    DISubroutineType { FLAGS, word("cc", Vocabulary::Convention, 0xff), node("types", 5).key() }
    DIFile {
        string("filename").key(), string("directory").key(),
        word("checksumkind", Vocabulary::Checksum, 3).or_null(),
        field("checksum", FieldSyntax::OptionalString), field("source", FieldSyntax::OptionalString),
    }
    DICompileUnit {
        word("language", Vocabulary::Language, U16).or_null(),
        word("sourceLanguageName", Vocabulary::LanguageName, U32).or_null(),
        number("sourceLanguageVersion", U32), operand("file", FieldSyntax::NonNullNode, 0).key(),
        string("producer"), boolean("isOptimized").always(), string("flags"),
        number("runtimeVersion", U32).always(), string("splitDebugFilename"),
        word("emissionKind", Vocabulary::Emission, 3).always(), node("enums", 4),
        node("retainedTypes", 5), node("globals", 6), node("imports", 7), node("macros", 8),
        number("dwoId", u64::MAX), boolean("splitDebugInlining").or(1),
        boolean("debugInfoForProfiling"), word("nameTableKind", Vocabulary::NameTable, 3),
        boolean("rangesBaseAddress"), string("sysroot"), string("sdk"),
    }
    DISubprogram {
        NAME, string("linkageName"), node("scope", 1).always(), node("file", 0), LINE, node("type", 4),
        number("scopeLine", U32), node("containingType", 8), number("virtualIndex", U32).or_null(),
        field("thisAdjustment", FieldSyntax::Signed).or(0), FLAGS,
        field("spFlags", FieldSyntax::Flags(Vocabulary::SubprogramFlag)).always(), node("unit", 5),
        node("templateParams", 9), node("declaration", 6), node("retainedNodes", 7),
        node("thrownTypes", 10), node("annotations", 11), string("targetFuncName"),
        boolean("keyInstructions"),
    }
    DILexicalBlock { local_scope(1), node("file", 0), LINE, COLUMN }
    DILexicalBlockFile { local_scope(1), node("file", 0), number("discriminator", U32).key() }
    DICommonBlock { node("scope", 0).key(), node("declaration", 1).always(), NAME, node("file", 3), LINE }
    DINamespace { NAME, node("scope", 1).key(), boolean("exportSymbols") }
    DIMacro { word("type", Vocabulary::Macinfo, 0xff).key(), LINE, NAME.required(), string("value") }
    DIMacroFile {
        word("type", Vocabulary::Macinfo, 0xff).or(3).hidden(), LINE, node("file", 0).key(),
        node("nodes", 1),
    }
    DIModule {
        node("scope", 1).key(), NAME.required(), string("configMacros"), string("includePath"),
        string("apinotes"), node("file", 0), LINE, boolean("isDecl"),
    }
    DITemplateTypeParameter { NAME, node("type", 1).key(), boolean("defaulted") }
    DITemplateValueParameter {
        TAG.or(0x30), NAME, node("type", 1), boolean("defaulted"), node("value", 2).key(),
    }
    DIGlobalVariable {
        NAME, string("linkageName"), node("scope", 0).always(), node("file", 2), LINE, node("type", 3),
        boolean("isLocal").always(), boolean("isDefinition").or(1).always(), node("declaration", 6),
        node("templateParams", 7), ALIGN, node("annotations", 8),
    }
    DILocalVariable {
        NAME, number("arg", U16), local_scope(0), node("file", 2), LINE, node("type", 3), FLAGS, ALIGN,
        node("annotations", 4),
    }
    // LLVM leaves these three out when they are empty, and then cannot read its own text.
    DILabel {
        local_scope(0), NAME.always(), node("file", 2).always(), LINE.always(), COLUMN, boolean("isArtificial"),
        number("coroSuspendIdx", U32).or_null(),
    }
    DIGlobalVariableExpression { node("var", 0).required(), node("expr", 1).required() }
    DIObjCProperty {
        NAME, node("file", 1), LINE, string("setter"), string("getter"), number("attributes", U32),
        node("type", 4),
    }
    DIImportedEntity {
        TAG.key(), NAME, node("scope", 0).key(), node("entity", 1), node("file", 3), LINE,
        node("elements", 4),
    }
}

impl NodeKind {
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// The fields in print order.
    pub fn fields(self) -> &'static [FieldSpec] {
        Self::FIELDS[self as usize]
    }

    pub fn field_index(self, name: &str) -> Option<usize> {
        self.fields().iter().position(|spec| spec.name == name)
    }

    /// The indices of the fields that can hold nodes, in a node of `field_count` fields. The order
    /// is that of LLVM's operands, which decides how nodes are numbered.
    pub fn operand_order(self, field_count: usize) -> impl DoubleEndedIterator<Item = usize> {
        let (order, count) = &Self::OPERANDS[self as usize];
        let elements = match self {
            Self::Tuple | Self::DIArgList | Self::GenericDINode => field_count,
            _ => 0,
        };
        order[..*count].iter().map(|&index| usize::from(index)).chain(0..elements)
    }
}
