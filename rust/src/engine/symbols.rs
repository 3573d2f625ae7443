//! What a user gives for the names that a module only declares, checked against the declarations.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Callback, Entry, Extent, Pointer, SharedVariable, allocators, exit_handlers};
use crate::compile::interface::{Need, NeedKind, Needs, Shape, ShapeKind, Signature};
use crate::compile::{Generator, Supply, unmarked};
use crate::ir::ndarray::{CHECK_INDEX, RAISE};
use crate::ir::{Result, Text};
use crate::num::FloatFormat;
use crate::runtime::{self, Libraries};
use crate::{ensure, error};

pub enum Symbol {
    /// A C function or, if it has an extent, a buffer.
    Address(Pointer),
    Callback(Arc<dyn Callback>),
    /// Another program's machine code.
    Function(Entry),
    Variable(SharedVariable),
}

/// The names one program can link against. They come from `given`, then the libraries, then the system.
#[derive(Default)]
pub struct Symbols {
    pub given: FxHashMap<Text, Symbol>,
    pub libraries: Libraries,
}

fn shown(name: &[u8]) -> String {
    format!("@{}", String::from_utf8_lossy(name))
}

impl Symbol {
    /// The memory that it stands for, if it is data.
    pub(super) fn data(&self) -> Option<(usize, Extent)> {
        match self {
            Symbol::Address(pointer) => Some((pointer.address, pointer.extent?)),
            Symbol::Variable(variable) => Some((variable.address, variable.extent())),
            Symbol::Callback(_) | Symbol::Function(_) => None,
        }
    }

    fn signature(&self) -> Option<&Signature> {
        match self {
            Symbol::Callback(callback) => callback.signature(),
            Symbol::Function(entry) => Some(entry.signature()),
            Symbol::Address(_) | Symbol::Variable(_) => None,
        }
    }

    fn check(&self, need: &Need) -> Result<()> {
        let name = shown(&need.name);
        let is_null = matches!(self, Symbol::Address(Pointer { address: 0, extent: None, .. }));
        ensure!(!(is_null && need.is_required), Link, format!("symbols= gives a null pointer for {name}"));
        let mismatch = |given: &str| {
            let remark = if given == need.text { ", in another layout or with other fields" } else { "" };
            error!(Link, format!("{name} is declared as {}, but symbols= gives {given}{remark}", need.text))
        };
        let (size, align, shape, may_write) = match &need.kind {
            NeedKind::Variable { size, align, shape, may_write, .. } => (*size, *align, shape, *may_write),
            NeedKind::Function(declared) => {
                let what = if matches!(self, Symbol::Variable(_)) { "variable" } else { "buffer" };
                ensure!(
                    self.data().is_none(),
                    Link,
                    format!("{name} is a function, but symbols= gives a {what} for it")
                );
                return match self.signature() {
                    Some(given) if !declared.as_ref().is_some_and(|it| it.is_like(given)) => {
                        Err(mismatch(&given.text))
                    }
                    _ => Ok(()),
                };
            }
        };
        match self {
            Symbol::Callback(_) | Symbol::Function(_) => {
                return Err(error!(
                    Link,
                    format!("{name} is a variable, but symbols= gives a callable for it")
                ));
            }
            Symbol::Variable(given)
                if shape.as_ref().is_some_and(|declared| !may_stand_for(&given.shape, declared)) =>
            {
                return Err(mismatch(&given.shape.text));
            }
            Symbol::Variable(given) => ensure!(
                (given.address as u64).is_multiple_of(align),
                Link,
                format!("{name} is declared with align {align}, but symbols= gives a variable without")
            ),
            Symbol::Address(_) => {}
        }
        if let Some((_, Extent { bytes, writable })) = self.data() {
            ensure!(
                bytes as u64 >= size,
                Link,
                format!("{name} takes {size} bytes, but its buffer has {bytes}")
            );
            let what = if matches!(self, Symbol::Variable(_)) {
                "the variable given is constant"
            } else {
                "its buffer is read-only"
            };
            ensure!(writable || !may_write, Link, format!("the module may write to {name}, but {what}"));
        }
        Ok(())
    }
}

/// An array that is declared with no items, as C's `extern int a[]` is, may have any number.
fn may_stand_for(given: &Shape, declared: &Shape) -> bool {
    match (&given.kind, &declared.kind) {
        (ShapeKind::Array(item, _), ShapeKind::Array(wanted, 0)) => item.is_like(wanted),
        _ => given.is_like(declared),
    }
}

impl Symbols {
    pub fn check(&self, needs: &Needs) -> Result<()> {
        if let Some(name) = needs.defined.iter().find(|&name| self.given.contains_key(name)) {
            return Err(error!(
                Link,
                format!(
                    "symbols= gives {}, but the module defines it; take it out of one or the other",
                    shown(name)
                )
            ));
        }
        needs
            .declared
            .iter()
            .try_for_each(|need| self.given.get(&need.name).map_or(Ok(()), |it| it.check(need)))
    }

