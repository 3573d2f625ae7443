//! Names this build by its sources. Stored machine code is run only by the build that made it, since the
//! version number does not change with every change to the compiler or the runtime.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::{fs, io};

const INPUTS: [&str; 3] = ["rust/src", "python/irpy/_llvm", "Cargo.lock"];

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    let mut pending = INPUTS.map(PathBuf::from).to_vec();
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            let mut inside =
                fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
            inside.sort();
            pending.append(&mut inside);
        } else if path
            .extension()
            .is_some_and(|it| ["rs", "ll", "py", "lock"].iter().any(|source| it == *source))
        {
            println!("cargo::rerun-if-changed={}", path.display());
            fs::read(path)?.hash(&mut hasher);
        }
    }
    println!("cargo::rustc-env=IRPY_BUILD={:016x}", hasher.finish());
    Ok(())
}
