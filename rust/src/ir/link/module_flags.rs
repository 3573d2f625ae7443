//! Merging the `!llvm.module.flags` of two modules. Each flag is a behaviour, a key and a value.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use crate::ir::*;
use crate::{ensure, error};

const ERROR: u64 = 1;
const WARNING: u64 = 2;
const REQUIRE: u64 = 3;
const OVERRIDE: u64 = 4;
const APPEND: u64 = 5;
const APPEND_UNIQUE: u64 = 6;
const MAX: u64 = 7;
const MIN: u64 = 8;

#[derive(Clone, Copy)]
struct Flag {
    node: Md,
    behaviour: u64,
    key: Md,
    value: Md,
}

impl Context {
    pub(super) fn merge_module_flags(&mut self, ours: &mut Vec<Md>, theirs: &[Md]) -> Result<()> {
        let keyed = |ctx: &Self, node| ctx.flag(node).filter(|flag| flag.behaviour != REQUIRE);
        let mut known: FxHashMap<Md, usize> = ours
            .iter()
            .enumerate()
            .filter_map(|(index, &node)| Some((keyed(self, node)?.key, index)))
            .collect();
        let present: IndexSet<Md> = ours.iter().copied().collect();
        for &node in theirs.iter().filter(|node| !present.contains(*node)) {
            let flag = keyed(self, node);
            match flag.and_then(|flag| Some((*known.get(&flag.key)?, flag))) {
                Some((index, flag)) => {
                    ours[index] = self.merge_flag(self.flag(ours[index]).unwrap_or(flag), flag)?
                }
                None => {
                    known.extend(flag.map(|flag| (flag.key, ours.len())));
                    ours.push(node);
                }
            }
        }
        for requirement in
            ours.iter().filter_map(|&node| self.flag(node)).filter(|flag| flag.behaviour == REQUIRE)
        {
            if let Some(&[Field::Md(key), Field::Md(wanted)]) =
                self.node(requirement.value).map(|node| &*node.fields)
            {
                let value = known.get(&key).and_then(|&index| self.flag(ours[index])).map(|flag| flag.value);
                ensure!(
                    value == Some(wanted),
                    Link,
                    "the module flag ",
                    self.key_text(key),
                    " lacks its required value"
                );
            }
        }
        Ok(())
    }

    fn flag(&self, node: Md) -> Option<Flag> {
        let [Field::Md(behaviour), Field::Md(key), Field::Md(value)] = *self.node(node)?.fields else {
            return None;
        };
        Some(Flag { node, behaviour: self.flag_number(behaviour)?, key, value })
    }

    fn flag_number(&self, md: Md) -> Option<u64> {
        if let Metadata::Value(value) = self[md].content { self.as_int(value)?.to_u64() } else { None }
    }

    fn key_text(&self, key: Md) -> &[u8] {
        if let Metadata::String(text) = &self[key].content { text } else { b"" }
    }

    fn merge_flag(&mut self, ours: Flag, theirs: Flag) -> Result<Md> {
        let (a, b) = (self.flag_number(ours.value), self.flag_number(theirs.value));
        let (shape, value) = match (ours.behaviour, theirs.behaviour) {
            (OVERRIDE, OVERRIDE) | (ERROR, ERROR) if ours.value != theirs.value => {
                return Err(error!(Link, "the module flag ", self.key_text(ours.key), " has two values"));
            }
            (OVERRIDE, _) | (ERROR, ERROR) | (WARNING, WARNING) => return Ok(ours.node),
            (_, OVERRIDE) => return Ok(theirs.node),
            (MAX, MAX | WARNING) | (MIN, MIN | WARNING) | (WARNING, MAX | MIN) => {
                let shape = if ours.behaviour == WARNING { theirs } else { ours };
                (shape, if (a >= b) == (shape.behaviour == MAX) { ours.value } else { theirs.value })
            }
            (APPEND, APPEND) | (APPEND_UNIQUE, APPEND_UNIQUE) => {
                let all = [ours, theirs]
                    .into_iter()
                    .filter_map(|flag| self.node(flag.value))
                    .flat_map(|node| node.fields.clone());
                let fields = if ours.behaviour == APPEND {
                    all.collect()
                } else {
                    IndexSet::<Field>::from_iter(all).into_iter().collect()
                };
                (ours, self.md_node(Node { kind: NodeKind::Tuple, distinct: false, fields }))
            }
            _ => {
                return Err(error!(Link, "the module flag ", self.key_text(ours.key), " has two behaviours"));
            }
        };
        let Some(mut node) = self.node(shape.node).cloned() else { return Ok(shape.node) };
        node.fields[2] = Field::Md(value);
        Ok(self.md_node(node))
    }
}
