//! Specialised metadata nodes, read as `ir::NodeKind`'s table says.

use smallvec::SmallVec;

use crate::ir::metadata::dwarf::Vocabulary;
use crate::ir::*;
use crate::num::Int;
use crate::text::lexer::Kind;
use crate::text::parser::error::{Parsed, fail, shown};
use crate::text::parser::{Parser, literal};

/// `DISPFlagDefinition`
const DEFINITION: u64 = 8;

type Fields = SmallVec<[Field; MAX_FIELDS]>;

impl Parser<'_, '_> {
    /// `!DILocation(line: 1, scope: !0)`
    pub fn specialized_node(&mut self, distinct: bool) -> Parsed<Node> {
        let name = self.take();
        let Some(kind) = NodeKind::from_name(name.text) else {
            return fail(name.start, format!("unknown kind of metadata node `!{}`", shown(name.text)));
        };
        self.expect(Kind::OpenParen)?;
        let fields = match kind {
            NodeKind::DIArgList => {
                return fail(name.start, "a DIArgList may only be an operand in a function");
            }
            NodeKind::DIExpression => self.expression_elements()?,
            _ => self.named_fields(kind, name.start)?,
        };
        let mut node = Node { kind, distinct, fields };
        self.build(name.start, |ctx| ctx.normalize_node(&mut node))?;
        Ok(node)
    }

    fn expression_elements(&mut self) -> Parsed<Box<[Field]>> {
        let mut elements = Vec::new();
        self.list(Kind::CloseParen, |parser| {
            let is_encoding = parser.word().starts_with(Vocabulary::Encoding.prefix().as_bytes());
            let words = if is_encoding { Vocabulary::Encoding } else { Vocabulary::Operation };
            parser.word_or_number(words, u64::MAX).map(|element| elements.push(Field::Int(element)))
        })?;
        Ok(elements.into())
    }

    fn named_fields(&mut self, kind: NodeKind, at: usize) -> Parsed<Box<[Field]>> {
        let specs = kind.fields();
        let mut fields: Fields = specs.iter().map(FieldSpec::absent).collect();
        let mut operands = Vec::new();
        let mut old_flags = DEFINITION;
        // Fields nearly always come in the table's order, so the search starts after the last one.
        let (mut seen, mut next) = (0u32, 0);
        self.list(Kind::CloseParen, |parser| {
            let label = parser.expect_token(Kind::Label)?;
            let found =
                (next..specs.len()).chain(0..next).find(|&index| specs[index].name.as_bytes() == label.text);
            let Some(index) = found else {
                if kind == NodeKind::DISubprogram
                    && parser.old_subprogram_field(label.text, &mut old_flags)?
                {
                    return Ok(());
                }
                return fail(label.start, format!("{} has no field `{}`", kind.name(), shown(label.text)));
            };
            if seen & 1 << index != 0 {
                return fail(label.start, format!("the field `{}` is given twice", specs[index].name));
            }
            (seen, next) = (seen | 1 << index, index + 1);
            let is_blank = match (kind, label.text) {
                (NodeKind::DISubrange, b"count") => parser.at_word("null"),
                (NodeKind::DIGlobalVariable, b"name") => parser.token.text.is_empty(),
                _ => false,
            };
            if is_blank {
                return fail(parser.token.start, "this field may be left out, but not left blank");
            }
            match specs[index].syntax {
                FieldSyntax::Operands => operands = parser.tuple_fields()?,
                syntax => fields[index] = parser.field(syntax)?,
            }
            Ok(())
        })?;
        // `md_node` and pickles may leave out what a label's text must have.
        let is_label_text = kind == NodeKind::DILabel && self.module.is_some() && !self.verbatim;
        let is_required =
            |spec: &FieldSpec| spec.required || (is_label_text && spec.shown == FieldShown::Always);
        if let Some((spec, _)) =
            specs.iter().zip(0..).find(|&(spec, index)| is_required(spec) && seen & 1 << index == 0)
        {
            return fail(at, format!("{} needs the field `{}`", kind.name(), spec.name));
        }
        match kind {
            NodeKind::GenericDINode => {
                fields.pop();
                fields.extend(operands);
            }
            NodeKind::DISubprogram => {
                if let Some(flags @ Field::Null) = kind.field_index("spFlags").map(|index| &mut fields[index])
                {
                    *flags = Field::Int(old_flags);
                }
            }
            _ => {}
        }
        Ok(fields.as_slice().into())
    }

