//! Arguments: read from Python before the lock is taken, and checked against the context under it.

use std::borrow::Cow;

use num_bigint::BigInt;
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::types::{PyBool, PyBytes, PyFloat, PyList, PyString, PyTuple};
use smallvec::SmallVec;

use super::errors::{Failure, class_name, wrong_object};
use super::handle::{Kind, Ref};
use super::in_place::{small_int, text};
use super::methods::release_dropped;
use crate::python::prelude::*;

/// How many items are drawn from an iterable, which may never end.
const MAX_ITEMS: usize = 1 << 24;

/// Any one argument. What it should have been is judged where the message can name the instruction.
#[derive(Default)]
// With a narrower tag, a handle is copied in through unaligned pieces, which stalls the processor.
#[repr(u32)]
pub enum Arg {
    /// With the address of its context.
    Handle(Held<Entity>, usize),
    Int(i64),
    Float(f64),
    Bool(bool),
    #[default]
    None,
    // Those that own something come last, so that dropping takes one test.
    BigInt(Box<BigInt>),
    /// The name of its class.
    Other(Box<str>),
}

impl<'a, 'py> FromPyObject<'a, 'py> for Arg {
    type Error = PyErr;

    #[inline]
    fn extract(object: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        let mut arg = Self::None;
        arg.fill(&object).map(|()| arg).map_err(|error| *error)
    }
}

impl From<i64> for Arg {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl Arg {
    fn of_index(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        object.extract().map(Self::Int).or_else(|_| object.extract().map(|big| Self::BigInt(Box::new(big))))
    }

    /// Turns a `None` into what `object` is.
    #[inline(always)]
    pub fn fill(&mut self, object: &Bound<'_, PyAny>) -> Outcome<()> {
        let Some(Ref { held, context }) = super::objects::content(object) else {
            return self.fill_with_data(object);
        };
        self.overwrite(Self::Handle(*held, context.get().address()));
        Ok(())
    }

    #[inline(never)]
    fn fill_with_data(&mut self, object: &Bound<'_, PyAny>) -> Outcome<()> {
        if let Some(number) = small_int(object) {
            self.overwrite(Self::Int(number));
        } else if let Ok(float) = object.cast::<PyFloat>() {
            self.overwrite(Self::Float(float.value()));
        } else if let Ok(truth) = object.cast::<PyBool>() {
            self.overwrite(Self::Bool(truth.is_true()));
        } else if object.is_none() {
            self.overwrite(Self::None);
        } else {
            self.overwrite(Self::of_rarer(object)?);
        }
        Ok(())
    }

    /// For one that owns nothing, so that no time goes on asking.
    #[inline(always)]
    pub fn overwrite(&mut self, new: Arg) {
        std::mem::forget(std::mem::replace(self, new));
    }

    #[cold]
    fn of_rarer(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        let arg = Self::of_foreign_number(object).or_else(|error| {
            let is_no_number = error.is_instance_of::<PyTypeError>(object.py());
            if is_no_number { Ok(Self::Other(class_name(object).into())) } else { Err(error) }
        });
        release_dropped();
        arg
    }

    /// Such as a NumPy scalar or a `Fraction`.
    fn of_foreign_number(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        if object.get_type().hasattr(intern!(object.py(), "__index__"))? {
            return Self::of_index(object);
        }
        object.extract().map(Self::Bool).or_else(|_| object.extract().map(Self::Float))
    }

    #[inline]
    pub fn is_handle(&self) -> bool {
        matches!(self, Self::Handle(..))
    }

    /// `None` for Python's `None`.
    #[inline]
    pub fn given(&self) -> Option<&Arg> {
        (!matches!(self, Self::None)).then_some(self)
    }

    /// For an argument that should be a plain Python object, such as a number.
    #[cold]
    pub fn describe(&self) -> String {
        match self {
            Self::Handle(..) => "a handle".into(),
            Self::Int(value) => value.to_string(),
            Self::BigInt(value) if value.bits() <= 256 => value.to_string(),
            Self::BigInt(value) => format!("an integer of {} bits", value.bits()),
            Self::Float(value) => format!("{value:?}"),
            Self::Bool(truth) => format!("the Python bool {}", if *truth { "True" } else { "False" }),
            Self::None => "None".into(),
            Self::Other(class) => format!("a Python {class}"),
        }
    }

