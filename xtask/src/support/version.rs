//! The order of upstreams' versions.

use regex::Regex;
use std::cmp::Ordering;
use std::sync::LazyLock;

/// Orders versions by their runs of digits and letters, so `1.10` follows `1.9`, and `1.0-rc1`
/// equals `1.0~rc1` and comes before `1.0`.
pub fn compare(one: &str, other: &str) -> Ordering {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Part<'a> {
        Early(&'a str),
        End,
        Word(&'a str),
        Number(usize, &'a str),
    }
    static RUN: LazyLock<Regex> = LazyLock::new(|| Regex::new("[0-9]+|[A-Za-z]+").unwrap());
    fn parts(version: &str) -> impl Iterator<Item = Part<'_>> {
        let part = |run: regex::Match| match &version[run.range()] {
            word @ ("alpha" | "beta" | "dev" | "pre" | "rc") => Part::Early(word),
            word if version[..run.start()].ends_with('~') => Part::Early(word),
            word if word.starts_with(char::is_alphabetic) => Part::Word(word),
            digits => {
                Part::Number(digits.trim_start_matches('0').len(), digits.trim_start_matches('0'))
            }
        };
        RUN.find_iter(version).map(part).chain([Part::End])
    }
    parts(one).cmp(parts(other))
}
