//! Short routines in machine code, for what Cranelift has no instruction or register for.

/// A number on its way to or from the x87. Floats are in `xmm0`, an `x86_fp80` in its low ten bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum X87Format {
    Float,
    Double,
    Extended,
    /// An `i64`, in the first integer register.
    Integer,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum X87Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Stub {
    /// Sets `al` to the number of vector registers in use, as a variadic function on x86-64 expects. Then it
    /// jumps to the address found `offset` bytes into the stack arguments.
    Variadic {
        offset: u32,
        vectors: u8,
    },
    /// Calls a function of x86-64 with stack arguments of any alignment. Its own two, which it pops, are the
    /// function and the address of `size` bytes of them.
    Relay {
        size: u32,
        align: u32,
        vectors: u8,
    },
    /// Leaves its argument on the x87's stack, which Cranelift's code never touches.
    Push(X87Format),
    Pop(X87Format),
    Convert(X87Format, X87Format),
    Compute(X87Operation),
    SquareRoot,
    /// Of two `x86_fp80`: 0 if the first is less, 1 if greater, 2 if equal, 3 if they are unordered.
    Compare,
    /// `void (ptr, value, mask)` with AVX-512. It changes no register but `k1`.
    MaskedStore,
    /// `llvm.get.rounding` on x86-64.
    X86Rounding,
    ArmRounding,
    /// The stack protector's word on x86-64 Linux, from the thread's header.
    LinuxStackSecret,
    /// `i128 (i128 expected, i128 new, ptr)` on AArch64, which gives the old value.
    ArmCompareExchange,
    /// `i32 (ptr buffer, ptr area)` on x86-64. As for LLVM and gcc, the buffer gets what a jump puts in `rbp`, `rip`
    /// and `rsp`. It has no room for the other registers, so they go to `area`, and a jump lands with that in `rbp`.
    Setjmp,
    Longjmp,
    /// Makes the call that is written down at its argument, on AArch64, and again while the callee writes down another.
    /// It keeps that address 16 bytes below its frame pointer. `tail_calls` has the layout.
    Trampoline,
}

/// Instructions that do nothing, and follow the call in these stubs: a long `nop`, and a `mov` to `xzr`.
pub const RELAY_MARK: u64 = 0x7970_7269_0084_1f0f;
pub const TRAMPOLINE_MARK: u32 = 0xd28f_423f;

/// The size of that area: six registers and the return address.
pub const SAVED_BY_SETJMP: u64 = 56;

/// Two slots in the red zone, as offsets from the stack pointer.
const FIRST: u8 = -40i8 as u8;
const SECOND: u8 = -24i8 as u8;
const RETURN: u8 = 0xc3;

impl Stub {
    /// A name for its symbol.
    pub fn name(self) -> String {
        let spelled = format!("{self:?}").to_lowercase();
        let words = spelled.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        ["irpy"].into_iter().chain(words).collect::<Vec<_>>().join(".")
    }

    /// Whether it starts by pushing the frame pointer and pointing that at its frame. The others leave the stack alone.
    pub fn has_frame(self) -> bool {
        matches!(self, Stub::Relay { .. } | Stub::Trampoline)
    }

