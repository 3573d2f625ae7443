//! gdb's interface for code that is made at run time: a list of objects in memory, and a function on which the
//! debugger keeps a breakpoint. Both are found by their names.

use std::mem::offset_of;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::SeqCst};

use object::read::elf::FileHeader;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, elf};

use super::{File, Image, name_of, unreadable};
use crate::compile::OWN_SUFFIX;
use crate::ir::Result;
use crate::runtime::fork::ForkSafe;

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

#[repr(C)]
struct ListLink {
    next: AtomicPtr<ListLink>,
    previous: AtomicPtr<ListLink>,
    object: usize,
    size: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: AtomicU32,
    relevant: AtomicPtr<ListLink>,
    first: AtomicPtr<ListLink>,
}

#[unsafe(export_name = "__jit_debug_descriptor")]
static DESCRIPTOR: Descriptor = Descriptor {
    version: 1,
    action: AtomicU32::new(0),
    relevant: AtomicPtr::new(null_mut()),
    first: AtomicPtr::new(null_mut()),
};

#[unsafe(export_name = "__jit_debug_register_code")]
#[inline(never)]
extern "C" fn stop_for_debugger() {
    // This keeps the function from being dropped, or merged with another.
    std::hint::black_box(&DESCRIPTOR);
}

/// Held while the list changes.
static LIST: ForkSafe<()> = ForkSafe::new(());

fn announce(action: u32, link: *mut ListLink) {
    DESCRIPTOR.relevant.store(link, SeqCst);
    DESCRIPTOR.action.store(action, SeqCst);
    stop_for_debugger();
}

/// An object that is on the list while this lives.
pub(super) struct Entry(std::sync::Arc<(ListLink, Vec<u8>)>);

impl Entry {
    fn new(object: Vec<u8>) -> Entry {
        let (address, size) = (object.as_ptr().expose_provenance(), object.len() as u64);
        let link =
            ListLink { next: AtomicPtr::default(), previous: AtomicPtr::default(), object: address, size };
        let entry = Entry((link, object).into());
        LIST.with(|()| {
            let (link, first) = (&entry.0.0, DESCRIPTOR.first.load(SeqCst));
            let this = std::ptr::from_ref(link).cast_mut();
            link.next.store(first, SeqCst);
            // SAFETY: a link is on the list only while it lives.
            unsafe { first.as_ref() }.inspect(|first| first.previous.store(this, SeqCst));
            DESCRIPTOR.first.store(this, SeqCst);
            announce(REGISTER, this);
        });
        entry
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        LIST.with(|()| {
            let link = &self.0.0;
            let (previous, next) = (link.previous.load(SeqCst), link.next.load(SeqCst));
            // SAFETY: a link is on the list only while it lives.
            let (before, after) = unsafe { (previous.as_ref(), next.as_ref()) };
            before.map_or(&DESCRIPTOR.first, |before| &before.next).store(next, SeqCst);
            after.inspect(|after| after.previous.store(previous, SeqCst));
            announce(UNREGISTER, std::ptr::from_ref(link).cast_mut());
        });
    }
}

impl Image {
    /// `object` is what this was loaded from. The debugger gets a copy that says where each section lies, and
    /// relocates the debug information itself.
    pub fn show_to_debuggers(&mut self, object: &[u8]) -> Result<()> {
        type Header = elf::SectionHeader64<LittleEndian>;
        let (file, mut copy) = (File::parse(object).map_err(unreadable)?, object.to_vec());
        let headers = file.elf_header().e_shoff(LittleEndian) as usize;
        for (index, address) in self.section_addresses(&file)?.into_iter().enumerate() {
            let field = headers + index * size_of::<Header>() + offset_of!(Header, sh_addr);
            copy[field..][..size_of::<usize>()].copy_from_slice(&address.unwrap_or(0).to_le_bytes());
        }
        let names = file.section_by_index(file.elf_symbol_table().string_section()).map_err(unreadable)?;
        let (names, _) = names.file_range().unwrap_or_default();
        for symbol in file.symbols().filter(|symbol| !symbol.is_undefined()) {
            if let Some(plain) = name_of(&symbol).strip_suffix(OWN_SUFFIX) {
                copy[names as usize + symbol.elf_symbol().st_name.get(LittleEndian) as usize + plain.len()] =
                    0;
            }
        }
        // gdb would take its breakpoints for still being in place, in other code at the same address.
        self.pages.keep_code_addresses();
        self.debugger_entry = Some(Entry::new(copy));
        Ok(())
    }
}
