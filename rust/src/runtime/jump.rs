//! A call that can be abandoned: `setjmp` and `longjmp`, in a form that Rust's compiler can trust.
//!
//! `call` saves the registers that its caller relies on, notes the stack pointer in `landing`, runs
//! `thunk(function, frame)` and returns true. `abandon(*landing)` makes that same `call` return false.

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!("irpy runs machine code on x86-64 and AArch64 only");

use std::arch::naked_asm;

/// To an unwinder, `call` is the outermost frame, and `catcher` its personality routine.
macro_rules! catch_exceptions {
    () => {
        cfg_select! {
            all(target_os = "linux", target_arch = "x86_64") => ".cfi_startproc; .cfi_personality 0x1b, {catcher}; .cfi_undefined rip",
            target_os = "linux" => ".cfi_startproc; .cfi_personality 0x1b, {catcher}; .cfi_undefined x30",
            _ => "/* {catcher} */",
        }
    };
}

macro_rules! end_catching {
    () => {
        cfg_select! {
            target_os = "linux" => ".cfi_endproc",
            _ => "",
        }
    };
}

#[cfg(target_arch = "x86_64")]
macro_rules! restore_and_return {
    () => {
        "add rsp, 8; pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp; ret"
    };
}

#[cfg(all(target_arch = "x86_64", not(windows)))]
macro_rules! call_thunk {
    () => {
        "call rdx"
    };
}

#[cfg(all(target_arch = "x86_64", windows))]
macro_rules! call_thunk {
    () => {
        "mov rax, rdx; mov rcx, rdi; mov rdx, rsi; sub rsp, 32; call rax; add rsp, 32"
    };
}

/// The System V convention on Windows too, where the caller then saves the further registers itself.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
pub unsafe extern "sysv64" fn call(
    function: usize,
    frame: *mut u8,
    thunk: usize,
    landing: *mut usize,
) -> bool {
    naked_asm!(
        catch_exceptions!(),
        "push rbp; mov rbp, rsp; push rbx; push r12; push r13; push r14; push r15; sub rsp, 8",
        "mov [rcx], rsp",
        call_thunk!(),
        "mov eax, 1",
        restore_and_return!(),
        end_catching!(),
        catcher = sym super::traps::catch_exception,
    )
}

#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
pub unsafe extern "sysv64" fn abandon(landing: usize) -> ! {
    naked_asm!("mov rsp, rdi", "xor eax, eax", restore_and_return!())
}

#[cfg(target_arch = "aarch64")]
macro_rules! restore_and_return {
    () => {
        "ldp x19, x20, [sp, #16]
         ldp x21, x22, [sp, #32]
         ldp x23, x24, [sp, #48]
         ldp x25, x26, [sp, #64]
         ldp x27, x28, [sp, #80]
         ldp d8, d9, [sp, #96]
         ldp d10, d11, [sp, #112]
         ldp d12, d13, [sp, #128]
         ldp d14, d15, [sp, #144]
         ldp x29, x30, [sp], #160
         ret"
    };
}

#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
pub unsafe extern "C" fn call(function: usize, frame: *mut u8, thunk: usize, landing: *mut usize) -> bool {
    naked_asm!(
        catch_exceptions!(),
        "stp x29, x30, [sp, #-160]!",
        "mov x29, sp",
        "stp x19, x20, [sp, #16]",
        "stp x21, x22, [sp, #32]",
        "stp x23, x24, [sp, #48]",
        "stp x25, x26, [sp, #64]",
        "stp x27, x28, [sp, #80]",
        "stp d8, d9, [sp, #96]",
        "stp d10, d11, [sp, #112]",
        "stp d12, d13, [sp, #128]",
        "stp d14, d15, [sp, #144]",
        "str x29, [x3]",
        "blr x2",
        "mov w0, #1",
        restore_and_return!(),
        end_catching!(),
        catcher = sym super::traps::catch_exception,
    )
}

#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
pub unsafe extern "C" fn abandon(landing: usize) -> ! {
    naked_asm!("mov sp, x0", "mov w0, #0", restore_and_return!())
}
