//! Ends a call that foreign code made, as if the callee had returned zero.

use std::arch::naked_asm;

use super::backtrace::Frame;

/// DWARF's numbers of the registers that a callee keeps.
const KEPT: &[i32] = cfg_select! {
    target_arch = "x86_64" => &[3, 6, 12, 13, 14, 15],
    _ => &[19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 72, 73, 74, 75, 76, 77, 78, 79],
};

/// The state in which a caller expects to go on.
#[repr(C)]
pub struct Caller {
    resumes_at: usize,
    stack: usize,
    registers: [usize; KEPT.len()],
}

impl Caller {
    pub fn of(frame: &Frame) -> Caller {
        let registers = std::array::from_fn(|index| frame.kept_register(KEPT[index]));
        Caller { resumes_at: frame.resumes_at, stack: frame.stack, registers }
    }
}

/// Drops the frames below `caller`, calls `last` with its stack pointer, and returns zero in every register for results.
///
/// # Safety
/// The caller's frame is live, and nothing below it owns what must be dropped.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
pub unsafe extern "sysv64" fn return_to(caller: &Caller, last: extern "C" fn(usize)) -> ! {
    naked_asm!(
        "mov rbx, [rdi + 16]; mov rbp, [rdi + 24]; mov r12, [rdi + 32]",
        "mov r13, [rdi + 40]; mov r14, [rdi + 48]; mov r15, [rdi + 56]",
        "mov rax, [rdi]; mov rsp, [rdi + 8]; mov rdi, rsp",
        "push rax; push rax",
        "call rsi",
        "pop rax",
        "xor eax, eax; xor edx, edx; xorps xmm0, xmm0; xorps xmm1, xmm1",
        "ret",
    )
}

#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
pub unsafe extern "C" fn return_to(caller: &Caller, last: extern "C" fn(usize)) -> ! {
    naked_asm!(
        "ldp x19, x20, [x0, #16]",
        "ldp x21, x22, [x0, #32]",
        "ldp x23, x24, [x0, #48]",
        "ldp x25, x26, [x0, #64]",
        "ldp x27, x28, [x0, #80]",
        "ldr x29, [x0, #96]",
        "ldp d8, d9, [x0, #104]",
        "ldp d10, d11, [x0, #120]",
        "ldp d12, d13, [x0, #136]",
        "ldp d14, d15, [x0, #152]",
        "ldp x30, x2, [x0]",
        "mov sp, x2",
        "mov x0, x2",
        "str x30, [sp, #-16]!",
        "blr x1",
        "ldr x30, [sp], #16",
        "mov x0, #0",
        "mov x1, #0",
        "movi v0.2d, #0",
        "movi v1.2d, #0",
        "movi v2.2d, #0",
        "movi v3.2d, #0",
        "ret",
    )
}
