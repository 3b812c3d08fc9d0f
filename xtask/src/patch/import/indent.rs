//! Indents added lines whose own indentation was lost, to fit the lines around them.

use super::pattern;
use crate::patch::lines::margin;
use bstr::ByteSlice;
use std::collections::BTreeMap;
use std::path::Path;

/// How many lines are searched for the opening of a block.
const LOOK_BACK: usize = 2000;

/// Whether indentation is part of the meaning of the file at `path`.
pub fn has_meaning(path: &Path, content: &[u8]) -> bool {
    let names = r"(GNU)?[Mm]akefile[^/]*|SCons(truct|cript)|BUILD|WORKSPACE|rules|Kbuild|Kconfig|lit\.[^/]*";
    let endings =
        "py|pyi|pyx|mako|mk|mak|make|am|ya?ml|bzl|bazel|hs|nim|rst|md|mir|clang-format|clang-tidy";
    let by_name = pattern!(&format!(r"(\A|/)({names})\z|\.({endings})(\.(in|cmake))?\z"));
    by_name.is_match(path.as_os_str().as_encoded_bytes())
        || pattern!(r"\A#!.*(python|make)").is_match(content)
}

/// How many rules of a Makefile have a first command that starts with spaces, where make needs a tab.
pub fn commands_without_tab(path: &Path, content: &[u8]) -> usize {
    let name = pattern!(r"(\A|/)(GNU)?[Mm]akefile[^/]*\z|(\.(mk|mak|make|am)|\brules)(\.in)?\z");
    let rule = pattern!(r"^[^\s#=:][^=:\n]*::?([^=\n]*[^=\\\n])?\n +(\S.*)");
    let other = pattern!(r"\A(#|-?(if|else|endif|include|define|export)|\S+ *[:+?]?=)");
    if !name.is_match(path.as_os_str().as_encoded_bytes()) {
        return 0;
    }
    rule.captures_iter(content).filter(|it| !other.is_match(&it[2])).count()
}

/// What the file most often adds for one level.
pub fn unit(lines: &[&[u8]]) -> Vec<u8> {
    let mut seen = BTreeMap::new();
    let code: Vec<_> = lines.iter().filter(|line| is_code(line)).collect();
    for pair in code.windows(2).filter(|pair| opens_block(pair[0]) || heads_statement(pair[0])) {
        if let Some(step @ [_, ..]) = margin(pair[1]).strip_prefix(margin(pair[0])) {
            *seen.entry(step).or_insert(0) += 1;
        }
    }
    let commonest = seen.into_iter().max_by_key(|(_, count)| *count).map(|(step, _)| step);
    let shallowest =
        code.iter().map(|line| margin(line)).filter(|it| !it.is_empty()).min_by_key(|it| it.len());
    commonest.or(shallowest).unwrap_or(b"    ").to_vec()
}

/// What `above` last added to a statement that goes on after `(` or `=`. LLVM's style, for one, adds
/// two levels there.
fn continuation<'a>(above: &[&'a [u8]]) -> Option<&'a [u8]> {
    let mut broken = above.windows(2).filter(|pair| matches!(code(pair[0])[..], [.., b'(' | b'=']));
    let pair = broken.next_back()?;
    margin(pair[1]).strip_prefix(margin(pair[0])).filter(|step| !step.is_empty())
}

