//! What libstdc++ can tell of an exception that nothing caught.

use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::runtime::helpers::text_at;
use crate::runtime::libraries::symbol_beside;

/// The last byte of an exception's class is 1 where it only refers to another's object.
const CLASS: u64 = u64::from_be_bytes(*b"GNUCC++\0");
/// In words from the unwinder's header: the object, and where one that refers to another keeps its address.
const OBJECT: usize = 4;
const OTHER_OBJECT: usize = 10;
/// It follows the two destructors in the virtual table.
const WHAT: usize = 2;

static MAY_TERMINATE: AtomicBool = AtomicBool::new(false);

/// A handler from `std::set_terminate` belongs to the whole process and ends it, so only a program that stands for
/// the process gets its own called.
pub fn allow_terminate_handler() {
    MAY_TERMINATE.store(true, Relaxed);
}

pub(in crate::runtime) struct Thrown {
    header: *mut usize,
    is_dependent: bool,
    /// An address in the library that threw it.
    library: usize,
}

impl Thrown {
    /// # Safety
    /// `header` is that of an exception in flight, which stays so while the result lives.
    pub unsafe fn new(class: u64, header: *mut usize) -> Option<Thrown> {
        // SAFETY: the header's second word is the function that deletes it.
        (class & !1 == CLASS).then(|| Thrown {
            header,
            is_dependent: class != CLASS,
            library: unsafe { *header.add(1) },
        })
    }

    fn find(&self, name: &CStr) -> Option<usize> {
        symbol_beside(self.library, name)
    }

    /// Calls a function of the library that takes at most the header, and gives at most a word.
    unsafe fn call(&self, name: &CStr) -> Option<usize> {
        // SAFETY: the caller's promise.
        Some(unsafe { transmute::<usize, extern "C" fn(*mut usize) -> usize>(self.find(name)?) }(self.header))
    }

    /// Calls the program's handler, if it has one, with the exception as the current one. Tells whether it did.
    pub fn terminate(&self) -> bool {
        // SAFETY: the two have such types, and a handler takes nothing.
        unsafe {
            let handler =
                self.call(c"_ZSt13get_terminatev").filter(|&it| crate::runtime::residency_at(it).is_some());
            // Once only, since the handler may throw too.
            let Some(handler) = handler.filter(|_| MAY_TERMINATE.swap(false, Relaxed)) else { return false };
            self.call(c"__cxa_begin_catch");
            transmute::<usize, extern "C" fn()>(handler)();
        }
        true
    }

    /// Catches and deletes it, and gives its type and its `what()`. `None` leaves it as it was.
    pub fn catch(self) -> Option<String> {
        let demangle = self.find(c"__cxa_demangle")?;
        type Demangle = extern "C" fn(*const c_char, *mut c_char, *mut usize, *mut i32) -> *mut c_char;
        // SAFETY: the types and layouts are those of the Itanium C++ ABI, and the object lives until the catch ends.
        unsafe {
            let demangle = transmute::<usize, Demangle>(demangle);
            self.call(c"__cxa_begin_catch")?;
            let mut text = String::new();
            if let Some(ty @ 1..) = self.call(c"__cxa_current_exception_type") {
                let what = self.what(ty);
                let mangled = *(ty as *const *const c_char).add(1);
                // A star marks a type that is local to its file.
                let mangled = mangled.add(usize::from(*mangled as u8 == b'*'));
                let plain = demangle(mangled, null_mut(), null_mut(), null_mut());
                text = text_at(if plain.is_null() { mangled } else { plain });
                libc::free(plain.cast());
                text.extend(what.map(|what| format!(": {}", text_at(what))));
            }
            self.call(c"__cxa_end_catch");
            Some(text)
        }
    }

    /// `None` unless `ty`, which must be the object's `type_info`, derives from `std::exception`.
    unsafe fn what(&self, ty: usize) -> Option<*const c_char> {
        type Catches = extern "C" fn(usize, usize, &mut *mut usize, u32) -> bool;
        let catches = self.find(c"_ZNK10__cxxabiv117__class_type_info10__do_catchEPKSt9type_infoPPvj")?;
        // SAFETY: where it says yes, it has moved `object` to the `std::exception` inside.
        unsafe {
            let mut object = match self.is_dependent {
                true => *self.header.sub(OTHER_OBJECT) as *mut usize,
                false => self.header.add(OBJECT),
            };
            transmute::<usize, Catches>(catches)(self.find(c"_ZTISt9exception")?, ty, &mut object, 1)
                .then_some(())?;
            let what = *(*object as *const extern "C" fn(*mut usize) -> *const c_char).add(WHAT);
            Some(what(object)).filter(|it| !it.is_null())
        }
    }
}
