//! Matching a call's arguments to a method's parameters, with the messages that PyO3's methods give.

use std::fmt;
use std::sync::OnceLock;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::python::support::in_place::text;

/// Each name, with its default as Python spells it.
type Parameters = &'static [(&'static str, Option<&'static str>)];

pub struct Signature {
    class: &'static str,
    pub name: &'static str,
    positional: Parameters,
    keywords: Parameters,
    /// The names of all the parameters. Python interns the keywords in source code, so these are the very same.
    interned: OnceLock<Box<[Py<PyString>]>>,
}

/// Without the `r#` of a word that Rust reserves.
pub fn python_name(name: &str) -> &str {
    name.strip_prefix("r#").unwrap_or(name)
}

impl Signature {
    pub const fn new(
        class: &'static str,
        name: &'static str,
        positional: Parameters,
        keywords: Parameters,
    ) -> Self {
        Self { class, name, positional, keywords, interned: OnceLock::new() }
    }

    fn names(&self) -> impl Iterator<Item = &'static str> {
        self.positional.iter().chain(self.keywords).map(|&(name, _)| python_name(name))
    }

    pub(super) fn intern(&self, py: Python<'_>) {
        self.interned.get_or_init(|| self.names().map(|name| PyString::intern(py, name).unbind()).collect());
    }

    #[inline(always)]
    pub(super) fn interned(&self) -> &[Py<PyString>] {
        self.interned.get().map_or(&[], |names| names)
    }

    /// The last of `args` go with `words`.
    #[inline(never)]
    pub(super) fn bind<'a, 'py>(
        &self,
        args: &'a [Bound<'py, PyAny>],
        words: &[Bound<'py, PyAny>],
        bound: &mut [Option<&'a Bound<'py, PyAny>>],
    ) -> Result<(), Box<PyErr>> {
        let (by_position, by_word) = args.split_at(args.len() - words.len());
        if bound.is_empty() && !words.is_empty() {
            return Err(self.error(format_args!("takes no keyword arguments")));
        }
        if by_position.len() > self.positional.len() {
            return Err(self.too_many(by_position.len()));
        }
        bound.iter_mut().zip(by_position).for_each(|(slot, arg)| *slot = Some(arg));
        for (word, arg) in words.iter().zip(by_word) {
            let index = match self.interned().iter().rposition(|name| name.is(word)) {
                Some(index) => index,
                None => self.find_by_text(word)?,
            };
            if bound[index].replace(arg).is_some() {
                return Err(self.error(format_args!("got multiple values for argument '{word}'")));
            }
        }
        if by_position.len() < self.positional.len() { self.check_required(bound) } else { Ok(()) }
    }

    #[cold]
    fn find_by_text(&self, word: &Bound<'_, PyAny>) -> Result<usize, Box<PyErr>> {
        let found = self.names().position(|name| Some(name.as_bytes()) == text(word.as_borrowed()));
        found.ok_or_else(|| self.error(format_args!("got an unexpected keyword argument '{word}'")))
    }

    #[inline(never)]
    fn check_required(&self, bound: &[Option<&Bound<'_, PyAny>>]) -> Result<(), Box<PyErr>> {
        let missing = self
            .positional
            .iter()
            .zip(bound)
            .filter(|((_, default), arg)| default.is_none() && arg.is_none());
        let names: Vec<String> = missing.map(|((name, _), _)| format!("'{}'", python_name(name))).collect();
        let (plural, list) = match &names[..] {
            [] => return Ok(()),
            [only] => ("", only.clone()),
            [first, second] => ("s", format!("{first} and {second}")),
            [others @ .., last] => ("s", format!("{}, and {last}", others.join(", "))),
        };
        Err(self.error(format_args!("missing {} required positional argument{plural}: {list}", names.len())))
    }

    #[cold]
    fn too_many(&self, given: usize) -> Box<PyErr> {
        let (least, most) =
            (self.positional.iter().filter(|it| it.1.is_none()).count(), self.positional.len());
        if most + self.keywords.len() == 0 {
            return self.error(format_args!("takes no arguments ({given} given)"));
        }
        let count = if least == most { most.to_string() } else { format!("from {least} to {most}") };
        let verb = if given == 1 { "was" } else { "were" };
        self.error(format_args!("takes {count} positional arguments but {given} {verb} given"))
    }

    #[cold]
    fn error(&self, complaint: fmt::Arguments) -> Box<PyErr> {
        Box::new(PyTypeError::new_err(format!("{}.{}() {complaint}", self.class, self.name)))
    }
}

/// As `inspect` reads it from the start of a docstring.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}($self", self.name)?;
        for (index, &(name, default)) in self.positional.iter().chain(self.keywords).enumerate() {
            write!(f, "{}, {}", if index == self.positional.len() { ", *" } else { "" }, python_name(name))?;
            default.iter().try_for_each(|default| write!(f, "={default}"))?;
        }
        f.write_str(")")
    }
}