/// A line without its comment and its strings' contents.
fn code(line: &[u8]) -> Vec<u8> {
    pattern!(r#""(\\.|[^"\\])*"|'(\\.|[^'\\])'|//.*|/\*.*?\*/"#)
        .replace_all(line, b"")
        .trim_ascii()
        .to_vec()
}

/// Whether a line is indented as a statement is: not blank, a directive or a comment's inside.
fn is_code(line: &[u8]) -> bool {
    !pattern!(r"\A(\s*\z|#[a-z]|\s*\*( |/|\s*\z))").is_match(line)
}

fn opens_block(line: &[u8]) -> bool {
    let words = r"\A(if|else|elseif|foreach|while|function|macro)\([^;]*\)\z|\A(if|elif|foreach) [^(;][^;]*\z";
    pattern!(&format!(
        r"[{{\[]\z|\b(then|do)\z|\A(case .*|default|public|private|protected):\z|{words}"
    ))
    .is_match(&code(line))
}

/// `if (…)` or `else` with no brace, which governs the next statement alone.
fn heads_statement(line: &[u8]) -> bool {
    pattern!(r"\A(\} *)?(else|(else +)?(if|for|while) \(.*\))\z").is_match(&code(line))
}

/// The nearest of `above` that has an `open` which nothing below it closes, and that one's column.
fn unclosed(above: &[&[u8]], open: u8, close: u8) -> Option<(usize, usize)> {
    let mut depth = 0usize;
    for (at, line) in above.iter().enumerate().rev() {
        for (column, &byte) in code(line).iter().enumerate().rev() {
            depth += usize::from(byte == close);
            if byte == open {
                let Some(less) = depth.checked_sub(1) else { return Some((at, column)) };
                depth = less;
            }
        }
    }
    None
}

/// The line on which the statement that ends with the last of `above` began.
fn statement_start(above: &[&[u8]]) -> usize {
    let mut at = above.len() - 1;
    let balance = |line: &[u8]| {
        let count =
            |marks: &[u8]| code(line).iter().filter(|byte| marks.contains(byte)).count() as isize;
        count(b"([") - count(b")]")
    };
    let mut open = balance(above[at]);
    while at > 0 && (open < 0 || pattern!(r"(=|&&|\|\||<<|[-+?])\z").is_match(&code(above[at - 1])))
    {
        at -= 1;
        open += balance(above[at]);
    }
    if open < 0 { above.len() - 1 } else { at }
}

/// The indentation for `line`, which follows `above`.
pub fn fitting(line: &[u8], above: &[Vec<u8>], unit: &[u8]) -> Vec<u8> {
    let above = &above[above.len().saturating_sub(LOOK_BACK)..];
    if let (Some(last), true) = (above.last(), pattern!(r"\A\*( |/|\z)").is_match(line)) {
        let opens = last.trim_ascii_start().starts_with(b"/*");
        return [margin(last), if opens { b" " } else { b"" }].concat();
    }
    let above: Vec<_> = above.iter().map(Vec::as_slice).filter(|line| is_code(line)).collect();
    let Some(&last) = above.last() else { return Vec::new() };
    let start_of = |end: usize| statement_start(&above[..=end]);
    let (start, own) = (start_of(above.len() - 1), |at: usize| margin(above[at]).to_vec());
    let deeper = |at: usize| [margin(above[at]), unit].concat();
    let nearest = |wanted: &regex::bytes::Regex| {
        above
            .iter()
            .rposition(|it| margin(it).len() <= margin(last).len() && wanted.is_match(&code(it)))
    };
    let opener = match line {
        [b'}', ..] => unclosed(&above, b'{', b'}').map(|(at, _)| start_of(at)),
        [b']', ..] => unclosed(&above, b'[', b']').map(|(at, _)| at),
        [b')', ..] => unclosed(&above, b'(', b')').map(|(at, _)| at),
        _ if pattern!(r"\A(case .*|default):").is_match(line) => {
            nearest(pattern!(r"\A(case .*|default):"))
        }
        _ if line.starts_with(b"else") && code(last).ends_with(b"}") => Some(above.len() - 1),
        _ if pattern!(r"\A(end(if|foreach|while|function|macro)|fi|done|el(se|if|seif))\b")
            .is_match(line) =>
        {
            above.iter().rposition(|it| margin(it).len() < margin(above[start]).len())
        }
        [b'{', ..] if heads_statement(last) => Some(start),
        _ => None,
    };
    if let Some(at) = opener {
        return own(at);
    }
    let statement = above[start..].join(&b' ').replace("\n", "");
    if opens_block(last) && !heads_statement(&statement) || heads_statement(&statement) {
        return deeper(start);
    }
    let continued = |at: usize| [margin(above[at]), continuation(&above).unwrap_or(unit)].concat();
    if let Some((at, column)) = unclosed(&above[start..], b'(', b')') {
        let (line, is_last) = (above[start + at], column + 1 == code(above[start + at]).len());
        return if is_last {
            continued(start + at)
        } else {
            [margin(line), &b" ".repeat(column + 1)].concat()
        };
    }
    if code(last).ends_with(b"=") || line.starts_with(b": ") && code(last).ends_with(b")") {
        return continued(start);
    }
    if !code(last).ends_with(b";") {
        return own(if code(last).ends_with(b",") { above.len() - 1 } else { start });
    }
    // A statement that ends also ends each `if` and `for` that governed it alone.
    let mut at = start;
    while at > 0 && heads_statement(above[at - 1]) {
        at -= 1;
    }
    own(at)
}

/// How tabs became spaces: the width of one, and how much of the first the hunk's mark took.
#[derive(Clone, Copy, Debug)]
pub struct Tabs(usize, usize);

impl Tabs {
    /// The expansion that turns each second margin, the file's, into the first, the patch's.
    pub fn explaining(pairs: &[(&[u8], &[u8])]) -> Option<Self> {
        let all = [8, 4, 2].into_iter().flat_map(|width| [Self(width, 0), Self(width, 1)]);
        all.into_iter().find(|tabs| {
            pairs.iter().all(|(sent, own)| tabs.width(own) == sent.len() || sent == own)
        })
    }

    fn width(self, margin: &[u8]) -> usize {
        let tabs = margin.iter().filter(|&&byte| byte == b'\t').count();
        (tabs * self.0 + margin.len() - tabs).saturating_sub(self.1.min(tabs))
    }

    pub fn restore(self, margin: &[u8]) -> Vec<u8> {
        match (margin.len() + self.1) / self.0 {
            tabs @ 1.. if !margin.contains(&b'\t') => {
                [b"\t".repeat(tabs), b" ".repeat((margin.len() + self.1) % self.0)].concat()
            }
            _ => margin.to_vec(),
        }
    }
}