    pub fn code(self) -> Vec<u8> {
        use X87Format::Extended;
        let both = || [push(Extended, 0, FIRST), push(Extended, 1, SECOND)].concat();
        match self {
            Stub::Variadic { offset, vectors } => {
                let jump_via_rsp = [0xff, 0xa4, 0x24];
                [&set_eax(vectors)[..], &jump_via_rsp, &(offset + 8).to_le_bytes()].concat()
            }
            Stub::Relay { size, align, vectors } => relay(size, align, vectors),
            Stub::Push(format) => [push(format, 0, FIRST), vec![RETURN]].concat(),
            Stub::Pop(format) => pop_and_return(format),
            Stub::Convert(from, to) => [push(from, 0, FIRST), pop_and_return(to)].concat(),
            Stub::Compute(operation) => {
                // st(1) = st(1) op st(0), and pop.
                let second_byte = match operation {
                    X87Operation::Add => 0xc1,
                    X87Operation::Subtract => 0xe9,
                    X87Operation::Multiply => 0xc9,
                    X87Operation::Divide => 0xf9,
                };
                [both(), vec![0xde, second_byte], pop_and_return(Extended)].concat()
            }
            Stub::SquareRoot => {
                [push(Extended, 0, FIRST), vec![0xd9, 0xfa], pop_and_return(Extended)].concat()
            }
            Stub::Compare => [
                &both()[..],
                &[0xdf, 0xe9],       // fucomip st(1)
                &[0xdd, 0xd8],       // fstp st(0)
                &[0x0f, 0x94, 0xc0], // sete al
                &[0x0f, 0xb6, 0xc0], // movzx eax, al
                &[0x11, 0xc0],       // adc eax, eax
                &[RETURN],
            ]
            .concat(),
            Stub::MaskedStore => [
                &[0x62, 0xf2, 0x7e, 0x08, 0x29, 0xc9][..], // vpmovb2m k1, xmm1
                &[0x62, 0xf1, 0x7f, 0x09, 0x7f, 0x07],     // vmovdqu8 [rdi]{k1}, xmm0
                &[RETURN],
            ]
            .concat(),
            Stub::X86Rounding => [
                &on_stack(&[0xd9], 7, FIRST)[..],   // fnstcw
                &on_stack(&[0x0f, 0xb7], 1, FIRST), // movzx ecx
                &[0xc1, 0xe9, 9],                   // shr ecx, 9
                &[0x83, 0xe1, 6],                   // and ecx, 6
                &set_eax(0b00_10_11_01),            // LLVM's number for each of the x87's modes
                &[0xd3, 0xe8],                      // shr eax, cl
                &[0x83, 0xe0, 3],                   // and eax, 3
                &[RETURN],
            ]
            .concat(),
            // mov rax, fs:[0x28]
            Stub::LinuxStackSecret => vec![0x64, 0x48, 0x8b, 0x04, 0x25, 0x28, 0, 0, 0, RETURN],
            Stub::Trampoline => arm(&TRAMPOLINE),
            Stub::Setjmp => setjmp(),
            Stub::Longjmp => [
                &[0x48, 0x8b, 0x2f][..], // mov rbp, [rdi]
                &[0x48, 0x8b, 0x47, 8],  // mov rax, [rdi + 8]
                &[0x48, 0x8b, 0x67, 16], // mov rsp, [rdi + 16]
                &[0xff, 0xe0],           // jmp rax
            ]
            .concat(),
            Stub::ArmRounding => arm(&[
                0xd53b_4400, // mrs x0, fpcr
                0x1150_0000, // add w0, w0, 1 << 22
                0x5316_5c00, // ubfx w0, w0, 22, 2
                0xd65f_03c0, // ret
            ]),
            // The pair is read in one step only if a store succeeds, so a mismatch stores the old value again.
            Stub::ArmCompareExchange => arm(&[
                0xc87f_9c86, // ldaxp x6, x7, [x4]
                0xeb00_00df, // cmp x6, x0
                0xfa41_00e0, // ccmp x7, x1, 0, eq
                0x9a86_0049, // csel x9, x2, x6, eq
                0x9a87_006a, // csel x10, x3, x7, eq
                0xc825_a889, // stlxp w5, x9, x10, [x4]
                0x35ff_ff45, // cbnz w5, the start
                0xaa06_03e0, // mov x0, x6
                0xaa07_03e1, // mov x1, x7
                0xd65f_03c0, // ret
            ]),
        }
    }
}

const TRAMPOLINE: [u32; 30] = [
    0xa9bf_7bfd, // stp x29, x30, [sp, -16]!
    0x9100_03fd, // mov x29, sp
    0xf81f_0fe0, // str x0, [sp, -16]!
    0xaa00_03e9, // mov x9, x0
    0xf940_0130, // ldr x16, [x9]
    0xd100_43bf, // again: sub sp, x29, 16
    0xf900_013f, // str xzr, [x9]
    0xa941_212a, // ldp x10, x8, [x9, 16]
    0x9103_812b, // add x11, x9, 224
    0xb400_00aa, // copy: cbz x10, go
    0xd100_414a, // sub x10, x10, 16
    0x3cea_6960, // ldr q0, [x11, x10]
    0x3c9f_0fe0, // str q0, [sp, -16]!
    0x17ff_fffc, // b copy
    0xa942_0520, // go: ldp x0, x1, [x9, 32]
    0xa943_0d22, // ldp x2, x3, [x9, 48]
    0xa944_1524, // ldp x4, x5, [x9, 64]
    0xa945_1d26, // ldp x6, x7, [x9, 80]
    0xad43_0520, // ldp q0, q1, [x9, 96]
    0xad44_0d22, // ldp q2, q3, [x9, 128]
    0xad45_1524, // ldp q4, q5, [x9, 160]
    0xad46_1d26, // ldp q6, q7, [x9, 192]
    0xd63f_0200, // blr x16
    TRAMPOLINE_MARK,
    0xf85f_03a9, // ldur x9, [x29, -16]
    0xf940_0130, // ldr x16, [x9]
    0xb5ff_fd70, // cbnz x16, again
    0x9100_03bf, // mov sp, x29
    0xa8c1_7bfd, // ldp x29, x30, [sp], 16
    0xd65f_03c0, // ret
];

fn arm(instructions: &[u32]) -> Vec<u8> {
    instructions.iter().flat_map(|it| it.to_le_bytes()).collect()
}

