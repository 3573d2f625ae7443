//! Methods that are called once for each instruction, and so read their own arguments in place of PyO3.
//!
//! `methods!` is the one description of each: its signature, its docstring and its body.

mod entry;
mod given;
mod parameters;
mod signature;

pub use entry::{Answer, Body, Method, install, release_dropped};
pub use given::{Given, Items, Source};
pub use parameters::{Object, OptionalObject, Utf8, Word, read};
pub use signature::Signature;

/// Defines a table of methods, for `install`. The keyword-only parameters follow a `;`, and defaults are
/// spelled as in Python.
///
/// ```text
/// methods! { TABLE for PyBuilder as this:
///     /// The docstring.
///     freeze(value: Given; name: Utf8 = "") { body }
/// }
/// ```
macro_rules! methods {
    ($table:ident for $class:ident as $this:ident: $(
        $(#[doc = $doc:expr])*
        $name:ident(
            $($positional:ident: $positional_type:ty $(= $positional_default:tt)?),*
            $(; $($keyword:ident: $keyword_type:ty = $keyword_default:tt),+)?
        ) $body:block
    )+) => {
        pub static $table: &[$crate::python::support::methods::Method] = &[$({
            use $crate::python::support::methods::{self, Method, Signature};

            const POSITIONAL: &[(&str, Option<&str>)] =
                &[$((stringify!($positional), methods::spelling!($($positional_default)?))),*];
            const KEYWORDS: &[(&str, Option<&str>)] =
                &[$($((stringify!($keyword), methods::spelling!($keyword_default))),+)?];
            const COUNT: usize = POSITIONAL.len() + KEYWORDS.len();
            static SIGNATURE: Signature =
                Signature::new(<$class as pyo3::PyClass>::NAME, stringify!($name), POSITIONAL, KEYWORDS);

            struct This;

            impl methods::Body<COUNT> for This {
                type Class = $class;
                const POSITIONAL: usize = POSITIONAL.len();

                #[inline(always)]
                fn signature() -> &'static Signature {
                    &SIGNATURE
                }

                #[inline(always)]
                fn call<'py>(
                    $this: &Bound<'py, $class>,
                    [$($positional,)* $($($keyword,)+)?]: [Option<&Bound<'py, PyAny>>; COUNT],
                ) -> Answer<'py> {
                    $(methods::parameter!($positional: $positional_type $(= $positional_default)?);)*
                    $($(methods::parameter!($keyword: $keyword_type = $keyword_default);)+)?
                    $body
                }
            }

            Method::new::<This, COUNT>(&SIGNATURE, &[$($doc),*])
        }),+];
    };
}

macro_rules! spelling {
    () => {
        None
    };
    ($default:tt) => {
        Some(stringify!($default))
    };
}

/// Turns the variable that holds an argument, if there is one, into the parameter.
macro_rules! parameter {
    ($name:ident: $type:ty) => {
        methods::parameter!($name: $type, or unreachable!("a required argument was bound"));
    };
    ($name:ident: $type:ty = None) => {
        methods::parameter!($name: $type, or Default::default());
    };
    ($name:ident: $type:ty = False) => {
        methods::parameter!($name: $type, or false);
    };
    ($name:ident: $type:ty = $default:literal) => {
        methods::parameter!($name: $type, or From::from($default));
    };
    ($name:ident: $type:ty, or $default:expr) => {
        let mut store = Default::default();
        let $name: $type = match $name {
            Some(object) => methods::read(object, &mut store, stringify!($name))?,
            None => $default,
        };
    };
}

pub(in crate::python) use {methods, parameter, spelling};
