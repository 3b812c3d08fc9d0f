//! Finds what opens and closes in a text: brackets, block comments, conditionals, keywords, tags.
//!
//! This is no parser, and it misreads some text, such as a here-document. Its callers only compare
//! versions of one file, in all of which the same text is misread in the same way.

use crate::patch::lines;
use crate::patch::pattern::pattern;
use bstr::ByteSlice;
use std::collections::BTreeSet;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Open,
    /// Closes one branch and opens the next, as `#else` does.
    Branch,
    Close,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    /// Counted from 0.
    pub line: usize,
    /// Marks pair up within a kind, which is named by its opener: `{`, `/*`, `#if`, `<div>`.
    pub kind: String,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    /// Has `//` and `/* */` comments.
    C,
    /// XML, HTML and prose, where brackets and quotes need not pair.
    Markup,
    /// Closes every block with a bare `end`.
    Lua,
    Ruby,
    /// Any other. It has `#` comments, as shell, make, CMake, Meson and Python do.
    Script,
}

const C_LIKE: &str = "c h cc cpp cxx hh hpp hxx inc inl def td m mm cl cu hip ispc isph glsl hlsl \
    vert frag comp rs go java js ts cs kt swift css dts dtsi s l y ll yy proto php json v sv";
const MARKUP: &str = "xml html htm xhtml xsl svg ui plist md rst txt adoc";

/// The words that `end` is put before, as in `endif`, `#endif`, `% endfor` and `endforeach()`.
const ENDED: [&str; 10] =
    ["if", "for", "foreach", "while", "function", "macro", "block", "def", "case", "module"];

/// Whether nothing between the marks of this kind is code.
pub fn is_opaque(kind: &str) -> bool {
    ["/*", "<!--", "#[[", "--[[", "\"\"\"", "'''"].contains(&kind)
}

/// The lines and the marks of each version of one file: the old source's without the patch and
/// with it, then the new source's likewise.
pub fn versions<'a>(path: &Path, texts: [&'a [u8]; 4]) -> [(Vec<&'a [u8]>, Vec<Mark>); 4] {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    // A template, such as `config.h.in` or `config.h.cmake`, is in the language that it makes.
    let name = name.trim_end_matches(".in").replace(".h.cmake", ".h");
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let among = |list: &str| list.split_whitespace().any(|other| other == extension);
    let language = match extension {
        _ if name == "cmakelists.txt" || name == "meson_options.txt" => Language::Script,
        "lua" => Language::Lua,
        "rb" | "jl" => Language::Ruby,
        _ if among(C_LIKE) => Language::C,
        _ if among(MARKUP) || texts.iter().any(|it| it.starts_with(b"<")) => Language::Markup,
        _ => Language::Script,
    };
    let base = Scan::of(language, texts[0], &Scan::default());
    let [patched, upstream] = [texts[1], texts[2]].map(|text| Scan::of(language, text, &base));
    let result = Scan::of(language, texts[3], &upstream);
    let scans = [base, patched, upstream, result];
    // A keyword or a tag counts only if some version closes it. In Python, `if` opens nothing.
    let mut closed = BTreeSet::new();
    if language != Language::C || extension == "s" {
        let closers = scans.iter().flat_map(|it| &it.marks).filter(|it| it.role == Role::Close);
        closed.extend(closers.map(|mark| mark.kind.clone()));
    }
    // In shell, each pattern of a `case` ends in a `)` of its own.
    let has_patterns = closed.contains("case");
    scans.map(|Scan { lines, mut marks, .. }| {
        marks.retain(|Mark { kind, .. }| match kind.as_str() {
            "(" => !has_patterns,
            "{" | "[" | "#if" => true,
            _ => is_opaque(kind) || closed.contains(kind),
        });
        (lines, marks)
    })
}

/// What opened a comment or a long string, and what will close it.
type Opaque = (&'static str, &'static str);

/// How many lines ahead a line is looked for in a similar text, where the two have come apart.
const LOOKAHEAD: usize = 200;

/// A line that is shorter, such as `}`, stands in too many places to bring two texts back in step.
const TELLING_BYTES: usize = 16;

#[derive(Default)]
struct Scan<'a> {
    lines: Vec<&'a [u8]>,
    marks: Vec<Mark>,
    /// For each line and for the text's end: how many marks come before, and what is open there.
    starts: Vec<(usize, Option<Opaque>)>,
}

