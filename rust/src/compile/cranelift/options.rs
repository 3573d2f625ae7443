//! Refuses the options for code generation that Cranelift would drop. They come as module flags, as features of the
//! processor and as attributes. Those attributes that are refused everywhere are `Demands::special_code`.

use crate::compile::legalize::unsupported;
use crate::ir::*;

const SMALL_CODE_MODEL: u64 = 1;
const STACK_ALIGNMENT: u64 = 16;

#[derive(Clone, Copy, PartialEq)]
enum Setting<'a> {
    Number(u64),
    Word(&'a [u8]),
}

/// `is_x86_linux` tells where the stack protector's word is.
pub fn check(ctx: &Context, module: Module, is_program: bool, is_x86_linux: bool) -> Result<()> {
    let defined = || ctx.functions(module).filter(|&it| !ctx.is_declaration(it));
    let protectors = [AttrKind::StackProtect, AttrKind::StackProtectStrong, AttrKind::StackProtectReq];
    let is_protected = || defined().any(|it| protectors.iter().any(|&kind| ctx.function_has(it, kind)));
    let flags = ctx[module].props.named_metadata.get(&b"llvm.module.flags"[..]);
    for (key, setting) in flags.into_iter().flatten().filter_map(|&flag| read_flag(ctx, flag)) {
        let is_on = setting != Setting::Number(0);
        let is_dropped = match key {
            // The process does not enforce these on a program, and the loader reaches any address.
            b"cf-protection-branch" | b"cf-protection-return" => is_on && !is_program,
            b"branch-target-enforcement" | b"sign-return-address" | b"guarded-control-stack" => {
                is_on && !is_program
            }
            b"Code Model" => setting != Setting::Number(SMALL_CODE_MODEL) && !is_program,
            b"function_return_thunk_extern" | b"kcfi" | b"ptrauth-elf-got" => is_on,
            b"override-stack-alignment" => is_on && setting != Setting::Number(STACK_ALIGNMENT),
            _ if key.starts_with(b"stack-protector-guard") => {
                !is_usual_guard(key, setting, is_x86_linux) && is_protected()
            }
            _ => false,
        };
        if is_dropped {
            return Err(unsupported(format!("the module flag \"{}\"", String::from_utf8_lossy(key))));
        }
    }
    let mut checked = None;
    for function in defined() {
        let set = ctx.attributes_of(function).function;
        if checked.replace(set) != Some(set)
            && let Some(what) = ctx[set].iter().find_map(|it| dropped_by(it, is_program))
        {
            return Err(unsupported(what).within(function));
        }
    }
    Ok(())
}

fn read_flag(ctx: &Context, flag: Md) -> Option<(&[u8], Setting<'_>)> {
    let &[_, key, value] = &*ctx.node(flag)?.fields else { return None };
    let Metadata::String(key) = &ctx[key.md()?].content else { return None };
    match &ctx[value.md()?].content {
        Metadata::String(word) => Some((key, Setting::Word(word))),
        &Metadata::Value(number) => Some((key, Setting::Number(ctx.as_int(number)?.low_u64()))),
        _ => None,
    }
}

fn is_usual_guard(key: &[u8], setting: Setting<'_>, is_x86_linux: bool) -> bool {
    match (&key[b"stack-protector-guard".len()..], setting) {
        (b"", Setting::Word(b"tls")) | (b"-reg", Setting::Word(b"fs")) => is_x86_linux,
        (b"-offset", Setting::Number(40)) => is_x86_linux,
        (b"", Setting::Word(b"global")) => !is_x86_linux,
        _ => false,
    }
}

fn dropped_by(attribute: &Attribute, is_program: bool) -> Option<String> {
    let Attribute::String { key, value } = attribute else { return None };
    let is_dropped = match &**key {
        b"target-features" => {
            let features = String::from_utf8_lossy(value);
            let dropped = features.split(',').find(|it| is_dropped_feature(it, is_program))?;
            return Some(format!("the target feature {dropped}"));
        }
        b"probe-stack" => **value != *b"inline-asm" && !is_program,
        b"indirect-tls-seg-refs" | b"guarded-control-stack" => **value != *b"false" && !is_program,
        _ => false,
    };
    is_dropped.then(|| format!("the attribute \"{}\"", String::from_utf8_lossy(key)))
}

fn is_dropped_feature(feature: &str, is_program: bool) -> bool {
    const HARDENING: [&str; 4] = ["+retpoline", "+lvi-", "+harden-sls-", "+seses"];
    const CONVENTIONS: [&str; 3] = ["+soft-float", "+reserve-", "+call-saved-"];
    /// They keep from the code what this processor has, but the object's might not.
    const LIMITS: [&str; 7] =
        ["-sse", "-sse2", "-neon", "-fp-armv8", "+strict-align", "+execute-only", "+tagged-globals"];
    // Cranelift never uses the platform's register.
    feature != "+reserve-x18"
        && (HARDENING.iter().chain(&CONVENTIONS).any(|it| feature.starts_with(it))
            || (!is_program && LIMITS.contains(&feature)))
}
