//! Parts of the text on their own: a type, an attribute, a metadata node.

use std::io::Write;

use super::attributes::AttributePlace;
use super::error::{Parsed, fail};
use super::{ParseError, Parser, all_or_nothing, located};
use crate::ir::*;
use crate::text::lexer::Kind;
use crate::{ensure, error};

/// What is given for one field of a specialised node.
pub enum FieldInput {
    Null,
    /// A number, `true` or `false`.
    Literal(String),
    /// A string, or words such as `DIFlagPublic | DIFlagVirtual`, as the field takes it.
    Text(Text),
    Md(Md),
}

/// Reads a type. A `%name` in it is one of the context's structs.
pub fn parse_type(ctx: &mut Context, source: &[u8]) -> Result<Type, ParseError> {
    read_fragment(ctx, source, |parser| parser.any_type())
}

/// Reads one attribute, such as `nounwind`, `align 8` or `"key"="value"`. Where it may stand is not checked.
pub fn parse_attribute(ctx: &mut Context, source: &[u8]) -> Result<Attribute> {
    let read = |parser: &mut Parser| {
        let place = match AttrKind::from_name(parser.word()) {
            Some(kind) if kind.fits_function() => AttributePlace::Function,
            Some(kind) if kind.fits_return() => AttributePlace::Return,
            _ => AttributePlace::Parameter,
        };
        parser.attribute(place)?.map_or_else(|| fail(0, ""), Ok)
    };
    read_fragment(ctx, source, read).map_err(|fault| match &*fault.message {
        "" => {
            let valid = AttrKind::ALL.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(", ");
            error!(Value, "unknown attribute ", source, "; expected \"key\"=\"value\" or one of ", valid)
        }
        _ => error!(Value, "in the attribute ", source, ": ", fault.message),
    })
}

/// A specialised node, under the parser's own checks. A field without a name is an element of a
/// `DIExpression`.
pub fn make_node(
    ctx: &mut Context,
    kind: &[u8],
    distinct: bool,
    fields: &[(Option<Text>, FieldInput)],
) -> Result<Md> {
    let known =
        NodeKind::from_name(kind).ok_or_else(|| error!(Value, "unknown kind of metadata node ", kind))?;
    let (mut text, mut references) = ([b"!", kind, b"("].concat(), Vec::new());
    // Null stands for an optional field's default, whatever its syntax.
    let is_optional =
        |name: &Text| known.fields().iter().any(|it| it.name.as_bytes() == &**name && !it.required);
    let is_written = |(name, input): &&(Option<Text>, FieldInput)| {
        !(matches!(input, FieldInput::Null) && name.as_ref().is_some_and(is_optional))
    };
    for (position, (name, input)) in fields.iter().filter(is_written).enumerate() {
        text.extend_from_slice(if position == 0 { b"" } else { b", " });
        let mut syntax = None;
        if let Some(name) = name {
            let spec =
                known.fields().iter().find(|spec| spec.name.as_bytes() == &**name).ok_or_else(|| {
                    let valid = known.fields().iter().map(|spec| spec.name).collect::<Vec<_>>().join(", ");
                    error!(Value, known.name(), " has no field ", &**name, "; expected one of ", valid)
                })?;
            text.extend_from_slice(&[&**name, b": "].concat());
            syntax = Some(spec.syntax);
        }
        match (input, syntax) {
            (FieldInput::Null, _) => text.extend_from_slice(b"null"),
            (FieldInput::Literal(literal), _) => text.extend_from_slice(literal.as_bytes()),
            (FieldInput::Text(words), None | Some(FieldSyntax::Word(..) | FieldSyntax::Flags(_))) => {
                let is_plain = words.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_| ".contains(byte));
                ensure!(is_plain, Value, "expected LLVM's words, got ", &**words);
                text.extend_from_slice(words);
            }
            (FieldInput::Text(string), Some(syntax)) => {
                let is_string = matches!(syntax, FieldSyntax::String | FieldSyntax::OptionalString);
                text.extend_from_slice(if is_string { b"\"" } else { b"!\"" });
                string.iter().for_each(|byte| write!(text, "\\{byte:02X}").expect("a vector grows"));
                text.push(b'"');
            }
            (&FieldInput::Md(md), _) => {
                ctx.check_node_operand(md)?;
                write!(text, "!{}", references.len()).expect("a vector grows");
                references.push(md);
            }
        }
    }
    text.push(b')');
    let read = |parser: &mut Parser| {
        (0..).zip(references).for_each(|(number, md)| parser.metadata.numbered.insert(number, md));
        parser.specialized_node(distinct)
    };
    let node =
        read_fragment(ctx, &text, read).map_err(|fault| error!(Value, known.name(), ": ", fault.message))?;
    Ok(ctx.md_node(node))
}

fn read_fragment<T>(
    ctx: &mut Context,
    source: &[u8],
    read: impl FnOnce(&mut Parser) -> Parsed<T>,
) -> Result<T, ParseError> {
    let whole = |ctx: &mut Context| {
        let mut parser = Parser::new(ctx, source);
        let result = read(&mut parser)?;
        parser.expect(Kind::End).map(|()| result)
    };
    all_or_nothing(ctx, whole).map_err(|fault| located(source, b"<string>", fault))
}
