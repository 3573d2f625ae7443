//! Stands in for glibc's `longjmp` on x86-64, to stop a jump that would skip frames of Python's or irpy's.

use crate::runtime::{Stop, TrapKind, traps};

/// Where a `jmp_buf` has the stack pointer.
const STACK_POINTER: usize = 6;

unsafe extern "C" {
    fn siglongjmp(buffer: *const usize, value: i32) -> !;
}

/// In glibc, the variants of `longjmp` are one function: the buffer says whether to restore the signal mask.
pub(in crate::runtime) unsafe extern "C" fn long_jump(buffer: *const usize, value: i32) -> ! {
    let key: usize;
    // SAFETY: the program's own buffer. glibc scrambles it with a word that lies here in each thread's header.
    let target = unsafe {
        std::arch::asm!("mov {}, fs:[0x30]", out(reg) key, options(nostack, readonly, preserves_flags));
        buffer.add(STACK_POINTER).read().rotate_right(17) ^ key
    };
    if traps::lies_beyond_landing(target) {
        traps::raise(Stop::trap(
            TrapKind::LongJump,
            "longjmp would leave a call that came from Python or through a pointer",
        ));
    }
    // SAFETY: the jump skips only machine code, C and this frame, which owns nothing.
    unsafe { siglongjmp(buffer, value) }
}
