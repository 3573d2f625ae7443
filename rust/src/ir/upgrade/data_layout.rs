//! What targets have added to their data layouts over time. LLVM applies this to bitcode, and not to text.

/// x86's pointers of 32 and 64 bits, which Arm has too for Windows' sake.
const MIXED_POINTERS: [&str; 3] = ["p270:32:32", "p271:32:32", "p272:64:64"];
const I128: &str = "i128:128";

struct Parts<'a>(Vec<&'a str>);

impl<'a> Parts<'a> {
    fn has(&self, start: &str) -> bool {
        self.0.iter().any(|part| part.starts_with(start))
    }

    /// At the end, unless a part starts with `start`.
    fn add(&mut self, start: &str, part: &'a str) {
        if !self.has(start) {
            self.0.push(part);
        }
    }

    fn replace(&mut self, old: &str, new: &'a str) {
        self.0.iter_mut().filter(|part| **part == old).for_each(|part| *part = new);
    }

    fn add_mixed_pointers(&mut self) {
        let (["e" | "E", mangling, rest @ ..], false) = (&*self.0, self.has(MIXED_POINTERS[0])) else {
            return;
        };
        if mangling.starts_with("m:") && !rest.is_empty() {
            let at = 2 + usize::from(rest.len() > 1 && rest[0] == "p:32:32");
            self.0.splice(at..at, MIXED_POINTERS);
        }
    }

    /// After the mangling, the pointers and the integers, if those come first as LLVM has them.
    fn add_x86_i128(&mut self) {
        let (["e", rest @ ..], false) = (&*self.0, self.has(I128)) else { return };
        let is_early = |part: &&str| part.starts_with(['m', 'p', 'i']);
        let count = rest.iter().copied().take_while(is_early).count();
        if !rest[count..].iter().any(is_early) {
            self.0.insert(1 + count, I128);
        }
    }

    fn upgrade_amd(&mut self, is_gcn: bool) {
        self.add("G", "G1");
        if is_gcn {
            self.add("ni", "ni:7:8:9");
            self.replace("ni:7", "ni:7:8:9");
            self.replace("ni:7:8", "ni:7:8:9");
            self.add("p7", "p7:160:256:256:32");
            self.add("p8", "p8:128:128:128:48");
            self.replace("p8:128:128", "p8:128:128:128:48");
            self.add("p9", "p9:192:256:256:32");
        }
        if !self.has("m:e") {
            self.0.insert(0, "m:e");
        }
    }
}

pub fn modern_data_layout(triple: &[u8], layout: &[u8]) -> Vec<u8> {
    let (Ok(triple), Ok(text)) = (str::from_utf8(triple), str::from_utf8(layout)) else {
        return layout.to_vec();
    };
    let mut parts = Parts(text.split('-').filter(|part| !part.is_empty()).collect());
    let architecture = triple.split('-').next().unwrap_or_default();
    let is = |starts: &[&str]| starts.iter().any(|start| architecture.starts_with(start));
    let is_32_bit_x86 = matches!(architecture.as_bytes(), [b'i', b'3'..=b'9', b'8', b'6']);
    if is(&["spir64", "spirv32", "spirv64"]) || architecture == "spir" {
        parts.add("G", "G1");
    } else if is(&["riscv64", "loongarch64"]) {
        parts.replace("n64", "n32:64");
    } else if is(&["amdgcn", "r600"]) {
        parts.upgrade_amd(architecture == "amdgcn");
    } else if is(&["aarch64", "arm64"]) && !text.is_empty() {
        parts.add("Fn32", "Fn32");
        parts.add_mixed_pointers();
    } else if is(&["sparc", "powerpc64", "ppc64", "wasm"]) || (is(&["mips64"]) && !parts.has("m:m")) {
        if let (Some(at), false) = (parts.0.iter().position(|&part| part == "i64:64"), parts.has(I128)) {
            parts.0.insert(at + 1, I128);
        }
    } else if is_32_bit_x86 || is(&["x86_64", "amd64"]) {
        parts.add_mixed_pointers();
        if !triple.contains("iamcu") {
            parts.add_x86_i128();
        }
        let environment = triple.split('-').nth(3).unwrap_or("msvc");
        if is_32_bit_x86
            && (triple.contains("-windows") || triple.contains("-win32"))
            && environment.starts_with("msvc")
        {
            parts.replace("f80:32", "f80:128");
        }
    }
    if is(&["powerpc", "ppc"]) && triple.contains("-aix") && !text.is_empty() && !parts.has("f64:32:64") {
        let at = parts.0.iter().position(|&part| part == "S128").unwrap_or(parts.0.len());
        parts.0.insert(at, "f64:32:64");
    }
    parts.0.join("-").into_bytes()
}