fn set_eax(number: u8) -> [u8; 5] {
    [0xb8, number, 0, 0, 0]
}

/// An instruction whose operands are `[rsp + offset]` and a register, or the rest of its opcode.
fn on_stack(opcode: &[u8], register: u8, offset: u8) -> Vec<u8> {
    [opcode, &[0x44 | register << 3, 0x24, offset]].concat()
}

fn push(format: X87Format, register: u8, slot: u8) -> Vec<u8> {
    let (movups, mov_rdi) = (on_stack(&[0x0f, 0x11], register, slot), on_stack(&[0x48, 0x89], 7, slot));
    let (store, fld) = match format {
        X87Format::Float => (movups, on_stack(&[0xd9], 0, slot)),
        X87Format::Double => (movups, on_stack(&[0xdd], 0, slot)),
        X87Format::Extended => (movups, on_stack(&[0xdb], 5, slot)),
        X87Format::Integer => (mov_rdi, on_stack(&[0xdf], 5, slot)),
    };
    [store, fld].concat()
}

fn pop_and_return(format: X87Format) -> Vec<u8> {
    let (movd, movq) = (on_stack(&[0x66, 0x0f, 0x6e], 0, FIRST), on_stack(&[0xf3, 0x0f, 0x7e], 0, FIRST));
    let (fstp, load) = match format {
        X87Format::Float => (on_stack(&[0xd9], 3, FIRST), movd),
        X87Format::Double => (on_stack(&[0xdd], 3, FIRST), movq),
        X87Format::Extended => {
            let pinsrw = on_stack(&[0x66, 0x0f, 0xc4], 0, FIRST + 8);
            (on_stack(&[0xdb], 7, FIRST), [movq, pinsrw, vec![4]].concat())
        }
        // `fisttp`, which rounds towards zero.
        X87Format::Integer => (on_stack(&[0xdd], 1, FIRST), on_stack(&[0x48, 0x8b], 0, FIRST)),
    };
    [fstp, load, vec![RETURN]].concat()
}

fn setjmp() -> Vec<u8> {
    // `mov` between the area at `rsi` and each of rbx, rbp, r12 to r15, and rax.
    let move_all = |opcode: u8| {
        let one = |(register, offset): (u8, u8)| {
            [0x48 | register >> 3 << 2, opcode, 0x46 | (register & 7) << 3, offset]
        };
        [3, 5, 12, 13, 14, 15, 0].into_iter().zip((0..).step_by(8)).flat_map(one).collect::<Vec<u8>>()
    };
    [
        &[0x48, 0x8b, 0x04, 0x24][..], // mov rax, [rsp]
        &move_all(0x89),
        &[0x48, 0x89, 0x37],             // mov [rdi], rsi
        &[0x48, 0x8d, 0x44, 0x24, 8],    // lea rax, [rsp + 8]
        &[0x48, 0x89, 0x47, 16],         // mov [rdi + 16], rax
        &[0x48, 0x8d, 0x05, 7, 0, 0, 0], // lea rax, the landing
        &[0x48, 0x89, 0x47, 8],          // mov [rdi + 8], rax
        &[0x31, 0xc0, RETURN],           // xor eax, eax
        &[0x48, 0x89, 0xee],             // the landing: mov rsi, rbp
        &move_all(0x8b),
        &[0x48, 0x89, 0xc1], // mov rcx, rax
        &set_eax(1),
        &[0xff, 0xe1], // jmp rcx
    ]
    .concat()
}

/// `size` is a multiple of 8. Pushing word by word touches each page of the stack in turn.
fn relay(size: u32, align: u32, vectors: u8) -> Vec<u8> {
    [
        &[0x55][..],         // push rbp
        &[0x48, 0x89, 0xe5], // mov rbp, rsp
        &[0x48, 0x81, 0xe4], // and rsp, -align
        &align.wrapping_neg().to_le_bytes(),
        &[0x48, 0x81, 0xec], // sub rsp, the padding
        &(size.next_multiple_of(align) - size).to_le_bytes(),
        &[0x4c, 0x8b, 0x5d, 24], // mov r11, [rbp + 24]
        &[0xb8],                 // mov eax, the number of words
        &(size / 8).to_le_bytes(),
        &[0x41, 0xff, 0x74, 0xc3, 0xf8], // push [r11 + 8 * rax - 8]
        &[0xff, 0xc8],                   // dec eax
        &[0x75, 0xf7],                   // jnz to the push
        &set_eax(vectors),
        &[0xff, 0x55, 16], // call [rbp + 16]
        &RELAY_MARK.to_le_bytes(),
        &[0xc9],        // leave
        &[0xc2, 16, 0], // ret 16
    ]
    .concat()
}
