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

#[derive(Clone, Debug)]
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

/// How the versions of one file are read.
pub struct Syntax {
    language: Language,
    /// The keywords and tags that some version closes. In Python, `if` opens nothing.
    closed: BTreeSet<String>,
}

impl Syntax {
    pub fn of(path: &Path, versions: &[&[u8]]) -> Self {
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
            _ if among(MARKUP) || versions.iter().any(|it| it.starts_with(b"<")) => {
                Language::Markup
            }
            _ => Language::Script,
        };
        // C has only marks that always count, and its files are the largest.
        let versions = if language == Language::C && extension != "s" { &[] } else { versions };
        let marks = versions.iter().flat_map(|text| scan(language, text));
        let closed = marks.filter(|mark| mark.role == Role::Close).map(|mark| mark.kind).collect();
        Self { language, closed }
    }

    pub fn marks(&self, text: &[u8]) -> Vec<Mark> {
        // In shell, each pattern of a `case` ends in a `)` of its own.
        let has_patterns = self.closed.contains("case");
        let mut marks = scan(self.language, text);
        marks.retain(|Mark { kind, .. }| match kind.as_str() {
            "(" => !has_patterns,
            "{" | "[" | "#if" => true,
            _ => is_opaque(kind) || self.closed.contains(kind),
        });
        marks
    }
}

fn scan(language: Language, text: &[u8]) -> Vec<Mark> {
    let mut scanner = Scanner { language, text, marks: Vec::new(), line: 0, opaque: None };
    let mut start = 0;
    for line in lines::of(text) {
        // Python's long strings hold templates, whose directives nest too.
        if scanner.opaque.is_none_or(|(open, close)| open == close) {
            scanner.directives(line);
        }
        let code = scanner.punctuation(start..start + line.len());
        scanner.keywords(&code);
        (start, scanner.line) = (start + line.len(), scanner.line + 1);
    }
    scanner.marks
}

struct Scanner<'a> {
    language: Language,
    text: &'a [u8],
    marks: Vec<Mark>,
    line: usize,
    /// What opened the comment or long string that the scanner is in, and what will close it.
    opaque: Option<(&'static str, &'static str)>,
}

impl Scanner<'_> {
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
            let plain = rest.find_byteset(b"()[]{}<\"'\\/*#-").unwrap_or(rest.len());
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
