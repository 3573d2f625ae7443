//! Readies a module for a debugger: each call keeps its frame, and a function without debug info gets the Python
//! lines that built it.

use rustc_hash::FxHashMap;

use crate::compile::attributes;
use crate::ir::*;

const VERSION_FLAG: &[u8] = b"Debug Info Version";
/// What a unit asks for. With only lines, LLVM leaves out the entries that name functions, but for inlined ones.
const FULL_DEBUG: u64 = 1;
const ONLY_LINES: u64 = 2;

pub fn prepare(ctx: &mut Context, module: Module) -> Result<()> {
    let mut describer = Describer { module, unit: None, files: FxHashMap::default(), emission: FULL_DEBUG };
    for function in ctx.functions(module).filter(|&it| !ctx.is_declaration(it)).collect::<Vec<_>>() {
        if !ctx.function_has(function, AttrKind::AlwaysInline) {
            attributes::add_to_function(ctx, function, Attribute::Flag(AttrKind::NoInline));
        }
        let no_tail_calls =
            Attribute::String { key: (*b"disable-tail-calls").into(), value: (*b"true").into() };
        attributes::add_to_function(ctx, function, no_tail_calls);
        if !ctx.attachments_of(function.into()).iter().any(|&(kind, _)| kind == MdKind::DBG) {
            describer.describe(ctx, function)?;
        }
    }
    Ok(())
}

/// Gives each function a subprogram, and each call a location in it, so that LLVM records what it inlines.
pub fn describe_calls(ctx: &mut Context, module: Module, functions: &[Global]) -> Result<()> {
    let mut describer = Describer { module, unit: None, files: FxHashMap::default(), emission: ONLY_LINES };
    let file = describer.file(ctx, "irpy");
    for &function in functions {
        let subprogram = describer.subprogram(ctx, function, file, Field::Int(1))?;
        let fields = [("line", Field::Int(1)), ("scope", Field::Md(subprogram))];
        let location = node(ctx, NodeKind::DILocation, false, &fields);
        let is_call = |&it: &Inst| ctx[it].opcode.is_call() && ctx.called_intrinsic(it).is_none();
        for call in ctx.function_insts(function).filter(is_call).collect::<Vec<_>>() {
            ctx.set_location(call, Some(location));
        }
    }
    Ok(())
}

fn node(ctx: &mut Context, kind: NodeKind, distinct: bool, given: &[(&str, Field)]) -> Md {
    let mut fields: Box<[Field]> = kind.fields().iter().map(|spec| spec.absent()).collect();
    for &(name, field) in given {
        fields[kind.field_index(name).expect("one of its fields")] = field;
    }
    ctx.md_node(Node { kind, distinct, fields })
}

fn tuple(ctx: &mut Context, items: &[Md]) -> Md {
    ctx.md_node(Node {
        kind: NodeKind::Tuple,
        distinct: false,
        fields: items.iter().copied().map(Field::Md).collect(),
    })
}

fn text(ctx: &mut Context, text: &[u8]) -> Field {
    if text.is_empty() { Field::Null } else { Field::Md(ctx.md_string(text)) }
}

struct Describer {
    module: Module,
    unit: Option<Md>,
    files: FxHashMap<String, Field>,
    emission: u64,
}

impl Describer {
    fn describe(&mut self, ctx: &mut Context, function: Global) -> Result<()> {
        let insts: Vec<Inst> = ctx.function_insts(function).collect();
        let Some(mut origin) = insts.iter().find_map(|&inst| ctx.origin(inst)).cloned() else {
            return Ok(());
        };
        let (file, line) = (self.file(ctx, &origin.file), Field::Int(origin.line.into()));
        let subprogram = self.subprogram(ctx, function, file, line)?;
        for inst in insts {
            // What no line built, such as the branches of a loop, goes with the instruction before it.
            if let Some(own) = ctx.origin(inst) {
                origin.clone_from(own);
            }
            let mut scope = Field::Md(subprogram);
            let own_file = self.file(ctx, &origin.file);
            if own_file != file {
                let fields = [("scope", scope), ("file", own_file)];
                scope = Field::Md(node(ctx, NodeKind::DILexicalBlockFile, false, &fields));
            }
            let fields = [("line", Field::Int(origin.line.into())), ("scope", scope)];
            let location = node(ctx, NodeKind::DILocation, false, &fields);
            ctx.set_location(inst, Some(location));
        }
        Ok(())
    }

    fn subprogram(&mut self, ctx: &mut Context, function: Global, file: Field, line: Field) -> Result<Md> {
        const DEFINITION: u64 = 8;
        let (unit, types) = (self.unit(ctx, file), tuple(ctx, &[]));
        let ty = node(ctx, NodeKind::DISubroutineType, false, &[("types", Field::Md(types))]);
        let name = Text::from(super::names::symbol_name(ctx, function));
        let fields = [
            ("name", text(ctx, &name)),
            ("scope", file),
            ("file", file),
            ("line", line),
            ("scopeLine", line),
            ("type", Field::Md(ty)),
            ("spFlags", Field::Int(DEFINITION)),
            ("unit", Field::Md(unit)),
        ];
        let subprogram = node(ctx, NodeKind::DISubprogram, true, &fields);
        ctx.checked_attach(function.into(), b"dbg", Some(subprogram))?;
        Ok(subprogram)
    }

    fn file(&mut self, ctx: &mut Context, path: &str) -> Field {
        self.files.get(path).copied().unwrap_or_else(|| {
            let fields = [("filename", text(ctx, path.as_bytes()))];
            let file = Field::Md(node(ctx, NodeKind::DIFile, false, &fields));
            self.files.insert(path.into(), file);
            file
        })
    }

    /// Added to the module on first use.
    fn unit(&mut self, ctx: &mut Context, file: Field) -> Md {
        const LANGUAGE_C: u64 = 2;
        *self.unit.get_or_insert_with(|| {
            let fields = [
                ("language", Field::Int(LANGUAGE_C)),
                ("file", file),
                ("emissionKind", Field::Int(self.emission)),
            ];
            let unit = node(ctx, NodeKind::DICompileUnit, true, &fields);
            add_named(ctx, self.module, b"llvm.dbg.cu", unit);
            state_version(ctx, self.module);
            unit
        })
    }
}

fn add_named(ctx: &mut Context, module: Module, name: &[u8], md: Md) {
    ctx.edit_module(module, |props| props.named_metadata.entry(name.into()).or_default().push(md));
}

/// LLVM drops the debug info of a module that does not.
fn state_version(ctx: &mut Context, module: Module) {
    const FLAGS: &[u8] = b"llvm.module.flags";
    const WARN_IF_OTHERS_DIFFER: i64 = 2;
    const VERSION: i64 = 3;
    let key = ctx.md_string(VERSION_FLAG);
    let mut flags = ctx[module].props.named_metadata.get(FLAGS).into_iter().flatten();
    if flags.any(|&flag| ctx.node(flag).is_some_and(|it| it.fields.get(1) == Some(&Field::Md(key)))) {
        return;
    }
    let [behaviour, version] = [WARN_IF_OTHERS_DIFFER, VERSION].map(|number| {
        let number = ctx.const_i64(Type::I32, number);
        ctx.md_value(number)
    });
    let flag = tuple(ctx, &[behaviour, key, version]);
    add_named(ctx, module, FLAGS, flag);
}
