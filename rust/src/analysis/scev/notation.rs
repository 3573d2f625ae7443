//! Expressions in LLVM's notation, such as `{0,+,4}<nuw><%loop>`.

use super::{Kind, Scev, Sign, Solver};
use crate::ir::{Type, Value};

/// What only the printer can spell.
pub enum Named {
    /// As an operand without its type: `%x`.
    Value(Value),
    Type(Type),
}

impl Solver<'_> {
    pub fn notation(&self, e: Scev, spell: &mut impl FnMut(Named) -> String) -> String {
        let parts: Vec<String> = self.operands(e).iter().map(|&it| self.notation(it, spell)).collect();
        let infix = |word: &str| format!("({})", parts.join(&format!(" {word} ")));
        let flags = || {
            let wrap = self.wrap(e);
            match (wrap.unsigned, wrap.signed) {
                (true, true) => "<nuw><nsw>",
                (true, false) => "<nuw>",
                (false, true) => "<nsw>",
                (false, false) if wrap.unsigned_by_signed_step => "<nw>",
                (false, false) => "",
            }
        };
        let mut cast = |word: &str| {
            let from = self.operand(e, 0);
            let ty =
                self.pointer_type(from).map_or(format!("i{}", self.bits(from)), |it| spell(Named::Type(it)));
            format!("({word} {ty} {} to i{})", parts[0], self.bits(e))
        };
        match self.kind(e) {
            Kind::Constant(_) | Kind::CouldNotCompute => match self.as_constant(e) {
                Some(value) if value.width() == 1 => value.is_one().to_string(),
                Some(value) => value.to_signed().to_string(),
                None => "***COULDNOTCOMPUTE***".into(),
            },
            Kind::Truncate => cast("trunc"),
            Kind::Extend(Sign::Unsigned) => cast("zext"),
            Kind::Extend(Sign::Signed) => cast("sext"),
            Kind::PtrToInt => cast("ptrtoint"),
            Kind::Add => infix("+") + flags(),
            Kind::Mul => infix("*") + flags(),
            Kind::UDiv => infix("/u"),
            Kind::Max(Sign::Unsigned) => infix("umax"),
            Kind::Max(Sign::Signed) => infix("smax"),
            Kind::Min(Sign::Unsigned) => infix("umin"),
            Kind::Min(Sign::Signed) => infix("smin"),
            Kind::AddRec(l) => {
                let header = spell(Named::Value(self.loops.header(l).into()));
                format!("{{{}}}{}<{header}>", parts.join(",+,"), flags())
            }
            Kind::Unknown(value) => spell(Named::Value(value)),
        }
    }
}
