//! What this machine's processor can run, so that stored code is never run on one that lacks something.

use std::sync::LazyLock;

/// The extensions that this processor has and the system has switched on. On x86-64 the names are LLVM's.
pub fn host_features() -> &'static [String] {
    static FEATURES: LazyLock<Vec<String>> = LazyLock::new(detect);
    &FEATURES
}

/// Tells one design of processor from another, as LLVM tunes its code to each.
pub fn host_model() -> u32 {
    #[cfg(target_arch = "x86_64")]
    return std::arch::x86_64::__cpuid(1).eax;
    #[cfg(not(target_arch = "x86_64"))]
    0
}

/// Extensions by bit in one word of `cpuid`'s answer: the leaf, the subleaf, and the register from `a` to `d`.
#[cfg(target_arch = "x86_64")]
type Word = (u32, u32, char, &'static [(u32, &'static str)]);

#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const WORDS: &[Word] = &[
    (1, 0, 'd', &[(26, "sse2")]),
    (1, 0, 'c', &[
        (0, "sse3"), (1, "pclmul"), (9, "ssse3"), (12, "fma"), (13, "cx16"), (19, "sse4.1"), (20, "sse4.2"),
        (22, "movbe"), (23, "popcnt"), (25, "aes"), (26, "xsave"), (28, "avx"), (29, "f16c"), (30, "rdrnd"),
    ]),
    (7, 0, 'b', &[
        (0, "fsgsbase"), (3, "bmi"), (5, "avx2"), (8, "bmi2"), (11, "rtm"), (16, "avx512f"), (17, "avx512dq"),
        (18, "rdseed"), (19, "adx"), (21, "avx512ifma"), (23, "clflushopt"), (24, "clwb"), (28, "avx512cd"),
        (29, "sha"), (30, "avx512bw"), (31, "avx512vl"),
    ]),
    (7, 0, 'c', &[
        (1, "avx512vbmi"), (4, "pku"), (5, "waitpkg"), (6, "avx512vbmi2"), (8, "gfni"), (9, "vaes"),
        (10, "vpclmulqdq"), (11, "avx512vnni"), (12, "avx512bitalg"), (14, "avx512vpopcntdq"), (22, "rdpid"),
        (27, "movdiri"), (28, "movdir64b"),
    ]),
    (7, 0, 'd', &[
        (8, "avx512vp2intersect"), (14, "serialize"), (22, "amx-bf16"), (23, "avx512fp16"), (24, "amx-tile"),
        (25, "amx-int8"),
    ]),
    (7, 1, 'a', &[
        (0, "sha512"), (1, "sm3"), (2, "sm4"), (3, "raoint"), (4, "avxvnni"), (5, "avx512bf16"),
        (7, "cmpccxadd"), (21, "amx-fp16"), (23, "avxifma"), (31, "movrs"),
    ]),
    (7, 1, 'd', &[(4, "avxvnniint8"), (5, "avxneconvert"), (10, "avxvnniint16"), (19, "avx10.1"), (21, "egpr")]),
    (0x8000_0001, 0, 'c', &[(0, "sahf"), (5, "lzcnt"), (6, "sse4a"), (8, "prfchw"), (11, "xop"), (16, "fma4"), (21, "tbm")]),
];

#[cfg(target_arch = "x86_64")]
fn detect() -> Vec<String> {
    use std::arch::x86_64::{__cpuid, __cpuid_count};
    // The wider registers are of use only if the system saves them.
    let is_switched_on = |name: &str| match name {
        _ if name.starts_with("avx512") || name.starts_with("avx10") => is_x86_feature_detected!("avx512f"),
        "fma" | "f16c" | "vaes" | "vpclmulqdq" | "xsave" | "xop" | "fma4" => is_x86_feature_detected!("avx"),
        _ => !name.starts_with("avx") || is_x86_feature_detected!("avx"),
    };
    let mut features = Vec::new();
    for &(leaf, subleaf, register, bits) in WORDS {
        if leaf > __cpuid(leaf & 0x8000_0000).eax || (subleaf > 0 && subleaf > __cpuid_count(leaf, 0).eax) {
            continue;
        }
        let answer = __cpuid_count(leaf, subleaf);
        let word = [answer.eax, answer.ebx, answer.ecx, answer.edx][register as usize - 'a' as usize];
        let present = bits.iter().filter(|&&(bit, name)| word >> bit & 1 == 1 && is_switched_on(name));
        features.extend(present.map(|&(_, name)| name.to_string()));
    }
    features
}

#[cfg(target_arch = "aarch64")]
fn detect() -> Vec<String> {
    macro_rules! present {
        ($($name:tt)+) => { [$(std::arch::is_aarch64_feature_detected!($name).then_some($name)),+] };
    }
    let features = present! {
        "neon" "fp16" "fhm" "bf16" "i8mm" "dotprod" "rdm" "fcma" "jsconv" "frintts" "flagm" "crc" "lse" "lse2"
        "rcpc" "rcpc2" "aes" "sha2" "sha3" "sm4" "rand" "paca" "bti" "sve" "sve2" "sve2-aes" "sve2-sha3"
        "sve2-sm4" "sve2-bitperm" "f32mm" "f64mm"
    };
    features.into_iter().flatten().map(String::from).collect()
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn detect() -> Vec<String> {
    Vec::new()
}
