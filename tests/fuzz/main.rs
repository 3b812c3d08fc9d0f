//! Mutation fuzzers for the parsers that oxcart has of its own. CONTRIBUTING.md says how to run them.

mod control;
#[path = "../patches/damage.rs"]
#[expect(dead_code, reason = "the tests of `patch import` use the rest")]
mod damage;
mod limits;
mod mutate;
mod patch;
mod series;

use bstr::ByteSlice;
use mutate::Dice;
use std::panic::{AssertUnwindSafe, catch_unwind};

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().expect("it is a number"))
}

/// Gives `check` what `make` makes: for `FUZZ_SECONDS` of CPU time if that is set, else `few` times.
/// `check` says whether the input was accepted; it may skip its slow parts unless told to be thorough.
fn fuzz(few: u64, make: impl Fn(&mut Dice) -> Vec<u8>, check: impl Fn(&[u8], bool) -> bool) {
    let (seed, seconds) = (setting("FUZZ_SEED").unwrap_or(1), setting("FUZZ_SECONDS"));
    let (mut dice, watch) = (Dice::new(seed), limits::Watch::new());
    let attempt = |input: &[u8], thorough| {
        let checked =
            catch_unwind(AssertUnwindSafe(|| watch.over(input, || check(input, thorough))));
        checked.map_err(drop)
    };
    let (mut inputs, mut accepted) = (0, 0);
    while seconds.map_or(inputs < few, |limit| inputs % 16 > 0 || limits::cpu_seconds() < limit) {
        let input = make(&mut dice);
        inputs += 1;
        let Ok(is_accepted) = attempt(&input, inputs % 4 == 0) else {
            let input = shrink(&input, |input| attempt(input, true).is_err());
            let _ = attempt(&input, true);
            panic!("input {inputs} of seed {seed} fails; cut down, it is {:?}", input.as_bstr());
        };
        accepted += u64::from(is_accepted);
    }
    println!("seed {seed}: {inputs} inputs, of which {accepted} were accepted");
    assert!(accepted > inputs / 20, "the inputs are too damaged to reach far");
}

/// `input` without each run of lines that it `fails` without.
fn shrink(input: &[u8], fails: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    let mut lines: Vec<_> = input.lines_with_terminator().collect();
    for length in [1024, 64, 8, 3, 1] {
        for start in (0..lines.len().min(100 * length)).step_by(length).rev() {
            let less = [&lines[..start], lines.get(start + length..).unwrap_or_default()].concat();
            if fails(&less.concat()) {
                lines = less;
            }
        }
    }
    lines.concat()
}

/// Asserts that an error ends with what to do next.
#[track_caller]
fn has_hint(error: &anyhow::Error) {
    assert!(oxcart::support::error::Report::of(error).hint.is_some(), "no hint: {error:#}");
}
