//! Replacing every use of a value, in instructions, globals, constants and metadata.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ensure;
use crate::ir::*;

impl Context {
    /// For a value that no constant is built on, such as an instruction or an argument. Checks nothing.
    #[inline]
    pub fn replace_uses(&mut self, from: impl Into<Value>, to: impl Into<Value>) {
        let (from, to) = (from.into(), to.into());
        if from != to {
            while let Some(slot) = self.first_use(from) {
                self.set_use(slot, to);
            }
            self.redirect_metadata(from, to);
        }
    }

    /// For values of any kind, all at once. Constants built on them are rebuilt and the old ones destroyed.
    /// The types must match. A failure changes nothing.
    pub fn replace_all_uses(&mut self, pairs: &[(Value, Value)]) -> Result<()> {
        let mut pairs: Vec<(Value, Value)> = pairs.iter().copied().filter(|(from, to)| from != to).collect();
        let outdated = self.constants_built_on(pairs.iter().map(|&(from, _)| from));
        let doomed: FxHashSet<Value> = outdated.iter().map(|&it| it.into()).collect();
        for &(from, to) in &pairs {
            ensure!(
                !doomed.contains(&to),
                Value,
                "cannot replace ",
                from,
                " with ",
                to,
                ", which is built on it"
            );
            let fits = to.is_constant()
                || to.as_block().is_some()
                || self.users(from).all(|it| it.as_inst().is_some());
            ensure!(fits, Value, "a constant or global uses ", from, ", so expected a constant, got ", to);
        }
        self.atomically(|ctx| {
            let mut new: FxHashMap<Value, Value> = pairs.iter().copied().collect();
            for &old in &outdated {
                let operands: Vec<_> =
                    ctx.constant_operands(old).iter().map(|it| *new.get(it).unwrap_or(it)).collect();
                let rebuilt = ctx.rebuild_constant(ctx[old].kind.clone(), ctx[old].ty, &operands)?;
                new.insert(old.into(), rebuilt);
                pairs.push((old.into(), rebuilt));
            }
            for &(from, to) in &pairs {
                let slots: Vec<Use> =
                    ctx.uses(from).filter(|&slot| ctx.user(slot).as_constant().is_none()).collect();
                slots.into_iter().for_each(|slot| ctx.set_use(slot, to));
                ctx.redirect_metadata(from, to);
            }
            // Folding can give back an outdated constant, which is then in use again.
            for &old in outdated.iter().rev() {
                if !ctx.is_used(old) {
                    ctx.delete_constant(old);
                }
            }
            Ok(())
        })
    }

    /// Every constant that holds one of `roots` at any depth, each after those that it is built on.
    pub fn constants_built_on(&self, roots: impl IntoIterator<Item = Value>) -> Vec<Constant> {
        let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
        roots.into_iter().for_each(|root| self.visit_constant_users(root, &mut seen, &mut order));
        order.reverse();
        order
    }

    /// Recurses no deeper than constants nest.
    fn visit_constant_users(&self, value: Value, seen: &mut FxHashSet<Constant>, order: &mut Vec<Constant>) {
        for user in self.users(value).filter_map(Value::as_constant) {
            if seen.insert(user) {
                self.visit_constant_users(user.into(), seen, order);
                order.push(user);
            }
        }
    }
}
