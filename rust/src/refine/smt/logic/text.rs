//! A formula as SMT-LIB text. Every name in it is a letter and a number.

use std::fmt::{self, Display, Formatter, Write};

use rustc_hash::FxHashSet;

use super::terms::{Binary, Op, Sort, Term};

impl Display for Sort {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Sort::Bool => f.write_str("Bool"),
            Sort::Bits(width) => write!(f, "(_ BitVec {width})"),
            Sort::Float(_) => write!(f, "(_ FloatingPoint {})", indices(*self)),
        }
    }
}

fn indices(sort: Sort) -> String {
    match sort {
        Sort::Float(format) => format!("{} {}", format.bits() - format.precision(), format.precision()),
        Sort::Bits(width) => width.to_string(),
        Sort::Bool => String::new(),
    }
}

/// How other terms refer to it.
impl Display for Term<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.op() {
            Op::Truth(value) => write!(f, "{value}"),
            Op::Number(value) => write!(f, "(_ bv{} {})", value.to_unsigned(), value.width()),
            _ => write!(f, "t{}", self.id),
        }
    }
}

/// Nothing for a constant or a variable.
fn definition(term: Term) -> Option<String> {
    let (operands, sort) = (term.operands(), term.sort());
    let head = match term.op() {
        Op::Truth(_) | Op::Number(_) | Op::Variable(_) => return None,
        Op::Held => return Some(operands[0].to_string()),
        Op::Apply(function) if operands.is_empty() => return Some(format!("f{function}")),
        Op::Apply(function) => format!("f{function}"),
        Op::Not => if sort == Sort::Bool { "not" } else { "bvnot" }.into(),
        Op::And => "and".into(),
        Op::Or => "or".into(),
        Op::Ite => "ite".into(),
        Op::Equal => "=".into(),
        Op::Binary(op) => binary_name(op).into(),
        Op::Less { signed } => if signed { "bvslt" } else { "bvult" }.into(),
        Op::ProductOverflows { signed } => if signed { "bvsmulo" } else { "bvumulo" }.into(),
        Op::Extract { low } => format!("(_ extract {} {low})", low + term.width() - 1),
        Op::Concat => "concat".into(),
        Op::SignExtend => format!("(_ sign_extend {})", term.width() - operands[0].width()),
        Op::FromBits => format!("(_ to_fp {})", indices(sort)),
        Op::ToBits => {
            return Some(format!("(ite (fp.isNaN {}) {} b{})", operands[0], operands[1], operands[0].id));
        }
        Op::Float(name) => name.into(),
        Op::Convert(name, rounding) => format!("(_ {name} {}) {rounding}", indices(sort)),
    };
    Some(operands.iter().fold(format!("({head}"), |text, operand| format!("{text} {operand}")) + ")")
}

fn binary_name(op: Binary) -> &'static str {
    match op {
        Binary::Add => "bvadd",
        Binary::Sub => "bvsub",
        Binary::Mul => "bvmul",
        Binary::UDiv => "bvudiv",
        Binary::SDiv => "bvsdiv",
        Binary::URem => "bvurem",
        Binary::SRem => "bvsrem",
        Binary::Shl => "bvshl",
        Binary::LShr => "bvlshr",
        Binary::AShr => "bvashr",
        Binary::And => "bvand",
        Binary::Or => "bvor",
        Binary::Xor => "bvxor",
    }
}

/// SMT-LIB has no way from a float to its bits, so they are a variable, of which this holds.
fn has_bits(float: Term) -> String {
    format!("(= ((_ to_fp {}) b{}) {float})", indices(float.sort()), float.id)
}

/// The commands that assert `formula` and define `watched`, and the terms among those that have a value.
///
/// The groups of `bound` variables are quantified in turn: for all, there is, for all.
pub(super) fn script<'t>(
    formula: Term<'t>,
    bound: &[Vec<Term<'t>>],
    watched: &[Term<'t>],
) -> Result<(String, Vec<Term<'t>>), fmt::Error> {
    let all = formula.terms.walk(&[&[formula], watched].concat(), |_| true);
    let mut quantified: FxHashSet<Term> = bound.iter().flatten().copied().collect();
    let (mut text, mut lets, mut closing) = (String::new(), String::new(), 0);
    let (mut functions, mut floats, mut inner_floats) =
        (FxHashSet::default(), FxHashSet::default(), Vec::new());
    for &term in &all {
        let operands = term.operands();
        match term.op() {
            Op::Apply(function) if functions.insert(function) => {
                let sorts: Vec<_> = operands.iter().map(|it| it.sort().to_string()).collect();
                writeln!(text, "(declare-fun f{function} ({}) {})", sorts.join(" "), term.sort())?;
            }
            Op::ToBits if floats.insert(operands[0]) => match operands[0] {
                float if quantified.contains(&float) => inner_floats.push(float),
                float => writeln!(
                    text,
                    "(declare-const b{} {})(assert {})",
                    float.id,
                    term.sort(),
                    has_bits(float)
                )?,
            },
            Op::Variable(_) if !quantified.contains(&term) => {
                writeln!(text, "(declare-const {term} {})", term.sort())?;
            }
            _ => {}
        }
        let Some(definition) = definition(term) else { continue };
        if operands.iter().any(|it| quantified.contains(it)) {
            quantified.insert(term);
            writeln!(lets, "(let (({term} {definition}))")?;
            closing += 1;
        } else {
            writeln!(text, "(define-fun {term} () {} {definition})", term.sort())?;
        }
    }
    text += "(assert ";
    let mut quantify = |word: &str, variables: String| {
        closing += usize::from(!variables.is_empty());
        if variables.is_empty() { Ok(()) } else { write!(text, "({word} ({variables}) ") }
    };
    for (group, word) in bound.iter().zip(["forall", "exists"].iter().cycle()) {
        quantify(word, group.iter().map(|it| format!("({it} {})", it.sort())).collect())?;
    }
    quantify(
        "forall",
        inner_floats.iter().map(|it| format!("(b{} {})", it.id, Sort::Bits(it.width()))).collect(),
    )?;
    let body =
        inner_floats.iter().fold(formula.to_string(), |body, &it| format!("(=> {} {body})", has_bits(it)));
    writeln!(text, "{lets}{body}{})", ")".repeat(closing))?;

    let has_floats = all.iter().any(|it| matches!(it.sort(), Sort::Float(_)));
    let logic = match (quantified.is_empty(), functions.is_empty(), has_floats) {
        (true, true, false) => "QF_BV",
        (true, false, false) => "QF_UFBV",
        (true, true, true) => "QF_BVFP",
        (false, true, false) => "BV",
        _ => "ALL",
    };
    let mut valued = watched.to_vec();
    for &term in all.iter().filter(|it| !quantified.contains(it)) {
        if matches!(term.op(), Op::Variable(_) | Op::Apply(_)) {
            valued.push(term);
            valued.extend(term.operands());
        }
    }
    valued.retain(|it| !matches!(it.op(), Op::Truth(_) | Op::Number(_)) && !quantified.contains(it));
    valued.sort_unstable_by_key(|it| it.id);
    valued.dedup();
    Ok((format!("(set-logic {logic})\n{text}"), valued))
}
