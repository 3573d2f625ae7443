//! Debug-info nodes, each by itself: its tag, and the kinds of node in its fields.

use crate::ir::NodeKind::*;
use crate::ir::metadata::dwarf::Vocabulary;
use crate::ir::*;
use crate::verify::Verifier;

#[rustfmt::skip]
const SCOPES: &[NodeKind] = &[
    DIBasicType, DIFixedPointType, DIStringType, DIDerivedType, DISubrangeType, DICompositeType, DISubroutineType,
    DIFile, DICompileUnit, DINamespace, DIModule, DICommonBlock, DISubprogram, DILexicalBlock, DILexicalBlockFile,
];
const TYPES: &[NodeKind] = SCOPES.split_at(7).0;
const LOCAL_SCOPES: &[NodeKind] = SCOPES.split_at(12).1;
const COMPUTED: &[NodeKind] = &[DILocalVariable, DIGlobalVariable, DIExpression];
const TEMPLATE_PARAMETERS: &[NodeKind] = &[DITemplateTypeParameter, DITemplateValueParameter];

const CONFLICTING_FLAGS: [[&str; 2]; 2] = [
    ["DIFlagLValueReference", "DIFlagRValueReference"],
    ["DIFlagTypePassByValue", "DIFlagTypePassByReference"],
];

/// What a field that is not null must hold.
#[derive(Clone, Copy)]
enum WantedNode {
    Anything,
    Node(&'static [NodeKind]),
    NumberOrNode(&'static [NodeKind]),
    /// Any node but a tuple, an expression, a location or a macro.
    Entity,
    AnyTuple,
    ListOf(&'static [NodeKind]),
    /// A list of types, where null is `void`.
    Signature,
}

fn wanted(kind: NodeKind, field: &str) -> WantedNode {
    use WantedNode::{AnyTuple, Anything, Entity, ListOf, Node, NumberOrNode, Signature};
    match (kind, field) {
        (DILabel | DILocalVariable | DILocation | DILexicalBlock | DILexicalBlockFile, "scope") => {
            Node(LOCAL_SCOPES)
        }
        (DIModule, "scope" | "file") | (DINamespace | DICommonBlock | DIImportedEntity, "file") => Anything,
        (DILexicalBlock | DILexicalBlockFile, "file") | (DITemplateValueParameter, "value") => Anything,
        (DISubrangeType, "scope" | "file") => Anything,
        (_, "scope") => Node(SCOPES),
        (_, "file") => Node(&[DIFile]),
        (DISubprogram, "type") => Node(&[DISubroutineType]),
        (_, "type" | "baseType" | "vtableHolder" | "containingType") => Node(TYPES),
        (_, "inlinedAt") => Node(&[DILocation]),
        (DIGenericSubrange, _) => Node(COMPUTED),
        (DISubrangeType, "lowerBound" | "upperBound" | "stride") => {
            NumberOrNode(&[DILocalVariable, DIGlobalVariable, DIExpression, DIDerivedType])
        }
        (_, "count" | "lowerBound" | "upperBound" | "stride" | "bias") => NumberOrNode(COMPUTED),
        (DIBasicType | DIFixedPointType | DISubrangeType, "size") => NumberOrNode(&[]),
        (DIDerivedType | DICompositeType, "size") => NumberOrNode(COMPUTED),
        (DICompositeType, "elements") => AnyTuple,
        (DICompositeType | DISubprogram, "templateParams") => ListOf(TEMPLATE_PARAMETERS),
        (_, "discriminator") | (DIGlobalVariable, "declaration") => Node(&[DIDerivedType]),
        (DISubprogram, "declaration") => Node(&[DISubprogram]),
        (DICommonBlock, "declaration") => Node(&[DIGlobalVariable]),
        (_, "types") => Signature,
        (_, "enums") => ListOf(&[DICompositeType]),
        (_, "retainedTypes") => ListOf(SCOPES),
        (_, "globals") => ListOf(&[DIGlobalVariableExpression]),
        (_, "imports") => ListOf(&[DIImportedEntity]),
        (_, "macros" | "nodes") => ListOf(&[DIMacro, DIMacroFile]),
        (_, "retainedNodes") => ListOf(&[DILocalVariable, DILabel, DIImportedEntity]),
        (_, "thrownTypes") => ListOf(TYPES),
        (_, "unit") => Node(&[DICompileUnit]),
        (_, "var") => Node(&[DIGlobalVariable]),
        (_, "expr") => Node(&[DIExpression]),
        (_, "entity") => Entity,
        _ => Anything,
    }
}

/// The tags that a kind may have, without `DW_TAG_`. `None` if it has any.
#[rustfmt::skip]
fn tags(kind: NodeKind) -> Option<&'static [&'static str]> {
    Some(match kind {
        DIBasicType => &["base_type", "unspecified_type", "string_type"],
        DIFixedPointType => &["base_type"],
        DIStringType => &["string_type"],
        DIDerivedType => &[
            "typedef", "pointer_type", "ptr_to_member_type", "reference_type", "rvalue_reference_type", "const_type",
            "immutable_type", "volatile_type", "restrict_type", "atomic_type", "LLVM_ptrauth_type", "member",
            "variable", "inheritance", "friend", "set_type", "template_alias",
        ],
        DICompositeType => &[
            "array_type", "structure_type", "union_type", "enumeration_type", "class_type", "variant_part", "variant",
            "namelist",
        ],
        DITemplateValueParameter => &["template_value_parameter", "GNU_template_template_param", "GNU_template_parameter_pack"],
        DIImportedEntity => &["imported_module", "imported_declaration"],
        _ => return None,
    })
}

impl Node {
    fn tag(&self) -> &'static str {
        let word = self.field("tag").int().and_then(|tag| Vocabulary::Tag.word(tag));
        word.map_or("", |word| &word[Vocabulary::Tag.prefix().len()..])
    }

    fn has_flag(&self, word: &str) -> bool {
        let (name, words) = match word.starts_with(Vocabulary::Flag.prefix()) {
            true => ("flags", Vocabulary::Flag),
            false => ("spFlags", Vocabulary::SubprogramFlag),
        };
        self.field(name)
            .int()
            .zip(words.value(word.as_bytes()))
            .is_some_and(|(flags, mask)| flags & mask != 0)
    }

    fn is_definition(&self) -> bool {
        self.has_flag("DISPFlagDefinition")
    }
}

impl<'a> Verifier<'a> {
    /// The node in a field, if it is of one of these kinds.
    pub(super) fn node_among(&self, field: Field, kinds: &[NodeKind]) -> Option<&'a Node> {
        self.ctx.node(field.md()?).filter(|node| kinds.contains(&node.kind))
    }