    /// A size or an index.
    #[inline]
    pub fn count<T: TryFrom<u64>>(&self, noun: &'static str) -> Result<T> {
        let count = match self {
            Self::Int(value) => u64::try_from(*value).ok(),
            Self::BigInt(value) => u64::try_from(&**value).ok(),
            _ => return Err(error!(Type, "expected an int as ", noun, ", got ", self.describe())),
        };
        let out_of_range = || {
            error!(
                Value,
                "expected ",
                noun,
                " from 0 to 2**",
                8 * size_of::<T>(),
                " - 1, got ",
                self.describe()
            )
        };
        count.and_then(|count| count.try_into().ok()).ok_or_else(out_of_range)
    }

    #[inline(always)]
    pub fn align(&self) -> Result<Option<Align>> {
        if let Self::None = self { Ok(None) } else { Align::new(self.count("an alignment")?).map(Some) }
    }

    pub fn address_space(&self) -> Result<Option<u64>> {
        self.given().map(|space| space.count("an address space")).transpose()
    }

    /// The live object of this kind that it names in the context at `address`.
    #[inline(always)]
    pub fn resolve<T: Kind>(&self, ctx: &Context, address: usize) -> Result<T> {
        if let Self::Handle(held, owner) = *self
            && owner == address
            && let Some(id) = held.live(ctx).and_then(T::of)
        {
            return Ok(id);
        }
        Err(self.mismatch(ctx, address, T::NOUN))
    }

    #[cold]
    pub fn mismatch(&self, ctx: &Context, address: usize, wanted: &'static str) -> Error {
        match *self {
            Self::Handle(_, owner) if owner != address => {
                error!(ContextMismatch, "expected ", wanted, " of this context, got a handle of another")
            }
            Self::Handle(held, _) => match held.get(ctx) {
                Ok(Entity::Type(ty)) => error!(Type, "expected ", wanted, ", got the type ", ty),
                Ok(Entity::Value(value)) => error!(Type, "expected ", wanted, ", got ", value),
                Ok(Entity::Module(_)) => error!(Type, "expected ", wanted, ", got a module"),
                Err(stale) => stale,
            },
            _ => error!(Type, "expected ", wanted, ", got ", self.describe()),
        }
    }
}

impl State {
    #[inline]
    pub fn get<T: Kind>(&self, arg: &Arg) -> Result<T> {
        arg.resolve(self, self.address)
    }

    pub fn get_all<T: Kind>(&self, args: &[Arg]) -> Result<Vec<T>> {
        args.iter().map(|arg| self.get(arg)).collect()
    }

    pub fn get_optional<T: Kind>(&self, arg: &Arg) -> Result<Option<T>> {
        arg.given().map(|arg| self.get(arg)).transpose()
    }

    pub fn get_function(&self, arg: &Arg) -> Result<Global> {
        let global: Global = self.get(arg)?;
        ensure!(self[global].props.kind == GlobalKind::Function, Type, "expected a function, got ", global);
        Ok(global)
    }

