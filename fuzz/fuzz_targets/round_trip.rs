//! Any bytes are refused cleanly, or give a module whose text reads back as the same module.

#![no_main]

use irpy::ir::Context;
use irpy::text::{ParseOptions, parse_fresh, parse_module, print_module};
use irpy::verify::{describe, verify_module};

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    let mut ctx = Context::new();
    let before = ctx.stats();
    let Ok(module) = parse_module(&mut ctx, source, b"input") else {
        return assert_eq!(ctx.stats(), before, "a failure changed the context");
    };
    let is_valid = describe(&ctx, &verify_module(&ctx, module)).is_empty();
    let text = print_module(&ctx, module);
    let shown = String::from_utf8_lossy(&text);
    let (ctx, module) = parse_fresh(&text, ParseOptions::default())
        .unwrap_or_else(|error| panic!("the printed text is refused: {error}\n{shown}"));
    assert_eq!(verify_module(&ctx, module).is_empty(), is_valid, "the verdict changed\n{shown}");
    let again = print_module(&ctx, module);
    assert!(again == text, "the text changed\n{shown}\n=====\n{}", String::from_utf8_lossy(&again));
});