impl<'a> Scan<'a> {
    /// Scans `text`. Versions of a file share most lines, so a line that `similar` has too, inside
    /// the same kind of comment or none, gets its marks from there. That changes only the speed.
    fn of(language: Language, text: &'a [u8], similar: &Scan) -> Self {
        let mut scanner = Scanner { language, text, marks: Vec::new(), line: 0, opaque: None };
        // A tag may go on past its line, so in markup the line alone does not settle its marks.
        let known = if language == Language::Markup { &[][..] } else { &similar.lines };
        let (lines, mut starts, mut start, mut next) = (lines::of(text), Vec::new(), 0, 0);
        for line in &lines {
            starts.push((scanner.marks.len(), scanner.opaque));
            let reach = if line.len() < TELLING_BYTES { 1 } else { LOOKAHEAD };
            let ahead = known[next..].iter().take(reach).position(|other| other == line);
            next += ahead.map_or(0, |ahead| ahead + 1);
            if ahead.is_some() && similar.starts[next - 1].1 == scanner.opaque {
                let ((first, _), (end, opaque)) = (similar.starts[next - 1], similar.starts[next]);
                for mark in &similar.marks[first..end] {
                    scanner.mark(mark.kind.clone(), mark.role);
                }
                scanner.opaque = opaque;
            } else {
                scanner.scan(start..start + line.len());
            }
            (start, scanner.line) = (start + line.len(), scanner.line + 1);
        }
        starts.push((scanner.marks.len(), scanner.opaque));
        Self { lines, marks: scanner.marks, starts }
    }
}

/// Whether a bracket, a tag, a string, an escape or a comment may start with this byte.
fn is_sign(byte: u8) -> bool {
    matches!(byte, b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<')
        || matches!(byte, b'"' | b'\'' | b'\\' | b'/' | b'*' | b'#' | b'-')
}

struct Scanner<'a> {
    language: Language,
    text: &'a [u8],
    marks: Vec<Mark>,
    line: usize,
    /// The comment or long string that the scanner is in.
    opaque: Option<Opaque>,
}

