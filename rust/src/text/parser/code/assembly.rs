//! Inline assembly, and the check that its constraints agree with its type.

use crate::ir::*;
use crate::text::lexer::Kind;
use crate::text::parser::Parser;
use crate::text::parser::error::{Parsed, fault};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Constraint {
    Output,
    /// Written through a pointer, which is an argument.
    IndirectOutput,
    Input,
    Label,
    Clobber,
}

/// `earlier` are the constraints before it, one of which an input may be tied to by number.
fn constraint(text: &[u8], earlier: &[Constraint]) -> Option<Constraint> {
    let (kind, mut codes) = match text {
        [b'~', codes @ ..] if codes.starts_with(b"{") => (Constraint::Clobber, codes),
        [b'~', ..] => return None,
        [b'=', b'*', codes @ ..] => (Constraint::IndirectOutput, codes),
        [b'=', codes @ ..] => (Constraint::Output, codes),
        [b'!', codes @ ..] => (Constraint::Label, codes),
        [b'*', codes @ ..] | codes => (Constraint::Input, codes),
    };
    let is_output = |kind| matches!(kind, Constraint::Output | Constraint::IndirectOutput);
    while let [modifier @ (b'&' | b'%'), rest @ ..] = codes {
        if *modifier == b'&' && !is_output(kind) {
            return None;
        }
        codes = rest;
    }
    let digits = codes.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let is_valid = match codes {
        [] | [b'#' | b'*', ..] => false,
        [b'{', ..] => codes.contains(&b'}'),
        _ if digits > 0 => {
            let tied: usize = str::from_utf8(&codes[..digits]).ok()?.parse().ok()?;
            kind == Constraint::Input && is_output(*earlier.get(tied)?)
        }
        _ => true,
    };
    is_valid.then_some(kind)
}

pub(crate) fn check_constraints(
    ctx: &Context,
    text: &[u8],
    signature: &Signature,
) -> Result<(), &'static str> {
    use Constraint::*;
    let mut all = Vec::new();
    let mut counts = [0; 5];
    for text in text.split(|&byte| byte == b',').filter(|_| !text.is_empty()) {
        let kind = constraint(text, &all).ok_or("a constraint is malformed")?;
        let must_follow: &[Constraint] = match kind {
            Output | IndirectOutput => &[Input, Label, Clobber],
            Input | Label => &[Clobber],
            Clobber => &[],
        };
        if must_follow.iter().any(|&later| counts[later as usize] > 0) {
            return Err("outputs come first among the constraints, and clobbers last");
        }
        counts[kind as usize] += 1;
        all.push(kind);
    }
    let fields = ctx.struct_body(signature.ret).map(|body| body.fields.len());
    let result_fits = match counts[Output as usize] {
        0 => signature.ret == Type::VOID,
        1 => fields.is_none(),
        outputs => fields == Some(outputs),
    };
    if signature.vararg {
        Err("it cannot be variadic")
    } else if !result_fits {
        Err("the result must be void for no output, no struct for one, and a struct of them all for more")
    } else if signature.params.len() != counts[Input as usize] + counts[IndirectOutput as usize] {
        Err("it takes one argument for each input and indirect output")
    } else {
        Ok(())
    }
}

impl Parser<'_, '_> {
    /// What follows the word `asm`. Its type is not known until the arguments are read.
    pub fn assembly(&mut self) -> Parsed<InlineAsm> {
        let [side_effects, align_stack, intel_dialect, unwinds] =
            ["sideeffect", "alignstack", "inteldialect", "unwind"].map(|word| self.eat_word(word));
        let assembly = self.string()?.into();
        self.expect(Kind::Comma)?;
        let constraints = self.string()?.into();
        Ok(InlineAsm {
            function_type: Type::VOID,
            assembly,
            constraints,
            side_effects,
            align_stack,
            intel_dialect,
            unwinds,
        })
    }

    pub(super) fn typed_assembly(&mut self, at: usize, asm: InlineAsm, function_type: Type) -> Parsed<Value> {
        if let Some(signature) = self.ctx.signature(function_type) {
            check_constraints(self.ctx, &asm.constraints, signature)
                .map_err(|problem| fault(at, format!("inline asm: {problem}")))?;
        }
        Ok(self.ctx.inline_asm(InlineAsm { function_type, ..asm }))
    }
}
