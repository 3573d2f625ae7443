//! The interpreter as Rust drives it. Its semantics are tested from Python.

use super::*;
use crate::num::Int;
use crate::text::{ParseOptions, parse_fresh};

/// Runs `@f` on 8-bit arguments, and gives its one lane with the choices that the run made.
fn run(text: &str, arguments: &[u64], choices: Choices) -> Outcome<(Option<u64>, Vec<Choice>)> {
    let (ctx, module) = parse_fresh(text.as_bytes(), ParseOptions::default()).unwrap();
    let (image, mut memory) = load(&ctx, module, &|_| None).unwrap();
    let arguments: Vec<Leaf> = arguments.iter().map(|&it| Leaf::Int(Int::from_u64(8, it))).collect();
    let mut run = Run::new(&image, Some(1000), choices);
    run.start(ctx.find_global(module, b"f").unwrap(), &arguments, &mut memory)?;
    let event = run.resume(&mut memory);
    run.finish(&mut memory);
    let Event::Returned(lanes) = event? else { panic!("the run did not end") };
    let value = if let Leaf::Int(value) = &lanes[0].leaf { value.to_u64() } else { None };
    Ok((value, run.choices().made().to_vec()))
}

#[test]
fn a_run_gives_a_value_poison_or_undefined_behavior() {
    let text = "define i8 @f(i8 %a, i8 %b) { %q = udiv exact i8 %a, %b  ret i8 %q }";
    assert_eq!(run(text, &[12, 4], Choices::default()), Ok((Some(3), vec![])));
    assert_eq!(run(text, &[13, 4], Choices::default()), Ok((None, vec![])));
    assert_eq!(
        run(text, &[13, 0], Choices::default()),
        Err(Stop::Undefined("division by zero".into()).into())
    );
}

#[test]
fn an_endless_loop_runs_out_of_fuel() {
    let text = "define i8 @f() { br label %loop  loop: br label %loop }";
    assert_eq!(run(text, &[], Choices::default()), Err(Stop::OutOfFuel.into()));
}

#[test]
fn a_script_decides_the_choices() {
    let text = "define i8 @f() { %x = freeze i8 poison  ret i8 %x }";
    let choice = Choice { kind: Arbitrary::FREEZE, width: 8, taken: 77 };
    assert_eq!(run(text, &[], Choices::scripted(vec![77])), Ok((Some(77), vec![choice])));
}