    pub(super) fn check_debug_node(&mut self, md: Md, node: &Node) -> Result<()> {
        if node.kind == DICompileUnit {
            self.compile_units.push(md);
        }
        let outcome = self.check_fields(node).and_then(|()| self.check_relations(node));
        outcome.and_then(|()| self.check_retained(md, node)).map_err(|error| {
            let name = self
                .string(node.field("name"))
                .map(|name| format!("(name: {:?})", String::from_utf8_lossy(name)));
            error.within(format!("!{}{}", node.kind.name(), name.unwrap_or_default()))
        })
    }

    /// What a subprogram retains lies within it.
    fn check_retained(&mut self, md: Md, node: &Node) -> Result<()> {
        if node.kind == DISubprogram {
            for retained in
                self.tuple(node.field("retainedNodes")).into_iter().flatten().filter_map(|it| it.md())
            {
                require!(
                    self.subprogram_of(retained) == Some(md),
                    "it retains a node whose scope lies outside it"
                );
            }
        }
        Ok(())
    }

    /// Of a location, variable, label or local scope.
    pub(super) fn subprogram_of(&mut self, md: Md) -> Option<Md> {
        let ctx = self.ctx;
        self.scopes.end(md, |md| ctx.node(md).filter(|node| node.kind != DISubprogram)?.field("scope").md())
    }

    fn check_fields(&self, node: &Node) -> Result<()> {
        if let Some(tags) = tags(node.kind) {
            require!(tags.contains(&node.tag()), "its tag must be one of {}", tags.join(", "));
        }
        for (spec, &field) in node.kind.fields().iter().zip(&node.fields) {
            require!(
                field != Field::Null || spec.syntax != FieldSyntax::NonNullNode,
                "{} cannot be null",
                spec.name
            );
            let is_fit = field.md().is_none() || self.is_wanted(field, wanted(node.kind, spec.name));
            require!(is_fit, "{} holds the wrong kind of metadata", spec.name);
        }

        if matches!(node.kind, DICompositeType | DISubroutineType | DISubprogram) {
            for [first, second] in CONFLICTING_FLAGS {
                require!(
                    !(node.has_flag(first) && node.has_flag(second)),
                    "{} conflicts with {}",
                    first,
                    second
                );
            }
        }
        Ok(())
    }

