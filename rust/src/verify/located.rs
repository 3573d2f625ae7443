//! A text's faults with the places where they are written, for the command line.

use super::{Diagnostic, describe, verify_module};
use crate::ir::Value;
use crate::text::{ParseError, ParseOptions, Positions, parse_fresh};

/// Finding a line takes a pass over the text, so only this many faults get one.
const MAX_FAULTS: usize = 100;

/// The parser's error, or else the verifier's, in the order of the text. None means that it is valid.
pub fn verify_text(source: &[u8], file: &[u8]) -> Vec<ParseError> {
    let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    let mut positions = Positions::default();
    let (ctx, module) =
        match parse_fresh(source, ParseOptions { file, verbatim: false, positions: Some(&mut positions) }) {
            Ok(parsed) => parsed,
            Err(error) => return vec![error],
        };
    let offset = |Diagnostic { place, .. }: &Diagnostic| {
        let values =
            [place.inst.map(Value::from), place.block.map(Value::from), place.global.map(Value::from)];
        values.iter().flatten().find_map(|value| positions.get(value).copied())
    };
    let mut diagnostics = verify_module(&ctx, module);
    diagnostics.sort_by_key(offset);
    let left_out = diagnostics.split_off(diagnostics.len().min(MAX_FAULTS)).len();
    let locate = |offset: Option<usize>, message| match offset {
        Some(offset) => ParseError::at(source, file, offset, message),
        None => ParseError { excerpt: String::new(), ..ParseError::at(source, file, 0, message) },
    };
    let described = diagnostics.iter().zip(describe(&ctx, &diagnostics));
    let faults = described.map(|(diagnostic, description)| locate(offset(diagnostic), description.message));
    faults
        .chain((left_out > 0).then(|| locate(None, format!("{left_out} more faults are not shown"))))
        .collect()
}
