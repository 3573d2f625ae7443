//! Metadata: making it, reading it and attaching it.

use pyo3::types::{PyDict, PyString};

use crate::python::prelude::*;
use crate::python::support::args::{for_each_item, items};
use crate::python::support::output::Capture;
use crate::text::{FieldInput, make_node};
use crate::verify::annotate;

/// What may stand for metadata in a node.
enum Given {
    Text(Text),
    Other(Arg),
}

impl Given {
    fn of(object: &Bound<'_, PyAny>) -> PyResult<Given> {
        match object.is_instance_of::<PyString>() {
            true => Ok(Given::Text(object.extract::<Str>()?.text())),
            false => object.extract().map(Given::Other),
        }
    }

    fn metadata(&self, state: &mut State) -> Result<Option<Md>> {
        let md = match self {
            Given::Text(text) => state.md_string(text),
            Given::Other(Arg::None) => return Ok(None),
            Given::Other(arg) => {
                let value = state.get(arg)?;
                wrap(state, value)?
            }
        };
        state.check_node_operand(md).map(|()| Some(md))
    }

    fn field(&self, state: &mut State) -> Result<FieldInput> {
        Ok(match self {
            Given::Text(text) => FieldInput::Text(text.clone()),
            Given::Other(Arg::Int(number)) => FieldInput::Literal(number.to_string()),
            Given::Other(Arg::BigInt(number)) if number.bits() <= 1024 => {
                FieldInput::Literal(number.to_string())
            }
            Given::Other(Arg::Bool(truth)) => FieldInput::Literal(truth.to_string()),
            Given::Other(_) => self.metadata(state)?.map_or(FieldInput::Null, FieldInput::Md),
        })
    }
}

fn wrap(ctx: &mut Context, value: Value) -> Result<Md> {
    let is_asm = matches!(ctx.constant_kind(value), Some(ConstantKind::InlineAsm(_)));
    let has_value = !matches!(ctx.type_of(value), Type::VOID | Type::LABEL);
    ensure!(has_value && !is_asm, Type, "metadata cannot wrap ", value);
    Ok(value.as_metadata().unwrap_or_else(|| ctx.md_value(value)))
}

fn as_dict(pairs: Bound<'_, PyAny>) -> PyResult<Bound<'_, PyDict>> {
    PyDict::from_sequence(&pairs)
}

fn node_of(ctx: &Context, md: Md) -> &Node {
    ctx.node(md).expect("a node stays one")
}

/// A field as `md_node` takes it.
fn show_field(ctx: &Context, spec: Option<&FieldSpec>, field: Field) -> Output {
    use FieldSyntax::*;
    match (field, spec.map(|spec| spec.syntax)) {
        (Field::Null, _) => Output::None,
        (Field::Int(value), Some(Bool)) => Output::Bool(value != 0),
        (Field::Int(value), Some(Signed | SignedOrNode | WideInteger)) => {
            Output::Int(Box::new((value as i64).into()))
        }
        (Field::Int(value), Some(Word(..) | Flags(_))) => {
            let mut words = Vec::new();
            spec.inspect(|spec| spec.write_int(value, &mut words));
            if words[0].is_ascii_digit() { Output::Count(value) } else { Output::Text(words.into()) }
        }
        (Field::Int(value), _) => Output::Count(value),
        (Field::Md(md), syntax) => match &ctx[md].content {
            Metadata::String(text) if matches!(syntax, Some(String | OptionalString)) => {
                Output::Text(text.clone())
            }
            &Metadata::Value(value) if syntax == Some(WideInteger) => {
                ctx.as_int(value).map(|it| it.to_signed()).capture(ctx)
            }
            Metadata::Dropped => Output::None,
            _ => Value::from(md).capture(ctx),
        },
    }
}

#[pymethods]
impl PyContext {
    /// A metadata string.
    fn md_string<'py>(slf: &Bound<'py, Self>, text: Str) -> Reply<'py> {
        slf.make(|ctx, ()| Ok(Value::from(ctx.md_string(&text))))
    }

    /// A value as metadata. One that is no constant can only be the argument of an intrinsic.
    fn md_value<'py>(slf: &Bound<'py, Self>, value: Arg) -> Reply<'py> {
        slf.make(|ctx, ()| {
            let value: Value = ctx.get(&value)?;
            ensure!(value.as_metadata().is_none(), Type, "md_value: this is metadata already: ", value);
            wrap(ctx, value).map(Value::from)
        })
    }

    /// `!{...}`. Each operand is metadata, a constant, a `str` or `None`.
    #[pyo3(signature = (operands, *, distinct = false))]
    fn md_tuple<'py>(slf: &Bound<'py, Self>, operands: &Bound<'py, PyAny>, distinct: bool) -> Reply<'py> {
        let mut given = Vec::new();
        for_each_item(operands, "md_tuple", |item| Given::of(item).map(|it| given.push(it)))?;
        slf.make(|ctx, ()| {
            let fields = given.iter().map(|it| Ok(it.metadata(ctx)?.map_or(Field::Null, Field::Md)));
            let node = Node { kind: NodeKind::Tuple, distinct, fields: fields.collect::<Result<_>>()? };
            Ok(Value::from(ctx.md_node(node)))
        })
    }

    /// A debug-info node, with LLVM's names for its kind and fields: `md_node("DIFile", filename="a.c",
    /// directory="")`. Only a `DIExpression` takes `operands`.
    #[pyo3(signature = (kind, /, *operands, distinct = false, **fields))]
    fn md_node<'py>(
        slf: &Bound<'py, Self>,
        kind: Str,
        operands: Vec<Bound<'py, PyAny>>,
        distinct: bool,
        fields: Option<&Bound<'py, PyDict>>,
    ) -> Reply<'py> {
        let mut given = operands.iter().map(|it| Ok((None, Given::of(it)?))).collect::<PyResult<Vec<_>>>()?;
        for (name, value) in fields.into_iter().flatten() {
            given.push((Some(name.extract::<Str>()?.text()), Given::of(&value)?));
        }
        slf.make(|ctx, ()| {
            let fields =
                given.into_iter().map(|(name, it)| Ok((name, it.field(ctx)?))).collect::<Result<Vec<_>>>()?;
            make_node(ctx, &kind, distinct, &fields).map(Value::from)
        })
    }
}