    fn is_wanted(&self, field: Field, wanted: WantedNode) -> bool {
        let is_among = |field, kinds| self.node_among(field, kinds).is_some();
        match wanted {
            WantedNode::Anything => true,
            WantedNode::Node(kinds) => is_among(field, kinds),
            WantedNode::NumberOrNode(kinds) => is_among(field, kinds) || self.wrapped(field).is_some(),
            WantedNode::Entity => {
                let others = [
                    Tuple,
                    DIExpression,
                    DIAssignID,
                    DILocation,
                    DIMacro,
                    DIMacroFile,
                    DIGlobalVariableExpression,
                ];
                is_among(field, NodeKind::ALL) && self.node_among(field, &others).is_none()
            }
            WantedNode::AnyTuple => self.tuple(field).is_some_and(|it| !it.contains(&Field::Null)),
            WantedNode::ListOf(kinds) => {
                self.tuple(field).is_some_and(|it| it.iter().all(|&it| is_among(it, kinds)))
            }
            WantedNode::Signature => self
                .tuple(field)
                .is_some_and(|it| it.iter().all(|&it| it == Field::Null || is_among(it, TYPES))),
        }
    }

    /// The rules that join several fields.
    fn check_relations(&self, node: &Node) -> Result<()> {
        match node.kind {
            DIExpression => {
                require!(di_expression::is_valid(&node.fields), "its operations are not valid");
            }
            DILocation | DILexicalBlock | DILexicalBlockFile => {
                let subprogram = self.node_among(node.field("scope"), &[DISubprogram]);
                require!(subprogram.is_none_or(Node::is_definition), "its scope is a declaration");
                let lacks_line = node.kind == DILexicalBlock && node.field("line") == Field::Int(0);
                require!(!lacks_line || node.field("column") == Field::Int(0), "it has a column but no line");
            }
            DISubrange | DIGenericSubrange => {
                require!(
                    !node.has("count") || !node.has("upperBound"),
                    "it has both a count and an upperBound"
                );
                if node.kind == DIGenericSubrange {
                    require!(
                        node.has("lowerBound") && node.has("stride"),
                        "it needs a lowerBound and a stride"
                    );
                }
            }
            DIDerivedType => self.check_derived(node)?,
            DIFixedPointType => {
                let encoding = node.field("encoding").int().and_then(|it| Vocabulary::Encoding.word(it));
                require!(
                    encoding.is_some_and(|it| it.ends_with("signed_fixed")),
                    "its encoding must be a fixed-point one"
                );
            }
            DICompositeType => self.check_composite(node)?,
            DIFile => {
                let digits =
                    node.field("checksumkind").int().and_then(|kind| [0, 32, 40, 64].get(kind as usize));
                let is_fit = self
                    .string(node.field("checksum"))
                    .is_none_or(|text| Some(&text.len()) == digits && text.iter().all(u8::is_ascii_hexdigit));
                require!(is_fit, "its checksum is not one of its kind");
            }
            DICompileUnit => {
                let file = self.node_among(node.field("file"), &[DIFile]);
                require!(node.distinct, "it must be distinct");
                require!(file.is_some_and(|it| it.has("filename")), "its file needs a name");
                let listed = |name| {
                    self.tuple(node.field(name))
                        .into_iter()
                        .flatten()
                        .filter_map(|&it| self.node_among(it, SCOPES))
                };
                require!(
                    listed("enums").all(|it| it.tag() == "enumeration_type"),
                    "enums lists only enumerations"
                );
                let is_retainable =
                    |it: &Node| TYPES.contains(&it.kind) || it.kind == DISubprogram && !it.is_definition();
                require!(
                    listed("retainedTypes").all(is_retainable),
                    "retainedTypes lists only types and declarations"
                );
            }
            DISubprogram => {
                require!(
                    node.has("file") || node.field("line") == Field::Int(0),
                    "it has a line but no file"
                );
                let declaration = self.node_among(node.field("declaration"), &[DISubprogram]);
                require!(!declaration.is_some_and(Node::is_definition), "its declaration is a definition");
                if node.is_definition() {
                    require!(node.distinct && node.has("unit"), "a definition is distinct and has a unit");
                } else {
                    let is_plain = !node.has("unit")
                        && declaration.is_none()
                        && !node.has_flag("DIFlagAllCallsDescribed");
                    require!(is_plain, "unit, declaration and DIFlagAllCallsDescribed are for definitions");
                }
            }
            DIMacro => {
                let is_fit = matches!(node.field("type"), Field::Int(1 | 2)) && node.has("name");
                require!(is_fit, "it must define or undefine a name");
            }
            DIMacroFile => {
                require!(node.field("type") == Field::Int(3), "its type must be DW_MACINFO_start_file");
            }
            DIModule => {
                require!(node.has("name"), "it needs a name");
            }
            DIGlobalVariable => {
                require!(
                    node.has("type") || node.field("isDefinition") == Field::Int(0),
                    "a definition needs a type"
                );
            }
            DILocalVariable => {
                let is_function = self.node_among(node.field("type"), &[DISubroutineType]).is_some();
                require!(!is_function, "its type cannot be that of a subroutine");
            }
            DIGlobalVariableExpression => {
                require!(node.has("var"), "it needs a variable");
                self.check_fragment(node.field("var"), node.field("expr"))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn check_derived(&self, node: &Node) -> Result<()> {
        let is_address = matches!(node.tag(), "pointer_type" | "reference_type" | "rvalue_reference_type");
        require!(
            is_address || !node.has("dwarfAddressSpace"),
            "dwarfAddressSpace is for pointers and references"
        );
        require!(
            node.tag() != "variable" || node.has_flag("DIFlagStaticMember"),
            "a variable must be a static member"
        );
        let extra = node.field("extraData");
        let is_fit = match node.tag() {
            _ if extra == Field::Null => true,
            "ptr_to_member_type" => self.node_among(extra, TYPES).is_some(),
            "template_alias" => self.is_wanted(extra, WantedNode::ListOf(TEMPLATE_PARAMETERS)),
            "inheritance" | "member" | "variable" => {
                self.is_wanted(extra, WantedNode::NumberOrNode(&[DIObjCProperty]))
                    || self.string(extra).is_some()
                    || matches!(self.tuple(extra), Some(&[only]) if self.wrapped(only).is_some())
            }
            _ => true,
        };
        require!(is_fit, "extraData holds the wrong kind of metadata");
        if let Some(base) =
            self.node_among(node.field("baseType"), TYPES).filter(|_| node.tag() == "set_type")
        {
            let encoding = base.field("encoding").int().and_then(|it| Vocabulary::Encoding.word(it));
            let is_integer = encoding
                .is_some_and(|it| ["signed", "signed_char", "boolean"].iter().any(|end| it.ends_with(end)));
            require!(
                is_integer || base.kind == DISubrangeType || base.tag() == "enumeration_type",
                "a set holds integers, enumerators or a subrange"
            );
        }
        Ok(())
    }

    fn check_composite(&self, node: &Node) -> Result<()> {
        let is_array = node.tag() == "array_type";
        for name in ["dataLocation", "associated", "allocated", "rank"] {
            require!(is_array || !node.has(name), "{} is for arrays", name);
        }
        require!(!is_array || node.has("baseType"), "an array needs a baseType");
        require!(
            node.tag() == "variant_part" || !node.has("discriminator"),
            "discriminator is for variant parts"
        );
        require!(!node.has_flag("DIFlagReservedBit4"), "DIFlagReservedBit4 has no meaning");
        if node.has_flag("DIFlagVector") {
            let elements = self.tuple(node.field("elements"));
            let is_fit = matches!(elements, Some(&[only]) if self.node_among(only, &[DISubrange, DISubrangeType]).is_some());
            require!(is_fit, "a vector has one subrange");
        }
        Ok(())
    }

    /// A fragment is a true part of its variable, where that has a known size.
    pub(super) fn check_fragment(&self, variable: Field, expression: Field) -> Result<()> {
        let fragment =
            self.node_among(expression, &[DIExpression]).and_then(|it| di_expression::fragment(&it.fields));
        let Some((offset, size)) = fragment else { return Ok(()) };
        let ty = self.node_among(variable, COMPUTED).and_then(|it| self.node_among(it.field("type"), TYPES));
        let base =
            |ty: &&Node| self.node_among(ty.field("baseType"), TYPES).filter(|_| ty.kind == DIDerivedType);
        let mut types = std::iter::successors(ty, base).take(MAX_DEPTH as usize);
        if let Some(whole) = types.find_map(|ty| ty.field("size").int().filter(|&it| it != 0)) {
            let is_part = offset.saturating_add(size) <= whole && size != whole;
            require!(is_part, "{} bits at {} are no fragment of a variable of {}", size, offset, whole);
        }
        Ok(())
    }
}