    /// A value, or a Python number as a constant of type `ty`.
    #[inline]
    pub fn operand(&mut self, arg: &Arg, ty: Type, fit: Fit) -> Result<Value> {
        if arg.is_handle() { self.get(arg) } else { arg.constant(self, ty, fit) }
    }
}

/// The items of an iterable argument.
pub type Args = SmallVec<[Arg; 4]>;

/// Calls `visit` with each item. `place` names the call in a message.
#[inline(always)]
pub fn for_each_item<'py>(
    iterable: &Bound<'py, PyAny>,
    place: &str,
    mut visit: impl FnMut(&Bound<'py, PyAny>) -> PyResult<()>,
) -> PyResult<()> {
    if let Ok(list) = iterable.cast_exact::<PyList>() {
        for item in list.iter() {
            visit(&item)?;
        }
        Ok(())
    } else {
        for_each_drawn(iterable, place, &mut visit)
    }
}

fn for_each_drawn<'py>(
    iterable: &Bound<'py, PyAny>,
    place: &str,
    visit: &mut dyn FnMut(&Bound<'py, PyAny>) -> PyResult<()>,
) -> PyResult<()> {
    if let Ok(tuple) = iterable.cast_exact::<PyTuple>() {
        return tuple.as_slice().iter().try_for_each(visit);
    }
    let items = iterable.try_iter().ok().filter(|_| !iterable.is_instance_of::<PyString>());
    let mut items = items.ok_or_else(|| wrong_object(&format!("{place}: expected a list"), iterable))?;
    items.by_ref().take(MAX_ITEMS).try_for_each(|item| visit(&item?))?;
    match items.next() {
        None => Ok(()),
        Some(_) => {
            Err(Failure::Message(ErrorKind::Value, format!("{place}: expected at most {MAX_ITEMS} items"))
                .raise(iterable.py()))
        }
    }
}

pub fn items(iterable: &Bound<'_, PyAny>, place: &str) -> PyResult<Args> {
    let mut args = Args::new();
    for_each_item(iterable, place, |item| item.extract().map(|arg| args.push(arg)))?;
    Ok(args)
}

pub fn optional_items(iterable: Option<&Bound<'_, PyAny>>, place: &str) -> PyResult<Args> {
    iterable.map_or_else(|| Ok(Args::new()), |iterable| items(iterable, place))
}

/// The two items of a pair.
pub fn pair<'py>(object: &Bound<'py, PyAny>, place: &str) -> PyResult<[Bound<'py, PyAny>; 2]> {
    object.extract().map_err(|_| wrong_object(&format!("{place}: expected a pair"), object))
}

/// The flags that an iterable of words names. A misspelling is raised later, with the instruction.
pub fn flags(words: Option<&Bound<'_, PyAny>>, place: &str) -> PyResult<Result<Flags>> {
    let mut flags = Ok(Flags::NONE);
    if let Some(words) = words {
        for_each_item(words, place, |word| {
            let word: Str = word.extract()?;
            flags = flags.clone().and_then(|flags| Ok(flags | Flags::parse(&word)?));
            Ok(())
        })?;
    }
    Ok(flags)
}

/// The bytes of a `str`. Lone surrogates stand for bytes that are not UTF-8.
#[derive(Default)]
pub struct Str<'a>(Cow<'a, [u8]>);

impl<'a, 'py> FromPyObject<'a, 'py> for Str<'a> {
    type Error = PyErr;

    #[inline(always)]
    fn extract(object: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        text(object).map_or_else(|| Self::encoded(&object), |bytes| Ok(Self(Cow::Borrowed(bytes))))
    }
}

impl<'a> From<&'a [u8]> for Str<'a> {
    #[inline(always)]
    fn from(bytes: &'a [u8]) -> Self {
        Self(Cow::Borrowed(bytes))
    }
}

impl<'a> From<&'a str> for Str<'a> {
    #[inline(always)]
    fn from(text: &'a str) -> Self {
        Self::of(text)
    }
}

impl<'a> Str<'a> {
    pub const EMPTY: Str<'static> = Str(Cow::Borrowed(b""));

    #[inline(always)]
    pub fn of(text: &'a str) -> Self {
        Self(Cow::Borrowed(text.as_bytes()))
    }

    #[cold]
    fn encoded(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        let text = object.cast::<PyString>().map_err(|_| wrong_object("expected a str", object))?;
        let bytes = text.call_method1("encode", ("utf-8", "surrogateescape"));
        let bytes = bytes
            .map_err(|error| Failure::Message(ErrorKind::Value, error.to_string()).raise(object.py()))?;
        Ok(Self(bytes.cast::<PyBytes>()?.as_bytes().to_vec().into()))
    }

    /// Of a `str` or a `bytes`.
    pub fn or_bytes(object: &'a Bound<'_, PyAny>) -> PyResult<Self> {
        object.cast::<PyBytes>().map_or_else(|_| object.extract(), |bytes| Ok(Self(bytes.as_bytes().into())))
    }

    pub fn text(&self) -> Text {
        Text::from(&*self.0)
    }

    #[inline]
    pub fn word<K: Keyword>(&self) -> Result<K> {
        K::parse(self)
    }

    pub fn calling_convention(&self) -> Result<CallingConvention> {
        CallingConvention::parse(self)
    }
}

impl std::ops::Deref for Str<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

#[inline(always)]
pub fn optional_word<K: Keyword>(word: &Option<Str>) -> Result<Option<K>> {
    if let Some(word) = word { word.word().map(Some) } else { Ok(None) }
}