impl Scanner<'_> {
    fn scan(&mut self, line: std::ops::Range<usize>) {
        // Python's long strings hold templates, whose directives nest too.
        if self.opaque.is_none_or(|(open, close)| open == close) {
            self.directives(&self.text[line.clone()]);
        }
        let code = self.punctuation(line);
        self.keywords(&code);
    }

    fn mark(&mut self, kind: impl Into<String>, role: Role) {
        self.marks.push(Mark { line: self.line, kind: kind.into(), role });
    }

    /// Marks a keyword, if `word` is one. `prefix` is what a directive has before it.
    fn keyword(&mut self, prefix: &str, word: &str) {
        let (kind, role) = match word {
            "ifdef" | "ifndef" | "ifeq" | "ifneq" => ("if", Role::Open),
            "else" | "elif" | "elseif" | "elifdef" | "elifndef" => ("if", Role::Branch),
            "fi" => ("if", Role::Close),
            "esac" => ("case", Role::Close),
            "do" | "define" => (word, Role::Open),
            "done" => ("do", Role::Close),
            "endef" => ("define", Role::Close),
            "endm" => ("macro", Role::Close),
            _ => match word.strip_prefix("end") {
                Some(kind) if ENDED.contains(&kind) => (kind, Role::Close),
                None if ENDED.contains(&word) => (word, Role::Open),
                _ => return,
            },
        };
        self.mark(format!("{prefix}{kind}"), role);
    }

    /// The directives of the preprocessor (`#if`), assemblers (`.if`) and templates (`{% if`).
    fn directives(&mut self, line: &[u8]) {
        let has_prefix = matches!(line.trim_ascii_start(), [b'#' | b'.' | b'%' | b'`', ..]);
        if !has_prefix && (self.language == Language::C || !line.contains_str("{%")) {
            return;
        }
        for found in pattern!(r"(?:\A\s*([#.%`])|\{(%)-?)([ \t]*)([a-z]+)\b").captures_iter(line) {
            let prefix = found.get(1).or(found.get(2)).map_or(&b""[..], |it| it.as_bytes());
            // Outside C, `# if it fails` is a comment.
            if prefix != b"#" || found[3].is_empty() || self.language == Language::C {
                self.keyword(&prefix.to_str_lossy(), &found[4].to_str_lossy());
            }
        }
    }

    /// The keywords in a line's `code`, from which comments and strings are gone.
    fn keywords(&mut self, code: &[u8]) {
        match self.language {
            Language::C | Language::Markup => {}
            Language::Script => {
                // A keyword starts a command, and is not assigned to as in `done = True`.
                let command =
                    r"\A[\s@({]*(?:(then|do|else)\s+)?([A-Za-z]+)(?:\s*\z|\s*\(|\s+[^\s=])";
                let commands = code.split(|byte| b";&|".contains(byte));
                for found in commands.filter_map(|it| pattern!(command).captures(it)) {
                    let words = [found.get(1), found.get(2)].into_iter().flatten();
                    let words = words.map(|word| word.as_bytes().to_str_lossy().to_lowercase());
                    // make's `else ifeq` needs no `endif` of its own.
                    let is_chained = pattern!(r"\Aelse\s+if").is_match(code);
                    let words = words.take(if is_chained { 1 } else { 2 });
                    words.for_each(|word| self.keyword("", &word));
                }
            }
            Language::Lua | Language::Ruby => {
                let opener = match self.language {
                    Language::Lua => pattern!(r"\b(?:if|do|function)\b|\b(end)\b"),
                    _ => pattern!(
                        r"\A\s*(?:if|unless|while|until|for|case|def|class|module|function)\b(?:.*\bdo\b)?|\b(?:do|begin)\b|\b(end)\b"
                    ),
                };
                for found in opener.captures_iter(code) {
                    self.mark("end", if found.get(1).is_some() { Role::Close } else { Role::Open });
                }
            }
        }
    }

    /// Marks the brackets, comments and tags of one line of the text, and returns its code.
    fn punctuation(&mut self, line: std::ops::Range<usize>) -> Vec<u8> {
        let (comment, blocks): (&str, &[(&str, &str)]) = match self.language {
            Language::C => ("//", &[("/*", "*/")]),
            Language::Markup => ("\n", &[("<!--", "-->")]),
            Language::Lua => ("--", &[("--[[", "]]")]),
            _ => ("#", &[("#[[", "]]"), ("\"\"\"", "\"\"\""), ("'''", "'''")]),
        };
        let (text, mut code, mut at) = (self.text, Vec::new(), line.start);
        while at < line.end {
            let rest = &text[at..line.end];
            if let Some((open, close)) = self.opaque {
                let Some(length) = rest.find(close) else { break };
                self.mark(open, Role::Close);
                (self.opaque, at) = (None, at + length + close.len());
                continue;
            }
            let plain = rest.iter().position(|&byte| is_sign(byte)).unwrap_or(rest.len());
            if plain > 0 {
                code.extend_from_slice(&rest[..plain]);
                at += plain;
                continue;
            }
            if let Some(&block) = blocks.iter().find(|(open, _)| rest.starts_with_str(open)) {
                self.mark(block.0, Role::Open);
                (self.opaque, at) = (Some(block), at + block.0.len());
                continue;
            }
            // `$#` and `${name#prefix}` start no comment.
            let starts_word = code.last().is_none_or(u8::is_ascii_whitespace);
            if rest.starts_with_str(comment) && (comment != "#" || starts_word) {
                break;
            }
            code.push(rest[0]);
            at += self.sign(rest, &text[at..]);
        }
        code
    }

    /// Marks what `rest` of a line starts with, and says how many bytes that takes. `onwards` goes
    /// on to the end of the text.
    fn sign(&mut self, rest: &[u8], onwards: &[u8]) -> usize {
        let length = |found: Option<regex::bytes::Match>| found.map_or(1, |it| it.len());
        match (self.language, rest) {
            (Language::Markup, [b'-', b'-', b'>', ..]) => self.mark("<!--", Role::Close),
            (Language::Markup, [b'<', ..]) => {
                let tag = pattern!(r"\A<(/?)([A-Za-z][\w:.-]*)[^<>]*?(/?)>").captures(onwards);
                if let Some(tag) = tag.filter(|tag| tag[3].is_empty()) {
                    let role = if tag[1].is_empty() { Role::Open } else { Role::Close };
                    self.mark(format!("<{}>", tag[2].as_bstr()), role);
                }
            }
            (Language::Markup, _) => {}
            (Language::C, [b'*', b'/', after @ ..]) if !after.starts_with(b"*") => {
                self.mark("/*", Role::Close);
            }
            // A quote that is not closed so soon is an apostrophe, or a lifetime in Rust.
            (Language::C, [b'\'', ..]) => return length(pattern!(r"\A'(\\.\w*|.)'").find(rest)),
            (_, [b'\'', ..]) => return length(pattern!(r"\A'(\\.|[^'\\])*'").find(rest)),
            (_, [b'"', ..]) => return length(pattern!(r#"\A"(\\.|[^"\\])*""#).find(rest)),
            (_, [b'\\', _, ..]) => return 2,
            (_, [open @ (b'(' | b'[' | b'{'), ..]) => self.mark(char::from(*open), Role::Open),
            (_, [b')', ..]) => self.mark("(", Role::Close),
            (_, [b']', ..]) => self.mark("[", Role::Close),
            (_, [b'}', ..]) => self.mark("{", Role::Close),
            _ => {}
        }
        1
    }
}

#[cfg(test)]
mod tests {
    use super::{Language, Scan};
    use proptest::prelude::*;

    fn text() -> impl Strategy<Value = String> {
        let lines = "if (a) {|}|/*|*/|#if A|#endif|\"\"\"|fi|<a|/>|</a>|a_line_that_is_long(a[0]);";
        let line = prop::sample::select(Vec::from_iter(lines.split('|')));
        prop::collection::vec(line, 0..20).prop_map(|lines| lines.join("\n"))
    }

    proptest! {
        #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_similar_text_changes_no_mark(one in text(), other in text(), shared in text()) {
            let [one, other] = [one, other].map(|own| format!("{shared}\n{own}\n{shared}"));
            for language in [Language::C, Language::Script, Language::Markup] {
                let [similar, alone] =
                    [&other, &one].map(|it| Scan::of(language, it.as_bytes(), &Scan::default()));
                prop_assert_eq!(Scan::of(language, one.as_bytes(), &similar).marks, alone.marks);
            }
        }
    }
}