    /// Reads one of the fields that `spFlags` replaced into `flags`, and says whether `name` is one.
    fn old_subprogram_field(&mut self, name: &[u8], flags: &mut u64) -> Parsed<bool> {
        let bit = match name {
            b"isLocal" => 4,
            b"isDefinition" => DEFINITION,
            b"isOptimized" => 16,
            b"virtuality" => {
                *flags |= self.word_or_number(Vocabulary::Virtuality, 2)?;
                return Ok(true);
            }
            _ => return Ok(false),
        };
        *flags = if self.boolean()? { *flags | bit } else { *flags & !bit };
        Ok(true)
    }

    #[inline]
    pub fn field(&mut self, syntax: FieldSyntax) -> Parsed<Field> {
        let is_number = self.at(Kind::Integer);
        let number = match syntax {
            FieldSyntax::Unsigned(most) => self.unsigned(most)?,
            FieldSyntax::Signed => self.number_within(i32::MIN.into(), i32::MAX.into())? as u64,
            FieldSyntax::Bool => self.boolean()?.into(),
            FieldSyntax::Word(words, most) => self.word_or_number(words, most)?,
            FieldSyntax::Flags(words) => {
                let mut flags = self.word_or_number(words, u32::MAX.into())?;
                while self.eat(Kind::Bar) {
                    flags |= self.word_or_number(words, u32::MAX.into())?;
                }
                flags
            }
            FieldSyntax::String | FieldSyntax::OptionalString => {
                let text = self.string()?;
                let is_null = text.is_empty() && syntax == FieldSyntax::String;
                return Ok(if is_null { Field::Null } else { Field::Md(self.ctx.md_string(&text)) });
            }
            FieldSyntax::UnsignedOrNode if is_number => self.unsigned(u64::MAX)?,
            FieldSyntax::SignedOrNode if is_number => self.i64()? as u64,
            FieldSyntax::Bound if is_number => {
                let (at, bound) = (self.token.start, self.i64()?);
                return self.wrapped_integer(at, Int::from_i64(64, bound));
            }
            FieldSyntax::WideInteger => return self.wide_integer(),
            FieldSyntax::NonNullNode if self.at_word("null") => {
                return fail(self.token.start, "this field cannot be null");
            }
            _ => return self.nullable_metadata(),
        };
        Ok(Field::Int(number))
    }

    fn wide_integer(&mut self) -> Parsed<Field> {
        let token = self.expect_token(Kind::Integer)?;
        if let Some(Ok(value)) = literal::small_integer(&token).map(i64::try_from) {
            return Ok(Field::Int(value as u64));
        }
        let value = literal::big_integer(&token);
        let width = u32::try_from(value.bits() + 1).unwrap_or(u32::MAX);
        self.build(token.start, |ctx| ctx.int_type(width.into()))?;
        self.wrapped_integer(token.start, Int::from_bigint(width, &value))
    }

    fn wrapped_integer(&mut self, at: usize, value: Int) -> Parsed<Field> {
        let constant =
            self.build(at, |ctx| ctx.int_type(value.width().into()).map(|ty| ctx.const_int(ty, value)))?;
        Ok(Field::Md(self.ctx.md_value(constant)))
    }

    fn boolean(&mut self) -> Parsed<bool> {
        let value = self.at_word("true");
        if !value && !self.at_word("false") {
            return Err(self.unexpected("`true` or `false`"));
        }
        self.advance();
        Ok(value)
    }

    fn word_or_number(&mut self, words: Vocabulary, most: u64) -> Parsed<u64> {
        if self.at(Kind::Integer) {
            return self.unsigned(most);
        }
        words.value(self.word()).inspect(|_| self.advance()).ok_or_else(|| {
            let examples: Vec<_> = words.words().iter().take(4).map(|&(word, _)| word).collect();
            self.unexpected(&format!("a number or a word such as {}", examples.join(", ")))
        })
    }
}
