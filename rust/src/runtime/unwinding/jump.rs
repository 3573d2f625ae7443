//! A call that can be abandoned: `setjmp` and `longjmp`, in a form that Rust's compiler can trust.
//!
//! `call` saves the registers that its caller relies on, notes the stack pointer in `landing`, runs
//! `thunk(function, frame)` and returns true. `abandon(*landing)` makes that same `call` return false.
//! A backtrace passes through `call`, but no exception does: its personality routine is `catch_exception`.

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!("irpy runs machine code on x86-64 and AArch64 only");

use std::arch::naked_asm;

/// Directives that tell an unwinder about `call`, on the systems where programs have unwind tables.
macro_rules! unwinding {
    ($directives:literal) => {
        cfg_select! {
            target_os = "linux" => $directives,
            _ => "/* {catcher} */",
        }
    };
}

#[cfg(target_arch = "x86_64")]
macro_rules! restore {
    () => {
        "add rsp, 8; pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp"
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
        unwinding!(".cfi_startproc; .cfi_personality 0x1b, {catcher}"),
        "push rbp",
        unwinding!(".cfi_def_cfa_offset 16; .cfi_offset rbp, -16"),
        "mov rbp, rsp",
        unwinding!(".cfi_def_cfa_register rbp"),
        "push rbx; push r12; push r13; push r14; push r15; sub rsp, 8",
        unwinding!(".cfi_offset rbx, -24; .cfi_offset r12, -32; .cfi_offset r13, -40"),
        unwinding!(".cfi_offset r14, -48; .cfi_offset r15, -56"),
        "mov [rcx], rsp",
        call_thunk!(),
        "mov eax, 1",
        restore!(),
        unwinding!(".cfi_def_cfa rsp, 8"),
        "ret",
        unwinding!(".cfi_endproc"),
        catcher = sym crate::runtime::traps::catch_exception,
    )
}

#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
pub unsafe extern "sysv64" fn abandon(landing: usize) -> ! {
    naked_asm!("mov rsp, rdi", "xor eax, eax", restore!(), "ret")
}

#[cfg(target_arch = "aarch64")]
macro_rules! restore {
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
         ldp x29, x30, [sp], #160"
    };
}

#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
pub unsafe extern "C" fn call(function: usize, frame: *mut u8, thunk: usize, landing: *mut usize) -> bool {
    naked_asm!(
        unwinding!(".cfi_startproc; .cfi_personality 0x1b, {catcher}"),
        "stp x29, x30, [sp, #-160]!",
        unwinding!(".cfi_def_cfa_offset 160; .cfi_offset x29, -160; .cfi_offset x30, -152"),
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
        unwinding!(".cfi_offset x19, -144; .cfi_offset x20, -136; .cfi_offset x21, -128; .cfi_offset x22, -120"),
        unwinding!(".cfi_offset x23, -112; .cfi_offset x24, -104; .cfi_offset x25, -96; .cfi_offset x26, -88"),
        unwinding!(".cfi_offset x27, -80; .cfi_offset x28, -72"),
        "str x29, [x3]",
        "blr x2",
        "mov w0, #1",
        restore!(),
        unwinding!(".cfi_def_cfa sp, 0; .cfi_restore x29; .cfi_restore x30"),
        "ret",
        unwinding!(".cfi_endproc"),
        catcher = sym crate::runtime::traps::catch_exception,
    )
}

#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
pub unsafe extern "C" fn abandon(landing: usize) -> ! {
    naked_asm!("mov sp, x0", "mov w0, #0", restore!(), "ret")
}
