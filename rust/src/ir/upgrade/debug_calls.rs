//! Calls of `llvm.dbg.*`, which are debug records now.

use smallvec::SmallVec;

use crate::ir::metadata::dwarf::Vocabulary;
use crate::ir::*;

#[derive(Clone, Copy)]
pub enum DebugCall {
    Record(RecordKind),
    /// `llvm.dbg.addr`: the value is what its operand points to.
    Address,
}

impl DebugCall {
    pub fn from_name(name: &[u8]) -> Option<Self> {
        match name.strip_prefix(b"llvm.dbg.")? {
            b"addr" => Some(Self::Address),
            word => {
                RecordKind::from_name(word).filter(|&kind| kind != RecordKind::DeclareValue).map(Self::Record)
            }
        }
    }

    /// Replaces `call` with its record. LLVM drops one that no record can stand for, and so does this.
    pub fn convert(self, ctx: &mut Context, call: Inst) {
        if let Some(record) = self.record(ctx, call) {
            let mut records = ctx.take_debug_records(call);
            records.push(record);
            ctx.set_debug_records(call, records);
        }
        ctx.delete_inst(call);
    }

    fn record(self, ctx: &mut Context, call: Inst) -> Option<DebugRecord> {
        let kind = if let Self::Record(kind) = self { kind } else { RecordKind::Value };
        let mut arguments = ctx.call_args(call).to_vec();
        // There used to be an offset after the value.
        if kind == RecordKind::Value && arguments.len() == 4 && ctx.is_zero(arguments[1]) {
            arguments.remove(1);
        }
        let fields = arguments.into_iter().map(Value::as_metadata).chain([ctx.location(call)]);
        let mut fields: SmallVec<[Md; 4]> = fields.collect::<Option<_>>()?;
        let is_node = |md| ctx.node(md).is_some_and(|node| node.kind != NodeKind::DIArgList);
        let shape = kind.value_fields();
        if fields.len() != shape.len() || !fields.iter().zip(shape).all(|(&md, &any)| any || is_node(md)) {
            return None;
        }
        if let Self::Address = self {
            fields[2] = dereferenced(ctx, fields[2])?;
        }
        Some(DebugRecord { kind, fields })
    }
}

fn dereferenced(ctx: &mut Context, expression: Md) -> Option<Md> {
    let node = ctx.node(expression).filter(|node| node.kind == NodeKind::DIExpression)?;
    let before_end = di_expression::operations(&node.fields)
        .take_while(|it| !matches!(it.name, "stack_value" | "LLVM_fragment"));
    let mut fields = node.fields.to_vec();
    fields.insert(
        before_end.map(|it| 1 + it.arguments.len()).sum(),
        Field::Int(Vocabulary::Operation.value(b"DW_OP_deref")?),
    );
    Some(ctx.md_node(Node { kind: NodeKind::DIExpression, distinct: false, fields: fields.into() }))
}