facts! { PyMdString:
    /// Its text.
    string(ctx, md) => if let Metadata::String(text) = &ctx[md].content { Some(text.clone()) } else { None };
}

facts! { PyValueAsMetadata:
    /// The value that it follows, or `None` once that is gone.
    value(ctx, md) => if let Metadata::Value(value) = ctx[md].content { Some(value) } else { None };
}

facts! { PyMdNode:
    /// Such as `"DILocation"`; `None` for a tuple.
    kind(ctx, md) => Some(node_of(ctx, md).kind).filter(|&kind| kind != NodeKind::Tuple).map(NodeKind::name);
    /// Whether it is its own object, however like another.
    is_distinct(ctx, md) => node_of(ctx, md).distinct;
    /// All that it holds, in order.
    operands(ctx, md) => {
        let node = node_of(ctx, md);
        let shown = node.fields.iter().enumerate().map(|(index, &field)| show_field(ctx, node.kind.fields().get(index), field));
        Output::list(ctx, shown)
    };
}

#[pymethods]
impl PyMdNode {
    /// The fields of a debug-info node by name, as `Context.md_node` takes them.
    #[getter]
    fn fields<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyDict>> {
        as_dict(slf.ask(|ctx, md| {
            let node = node_of(ctx, md);
            let named = node
                .kind
                .fields()
                .iter()
                .zip(&node.fields)
                .filter(|(spec, _)| spec.syntax != FieldSyntax::Operands);
            Output::list(ctx, named.map(|(spec, &field)| (spec.name, show_field(ctx, Some(spec), field))))
        })?)
    }

    /// Changes one operand of a distinct node, by index or by field name. This is how cycles are made.
    fn set_operand(
        slf: &Bound<'_, Self>,
        index: &Bound<'_, PyAny>,
        operand: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let (index, operand) = (Given::of(index)?, Given::of(operand)?);
        slf.edit(|ctx, md| {
            let index = match index {
                Given::Other(index) => index.count("an index")?,
                Given::Text(name) => {
                    let found = node_of(ctx, md).kind.field_index(&String::from_utf8_lossy(&name));
                    found.ok_or_else(|| error!(Value, "the node has no field ", &*name))?
                }
            };
            let operand = operand.metadata(ctx)?;
            ctx.set_node_operand(md, index, operand)
        })
    }
}

fn attach(state: &mut State, owner: Value, name: &[u8], node: &Arg) -> Result<()> {
    let node = state.get_optional(node)?;
    annotate(state, owner, |ctx| ctx.checked_attach(owner, name, node))
}

macro_rules! attachments {
    ($($class:ident),+) => {$(
        #[pymethods]
        impl $class {
            /// A snapshot of its attachments by name, such as `"range"`.
            #[getter]
            fn metadata<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyDict>> {
                as_dict(slf.ask(|ctx, owner| {
                    let pairs = ctx.attachments_of(owner.into()).into_iter();
                    Output::list(ctx, pairs.map(|(kind, md)| (Text::from(ctx.md_kind_name(kind)), Value::from(md))))
                })?)
            }

            /// Attaches a node under `name`; `None` removes it.
            fn set_metadata(slf: &Bound<'_, Self>, name: Str, node: Arg) -> PyResult<()> {
                slf.edit(|state, owner| attach(state, owner.into(), &name, &node))
            }
        }
    )+};
}

attachments!(PyInstruction, PyGlobalValue);

facts! { PyInstruction:
    /// Its source location, a `DILocation`. Assignable.
    location(ctx, inst) => ctx.location(inst).map(Value::from);
    /// The debug records just before it, each as its kind, such as `"value"`, and its operands.
    debug_records(ctx, inst) => {
        let operands = |record: &DebugRecord| Output::list(ctx, record.fields.iter().map(|&md| Value::from(md)));
        Output::list(ctx, ctx.debug_records(inst).map(|record| (record.kind.name(), operands(record))))
    };
    /// The Python file and line that built it, in a context with `origins=True`.
    origin(ctx, inst) => ctx.origin(inst).map(|origin| (origin.file.clone(), origin.line));
}

setters! { PyInstruction:
    set_location(state, inst, location: Arg) => attach(state, inst.into(), b"dbg", &location);
}

#[pymethods]
impl PyIrModule {
    /// A snapshot of its lists of nodes by name, such as `"llvm.module.flags"`.
    #[getter]
    fn named_metadata<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyDict>> {
        as_dict(slf.ask(|ctx, module| {
            let nodes = |nodes: &[Md]| Output::list(ctx, nodes.iter().map(|&md| Value::from(md)));
            Output::list(
                ctx,
                ctx[module].props.named_metadata.iter().map(|(name, list)| (name.clone(), nodes(list))),
            )
        })?)
    }

    /// Sets the list of nodes under `name`; `None` removes it.
    fn set_named_metadata(
        slf: &Bound<'_, Self>,
        name: Str,
        nodes: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        let nodes = nodes.map(|nodes| items(nodes, "set_named_metadata")).transpose()?;
        slf.edit(|ctx, module| {
            let nodes = nodes.map(|nodes| ctx.get_all(&nodes)).transpose()?;
            ctx.set_named_metadata(module, &name, nodes)
        })
    }
}
