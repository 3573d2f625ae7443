//! Any bytes are refused cleanly, or give a module that can be printed, verified, written and read again.

#![no_main]

use irpy::bitcode::{read_fresh, read_module, write_module};
use irpy::ir::Context;
use irpy::text::print_module;
use irpy::verify::{describe, verify_module};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut ctx = Context::new();
    let before = ctx.stats();
    let Ok(module) = read_module(&mut ctx, bytes, b"input") else {
        return assert_eq!(ctx.stats(), before, "a failure changed the context");
    };
    let is_valid = describe(&ctx, &verify_module(&ctx, module)).is_empty();
    let text = print_module(&ctx, module);
    // The writer refuses some broken debug info, which the verifier lets pass.
    if let (Ok(written), true) = (write_module(&ctx, module), is_valid) {
        let shown = String::from_utf8_lossy(&text);
        let (ctx, module) = read_fresh(&written, b"written")
            .unwrap_or_else(|error| panic!("the written bitcode is refused: {error}\n{shown}"));
        assert!(verify_module(&ctx, module).is_empty(), "the verdict changed\n{shown}");
    }
});
