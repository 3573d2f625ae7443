//! Helpers for callers that expect every register to be kept, as Cranelift's code does on x86-64.

/// The address of a function that calls `$helper` with its own arguments. It keeps the general registers, and 16 bytes
/// of each vector register. The helper may take nothing on the stack, and gives no result.
#[cfg(all(target_arch = "x86_64", not(windows)))]
macro_rules! keeping_registers {
    (@frame $directives:literal) => {
        cfg_select! { target_os = "linux" => $directives, _ => "", }
    };
    ($helper:path) => {{
        #[unsafe(naked)]
        unsafe extern "C" fn keeping() {
            std::arch::naked_asm!(
                keeping_registers!(@frame ".cfi_startproc"),
                "push rbp",
                keeping_registers!(@frame ".cfi_def_cfa_offset 16; .cfi_offset rbp, -16"),
                "mov rbp, rsp",
                keeping_registers!(@frame ".cfi_def_cfa_register rbp"),
                "push rax; push rcx; push rdx; push rsi; push rdi; push r8; push r9; push r10; push r11",
                "sub rsp, 264",
                ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15", r"movups [rsp + 16 * \n], xmm\n", ".endr",
                "call {helper}",
                ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15", r"movups xmm\n, [rsp + 16 * \n]", ".endr",
                "add rsp, 264",
                "pop r11; pop r10; pop r9; pop r8; pop rdi; pop rsi; pop rdx; pop rcx; pop rax; pop rbp",
                keeping_registers!(@frame ".cfi_def_cfa rsp, 8"),
                "ret",
                keeping_registers!(@frame ".cfi_endproc"),
                helper = sym $helper,
            )
        }
        keeping as *const ()
    }};
}

#[cfg(not(all(target_arch = "x86_64", not(windows))))]
macro_rules! keeping_registers {
    ($helper:path) => {
        $helper as *const ()
    };
}

pub(super) use keeping_registers;
