//! Regular expressions on bytes.

use regex::bytes::{Regex, RegexBuilder};

/// A regular expression that is compiled once, in which `^` and `$` match at each line.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::OnceLock<regex::bytes::Regex> = std::sync::OnceLock::new();
        PATTERN.get_or_init(|| $crate::patch::pattern::compile($source))
    }};
}
pub(super) use pattern;

pub fn compile(source: &str) -> Regex {
    RegexBuilder::new(source).unicode(false).multi_line(true).build().expect("the pattern is valid")
}
