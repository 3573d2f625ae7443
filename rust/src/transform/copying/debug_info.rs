//! Debug info for code that is copied or moved.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::*;

/// How many inlined calls a location may lie in. Each inlining copies the chain, so it needs an end.
const DEEPEST: usize = 64;

/// Gives locations one more `inlinedAt`, for code that stands in the place of one call.
pub struct InlinedAt {
    call: Md,
    /// A distinct copy of `call`, which tells this inlining from any other there. It is made on first need.
    site: Option<Md>,
    /// What each location became, and in how many calls that lies.
    moved: FxHashMap<Md, (Md, usize)>,
}

fn as_location(ctx: &Context, md: Md) -> Option<&Node> {
    ctx.node(md).filter(|node| node.kind == NodeKind::DILocation)
}

impl InlinedAt {
    pub fn new(call: Md) -> Self {
        Self { call, site: None, moved: FxHashMap::default() }
    }

    /// `None` if it is no location, or would lie too deep.
    pub fn location(&mut self, ctx: &mut Context, location: Md) -> Option<Md> {
        let field = NodeKind::DILocation.field_index("inlinedAt")?;
        let (mut chain, mut next) = (SmallVec::<[Md; 8]>::new(), Some(location));
        while let Some(md) = next.filter(|it| !self.moved.contains_key(it) && chain.len() <= DEEPEST) {
            chain.push(md);
            next = as_location(ctx, md)?.fields[field].md();
        }
        let (mut outer, mut depth) = match next {
            Some(known) => *self.moved.get(&known)?,
            None => (self.site(ctx)?, 0),
        };
        if depth + chain.len() > DEEPEST {
            return None;
        }
        for md in chain.into_iter().rev() {
            let mut node = as_location(ctx, md)?.clone();
            node.fields[field] = Field::Md(outer);
            (outer, depth) = (ctx.md_node(node), depth + 1);
            self.moved.insert(md, (outer, depth));
        }
        Some(outer)
    }

    fn site(&mut self, ctx: &mut Context) -> Option<Md> {
        if self.site.is_none() {
            let copy = Node { distinct: true, ..as_location(ctx, self.call)?.clone() };
            self.site = Some(ctx.md_node(copy));
        }
        self.site
    }

    pub fn record(&mut self, ctx: &mut Context, mut record: DebugRecord) -> Option<DebugRecord> {
        let location = record.fields.last_mut()?;
        *location = self.location(ctx, *location)?;
        Some(record)
    }

    /// The hints of a loop, which hold the locations of its start and its end.
    pub fn loop_hints(&mut self, ctx: &mut Context, hints: Md) -> Md {
        if let Some(&(known, _)) = self.moved.get(&hints) {
            return known;
        }
        let Some(node) = ctx.node(hints).filter(|it| it.kind == NodeKind::Tuple).cloned() else {
            return hints;
        };
        let (copy, mut fields) = (ctx.reserve_metadata(), Vec::new());
        for field in node.fields {
            match field.md() {
                Some(md) if md == hints => fields.push(Field::Md(copy)),
                Some(md) if as_location(ctx, md).is_some() => {
                    fields.extend(self.location(ctx, md).map(Field::Md))
                }
                _ => fields.push(field),
            }
        }
        let node = Node { kind: NodeKind::Tuple, distinct: true, fields: fields.into() };
        ctx.define_metadata(copy, Metadata::Node(node));
        self.moved.insert(hints, (copy, 0));
        copy
    }
}

/// Copies of the records before an instruction, on the values that `map` gives.
pub fn copied_records(
    ctx: &mut Context,
    inst: Inst,
    map: &impl Fn(&mut Context, Value) -> Value,
) -> Vec<DebugRecord> {
    let mut records: Vec<DebugRecord> = ctx.debug_records(inst).cloned().collect();
    for record in &mut records {
        // An assignment is tied to one store by its `DIAssignID`, which no copy has.
        if let (RecordKind::Assign, &[value, variable, expression, _, _, _, location]) =
            (record.kind, &*record.fields)
        {
            *record = DebugRecord {
                kind: RecordKind::Value,
                fields: [value, variable, expression, location].into(),
            };
        }
        map_values(ctx, record, map);
    }
    records
}

pub fn map_values(ctx: &mut Context, record: &mut DebugRecord, map: &impl Fn(&mut Context, Value) -> Value) {
    let map_wrapper = |ctx: &mut Context, md: Md| match ctx[md].content {
        Metadata::Value(value) => {
            let mapped = map(ctx, value);
            ctx.md_value(mapped)
        }
        _ => md,
    };
    for md in &mut record.fields {
        *md = match ctx.node(*md).filter(|it| it.kind == NodeKind::DIArgList).cloned() {
            Some(mut list) => {
                list.fields
                    .iter_mut()
                    .for_each(|it| *it = it.md().map_or(*it, |md| Field::Md(map_wrapper(ctx, md))));
                ctx.md_node(list)
            }
            None => map_wrapper(ctx, *md),
        };
    }
}

pub fn append_records(ctx: &mut Context, place: Value, records: Vec<DebugRecord>) {
    if !records.is_empty() {
        let all = ctx.debug_records(place).cloned().chain(records).collect();
        ctx.set_debug_records(place, all);
    }
}

pub fn subprogram_of(ctx: &Context, function: Global) -> Option<Md> {
    let attached = ctx[ctx[function].props.attachments].iter().find(|it| it.0 == MdKind::DBG)?.1;
    ctx.node(attached).is_some_and(|it| it.kind == NodeKind::DISubprogram).then_some(attached)
}

fn make_node(ctx: &mut Context, kind: NodeKind, distinct: bool, given: &[(&str, Field)]) -> Md {
    let field = |spec: &FieldSpec| given.iter().find(|it| it.0 == spec.name).map_or(spec.absent(), |it| it.1);
    ctx.md_node(Node { kind, distinct, fields: kind.fields().iter().map(field).collect() })
}

/// For code in a subprogram that stands for no line of it.
pub fn no_line_of(ctx: &mut Context, subprogram: Md) -> Md {
    make_node(ctx, NodeKind::DILocation, false, &[("scope", Field::Md(subprogram))])
}

/// Describes a function that no source has, in the file and unit of another subprogram.
pub fn add_artificial_subprogram(ctx: &mut Context, function: Global, like: Md) -> Md {
    /// `DIFlagArtificial`, and `DISPFlagLocalToUnit | DISPFlagDefinition`
    const FLAGS: [u64; 2] = [64, 4 | 8];
    let [file, line, unit] =
        ["file", "line", "unit"].map(|name| ctx.node(like).map_or(Field::Null, |it| it.field(name)));
    let name = Text::from(ctx.name(function));
    let name = if name.is_empty() { Field::Null } else { Field::Md(ctx.md_string(&name)) };
    let no_types = Field::Md(make_node(ctx, NodeKind::Tuple, false, &[]));
    let ty = Field::Md(make_node(ctx, NodeKind::DISubroutineType, false, &[("types", no_types)]));
    let [flags, own_flags] = FLAGS.map(Field::Int);
    let fields = [
        ("name", name),
        ("scope", file),
        ("file", file),
        ("line", line),
        ("type", ty),
        ("flags", flags),
        ("spFlags", own_flags),
        ("unit", unit),
    ];
    let subprogram = make_node(ctx, NodeKind::DISubprogram, true, &fields);
    let attachments = ctx.attachments(vec![(MdKind::DBG, subprogram)]);
    ctx.edit_global(function, |props| props.attachments = attachments);
    subprogram
}
