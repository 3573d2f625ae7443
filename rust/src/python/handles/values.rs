//! `Value`, `Use` and the plainer kinds of value.

use std::hash::BuildHasher;

use indexmap::IndexSet;
use pyo3::types::PyTuple;
use rustc_hash::FxBuildHasher;

use crate::python::prelude::*;
use crate::python::support::handle::{Kind, Ref};
use crate::text::print_value;

facts! { PyValue:
    /// Its type; that of a global is a pointer.
    r#type(ctx, value) => ctx.type_of(value);
    /// Empty when it is unnamed. A local name that is taken gets a suffix; a global's raises.
    name(ctx, value) => Text::from(ctx.name(value));
    /// Whatever has it as an operand, each once, the latest first.
    users(ctx, value) => {
        Output::list(ctx, ctx.counted_uses(value).map(|(user, _)| user).collect::<IndexSet<_, FxBuildHasher>>())
    };
}

setters! { PyValue:
    set_name(ctx, value, name: Str) => ctx.rename(value, &name);
}

actions! { PyValue:
    /// Makes all that uses or names this value use `replacement`. Constants built on it are rebuilt.
    replace_all_uses_with(ctx, value, replacement) => {
        let replacement = replacement_for(ctx, value, &replacement)?;
        ctx.checked_replace_all_uses(value, replacement)
    };
}

#[inline]
fn replacement_for(ctx: &mut State, value: Value, replacement: &Arg) -> Result<Value> {
    let ty = ctx.type_of(value);
    ctx.operand(replacement, ty, Fit::Loose)
}

fn uses_of<'py>(value: &Bound<'py, PyValue>) -> PyResult<Vec<Bound<'py, PyUse>>> {
    let found = value.with(Mode::Read, |ctx, value| {
        Ok(ctx.counted_uses(value).map(|(user, index)| (ctx.hold(user.into()), index)).collect::<Vec<_>>())
    })?;
    let make = |(held, index)| PyUse { user: Ref { context: value.context().clone().unbind(), held }, index };
    found.into_iter().map(|each| Bound::new(value.py(), make(each))).collect()
}

#[pymethods]
impl PyValue {
    /// Each place where it is an operand, the latest first.
    #[getter]
    fn uses<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(slf.py(), uses_of(slf)?)
    }

    /// Replaces the uses that `predicate` accepts. It is asked about all of them before any is changed.
    fn replace_uses_if(
        slf: &Bound<'_, Self>,
        replacement: Arg,
        predicate: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        slf.edit(|ctx, value| {
            replacement_for(ctx, value, &replacement).and_then(|to| ctx.check_replacement(value, to))
        })?;
        let mut chosen = Vec::new();
        for each in uses_of(slf)? {
            if predicate.call1((&each,))?.is_truthy()? {
                chosen.push((each.get().user.held, each.get().index));
            }
        }
        slf.edit(|ctx, value| {
            let replacement = replacement_for(ctx, value, &replacement)?;
            let live = chosen.iter().filter_map(|&(user, index)| Some((Value::of(user.live(ctx)?)?, index)));
            let live: Vec<_> = live.collect();
            ctx.replace_chosen_uses(value, replacement, &live)
        })
    }

    fn __bool__(slf: &Bound<'_, Self>) -> PyResult<bool> {
        let held = slf.get().0.held;
        slf.context().with(Mode::Read, |ctx, ()| match held.live(ctx).and_then(Value::of) {
            Some(value) if ctx.type_of(value) == Type::I1 => Err(error!(
                Type,
                "Python cannot see whether ", value, " is true; branch on it with `with b.if_(...):`"
            )),
            _ => Ok(true),
        })
    }

    fn __str__<'py>(slf: &Bound<'py, Self>) -> Reply<'py> {
        slf.ask(|state, value| {
            Text::from(match value.as_metadata() {
                Some(md) => crate::text::print_metadata(&state.ir, md, None, &mut state.slots),
                None => print_value(&state.ir, value, &mut state.slots),
            })
        })
    }
}

/// One operand of one user.
#[pyclass(frozen, immutable_type, module = "irpy", name = "Use")]
pub struct PyUse {
    user: Ref,
    index: usize,
}

impl<'py> Handle<'py> for Bound<'py, PyUse> {
    /// The user and its operand.
    type Id = (Value, Value);

    fn context(&self) -> &Bound<'py, PyContext> {
        self.get().user.context.bind(self.py())
    }

    fn id(&self) -> impl FnOnce(&mut State) -> Result<Self::Id> + Send {
        let (held, index) = (self.get().user.held, self.get().index);
        move |ctx| {
            let found =
                Value::of(held.get(ctx)?).and_then(|user| Some((user, ctx.counted_operand(user, index)?)));
            found.ok_or_else(|| error!(Stale, "the operand was removed"))
        }
    }
}

facts! { PyUse:
    /// The instruction, constant or global that has the operand.
    user(_, (user, _)) => user;
    /// What the operand is now.
    value(_, (_, value)) => value;
}

#[pymethods]
impl PyUse {
    /// The context that owns it.
    #[getter(context)]
    fn owner(&self, py: Python<'_>) -> Py<PyContext> {
        self.user.context.clone_ref(py)
    }

    /// Its place in the user's `operands`.
    #[getter]
    fn index(slf: &Bound<'_, Self>) -> PyResult<usize> {
        slf.with(Mode::Read, |_, _| Ok(())).map(|()| slf.get().index)
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.user == other.user && self.index == other.index
    }

    fn __hash__(&self) -> u64 {
        FxBuildHasher.hash_one((self.user.hash(), self.index))
    }

    fn __repr__(slf: &Bound<'_, Self>) -> String {
        slf.get().user.repr(slf.as_any()).replacen(' ', &format!(" {} of ", slf.get().index), 1)
    }
}

facts! { PyArgument:
    /// The function that takes it.
    function(ctx, argument) => ctx[argument].function;
    /// Its place among the function's arguments.
    index(ctx, argument) => ctx[argument].index;
}

fn asm(ctx: &Context, constant: Constant) -> Option<&InlineAsm> {
    if let ConstantKind::InlineAsm(asm) = &ctx[constant].kind { Some(asm) } else { None }
}

facts! { PyInlineAsm:
    /// The template of its instructions.
    assembly(ctx, it) => asm(ctx, it).map(|asm| asm.assembly.clone());
    /// The constraints of its operands, separated by commas.
    constraints(ctx, it) => asm(ctx, it).map(|asm| asm.constraints.clone());
    /// The type that it is called with.
    function_type(ctx, it) => asm(ctx, it).map(|asm| asm.function_type);
    /// Whether it is marked `sideeffect`.
    has_side_effects(ctx, it) => asm(ctx, it).map(|asm| asm.side_effects);
}
