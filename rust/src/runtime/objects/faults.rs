//! What a failed check says.

use super::record::{Kind, Record};
use crate::compile::objects::{LEAST_ADDRESS, Site, dead};
use crate::runtime::traps::raise;
use crate::runtime::{Stop, Trap, TrapKind};

fn fail(place: u32, kind: TrapKind, what: String, object: std::ops::Range<usize>) -> ! {
    let mut trap = Trap::new(kind, what);
    (trap.place, trap.object) = (Some(place), Some(object));
    raise(Stop::Trap(trap))
}

fn bytes(count: usize) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

fn fate(start: usize) -> Option<&'static str> {
    match start {
        dead::FREED => Some("a block that has been freed"),
        dead::RETURNED => Some("a stack slot whose function has returned"),
        dead::RELEASED => Some("a buffer or a program that has been released"),
        _ => None,
    }
}

/// `None` if the access lies within the object.
fn judge(site: Site, address: usize, length: usize, start: usize, size: usize) -> Option<(TrapKind, String)> {
    let (address, length) =
        (address.wrapping_add_signed(site.offset as isize), length + site.length as usize);
    let offset = address.wrapping_sub(start);
    let access = match site.flags {
        flags if flags & Site::CALLS != 0 => "a call".into(),
        flags => {
            format!("a {} of {}", if flags & Site::WRITES != 0 { "write" } else { "read" }, bytes(length))
        }
    };
    if let Some(fate) = fate(start) {
        return Some((TrapKind::Freed, format!("{access} in {fate}")));
    }
    if offset <= size && length <= size - offset {
        return None;
    }
    if start == dead::NULL || start == LEAST_ADDRESS as usize && address < start {
        let at = if address == 0 { String::new() } else { format!(", at offset {}", address as isize) };
        return Some((TrapKind::Null, format!("{access} through a null pointer{at}")));
    }
    let message = match start == LEAST_ADDRESS as usize {
        true => format!("out of bounds: {access} at the address {address:#x}"),
        false => {
            format!("out of bounds: {access} at offset {} of an object of {}", offset as isize, bytes(size))
        }
    };
    Some((TrapKind::Bounds, message))
}

/// A check stands for several reads and at most one write, which is last. If all are in bounds, it is at fault.
pub unsafe extern "C" fn bad_access(
    mut sites: *const Site,
    address: usize,
    length: usize,
    start: usize,
    end: usize,
) -> ! {
    let size = end.saturating_sub(start);
    loop {
        // SAFETY: machine code passes one of its sites, and each says whether another follows.
        let site = unsafe { sites.read_unaligned() };
        if let Some((kind, what)) = judge(site, address, length, start, size) {
            fail(site.place, kind, what, start..start + size);
        }
        if site.flags & Site::HAS_NEXT == 0 {
            let what = format!("a write of {} to a read-only object", bytes(length + site.length as usize));
            fail(site.place, TrapKind::ReadOnly, what, start..start + size);
        }
        sites = sites.wrapping_add(1);
    }
}

#[cold]
pub fn bad_free(function: &str, address: usize, record: &Record, place: u32) -> ! {
    let (start, size) = (record.start(), record.size());
    let (kind, what): (_, String) = match (fate(start), record.kind()) {
        (Some(fate), _) => (TrapKind::Free, fate.into()),
        (_, Kind::Block) if record.is_array() => (TrapKind::Free, "an array from new_ndarray".into()),
        (_, Kind::Block) => {
            let offset = address.wrapping_sub(start) as isize;
            (TrapKind::Free, format!("a pointer at offset {offset} of a block of {}", bytes(size)))
        }
        (_, Kind::Slot) => (TrapKind::Free, "a stack slot".into()),
        (_, Kind::Variable) => (TrapKind::Free, "a global variable".into()),
        (_, Kind::Buffer) => (TrapKind::Free, "a buffer from Python".into()),
        (_, Kind::Other) => (TrapKind::Free, "what is no block".into()),
    };
    let message = format!("{function} of {what}");
    drop(what);
    fail(place, kind, message, start..start + size)
}
