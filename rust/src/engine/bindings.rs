//! The addresses of an artifact's imports in this process, and what must live as long as its code does.

use std::alloc::Layout;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::exit_handlers::{self, ExitHandlers, Registrar};
use super::{Callback, Datum, Native, Symbol, Symbols};
use crate::compile::interface::Signature;
use crate::compile::{Artifact, Import, ImportKind, helpers, unmarked};
use crate::error;
use crate::ir::Result;
use crate::runtime::{self, FrameCall, Hook, Image, Libraries, Pages, ThreadLocals};

#[derive(Default)]
pub struct Bindings {
    /// Present if the program may call `atexit`, or has anything else to do at its end.
    pub exit_handlers: Option<Arc<ExitHandlers>>,
    /// The programs whose functions and variables it uses.
    pub linked: Vec<Arc<Native>>,
    /// Shared only so that each stays where it is.
    hooks: Vec<Arc<Hook>>,
    frame_calls: Vec<Arc<FrameCall>>,
    large_variables: Vec<Pages>,
    thread_locals: Box<ThreadLocals>,
    _libraries: Libraries,
}

impl Bindings {
    /// `symbols` must give the supplies that the artifact was made for.
    pub fn load(artifact: &Artifact, symbols: &mut Symbols) -> Result<(Image, Bindings)> {
        let mut bindings = Bindings::default();
        let own = std::ptr::from_ref(&*bindings.thread_locals).expose_provenance();
        let mut addresses =
            FxHashMap::from_iter([(helpers::THREAD_LOCALS.as_bytes(), own), (exit_handlers::HANDLE, own)]);
        for import in &artifact.imports {
            addresses.insert(&import.symbol, bindings.bind(import, symbols)?);
        }
        let resolve = |name: &[u8]| {
            addresses
                .get(name)
                .copied()
                .or_else(|| runtime::helper(name))
                .or_else(|| runtime::system_symbol(name))
        };
        let mut image = Image::load(&artifact.object, &resolve)?;
        if artifact.debug {
            image.show_to_debuggers(&artifact.object)?;
        }
        bindings._libraries = std::mem::take(&mut symbols.libraries);
        Ok((image, bindings))
    }

    fn bind(&mut self, import: &Import, symbols: &Symbols) -> Result<usize> {
        let unfit = |name: &[u8]| error!(Internal, "the code was made for another kind of ", name);
        match &import.kind {
            ImportKind::Address(name) => match symbols.given.get(name) {
                Some(Symbol::Address(pointer)) => Ok(pointer.address),
                Some(Symbol::Function(entry)) => Ok(self.link(&entry.program, entry.function)),
                Some(Symbol::Variable(variable)) => Ok(self.link(&variable.program, variable.address)),
                Some(Symbol::Callback(_)) => Err(unfit(name)),
                None => symbols.libraries.find(unmarked(name)).ok_or_else(|| unfit(name)),
            },
            ImportKind::FrameCall(name, signature) => {
                let call = match symbols.given.get(name) {
                    Some(Symbol::Callback(callback)) => self.hook(signature, callback.clone()),
                    Some(Symbol::Function(entry)) => {
                        FrameCall { code: self.link(&entry.program, entry.thunk), argument: entry.code }
                    }
                    Some(Symbol::Address(_) | Symbol::Variable(_)) => return Err(unfit(name)),
                    None => {
                        let registrar = Registrar(self.exit_handlers.get_or_insert_default().clone());
                        self.hook(signature, Arc::new(registrar))
                    }
                };
                Ok(Arc::as_ptr(self.frame_calls.push_mut(Arc::new(call))).expose_provenance())
            }
            ImportKind::ThreadLocal { name, may_be_missing } => {
                let plain = unmarked(name);
                match symbols.libraries.find(plain).or_else(|| runtime::system_symbol(plain)) {
                    None if *may_be_missing => Ok(0),
                    found => found.and_then(runtime::library_thread_local).ok_or_else(|| {
                        error!(
                            Link,
                            plain, " is declared thread_local, but no library has it as thread-local data"
                        )
                    }),
                }
            }
            &ImportKind::Zeros { size, align } => {
                let data = Layout::from_size_align(size as usize, align as usize)
                    .map_err(|_| unfit(&import.symbol))?;
                Ok(self.large_variables.push_mut(Pages::new(Layout::new::<()>(), data)?).data_address())
            }
        }
    }

    fn link(&mut self, program: &Arc<Native>, address: usize) -> usize {
        self.linked.push(program.clone());
        address
    }

    /// A callback's failure ends the call that the host made.
    fn hook(&mut self, signature: &Arc<Signature>, callback: Arc<dyn Callback>) -> FrameCall {
        let (signature, frame_size) = (signature.clone(), signature.frame_size);
        let run = move |frame: &mut [u8]| {
            Datum::call_on_frame(&signature, frame, |it| callback.call(&signature, it))
        };
        let hook = Hook { frame_size, run: Box::new(run), unwinds: true };
        self.hooks.push_mut(Arc::new(hook)).frame_call()
    }
}

impl Drop for Bindings {
    /// One by one, as a chain of programs may be longer than the stack is deep.
    fn drop(&mut self) {
        while let Some(program) = self.linked.pop() {
            if let Some(mut last) = Arc::into_inner(program) {
                self.linked.append(&mut last.bindings.linked);
            }
        }
    }
}
