//! An input in words, for reports.

use std::fmt::{self, Display, Formatter};

use super::input::{Answer, Base, Contents, Given, Input, ObjectKind, OtherCall, Pointer};
use crate::ir::fold::Scalar;

const SHOWN: usize = 16;

impl Display for Pointer {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match &self.base {
            Base::Null => f.write_str("null"),
            Base::Object(index) => write!(f, "buffer {index}"),
            Base::Global(name) => write!(f, "@{}", name.escape_ascii()),
            Base::Argument(index) => write!(f, "its argument {index}"),
            Base::Local(index) => write!(f, "escaped object {index}"),
        }?;
        if self.offset == 0 { Ok(()) } else { write!(f, "{:+}", self.offset) }
    }
}

impl Display for Given {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Given::Scalar(Scalar::Int(value)) => write!(f, "i{} {}", value.width(), value.to_signed()),
            Given::Scalar(Scalar::Float(value)) => write!(f, "{:?}", value.to_f64()),
            Given::Scalar(Scalar::Poison) => f.write_str("poison"),
            Given::Undef => f.write_str("undef"),
            Given::Pointer(pointer) => pointer.fmt(f),
        }
    }
}

fn listed(items: impl Iterator<Item = String>, separator: &str) -> String {
    let mut items: Vec<_> = items.take(SHOWN + 1).collect();
    if items.len() > SHOWN {
        items[SHOWN] = "...".into();
    }
    items.join(separator)
}

fn describe_contents(contents: &Contents) -> String {
    let bytes = contents.bytes.iter().any(|&byte| byte != 0);
    let bytes = bytes.then(|| listed(contents.bytes.iter().map(|byte| format!("{byte:02x}")), " "));
    let values = listed(contents.values.iter().map(|(offset, given)| format!("{given} at {offset}")), ", ");
    match (bytes, values.is_empty()) {
        (Some(bytes), false) => format!("{values}, and otherwise {bytes}"),
        (Some(bytes), true) => bytes,
        (None, false) => values,
        (None, true) => "zeros".into(),
    }
}

fn describe_answer(answer: &Answer) -> String {
    if answer.never_returns {
        return "never returns, if it may".into();
    }
    let flips =
        (answer.flips != 0).then(|| format!("xors each byte that it may write with {:#04x}", answer.flips));
    let writes = answer.writes.iter().map(|(pointer, given)| format!("stores {given} at {pointer}"));
    let frees = answer.frees.iter().map(|pointer| format!("frees {pointer}, if it may"));
    let result = (!answer.result.is_empty())
        .then(|| format!("returns {}", listed(answer.result.iter().map(Given::to_string), ", ")));
    listed(flips.into_iter().chain(writes).chain(frees).chain(result), "; ")
}

fn describe_call(when: &str, call: &OtherCall) -> String {
    let name = call
        .function
        .as_ref()
        .map_or("the function itself ".into(), |name| format!("@{}", name.escape_ascii()));
    format!("{when}: {name}({})", listed(call.arguments.iter().map(Given::to_string), ", "))
}

impl Input {
    /// A line for each part but the arguments.
    pub fn describe(&self) -> Vec<String> {
        let objects = self.objects.iter().enumerate().map(|(index, object)| {
            let kind = match object.kind {
                ObjectKind::Function => return format!("buffer {index}: an unknown function"),
                ObjectKind::Plain => "",
                ObjectKind::ReadOnly => "read-only ",
                ObjectKind::Heap | ObjectKind::Fresh => "heap ",
            };
            let (size, contents) = (object.contents.bytes.len(), describe_contents(&object.contents));
            format!("buffer {index}: {size} {kind}bytes at {:#x}: {contents}", object.address)
        });
        let variables = self
            .variables
            .iter()
            .map(|(name, it)| format!("@{}: {}", name.escape_ascii(), describe_contents(it)));
        let answers = self.answers.iter().enumerate().filter(|(_, answer)| **answer != Answer::default());
        let answers =
            answers.map(|(turn, answer)| format!("unknown call {turn}: {}", describe_answer(answer)));
        let before = self.calls_before.iter().map(|call| describe_call("called before", call));
        let after = self.calls_after.iter().map(|call| describe_call("called after", call));
        let rounding =
            (self.rounding != Default::default()).then(|| format!("rounding: {:?}", self.rounding));
        objects.chain(variables).chain(rounding).chain(before).chain(answers).chain(after).collect()
    }
}
