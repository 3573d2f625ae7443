//! A `using` inside a function was listed by the compile unit until LLVM 17. Now the function retains it.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::*;

/// The subprogram around a local scope. `known` keeps all walks together linear.
fn subprogram_around(ctx: &Context, scope: Md, known: &mut FxHashMap<Md, Option<Md>>) -> Option<Md> {
    let (mut path, mut next) = (Vec::new(), Some(scope));
    let found = loop {
        let Some((md, node)) = next.and_then(|md| Some((md, ctx.node(md)?))) else { break None };
        match (node.kind, known.get(&md)) {
            (_, Some(&found)) => break found,
            (NodeKind::DISubprogram, _) => break Some(md),
            (NodeKind::DILexicalBlock | NodeKind::DILexicalBlockFile, _) => next = node.field("scope").md(),
            _ => break None,
        }
        known.insert(md, None);
        path.push(md);
    };
    known.extend(path.into_iter().map(|md| (md, found)));
    found
}

fn list(ctx: &Context, holder: Md, name: &str) -> Vec<Field> {
    let list = ctx.node(holder).and_then(|node| ctx.node(node.field(name).md()?));
    list.filter(|it| it.kind == NodeKind::Tuple).map_or_else(Vec::new, |it| it.fields.to_vec())
}

fn set_list(ctx: &mut Context, holder: Md, name: &str, fields: Vec<Field>) {
    let Some(mut node) = ctx.node(holder).cloned() else { return };
    let Some(index) = node.kind.field_index(name) else { return };
    node.fields[index] =
        Field::Md(ctx.md_node(Node { kind: NodeKind::Tuple, distinct: false, fields: fields.into() }));
    ctx.define_metadata(holder, Metadata::Node(node));
}

/// `spend` is told the length of each list that is copied, and may refuse.
pub fn move_local_imports(
    ctx: &mut Context,
    named: &IndexMap<Text, Vec<Md>>,
    mut spend: impl FnMut(usize) -> Result<()>,
) -> Result<()> {
    let (mut moved, mut known, mut seen) =
        (IndexMap::<Md, Vec<Field>>::new(), FxHashMap::default(), FxHashSet::default());
    for &unit in named.get(b"llvm.dbg.cu".as_slice()).into_iter().flatten() {
        let mut imports = list(ctx, unit, "imports");
        let count = imports.len();
        spend(count)?;
        imports.retain(|&import| {
            let scope = import.md().and_then(|md| ctx.node(md)?.field("scope").md());
            let subprogram = scope.and_then(|scope| subprogram_around(ctx, scope, &mut known));
            // A uniqued one may belong to another module too.
            let Some(subprogram) = subprogram.filter(|&it| ctx.node(it).is_some_and(|it| it.distinct)) else {
                return true;
            };
            moved.entry(subprogram).or_default().extend(seen.insert(import).then_some(import));
            false
        });
        if imports.len() < count {
            set_list(ctx, unit, "imports", imports);
        }
    }
    for (subprogram, imports) in moved {
        let retained = [list(ctx, subprogram, "retainedNodes"), imports].concat();
        spend(retained.len())?;
        set_list(ctx, subprogram, "retainedNodes", retained);
    }
    Ok(())
}