    /// Makes every check, and says how each declared name reaches code that `generator` makes. Those that the
    /// runtime or the system has are left out.
    pub fn supplies(&self, needs: &Needs, generator: Generator) -> Result<Vec<(Text, Supply)>> {
        self.check(needs)?;
        let (mut supplies, mut missing) = (Vec::new(), Vec::new());
        for need in &needs.declared {
            let name = unmarked(&need.name);
            self.check_one_address(need)?;
            let supply = match (self.given.get(&need.name), &need.kind) {
                (Some(Symbol::Callback(_)), _) => Supply::Frame,
                (Some(Symbol::Function(callee)), NeedKind::Function(Some(declared))) => {
                    way_to_call(declared, generator, callee)?
                }
                (Some(_), _) => Supply::Symbol,
                (None, NeedKind::Function(_)) if exit_handlers::is_registrar(name) => Supply::Frame,
                (None, _) if name == exit_handlers::HANDLE || runtime::helper(name).is_some() => continue,
                // The stages replace these.
                (None, _) if [CHECK_INDEX, RAISE].map(str::as_bytes).contains(&name) => continue,
                (None, _) => {
                    let in_library = self.libraries.find(name);
                    if need.is_required {
                        match in_library.or_else(|| runtime::system_symbol(name)) {
                            Some(address) => check_kind(need, address)?,
                            None => missing.push(&*need.name),
                        }
                    }
                    // Under its own name, the guards know what a function of the C library does.
                    if in_library.is_none() || in_library == runtime::system_symbol(name) {
                        continue;
                    }
                    Supply::Library
                }
            };
            supplies.push((need.name.clone(), supply));
        }
        ensure!(missing.is_empty(), Link, describe_missing(&missing));
        let is_foreign = |need: &&Need| matches!(self.given.get(&need.name), None | Some(Symbol::Address(_)));
        allocators::check(
            &needs.defined,
            needs.declared.iter().filter(|it| !self.given.contains_key(&it.name)),
        )?;
        match needs.declared.iter().filter(is_foreign).find_map(|need| need.refusal_for_c.clone()) {
            Some(refusal) => Err(error!(Unsupported, refusal)),
            None => Ok(supplies),
        }
    }

    /// A look-up of a library's thread-local variable gives the copy of the thread that asks.
    fn check_one_address(&self, need: &Need) -> Result<()> {
        let is_plain = matches!(need.kind, NeedKind::Variable { is_thread_local: false, .. });
        if !is_plain || !need.is_required || self.given.contains_key(&need.name) {
            return Ok(());
        }
        let name = unmarked(&need.name);
        let address = self.libraries.find(name).or_else(|| runtime::system_symbol(name));
        ensure!(
            address.and_then(runtime::library_thread_local).is_none(),
            Link,
            format!("{} is thread-local in its library; declare it thread_local", shown(&need.name))
        );
        Ok(())
    }
}

/// A call of a library's variable would run its bytes.
fn check_kind(need: &Need, address: usize) -> Result<()> {
    ensure!(
        !matches!(need.kind, NeedKind::Function(_)) || !runtime::is_library_data(address),
        Link,
        format!("{} is declared as a function, but is a variable in its library", shown(&need.name))
    );
    Ok(())
}

/// `irpy run` rewords the advice.
fn describe_missing(names: &[&[u8]]) -> String {
    const MOST_LISTED: usize = 5;
    const OF_CXX: &[&str] = &["_ZSt", "_ZNS", "_ZNKS", "_ZTI", "_ZTV", "_Zn", "_Zd", "__cxa_", "__gxx_"];
    let mut list = names.iter().take(MOST_LISTED).map(|it| shown(it)).collect::<Vec<_>>().join(", ");
    if names.len() > MOST_LISTED {
        list += &format!(" and {} more", names.len() - MOST_LISTED);
    }
    let has_cxx = names.iter().any(|name| OF_CXX.iter().any(|start| name.starts_with(start.as_bytes())));
    let hint = if has_cxx { " (C++ needs libstdc++.so.6)" } else { "" };
    format!("no definition of {list}: give one in symbols=, or a library that has it in libraries={hint}")
}

/// A call is direct where caller and callee put every value in the same place. Any other goes through a frame
/// and the callee's thunk, which is machine code too.
fn way_to_call(declared: &Signature, caller: Generator, callee: &Entry) -> Result<Supply> {
    let is_alike = match (caller, callee.generator()) {
        (Generator::Cranelift, Generator::Cranelift) => true,
        (Generator::Llvm, Generator::Llvm) => declared.shapes().all(is_never_legalized),
        (Generator::Cranelift, Generator::Llvm) | (Generator::Llvm, Generator::Cranelift) => {
            declared.has_c_convention && declared.shapes().all(is_one_register)
        }
    };
    if is_alike && declared.is_passed_like(callee.signature()) {
        return Ok(Supply::Program);
    }
    let reason = "needs the backend, the convention and the attributes of its definition";
    ensure!(!declared.is_variadic, Link, format!("a call of the variadic @{} {reason}", declared.name));
    Ok(Supply::Frame)
}

/// The generators differ on the upper bits of an `i1`.
fn is_one_register(shape: &Shape) -> bool {
    use ShapeKind::*;
    matches!(
        shape.kind,
        Void | Pointer | Int(8 | 16 | 32 | 64) | Float(FloatFormat::Float | FloatFormat::Double)
    )
}

/// Whether LLVM passes it alike on every processor, and in modules whose odd vectors were taken apart.
fn is_never_legalized(shape: &Shape) -> bool {
    match &shape.kind {
        ShapeKind::Struct(fields) => {
            fields.len() > 1 && fields.iter().all(|(_, field)| is_one_register(field))
        }
        ShapeKind::Int(1 | 128) => true,
        _ => is_one_register(shape),
    }
}
